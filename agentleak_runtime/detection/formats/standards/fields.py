"""The fields that a standard's reader yields, and the conversions that several readers need."""

import binascii
from collections.abc import Iterable, Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.pieces import made_of

Field = tuple[str, str]
"""A name that the vocabulary knows, and a value. A field with an empty value is dropped."""
Record = Iterable[Field]

TEXT = ""
"""The name of free text, such as a mail's body. It is searched for values, and is not a value itself."""
PERSONAL: Field = ("person_id", "yes")
"""Says that a record is somebody's, where none of its other fields need say so. It is not learned itself."""

_NOT_BASE64 = lazy_regex(r"[^A-Za-z0-9+/]+")
_CONTROL = lazy_regex(r"[\x00-\x08\x0e-\x1a]")
_ENTITY = lazy_regex(r"&#?\w{1,10};")
_LINE_BREAK = lazy_regex(r"(?i)<(?:br|/p|/div|/tr|/li|/h\d)\b[^<>]*+>")
_CELL_END = lazy_regex(r"(?i)</t[dh]>")
_TAG = lazy_regex(r"<[^<>]*+>")


def joined(*parts: str, by: str = " ") -> str:
    return by.join(part.strip() for part in parts if part.strip())


def composed(*parts: str, by: str = " ") -> str:
    """Join parts that are each to be redacted in the source, if the whole is sensitive."""
    return made_of(joined(*parts, by=by), parts)


def person(*names: str) -> Field:
    """The given names come first."""
    return "full_name", composed(*names)


def birth(time: str) -> Field:
    """Return the date of a time that is written as 19840309120000."""
    return "date_of_birth", made_of(time[:8], [time]) if time[:8].isdigit() else time


def address(lines: Iterable[str], city: str, region: str, postcode: str) -> Iterator[Field]:
    street = composed(*lines, by=", ")
    if street:
        yield "street_address", made_of(joined(street, city, joined(region, postcode), by=", "), [street])
    yield "city", city
    yield "postcode", postcode


def contact(value: str) -> Field:
    """Return an e-mail address or a phone number, without the scheme that it has as a URI."""
    scheme, _, rest = value.partition(":")
    if scheme.lower() in ("tel", "fax", "mailto"):
        value = rest.partition(";")[0]
    return "email" if "@" in value else "phone", value


def from_base64(encoded: str) -> bytes:
    """Decode either alphabet, with or without padding, as far as the data goes."""
    digits = _NOT_BASE64.sub("", encoded.partition("=")[0].replace("-", "+").replace("_", "/"))
    return binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + "==")


def from_quoted_printable(encoded: str) -> bytes:
    return binascii.a2b_qp(encoded.encode(errors="replace"))


def as_text(data: bytes, charset: str = "") -> str:
    """Return the text in the bytes, or nothing if they are binary data such as an image."""
    try:
        text = data.decode(charset or "utf-8", "replace")
    except (LookupError, ValueError):  # the document names a character set that does not exist
        text = data.decode(errors="replace")
    return "" if text.startswith("%PDF") or _CONTROL.search(text) else text


def unescaped(markup: str) -> str:
    """Replace character references and HTML's entities. One that a document declares is left alone."""
    if "&" not in markup:
        return markup
    import html  # its table of entities is large

    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), markup)


def body(text: str) -> Iterator[Field]:
    """Yield a body or an attachment. HTML is also given as it is shown, since tags part labels and values."""
    yield TEXT, text
    if _LINE_BREAK.search(text):
        yield TEXT, unescaped(_TAG.sub("", _CELL_END.sub(" ", _LINE_BREAK.sub("\n", text))))
