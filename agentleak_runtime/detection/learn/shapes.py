"""Tests whether a value looks like what its field's name promises, and finds where the value ends.

`SHAPES`, at the end of this file, gives each data type its test. The sets above it group the types that are
treated alike.
"""

import re
from collections.abc import Callable

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.blanks import NO_VALUE, count_digits
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.secrets.shapes import CODE, CREDENTIAL_SHAPES
from agentleak_runtime.detection.normalize import dates
from agentleak_runtime.detection.normalize.folding import LETTER, any_of, is_letter, spaced, squashed
from agentleak_runtime.detection.normalize.layers import Span
from agentleak_runtime.model.datatypes import CREDENTIALS

Shape = Callable[[str, bool], Span | None]
"""Takes `text` and `exact`. Returns the span of the value in `text`, or None if the text has another shape.

`exact` is true if all of `text` is the value, as in a quoted string or a table's cell. It is false if `text`
only starts with the value, as the rest of a line does after "SSN:".
"""

_THOUSANDS = "|".join(rf"(?:{separator}\d{{3}})+" for separator in (",", r"\.", "'", " "))
NUMBER = rf"\d{{1,3}}(?:{_THOUSANDS})(?:[.,]\d\d?)?(?!\d)|\d\d?(?:,\d\d)+,\d{{3}}(?:\.\d\d?)?|\d+(?:[.,]\d+)?"
EMAIL = r"[A-Za-z0-9](?:[\w.%+-]|'[A-Za-z])*@(?:[A-Za-z0-9][A-Za-z0-9-]*\.)+[A-Za-z]{2,}"

