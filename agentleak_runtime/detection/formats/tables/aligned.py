"""Reads tables whose columns are lined up with spaces, as pandas, R, kubectl and SQL shells print them.

A row is split at its wide gaps if that gives a cell for each column. Otherwise it is cut at the gutters: the
places between two headings where every row has a space.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, takewhile
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.tables import grid
from agentleak_runtime.detection.formats.tables.blocks import RULE, Block, Line, line_end, trimmed
from agentleak_runtime.detection.normalize.layers import Span

# A line with a wide gap, dashes, or a numbered row. The headings are in that line or in the one above.
_SIGN = lazy_regex(r"  (?<=[^ \n]  ) *+[^ \n]|\n *+(?:--|\d++:? )")
_FIELD = lazy_regex(r"[^ ]++(?: [^ ]++)*+")
_WORD = lazy_regex(r"[^ ]++")
_EMPTY_LINE = lazy_regex(r"\n(?: *+\n)?")
_ROW_NUMBER = lazy_regex(r" *+\d++:?(?= )")
_COUNT_OF_ROWS = lazy_regex(r"\s*+\(\d++ rows?(?: affected)?\)")
_SERIES_NAME = lazy_regex(r"\n *+Name: ([^\n,]{1,80}+), (?:Length: \d++, )?dtype: ")
_FOOTER = lazy_regex(r" *+(?:\(\d+ rows?|\d+ rows? selected|(?:Name: .{0,80}, )?dtype: |```|\x00)")
# Folding writes a letter of another script as five, with a space on each side if its script has no spaces.
_FOLDED_LETTER = lazy_regex(r"( q[a-z]{2}(?:[a-z][bc]|[fgs]a) )|[Qq][a-z]{2}[b-e]a")
_CODE = lazy_regex(r"[,;{(] *+$|^ *+[-|]|  (?:#|//|=|:=) [^ ]")
_END_OF_A_CLAUSE = lazy_regex(r"[.!,;:](?<=[a-z_]{3}[a-z\"')].)(?:  |$)")
_LONGEST_LINE = 2000
_SAMPLE = 20


class _Printed(NamedTuple):
    """A line as it was before folding, with a character for each place that it took up."""

    text: str
    offsets: Sequence[int]
    """The offset in the folded text of each character, and of the line's end."""

    def span(self, start: int, end: int) -> Span:
        return self.offsets[min(start, len(self.text))], self.offsets[min(end, len(self.text))]


def blocks(text: str) -> Iterator[Block]:
    position, goes_on = 0, False
    while sign := _SIGN.search(text, position):
        start = text.rfind("\n", 0, sign.end() - 1) + 1
        above = text.rfind("\n", 0, max(0, start - 1)) + 1
        block = None
        if position <= above < start - 1 and _heads_the_next_line(text, above, start):
            block = _under_headings(text, above, goes_on)
        block = block or _under_headings(text, start, goes_on) or _split_at_gaps(text, start)
        position = max(line_end(text, start), *(line.end for line in block.lines[-1:]), 0)
        if block.lines:
            goes_on = block.goes_on
            yield block


def _lines_from(text: str, position: int) -> Iterator[Span]:
    """Yield the lines up to the next empty one or a footer, without the rules."""
    while position < len(text):
        end = line_end(text, position)
        if end - position > _LONGEST_LINE or not text[position:end].strip() or _FOOTER.match(text, position):
            return
        if not RULE.match(text, position):
            yield position, end
        position = end + 1


def _heads_the_next_line(text: str, above: int, start: int) -> bool:
    """Whether a line stands over dashes, or over values that end where its words do."""
    if RULE.match(text, start):
        return True
    top, row = _printed(text, above, start - 1).text, _printed(text, start, line_end(text, start)).text
    ends = {word.end() for word in _WORD.finditer(top)}
    fields = [field.end() for field in _FIELD.finditer(row)]
    return bool(fields) and ends.issuperset(fields[1:] or fields)


