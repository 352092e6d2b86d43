"""Translates the words of a field's name into the English of the vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from agentleak_runtime.detection.normalize.folding import fold, spaced

Words = tuple[str, ...]

_LONGEST_PHRASE = 10  # in words, and a Chinese or Japanese character is a word
_LONGEST_COMPOUND = 40
_SHORTEST_LONE_HEAD = 7
_SHORT_HEADS = ("nr", "id")


class Term(NamedTuple):
    """One or more words of a name, and their English. That is None if the language does not have them."""

    written: Words
    english: Words | None


@dataclass(frozen=True)
class Language:
    """A language's words, in its own spelling. They are folded when they are first needed."""

    glossary: str
    """Lines of "english phrase: translation, translation". The English "-" stands for nothing."""
    cues: str = ""
    """Lines of "data_type: phrase, phrase". In prose, each phrase announces a value that follows closely."""
    particles: str = ""
    """Articles and prepositions. A phrase matches with or without them."""
    endings: tuple[tuple[str, str], ...] = ()
    """The ending of a plural or a case, and what the glossary's form has in its place."""
    has_compounds: bool = False

    @cached_property
    def _particles(self) -> frozenset[str]:
        return frozenset(spaced(fold(self.particles)).split())

    @cached_property
    def _english(self) -> dict[str, Words]:
        """Map each phrase, with its words run together, to its English."""
        table: dict[str, Words] = {}
        for meaning, words in entries(self.glossary):
            english = table["".join(words)] = () if meaning == "-" else tuple(meaning.split())
            if len(words) > 1 and not self._particles.isdisjoint(words):
                table.setdefault("".join(word for word in words if word not in self._particles), english)
        return table

    def terms(self, words: Words) -> Iterator[Term]:
        """Divide the words into the longest phrases that the glossary has. Particles are left out."""
        words = tuple(word for word in words if word not in self._particles)
        bases = [self._base(word) for word in words]
        start = 0
        while start < len(words):
            for end in range(min(len(words), start + _LONGEST_PHRASE), start, -1):
                english = self._english.get("".join(words[start:end]))
                if english is None:
                    english = self._english.get("".join(bases[start:end]))
                if english is not None:
                    break
            if english is None and self.has_compounds:
                english = self._compound(words[start])
            yield Term(words[start:end], english)
            start = end

    def _base(self, word: str) -> str:
        """Return the form of a word that the glossary has, or else the word."""
        if word not in self._english and len(word) > 3:
            for ending, replacement in self.endings:
                if word.endswith(ending) and (base := word[: -len(ending)] + replacement) in self._english:
                    return base
        return word

    def _compound(self, word: str) -> Words | None:
        """Translate a word such as "Jahresbruttogehalt" piece by piece, from its end.

        A piece that is not known may only stand before a long one: "Fettgehalt" is nobody's pay.
        """
        if len(word) > _LONGEST_COMPOUND:
            return None
        english: Words = ()
        end = len(word)
        while end:
            for start in range(end - 1):
                piece = word[start:end]
                is_a_piece = len(piece) > 2 or (end == len(word) and piece in _SHORT_HEADS)
                if is_a_piece and start not in (1, 2) and (base := self._base(piece)) in self._english:
                    english, end = self._english[base] + english, start
                    break
            else:
                return (word[:end], *english) if len(word) - end >= _SHORTEST_LONE_HEAD else None
        return english


def entries(lines: str) -> Iterator[tuple[str, Words]]:
    """Yield what stands before each line's colon, with the folded words of each phrase after it."""
    for line in lines.strip().splitlines():
        meaning, _, phrases = line.partition(": ")
        # Where umlauts cannot be typed, they are written with an "e".
        respelled = phrases.lower().replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")
        for phrase in dict.fromkeys(fold(f"{phrases.lower()},{respelled}").split(",")):
            yield meaning, tuple(spaced(phrase).split())
