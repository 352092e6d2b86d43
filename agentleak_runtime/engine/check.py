"""The object that carries one event through the steps of a check."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from agentleak_runtime.content import literals
from agentleak_runtime.content.walker import Leaf, Typed, Walker
from agentleak_runtime.detection import Hit
from agentleak_runtime.engine.state import State
from agentleak_runtime.model.decisions import Mode
from agentleak_runtime.model.events import Channel, Event

# Frameworks keep a message's text under these names. It stays text even if it is only a number.
_TEXT_FIELDS = ("content", "text", "raw", "message", "description", "expected_output")


@dataclass(slots=True, repr=False)
class Check:
    """Each step of the pipeline reads what the earlier ones have filled in, and fills in its own part."""

    event: Event
    state: State
    mode: Mode
    is_sending: bool
    """False for a second look at content that is checked elsewhere. Nothing then counts as sent."""
    walker: Walker
    given: list[Leaf]
    """The content as it came, taken apart."""
    leaves: list[Leaf]
    """The same leaves with real values in place of pseudonyms. Hits refer to these."""
    repeats: bool = False
    """Whether the content is a list whose items the session's `MessageCache` reads only once."""
    restored: list[Hit] = field(default_factory=list)
    """Where those values stand."""
    hits: list[Hit] = field(default_factory=list)
    """Every value that was found, in order."""
    is_watched: bool = False
    """Whether a guard wants to judge the crossing even if it holds no value."""

    def restored_content(self) -> Any:
        """Return the content in its own shape, with real values in place of pseudonyms."""
        return self.content_with({})

    def content_with(self, texts: dict[int, str], untyped: Collection[str] = ()) -> Any:
        """Return the restored content with new texts for the leaves of these numbers.

        A restored number or date gets its type back, except in the arguments that `untyped` names.
        """
        if self.leaves is not self.given:
            texts = {hit.leaf: self._with_its_type(hit, untyped) for hit in self.restored} | texts
            texts = {number: text for number, text in texts.items() if text != self.given[number].text}
        if not texts:
            return self.event.content
        return self.walker.rewrite(self.event.content, self.given, texts)

    def _with_its_type(self, hit: Hit, untyped: Collection[str]) -> str:
        leaf = self.leaves[hit.leaf]
        is_the_whole_leaf = len(leaf.text) == hit.end - hit.start
        if leaf.is_key or not leaf.path or leaf.path[0] in untyped or not is_the_whole_leaf:
            return leaf.text
        is_a_field = isinstance(leaf.path[-1], str) and leaf.path[-1] not in _TEXT_FIELDS
        scalar = self.state.pseudonyms.scalar_of(leaf.text)
        if scalar is None or not (is_a_field or self.event.channel is Channel.TOOL_CALL):
            return leaf.text
        if scalar is literals.NUMBER:
            try:
                scalar = json.loads(leaf.text)
            except ValueError:  # such as 007
                return leaf.text
        typed = Typed(leaf.text)
        typed.scalar = scalar
        return typed
