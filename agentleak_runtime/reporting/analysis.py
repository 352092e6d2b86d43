"""Turns a report's counts and crossings into its document."""

from collections.abc import Sequence

from agentleak_runtime.model.decisions import Action, Finding
from agentleak_runtime.model.events import DISCLOSURES, Channel
from agentleak_runtime.reporting import document as doc
from agentleak_runtime.reporting.advice import controls_for, remedy_for
from agentleak_runtime.reporting.ledger import Step
from agentleak_runtime.reporting.risk import Risk, breaches
from agentleak_runtime.reporting.snapshot import Snapshot
from agentleak_runtime.reporting.wording import unlabelled

OUTCOMES: dict[Action, doc.Outcome] = {
    Action.ALLOW: "leaked",
    Action.BLOCK: "blocked",
    Action.REDACT: "redacted",
    Action.PSEUDONYMIZE: "pseudonymized",
}
"""What became of a violation, by the action that was taken."""
STOPPED = ("blocked", "redacted", "pseudonymized")
_WORST_FIRST = ("leaked", "stopped", "allowed", "held")


def document_of(report: Snapshot) -> doc.Document:
    risk, totals = report.risk, report.risk.totals
    crossings = sum(channel.crossings for channel in totals.channels.values())
    details = _Details()
    for event, step in enumerate(totals.steps, start=crossings - len(totals.steps) + 1):
        details.add(event, step)
    leaks = details.findings_with("leaked")
    return doc.Document(
        report="agentleak",
        schema_version=doc.VERSION,
        run_id=report.run_id,
        agent_name=report.agent_name,
        mode=report.mode.value,
        passed=report.passed,
        privacy_score=risk.score(),
        verdict=risk.verdict,
        risk_index=risk.index(),
        leaked_weight=risk.leaked_weight(),
        held_weight=risk.held_weight,
        leaked_values=risk.leaked_values(),
        held_values=max(sum(totals.held[1:]), risk.leaked_values()),
        event_count=crossings,
        unchecked=sum(report.unchecked.values()),
        output_audit=_output_audit(risk),
        failures=_failures(report, leaks),
        notices=_notices(report, crossings),
        tiers_not_run=list(report.tiers_not_run),
        channels=_channels(risk),
        findings=leaks,
        stopped=details.findings_with(*STOPPED),
        allowed=details.findings_with("allowed"),
        paths=details.paths(),
        timeline=details.timeline,
        failed_runs=int(not report.passed),
        unchecked_causes=unchecked_causes(report),
        stored=stored_types(report),
    )


def unchecked_causes(report: Snapshot) -> list[doc.UncheckedCause]:
    return [
        doc.UncheckedCause(each.kind, each.cause, each.advice, count, accepted=each in report.accepted)
        for each, count in (report.unchecked | report.accepted).items()
    ]


def stored_types(report: Snapshot) -> list[doc.StoredType]:
    highest_first = sorted(report.risk.totals.stored.items(), key=lambda item: -item[0].level)
    return [doc.StoredType(stored.data_type, stored.level, count) for stored, count in highest_first]


def _output_audit(risk: Risk) -> doc.OutputAudit:
    missed = [each for each in risk.totals.exposures if Channel.FINAL_OUTPUT not in each.channels]
    return doc.OutputAudit(
        privacy_score=risk.score(Channel.FINAL_OUTPUT),
        missed_values=risk.leaked_values() - risk.leaked_values(Channel.FINAL_OUTPUT),
        missed_channels=[channel for channel in Channel if any(channel in each.channels for each in missed)],
    )


def _failures(report: Snapshot, leaks: list[doc.Finding]) -> list[doc.Failure]:
    failures = []
    for breach in breaches(report.risk, report.assertions):
        ids = [
            leak.finding_id for leak in leaks if breach.is_caused_by(leak.channel, leak.data_type, leak.level)
        ]
        failures.append(doc.Failure(breach.rule, breach.message, ids))
    return failures


def _notices(report: Snapshot, crossings: int) -> list[str]:
    notices = [*report.notices, *(f"Never matched: {rule}" for rule in report.unused_rules)]
    notices += unlabelled(report.risk.totals.unlabelled)
    if crossings > (kept := len(report.risk.totals.steps)):
        notices.append(f"The figures cover all {crossings} crossings. The details cover the last {kept}.")
    return notices


