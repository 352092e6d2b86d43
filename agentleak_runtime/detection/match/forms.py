"""Works out a value's identity, and the spellings under which to look for it."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.match.spellings import (
    EXTENSION,
    GROUPED,
    TITLES,
    Abbreviated,
    Amount,
    Capitalised,
    NearCue,
    Phone,
    Surname,
    Words,
)
from agentleak_runtime.detection.normalize import dates
from agentleak_runtime.detection.normalize.folding import spaced, squashed
from agentleak_runtime.detection.values import Candidate

NAME_SUFFIXES = frozenset("jr sr ii iii iv md phd dds dvm esq rn".split())
STREET_WORDS = {
    "street": "st", "avenue": "ave", "road": "rd", "drive": "dr", "boulevard": "blvd", "lane": "ln",
    "court": "ct", "place": "pl", "north": "n", "south": "s", "east": "e", "west": "w", "suite": "ste",
    "apartment": "apt",
}  # fmt: skip
_STREET_WORDS_IN_FULL = {short: word for word, short in STREET_WORDS.items()}
UNITS = frozenset("flat apt apartment suite unit studio floor room box".split())
_MULTIPLES = {"k": 1000, "thousand": 1000, "m": 10**6, "million": 10**6}
# Words near which a common value of the type counts, beside the words of its field's name.
_EXTRA_CUES = {
    "credit_score": ("fico", "rating"),
    "last_four": ("ending", "ends", "card", "digits"),
    "medication": ("prescr", "taking", "takes"),
}

# A number with a leading zero is a code, and not an amount.
_AMOUNT = lazy_regex(rf"[-$ ]*+(?!0\d)({shapes.NUMBER}) ?(k|m|thousand|million)?", re.IGNORECASE)
_DATE = lazy_regex(rf"({dates.DATE})(?:[T ]\d\d:.*)?")
_DIALLED = lazy_regex(rf"(?i)[+(\d][\d ()+./-]*\d(?:{EXTENSION.pattern})?")
_THOUSANDS_OR_FRACTION = lazy_regex(r"[1-9]\d{0,2}\.\d{3}")
_MAY_BE_A_DATE = lazy_regex(r"\d[-/., ]")
_CODE_TYPES = shapes.IDENTIFIER_TYPES | {"credit_card"}
_TERMS = lazy_regex(
    r"[,;()]|: | (?:-|and|with|for|due to|secondary to) |(?i:[ -](?:positive|mellitus|stage \w+))\b"
    r"| (?=\d+ ?(?:mg|mcg|ml|g|units?)\b)"
)
_TERM_TYPES = frozenset({"health_condition", "medication", "education_record", "sick_leave"})
_SENTENCES = lazy_regex(r"[.;!?](?:\s+|$)|\n")
_MAY_BE_AMOUNTS = shapes.AMOUNT_TYPES | {"sensitive_value", "legal_matter", "education_record"}


@dataclass(slots=True, repr=False)
class Forms:
    """How a vault files a value, and what it searches for."""

    identity: str
    """The same for every spelling of the value."""
    spellings: list[Words]
    days: Sequence[datetime.date] = ()
    """For a date, every day that it can mean."""
    is_code: bool = False
    """An identifier long enough to be recognised when it is sent in pieces."""


def forms_of(candidate: Candidate, declared: bool) -> Forms:
    text, data_type = candidate.text, candidate.data_type
    words = spaced(text).split()
    key = "".join(words)
    if not key:
        return Forms(text, [])
    if not key.isalpha() and (forms := _forms_with_digits(candidate, words, key, declared)):
        return forms
    spellings = _other_spellings(text, words, data_type)
    if _is_common(words, key, data_type, declared):
        return Forms(key, _common_value_spellings(Words(key, text), candidate) + spellings)
    if len(words) == 1 and data_type in ("person_name", "city") and len(key) < 5 and not declared:
        return Forms(key, [Capitalised(key, text) if text[0].isupper() else Words(key, text)])
    return Forms(key, [Words(key, text), *spellings])


def _forms_with_digits(candidate: Candidate, words: list[str], key: str, declared: bool) -> Forms | None:
    """Return the forms of a date, a phone number, an amount or a code. Return None for anything else."""
    text, data_type = candidate.text, candidate.data_type
    if days := _days_of(text, words, data_type):
        return _date_forms(days, key, text)
    if data_type == "phone_number":
        if _DIALLED.fullmatch(text) and len(national := _national_number(text)) >= 7:
            return Forms(national, [Phone(national, text)], is_code=len(national) >= 8)
    elif data_type in _MAY_BE_AMOUNTS and len(key) < 20 and (number := _AMOUNT.fullmatch(text)):
        return _amount_forms(number, candidate, declared)
    if 8 <= len(key) <= 64 and "@" not in text and (" " not in text or data_type in _CODE_TYPES):
        return Forms(key, [Words(key, text)], is_code=True)
    return None


def _days_of(text: str, words: list[str], data_type: str) -> list[datetime.date]:
    """Return the days that a value can mean. A value of any type may be written as a date."""
    is_date = data_type in ("date", "date_of_birth")
    if not is_date and not (len(words) > 2 and _MAY_BE_A_DATE.search(text, 0, 20)):
        return []
    if dated := _DATE.fullmatch(text):
        return dates.readings(dated[1])
    return (dates.of_a_serial(text) or dates.readings(text)) if is_date else []


def _date_forms(days: list[datetime.date], key: str, text: str) -> Forms:
    """Return a date's spellings in digits, in each usual order. `Vault.find_dates` finds the others."""
    year, month, day = str(days[0].year), f"{days[0].month:02}", f"{days[0].day:02}"
    keys = {k: k for k in (year + month + day, month + day + year, day + month + year)} | {key: text}
    return Forms(f"date {days[0]}", [Words(*spelling) for spelling in keys.items()], days)


