"""Reads content for everything that does not depend on what a session knows.

The leaves are joined into one text, which is folded to ASCII. Each disguise in it, such as base64, is decoded
into a further `Layer`. Every layer is searched for cues, labelled values and patterns.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

from agentleak_runtime.content.tokens import FRAME_MARKS, Mark, Marks
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.formats import cells, composites, pages, standards, tables
from agentleak_runtime.detection.formats.definitions import without_definitions
from agentleak_runtime.detection.formats.pieces import Composed, Piece, places_of
from agentleak_runtime.detection.formats.relevance import may_name_a_value
from agentleak_runtime.detection.formats.standards import extents
from agentleak_runtime.detection.learn.cues import NUMBER, Cues, FoundCues
from agentleak_runtime.detection.learn.patterns import PERSONAL_PATTERNS, Pattern
from agentleak_runtime.detection.learn.prose import told_about_a_person
from agentleak_runtime.detection.learn.records import field_values, own_fields_of
from agentleak_runtime.detection.learn.revising import distinct_candidates
from agentleak_runtime.detection.learn.secrets.patterns import CREDENTIAL_PATTERNS
from agentleak_runtime.detection.learn.secrets.references import is_a_reference
from agentleak_runtime.detection.normalize import dates, decoders
from agentleak_runtime.detection.normalize.folding import BARRIER, BLANK, fold, squashed
from agentleak_runtime.detection.normalize.layers import Layer, Span, folded_layers
from agentleak_runtime.detection.normalize.sieve import Sieve, compile_pattern, spans
from agentleak_runtime.detection.values import Candidate
from agentleak_runtime.model.datatypes import placeholder

Blanker = Callable[[Layer], str]
"""Returns a layer's text with known values blanked out, so that time is not spent on finding them again."""

PATTERNS = PERSONAL_PATTERNS + CREDENTIAL_PATTERNS
_PATTERNS = {pattern.regex: pattern for pattern in PATTERNS}
_NO_CUES = FoundCues([], [])
_MOST_NESTED_DOCUMENTS = 3
_SHORTEST_READ_IN_PASSAGES = 4000


@dataclass(frozen=True, slots=True)
class OwnPattern:
    """One of the policy's `custom_detectors`."""

    name: str
    regex: str | None
    data_type: str
    find: Callable[[str], Iterable[Span]] | None = None

    def candidate(self, start: int, end: int, written: str) -> Candidate:
        return Candidate(self.data_type, start, end, fold(written), found_by=self.name, by_policy=True)


@dataclass(slots=True, repr=False)
class Reading:
    """The layers of some content and the candidates in them.

    Offsets are in the leaves' texts joined by `BARRIER`, and `starts` has the offset of each leaf.
    """

    leaves: list[Leaf]
    starts: list[int]
    layers: list[Layer]
    candidates: list[Candidate]
    cued: FoundCues
    """The labels in the first layer."""
    unplaced: list[Candidate] = field(default_factory=list)
    """What a parser has found. It gives no offsets, so each is learned and then searched for."""
    pieces: list[tuple[Candidate, Span]] = field(default_factory=list)
    """Where the pieces stand of each unplaced candidate that a parser has joined or converted."""

    def written(self, start: int, end: int) -> tuple[str, Any]:
        """Return the text at a span as its leaf has it, and the leaf's scalar if that is the whole leaf."""
        number = bisect_right(self.starts, start) - 1
        leaf, offset = self.leaves[number], self.starts[number]
        text = leaf.text[start - offset : end - offset]
        return text, leaf.scalar if len(text) == len(leaf.text) else None


@cache
def _sieve() -> Sieve:
    gates = {pattern.regex: pattern.gate or pattern.regex for pattern in PATTERNS}
    return Sieve(gates | decoders.GATES | {dates.DATE: dates.GATE, NUMBER: NUMBER})


_cues = lru_cache(maxsize=16)(Cues)


