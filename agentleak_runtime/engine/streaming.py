"""The steps of a check, for the part of a stream that has arrived so far."""

from contextlib import nullcontext
from dataclasses import replace
from enum import Enum, auto

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Window, inspect_window
from agentleak_runtime.engine import watching
from agentleak_runtime.engine.check import Check
from agentleak_runtime.engine.pipeline import Pipeline
from agentleak_runtime.engine.state import State
from agentleak_runtime.model.decisions import Action, Mode
from agentleak_runtime.model.events import Event


class Halt(Enum):
    """Why no more of a stream goes out before its end."""

    BLOCKED = auto()
    JUDGED_WHOLE = auto()


def release(
    pipeline: Pipeline, event: Event, state: State | None, mode: Mode, window: Window, *, is_last: bool
) -> str | Halt:
    """Return the next part of a stream that may be sent. This never raises.

    Nothing is recorded here. When the stream is closed, its whole text gets an ordinary check.
    """
    if state is None or not (state.is_whole() or pipeline.accepts_losses):
        return Halt.BLOCKED
    store = pipeline.store
    try:
        if not window.has_begun:
            store.run(state, _nothing)  # catch up with the other processes
            window.has_begun = True
        # With a shared store, a check in another thread could drop the new tokens before they are kept.
        with state.lock if state.replica else nullcontext():
            released = _release_locally(pipeline, event, state, mode, window, is_last)
            has_unshared = store.keep(state)
        if has_unshared:  # a token must be known in every process before it leaves this one
            store.run(state, _nothing)
    except Exception:
        return Halt.BLOCKED
    return released


def _release_locally(
    pipeline: Pipeline, event: Event, state: State, mode: Mode, window: Window, is_last: bool
) -> str | Halt:
    if any(watcher.follows(event) or watcher.frame(event) for watcher, _ in state.watchers):
        return Halt.JUDGED_WHOLE
    if not pipeline.restorer.restore_window(window, event, state, is_last=is_last):
        return Halt.JUDGED_WHOLE
    if pipeline.tiers:
        unread = [Leaf(window.text[window.modelled :], ())]
        window.hits += [hit.moved(window.modelled) for hit in pipeline.tiers.read(event, unread, state)]
        window.modelled = len(window.text)

    text, start, part_start = window.text, window.released, window.watched
    spans = [
        span for watcher, _ in state.watchers for span in watcher.unbroken_spans(event, text[part_start:])
    ]
    part = window.next_part(spans, is_last=is_last)
    if spans and not part:  # a link, say, is still arriving
        return ""
    leaves = [Leaf(text, ())]
    with state.lock:
        watchers = watching.watchers_of(state, event, leaves)
        watching.before_detection(watchers, state, event, leaves)
        extra_hits = watching.extra_hits(watchers, state, event, [Leaf(part, ())])
        window.add_hits([hit.moved(part_start) for hit in extra_hits])
        end, hits = inspect_window(state.inspector, event, window, is_last=is_last)
        watching.after_learning(watchers, state)
    is_watched = not all(watcher.needs_findings for watcher, _ in watchers)
    if not pipeline.judge.may_object(hits, is_watched=is_watched):
        return text[start:end]

    so_far = replace(event, content=text)
    check = Check(
        so_far, state, mode, is_sending=False, walker=pipeline.walker, given=leaves, leaves=leaves, hits=hits
    )
    check.is_watched = is_watched
    decision = pipeline.judge.decide(check)
    if decision.action is Action.BLOCK:
        return Halt.BLOCKED
    held_back = len(text) - end
    return str(decision.content[start : len(decision.content) - held_back])


def _nothing() -> None:
    pass
