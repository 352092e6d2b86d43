"""One check, from event to decision: take apart, detect, judge, then rewrite or refuse."""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any

from agentleak_runtime.datatypes import placeholder
from agentleak_runtime.decisions import TRY_AGAIN, Action, Decision, Finding, Mode
from agentleak_runtime.detection.detector import Detector
from agentleak_runtime.detection.knowledge import Knowledge
from agentleak_runtime.detection.reading import OwnPattern, Reading
from agentleak_runtime.detection.values import Hit
from agentleak_runtime.detection.window import Window
from agentleak_runtime.diagnostics import describe
from agentleak_runtime.errors import CannotCheck
from agentleak_runtime.events import DISCLOSURES, Channel, Event, Handling
from agentleak_runtime.guard import Guard, Ruling, Verdict
from agentleak_runtime.policy import Policy
from agentleak_runtime.walker import Leaf, Path, Walker

_LONGEST_NAME = 200
_JSON_NUMBER = re.compile(r"\d+(?:\.\d+)?\s*[,}]")
_LEAF = attrgetter("leaf")


@dataclass(slots=True, repr=False)
class State:
    """All that a session keeps for its checks."""

    session_id: str
    lock: threading.RLock
    """Held while the rest is used. Nothing is logged under it, for log handlers have locks of their own."""
    knowledge: Knowledge
    guards: list[Any]
    safe_names: dict[str, tuple[int, str]]
    """Each with the vault's version when it was cleaned, or -1 if it is ours and always safe."""


