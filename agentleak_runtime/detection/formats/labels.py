"""Decides whether a piece of text is a label, where no key or colon says that it is one."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.fields import PEOPLE, Kind, understand
from agentleak_runtime.model.datatypes import CREDENTIALS

LONGEST_LABEL = 200
FREE_TEXT = shapes.HOLDER_TYPES | {"employment_status"}
"""The types that have no shape to tell a value by."""

# Words that may stand beside a known phrase and leave its meaning as it is.
_QUALIFIERS = PEOPLE | frozenset(
    """current primary secondary known active past previous present annual monthly yearly weekly base basic
    gross net total home work mailing postal billing shipping delivery residential permanent emergency
    preferred legal full final discharge admission admitting principal other household number no id s of and
    or list history amount detail information info the""".split()
)
_ASKING = frozenset(
    """what which when where how who is are was were do does did have has had been ever can could may would i
    please kindly enter provide give tell share state list describe confirm verify specify get me us you your
    the a an any all much currently regularly take taking use on with s best and there""".split()
)
_VERBS = {"live": "address", "earn": "income", "diagnosed": "diagnosis", "allergic": "allergy"}
_QUESTION = lazy_regex(r"(?i)\byour?\b|^please\b|'s .*\?|^(?:(?:is|are) there )?any .*\?")
_ASIDE = lazy_regex(r"\([^()]*\)")
_END_OF_QUESTION = lazy_regex(r"(?i)\?| (?:so|if|we|that|which|in case|to|per|before) ")
_WORDS = lazy_regex(r"[a-z]+")
# What stands beside a label in a schema, in help text or in a list of frequent questions.
_NOT_A_VALUE = lazy_regex(
    r"(?i)\b(?:you|your|we|our)\b(?![@.]\w)"
    r"|^(?:n?(?:var)?char|character varying|(?:big|small|tiny)?int(?:eger)?|text|string|bytea|blob)\b\S*$"
)


class Fit(IntEnum):
    """How much of a text is the name of a sensitive field."""

    NONE = 0
    MENTIONS = 1  # "Password reset"
    ENDS_WITH = 2  # "Reset password"
    WHOLE = 3  # "Current password"


class Label(NamedTuple):
    name: str
    """The text as a field's name. A question is cut down to what it asks for."""
    kinds: tuple[Kind, ...]
    fit: Fit
    is_question: bool

    def names(self, value: str) -> bool:
        """Whether the value has the shape that the label promises, and does not merely talk about it."""
        if _NOT_A_VALUE.search(value):
            return False
        return any(_has_shape(kind.data_type, value) for kind in self.kinds)


_NO_LABEL = Label("", (), Fit.NONE, is_question=False)


def _has_shape(data_type: str, value: str) -> bool:
    if data_type in CREDENTIALS:
        return " " not in value and shapes.SHAPES[data_type](value, False) is not None
    return any(shapes.SHAPES[data_type](value, exact) for exact in (True, False))


def as_label(text: str) -> Label:
    return _as_label(text) if len(text) <= LONGEST_LABEL else _NO_LABEL


@lru_cache(maxsize=4096)
def _as_label(text: str) -> Label:
    name = _ASIDE.sub("", text).strip(" \t\r\n:*")
    is_question = _QUESTION.search(name) is not None
    if is_question:
        name = _asked_for(name)
    field = understand(name)
    fit = _fit(field.english, field.kinds) if field.kinds else Fit.NONE
    return Label(name, field.kinds, fit, is_question)


def _asked_for(question: str) -> str:
    """Return the subject of a question: "Thanks. What is your date of birth?" gives "date of birth"."""
    sentence = next((part for part in question.split(". ") if _QUESTION.search(part)), question)
    words = _WORDS.findall(_END_OF_QUESTION.split(sentence, maxsplit=1)[0].lower())
    return " ".join(_VERBS.get(word, word) for word in words if word not in _ASKING)


def _fit(words: tuple[str, ...], kinds: tuple[Kind, ...]) -> Fit:
    def belongs(at: int) -> bool:
        if words[at] in _QUALIFIERS or words[at] in ("1", "2", "3") or understand(words[at]).kinds:
            return True
        return understand(" ".join(words[:at] + words[at + 1 :])).kinds != kinds

    if not belongs(len(words) - 1):
        return Fit.MENTIONS
    return Fit.WHOLE if all(map(belongs, range(len(words) - 1))) else Fit.ENDS_WITH
