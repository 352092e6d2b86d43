"""Searches one text for the parts of a session's values."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.match.known import in_original
from agentleak_runtime.detection.match.matcher import Matcher
from agentleak_runtime.detection.match.parts.words import Part, words_in
from agentleak_runtime.detection.normalize import decoders
from agentleak_runtime.detection.normalize.layers import Layer, folded_layers

_DISGUISES = [decoders.ESCAPES, decoders.MIDDLE_INITIAL]
_MAY_BE_DISGUISED = lazy_regex("|".join(decoders.GATES[disguise] for disguise in _DISGUISES))


def parts_in(text: str, matcher: Matcher) -> list[Part]:
    """Return the parts in order, without those inside a whole value, which is judged as itself.

    Parts may overlap.
    """
    tables = [table for vault in matcher.vaults if (table := vault.parts())]
    if not tables:
        return []
    layers, parts = list(_layers_of(text)), []
    for layer in layers:
        words = words_in(layer)
        for table in tables:
            found = table.find(layer, words, text)
            parts += [Part(*layer.original(part.start, part.end), part.values) for part in found]
    if not parts:
        return []
    hits = (hit for layer in layers for hit in in_original(layer, matcher.find_in_layer(layer)))
    wholes = sorted((hit.start, hit.end) for hit in hits)
    starts, furthest_ends = [start for start, _ in wholes], [0, *accumulate((end for _, end in wholes), max)]
    parts = [part for part in parts if part.end > furthest_ends[bisect_right(starts, part.start)]]
    return sorted(parts, key=lambda part: (part.start, -part.end))


def _layers_of(text: str) -> Iterator[Layer]:
    """Yield the folded text, and what it is without a URL's escapes or a name's middle initial."""
    for layer in folded_layers(text):
        yield layer
        if _MAY_BE_DISGUISED.search(layer.text):
            yield from decoders.decoded(layer, layer.text.encode(), _DISGUISES)