def _is_common(words: list[str], key: str, data_type: str, declared: bool) -> bool:
    """Whether the value is so short or ordinary that it would turn up by chance."""
    if declared or len(key) < 3:
        return len(key) < 3
    if key.isdigit():
        return len(key) < 5
    return len(words) < (2 if data_type == "person_name" else 4) and all(map(is_everyday, words))


def _common_value_spellings(inner: Words, candidate: Candidate) -> list[Words]:
    """Return the spellings of a value that would turn up by chance, and so needs more evidence."""
    if candidate.data_type == "personal_detail" and candidate.text.istitle() and " " in candidate.text:
        return [Capitalised(inner.key, inner.text)]  # "Green Street Capital"
    is_small = candidate.data_type == "amount" and len(inner.key) < 3
    if is_small or candidate.data_type in ("record_id", "personal_detail"):
        return []  # neither distinctive nor sensitive
    cues = candidate.cues or tuple(word[:6] for word in candidate.data_type.split("_") if len(word) > 2)
    return [NearCue(inner.key, inner.text, inner, cues + _EXTRA_CUES.get(candidate.data_type, ()))]


def _amount_forms(number: re.Match[str], candidate: Candidate, declared: bool) -> Forms:
    whole, cents = _whole_and_cents(number[1], (number[2] or "").lower())
    plain = Amount(whole, whole, cents)
    digits = len(whole) + (2 if cents else 0)
    is_common = digits < 3 if declared else digits < 4 or (digits == 4 and whole.endswith("00"))
    is_year = not declared and not cents and 1900 <= int(whole) <= 2100
    spellings: list[Words] = _common_value_spellings(plain, candidate) if is_common or is_year else [plain]
    if number[2]:  # as it was written, too
        written = f"{number[1].replace(',', '.')} {number[2].lower()}"
        spellings.append(Abbreviated(squashed(number[0]), written))
    if not cents and len(whole) > 4 and whole.endswith("00"):
        spellings += _abbreviations(int(whole))
    return Forms(f"amount {whole}.{cents}", spellings)


def whole_amount(text: str) -> int | None:
    """Return the whole part of an amount such as "$85,000.50" or "85k", or None if the text is no amount."""
    number = _AMOUNT.fullmatch(text) if len(text) < 30 else None
    return int(_whole_and_cents(number[1], (number[2] or "").lower())[0]) if number else None


