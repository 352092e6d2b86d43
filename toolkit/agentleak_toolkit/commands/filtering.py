"""Redacts text on its way through a pipe."""

import codecs
import json
import select
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from agentleak_runtime import AgentLeakError, ConfigError, Session
from agentleak_runtime.detection import tables
from agentleak_runtime.model.events import Channel, Handling, new_event

_BLOCK, _PAUSE_SECONDS = 8 << 20, 0.25
_LONGEST_KEY = 16384
_BYTE_ORDER_MARK = "\ufeff"
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"%PDF", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


def redact(session: Session, source: Any, out: IO[bytes]) -> None:
    """Copy `source` to `out` in the same encoding. Every byte outside a redacted value is kept."""
    blocks = _blocks(source)
    start, is_last = next(blocks)
    if start.startswith(_PACKED):
        raise ConfigError("the input is compressed or binary, so nothing would be found. Unpack it first.")
    encoding = _encoding_of(start)
    headings = ""
    for text in _whole_lines(chain([(start, is_last)], blocks), encoding):
        body = text.removeprefix(_BYTE_ORDER_MARK)
        mark = text.removesuffix(body)
        # A table's later rows mean nothing without its headings.
        checked = _clean(session, headings + body)
        safe = checked.split("\n", headings.count("\n"))[-1]
        out.write((mark + safe).encode(encoding, "surrogateescape"))
        out.flush()
        headings = tables.open_headings(checked)


def _encoding_of(start: bytes) -> str:
    """Return a codec that treats a byte order mark as a character, so that the mark is copied too."""
    encoding = json.detect_encoding(start)
    if encoding in ("utf-16", "utf-32"):
        return f"{encoding}-le" if start.startswith(codecs.BOM_UTF16_LE) else f"{encoding}-be"
    return encoding.removesuffix("-sig")


def _whole_lines(blocks: Iterable[tuple[bytes, bool]], encoding: str) -> Iterator[str]:
    """Decode the blocks, and yield pieces that can be redacted one at a time."""
    # A log may hold bytes that are not UTF-8. They are not interpreted, and come out as they went in.
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape" if encoding == "utf-8" else "strict")
    held = ""
    for data, is_last in blocks:
        try:
            text = held + decoder.decode(data, is_last)
        except UnicodeDecodeError:
            raise ConfigError(f"the input is not valid {encoding.upper()} text. Save it as UTF-8.") from None
        cut = len(text) if is_last else _safe_cut(text)
        held = text[cut:]
        if len(held) > 4 * _BLOCK:
            raise ConfigError("a line is longer than 32 MB. Split the input into lines.")
        if cut:
            yield text[:cut]


def _safe_cut(text: str) -> int:
    """Return the end of the last whole line that is not inside an unfinished private key."""
    cut = text.rfind("\n") + 1
    key = text.rfind("-----BEGIN", 0, cut)
    if key > text.rfind("-----END", 0, cut) and len(text) - key < _LONGEST_KEY:
        return text.rfind("\n", 0, key) + 1
    return cut


def _clean(session: Session, text: str) -> str:
    # The text is first read as a source, so that the session learns the values that a record labels.
    as_a_source = new_event(Channel.TOOL_RESPONSE, text, "input", handling=Handling.LEARN_ONLY)
    decision = session.core.judge(as_a_source, recorded=False)
    if not decision.error:
        decision = session.check(Channel.LOG, text, target="output")
    if decision.error:
        raise AgentLeakError(decision.reason)
    return str(decision.content)


def _blocks(source: Any) -> Iterator[tuple[bytes, bool]]:
    """Yield what arrives without a pause, and whether it is the last. A document is thus read whole."""
    block = bytearray()
    while data := source.read1(_BLOCK):
        block += data
        if len(block) >= _BLOCK or not _has_more(source):
            yield bytes(block), False
            block.clear()
    yield bytes(block), True


def _has_more(source: Any) -> bool:
    try:
        return bool(select.select([source], [], [], _PAUSE_SECONDS)[0])
    except (OSError, ValueError):  # it cannot be waited on, so it is read to its end
        return True
