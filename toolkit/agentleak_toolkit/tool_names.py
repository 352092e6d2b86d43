"""What the names of a tool and its arguments suggest."""

import re

from agentleak_guards.reach.inference import Effect, inferred
from agentleak_runtime.model.tools import Reach

# The guards count such a tool as inside, since it may only fill the application's own store.
_MOVING_DATA = frozenset({"export", "post", "publish", "upload"})
KEEPING = frozenset("file log note notes remember memory memo cache scratchpad".split())
VERBS = frozenset(
    "get set list find fetch read write create update delete add remove search look lookup up by for".split()
)
ADDRESSING = re.compile(r"(?i)(?:^|_)(?:to|b?cc|recipients?|e?mails?|phone|number|address(?:es)?)$")
LINKING = re.compile(r"(?i)(?:^|_)(?:ur[li]s?|links?|endpoint|website|webhook|host)$")


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_open_ended(tool: str) -> bool:
    """Whether a tool of this name can send anything to anybody."""
    nature = inferred(tool, frozenset(), None)
    return nature.reach is Reach.OUTSIDE or nature.effect is Effect.EXECUTE


def is_sending(tool: str) -> bool:
    """Whether a tool of this name delivers its arguments to someone, or may do so."""
    effect = inferred(tool, frozenset(), None).effect
    return effect is Effect.SEND or (effect is Effect.OTHER and not _MOVING_DATA.isdisjoint(words_in(tool)))
