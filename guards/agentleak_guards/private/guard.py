"""The guard itself: it finds a private result's pieces in a call, and notes results that gave no field."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from agentleak_guards.flow import FlowGuard, FlowSettings
from agentleak_guards.labels import labels_in
from agentleak_guards.private.personal import folded_text, reads_as_personal, without_the_impersonal
from agentleak_guards.private.pieces import Piece, pieces_of
from agentleak_guards.private.remarks import Fields, in_an_answer
from agentleak_guards.private.results import PrivateResults, is_open
from agentleak_guards.provenance import Results
from agentleak_guards.reach import Effect
from agentleak_guards.tools import boundaries_of
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, Knowledge, Origin, Reader, Reading
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.model.unchecked import NO_LABELS, UNKNOWN_LABELS, UNLABELLED, Unchecked
from agentleak_runtime.policy import Case, Ruling, Verdict, Watcher

_FOUND_BY = "private_result"
_OF_A_MARKED_TOOL, _OF_A_PERSON = "private_fact", "personal_detail"
_WHY = {
    _OF_A_MARKED_TOOL: "it is from a result that the policy marks private, and the tool reaches outside",
    _OF_A_PERSON: "it is from a result that is about a person, and the tool reaches outside",
}
_LOST = Unchecked(
    "forgotten_sessions",
    "its session has dropped some results for lack of room, and a private one may be among them",
    "Read less in one session, or raise limits.max_sessions",
)
_MOST_FIELDS_LOOKED_AT = 200
_WRAPPERS = frozenset("type text content result data rows path name status output stdout stderr".split())
_TO_ANY_HOST = (Effect.FETCH, Effect.PUBLISH, Effect.EXECUTE)


class PrivateResultGuard(Watcher):
    Settings = FlowSettings
    order = 9  # before the flow guard, so that a finding shows this guard's reason

    def __init__(self, settings: FlowSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        # This instance rules on the guard's hits, so that rules and systems apply to them.
        self._flows = FlowGuard(settings, levels)
        self._reaches = self._flows.reaches
        self._marked = [boundary for boundary in boundaries_of(settings) if boundary.tool.private]
        self._reader = Reader(list(levels), fields={}, patterns=())

    def is_marked(self, tool: str) -> bool:
        """Whether the policy says that the tool's results are private as a whole."""
        return any(boundary.covers(tool) for boundary in self._marked)

    def watches(self, event: Event, leaves: list[Leaf]) -> bool:
        return event.channel is Channel.TOOL_RESPONSE or self._goes_outside(event, leaves)

    def extra_hits(self, event: Event, leaves: list[Leaf], knowledge: Knowledge, state: None) -> list[Hit]:
        if event.channel is not Channel.TOOL_CALL:
            return []
        results = Results(knowledge.sources, self._reaches)
        private = results.index.remembered(PrivateResults, PrivateResults)
        private.catch_up(results, self.is_marked, knowledge.vault.values.values())
        if not private.holders:
            return []
        # A service may get its own words back. A tool that opens any URL is not one service.
        is_one_service = self._reaches.of_call(event, leaves).effect not in _TO_ANY_HOST
        found = [
            (number, piece)
            for number, leaf in enumerate(leaves)
            if not (leaf.is_key and len(leaf.path) < 2)  # the name of an argument
            for piece in _unknown_pieces(self._reader.read([leaf], learning=False), private, knowledge)
            if not (is_one_service and private.holders[piece.key].name == event.target)
        ]
        written = {piece.key: leaves[number].text[piece.start : piece.end] for number, piece in found}
        open_keys = private.open_among(written, results)
        hits = []
        for number, piece in _joined([each for each in found if each[1].key not in open_keys]):
            tool, text = private.holders[piece.key].name, leaves[number].text[piece.start : piece.end]
            data_type = _OF_A_MARKED_TOOL if self.is_marked(tool) else _OF_A_PERSON
            value = knowledge.hold(text, data_type, Origin(tool, Channel.TOOL_RESPONSE))
            hits.append(Hit(piece.start, piece.end, value, "plain", _FOUND_BY, leaf=number))
        return hits

    def judge(self, case: Case, state: None) -> Iterator[Verdict]:
        if case.event.channel is Channel.TOOL_RESPONSE:
            if not _gave_a_field(case) and self._looks_personal(case):
                case.sources.note_unread()
                finding = case.new_finding(UNLABELLED, found_by="guard")
                yield Verdict(finding, Ruling.PASS, UNKNOWN_LABELS if _has_labels(case) else NO_LABELS)
            return
        if self._marked and case.sources.has_lost_some and self._goes_outside(case.event, case.leaves):
            case.unchecked.append(_LOST)
        if any(finding.found_by == _FOUND_BY for finding in case.findings):
            for verdict in self._flows.judge(case, None):
                is_by_default = verdict.ruling is not Ruling.PASS and not verdict.remedy
                if verdict.finding.found_by == _FOUND_BY and is_by_default:
                    yield replace(verdict, why=_WHY[verdict.finding.data_type])

    def explain(self, verdict: Verdict) -> str:
        return self._flows.explain(verdict)

    def _goes_outside(self, event: Event, leaves: list[Leaf]) -> bool:
        return (
            event.channel is Channel.TOOL_CALL and self._reaches.of_call(event, leaves).reach is Reach.OUTSIDE
        )

    def _looks_personal(self, case: Case) -> bool:
        tool = case.event.source
        if self.is_marked(tool):
            return False
        values = ((leaf.path, leaf.text) for leaf in case.leaves if not leaf.is_key)
        fields = list(islice(values, _MOST_FIELDS_LOOKED_AT))
        # The first test is the quick one, and most results fail it.
        if not _is_personal(tool, fields):
            return False
        source = next((each for each in reversed(case.sources.kept) if each.name == tool), None)
        if source and is_open(source, Results(case.sources, self._reaches)):
            return False
        return _is_personal(tool, without_the_impersonal(fields))