def _split_at_gaps(text: str, start: int) -> Block:
    """Read lines that have no headings above them. They may have labels down the side, or a name below."""
    lines: list[Line] = []
    for span in () if RULE.match(text, start) else _lines_from(text, start):
        row = _printed(text, *span)
        fields = list(_FIELD.finditer(row.text))
        if len(fields) < 2 or _CODE.search(row.text) or _END_OF_A_CLAUSE.search(fields[0][0].rstrip(":")):
            break
        if lines and len(fields) != len(lines[0].cells) and grid.count_understood([f[0] for f in fields]):
            break
        lines.append(Line(*span, [trimmed(text, *row.span(*field.span())) for field in fields]))
    name = _SERIES_NAME.match(text, lines[-1].end) if lines else None
    if name and grid.kinds_of(name[1]):  # one column of a pandas frame
        values = [line._replace(cells=line.cells[-1:]) for line in lines]
        return Block([Line(start, start, [name.span(1)]), *values], is_marked=True)
    return Block(lines)


def _printed(text: str, start: int, end: int, wide: int = 1) -> _Printed:
    """`wide` is how many places a Chinese or Japanese letter takes up."""
    pieces: list[str] = []
    offsets: list[int] = []
    for letter in _FOLDED_LETTER.finditer(text, start, end):
        width = wide if letter[1] else 1
        pieces += text[start : letter.start()], "x" * width
        offsets += [*range(start, letter.start()), *[letter.start()] * width]
        start = letter.end()
    if not pieces:
        return _Printed(text[start:end], range(start, end + 1))
    return _Printed("".join(pieces) + text[start:end], [*offsets, *range(start, end + 1)])


def _under_headings(text: str, start: int, is_continued: bool) -> Block | None:
    """Return the line at `start` and the rows that fit under it, if it is a line of headings."""
    end = line_end(text, start)
    if not _has_headings(text, start, end, is_continued):
        return None
    following = _lines_from(text, start)
    spans = list(islice(following, _SAMPLE))
    if not spans:
        return None
    rule = ruled[0].rstrip() if (ruled := RULE.match(text, end + 1)) else ""
    wide = 1
    if _FOLDED_LETTER.search(text, start, spans[-1][1]):  # a terminal counts two places, and pandas one
        wide = max(
            (1, 2), key=lambda wide: _count_flush_cells([_printed(text, *s, wide).text for s in spans])
        )
    top, *sample = (_printed(text, *span, wide).text.rstrip() for span in spans)
    cuts = _cuts(top.rstrip("\\ "), rule, list(takewhile(lambda row: not _is_a_sentence(row), sample)))
    if not cuts and not _COUNT_OF_ROWS.match(text, spans[-1][1]):
        return None
    lines: list[Line] = []
    for span in chain(spans, following):
        row = _printed(text, *span, wide)
        cells = _cells(row.text.rstrip("\\ "), cuts, is_top=not lines)
        if cells is None:
            break
        lines.append(Line(*span, [trimmed(text, *row.span(*cell)) for cell in cells]))
    goes_on = top.endswith(" \\")
    if cuts and not goes_on:
        lines += _after_empty_lines(text, lines[-1].end, top, len(cuts) + 1)
    return Block(lines, is_marked=is_continued or goes_on or not cuts, goes_on=goes_on)


def _after_empty_lines(text: str, position: int, top: str, columns: int) -> Iterator[Line]:
    """Yield further rows that are flush with the headings. Text from a PDF has empty lines between rows."""
    while (gap := _EMPTY_LINE.match(text, position)) and not RULE.match(text, gap.end()):
        start, position = gap.end(), line_end(text, gap.end())
        row = _printed(text, start, position)
        fields = [row.span(*field.span()) for field in _FIELD.finditer(row.text)]
        is_flush = len(fields) == columns == _count_flush_cells([top, row.text])
        if not is_flush or grid.count_understood([text[slice(*field)] for field in fields]) > 1:
            return
        yield Line(start, position, [trimmed(text, *field) for field in fields])


def _has_headings(text: str, start: int, end: int, is_continued: bool) -> bool:
    line = text[start:end].rstrip()
    if len(line) > _LONGEST_LINE or _CODE.search(line) or _END_OF_A_CLAUSE.search(line):
        return False
    if is_continued or line.endswith(" \\"):
        return line.startswith(" ")
    row = _printed(text, start, end)
    fields = [text[slice(*row.span(*field.span()))] for field in _FIELD.finditer(row.text)]
    if len(fields) == 1 and (rule := RULE.match(text, end + 1)):  # a title may stand above a top rule
        columns = len(rule[0].split())
        if len(line.split()) < columns or (columns == 1 and "  " in _next_line(text, rule.end())):
            return False
    return grid.count_understood(fields) > 0 or grid.count_understood(line.split()) > 1


