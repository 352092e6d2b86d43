"""The JSON objects in files: JSON, JSON Lines or a list, gzipped or not. One is in memory at a time."""

import codecs
import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from agentleak_runtime import ConfigError

_NO_TRACES = (".md", ".html", ".yaml", ".yml", ".png", ".py")
_CHUNK, _LARGEST = 1 << 18, 1 << 29
_GAP = re.compile(r"[\s\ufeff\x1a\x1e]*")


def _as_windows_text(error: Any) -> tuple[str, int]:
    """Replacing a byte that is not UTF-8 would break a name in two."""
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("agentleak_cp1252", _as_windows_text)


def files_in(paths: list[Path]) -> list[Path]:
    """Nearly every file of a folder. One that is no trace is then refused, and not passed over."""
    files = []
    for path in paths:
        found = sorted(_inside(path, set())) if path.is_dir() else [path]
        if not found:
            raise ConfigError(f"{path} holds no file that could be a trace.")
        files += found
    return list({file.resolve(): file for file in files}.values())


def _inside(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    for path in (path for path in folder.iterdir() if not path.name.startswith(".")):
        if not path.is_dir():
            yield from [path] if path.suffix.lower() not in _NO_TRACES else []
        elif path.resolve() not in visited:
            yield from _inside(path, visited)


def objects_in(file: Path) -> Iterator[tuple[str, Any]]:
    """Each with a name for its place. `-` is standard input."""
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if str(file) == "-" else stack.enter_context(file.open("rb"))
            is_gzipped = hasattr(raw, "peek") and raw.peek(2).startswith(b"\x1f\x8b")
            values = _Values(stack.enter_context(gzip.open(raw)) if is_gzipped else raw)
            yield from ((f"{file}, line {line}", value) for line, value in values)
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"{file} cannot be read ({getattr(error, 'strerror', None) or error}).") from None
    except ConfigError as error:
        raise ConfigError(f"{file}, {error}") from None


class _Values:
    def __init__(self, source: IO[bytes] | gzip.GzipFile) -> None:
        self._source, start = source, source.read(4)
        self._decoder = codecs.getincrementaldecoder(encoding := json.detect_encoding(start))(
            "agentleak_cp1252" if encoding.startswith("utf-8") else "replace"
        )
        self._text, self._at, self._line = self._decoder.decode(start), 0, 1
        self._json = json.JSONDecoder(strict=False, object_pairs_hook=_keeping_repeats)

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        in_a_list = False
        while first := self._next_character():
            if first in ("]," if in_a_list else "["):
                in_a_list = first != "]"
                self._advance(self._at + 1)
            else:
                yield self._line, self._value()
        if in_a_list:
            raise ConfigError(f"line {self._line}: the list does not end. The file may have been cut short.")

    def _next_character(self) -> str:
        while True:
            gap = _GAP.match(self._text, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._json.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                line = self._line + self._text.count("\n", self._at, error.pos)
                may_go_on = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (may_go_on and self._read_more()):
                    raise ConfigError(f"line {line}: not JSON ({error.msg.removesuffix(' at')}).") from None
            except (RecursionError, ValueError):
                raise ConfigError(f"line {self._line}: nested too deeply, or a number is too long.") from None
            else:
                self._advance(end)
                return value

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Doubles what is held, so that parsing a large value again and again stays linear."""
        if (held := len(self._text) - self._at) > _LARGEST:
            raise ConfigError(f"line {self._line}: one value is over 512 MB. Export it as JSON Lines.")
        data = self._source.read(max(_CHUNK, held))
        self._text, self._at = self._text[self._at :] + self._decoder.decode(data, final=not data), 0
        return bool(data)


def _keeping_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A parser would drop the earlier of two equal keys, and with it what may have leaked."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        fields = {}
        for number, (key, value) in enumerate(pairs):
            fields[f"{key} {number}" if key in fields else key] = value
    return fields
