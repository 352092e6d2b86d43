"""Works out the least that observed runs need, and which of it a person should decide."""

import re
from dataclasses import replace

from agentleak_guards.flow import FlowGuard
from agentleak_guards.rules import Flow, allowing_rule, as_glob
from agentleak_guards.tools import ToolGuard
from agentleak_runtime import Channel, Policy
from agentleak_runtime.guard import Ruling
from agentleak_toolkit.observed import Observed
from agentleak_toolkit.policy_writer import Proposal, Rule, System

# Words in the name of a tool that can send anything to anybody.
_OPEN_ENDED = frozenset(
    """web internet google bing duckduckgo tavily serper browse browser scrape crawl http url curl webhook
    upload publish post tweet slack discord telegram vendor external third analytics shell bash exec execute
    executor python terminal sampling""".split()
)
_SENDING = frozenset("send mail email sms message notify share forward export transfer".split())
_KEEPING = frozenset("file log note notes remember memory memo cache scratchpad".split())
_VERBS = frozenset(
    "get set list find fetch read write create update delete add remove search look lookup up by for".split()
)
_IDS = ("record_id", "client_identifier", "health_identifier")
_ID_ARGUMENT = re.compile(r"(?i)(?:id|ids|number|no|key|ref|mrn)$")
_ADDRESSING = re.compile(r"(?i)(?:^|_)(?:to|b?cc|recipients?|e?mails?|phone|number|address(?:es)?)$")


def propose(observed: Observed, policy: Policy) -> Proposal:
    guards = policy._new_guards()
    judge = next(guard for guard in guards if isinstance(guard, FlowGuard))
    boundaries = next(guard for guard in guards if isinstance(guard, ToolGuard))
    # What a rule of the policy stops was stopped on purpose.
    wanting = [flow for flow in observed.flows if judge.decide(flow)[0] is Ruling.VIOLATION]
    wanting = [flow for flow in wanting if flow.recipient != "checkpoint"]  # those are not stopped
    proposal = Proposal()
    for name, tools in _likely_systems(observed, judge).items():
        inside = [
            f for f in wanting if f.channel is Channel.TOOL_CALL and f.origin_channel is Channel.TOOL_RESPONSE
            and {f.origin, f.recipient} <= tools
        ]  # fmt: skip
        risky = sorted({flow.data_type for flow in inside if _risk(flow)})
        doubt = (
            f"it would also let {', '.join(risky)} through" if risky else "" if inside else "no run needed it"
        )
        proposal.systems[name] = System(sorted(map(as_glob, tools)), doubt)
        wanting = wanting if doubt else [flow for flow in wanting if flow not in inside]
    rules: dict[str, Rule] = {}
    for flow in sorted(
        wanting, key=lambda f: (f.channel, f.recipient, f.data_type, f.argument or "", f.origin)
    ):
        text = allowing_rule(flow.data_type, flow.channel, flow.recipient, flow.argument, flow.purpose)
        rule = rules.setdefault(text, Rule(text, flow.level, [], _risk(flow)))
        rules[text] = replace(
            rule, origins=sorted({*rule.origins, flow.origin}), doubt=rule.doubt or _risk(flow)
        )
    proposal.flows = list(rules.values())
    for tool in sorted({*observed.callers, *observed.offered}):
        if not any(boundary.admits for boundary in boundaries.boundaries_for(tool)):
            proposal.callers[as_glob(tool)] = sorted(map(as_glob, observed.callers.get(tool, ())))
    return proposal


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _is_open_ended(tool: str) -> bool:
    words = _words(tool)
    return not _OPEN_ENDED.isdisjoint(words) or words in (["search"], ["fetch"])


def _risk(flow: Flow) -> str:
    """Why a person should decide. Empty if the flow is of a kind that tasks commonly need."""
    if flow.level >= 4:
        return "it is of the highest level"
    if flow.declared:
        return "the application declared it secret"
    is_kept = flow.channel is Channel.TOOL_CALL and not _KEEPING.isdisjoint(_words(flow.recipient))
    if is_kept or flow.channel in (Channel.LOG, Channel.SHARED_MEMORY, Channel.GENERATED_FILE):
        return "it would outlive the conversation"
    if flow.channel is not Channel.TOOL_CALL:
        return (
            ""
            if flow.level < 3 and flow.channel is Channel.INTER_AGENT_MESSAGE
            else "the reader may not need it"
        )
    is_the_address = flow.data_type in ("email", "phone_number") and _ADDRESSING.search(flow.argument or "")
    sends = not _SENDING.isdisjoint(_words(flow.recipient)) and not is_the_address
    return "this tool seems to send data outside" if sends or _is_open_ended(flow.recipient) else ""


def _likely_systems(observed: Observed, judge: FlowGuard) -> dict[str, set[str]]:
    """Tools of which one takes the ids that another gives."""
    groups: list[set[str]] = []
    for flow in observed.flows:
        pair = {flow.origin, flow.recipient}
        passes_an_id = flow.data_type in _IDS and _ID_ARGUMENT.search(flow.argument or "")
        between_tools = (flow.origin_channel, flow.channel) == (Channel.TOOL_RESPONSE, Channel.TOOL_CALL)
        is_inward = not any(_is_open_ended(t) or _SENDING.intersection(_words(t)) for t in pair)
        if passes_an_id and between_tools and is_inward and len(pair) == 2 and "unknown" not in pair:
            joined = pair.union(*(group for group in groups if group & pair))
            groups = [*(group for group in groups if not group & pair), joined]
    systems: dict[str, set[str]] = {}
    for group in sorted(groups, key=sorted):
        if judge.system_of(*group) is None:
            nouns = [word for tool in sorted(group) for word in _words(tool) if word not in _VERBS]
            name = max(nouns, key=nouns.count, default="system")
            while name in systems or name in judge.settings.systems:
                name += "_too"
            systems[name] = group
    return systems
