"""The values that a session knows, and the look-up that finds them in a layer."""

import datetime
from collections import defaultdict

from agentleak_runtime.detection.match.forms import Forms
from agentleak_runtime.detection.match.index import Index, find_each
from agentleak_runtime.detection.match.parts.table import Parts
from agentleak_runtime.detection.match.prefixes import Prefixes
from agentleak_runtime.detection.match.spellings import NearCue, Words
from agentleak_runtime.detection.normalize import dates
from agentleak_runtime.detection.normalize.layers import Layer
from agentleak_runtime.detection.normalize.sieve import spans
from agentleak_runtime.detection.values import Hit, Value

LETTERS = b"abcdefghijklmnopqrstuvwxyz\0"
# Below this length, a key reversed or rotated is too often an innocent word or number.
_SHORTEST_DISGUISED = 7
# In a large vault every ending is shared by many. Following them all would be slow, and wrong by chance.
_PER_ENDING = ((2, 2), (4, 16))  # for an ending of so many digits, so many values


class Vault:
    """Known values, indexed by their identity, by the keys of their spellings, and for dates by their day."""

    __slots__ = ("_index", "_parts", "_prefixes", "_spellings", "days", "endings", "values", "version")

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self.days: dict[datetime.date, Value] = {}
        self.endings: dict[bytes, tuple[tuple[str, Value], ...]] = {}
        """The latest identifiers by their last two and four digits, to notice one that is sent in pieces."""
        self.version = 0
        """It goes up whenever a search could give other hits than before."""
        self._spellings: dict[bytes, list[tuple[Words, Value]]] = {}
        self._index = Index()
        self._parts = Parts()
        self._prefixes: Prefixes | None = None

    def __repr__(self) -> str:
        return f"Vault({len(self.values)} values)"

    def get(self, forms: Forms) -> Value | None:
        if forms.days:
            return next((self.days[day] for day in forms.days if day in self.days), None)
        return self.values.get(forms.identity)

    def put(self, forms: Forms, value: Value) -> list[bytes]:
        """Add a value, or further spellings of one. Return the keys of the spellings that are new."""
        is_new = forms.identity not in self.values
        if is_new:
            self.values[forms.identity] = value
        self._parts.note(value)
        new_keys = []
        for spelling in forms.spellings:
            if (key := spelling.key.encode()) not in self._spellings:
                self._spellings[key] = [(spelling, value)]
                self._index.new.append(key)
            elif not _share(self._spellings[key], spelling, value):
                continue
            new_keys.append(key)
        for day in forms.days:
            if day not in self.days:
                self.days[day], is_new = value, True
        if is_new or new_keys:
            self.version += 1
        # This is not only for a new value: a known one may just have been declared, or have become graver.
        if forms.is_code and (value.level > 1 or value.declared):
            self._note_endings(forms.identity, value)
        return new_keys

    def _note_endings(self, code: str, value: Value) -> None:
        digits, entry = code.encode().translate(None, LETTERS), (code, value)
        endings = _PER_ENDING if len(digits) > 3 else _PER_ENDING[:1]
        for size, most in endings:
            if entry not in (earlier := self.endings.get(digits[-size:], ())):
                self.endings[digits[-size:]] = (*earlier[1 - most :], entry)

    def compile(self) -> None:
        """Build the index now. Until the next `put`, look-ups then change nothing and are safe in threads."""
        self._index.compile()
        self._parts.update()

    def parts(self) -> Parts:
        """Return the telling parts of the values. They are worked out only now, since few sessions ask."""
        self._parts.update()
        return self._parts

    def find(self, layer: Layer, only_keys: list[bytes] | None = None) -> list[Hit]:
        """Return the hits of all keys, or of `only_keys`, with offsets in the layer."""
        size, hits = layer.squashed_size, []
        found = (
            self._index.find(layer.haystack) if only_keys is None else find_each(only_keys, layer.haystack)
        )
        for key, start, end in found:
            how, sharing = layer.spelling, self._spellings[key]
            if (
                len(sharing) == 1
                and (after := sharing[0][0].only_after)
                and not layer.haystack.endswith(after, 0, start)
            ):
                continue
            if start > size:  # past the plain part of the haystack: see `Layer.haystack`
                if len(key) < _SHORTEST_DISGUISED:
                    continue
                if start <= 2 * size:
                    how, start, end = "reversed", 2 * size + 1 - end, 2 * size + 1 - start
                elif key.isdigit():
                    continue
                else:
                    how, start, end = "rot13", start - 2 * size - 2, end - 2 * size - 2
            start, end = layer.unsquash(start, end)
            for spelling, value in sharing:
                if how is layer.spelling:
                    span = spelling.verify(layer, start, end)
                else:
                    span = Words.verify(spelling, layer, start, end) if spelling.reversible else None
                if span:
                    hits.append(Hit(span[0], span[1], value, how))
        return hits

    def find_dates(self, layer: Layer) -> list[Hit]:
        return [
            Hit(start, end, self.days[day], layer.spelling)
            for start, end in spans(dates.DATE, layer.text.encode())
            for day in dates.readings(layer.text[start:end])
            if day in self.days and dates.stands_alone(layer.text, start, end)
        ]

    def cues_by_value(self) -> defaultdict[Value, tuple[str, ...]]:
        """Return, for each value that is common by itself, the words near which it counts."""
        cues: defaultdict[Value, tuple[str, ...]] = defaultdict(tuple)
        for sharing in self._spellings.values():
            for spelling, value in sharing:
                if isinstance(spelling, NearCue):
                    cues[value] += tuple(spelling.cues)
        return cues

    def unfinished(self, letters: bytes) -> int | None:
        """Return where, in a text's letters and digits, a value begins that runs on past their end."""
        return self._by_prefix().unfinished(letters)

    def opens_a_code(self, word: str) -> bool:
        """Whether the word is the start of an identifier that could be sent in pieces."""
        for key in self._by_prefix().extends(word.encode()):
            digits = key.translate(None, LETTERS)
            followed = self.endings.get(digits[-4:] if len(digits) > 3 else digits[-2:], ())
            if any(code == key.decode() for code, _ in followed):
                return True
        return False

    def _by_prefix(self) -> Prefixes:
        prefixes = self._prefixes = self._prefixes or Prefixes()
        prefixes.update(self._spellings)
        return prefixes


def _share(sharing: list[tuple[Words, Value]], spelling: Words, value: Value) -> bool:
    """Add a spelling to those that have the same key. Return whether that changed them.

    Many people share a surname or a street. One entry is enough to find it, so the gravest value is kept.
    """
    variety = spelling.variety()
    for position, (other, other_value) in enumerate(sharing):
        if type(other) is type(spelling) and other.variety() == variety:
            if is_graver := _rank(value) > _rank(other_value):
                sharing[position] = spelling, value
            return is_graver
    sharing.append((spelling, value))
    return True


def _rank(value: Value) -> tuple[bool, bool, int]:
    return not value.public, value.declared, value.level
