"""Turns hits into sightings: overlaps settled, and offsets made relative to their leaves."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agentleak_runtime.detection import shapes
from agentleak_runtime.detection.reading import Reading
from agentleak_runtime.detection.values import Hit, Value


@dataclass(slots=True, repr=False)
class Sighting:
    """A value at `start:end` of a leaf."""

    leaf: int
    start: int
    end: int
    value: Value
    spelling: str
    found_by: str


def _outermost(hits: Iterable[Hit]) -> Iterator[Hit]:
    """Drops a hit inside another that says at least as much: the name in an e-mail address."""
    outer: Hit | None = None
    seen = set()
    for hit in sorted(hits, key=lambda h: (h.start, -h.end, not h.value.declared, -h.value.level)):
        value = hit.value
        if outer and hit.end <= outer.end and (outer.value is value or _covers(outer.value, value)):
            continue
        if not outer or hit.end > outer.end:
            outer = hit
        if not value.public and (mark := (hit.start, hit.end, id(value))) not in seen:
            seen.add(mark)
            yield hit


def _covers(outer: Value, inner: Value) -> bool:
    if outer.public:
        return outer.data_type not in shapes.PROSE_TYPES
    # A note may be allowed where the SSN in it is not, so what is in prose stands by itself.
    is_prose = outer.data_type in shapes.PROSE_TYPES
    return not is_prose and outer.level >= inner.level and (outer.declared or not inner.declared)


def sightings_of(reading: Reading, hits: list[Hit], first_leaf: int = 0) -> list[Sighting]:
    found: list[Sighting] = []
    if not hits:
        return found
    for hit in _outermost(hits) if len(hits) > 1 or hits[0].value.public else hits:
        start, end, value = hit.start, hit.end, hit.value
        leaf = bisect_right(reading.starts, start) - 1
        offset = reading.starts[leaf]
        end = min(end - offset, len(reading.leaves[leaf].text))
        if start - offset < end:
            how = "declared" if value.declared else hit.found_by
            found.append(Sighting(first_leaf + leaf, start - offset, end, value, hit.spelling, how))
    return found
