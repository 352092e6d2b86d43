"""The values that a session knows, and the look-up that finds them in a layer."""

import datetime
from collections import deque
from collections.abc import Iterator

from agentleak_runtime.detection import dates
from agentleak_runtime.detection.forms import Forms
from agentleak_runtime.detection.index import Index
from agentleak_runtime.detection.layers import Layer, Span
from agentleak_runtime.detection.spellings import Phone, Words
from agentleak_runtime.detection.values import Hit, Value

_ROT13 = bytes.maketrans(b"abcdefghijklmnopqrstuvwxyz", b"nopqrstuvwxyzabcdefghijklm")
# Below this length, a key reversed or rotated is too often an innocent word or number.
_SHORTEST_DISGUISED = 7
_SHORTEST_IN_PIECES = 8
# In a large vault every ending is shared by many. Following them all would be slow, and wrong by chance.
_PER_ENDING = 8


class Vault:
    __slots__ = ("_index", "_spellings", "days", "endings", "values", "version")

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self.days: dict[datetime.date, Value] = {}
        self.endings: dict[str, deque[tuple[str, Value]]] = {}
        """The latest identifiers by their last two characters, to notice one sent in pieces."""
        self.version = 0
        self._spellings: dict[str, dict[object, tuple[Words, Value]]] = {}
        self._index = Index()

    def __repr__(self) -> str:
        return f"Vault({len(self.values)} values)"

    def get(self, forms: Forms) -> Value | None:
        if forms.days:
            return next((self.days[day] for day in forms.days if day in self.days), None)
        return self.values.get(forms.identity)

    def put(self, forms: Forms, value: Value) -> None:
        self.version += 1
        self.values[forms.identity] = value
        for day in forms.days:
            self.days[day] = value
        for spelling in forms.spellings:
            key = spelling.key
            if (sharing := self._spellings.get(key)) is None:
                sharing = self._spellings[key] = {}
                self._index.add(key)
            # Many people share a surname or a street. One entry finds it: the one that matters most.
            slot = spelling.variety()
            if slot not in sharing or _rank(value) > _rank(sharing[slot][1]):
                sharing[slot] = spelling, value
        if forms.spellings and not forms.days and (value.level > 1 or value.declared):
            first = forms.spellings[0]
            key = first.key
            is_code = type(first) in (Words, Phone) and not key.isalpha() and "@" not in first.text
            if is_code and _SHORTEST_IN_PIECES <= len(key) <= 64:
                self.endings.setdefault(key[-2:], deque(maxlen=_PER_ENDING)).append((key, value))

    def compile(self) -> None:
        """After this, look-ups change nothing, and so are safe from many threads."""
        self._index.compile()

    def find(self, layer: Layer, date_spans: list[Span]) -> Iterator[Hit]:
        plain = layer.spaced.encode().translate(None, b" ")
        size = len(plain)
        haystack = b"\0".join((plain, plain[::-1], plain.translate(_ROT13))).decode()
        for key, start, end in self._index.find(haystack):
            how = layer.spelling
            if start > size:
                if len(key) < _SHORTEST_DISGUISED:
                    continue
                if start <= 2 * size:
                    how, start, end = "reversed", 2 * size + 1 - end, 2 * size + 1 - start
                elif key.isdigit():
                    continue
                else:
                    how, start, end = "rot13", start - 2 * size - 2, end - 2 * size - 2
            start, end = layer.unsquash(start, end)
            for spelling, value in self._spellings[key].values():
                if how is layer.spelling:
                    span = spelling.verify(layer, start, end)
                else:
                    span = Words.verify(spelling, layer, start, end) if spelling.reversible else None
                if span:
                    yield Hit(*layer.original(*span), value, how)
        for start, end in date_spans if self.days else ():
            for day in dates.readings(layer.text[start:end]):
                if day in self.days:
                    yield Hit(*layer.original(start, end), self.days[day], layer.spelling)


def _rank(value: Value) -> tuple[bool, bool, int]:
    return not value.public, value.declared, value.level
