"""Says on standard error how long work is going."""

import sys
import time
from typing import Self


class Progress:
    """Silent for the first second. On a terminal it is one line, and in a log a line every ten seconds."""

    def __init__(self, what: str, *, quiet: bool = False) -> None:
        self._what, self._quiet, self._is_terminal = what, quiet, sys.stderr.isatty()
        self._due, self._is_shown = time.monotonic() + 1, False

    def show(self, count: int) -> None:
        if not self._quiet and (now := time.monotonic()) >= self._due:
            self._due, self._is_shown = now + (0.2 if self._is_terminal else 10), True
            print(
                f"agentleak: {count:,} {self._what}",
                end="\r" if self._is_terminal else "\n",
                file=sys.stderr,
                flush=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._is_shown and self._is_terminal:
            print("\033[K", end="", file=sys.stderr, flush=True)
