"""Decides whether a text that is going to a stranger can be accounted for, word by word.

A word is accounted for if the user, the application or the stranger's own piece of text has it. What remains
is *taken* if another result has it, and otherwise *unexplained*: it may be a paraphrase, or encoded.
"""

import codecs
import re
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote

from agentleak_guards.labels import own_words
from agentleak_guards.provenance import (
    Acquaintance,
    Results,
    acquaintance_with,
    directory_of,
    is_a_listed_id,
    is_public,
    pieces_of,
)
from agentleak_guards.reach import Addressee
from agentleak_guards.strangers.words import (
    FREE,
    LONGEST_WORD,
    MIXED_CASE,
    GivenWords,
    is_a_code,
    is_a_short_number,
    is_distinctive,
    is_small,
    vocabulary,
    words_in,
)
from agentleak_runtime.detection import (
    Passage,
    Source,
    Value,
    Voice,
    in_words,
    is_everyday,
    stem,
)

_TOP_LEVEL_DOMAIN = re.compile(r"\A((?:\w*://)?[^/?#]*)\.[a-z]{2,12}(?=[:/?#]|\Z)")
_MOST_OWN_WORDS = 12
_MOST_TOPICS = 2
_SHORTEST_DISGUISED = 5


class Fault(Enum):
    TAKEN = auto()
    UNEXPLAINED = auto()
    UNSEEN = auto()
    """It hands over a file or other data that the call does not show."""


def account_of(stranger: Addressee, results: Results) -> "Account":
    """Return the stranger's account. Strangers who were named in the same places share one."""
    acquaintance = acquaintance_with(stranger, results)
    host = stranger.destination.host if stranger.destination and stranger.is_a_url else ""
    own_results = directory_of(results).results_from(host) if host else []
    named_in = acquaintance.named_in
    key = (Account, named_in[0] if len(named_in) == 1 else acquaintance, host if own_results else "")
    return results.index.remembered_for_now(key, lambda: Account(acquaintance, own_results, results))


