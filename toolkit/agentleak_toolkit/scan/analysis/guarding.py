"""Which call of `instrument()` covers an entry point, under which policy, and which paths that closes."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import PurePosixPath
from typing import Any

from agentleak_guards.flow import FlowGuard
from agentleak_guards.flow.forecast import Forecast, forecast
from agentleak_guards.reach import Nature
from agentleak_guards.rules import Flow, Place
from agentleak_guards.tools import ToolGuard
from agentleak_runtime import Channel, ConfigError, Policy
from agentleak_runtime.model.datatypes import LEVELS
from agentleak_runtime.model.tools import Reach, ToolProfile
from agentleak_runtime.policy import Ruling
from agentleak_runtime.policy.file import decoded
from agentleak_runtime.policy.loading import resolve
from agentleak_toolkit.scan.analysis.lapses import lapse_of
from agentleak_toolkit.scan.analysis.paths import Path
from agentleak_toolkit.scan.model.modules import Modules
from agentleak_toolkit.scan.model.sources import Project
from agentleak_toolkit.scan.model.topology import Part
from agentleak_toolkit.scan.model.values import (
    HOLE,
    NONE,
    Call,
    Constant,
    Items,
    Table,
    Value,
    marks_of,
    text,
)

NEEDED = "needed by a task"
"""The description of a rule that opens a flow on purpose."""
_DECIDING = frozenset("mode flows systems groups min_level levels tools checkpoints allow_values".split())
_GRAVE = tuple(name for name, level in LEVELS.items() if level >= 3)
_CHANNELS = {"tool": Channel.TOOL_CALL, "memory": Channel.SHARED_MEMORY}
_A_GUARDS_OWN = re.compile(r"(?:from|import) |.*(?:instrument|agentleak)", re.DOTALL)


class Unknowable(Exception):
    """Says what the source does not show."""


def policy_file_of(call: Call, project: Project) -> str | None:
    """Return the file in the project that `policy=` names."""
    if (path := text(call.get("policy")).rpartition(HOLE)[2]).endswith(".json"):
        return _json_file(path, call, project)
    names = sorted(
        (m.name for m in marks_of(call.get("policy")) if m.kind == "file" and ".y" in m.name), key=len
    )
    return Modules(project).named(names[-1], call.site.file) if names else None


def _json_file(path: str, call: Call, project: Project) -> str | None:
    """The scan reads no JSON, so it is looked for in the call's folder and those above."""
    places = (folder / path.lstrip("/") for folder in PurePosixPath(call.site.file).parents)
    return next((str(place) for place in places if (project.root / place).is_file()), None)


def keys_in(call: Call) -> dict[str, Any]:
    """Return the policy's keys that the call gives in code, if they bear on a path."""
    if HOLE in call.keywords:
        raise Unknowable("the options of this guard")
    return {key: _data(value, key) for key, value in call.keywords.items() if key in _DECIDING}


def policy_of(call: Call, project: Project, default: Policy, *, is_given: bool) -> Policy:
    """Return the policy of a guard. With `is_given`, the default stands for whichever file the call names."""
    if _is_switched(call, project):
        raise Unknowable("whether this guard is on, since it stands under a condition")
    if lapse := lapse_of(call.site, project):
        raise Unknowable(f"whether this guard is on, since {lapse}")
    given = call.get("policy")
    source: Any = default
    if given == NONE or isinstance(given, Table):
        source = {} if given == NONE else _data(given, "policy")
    elif not is_given and (name := policy_file_of(call, project)):
        _check_encoding(name, project)
        source = project.root / name
    try:
        return resolve(source, keys_in(call))
    except ConfigError:  # its message may quote the policy
        raise Unknowable("the policy of this guard, which does not load") from None


def _check_encoding(name: str, project: Project) -> None:
    try:
        with suppress(OSError):  # loading the policy reports that
            decoded((project.root / name).read_bytes())
    except ConfigError as error:
        raise Unknowable(f"the policy of this guard, {name}: {str(error).rstrip('.')}") from None


def _data(value: Value, key: str) -> Any:
    if isinstance(value, Table):
        return {_data(name, key): _data(item, key) for name, item in value.entries.items()}
    if isinstance(value, Items) and value.is_exact:
        return [_data(item, key) for item in value.values]
    if isinstance(value, Constant) and HOLE not in str(value.value):
        return value.value
    raise Unknowable(f"the `{key}` of this guard, which is only known at run time")


