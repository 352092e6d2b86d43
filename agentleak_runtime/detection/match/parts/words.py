"""What every kind of part shares: the words of a text, and a part that has been found among them."""

from collections.abc import Sequence
from typing import NamedTuple

from agentleak_runtime.content.language.common_words import is_common
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.match.parts import common
from agentleak_runtime.detection.normalize.layers import Layer
from agentleak_runtime.detection.values import Value

CROWD = 200
"""Among more values of one kind than this, parts match by chance, and each match needs more evidence."""
FEW = 5
"""In a crowd, a part that more values than this have in common points to none of them."""

_WORD = lazy_regex(r"[a-z0-9]+")


class Word(NamedTuple):
    key: str
    """Folded, and in lower case."""
    start: int
    end: int
    is_capitalised: bool


class Part(NamedTuple):
    start: int
    end: int
    values: Sequence[Value]
    """All that have this part. It is the index's own list, and must not be changed."""


def words_in(layer: Layer) -> list[Word]:
    text = layer.text
    return [
        Word(word[0], *word.span(), text[word.start()].isupper()) for word in _WORD.finditer(layer.spaced)
    ]


def is_ordinary(key: str) -> bool:
    """Whether a word is a common name or a common English word."""
    return key in common.NAMES or key in GIVEN_NAMES or is_everyday(key) or is_common(key)
