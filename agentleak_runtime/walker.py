"""Takes any content apart into pieces of text, and puts it together again.

Reading and rewriting are the same traversal, so whatever detection saw can be replaced. The
caller's object is never mutated: only the containers above a changed piece are copied.
"""

import copy
import dataclasses
import datetime
import io
import logging
import numbers
import types
from bisect import bisect_left
from collections import UserString, deque
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from agentleak_runtime import literals
from agentleak_runtime.errors import CannotCheck

Path = tuple[str | int, ...]

MAX_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 200
CYCLE = "[CYCLE]"

# Every node counts for this much at least, so that a billion shared empty lists hit the limit too.
_NODE_BYTES = 12
_SCALARS = (numbers.Number, datetime.date, datetime.time, datetime.timedelta, PurePath, UUID)
_MACHINERY = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.MethodType,
    types.BuiltinFunctionType,
    logging.Logger,
    logging.Handler,
    logging.LogRecord,
)


@dataclass(slots=True)
class Leaf:
    """A piece of text. For a mapping's key, `path` ends with that key."""

    text: str = field(repr=False)
    path: Path = field(repr=False)
    is_key: bool = False
    scalar: Any = field(default=None, repr=False, compare=False)
    """The number, date or such that the text stands for. `literals.NUMBER` for a number in JSON."""


class Typed(str):
    """New text for a leaf, which stands for a scalar wherever the content can hold one."""

    __slots__ = ("scalar",)
    scalar: Any


@dataclass(frozen=True, slots=True)
class Walker:
    max_bytes: int = MAX_BYTES
    max_depth: int = MAX_DEPTH
    refuses_iterators: bool = False

    def leaves(self, content: Any, *, open_literals: bool = True, under: Path = ()) -> list[Leaf]:
        if type(content) is str and len(content) <= self.max_bytes and not literals.STARTS.match(content):
            return [Leaf(content, under)]
        walk = _Walk(self, open_literals)
        walk.node(content, under, len(under))
        return walk.seen

    def rewrite(self, content: Any, leaves: list[Leaf], new_texts: Mapping[int, str]) -> Any:
        """A copy of `content` with the leaves at these positions replaced."""
        if content is leaves[0].text:
            return new_texts[0]
        walk = _Walk(self, True, new_texts)
        result = walk.node(content, (), 0)
        if walk.seen != leaves:
            raise CannotCheck("the content changed while it was being checked")
        return result

    def rewrite_items(self, items: list[Any], leaves: list[Leaf], new_texts: Mapping[int, str]) -> list[Any]:
        """`rewrite`, for a list of our own whose items do not refer to it. It skips those that stay."""
        result = list(items)
        for index, changed in groupby(sorted(new_texts), lambda number: int(leaves[number].path[0])):
            first = bisect_left(leaves, index, key=lambda leaf: int(leaf.path[0]))
            own = {number - first: new_texts[number] for number in changed}
            result[index] = _Walk(self, True, own).node(items[index], (index,), 1)
        return result


