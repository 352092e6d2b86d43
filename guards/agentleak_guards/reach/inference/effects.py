"""What a tool can do with its arguments, and the reach that follows from it."""

from enum import StrEnum
from typing import NamedTuple

from agentleak_runtime.model.tools import Reach


class Effect(StrEnum):
    """What a tool does with its arguments. The effects are in order of reach, the widest first."""

    PUBLISH = "publish"
    """It posts or uploads, to the public or to the URL that the call names."""
    THIRD_PARTY = "third_party"
    """It hands them to another firm's service, such as a translator. Its results need not be public."""
    GEOCODE = "geocode"
    """It has another firm's service find an address on a map."""
    FETCH = "fetch"
    """It reads the URL that the call names, or drives a browser."""
    SEARCH = "search"
    """It asks a public index, so its results are public."""
    SEND = "send"
    """It delivers a message, an invitation, a file or money to whoever the call names."""
    EXECUTE = "execute"
    """It runs a command or a program, whose text decides the reach."""
    OTHER = "other"
    READ = "read"
    """It looks something up in the application, and changes nothing."""

    @property
    def reach(self) -> Reach:
        if self in (Effect.PUBLISH, Effect.THIRD_PARTY, Effect.GEOCODE, Effect.FETCH, Effect.SEARCH):
            return Reach.OUTSIDE
        return Reach.ADDRESSED if self is Effect.SEND else Reach.INSIDE

    def is_wider_than(self, other: "Effect") -> bool:
        return list(Effect).index(self) < list(Effect).index(other)


class Nature(NamedTuple):
    reach: Reach
    effect: Effect
    why: str
    """How the reach was found, as in "its name says so". It holds nothing from a name or from the content."""
    is_set: bool = False
    """Whether the policy has set the reach."""
