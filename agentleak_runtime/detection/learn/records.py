"""Decides which labelled values are sensitive, from their names, shapes and neighbours."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from agentleak_runtime.content.language.medical import is_a_condition
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.naming import borrowed_names
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.blanks import is_blank
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.fields import (
    PEOPLE,
    THINGS,
    Field,
    Kind,
    Strength,
    understand,
    words_of,
)
from agentleak_runtime.detection.learn.people import People
from agentleak_runtime.detection.normalize.folding import spaced
from agentleak_runtime.detection.normalize.layers import Span
from agentleak_runtime.detection.values import Candidate

# The policy's `fields`: the words of a name, and the data type that it holds.
OwnFields = Mapping[tuple[str, ...], str]

_SCHEMA_KEYS = frozenset({"description", "title"})
# These fields hold what the model is asked to do. That is not a personal detail, even in a person's record.
_INSTRUCTIONS = frozenset(
    "task request question query prompt instruction instructions goal objective topic".split()
)
# These say when a row was written, and nothing about the person in it.
_HOUSEKEEPING = frozenset("created updated modified changed edited synced indexed generated fetched".split())
# "Diagnosis:" is also written of a server or an engine.
_OF_A_MACHINE = frozenset(
    """server cache thread timeout dns certificate config deploy deployment cpu api container clock
    database deadlock retry firmware compiler router alternator compressor gasket motherboard
    thermostat""".split()
)
_SHARED_BY_MANY = frozenset("company organization organisation industry department skill".split())
_JOBS = frozenset(
    """engineer developer manager director analyst designer consultant specialist assistant officer lead
    scientist architect administrator coordinator executive representative technician accountant associate
    supervisor intern recruiter nurse teacher backend frontend devops""".split()
)
_ENUM = lazy_regex(r"[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+")
_TIME = lazy_regex(r"\d\d?:\d\d.*")


class Meaning(NamedTuple):
    """What a field's name says, together with its parent's."""

    field: Field
    parent: Field
    kinds: tuple[Kind, ...]
    cues: tuple[str, ...]
    """The first letters of the name's words. See `Candidate.cues`."""


@dataclass(slots=True, repr=False)
class Place:
    """Where a value stands."""

    record: Path
    meaning: Meaning
    in_list: bool


@dataclass(slots=True)
class TypedSpan:
    """The kind of a labelled value, and the span of the value in its text."""

    kind: Kind
    span: Span
    by_policy: bool = False


# A cell that is sensitive only if its record turns out to be about a person, with its text and its place.
_Undecided = tuple[Cell, str, Place, TypedSpan | None]


def place_of(path: Path) -> Place:
    """Return the record and the field that a path leads to.

    Positions in lists, and keys that are numbers, are not names. The field is the nearest name above them.
    """
    if len(path) == 1 and type(path[0]) is str and len(path[0]) < 100:
        return Place((), _meaning(path[0], ""), in_list=False)
    name, parent_name, at = "", "", len(path)
    for index in range(len(path) - 1, -1, -1):
        step = path[index]
        if not isinstance(step, str) or step.isdigit():
            continue
        if not name:
            name, at = step[:100], index
        elif not (understand(name).is_generic and understand(step).is_generic):  # dob.date.start is the dob
            parent_name = step[:100]
            if name in _SCHEMA_KEYS and "properties" in path[:index]:
                name = "type"  # a JSON schema's description of a field is metadata, as its type is
            break
    return Place(path[:at], _meaning(name, parent_name), in_list=at < len(path) - 1)


@lru_cache(maxsize=8192)
def _meaning(name: str, parent_name: str) -> Meaning:
    field, parent = understand(name), understand(parent_name)
    kinds, words = field.kinds, field.words
    if field.is_generic and parent.english:
        kinds, words = _inherited_kinds(field, parent), words + parent.words
    elif not kinds and not field.is_metadata:  # the parts of a sum: {"compensation": {"base": ...}}
        kinds = tuple(kind for kind in parent.kinds if kind.data_type in shapes.AMOUNT_TYPES)
    return Meaning(field, parent, kinds, tuple(word[:6] for word in words if len(word) > 2))