def _is_switched(call: Call, project: Project) -> bool:
    """Whether the call is in an `if` that does nothing else."""
    tree = project.sources[call.site.file].tree
    return tree is not None and any(
        node.lineno <= call.site.line <= (node.body[-1].end_lineno or 0)
        and not node.orelse
        and "__name__" not in ast.unparse(node.test)
        and all(_A_GUARDS_OWN.match(ast.unparse(each)) for each in node.body)
        for node in ast.walk(tree)
        if isinstance(node, ast.If)
    )


class Defence:
    """What one policy stops, where it is enforced."""

    def __init__(self, policy: Policy) -> None:
        guards = policy.core.new_guards()
        self._policy, self._levels = policy, policy.core.levels
        self._flows = next(guard for guard in guards if isinstance(guard, FlowGuard))
        self._tools = next(guard for guard in guards if isinstance(guard, ToolGuard))
        self._cached_gap = cache(self._gap)

    def stops(self, path: Path) -> bool:
        source, sink = path.source, path.sink
        if path.beyond_rules:
            return sink.name == "checkpoint" and self._policy.core.settings.checkpoints != "report"
        if "sensitive" not in source.roles and sink.runs_code:
            return not self.open_arguments(sink, by_content=True) and bool(sink.arguments)
        if "sensitive" not in source.roles:
            return self._refuses_strangers(source, sink)
        return not any(self.gaps(path))

    def gaps(self, path: Path) -> Iterator[Forecast]:
        """Yield each flow from a sensitive source that passes along the path, and that is not needed."""
        source, sink = path.source, path.sink
        for data_type, argument in product(source.data_types or _GRAVE, _or_none(sink.arguments)):
            if gap := self._cached_gap(data_type, path.parts[-2].title, sink, argument, source.title):
                yield gap

    def needs_a_value(self, tool: Part, argument: str) -> bool:
        """Whether an argument names the addressee, or asks for some type from L2 up."""
        types = (name for name, level in self._levels.items() if level >= 2)
        return any(_is_needed(self._forecast(name, "", tool, argument, "").flow, tool) for name in types)

    def nature_of(self, tool: Part) -> Nature:
        """Return what the guard will take a tool for. It sees the name and the description, and no code."""
        return self._flows.reaches.of_tool(tool.title, ToolProfile(tool.about), frozenset(tool.arguments))

    def open_arguments(self, tool: Part, *, by_content: bool = False) -> list[str]:
        """Return the arguments that take any text. With `by_content`, a length alone is no constraint."""
        bound = {
            name
            for boundary in self._tools.boundaries_for(tool.title)
            for name, limit in boundary.tool.arguments.items()
            if not by_content or limit.model_fields_set - {"min_length", "max_length"}
        }
        return [name for name, is_open in tool.arguments.items() if is_open and name not in bound]

    def _refuses_strangers(self, source: Part, sink: Part) -> bool:
        """Whether every address that the source brings is a stranger's, and the sink is watched for those."""
        if self._flows.reaches.is_untrusted(source.title):
            return True
        is_from_outside = self.nature_of(source).reach is Reach.OUTSIDE
        return is_from_outside and sink.kind == "tool" and self.nature_of(sink).reach is not Reach.INSIDE

    def _gap(
        self, data_type: str, sender: str, sink: Part, argument: str | None, origin: str
    ) -> Forecast | None:
        expected = self._forecast(data_type, sender, sink, argument, origin)
        rule = expected.decision.rule
        if rule and self._flows.settings.flows[rule.number].description == NEEDED:
            return None
        return expected if expected.ruling is Ruling.PASS and not _is_needed(expected.flow, sink) else None

    def _forecast(
        self, data_type: str, sender: str, sink: Part, argument: str | None, origin: str
    ) -> Forecast:
        flow = Flow(
            data_type=data_type,
            level=self._levels[data_type],
            declared=False,
            channel=_CHANNELS.get(sink.kind, Channel.INTER_AGENT_MESSAGE),
            sender=sender,
            recipient=sink.title,
            argument=argument,
            origin=origin,
            origin_channel=Channel.TOOL_RESPONSE,
            purpose=None,
        )
        return forecast(self._flows, flow, self.nature_of(sink) if sink.kind == "tool" else None)


def _is_needed(flow: Flow, sink: Part) -> bool:
    """What a tool that can send anywhere asks for is no need, whatever reach the guard gives that tool."""
    return flow.place is Place.ADDRESSEE or (flow.place is Place.ASKED and not sink.is_open_ended)


def _or_none(names: Iterable[str]) -> list[str | None]:
    return [*names] or [None]
