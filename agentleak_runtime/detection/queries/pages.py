"""Names the columns of a spreadsheet's range or a page of CSV, from the headings on an earlier page."""

from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.learn.fields import is_heading
from agentleak_runtime.detection.queries.columns import MOST_COLUMNS, Column, Stored
from agentleak_runtime.detection.queries.rows import tables_in

_LONGEST_ARGUMENT = 500
_MOST_ARGUMENTS = 24
_READS_PAGES = lazy_regex(r"(?i)csv|sheet|excel|export|report|rows|range|values")
_FILE = lazy_regex(r"(?i)(?<![\w./-])[\w./-]+\.[ct]sv\b")
_RANGE = lazy_regex(
    r"(?:(.*)!)?\$?(?:([A-Z]{1,2})\$?\d*+:\$?[A-Z]{1,3}\$?\d*+|([A-Z]{1,2})\$?\d++|\d++:\d++)"
)
_PAGING = lazy_regex(r"(?i)page|offset|limit|cursor|start|end_|skip|count|max|size")
_PREFIX = "PAGE "


class Page(NamedTuple):
    document: str
    """What the calls for all the pages of one table have in common."""
    first_column: int


def request_in(tool: str, arguments: list[Leaf]) -> str | None:
    """Return a statement that stands for the call, if it may ask for a page. `page_of` reads it."""
    values = [leaf for leaf in arguments[:_MOST_ARGUMENTS] if not leaf.is_key]
    names = [leaf.text[:_LONGEST_ARGUMENT] for leaf in values]
    if files := [file for name in names if "sv" in name.lower() for file in _FILE.findall(name)]:
        return f"{_PREFIX}0 {' '.join(files)}"
    if not _READS_PAGES.search(tool):
        return None
    first_column, document = 0, [tool]
    for leaf, name in zip(values, names, strict=True):
        key = str(leaf.path[-1]).lower() if leaf.path else ""
        if ("!" in name or "range" in key or key == "start_cell") and (cells := _RANGE.fullmatch(name)):
            first_column = _column_number(cells[2] or cells[3] or "A")
            document.append(cells[1] or "")
        elif not _PAGING.search(key):
            document.append(name)
    return f"{_PREFIX}{first_column} {' '.join(sorted(filter(None, document)))}"


def page_of(statement: str) -> Page | None:
    if not statement.startswith(_PREFIX):
        return None
    _, first_column, document = statement.split(" ", 2)
    return Page(_PREFIX + document, int(first_column))


def headings_in(result: list[Leaf], page: Page, known: list[str]) -> list[str]:
    """Return the document's `known` headings together with the result's. Return none if it has none."""
    for tables in tables_in(result):
        for table in tables:
            top = [table.rows[0].get(at, "") for at in range(min(table.width, MOST_COLUMNS))]
            is_text = not any(cell[:1].isdigit() or "@" in cell for cell in top)
            # A row of data may have one cell that reads like a heading, such as "Mobile".
            if len(top) > 1 and is_text and sum(map(is_heading, top)) > bool(known):
                before = [*known, *[""] * page.first_column][: page.first_column]
                return [*before, *top, *known[page.first_column + len(top) :]]
    return []


def columns_under(headings: list[str], page: Page) -> list[Column]:
    return [Column(name, (Stored("", name),) if name else ()) for name in headings[page.first_column :]]


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])) - 1
