"""Reads statements in SWIFT's MT940 and MT942, and the parties to a payment in MT103.

The `mt940` package raises at the first line that it cannot read, and logs that line.
"""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.pieces import made_of
from agentleak_runtime.detection.formats.standards import lines
from agentleak_runtime.detection.formats.standards.fields import Field, Record

_FIRST_TAG = lazy_regex(r"(?<!\w):(?:20|25|6[01])[A-Z]?:")
_TAG = lazy_regex(r"(?m)^:(\d\d)[A-Z]?:(.*+(?:\n(?!:\d\d[A-Z]?:|-\}?$|```).++){0,9})")
_BALANCE = lazy_regex(r"[CD]\d{6}[A-Z]{3}(0*(\d+,\d*))")
_MOVEMENT = lazy_regex(r"\d{6}(?:\d{4})?R?[CD][A-Z]?(0*(\d+,\d*))")
# Banks divide the details of a payment in one of two ways: `?32name` in Germany, and `/NAME/name` elsewhere.
_NUMBERED = lazy_regex(r"\?\n?(\d\n?\d)([^?]*+)")
_CODE = lazy_regex(r"/(NAME|IBAN|REMI|ADDR|CNTP|BIC|TRTP|[EMP]REF|CSID|MARF|ORDP|BENM|PURP|ID)/")
_CODED_NAMES = {"NAME": "recipient", "IBAN": "iban", "REMI": "details", "ADDR": "street_address"}
_SEPA_CODE = lazy_regex(r"(?:SVWZ|[EKM]REF|CRED|DEBT|ABW[AE])\+")


def records(text: str) -> Iterator[Record]:
    yield (field for tag in _TAG.findall(lines.starting_at(_FIRST_TAG, text)) for field in _fields_of(*tag))


def _fields_of(tag: str, value: str) -> Iterator[Field]:
    if tag == "25":  # the account, which may have its bank before it and its currency after it
        account = value.partition("\n")[0].rpartition("/")[2].strip()
        yield "account_number", account[:-3] if account[-3:].isalpha() else account
    elif tag in ("60", "62", "64", "65") and (balance := _BALANCE.match(value)):
        yield "account_balance", made_of(balance[2].rstrip(","), [balance[1]])
    elif tag == "61" and (movement := _MOVEMENT.match(value)):
        yield "amount", made_of(movement[2].rstrip(","), [movement[1]])
    elif tag == "86":
        yield from _details(value)
    elif tag in ("50", "59"):
        yield from _party(value.split("\n"))


def _party(rows: list[str]) -> Iterator[Field]:
    """An account after a slash may come first, then the name and the address. Option F numbers the rows."""
    if rows[0].startswith("/"):
        yield "account_number", rows.pop(0).rpartition("/")[2]
    rows = [row[2:] if row[1:2] == "/" else row for row in rows]
    yield from zip(("recipient", "street_address"), rows, strict=False)


def _rejoined(subfields: list[str]) -> str:
    """A subfield or a line may end in the middle of a word."""
    return made_of("".join(subfields).replace("\n", ""), subfields)


def _details(text: str) -> Iterator[Field]:
    if numbered := {number.replace("\n", ""): part for number, part in _NUMBERED.findall(text)}:
        yield "account_number", _rejoined([numbered.get("31", "")])
        yield "recipient", _rejoined([numbered.get("32", ""), numbered.get("33", "")])
        purpose = _rejoined([part for number, part in numbered.items() if number[0] in "26"])
        yield from (("details", made_of(part, [purpose])) for part in _SEPA_CODE.split(purpose))
    elif len(coded := _CODE.split(text.replace("\n", ""))) > 1:
        for code, value in zip(coded[1::2], coded[2::2], strict=True):
            if code == "CNTP":  # the other party's account, bank and name
                yield from zip(("account_number", "bank_code", "recipient"), value.split("/"), strict=False)
            elif code in _CODED_NAMES:
                yield _CODED_NAMES[code], value.removeprefix("USTD").strip("/")
    else:
        yield from (("details", line) for line in text.split("\n"))
