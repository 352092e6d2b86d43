"""Dates in their usual written forms."""

import datetime

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.normalize.folding import any_of, fold, squashed

_MONTH_NAMES = (  # English, then French, German, Spanish, Italian, Portuguese, Dutch and Russian
    "january jan janvier janv januar jänner enero ene gennaio gen janeiro januari января",
    "february feb février févr fév februar febrero febbraio fevereiro februari февраля",
    "march mar mars märz maerz mrz marzo março maart mrt марта",
    "april apr avril avr abril abr aprile апреля",
    "may mai mayo maggio mag maio mei мая",
    "june jun juin juni junio giugno giu junho июня",
    "july jul juillet juil juli julio luglio lug julho июля",
    "august aug août agosto ago augustus августа",
    "september sept sep septembre septiembre settembre set setembro сентября",
    "october oct octobre oktober okt octubre ottobre ott outubro out октября",
    "november nov novembre noviembre novembro ноября",
    "december dec décembre dezember dez diciembre dic dicembre dezembro декабря",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in fold(names).split()}
_MONTH = rf"{any_of(' '.join(_MONTHS))}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|er|o)?"
# The year before the first of each Japanese era, which is named in full or by its initial, and of Taiwan's.
_ERA_NAMES = {
    "明治 M": 1867,
    "大正 T": 1911,
    "昭和 S": 1925,
    "平成 H": 1988,
    "令和 R": 2018,
    "民國 民国": 1911,
}
_ERAS = {squashed(fold(name)): year for names, year in _ERA_NAMES.items() for name in names.split()}
_ERA = any_of(" ".join(_ERA_NAMES))
_FIRST_YEAR = any_of("元")
_MONTH_SIGN = any_of("月 월")
_MONTH_AND_DAY = (
    rf"{any_of('年 년')} {{1,2}}\d\d? {{1,2}}{_MONTH_SIGN} {{1,2}}\d\d?(?: {{1,2}}{any_of('日 일')})?"
)
_YEAR = r"[12]\d\d\d"

# Valid in both `re` and RE2.
_GAP = r"(?:[\s_/-]{1,3})"
DATE = (
    rf"(?i:{_YEAR}[-/.]\d\d?[-/.]\d\d?"
    rf"|\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)"
    rf"|{_DAY}\.?{_GAP}?(?:day of |of |de )?{_MONTH},?{_GAP}?(?:del? )?(?:{_YEAR}|'?\d\d)"
    rf"|{_MONTH}{_GAP}?(?:the )?{_DAY}(?:,{_GAP}?|{_GAP})(?:{_YEAR}|'\d\d)"
    rf"|{_YEAR},?{_GAP}{_MONTH}{_GAP}{_DAY}"
    rf"|\d\d?\. \d\d?\. {_YEAR}"
    rf"|{_YEAR} {{1,2}}{_MONTH_AND_DAY}"
    rf"|(?-i:{_ERA}) {{0,2}}"
    rf"(?:(?:\d{{1,3}}|{_FIRST_YEAR}) {{1,2}}{_MONTH_AND_DAY}|\d\d?[./]\d\d?[./]\d\d?)"
    rf"|{_YEAR}, ?\d\d?, ?\d\d?)"
)
# The gate of `DATE` in a `Sieve`: a year, or what comes before a year of two digits.
GATE = (
    rf"{_YEAR}|'\d\d|\d[-/.]\d\d?[-/.]\d|(?i:{_MONTH_SIGN})"
    rf"|(?i:\d[a-z]*\.?{_GAP}?(?:day of |of |de )?[a-z]{{3,}}\.?,?{_GAP}?(?:del? )?\d\d)"
)

_PARTS = lazy_regex(r"\d+|[a-z]+")
_YEAR_OF_AN_ERA = lazy_regex(rf"({_ERA}) *(?:(\d+)|{_FIRST_YEAR})")
_COMPACT = lazy_regex(r"(19\d\d|20\d\d)(\d\d)(\d\d)")


def readings(text: str) -> list[datetime.date]:
    """Return every date that a match of `DATE` can mean. "01/02/03" has several."""
    if era := _YEAR_OF_AN_ERA.match(text):
        text = f"{_ERAS[squashed(era[1])] + int(era[2] or 1)}{text[era.end() :]}"
    compact = _COMPACT.fullmatch(text)
    parts = compact.groups() if compact else _PARTS.findall(text.lower())
    numbers = [part for part in parts if part.isdigit()]
    months = [_MONTHS[part] for part in parts if part in _MONTHS]
    if months and len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        orders = [(year, months[0], int(day))]
    elif len(numbers) != 3:
        return []
    elif len(numbers[0]) == 4:
        orders = [(numbers[0], int(numbers[1]), int(numbers[2]))]
    else:
        first, second = int(numbers[0]), int(numbers[1])
        orders = [(numbers[2], first, second), (numbers[2], second, first)]
    dates = []
    for year, month, day_number in orders:
        centuries = (1900, 2000) if len(year) == 2 else (0,)
        for century in centuries:
            try:
                dates.append(datetime.date(century + int(year), month, day_number))
            except (ValueError, OverflowError):
                continue
    return dates


def of_a_serial(text: str) -> list[datetime.date]:
    """Return the date that a spreadsheet stores as this number, if it is one from 1927 to 2036."""
    is_a_serial = len(text) == 5 and text.isdigit() and text[0] in "1234"
    return [datetime.date(1899, 12, 30) + datetime.timedelta(int(text))] if is_a_serial else []


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a match of `DATE` is not part of something longer, such as a version number."""
    before, after = text[max(0, start - 2) : start], text[end : end + 2]
    if before[-1:].isalnum() or (before[-1:] == "." and before[:1].isdigit()):
        return False
    if after[:1] in ("T", "."):
        return after[1:].isdigit() == (after[0] == "T")
    return not after[:1].isalnum()
