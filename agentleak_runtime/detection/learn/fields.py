"""What a field's name says about its value, in any naming style."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.vocabulary import english as vocabulary
from agentleak_runtime.detection.learn.vocabulary.translation import in_english
from agentleak_runtime.detection.normalize.folding import fold
from agentleak_runtime.model.datatypes import CREDENTIALS

_WORD = lazy_regex(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|#")
_LONGEST_NAME = 120
_LONGEST_PHRASE = 4


class Strength(IntEnum):
    """How much a field's name proves. Each member has a table of the same name in `vocabulary`."""

    CONTEXTUAL = 1  # sensitive in a record about a person
    PERSONAL = 2  # says that the record is about a person
    MARKING = 3  # sensitive anywhere, even in a disclosure


@dataclass(frozen=True, slots=True)
class Kind:
    """A data type that a field may hold."""

    data_type: str
    strength: Strength


@dataclass(frozen=True, slots=True)
class Field:
    """What a field's name says."""

    words: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()
    """Likeliest first. The shape of the value chooses between them."""
    is_metadata: bool = False
    """The field describes data and does not hold it, as `ssn_verified` does."""
    is_persons_id: bool = False
    is_generic: bool = False
    """A name such as `value` or `number`, which means whatever its parent means."""
    english: tuple[str, ...] = ()
    """`words` in English and in full: `Kundenname` and `cust_nm` both give customer, name."""


class _Phrase(NamedTuple):
    """A phrase of the vocabulary, at `words[start:end]` of a name."""

    start: int
    end: int
    kind: Kind


@cache
def _kinds_by_phrase() -> dict[str, Kind]:
    """Return the vocabulary's phrases, each with its words run together."""
    tables = {
        Strength.CONTEXTUAL: vocabulary.CONTEXTUAL,
        Strength.PERSONAL: vocabulary.PERSONAL,
        Strength.MARKING: vocabulary.MARKING,
    }
    kinds: dict[str, Kind] = {}
    for strength, table in tables.items():
        for data_type, row in table.items():
            kinds |= dict.fromkeys(map("".join, vocabulary.phrases(row)), Kind(data_type, strength))
    return kinds


PEOPLE, THINGS = frozenset(vocabulary.PEOPLE), frozenset(vocabulary.THINGS)
_ROLES = frozenset(vocabulary.ROLES)
_METADATA, _METADATA_BEFORE = frozenset(vocabulary.METADATA), frozenset(vocabulary.METADATA_BEFORE)
_GENERIC = frozenset(
    """value number no name text description display code line full raw amount detail current primary home
    work personal first last given family content s n start plain rich select title date formatted
    unstructured preferred middle data""".split()
)
# Only a person has these, whatever they stand under. A repository has a `full_name` too.
_PARTS_OF_A_NAME = frozenset((part, "name") for part in ("first", "middle", "last", "given", "family"))
_IDS = frozenset({"id", "uuid", "guid", "ref", "identifier"})
_DATES = frozenset({"date", "at", "on", "time", "timestamp", "since", "until"})
_SETTINGS, _OTHER_ADDRESSES = frozenset(vocabulary.SETTINGS), frozenset(vocabulary.OTHER_ADDRESSES)
# What a form or a system puts around a name: the start of a question, a hint, Salesforce's suffix.
_TRIMMINGS = lazy_regex(
    r"(?i)^\W*(?:\d+\W+)?(?:what(?: is|'s| was| are)|please \w+|(?:do|have) you(?: ever)? (?:have|had|use))\b"
    r"|\((?:required|optional|if|per|in|include|with|as)\b[^()]*\)|__p?c$"
)


def words_of(name: str) -> tuple[str, ...]:
    """Split a name of any style into singular words in lower case: `homeAddresses` gives home, address."""
    return tuple(_singular(word.lower()) for word in _WORD.findall(fold(name)))


def _singular(word: str) -> str:
    if word == "#":
        return "number"
    if word.endswith("password"):  # PGPASSWORD
        return "password"
    if not word.endswith("s") or len(word) < 3 or word == "has":
        return word
    if word in _kinds_by_phrase() or word in PEOPLE or word in _ROLES:
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith("sses"):
        return word[:-2]
    return word if word.endswith(("ss", "us", "is")) else word[:-1]


def understand(name: str) -> Field:
    return _understand(name) if len(name) <= _LONGEST_NAME else Field()