def _next_line(text: str, end: int) -> str:
    return text[end + 1 : line_end(text, end + 1)].strip()


def _is_a_sentence(line: str) -> bool:
    return "  " not in line.strip() and line.endswith((".", "!", "?", ":")) and not line.endswith("...")


def _shadow(rows: list[str]) -> str:
    """Return a line that has a space only where all the rows have one."""
    width = max(map(len, rows), default=0)
    return "".join(map(max, zip(*(row.ljust(width) for row in rows), strict=True)))


def _count_flush_cells(lines: list[str]) -> int:
    """Return how many cells begin or end where a heading does."""
    edges = {edge for word in _WORD.finditer(lines[0]) for edge in word.span()}
    return sum(not edges.isdisjoint(field.span()) for line in lines[1:] for field in _FIELD.finditer(line))


def _cuts(top: str, rule: str, rows: list[str]) -> list[int]:
    """Return where each column but the first begins."""
    is_ruled = " " in rule.strip()
    headings = [word.span() for word in _WORD.finditer(rule if is_ruled else top)]
    if not headings:
        return []
    # A remark under the table must not close its gutters.
    rows = [row for number, row in enumerate(rows) if not number or "  " in row or len(row) >= len(top) - 1]
    shadow = _shadow(rows).ljust(len(top) + 2)
    to_the_right = len({len(line) - len(line.lstrip()) for line in (top, *rows)}) > 1
    gaps = [(end, start) for (_, end), (start, _) in pairwise(headings)]
    gutters = [_gutter(shadow, *gap, to_the_right) for gap in gaps]
    is_narrow = _is_narrow(gaps, gutters, rows) and to_the_right
    cuts = [0]
    for (start, end), (cut, width) in zip(gaps, gutters, strict=True):
        # One space may divide two headings, or the words of one. Two columns have values on both sides.
        left, right = shadow[cuts[-1] : cut], shadow[cut : f"{top}  ".find("  ", end)]
        if (
            is_ruled
            or end - start > 1
            or (width > (0 if is_narrow else 1) and left.strip() and right.strip())
        ):
            cuts.append(cut)
    return _index_cut(shadow, headings[0][0], rows) + cuts[1:]


def _is_narrow(gaps: list[Span], gutters: list[tuple[int, int]], rows: list[str]) -> bool:
    """Whether one space is enough between two columns, as it is for R."""
    widths = [width for (start, end), (_, width) in zip(gaps, gutters, strict=True) if end - start > 1]
    return 1 in widths or not all("  " in row.strip() for row in rows)


def _gutter(shadow: str, start: int, end: int, to_the_right: bool) -> tuple[int, int]:
    """Return a place from `start` to `end` that is empty in all rows, and the width of the gap there."""
    best = (0, True, end - 1)
    position = start
    while (position := shadow.find(" ", position, end)) >= 0:
        following = _WORD.search(shadow, position, end + 2)
        after = following.start() if following else end + 2
        width = after - position + (shadow[position - 1] == " ")
        is_at_a_heading = position == start if to_the_right else after >= end
        best = max(best, (width, is_at_a_heading, min(after, end) - 1))
        position = after
    return best[2], best[0]


def _index_cut(shadow: str, first_heading: int, rows: list[str]) -> list[int]:
    """Return where an index ends, if the rows have one to the left of the headings."""
    index = _FIELD.search(shadow)
    if index and index.end() < first_heading:
        return [index.end()]
    numbers = [_ROW_NUMBER.match(row, 0, first_heading) for row in rows if row[:first_heading].strip()]
    return [max(number.end() for number in numbers if number)] if numbers and all(numbers) else []


def _cells(line: str, cuts: list[int], is_top: bool) -> list[Span] | None:
    """Return the cells of a line, or None if it does not fit the columns."""
    fields = [field.span() for field in _FIELD.finditer(line)]
    if len(fields) == len(cuts) + 1:
        return fields
    fits = all(cut >= len(line) or " " in line[cut - 1 : cut + 1] for cut in cuts)
    if is_top or (fits and not _is_a_sentence(line)):
        return list(pairwise([0, *cuts, max(len(line), *cuts, 0)]))
    return None
