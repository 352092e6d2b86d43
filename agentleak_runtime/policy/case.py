"""What a guard is shown, which is a `Case`, and what it answers, which is a `Verdict` on a finding."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection import Hit, Origin, Sources, Value
from agentleak_runtime.model.decisions import Finding, Mode
from agentleak_runtime.model.events import Event
from agentleak_runtime.model.unchecked import Unchecked

FORBIDDEN = "forbidden_call"
"""The data type of a finding that is about a crossing as a whole, and not about a value in it."""

_NO_ORIGIN = Origin("", None)


class Ruling(IntEnum):
    """What a guard wants done about a finding. Where guards differ, the highest wins."""

    PASS = 0
    ASK = 1
    PSEUDONYMIZE = 2
    REDACT = 3
    BLOCK = 4
    VIOLATION = 5
    """Do what the mode says. It ranks as that ruling: in redact mode, for example, as `REDACT`."""


@dataclass(slots=True)
class Verdict:
    finding: Finding
    ruling: Ruling
    why: str
    """Reports show this as it is, so it must hold nothing from the content."""
    refusal: str = ""
    """What the model is told in place of the usual refusal. `{target}` and `{argument}` are filled in."""
    remedy: str = ""
    """How to allow the flow. If this is empty, the guard's `explain` is asked."""


@dataclass(slots=True, repr=False)
class Pseudonym:
    """A token that the session has issued, and the value that it stands for."""

    value: Value
    data_type: str
    """The type that the token shows. The value's own type may be revised later."""
    token: str
    text: str
    scalar: Any
    """The number or date that the text was, if it was one."""


class WriteBack(NamedTuple):
    """Says that a crossing writes to a file that the session has read."""

    is_certain: bool
    """False if the session has not read all of the file, or if this may be another file."""
    unchanged: frozenset[int]
    """The keys of the findings that only repeat what the file holds already."""


@dataclass(slots=True, repr=False)
class Case:
    """One crossing, as it is put to the guards. Real values stand in place of the session's pseudonyms."""

    event: Event
    session_id: str
    mode: Mode
    leaves: list[Leaf]
    content: Callable[[], Any]
    """Returns the content in its own shape. It is a function because few guards need it."""
    pseudonyms: Iterable[Pseudonym]
    sources: Sources
    """The texts that have come into the session."""
    known_values: Callable[[], Iterable[Value]] = tuple
    """Returns every value that the session knows. Call it only while a guard judges."""
    reach: str = ""
    """For a tool call, who will read it. The flow guard sets this, and every finding shows it."""
    is_stored: bool = False
    """Whether this is a checkpoint that is saved as it is."""
    write_back: WriteBack | None = None
    findings: list[Finding] = field(default_factory=list)
    """One for each value and place."""
    values: list[Value] = field(default_factory=list)
    """The value of each of `findings`, in the same order."""
    unrestorable: list[Finding] = field(default_factory=list)
    """Placeholders that stand for no known value. One is reported only if a guard rules against it."""
    hits: dict[int, list[Hit]] = field(default_factory=dict)
    """Where each of `findings` and `unrestorable` stands in the leaves, by its key."""
    unchecked: list[Unchecked] = field(default_factory=list)
    """A guard adds to this what it cannot check."""
    paths: list[tuple[Finding, Path]] = field(default_factory=list)
    """Every finding that has been made, with its raw path. A finding's key is its position here."""

    def new_finding(
        self,
        data_type: str,
        *,
        found_by: str,
        level: int = 0,
        path: Path = (),
        spelling: str = "plain",
        origin: Origin = _NO_ORIGIN,
    ) -> Finding:
        """Make a finding of this crossing. The engine fills in its path later, once that is safe to show."""
        finding = Finding(
            data_type,
            level,
            self.event.channel,
            self.event.source,
            self.event.target,
            self.session_id,
            path="",
            argument=path[0] if path and isinstance(path[0], str) else None,
            found_by=found_by,
            spelling=spelling,
            origin=origin.name,
            origin_channel=origin.channel,
            key=len(self.paths),
        )
        self.paths.append((finding, path))
        return finding

    def forbid(self, why: str, refusal: str, path: Path = ()) -> Verdict:
        """Return a verdict that blocks the crossing, whatever values it holds."""
        return Verdict(self.new_finding(FORBIDDEN, found_by="guard", path=path), Ruling.BLOCK, why, refusal)

    def is_written_back(self, finding: Finding) -> bool:
        """Whether the finding only puts back into a file what was read from that file."""
        return self.write_back is not None and finding.key in self.write_back.unchanged
