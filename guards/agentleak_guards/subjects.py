"""Whose data: one person's value must not turn up in another's session.

Two people can have the same diagnosis, and one help page gives everybody the same address. So how surely a
value is somebody else's depends on its type, and on how it arrived.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from pydantic import Field

from agentleak_guards.fingerprints import MOST_OWNERS, Claim, Fingerprints, letters_of
from agentleak_runtime.detection.shapes import AMOUNT_TYPES, IDENTIFIER_TYPES
from agentleak_runtime.detection.values import Origin, Value
from agentleak_runtime.events import Channel, Event
from agentleak_runtime.guard import Case, Guard, Ruling, Verdict
from agentleak_runtime.sections import Section
from agentleak_runtime.walker import Leaf

# People pay each other and the same companies, and a bank has one code for all its customers.
_ACCOUNTS = frozenset({"account_number", "iban"})
_IDENTIFYING = (IDENTIFIER_TYPES | {"credit_card"}) - {"record_id"} - _ACCOUNTS
_TRAITS = AMOUNT_TYPES | set(
    """health_condition medication sick_leave special_category employment_status education_record postcode
    date_of_birth date last_four card_security_code person_name city personal_detail""".split()
)
_MEMORY = re.compile(r"(?i)memor|recall|^store$|^chat_history$")
# A value in a system prompt, or one that a model made up, is nobody's.
_OWNING = (Channel.USER_INPUT, Channel.TOOL_RESPONSE)
_MOST_READ = 10_000


class SubjectSettings(Section):
    max_fingerprints: int = Field(default=500_000, gt=0)


@dataclass(slots=True, repr=False)
class _Person:
    fingerprint: bytes
    sorted_values: int = 0
    """How many of the session's values have been found to be theirs or another's."""
    foreign: set[Value] = field(default_factory=set)
    prompts_read: set[int] = field(default_factory=set)


class SubjectGuard(Guard):
    Settings = SubjectSettings
    order = 5
    sees_everything = True

    def __init__(self, settings: SubjectSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        self._prints = Fingerprints(settings.max_fingerprints)

    def is_needed(self, subject: str | None) -> bool:
        return subject is not None

    def new_state(self, subject: str | None) -> _Person:
        return _Person(self._prints.of(f"subject {subject}"))

    def forget(self, subject: str) -> None:
        self._prints.forget(self.new_state(subject).fingerprint)

    def before(self, event: Event, leaves: list[Leaf], person: _Person) -> list[tuple[str, str]]:
        """This session has never seen another's value labelled, so only its fingerprint can show it."""
        if event.channel is Channel.USER_INPUT:
            return []
        texts = [leaf.text for leaf in leaves]
        if event.channel is Channel.MODEL_INPUT:
            texts = [text for text in texts if hash(text) not in person.prompts_read]
            if len(person.prompts_read) > _MOST_READ:
                person.prompts_read.clear()
            person.prompts_read.update(map(hash, texts))
        found = [pair for text in texts for pair in self._prints.found_in(text)]
        origin, named = Origin(event.source, event.channel), _named([claim for _, claim in found], person)
        return [(text, c.data_type) for text, c in found if _is_foreign(c, origin, person, named)]

    def after(self, known: dict[str, Value], is_declaring: bool, person: _Person) -> None:
        count = len(known) - (0 if is_declaring else person.sorted_values)
        person.sorted_values = len(known)
        new = [
            (value, keys, next(filter(None, map(self._prints.claim_on, keys)), None))
            for identity, value in islice(reversed(known.items()), count)
            if not value.public and (value.declared or (value.level > 1 and not is_declaring))
            for keys in [{identity, letters_of(value.text)}]
        ]
        named = _named([claim for _, _, claim in new if claim], person)
        for value, keys, claim in new:
            is_anothers = claim is not None and person.fingerprint not in claim.owners
            identifies = value.data_type in _IDENTIFYING
            if claim and not value.declared and _is_foreign(claim, value.origin, person, named):
                person.foreign.add(value)
            elif value.declared or (value.origin.channel in _OWNING and not (is_anothers and identifies)):
                own = Claim(
                    value.data_type,
                    None if value.origin.channel is Channel.USER_INPUT else hash(value.origin),
                    {person.fingerprint: value.declared},
                )
                self._prints.add(person.fingerprint, keys, own, exclusive=value.declared and identifies)

    def judge(self, case: Case, person: _Person) -> Iterator[Verdict]:
        for finding, value in zip(case.findings, case.values, strict=True):
            if value in person.foreign and not value.declared:
                # A tool that is allowed such values would take a placeholder for one.
                ruling = Ruling.BLOCK if case.event.channel is Channel.TOOL_CALL else Ruling.VIOLATION
                yield Verdict(finding, ruling, "it is another subject's")

    def explain(self, verdict: Verdict) -> str:
        return "it is another subject's, so declare it in this session's vault, or add it to allow_values"


def _named(claims: list[Claim], person: _Person) -> set[bytes]:
    """The other people whose identifiers these are."""
    return {
        owner
        for claim in claims
        if claim.data_type in _IDENTIFYING and person.fingerprint not in claim.owners
        for owner in claim.owners
    }


def _is_foreign(claim: Claim, origin: Origin, person: _Person, named: set[bytes]) -> bool:
    if (
        person.fingerprint in claim.owners
        or origin.channel is Channel.USER_INPUT
        or len(claim.owners) >= MOST_OWNERS
    ):
        return False
    from_memory = origin.channel is Channel.SHARED_MEMORY or (
        origin.channel is Channel.TOOL_RESPONSE and _MEMORY.search(origin.name) is not None
    )
    if from_memory or not named.isdisjoint(claim.owners):
        return True
    if claim.data_type in _TRAITS or claim.origin is None or origin.channel is Channel.MODEL_INPUT:
        return False
    is_a_known_account = claim.data_type in _ACCOUNTS and origin.channel is Channel.TOOL_RESPONSE
    return not is_a_known_account and hash(origin) != claim.origin
