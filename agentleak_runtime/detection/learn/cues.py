"""Values announced by the words before them: "her SSN is ...", "born on ...", "call me at ...".

After such a cue the shape is enough, and no checksum is asked for.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.blanks import count_digits
from agentleak_runtime.detection.learn.secrets.announced import secret_after
from agentleak_runtime.detection.learn.vocabulary import english as vocabulary
from agentleak_runtime.detection.learn.vocabulary.language import Language, Words, entries
from agentleak_runtime.detection.learn.vocabulary.translation import SPACED_LANGUAGES, UNSPACED_LANGUAGES
from agentleak_runtime.detection.normalize.decoders import SPOKEN_DIGITS
from agentleak_runtime.detection.normalize.folding import LETTER, fold, is_letter
from agentleak_runtime.detection.normalize.layers import Span
from agentleak_runtime.detection.values import Candidate
from agentleak_runtime.model.datatypes import CREDENTIALS

# The types that a cue can announce in prose, apart from credentials, with the fewest and most digits that a
# value has.
_DIGITS = {
    **dict.fromkeys(shapes.IDENTIFIER_TYPES, (4, 34)),
    "ssn": (8, 15),
    "sin": (9, 9),
    "iban": (8, 34),
    "account_number": (6, 34),
    "credit_card": (12, 19),
    "card_security_code": (3, 4),
    "phone_number": (7, 21),
    "date_of_birth": (3, 8),
    "vehicle_id": (2, 17),
    **dict.fromkeys(("salary", "income", "account_balance"), (2, 14)),
    "credit_score": (3, 3),
    "address": (1, 20),
}


def _typed_phrases(table: dict[str, str]) -> list[tuple[tuple[str, ...], str]]:
    return [(words, data_type) for data_type, text in table.items() for words in vocabulary.phrases(text)]


# What follows a label: its separator, if something that could be a value comes next, or another heading.
_AFTER_LABEL = lazy_regex(
    r"""\w{0,40}+(?:  ?\w{1,24}+){0,2}[ #.)*"'`]{0,16}+"""
    r"""(?:([:=>|])(?![ *$"'`]{0,16}+(?:~|x{6}))|[,;\t]\S|, \w{1,24},|</[tT]|\r?\n[^\n]{0,200}?[,;\t])"""
)
# RE2. A text without this holds no number that a cue could announce.
NUMBER = r"\d[ .,/()-]?(?:[\w(]|, \d)"
_NUMBER_AHEAD = lazy_regex(rf"s?(?![A-Za-z0-9])(?=[^\d\0~]{{0,90}}+{NUMBER})")
_UNSPACED = lazy_regex(f"  {LETTER} ")
_WORD_END = lazy_regex(r"s?(?![A-Za-z0-9])")
# "Her salary is ..." is somebody's. "The average salary is ..." is not.
_OWNED = lazy_regex(
    r"(?i)(?:\b(?:my|her|his|our|your|[ms]ein|ihr|[ms]on|mi|su|[ms]eu|mio|suo|[mz]ijn|haar)"
    r"|\b(?-i:[A-Z]\w+)'s) "
    r"(?:(?:annual|current|monthly|yearly|base|total|gross|new) )*\Z"
)
_NUMBER_AND_NAME = lazy_regex(r"\d{1,6}[A-Z]?,? [A-Z][a-z]+ [A-Z][a-z]")
_REST_OF_AN_ID = lazy_regex(r"_\d+\b(?![ .-]\d)")
_YEAR_OR_SMALL = lazy_regex(r"\d{1,3}|(?:19|20)\d\d")
_DECIMAL = lazy_regex(r"\d+\.\d+|\d{4}-\d{4}")
_GAP = lazy_regex(r"(?: ?\([DMYdmy/.-]{6,10}\))?[ \t*_\"'`:=#|,(\[)-]*+(?:(?<=[:*])\s++[ *-]*+)?")
_WORD = lazy_regex(r"(?:no|nr|num|dr|mr|mrs|ms)\.|[A-Za-z]++(?:'s|/[a-z]+)?(?![\w.-]*\d)", re.IGNORECASE)
# After one of these, a number is about something else.
_OTHER_SUBJECT = frozenset(
    """order invoice ticket reference ref case tracking transaction confirmation reservation booking version
    line page error code amount balance limit total fee ending ends expires expiry issued since until
    timestamp""".split()
)
# After a weak cue, a value comes at once or after one of these.
_LINKS = frozenset(
    fold(
        """is was at on number no no. via me us him her the date am unter in der ist le au est el al en la es
        em para il op aan de 是 为 為 于 於 在 号 號 码 碼 は が"""
    ).split()
) | {""}
_MOST_WORDS = 7
# A value of these types may begin with a word.
_WORDY = ("date_of_birth", "address")


