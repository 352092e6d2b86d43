"""Checks what a pattern matched, by checksums, numbering plans and the words nearby.

A validator takes the text and the span of a match, and yields the spans that are real values.
"""

import importlib
import ipaddress
import re
from collections.abc import Callable, Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.blanks import count_digits, is_blank
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.normalize.folding import spaced
from agentleak_runtime.detection.normalize.layers import Span

Validator = Callable[[str, int, int], Iterator[Span]]

_NOT_PERSONAL = lazy_regex(
    r"(?i)(?:\b|_)(?:(?:order|invoice|tracking|sku|isbn|ean|upc|imei|barcode|serial|parcel|build|version|timestamp)"
    r"[ _-]?(?:id|number|no|num|code|ref)?"
    r"|(?:ticket|part|item|product|shipment|trace|span|request|transaction|batch|message)"
    r"[ _-]?(?:id|number|no|num|code|ref))"
    r"\W{0,6}(?:is )?\Z"
)
_VERSION = lazy_regex(
    r"(?i)(?:\bv|version\w*|\bver|release|build|firmware|section|spec\w*|oid|identifier"
    r"|upgrade\w* (?:to|from))\W{0,6}\Z"
    r"|(?:==|>=|~=|\w/|\w-)\Z"
)
_NOT_A_STREET = lazy_regex(
    r"\d S\.? Ct|(?:District|Supreme|Circuit|High|Appeals|County|Federal|Family|Tax|Crown) C(?:our)?t\b"
    r"|(?:Hard|Flash|Disk|Wheel|State|Google|Test) Drive|\b[Tt]op \d"
)
# "logo@2x.png" and "getty@tty1.service" are files.
_FILE_EXTENSIONS = frozenset("png jpg jpeg gif svg webp js css service".split())
_URL_USER = lazy_regex(r"://[^\s/:]*:\Z")
_CARD = lazy_regex(
    r"4\d{15}(?:\d{3})?|4\d{12}|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}"
    r"|(?:6\d|35|81)\d{14,17}|3[0689]\d{12}|(?:2131|1800)\d{11}"
)
_CARD_GROUPS = ((4, 4, 4, 4), (4, 4, 4, 4, 3), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 2), (6, 13))
_FOURS = lazy_regex(r"(?: \d{4}(?!\d)){1,8}")
_SINGAPOREAN_SERIES = {
    "S": (0, "JZIHGFEDCBA"),
    "T": (4, "JZIHGFEDCBA"),
    "F": (0, "XWUTRQPNMLK"),
    "G": (4, "XWUTRQPNMLK"),
    "M": (3, "XWUTRQPNJLK"),
}
_PRIVATE_NETWORKS = [
    ipaddress.ip_network(network)
    for network in (
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "224.0.0.0/3",
        "fc00::/7",
    )
]


def alone(text: str, start: int, end: int) -> bool:
    """Whether the span is not part of a longer word, number or id."""
    before, after = text[max(0, start - 2) : start], text[end : end + 2]
    if before[-1:].isalnum() or after[:1].isalnum():
        return False
    joined_before = len(before) == 2 and before[1] in ".-" and before[0].isdigit()
    return not joined_before and not (after[:1] in (".", "-") and after[1:].isdigit())


def _named_as_something_else(text: str, start: int) -> bool:
    return _NOT_PERSONAL.search(text, max(0, start - 32), start) is not None


