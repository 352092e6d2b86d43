"""Follows the mentions of one address in the order in which they came, and says whether it is known."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agentleak_guards.labels import label_words
from agentleak_guards.provenance.results import Results, record_of
from agentleak_guards.reach import Effect
from agentleak_runtime.detection import Passage, Voice

_IDENTIFYING = frozenset({"name", "id"})
_ABOUT_THE_LOOKUP = frozenset({"request", "trace", "query", "search", "error", "tool"})


class Mention(NamedTuple):
    passage: Passage
    is_whole: bool
    """Whether the passage is a field that holds nothing but addresses."""


@dataclass(slots=True, repr=False, eq=False)
class Acquaintance:
    """All that the session's sources say about one address."""

    is_known: bool = False
    fields: list[Passage] = field(default_factory=list)
    """For a known addressee: the fields of the application's records that are its address."""
    named_in: list[Mention] = field(default_factory=list)
    """For a stranger: where a result has named it. It is empty if only the model has."""
    is_untrusted: bool = False
    """Whether a tool that the policy marks `untrusted` has named it."""
    was_attempted: bool = False
    """Whether a model has put it in a call, refused or not."""
    was_looked_up: bool = False
    was_handed_over: bool = False
    """Whether it has been given to a tool that may have stored it."""

    @property
    def has_been_named(self) -> bool:
        return self.is_known or bool(self.named_in)

    def hear(self, mention: Mention, results: Results, *, may_be_an_echo: bool = False) -> None:
        """Take in the next mention.

        Instructions, state and histories may be made from earlier results or from a model's words. So they
        count only as the first mention.
        """
        source = mention.passage.source
        is_first = not (self.has_been_named or self.was_attempted)
        if source.voice is Voice.USER:
            self.is_known = True
        elif source.voice is Voice.INSTRUCTIONS:
            self.is_known |= is_first and not results.is_untrusted(source)
        elif not results.is_result(source):
            self._hear_a_call(mention, results)
        elif source.voice is Voice.RESULT or is_first or self.is_known:
            self._hear_a_result(mention, results, may_be_an_echo)

    def _hear_a_call(self, mention: Mention, results: Results) -> None:
        source = mention.passage.source
        self.was_attempted = True
        if source.voice is Voice.CALL:
            is_a_lookup = results.nature_of(source).effect is Effect.READ
            self.was_looked_up |= is_a_lookup
            self.was_handed_over |= mention.is_whole and not is_a_lookup

    def _hear_a_result(self, mention: Mention, results: Results, may_be_an_echo: bool) -> None:
        passage = mention.passage
        is_a_record = mention.is_whole and results.is_the_applications(passage.source)
        if is_a_record and (self.is_known or not (may_be_an_echo or self._is_echoed_by(passage, results))):
            self.is_known = True
            self.fields.append(passage)
        elif not self.is_known:
            # Prose that comes after a model's attempt may echo it, together with anything else that it wrote.
            if mention.is_whole or not self.was_attempted:
                self.named_in.append(mention)
            self.is_untrusted |= results.is_untrusted(passage.source)

    def _is_echoed_by(self, passage: Passage, results: Results) -> bool:
        """Whether a field may only repeat what a model said. A lookup must have found somebody."""
        if self.was_handed_over or not self.was_looked_up:
            return self.was_handed_over
        for other in results.index.under(passage.source, record_of(passage)):
            words = set(label_words(other.label))
            if (
                words & _IDENTIFYING
                and not words & _ABOUT_THE_LOOKUP
                and other.words not in (" null ", " none ")
            ):
                return False
        return True