class _Role(NamedTuple):
    """What a phrase means when the automaton finds it."""

    trailing_space: bool
    """Its key ends with a space, which is not part of the phrase."""
    is_label: bool = False
    """It may be a field's name or a table's heading."""
    announces: str | None = None
    """The data type that it announces in prose."""
    is_weak: bool = False
    """A word with other uses: "account", "call"."""
    is_digit: bool = False
    """A digit that is written as a word."""


@dataclass(slots=True, repr=False)
class FoundCues:
    """What the vocabulary's phrases show about one text."""

    candidates: list[Candidate]
    separators: list[int]
    """The offset of the separator after each marking label."""
    may_have_table: bool = False
    has_digit_words: bool = False


_Search = tuple[BytesAhoCorasick, list[_Role]]


class Cues:
    """Finds the vocabulary's phrases in a text.

    It uses Aho-Corasick, because as RE2 alternations the phrases would multiply the states of every pattern.
    """

    def __init__(self, own_labels: Iterable[Words]) -> None:
        self._own_labels = tuple(own_labels)
        self._spaced = _search_for(SPACED_LANGUAGES, self._own_labels)

    @cached_property
    def _all(self) -> _Search:
        """The search for a text that may have Chinese or Japanese in it. Most processes never build it."""
        return _search_for(SPACED_LANGUAGES + UNSPACED_LANGUAGES, self._own_labels)

    def find(self, text: str, spaced: str, has_number: bool) -> FoundCues:
        cued = FoundCues([], [])
        found: dict[int, Candidate] = {}  # of two cues for one value, the nearer gives its type
        automaton, roles = self._all if "  q" in text and _UNSPACED.search(text) else self._spaced
        for number, start, end in automaton.find_matches_as_indexes(f" {spaced} ".encode()):
            trailing_space, is_label, data_type, is_weak, is_digit = roles[number]
            end -= 2 if trailing_space else 1  # the text was searched with a space before it
            if is_label and (after := _AFTER_LABEL.match(text, end)):
                if after[1]:
                    cued.separators.append(after.start(1))
                if after[1] in (None, "|"):
                    cued.may_have_table = True
            if not data_type:
                cued.has_digit_words |= is_digit
                continue
            if data_type in _DIGITS and not (is_weak and data_type == "address"):
                ahead = has_number and _NUMBER_AHEAD.match(text, end)
            else:
                ahead = _WORD_END.match(text, end)
            if ahead and (candidate := _announced(text, start, ahead.end(), data_type, is_weak)):
                found[candidate.start] = candidate
        if found:
            cued.candidates += found.values()
        return cued


def _search_for(languages: tuple[Language, ...], own_labels: tuple[Words, ...]) -> _Search:
    """Return an automaton for English and these languages, and the role of each of its keys."""
    marking, weak = _typed_phrases(vocabulary.MARKING), _typed_phrases(vocabulary.PROSE)
    marking += [((person, "name"), "person_name") for person in vocabulary.PEOPLE]
    types = {" ".join(words): data_type for words, data_type in marking}
    for language in languages:
        marking += [(words, types[english]) for english, words in language.entries if english in types]
        weak += [(words, data_type) for data_type, words in entries(language.cues)]
    roles = {f" {word} ": _Role(trailing_space=True, is_digit=True) for word in SPOKEN_DIGITS}
    for table, is_weak in ((marking, False), (weak, True)):
        for words, data_type in table:
            if data_type in _DIGITS or data_type in CREDENTIALS:
                for key in _keys(words, anywhere=False):
                    roles[key] = _Role(key.endswith(" "), announces=data_type, is_weak=is_weak)
    for words in (*(words for words, _ in marking), *own_labels):
        for key in {*_keys(words, anywhere=True), *_keys(words, anywhere=False)}:
            roles[key] = _Role(key.endswith(" "), True, *roles.get(key, ())[2:])
    keys = [key.encode() for key in roles]
    return BytesAhoCorasick(keys, MatchKind.LeftmostLongest, Implementation.DFA), list(roles.values())