@lru_cache(maxsize=8192)
def _understand(name: str) -> Field:
    english = in_english(tuple(word.lower() for word in _WORD.findall(_TRIMMINGS.sub(" ", fold(name)))))
    field = _field(tuple(map(_singular, english)))
    return replace(field, words=words_of(name), english=field.words)


def _field(words: tuple[str, ...]) -> Field:
    """Return what a name of these English words says."""
    if words[-2:] == ("on", "file"):  # `card_on_file` is a card
        words = words[:-2]
    if not words:
        return Field()
    phrases = _phrases_in(words)
    if _is_metadata(words, phrases):
        return Field(words, is_metadata=True)
    names_a_person = not PEOPLE.isdisjoint(words)
    ends_in_a_phrase = any(phrase.end == len(words) for phrase in phrases)
    if not ends_in_a_phrase and words[-1] in _IDS:
        strength = Strength.PERSONAL if names_a_person else Strength.CONTEXTUAL
        return Field(words, (Kind("record_id", strength),), is_persons_id=names_a_person)
    if not ends_in_a_phrase and words[-1] in _DATES:
        return Field(words, (Kind("date", Strength.CONTEXTUAL),), is_generic=words == ("date",))
    kinds = _phrase_kinds(phrases, names_a_person) + _name_kinds(words)
    is_generic = all(word in _GENERIC or word.isdigit() for word in words) and words not in _PARTS_OF_A_NAME
    return Field(words, tuple(kinds), is_generic=is_generic)


def _is_metadata(words: tuple[str, ...], phrases: list[_Phrase]) -> bool:
    if not phrases:
        return words[-1] in _METADATA and words[-1] not in vocabulary.ALSO_DATA
    before, after = words[: phrases[0].start], words[phrases[-1].end :]
    if _METADATA_BEFORE.intersection(before) or _METADATA.intersection(after):
        return True
    if len(after) == 1 and after[0] in _SETTINGS and "key" not in words:  # `API_KEY_BACKEND` is a key
        return True
    # `secret_name` holds the name of a secret, and not the secret.
    return words[-1] == "name" and any(
        phrase.kind.data_type in CREDENTIALS and phrase.end < len(words) for phrase in phrases
    )


def _phrase_kinds(phrases: list[_Phrase], names_a_person: bool) -> list[Kind]:
    """Return the phrases' kinds, the strongest first. Among equals, the later phrase comes first."""
    ranked = sorted(phrases, key=lambda phrase: (phrase.kind.strength, phrase.end), reverse=True)
    kinds = [phrase.kind for phrase in ranked]
    if any(kind.data_type == "last_four" for kind in kinds):  # `ssn_last_four` is not an SSN
        return [Kind("last_four", Strength.PERSONAL)]
    if names_a_person:  # `patient_notes` or `customer_balance` needs no neighbour to be about a person
        return [Kind(kind.data_type, max(kind.strength, Strength.PERSONAL)) for kind in kinds]
    return kinds


def _phrases_in(words: tuple[str, ...]) -> list[_Phrase]:
    """Return the known phrases in order, without those inside longer ones. Words may be run together."""
    kinds = _kinds_by_phrase()
    found: list[_Phrase] = []
    for start in range(len(words)):
        for end in range(min(len(words), start + _LONGEST_PHRASE), start, -1):
            if kind := kinds.get("".join(words[start:end])):
                if not found or end > found[-1].end:
                    found.append(_Phrase(start, end, kind))
                break
    if _OTHER_ADDRESSES.intersection(words):
        return [phrase for phrase in found if phrase.kind.data_type != "address"]
    return found


def _name_kinds(words: tuple[str, ...]) -> list[Kind]:
    """Return the kind `person_name` if the field may hold one, and otherwise nothing."""
    if THINGS.intersection(words):
        return []
    if len(words) > 2 and words[-2] == "name" and words[-1].isdigit():  # `contact_name_2`
        words = words[:-1]
    if words[-1] == "name" and len(words) > 1 and words[-2] in PEOPLE and words[-2] != "user":
        return [Kind("person_name", Strength.MARKING)]
    subject = words[-2] if words[-1] in ("name", "list") and len(words) > 1 else words[-1]
    if subject in PEOPLE:
        return [Kind("person_name", Strength.PERSONAL)]
    if subject in _ROLES or words[-1] == "name":
        return [Kind("person_name", Strength.CONTEXTUAL)]
    return []


def is_heading(cell: object) -> bool:
    """Whether a table's cell is the name of a field that may be sensitive."""
    return isinstance(cell, str) and len(cell.replace("  ", "").split()) < 6 and bool(understand(cell).kinds)
