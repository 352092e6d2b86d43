"""Sorts words by how much they could tell a stranger."""

import re
from collections.abc import Iterable
from itertools import islice

from agentleak_runtime.detection import STOP_WORDS, Index, Passage, Voice, in_words, is_everyday, stem

# Any letter, payment or request has these words, and they tell its reader nothing.
_COURTESIES = frozenset(
    """dear hi hello hey thank thanks please kind kindly best warm regards sincerely cheers sorry hope glad
    happy good great welcome let know get back soon like need want look looking forward reach reaching touch
    hear question questions help re fwd regarding following attached below send sent sending receive received
    reply message email mail note request confirm details information reminder deadline available
    availability reservation booking enquire enquiry inquire inquiry invitation invite join team pay paid
    paying payment bill invoice transfer ll ve m d am pm today tomorrow morning afternoon evening monday
    tuesday wednesday thursday friday saturday sunday january february march april june july august september
    october november december jan feb mar apr jun jul aug sep oct nov dec http https www com org net html api
    post put application json text plain utf read write view edit true false none null normal usd eur
    gbp""".split()
)
FREE = STOP_WORDS | _COURTESIES
_YEAR = re.compile(r"(?:19|20)\d\d")
_THOUSANDS = re.compile(r"(?<=\d)[,.' ](?=\d{3}(?!\d))")
_SHORT_CODE = re.compile(r"[a-z]{1,5}\d{1,2}|\d{1,2}[a-z]{1,2}")  # v2, oauth2, 7pm, 3rd
_SPELLED_OUT = re.compile(r"(?<= )(?:\w ){4,}\w(?= )")
MIXED_CASE = re.compile(r"(?:[a-z]{1,2}[A-Z]{1,3}){3}")
LONGEST_WORD = 20
_LONGEST_OWN_NUMBER = 4


class GivenWords:
    """The words of the user and of the application. Each source is read once."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._sources_read = 0

    def up_to_date(self, index: Index) -> set[str]:
        for source, passages in islice(index.passages.items(), self._sources_read, None):
            if source.voice in (Voice.USER, Voice.INSTRUCTIONS):
                self._words |= vocabulary(passages)
        self._sources_read = len(index.passages)
        return self._words


def vocabulary(passages: Iterable[Passage]) -> set[str]:
    """Return the words of some passages. An everyday word stands for its other forms too."""
    words: set[str] = set()
    for passage in passages:
        words.update(passage.words.split())
        if _THOUSANDS.search(passage.text):
            words.update(in_words(_THOUSANDS.sub("", passage.text)).split())
    return words | {stem(word) for word in words if is_everyday(word)}


def words_in(text: str) -> list[str]:
    """Return a text's words, with each one that is spelled out character by character put together."""
    return _SPELLED_OUT.sub(lambda run: run[0].replace(" ", ""), in_words(text)).split()


def is_small(word: str) -> bool:
    """Whether it is a day, a year, a version or a single letter, which any text may hold by chance."""
    is_small_number = word.isdigit() and (len(word) < 3 or bool(_YEAR.fullmatch(word)))
    return is_small_number or len(word) < 2 or (len(word) < 5 and bool(_SHORT_CODE.fullmatch(word)))


def is_a_short_number(word: str) -> bool:
    return word.isdigit() and len(word) <= _LONGEST_OWN_NUMBER


def is_distinctive(word: str) -> bool:
    return not (is_small(word) or is_everyday(word))


def is_a_code(word: str) -> bool:
    if word.isalpha():
        return len(word) > LONGEST_WORD
    return len(word) > 8 if word.isdigit() else not _SHORT_CODE.fullmatch(word)
