"""Cuts a folded text into the pieces by which a call and a result are compared. Each has a key."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentleak_runtime.content.language.common_words import is_common
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection import STOP_WORDS, dates, is_everyday

PAIR, PHRASE, LONG_PHRASE = 2, 4, 7
"""The lengths, in words, of the phrases that are compared."""

_WORD = lazy_regex(r"[A-Za-z0-9]++")
_DATE = lazy_regex(rf"(?<![A-Za-z0-9])(?:{dates.DATE}|(?:19|20)\d\d[01]\d[0-3]\d)(?!\d)")
_NUMBER = lazy_regex(r"(?<![A-Za-z0-9])\d++(?:[.,']\d++){0,8}+(?![A-Za-z])")
_GROUPS = lazy_regex(r"(?<![\w.,])\d{1,6}+(?:[ -]\d{2,7}+){1,8}+(?:[.,]\d\d?\b)?")
_EMPTY_CENTS = lazy_regex(r"[.,]00?\Z|(?<=[.,]\d)0\Z")
_YEARS = lazy_regex(r"(?:19|20)\d\d(?:[ -](?:19|20)?\d\d)*+")
_NO_DIGIT = lazy_regex(r"\D")


class Piece(NamedTuple):
    key: str
    """The same for every spelling."""
    start: int
    end: int


def is_rare(word: str) -> bool:
    return len(word) > 2 and not (is_everyday(word) or word in STOP_WORDS or is_common(word))


def pieces_of(text: str) -> Iterator[Piece]:
    """Yield every piece that a result could hold too."""
    words = words_in(text)
    yield from words
    for length in (PAIR, PHRASE, LONG_PHRASE):
        yield from phrases_of(words, length)
    yield from dates_in(text)
    yield from numbers_in(text, fewest_digits=3)


def words_in(text: str) -> list[Piece]:
    return [Piece(word[0].lower(), *word.span()) for word in _WORD.finditer(text)]


def phrases_of(words: Sequence[Piece], length: int) -> Iterator[Piece]:
    keys = [word.key for word in words]
    for at in range(len(words) - length + 1):
        yield Piece(" ".join(keys[at : at + length]), words[at].start, words[at + length - 1].end)


def dates_in(text: str) -> Iterator[Piece]:
    for date in _DATE.finditer(text):
        for day in dates.readings(date[0]):
            yield Piece(str(day), *date.span())


def numbers_in(text: str, *, fewest_digits: int) -> Iterator[Piece]:
    """Yield each number that is no year and no part of a date. "3,912.50" and "3912.5" have one key."""
    text = _DATE.sub(lambda date: "~" * len(date[0]), text)
    for number in (*_NUMBER.finditer(text), *_GROUPS.finditer(text)):
        digits = _NO_DIGIT.sub("", _EMPTY_CENTS.sub("", number[0]))
        if len(digits) >= fewest_digits and not _YEARS.fullmatch(number[0]):
            yield Piece(f"#{digits}", *number.span())