class Pipeline:
    def __init__(self, policy: Policy, vault: Mapping[str, Any] | None) -> None:
        settings = policy._settings
        self._walker = Walker(settings.limits.max_bytes, settings.limits.max_depth)
        # A recipient can read an iterator or a file that we cannot. A log only prints its name.
        self._strict_walker = replace(self._walker, refuses_iterators=True)
        self.max_bytes = settings.limits.max_bytes
        self._guards = policy._guards
        self._redact_checkpoints = settings.checkpoints == "redact"
        self._detector = Detector(
            levels=policy._levels,
            fields=settings.fields,
            patterns=[OwnPattern(d.name, d.pattern, d.data_type) for d in settings.custom_detectors],
            allow_values=settings.allow_values,
            walker=self._walker,
            max_values=settings.limits.max_values,
        )
        if vault is not None:
            declaring = Knowledge(self._detector)
            declaring.declare(vault)
            declaring.vault.compile()
            self._detector.shared = declaring.vault
        self._read_name = lru_cache(maxsize=1024)(self._reading_of)

    def new_state(self, session_id: str, is_named: bool) -> State:
        safe_names = {} if is_named else {session_id: (-1, session_id)}
        return State(
            session_id,
            threading.RLock(),
            Knowledge(self._detector),
            [guard.new_state() for guard in self._guards],
            safe_names,
        )

    def decide(self, event: Event, state: State | None, mode: Mode, *, sending: bool = True) -> Decision:
        """Never raises. `sending` is false for a second look at content that is checked elsewhere."""
        try:
            if state is None:
                raise CannotCheck("its session was closed; ask the runtime for a new one")
            return self._decide(event, state, mode, sending)
        except Exception as error:
            return self.failed(event, mode, error)

    def new_window(self) -> Window:
        return Window()

    def release(
        self, event: Event, state: State | None, mode: Mode, window: Window, is_last: bool
    ) -> str | None:
        """The next part of a stream that may go. None if it is blocked or cannot be checked.

        Nothing is recorded: the stream's last act is a check of the whole text.
        """
        text, start = window.text, window.released
        if state is None:
            return None
        try:
            with state.lock:
                end, sightings = state.knowledge.inspect_window(event, window, is_last)
            if not sightings:
                return text[start:end]
            decision = self._rule(replace(event, content=text), state, mode, [Leaf(text, ())], sightings)
        except Exception:
            return None
        if decision.action is Action.BLOCK:
            return None
        return str(decision.content[start : len(decision.content) - (len(text) - end)])

    def failed(self, event: Event, mode: Mode, error: Exception) -> Decision:
        cause = str(error) if isinstance(error, CannotCheck) else f"the guard failed ({describe(error)})"
        is_lesson = event.handling is Handling.LESSON
        would = Action.BLOCK if is_lesson else self._strongest(event, Action.BLOCK)
        action = Action.ALLOW if mode is Mode.OBSERVE else would
        reason = f"The privacy guard could not check this content, because {cause}."
        content = (
            event.content if action is Action.ALLOW else None if action is Action.BLOCK else f"[{reason}]"
        )
        return Decision(action, would, content, (), reason, cause)

    def _decide(self, event: Event, state: State, mode: Mode, sending: bool) -> Decision:
        disclosing, refusable = event.channel in DISCLOSURES, event.handling is Handling.REFUSABLE
        walker = self._strict_walker if disclosing and refusable else self._walker
        # A conversation and a flow's state come again and again, much as they were.
        repeats = (
            not disclosing and type(event.content) is list and (not refusable or _is_conversation(event))
        )
        leaves = walker.leaves(event.content, open_literals=not repeats)
        with state.lock:
            if disclosing:
                sightings = state.knowledge.inspect_disclosure(event, leaves, sending)
            elif repeats:
                leaves, sightings = state.knowledge.inspect_repeated(event, leaves)
            else:
                sightings = state.knowledge.inspect_source(event, leaves)
            if not sightings or event.handling is Handling.LESSON:
                return Decision(Action.ALLOW, Action.ALLOW, event.content)
        return self._rule(event, state, mode, leaves, sightings)

    def _rule(
        self, event: Event, state: State, mode: Mode, leaves: list[Leaf], sightings: list[Hit]
    ) -> Decision:
        with state.lock:
            findings, finding_of = _findings(event, state.session_id, leaves, sightings)
            verdicts = self._judge(event, findings, state)
            self._make_safe(findings, state)
        violations = [(guard, verdict) for guard, verdict in verdicts if verdict.ruling]
        if not violations:
            return Decision(Action.ALLOW, Action.ALLOW, event.content, tuple(findings.values()))
        worst = max([verdict.ruling for _, verdict in violations])
        blocks = worst >= (Ruling.BLOCK if mode is Mode.REDACT else Ruling.VIOLATION)
        would = self._strongest(event, Action.BLOCK if blocks else Action.REDACT)
        action = Action.ALLOW if mode is Mode.OBSERVE else would
        for guard, verdict in violations:
            verdict.finding.violation, verdict.finding.action = True, action
            verdict.finding.remedy = guard.explain(verdict)

        content = None if action is Action.BLOCK else event.content
        if action is Action.REDACT:
            marked = [s for s, finding in zip(sightings, finding_of, strict=True) if finding.violation]
            content = self._walker.rewrite(content, leaves, _redacted(leaves, marked))
        places = tuple({(v.finding.data_type, v.finding.argument): None for _, v in violations})[:9]
        reason = _reason(event.channel, violations[0][1].finding.target, action, places)
        return Decision(action, would, content, tuple(findings.values()), reason)

    def _strongest(self, event: Event, wanted: Action) -> Action:
        """What can be done at this place, when the policy wants `wanted`."""
        if event.handling is Handling.REFUSABLE:
            return wanted
        may_redact = event.handling is Handling.REDACT_ONLY or self._redact_checkpoints
        return Action.REDACT if may_redact else Action.ALLOW

    def _judge(self, event: Event, findings: dict[Any, Finding], state: State) -> list[tuple[Guard, Verdict]]:
        strictest: dict[int, tuple[Guard, Verdict]] = {}
        listed = list(findings.values())
        for guard, own in zip(self._guards, state.guards, strict=True):
            for verdict in guard.judge(event, listed, own):
                earlier = strictest.get(id(verdict.finding))
                if not earlier or verdict.ruling > earlier[1].ruling:
                    strictest[id(verdict.finding)] = guard, verdict
                    verdict.finding.why = verdict.why
        return list(strictest.values())

    def _make_safe(self, findings: dict[tuple[int, Path], Finding], state: State) -> None:
        """Names and keys come from the application or the model, so they may hold a value too."""
        first = next(iter(findings.values()))
        source, target = self.safe_name(first.source, state), self.safe_name(first.target, state)
        session_id = self.safe_name(first.session_id, state)
        for (_, path), finding in findings.items():
            finding.source, finding.target, finding.session_id = source, target, session_id
            if finding.origin_channel is not None:
                finding.origin = self.safe_name(finding.origin, state)
            if path:
                steps = (f"[{s}]" if isinstance(s, int) else f".{self.safe_name(s, state)}" for s in path)
                finding.path = "".join(steps).removeprefix(".")
                finding.argument = finding.argument and self.safe_name(finding.argument, state)

    def safe_name(self, name: str, state: State) -> str:
        version = state.knowledge.vault.version
        known = state.safe_names.get(name)
        if known is None or -1 != known[0] != version:
            reading = self._read_name(name) if len(name) <= _LONGEST_NAME else self._reading_of(name)
            found = state.knowledge.peek(reading)
            safe = (_redacted(reading.leaves, found)[0] if found else name)[:_LONGEST_NAME]
            if not safe.isprintable():  # it will be shown in terminals
                safe = "".join(c if c.isprintable() else " " for c in safe).strip()
            if len(state.safe_names) > 1024:
                state.safe_names.clear()
            known = state.safe_names[name] = version, safe
        return known[1]

    def _reading_of(self, name: str) -> Reading:
        return self._detector.reader.read([Leaf(name, ())], learning=False)


