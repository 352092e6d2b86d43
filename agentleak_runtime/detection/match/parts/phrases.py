"""Finds the telling words of a diagnosis, a drug, a street or an e-mail address."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from agentleak_runtime.content.language.medical import BODY, CLINICAL, ailments_of_the_body, is_a_medical_term
from agentleak_runtime.content.language.streets import KINDS_OF_STREET
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.match.forms import STREET_WORDS, UNITS
from agentleak_runtime.detection.match.parts import common
from agentleak_runtime.detection.match.parts.words import CROWD, Part, Word, is_ordinary
from agentleak_runtime.detection.normalize.folding import fold, spaced
from agentleak_runtime.detection.values import Value
from agentleak_runtime.model.events import DISCLOSURES

_LONGEST_PHRASE = 12
_LONGEST_TERM = 8
_ALSO_WORDS = ("als", "aids")
_ORDINARY_ENDING = lazy_regex(r"[a-z]{4}(?:ed|ings?|ly|ments?|ness|able|ful)$")
_VERBS = frozenset("is are was were has have had will should".split())
_NO_STREETS = UNITS | {"po", "p", "ste", "level", "building", "block"}
_NUMBER_SIGNS = frozenset(fold("no nr д дом").split())
_SHORT_FORMS = STREET_WORDS | {fold("улица"): fold("ул")}
_RUSSIAN_NOUN = lazy_regex(r"\b([а-яё]{4,}?)[аяь]?\b(?<![ая]я)(?<![иыо][йе])(?<![ое]го)")
_RUSSIAN_GENERAL = ("болезн", "заболеван", "синдром", "таблет", "степен", "стади", "сердц", "форм")
_RUSSIAN_CASES = ("", "а", "я", "ь", "ы", "и", "е", "у", "ю", "ой", "ей", "ом", "ем")
_HOUSE_NUMBER = lazy_regex(r"\d{1,5}[a-z]?")
_UNIT = lazy_regex(rf"(?i)(?:\b(?:{'|'.join(sorted(_NO_STREETS))})\b\.?|#) ?#?\w{{0,3}}\d\w{{0,3}}\b")


class Phrases:
    """Runs of words, each with the values of which it is a part."""

    __slots__ = ("_beginnings", "_streets", "_values")

    def __init__(self) -> None:
        self._values: dict[str, list[Value]] = {}
        self._beginnings: set[str] = set()
        self._streets = 0

    def add(self, value: Value, phrases: Iterable[str]) -> None:
        """The phrases must be folded."""
        self._streets += value.data_type == "address"
        for words in {tuple(_keys(phrase)) for phrase in phrases}:
            if 0 < len(words) <= _LONGEST_PHRASE:
                self._values.setdefault(" ".join(words), []).append(value)
                self._beginnings.update(" ".join(words[:count]) for count in range(1, len(words)))

    def find(self, text: str, words: list[Word]) -> Iterator[Part]:
        if not self._values:
            return
        words = [word for word in words if word.key not in _NUMBER_SIGNS]
        keys = [_usual_form(word.key) for word in words]
        for first, phrase in enumerate(keys):
            for last in range(first, len(keys)):
                if values := self._values.get(phrase):
                    start, end = words[first].start, words[last].end
                    if self._is_written_as_a_part(text[start:end], values[0]):
                        yield Part(start, end, values)
                if phrase not in self._beginnings or last + 1 == len(keys):
                    break
                phrase = f"{phrase} {keys[last + 1]}"

    def _is_written_as_a_part(self, written: str, value: Value) -> bool:
        if value.data_type == "email":
            return " " not in written
        words = _keys(written)
        if value.data_type != "address":  # in lower case, a short form may be another word
            is_short_form = len(written) <= 4 and written.upper() in value.text.split()
            is_plain = written not in _ALSO_WORDS and is_a_medical_term(words[0])
            return written.isupper() or not is_short_form or is_plain
        is_unspaced = "  " in written  # folding sets Chinese characters apart, and they have no capitals
        if written[0].isupper() or written[0].isdigit() or written[-1].isdigit() or is_unspaced:
            return True
        is_rare = any(_is_rare(word) and word not in KINDS_OF_STREET for word in words)
        return is_rare and self._streets <= CROWD


def _keys(folded: str) -> list[str]:
    return [_usual_form(word) for word in spaced(folded).split() if word not in _NUMBER_SIGNS]


def _usual_form(word: str) -> str:
    return _SHORT_FORMS.get(word) or (word.removesuffix("asse") if word.endswith("strasse") else word)


def _is_rare(word: str) -> bool:
    return len(word) > 3 and word.isalpha() and not is_ordinary(word)


def of_a_term(value: Value) -> Iterator[str]:
    """Yield the words that name a diagnosis or a drug.

    In a sentence, and in what only a model has labelled, a word must also look medical.
    """
    written = re.findall(r"[A-Za-z0-9]+", fold(re.sub("[а-яёА-ЯЁ]", "", value.text)))
    words = [word.lower() for word in written]
    is_a_sentence = len(words) > _LONGEST_TERM or not _VERBS.isdisjoint(words)
    is_a_term = not is_a_sentence and value.origin.channel not in DISCLOSURES
    for position, word in enumerate(words):
        is_short_form = written[position].isupper() and not value.text.isupper()
        if is_a_medical_term(word) or (is_a_term and _is_special(word, is_short_form)):
            yield from _with_its_kind(written, position)
            if len(word) > 5:
                yield word.removesuffix("s") if word.endswith("es") else f"{word}s"
    if is_a_term and not value.text.isascii():
        yield from _russian_nouns(value.text)
    yield from ailments_of_the_body(words)


def _russian_nouns(text: str) -> Iterator[str]:
    """Yield each noun in all its cases. The adjectives, such as "chronic", only qualify them."""
    for stem in _RUSSIAN_NOUN.findall(text.lower()) if text.count(" ") < _LONGEST_TERM else ():
        if not stem.startswith(_RUSSIAN_GENERAL):
            yield from (fold(stem + ending) for ending in _RUSSIAN_CASES)


def _is_special(word: str, is_short_form: bool) -> bool:
    """Whether a word of a diagnosis or a prescription sets it apart from others."""
    if not CLINICAL.isdisjoint((word, word.removesuffix("s"))) or _ORDINARY_ENDING.search(word):
        return False
    return _is_rare(word) or (is_short_form and len(word) == 3 and word.isalpha() and not is_everyday(word))


def _with_its_kind(words: list[str], position: int) -> Iterator[str]:
    """Yield a word by itself, and as in "breast cancer", "hepatitis C" or "type 2 diabetes"."""
    yield words[position]
    if position and words[position - 1].lower() in BODY | {"multiple"}:
        yield " ".join(words[position - 1 : position + 1])
    following = words[position + 1] if position + 1 < len(words) else ""
    if len(following) == 1 and following.isupper():
        yield f"{words[position]} {following}"
    if position > 1 and words[position - 2].lower() == "type":
        yield " ".join(words[position - 2 : position + 1])


def of_an_address(value: Value) -> Iterator[str]:
    """Yield the street with its number on either side, and the street alone unless most towns have one."""
    street, number = _street_and_number(
        [_keys(line) for line in re.split("[,;\n]", _UNIT.sub(",", fold(value.text)))]
    )
    name = [word for word in street if word not in KINDS_OF_STREET and len(word) > 1]
    if not name:
        return
    whole = " ".join(street)
    yield from (f"{number} {whole}", f"{whole} {number}")
    if any(map(_is_rare, name)):
        yield f"{number} {' '.join(name)}"
    is_everywhere = len(name) == 1 and (name[0] in common.STREETS or name[0][0].isdigit())
    if not is_everywhere and (len(street) > 1 or _is_rare(whole)):
        yield whole
        if len(street) > 2 and len(street[0]) <= 2:  # "N Alder St", "Am Alten Markt"
            yield " ".join(street[1:])


def _street_and_number(lines: list[list[str]]) -> tuple[list[str], str]:
    """Find the first house number, and the street beside it. That may be on the line before or after."""
    lines = [line for line in lines if line]
    for row, line in enumerate(lines):
        at = next((at for at, word in enumerate(line) if _HOUSE_NUMBER.fullmatch(word)), None)
        if at is None or _NO_STREETS.intersection(line[:at]):
            continue
        after = line[at + 1 :]
        while after and _HOUSE_NUMBER.fullmatch(after[0]):  # "12-14 Alder St"
            after = after[1:]
        if not at and not after:
            after = lines[row - 1] if row else next(iter(lines[1:]), [])
        street = line[:at] or list(takewhile(lambda word: not word.isdigit(), after))
        # With no comma, the town follows the street on its line.
        end = next((end for end, word in enumerate(street[1:], 2) if word in KINDS_OF_STREET), None)
        return street[:end], line[at]
    return [], ""


def of_an_email(value: Value) -> Iterator[str]:
    """Yield the part before the @, unless it is one common word or only repeats the domain."""
    local, _, host = fold(value.text).lower().rpartition("@")
    local = local.partition("+")[0]
    words = spaced(local).split()
    is_compound = not local.replace("-", "").isalpha() and not local.isdigit()
    if len(local) >= 6 and (is_compound or any(map(_is_rare, words))) and local not in host:
        yield local
