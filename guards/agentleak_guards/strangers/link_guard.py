"""The link guard: it takes out of a text each link that would carry data to a stranger."""

from collections.abc import Iterator, Mapping

from agentleak_guards.flow import FlowSettings
from agentleak_guards.provenance import Results
from agentleak_guards.reach import (
    Addressee,
    Effect,
    Reaches,
    addressee_at,
    addressees_of,
    values_among,
)
from agentleak_guards.strangers.accounting import account_of
from agentleak_guards.strangers.links import links_to_strangers, may_hold_a_link
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, Knowledge, Origin
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Case, Ruling, Verdict, Watcher

_SHOWN = (Channel.FINAL_OUTPUT, Channel.GENERATED_FILE)
_CARRIED = "private_fact"
"""The data type of a link that carries text from another result."""
_FOUND_BY = "stranger"
_WHY_A_LINK = "it is written into a link to a stranger"
_REMEDY = "name the link's host in the prompt"


class LinkGuard(Watcher):
    Settings = FlowSettings
    order = 2

    def __init__(self, settings: FlowSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        self._reaches = Reaches(settings)

    def watches(self, event: Event, leaves: list[Leaf]) -> bool:
        return event.channel in (*_SHOWN, Channel.TOOL_CALL) and any(
            may_hold_a_link(leaf.text) for leaf in leaves
        )

    def extra_hits(self, event: Event, leaves: list[Leaf], knowledge: Knowledge, state: None) -> list[Hit]:
        """Return a hit for each link that carries text, so that only the link is taken out of a reply."""
        results = Results(knowledge.sources, self._reaches)
        hits = []
        for link in self._links(event, leaves, results):
            if account_of(link, results).fault_in_address(link.text):
                value = knowledge.hold(link.text, _CARRIED, Origin.of(event))
                start = link.start + (len("://") if link.text.startswith("://") else 0)
                hits.append(Hit(start, link.end, value, "plain", found_by=_FOUND_BY, leaf=link.leaf))
        return hits

    def judge(self, case: Case, state: None) -> Iterator[Verdict]:
        if case.findings and self.watches(case.event, case.leaves):
            yield from self._judge_links(case, Results(case.sources, self._reaches))

    def _judge_links(self, case: Case, results: Results) -> Iterator[Verdict]:
        links: dict[int, list[Addressee]] = {}
        for link in self._links(case.event, case.leaves, results):
            links.setdefault(link.leaf, []).append(link)
        for finding, value in zip(case.findings, case.values, strict=True) if links else ():
            for hit in case.hits[finding.key]:
                around = addressee_at(hit.start, hit.end, links.get(hit.leaf, []))
                if around and (
                    finding.found_by == _FOUND_BY or not account_of(around, results).may_have(value)
                ):
                    yield Verdict(finding, Ruling.VIOLATION, _WHY_A_LINK, remedy=_REMEDY)

    def _links(self, event: Event, leaves: list[Leaf], results: Results) -> Iterator[Addressee]:
        texts = [(number, leaf.text) for number, leaf in values_among(leaves) if may_hold_a_link(leaf.text)]
        if texts and event.channel is Channel.TOOL_CALL:
            nature = self._reaches.of_call(event, leaves)
            if nature.reach is Reach.INSIDE or nature.effect not in (Effect.SEND, Effect.PUBLISH):
                return
            addressing = {addressee.leaf for addressee in addressees_of(leaves, nature)}
            texts = [(number, text) for number, text in texts if number not in addressing]
        for number, text in texts:
            yield from links_to_strangers(number, text, results)
