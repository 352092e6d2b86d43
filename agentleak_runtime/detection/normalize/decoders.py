"""Takes disguises off a text: escapes, quoted-printable, base64, hex, digits as words, a middle initial."""

import binascii
from collections.abc import Iterator
from urllib.parse import unquote

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.normalize.folding import BARRIER, fold
from agentleak_runtime.detection.normalize.layers import Edit, Layer
from agentleak_runtime.detection.normalize.sieve import spans

MAX_NESTING = 3

_DIGITS = {w: str(d) for d, w in enumerate("zero one two three four five six seven eight nine".split())}
_DIGITS["oh"] = "0"
_DIGIT_WORD = rf"(?:{'|'.join(_DIGITS)})"
_SPOKEN_SEPARATORS = {"dash": "-", "hyphen": "-", "dot": ".", "point": "."}
_SPOKEN = lazy_regex(rf"(?i)({_DIGIT_WORD}|\d)[\s,]*|({'|'.join(_SPOKEN_SEPARATORS)}) *")

ESCAPES = (
    r"(?:%[0-9A-Fa-f]{2})+|&(?:#[0-9]{1,7};?|#[xX][0-9A-Fa-f]{1,6};|[A-Za-z]{2,12};)"
    r"|(?:\\u[0-9A-Fa-f]{4})+|\\U000[0-9A-Fa-f]{5}|(?:\\x[0-9A-Fa-f]{2})+|\\[nrt\\/\"']"
)
# What sets quoted-printable apart from the far more common `page=42`, `level=DEBUG` and `took=20ms`.
QUOTED_PRINTABLE = (
    r"[^=]=\r?\n|=[0-9A-F]{2}=[0-9A-F]{2}|=(?:2[CDE]|3D)"
    r"|(?:^|[^a-z])=[C-F][0-9A-F]|=[C-F][0-9A-F](?:[^A-Z]|$)"
    r"|=[24]0(?:[A-Z][a-z]|[A-Za-z]{3}|[A-Za-z]{1,2}[.=-]\w)"
)
# What sets base64 apart from a long word.
_UNLIKE_A_WORD = r"[a-z0-9][A-Z]|[A-Z]{4}[a-z0-9+/=]|[A-Z]{12}"
BASE64 = rf"(?:[\w+/-]{{60}}[\w+/-]*\r?\n)*[\w+/-]*(?:{_UNLIKE_A_WORD})[\w+/-]*(?:\r?\n[\w+/-]+=)?={{0,2}}"
MIDDLE_INITIAL = r"[a-z]( [A-Z]\.?) [A-Z][a-z']"
# Printable ASCII, or a UTF-8 sequence, five times over.
_HEX_CHARACTER = r"(?:[2-7][0-9a-f]|[c-e][0-9](?:[ :]?[89ab][0-9a-f])+)"
HEX = rf"(?i)[0-9a-f]*{_HEX_CHARACTER}(?:[ :]?{_HEX_CHARACTER}){{4}}(?:[ :]?[0-9a-f]{{2}})*"
DIGIT_WORDS = (
    rf"(?i)\b(?:\d+[ ,-]+)*{_DIGIT_WORD}"
    rf"(?:[\s,.-]+(?:(?:{'|'.join(_SPOKEN_SEPARATORS)}) )?(?:{_DIGIT_WORD}|\d+)){{2,}}\b"
)
SPOKEN_DIGITS = tuple(_DIGITS)
# Each pattern, with a simpler one that any text it matches also matches.
GATES = {
    ESCAPES: r"%[0-9A-Fa-f]{2}|&#|&\w+;|\\",
    QUOTED_PRINTABLE: QUOTED_PRINTABLE,
    BASE64: _UNLIKE_A_WORD,
    MIDDLE_INITIAL: MIDDLE_INITIAL,
    HEX: r"(?:[2-7][0-9a-fA-F][ :]?){3}|[c-eC-E]\d[ :]?[89abAB]",
}

