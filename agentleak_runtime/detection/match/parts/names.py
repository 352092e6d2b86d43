"""Finds one word of a person's name, also when it is inflected or transliterated."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, pairwise, product
from unicodedata import normalize

from agentleak_runtime.content.language.names import PARTICLES
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.match.forms import NAME_SUFFIXES
from agentleak_runtime.detection.match.parts.words import CROWD, FEW, Part, Word, is_ordinary
from agentleak_runtime.detection.match.spellings import TITLES
from agentleak_runtime.detection.normalize.folding import fold, squashed
from agentleak_runtime.detection.values import Value

_ALSO_NAMES = {"das", "della", "du"}
_NO_NAMES = TITLES | NAME_SUFFIXES | (PARTICLES - _ALSO_NAMES) | {"and"}
_MOST_WORDS = 6
_LETTERS = lazy_regex(r"[^\W\d_]+")
# What an inflection may take off the end of a name, and what it leaves in that place.
_CHANGES = (
    (lazy_regex(r"(?:ος|ης|ας|iy|aya|ий|ый|ой|ая|ія|ия|[аяйьоaeiyoáýä])$"), ""),
    (lazy_regex(r"e([kcl])$"), r"\1"),  # Havlíček, Havlíčka
    (lazy_regex(r"nen$"), "s"),  # Virtanen, Virtasen
    (lazy_regex(r"([kpt])\1([aeiouyäö])$"), r"\1\2"),  # Kivikko, Kivikon
)
# A line or two each for German, Greek, Russian and Ukrainian, Polish and Czech, Finnish, and Turkish.
_ENDINGS = """
    s es ens
    ου ο ε η α
    а я у ю е и ы о ой ей ом ем ым им ых их ою ую ая ий ый ого его ому ему ыми ими ия ии ию ием ией і ові еві
    a e i o u y ie em ym im ej ou iem ego iego emu iemu iej ich ych ymi imi owi owie owa ow
    ovi ova ove ovou ovu eho ho mu iy ii oy aya
    n en in ta lle lla lta ssa sta ksi na elle ella elta essa esta eksi ena een ille illa ilta issa ista
    un nin nun ya ye yi yu da de te dan den tan ten la le yla yle lar ler larin lerin
"""
_WRITTEN_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_UMLAUT = lazy_regex(r"(?<=[aou])e(?=[^aeiou])")
_ROMANISED = str.maketrans(
    dict(zip("абвгдеёзийклмнопрстуфыэії", "abvgdeeziyklmnoprstufyeii", strict=True))
    | {"ж": "zh", "х": "kh", "ц": "ts", "ч": "ch", "ш": "sh", "щ": "shch", "ю": "yu", "я": "ya", "є": "ye"}
    | dict.fromkeys("ъь", "")
)
_SHORTEST = 4
# The shorter a word in lower case, the likelier it is an ordinary word that no list here has.
_SHORTEST_IN_LOWER_CASE, _SHORTEST_IN_LOWER_CASE_IN_A_CROWD = 6, 10
_AFTER_AN_INITIAL = (".", ". ", " ", "'")


@dataclass(slots=True, repr=False, eq=False)
class _Name:
    """One word of somebody's name."""

    letters: int
    is_common: bool
    is_only_given: bool = True
    bearers: list[Value] = field(default_factory=list)


_Pair = tuple[_Name | str, _Name]
"""Two words of one name, or its initial and a word."""