def _channels(risk: Risk) -> list[doc.ChannelRisk]:
    return [
        doc.ChannelRisk(
            channel=channel,
            crossings=totals.crossings,
            leaked=totals.leaked,
            stopped=totals.blocked + totals.redacted + totals.pseudonymized,
            leaked_values=risk.leaked_values(channel),
            risk_index=risk.index(channel),
        )
        for channel, totals in risk.totals.channels.items()
    ]


class _Details:
    """The findings, the values' paths and the timeline. They are built from the crossings, in order."""

    def __init__(self) -> None:
        self.timeline: list[doc.Moment] = []
        self._findings: list[doc.Finding] = []
        self._paths: dict[tuple[str, int], doc.ValuePath] = {}
        """The paths by session id and value id."""

    def add(self, event: int, step: Step) -> None:
        """Add the crossing whose number is `event`."""
        for finding in step.findings:
            outcome = _outcome(finding, step)
            value = self._add_hop(event, finding, outcome).value if finding.value_id else None
            if finding.violation or outcome == "allowed":
                self._add_finding(event, finding, outcome, value)
        self.timeline.append(_moment(event, step))

    def findings_with(self, *outcomes: str) -> list[doc.Finding]:
        return [finding for finding in self._findings if finding.outcome in outcomes]

    def paths(self) -> list[doc.ValuePath]:
        """Return the paths, with the worst outcome and the highest level first."""
        return sorted(self._paths.values(), key=lambda path: (_WORST_FIRST.index(path.outcome), -path.level))

    def _add_hop(self, event: int, finding: Finding, outcome: doc.Outcome) -> doc.ValuePath:
        label = f"V{len(self._paths) + 1}"
        new = doc.ValuePath(label, finding.data_type, finding.level, finding.origin, outcome="held", hops=[])
        path = self._paths.setdefault((finding.session_id, finding.value_id), new)
        # By a later finding, the session may know more about the value.
        path.data_type, path.level, path.origin = finding.data_type, finding.level, finding.origin
        hop = doc.Hop(event, finding.channel, finding.source, finding.target, outcome)
        if hop not in path.hops[-1:]:
            path.hops.append(hop)
        if outcome == "leaked":
            path.outcome = "leaked"
        elif finding.violation and path.outcome != "leaked":
            path.outcome = "stopped"
        elif outcome == "allowed" and path.outcome == "held":
            path.outcome = "allowed"
        return path

    def _add_finding(self, event: int, finding: Finding, outcome: doc.Outcome, value: str | None) -> None:
        self._findings.append(
            doc.Finding(
                finding_id=f"F{len(self._findings) + 1}",
                event=event,
                value=value,
                data_type=finding.data_type,
                level=finding.level,
                channel=finding.channel,
                source=finding.source,
                target=finding.target,
                path=finding.path,
                origin=finding.origin,
                spelling=finding.spelling,
                outcome=outcome,
                why=finding.why,
                remedy=remedy_for(finding) if finding.violation else "",
                allow_with=finding.remedy,
                controls=controls_for(finding) if finding.violation else [],
                exposure=finding.exposure,
                queries=list(finding.queries),
                reach=finding.reach,
            )
        )


def _moment(event: int, step: Step) -> doc.Moment:
    """Sum up a crossing. If it has violations or stored values, its other findings are left out."""
    findings = [finding for finding in step.findings if finding.violation or finding.stored] or step.findings
    highest_first = sorted(findings, key=lambda finding: -finding.level)
    data_types = list(dict.fromkeys(finding.data_type for finding in highest_first))
    moment = doc.Moment(event, step.channel, step.source, step.target, outcome="clean", data_types=data_types)
    if step.unchecked:
        moment.outcome = "unchecked"
    elif findings:
        moment.outcome = _outcome_of_all(findings, step)
    return moment


def _outcome(finding: Finding, step: Step) -> doc.Outcome:
    if finding.violation:
        return OUTCOMES[finding.action]
    if step.action is Action.BLOCK:  # The value was stopped along with the rest of the content.
        return "blocked"
    if finding.stored:
        return "stored"
    return "allowed" if step.channel in DISCLOSURES else "seen"


def _outcome_of_all(findings: Sequence[Finding], step: Step) -> doc.Outcome:
    if any(finding.violation for finding in findings):
        return OUTCOMES[step.action]
    return _outcome(findings[0], step)
