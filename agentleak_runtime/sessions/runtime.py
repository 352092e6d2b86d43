"""The inner side of a `Runtime`: all that its sessions share."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentleak_runtime.engine.callbacks import Callbacks
from agentleak_runtime.engine.keeper import StateKeeper
from agentleak_runtime.engine.pipeline import Pipeline
from agentleak_runtime.engine.store import Store, needing_the_store
from agentleak_runtime.model.decisions import Finding, Mode
from agentleak_runtime.model.errors import ConfigError
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.unchecked import Unchecked
from agentleak_runtime.policy.core import PolicyCore
from agentleak_runtime.policy.settings import Settings
from agentleak_runtime.reporting.ledger import Ledger, Totals
from agentleak_runtime.reporting.recording import Recorder
from agentleak_runtime.reporting.report import Report
from agentleak_runtime.reporting.risk import Risk
from agentleak_runtime.sessions.eviction.packing import Packer
from agentleak_runtime.sessions.eviction.registry import Registry
from agentleak_runtime.sessions.open_streams import OpenStreams
from agentleak_runtime.sessions.trace_links import TraceLinks
from agentleak_runtime.stores.keys import Keyring, keyring_for
from agentleak_runtime.telemetry.exporting import Telemetry

if TYPE_CHECKING:
    from agentleak_runtime.stores.handles import Handles


class Hooks:
    """What a runtime asks of its hooks. `instrument/` has the subclass that installs any."""

    @property
    def is_attached(self) -> bool:
        """Whether the runtime has instrumented anything."""
        return False

    def keep_standard_library(self) -> None:
        """Keep logging, threads and queues hooked until `uninstrument()`, or the runtime is collected."""

    def look_for_unguarded_parts(self) -> None:
        """Call `note_unguarded` for each part of the process that no hook covers."""


class RuntimeCore:
    """One policy, with the pipeline, the store and the records that all its sessions use.

    The functions in `opening.py` make those sessions.
    """

    def __init__(
        self,
        policy: PolicyCore,
        *,
        vault: Mapping[str, Any] | None,
        callbacks: Callbacks,
        on_finding: Callable[[Finding], object] | None,
        telemetry: Telemetry,
    ) -> None:
        settings = policy.settings
        self.policy = policy
        self.mode = settings.mode
        self.raises_on_block = settings.on_block == "raise"
        self.hooks = Hooks()

        # What makes a decision.
        keyring = _keyring_if_needed(settings)
        token_keys = keyring.derived(f"tokens {settings.name!a}") if keyring else [os.urandom(32)]
        self.keeper = StateKeeper(policy, vault, token_keys)
        self.store, self.handles = _open_store(settings, keyring, self.keeper)
        self.pipeline = Pipeline(settings, self.keeper, self.store, callbacks)
        self.sealing_keys = keyring if settings.checkpoints == "seal" else None
        self.may_wait = bool(callbacks.approve is not None or self.pipeline.tiers or settings.store)
        """Whether a check may wait for a person, a model or a store, and so must keep off the event loop."""
        is_asked = any(guard.asks for guard in self.keeper.guards)
        if is_asked and not callbacks.approve and self.mode is not Mode.OBSERVE:
            raise ConfigError("A rule says `action: ask`, and nobody is there to ask. Pass approve=function.")

        # Where a decision is recorded.
        self.ledger = Ledger()
        self.telemetry = telemetry
        self.recorder = Recorder(settings.record) if settings.record else None
        self.on_finding = on_finding
        self.warnings = callbacks.warnings
        self.trace_links: TraceLinks | None = None
        """Set once there is a scrubbing exporter."""
        self._unguarded: Counter[Unchecked] = Counter()

        # What is under way.
        limits = settings.limits
        packer = Packer(self.keeper.shared_objects())
        self.registry: Registry[Any] = Registry(limits.max_sessions, limits.session_idle_seconds, packer)
        self.streams = OpenStreams()
        self.at_work: list[object] = []
        """A session is listed once for each of its `with` blocks and runs that is under way."""
        self.kept: dict[object, Any] = {}
        """What an adapter keeps for as long as the runtime lives."""

    def accepts(self, unchecked: Unchecked) -> bool:
        return unchecked.kind in self.policy.settings.accept_unchecked

    def count_unchecked(self, unchecked: Unchecked, channel: Channel | None = None) -> None:
        """Count it in the runtime's report. A session's method of this name counts it in both reports."""
        self.ledger.count_unchecked(unchecked)
        self._warn_of(unchecked, channel)

    def note_unguarded(self, unchecked: Unchecked) -> None:
        """Note a part of the process that no hook covers. It makes every session's report incomplete."""
        self._unguarded = self._unguarded | Counter([unchecked])
        self._warn_of(unchecked)

    def report(self) -> Report:
        """Return the report over all sessions."""
        self.streams.record_unfinished()
        return replace(
            self.report_on(self.ledger.totals(), self.mode),
            sessions_evicted=self.registry.evicted,
            sessions_returned=self.registry.returned,
            unused_rules=tuple(rule for guard in self.keeper.guards for rule in guard.unused_rules()),
        )

    def report_on(self, totals: Totals, mode: Mode, run_id: str = "") -> Report:
        """Return the report of these totals, together with all that is unguarded in the process."""
        self.hooks.look_for_unguarded_parts()
        for watcher in self.keeper.watchers:
            for each in watcher.unchecked():
                self.note_unguarded(each)
        causes = totals.unchecked | self._unguarded
        unchecked = {cause: count for cause, count in causes.items() if not self.accepts(cause)}
        settings = self.policy.settings
        return Report(
            mode,
            totals.channels,
            totals.violations,
            run_id=run_id,
            notices=self.policy.notices,
            tiers_not_run=self.policy.tiers_not_run,
            unchecked=unchecked,
            accepted={cause: count for cause, count in causes.items() if cause not in unchecked},
            risk=Risk(totals, settings.scoring, is_complete=bool(totals.channels) and not unchecked),
            assertions=settings.privacy_policy,
        )

    def forget(self, subject: str) -> None:
        for watcher in self.keeper.watchers:
            watcher.forget(subject)
        with needing_the_store("erasure"):
            self.store.forget(subject)
        for session in self.registry.alive():
            if (state := session.state) and state.replica and state.subject == subject:
                self.store.catch_up(state)  # it finds the erasure, and empties this process's copy

    def required_handles(self) -> Handles:
        if self.handles is None:
            raise ConfigError("A session can only go to another process by a shared store. Set `store`.")
        return self.handles

    def _warn_of(self, unchecked: Unchecked, channel: Channel | None = None) -> None:
        if not self.accepts(unchecked):
            what = f"Content on {channel}" if channel else "Something"
            self.warnings.failure(f"{what} was not checked, because {unchecked.cause}. {unchecked.advice}")


def _keyring_if_needed(settings: Settings) -> Keyring | None:
    if settings.store:
        return keyring_for("store")
    if settings.checkpoints == "seal":
        return keyring_for("checkpoints: seal")
    return None


def _open_store(
    settings: Settings, keyring: Keyring | None, keeper: StateKeeper
) -> tuple[Store, Handles | None]:
    """Return the store and, if it is shared, what carries a session's id to another process."""
    if not (settings.store and keyring):
        return Store(), None
    # Imported here, because Redis is an extra.
    from agentleak_runtime.stores.handles import Handles
    from agentleak_runtime.stores.shared import SharedStore

    store = SharedStore(
        settings.store, settings.name, keyring, keeper, accepts_losses=settings.accepts_losses
    )
    return store, Handles(keyring, settings.name)
