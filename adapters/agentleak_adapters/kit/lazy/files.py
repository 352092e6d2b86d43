"""Checks an open file that a tool returns: at once if it can be rewound, or else as it is read."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from typing import Any

import wrapt

from agentleak_adapters.kit.lazy.checker import Checker
from agentleak_adapters.kit.lazy.pipes import is_pipe, waiting_part_of_line
from agentleak_runtime.detection import tables
from agentleak_runtime.model.decisions import Action

_MOST_AT_ONCE = 4 * 1024 * 1024
_LONGEST_LINE = 64 * 1024
_LONGEST_CONTEXT = 1024


def watched_file(file: Any, checker: Checker) -> Any:
    """Return what the tool's caller gets in place of an open file.

    A small file that can be rewound is checked now. The result is the file itself if it may pass as it is,
    or else a file in memory with the checked content. Any other file gets a proxy that checks what is read.
    """
    content = _peek(file)
    if content is None:
        return _WatchedFile(file, checker)
    decision = checker.decide(content)
    if decision.content is content:
        return file
    new: Any = decision.reason if decision.action is Action.BLOCK else decision.content
    file.close()  # the caller will close only the file that takes its place
    if isinstance(content, bytes) and isinstance(new, str):
        new = new.encode()
    replacement = io.StringIO(new) if isinstance(content, str) else io.BytesIO(new)
    vars(replacement)["name"] = getattr(file, "name", None)
    return replacement


def _peek(file: Any) -> Any:
    """Return the rest of a file and keep its position, or None for a pipe, a response or a large file."""
    try:
        if not file.seekable():
            return None
        position = file.tell()
    except (OSError, ValueError):  # a text file that is being iterated cannot tell its position
        return None
    try:
        content = file.read(_MOST_AT_ONCE)
        return None if file.read(1) else content
    except (OSError, ValueError):  # the caller will meet the same error when it reads
        return None
    finally:
        file.seek(position)


class _WatchedFile(wrapt.BaseObjectProxy):  # type: ignore[type-arg]
    """A proxy that checks what is read. It reads on to the end of the line, so that no value is cut in two.

    From a pipe it reads only what has arrived. The start of that line is then checked again with its rest.
    The attributes start with `_self_`, so that wrapt keeps them on the proxy and not on the file.
    """

    def __init__(self, file: Any, checker: Checker) -> None:
        super().__init__(file)
        self._self_checker = checker
        self._self_buffer: _WatchedFile | None = None
        empty = file.read(0)
        self._self_ready = empty
        """The text or bytes that have been checked, but not yet handed out."""
        self._self_newline = "\n" if isinstance(empty, str) else b"\n"
        self._self_headings = empty
        """The lines that name the columns, while a table is being read."""
        self._self_open_line = empty
        """The end of the checked text, if that stops in the middle of a line."""
        self._self_is_pipe = is_pipe(file)

    @property
    def buffer(self) -> Any:
        if self._self_buffer is None:
            self._self_buffer = _WatchedFile(self.__wrapped__.buffer, self._self_checker)
        return self._self_buffer

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __enter__(self) -> Any:
        self.__wrapped__.__enter__()
        return self

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    def read(self, size: int | None = -1) -> Any:
        if size is None or size < 0:
            self._check(self.__wrapped__.read())
            return self._take(len(self._self_ready))
        while len(self._self_ready) < size and (piece := self.__wrapped__.read(size - len(self._self_ready))):
            self._check_to_end_of_line(piece)
            if self._self_is_pipe and self._self_ready:  # a second read might block
                break
        return self._take(size)

    def read1(self, size: int = -1) -> Any:
        size = io.DEFAULT_BUFFER_SIZE if size < 0 else size
        if not self._self_is_pipe:
            return self.readline(size)
        if not self._self_ready:
            self._check_to_end_of_line(getattr(self.__wrapped__, "read1", self.__wrapped__.read)(size))
        return self._take(size)

    def readall(self) -> Any:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readline(self, size: int | None = -1) -> Any:
        if self._self_newline not in self._self_ready:
            if size is None or size < 0 or not self._self_is_pipe:
                self._check(self.__wrapped__.readline())
            elif size > len(self._self_ready):
                self._check_to_end_of_line(self.__wrapped__.readline(size - len(self._self_ready)))
        end = self._self_ready.find(self._self_newline) + 1 or len(self._self_ready)
        return self._take(end if size is None or size < 0 else min(size, end))

    def readlines(self, hint: int | None = -1) -> list[Any]:
        data = self.read(hint) + self.readline() if hint and hint > 0 else self.read()
        return list(io.StringIO(data) if isinstance(data, str) else io.BytesIO(data))

    def tell(self) -> int:
        return int(self.__wrapped__.tell()) - len(self._self_ready)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset, whence = self.tell() + offset, io.SEEK_SET
        position = int(self.__wrapped__.seek(offset, whence))
        self._self_ready = self._self_open_line = self._self_ready[:0]
        return position

    def _take(self, size: int) -> Any:
        taken, self._self_ready = self._self_ready[:size], self._self_ready[size:]
        return taken

    def _check_to_end_of_line(self, piece: Any) -> None:
        if not piece or piece.endswith(self._self_newline):
            self._check(piece)
        elif self._self_is_pipe:
            self._check(piece + waiting_part_of_line(self.__wrapped__, self._self_newline, _LONGEST_LINE))
        else:
            self._check(piece + self.__wrapped__.readline(_LONGEST_LINE))

    def _check(self, piece: Any) -> None:
        """Check a piece that was read, and add it to what is ready to be handed out.

        The headings and the open line are checked with it, as context, and are then taken off again.
        """
        if not piece:
            return
        headings = self._self_headings
        decision = self._self_checker.decide(headings + self._self_open_line + piece)
        if decision.action is Action.BLOCK:
            raise self._self_checker.run.stop(decision)
        self._self_headings = _open_headings(decision.content)
        checked = decision.content.split(self._self_newline, headings.count(self._self_newline))[-1]
        repeated = os.path.commonprefix([self._self_open_line, checked])  # noqa: RUF071 (these are not paths)
        self._self_ready += checked[len(repeated) :]
        if self._self_is_pipe:
            self._self_open_line = checked.rpartition(self._self_newline)[2][-_LONGEST_CONTEXT:]


def _open_headings(content: Any) -> Any:
    if isinstance(content, str):
        return tables.open_headings(content)
    return tables.open_headings(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
