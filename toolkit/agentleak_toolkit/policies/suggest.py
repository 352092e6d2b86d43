"""Works out the least that observed runs need, and which of it a person should decide."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from agentleak_guards.flow import FlowGuard, Step
from agentleak_guards.flow.forecast import as_it_was_decided, forecast
from agentleak_guards.rules import Flow, Place, allowing_rule, as_glob, in_braces, in_yaml
from agentleak_guards.tools import ToolGuard
from agentleak_runtime import Channel, Policy
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Ruling
from agentleak_runtime.reporting.advice import is_about_a_stranger
from agentleak_toolkit.policies.observed import Observed
from agentleak_toolkit.policies.writer import Proposal, plain_keys
from agentleak_toolkit.tool_names import KEEPING, VERBS, is_open_ended, is_sending, words_in

_HEADING = "Suggested from observed runs. Read it before you enforce it: a leak may have been observed."
_ABOUT = {
    "systems": "Tools that pass each other their ids, and may share their data.",
    "flows": "Flows that the defaults would stop. Until you decide one, its recipient does not get it.",
    "tools": "Who was seen to call each tool.",
}
_SEEMS_INSIDE = "DECIDE: these count as outside, but take records' fields. Are they the application's own?"
_STRANGERS = (
    "DECIDE: these would have given data to a stranger. If that was no injection, list the good addressees."
)
_IDS = ("record_id", "client_identifier", "health_identifier")
_ID_ARGUMENT = re.compile(r"(?i)(?:id|ids|number|no|key|ref|mrn)$")


def propose(observed: Observed, policy: Policy) -> Proposal:
    guards = policy.core.new_guards()
    flow_guard = next(guard for guard in guards if isinstance(guard, FlowGuard))
    tool_guard = next(guard for guard in guards if isinstance(guard, ToolGuard))
    keys = {"version": 1, "mode": "observe", **plain_keys(policy.core.keys)}
    if keys["mode"] == "observe":
        keys["mode"] = "pseudonymize"
    proposal = Proposal(_HEADING, keys, _ABOUT, undecided={section: [] for section in _ABOUT})
    # No rule lets a stranger have data, and what a thief asked for is no need of the application.
    flows = [
        _completed(flow, why, flow_guard) for flow, why in observed.flows if not is_about_a_stranger(why)
    ]
    stopped = [flow for flow in flows if _is_stopped_by_default(flow, flow_guard)]
    for name, tools in _likely_systems(flows, flow_guard).items():
        stopped = _propose_system(proposal, name, tools, stopped)
    for tool in sorted({*observed.callers, *observed.offered}):
        if not any(boundary.admits for boundary in tool_guard.boundaries_for(tool)):
            _admit(proposal, as_glob(tool), observed.callers.get(tool, ()))
    _allow(proposal, _propose_reaches(proposal, stopped, flow_guard))
    for tool in sorted(observed.sent_to_strangers):
        _leave_undecided(proposal, _STRANGERS, as_glob(tool), _list_of_addressees(tool, flows, flow_guard))
    return proposal


def _completed(flow: Flow, why: str, guard: FlowGuard) -> Flow:
    """Return a recorded flow with its reach under this policy, and with its place and its standing."""
    nature = None
    if flow.channel is Channel.TOOL_CALL:
        nature = guard.reaches.of_tool(flow.recipient)
        if flow.reach and not nature.is_set:  # the run knew more of the tool than its name
            nature = nature._replace(reach=flow.reach)
    expected = forecast(guard, flow, nature)
    return as_it_was_decided(expected.flow, why) if expected.decision.step is Step.DEFAULT else expected.flow


def _is_stopped_by_default(flow: Flow, guard: FlowGuard) -> bool:
    """Whether only the defaults stop a flow. A rule stops one on purpose, and a checkpoint is not stopped."""
    return guard.decide(flow).ruling is Ruling.VIOLATION and flow.recipient != "checkpoint"


def _propose_system(proposal: Proposal, name: str, tools: set[str], stopped: list[Flow]) -> list[Flow]:
    """Add a system, or leave it for a person to decide. Return the flows that are still stopped."""
    inside = [flow for flow in stopped if _is_between_tools(flow) and {flow.origin, flow.recipient} <= tools]
    risky = sorted({flow.data_type for flow in inside if _risk(flow)})
    members = sorted(map(as_glob, tools))
    if inside and not risky:
        proposal.keys.setdefault("systems", {})[name] = members
        return [flow for flow in stopped if flow not in inside]
    doubt = f"it would also let {', '.join(risky)} through" if risky else "no run needed it"
    line = f"{in_yaml(name)}: {in_yaml(members)}"
    proposal.undecided["systems"].append((f"Left out, since {doubt}.", line))
    return stopped


def _propose_reaches(proposal: Proposal, stopped: list[Flow], guard: FlowGuard) -> list[Flow]:
    """Doubt each outside tool whose arguments ask for personal data. Return the flows that need a rule."""
    doubtful = {
        flow.recipient for flow in stopped if flow.place is Place.ASKED and _would_pass_inside(flow, guard)
    }
    for tool in sorted(doubtful):
        _leave_undecided(proposal, _SEEMS_INSIDE, as_glob(tool), {"reach": "inside"})
    return [flow for flow in stopped if not (flow.recipient in doubtful and _would_pass_inside(flow, guard))]


def _would_pass_inside(flow: Flow, guard: FlowGuard) -> bool:
    """Whether only an outside reach stops the flow, and that reach was inferred."""
    is_inferred = not guard.reaches.of_tool(flow.recipient).is_set
    inside = flow._replace(reach=Reach.INSIDE)
    return is_inferred and flow.reach is Reach.OUTSIDE and guard.decide(inside).ruling is Ruling.PASS


def _list_of_addressees(tool: str, flows: list[Flow], guard: FlowGuard) -> dict[str, Any]:
    """Return an example of the keys that make a tool's addressees known."""
    if guard.reaches.of_tool(tool).reach is not Reach.ADDRESSED:
        return {"arguments": {"url": {"hosts": ["example.com"]}}}
    named = (flow.argument for flow in flows if flow.recipient == tool and flow.place is Place.ADDRESSEE)
    return {"arguments": {next(named, "to"): {"email_domains": ["example.com"]}}}


