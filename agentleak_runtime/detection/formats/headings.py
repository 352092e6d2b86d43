"""Names the cells in a list of lists, by a list of columns beside it or else by its first row."""

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.cells import Cell

_HEADING_KEYS = frozenset({"columns", "cols", "column_names", "header", "headers", "fields"})


def names_from_headings(text: str, cells: list[Cell]) -> dict[Path, Path]:
    in_rows = [c for c in cells if len(c.path) > 1 and type(c.path[-1]) is int and type(c.path[-2]) is int]
    if not in_rows:
        return {}
    beside = _listed_columns(cells)
    first_rows = {(c.path[:-2], c.path[-1]): c for c in in_rows if c.path[-2] == 0}
    names: dict[Path, Path] = {}
    for cell in in_rows:
        table, column = cell.path[:-2], cell.path[-1]
        heading = beside.get((table[:-1], column)) or first_rows.get((table, column))
        if heading and heading is not cell and text[heading.start : heading.start + 1].isalpha():
            names[cell.path] = (*cell.path[:-1], text[heading.start : heading.end])
    return names


def _listed_columns(cells: list[Cell]) -> dict[tuple[Path, str | int], Cell]:
    """Return the headings in lists of columns, by the path of the list's record and the column's number."""
    plain = {  # {"columns": ["ssn"]}
        (c.path[:-2], c.path[-1]): c for c in cells if len(c.path) > 1 and c.path[-2] in _HEADING_KEYS
    }
    described = {  # {"columns": [{"name": "ssn"}]}
        (c.path[:-3], c.path[-2]): c
        for c in cells
        if len(c.path) > 2 and c.path[-3] in _HEADING_KEYS and c.path[-1] == "name"
    }
    return plain | described
