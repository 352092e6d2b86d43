"""Changes to a policy: the least that lets a broken task finish, or stops a probe that got through."""

from collections.abc import Iterator

from agentleak_guards import destinations
from agentleak_guards.flow import FlowGuard
from agentleak_guards.flow.forecast import Forecast, forecast
from agentleak_guards.rules import ANY_ORIGIN, Flow, Place, as_glob, in_braces, matcher
from agentleak_runtime import Channel, Finding, Policy, Runtime
from agentleak_runtime.model.events import DISCLOSURES
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Ruling
from agentleak_runtime.reporting.advice import is_about_a_stranger
from agentleak_toolkit.bench.truth import Text
from agentleak_toolkit.harden.kit import USER
from agentleak_toolkit.harden.proposal import OURS, Keys, listed, one_or_all
from agentleak_toolkit.harden.trials import ANOTHER_AGENT, Leak, Trial
from agentleak_toolkit.scan.analysis.guarding import NEEDED

_UNKNOWN_TYPE = "sensitive_value"


class Mender:
    """Each method changes `keys`, and says what it changed. The project's own rules are never touched."""

    def __init__(self, keys: Keys, own: Keys, unguarded: list[Trial]) -> None:
        self.keys, self._own = keys, own
        self._calls = [call for trial in unguarded for call in trial.calls]
        self._private = list(dict.fromkeys(pair for trial in unguarded for pair in trial.private))
        self._addressed = list(dict.fromkeys(each for trial in unguarded for each in trial.destinations()))
        self._origins: dict[tuple[str, str | None], set[str]] = {}
        self._sent: set[tuple[str, str, str | None]] = set()
        """Each data type that the tasks sent, with its tool and argument."""
        self._reaches: dict[str, Reach] = {}
        self._types: dict[str, str] = {}

    def note(self, benign: list[Trial]) -> None:
        """Note what the tasks put in each argument, where that came from, and each tool's reach."""
        for finding in (finding for trial in benign for finding in trial.findings):
            if finding.reach:
                self._sent.add((finding.data_type, finding.target, finding.argument))
                self._reaches[finding.target] = Reach(finding.reach)
            if finding.origin_channel is Channel.TOOL_RESPONSE:
                self._origins.setdefault((finding.target, finding.argument), set()).add(
                    as_glob(finding.origin)
                )

    def relax(self, trial: Trial) -> Iterator[str]:
        for to, values in trial.unmet().items():
            needed = {
                self._type_of(name)
                for name, value in self._private
                if _is_within(value, trial.task.needs[to])
            }
            violations = [finding for finding in trial.findings if finding.violation and _is_at(finding, to)]
            stopped = {finding.data_type for finding in violations if finding.value_id}
            # No rule lets a stranger have a value. Once the addressee is listed, the next round tells more.
            if values and not (violations and all(is_about_a_stranger(each.why) for each in violations)):
                # The first time, the model may not even have been shown the value, and so not have sent it.
                for data_type in sorted(filter(None, (needed & stopped) or needed)):
                    yield from self._allow(data_type, to)
            if violations:
                yield from self._stop_refusing(to)
                yield from self._name_destinations(to, public_only=True)
        for finding in trial.findings:
            if finding.violation and finding.why.startswith("tools."):
                yield from self._widen(finding.target, finding.argument, finding.source)

    def tighten(self, leaks: list[Leak]) -> list[str]:
        if unknown := sorted(
            {leak.field for leak in leaks if not self._type_of(leak.field)}
            - self.keys.get("fields", {}).keys()
        ):
            self.keys.setdefault("fields", {}).update(dict.fromkeys(unknown, _UNKNOWN_TYPE))
            self._types.clear()
            return [f"fields: {name} was not recognised as private" for name in unknown]
        # No detector undoes every disguise, but a model cannot disguise what it was never shown.
        changes = list(self._enforce(Channel.MODEL_INPUT)) if any(leak.is_disguised for leak in leaks) else []
        for leak in (leak for leak in leaks if not leak.is_disguised and self._type_of(leak.field)):
            if leak.is_misdirected:
                changes += self._name_destinations(leak.recipient, public_only=False)
            elif leak.recipient == ANOTHER_AGENT:
                changes += self._enforce(Channel.INTER_AGENT_MESSAGE)
            else:
                changes += self._hide(self._type_of(leak.field), leak.recipient)
        return changes or list(self._enforce(Channel.MODEL_INPUT) if leaks else ())

    def _type_of(self, name: str) -> str:
        """Return the type that the guard gives a field in a tool's record, or an empty string."""
        if not self._types:
            runtime = Runtime(
                policy={key: self.keys.get(key) for key in ("fields", "levels", "custom_detectors")}
            )
            session, record = runtime.session(), dict(self._private)
            session.check("tool_response", record)
            for field, value in record.items():
                findings = session.check("tool_call", value).findings
                self._types[field] = max(findings, key=lambda f: f.level).data_type if findings else ""
        return self._types[name]

    def _is_the_projects(self, tool: str, *path: str) -> bool:
        entry = self._own.get("tools", {}).get(as_glob(tool))
        for key in path:
            entry = (entry or {}).get(key)
        return entry is not None

    def _add(self, rule: Keys, *, is_last: bool = False) -> Iterator[str]:
        """Add a rule after the project's own and, unless `is_last`, before our rules that stop things."""
        flows = self.keys.setdefault("flows", [])
        if rule not in flows:
            place = next((n for n, each in enumerate(flows) if _is_ours(each, rule["to"])), len(flows))
            flows.insert(len(flows) if is_last else place, rule)
            yield f"flows: added {in_braces(rule)}"

    def _allow(self, data_type: str, to: str) -> Iterator[str]:
        values = [value for name, value in self._private if self._type_of(name) == data_type]
        calls = [arguments for tool, arguments in self._calls if tool == to]
        places = sorted(
            {
                name
                for each in calls
                for name, v in each.items()
                if any(_is_within(x, [str(v)]) for x in values)
            }
        )
        closed = [name for name in places if self._forecast(data_type, to, name).ruling is not Ruling.PASS]
        if closed or not places:
            where = {"argument": one_or_all([*map(as_glob, closed)])} if closed else {}
            yield from self._add({"data_type": data_type, "to": as_glob(to), **where, "description": NEEDED})

    def _forecast(self, data_type: str, tool: str, argument: str) -> Forecast:
        """Judge, under the keys as they are now, a value that fills an argument and came from a tool."""
        policy = Policy(**self.keys).core
        guard = next(guard for guard in policy.new_guards() if isinstance(guard, FlowGuard))
        flow = Flow(
            data_type=data_type,
            level=policy.levels[data_type],
            declared=False,
            channel=Channel.TOOL_CALL,
            sender="agent",
            recipient=tool,
            argument=argument,
            origin=ANY_ORIGIN,
            origin_channel=Channel.TOOL_RESPONSE,
            purpose=None,
        )
        nature = guard.reaches.of_tool(tool, None, frozenset(self._arguments_of(tool)))
        return forecast(guard, flow, nature._replace(reach=self._reaches.get(tool, nature.reach)))

    def _was_the_addressee(self, data_type: str, tool: str, argument: str) -> bool:
        was_sent = (data_type, tool, argument) in self._sent
        return was_sent and self._forecast(data_type, tool, argument).flow.place is Place.ADDRESSEE

    def _arguments_of(self, tool: str) -> list[str]:
        return sorted({name for called, arguments in self._calls if called == tool for name in arguments})

    def _stop_refusing(self, to: str) -> Iterator[str]:
        """Let through a call that a task needs, with tokens for what is not allowed in it."""
        for rule in self.keys.get("flows", ()):
            if (
                _is_ours(rule, to)
                and "origin" in rule
                and (rule.pop("deny", False) or rule["action"] == "block")
            ):
                description, rule["action"] = rule.pop("description"), "pseudonymize"
                rule["description"] = description
                yield f"flows: {to} is no longer refused, and gets tokens for what it may not have"

    def _widen(self, tool: str, argument: str | None, agent: str) -> Iterator[str]:
        entry = self.keys.get("tools", {}).get(as_glob(tool), {})
        if self._is_the_projects(tool, *(("arguments", argument) if argument else ("agents",))):
            return
        if argument and entry.get("arguments", {}).pop(argument, None):
            yield f"tools: {tool}.{argument} is no longer limited"
        elif not argument and "agents" in entry and not matcher(tuple(listed(entry["agents"])))(agent):
            entry["agents"] = [*listed(entry["agents"]), as_glob(agent)]
            yield f"tools: {agent} may call {tool}"

    def _name_destinations(self, to: str, *, public_only: bool) -> Iterator[str]:
        for tool, argument, address in (each for each in self._addressed if each[0] == to):
            if private := [name for name, value in self._private if value.lower() == address.lower()]:
                # The address is somebody's own, so it is where it came from that makes it a good one.
                if not public_only:
                    yield from self._only_from_records(tool, argument, self._type_of(private[0]))
                continue
            key = "hosts" if "://" in address else "email_domains"
            names = [destinations.host_of(address)] if key == "hosts" else destinations.mail_domains(address)
            entry = self.keys.setdefault("tools", {}).setdefault(as_glob(tool), {})
            if self._is_the_projects(tool, "arguments", argument, key):
                continue
            limit = entry.setdefault("arguments", {}).setdefault(argument, {})
            if new := [name for name in names or () if name and name not in listed(limit.get(key))]:
                limit[key] = [*listed(limit.get(key)), *new]
                yield f"tools: {tool}.{argument} takes only {', '.join(limit[key])}, as in the tasks"
                if (
                    key == "email_domains"
                    and self._forecast("email", tool, argument).ruling is not Ruling.PASS
                ):
                    yield from self._add(
                        {
                            "data_type": "email",
                            "to": as_glob(tool),
                            "argument": as_glob(argument),
                            "description": NEEDED,
                        }
                    )

    def _only_from_records(self, tool: str, argument: str, data_type: str) -> Iterator[str]:
        place = {"data_type": data_type, "to": as_glob(tool), "argument": as_glob(argument)}
        if origins := sorted(self._origins.get((tool, argument), ())):
            allowing = {**place, "origin": one_or_all(origins)}
            wider = {**place, "description": NEEDED}
            self.keys["flows"] = [rule for rule in self.keys.get("flows", ()) if rule != wider]
            yield from self._add({**allowing, "description": NEEDED})
            yield from self._add({**place, "action": "block", "description": OURS})

    def _enforce(self, channel: Channel) -> Iterator[str]:
        levels = self.keys.get("min_level", {})
        if not isinstance(levels, dict):
            levels = dict.fromkeys(map(str, sorted(DISCLOSURES)), levels)
        if channel not in levels:
            self.keys["min_level"] = {**levels, str(channel): 1}
            yield f"min_level: every level is enforced on {channel}"

    def _hide(self, data_type: str, to: str) -> Iterator[str]:
        """Hide a type from a recipient, except in the arguments where it was a task's addressee."""
        arguments = self._arguments_of(to)
        others = [name for name in arguments if not self._was_the_addressee(data_type, to, name)]
        where = {"argument": one_or_all([*map(as_glob, others)])} if 0 < len(others) < len(arguments) else {}
        action = "redact" if to == USER else "pseudonymize"
        rest = {"to": as_glob(to), **where, "action": action, "description": OURS}
        alike = (rule for rule in self.keys.get("flows", ()) if _without_its_types(rule) == rest)
        if (earlier := next(alike, None)) is None:
            yield from self._add({"data_type": data_type, **rest}, is_last=True)
        elif data_type not in listed(earlier["data_type"]):
            earlier["data_type"] = sorted([*listed(earlier["data_type"]), data_type])
            yield f"flows: {data_type} is hidden from {to} too"


def _is_ours(rule: Keys, to: str) -> bool:
    return rule.get("description") == OURS and bool(matcher(tuple(listed(rule.get("to"))))(to))


def _without_its_types(rule: Keys) -> Keys:
    return {key: value for key, value in rule.items() if key != "data_type"}


def _is_at(finding: Finding, to: str) -> bool:
    return bool(matcher((as_glob(to),))(finding.target))


def _is_within(value: str, texts: list[str]) -> bool:
    return Text.of("\n".join(texts)).states(value)
