"""Finds what may be the rows in a result. Only the query can tell which way of dividing it is right."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection.queries.columns import MOST_COLUMNS
from agentleak_runtime.detection.queries.reprs import printed_rows

Row = dict[int, str]
"""The cells of a row, by position. A null has no cell."""

_WRAPPER = lazy_regex(r"v|value|[A-Za-z]{1,12}Value")  # as in BigQuery, Athena and the RDS Data API
_HOLDS_THE_RESULT = lazy_regex(
    r"(?i)|results?|rows?|records?|data|output|stdout|text|content|values?|response|observation|answer"
)
_BESIDE_THE_RESULT = lazy_regex(
    r"(?i)errors?|stderr|warnings?|query|sql|command|(?:col(?:umn)?_?)?(?:types|names)|col(?:umn)?s|fields"
    r"|headers?|description|schema|metadata"
)
_FAILURE = lazy_regex(r"(?i)\s*+(?:(?:\w++[ .]){0,3}\w{0,30}(?:error|exception) ?[:(\d]|traceback \()")
# Rules, fences, titles, and what a client says about the rows.
_NOT_A_ROW = lazy_regex(
    r"(?i)[\W_]*+|```\w*+|.*:|</?\w++>|\(?\d++ (?:rows?|records?|results?)\b.*"
    r"|(?:insert|update|delete)[ \d]++"
    r"|(?:no (?:rows?|results?|records?|data|match\w*+|output)|empty set|query (?:ok|executed|returned)"
    r"|exit code|(?:wall )?time:|(?:command|process) (?:exited|completed|finished)|mysql: |warning:)\b.*"
)
_LINE_NUMBER = lazy_regex(r"(?m)^(?: ++\d++\t| *+\d++→)")
_BAR = lazy_regex(r"[|│┃]")
_GAP = lazy_regex(r" {2,}")
_NULLS = ("NULL", "\\N", "None")


class Table(NamedTuple):
    width: int
    rows: list[Row]
    may_be_wider: bool = False
    """Whether there may be further columns, which hold only nulls."""
    is_one_list: bool = False
    """Whether its only row is a flat list, which may also be the cells of several rows."""


def tables_in(result: list[Leaf], *, may_be_prose: bool = False) -> Iterator[list[Table]]:
    """Yield the tables that each way of dividing the result gives. The surest way comes first.

    With `may_be_prose`, leave out the ways that would make a row of a sentence.
    """
    values = [leaf for leaf in result if not leaf.is_key and not _BESIDE_THE_RESULT.fullmatch(_key(leaf))]
    nested, flat = _lists(values)
    yield nested
    yield [table._replace(may_be_wider=True) for table in nested]
    texts = [_LINE_NUMBER.sub("", leaf.text.lstrip("\ufeff")) for leaf in values if _may_hold_rows(leaf)]
    printed = [row for text in texts for row in printed_rows(text)]
    yield _by_width(printed)
    lines = [line for text in texts for line in text.splitlines() if not _NOT_A_ROW.fullmatch(line.strip())]
    yield from _divided(lines, "|\t")
    if may_be_prose:
        return
    yield [table for table in flat if table.width > 1]
    yield from _divided(lines, ",; ")
    yield _by_width([value] for value in _single_values(lines, printed))
    yield [table._replace(may_be_wider=True, is_one_list=True) for table in flat]


def records_in(result: list[Leaf]) -> list[dict[str, str]]:
    """Return the rows that have their own headings, each by its headings in lower case."""
    records: dict[Path, dict[str, str]] = {}
    for leaf in result:
        if leaf.path and not leaf.is_key and isinstance(heading := leaf.path[-1], str):
            records.setdefault(leaf.path[:-1], {})[heading.lower()] = leaf.text
    return list(records.values())


def _key(leaf: Leaf) -> str:
    return next((step[:40] for step in reversed(leaf.path) if isinstance(step, str)), "")


def _may_hold_rows(leaf: Leaf) -> bool:
    is_divided = any(mark in leaf.text for mark in ("\n", "\t", "|", "[("))
    return bool(is_divided or _HOLDS_THE_RESULT.fullmatch(_key(leaf))) and not _FAILURE.match(leaf.text)


def _lists(values: list[Leaf]) -> tuple[list[Table], list[Table]]:
    """Return the lists of lists, and then the other lists, each as a table of one row."""
    nested: dict[Path, dict[Path, Row]] = {}
    flat: dict[Path, Row] = {}
    for leaf in values:
        path = leaf.path
        if len(path) > 2 and isinstance(path[-1], str) and _WRAPPER.fullmatch(path[-1]):
            path = path[:-1] if isinstance(path[-3], int) else (*path[:-3], path[-2])
        elif path[-1:] == ("text",) and len(path) < 4:  # a block of MCP's content
            path = path[:-1]
        if not path or not isinstance(position := path[-1], int):
            continue
        if len(path) > 1 and isinstance(path[-2], int):
            nested.setdefault(path[:-2], {}).setdefault(path[:-1], {})[position] = leaf.text
        elif "\n" not in leaf.text and not (_FAILURE.match(leaf.text) or _NOT_A_ROW.fullmatch(leaf.text)):
            flat.setdefault(path[:-1], {})[position] = leaf.text
    return [_table(list(rows.values())) for rows in nested.values()], [_table([row]) for row in flat.values()]


def _table(rows: list[Row]) -> Table:
    return Table(max(map(max, rows)) + 1, rows)


def _by_width(rows: Iterable[list[str]]) -> list[Table]:
    by_width: dict[int, list[Row]] = {}
    for row in rows:
        if len(row) <= MOST_COLUMNS:
            cells = {at: cell for at, cell in enumerate(map(str.strip, row)) if cell and cell not in _NULLS}
            by_width.setdefault(len(row), []).append(cells)
    return [Table(width, rows) for width, rows in by_width.items()]


def _divided(lines: list[str], delimiters: str) -> Iterator[list[Table]]:
    for delimiter in delimiters:
        rows = (_cells(line, delimiter) for line in lines)
        yield _by_width(row for row in rows if len(row) > 1 or (row and delimiter == "|"))


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == "|":
        return _between_bars(line.strip()) if _BAR.search(line) else []
    if delimiter == "\t":
        return line.split("\t")
    if delimiter == " ":
        return _GAP.split(line.strip())
    if delimiter in line:
        with suppress(csv.Error):
            return next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True))
    return []


def _between_bars(line: str) -> list[str]:
    """A drawn table has a bar and a space at each end. In `|a|`, the bars stand beside two nulls."""
    cells = _BAR.split(line)
    is_drawn = not cells[0] and not cells[-1] and cells[1].startswith(" ")
    return cells[1:-1] if is_drawn else cells


def _single_values(lines: list[str], printed: list[list[str]]) -> list[str]:
    """Return the values of a result that has one column: its lines, or the items of one printed list."""
    plain = [line.strip().strip('"') for line in lines if not line.lstrip().startswith(("[", "('", "{"))]
    return plain + printed[0] if len(printed) == 1 else plain
