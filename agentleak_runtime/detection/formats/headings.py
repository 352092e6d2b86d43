"""Names the cells in a list of rows, by a list of columns beside it or else by its own headings."""

from collections import defaultdict
from collections.abc import Iterator

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.tables import grid

# These keys are in lower case and have no underscores.
_LISTS_OF_COLUMNS = frozenset(
    """columns cols columnnames colnames header headers headings fields fieldnames keys schema meta metadata
    description columninfo columnmetadata columnheaders rowtype""".split()
)
# What names a column. Where it has several of these, the later one counts.
_NAMES = ("text", "title", "displayname", "columnname", "name", "label")
_AROUND_A_ROW = frozenset("f c data cells values row rowdata".split())
_AROUND_A_VALUE = frozenset("v text content plaintext".split())
_MOST_LEVELS_APART = 3

_Columns = dict[int, str]
_Rows = dict[int, dict[int, list[Cell]]]


def names_from_headings(text: str, cells: list[Cell]) -> dict[Path, Path]:
    """Map the path of each cell in a row to the path that it would have if its heading were its key."""
    tables: dict[Path, _Rows] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    has_columns = False
    for cell in cells:
        if place := _place_in_a_table(cell.path):
            tables[place[0]][place[1]][place[2]].append(cell)
        has_columns = has_columns or "columns" in cell.path
    if not (tables or has_columns):
        return {}
    listed = _listed_columns(text, cells)
    names: dict[Path, Path] = {}
    for table, rows in tables.items():
        columns = next((listed[around] for around in _around(table) if around in listed), None)
        names.update(_by_columns(text, table, rows, columns) if columns else _by_own_rows(text, table, rows))
    if has_columns:
        names.update(_by_column_ids(text, cells))
    return names


def _key(step: str | int) -> str:
    return step.lower().replace("_", "") if isinstance(step, str) else ""


def _place_in_a_table(path: Path) -> tuple[Path, int, int] | None:
    """Return the table, the row and the column of a path such as `rows[0][2]` or `rows[0].f[2].v`."""
    at = len(path) - 1
    while at > 0 and isinstance(step := path[at], str):
        if (key := _key(step)) not in _AROUND_A_VALUE and not key.endswith("value"):
            return None
        at -= 1
    if at < 1 or (isinstance(path[0], int) and path[0] < 0):  # the numbers in a path from text are offsets
        return None
    above = at - 2 if at > 1 and _key(path[at - 1]) in _AROUND_A_ROW else at - 1
    row, column = path[above], path[at]
    return (path[:above], row, column) if type(row) is int and type(column) is int else None


def _around(path: Path) -> Iterator[Path]:
    """Yield the paths of the objects that hold a list, from the nearest. It stops at an item of a list."""
    for _ in range(_MOST_LEVELS_APART):
        if not path or isinstance(path[-1], int):
            return
        path = path[:-1]
        yield path


def _listed_columns(text: str, cells: list[Cell]) -> dict[Path, _Columns]:
    """Return each list of columns, under the paths of the objects that hold it."""
    found = []
    for cell in cells:
        path, rank = cell.path, 0
        if len(path) > 2 and (_key(path[-1]) in _NAMES or path[-3::2] == ("description", 0)):
            path, rank = path[:-1], _NAMES.index(_key(path[-1]) or "name")
        if len(path) > 1 and type(path[-1]) is int and _key(path[-2]) in _LISTS_OF_COLUMNS:
            found.append((rank, path[:-1], path[-1], text[cell.start : cell.end].strip()))
    lists: dict[Path, _Columns] = defaultdict(dict)
    for _, path, column, name in sorted(found, key=lambda each: each[0]):
        if name:
            lists[path][column] = name
    nearest_last = sorted(lists, key=lambda path: (-len(path), len(lists[path])))
    return {around: lists[path] for path in nearest_last for around in _around(path)}


def _by_columns(text: str, table: Path, rows: _Rows, columns: _Columns) -> Iterator[tuple[Path, Path]]:
    for number, row in rows.items():
        for column, cells in row.items():
            # Athena repeats the headings in its first row.
            if (name := columns.get(column)) and name != text[cells[0].start : cells[0].end]:
                yield from ((cell.path, (*table, number, name)) for cell in cells)


def _by_own_rows(text: str, table: Path, rows: _Rows) -> Iterator[tuple[Path, Path]]:
    numbers: list[int] = []
    for number in rows:
        numbers += [number] if not numbers or number - 1 in rows else [number - 1, number]  # an empty row
    texts = []
    for number in numbers:
        row = {column: text[c[0].start : c[0].end].strip() for column, c in rows.get(number, {}).items()}
        texts.append([row.get(column, "") for column in range(max(row, default=-1) + 1)])
    width = max(map(len, texts))
    if width * len(texts) < 8 * sum(map(len, texts)):  # a spreadsheet leaves out the empty end of a row
        texts = [row + [""] * (width - len(row)) for row in texts]
    for section in grid.sections(texts, is_marked=True):
        for at, column, (first_row, first_column), heading in section.cells:
            record = (numbers[first_row], first_column) if section.is_vertical else (numbers[first_row],)
            yield from ((cell.path, (*table, *record, heading)) for cell in rows[numbers[at]][column])


def _by_column_ids(text: str, cells: list[Cell]) -> Iterator[tuple[Path, Path]]:
    """Name the cells that give their column's id, as a key (Coda) or beside their value (Smartsheet)."""
    texts = {cell.path: text[cell.start : cell.end] for cell in cells}
    titles = {
        value: title
        for path, value in texts.items()
        if path[-1:] == ("id",) and "columns" in path[-4:-2]
        if (title := texts.get((*path[:-1], "title")) or texts.get((*path[:-1], "name")))
    }
    for path in texts:
        if path and path[-1] in titles:
            row = path[:-2] if path[-2:-1] == ("values",) else path[:-1]
            yield path, (*row, titles[str(path[-1])])
        elif len(path) > 2 and _key(path[-1]).endswith("value"):
            column = texts.get((*path[:-1], "columnId")) or texts.get((*path[:-1], "column_id"))
            if column in titles:
                yield path, (*path[:-3], titles[column])
