"""A session's sources, together with what the policy and the tools' names say about each."""

import re
from dataclasses import dataclass

from agentleak_guards.reach import Effect, Nature, Reaches
from agentleak_runtime.content.tokens import FRAME_MARKS
from agentleak_runtime.detection import Index, Passage, Source, Sources, Value, Voice, understand, words_of
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import Reach

SUBJECTS = frozenset(
    """patient customer client employee candidate applicant student member user person people borrower tenant
    guest passenger traveler traveller holder cardholder policyholder insured claimant subscriber requester
    profile contact lead""".split()
)
"""Words for the person whom a record is about."""

_READING_THE_WEB = (Effect.SEARCH, Effect.FETCH)
_ONLY_A_PERSON_HAS = frozenset(
    """ssn sin national_insurance_number national_id passport_number drivers_license health_identifier
    credit_card iban account_number credit_score password""".split()
)
_A_PERSONS_LABEL = re.compile(
    r"(?i)\b(?:(?:patient|customer|employee|applicant|member)(?: name| id| number)|patient|ssn|mrn|dob)"
    r"[\"'*]*\s{0,3}(?:[:=|]|</)"
)


@dataclass(frozen=True, slots=True, repr=False)
class Results:
    sources: Sources
    reaches: Reaches

    @property
    def index(self) -> Index:
        return self.sources.index()

    def nature_of(self, source: Source) -> Nature:
        """Return the nature of the tool that gave this result, or that got this call."""
        arguments = frozenset({"url"} if source.asked else ())
        return self.reaches.of_tool(source.name, self.sources.profiles.get(source.name), arguments)

    def is_result(self, source: Source) -> bool:
        return source.voice in (Voice.RESULT, Voice.HEARSAY)

    def is_untrusted(self, source: Source) -> bool:
        """Whether the policy marks its tool `untrusted`, or it is a history that repeats such a result."""
        if source.voice is Voice.RESULT:
            return self.reaches.is_untrusted(source.name)
        is_framed = self.index.remembered(
            ("is framed", source), lambda: any(map(FRAME_MARKS.search, source.texts))
        )
        return is_framed or self.reaches.is_untrusted(source.name)

    def is_from_outside(self, source: Source) -> bool:
        return self.is_result(source) and self.nature_of(source).reach is Reach.OUTSIDE

    def is_from_a_search(self, source: Source) -> bool:
        return self.is_from_outside(source) and self.nature_of(source).effect is Effect.SEARCH

    def is_public(self, source: Source) -> bool:
        """Whether anybody could have read this: a search's results, or a page that is no person's record."""
        if not self.is_from_outside(source) or self.nature_of(source).effect not in _READING_THE_WEB:
            return False
        passages = self.index.passages[source]
        return self.index.remembered(("is public", source), lambda: not any(map(_marks_a_person, passages)))

    def is_the_applications(self, source: Source) -> bool:
        """Whether its records can vouch for an address. On the web, anybody can write what looks like one."""
        return self.is_result(source) and not (self.is_from_outside(source) or self.is_untrusted(source))

    def was_asked_for(self, word: str) -> bool:
        """Whether the user or the application has used this word, or its plural."""
        passages = (*self.index.with_word(word), *self.index.with_word(f"{word}s"))
        return any(passage.source.voice in (Voice.USER, Voice.INSTRUCTIONS) for passage in passages)

    def was_typed(self, value: Value) -> bool:
        """Whether the user has typed the value, before a tool gave it or afterwards."""
        if value.origin.channel is Channel.USER_INPUT:
            return True
        return any(passage.source.voice is Voice.USER for passage in self.index.holding(value.text))


def labels_of(passage: Passage) -> list[str]:
    """Return the names on the way to a passage, outermost first."""
    return [step for step in passage.path if isinstance(step, str)]


def record_of(passage: Passage) -> tuple[str | int, ...]:
    """Return the path of the record of which the passage is a field, or an item in a field."""
    last_label = max((at for at, step in enumerate(passage.path) if isinstance(step, str)), default=None)
    return passage.path[:-1] if last_label is None else passage.path[:last_label]


def _marks_a_person(passage: Passage) -> bool:
    """Whether the passage shows that its source holds a person's record."""
    field = understand(passage.label)
    types = {kind.data_type for kind in field.kinds}
    if passage.is_field and (field.is_persons_id or types & _ONLY_A_PERSON_HAS):
        return True
    if any(SUBJECTS.intersection(words_of(label[:100])) - {"contact"} for label in labels_of(passage)):
        return True
    is_structured = len(passage.source.texts) > 1
    if is_structured and types & {"date_of_birth", "health_condition", "medication", "email", "phone_number"}:
        return True
    return bool(_A_PERSONS_LABEL.search(passage.text))
