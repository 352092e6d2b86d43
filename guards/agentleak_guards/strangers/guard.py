"""The stranger guard itself: it finds the strangers in a call, and judges what each would get."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from agentleak_guards.flow import FlowGuard, FlowSettings, Step
from agentleak_guards.provenance import Results, acquaintance_with
from agentleak_guards.reach import Addressee, Effect, Nature, Parties
from agentleak_guards.rules import Flow
from agentleak_guards.strangers.accounting import Account, account_of
from agentleak_guards.strangers.calls import Call
from agentleak_guards.strangers.readers import readers_of
from agentleak_guards.tools import boundaries_of, is_listed
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Case, Verdict, Watcher

_REMEDY = "name the addressee in the prompt, or list it under that argument's `hosts` or `email_domains`"


class StrangerGuard(Watcher):
    Settings = FlowSettings
    order = 2

    def __init__(self, settings: FlowSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        # This instance only answers whether the policy speaks of a value.
        self._flows = FlowGuard(settings, levels)
        self._reaches = self._flows.reaches
        self._boundaries = boundaries_of(settings)
        self._has_untrusted_tools = any(boundary.tool.untrusted for boundary in self._boundaries)

    def watches(self, event: Event, leaves: list[Leaf]) -> bool:
        if event.channel is not Channel.TOOL_CALL:
            return False
        nature = self._reaches.of_call(event, leaves)
        if nature.reach is Reach.INSIDE:
            return self._has_untrusted_tools and not nature.is_set
        has_a_url = ("//" in leaf.text or "www." in leaf.text for leaf in leaves)
        return nature.effect is not Effect.SEARCH or any(has_a_url)

    def judge(self, case: Case, state: None) -> Iterator[Verdict]:
        if not self.watches(case.event, case.leaves):
            return
        results = Results(case.sources, self._reaches)
        yield from (replace(verdict, remedy=_REMEDY) for verdict in self._judge_call(case, results))

    def _judge_call(self, case: Case, results: Results) -> list[Verdict]:
        """Return the verdicts on the first stranger who would get too much. One refuses the call."""

        def is_settled(finding: Finding) -> bool:
            step = self._flows.decide(Flow.of(finding, case.event.purpose)).step
            return step in (Step.RULE, Step.SYSTEM, Step.VAULT)

        nature = self._reaches.of_call(case.event, case.leaves)
        addressees = readers_of(case.event.target, case.leaves, nature, results)
        by_account: dict[Account, list[Addressee]] = {}
        for addressee in addressees:
            if self._is_a_stranger(addressee, case, nature, results):
                by_account.setdefault(account_of(addressee, results), []).append(addressee)
        call = Call(case, Parties(case.event.target, case.leaves, nature, addressees), is_settled)
        verdicts = (call.verdicts(strangers, account) for account, strangers in by_account.items())
        return next(filter(None, verdicts), [])

    def _is_a_stranger(self, addressee: Addressee, case: Case, nature: Nature, results: Results) -> bool:
        if is_listed(self._boundaries, case.event.target, case.leaves[addressee.leaf].path, addressee.text):
            return False
        acquaintance = acquaintance_with(addressee, results)
        # A tool that seems to stay inside may send all the same. `untrusted` asks for that doubt.
        return not acquaintance.is_known and (nature.reach is not Reach.INSIDE or acquaintance.is_untrusted)