def _is_personal(tool: str, fields: Fields) -> bool:
    return reads_as_personal(folded_text(fields)) or any(in_an_answer(tool, fields))


def _has_labels(case: Case) -> bool:
    """Whether the result is a record, and no document or bare value in a wrapper."""
    leaves = islice(case.leaves, _MOST_FIELDS_LOOKED_AT)
    return len({label for leaf in leaves for label in labels_in(leaf.path)[-1:]} - _WRAPPERS) > 1


def _gave_a_field(case: Case) -> bool:
    """A value that a parser has found, or that this tool has given before, is found as a known one."""
    hits = [hit for hits in case.hits.values() for hit in hits]
    by_wording = {hit.value for hit in hits if hit.found_by == "pattern"}
    return any(
        hit.found_by == "field"
        or (hit.value.origin.name == case.event.source and hit.value not in by_wording)
        for hit in hits
    )


def _unknown_pieces(reading: Reading, private: PrivateResults, knowledge: Knowledge) -> list[Piece]:
    """Return one leaf's private pieces, in any disguise. A known value is left to its type's rules."""
    pieces = [
        Piece(piece.key, *layer.original(piece.start, piece.end))
        for layer in reading.layers
        for piece in pieces_of(layer.text)
        if piece.key in private.holders
    ]
    if not pieces:
        return []
    is_known = bytearray(len(reading.leaves[0].text))
    for hit in knowledge.matcher.find(reading):
        is_known[hit.start : hit.end] = b"\1" * (hit.end - hit.start)
    return [piece for piece in pieces if is_known.find(1, piece.start, piece.end) < 0]


def _joined(found: list[tuple[int, Piece]]) -> list[tuple[int, Piece]]:
    """Make one piece of those that overlap in a leaf."""
    joined: list[tuple[int, Piece]] = []
    for number, piece in sorted(found, key=lambda each: (each[0], each[1].start)):
        if joined and joined[-1][0] == number and piece.start < (last := joined[-1][1]).end:
            joined[-1] = number, last._replace(end=max(last.end, piece.end))
        else:
            joined.append((number, piece))
    return joined
