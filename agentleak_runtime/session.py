"""A session: one conversation's knowledge, and the checks made against it."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from agentleak_runtime import current, logs, telemetry
from agentleak_runtime.decisions import Action, Decision, Mode
from agentleak_runtime.diagnostics import describe
from agentleak_runtime.errors import ConfigError, LeakBlocked
from agentleak_runtime.events import Event, new_event
from agentleak_runtime.report import Ledger, Report
from agentleak_runtime.stream import Stream
from agentleak_runtime.walker import Walker

if TYPE_CHECKING:
    from agentleak_runtime.pipeline import State
    from agentleak_runtime.runtime import Runtime

# Content within this size is checked on the event loop: a thread would cost more than the check.
_SMALL = Walker(max_bytes=16 * 1024)


class Session:
    """Get one from `Runtime.session()`. It may be shared between threads and tasks."""

    def __init__(self, runtime: Runtime, session_id: str, *, is_named: bool) -> None:
        self._runtime, self._id, self._is_named = runtime, session_id, is_named
        self._mode = runtime.mode
        self._subject: str | None = None
        self._state: State | None = runtime._pipeline.new_state(session_id, is_named)
        self._ledger = Ledger()
        self._lock = self._state.lock
        self._last_used = time.perf_counter()

    @property
    def id(self) -> str:
        return self._id

    @property
    def mode(self) -> Mode:
        return self._mode

    @property
    def subject(self) -> str | None:
        return self._subject

    def check(
        self,
        channel: str,
        content: Any,
        *,
        source: str | None = None,
        target: str | None = None,
        purpose: str | None = None,
    ) -> Decision:
        """Judges one crossing. Send on `decision.content`, unless `decision.action` is "block"."""
        decision = self._judge(new_event(channel, content, source, target, purpose))
        if decision.action is Action.BLOCK and self._runtime._raises_on_block:
            raise LeakBlocked(decision)
        return decision

    async def acheck(
        self,
        channel: str,
        content: Any,
        *,
        source: str | None = None,
        target: str | None = None,
        purpose: str | None = None,
    ) -> Decision:
        """`check`, without holding up the event loop for large content."""
        if _is_small(content) and not self._is_busy():
            return self.check(channel, content, source=source, target=target, purpose=purpose)
        import asyncio

        return await asyncio.to_thread(
            self.check, channel, content, source=source, target=target, purpose=purpose
        )

    def stream(
        self,
        channel: str,
        *,
        source: str | None = None,
        target: str | None = None,
        purpose: str | None = None,
    ) -> Stream:
        """Judges one crossing whose text comes in chunks. Send on what `feed` and `close` give back."""
        return Stream(self, new_event(channel, "", source, target, purpose))

    def report(self) -> Report:
        return self._ledger.report(self._mode)

    def close(self) -> None:
        """Forgets all that the session knew. Its id then gives a new session."""
        self._runtime._sessions.forget(self)
        with self._lock:
            self._state = None

    def __enter__(self) -> Self:
        """Makes the session current: runs share it, and log records are checked against it."""
        logs.PATCHES.acquire()
        current.enter(self)
        return self

    def __exit__(self, *exc_info: object) -> None:
        current.leave(self)
        logs.PATCHES.release()

    def __repr__(self) -> str:
        return f"<Session, {self._mode} mode{', closed' if self._state is None else ''}>"

    def _is_busy(self) -> bool:
        if is_free := self._lock.acquire(blocking=False):
            self._lock.release()
        return not is_free

    def _configure(self, vault: Mapping[str, Any] | None, subject: str | None, mode: Mode | None) -> None:
        with self._lock:
            if subject is not None and self._subject not in (None, subject):
                raise ConfigError("This session belongs to another subject. Use one session id per person.")
            if vault is not None and self._state is not None:
                self._state.knowledge.declare(vault)
            self._subject = self._subject if subject is None else subject
            self._mode = mode or self._mode

    def _judge(self, event: Event, *, recorded: bool = True) -> Decision:
        started = self._last_used = time.perf_counter()
        decision = self._runtime._pipeline.decide(event, self._state, self._mode, sending=recorded)
        if decision.error:
            outcome = "let through unchecked" if decision.action is Action.ALLOW else "withheld"
            self._runtime._warnings.failure(
                f"Content on {event.channel} was {outcome}, because {decision.error}."
            )
        if recorded or decision.error:
            self._record(event, decision, time.perf_counter() - started)
        return decision

    def _report_escaped(self, event: Event) -> None:
        """Content that has crossed already. It is recorded if it should not have."""
        decision = self._runtime._pipeline.decide(event, self._state, Mode.OBSERVE, sending=False)
        if any(finding.violation for finding in decision.findings):
            self._record(event, decision, 0)

    def _record(self, event: Event, decision: Decision, seconds: float) -> None:
        runtime = self._runtime
        entry = event.channel, decision.action, decision.error is not None, decision.findings
        self._ledger.record(entry)
        runtime._ledger.record(entry)
        try:
            runtime._telemetry.count(event.channel, decision, seconds)
            if tracer := runtime._telemetry.tracer():
                telemetry.record_span(
                    tracer, event.channel, decision, self._mode, self._names(event), seconds
                )
        except Exception as error:
            runtime._warnings.failure(
                f"A decision was not exported, because telemetry failed ({describe(error)})."
            )
        if runtime._on_finding:
            for finding in decision.findings:
                try:
                    runtime._on_finding(finding)
                except Exception as error:
                    runtime._warnings.failure(f"The on_finding callback failed ({describe(error)}).")

    def _names(self, event: Event) -> telemetry.Names:
        conversation = self._id if self._is_named else telemetry.openinference_session()
        with self._lock:
            state = self._state
            names = (event.source, event.target, conversation or self._id)
            source, target, session = (
                self._runtime._pipeline.safe_name(n, state) if state else "" for n in names
            )
        return telemetry.Names(source, target, session, conversation is not None)


def _is_small(content: Any) -> bool:
    try:
        _SMALL.leaves(content, open_literals=False)
    except Exception:
        return False
    return True
