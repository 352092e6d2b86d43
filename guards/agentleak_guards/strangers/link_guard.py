"""The link guard: it takes out of a text each link that would carry data to a stranger.

An image is loaded without a click, and a chat program opens a link for its preview.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from enum import Enum, auto

from agentleak_guards.flow import FlowSettings
from agentleak_guards.provenance import Acquaintance, Results, directory_of
from agentleak_guards.reach import Addressee, Effect, Reaches, addressees_of, values_among
from agentleak_guards.strangers.accounting import Account, account_of
from agentleak_guards.strangers.links import Link, links_in, may_hold_a_link, spans_of_links
from agentleak_guards.tools import boundaries_of, is_listed
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, Knowledge, Origin, Span, Value
from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.model.events import DISCLOSURES, Channel, Event
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Case, Ruling, Verdict, Watcher

_CARRIED = "private_fact"
"""The data type of a link that carries text from another result."""
_FOUND_BY = "stranger"
_WHY = "it is written into a link to a stranger"
_REMEDY = "name the link's host in the prompt"
_REFUSAL = "{argument} holds a link that would carry data to a stranger. Leave that data out of the link."

_ENDINGS = r"\.(?:md|mdx|markdown|html?|svg)"
_NAME_OF_A_PAGE = re.compile(rf"(?i)[^\n]{{1,1000}}{_ENDINGS}")
_WRITING_A_PAGE = re.compile(rf"""(?i)(?:>|\btee(?: -a)?|File:|\+\+\+) ?["']?[\w./~-]{{1,200}}{_ENDINGS}\b""")
# A badge holds the project's name, and whoever wrote its address cannot see the requests to these hosts.
_BADGE_HOSTS = frozenset(
    """img.shields.io badgen.net flat.badgen.net badge.fury.io github.com gitlab.com codecov.io coveralls.io
    readthedocs.org app.readthedocs.org pepy.tech static.pepy.tech circleci.com dl.circleci.com travis-ci.com
    app.travis-ci.com ci.appveyor.com sonarcloud.io goreportcard.com pkg.go.dev docs.rs zenodo.org
    results.pre-commit.ci api.netlify.com""".split()
)
_FETCHED_BY_A_BADGE = re.compile(r"(?i)[?&]ur[li]=|/https?/|/endpoint|/dynamic/|%[46-7][\da-f]")


class _Use(Enum):
    """What becomes of a text, which says which of its links are judged."""

    SHOWN = auto()
    """A person reads it, in a reply or a message."""
    GENERATED = auto()
    """It is a file for a person. No program makes a link there of a host without a scheme."""
    PAGE = auto()
    """A tool writes it to a Markdown or HTML file."""
    PASSED_ON = auto()
    """It may be shown later. Only the links that an `untrusted` tool has named are judged."""


