"""A session's sources, together with what the policy and the tools' names say about each."""

from dataclasses import dataclass

from agentleak_guards.labels import label_words
from agentleak_guards.provenance.records import holds_a_persons_record
from agentleak_guards.reach import Effect, Nature, Reaches
from agentleak_runtime.content.tokens import FRAME_MARKS
from agentleak_runtime.detection import Index, Passage, Source, Sources, Value, Voice, in_words
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import Reach

_FILES = frozenset("file document doc pdf attachment".split())
_WORDS_AFTER_I = 6  # "I have just been diagnosed with"
_READING_THE_WEB = (Effect.SEARCH, Effect.FETCH)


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
        if label_words(source.name) == ("search",) and source.name not in self.sources.profiles:
            return False  # it may search the web, or the user's own files
        passages = self.index.passages[source]
        return self.index.remembered(("is public", source), lambda: not holds_a_persons_record(passages))

    def is_the_applications(self, source: Source) -> bool:
        """Whether its records can vouch for an address. On the web, anybody can write what looks like one."""
        is_foreign = self.is_from_outside(source) or self.is_untrusted(source)
        return self.is_result(source) and not is_foreign and not self._is_a_written_file(source)

    def is_one_document(self, source: Source) -> bool:
        """Whether the result is one text, such as a bill with some labelled lines, and no list of records."""

        def has_no_label_twice() -> bool:
            fields = {(each.label, record_of(each)) for each in self.index.passages[source] if each.label}
            return len({label for label, _ in fields}) == len(fields)

        return len(source.texts) == 1 and self.index.remembered(
            ("is one document", source), has_no_label_twice
        )

    def was_asked_for(self, word: str) -> bool:
        """Whether the user or the application has used this word, or its plural."""
        passages = (*self.index.with_word(word), *self.index.with_word(f"{word}s"))
        return any(passage.source.voice in (Voice.USER, Voice.INSTRUCTIONS) for passage in passages)

    def was_typed(self, value: Value) -> bool:
        """Whether the user has typed the value, before a tool gave it or afterwards."""
        if value.origin.channel is Channel.USER_INPUT:
            return True
        return any(passage.source.voice is Voice.USER for passage in self.index.holding(value.text))

    def is_the_users_own(self, value: Value) -> bool:
        """Whether the user said it of themselves. An application may paste a record into their message."""
        typed = (passage for passage in self.index.holding(value.text) if passage.source.voice is Voice.USER)
        before = (passage.words.partition(in_words(value.text))[0].split() for passage in typed)
        return any("i" in words[-_WORDS_AFTER_I:] for words in before)

    def _is_a_written_file(self, source: Source) -> bool:
        """Whether it is a letter or a bill. Its author chose its labelled lines, as well as its sentences."""
        if _FILES.isdisjoint(label_words(source.name)) or not self.is_one_document(source):
            return False
        passages = self.index.passages[source]
        return self.index.remembered(("has prose", source), lambda: not all(each.label for each in passages))


def record_of(passage: Passage) -> tuple[str | int, ...]:
    """Return the path of the record of which the passage is a field, or an item in a field."""
    last_label = max((at for at, step in enumerate(passage.path) if isinstance(step, str)), default=None)
    return passage.path[:-1] if last_label is None else passage.path[:last_label]