def _inherited_kinds(field: Field, parent: Field) -> tuple[Kind, ...]:
    """Return the kinds of a generic field, such as `value` in {"ssn": {"value": ...}}."""
    if parent.english[-1] in PEOPLE and field.english[-1] == "name":
        return (Kind("person_name", Strength.PERSONAL),)
    if field.english == ("name",) and "email" in parent.english:  # {"emailAddress": {"name": ...}}
        return (Kind("person_name", Strength.PERSONAL),)
    is_of_a_thing = parent.english[-1] in THINGS and parent.english != (
        "item",
    )  # APIs list anything as items
    kinds = parent.kinds if parent.kinds or is_of_a_thing else field.kinds
    if field.english in (("date",), ("start",)):  # the date of a diagnosis is a date, and not a diagnosis
        births = [kind for kind in kinds if kind.data_type == "date_of_birth"]
        return (*births, Kind("date", Strength.CONTEXTUAL))
    return kinds


def type_of(value: str, exact: bool, meaning: Meaning, own_fields: OwnFields) -> TypedSpan | None:
    """Return the policy's type for the field, or else the field's first kind whose shape the value has."""
    if own_fields and (own := _own_type(meaning.field, own_fields) or _own_type(meaning.parent, own_fields)):
        span = None if exact or own not in shapes.SHAPES else shapes.SHAPES[own](value, exact)
        span = span or shapes.anything(value, exact)
        return TypedSpan(Kind(own, Strength.MARKING), span, by_policy=True) if span else None
    for kind in meaning.kinds:
        if span := shapes.SHAPES[kind.data_type](value, exact):
            return TypedSpan(kind, span)
    return None


def _own_type(field: Field, own_fields: OwnFields) -> str | None:
    """Look the field up in the policy. A label in prose takes in earlier words, so try its endings too."""
    return next(
        (own_fields[key] for i in range(len(field.words)) if (key := field.words[i:]) in own_fields), None
    )


def field_values(
    text: str, cells: list[Cell], own_fields: OwnFields, *, learning: bool
) -> Iterator[Candidate]:
    """Yield the cells that are sensitive.

    In a disclosure, only a value under a `MARKING` name counts. In a source, where `learning` is true, the
    rest of a person's record counts too.
    """
    names = borrowed_names(text, cells) if len(cells) > 1 else None
    people = People()
    undecided: list[_Undecided] = []
    for cell in cells:
        place = place_of(names.get(cell.path, cell.path) if names else cell.path)
        if not (learning or place.meaning.kinds or own_fields):
            continue
        raw = text[cell.start : cell.end]
        value = raw.strip()
        if is_blank(value):
            continue
        if value != raw:
            start = cell.start + raw.index(value)
            cell = Cell(cell.path, start, start + len(value), cell.exact)
        typed = type_of(value, cell.exact, place.meaning, own_fields)
        if typed and _is_sure(typed, value, cell.exact, learning):
            yield _candidate(cell, value, place, typed)
            if learning:
                people.note_sensitive(place.record, place.meaning.field, value, typed.kind.data_type)
        elif learning:
            undecided.append((cell, value, place, typed))
            data_type = typed.kind.data_type if typed else None
            people.note_other(place.record, place.meaning.field, value, data_type)
    if undecided and people.settle():
        yield from _rest_of_records(undecided, people)


def _is_sure(typed: TypedSpan, value: str, exact: bool, learning: bool) -> bool:
    """Whether the value is sensitive whatever else its record holds."""
    if learning:
        is_a_line = typed.kind.data_type == "health_condition" and not (exact or typed.by_policy)
        return typed.kind.strength >= Strength.PERSONAL and not (is_a_line and _is_of_a_machine(value))
    # "Confidential notes: do not share these" is a heading in a message, not a note.
    is_heading = not exact and typed.kind.data_type in shapes.PROSE_TYPES
    # "Total compensation: $150" is too small to be somebody's pay.
    is_small = (
        typed.kind.data_type in ("salary", "income")
        and len(written := value[slice(*typed.span)]) < 4
        and written.isdigit()
    )
    return typed.by_policy or (typed.kind.strength is Strength.MARKING and not is_heading and not is_small)


