"""Finds the passages that hold a word or a phrase."""

from collections.abc import Iterator
from typing import Any

from agentleak_runtime.detection.sources.source import Passage, Source, in_words
from agentleak_runtime.detection.sources.splitting import passages_of


class Index:
    """The passages of some sources. Every method gives passages in the order in which they came."""

    def __init__(self) -> None:
        self.passages: dict[Source, list[Passage]] = {}
        self.memo: dict[object, Any] = {}
        """For what a guard has worked out about a passage or a source, which it need then do only once."""
        self._by_word: dict[str, list[Passage]] = {}
        self._by_record: dict[Source, dict[tuple[str | int, ...], list[Passage]]] = {}

    def add(self, source: Source) -> None:
        passages = list(passages_of(source))
        for passage in passages:
            for word in set(passage.words.split()):
                self._by_word.setdefault(word, []).append(passage)
        self.passages[source] = passages

    def with_word(self, word: str) -> list[Passage]:
        """`word` is one word of what `in_words` gives."""
        return self._by_word.get(word, [])

    def holding(self, text: str) -> Iterator[Passage]:
        """Yield the passages that have the words of this text in a row, in any case and punctuation."""
        words = in_words(text)
        fewest = min(map(self.with_word, words.split()), key=len, default=[])
        return (passage for passage in fewest if words in passage.words)

    def under(self, source: Source, path: tuple[str | int, ...]) -> list[Passage]:
        """Return the passages of a source that stand at this path or below it."""
        if source not in self._by_record:
            records = self._by_record[source] = {}
            for passage in self.passages[source]:
                for depth in range(len(passage.path) + 1):
                    records.setdefault(passage.path[:depth], []).append(passage)
        return self._by_record[source].get(path, [])