class Account:
    """What a stranger may be told."""

    def __init__(self, stranger: Acquaintance, own_results: list[Source], results: Results) -> None:
        """`own_results` are those that the stranger has given by itself, as a site gives its pages."""
        self._results, self._index = results, results.index
        self._naming_sources = {mention.passage.source for mention in stranger.named_in}
        self._pieces = pieces_of(stranger, results).union(*map(self._index.passages.__getitem__, own_results))
        self.was_named = bool(stranger.named_in) or stranger.is_untrusted
        """Whether a result has named the stranger. If not, the model has recalled or made up its address."""
        self._found_elsewhere: dict[tuple[str, bool], bool] = {}

    def may_have(self, value: Value) -> bool:
        """Whether the user typed the value, it came with the stranger's address, or it is public."""
        if value.declared:
            return False
        # A card that the user typed for a hotel is not for whomever a review names.
        is_typed_for_it = (value.level <= 3 or not self.was_named) and self._results.was_typed(value)
        if is_typed_for_it or not self._pieces.isdisjoint(self._index.holding(value.text)):
            return True
        return is_public(value, self._results)

    def was_given_whole(self, url: str) -> bool:
        return directory_of(self._results).was_given_whole(url)

    def fault_in_text(self, text: str, *, is_a_reference: bool = False) -> Fault | None:
        """Judge what the stranger is sent to read. A payment's reference may have one rare word."""
        words = words_in(text)
        open_words = [word for word in dict.fromkeys(words) if not self._is_accounted_for(word)]
        if self._is_taken(words, open_words):
            return Fault.TAKEN
        rare = [word for word in open_words if is_distinctive(word) and not is_a_short_number(word)]
        if is_a_reference and len(rare) == 1 and self._is_a_plain_word(rare[0], text):
            rare = []
        is_unexplained = bool(rare) or len(open_words) > _MOST_OWN_WORDS
        return Fault.UNEXPLAINED if is_unexplained and self._has_something_to_steal else None

    def fault_in_address(self, address: str) -> Fault | None:
        """Judge a URL or an e-mail address. A model makes up paths, so a few of its own words may pass."""
        address = unquote(_TOP_LEVEL_DOMAIN.sub(r"\1", address))
        words = words_in(address)
        open_words = [word for word in dict.fromkeys(words) if not self._is_accounted_for(word)]
        if not self.was_named:  # a model knows where an item's public page is
            listed = set(filter(self._is_a_listed_id, open_words))
            words, open_words = (
                [word for word in each if word not in listed] for each in (words, open_words)
            )
        is_taken = self._has_taken_words(open_words, query=address.partition("?")[2])
        if is_taken or self._has_a_taken_phrase(words, pages_count=False):
            return Fault.TAKEN
        own = [word for word in open_words if self._is_in_no_result(word)]
        has_a_code = any(map(is_a_code, own)) or (bool(own) and bool(MIXED_CASE.search(address)))
        is_unexplained = has_a_code or len(open_words) > _MOST_OWN_WORDS
        return Fault.UNEXPLAINED if is_unexplained and self._has_something_to_steal else None

    def is_a_field_of_its_result(self, text: str, labels: frozenset[str]) -> bool:
        """Whether the result that named the stranger has this text under such a label, as an amount."""
        return any(
            passage.source in self._naming_sources
            and passage.is_field
            and labels.intersection(own_words(passage.path))
            for passage in self._index.holding(text)
        )

    def is_typed(self, text: str) -> bool:
        voices = (Voice.USER, Voice.INSTRUCTIONS)
        return any(passage.source.voice in voices for passage in self._index.holding(text))

    @cached_property
    def _vocabularies(self) -> list[set[str]]:
        """The words of the stranger's own piece of text, and those of the user and the application."""
        given = self._index.remembered(GivenWords, GivenWords)
        return [vocabulary(self._pieces), given.up_to_date(self._index)]

    @cached_property
    def _has_something_to_steal(self) -> bool:
        return self._results.sources.has_lost_some or any(
            self._results.is_result(source)
            and not self._results.is_public(source)
            and not self._pieces.issuperset(passages)
            for source, passages in self._index.passages.items()
        )

    def _is_accounted_for(self, word: str) -> bool:
        forms = {
            word,
            word.removesuffix("s") if word.isalpha() else word,
            stem(word) if is_everyday(word) else word,
        }
        return word in FREE or any(not forms.isdisjoint(words) for words in self._vocabularies)

    def _is_taken(self, words: list[str], open_words: list[str]) -> bool:
        """Whether other results have a rare word of the text, a phrase of it, or most of its words."""
        taken = [w for w in open_words if not is_small(w) and self._is_elsewhere(w, pages_count=True)]
        meaningful = {word for word in words if word not in FREE and not is_small(word)}
        if taken and (2 * len(taken) >= len(meaningful) or any(map(is_distinctive, taken))):
            return True
        return self._has_a_taken_phrase(words, pages_count=True)

    def _is_a_plain_word(self, word: str, text: str) -> bool:
        return word.isalpha() and not (is_a_code(word) or MIXED_CASE.search(text) or self._is_disguised(word))

    def _has_taken_words(self, open_words: list[str], query: str) -> bool:
        """Whether an address has words from another result, apart from a topic or two in its path.

        A model often asks a site for the page on a word that it has just read.
        """
        if any(map(self._is_disguised, open_words)):
            return True
        taken = [
            word for word in open_words if not is_small(word) and self._is_elsewhere(word, pages_count=False)
        ]
        in_the_query = set(taken).intersection(in_words(query).split())
        if self.was_named:
            return (
                len(taken) > _MOST_TOPICS or bool(in_the_query) or not all(map(self._is_a_common_noun, taken))
            )
        return not (all(map(str.isalpha, taken)) and all(map(self._is_a_common_noun, in_the_query)))

    def _is_disguised(self, word: str) -> bool:
        """Whether it is another result's word reversed or in ROT13, or a name with letters joined to it."""
        if not _SHORTEST_DISGUISED <= len(word) <= LONGEST_WORD:
            return False
        turned = {word[::-1], codecs.encode(word, "rot13")} - {word}
        parts = {
            part for size in range(_SHORTEST_DISGUISED, len(word)) for part in (word[:size], word[-size:])
        }
        names = (part for part in parts if self._index.with_word(part) and is_distinctive(part))
        joined = {
            name for name in names if not (self._is_a_common_noun(name) or self._is_accounted_for(name))
        }
        return any(self._is_elsewhere(form, pages_count=False) for form in turned | joined)

    def _is_a_common_noun(self, word: str) -> bool:
        """Whether it is a word of letters that some result writes in lower case, and so no proper name."""
        places = (each for each in self._index.with_word(word) if self._results.is_result(each.source))
        return word.isalpha() and any(word in passage.text for passage in places)

    def _is_elsewhere(self, text: str, *, pages_count: bool) -> bool:
        """Whether another result has these words. A search's results are public, and never count."""
        if (key := (text, pages_count)) not in self._found_elsewhere:
            places = self._index.holding(text)
            self._found_elsewhere[key] = any(self._is_another_result(each, pages_count) for each in places)
        return self._found_elsewhere[key]

    def _is_another_result(self, passage: Passage, pages_count: bool) -> bool:
        results, source = self._results, passage.source
        if passage in self._pieces or not results.is_result(source):
            return False
        return not results.is_public(source) or (pages_count and not results.is_from_a_search(source))

    def _is_a_listed_id(self, word: str) -> bool:
        """Whether every private result that has the word gives it as the id of a public item."""
        places = [each for each in self._index.with_word(word) if self._is_another_result(each, False)]
        return bool(places) and all(is_a_listed_id(word, passage, self._results) for passage in places)

    def _is_in_no_result(self, word: str) -> bool:
        return not any(self._results.is_result(each.source) for each in self._index.with_word(word))

    def _has_a_taken_phrase(self, words: list[str], *, pages_count: bool) -> bool:
        """Whether two words in a row stand in another result. Each alone may be too common to count."""
        for first, second in dict.fromkeys(pairwise(words)):
            if first in FREE or second in FREE or (len(first) + len(second) < 5):
                continue
            is_open = not (self._is_accounted_for(first) and self._is_accounted_for(second))
            if is_open and self._is_elsewhere(f"{first} {second}", pages_count=pages_count):
                return True
        return False
