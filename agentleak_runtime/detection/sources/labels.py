"""The names of fields that hold free text, and of those that only wrap a tool's result."""

from functools import lru_cache

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.learn.fields import words_of

ENTRY = "text"
"""The label of prose that is one entry of a list. Only the prose of a single document has no label."""

_LONG_TEXT = frozenset(
    """body content message msg text description note comment summary snippet excerpt html markdown review
    transcript payload prompt instruction question answer reply thought reason feedback bio""".split()
)
_SHORT_TEXT = frozenset("subject title query q memo caption topic keyword term".split())
_WRAPPING = frozenset(
    """content text type result output data body message response raw value stdout stderr status code exit
    return returncode ok success is error structured meta annotation mime page path file name filename uri url
    source metadata role tool call id artifact""".split()
)


@lru_cache(maxsize=4096)
def is_free_text(label: str) -> bool:
    """Whether a field or an argument of this name holds whatever its writer likes."""
    words = words_of(label[:100])
    return bool(words) and (words[-1] in _LONG_TEXT or words[-1] in _SHORT_TEXT)


def is_long_text(label: str) -> bool:
    """Whether free text of this name may run over several lines."""
    return is_free_text(label) and words_of(label[:100])[-1] in _LONG_TEXT


@lru_cache(maxsize=4096)
def _is_wrapping(label: str) -> bool:
    return label != "name" and _WRAPPING.issuperset(words_of(label[:100]))


def records_among(paths: list[Path]) -> set[Path]:
    """Return the paths of the records: the mappings that are more than an envelope around a result."""
    return {
        path[:depth]
        for path in paths
        for depth, step in enumerate(path)
        if isinstance(step, str) and not _is_wrapping(step)
    }
