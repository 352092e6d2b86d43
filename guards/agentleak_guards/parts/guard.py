"""The parts guard itself: it adds a hit for each part in an outside call. The flow guard rules on them."""

from collections.abc import Mapping, Sequence

from agentleak_guards.provenance import Results, is_public
from agentleak_guards.reach import Reaches
from agentleak_guards.tools import ToolSettings
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import PART, Hit, Knowledge, Value, Voice, parts_in
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Case, Watcher

_HIGHEST_LEVEL_TO_PASS_IF_TYPED = 2


class PartsGuard(Watcher):
    Settings = ToolSettings
    needs_findings = True

    def __init__(self, settings: ToolSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        self._reaches = Reaches(settings)

    def watches(self, event: Event, leaves: list[Leaf]) -> bool:
        is_a_call = event.channel is Channel.TOOL_CALL
        return is_a_call and self._reaches.of_call(event, leaves).reach is Reach.OUTSIDE

    def extra_hits(self, event: Event, leaves: list[Leaf], knowledge: Knowledge, state: None) -> list[Hit]:
        results = Results(knowledge.sources, self._reaches)
        values: dict[tuple[str, int], Value | None] = {}
        hits: list[Hit] = []
        for number, leaf in enumerate(leaves):
            for start, end, holders in parts_in(leaf.text, knowledge.matcher):
                written = leaf.text[start:end]
                if (key := (written, id(holders))) not in values:
                    values[key] = _value_given_away(written, holders, results)
                if value := values[key]:
                    _add(Hit(start, end, value, PART, leaf=number), hits, leaf.text)
        return hits

    def judge(self, case: Case, state: None) -> tuple[()]:
        return ()


def _value_given_away(written: str, holders: Sequence[Value], results: Results) -> Value | None:
    """Choose which of the values that have a part it stands for. A public one must not hide a private one."""
    for value in holders:
        if value.declared and not value.public:
            return value
        is_made_up = value.level == 1 and value.origin.channel is Channel.TOOL_CALL
        may_be_typed = value.level <= _HIGHEST_LEVEL_TO_PASS_IF_TYPED
        is_the_users = may_be_typed and (results.was_typed(value) or _was_typed(written, results))
        if not (value.public or is_made_up or is_the_users or is_public(value, results)):
            return value
    return None


def _was_typed(part: str, results: Results) -> bool:
    return any(passage.source.voice is Voice.USER for passage in results.index.holding(part))


def _add(hit: Hit, hits: list[Hit], text: str) -> None:
    """Add a hit, or lengthen the last one if this continues the same value."""
    last = hits[-1] if hits and hits[-1].leaf == hit.leaf else None
    if last and last.value is hit.value and text[last.end : hit.start] in ("", " ", "-"):
        last.end = max(last.end, hit.end)
    elif not last or hit.end > last.end or hit.value.level > last.value.level:
        hits.append(hit)
