"""Shows a session's watchers what goes into detection and what comes out. Hold the session's lock."""

from typing import Any

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, Origin
from agentleak_runtime.engine.state import State
from agentleak_runtime.model.events import Event
from agentleak_runtime.policy import Watcher

Watchers = list[tuple[Watcher, Any]]
"""Some of a session's watchers, each with its state."""


def watchers_of(state: State, event: Event, leaves: list[Leaf]) -> Watchers:
    """Return the watchers that want to see this crossing."""
    return [(watcher, own) for watcher, own in state.watchers if watcher.watches(event, leaves)]


def before_detection(watchers: Watchers, state: State, event: Event, leaves: list[Leaf]) -> None:
    """Show the content to each watcher, and learn the values that it points out."""
    for watcher, own in watchers:
        for text, data_type in watcher.before_detection(event, leaves, own):
            state.knowledge.adopt(text, data_type, Origin.of(event))


def after_learning(watchers: Watchers, state: State, *, is_declaring: bool = False) -> None:
    """Show each watcher the values that the session knows now."""
    for watcher, own in watchers:
        watcher.after_learning(state.knowledge.vault.values, is_declaring, own)


def extra_hits(watchers: Watchers, state: State, event: Event, leaves: list[Leaf]) -> list[Hit]:
    """Return the hits that the watchers add."""
    return [
        hit for watcher, own in watchers for hit in watcher.extra_hits(event, leaves, state.knowledge, own)
    ]
