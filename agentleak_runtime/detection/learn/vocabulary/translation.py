"""Finds the language of a field's name, and puts the name into English."""

from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.vocabulary import english
from agentleak_runtime.detection.learn.vocabulary.chinese import CHINESE
from agentleak_runtime.detection.learn.vocabulary.dutch import DUTCH
from agentleak_runtime.detection.learn.vocabulary.french import FRENCH
from agentleak_runtime.detection.learn.vocabulary.german import GERMAN
from agentleak_runtime.detection.learn.vocabulary.italian import ITALIAN
from agentleak_runtime.detection.learn.vocabulary.japanese import JAPANESE
from agentleak_runtime.detection.learn.vocabulary.language import Term, Words
from agentleak_runtime.detection.learn.vocabulary.portuguese import PORTUGUESE
from agentleak_runtime.detection.learn.vocabulary.shorthand import SHORTHAND
from agentleak_runtime.detection.learn.vocabulary.spanish import SPANISH
from agentleak_runtime.detection.normalize.folding import is_letter

# Of two that fit a name equally well, the earlier wins: "nombre" is a name in Spanish, and a count in French.
SPACED_LANGUAGES = (GERMAN, SPANISH, FRENCH, PORTUGUESE, ITALIAN, DUTCH)
UNSPACED_LANGUAGES = (CHINESE, JAPANESE)

# English puts these last. "Nombre del cliente" and "Name des Kunden" put them first.
_HEADS = frozenset({"name", "number", "id", "date", "code", *english.METADATA})
# These are left as they are, though a glossary could take them apart.
_LOOK_FOREIGN = frozenset(
    """username typename basename codename baseline mobile persona personas callees personnummer
    salaries revenue revenues""".split()
)
_SHORTEST_TELLING_TERM = 5


def in_english(words: Words) -> Words:
    """Translate from the language that knows most of the words. English is returned as it is."""
    strange = [word for word in words if not _is_english(word)]
    if not strange:
        return words
    is_unspaced = any(map(is_letter, strange))
    languages = UNSPACED_LANGUAGES if is_unspaced else (SHORTHAND, *SPACED_LANGUAGES)
    tried = (list(language.terms(words)) for language in languages if any(map(language.may_know, strange)))
    readings = list(filter(_is_convincing, tried))
    if not readings:
        return words
    terms = min(readings, key=lambda terms: (sum(term.english is None for term in terms), len(terms)))
    parts = [part for term in terms if (part := term.written if term.english is None else term.english)]
    if parts and not is_unspaced and len(parts[0]) == 1 and parts[0][0] in _HEADS:
        parts.reverse()
    return tuple(word for part in parts for word in part)


def _is_english(word: str) -> bool:
    return word.isdigit() or is_everyday(word) or word in _LOOK_FOREIGN


def _is_convincing(terms: list[Term]) -> bool:
    """Whether the name is in this language. A short word such as "nom" or "cap" is not proof by itself."""
    foreign = [
        "".join(term.written)
        for term in terms
        if term.english not in (None, term.written) and not all(map(_is_english, term.written))
    ]
    if all(term.english is not None or term.written[0].isdigit() for term in terms):
        return bool(foreign)
    return any(len(term) >= _SHORTEST_TELLING_TERM for term in foreign)