class _Walk:
    """One traversal. Each method returns its argument itself when nothing in it changed."""

    __slots__ = ("ancestors", "bytes_left", "limits", "new_texts", "open_literals", "seen")

    def __init__(
        self, limits: Walker, open_literals: bool, new_texts: Mapping[int, str] | None = None
    ) -> None:
        self.limits, self.open_literals, self.new_texts = limits, open_literals, new_texts
        self.bytes_left = limits.max_bytes
        self.seen: list[Leaf] = []
        self.ancestors: set[int] = set()

    def spend(self, size: int, depth: int) -> None:
        self.bytes_left -= size if size > _NODE_BYTES else _NODE_BYTES
        if self.bytes_left < 0:
            raise CannotCheck(f"it is larger than limits.max_bytes ({self.limits.max_bytes:,})")
        if depth > self.limits.max_depth:
            raise CannotCheck(f"it is nested deeper than limits.max_depth ({self.limits.max_depth})")

    def leaf(self, text: str, path: Path, is_key: bool = False, scalar: Any = None) -> str:
        self.seen.append(Leaf(text, path, is_key, scalar))
        return self.new_texts.get(len(self.seen) - 1, text) if self.new_texts else text

    def node(self, value: Any, path: Path, depth: int) -> Any:
        if isinstance(value, str):
            self.spend(len(value), depth)
            text = value if type(value) is str else str.__str__(value)
            if (new := self.text(text, path, depth)) is text:
                return value
            return new.scalar if type(new) is Typed else new
        if isinstance(value, (bytes, bytearray, memoryview)):
            self.spend(len(value), depth)
            text = bytes(value).decode("utf-8", "surrogateescape")
            new = self.text(text, path, depth)
            return value if new is text else type(value)(_encoded(new))
        self.spend(0, depth)
        if value is None or isinstance(value, bool):
            return value
        if type(value) in (int, float) or (type(value) not in (dict, list) and isinstance(value, _SCALARS)):
            text = _text_of(value)
            return value if (new := self.leaf(text, path, False, value)) is text else new
        if id(value) in self.ancestors:
            # In a rewritten copy this reference would lead back to the raw original.
            return CYCLE if self.new_texts else value
        self.ancestors.add(id(value))
        result = self.container(value, path, depth + 1)
        self.ancestors.remove(id(value))
        return result

    def container(self, value: Any, path: Path, depth: int) -> Any:
        if type(value) is list:
            return self.items(value, path, depth)
        if isinstance(value, (dict, Mapping)):
            return self.mapping(value, path, depth)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            named: Any = value
            changes = self.fields(named._asdict().items(), path, depth)
            return named._replace(**changes) if changes else value
        if (row := _as_row(value)) is not None:
            return value if (new := self.mapping(row, path, depth)) is row else new
        if isinstance(value, UserString | io.StringIO | io.BytesIO):
            held = value.data if isinstance(value, UserString) else value.getvalue()
            return value if (new := self.node(held, path, depth)) is held else type(value)(new)
        if isinstance(value, Sequence | Set):
            return self.items(value, path, depth)
        if isinstance(value, BaseModel):
            return self.model(value, path, depth)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = dict.fromkeys([f.name for f in dataclasses.fields(value)]) | dict(_attributes(value))
            return _with(value, self.fields([(n, getattr(value, n, None)) for n in names], path, depth))
        if isinstance(value, Enum):
            return value if (new := self.node(value.value, path, depth)) is value.value else new
        if self.limits.refuses_iterators and isinstance(value, Iterator | AsyncIterator):
            raise CannotCheck(
                "it holds a generator, iterator or file, which reading would use up; pass its items"
            )
        return value if isinstance(value, _MACHINERY) else self.other(value, path, depth)

    def model(self, value: BaseModel, path: Path, depth: int) -> Any:
        changes = self.fields(list(vars(value).items()), path, depth)
        extra = value.model_extra and self.mapping(value.model_extra, path, depth)  # its keys are data too
        result = value.model_copy(update=changes) if changes or extra is not value.model_extra else value
        if extra is not value.model_extra:
            object.__setattr__(result, "__pydantic_extra__", extra)
        computed = [(name, getattr(value, name, None)) for name in type(value).model_computed_fields]
        derived = self.fields(computed, path, depth)
        if any(getattr(result, name, None) != new for name, new in derived.items()):  # from something private
            return dict(result) | dict(computed) | derived
        return result

    def mapping(self, value: Mapping[Any, Any], path: Path, depth: int) -> Any:
        result: dict[Any, Any] = {}
        changed = False
        for key, item in list(value.items()):
            name = key if type(key) is str else _text_of(key)
            here = (*path, name)
            self.spend(len(name), depth)
            new_key = key if (new_name := self.leaf(name, here, True)) is name else new_name
            new_item = self.node(item, here, depth)
            if self.new_texts:
                changed = changed or new_key is not key or new_item is not item
                result[_unused(new_key, result)] = new_item
        if not changed:
            return value
        if isinstance(value, dict) and type(value) is not dict:
            with suppress(Exception):  # a read-only subclass becomes a plain dict
                same_kind = copy.copy(value)
                if same_kind is not value:
                    same_kind.clear()
                    same_kind.update(result)
                    return same_kind
        return result

    def items(self, value: Iterable[Any], path: Path, depth: int) -> Any:
        result, changed = [], False
        for index, item in enumerate(value):
            result.append(self.node(item, (*path, index), depth))
            changed = changed or result[-1] is not item
        if not changed:
            return value
        for kind in (tuple, frozenset, set, deque):
            if isinstance(value, kind):
                return kind(result)
        return result

    def fields(self, pairs: Iterable[tuple[str, Any]], path: Path, depth: int) -> dict[str, Any]:
        changes = {}
        for name, item in pairs:
            # The name is a leaf, as a key would be, for it gives context. It cannot be replaced.
            self.seen.append(Leaf(name, (*path, name), True))
            if (new := self.node(item, (*path, name), depth)) is not item:
                changes[name] = new
        return changes

    def other(self, value: Any, path: Path, depth: int) -> Any:
        """An object of no known kind: its exported data, else its attributes and how it prints."""
        for exporter in ("tolist", "to_dict"):  # arrays and data frames abridge their own text
            if callable(getattr(type(value), exporter, None)):
                try:
                    exported = getattr(value, exporter)()
                except Exception:
                    continue
                return value if (new := self.node(exported, path, depth)) is exported else new
        result = _with(value, self.fields(_attributes(value), path, depth))
        if not any({"__str__", "__repr__"} & vars(cls).keys() for cls in type(value).__mro__[:-1]):
            return result
        text = _text_of(value)
        self.spend(len(text), depth)
        new = self.leaf(text, path)
        return result if new is text or _text_of(result) == new else new

    def text(self, text: str, path: Path, depth: int) -> str:
        if self.open_literals and literals.STARTS.match(text) and literals.is_literal(text):
            self.bytes_left += len(text)  # its tokens are counted one by one instead
            return self.literal(text, path, depth)
        return self.leaf(text, path)

    def literal(self, text: str, path: Path, depth: int) -> str:
        """Walks JSON or a repr token by token, so that its layout, and every other byte of it, is kept."""
        steps: list[str | int | None] = []  # per open bracket: the key, the index, or None before a key
        new_keys: set[str] = set()
        pieces, copied = [], 0
        for match in literals.TOKEN.finditer(text):
            token = match[0]
            if token in "{[(":
                self.spend(0, depth + len(steps))
                if steps and steps[-1] is None:  # a set, whose items have no key
                    steps[-1] = 0
                steps.append(None if token == "{" else 0)
            elif token in "}])":
                del steps[-1:]
            elif token == ",":
                if steps:
                    steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else None
            else:
                old = literals.text_of(token)
                is_key = bool(steps) and steps[-1] is None
                if is_key:
                    steps[-1] = old
                here: Any = (*path, *steps)
                self.spend(len(old), depth + len(steps))
                if is_key or old is token:
                    new = self.leaf(old, here, is_key, None if is_key else literals.NUMBER)
                else:
                    new = self.text(old, here, depth + len(steps) + 1)
                if new is not old:
                    if is_key:
                        new_keys.add(new := _unused(new, new_keys))
                    is_number = type(new) is Typed and type(new.scalar) in (int, float)
                    pieces += [
                        text[copied : match.start()],
                        new if is_number else literals.token_for(new, token),
                    ]
                    copied = match.end()
        return "".join([*pieces, text[copied:]]) if pieces else text


