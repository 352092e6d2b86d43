"""The flow guard itself: it decides the flow of each finding, and turns that decision into a verdict."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from agentleak_guards.flow.circumstances import Circumstances
from agentleak_guards.flow.damage import refused_if_needed
from agentleak_guards.flow.decision import STORED, FlowDecision, Step, adding_a_rule_for, changing
from agentleak_guards.flow.defaults import DEFAULT_MIN_LEVELS, decision_by_destination, decision_by_level
from agentleak_guards.flow.hosted_tools import judge_hosted_tools
from agentleak_guards.flow.settings import FlowSettings
from agentleak_guards.flow.write_back import without_damage
from agentleak_guards.reach import Reaches
from agentleak_guards.rules import Flow, Rule, compile_rule, expand, matcher
from agentleak_runtime.detection import Value
from agentleak_runtime.model.datatypes import GROUPS
from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.model.events import Channel
from agentleak_runtime.policy import Case, Guard, Ruling, Verdict


class FlowGuard(Guard):
    Settings = FlowSettings
    order = 10

    def __init__(self, settings: FlowSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        groups = GROUPS | settings.groups
        rules = [compile_rule(number, rule, groups, levels) for number, rule in enumerate(settings.flows)]
        # Deny rules are tried first. Otherwise the order is that of the policy file.
        self._rules = sorted(rules, key=lambda rule: not rule.denies)
        self._unused_rules = {rule.number: rule.text for rule in rules}
        self._systems = {
            name: matcher(expand(tools, groups, f"systems.{name}"))
            for name, tools in settings.systems.items()
        }
        self._min_levels = DEFAULT_MIN_LEVELS | settings.min_level
        self.reaches = Reaches(settings)
        self._cached_decide = lru_cache(maxsize=4096)(self.decide)
        self.channels = frozenset(self._min_levels).union(
            *(rule.channels | rule.recipient_channels for rule in rules)
        )
        self.asks = any(rule.ruling is Ruling.ASK for rule in rules)

    def judge(self, case: Case, state: None) -> list[Verdict]:
        circumstances = Circumstances(case, self.reaches)
        if circumstances.nature:
            case.reach = circumstances.nature.reach.value
        found = zip(case.findings, case.values, strict=True)
        verdicts = [self._verdict_on(finding, value, case, circumstances) for finding, value in found]
        if case.event.hosted_tools:
            verdicts += judge_hosted_tools(case, self._cached_decide, self.reaches)
        return verdicts

    def _verdict_on(
        self, finding: Finding, value: Value, case: Case, circumstances: Circumstances
    ) -> Verdict:
        flow = circumstances.flow_of(finding)
        decision = self._cached_decide(flow)
        if case.is_stored and decision.is_waived_in_a_checkpoint:
            finding.stored = True
            return Verdict(finding, Ruling.PASS, STORED)
        if decision.depends_on_standing and (standing := circumstances.standing_of(finding, value, flow)):
            decision = self._cached_decide(flow._replace(standing=standing))
        verdict = Verdict(finding, decision.ruling, decision.why)
        if decision.rule:
            verdict.remedy = changing(decision.rule)
        if case.write_back:
            return without_damage(verdict, case.write_back, decision)
        if circumstances.nature:
            return refused_if_needed(verdict, flow, decision, case.event, circumstances)
        return verdict

    def explain(self, verdict: Verdict) -> str:
        """Return the remedy for a verdict that no rule decided. The others have theirs already.

        This remedy quotes the finding's target and argument, which may hold a value. So it must be written
        here, after the engine has redacted those names, and not in `judge`.
        """
        return adding_a_rule_for(Flow.of(verdict.finding, purpose=None))

    def unused_rules(self) -> list[str]:
        # Another thread may remove a rule meanwhile, so this reads a copy.
        return list(self._unused_rules.copy().values())

    def decide(self, flow: Flow) -> FlowDecision:
        """Decide a flow. The first of these steps that applies to it decides."""
        if rule := self.rule_for(flow):
            self._unused_rules.pop(rule.number, None)
            return FlowDecision.by_rule(rule)
        min_level = self._min_levels.get(flow.channel)
        if min_level is None:
            return FlowDecision(Ruling.PASS, "this channel is not enforced", Step.LEVEL)
        if system := self._system_around(flow):
            return FlowDecision(Ruling.PASS, f"it stays within the system {system}", Step.SYSTEM)
        if flow.declared:
            return FlowDecision(Ruling.VIOLATION, "it was declared in the vault", Step.VAULT)
        if flow.channel in self.settings.min_level:
            return decision_by_level(flow, min_level)
        return decision_by_destination(flow)

    def rule_for(self, flow: Flow) -> Rule | None:
        """Return the first rule that matches the flow."""
        return next((rule for rule, mismatch in self.tried(flow) if mismatch is None), None)

    def tried(self, flow: Flow) -> Iterator[tuple[Rule, str | None]]:
        """Yield the rules in the order in which they are tried, each with its `mismatch` on the flow."""
        is_enforced = flow.channel in self._min_levels
        for rule in self._rules:
            yield rule, rule.mismatch(flow, is_enforced=is_enforced)

    def system_of(self, *tools: str) -> str | None:
        """Return the name of the first system that has all these tools."""
        return next((name for name, is_member in self._systems.items() if all(map(is_member, tools))), None)

    def _system_around(self, flow: Flow) -> str | None:
        """Return the system that has both the tool that gave the value and the flow's recipient."""
        if flow.origin_channel is not Channel.TOOL_RESPONSE or flow.channel is Channel.LOG:
            return None
        return self.system_of(flow.origin, flow.recipient)
