"""Finds the cells of the tables in a text, each under its heading.

`delimited`, `aligned` and `html` cut the text into rows of cells, and `grid` finds the headings among them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats import margins
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.tables import aligned, delimited, grid, html
from agentleak_runtime.detection.formats.tables.blocks import RULE, Block, line_end
from agentleak_runtime.detection.normalize.layers import folded_layers

_HTML_CELL = lazy_regex(r"<[tT][dD][ >]")
_MARKUP = lazy_regex(r"(?:</?[a-zA-Z][\w:]*+(?:[\s/][^<>]*+)?>|&nbsp;)++")


class Table(NamedTuple):
    top: int
    """Where its headings begin."""
    body: int
    """Where the line after its headings begins. If they run down the side, this is `top`."""
    end: int
    """Where its last row ends."""
    cells: list[Cell]
    is_understood: bool
    """Whether any of its headings is."""


def cells_in(text: str) -> list[Cell]:
    """Return the cells of every table in a folded text."""
    tables = in_lines(text)
    if _HTML_CELL.search(text):
        tables += _tables(text, html.blocks(text))
    found = [cell for table in tables for cell in table.cells]
    if found and _MARKUP.search(text):
        return [piece for cell in found for piece in _between_tags(text, cell)]
    return found


def in_lines(text: str) -> list[Table]:
    """Return the tables that have a row on each line, in order. One may have only its headings so far."""
    if "\n" not in text and "\r" not in text:
        return []
    text = margins.around_tables_blanked(text)
    tables = list(_tables(text, delimited.blocks(text)))
    if "  " in text or "--" in text:
        tables += _tables(text, aligned.blocks(_without(text, tables)))
    return sorted(tables, key=lambda table: table.top)


def unfinished(text: str) -> int | None:
    """Return where a table begins, if the last line of a growing text may be one of its rows."""
    if (top := max(text.rfind("<table"), text.rfind("<TABLE"))) >= 0 and "</table" not in text[top:].lower():
        return top
    table = _open_table(text)
    return table.top if table else None


def open_headings(text: str) -> str:
    """Return the lines of headings under which a text ends, or "". The text need not be folded.

    Whoever checks a text in pieces puts them before the next piece, whose rows mean nothing without them.
    """
    layer = folded_layers(text)[0]
    table = _open_table(layer.text)
    if table is None or table.body == table.top:
        return ""
    start, end = layer.original(table.top, table.body)
    return text[start:end] if text.endswith("\n", start, end) else ""


def _open_table(text: str) -> Table | None:
    whole_lines = text[: text.rfind("\n") + 1]
    for table in in_lines(whole_lines)[-1:]:
        rest = whole_lines[table.end + 1 :].splitlines()
        # An empty line ends a Markdown table. Other kinds may go on after one.
        may_have_gaps = "|" not in text[table.top : line_end(text, table.top)]
        if all(RULE.match(line) or (may_have_gaps and not line.strip()) for line in rest):
            return table
    return None


def _without(text: str, tables: list[Table]) -> str:
    pieces: list[str] = []
    copied = 0
    for table in tables:
        if table.cells:
            pieces += text[copied : table.top], " " * (table.end - table.top)
            copied = table.end
    return "".join(pieces) + text[copied:]


def _tables(text: str, blocks: Iterator[Block]) -> Iterator[Table]:
    """Name the cells of each block. A record is named by the offset of its first cell."""
    records: list[int] = []
    for lines, is_marked, goes_on in blocks:
        rows = [[text[start:end] for start, end in line.cells] for line in lines]
        if len(records) != len(lines):
            records = [line.start for line in lines]
        for top, last, named, is_vertical, is_understood in grid.sections(rows, is_marked=is_marked):
            cells = [
                Cell((records[record[0]] + record[1], _plain(heading)), *lines[row].cells[column], exact=True)
                for row, column, record, heading in named
            ]
            body = lines[top].start if is_vertical else _after_rules(text, lines[top].end + 1)
            yield Table(lines[top].start, body, lines[last].end, cells, is_understood)
        records = records if goes_on else []


def _after_rules(text: str, position: int) -> int:
    rule = RULE.match(text, position)
    return min(len(text), rule.end() + 1 if rule else position)


def _plain(heading: str) -> str:
    return _MARKUP.sub(" ", heading) if "<" in heading or "&" in heading else heading


def _between_tags(text: str, cell: Cell) -> Iterator[Cell]:
    """Yield each piece of text in a cell, so that no tag is learned or redacted as part of a value."""
    start = cell.start
    for markup in _MARKUP.finditer(text, cell.start, cell.end):
        yield Cell(cell.path, start, markup.start(), exact=True)
        start = markup.end()
    yield Cell(cell.path, start, cell.end, exact=True)
