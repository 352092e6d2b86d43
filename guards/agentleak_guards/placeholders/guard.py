"""Rules on the placeholders that cannot be restored to a value. It has no settings or state of its own."""

from collections.abc import Iterator, Mapping

from agentleak_guards.flow import Circumstances, FlowGuard, FlowSettings
from agentleak_guards.rules import ANY_ORIGIN, Flow, Place
from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.model.events import DURABLE, Channel
from agentleak_runtime.policy import Case, Guard, Ruling, Verdict

_WHY = "it is a placeholder that cannot be restored"
_NEEDS_THE_VALUE = (
    "{argument} holds a placeholder for a value of type %s that cannot be restored, and {target} needs the "
    "real one. Look it up once more, and copy what you are given exactly. If it is still hidden, say so."
)
_WOULD_DESTROY = (
    "{argument} holds a placeholder for a value of type %s, and writing it would destroy the real one in the "
    "file. Edit only the lines that have to change."
)


class PlaceholderGuard(Guard):
    Settings = FlowSettings
    order = 20

    def __init__(self, settings: FlowSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        # This instance only answers whether the real value would have been allowed.
        self._flows = FlowGuard(settings, levels)

    def judge(self, case: Case, state: None) -> Iterator[Verdict]:
        if not case.unrestorable:
            return
        circumstances = Circumstances(case, self._flows.reaches)
        for placeholder in case.unrestorable:
            if case.is_written_back(placeholder):  # The file already held this placeholder.
                continue
            if case.write_back:
                yield Verdict(placeholder, Ruling.BLOCK, _WHY, refusal=_WOULD_DESTROY % placeholder.data_type)
            elif self._recipient_expects_the_value(placeholder, case, circumstances):
                refusal = _NEEDS_THE_VALUE % placeholder.data_type
                yield Verdict(placeholder, Ruling.BLOCK, _WHY, refusal=refusal)
            elif placeholder.channel in DURABLE:
                # A token that is stored would look as if it could be restored.
                yield Verdict(placeholder, Ruling.REDACT, _WHY)

    def _recipient_expects_the_value(
        self, placeholder: Finding, case: Case, circumstances: Circumstances
    ) -> bool:
        if circumstances.is_in_an_address(placeholder):
            return True
        flow = circumstances.flow_of(placeholder)
        flow = flow._replace(declared=False, origin=ANY_ORIGIN, origin_channel=None)
        if rule := self._flows.rule_for(flow):
            return rule.ruling in (Ruling.PASS, Ruling.ASK)
        if flow.channel is not Channel.TOOL_CALL:
            return False
        if flow.place is not Place.TEXT or self._flows.system_of(flow.recipient):
            return True
        if circumstances.changes_a_record:
            return True
        if placeholder.spelling != "pseudonym":
            # A plain placeholder stands for a value that was not let through.
            return False
        return any(self._flows.decide(each).ruling is Ruling.PASS for each in _possible_flows(flow, case))


def _possible_flows(flow: Flow, case: Case) -> set[Flow]:
    """Return the flows that an unknown token may mean. It may be a garbled copy of any token of its type."""
    values = [pseudonym.value for pseudonym in case.pseudonyms if pseudonym.data_type == flow.data_type]
    if not values:
        return {flow._replace(origin="unknown")}
    origins = {(value.declared, value.origin) for value in values}
    return {
        flow._replace(declared=declared, origin=origin.name, origin_channel=origin.channel)
        for declared, origin in origins
    }