class Names:
    """The words of all known names."""

    __slots__ = ("_by_form", "_by_stem", "_count", "_heads", "_names", "_pairs")

    def __init__(self) -> None:
        self._count = 0
        self._names: dict[str, _Name] = {}
        self._by_form: dict[str, list[_Name]] = {}
        self._by_stem: dict[str, list[_Name]] = {}
        self._heads: set[str] = set()
        """How the forms and stems begin. Most words need no more look-ups than this one."""
        self._pairs: dict[_Pair, list[Value]] = {}

    def add(self, value: Value) -> None:
        family, _, given = normalize("NFC", value.text).lower().partition(",")
        words = [word for word in _LETTERS.findall(f"{given} {family}") if word not in _NO_NAMES]
        if not 0 < len(words) <= _MOST_WORDS:
            return
        self._count += 1
        names = [self._name(word) for word in dict.fromkeys(words) if len(word) > 1]
        for position, name in enumerate(names):
            name.bearers.append(value)
            name.is_only_given &= position == 0 and len(names) > 1
        initials = {squashed(fold(word[0])) for word in words if word is words[0] or len(word) == 1}
        pairs: list[_Pair] = [*combinations(names, 2), *product(initials, names[1:])]
        for pair in pairs:
            self._pairs.setdefault(pair, []).append(value)

    def _name(self, word: str) -> _Name:
        if word not in self._names:
            name = self._names[word] = _Name(len(word), is_ordinary(squashed(fold(word))))
            forms = {word, word.translate(_WRITTEN_OUT), word.translate(_ROMANISED), _UMLAUT.sub("", word)}
            stems = forms | {ending.sub(rest, form) for form in forms for ending, rest in _CHANGES}
            for table, spellings, shortest in ((self._by_form, forms, 2), (self._by_stem, stems, 3)):
                for key in {squashed(fold(each)) for each in spellings if len(each) >= shortest}:
                    table.setdefault(key, []).append(name)
                    self._heads.add(key[:3])
        return self._names[word]

    def find(self, text: str, words: list[Word]) -> Iterator[Part]:
        if not any(word.key[:3] in self._heads for word in words):
            return
        meanings = {key: self._names_for(key) for key in {word.key for word in words}}
        paired: set[Word] = set()
        for first, second in pairwise(words):
            if meanings[second.key] and (bearers := self._bearers_of_both(text, first, second, meanings)):
                paired.update((first, second))
                yield Part(first.start, second.end, bearers)
        for position, word in enumerate(words):
            for name in meanings[word.key] if word not in paired else ():
                if self._is_telling(name, word) and not self._is_somebody_elses(name, text, words, position):
                    yield Part(word.start, word.end, name.bearers)

    def _names_for(self, key: str) -> list[_Name]:
        """Return the names of which a word is a spelling, or else an inflection."""
        if key in self._by_form:
            return self._by_form[key]
        if key[:3] not in self._heads or is_everyday(key):
            return []
        stems = (key[:-size] for size, endings in _endings_by_size() if key[-size:] in endings)
        return [name for stem in stems for name in self._by_stem.get(stem, ())]

    def _bearers_of_both(
        self, text: str, first: Word, second: Word, meanings: dict[str, list[_Name]]
    ) -> list[Value] | None:
        """Find "M. Green", "Lindo-Marsh" or "Janem Nowakiem". Common words count here, but with capitals."""
        between, seconds = text[first.end : second.start], meanings[second.key]
        pairs: list[_Pair] = []
        if between in (" ", "-"):
            pairs += [pair for a in meanings[first.key] for b in seconds for pair in ((a, b), (b, a))]
        if between in _AFTER_AN_INITIAL:
            is_sure = "." in between and self._count <= CROWD  # "vitamin D Green" and "A Baker" are not
            pairs += [(first.key, name) for name in seconds if is_sure or not name.is_common]
        has_capitals = first.is_capitalised and second.is_capitalised
        for pair in pairs:
            is_rare = any(isinstance(name, _Name) and not name.is_common for name in pair)
            if pair in self._pairs and (has_capitals or (is_rare and first.key not in ("a", "i", "s"))):
                return self._pairs[pair]
        return None

    def _is_telling(self, name: _Name, word: Word) -> bool:
        if name.is_common or name.letters < _SHORTEST or is_ordinary(word.key):
            return False
        is_inflected = word.key not in self._by_form
        if is_inflected and name.letters == _SHORTEST:
            return False
        if self._count > CROWD:
            is_long = name.letters >= _SHORTEST_IN_LOWER_CASE_IN_A_CROWD
            return len(name.bearers) <= FEW and (word.is_capitalised or is_long)
        return word.is_capitalised or name.letters >= _SHORTEST_IN_LOWER_CASE + is_inflected

    def _is_somebody_elses(self, name: _Name, text: str, words: list[Word], position: int) -> bool:
        """Whether it is half of another name, as in "Leopold Mozart". A relative's surname still counts."""
        word, is_in_a_crowd = words[position], self._count > CROWD
        after = words[position + 1 : position + 2] if name.is_only_given or is_in_a_crowd else []
        before = words[max(0, position - 1) : position] if is_in_a_crowd else []
        return any(
            text[min(word.end, other.end) : max(word.start, other.start)] == " "
            and text[other.start : other.end].istitle()
            and not is_everyday(other.key)
            and (other.key not in self._by_form or is_in_a_crowd)
            for other in before + after
        )


@cache
def _endings_by_size() -> list[tuple[int, frozenset[str]]]:
    endings = set(fold(_ENDINGS).split())
    sizes = sorted(set(map(len, endings)))
    return [(size, frozenset(ending for ending in endings if len(ending) == size)) for size in sizes]
