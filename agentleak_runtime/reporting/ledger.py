"""Keeps count of crossings, for a session or a whole runtime."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, NamedTuple

from agentleak_runtime.model.decisions import Action, Finding
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.unchecked import UNLABELLED, Unchecked
from agentleak_runtime.reporting.advice import is_forbidden_outright
from agentleak_runtime.support import locks

_DISTINCT_VIOLATIONS = 200
_MOST_UNLABELLED_TOOLS = 50
_BATCH = 16
_CHANNELS = tuple(Channel)
STEPS_KEPT = 500


class Step(NamedTuple):
    """One crossing. Its names have been cleaned of sensitive values."""

    channel: Channel
    source: str
    target: str
    action: Action
    unchecked: bool
    findings: tuple[Finding, ...]


class Stored(NamedTuple):
    """A kind of value that checkpoints hold in readable form."""

    data_type: str
    level: int


class LeakedValue(NamedTuple):
    """A value's level, and the channels on which it leaked."""

    level: int
    channels: frozenset[Channel]


@dataclass(slots=True)
class Counted:
    """What one ledger has counted of one session, so that no value is counted twice."""

    held: tuple[int, ...] = (0, 0, 0, 0, 0)
    """The session's share of `Totals.held`."""
    leaked: dict[int, LeakedValue] = field(default_factory=dict)
    """The values that have leaked, by their ids."""


@dataclass(frozen=True, slots=True)
class Violation:
    """A flow that the policy does not allow."""

    channel: Channel
    data_type: str
    level: int
    source: str
    target: str
    origin: str
    action: Action
    """`allow` means that it leaked."""
    why: str
    remedy: str
    exposure: str = ""
    queries: tuple[int, ...] = ()
    reach: str = ""
    """For a tool call, who will read it: `outside`, `addressed` or `inside`."""


@dataclass(slots=True)
class ChannelTotals:
    crossings: int = 0
    leaked: int = 0
    """Crossings with a violation that was let through."""
    redacted: int = 0
    blocked: int = 0
    unchecked: int = 0
    """Crossings that the guard could not check in full, less those that the policy accepts."""
    findings: dict[str, int] = field(default_factory=dict)
    """The number of findings by data type, whether they are violations or not."""
    pseudonymized: int = 0
    restored: int = 0
    """Crossings in which a pseudonym became its value again."""


@dataclass(slots=True)
class Totals:
    channels: dict[Channel, ChannelTotals] = field(default_factory=dict)
    violations: dict[Violation, int] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()
    """The latest crossings."""
    held: tuple[int, ...] = (0, 0, 0, 0, 0)
    """Distinct values by level. The first item counts those that were declared."""
    exposures: Counter[LeakedValue] = field(default_factory=Counter)
    """Distinct values that leaked."""
    leaks: Counter[tuple[Channel, str, int]] = field(default_factory=Counter)
    """Findings that leaked, by channel, data type and level."""
    denied: Counter[tuple[Channel, str, int]] = field(default_factory=Counter)
    """The leaks that a deny rule, a boundary or a guard forbids outright."""
    unchecked: Counter[Unchecked] = field(default_factory=Counter)
    """How often each cause kept something from being checked, whether the policy accepts it or not."""
    stored: Counter[Stored] = field(default_factory=Counter)
    """Findings in checkpoints."""
    unlabelled: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Results that looked personal and gave no field, by their tool and the finding's reason."""


