"""Finds the cells of CSV, TSV, Markdown, psql and HTML tables, each under its heading."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.learn.fields import understand
from agentleak_runtime.detection.normalize.sieve import spans

_HEADING = r"""[ "*]*[A-Za-z][\w .()/#*'"\\-]*"""
# A line of headings, and the start of a second line that is divided too.
TABLE = rf"(?m)^[ |,]*{_HEADING}(?:[,;\t|]{_HEADING})+[ |]*\r?\n[^\n\x00]*(?:[,;\t|]|-\+-)"
# For each delimiter: a quoted cell or a bare one, and then the delimiter if another cell follows.
_CELLS = {d: lazy_regex(rf' *(?:"((?:[^"\x00]|""){{0,4000}}+)" *|([^{d}\r\n]*))([{d}]?)') for d in "|\t;,"}
_RULE = lazy_regex(r"[ |:+-]+\r?\n")


def cells_in(text: str) -> list[Cell]:
    """Return the cells of every table in a folded text."""
    found = list(delimited(text, (start for start, _ in spans(TABLE, text.encode()))))
    if "</td>" in text or "</TD>" in text:
        found += html(text)
    return found


def delimited(text: str, starts: Iterator[int]) -> Iterator[Cell]:
    """Yield the cells of the CSV, TSV and Markdown tables whose headings may begin at `starts`."""
    position = 0
    for start in starts:
        # What looked like headings may be a title, with the headings under it.
        for top in (start, text.find("\n", start) + 1):
            if top >= position and (table := _table(text, top)):
                yield from table
                position = table[-1].end


def unfinished(text: str) -> int | None:
    """Return where a table begins, if the last line of a growing text may be one of its rows."""
    if (top := max(text.rfind("<table"), text.rfind("<TABLE"))) >= 0 and "</table" not in text[top:].lower():
        return top
    position = 0
    for start, _ in spans(TABLE, f"{text}|".encode()):
        for top in (start, text.find("\n", start) + 1):
            headings, delimiter, end = _headings(text, top) if top >= position else ([], "", 0)
            if table := headings and _table(text, top):
                position = table[-1].end
                end = text.find("\n", position) + 1 or len(text)
            elif not headings or any(len(heading.split()) > 5 for heading in headings):
                continue
            # A blank line ends a Markdown table. Other kinds may go on after one.
            if "\n" not in (text[end:] if delimiter == "|" or not table else text[end:].lstrip()):
                return top
    return None


def _headings(text: str, top: int) -> tuple[list[str], str, int]:
    """Return the headings of the line at `top`, if it has any, their delimiter, and where the rows start."""
    line = text[top : max(top, text.find("\n", top))]
    delimiter = max(_CELLS, key=line.count)
    row, position = _row(text, top, delimiter)
    headings = [text[start:end].strip(" *") for start, end in row]
    if len(headings) < 2 or not any(len(h.split()) < 6 and understand(h).kinds for h in headings):
        headings = []
    rule = _RULE.match(text, position)
    return headings, delimiter, rule.end() if rule else position


def _table(text: str, top: int) -> list[Cell]:
    headings, delimiter, position = _headings(text, top)
    if not headings:
        return []
    cells: list[Cell] = []
    while position < len(text):
        row_start = position
        row, position = _row(text, position, delimiter)
        if cells and delimiter != "|" and not text[row_start:position].strip():
            continue
        if len(row) < 2 or (not cells and len(row) != len(headings)):
            break
        for heading, (start, end) in zip(headings, row, strict=False):
            if heading:
                cells.append(Cell((row_start, heading), start, end, exact=True))
    return [] if delimiter == "|" and _holds_pairs(text, headings, cells) else cells


def _holds_pairs(text: str, headings: list[str], cells: list[Cell]) -> bool:
    """Whether the table is two columns with labels down the first. Its top row is then a pair too."""
    if sum(map(bool, headings)) != 2:
        return False
    labels = [text[cell.start : cell.end] for cell in cells[:40:2]]
    return sum(bool(understand(label).kinds) for label in labels) > 1


def _row(text: str, position: int, delimiter: str) -> tuple[list[tuple[int, int]], int]:
    """Return the spans of a row's cells, and where the next row starts."""
    row = []
    while cell := _CELLS[delimiter].match(text, position):
        row.append(cell.span(1 if cell[1] is not None else 2))
        position = cell.end()
        if not cell[3]:
            break
    line_end = text.find("\n", position)
    return row, len(text) if line_end < 0 else line_end + 1


_HTML_CELL = lazy_regex(
    r"(?i)<(tr|table)\b|<t[dh]\b[^<>]{0,200}>(?:\s*+<(?!/?t[dhr]\b)[^<>]{1,200}>){0,3}+([^<>\x00]*)"
)


def html(text: str) -> Iterator[Cell]:
    """Yield the cells of HTML tables. The first row of each is taken for its headings."""
    headings: list[str] = []
    rows = column = 0
    for match in _HTML_CELL.finditer(text):
        if match[1] and match[1].lower() == "table":
            headings, rows = [], 0
        elif match[1]:
            rows, column = rows + 1, 0
        else:
            if rows == 1:
                headings.append(match[2].strip())
            elif column < len(headings):
                yield Cell((rows, headings[column]), *match.span(2), exact=True)
            column += 1
