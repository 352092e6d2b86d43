"""Finds the name of a value where that name is itself data."""

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.headings import names_from_headings
from agentleak_runtime.detection.formats.siblings import names_from_siblings


def borrowed_names(text: str, cells: list[Cell]) -> dict[Path, Path]:
    """Map the path of each such value to the path that it would have if that name were its key."""
    return names_from_siblings(text, cells) | names_from_headings(text, cells)
