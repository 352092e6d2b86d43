"""What a guard is: one kind of decision, with its own section of the policy file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

from agentleak_runtime.decisions import Finding
from agentleak_runtime.events import Event
from agentleak_runtime.sections import Section


class Ruling(IntEnum):
    """Where guards differ, the highest wins."""

    PASS = 0
    REDACT = 1
    VIOLATION = 2  # the mode says what happens
    BLOCK = 3


@dataclass(slots=True)
class Verdict:
    finding: Finding
    ruling: Ruling
    why: str
    """Holds nothing from the event: it is shown in reports as it is."""


class Guard(ABC):
    Settings: ClassVar[type[Section]] = Section
    """Its fields are top-level keys of the policy file."""
    order: ClassVar[int] = 50
    """Lower runs earlier. Of two equal rulings, the earlier one is reported."""

    def __init__(self, settings: Any, levels: Mapping[str, int]) -> None:
        """`levels` holds every data type of the policy. Raise `ConfigError` for bad settings."""
        self.settings = settings

    def new_state(self) -> Any:
        """What the guard keeps per session. `judge` gets it back, under the session's lock."""
        return None

    @abstractmethod
    def judge(self, event: Event, findings: Sequence[Finding], state: Any) -> Iterable[Verdict]: ...

    def explain(self, verdict: Verdict) -> str:
        """The change to the policy that would let this finding pass."""
        return ""
