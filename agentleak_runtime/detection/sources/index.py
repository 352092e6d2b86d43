"""Finds the passages that hold a word or a phrase."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from agentleak_runtime.detection.sources.source import Passage, Source, in_words
from agentleak_runtime.detection.sources.splitting import passages_of

T = TypeVar("T")


class Index:
    """The passages of some sources. Every method gives passages in the order in which they came."""

    def __init__(self) -> None:
        self.passages: dict[Source, list[Passage]] = {}
        self._memo: dict[object, Any] = {}
        self._memo_of_the_whole: dict[object, Any] = {}
        self._by_word: dict[str, list[Passage]] = {}
        self._by_record: dict[Source, dict[tuple[str | int, ...], list[Passage]]] = {}

    def add(self, source: Source) -> None:
        passages = list(passages_of(source))
        for passage in passages:
            for word in set(passage.words.split()):
                self._by_word.setdefault(word, []).append(passage)
        self.passages[source] = passages
        self._memo_of_the_whole.clear()

    def remembered(self, key: object, work_out: Callable[[], T]) -> T:
        """Return what a guard has worked out, which later sources must not change. It is done once."""
        return _remembered(self._memo, key, work_out)

    def remembered_for_now(self, key: object, work_out: Callable[[], T]) -> T:
        """Like `remembered`, but it is worked out again once another source has come."""
        return _remembered(self._memo_of_the_whole, key, work_out)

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


def _remembered(memo: dict[object, Any], key: object, work_out: Callable[[], T]) -> T:
    if key not in memo:
        memo[key] = work_out()
    result: T = memo[key]
    return result