def _as_row(value: Any) -> dict[Any, Any] | None:
    """A database's row, or a series with labels. Read as a sequence, it would lose its column names."""
    kind = type(value)
    if kind.__name__ not in ("Row", "Record", "Series") or isinstance(value, BaseModel):
        return None
    with suppress(Exception):
        names = list(value._fields if hasattr(value, "_fields") else value.keys())
        if all(type(name) is str for name in names) and len(set(names)) == len(names):
            return dict(zip(names, value, strict=True))
    return None


def _encoded(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # a lone surrogate that was escaped in JSON, and is again
        return text.encode("utf-8", "backslashreplace")


def _text_of(value: Any) -> str:
    for render in (str, repr):
        try:
            return render(value)
        except Exception:
            continue
    return ""  # nobody else can print it either


def _unused(key: Any, taken: Collection[Any]) -> Any:
    """Two keys can be redacted to the same text. Number the later one, so that no entry is lost."""
    candidate, number = key, len(taken)
    while candidate in taken:
        number += 1
        candidate = f"{key}#{number}"
    return candidate


def _attributes(value: Any) -> list[tuple[str, Any]]:
    found = dict(getattr(value, "__dict__", ()))
    for cls in type(value).__mro__:
        for name, member in vars(cls).items():
            if isinstance(member, types.MemberDescriptorType) and "__slots__" in vars(cls):
                found[name] = getattr(value, name, None)
    # Private attributes that are not plain data lead to locks, clients and the rest of the program.
    return [(name, item) for name, item in found.items() if name[:1] != "_" or _is_plain(item, 4)]


def _is_plain(value: Any, depth: int) -> bool:
    if type(value) in (dict, list, tuple):
        items = value.values() if type(value) is dict else value
        return depth > 0 and all(_is_plain(item, depth - 1) for item in items)
    return value is None or isinstance(value, (str, bytes, *_SCALARS))


def _with(value: Any, changes: Mapping[str, Any]) -> Any:
    if not changes:
        return value
    result = copy.copy(value)
    if result is value:
        raise CannotCheck(f"a {type(value).__name__} in it cannot be copied, and so cannot be redacted")
    for name, item in changes.items():
        object.__setattr__(result, name, item)
    return result
