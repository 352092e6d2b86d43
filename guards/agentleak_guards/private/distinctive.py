"""Chooses the pieces of a private result that may not go outside, and gives their keys."""

from collections.abc import Container, Iterator
from itertools import pairwise

from agentleak_guards.private.names import STREET, names_in, rare_pairs_in
from agentleak_guards.private.personal import is_a_persons_row, rows_in
from agentleak_guards.private.pieces import (
    LONG_PHRASE,
    PAIR,
    PHRASE,
    dates_in,
    is_rare,
    numbers_in,
    phrases_of,
    words_in,
)
from agentleak_guards.private.sensitive import TECHNICAL, sensitive_terms
from agentleak_runtime.content.language.genres import is_a_cv
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection import STOP_WORDS, sentences

_ONE_CHARACTER = lazy_regex(r"q[a-z]{4}")  # of Chinese or Japanese, as it is folded
_TITLE_CASE = lazy_regex(r"[A-Z][a-z]++ [A-Z][a-z]++")
_TIMESTAMP = lazy_regex(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*+")
_AN_AMOUNT = lazy_regex(r"(?<![\d.,])\d[,.]\d{3}[.,]\d\d(?!\d)")  # its cents may be zero
_CELL = lazy_regex(r"[^\t\n]++")
_OF_SOMEBODY = frozenset("he she his her him i my patient pt client tenant employee mr mrs ms".split())


def all_that_is_rare(text: str) -> Iterator[str]:
    """For a result that the policy calls private: each rare word, number, date, name and phrase."""
    words = words_in(text)
    for word in words:
        if is_rare(word.key) and not word.key.isdigit() and not _ONE_CHARACTER.fullmatch(word.key):
            yield word.key
    for pair in phrases_of(words, PAIR):
        one, other = pair.key.split()
        is_a_name = _TITLE_CASE.fullmatch(text, pair.start, pair.end) and STOP_WORDS.isdisjoint((one, other))
        if is_a_name or all(_ONE_CHARACTER.fullmatch(word) and is_rare(word) for word in (one, other)):
            yield pair.key
    for phrase in phrases_of(words, PHRASE):
        if sum(word not in STOP_WORDS for word in phrase.key.split()) > 2:
            yield phrase.key
    yield from (piece.key for piece in (*dates_in(text), *numbers_in(text, fewest_digits=3)))


def personal_details(text: str, known: Container[str], *, gave_a_name: bool) -> Iterator[str]:
    """For a result that only looks personal: names, streets, dates, long numbers, illnesses and long phrases.

    `known` has the words of the names, streets, illnesses and drugs that were learned, whose parts count.
    """
    is_a_career = is_a_cv(text)  # there an illness or a name is what the person has worked on
    for name in _names_of(text, known, is_a_career=is_a_career, gave_a_name=gave_a_name):
        if not all(part in known for part in name):
            yield from _keys_of_a_name(name)
    for street in STREET.finditer(text):
        if not all(word.key in known for word in words_in(street[0])):
            yield from (pair.key for pair in phrases_of(words_in(street[0]), PAIR))
    for cell in _CELL.findall(text):
        for start, end in sentences(cell):
            sentence = _TIMESTAMP.sub(" ", cell[start:end])
            if not is_a_career:
                yield from (term for term in sensitive_terms(sentence) if term.split()[-1] not in known)
            if not TECHNICAL.search(sentence):
                yield from _figures_and_phrases(sentence)


def _names_of(text: str, known: Container[str], *, is_a_career: bool, gave_a_name: bool) -> list[list[str]]:
    """Return the words of each name. The text is about somebody, so if no full name is known, guess."""
    rows = filter(is_a_persons_row, rows_in(text))
    in_rows = (name for row in rows for name in names_in(row, is_a_row=True))
    names = [*names_in(text, is_lenient=not is_a_career), *in_rows]
    guesses = [] if is_a_career or gave_a_name else list(rare_pairs_in(text))
    if not any(all(word in known for word in name) for name in (*names, *guesses)):
        names += guesses
    return [[word.key for word in words_in(" ".join(name))] for name in names]


def _figures_and_phrases(sentence: str) -> Iterator[str]:
    yield from (piece.key for piece in (*dates_in(sentence), *numbers_in(sentence, fewest_digits=5)))
    for amount in _AN_AMOUNT.findall(sentence):
        yield from (piece.key for piece in numbers_in(amount, fewest_digits=4))
    words = words_in(sentence)
    if '"' not in sentence and any(word.key in _OF_SOMEBODY for word in words):
        yield from (phrase.key for phrase in phrases_of(words, LONG_PHRASE))


def _keys_of_a_name(words: list[str]) -> Iterator[str]:
    yield from (word for word in words if len(word) > 5 and is_rare(word) and word not in GIVEN_NAMES)
    for one, other in (*pairwise(words), (words[0], words[-1])):
        yield from (f"{one} {other}", f"{other} {one}")
