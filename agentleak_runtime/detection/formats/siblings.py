"""Names a value by a field beside it, as in {"name": "ssn", "value": ...}."""

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.learn.fields import understand

_NAMING_KEYS = frozenset({"name", "key", "field", "label", "type", "system", "question"})


def names_from_siblings(text: str, cells: list[Cell]) -> dict[Path, Path]:
    values = {c.path[:-1]: c.path for c in cells if c.path and c.path[-1] in ("value", "answer")}
    if not values:
        return {}
    names: dict[Path, Path] = {}
    for cell in cells:
        if cell.path and cell.path[-1] in _NAMING_KEYS and (record := cell.path[:-1]) in values:
            name = text[cell.start : cell.end]
            if understand(name).kinds:
                names[values[record]] = (*record, name)
    return names
