"""From the hits of a check to its decision."""

from typing import Any

from agentleak_runtime.detection import Hit
from agentleak_runtime.engine.callbacks import Callbacks
from agentleak_runtime.engine.check import Check
from agentleak_runtime.engine.judging import rewriting
from agentleak_runtime.engine.judging.approvals import after_approval
from agentleak_runtime.engine.judging.findings import FoundHits, open_case, reported_findings
from agentleak_runtime.engine.judging.objections import Objection, crossing_of, hear_guards
from agentleak_runtime.engine.judging.reasons import reason_for
from agentleak_runtime.engine.names import NameCleaner
from agentleak_runtime.engine.replacing import replaced_texts
from agentleak_runtime.engine.state import State
from agentleak_runtime.model.decisions import Action, Decision, Finding, Mode
from agentleak_runtime.model.events import DURABLE, Event, Handling
from agentleak_runtime.policy import Case, Ruling

_PLACEHOLDER_DOES_NOT_FIT = (
    "{argument} held a value that may not go to {target}, and a placeholder does not fit there. "
    "Try again without it."
)


class Judge:
    """Decides on the checks of all a runtime's sessions, once their values have been found."""

    def __init__(self, names: NameCleaner, callbacks: Callbacks, *, redacts_checkpoints: bool) -> None:
        self._names = names
        self._callbacks = callbacks
        self._redacts_checkpoints = redacts_checkpoints

    def decide(self, check: Check) -> Decision:
        """Hear the guards, ask for approval, choose an action, and carry it out."""
        if not self.may_object(check.hits, is_watched=check.is_watched):
            return Decision(Action.ALLOW, Action.ALLOW, check.event.content)
        case, found, objections = self._hear_guards(check)
        objections += self._hear_the_application(case, check.state)
        objections = after_approval(objections, case, check, self._callbacks)
        action = self._choose_action(check.event, objections)
        if check.mode is Mode.OBSERVE:
            _mark_violations(objections, Action.ALLOW)
            return _decision(case, objections, Action.ALLOW, check.event.content, would=action)
        _mark_violations(objections, action)
        return _carry_out(action, check, case, found, objections)

    def redacted_items(self, check: Check) -> Any:
        """Return what `decide` would leave of a log's list of attributes. It is quicker, with no report."""
        with check.state.lock:
            case, found = open_case(check)
            objections = hear_guards(case, check.state, left_out=set())
        hidden = {objection.finding.key for objection in objections}
        texts = replaced_texts(check.leaves, [hit for hit, finding in found if finding.key in hidden])
        return check.walker.rewrite_items(check.event.content, check.leaves, texts)

    def may_object(self, hits: list[Hit], *, is_watched: bool) -> bool:
        """Whether any guard could object. Most crossings hold no value, and nobody watches them."""
        return bool(hits or is_watched or self._callbacks.guards)

    def may_rewrite(self, event: Event) -> bool:
        """False for a checkpoint that the policy leaves as it is."""
        return event.handling is not Handling.CHECKPOINT or self._redacts_checkpoints

    def _hear_guards(self, check: Check) -> tuple[Case, FoundHits, list[Objection]]:
        with check.state.lock:
            case, found = open_case(check)
            case.is_stored = not self.may_rewrite(check.event)
            left_out = {finding.key for hit, finding in found if hit.is_left_out}
            objections = hear_guards(case, check.state, left_out)
            if case.paths:  # the guards needed the real names, and everybody from here on gets clean ones
                self._names.clean_findings(case.paths, check.state)
            for tool in check.event.hosted_tools:
                _rename_tool(tool, self._names.clean(tool, check.state), objections)
        return case, found, objections

    def _hear_the_application(self, case: Case, state: State) -> list[Objection]:
        """The application's guard functions run outside the session's lock, since they may log or wait."""
        if not self._callbacks.guards or case.event.handling is not Handling.REFUSABLE:
            return []
        objections = []
        for name, refusal in self._callbacks.refusals(crossing_of(case, case.findings, state)):
            with state.lock:
                verdict = case.forbid(f"the guard {name} refused it", self._names.clean(refusal, state))
                self._names.clean_findings(case.paths[-1:], state)
            verdict.finding.why = verdict.why
            objections.append(Objection(verdict, Ruling.BLOCK, guard=None))
        return objections

    def _choose_action(self, event: Event, objections: list[Objection]) -> Action:
        """Return the strictest action that the objections call for and that is possible at this place."""
        if not objections:
            return Action.ALLOW
        strictest = max(objection.ruling for objection in objections)
        if strictest is Ruling.BLOCK and event.handling is Handling.REFUSABLE:
            return Action.BLOCK
        if not self.may_rewrite(event):
            return Action.ALLOW
        if strictest is Ruling.PSEUDONYMIZE and event.channel not in DURABLE:
            return Action.PSEUDONYMIZE
        return Action.REDACT


def _rename_tool(name: str, clean: str, objections: list[Objection]) -> None:
    """A verdict may quote the name of a tool that the provider runs, and that name may hold a value."""
    for objection in objections:
        verdict = objection.verdict
        if clean != name and name in verdict.why:
            verdict.why = objection.finding.why = verdict.why.replace(name, clean)
            verdict.remedy = "give that tool a name that holds no private value"


def _mark_violations(objections: list[Objection], action: Action) -> None:
    """Write into each finding that it is a violation, what is done about it, and how to allow it."""
    for objection in objections:
        finding = objection.finding
        finding.violation = True
        finding.action = action
        # One value may get a token while another in the same content is redacted.
        wants_a_token = objection.ruling is Ruling.PSEUDONYMIZE and finding.channel not in DURABLE
        if wants_a_token and action is Action.REDACT:
            finding.action = Action.PSEUDONYMIZE
        if objection.guard:
            finding.remedy = objection.verdict.remedy or objection.guard.explain(objection.verdict)


def _carry_out(
    action: Action, check: Check, case: Case, found: FoundHits, objections: list[Objection]
) -> Decision:
    if action is Action.BLOCK:
        return _decision(case, objections, Action.BLOCK, None)
    content = check.event.content
    if action is not Action.ALLOW or check.restored:
        content, indispensable = rewriting.rewrite(check, found)
        if indispensable:
            return _decision(case, _turned_into_refusals(objections, indispensable), Action.BLOCK, None)
    return _decision(case, objections, action, rewriting.framed(check, content))


def _turned_into_refusals(objections: list[Objection], indispensable: list[Finding]) -> list[Objection]:
    """Mark every finding as blocked. Return the objections that the refusal should name."""
    for objection in objections:
        objection.finding.action = Action.BLOCK
        objection.verdict.refusal = _PLACEHOLDER_DOES_NOT_FIT
    keys = {finding.key for finding in indispensable}
    return [objection for objection in objections if objection.finding.key in keys]


def _decision(
    case: Case, objections: list[Objection], action: Action, content: Any, *, would: Action | None = None
) -> Decision:
    return Decision(
        action,
        would or action,
        content,
        findings=reported_findings(case),
        reason=reason_for([objection.verdict for objection in objections], action) if objections else "",
        rewritten=action is not Action.BLOCK and content is not case.event.content,
        unchecked=tuple(case.unchecked),
    )
