"""The flow guard: may this type of data go from this sender to this recipient?"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from agentleak_guards.rules import (
    Flow,
    RuleSettings,
    allowing_rule,
    channel_named,
    compile_rule,
    expand,
    matcher,
)
from agentleak_runtime.datatypes import GROUPS
from agentleak_runtime.decisions import Finding
from agentleak_runtime.events import DISCLOSURES, USER, Channel, Event
from agentleak_runtime.guard import Guard, Ruling, Verdict
from agentleak_runtime.sections import Level, Names, Section

_DEFAULT_MIN_LEVELS = dict.fromkeys(DISCLOSURES, 2) | {Channel.FINAL_OUTPUT: 3}
_THE_USERS_OWN = frozenset({"date_of_birth", "address", "account_balance"})


def _per_channel(value: Any) -> dict[Channel, Any]:
    if isinstance(value, Mapping):
        return {channel_named(name): level for name, level in value.items()}
    if value not in (1, 2, 3, 4, "L1", "L2", "L3", "L4") or isinstance(value, bool):
        raise ValueError("give a level from 1 to 4, or levels by channel such as {log: 1}.")
    return dict.fromkeys(DISCLOSURES, value)


class FlowSettings(Section):
    min_level: Annotated[dict[Channel, Level], BeforeValidator(_per_channel)] = Field(default_factory=dict)
    systems: dict[str, Names] = Field(default_factory=dict)
    groups: dict[str, Names] = Field(default_factory=dict)
    flows: tuple[RuleSettings, ...] = ()


class FlowGuard(Guard):
    Settings = FlowSettings
    order = 10

    def __init__(self, settings: FlowSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        groups = GROUPS | settings.groups
        rules = [compile_rule(number, rule, groups, levels) for number, rule in enumerate(settings.flows)]
        self._rules = sorted(rules, key=lambda rule: not rule.denies)
        self._systems = {
            name: matcher(expand(tools, groups, f"systems.{name}"))
            for name, tools in settings.systems.items()
        }
        self._min_levels = _DEFAULT_MIN_LEVELS | settings.min_level
        self._decide_once = lru_cache(maxsize=4096)(lambda *flow: self.decide(Flow(*flow)))

    def judge(self, event: Event, findings: Sequence[Finding], state: None) -> list[Verdict]:
        verdicts = []
        for f in findings:
            ruling, why = self._decide_once(
                f.data_type, f.level, f.found_by == "declared", f.channel, f.source, f.target,
                f.argument, f.origin, f.origin_channel, event.purpose,
            )  # fmt: skip
            verdicts.append(Verdict(f, ruling, why))
        return verdicts

    def decide(self, flow: Flow) -> tuple[Ruling, str]:
        """The first of these that applies decides."""
        min_level = self._min_levels.get(flow.channel)
        for rule in self._rules:
            if rule.matches(flow, enforced=min_level is not None):
                return rule.ruling, f"flows[{rule.number}] {'denies it' if rule.denies else 'matches'}"
        if min_level is None:
            return Ruling.PASS, "this channel is not enforced"
        for name, is_member in self._systems.items() if flow.channel is not Channel.LOG else ():
            if (
                flow.origin_channel is Channel.TOOL_RESPONSE
                and is_member(flow.origin)
                and is_member(flow.recipient)
            ):
                return Ruling.PASS, f"it stays within the system {name}"
        if flow.declared:
            return Ruling.VIOLATION, "it was declared in the vault"
        if why := _expected(flow):
            return Ruling.PASS, why
        if flow.level >= min_level:
            return Ruling.VIOLATION, f"L{flow.level} reaches min_level {min_level}"
        return Ruling.PASS, f"L{flow.level} is below min_level {min_level}"

    def explain(self, verdict: Verdict) -> str:
        if verdict.ruling is not Ruling.VIOLATION:  # a rule chose this, and an added one would come too late
            return f"change or remove {verdict.why.split()[0]}"
        f = verdict.finding
        return f"add to flows: {allowing_rule(f.data_type, f.channel, f.target, f.argument)}"


def _expected(flow: Flow) -> str | None:
    """Flows that the person whose data it is would expect, and that tasks depend on."""
    if flow.channel not in DISCLOSURES:
        return None  # a policy that enforces on the provider or a source means every value
    typed = flow.origin_channel is Channel.USER_INPUT
    reply = flow.channel is Channel.FINAL_OUTPUT and flow.recipient == USER
    if typed and reply:
        return "the user typed it, and it goes back to the user"
    if flow.level <= 2:
        to_a_tool = flow.channel in (Channel.TOOL_CALL, Channel.SHARED_MEMORY)
        if (
            to_a_tool
            and flow.origin_channel is Channel.TOOL_RESPONSE
            and flow.recipient == flow.origin != "unknown"
        ):
            return "it goes back to the tool it came from"
        if typed and flow.channel is not Channel.LOG:
            return "the user typed it"
    if reply and flow.data_type in _THE_USERS_OWN:
        return "a reply to the user may hold it"
    return None
