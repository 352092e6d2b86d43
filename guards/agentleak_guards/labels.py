"""Reads the names of fields and arguments."""

from functools import lru_cache

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection import words_of

_LONGEST_LABEL = 100


def label_words(label: str) -> tuple[str, ...]:
    """Return the words of a name, in lower case and in the singular."""
    return _cached_words(label[:_LONGEST_LABEL])


def labels_in(path: Path) -> list[str]:
    """Return the names on a path, outermost first."""
    return [step for step in path if isinstance(step, str)]


def own_words(path: Path) -> tuple[str, ...]:
    """Return the words of the last name on a path."""
    labels = labels_in(path)
    return label_words(labels[-1]) if labels else ()


def path_words(path: Path) -> set[str]:
    """Return the words of all the names on a path."""
    return {word for label in labels_in(path) for word in label_words(label)}


_cached_words = lru_cache(maxsize=4096)(words_of)
