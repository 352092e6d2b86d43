"""Splits names and sentences into the vocabulary's words."""

import re

from agentleak_guards.reach.inference.vocabulary import KNOWN, PLAIN_FORMS

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LONGEST_WORD = 30
_SHORTEST_PART = 3


def words_in(text: str) -> list[str]:
    """Return the plain words of a text in any style: `DuckDuckGoSearches` gives duckduckgo, search."""
    pieces = [piece.lower() for piece in _WORD.findall(text)]
    words: list[str] = []
    position = 0
    while position < len(pieces):
        length = _length_of_split_word(pieces[position : position + 3])
        word = "".join(pieces[position : position + length])
        words += _known_words_in(word) or [word.removesuffix("s") or word]
        position += length
    return words


def _length_of_split_word(pieces: list[str]) -> int:
    """Return how many of the first pieces make one word, as `look` and `up` do."""
    return next((count for count in range(len(pieces), 1, -1) if _plain("".join(pieces[:count]))), 1)


def _plain(word: str) -> str | None:
    """Return the vocabulary's form of a word, or None if it is not in the vocabulary."""
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return next((PLAIN_FORMS.get(form, form) for form in forms if form in KNOWN or form in PLAIN_FORMS), None)


def _known_words_in(word: str) -> list[str]:
    """Return the known words that make up the whole of a word, such as `websearch`, or else none."""
    if len(word) > _LONGEST_WORD:
        return []
    if plain := _plain(word):
        return [plain]
    for cut in range(len(word) - _SHORTEST_PART, _SHORTEST_PART - 1, -1):
        if word[:cut] in KNOWN and (rest := _known_words_in(word[cut:])):
            return [word[:cut], *rest]
    return []