class Reader:
    """Turns leaves into a `Reading`. It keeps no state between calls, so sessions share one."""

    def __init__(
        self, types: Sequence[str], fields: Mapping[str, str], patterns: Sequence[OwnPattern]
    ) -> None:
        self.own_fields = own_fields_of(fields)
        self._own_patterns = [(own, compile_pattern(own.regex)) for own in patterns if own.regex]
        self._own_functions = [(own, own.find) for own in patterns if own.find]
        self.marks = Marks(types)
        self._placeholder = re.compile("|".join(re.escape(placeholder(data_type)) for data_type in types))
        self._sieve, self._cues = _sieve(), _cues(tuple(self.own_fields))

    def read(self, leaves: list[Leaf], *, learning: bool, blank_known: Blanker | None = None) -> Reading:
        """Read the leaves. `learning` is true for a source, where more labels count than in a disclosure."""
        reading = self._read_text(leaves, learning, blank_known)
        if learning:
            fields = standards.fields_in(leaves, has_own_fields=bool(self.own_fields))
            if len(leaves) > 1 and composites.GATE.search(reading.layers[0].spaced):
                fields += composites.fields_in(leaves)
            found = list(self._candidates_with_pieces(fields))
            reading.unplaced = [candidate for candidate, _ in found] + _decoded_twins(reading)
            if owners := {piece: candidate for candidate, pieces in found for piece in pieces}:
                reading.pieces = _placed(owners, reading)
        return reading

    def candidates_in(self, fields: list[Leaf]) -> list[Candidate]:
        """Return what is sensitive in the fields that a parser has made of a source.

        A field may hold a further document, as a mail holds its attachment.
        """
        return [candidate for candidate, _ in self._candidates_with_pieces(fields)]

    def _candidates_with_pieces(self, fields: list[Leaf]) -> Iterator[tuple[Candidate, tuple[Piece, ...]]]:
        for _ in range(_MOST_NESTED_DOCUMENTS):
            if not fields:
                break
            reading = self._read_text(fields, learning=True, blank_known=None)
            for candidate in distinct_candidates(reading.candidates):
                if candidate.spelling == "plain":
                    candidate.leaf = Leaf(reading.written(candidate.start, candidate.end)[0], ())
                whole = fields[bisect_right(reading.starts, candidate.start) - 1].text
                yield candidate, whole.pieces if isinstance(whole, Composed) else ()
            fields = standards.fields_in(fields, has_own_fields=bool(self.own_fields))

    def _read_text(self, leaves: list[Leaf], learning: bool, blank_known: Blanker | None) -> Reading:
        texts = [leaf.text for leaf in leaves]
        joined = self._joined(texts)
        starts = [0, *accumulate(len(text) + len(BARRIER) for text in texts[:-1])] if len(texts) > 1 else [0]
        reading = Reading(leaves, starts, [], [], _NO_CUES)
        for layer in folded_layers(joined):
            self._read_layer(reading, layer, learning, blank_known)
        if len(leaves) > 1 or (learning and leaves and leaves[0].path):
            top = reading.layers[0]
            if not learning or self.own_fields or may_name_a_value(top.text, [leaf.path for leaf in leaves]):
                found = self._field_values(top.text, _leaf_cells(leaves, top.text), learning)
                reading.candidates += _located(found, top)
        if self._own_patterns and not joined.isascii():  # a pattern may name letters that folding changes
            reading.candidates += self._own_matches(joined.encode(errors="replace").decode())
        if self._own_functions:
            reading.candidates += self._own_function_matches(joined, starts)
        return reading

    def _joined(self, texts: list[str]) -> str:
        """Join the texts, and blank out what the guard itself wrote in them. Each keeps its length.

        A placeholder or a pseudonym must never be taken for a value, or for the cue of one.
        """
        joined = BARRIER.join(texts)
        # A null character inside a leaf could be mistaken for part of a barrier.
        if "[REDACTED_" in joined or ("\0" in joined and joined.count("\0") >= len(texts)):
            texts = [self._placeholder.sub(lambda m: BLANK * len(m[0]), t).replace("\0", " ") for t in texts]
            joined = BARRIER.join(texts)
        if "_" in joined and (marks := self.marks.tokens(joined)):
            joined = _without(joined, marks)
        if "<<" in joined:  # a frame is no part of the value in it
            joined = FRAME_MARKS.sub(lambda mark: " " * len(mark[0]), joined)
        return joined

    def _read_layer(
        self, reading: Reading, layer: Layer, learning: bool, blank_known: Blanker | None, nesting: int = 0
    ) -> None:
        """Add a layer and its candidates to the reading, and then the layers that are encoded in it."""
        reading.layers.append(layer)
        text = blank_known(layer) if blank_known else layer.text
        data = text.encode()
        present = self._sieve.sift(data)
        cued = self._cues.find(text, layer.spaced, NUMBER in present)
        if len(reading.layers) == 1:
            reading.cued = cued
        found = cued.candidates
        if learning:
            for start, end in _passages_to_read(layer, reading.candidates):
                found += _moved(self._labelled_values(text[start:end], cued, learning), start)
            found = extents.without_noise(text, found) + told_about_a_person(text)
        elif cued.separators or cued.may_have_table:
            found += self._labelled_values(text, cued, learning)
        if self._own_patterns:
            found += self._own_matches(layer.text)
        disguises = [decoders.DIGIT_WORDS] if cued.has_digit_words else []
        for pattern in present:
            if pattern in _PATTERNS:
                found += _by_form(_PATTERNS[pattern], text, data)
            elif pattern is dates.DATE:
                layer.may_have_dates = True
            elif pattern is not NUMBER:
                disguises.append(pattern)
        if found:
            reading.candidates += _located(found, layer)
        if disguises and nesting < decoders.MAX_NESTING:
            for inner in decoders.decoded(layer, data, disguises):
                self._read_layer(reading, inner, learning, blank_known, nesting + 1)

    def _labelled_values(self, text: str, cued: FoundCues, learning: bool) -> Iterator[Candidate]:
        """Find the sensitive values in pairs and tables. A disclosure is parsed only where a cue points."""
        if learning:
            plain, labelled = pages.read(text, has_own_fields=bool(self.own_fields))
        else:
            plain, labelled = text, [cell for at in cued.separators for cell in cells.pair_at(text, at)]
        if labelled:
            yield from self._field_values(plain, labelled, learning)
        if (learning or cued.may_have_table) and (in_tables := tables.cells_in(text)):
            yield from self._field_values(text, in_tables, learning)

    def _field_values(self, text: str, labelled: list[cells.Cell], learning: bool) -> list[Candidate]:
        found = list(field_values(text, labelled, self.own_fields, learning=learning))
        if found and len(values := without_definitions(text, labelled)) < len(labelled):
            found = list(field_values(text, values, self.own_fields, learning=learning))
        if not found or not any(each.data_type == "secret_assignment" for each in found):
            return found
        paths = {cell.start: cell.path for cell in labelled}
        return [
            each
            for each in found
            if each.by_policy or not is_a_reference(paths.get(each.start, ()), each.text)
        ]

    def _own_function_matches(self, joined: str, starts: list[int]) -> Iterator[Candidate]:
        for own, find in self._own_functions:
            for text, offset in zip(joined.split(BARRIER), starts, strict=False):
                for start, end in find(text):
                    yield own.candidate(offset + start, offset + end, text[start:end])

    def _own_matches(self, text: str) -> Iterator[Candidate]:
        offset = 0
        for part in text.split(BARRIER):  # leaf by leaf, so that ^ and $ mean what they seem to
            for own, compiled in self._own_patterns:
                for match in compiled.finditer(part):
                    start, end = offset + match.start(), offset + match.end()
                    if start < end:
                        yield own.candidate(start, end, match[0])
            offset += len(part) + len(BARRIER)