def _is_conversation(event: Event) -> bool:
    """Rows under headings have to be read together. Messages can be read one by one."""
    return event.channel is Channel.MODEL_INPUT and not any(type(item) is list for item in event.content)


def _findings(
    event: Event, session_id: str, leaves: list[Leaf], sightings: list[Hit]
) -> tuple[dict[tuple[int, Path], Finding], list[Finding]]:
    """One finding per value and place, and the finding that each sighting belongs to."""
    findings: dict[tuple[int, Path], Finding] = {}
    finding_of = []
    for sighting in sightings:
        value, path = sighting.value, leaves[sighting.leaf].path
        finding = findings.get((id(value), path))
        if finding is None:
            finding = findings[id(value), path] = Finding(
                value.data_type,
                value.level,
                event.channel,
                event.source,
                event.target,
                session_id,
                "",
                path[0] if path and isinstance(path[0], str) else None,
                "declared" if value.declared else sighting.found_by,
                sighting.spelling,
                *value.origin,
            )
        finding_of.append(finding)
    return findings, finding_of


def _redacted(leaves: list[Leaf], sightings: list[Hit]) -> dict[int, str]:
    """The new text of each leaf. Sightings are in order; those that overlap share one placeholder."""
    texts = {}
    for index, in_leaf in groupby(sightings, key=_LEAF):
        text, copied = leaves[index].text, 0
        pieces: list[str] = []
        for sighting in in_leaf:
            if sighting.start >= copied:
                mark = placeholder(sighting.value.data_type)
                if text.endswith(('": ', '":'), 0, sighting.start) and _JSON_NUMBER.match(
                    text, sighting.start
                ):
                    mark = f'"{mark}"'  # JSON in the middle of other text
                pieces += text[copied : sighting.start], mark
            if sighting.end > copied:
                copied = sighting.end
        texts[index] = "".join(pieces) + text[copied:]
    return texts


@lru_cache(maxsize=1024)
def _reason(channel: Channel, target: str, action: Action, places: tuple[tuple[str, str | None], ...]) -> str:
    """Worded without `name: value`, so that nothing is learned from it when the model is shown it."""
    noun = "argument" if channel is Channel.TOOL_CALL else "field"
    what = ", ".join(f"{kind} in {noun} '{place}'" if place else kind for kind, place in places[:8])
    what += " and more" if len(places) > 8 else ""
    if action is Action.BLOCK:
        advice = f" {TRY_AGAIN}" if channel is Channel.TOOL_CALL else ""
        return f"Blocked by the privacy guard. It held {what}, which may not go to '{target}'.{advice}"
    if action is Action.REDACT:
        return f"The privacy guard redacted {what} on its way to '{target}'."
    return f"The privacy guard saw {what} go to '{target}', against the policy."
