"""A layer is one version of a text: folded to ASCII, or with a disguise taken off.

Every layer can map its offsets back to the original, so that only the value is replaced.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.normalize.folding import FOLDS, FOLDS_READING_TAGS, SPACED

Span = tuple[int, int]

ROT13 = bytes.maketrans(b"abcdefghijklmnopqrstuvwxyz", b"nopqrstuvwxyzabcdefghijklm")
# In a text up to this long, counting spaces for each match is quicker than a table of all words.
_SHORT_TEXT = 4096
_NON_ASCII = lazy_regex(rb"\?\?*")  # once encoded with errors="replace"; `re` finds a literal fastest
_PARAGRAPH_END = lazy_regex(r"\n(?:\r?\n)++")
_TAG_PREFIX = b"\xf3\xa0"  # in UTF-8


class Edit(NamedTuple):
    """`start:end` of a layer stands for `old_start:old_end` of its parent."""

    start: int
    end: int
    old_start: int
    old_end: int


class Layer:
    """An ASCII text, with the views of it that searches need and the way back to its parent's offsets."""

    __slots__ = (
        "_edit_starts",
        "_edits",
        "_find_edits",
        "_parent",
        "_word_ends",
        "changes",
        "haystack",
        "may_have_dates",
        "spaced",
        "spelling",
        "squashed_size",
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
        spaced = text.encode().translate(SPACED)
        squashed = spaced.translate(None, b" ")
        self.spaced, self.squashed_size = spaced.decode(), len(squashed)
        self.haystack = b"\0".join((squashed, squashed[::-1], squashed.translate(ROT13)))
        """The letters and digits three times over: as they stand, then reversed, then in ROT13.

        Each part is `squashed_size` long, and a null separates them.
        """
        self.may_have_dates = False
        self.changes: Callable[[], Iterable[Edit]] | None = None
        """Where it differs from its parent, if it is the parent with some spans replaced."""
        # The offset tables are built at the first match. Most texts have none.
        self._find_edits = find_edits
        self._edits: Sequence[Edit] = ()
        self._edit_starts: Sequence[int] = ()
        self._word_ends: Sequence[int] = ()

    @property
    def is_original(self) -> bool:
        """Whether its offsets are the original's."""
        return not (self._find_edits or self._edits or self._parent)

    def original(self, start: int, end: int) -> Span:
        """Map a span of this layer to the original text."""
        if self._find_edits:
            edits = list(self._find_edits())
            self._edit_starts, self._edits, self._find_edits = [edit.start for edit in edits], edits, None
        if self._edits:
            start, end = self._old_span(start)[0], self._old_span(end - 1)[1]
        return self._parent.original(start, end) if self._parent else (start, end)

    def _old_span(self, offset: int) -> Span:
        """Return the span of the parent that the character at `offset` came from."""
        index = bisect_right(self._edit_starts, offset) - 1
        if index < 0:
            return offset, offset + 1
        edit = self._edits[index]
        if offset < edit.end:
            return edit.old_start, edit.old_end
        old = edit.old_end + offset - edit.end
        return old, old + 1

    def unsquash(self, start: int, end: int) -> Span:
        """Map offsets that count only letters and digits to offsets in `text`."""
        spaced = self.spaced
        if len(spaced) <= _SHORT_TEXT:
            # The span usually starts where its first three letters first stand together, so try that.
            first = spaced.find(self.haystack[start : start + 3].decode(), start)
            if first < 0 or first - spaced.count(" ", 0, first) != start:
                first = _skip(spaced, 0, start + 1) - 1
            return first, _skip(spaced, first, end - start)
        if not self._word_ends:
            self._word_ends = list(accumulate(map(len, self.spaced.split(" "))))
        return start + bisect_right(self._word_ends, start), end + bisect_left(self._word_ends, end)

    def replacing(self, spelling: str, replacements: list[tuple[int, int, str]]) -> "Layer":
        """Return a child layer with these spans replaced. They must be in order and must not overlap."""
        child = Layer(_replaced(self.text, replacements), spelling, self, lambda: _edits(replacements))
        child.changes = child._find_edits
        return child

    def changed_passages(self) -> list[Span]:
        """Return each paragraph that differs from the parent's, with the one before it and the one after."""
        if self.changes is None:
            return [(0, len(self.text))]
        bounds = [0, *(gap.end() for gap in _PARAGRAPH_END.finditer(self.text)), len(self.text)]
        passages: list[Span] = []
        for edit in self.changes():
            start = bounds[max(0, bisect_right(bounds, edit.start) - 2)]
            end = bounds[min(len(bounds) - 1, bisect_right(bounds, edit.end) + 1)]
            if passages and start <= passages[-1][1]:
                start = passages.pop()[0]
            passages.append((start, end))
        return passages


def _skip(spaced: str, position: int, characters: int) -> int:
    """Return the offset after this many characters that are not spaces."""
    while characters:
        position += characters
        characters = spaced.count(" ", position - characters, position)
    return position


def folded_layers(text: str) -> list[Layer]:
    """Return the text folded to ASCII. If it has tag characters, a second layer shows what they spell."""
    if text.isascii():
        return [Layer(text)]
    runs = [run.span() for run in _NON_ASCII.finditer(text.encode("ascii", "replace"))]
    layers = [_folded(text, runs, FOLDS, "plain")]
    if _TAG_PREFIX in text.encode(errors="ignore"):
        layers.append(_folded(text, runs, FOLDS_READING_TAGS, "tag characters"))
    return layers


def _folded(text: str, runs: list[Span], table: dict[int, str], spelling: str) -> Layer:
    def resized() -> Iterator[tuple[int, int, str]]:
        for start, end in runs:
            for offset in range(start, end):
                if len(new := table[ord(text[offset])]) != 1:
                    yield offset, offset + 1, new

    folded = _replaced(text, [(start, end, text[start:end].translate(table)) for start, end in runs])
    return Layer(folded, spelling, find_edits=lambda: _edits(resized()))


def _replaced(text: str, replacements: list[tuple[int, int, str]]) -> str:
    pieces, copied = [], 0
    for start, end, new in replacements:
        pieces += [text[copied:start], new]
        copied = end
    return "".join(pieces) + text[copied:]


def _edits(replacements: Iterable[tuple[int, int, str]]) -> Iterator[Edit]:
    shift = 0
    for start, end, new in replacements:
        yield Edit(start + shift, start + shift + len(new), start, end)
        shift += len(new) - (end - start)
