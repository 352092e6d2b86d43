"""Finds any of a growing set of keys in a text, in time that hardly depends on how many there are."""

from collections.abc import Iterator

from ahocorasick_rs import AhoCorasick, Implementation

_SMALLEST_TIER = 32
_GROWTH = 8


class Index:
    """An automaton cannot be added to, so there are a few, each much larger than the next.

    New keys join the smallest. A key is therefore compiled again only a logarithmic number of times.
    """

    __slots__ = ("_new", "_tiers")

    def __init__(self) -> None:
        self._new: list[str] = []
        self._tiers: list[tuple[list[str], AhoCorasick]] = []

    def add(self, key: str) -> None:
        self._new.append(key)

    def compile(self) -> None:
        keys = self._new
        if not keys:
            return
        tiers = self._tiers.copy()
        while tiers and len(tiers[-1][0]) < max(_SMALLEST_TIER, _GROWTH * len(keys)):
            keys = tiers.pop()[0] + keys
        self._tiers = [*tiers, (keys, AhoCorasick(keys, implementation=Implementation.ContiguousNFA))]
        self._new = []

    def find(self, text: str) -> Iterator[tuple[str, int, int]]:
        self.compile()
        for keys, automaton in self._tiers:
            for number, start, end in automaton.find_matches_as_indexes(text, overlapping=True):
                yield keys[number], start, end
