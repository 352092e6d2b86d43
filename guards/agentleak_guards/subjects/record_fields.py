"""Groups the labelled values of a tool's result into records, whether it is data, text or a table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agentleak_runtime.content import literals
from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection import borrowed_names, cells, folded_layers, tables, understand

_MAY_HAVE_LABELS = re.compile(r"[:=>|\n]")


class Field(NamedTuple):
    name: str
    text: str


class _Place(NamedTuple):
    """A value's path, split at the last name in it."""

    record: Path
    name: str
    positions: Path
    """The steps after the name, if the field holds a list."""


def records_in(leaves: list[Leaf]) -> dict[Path, list[Field]]:
    """Return the fields of each record, by the record's path. A record inside another has a longer path."""
    values = [leaf for leaf in leaves if not leaf.is_key]
    places = [_place_of(path) for path in _paths_with_column_names(values)]
    # In {"customer_id": [1, 2], "email": [...]}, the items at one position make a record.
    by_column = {place.record for place in places if place.positions and understand(place.name).is_persons_id}
    records: dict[Path, list[Field]] = defaultdict(list)
    for number, (place, leaf) in enumerate(zip(places, values, strict=True)):
        record = (*place.record, *place.positions[:1]) if place.record in by_column else place.record
        records[record].append(Field(place.name, leaf.text.strip()))
        if _MAY_HAVE_LABELS.search(leaf.text):
            # The leaf's number keeps its records apart from those of the other items in a list.
            of_leaf = (*record, place.name, number) if place.name else (*record, number)
            for inner, field in _fields_in_text(leaf.text):
                records[(*of_leaf, *inner)].append(field)
    return records


def _paths_with_column_names(values: list[Leaf]) -> list[Path]:
    """Return each leaf's path. The path of a cell in a row ends with the name of its column."""
    as_cells, start = [], 0
    for leaf in values:
        as_cells.append(cells.Cell(leaf.path, start, start + len(leaf.text), exact=True))
        start += len(leaf.text)
    renamed = borrowed_names("".join(leaf.text for leaf in values), as_cells)
    return [renamed.get(leaf.path, leaf.path) for leaf in values]


def _place_of(path: Path) -> _Place:
    for depth in reversed(range(len(path))):
        step = path[depth]
        if isinstance(step, str) and not step.isdigit():
            return _Place(record=path[:depth], name=step, positions=path[depth + 1 :])
    return _Place(record=path, name="", positions=())


def _fields_in_text(text: str) -> Iterator[tuple[Path, Field]]:
    """Yield the labelled values and the table cells in a text, each with the path of its record."""
    layer = folded_layers(text)[0]
    found = [*cells.pairs(layer.text), *tables.cells_in(layer.text)]
    # If no blank line separates two records, a label that comes again shows where the second one starts.
    labels: dict[Path, set[str]] = defaultdict(set)
    restarts = Counter[Path]()
    for cell in found:
        record, name, positions = _place_of(cell.path)
        block = record[:1]
        if name in labels[record] and not positions:
            labels[record].clear()
            restarts[block] += 1
        labels[record].add(name)
        start, end = layer.original(cell.start, cell.end) if cell.start < cell.end else (0, 0)
        value = text[start:end].strip()
        # The value may come from JSON amid other text, so it also counts with its escapes decoded.
        for spelling in dict.fromkeys([value, literals.text_of(f'"{value}"')]):
            yield (restarts[block], *record), Field(name, spelling)
