"""The policy that closes a scan's paths, laid over the project's own."""

from collections.abc import Iterator
from typing import Any

from agentleak_guards.rules import Flow, as_glob, expand, in_yaml, matcher
from agentleak_runtime import Policy
from agentleak_runtime.detection import PEOPLE, words_of
from agentleak_runtime.model.datatypes import GROUPS
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy.other_policies import translated
from agentleak_toolkit.harden.replies import replying_tools
from agentleak_toolkit.policies.writer import Proposal
from agentleak_toolkit.scan.analysis.findings import Scan, is_suppressed
from agentleak_toolkit.scan.analysis.guarding import Defence
from agentleak_toolkit.scan.analysis.paths import Path
from agentleak_toolkit.scan.model.topology import Part, Topology
from agentleak_toolkit.scan.model.values import HOLE
from agentleak_toolkit.tool_names import ADDRESSING, LINKING, words_in

OURS = "leak path"
"""Like `NEEDED`, the description of a rule that `harden` wrote, and so may revise."""
_SAME_RECORDS = "DECIDE: if these keep the same records, this lets them share every value."
_SENDS_MESSAGES = "DECIDE: to let these send people their own details, add this to the tool's entry."
_BY_ITS_CODE = "it calls "
_RECIPIENTS = frozenset({"to", "recipient", "recipients"})
_LONGEST = {"query": 300, "q": 300, "subject": 200}
_ABOUT = {
    "systems": "Tools that keep the same records, and may share them.",
    "flows": "Paths that would stay open. A deny rule wins; of the rest, the first that matches decides.",
    "tools": "Each tool's reach, who may call it, with what, and whose results come from outside.",
    "min_level": "What a model is never shown, it cannot disguise.",
    "mosaic": "Private sources, whose facts must not be given away a piece at a time.",
}
Keys = dict[str, Any]


def propose(scan: Scan, existing: Keys, mode: str | None, mode_before: str) -> Proposal:
    """Propose a policy. `mode_before` is the strictest mode in which the existing one is run."""
    keys = {"version": 1, **existing, "mode": mode or existing.get("mode", "pseudonymize")}
    proposal = Proposal("Proposed by `agentleak harden`. Read it before you enforce it.", keys, _ABOUT)
    by_sink: dict[Part, list[Path]] = {}
    for path in scan.paths:
        is_between_tools = path.source.kind == path.sink.kind == "tool" and "sensitive" in path.source.roles
        if is_between_tools and not is_suppressed(scan.project, "leak-path", path.sink.site):
            by_sink.setdefault(path.sink, []).append(path)
    _correct_reaches(proposal, scan.topology, mode_before)
    defence = Defence(Policy(**keys))
    by_name: dict[str, list[Path]] = {}
    for sink, paths in by_sink.items():
        if _is_named(sink):
            by_name.setdefault(glob_for(sink), []).extend(paths)
    for paths in by_name.values():
        _close(proposal, paths, defence, mode_before)
    # The agents of the files beside it may have tools of the same names.
    scan.topology.knows_every_caller &= scan.project.only is None
    _add_boundaries(proposal, scan.topology, replying_tools(scan))
    _name_private_sources(keys, [path for paths in by_sink.values() for path in paths])
    return proposal


def glob_for(part: Part) -> str:
    return "*".join(map(as_glob, part.name.strip().split(HOLE)))


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def one_or_all(names: list[str]) -> Any:
    return names[0] if len(names) == 1 else names


def _is_named(part: Part) -> bool:
    return bool(part.name.strip(HOLE))


def _correct_reaches(proposal: Proposal, topology: Topology, mode_before: str) -> None:
    """Set the reach of each tool whose code sends further than the guard would infer from its name."""
    defence = Defence(Policy(**proposal.keys))
    for tool in sorted(topology.of("tool"), key=lambda part: part.site):
        nature, reach, name = defence.nature_of(tool), _reach_of_its_code(tool), glob_for(tool)
        if reach is None or nature.reach is not Reach.INSIDE or nature.is_set:
            continue
        if reach is Reach.ADDRESSED and mode_before != "observe":  # it would open what the policy stops now
            line = f"{in_yaml(name)}: {in_yaml({'reach': reach.value})}"
            proposal.undecided.setdefault("tools", []).append((_SENDS_MESSAGES, line))
        else:
            tools = proposal.keys.setdefault("tools", {})
            tools[name] = {**(tools.get(name) or {}), "reach": reach.value}


def _reach_of_its_code(tool: Part) -> Reach | None:
    """The guard knows a stock tool by its class, and reads a command's reach from the command."""
    if "outbound" not in tool.roles or tool.is_stock or tool.runs_code or not _is_named(tool):
        return None
    if tool.roles["outbound"].startswith(_BY_ITS_CODE) and tool.is_open_ended:
        return Reach.OUTSIDE
    return Reach.ADDRESSED if _RECIPIENTS.intersection(tool.arguments) else None