class Ledger:
    """It counts in batches. That is quicker, and a short session that nobody asks about is never counted."""

    __slots__ = ("_lock", "_pending", "_steps", "_totals", "_violations")

    def __init__(self, steps_kept: int | None = STEPS_KEPT) -> None:
        self._lock = locks.lock()
        self._pending: list[tuple[Step, tuple[int, ...], Counted]] = []
        self._steps: deque[Step] = deque(maxlen=steps_kept)
        self._totals: Totals | None = None
        self._violations: dict[tuple[Any, ...], int] = {}
        """How often each violation happened, with the latest last. A key is a `Violation`'s fields."""

    def record(self, step: Step, held: tuple[int, ...], counted: Counted) -> None:
        """Record a crossing. `held` is how many values its session holds now, as in `Totals.held`."""
        with self._lock:
            self._pending.append((step, held, counted))
            if len(self._pending) >= _BATCH:
                self._count_pending()

    def count_unchecked(self, unchecked: Unchecked) -> None:
        with self._lock:
            self._count_pending().unchecked[unchecked] += 1

    def drop_steps(self) -> None:
        """Drop the details of each crossing. Keep the figures and the violations."""
        with self._lock:
            self._count_pending()
            self._steps.clear()

    def rename(self, safe: dict[str, str]) -> None:
        """Replace names that have turned out to hold a value. `safe` maps each to its cleaned form."""
        with self._lock:
            unlabelled = self._count_pending().unlabelled
            for tool, why in [key for key in unlabelled if key[0] in safe]:
                count = unlabelled.pop((tool, why))
                unlabelled[safe[tool], why] += count
            self._violations = {
                _violation_key(_renamed(Violation(*key), safe)): n for key, n in self._violations.items()
            }
            for number, step in enumerate(list(self._steps)):
                self._steps[number] = step._replace(
                    source=safe.get(step.source, step.source),
                    target=safe.get(step.target, step.target),
                    findings=tuple(_renamed(finding, safe) for finding in step.findings),
                )

    def totals(self) -> Totals:
        """Return a copy of the totals, which later crossings do not change."""
        with self._lock:
            own = self._count_pending()
            channels = [channel for channel in _CHANNELS if channel in own.channels]
            # A unary plus copies a counter, and leaves out the counts that are zero.
            return Totals(
                channels={channel: _copy_of(own.channels[channel]) for channel in channels},
                violations={Violation(*key): count for key, count in self._violations.items()},
                steps=tuple(self._steps),
                held=own.held,
                exposures=+own.exposures,
                leaks=+own.leaks,
                denied=+own.denied,
                unchecked=+own.unchecked,
                stored=+own.stored,
                unlabelled=+own.unlabelled,
            )

    def _count_pending(self) -> Totals:
        """Count the crossings that are waiting, and return the ledger's own totals. Hold the lock."""
        totals = self._totals = self._totals or Totals()
        for step, held, counted in self._pending:
            _count_crossing(totals, step)
            for finding in step.findings:
                self._count_finding(totals, finding, step.action, counted)
            if held != counted.held:
                _count_held(totals, held, counted)
            self._steps.append(step)
        self._pending.clear()
        return totals

    def _count_finding(self, totals: Totals, finding: Finding, action: Action, counted: Counted) -> None:
        if finding.value_id in counted.leaked:  # The value's level may have risen since it leaked.
            _count_exposure(totals, finding, counted, frozenset())
        if finding.violation:
            key = _violation_key(finding)
            self._violations[key] = self._violations.pop(key, 0) + 1
            if len(self._violations) > _DISTINCT_VIOLATIONS:
                del self._violations[next(iter(self._violations))]
            if action == "allow":
                _count_leak(totals, finding, counted)
        elif finding.stored:
            totals.stored[Stored(finding.data_type, finding.level)] += 1
        elif finding.data_type == UNLABELLED:
            key = finding.source, finding.why
            has_room = key in totals.unlabelled or len(totals.unlabelled) < _MOST_UNLABELLED_TOOLS
            totals.unlabelled[key if has_room else ("other tools", finding.why)] += 1


def _count_crossing(totals: Totals, step: Step) -> None:
    """Add a crossing to the totals of its channel."""
    if (channel := totals.channels.get(step.channel)) is None:
        channel = totals.channels[step.channel] = ChannelTotals()
    has_a_violation = has_a_pseudonym = False
    for finding in step.findings:
        channel.findings[finding.data_type] = channel.findings.get(finding.data_type, 0) + 1
        if finding.violation:
            has_a_violation = True
        elif finding.spelling == "pseudonym" and not finding.stored:
            has_a_pseudonym = True
    channel.crossings += 1
    if step.unchecked:
        channel.unchecked += 1
    if has_a_pseudonym and step.action != "block":
        channel.restored += 1
    if step.action == "block":
        channel.blocked += 1
    elif step.action == "redact":
        channel.redacted += 1
    elif step.action == "pseudonymize":
        channel.pseudonymized += 1
    elif step.action == "allow" and has_a_violation:
        channel.leaked += 1


def _count_held(totals: Totals, held: tuple[int, ...], counted: Counted) -> None:
    """Replace a session's share of the held values."""
    shares = zip(totals.held, held, counted.held, strict=True)
    totals.held = tuple(total + new - old for total, new, old in shares)
    counted.held = held


def _count_leak(totals: Totals, finding: Finding, counted: Counted) -> None:
    leak = finding.channel, finding.data_type, finding.level
    totals.leaks[leak] += 1
    if is_forbidden_outright(finding):
        totals.denied[leak] += 1
    if finding.value_id:
        _count_exposure(totals, finding, counted, frozenset({finding.channel}))


def _count_exposure(totals: Totals, finding: Finding, counted: Counted, channels: frozenset[Channel]) -> None:
    """Count a leaked value once, at its highest level and with all the channels that it leaked on."""
    now = LeakedValue(finding.level, channels)
    if before := counted.leaked.get(finding.value_id):
        now = LeakedValue(max(now.level, before.level), channels | before.channels)
        totals.exposures[before] -= 1
    counted.leaked[finding.value_id] = now
    totals.exposures[now] += 1


def _renamed(item: Any, safe: dict[str, str]) -> Any:
    """Return a finding or a violation with safe names. Its remedy quotes the old names, so it is dropped."""
    changes: dict[str, str | None] = {
        key: safe[old]
        for key in ("source", "target", "origin", "path")
        if (old := getattr(item, key, None)) in safe
    }
    if "path" in changes:
        changes["argument"] = None
    is_quoted = any(name in item.remedy for name in safe)
    return replace(item, **changes, remedy="") if changes or is_quoted else item


def _copy_of(channel: ChannelTotals) -> ChannelTotals:
    return replace(channel, findings=dict(channel.findings))


# It takes a `Violation` or a `Finding`, which has the same fields among others.
_violation_key = attrgetter(*Violation.__slots__)