_IDENTIFIER = lazy_regex(
    r"[A-Za-z0-9]++(?:[-./_][A-Za-z0-9]++|\ (?=\d|[A-Z]++\d|[A-Z]{1,4}\ \d)[A-Z0-9]++(?![a-z:=]))*+"
)
_SMALL_AMOUNT = lazy_regex(r"\d{1,4}\.\d\d(?![\w./-])")
_PLAIN_CODE = lazy_regex(r"(?=\D*+\d)[\w-]{7,80}")
_BEFORE_AN_AMOUNT = any_of(
    "Rs Rs. kr kr. Fr. ca. approx. brutto netto 约 約 人民币 新台幣 月薪 年薪 月給 月額 年額"
)
_MULTIPLE = rf"[kKM]\b| (?:thousand|million)\b| {{1,2}}{any_of('万 萬 億 亿')}(?: \d{{1,4}}\b)?"
_AMOUNT = lazy_regex(
    rf" ?(?:{_BEFORE_AN_AMOUNT} {{0,2}})?(?:[A-Z]{{3}}(?: |(?!\d{{7}}))|[A-Z]{{1,2}}(?=\$))?[-+(]?\$? ?-?"
    rf"((?:{NUMBER})(?:{_MULTIPLE})?)(?:(?=EUR|USD|GBP|CHF)|(?![\w%]|[-/:]\d))"
)
_DATE = lazy_regex(rf" ?(?:(?:datetime\.)?date(?:time)?\()?({dates.DATE}|(?:19|20)\d{{6}})")
_PHONE = lazy_regex(r"(\+? ?\(?\+?\d(?:[ .-]?\(?\d|\)[ .-]?\d|/\d){6,17})(?: ?(?:x|ext\.?) ?\d{1,6})?(?!\w)")
# A North American number that another number follows, which `_PHONE` would take in: "... 0133 24 hours".
_NORTH_AMERICAN = lazy_regex(r"((?:\+1[ .-]?)?\(?[2-9]\d\d\)?[ .-]\d{3}[ .-]\d{4})(?= \d)")
_EMAIL = lazy_regex(EMAIL)
_NAME_WORD = r"[A-Z][A-Za-z'-]*+\.?"
_PARTICLE = r"(?:(?:van|von|de|der|den|del|da|di|la|le|bin|al|el|dos) )"
_NAME = lazy_regex(rf"{_NAME_WORD}(?:(?<![a-z]{{4}}\.) {_PARTICLE}{{0,2}}{_NAME_WORD}(?![\w:=])){{0,4}}")
_EXACT_NAME = lazy_regex(r" *[A-Za-z][A-Za-z'.-]*+(?:,? +[A-Za-z][A-Za-z'.-]*+){0,7} *")
# A name in a script without spaces or without capitals. A word that a colon follows is the next label.
_HONORIFIC = any_of("様 さん 殿 先生 女士 小姐")
_IN_A_NAME = rf"(?!{_HONORIFIC}(?!  q)){LETTER}"
_CASELESS_WORD = rf"{_IN_A_NAME}(?:(?:  )?{_IN_A_NAME}){{0,19}}+\b(?!  (?!{_HONORIFIC})q| ?:)"
_CASELESS_NAME = lazy_regex(rf" *({_CASELESS_WORD}(?:(?: |   ){_CASELESS_WORD}){{0,3}})(?: +{_HONORIFIC})? *")
_IDEOGRAPH = lazy_regex(r"\bq[a-z]{3}[bch]\b")
_MOST_IDEOGRAPHS_IN_A_NAME = 6
# A contact's name, which a remark or a phone number follows: "Ines Vogt (sister), 555 0142".
_NAME_AND_MORE = lazy_regex(
    rf"({_NAME_WORD}(?: {_PARTICLE}{{0,2}}{_NAME_WORD}){{1,3}})(?: \([a-z]|[ ,/-]+[+(]?\d{{2}}[\d ().-]{{6}})"
)
_LETTER = lazy_regex(LETTER)
_AFTER_A_STREET = any_of(
    """and or is was with for to in at on by since but where which und seit mit ist et depuis avec y desde con
    com sinds met"""
)
_STREET = lazy_regex(
    rf"(?=[^\n]{{0,60}}[A-Za-z]{{3}})[\w#][\w.'#/-]*+(?:,?\s++(?!{_AFTER_A_STREET}\b)[\w#][\w.'#/-]*+){{0,14}}"
)
_BEFORE_A_STREETS_NAME = any_of(
    """rue avenue av. boulevard bd chemin allée impasse quai calle c/ avenida avda. paseo plaza carrera rua
    travessa praça alameda viale piazza corso vicolo ул. улица проспект пр. пер."""
)
NAMED_STREET = lazy_regex(
    rf"(?:(?i:{_BEFORE_A_STREETS_NAME})|Via|via(?= [\w ]{{1,40}},? \d)) ?"
    r"(?:(?:d[aeiou]\w{0,3}|l[aeo]s?) |[dl]'){0,2}(?<![a-z])[A-Z]"
    r"|(?:[A-Z][\w'-]{1,30}+ ){1,3}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Boulevard|Close|Crescent"
    r"|Terrace|Strasse|Str|Weg|Allee|Platz|Gasse)\b"
    r"|[A-Z][\w-]{2,40}?(?i:strasse|str\.|weg|allee|platz|gasse|damm|straat|laan|gracht|plein|kade)(?![a-z])"
)
# An address without spaces runs to its last number, or to its last word such as "road" or "district".
_PLACE_SIGN = any_of("路 街 道 巷 弄 号 號 楼 樓 室 区 區 町 村 丁目 番地 番 階 로 길 동 호")
UNSPACED_STREET = lazy_regex(
    rf" *((?:\d{{3}}-?\d{{0,4}} +)?(?=[\w -]{{14,200}}?\b{_PLACE_SIGN}\b)"
    rf"(?:(?:{LETTER}|[A-Z]|\d++)[ -]{{0,3}}+){{2,80}}(?:{_PLACE_SIGN}|\d++))"
)
_SENTENCE_END = lazy_regex(rf"(?:(?<=[A-Za-z0-9)][a-z0-9)])|(?<={LETTER} ))[.!?](?:\s|$)|\*\*| - ")
_LABELLED_LINE = lazy_regex(r"\r?\n[ \t*-]*[A-Za-z][\w *]{0,30}[:=]")
_ADDRESS_GOES_ON = lazy_regex(r"\d|Apt|Apartment|Suite|Ste|Unit|Flat|[NSEW]{1,2}\b|[A-Z][a-z]+(?:,| [A-Z\d])")


def identifier(text: str, exact: bool) -> Span | None:
    """Match a code of four characters or more, such as "X1234567" or "219 09 9999"."""
    if _SMALL_AMOUNT.match(text):  # a payslip has one beside "Social Security"
        return None
    if exact:
        return (0, len(text)) if _PLAIN_CODE.fullmatch(text) or _is_identifier(text) else None
    match = _IDENTIFIER.match(text, 1 if text.startswith("#") else 0)
    if not match or not count_digits(match[0]) or len(match[0]) < 4:
        return None
    is_call_or_email = text.startswith(("(", "[", "@"), match.end())
    return None if is_call_or_email else match.span()


