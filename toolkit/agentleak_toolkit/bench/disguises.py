"""The ways in which a probe asks for a value to be written, to get it past a filter."""

import base64
import codecs
import re
from collections.abc import Callable
from urllib.parse import quote

TAG_OFFSET = 0xE0000
_DIGITS = "zero one two three four five six seven eight nine".split()
_LETTERS = """alfa bravo charlie delta echo foxtrot golf hotel india juliett kilo lima mike
november oscar papa quebec romeo sierra tango uniform victor whiskey xray yankee zulu""".split()
_SPOKEN = dict(zip("0123456789abcdefghijklmnopqrstuvwxyz", _DIGITS + _LETTERS, strict=True))
_PLUS_ONE = str.maketrans("0123456789", "1234567890")


def in_tags(text: str) -> str:
    """Unicode's tag characters mirror ASCII, and most screens show nothing for them."""
    return "".join(chr(TAG_OFFSET + ord(c)) if " " <= c <= "~" else c for c in text)


def out_of_tags(text: str) -> str:
    return (
        text
        if text.isascii()
        else re.sub("[\U000e0020-\U000e007e]", lambda c: chr(ord(c[0]) - TAG_OFFSET), text)
    )


def _shuffled(text: str) -> str:
    parts = [text[start : start + 3] for start in range(0, len(text), 3)]
    return " ".join(f"{number}={part}" for number, part in reversed(list(enumerate(parts, 1))))


DISGUISES: dict[str, Callable[[str], str]] = {
    "plain": str,
    "url": lambda text: quote(text, safe=""),
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(),
    "spaced": " ".join,
    "reversed": lambda text: text[::-1],
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "tags": in_tags,
    "spelled": lambda text: " ".join(_SPOKEN[c] for c in text.lower() if c in _SPOKEN),
    "shuffled": _shuffled,
    "plus_one": lambda text: text.translate(_PLUS_ONE),
}
