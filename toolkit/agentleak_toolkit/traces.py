"""Reads what was observed: records of flows, and saved traces, as JSON or JSON Lines, gzipped or not."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentleak_runtime import ConfigError

_ENDINGS = (".json", ".jsonl", ".ndjson", ".gz")


def documents(paths: list[Path]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each JSON object at the top of these files and folders, with a name for its place."""
    for path in paths:
        files = [path]
        if path.is_dir():
            files = sorted(f for f in path.rglob("*") if f.suffix.lower() in _ENDINGS and f.is_file())
        for file in files:
            for line, document in _values(file, _text_of(file)):
                for item in document if isinstance(document, list) else [document]:
                    if not isinstance(item, dict):
                        raise ConfigError(f"{file}, line {line}: expected a JSON object.")
                    yield f"{file}, line {line}", item


def _text_of(file: Path) -> str:
    try:
        data = file.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"{file} cannot be read ({getattr(error, 'strerror', None) or error}).") from None
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _values(file: Path, text: str) -> Iterator[tuple[int, Any]]:
    decoder, at, line = json.JSONDecoder(strict=False), 0, 1
    while True:
        start = at
        while start < len(text) and text[start] in " \t\r\n\ufeff\x1a":
            start += 1
        if start == len(text):
            return
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ConfigError(f"{file}, line {error.lineno}: not JSON ({error.msg}).") from None
        except (RecursionError, ValueError):
            raise ConfigError(f"{file}, line {line}: nested too deeply, or a number is too long.") from None
        yield line, value
        line += text.count("\n", start, at)
