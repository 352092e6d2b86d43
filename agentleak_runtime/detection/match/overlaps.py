"""Settles overlapping hits, and places each in its leaf."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from operator import attrgetter

from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.reading import Reading
from agentleak_runtime.detection.values import Hit, Value

_START = attrgetter("start")


def placed_in_leaves(reading: Reading, hits: list[Hit], first_leaf: int = 0) -> list[Hit]:
    """Return the hits in order, each with its leaf and its offsets there. Public values are left out."""
    if not hits:
        return []
    hits = sorted(hits, key=_START)
    if any(hit.end > following.start for hit, following in pairwise(hits)):
        hits = _outermost(hits)
    if len(reading.leaves) == 1 and not first_leaf:
        return [hit for hit in hits if not hit.value.public]
    placed = []
    for hit in hits:
        # A seed phrase that is a list of words runs over several leaves.
        first = bisect_right(reading.starts, hit.start) - 1
        for leaf in () if hit.value.public else range(first, bisect_left(reading.starts, hit.end)):
            offset = reading.starts[leaf]
            start, end = max(0, hit.start - offset), min(hit.end - offset, len(reading.leaves[leaf].text))
            if start < end:
                placed.append(Hit(start, end, hit.value, hit.spelling, hit.found_by, first_leaf + leaf))
    return placed


def merged_with_certain(detected: list[Hit], certain: list[Hit]) -> list[Hit]:
    """Add hits that count whether or not detection found them, such as restored pseudonyms.

    A detected hit at the same place is kept only if its value is graver.
    """
    if not certain:
        return detected
    values = {(hit.leaf, hit.start, hit.end): hit.value for hit in certain}
    others = [
        hit
        for hit in detected
        if (value := values.get((hit.leaf, hit.start, hit.end))) is None
        or (hit.value.declared, hit.value.level) > (value.declared, value.level)
    ]
    return sorted([*certain, *others], key=lambda hit: (hit.leaf, hit.start, -hit.end))


def _outermost(hits: list[Hit]) -> list[Hit]:
    """Drop each hit that lies inside another that is at least as grave, such as the name in an e-mail."""
    outer, *rest = sorted(hits, key=lambda h: (h.start, -h.end, not h.value.declared, -h.value.level))
    kept = [outer]
    for hit in rest:
        if hit.end > outer.end:
            outer = hit
        elif outer.value is hit.value or _covers(outer, hit.value):
            continue
        kept.append(hit)
    return kept


def _covers(hit: Hit, inner: Value) -> bool:
    """Whether judging the hit is enough to judge a value inside it."""
    outer = hit.value
    # A note may be allowed where the SSN in it is not. So may one of the values in an encoded run.
    if outer.data_type in shapes.HOLDER_TYPES or hit.spelling in ("base64", "hex"):
        return False
    is_declared_too = outer.declared and not outer.public
    return outer.level >= inner.level and (is_declared_too or not inner.declared)