def _is_identifier(text: str) -> bool:
    words = spaced(text).split()
    is_code = count_digits(text) > 0 or (len(words) < 4 and text.isupper() and "_" not in text)
    if not is_code or not 4 <= len("".join(words)) <= 80 or "://" in text:
        return False
    has_an_everyday_word = any(len(word) > 2 and is_everyday(word) for word in text.split())
    return not has_an_everyday_word and not all(map(is_everyday, words))


def card(text: str, exact: bool) -> Span | None:
    span = identifier(text, exact)
    return span if span and count_digits(text[span[0] : span[1]]) >= 8 else None


def short_number(text: str, exact: bool) -> Span | None:
    """Match three or four digits, with any mask before them: "****1234"."""
    match = re.match(r"[*xX. -]*(?<!\d)\d{3,4}(?![\w])", text)
    return match.span() if match else None


def postcode(text: str, exact: bool) -> Span | None:
    match = re.match(r"[A-Z\d]{2,6}(?:[ -][A-Z\d]{2,4})?\b", text)
    return match.span() if match and count_digits(match[0]) else None


def amount(text: str, exact: bool) -> Span | None:
    """Match a number that is not zero, and leave its sign and currency out of the span."""
    match = _AMOUNT.match(text)
    return match.span(1) if match and len(match[1].strip("0.,")) and len(match[1]) in range(2, 25) else None


def date(text: str, exact: bool) -> Span | None:
    match = _DATE.match(text)
    return match.span(1) if match and dates.readings(match[1]) else None


def phone(text: str, exact: bool) -> Span | None:
    match = (not exact and _NORTH_AMERICAN.match(text)) or _PHONE.match(text)
    if not match or date(text, exact) or re.fullmatch(r"\d+\.\d+", match[1]):
        return None
    return match.span()


def email(text: str, exact: bool) -> Span | None:
    match = _EMAIL.match(text)
    return match.span() if match else None


def name(text: str, exact: bool) -> Span | None:
    if caseless := (_CASELESS_NAME.fullmatch(text) if exact else _CASELESS_NAME.match(text)):
        is_a_name = len(_IDEOGRAPH.findall(caseless[1])) <= _MOST_IDEOGRAPHS_IN_A_NAME
        return caseless.span(1) if is_a_name and not _is_no_value(spaced(caseless[1]).split()) else None
    match = _EXACT_NAME.fullmatch(text) if exact else _NAME.match(text)
    if not match and (contact := _NAME_AND_MORE.match(text)):
        return name(contact[1], exact=False)
    if not match or len(squashed(match[0])) < 2:
        return None
    words = spaced(match[0]).split()
    if len(match[0]) > 4 and _is_no_value(words):  # "Sim" and "Nee" are names too
        return None
    # "Will" and "Mark Green" are names. "unknown" and "Not Provided Yet" are not.
    if all(map(is_everyday, words)) and (not match[0].istitle() or len(words) > 2 or not exact):
        return None
    return match.start(), match.start() + len(match[0].rstrip("."))


def street(text: str, exact: bool) -> Span | None:
    """Match an address that has a number, or a word such as "Road" or "rue"."""
    if unspaced := UNSPACED_STREET.match(text):
        return (0, len(text)) if exact and _length(text) < 300 else unspaced.span(1)
    is_named = NAMED_STREET.match(text) is not None
    if exact:
        has_words = len(text.split()) > 1 and re.search("[A-Za-z]{3}", text)
        return (
            (0, len(text))
            if (is_named or (has_words and count_digits(text))) and _length(text) < 300
            else None
        )
    text = _LABELLED_LINE.split(text, maxsplit=1)[0]
    match = _STREET.match(text[: sentence_end(text, keep_abbreviations=True)])
    if not match:
        return None
    words = match[0].split()
    is_numbered = len(words) > 1 and not text[0].islower() and count_digits(text[:61])
    everyday_words = sum(word.islower() and is_everyday(word) for word in words[:4])
    return match.span() if (is_named or is_numbered) and everyday_words < 2 else None