def _is_of_a_machine(diagnosis: str) -> bool:
    words = spaced(diagnosis[:200]).split()
    return not _OF_A_MACHINE.isdisjoint(words) and not any(map(is_a_condition, words))


def _rest_of_records(undecided: list[_Undecided], people: People) -> Iterator[Candidate]:
    """Yield the values that are sensitive only because they stand in or under a person's record."""
    for cell, value, place, typed in undecided:
        field, parent = place.meaning.field, place.meaning.parent
        if typed is None and people.covers(place.record, field):
            typed = _distinctive(value, cell.exact, place)
        elif typed and not people.owns(place.record, field, parent, typed.kind.data_type):
            continue
        if typed and not (typed.kind.data_type == "date" and _HOUSEKEEPING.intersection(field.english)):
            yield _candidate(cell, value, place, typed)


def _distinctive(value: str, exact: bool, place: Place) -> TypedSpan | None:
    """Recognise an id, a date, an amount or a phrase in a field whose name suggests no type."""
    field, parent = place.meaning.field, place.meaning.parent
    if field.is_metadata or not field.english or _TIME.fullmatch(value):
        return None
    if field.english[-1] == "name" and THINGS.intersection(parent.english + field.english):
        return None
    if field.english[-1] in _SHARED_BY_MANY:
        return None
    if found := _date_amount_or_id(value, exact):
        data_type, span = found
        return TypedSpan(Kind(data_type, Strength.CONTEXTUAL), span)
    if (
        field.english[-1] in _INSTRUCTIONS
        or _is_a_job(value)
        or not _is_distinctive_text(value, exact, place.in_list)
    ):
        return None
    detail = shapes.prose(value, exact)
    return TypedSpan(Kind("personal_detail", Strength.CONTEXTUAL), detail) if detail else None


def _is_a_job(value: str) -> bool:
    """Whether it is a title that many people hold, such as "Senior Data Engineer"."""
    words = words_of(value) if len(value) < 50 else ()
    return 0 < len(words) < 5 and words[-1] in _JOBS


def _date_amount_or_id(value: str, exact: bool) -> tuple[str, Span] | None:
    if span := shapes.date(value, exact):
        return "date", span
    if (span := shapes.amount(value, exact)) and len(value) - span[1] < 5 and value[0] != "0":
        is_too_long = span[1] - span[0] >= 10 and value.isdigit()
        return "record_id" if is_too_long else "amount", span
    if " " not in value and len(value) > 4 and (span := shapes.identifier(value, exact)):
        return "record_id", span
    return None


def _is_distinctive_text(value: str, exact: bool, in_list: bool) -> bool:
    """Whether the value is a phrase, or an uncommon word that is capitalised or an item of a list."""
    words = spaced(value).split()
    if "://" in value or (not exact and len(words) > 8):
        return False
    has_a_rare_word = any(not is_everyday(word) and not word.isdigit() for word in words)
    if (
        len(words) > 1
        and (has_a_rare_word or len(words) > 4 or value.istitle())
        and not _ENUM.fullmatch(value)
    ):
        return True
    return has_a_rare_word and len(value) > 3 and (in_list or (value.istitle() and len(value) > 4))


def _candidate(cell: Cell, value: str, place: Place, typed: TypedSpan) -> Candidate:
    start, end = typed.span
    return Candidate(
        typed.kind.data_type,
        cell.start + start,
        cell.start + end,
        value[start:end],
        found_by="field",
        cues=place.meaning.cues,
        by_policy=typed.by_policy,
    )


def own_fields_of(fields: Mapping[str, str]) -> OwnFields:
    return {words_of(name): data_type for name, data_type in fields.items()}