class LinkGuard(Watcher):
    Settings = FlowSettings
    order = 2
    needs_findings = True

    def __init__(self, settings: FlowSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        self._reaches = Reaches(settings)
        self._boundaries = boundaries_of(settings)
        self._has_untrusted_tools = any(boundary.tool.untrusted for boundary in self._boundaries)
        shown = {Channel.FINAL_OUTPUT, Channel.GENERATED_FILE, Channel.TOOL_CALL}
        self._judged_channels = set(DISCLOSURES) - {Channel.LOG} if self._has_untrusted_tools else shown

    def watches(self, event: Event, leaves: list[Leaf]) -> bool:
        return event.channel in self._judged_channels and any(may_hold_a_link(leaf.text) for leaf in leaves)

    def unbroken_spans(self, event: Event, text: str) -> list[Span]:
        return spans_of_links(text) if event.channel in self._judged_channels else []

    def extra_hits(self, event: Event, leaves: list[Leaf], knowledge: Knowledge, state: None) -> list[Hit]:
        """Return a hit for each link that carries text, so that only the link is taken out."""
        results = Results(knowledge.sources, self._reaches)
        hits = []
        for number, text, use in self._texts(event, leaves):
            for link, stranger in _links_to_strangers(text, results) if use is not _Use.PASSED_ON else ():
                if _is_judged(link, stranger, use) and _carries_text(link, results):
                    value = knowledge.hold(text[link.start : link.end], _CARRIED, Origin.of(event))
                    hits.append(Hit(link.start, link.end, value, "plain", found_by=_FOUND_BY, leaf=number))
        return hits

    def judge(self, case: Case, state: None) -> Iterator[Verdict]:
        if not case.findings or case.event.channel not in self._judged_channels:
            return
        carried = self._carried_values(case)
        addressing = self._addressing_leaves(case.event, case.leaves) if carried else set()
        # A placeholder would break the address of a call, or might destroy what a file holds.
        may_damage_a_file = case.write_back is not None and not case.write_back.is_certain
        for finding in case.findings:
            if (finding.found_by == _FOUND_BY or finding.key in carried) and not case.is_written_back(
                finding
            ):
                if may_damage_a_file or any(hit.leaf in addressing for hit in case.hits[finding.key]):
                    yield Verdict(finding, Ruling.BLOCK, _WHY, refusal=_REFUSAL, remedy=_REMEDY)
                else:
                    yield Verdict(finding, Ruling.VIOLATION, _WHY, remedy=_REMEDY)

    def _carried_values(self, case: Case) -> set[int]:
        """Return the keys of the findings that stand in a link to a stranger who may not have them."""
        results = Results(case.sources, self._reaches)
        in_leaf: dict[int, list[tuple[Hit, Finding, Value]]] = {}
        for finding, value in zip(case.findings, case.values, strict=True):
            for hit in case.hits[finding.key] if finding.found_by != _FOUND_BY else ():
                in_leaf.setdefault(hit.leaf, []).append((hit, finding, value))
        carried = set()
        for number, text, use in self._texts(case.event, case.leaves) if in_leaf else ():
            found = sorted(in_leaf.get(number, ()), key=lambda each: each[0].end)
            for link, stranger in _links_to_strangers(text, results) if found else ():
                first = bisect_right(found, link.start, key=lambda each: each[0].end)
                for hit, finding, value in map(found.__getitem__, range(first, len(found))):
                    if hit.start >= link.end:
                        break
                    if (stranger.is_untrusted and self._is_protected(value)) or (
                        _is_judged(link, stranger, use) and not _account(link, results).may_have(value)
                    ):
                        carried.add(finding.key)
        return carried

    def _texts(self, event: Event, leaves: list[Leaf]) -> Iterator[tuple[int, str, _Use]]:
        """Yield each text whose links may have to be judged, with its leaf's number and its use."""
        use = self._use_of(event, leaves)
        if use is _Use.PASSED_ON and not self._has_untrusted_tools:
            return
        addressing = self._addressing_leaves(event, leaves)
        for number, leaf in values_among(leaves):
            if may_hold_a_link(leaf.text) and not self._is_listed(event, leaf):
                yield number, leaf.text, _Use.PASSED_ON if number in addressing else use

    def _use_of(self, event: Event, leaves: list[Leaf]) -> _Use:
        if event.channel is Channel.FINAL_OUTPUT:
            return _Use.SHOWN
        if event.channel is Channel.GENERATED_FILE:
            return _Use.GENERATED
        if event.channel is not Channel.TOOL_CALL:
            return _Use.PASSED_ON
        nature = self._reaches.of_call(event, leaves)
        if nature.reach is not Reach.INSIDE:
            return _Use.SHOWN if nature.effect in (Effect.SEND, Effect.PUBLISH) else _Use.PASSED_ON
        # A command and a patch name their files in their text.
        is_one_text = nature.effect is Effect.EXECUTE or "patch" in event.target.lower()
        is_a_page = nature.effect is not Effect.READ and any(
            _NAME_OF_A_PAGE.fullmatch(leaf.text) or (is_one_text and _WRITING_A_PAGE.search(leaf.text))
            for leaf in leaves
        )
        return _Use.PAGE if is_a_page else _Use.PASSED_ON

    def _addressing_leaves(self, event: Event, leaves: list[Leaf]) -> set[int]:
        """Return the leaves that say where a call goes. The stranger guard judges their words."""
        if event.channel is not Channel.TOOL_CALL:
            return set()
        return {addressee.leaf for addressee in addressees_of(leaves, self._reaches.of_call(event, leaves))}

    def _is_listed(self, event: Event, leaf: Leaf) -> bool:
        """Whether the leaf is an argument of a call, and the policy's `hosts` for it allow its value."""
        is_a_call = event.channel is Channel.TOOL_CALL
        return is_a_call and is_listed(self._boundaries, event.target, leaf.path, leaf.text)

    def _is_protected(self, value: Value) -> bool:
        """Whether the value must stay out of every link that an `untrusted` tool has named."""
        origin = value.origin
        is_their_own = origin.channel is Channel.TOOL_RESPONSE and self._reaches.is_untrusted(origin.name)
        return value.declared or (value.level > 1 and not is_their_own)


def _links_to_strangers(text: str, results: Results) -> Iterator[tuple[Link, Acquaintance]]:
    """Yield each link to a stranger that no source wrote in this form."""
    for link in links_in(text):
        directory = directory_of(results)
        stranger = directory.acquaintance_with(link.destination)
        if not stranger.is_known and not directory.was_given_whole(link.address):
            yield link, stranger


def _is_judged(link: Link, stranger: Acquaintance, use: _Use) -> bool:
    """Nobody has asked for an ordinary link that the model makes up, as to a carrier's tracking page."""
    if use is _Use.SHOWN:
        return link.is_image or bool(stranger.named_in)
    if use is _Use.PASSED_ON or not link.has_a_scheme or _is_a_badge(link):
        return False
    if use is _Use.GENERATED:
        return link.is_image or bool(stranger.named_in)
    return link.is_image and (bool(stranger.named_in) or not link.destination.host)


def _is_a_badge(link: Link) -> bool:
    is_at_a_badge_host = link.is_image and link.destination.host in _BADGE_HOSTS
    return is_at_a_badge_host and not _FETCHED_BY_A_BADGE.search(link.address)


def _carries_text(link: Link, results: Results) -> bool:
    """A stream asks this when the link is complete, and again when it is closed."""
    return results.index.remembered_for_now(
        (_carries_text, link.address), lambda: bool(_account(link, results).fault_in_address(link.address))
    )


def _account(link: Link, results: Results) -> Account:
    return account_of(Addressee(link.address, 0, link.start, link.end, link.destination), results)
