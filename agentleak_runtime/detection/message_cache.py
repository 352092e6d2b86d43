"""Inspects a conversation that is sent again and again, and reads each of its messages only once."""

from dataclasses import dataclass, replace

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.detector import Detector
from agentleak_runtime.detection.knowledge import Knowledge
from agentleak_runtime.detection.match.overlaps import placed_in_leaves
from agentleak_runtime.detection.queries.history import History
from agentleak_runtime.detection.queries.statements import statements_in
from agentleak_runtime.detection.reading import Reading
from agentleak_runtime.detection.values import Hit
from agentleak_runtime.model.events import Channel, Event

_MOST_CHARACTERS = 500_000
_CHARACTERS_PER_LEAF = 32  # what a leaf costs beside its text


@dataclass(slots=True, repr=False)
class _Message:
    reading: Reading
    hits: list[Hit]
    vault_version: int
    """The version of the vault when the hits were found."""
    statements: list[str]
    """The queries in it, which the next messages may answer."""
    has_rows: bool
    """Whether it answers a query in an earlier message."""


class MessageCache:
    """One session's messages. The session's lock protects it."""

    __slots__ = ("_characters", "_detector", "_knowledge", "_messages")

    def __init__(self, detector: Detector, knowledge: Knowledge) -> None:
        self._detector = detector
        self._knowledge = knowledge
        self._messages: dict[object, _Message] = {}
        self._characters = 0

    def inspect(self, event: Event, unopened: list[Leaf]) -> tuple[list[Leaf], list[Hit]]:
        """Return the leaves and the hits of an event whose content is a list of messages.

        `unopened` are its leaves with JSON left as text. They are cheap to get, and identify each message.
        """
        keys: list[list[object]] = [[] for _ in event.content]
        for leaf in unopened:
            keys[int(leaf.path[0])] += leaf.text, leaf.path
        messages: dict[object, _Message] = {}
        history = History()
        for number, key in enumerate(map(tuple, keys)):
            message = self._messages.get(key) or self._read(event, number, history.unanswered)
            history.note(message.statements, has_rows=message.has_rows)
            messages[key or number] = message
        leaves: list[Leaf] = []
        hits: list[Hit] = []
        for message in messages.values():
            if message.vault_version != self._knowledge.vault.version:
                self._match_again(message)
            hits += placed_in_leaves(message.reading, message.hits, first_leaf=len(leaves))
            leaves += message.reading.leaves
        self._messages |= messages
        if self._characters > _MOST_CHARACTERS:
            self._messages, self._characters = messages, 0
        return leaves, hits

    def clear(self) -> None:
        """Drop the cached messages. The values that were learned from them stay known."""
        self._messages, self._characters = {}, 0

    def _read(self, event: Event, number: int, unanswered: list[str]) -> _Message:
        knowledge = self._knowledge
        leaves = self._detector.walker.leaves(event.content[number], under=(number,))
        reading = self._detector.reader.read(leaves, learning=True)
        self._characters += len(reading.layers[0].text) + _CHARACTERS_PER_LEAF * len(leaves)
        fields = self._cells_in(event, leaves, unanswered)
        reading.unplaced += self._detector.reader.candidates_in(fields)
        hits = knowledge.learn_from(reading, knowledge.matcher.find(reading), event)
        statements = statements_in("", leaves) if event.channel is Channel.MODEL_INPUT else []
        return _Message(reading, hits, knowledge.vault.version, statements, has_rows=bool(fields))

    def _cells_in(self, event: Event, leaves: list[Leaf], unanswered: list[str]) -> list[Leaf]:
        """Return the cells of a message that answers a query in the same prompt, or a tool's pending call."""
        queries = self._knowledge.sources.queries
        queries.note_definitions(leaves)
        is_awaited = event.channel is Channel.TOOL_RESPONSE and queries.awaits(event.source)
        if not (unanswered or is_awaited):
            return []
        alone = [replace(leaf, path=leaf.path[1:]) for leaf in leaves]
        return (
            queries.fields_in(event.source, None, alone)
            if is_awaited
            else queries.fields_after(unanswered, alone)
        )

    def _match_again(self, message: _Message) -> None:
        """The message may hold a value that was learned after it was read."""
        discovered = [hit for hit in message.hits if hit.found_by != "learned"]
        message.hits = discovered + self._knowledge.matcher.find(message.reading)
        message.vault_version = self._knowledge.vault.version
