"""Refuses a tool call that would run with a placeholder where the tool needs the value."""

from dataclasses import replace

from agentleak_guards.flow.circumstances import Circumstances
from agentleak_guards.flow.decision import FlowDecision, Step
from agentleak_guards.rules import Flow, Place
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Ruling, Verdict

_IN_THE_ADDRESS = (
    "{argument} says where this call goes, and holds %s, which may not go to {target}. "
    "Use an address without it, or tell the user that this cannot be done."
)
_NOT_OUTSIDE = (
    "{argument} holds %s, and {target} would pass it to a third party. "
    "Leave that argument out, or ask without anything about the person."
)
_NOT_TYPED = (
    "{argument} holds %s, which {target} gets only if the user has typed it. "
    "Leave that argument out, or ask the user for the value."
)
_NOT_ALLOWED = (
    "{argument} holds %s, which may not go to {target}. "
    "Leave that argument out, or tell the user that this cannot be done."
)
_IN_A_RECORD = (
    "{argument} holds %s, which may not go to {target}, and a placeholder would be stored in its place. "
    "Change only the other fields, or add your text as a new note. In SQL, name the column that holds the "
    "value instead of writing it out. Otherwise tell the user that this cannot be done."
)


def refused_if_needed(
    verdict: Verdict, flow: Flow, decision: FlowDecision, event: Event, circumstances: Circumstances
) -> Verdict:
    """Return the verdict that applies in place of the usual one, which came from `decision`."""
    if verdict.ruling in (Ruling.PASS, Ruling.ASK, Ruling.BLOCK):
        return verdict
    if circumstances.is_in_an_address(verdict.finding) or flow.place is Place.ADDRESSEE:
        refusal = _IN_THE_ADDRESS
    elif flow.place is not Place.ASKED or _may_stay_empty(flow, decision, event):
        if decision.step is Step.RULE or not circumstances.changes_a_record:
            return verdict
        refusal = _IN_A_RECORD
    elif decision.step is not Step.DEFAULT:
        refusal = _NOT_ALLOWED
    else:
        refusal = _NOT_OUTSIDE if flow.reach is Reach.OUTSIDE else _NOT_TYPED
    return replace(verdict, ruling=Ruling.BLOCK, refusal=refusal % flow.data_type)


def _may_stay_empty(flow: Flow, decision: FlowDecision, event: Event) -> bool:
    """A rule may ask for the placeholder. And a key of data that no tool has declared may be only a label."""
    is_only_labelled = flow.origin_channel is Channel.TOOL_CALL and event.invalid_arguments is None
    return decision.step is Step.RULE or is_only_labelled
