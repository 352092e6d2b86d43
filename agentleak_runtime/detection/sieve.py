"""One RE2 pass says which of many patterns occur in a text. Only those are then searched for."""

from collections.abc import Iterable, Iterator
from typing import Any

import re2

from agentleak_runtime.errors import CannotCheck


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20
    return options


def compile_pattern(pattern: str) -> Any:
    """Raises ValueError if RE2 does not accept the pattern."""
    try:
        return re2.compile(pattern, _options())
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None


class Sieve:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(dict.fromkeys(patterns))
        self._compiled: dict[str, Any] = {}
        self._set = re2.Set.SearchSet(_options())
        for pattern in self._patterns:
            self._set.Add(pattern)
        # RE2 answers "no match" when it runs out of memory. This one matches always, and so tells.
        self._witness = self._set.Add(r"\z")
        self._set.Compile()

    def sift(self, folded: str) -> "Sifted | None":
        """None if no pattern occurs."""
        data = folded.encode()
        matched = self._set.Match(data) or ()
        if self._witness not in matched:
            raise CannotCheck("the pattern matcher ran out of memory")
        if len(matched) == 1:
            return None
        return Sifted(self, data, {self._patterns[i] for i in matched if i != self._witness})

    def compiled(self, pattern: str) -> Any:
        if pattern not in self._compiled:
            self._compiled[pattern] = re2.compile(pattern.encode(), _options())
        return self._compiled[pattern]


class Sifted:
    """An ASCII text, and the patterns that are known to occur in it."""

    __slots__ = ("_data", "_sieve", "present")

    def __init__(self, sieve: Sieve, data: bytes, present: set[str]) -> None:
        self._sieve, self._data, self.present = sieve, data, present

    def spans(self, pattern: str) -> Iterator[tuple[int, int]]:
        """Where the pattern matches: its first group if it has one, else the whole of it."""
        if pattern in self.present:
            compiled = self._sieve.compiled(pattern)
            group = min(compiled.groups, 1)
            for match in compiled.finditer(self._data):
                yield match.span(group)
