"""Keeps count of crossings, and tells a person what was found and done."""

import threading
from collections import Counter
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from agentleak_runtime.decisions import Action, Finding, Mode
from agentleak_runtime.events import DISCLOSURES, Channel

_TAIL = 200
_SHOWN = 20
_BATCH = 16
_OUTCOMES = {
    Action.ALLOW: "LEAKED",
    Action.REDACT: "redacted",
    Action.PSEUDONYMIZE: "pseudonymized",
    Action.BLOCK: "blocked",
}

Entry = tuple[Channel, Action, bool, tuple[Finding, ...]]
"""A crossing: what was done, whether it went unchecked, and what was found."""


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


@dataclass(slots=True)
class ChannelTotals:
    crossings: int = 0
    leaked: int = 0
    """Crossings with a violation that was let through."""
    redacted: int = 0
    blocked: int = 0
    unchecked: int = 0
    """Crossings that the guard could not check."""
    findings: dict[str, int] = field(default_factory=dict)
    """By data type, violations or not."""
    pseudonymized: int = 0
    restored: int = 0
    """Crossings in which a pseudonym became its value again."""


@dataclass(frozen=True, slots=True)
class Report:
    """A snapshot. `print` it, or read its fields. It holds no sensitive value."""

    mode: Mode
    channels: dict[Channel, ChannelTotals]
    violations: dict[Violation, int]
    """The latest 200 distinct ones, each with how often it happened."""
    sessions_evicted: int = 0
    sessions_returned: int = 0
    """Evicted sessions that were asked for again, and so had to relearn."""
    unused_rules: tuple[str, ...] = ()
    """In a runtime's report, the parts of the policy that no crossing has met."""

    def __str__(self) -> str:
        return "\n".join([*self._headline(), *self._table(), *self._violations(), *self._notes()])

    def _sum(self, column: str) -> int:
        return sum(getattr(totals, column) for totals in self.channels.values())

    def _headline(self) -> list[str]:
        if not self.channels:
            return [f"AgentLeak ({self.mode} mode): nothing has been checked yet."]
        counts = ", ".join(f"{self._sum(column)} {column}" for column in self._columns())
        return [f"AgentLeak ({self.mode} mode): {self._sum('crossings')} crossings, {counts}", ""]

    def _columns(self) -> list[str]:
        return ["leaked", "redacted", "blocked", *(c for c in ("pseudonymized", "restored") if self._sum(c))]

    def _table(self) -> list[str]:
        columns = self._columns()
        lines = [f"{'channel':<20} crossings  {'  '.join(columns)}  found"] if self.channels else []
        for channel, t in self.channels.items():
            kinds = [kind for kind, _ in Counter(t.findings).most_common()]
            found = ", ".join(kinds[:4]) + (f", {len(kinds) - 4} more" if len(kinds) > 4 else "")
            blank = "" if channel in DISCLOSURES else "-"
            cells = "  ".join(f"{getattr(t, column) or blank or 0:>{len(column)}}" for column in columns)
            lines.append(f"{channel:<20} {t.crossings:>9}  {cells}  {found}".rstrip())
        return lines

    def _violations(self) -> list[str]:
        ranked = sorted(self.violations.items(), key=lambda item: -(item[0].level or 5))
        entries = [_entry(v, count) for v, count in ranked if v.channel is not Channel.LOG]
        if len(entries) > _SHOWN:
            entries[_SHOWN:] = [f"... and {len(entries) - _SHOWN} more in report.violations"]
        # Logs repeat everything, and need no decision from the reader. They get a line each.
        logs: dict[tuple[Action, str], dict[str, None]] = {}
        for v, _ in ranked:
            if v.channel is Channel.LOG:
                logs.setdefault((v.action, v.target), {})[v.data_type] = None
        entries += [
            f"{_OUTCOMES[a]:<8} {', '.join(types)} in the log {name}" for (a, name), types in logs.items()
        ][:_SHOWN]
        return ["", *entries] if entries else []

    def _notes(self) -> list[str]:
        notes = []
        if unchecked := self._sum("unchecked"):
            notes.append(f"{unchecked} crossings could not be checked. The 'agentleak' logger says why.")
        if self.sessions_returned:
            notes.append(f"{self.sessions_returned} evicted sessions came back and had to relearn.")
        if self.channels:
            notes += [f"never matched: {rule}" for rule in self.unused_rules]
        return ["", *notes] if notes else []


def _entry(v: Violation, count: int) -> str:
    route = f"{v.source} -> {v.target} on {v.channel}{f' x{count}' * (count > 1)}"
    if v.level:
        line = f"{_OUTCOMES[v.action]:<8} {v.data_type} (L{v.level}) from {v.origin}: {route}"
    else:  # it is about the crossing, and no value in it
        outcome, since = ("ALLOWED", "though") if v.action is Action.ALLOW else ("blocked", "because")
        line = f"{outcome:<8} {route}, {since} {v.why}"
    return f"{line}\n{'':<9}if this flow is wanted, {v.remedy}" if v.remedy else line


class Ledger:
    """Counts in batches. That is quicker, and a short session that nobody asks about never pays for it."""

    __slots__ = ("_channels", "_lock", "_pending", "_violations")

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pending: list[Entry] = []
        self._channels: dict[Channel, ChannelTotals] = {}
        self._violations: dict[tuple[Any, ...], int] = {}

    def record(self, entry: Entry) -> None:
        with self._lock:
            self._pending.append(entry)
            if len(self._pending) >= _BATCH:
                self._count()

    def report(self, mode: Mode, evicted: int = 0, returned: int = 0) -> Report:
        with self._lock:
            self._count()
            channels = {
                c: replace(t, findings=dict(t.findings)) for c in Channel if (t := self._channels.get(c))
            }
            violations = {Violation(*key): count for key, count in self._violations.items()}
        return Report(mode, channels, violations, evicted, returned)

    def _count(self) -> None:
        violations = self._violations
        for channel, action, unchecked, findings in self._pending:
            totals = self._channels.get(channel) or self._channels.setdefault(channel, ChannelTotals())
            violated = restored = False
            for f in findings:
                totals.findings[f.data_type] = totals.findings.get(f.data_type, 0) + 1
                if f.violation:
                    violated, key = True, _violation_of(f)
                    violations[key] = violations.pop(key, 0) + 1
                    if len(violations) > _TAIL:
                        del violations[next(iter(violations))]
                elif f.spelling == "pseudonym":
                    restored = action != "block"
            totals.crossings += 1
            totals.unchecked += unchecked
            totals.blocked += action == "block"
            totals.redacted += action == "redact"
            totals.pseudonymized += action == "pseudonymize"
            totals.restored += restored
            totals.leaked += violated and action == "allow"
        self._pending.clear()


_violation_of = attrgetter(*Violation.__slots__)
