"""A sensitive value: first as a candidate found in some text, then as the session knows it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.model.events import SYSTEM_PROMPT, Channel, Event


@dataclass(slots=True)
class Candidate:
    """Something in a text that looks sensitive. The session has not yet compared it with what it knows."""

    data_type: str
    start: int
    end: int
    text: str = field(repr=False)
    """Folded to ASCII."""
    found_by: str
    """One of "pattern", "field", "declared" and "learned", or the name of a custom detector."""
    cues: tuple[str, ...] = field(default=(), repr=False)
    """Words from its field's name. A value that is common by itself only counts near one of them."""
    spelling: str = "plain"
    """The disguise in which it was written, such as "base64"."""
    by_shape_alone: bool = False
    """No checksum or label backs the type, so what the session already knows of the value wins."""
    by_policy: bool = False
    """The policy gave the type, so nothing overrides it."""
    leaf: Leaf | None = field(default=None, repr=False)
    """For a declared value, the leaf that it is the whole of."""

    @classmethod
    def unplaced(cls, data_type: str, text: str, *, found_by: str = "learned", **details: Any) -> "Candidate":
        """Make a candidate that stands in no content, such as a declared value. `text` must be folded."""
        return cls(data_type, start=0, end=0, text=text, found_by=found_by, **details)


class Origin(NamedTuple):
    """Where a value first entered the session."""

    name: str
    channel: Channel | None

    @classmethod
    def of(cls, event: Event) -> "Origin":
        """Return the origin of what is first seen in this event. A prompt's sender only passes it on."""
        is_passed_on = event.channel is Channel.MODEL_INPUT and event.source != SYSTEM_PROMPT
        return cls("prompt" if is_passed_on else event.source, event.channel)


VAULT = Origin("vault", None)

PART = "part"
"""The spelling of a hit that is only a telling part of its value, such as a surname."""


@dataclass(slots=True, eq=False)
class Value:
    """A sensitive value that a session knows. There is one object for all of its spellings."""

    data_type: str
    level: int
    origin: Origin = field(repr=False)
    declared: bool = False
    by_policy: bool = False
    public: bool = False
    """It is known, but is never a finding."""
    text: str = field(default="", repr=False)
    """As it was first written."""
    scalar: Any = field(default=None, repr=False)
    """The number or date that it was, if it was a whole leaf that was not a string."""
    number: int = 0
    """It counts 1, 2, 3 in a session's vault, and -1, -2, -3 in the vault that all sessions share."""


@dataclass(slots=True, repr=False)
class Hit:
    """A value at `start:end` of a text. The offsets are a layer's until the hit is placed in its leaf."""

    start: int
    end: int
    value: Value
    spelling: str
    found_by: str = "learned"
    leaf: int = 0
    token: str = ""
    """The pseudonym that stood here, if one did."""
    is_left_out: bool = False
    """Nothing takes its place, since a placeholder in a search would be searched for."""

    def moved(self, by: int) -> "Hit":
        return replace(self, start=self.start + by, end=self.end + by)
