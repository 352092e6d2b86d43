"""Inspects one session's content: reads it, matches the known values, and has the new ones learned."""

from agentleak_runtime.content.walker import Leaf, Unread
from agentleak_runtime.detection.detector import Detector
from agentleak_runtime.detection.knowledge import Knowledge
from agentleak_runtime.detection.match import pieces
from agentleak_runtime.detection.match.known import blank_settled, in_original
from agentleak_runtime.detection.match.overlaps import placed_in_leaves
from agentleak_runtime.detection.normalize.layers import Layer, Span
from agentleak_runtime.detection.reading import Reading
from agentleak_runtime.detection.values import VAULT, Hit, Origin
from agentleak_runtime.model.events import Channel, Event


class Inspector:
    """Turns one session's content into hits, in order and placed in their leaves. Hold the session's lock."""

    __slots__ = ("detector", "knowledge", "sent")

    def __init__(self, detector: Detector, knowledge: Knowledge) -> None:
        self.detector = detector
        self.knowledge = knowledge
        self.sent = pieces.Sent()
        """The latest words that each recipient was sent, in which a value may have been begun."""

    def inspect_source(self, event: Event, leaves: list[Leaf], *, is_new: bool = True) -> list[Hit]:
        """Inspect content that brings data in, such as a tool's result. Every label in it is believed.

        `is_new` is false for a second look at a result, which answers none of the calls that are pending.
        """
        reading = self.detector.reader.read(leaves, learning=True)
        queries = self.knowledge.sources.queries
        queries.note_definitions(leaves)
        if event.channel is Channel.TOOL_RESPONSE and (is_new or event.arguments is not None):
            arguments = None if event.arguments is None else self.detector.walker.leaves(event.arguments)
            fields = queries.fields_in(event.source, arguments, leaves)
            reading.unplaced += self.detector.reader.candidates_in(fields)
        hits = self.knowledge.learn_from(reading, self.knowledge.matcher.find(reading), event)
        if event.channel is Channel.USER_INPUT:
            self.knowledge.note_user_input(reading, Origin(event.source, event.channel))
        return placed_in_leaves(reading, hits)

    def inspect_disclosure(self, event: Event, leaves: list[Leaf], *, is_sending: bool) -> list[Hit]:
        """Inspect content that is on its way out. Only a clear pattern or label in it is learned.

        `is_sending` is false for a second look at content that is checked elsewhere.
        """
        if event.channel is Channel.LOG:  # a log prints an iterator's name, and none of its data
            for leaf in leaves:
                if type(leaf) is Unread:
                    leaf.can_cross = False
        reading, hits, other_words = self.read_disclosure(leaves, follows_pieces=is_sending)
        if other_words:
            vaults = self.knowledge.matcher.vaults
            hits += pieces.completed(self.sent.to(event.target), other_words, reading.layers[0], vaults)
            self.sent.add(event.target, other_words)
        if reading.candidates:
            hits = self.knowledge.learn_from(reading, hits, event)
        return placed_in_leaves(reading, hits)

    def peek(self, reading: Reading) -> list[Hit]:
        """Find the known values and the reading's candidates, without learning any."""
        hits = self.knowledge.matcher.find(reading)
        for candidate in reading.candidates:
            value = self.detector.value_of(candidate, VAULT)
            hits.append(Hit(candidate.start, candidate.end, value, candidate.spelling))
        return placed_in_leaves(reading, hits)

    def plainly_known_in(self, leaves: list[Leaf]) -> list[Hit]:
        """Find the known values that are written without any disguise."""
        reading = self.detector.reader.read(leaves, learning=False)
        hits = placed_in_leaves(reading, self.knowledge.matcher.find(reading))
        return [hit for hit in hits if hit.spelling == "plain"]

    def read_disclosure(self, leaves: list[Leaf], *, follows_pieces: bool) -> tuple[Reading, list[Hit], str]:
        """Return the reading, the known values in it, and the words that may be pieces of a known value.

        Each layer is matched as it is read. Patterns then skip the known values, which saves time.
        """
        if self.knowledge.is_full:
            raise self.knowledge.overflow_error()
        matcher = self.knowledge.matcher
        hits: list[Hit] = []
        known_spans: dict[Layer, list[Span]] = {}

        def blank_known(layer: Layer) -> str:
            if not (found := matcher.find_in_layer(layer)):
                return layer.text
            known_spans[layer] = [(hit.start, hit.end) for hit in found]
            text = blank_settled(layer.text, found)
            hits.extend(in_original(layer, found))
            return text

        reading = self.detector.reader.read(leaves, learning=False, blank_known=blank_known)
        hits += matcher.find_dates(reading) + self.knowledge.pieces_in_a_copy(reading)
        if follows_pieces and matcher.knows_identifiers:
            top = reading.layers[0]
            return reading, hits, pieces.unknown_words(top, known_spans.get(top, []))
        return reading, hits, ""
