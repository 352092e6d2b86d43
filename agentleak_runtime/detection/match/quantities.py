"""Tells when a number that equals a known amount is plainly another quantity, such as a timeout."""

import re

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.normalize.folding import BARRIER

MONEY = lazy_regex(
    r"(?i)salar|income|wage|earn|balanc|saving|loan|mortgage|debt|credit|bonus|compensation|gehalt|sueldo"
    r"|(?<![a-z])(?:pay|paid|makes?|making|owes?|worth|(?:a|per) (?:year|month|annum))(?![a-z])"
)
"""Words that show an amount to be somebody's money."""

_QUANTITIES = frozenset(
    """timeout ttl delay interval duration sleep wait expires expiry deadline backoff ms millis milliseconds
    seconds secs token tokens port limit offset rows lines results items records size length len bytes chars
    width height depth count retries attempts iterations iter steps epochs samples seed batch chunk buffer
    capacity connections workers threads version rfc iso page pid uid gid bitrate baud""".split()
)
_LINKS = frozenset("of to is at in max min maximum minimum".split())
_YEARS = frozenset("year fy since until in".split())
_UNIT = lazy_regex(
    r"(?i)[ -](?:ms|(?:milli|micro)?seconds?|secs?|minutes|hours|tokens?|context|rows?|lines|records|results"
    r"|items|entries|requests|iterations|steps|samples|[kmg]i?b|bytes|characters|chars|words|pixels|px|k?hz"
    r"|rpm|km|miles?|met(?:er|re)s|feet|kg|btu|mah|kwh|people|users|residents|inhabitants|followers|views)\b"
)
# The label may be a key, which is a leaf of its own. Anything else on an earlier line is no label.
_BEFORE_A_VALUE = " \t\"':=("
_CLAUSE_END = lazy_regex(r"[,;&\n]|\. ")
_WORD = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HOST = lazy_regex(r"(?:localhost|\d\.\d{1,3}|//[\w.-]+):\Z")
_REACH = 48


def is_another_quantity(text: str, start: int, end: int, whole: str) -> bool:
    """Whether a label or a unit shows that the number at this span is no money. `whole` is its digits.

    An amount with more than three significant digits is too unlikely a coincidence, unless it is short.
    """
    if len(whole) > 4 and len(whole.rstrip("0")) > 3:
        return False
    before = text[max(0, start - _REACH) : start]
    label = _CLAUSE_END.split(before.removesuffix(BARRIER))[-1].rstrip(_BEFORE_A_VALUE)
    is_a_setting = before.rstrip(" \t\"'").endswith(("=", ":", "(", BARRIER))
    if label.endswith("$") or MONEY.search(label if is_a_setting else before.rpartition(". ")[2]):
        return False
    if _UNIT.match(text, end) or _HOST.search(before):
        return True
    if not label[-1:].isalpha() or re.search("[,.' ]", text[start:end]):  # a setting is not grouped
        return False
    words = [word.lower() for word in _WORD.findall(label)]
    if len(whole) == 4 and whole.startswith(("19", "20")) and words[-1] in _YEARS:
        return True
    return next((word for word in reversed(words) if word not in _LINKS), "") in _QUANTITIES
