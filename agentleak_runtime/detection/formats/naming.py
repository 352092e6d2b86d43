"""Finds the name of a value where its key is not that name."""

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats import wrappers
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.headings import names_from_headings
from agentleak_runtime.detection.formats.siblings import names_from_siblings


def borrowed_names(text: str, cells: list[Cell]) -> dict[Path, Path]:
    """Map the path of each such value to the path that it would have if its name were its key."""
    nested = [cell for cell in cells if len(cell.path) > 1]
    names = (names_from_headings(text, nested) if nested else {}) | names_from_siblings(text, cells)
    for cell in nested:
        path = names.get(cell.path, cell.path)
        if not wrappers.KEYS.isdisjoint(path):
            names[cell.path] = wrappers.unwrapped(path)
        elif path[-3:-1] == ("info", "contact"):  # an OpenAPI document is not about its contact
            names[cell.path] = (*path[:-2], "maintainer", path[-1])
    return names