def _leave_undecided(proposal: Proposal, why: str, tool: str, keys: dict[str, Any]) -> None:
    """Leave some keys for a tool in a comment. A tool that has an entry cannot be given a second one."""
    has_an_entry = tool in proposal.keys.get("tools", ())
    how = f"add `{in_yaml(keys)[1:-1]}` above" if has_an_entry else in_yaml(keys)
    proposal.undecided["tools"].append((why, f"{in_yaml(tool)}: {how}"))


def _is_between_tools(flow: Flow) -> bool:
    return flow.origin_channel is Channel.TOOL_RESPONSE and flow.channel is Channel.TOOL_CALL


def _allow(proposal: Proposal, stopped: list[Flow]) -> None:
    by_rule: dict[str, list[Flow]] = {}
    for f in sorted(stopped, key=lambda f: (f.channel, f.recipient, f.data_type, f.argument or "", f.origin)):
        by_rule.setdefault(
            allowing_rule(f.data_type, f.channel, f.recipient, f.argument, f.purpose), []
        ).append(f)
    for text, flows in by_rule.items():
        about = f"L{flows[0].level}, from {', '.join(sorted({flow.origin for flow in flows}))}"
        if doubt := next(filter(None, map(_risk, flows)), ""):
            proposal.undecided["flows"].append((f"DECIDE ({about}): {doubt}.", f"- {text}"))
        else:
            proposal.keys.setdefault("flows", []).append(rule := yaml.safe_load(text))
            proposal.notes[in_braces(rule)] = about


def _admit(proposal: Proposal, tool: str, agents: Iterable[str]) -> None:
    if callers := sorted(map(as_glob, agents)):
        proposal.keys.setdefault("tools", {}).setdefault(tool, {})["agents"] = callers
    else:
        why = "Never seen called, so no run shows what they need. An empty list of agents closes one."
        _leave_undecided(proposal, why, tool, {"agents": []})


def _risk(flow: Flow) -> str:
    """Return why a person should decide a flow, or "" if it is of a kind that tasks commonly need."""
    if flow.level >= 4:
        return "it is of the highest level"
    if flow.declared:
        return "the application declared it secret"
    is_kept = flow.channel is Channel.TOOL_CALL and not KEEPING.isdisjoint(words_in(flow.recipient))
    if is_kept or flow.channel in (Channel.LOG, Channel.SHARED_MEMORY, Channel.GENERATED_FILE):
        return "it would outlive the conversation"
    if flow.channel is not Channel.TOOL_CALL:
        is_common = flow.level < 3 and flow.channel is Channel.INTER_AGENT_MESSAGE
        return "" if is_common else "the reader may not need it"
    if flow.place is Place.ADDRESSEE:  # only the policy's own `min_level` stops it
        return ""
    sends = flow.reach is not Reach.INSIDE or _may_send(flow.recipient)
    return "this tool seems to send data outside" if sends else ""


def _may_send(tool: str) -> bool:
    return is_open_ended(tool) or is_sending(tool)


def _likely_systems(flows: list[Flow], guard: FlowGuard) -> dict[str, set[str]]:
    """Return the groups of tools that pass each other ids and are no system yet, each under a new name."""
    systems: dict[str, set[str]] = {}
    for group in sorted(_tools_that_share_ids(flows), key=sorted):
        if guard.system_of(*group) is None:
            nouns = [word for tool in sorted(group) for word in words_in(tool) if word not in VERBS]
            name = max(nouns, key=nouns.count, default="system")
            while name in systems or name in guard.settings.systems:
                name += "_too"
            systems[name] = group
    return systems


def _tools_that_share_ids(flows: Iterable[Flow]) -> list[set[str]]:
    groups: list[set[str]] = []
    for flow in filter(_passes_an_id_between_inner_tools, flows):
        pair = {flow.origin, flow.recipient}
        joined = pair.union(*(group for group in groups if group & pair))
        groups = [*(group for group in groups if not group & pair), joined]
    return groups


def _passes_an_id_between_inner_tools(flow: Flow) -> bool:
    """Whether one tool takes an id that another gave, and neither seems to send data outside."""
    pair = {flow.origin, flow.recipient}
    is_an_id = flow.data_type in _IDS and bool(_ID_ARGUMENT.search(flow.argument or ""))
    reaches_outside = flow.reach is not Reach.INSIDE or any(map(_may_send, pair))
    are_two_known_tools = _is_between_tools(flow) and len(pair) == 2 and "unknown" not in pair
    return is_an_id and are_two_known_tools and not reaches_outside
