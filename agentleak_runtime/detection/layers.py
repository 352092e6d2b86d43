"""A layer is one reading of a text: folded to ASCII, or with a disguise taken off.

Every layer can map its offsets back to the original, so that only the value is replaced.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from agentleak_runtime.detection.folding import FOLDS, FOLDS_READING_TAGS, spaced

Span = tuple[int, int]

_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_TAG = re.compile("[\U000e0020-\U000e007e]")


class Edit(NamedTuple):
    """`start:end` of a layer stands for `old_start:old_end` of its parent."""

    start: int
    end: int
    old_start: int
    old_end: int


class Layer:
    __slots__ = (
        "_edit_starts",
        "_edits",
        "_find_edits",
        "_parent",
        "_word_ends",
        "spaced",
        "spelling",
        "text",
    )

    def __init__(
        self,
        text: str,
        spelling: str = "plain",
        parent: "Layer | None" = None,
        find_edits: Callable[[], Iterable[Edit]] | None = None,
    ) -> None:
        self.text, self.spelling, self._parent = text, spelling, parent
        self.spaced = spaced(text)
        # The offset tables are built at the first match. Most texts have none.
        self._find_edits = find_edits
        self._edits: list[Edit] = []
        self._edit_starts: list[int] = []
        self._word_ends: list[int] = []

    def original(self, start: int, end: int) -> Span:
        if self._find_edits:
            self._edits = list(self._find_edits())
            self._edit_starts = [edit.start for edit in self._edits]
            self._find_edits = None
        if self._edits:
            start, end = self._old_span(start)[0], self._old_span(end - 1)[1]
        return self._parent.original(start, end) if self._parent else (start, end)

    def _old_span(self, offset: int) -> Span:
        """What the one character at `offset` came from."""
        index = bisect_right(self._edit_starts, offset) - 1
        if index < 0:
            return offset, offset + 1
        edit = self._edits[index]
        if offset < edit.end:
            return edit.old_start, edit.old_end
        old = edit.old_end + offset - edit.end
        return old, old + 1

    def unsquash(self, start: int, end: int) -> Span:
        """From offsets that count only letters and digits, to offsets in `text`."""
        if not self._word_ends:
            self._word_ends = list(accumulate(map(len, self.spaced.split(" "))))
        return start + bisect_right(self._word_ends, start), end + bisect_left(self._word_ends, end)

    def replacing(self, spelling: str, replacements: list[tuple[int, int, str]]) -> "Layer":
        """A child layer, with these spans replaced. They are in order and do not overlap."""
        pieces, copied = [], 0
        for start, end, new in replacements:
            pieces += [self.text[copied:start], new]
            copied = end
        text = "".join([*pieces, self.text[copied:]])
        return Layer(text, spelling, self, lambda: _edits(replacements))


def folded_layers(text: str) -> list[Layer]:
    if text.isascii():
        return [Layer(text)]
    layers = [_folded(text, FOLDS, "plain")]
    if _TAG.search(text):
        layers.append(_folded(text, FOLDS_READING_TAGS, "tag characters"))
    return layers


def _folded(text: str, table: dict[int, str], spelling: str) -> Layer:
    def resized() -> Iterator[tuple[int, int, str]]:
        for run in _NON_ASCII.finditer(text):
            for offset, character in enumerate(run[0], run.start()):
                if len(new := table[ord(character)]) != 1:
                    yield offset, offset + 1, new

    folded = _NON_ASCII.sub(lambda run: run[0].translate(table), text)
    return Layer(folded, spelling, None, lambda: _edits(resized()))


def _edits(replacements: Iterable[tuple[int, int, str]]) -> Iterator[Edit]:
    shift = 0
    for start, end, new in replacements:
        yield Edit(start + shift, start + shift + len(new), start, end)
        shift += len(new) - (end - start)
