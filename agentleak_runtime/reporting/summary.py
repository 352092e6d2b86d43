"""The short text that `print(report)` shows."""

from collections import Counter

from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import DISCLOSURES, Channel
from agentleak_runtime.reporting import wording
from agentleak_runtime.reporting.analysis import OUTCOMES, stored_types, unchecked_causes
from agentleak_runtime.reporting.ledger import ChannelTotals, Violation
from agentleak_runtime.reporting.risk import breaches
from agentleak_runtime.reporting.snapshot import Snapshot

_MOST_VIOLATIONS = 20
_MOST_TYPES = 4
_OUTCOMES = OUTCOMES | {Action.ALLOW: "LEAKED"}
_INDENT = " " * 9


def summary_of(report: Snapshot) -> str:
    if report.channels:
        lines = [*_headline(report), "", *_table(report)]
    else:
        lines = [f"AgentLeak ({report.mode} mode): nothing has been checked yet."]
    for section in (_violations(report), _notes(report)):
        if section:
            lines += ["", *section]
    return "\n".join(lines)


def _total(report: Snapshot, column: str) -> int:
    return sum(getattr(totals, column) for totals in report.channels.values())


def _columns(report: Snapshot) -> list[str]:
    """Return the fields of `ChannelTotals` to show."""
    optional = [column for column in ("pseudonymized", "restored") if _total(report, column)]
    return ["leaked", "redacted", "blocked", *optional]


def _headline(report: Snapshot) -> list[str]:
    risk = f"Privacy score {report.privacy_score}/100 ({report.verdict}), Risk Index {report.risk_index:.4f}"
    if breaches(report.risk, report.assertions):  # One leak among many values hardly lowers the score.
        risk = f"FAILED. {risk}"
    counts = ", ".join(f"{_total(report, column)} {column}" for column in ["crossings", *_columns(report)])
    return [f"AgentLeak ({report.mode} mode): {counts}", risk]


def _table(report: Snapshot) -> list[str]:
    columns = _columns(report)
    lines = [f"{'channel':<20} crossings  {'  '.join(columns)}  found"]
    for channel, totals in report.channels.items():
        zero = "0" if channel in DISCLOSURES else "-"
        cells = "  ".join(f"{getattr(totals, column) or zero:>{len(column)}}" for column in columns)
        lines.append(f"{channel:<20} {totals.crossings:>9}  {cells}  {_types_found(totals)}".rstrip())
    return lines


def _types_found(totals: ChannelTotals) -> str:
    types = [data_type for data_type, _ in Counter(totals.findings).most_common()]
    if len(types) > _MOST_TYPES:
        types[_MOST_TYPES:] = [f"{len(types) - _MOST_TYPES} more"]
    return ", ".join(types)


def _violations(report: Snapshot) -> list[str]:
    # A violation with no level is about a whole crossing, and comes before those of any level.
    ranked = sorted(report.violations, key=lambda violation: -(violation.level or 5))
    lines = [_violation(each, report.violations[each]) for each in ranked if each.channel is not Channel.LOG]
    if len(lines) > _MOST_VIOLATIONS:
        lines[_MOST_VIOLATIONS:] = [f"... and {len(lines) - _MOST_VIOLATIONS} more in report.violations"]
    return lines + _logs([each for each in ranked if each.channel is Channel.LOG])[:_MOST_VIOLATIONS]


def _violation(violation: Violation, count: int) -> str:
    route = f"{violation.source} -> {violation.target} on {violation.channel}{wording.repeats(count)}"
    if violation.level:
        value = f"{violation.data_type} (L{violation.level}) from {violation.origin}"
        text = f"{_OUTCOMES[violation.action]:<8} {value}: {route}"
        if violation.reach and not violation.exposure:
            text += f"\n{_INDENT}because {wording.reason(violation)}"
    elif violation.action is Action.ALLOW:
        text = f"ALLOWED  {route}, though {wording.reason(violation)}"
    else:
        text = f"blocked  {route}, because {wording.reason(violation)}"
    if violation.exposure:
        text += f"\n{_INDENT}{wording.mosaic(violation)}"
    if violation.remedy:
        text += f"\n{_INDENT}if this flow is wanted, {violation.remedy}"
    return text


def _logs(violations: list[Violation]) -> list[str]:
    """Return one line for each log and action. Logs repeat everything, and ask no decision of the reader."""
    types: dict[tuple[Action, str], dict[str, None]] = {}
    for violation in violations:
        types.setdefault((violation.action, violation.target), {})[violation.data_type] = None
    return [
        f"{_OUTCOMES[action]:<8} {', '.join(found)} in the log {log}"
        for (action, log), found in types.items()
    ]


def _notes(report: Snapshot) -> list[str]:
    notes = [wording.unchecked(cause) for cause in unchecked_causes(report)]
    if stored := stored_types(report):
        notes.append(wording.stored(stored))
    notes += wording.unlabelled(report.risk.totals.unlabelled)
    notes += wording.doubtful_reaches(report.violations)
    if report.channels:
        notes += [f"never matched: {rule}" for rule in report.unused_rules]
    return notes
