"""Names a value by a label that is data too, as in {"name": "ssn", "value": ...}.

The object that holds such a value is a *pair*. Its label stands in it, or in another object with the same id.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.labels import Fit, Label, as_label
from agentleak_runtime.detection.formats.wrappers import WRAPPERS
from agentleak_runtime.detection.learn.fields import THINGS, Strength, understand, words_of

_DEEPEST = 5  # how many steps may lead from a pair to its label, its id or its value
_MOST_LABELS = 8
_LONGEST_PLAIN_VALUE = 300
_LABEL_MAPS = ("names", "labels")  # {"names": {"customfield_1": "Salary"}}


class _Role(Enum):
    """What a key may hold in a pair."""

    LABEL = auto()
    TYPE = auto()  # a label, or only a sort of thing: {"type": "user"}
    ID = auto()  # a label, or a reference to one
    VALUE = auto()
    PLAIN = auto()  # a value, or just any text or number: {"title": ..., "text": ...}


_WORDS = {
    _Role.LABEL: """name key k field label question title heading header prompt caption attribute property
        column""",
    _Role.TYPE: "type system kind category code",
    _Role.ID: "id ref",
    _Role.VALUE: "value val v answer response",
    _Role.PLAIN: "text data amount rate total number date choice",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}
_NAMING = (_Role.LABEL, _Role.TYPE, _Role.ID)


@lru_cache(maxsize=4096)
def _role(key: str | int) -> _Role | None:
    if not isinstance(key, str) or len(key) > 40 or not (words := words_of(key)):
        return None
    if key == "#text":
        return _Role.VALUE
    first, last = _ROLES.get(words[0]), _ROLES.get(words[-1])
    if first is _Role.LABEL and words[-1] == "text":  # question_text
        return first
    if last is None and words[0] in ("label", "value"):  # ValueDetection
        return first
    # `account_number` and `first_name` have a meaning of their own.
    kinds = understand(key).kinds if len(words) > 1 else ()
    if kinds and (last is _Role.PLAIN or (last is _Role.LABEL and kinds[0].strength is Strength.MARKING)):
        return None
    return last


class _Value(NamedTuple):
    cell: Cell
    pair: Path
    role: _Role


def names_from_siblings(text: str, cells: list[Cell]) -> dict[Path, Path]:
    """Map the paths of the values in pairs, and those of their labels, which are not data."""
    in_lists = [cell for cell in cells if len(cell.path) > 1 and type(cell.path[-1]) is int]
    names = _two_item_lists(text, in_lists) | _parallel_lists(text, in_lists) if in_lists else {}
    steps = {step for cell in cells for step in cell.path[-_DEEPEST:] if type(step) is str}
    if may_hold_pairs(steps):
        labels = _Labels(text, cells)
        names |= _named_values(text, cells, labels) | labels.of_keys(cells)
    return names


def may_hold_pairs(keys: set[str]) -> bool:
    roles = set(map(_role, keys))
    has_pairs = _Role.VALUE in roles or (_Role.PLAIN in roles and not roles.isdisjoint(_NAMING))
    return has_pairs or not keys.isdisjoint(_LABEL_MAPS)


class _Labels:
    """The texts that may label each object."""

    def __init__(self, text: str, cells: list[Cell]) -> None:
        self._text = text
        self._within: dict[Path, list[tuple[Cell, _Role]]] = defaultdict(list)
        self._ids: dict[Path, list[str]] = defaultdict(list)
        self._by_id: dict[str, Label] = {}
        ids = []
        for cell in cells:
            for holder, role in _holders(cell.path):
                self._within[holder].append((cell, role))
            if cell.path and _role(cell.path[-1]) is _Role.ID:
                ids.append(cell)
            elif len(cell.path) > 1 and cell.path[-2] in _LABEL_MAPS and isinstance(cell.path[-1], str):
                self._by_id[cell.path[-1]] = self._label(cell)
        for cell in ids:
            self._add_id(cell)

    def _label(self, cell: Cell) -> Label:
        return as_label(self._text[cell.start : cell.end])

    def _add_id(self, cell: Cell) -> None:
        """Give an id to the objects around it, up to the nearest list, and note the label of the nearest."""
        identity, holder = self._text[cell.start : cell.end], cell.path
        labels: list[Label] = []
        for _ in range(3):
            holder = holder[:-1]
            self._ids[holder].append(identity)
            within = self._within.get(holder, ())[:_MOST_LABELS]
            labels = labels or [self._label(other) for other, role in within if role is _Role.LABEL]
            if not holder or isinstance(holder[-1], int):
                break
        if fitting := [label for label in labels if label.fit >= Fit.ENDS_WITH]:
            self._by_id.setdefault(identity, fitting[0])

    def of_keys(self, cells: list[Cell]) -> dict[Path, Path]:
        """Rename the keys that are ids of labels. A key that has a meaning keeps it."""
        names: dict[Path, Path] = {}
        for cell in cells if self._by_id else ():
            path = cell.path
            for at in range(max(0, len(path) - _DEEPEST), len(path)):
                step = path[at]
                if isinstance(step, str) and (label := self._by_id.get(step)):
                    if at and path[at - 1] in _LABEL_MAPS:
                        names[path] = (*path, "label")
                    elif label.kinds and not understand(step).kinds:
                        names[path] = (*path[:at], label.name, *_parts(path[at + 1 :]))
        return names

    def of(self, value: _Value) -> Iterator[tuple[Label, _Role]]:
        """Yield the labels that a value may have."""
        for cell, role in self._within.get(value.pair, ())[:_MOST_LABELS]:
            if cell is not value.cell and (role is not _Role.PLAIN or value.role is _Role.VALUE):
                yield self._label(cell), role
        for identity in self._ids.get(value.pair, ())[:_MOST_LABELS]:
            if identity in self._by_id:
                yield self._by_id[identity], _Role.LABEL

    def cells_of(self, pair: Path) -> Iterator[Cell]:
        return (cell for cell, role in self._within.get(pair, ())[:_MOST_LABELS] if role is not _Role.ID)


def _holders(path: Path) -> Iterator[tuple[Path, _Role]]:
    """Yield each object that the text at this path may label: `field.title` labels `field` and its holder."""
    for at in range(len(path) - 1, max(-1, len(path) - 1 - _DEEPEST), -1):
        step, role = path[at], _role(path[at])
        if role and (role in _NAMING or (step == "text" and at == len(path) - 1)):
            if role is not _Role.LABEL and not WRAPPERS.issuperset(path[at + 1 :]):
                return
            yield path[:at], role
            if role in (_Role.TYPE, _Role.ID) and step != "ref":
                return
        elif step not in WRAPPERS and not (step == 0 and at and path[at - 1] == "headings"):
            return


def _values(path: Path) -> Iterator[tuple[Path, _Role]]:
    """Yield each object of which this may be the value, the nearest first."""
    for at in range(len(path) - 1, max(-1, len(path) - 1 - _DEEPEST), -1):
        role = _role(path[at])
        if role is _Role.VALUE or (
            role is _Role.PLAIN and (at == len(path) - 1 or "choice" in str(path[at]))
        ):
            yield path[:at], role


def _named_values(text: str, cells: list[Cell], labels: _Labels) -> dict[Path, Path]:
    labelled = [found for cell in cells if (found := _labelled(text, cell, labels))]
    # One known label shows that its whole list is made of pairs, unless the list names them: `phones`.
    lists = {value.pair[:-1] for value, label in labelled if label.kinds and _is_listed(value.pair)}
    lists = {path for path in lists if not path or not understand(str(path[-1])).kinds}
    of_labels: dict[Path, Path] = {}
    of_values: dict[Path, Path] = {}
    for (cell, pair, _), label in labelled:
        if label.kinds or (_is_listed(pair) and pair[:-1] in lists):
            of_labels |= {other.path: (*pair, "label") for other in labels.cells_of(pair)}
            of_values[cell.path] = (*_record_of(pair), label.name, *_parts(cell.path[len(pair) + 1 :]))
    return of_labels | of_values


def _labelled(text: str, cell: Cell, labels: _Labels) -> tuple[_Value, Label] | None:
    """Return the cell as the value of a pair, with the label that fits it best or else an unknown one."""
    for pair, role in _values(cell.path):
        value = _Value(cell, pair, role)
        found = list(labels.of(value))
        if fitting := [label for label, source in found if _fits(label, source, value, text)]:
            return value, max(fitting, key=lambda label: (label.fit, label.kinds[0].strength))
        for label, source in found:
            if source is _Role.LABEL and role is _Role.VALUE and label.name and not label.kinds:
                return value, label
    return None


def _parts(steps: Path) -> Iterator[str | int]:
    """Yield the steps within a value that name a part of it, such as `street`."""
    for step in steps:
        if _role(step) is not _Role.VALUE and step not in ("text", "simple_text", "label", "labels"):
            yield step


def _fits(label: Label, source: _Role, value: _Value, text: str) -> bool:
    """Whether a label names the value. The less the keys say so, the more the texts must."""
    if not label.kinds or (source is not _Role.LABEL and label.name.lower() in ("user", "customer", "id")):
        return False
    cell = value.cell
    if cell.path[-1] == "#text" and as_label(text[cell.start : cell.end]).fit is Fit.WHOLE:
        return False  # <string name="password">Password</string>
    if value.role is _Role.VALUE and not label.is_question:
        is_short = label.name.count(" ") < 4 and "?" not in label.name
        return is_short if source in (_Role.LABEL, _Role.TYPE) else label.fit is Fit.WHOLE
    if label.fit < (Fit.ENDS_WITH if label.is_question else Fit.WHOLE):
        return False
    is_a_part = value.role is _Role.VALUE and isinstance(cell.path[-1], str) and not _role(cell.path[-1])
    is_short = cell.end - cell.start <= _LONGEST_PLAIN_VALUE or label.is_question
    return is_a_part or (is_short and label.names(text[cell.start : cell.end].strip()))


def _is_listed(pair: Path) -> bool:
    return bool(pair) and (isinstance(pair[-1], int) or pair[-1].isdigit())


def _record_of(pair: Path) -> Path:
    """Return the record that a list of pairs makes up. A name such as `columns` would make it a thing's."""
    if not _is_listed(pair):
        return pair
    is_named_as_things = len(pair) > 1 and not THINGS.isdisjoint(understand(str(pair[-2])).words)
    return pair[:-2] if is_named_as_things else pair[:-1]