def _passages_to_read(layer: Layer, found: list[Candidate]) -> list[Span]:
    """Return the spans of a layer whose labels have not been read in its parent already.

    A record may reach further than a passage. So if anything was found in one, the whole layer is read.
    """
    whole = [(0, len(layer.text))]
    if layer.changes is None or len(layer.text) < _SHORTEST_READ_IN_PASSAGES:
        return whole
    passages = layer.changed_passages()
    starts = sorted(candidate.start for candidate in found)
    for passage in passages:
        start, end = layer.original(*passage)
        if bisect_left(starts, start) < bisect_left(starts, end):
            return whole
    return passages


def _placed(owners: dict[Piece, Candidate], reading: Reading) -> list[tuple[Candidate, Span]]:
    """Return the spans of the pieces, each with the candidate that was made of it."""
    texts = [piece for piece in owners if isinstance(piece, str)]
    placed = [(owners[text], span) for text, span in places_of(texts, reading.layers)]
    for piece, candidate in owners.items():
        if isinstance(piece, int):
            start = reading.starts[piece]
            placed.append((candidate, (start, start + len(reading.leaves[piece].text))))
    return placed


def _decoded_twins(reading: Reading) -> list[Candidate]:
    """Return the decoded form of each field that is also a candidate as written, as `Crohn&#39;s` is.

    A span gives only one value, so the other has to be learned without a place.
    """
    if len(reading.layers) == 1:
        return []
    fields = [each for each in reading.candidates if each.found_by == "field"]
    written = {(each.start, each.end): each.text for each in fields if each.spelling == "plain"}
    return [
        each
        for each in fields
        if each.spelling in ("escapes", "quoted-printable")
        and squashed(each.text) != squashed(written.get((each.start, each.end), each.text))
    ]


def _moved(candidates: Iterable[Candidate], by: int) -> Iterator[Candidate]:
    for candidate in candidates:
        candidate.start += by
        candidate.end += by
        yield candidate


def _without(text: str, marks: list[Mark]) -> str:
    pieces, copied = [], 0
    for mark in marks:
        start = max(copied, mark.start)
        pieces += [text[copied:start], BLANK * (mark.end - start)]
        copied = mark.end
    return "".join(pieces) + text[copied:]


def _by_form(pattern: Pattern, text: str, data: bytes) -> list[Candidate]:
    return [
        Candidate(
            pattern.data_type,
            start,
            end,
            text[start:end],
            found_by="pattern",
            by_shape_alone=pattern.by_shape_alone,
        )
        for span in spans(pattern.regex, data)
        for start, end in pattern.validate(text, *span)
    ]


def _leaf_cells(leaves: list[Leaf], folded: str) -> list[cells.Cell]:
    """Return each leaf that is not a key as a cell, which its path labels."""
    found, start = [], 0
    for leaf, text in zip(leaves, folded.split(BARRIER), strict=True):
        if not leaf.is_key:
            found.append(cells.Cell(leaf.path, start, start + len(text), exact=True))
        start += len(text) + len(BARRIER)
    return found


def _located(candidates: Iterable[Candidate], layer: Layer) -> Iterator[Candidate]:
    """Move the candidates from the layer's offsets to the original's, and note the layer's spelling."""
    for candidate in candidates:
        candidate.start, candidate.end = layer.original(candidate.start, candidate.end)
        candidate.spelling = layer.spelling
        yield candidate