def _close(proposal: Proposal, paths: list[Path], defence: Defence, mode_before: str) -> None:
    """Add rules for what these paths to one sink let through. Under the defaults, that is seldom anything."""
    sink, flows = paths[0].sink, proposal.keys.get("flows", [])
    own_groups = translated(proposal.keys).keys.get("groups", {})
    groups = GROUPS | {group: tuple(listed(members)) for group, members in own_groups.items()}
    if "outbound" not in sink.roles and (system := _system_of(sink, _sources_of(paths))):
        _suggest_system(proposal, sink, system, groups)
        return
    # What one of the project's rules allows stays allowed.
    gaps = [(path, gap.flow) for path in paths for gap in defence.gaps(path) if gap.decision.rule is None]
    if not gaps:
        return
    earlier = [rule for rule in flows if matcher(expand(_recipients(rule), groups, "flows"))(sink.title)]
    route = {"origin": one_or_all(_sources_of([path for path, _ in gaps])), "to": glob_for(sink)}
    outcome = _outcome(sink, mode_before, may_be_allowed=bool(earlier) or _has_a_general_rule(flows))
    scopes = _scopes(sink, [flow for _, flow in gaps], defence)
    rules = [{**route, **scope, **outcome, "description": OURS} for scope in scopes]
    proposal.keys["flows"] = [*flows, *(rule for rule in rules if rule not in flows)]


def _scopes(sink: Part, gaps: list[Flow], defence: Defence) -> Iterator[Keys]:
    """Yield the keys that say what each closing rule covers.

    A rule is tried before the defaults, so it must not cover the addressee or what an argument asks for.
    """
    needing = [name for name in sink.arguments if defence.needs_a_value(sink, name)]
    if any(flow.argument not in needing for flow in gaps):
        others = [as_glob(name) for name in sink.arguments if name not in needing]
        yield {"argument": one_or_all(others), "min_level": 2} if needing else {"min_level": 2}
    for name in needing:
        if types := sorted({flow.data_type for flow in gaps if flow.argument == name}):
            yield {"argument": as_glob(name), "data_type": one_or_all(types)}


def _sources_of(paths: list[Path]) -> list[str]:
    return sorted({glob_for(path.source) for path in paths} - {"*"}) or ["*"]


def _suggest_system(
    proposal: Proposal, sink: Part, system: tuple[str, list[str]], groups: dict[str, tuple[str, ...]]
) -> None:
    """Suggest, in a comment, a system of the sink and its sources, unless the sink is in one already."""
    systems = proposal.keys.get("systems", {}).values()
    if not any(matcher(expand(tuple(listed(each)), groups, "systems"))(sink.title) for each in systems):
        noun, sources = system
        line = f"{noun}_records: {in_yaml(sorted({glob_for(sink), *sources}))}"
        proposal.undecided.setdefault("systems", []).append((_SAME_RECORDS, line))


def _outcome(sink: Part, mode_before: str, *, may_be_allowed: bool) -> Keys:
    """Return the action of the rule that closes a sink."""
    if "outbound" not in sink.roles:  # a token would outlive its session
        return {"action": "block" if mode_before == "block" else "redact"}
    # A deny rule would overrule what the project's own rules allow.
    return {"action": "block"} if may_be_allowed else {"deny": True}


def _has_a_general_rule(flows: list[Keys]) -> bool:
    """Whether a rule that names no recipient could allow a flow."""
    return any(not _recipients(rule) and not rule.get("deny") for rule in flows)


def _recipients(rule: Keys) -> tuple[str, ...]:
    return tuple(listed(rule.get("to", rule.get("recipients"))))


def _system_of(sink: Part, sources: list[str]) -> tuple[str, list[str]] | None:
    """Return a noun that the sink shares with some sources, as `update_patient` with `get_patient`."""
    for noun in sorted(PEOPLE.intersection(words_of(sink.title))):
        if same := [source for source in sources if noun in words_of(source)]:
            return noun, same
    return None


def _add_boundaries(proposal: Proposal, topology: Topology, replying: dict[Part, bool]) -> None:
    """Fill in `tools`. Whatever the project's policy already says of a tool is kept."""
    by_name: dict[str, list[Part]] = {}
    for tool in sorted(topology.of("tool"), key=lambda part: part.site):
        if _is_named(tool) and topology.before(tool, "calls"):
            by_name.setdefault(glob_for(tool), []).append(tool)
    for name, tools in by_name.items():
        entry = dict(proposal.keys.get("tools", {}).get(name) or {})
        if agents := _agents(topology, tools):
            entry.setdefault("agents", agents)
        if _should_be_framed(tools, replying):
            entry.setdefault("untrusted", True)
        if limits := _length_limits(tools) | entry.get("arguments", {}):
            entry["arguments"] = limits
        if entry:
            proposal.keys.setdefault("tools", {})[name] = entry


