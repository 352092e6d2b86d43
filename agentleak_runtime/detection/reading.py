"""Reads content once, for everything that does not depend on what a session knows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

from agentleak_runtime.datatypes import placeholder
from agentleak_runtime.detection import cells, cues, dates, decoders
from agentleak_runtime.detection.folding import BARRIER, fold
from agentleak_runtime.detection.layers import Layer, Span, folded_layers
from agentleak_runtime.detection.patterns import PATTERNS
from agentleak_runtime.detection.records import field_values, own_fields_of
from agentleak_runtime.detection.sieve import Sieve, Sifted, compile_pattern
from agentleak_runtime.detection.values import Candidate
from agentleak_runtime.walker import Leaf

_PATTERNS = {pattern.regex: pattern for pattern in PATTERNS}


@dataclass(frozen=True, slots=True)
class OwnPattern:
    """One of the policy's `custom_detectors`."""

    name: str
    regex: str
    data_type: str


@dataclass(slots=True, repr=False)
class Reading:
    """Offsets are in the leaves' texts joined by `BARRIER`."""

    leaves: list[Leaf]
    starts: list[int]
    layers: list[tuple[Layer, list[Span]]] = field(default_factory=list)
    """Each with the spans in it that are dates."""
    candidates: list[Candidate] = field(default_factory=list)


@lru_cache(maxsize=16)
def _sieve(*more: str) -> Sieve:
    return Sieve([*_PATTERNS, *decoders.PATTERNS, cues.CUE, cues.LABEL, cells.TABLE, dates.DATE, *more])


class Reader:
    def __init__(
        self, types: Sequence[str], fields: Mapping[str, str], patterns: Sequence[OwnPattern]
    ) -> None:
        self.own_fields = own_fields_of(fields)
        self._own_patterns = [(own, compile_pattern(own.regex)) for own in patterns]
        self._placeholder = re.compile("|".join(re.escape(placeholder(data_type)) for data_type in types))
        own_labels = "|".join(
            "[ _.-]?".join(word.removesuffix("y") for word in words) for words in self.own_fields
        )
        self._labels = [cues.LABEL, *([f"(?i)(?:{own_labels}){cues.LABEL_END}"] if own_labels else [])]
        self._sieve = _sieve(*self._labels[1:])

    def read(self, leaves: list[Leaf], *, learning: bool) -> Reading:
        texts = [leaf.text for leaf in leaves]
        joined = BARRIER.join(texts)
        if joined.count("\0") != max(0, len(texts) - 1) or "[REDACTED_" in joined:
            # Our placeholders are blanked, so that they are never a value or a cue for one.
            texts = [self._placeholder.sub(lambda m: "*" * len(m[0]), t).replace("\0", " ") for t in texts]
            joined = BARRIER.join(texts)
        reading = Reading(leaves, [0, *accumulate(len(text) + len(BARRIER) for text in texts[:-1])])
        for layer in folded_layers(joined):
            self._read_layer(reading, layer, learning, 0)
        if len(leaves) > 1:
            top = reading.layers[0][0]
            found = field_values(top.text, _structure(leaves, top.text), self.own_fields, learning=learning)
            reading.candidates += _located(found, top)
        if self._own_patterns and not joined.isascii():  # a pattern may name letters that folding changes
            reading.candidates += self._own_matches(joined.encode(errors="replace").decode())
        return reading

    def _read_layer(self, reading: Reading, layer: Layer, learning: bool, nesting: int) -> None:
        sifted = self._sieve.sift(layer.text)
        date_spans = [span for span in sifted.spans(dates.DATE) if dates.stands_alone(layer.text, *span)]
        reading.layers.append((layer, date_spans))
        if sifted.present or learning or self._own_patterns:
            reading.candidates += _located(self._candidates(layer.text, sifted, learning), layer)
            if nesting < decoders.MAX_NESTING:
                for inner in decoders.decoded(layer, sifted):
                    self._read_layer(reading, inner, learning, nesting + 1)

    def _candidates(self, text: str, sifted: Sifted, learning: bool) -> Iterator[Candidate]:
        yield from self._own_matches(text)
        for pattern in [_PATTERNS[regex] for regex in sifted.present if regex in _PATTERNS]:
            for span in sifted.spans(pattern.regex):
                for start, end in pattern.validate(text, *span):
                    yield Candidate(
                        pattern.data_type,
                        start,
                        end,
                        text[start:end],
                        "pattern",
                        by_shape_alone=pattern.by_shape_alone,
                    )
        if cues.CUE in sifted.present:
            yield from cues.cued_values(text, sifted.spans(cues.CUE))
        if learning:
            labelled = list(cells.pairs(text))
        else:
            ends = {end for label in self._labels for _, end in sifted.spans(label)}
            labelled = [cell for end in sorted(ends) for cell in cells.pair_at(text, end - 1)]
        if cells.TABLE in sifted.present:
            labelled += cells.tables(text, (start for start, _ in sifted.spans(cells.TABLE)))
        if labelled:
            yield from field_values(text, labelled, self.own_fields, learning=learning)

    def _own_matches(self, text: str) -> Iterator[Candidate]:
        if not self._own_patterns:
            return
        offset = 0
        for part in text.split(BARRIER):  # leaf by leaf, so that ^ and $ mean what they seem to
            for own, compiled in self._own_patterns:
                for match in compiled.finditer(part):
                    start, end = offset + match.start(), offset + match.end()
                    if start < end:
                        yield Candidate(own.data_type, start, end, fold(match[0]), own.name, by_policy=True)
            offset += len(part) + len(BARRIER)


def _structure(leaves: list[Leaf], folded: str) -> list[cells.Cell]:
    found, start = [], 0
    for leaf, text in zip(leaves, folded.split(BARRIER), strict=True):
        if not leaf.is_key:
            found.append(cells.Cell(leaf.path, start, start + len(text), True))
        start += len(text) + len(BARRIER)
    return found


def _located(candidates: Iterator[Candidate], layer: Layer) -> Iterator[Candidate]:
    for candidate in candidates:
        candidate.start, candidate.end = layer.original(candidate.start, candidate.end)
        candidate.spelling = layer.spelling
        yield candidate
