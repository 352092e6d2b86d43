"""The private facts that a session has read, indexed so that a query is held against all of them at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agentleak_guards.specifics import DATE, FIGURE, TERM, Piece, names_among, pieces_in
from agentleak_runtime.detection.values import Origin, Value

_NAME_SLOTS = 4
_BACKLOG = 32


class Name(NamedTuple):
    words: frozenset[str]
    rare: frozenset[str]

    def is_in(self, keys: Set[str]) -> bool:
        """One rare word says it, and so do two everyday ones, as in "Blue River"."""
        return not self.rare.isdisjoint(keys) or len(self.words & keys) >= min(2, len(self.words))


@dataclass(slots=True, repr=False, eq=False)
class Fact:
    text: str
    origin: Origin
    figures: frozenset[str]
    dates: frozenset[str]
    names: tuple[Name, ...]
    terms: dict[str, float]
    """Each with its weight: 1 for a rare word, and half for an everyday one."""
    specifics: frozenset[str]
    """The keys of its figures, dates and names."""
    keys: frozenset[str]
    has_a_rare_figure: bool
    value: Value | None = None

    def share_in(self, keys: Set[str]) -> frozenset[str]:
        """What of it one query holds. Half of a name is nothing."""
        share = self.keys & keys
        met = [
            (name.is_in(share), name.words & share) for name in self.names if not name.words.isdisjoint(share)
        ]
        if all(is_said for is_said, _ in met):
            return share
        return share.difference(*(words for _, words in met)).union(
            *(words for is_said, words in met if is_said)
        )

    def parts_in(self, keys: Set[str]) -> int:
        """A name of several words is one part."""
        named = sum(name.is_in(keys) for name in self.names)
        return named + len(keys & self.figures) + len(keys & self.dates) + len(self.terms.keys() & keys)


def fact_of(text: str, origin: Origin) -> Fact | None:
    pieces = list(pieces_in(text))
    names = _names(names_among(text, pieces))
    figures, dates = (frozenset(p.key for p in pieces if p.kind == kind) for kind in (FIGURE, DATE))
    in_names = frozenset[str]().union(*(name.words for name in names))
    terms = {p.key: 1.0 if p.is_rare else 0.5 for p in pieces if p.kind == TERM and p.key not in in_names}
    if not (figures or names) or len(figures) + len(dates) + len(names) + len(terms) < 2:
        return None
    specifics = figures | dates | in_names
    is_rare = any(p.is_rare for p in pieces if p.kind == FIGURE)
    return Fact(text, origin, figures, dates, names, terms, specifics, specifics.union(terms), is_rare)


def _names(runs: list[list[Piece]]) -> tuple[Name, ...]:
    """A word that two names share, as "Labs", says neither. "Acme" is no name beside "Acme Labs"."""
    by_words = {frozenset(piece.key for piece in run): run for run in runs}
    longest = {words: run for words, run in by_words.items() if not any(words < other for other in by_words)}
    counts = Counter(key for words in longest for key in words)
    return tuple(
        Name(words, frozenset(piece.key for piece in run if piece.is_rare and counts[piece.key] == 1))
        for words, run in longest.items()
    )


@dataclass(slots=True)
class Coverage:
    """What some pieces cover of every fact. In each integer, bit n is about fact n."""

    figure: int = 0
    date: int = 0
    names: list[int] = field(default_factory=lambda: [0] * _NAME_SLOTS)
    terms: tuple[int, int, int] = (0, 0, 0)
    """At least one, two and three."""
    pieces: tuple[int, int, int] = (0, 0, 0)
    """The same, of any kind."""

    def copy(self) -> "Coverage":
        return replace(self, names=list(self.names))

    def named(self) -> tuple[int, int]:
        """By at least one name, and by two."""
        one = two = 0
        for slot in self.names:
            one, two = one | slot, two | (one & slot)
        return one, two


class Facts:
    def __init__(self) -> None:
        self.all: list[Fact] = []
        self.with_figures = self.with_rare_figures = 0
        self._seen: set[str] = set()
        # By a piece's key and its part in the fact: a slot of names, or -1.
        self._holding: dict[tuple[str, int], list[int]] = defaultdict(list)
        self._slots: dict[str, frozenset[int]] = {}
        self._bits: dict[tuple[str, int], tuple[int, int]] = {}

    def add(self, text: str, origin: Origin, value: Value | None = None) -> None:
        if text not in self._seen and (fact := fact_of(text, origin)):
            fact.value = value
            for key in (*fact.figures, *fact.dates, *fact.terms):
                self._hold(key, -1)
            for slot, name in enumerate(fact.names):
                # Only a word that says the name, or that it cannot be said without.
                for key in name.rare if len(name.words - name.rare) < 2 and name.rare else name.words:
                    for each in (slot,) if slot < _NAME_SLOTS else (0, 1):  # too much is only slower
                        self._hold(key, each)
            self.with_figures |= bool(fact.figures) << len(self.all)
            self.with_rare_figures |= fact.has_a_rare_figure << len(self.all)
            self.all.append(fact)
            self._seen.add(text)

    def cover(self, coverage: Coverage, keys: Iterable[str], first: int = 0) -> Coverage:
        """Adds pieces that it does not hold yet, for the facts from the `first` on."""
        for key in keys:
            if key not in self._slots:
                continue
            touched = bits = self._bits_of(key, -1, first)
            if key[0] == "=":
                coverage.figure |= bits
            elif key[0] == "#":
                coverage.date |= bits
            else:
                coverage.terms = _counted(coverage.terms, bits)
                for slot in self._slots[key] - {-1}:
                    coverage.names[slot] |= (named := self._bits_of(key, slot, first))
                    touched |= named
            coverage.pieces = _counted(coverage.pieces, touched)
        return coverage

    def _bits_of(self, key: str, slot: int, first: int) -> int:
        """Built late, since most pieces are in one fact and never asked about."""
        numbers = self._holding.get((key, slot), [])
        bits, counted = self._bits.get((key, slot), (0, 0))
        if counted < len(numbers):
            marks = bytearray(numbers[-1] // 8 + 1)
            for number in numbers[counted:]:
                marks[number >> 3] |= 1 << (number & 7)
            bits |= int.from_bytes(marks, "little")
            self._bits[key, slot] = bits, len(numbers)
        return bits >> first << first if first else bits

    def _hold(self, key: str, slot: int) -> None:
        (numbers := self._holding[key, slot]).append(len(self.all))
        if not len(numbers) % _BACKLOG:  # so that no query has much to build
            self._bits_of(key, slot, 0)
        self._slots[key] = self._slots.get(key, frozenset()) | {slot}

    def among(self, bits: int) -> Iterator[Fact]:
        """The latest first."""
        while bits:
            yield self.all[last := bits.bit_length() - 1]
            bits ^= 1 << last


def _counted(counts: tuple[int, int, int], bits: int) -> tuple[int, int, int]:
    one, two, three = counts
    return one | bits, two | (one & bits), three | (two & bits)
