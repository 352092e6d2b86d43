"""Reads transactions in Quicken's QIF, where the first character of a line says what the line holds."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards import lines
from agentleak_runtime.detection.formats.standards.fields import PERSONAL, Record

_HEADER = lazy_regex(r"(?i)!Type:(?:Bank|Cash|CCard|Invst|Oth [AL])")
_NAMES = {"T": "amount", "P": "payee", "M": "details", "A": "street_address"}


def records(text: str) -> Iterator[Record]:
    rows = lines.starting_at(_HEADER, text).split("\n")
    yield [PERSONAL, *((_NAMES[row[0]], row[1:]) for row in rows if row[:1] in _NAMES)]
