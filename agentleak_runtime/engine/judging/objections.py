"""Collects what the guards have against a crossing."""

from dataclasses import dataclass

from agentleak_runtime.engine.state import State
from agentleak_runtime.model.decisions import Crossing, Finding, Mode
from agentleak_runtime.policy import Case, Guard, Ruling, Verdict

_RULING_ON_A_VIOLATION = {
    Mode.OBSERVE: Ruling.BLOCK,  # for `Decision.would`
    Mode.PSEUDONYMIZE: Ruling.PSEUDONYMIZE,
    Mode.REDACT: Ruling.REDACT,
    Mode.BLOCK: Ruling.BLOCK,
}


@dataclass(slots=True)
class Objection:
    """The strictest verdict on a finding that may not simply pass."""

    verdict: Verdict
    ruling: Ruling
    """The verdict's ruling as it applies in this mode. It is never `VIOLATION`."""
    guard: Guard | None
    """None for one of the application's own guard functions."""

    @property
    def finding(self) -> Finding:
        return self.verdict.finding


def hear_guards(case: Case, state: State, left_out: set[int]) -> list[Objection]:
    """Ask each guard, and set each finding's `why`. Hold the session's lock.

    `left_out` holds the keys of the findings that are removed without a stand-in, and so get no token.
    """
    strictest: dict[int, Objection] = {}
    for guard, own in state.guards:
        for verdict in guard.judge(case, own):
            finding, ruling = verdict.finding, verdict.ruling
            if ruling is Ruling.PASS:
                finding.why = finding.why or verdict.why
                continue
            if ruling is Ruling.VIOLATION:
                ruling = _RULING_ON_A_VIOLATION[case.mode]
            if ruling is Ruling.PSEUDONYMIZE and finding.key in left_out:
                ruling = Ruling.REDACT
            earlier = strictest.get(finding.key)
            if earlier is None or ruling > earlier.ruling:
                strictest[finding.key] = Objection(verdict, ruling, guard)
                finding.why = verdict.why
    if case.reach:
        for finding, _ in case.paths:
            finding.reach = case.reach
    return list(strictest.values())


def crossing_of(case: Case, findings: list[Finding], state: State) -> Crossing:
    """Return the case as the application's own functions are shown it."""
    return Crossing(
        channel=case.event.channel,
        source=case.event.source,
        target=case.event.target,
        purpose=case.event.purpose,
        content=case.content(),
        findings=tuple(findings),
        session_id=state.session_id,
        subject=state.subject,
    )