def _abbreviations(amount: int) -> list[Abbreviated]:
    """Return the exact short forms of a round amount, such as "85 k" and "85 thousand"."""
    forms = [
        f"{amount / size:g} {word}"
        for word, size in _MULTIPLES.items()
        if size <= amount < size * 1000 and amount % (size // 100) == 0
    ]
    return [Abbreviated(squashed(form), form) for form in forms]


def _whole_and_cents(written: str, multiple: str) -> tuple[str, str]:
    whole, _, cents = written.partition(".")
    if not multiple and _THOUSANDS_OR_FRACTION.fullmatch(written):  # "85.000". Money has no third decimal.
        return whole + cents, ""
    if not (whole.isdigit() and (cents.isdigit() or not cents)):
        whole, cents = (written, "") if GROUPED.fullmatch(written) else re.split(r"[.,](?=\d+$)", written)
        whole = squashed(whole)
    if multiple:
        whole, _, cents = f"{Decimal(f'{whole}.{cents}0') * _MULTIPLES[multiple]:f}".partition(".")
    return whole.lstrip("0") or "0", cents.rstrip("0")


def _other_spellings(text: str, words: list[str], data_type: str) -> list[Words]:
    """Return the spellings that have other letters than the value itself, such as a part of it."""
    if data_type == "person_name":
        return _name_spellings(text, words)
    if len(words) == 1:
        return []
    others: list[str] = []
    if "@" in text and " " not in text:
        others = _spoken_emails(text)
    elif data_type == "address":
        others = _address_variants(text, words)
    elif len(words) > 4:  # one sentence of a note gives away as much as the note
        others = [part for part in _SENTENCES.split(text) if _is_telling(part, fewest_words=4)]
    if data_type in _TERM_TYPES:
        others += _terms_in(text)
    spellings = {
        key: Words(key, other.strip())
        for other in others
        if len(key := squashed(other)) > (2 if other.isupper() else 4)
    }
    spellings.pop("".join(words), None)
    return list(spellings.values())


def _spoken_emails(email: str) -> list[str]:
    local, _, host = email.rpartition("@")
    spoken = host.replace(".", " dot ")
    return [f"{local} at {host}", f"{local} at {spoken}", f"{local.replace('.', ' dot ')} at {spoken}"]


def _address_variants(text: str, words: list[str]) -> list[str]:
    """Return the address and its first one or two lines, each as written, abbreviated and in full."""
    lines = [spaced(line).split() for line in re.split(r"[,\n]| (?=Apt|Suite|Unit|#)", text)]
    first_two = [word for line in lines[:2] for word in line]
    variants = []
    for form in (words, *filter(_is_a_place, (lines[0], first_two))):
        variants.append(" ".join(form))
        for table in (STREET_WORDS, _STREET_WORDS_IN_FULL):
            variants.append(" ".join(table.get(word, word) for word in form))
    return variants


def _terms_in(text: str) -> list[str]:
    """Return the separate drugs or diagnoses in a value such as "metformin 500 mg, lisinopril"."""
    parts = _TERMS.split(text)
    return [part for part in parts if not part.strip()[:1].isdigit() and _is_telling(part, fewest_words=1)]


def _is_a_place(words: list[str]) -> bool:
    """Whether part of an address identifies a place. "Kabusring 6" does, and "Flat 8" does not."""
    return len(words) > 2 or (len(words) == 2 and words[0] not in UNITS and not all(map(str.isdigit, words)))


def _is_telling(part: str, fewest_words: int) -> bool:
    """Whether part of a value is long or unusual enough to give the value away."""
    words = spaced(part).split()
    return len(words) >= fewest_words and (len(words) > 7 or not all(map(is_everyday, words)))


def _name_spellings(text: str, words: list[str]) -> list[Words]:
    """Return the surname after a title, and the name in other orders or without its middle names."""
    family, comma, given = text.partition(",")
    if comma and squashed(given) not in NAME_SUFFIXES:
        words = spaced(f"{given} {family}").split()
    if len(words) == 2 and not comma and words[0] not in TITLES and words[1] not in NAME_SUFFIXES:
        return [Surname(words[1], words[1]), Words(words[1] + words[0], f"{words[1]} {words[0]}")]
    names = [word for word in words if word not in TITLES and word not in NAME_SUFFIXES]
    if not names:
        return []
    if len(words) == 1:  # an uncommon single name is found by itself, with or without a title
        return [Surname(names[0], names[0])] if is_everyday(names[0]) else []
    # A surname may have several words, as "Lindo-Marsh" and "van der Berg" do.
    surnames = [names[-count:] for count in range(1, max(2, min(len(names), 4)))]
    if len(names) > 2 and f"{names[-2]}-{names[-1]}" in text.lower():
        surnames.append([names[-2]])
    spellings: list[Words] = [Surname("".join(surname), " ".join(surname)) for surname in surnames]
    if len(names) > 1:
        orders = (names, [names[0], names[-1]], [names[-1], names[0]], [names[-1], *names[:-1]])
        forms = {"".join(order): " ".join(order) for order in orders}
        forms.pop(squashed(text), None)
        spellings += [Words(key, form) for key, form in forms.items()]
    return spellings


def _national_number(text: str) -> str:
    """Return a phone number's digits without its country code, trunk prefix or extension."""
    number = re.sub(r"\(0\)", "", EXTENSION.sub("", text))
    digits = re.sub(r"\D", "", number)
    if number.lstrip("( ").startswith(("+", "00")):
        digits = digits.lstrip("0")
        return digits[_country_code_length(digits) :].lstrip("0")
    return digits[1:] if len(digits) == 11 and digits[0] == "1" else digits.lstrip("0")


def _country_code_length(digits: str) -> int:
    if digits[:1] in "17":
        return 1
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE  # slow to load

    return 2 if int(digits[:2]) in COUNTRY_CODE_TO_REGION_CODE else 3
