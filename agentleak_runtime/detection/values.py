"""A sensitive value: first as a candidate found in some text, then as the session knows it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agentleak_runtime.events import Channel


@dataclass(slots=True)
class Candidate:
    data_type: str
    start: int
    end: int
    text: str = field(repr=False)
    """Folded to ASCII."""
    found_by: str
    cues: tuple[str, ...] = field(default=(), repr=False)
    """Words from its field's name. A value that is common by itself only counts near one of them."""
    spelling: str = "plain"
    by_shape_alone: bool = False
    """No checksum or label backs the type, so what the session already knows of the value wins."""
    by_policy: bool = False
    """The policy gave the type, so nothing overrides it."""


class Origin(NamedTuple):
    name: str
    channel: Channel | None


VAULT = Origin("vault", None)


@dataclass(slots=True, eq=False)
class Value:
    data_type: str
    level: int
    origin: Origin = field(repr=False)
    declared: bool = False
    by_policy: bool = False
    public: bool = False


@dataclass(slots=True, repr=False)
class Hit:
    """A value at `start:end` of a text: first of a layer, in the end of a leaf."""

    start: int
    end: int
    value: Value
    spelling: str
    found_by: str = "learned"
    leaf: int = 0