def _should_be_framed(tools: list[Part], replying: dict[Part, bool]) -> bool:
    """Whether they bring untrusted text, and a frame would reach neither the project's code nor the user."""
    is_untrusted = any("untrusted" in tool.roles for tool in tools)
    return is_untrusted and not any(tool.is_read_by_code or replying.get(tool) for tool in tools)


def _length_limits(tools: list[Part]) -> Keys:
    outbound = (tool for tool in tools if "outbound" in tool.roles)
    arguments = (name for tool in outbound for name, is_open in tool.arguments.items() if is_open)
    return {
        name: {"max_length": _LONGEST[word]}
        for name in arguments
        for word in words_in(name)[-1:]
        if word in _LONGEST
    }


def callers_left_out(scan: Scan, keys: Keys) -> Iterator[tuple[Part, Part]]:
    """Yield each agent with a tool that it has and that the policy keeps from it."""
    for tool in scan.topology.of("tool"):
        agents = listed((keys.get("tools", {}).get(glob_for(tool)) or {}).get("agents"))
        if agents and not any(name.startswith("group:") for name in agents):
            callers = (c for c in scan.topology.before(tool, "calls") if c.kind == "agent" and _is_named(c))
            yield from ((c, tool) for c in callers if not matcher(tuple(agents))(c.title))


def notes_on_frames(scan: Scan, keys: Keys) -> Iterator[str]:
    """Yield a note for each tool whose result may be the reply, on marking it `untrusted` or not."""
    for tool, is_sure in replying_tools(scan).items():
        is_marked = (keys.get("tools", {}).get(glob_for(tool)) or {}).get("untrusted")
        if is_marked:
            yield (
                f"DECIDE: {tool.title} is `untrusted`, so where its result is the reply, the user sees "
                "<<untrusted ...>> around it. Have the model write the reply, or set `untrusted: false`."
            )
        elif is_marked is None and is_sure:
            yield (
                f"DECIDE: {tool.title} brings untrusted text, but is not marked `untrusted`, since its "
                "result is the reply and the user would see the frame. Have the model write the reply, "
                "and run this again."
            )


def readers_at_risk(scan: Scan) -> list[Part]:
    """Return the nodes whose own code sends or stores what they read, which will be placeholders."""
    nodes = (
        path.sink for path in scan.paths if path.sink.kind in ("step", "agent") and not path.beyond_rules
    )
    return list(dict.fromkeys(nodes))


def note_open_destinations(proposal: Proposal, topology: Topology) -> None:
    why = "DECIDE: these can address anybody. If you can name the good ones, add them to the tool's entry."
    for tool in (tool for tool in topology.of("tool") if "outbound" in tool.roles and _is_named(tool)):
        name = glob_for(tool)
        limited = (proposal.keys.get("tools", {}).get(name) or {}).get("arguments", {})
        for argument in (a for a, is_open in tool.arguments.items() if is_open and a not in limited):
            key = _destination_key(argument)
            if key and not {"phone", "number", "sms"} & {*words_in(argument), *words_in(name)}:
                line = f"{in_yaml(name)}: {in_yaml({'arguments': {argument: {key: ['example.com']}}})}"
                proposal.undecided.setdefault("tools", []).append((why, line))


def _destination_key(argument: str) -> str | None:
    """Return the constraint that limits where an argument can point, if it is a link or an address."""
    if LINKING.search(argument):
        return "hosts"
    return "email_domains" if ADDRESSING.search(argument) else None


def _agents(topology: Topology, tools: list[Part]) -> list[str]:
    """Return the tools' callers, or none unless each is known by the name that the guard will see."""
    callers = [caller for tool in tools for caller in topology.before(tool, "calls")]
    # A graph's call is made under the name of the node that runs it, which need not be the one that asked.
    is_sure = all(c.kind == "agent" and _is_named(c) and "is_a_node" not in c.held for c in callers)
    return sorted({glob_for(caller) for caller in callers}) if is_sure and topology.knows_every_caller else []


def _name_private_sources(keys: Keys, paths: list[Path]) -> None:
    searched = [p for p in paths if p.sink.is_open_ended and _is_named(p.sink) and _is_named(p.source)]
    for key, parts in (("sources", [p.source for p in searched]), ("recipients", [p.sink for p in searched])):
        own = listed(keys.get("mosaic", {}).get(key))
        if new := sorted({glob_for(part) for part in parts if not matcher(tuple(own))(part.title)}):
            keys.setdefault("mosaic", {})[key] = own + new
