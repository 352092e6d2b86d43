"""Translates the words of a field's name into the English of the vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from agentleak_runtime.detection.learn.everyday import is_everyday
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
    """Lines of "english phrase: translation, translation". The English "-" stands for nothing.

    The English need only lead to the same verdict, so "owner" serves for any role.
    """
    cues: str = ""
    """Lines of "data_type: phrase, phrase". In prose, each phrase announces a value that follows closely."""
    particles: str = ""
    """Articles and prepositions. A phrase matches with or without them."""
    endings: tuple[tuple[str, str], ...] = ()
    """The ending of a plural or a case, and what the glossary's form has in its place."""
    has_compounds: bool = False

    @cached_property
    def entries(self) -> list[tuple[str, Words]]:
        return list(entries(self.glossary))

    @cached_property
    def _particles(self) -> frozenset[str]:
        return frozenset(spaced(fold(self.particles)).split())

    @cached_property
    def _english(self) -> dict[str, Words]:
        """Map each phrase, with its words run together, to its English."""
        table: dict[str, Words] = {}
        for meaning, words in self.entries:
            english = table["".join(words)] = () if meaning == "-" else tuple(meaning.split())
            if len(rest := [word for word in words if word not in self._particles]) > 1:
                table.setdefault("".join(rest), english)
        return table

    @cached_property
    def _parts_of_phrases(self) -> frozenset[str]:
        """The words of the phrases that have several."""
        return frozenset(word for _, words in self.entries if len(words) > 1 for word in words)

    @cached_property
    def _bases(self) -> dict[str, str]:
        """Map each form of a word to the one that the glossary has."""
        words = [word for word in (*self._english, *self._parts_of_phrases) if len(word) > 2]
        return {
            word.removesuffix(dropped) + ending: word
            for ending, dropped in self.endings
            for word in words
            if word.endswith(dropped)
        } | {word: word for word in self._english}

    @cached_property
    def _pieces(self) -> dict[str, Words]:
        """Map each form that may be part of a compound to its English."""
        whole = {words[0] for _, words in self.entries if len(words) == 1} if self.has_compounds else set()
        return {
            form: self._english[base]
            for form, base in self._bases.items()
            if base in whole and (len(form) > 2 or form in _SHORT_HEADS)
        }

    @cached_property
    def _ends_of_pieces(self) -> frozenset[str]:
        return frozenset(piece[-4:] for piece in self._pieces)

    def may_know(self, word: str) -> bool:
        """Whether the word could be part of a term. This is much quicker than `terms`."""
        if word in self._bases or word in self._parts_of_phrases:
            return True
        return self.has_compounds and not self._ends_of_pieces.isdisjoint((word[-4:], word[-3:], word[-2:]))

    def terms(self, words: Words) -> Iterator[Term]:
        """Divide the words into the longest phrases that the glossary has. Particles are left out."""
        if whole := self._english.get("".join(words)):
            yield Term(words, whole)
            return
        words = tuple(word for word in words if word not in self._particles)
        bases = [self._bases.get(word, word) for word in words]
        start = 0
        while start < len(words):
            longest = (
                _LONGEST_PHRASE
                if bases[start] in self._parts_of_phrases or words[start] in self._parts_of_phrases
                else 1
            )
            for end in range(min(len(words), start + longest), start, -1):
                english = self._english.get("".join(words[start:end]))
                if english is None:
                    english = self._english.get("".join(bases[start:end]))
                if english is not None:
                    break
            if english is None and self.has_compounds:
                english = self._compound(words[start])
            yield Term(words[start:end], english)
            start = end

    def _compound(self, word: str) -> Words | None:
        """Translate a word such as "Jahresbruttogehalt" piece by piece, from its end.

        A piece that is not known may only stand before a long one: "Fettgehalt" is nobody's pay.
        """
        if not 4 < len(word) <= _LONGEST_COMPOUND:
            return None
        english: Words = ()
        end, has_a_long_piece = len(word), False
        while end:
            for start in (0, *range(3, end - 1)):
                if (piece := word[start:end]) in self._pieces:
                    english, end = self._pieces[piece] + english, start
                    has_a_long_piece |= len(piece) >= _SHORTEST_LONE_HEAD and not is_everyday(piece)
                    break
            else:
                return (word[:end], *english) if has_a_long_piece else None
        return english


def entries(lines: str) -> Iterator[tuple[str, Words]]:
    """Yield what stands before each line's colon, with the folded words of each phrase after it."""
    for line in lines.strip().splitlines():
        meaning, _, phrases = line.partition(": ")
        # Where umlauts cannot be typed, they are written with an "e".
        respelled = phrases.lower().replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")
        for phrase in dict.fromkeys(fold(f"{phrases.lower()},{respelled}").split(",")):
            yield meaning, tuple(spaced(phrase).split())