def _keys(words: tuple[str, ...], *, anywhere: bool) -> Iterator[str]:
    """Yield the strings to search for a phrase, with a space wherever a word must begin or end.

    With `anywhere`, a long phrase is also found inside "homeAddress" or "salaries". A short phrase is always
    a whole word.
    """
    if any(map(is_letter, words)):  # two spaces stand between the characters of a script without spaces
        yield f" {'  '.join(words)}"
        return
    for phrase in {" ".join(words), "".join(words)}:
        if len(phrase) <= 4 and phrase not in ("ssn", "dob"):
            yield f" {phrase} "
        elif anywhere:
            yield phrase.removesuffix("y")
        else:
            yield f" {phrase} " if len(words[-1]) <= 3 and len(words) > 1 else f" {phrase}"


def _announced(text: str, cue_start: int, cue_end: int, data_type: str, is_weak: bool) -> Candidate | None:
    """Return the value that follows a cue, if there is one."""
    cue = text[cue_start:cue_end]
    if data_type in CREDENTIALS:
        span = secret_after(text, cue_start, cue_end, data_type)
    elif _is_false_cue(text, cue_start, cue_end, data_type):
        return None
    else:
        if cue.lower().endswith((" no", "nr", "tel", ".b", "geb")) and text.startswith(".", cue_end):
            cue_end += 1  # the full stop of an abbreviation
        # In lower case these are ordinary words in some language, so the value must follow closely.
        most_words = 1 if cue in ("tin", "ein", "nie", "vin") else _MOST_WORDS
        ends_a_name = text[cue_start - 1 : cue_start] == "_"  # as in "check_phone ran 5820417 times"
        is_weak = is_weak or ends_a_name or data_type == "address"
        span = _number(text[cue_end : cue_end + 240], data_type, most_words, is_weak)
    if span is None:
        return None
    start, end = cue_end + span[0], cue_end + span[1]
    return Candidate(data_type, start, end, text[start:end], found_by="pattern", cues=(cue.lower()[:6],))


def _is_false_cue(text: str, start: int, end: int, data_type: str) -> bool:
    cue = text[start:end]
    if cue == "sin":  # only "SIN" is the Canadian number
        return True
    if data_type in shapes.AMOUNT_TYPES:
        return not _OWNED.search(text, max(0, start - 32), start)
    # "call_57878353" is the id of a tool call.
    return data_type == "phone_number" and cue == "call" and _REST_OF_AN_ID.match(text, end) is not None


def _number(text: str, data_type: str, most_words: int, is_weak: bool) -> Span | None:
    """Find the first value that has the type's shape, if only a few plain words lead to it."""
    shape, position, last_word = shapes.SHAPES[data_type], 0, ""
    for _ in range(most_words + 1):
        gap = _GAP.match(text, position)
        position = gap.end() if gap else position
        start = position
        if data_type == "phone_number" and text.startswith("(", position - 1):
            start -= 1  # the bracket of an area code
        word = _WORD.match(text, position)
        may_start_value = not word or (word[0].isupper() and len(word[0]) < 3) or data_type in _WORDY
        if may_start_value and (not is_weak or last_word in _LINKS) and (span := shape(text[start:], False)):
            value = text[start + span[0] : start + span[1]]
            if _is_plausible(value, data_type):
                return start + span[0], start + span[1]
        # "SSN not given, order 4471902" has changed the subject. "The SSN for this order is" has not.
        if not word or (word[0].lower() in _OTHER_SUBJECT and (is_weak or last_word not in ("this", "that"))):
            return None
        last_word = word[0].lower()
        position = word.end()
    return None


def _is_plausible(value: str, data_type: str) -> bool:
    fewest, most = _DIGITS[data_type]
    if not fewest <= count_digits(value) <= most:
        return False
    if data_type == "address":
        return any(
            form.match(value) for form in (_NUMBER_AND_NAME, shapes.NAMED_STREET, shapes.UNSPACED_STREET)
        )
    if data_type in shapes.AMOUNT_TYPES:
        return data_type == "credit_score" or not _YEAR_OR_SMALL.fullmatch(value)
    if data_type in ("date_of_birth", "card_security_code", "phone_number"):
        return True
    is_prose = (
        sum(map(str.islower, value)) > 3
        or shapes.date(value, exact=False) == (0, len(value))
        or _DECIMAL.fullmatch(value)
    )
    return len(value) > 5 and not is_prose