def standing_alone(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept a match unless it is part of something longer, a mask, or labelled as an order or the like."""
    if (
        alone(text, start, end)
        and not _named_as_something_else(text, start)
        and not is_blank(text[start:end])
    ):
        yield start, end


def checksum(module: str) -> Validator:
    """Make a validator from a module of python-stdnum, such as "es.dni", which loads at the first match."""

    def validate(text: str, start: int, end: int) -> Iterator[Span]:
        if importlib.import_module(f"stdnum.{module}").is_valid(text[start:end]):
            yield from standing_alone(text, start, end)

    return validate


def singaporean_id(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept an NRIC or a FIN by its check letter. python-stdnum has no module for them."""
    offset, letters = _SINGAPOREAN_SERIES[text[start]]
    total = sum(
        int(digit) * weight
        for digit, weight in zip(text[start + 1 : end - 1], (2, 7, 6, 5, 4, 3, 2), strict=True)
    )
    if letters[(offset + total) % 11] == text[end - 1]:
        yield from standing_alone(text, start, end)


def _luhn(digits: str) -> bool:
    doubled = ("0246813579"[int(digit)] for digit in digits[-2::-2])
    return sum(map(int, [*digits[::-2], *doubled])) % 10 == 0


def cards(text: str, start: int, end: int) -> Iterator[Span]:
    """Find the card numbers in a run of digit groups, which may hold several, or other numbers too."""
    groups = [match.span() for match in re.compile(r"\d+").finditer(text, start, end)]
    first = 0
    while first < len(groups):
        sizes = tuple(b - a for a, b in groups[first : first + 5])
        counts = [1] if sizes[0] > 11 else [len(g) for g in _CARD_GROUPS if sizes[: len(g)] == g]
        for count in counts:
            span = groups[first][0], groups[first + count - 1][1]
            digits = "".join(text[a:b] for a, b in groups[first : first + count])
            is_card = _is_a_card(digits) and not _in_an_id(text, *span) and not _in_a_series(text, *span)
            if is_card and any(standing_alone(text, *span)):
                yield span
                first += count - 1
                break
        first += 1


def _is_a_card(digits: str) -> bool:
    return _CARD.fullmatch(digits) is not None and _luhn(digits)


def _in_a_series(text: str, start: int, end: int) -> bool:
    """Whether groups of four digits stand on a line with many more, which are no cards themselves.

    One in thirty of such numbers passes for a card. A real one may have a mistyped one beside it.
    """
    if text[start + 4] != " ":
        return False
    before = _FOURS.match(text[max(0, start - 48) : start][::-1])
    after = _FOURS.match(text, end, end + 48)
    sides = [before[0][::-1].split() if before else [], after[0].split() if after else []]
    fours = (groups[at : at + 4] for groups in sides for at in range(0, len(groups), 4))
    return sum(len(groups) for groups in fours if not _is_a_card("".join(groups))) > 4


def _in_an_id(text: str, start: int, end: int) -> bool:
    """Whether the digits are part of a UUID, or of a tool call's id."""
    if text[start:end].isdigit() and re.search(r"\bcall_\Z", text[max(0, start - 6) : start]):
        return True
    return re.search(r"[0-9a-f]{4}-\Z", text[max(0, start - 5) : start]) is not None or (
        re.match(r"-[0-9a-f]{4}", text[end : end + 5]) is not None
    )


def iban(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept a valid IBAN. Its last group may really be the next word, so try without that too."""
    while end - start >= 15:
        compact = re.sub("[ -]", "", text[start:end])
        if int("".join(str(int(c, 36)) for c in compact[4:] + compact[:4])) % 97 == 1:
            from stdnum import iban as registry

            if registry.is_valid(compact, check_country=False):
                yield start, end
                return
        end = max(text.rfind(" ", start, end), text.rfind("-", start, end))


def international_phone(text: str, start: int, end: int) -> Iterator[Span]:
    if text[start - 1 : start].isalnum() or re.fullmatch(r"\+\d+\.\d+", text[start:end]):
        return
    while count_digits(text[start:end]) >= 8:
        if _is_possible_phone(text[start:end]) and not text[end : end + 1].isalnum():
            yield start, end
            return
        end = text.rfind(" ", start, end)  # a number that follows may have been taken in
        if end < 0:
            return


def _is_possible_phone(written: str) -> bool:
    import phonenumbers  # slow to load, and most processes never see an international number

    try:
        number = phonenumbers.parse(written)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE


def national_phone(text: str, start: int, end: int) -> Iterator[Span]:
    in_a_row_of_numbers = (
        text[max(0, start - 2) : start].strip().isdigit() or text[end : end + 2].strip().isdigit()
    )
    if count_digits(text[start:end]) in (10, 11) and not in_a_row_of_numbers:
        yield from standing_alone(text, start, end)


def email(text: str, start: int, end: int) -> Iterator[Span]:
    local, _, host = text[start:end].rpartition("@")
    is_file = host.rpartition(".")[2].lower() in _FILE_EXTENSIONS
    # The "n" of "\n" is not part of the address. The layer with the escapes decoded finds the right span.
    is_after_escape = text[start - 1 : start + 1] in ("\\n", "\\r", "\\t")
    is_call = text[end : end + 1] == "(" and not host.endswith((".com", ".org", ".net", ".edu", ".gov"))
    is_in_url = _URL_USER.search(text, max(0, start - 64), start)
    if not (is_file or is_after_escape or is_call or is_in_url or local == "git"):
        yield start, end


def spoken_email(text: str, start: int, end: int) -> Iterator[Span]:
    """Reject prose such as "look at example dot com", where an everyday word stands before "at"."""
    written = text[start:end]
    local = re.split(r"(?i) ?[\[({<]at[\])}>]| at ", written)[0]
    if re.search(r"(?i)[\[({<]at", written) or not is_everyday(local.lower()):
        yield start, end


def public_ip(text: str, start: int, end: int) -> Iterator[Span]:
    written = text[start:end]
    try:
        address = ipaddress.ip_address(written)
    except ValueError:
        return
    if (
        text.startswith("0/", end - 1)
        or address.is_loopback
        or address.is_link_local
        or any(address in n for n in _PRIVATE_NETWORKS)
    ):
        return
    if address.version == 6:
        if len(spaced(written).split()) > 2 and len(written) > 10 and not text[start - 1 : start].isalnum():
            yield start, end
    elif (
        len(written) > 8 and alone(text, start, end) and not _VERSION.search(text, max(0, start - 24), start)
    ):
        yield start, end


def mac(text: str, start: int, end: int) -> Iterator[Span]:
    longer = re.search(r"\b\w\w[:-]\Z", text[max(0, start - 4) : start]) or re.match(
        r"[:-]\w\w", text[end : end + 3]
    )
    if not longer and len(set(spaced(text[start:end]).split())) > 1:
        yield start, end


def dotted_mac(text: str, start: int, end: int) -> Iterator[Span]:
    if not text[start:end].replace(".", "").isdigit():
        yield from standing_alone(text, start, end)


def street(text: str, start: int, end: int) -> Iterator[Span]:
    if not text[start - 1 : start].isalnum():
        yield start, end


def english_street(text: str, start: int, end: int) -> Iterator[Span]:
    if not _NOT_A_STREET.search(text, max(0, start - 4), end):
        yield from street(text, start, end)
