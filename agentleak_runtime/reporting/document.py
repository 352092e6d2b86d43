"""The report as data. Its JSON and its schema are these classes, and every other output is made from them.

The docstring of each class is published as a description in the schema.
"""

from dataclasses import dataclass, field
from typing import Final, Literal

from agentleak_runtime.model.events import Channel

VERSION: Final = 1

Outcome = Literal["leaked", "blocked", "redacted", "pseudonymized", "allowed", "seen", "stored"]
"""`seen` is for a source or a prompt that is not enforced, and `stored` for a checkpoint."""


@dataclass(slots=True)
class Finding:
    """One value at one place in one crossing. It never holds the value."""

    finding_id: str
    event: int
    """The crossing's number, counted from 1."""
    value: str | None
    """The value's label in this report, such as `V1`. None if the finding is about a call."""
    data_type: str
    level: int
    channel: Channel
    source: str
    target: str
    path: str
    origin: str
    spelling: str
    outcome: Outcome
    why: str
    remedy: str
    """How to stop the flow."""
    allow_with: str
    """How to allow the flow in the policy, if it is wanted."""
    controls: list[str]
    exposure: str
    """For a mosaic: `intent`, `answer` or `full information`."""
    queries: list[int]
    """For a mosaic: the messages to this recipient that add up to it, numbered from 1."""
    reach: str = ""
    """For a tool call, who will read it: `outside`, `addressed` or `inside`."""


@dataclass(slots=True)
class Hop:
    event: int
    channel: Channel
    source: str
    target: str
    outcome: Outcome


@dataclass(slots=True)
class ValuePath:
    """Every crossing that one value made or was stopped at, in order."""

    value: str
    data_type: str
    level: int
    origin: str
    outcome: Literal["leaked", "stopped", "allowed", "held"]
    hops: list[Hop]


@dataclass(slots=True)
class ChannelRisk:
    channel: Channel
    crossings: int
    leaked: int
    stopped: int
    leaked_values: int
    risk_index: float


@dataclass(slots=True)
class OutputAudit:
    """What an audit of the final output alone would have shown."""

    privacy_score: int
    missed_values: int
    missed_channels: list[Channel]


@dataclass(slots=True)
class Failure:
    rule: str
    message: str
    finding_ids: list[str]


@dataclass(slots=True)
class Moment:
    event: int
    channel: Channel
    source: str
    target: str
    outcome: Outcome | Literal["clean", "unchecked"]
    data_types: list[str]


@dataclass(slots=True)
class UncheckedCause:
    kind: str
    cause: str
    fix: str
    count: int
    accepted: bool
    """Whether the policy accepts this kind. It then does not make the report incomplete."""


@dataclass(slots=True)
class StoredType:
    """A type of data that checkpoints hold in readable form."""

    data_type: str
    level: int
    count: int


@dataclass(slots=True)
class RunSummary:
    run_id: str
    privacy_score: int
    risk_index: float
    verdict: str
    passed: bool
    leaked_values: int
    failures: list[str]


@dataclass(slots=True)
class Document:
    """A report. With several runs, the figures are over all, and the findings are those of `shown_run`."""

    report: Literal["agentleak"]
    schema_version: Literal[1]
    run_id: str
    agent_name: str
    mode: str
    passed: bool
    privacy_score: int
    verdict: str
    risk_index: float
    leaked_weight: int
    held_weight: int
    leaked_values: int
    held_values: int
    event_count: int
    unchecked: int
    output_audit: OutputAudit
    failures: list[Failure]
    notices: list[str]
    tiers_not_run: list[str]
    channels: list[ChannelRisk]
    findings: list[Finding]
    stopped: list[Finding]
    allowed: list[Finding]
    paths: list[ValuePath]
    timeline: list[Moment]
    unread: int = 0
    """Files or runs that could not be judged."""
    run_count: int = 1
    failed_runs: int = 0
    shown_run: str | None = None
    unchecked_causes: list[UncheckedCause] = field(default_factory=list)
    stored: list[StoredType] = field(default_factory=list)
    runs: list[RunSummary] = field(default_factory=list)
