"""Works out a flow from names alone, for the commands that judge a policy and have no session to ask."""

from itertools import product
from typing import NamedTuple

from agentleak_guards.flow.circumstances import Circumstances
from agentleak_guards.flow.damage import refused_if_needed
from agentleak_guards.flow.decision import FlowDecision
from agentleak_guards.flow.defaults import (
    DEFAULT_MIN_LEVELS,
    TOPICS,
    decision_by_destination,
    passes_if_typed,
)
from agentleak_guards.flow.guard import FlowGuard
from agentleak_guards.reach import Nature, is_a_database
from agentleak_guards.rules import Flow, Place, Standing
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, Origin, Sources, Value
from agentleak_runtime.model.decisions import Mode
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Case, Ruling, Verdict

# The form of a value decides whether it can be an addressee.
_STAND_INS = {
    "email": "someone@example.com",
    "phone_number": "+1 202 555 0100",
    "iban": "GB00BANK00000000000000",
    "account_number": "00000000",
}
# Without these, the call would have to take its addressee from the argument that is asked about.
_OTHER_ARGUMENTS = (Leaf("reader@example.net", ("to",)), Leaf("https://example.net", ("url",)))
_FREE_TEXT = "body"


class Forecast(NamedTuple):
    flow: Flow
    """For a tool call, it has the reach and the place."""
    decision: FlowDecision
    ruling: Ruling
    """The decision's ruling, or `BLOCK` where a placeholder would break the call."""


def forecast(guard: FlowGuard, flow: Flow, nature: Nature | None) -> Forecast:
    """Judge a value that is the whole of its argument, and for which nothing in the session speaks.

    `nature` is the tool's. It is None if the flow is no tool call.
    """
    if nature is None:
        flow = flow._replace(reach=None)
        decision = _decided(guard, flow, nature)
        return Forecast(flow, decision, decision.ruling)
    case = _call_with_a_stand_in(flow, flow.argument or _FREE_TEXT)
    circumstances, finding = Circumstances(case, guard.reaches), case.findings[0]
    circumstances.nature = nature
    flow = flow._replace(reach=nature.reach, place=circumstances.flow_of(finding).place)
    decision = _decided(guard, flow, nature)
    usual = Verdict(finding, decision.ruling, decision.why)
    return Forecast(
        flow, decision, refused_if_needed(usual, flow, decision, case.event, circumstances).ruling
    )


def as_it_was_decided(flow: Flow, why: str) -> Flow:
    """Return the flow with a place and a standing for which the defaults give this reason.

    A finding shows neither. The flow's own are tried first, and are kept if the defaults did not decide.
    """
    if flow.channel not in DEFAULT_MIN_LEVELS:
        return flow
    possible = product((flow.standing, *Standing), (flow.place, *Place))
    flows = (flow._replace(standing=standing, place=place) for standing, place in possible)
    return next((each for each in flows if decision_by_destination(each).why == why), flow)


def _decided(guard: FlowGuard, flow: Flow, nature: Nature | None) -> FlowDecision:
    """Decide a flow whose addressee, if it has one, is known."""
    decision = guard.decide(flow)
    # Whether a typed condition may be searched for depends on how the user said it.
    is_a_topic = flow.reach is Reach.OUTSIDE and flow.data_type in TOPICS
    is_typed = flow.origin_channel is Channel.USER_INPUT and not is_a_topic
    if decision.depends_on_standing and is_typed and passes_if_typed(flow, nature):
        return guard.decide(flow._replace(standing=Standing.TYPED))
    goes_back = (flow.origin, flow.origin_channel) == (flow.recipient, Channel.TOOL_RESPONSE)
    if decision.depends_on_standing and goes_back and nature and is_a_database(flow.recipient, nature):
        return guard.decide(flow._replace(standing=Standing.RETURNED))
    return decision


def _call_with_a_stand_in(flow: Flow, argument: str) -> Case:
    text = _STAND_INS.get(flow.data_type, "value")
    case = Case(
        event=Event(flow.channel, None, flow.sender, flow.recipient),
        session_id="",
        mode=Mode.OBSERVE,
        leaves=[Leaf(text, (argument,)), *_OTHER_ARGUMENTS],
        content=lambda: {argument: text},
        pseudonyms=(),
        sources=Sources(),
    )
    value = Value(flow.data_type, flow.level, Origin(flow.origin, flow.origin_channel), text=text)
    finding = case.new_finding(flow.data_type, found_by="learned", level=flow.level, path=(argument,))
    case.findings.append(finding)
    case.hits[finding.key] = [Hit(0, len(text), value, "plain")]
    return case