_READABLE = lazy_regex(rb"(?:[\t\n\r -~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){3,}+")
_URL_SAFE = str.maketrans("-_", "+/", "\r\n=")
_PERCENT_CHARACTER = lazy_regex(r"(?i)%[0-9a-f]{2}(?:%[89ab][0-9a-f]){0,3}")
# A line that goes on in the next, or a character. A line may also end between the bytes of a character.
_QUOTED = lazy_regex(r"=(?<!==)\r?\n|=[0-9A-F]{2}(?:(?:=\r?\n)?=[89AB][0-9A-F]){0,3}")
_EMPTY_SETTING = lazy_regex(r"(?m)^[ \t#]*+(?:export )?[A-Za-z][\w.]*+ ?\Z")
_SINGLE_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def decoded(layer: Layer, data: bytes, present: list[str]) -> Iterator[Layer]:
    """Yield a layer for each disguise in this one. `present` are the patterns worth searching for."""

    def find(pattern: str) -> list[tuple[int, int]]:
        return spans(pattern, data) if pattern in present else []

    text = layer.text
    escapes = [part for start, end in find(ESCAPES) for part in _unescaped(text[start:end], start)]
    if escapes:
        yield layer.replacing("escapes", escapes)
    if QUOTED_PRINTABLE in present and (quoted := list(_unquoted(text))):
        yield layer.replacing("quoted-printable", quoted)
    if numbers := [(start, end, _digits(text[start:end])) for start, end in find(DIGIT_WORDS)]:
        yield layer.replacing("digits as words", numbers)
    if initials := [(start, end, "") for start, end in find(MIDDLE_INITIAL)]:
        yield layer.replacing(layer.spelling, initials)
    for spelling, pattern, decode in (("base64", BASE64, _from_base64), ("hex", HEX, _from_hex)):
        pieces, edits, size = [], [], 0
        for start, end in find(pattern):
            if inner := _readable(decode(text[start:end])):
                # Part of an encoded run cannot be replaced, so any match stands for the whole run.
                edits.append(Edit(size, size + len(inner), start, end))
                pieces.append(inner)
                size += len(inner) + len(BARRIER)
        if pieces:
            yield Layer(BARRIER.join(pieces), spelling, parent=layer, find_edits=edits.copy)


def _unescaped(escape: str, start: int) -> Iterator[tuple[int, int, str]]:
    """Yield the span and the folded replacement of each escape in a match of `ESCAPES`."""
    if escape[0] == "&":
        import html  # its table of entities is large, and few texts need it

        parts = [(escape, html.unescape(escape))]
    elif escape[0] == "%":
        parts = [(part, unquote(part)) for part in _PERCENT_CHARACTER.findall(escape)]
    elif escape[1] == "x":
        parts = [(escape, _lenient_utf8(bytes.fromhex(escape.replace("\\x", ""))))]
    elif escape[1] == "u":
        parts = [(escape, bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace"))]
    elif escape[1] == "U":
        parts = [(escape, chr(int(escape[2:], 16)))]
    else:
        parts = [(escape, _SINGLE_ESCAPES.get(escape[1], escape[1]))]
    for old, new in parts:
        if new != old:
            yield start, start + len(old), fold(new).replace("\0", " ")
        start += len(old)


def _unquoted(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the span and the folded replacement of each escape of quoted-printable."""
    for escape in _QUOTED.finditer(text):
        start, end = escape.span()
        if character := binascii.a2b_qp(escape[0]):
            yield start, end, fold(_lenient_utf8(character)).replace("\0", " ")
        elif not _EMPTY_SETTING.search(text, max(0, start - 60), start):  # `PASSWORD=` ends its line
            yield start, end, ""


def _lenient_utf8(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _digits(words: str) -> str:
    return _SPOKEN.sub(
        lambda m: _DIGITS.get(m[1].lower(), m[1]) if m[1] else _SPOKEN_SEPARATORS[m[2].lower()], words
    )


def _from_base64(run: str) -> list[bytes]:
    """Decode the run from each of its four possible starts, since other text may be joined to it."""
    if len(run) < 7 or (run.isupper() and not run.rstrip("=").isalnum()):  # such as ORDER_7F3A
        return []
    run = run.translate(_URL_SAFE)
    starts = [run[skip:] for skip in range(4)]
    return [binascii.a2b_base64((s[:-1] if len(s) % 4 == 1 else s) + "==") for s in starts]


def _from_hex(run: str) -> list[bytes]:
    digits = run.replace(" ", "").replace(":", "")
    return [bytes.fromhex(s[: len(s) // 2 * 2]) for s in (digits, digits[1:])]


def _readable(readings: list[bytes]) -> str:
    """Return the stretches of text in decoded bytes, except short ones that binary data has by chance."""
    stretches = [
        fold(stretch.decode(errors="replace"))
        for data in readings
        for stretch in _READABLE.findall(data)
        if len(stretch) >= max(4, min(12, len(data) * 0.6))
    ]
    return BARRIER.join(stretches)
