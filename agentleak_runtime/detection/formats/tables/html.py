"""Reads the rows of HTML tables. Closing tags may be missing, and a table may stand in another's cell."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.tables.blocks import Block, Line, trimmed
from agentleak_runtime.detection.normalize.layers import Span

_STRUCTURE = lazy_regex(r"(?i)<(/?)(table|tr|td|th)(?![\w-])([^<>]*+)>|\x00")
_SPAN = lazy_regex(r"""(?i)\b(col|row)span=["']?(\d{1,3})""")
_TEXT = lazy_regex(r"<[^<>]*+>?|&nbsp;|\s++|([^<&\s]++|&)")
_WIDEST_SPAN = 30


@dataclass(slots=True)
class _Table:
    lines: list[Line] = field(default_factory=list)
    taken: dict[int, int] = field(default_factory=dict)
    """For each column that a cell with `rowspan` reaches into, the count of rows when it ends."""

    def add(self, cell: Span, attributes: str) -> None:
        cells, empty = self.lines[-1].cells, (cell[1], cell[1])
        while self.taken.get(len(cells), 0) >= len(self.lines):
            cells.append(empty)
        spans = {way.lower(): min(int(count), _WIDEST_SPAN) for way, count in _SPAN.findall(attributes)}
        for covered in [cell, *[empty] * (spans.get("col", 1) - 1)]:
            self.taken[len(cells)] = len(self.lines) + spans.get("row", 1) - 1
            cells.append(covered)


def blocks(text: str) -> Iterator[Block]:
    tables = [_Table()]
    tags = list(_STRUCTURE.finditer(text))
    for tag, end in zip(tags, [*(tag.start() for tag in tags[1:]), len(text)], strict=False):
        name, is_closing = (tag[2] or "table").lower(), tag[1] != ""
        if name == "table" and is_closing:
            yield Block(tables.pop().lines, is_marked=True)
            tables = tables or [_Table()]
        elif name == "table":
            tables.append(_Table())
        elif not is_closing:
            if name == "tr" or not tables[-1].lines:
                tables[-1].lines.append(Line(tag.start(), tag.end(), []))
            if name != "tr":
                tables[-1].add(_content(text, tag.end(), end), tag[3])
    yield from (Block(table.lines, is_marked=True) for table in tables)


def _content(text: str, start: int, end: int) -> Span:
    """Return the span from a cell's first word to its last."""
    if text.find("<", start, end) < 0 and text.find("&", start, end) < 0:
        return trimmed(text, start, end)
    words = [word.span() for word in _TEXT.finditer(text, start, end) if word[1]]
    return (words[0][0], words[-1][1]) if words else (start, start)
