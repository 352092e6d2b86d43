"""The inner side of a `Session`: it has each event decided on its state, and the decision recorded."""

import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from agentleak_runtime.engine.loss import Loss
from agentleak_runtime.engine.state import State
from agentleak_runtime.engine.store import ANOTHER_SUBJECT, ERASED, AnotherSubject, needing_the_store
from agentleak_runtime.model.decisions import Decision, Mode
from agentleak_runtime.model.errors import CannotCheck, ConfigError
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.model.unchecked import Unchecked
from agentleak_runtime.reporting.report import Report
from agentleak_runtime.sessions.bookkeeping import Bookkeeper
from agentleak_runtime.sessions.eviction.packing import Memory
from agentleak_runtime.sessions.runtime import RuntimeCore

_MOST_RECENT_LOGS = 32
_ANOTHER_SUBJECT = "This session belongs to another subject. Use one session id per person."


class SessionCore:
    """One conversation of a runtime. It may be shared between threads and tasks."""

    def __init__(
        self, runtime: RuntimeCore, session_id: str, *, is_named: bool, is_private: bool = False
    ) -> None:
        """`is_named` says that the application chose the id. A private session is never shared."""
        self.runtime = runtime
        self.id = session_id
        self.is_named = is_named
        self.mode = runtime.mode
        self.last_used = time.perf_counter()
        state = runtime.keeper.new_state(session_id, is_named=is_named)
        if not is_private:
            runtime.store.attach(state)
        self.state: State | None = state
        """None once the session is closed."""
        self.lock = state.lock
        self.books = Bookkeeper(runtime, session_id, is_named=is_named)
        self.recent_logs: deque[tuple[Event, set[int]]] = deque(maxlen=_MOST_RECENT_LOGS)
        """This turn's log records as they were written, each with the ids of the values reported in it."""
        self.kept: dict[object, Any] = {}
        """What an adapter keeps from one run for the next. It is lost when an idle session is packed."""
        self.notes: dict[object, Any] = {}
        """Like `kept`, but packed with the session. It must be plain data that refers to no session."""
        self._given_subject: str | None = None

    @property
    def subject(self) -> str | None:
        """The subject as the application gave it, or else as a shared store has it."""
        state = self.state
        if state and (self._given_subject is None or (state.replica and state.replica.was_erased)):
            return state.subject
        return self._given_subject

    def judge(self, event: Event, *, recorded: bool = True, mode: Mode | None = None) -> Decision:
        """Decide on an event and record the decision. This never raises.

        `recorded` is false for a second look at content that is checked elsewhere, which then neither counts
        as sent nor is reported. `mode` overrides the session's own.
        """
        runtime = self.runtime
        if runtime.streams.dropped:
            runtime.streams.end_dropped()
        started = self.last_used = time.perf_counter()
        decision = runtime.pipeline.decide(event, self.state, mode or self.mode, is_sending=recorded)
        if decision.error in (ANOTHER_SUBJECT, ERASED):  # so that its rightful owner gets a new session
            runtime.registry.forget(self)
        if recorded or decision.error:
            self.books.record(event, decision, self.state, self.mode, time.perf_counter() - started)
        if self.recent_logs:
            self._look_back_at_logs(event, decision)
        return decision

    def report_escaped(self, event: Event, reported: set[int]) -> None:
        """Record a leak, if content that has crossed already holds a value that should not have.

        `reported` holds the ids of the values that need no second record. The new ones are added to it.
        """
        decision = self.runtime.pipeline.decide(event, self.state, Mode.OBSERVE, is_sending=False)
        if new := [f for f in decision.findings if f.violation and f.value_id not in reported]:
            reported.update(finding.value_id for finding in new)
            self.books.record(event, replace(decision, findings=tuple(new)), self.state, self.mode, seconds=0)

    def count_unchecked(self, unchecked: Unchecked, channel: Channel | None = None) -> None:
        """Count it in this session's report and in the runtime's."""
        self.books.count_unchecked(unchecked, channel)
        with self.lock:
            if self.state:
                self.state.knowledge.sources.note_unread()

    def report(self, run_id: str | None = None) -> Report:
        """Return the session's report. By default it is headed by the session's id, if that is a name."""
        self.runtime.streams.record_unfinished(self)
        state = self.state
        if run_id is None:
            run_id = self.books.clean_names(state, self.id)[0] if self.is_named else ""
        totals = self.books.ledger.totals()
        if state:
            totals.held = tuple(state.knowledge.held)
        return self.runtime.report_on(totals, self.mode, run_id)

    def configure(
        self, vault: Mapping[str, Any] | None = None, subject: str | None = None, mode: Mode | None = None
    ) -> None:
        """Add to the vault, and set the subject and the mode. Each request for a session calls this."""
        with self.lock:
            if subject is not None and self.subject is not None and str(self.subject) != str(subject):
                raise ConfigError(_ANOTHER_SUBJECT)
            has_changed = vault is not None or (subject is not None and self.subject is None)
            if subject is None:
                subject = self.subject
            if (state := self.state) is not None:
                self.runtime.keeper.configure(state, vault, None if subject is None else str(subject))
                if state.replica and has_changed:
                    self._queue_for_the_store(state, deepcopy(vault))
            self._given_subject = subject
            self.mode = mode or self.mode
        self.books.clean_earlier_names(self.state)
        if state and state.replica and has_changed:
            self._publish(state, must_succeed=bool(vault) and self.mode is not Mode.OBSERVE)

    def close(self) -> None:
        """Forget all that the session knew, in a shared store too."""
        self.runtime.streams.record_unfinished(self)
        if self.state is not None:
            with needing_the_store("erasure"):
                self.runtime.store.erase(self.state)
        self.close_locally()

    def close_locally(self) -> None:
        """Forget all that the session knew in this process. Every later check of it fails."""
        self.runtime.registry.forget(self)
        if self.runtime.trace_links is not None:
            self.runtime.trace_links.leave(self.state)
        with self.lock:
            if self.state is not None:
                self.state.forget_texts()
            self.state, self.kept, self.notes = None, {}, {}
            self.recent_logs.clear()

    def is_at_work(self) -> bool:
        """Whether a `with` block or a run of this session is under way."""
        return self in self.runtime.at_work

    def may_hold_up(self) -> bool:
        """Whether a check would have to wait, for another thread or for something outside the process."""
        if not self.lock.acquire(blocking=False):
            return True
        self.lock.release()
        return self.runtime.may_wait

    def bytes_of_sources(self) -> int:
        """Estimate the memory that its sources take. A replica has each of them in its log too."""
        if (state := self.state) is None:
            return 0
        return state.knowledge.sources.bytes_in_memory() * (2 if state.replica else 1)

    def memory(self) -> Memory:
        """Return what the registry keeps of the session once it is evicted."""
        return Memory(
            state=self.state if self.state and self.state.replica is None else None,
            ledger=self.books.ledger,
            counted=(self.books.counted, self.books.counted_by_runtime),
            mode=None if self.mode is self.runtime.mode else self.mode,
            notes=self.notes,
        )

    def resume(self, memory: Memory) -> None:
        """Go on where an evicted session of this id left off."""
        self.books.ledger = memory.ledger
        self.books.counted, self.books.counted_by_runtime = memory.counted
        self.mode = memory.mode or self.mode
        self.notes = memory.notes
        if state := memory.state:
            self.state, self.lock, self._given_subject = state, state.lock, state.subject

    def resume_after_loss(self, loss: Loss, mode: Mode | None) -> None:
        """Take the place of a session of this id that was dropped for lack of room."""
        self.mode = mode or self.mode
        if self.state and self.state.replica is None:
            self.state.loss = loss
            self.state.knowledge.sources.note_loss()

    def _queue_for_the_store(self, state: State, vault: Mapping[str, Any] | None) -> None:
        keeper = self.runtime.keeper
        self.runtime.store.keep(state, again=lambda: keeper.configure(state, vault, state.subject))

    def _publish(self, state: State, *, must_succeed: bool) -> None:
        """Until a vault is stored, other processes would let its values pass."""
        with needing_the_store("session's vault") if must_succeed else suppress(CannotCheck):
            try:
                self.runtime.store.publish(state)
            except AnotherSubject:
                self.close_locally()
                raise ConfigError(_ANOTHER_SUBJECT) from None

    def _look_back_at_logs(self, event: Event, decision: Decision) -> None:
        """A tool may log a value before its result shows that to be sensitive. Report that as a leak."""
        if event.channel is Channel.MODEL_INPUT:  # this turn's tools have all returned
            self.recent_logs.clear()
        elif event.channel is Channel.TOOL_RESPONSE and decision.findings:
            for logged, reported in list(self.recent_logs):
                self.report_escaped(logged, reported)
