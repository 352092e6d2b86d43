"""Makes the states of one runtime's sessions, and keeps each in line with its subject and vault."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agentleak_runtime.content.literals import NUMBER
from agentleak_runtime.detection import DEFAULT_WALKER, VAULT, Detector, OwnPattern, declare_for_every_session
from agentleak_runtime.engine import watching
from agentleak_runtime.engine.callbacks import span_finder
from agentleak_runtime.engine.pseudonyms.table import NOWHERE
from agentleak_runtime.engine.state import ALWAYS_SAFE, SafeName, State
from agentleak_runtime.model.events import Event
from agentleak_runtime.policy import Guard, Replicated, Watcher
from agentleak_runtime.policy.core import PolicyCore


class StateKeeper:
    """Holds what all states of a runtime refer to: the detector, the guards and the keys for tokens."""

    def __init__(self, policy: PolicyCore, vault: Mapping[str, Any] | None, token_keys: list[bytes]) -> None:
        """New tokens are made with the first of `token_keys`. The others were in use before a rotation."""
        self.detector = _new_detector(policy)
        if vault is not None:
            declare_for_every_session(self.detector, vault)
        self.guards = policy.new_guards()
        self.watchers = [guard for guard in self.guards if isinstance(guard, Watcher)]
        self.replicated = [guard for guard in self.guards if isinstance(guard, Replicated)]
        self.token_keys = token_keys

    def new_state(self, session_id: str, *, is_named: bool) -> State:
        """Return a state that has no guards yet. `configure` gives it those."""
        state = State(session_id, is_named)
        state.start_learning(self.detector, self.token_keys[0])
        if not is_named:
            state.safe_names[session_id] = SafeName(ALWAYS_SAFE, session_id)
        return state

    def configure(self, state: State, vault: Mapping[str, Any] | None, subject: str | None) -> None:
        """Set the subject, start the guards that it needs and declare a vault. Hold the session's lock."""
        if not state.guards or subject != state.subject:
            state.subject = subject
            started = dict(state.guards)
            state.guards = [
                (guard, started[guard] if guard in started else _new_guard_state(guard, state))
                for guard in self.guards
                if guard.is_needed(subject)
            ]
            state.watchers = [(guard, own) for guard, own in state.guards if isinstance(guard, Watcher)]
        if vault is not None:
            state.knowledge.declare(vault)
        watching.after_learning(state.watchers, state, is_declaring=vault is not None)

    def reset(self, state: State) -> None:
        """Clear the learned values, the pseudonyms and the guards' states. Keep the id and the subject."""
        state.start_learning(self.detector, self.token_keys[0])
        state.guards, state.tiers = [], None
        state.drop_caches()
        state.files.forget_texts()
        self.configure(state, None, state.subject)

    def is_outdated(self, event: Event, state: State) -> bool:
        """Whether the claims that other sessions have made since the event was judged bear on it."""
        leaves = self.detector.walker.leaves(event.content)
        with state.lock:
            return any(guard.is_outdated(event, leaves, own) for guard, own in state.replicated)

    def shared_objects(self) -> list[object]:
        """Return the objects that a state refers to but does not own, and that packing must not copy."""
        shared_vault = self.detector.shared
        constants = VAULT, NOWHERE, NUMBER
        return [self.detector, shared_vault, *shared_vault.values.values(), *self.guards, *constants]


def _new_detector(policy: PolicyCore) -> Detector:
    settings = policy.settings
    return Detector(
        levels=policy.levels,
        fields=settings.fields,
        patterns=[
            OwnPattern(own.name, own.pattern, own.data_type, own.find and span_finder(own.name, own.find))
            for own in settings.custom_detectors
        ],
        allow_values=settings.allow_values,
        walker=replace(
            DEFAULT_WALKER, max_bytes=settings.limits.max_bytes, max_depth=settings.limits.max_depth
        ),
        max_values=settings.limits.max_values,
    )


def _new_guard_state(guard: Guard, state: State) -> Any:
    own = guard.new_state(state.subject)
    if state.replica and isinstance(guard, Replicated):
        guard.start_sharing(own)
    return own
