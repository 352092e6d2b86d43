"""Inspects the end of a text that is still arriving."""

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.inspector import Inspector
from agentleak_runtime.detection.match import pieces
from agentleak_runtime.detection.match.overlaps import merged_with_certain, placed_in_leaves
from agentleak_runtime.detection.reading import Reading
from agentleak_runtime.detection.streaming.open_records import open_records
from agentleak_runtime.detection.streaming.window import Window, context_start, settled
from agentleak_runtime.detection.values import Hit
from agentleak_runtime.model.events import DISCLOSURES, Event


def inspect_window(
    inspector: Inspector, event: Event, window: Window, *, is_last: bool
) -> tuple[int, list[Hit]]:
    """Return the offset up to which the window's text is settled, and the unreleased hits before it.

    Text is settled once nothing that follows can turn it into a finding. Only settled values are learned,
    since the rest may be half of something else. The window is then moved on past that offset.
    """
    released, vaults = window.released, inspector.knowledge.matcher.vaults
    reading, hits, other_words = _read(inspector, event, window)
    spans = [(hit.start, hit.end) for hit in hits + window.hits]
    spans += [(candidate.start, candidate.end) for candidate in reading.candidates]
    records = list(open_records(reading, inspector.detector.reader.own_fields))
    cut = len(window.text) if is_last else settled(reading, records, spans, vaults, window)

    labelled_until = max((c.end for c in reading.candidates if c.found_by == "field"), default=0)
    reading.candidates = [c for c in reading.candidates if released < c.end <= cut]
    if reading.candidates:
        hits = inspector.knowledge.learn_from(reading, hits, event)
        spans += [(hit.start, hit.end) for hit in hits]
        if not is_last:  # a value that was just learned may be begun again further on
            cut = min(cut, settled(reading, records, spans, vaults, window))
    cut = max(cut, released)

    # A row that is still held needs its heading, however far up that is.
    next_start = 0 if labelled_until > cut else context_start(reading, records, cut, spans + window.unbroken)
    if other_words:  # in text that folding lengthens, a little more of it stays in the window too
        window.before = pieces.latest(window.before + other_words[:next_start])
    hits = _between(released, cut, merged_with_certain(placed_in_leaves(reading, hits), window.hits))
    window.move_on(next_start, cut)
    for hit in hits:
        hit.start = max(hit.start, released)
    return cut, hits


def _read(inspector: Inspector, event: Event, window: Window) -> tuple[Reading, list[Hit], str]:
    """Return the window's reading, the known values in it, and the words that may be pieces of one."""
    leaves, matcher = [Leaf(window.text, ())], inspector.knowledge.matcher
    if event.channel not in DISCLOSURES:
        reading = inspector.detector.reader.read(leaves, learning=True)
        return reading, matcher.find(reading), ""
    reading, hits, other_words = inspector.read_disclosure(leaves, follows_pieces=True)
    if other_words:
        earlier_words = f"{inspector.sent.to(event.target)}{window.before} "
        hits += pieces.completed(earlier_words, other_words, reading.layers[0], matcher.vaults)
    return reading, hits, other_words


def _between(start: int, end: int, hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if start < hit.end <= end]