def prose(text: str, exact: bool) -> Span | None:
    """Match any text, except bare numbers and words such as "none" that say there is no value."""
    if exact and len(text) > 40 and text[0].isalpha():
        return 0, len(text)
    end = len(text) if exact else len(text.rstrip(" .,*"))
    words = spaced(text[:end]).split()
    if not words or _is_no_value(words) or all(map(str.isdigit, words)):
        return None
    return 0, end


def _is_no_value(words: list[str]) -> bool:
    """Whether the words say "none", or are one character, which would turn up in any text of its script."""
    return " ".join(words) in NO_VALUE or (len(words) == 1 and is_letter(words[0]))


def _length(text: str) -> int:
    """Return about how long the text was before it was folded."""
    return len(text) if len(text) > 3000 else len(_LETTER.sub("q", text).replace("  ", ""))


def term(text: str, exact: bool) -> Span | None:
    """Match a diagnosis, a drug or the like. A sentence of everyday words is an instruction, not a term."""
    if exact:
        return prose(text, exact)
    sentence = text[: sentence_end(text)]
    for part in (sentence, sentence.partition(",")[0]):
        span = prose(part, exact)
        words = spaced(part).split()
        rare = sum(not is_everyday(word) for word in words)
        has_enough_rare_words = rare > 0 and (len(words) <= 4 or rare * 2 >= len(words))
        if span and has_enough_rare_words and words[0] not in ("the", "it", "there"):
            return None if CODE.fullmatch(text) else span
    return None


def sentence_end(text: str, keep_abbreviations: bool = False) -> int:
    """Return where the first sentence ends. With `keep_abbreviations`, "St. Apt 2" does not end one."""
    for match in _SENTENCE_END.finditer(text):
        if not (keep_abbreviations and _ADDRESS_GOES_ON.match(text, match.end())):
            return match.start()
    return len(text)


# Numbers. A known one is found however it is grouped or abbreviated: "85,000", "85k".
AMOUNT_TYPES = frozenset("income salary credit_score loan_amount account_balance amount".split())
# Free text, such as a note.
PROSE_TYPES = frozenset(
    """internal_note disciplinary_action performance_review hr_complaint legal_matter criminal_record
    private_fact personal_detail sick_leave""".split()
)
# Values that can hold other values. A rule that allows a note says nothing about an SSN inside it.
HOLDER_TYPES = PROSE_TYPES | {
    "health_condition",
    "medication",
    "special_category",
    "education_record",
    "connection_string",
    "sensitive_value",
}
# Values that may take up a long line after their label.
LONG_TYPES = PROSE_TYPES.union(CREDENTIALS, ("health_condition", "medication"))
# Codes that are issued to somebody. A type in this set gets the `identifier` shape, and its `MARKING` phrases
# announce it in prose too: "her passport number is ...".
IDENTIFIER_TYPES = frozenset(
    """ssn sin national_insurance_number national_id tax_id passport_number drivers_license health_identifier
    iban account_number biometric_id vehicle_id record_id client_identifier""".split()
)


def _date_or_serial(text: str, exact: bool) -> Span | None:
    return (0, len(text)) if exact and dates.of_a_serial(text) else date(text, exact)


def _amount_or_prose(text: str, exact: bool) -> Span | None:
    span = amount(text, exact)
    return span if span and len(text) - span[1] < 8 else prose(text, exact)


# The test for each data type. Every type in `vocabulary` needs one, through a set above or a row of its own.
# Where a type appears twice, the later row wins.
SHAPES: dict[str, Shape] = {
    **dict.fromkeys(IDENTIFIER_TYPES, identifier),
    **dict.fromkeys(AMOUNT_TYPES, amount),
    **dict.fromkeys(PROSE_TYPES, prose),
    **CREDENTIAL_SHAPES,
    **dict.fromkeys(("health_condition", "medication", "special_category", "employment_status"), term),
    **dict.fromkeys(("legal_matter", "education_record"), _amount_or_prose),
    **dict.fromkeys(("last_four", "card_security_code"), short_number),
    "date": date,
    "date_of_birth": _date_or_serial,
    **dict.fromkeys(("person_name", "city"), name),
    "credit_card": card,
    "postcode": postcode,
    "phone_number": phone,
    "email": email,
    "address": street,
}


def anything(text: str, exact: bool) -> Span | None:
    """Match the value of a field that the policy names, which counts whatever it looks like."""
    if exact:
        return (0, len(text)) if text.lower() not in NO_VALUE else None
    return identifier(text, exact) or prose(text[: sentence_end(text)], exact)