def _two_item_lists(text: str, cells: list[Cell]) -> dict[Path, Path]:
    """Name the values in [["ssn", ...], ["dob", ...]]. A label in the first row alone may be a heading."""
    rows: dict[Path, list[Cell]] = defaultdict(list)
    for cell in cells:
        if type(cell.path[-2]) is int:
            rows[cell.path[:-1]].append(cell)
    pairs = [
        (row, as_label(text[items[0].start : items[0].end]), items[1])
        for row, items in rows.items()
        if [item.path[-1] for item in items] == [0, 1]
    ]
    lists = {
        row[:-1]
        for row, label, value in pairs
        if (row[-1] or (*row[:-1], 1) not in rows)
        and label.fit is Fit.WHOLE
        and label.names(text[value.start : value.end])
    }
    names: dict[Path, Path] = {}
    for row, label, value in pairs:
        if row[:-1] in lists:
            is_named = not label.kinds or label.names(text[value.start : value.end])
            names[(*row, 0)] = (*row, "label")
            names[value.path] = (*_record_of(row), label.name if is_named else "label")
    return names


def _parallel_lists(text: str, cells: list[Cell]) -> dict[Path, Path]:
    """Name the values in {"questions": [...], "answers": [...]}."""
    labels = {(*cell.path[:-2], cell.path[-1]): cell for cell in cells if _role(cell.path[-2]) is _Role.LABEL}
    names: dict[Path, Path] = {}
    for cell in cells if labels else ():
        record = cell.path[:-2]
        if _role(cell.path[-2]) is _Role.VALUE and (other := labels.get((*record, cell.path[-1]))):
            label = as_label(text[other.start : other.end])
            if _fits(label, _Role.LABEL, _Value(cell, record, _Role.PLAIN), text):
                names[cell.path], names[other.path] = (*record, label.name), (*record, "label")
    return names
