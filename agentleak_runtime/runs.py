"""A guarded run, as adapters see it: where they send crossings, and what they get back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from agentleak_runtime import current, logs
from agentleak_runtime.decisions import Action, Decision, Mode
from agentleak_runtime.diagnostics import describe
from agentleak_runtime.errors import LeakBlocked
from agentleak_runtime.events import USER, Channel, Handling, new_event
from agentleak_runtime.patching import Patches

if TYPE_CHECKING:
    from agentleak_runtime.runtime import Runtime
    from agentleak_runtime.session import Session

    Route = tuple[Session, Channel, str, str]


@dataclass(slots=True)
class _Shared:
    """What all parts of an outermost run share, across its threads and tasks."""

    stopped_by: LeakBlocked | None = None
    senders: dict[object, str] = field(default_factory=dict)
    """Who produced each result, for frameworks that pass results on without saying."""


@dataclass(frozen=True, slots=True)
class Run:
    sessions: tuple[Session, ...]
    """One, unless objects of different runtimes run inside each other. Then each has its say."""
    agent: str
    """Who is acting now."""
    caller: str = USER
    opened: Session | None = None
    """The session for which this is the outermost run. To the others, its caller is an agent."""
    reader: str | None = None
    """The agent that gets an outermost run's output, if it is not the user."""
    shared: _Shared = field(default_factory=_Shared, repr=False)

    @property
    def enforcing(self) -> bool:
        return any(session.mode is not Mode.OBSERVE for session in self.sessions)

    def check(self, channel: Channel, content: Any, source: str, target: str) -> Decision:
        """Raises `LeakBlocked` under `on_block: raise`, and from then on for the rest of the run."""
        self.raise_if_stopped()
        return self._judge([(session, channel, source, target) for session in self.sessions], content)

    def check_input(self, content: Any) -> Decision:
        self.raise_if_stopped()
        own = Channel.USER_INPUT, USER, self.agent
        nested = Channel.INTER_AGENT_MESSAGE, self.caller, self.agent
        return self._judge([(s, *(own if s is self.opened else nested)) for s in self.sessions], content)

    def check_output(self, content: Any, sender: str | None = None) -> Decision:
        self.raise_if_stopped()
        return self._judge(self._ways_out(sender or self.agent), content)

    def clean_output(self, content: Any) -> Decision:
        """Redacts what is handed over beside the output, such as the run's history, by the same rules."""
        return self._judge(self._ways_out(self.agent), content, Handling.REDACT_ONLY, recorded=False)

    def redact(self, channel: Channel, content: Any, target: str, *, recorded: bool = True) -> Decision:
        """For a place that cannot be refused. Not `recorded` for a copy of what is checked elsewhere."""
        routes = [(session, channel, self.agent, target) for session in self.sessions]
        return self._judge(routes, content, Handling.REDACT_ONLY, recorded)

    def checkpoint(self, content: Any) -> Decision:
        routes = [(session, Channel.SHARED_MEMORY, self.agent, "checkpoint") for session in self.sessions]
        return self._judge(routes, content, Handling.CHECKPOINT)

    def learn(self, content: Any, source: str) -> None:
        """Teaches the sessions from content that crosses no boundary here."""
        for session in self.sessions:
            event = new_event(
                Channel.TOOL_RESPONSE, content, source, self.agent, handling=Handling.CHECKPOINT
            )
            session._judge(event, recorded=False)

    def value(self, decision: Decision, original: Any) -> Any:
        """Where the application needs a value: blocked text becomes the refusal, anything else raises."""
        if decision.action is not Action.BLOCK:
            return decision.content
        if isinstance(original, str):
            return decision.reason
        raise self.stop(decision)

    def stop(self, decision: Decision) -> LeakBlocked:
        """The error to raise. Frameworks catch and retry, so the run remembers it and fails with it."""
        self.shared.stopped_by = self.shared.stopped_by or LeakBlocked(decision)
        return self.shared.stopped_by

    def hook_failed(self, error: Exception) -> None:
        """An adapter's own code failed. Raises if the run is enforced, since the content went unchecked."""
        for session in self.sessions:
            reason = f"the adapter failed ({describe(error)})"
            session._runtime._warnings.failure(f"A crossing was not checked, because {reason}.")
            if session.mode is not Mode.OBSERVE:
                refusal = f"The privacy guard stopped the run, because {reason}."
                raise self.stop(Decision(Action.BLOCK, Action.BLOCK, None, (), refusal, reason)) from None

    def raise_if_stopped(self) -> None:
        if self.shared.stopped_by:
            raise self.shared.stopped_by from None

    @contextmanager
    def acting_as(self, agent: str) -> Iterator[Run]:
        with _current(replace(self, agent=agent)) as run:
            yield run

    def _ways_out(self, sender: str) -> list[Route]:
        own = (
            (Channel.FINAL_OUTPUT, sender, USER)
            if self.reader is None
            else (Channel.INTER_AGENT_MESSAGE, sender, self.reader)
        )
        nested = Channel.INTER_AGENT_MESSAGE, sender, self.caller
        return [(s, *(own if s is self.opened else nested)) for s in self.sessions]

    def _judge(
        self,
        routes: list[Route],
        content: Any,
        handling: Handling = Handling.REFUSABLE,
        recorded: bool = True,
    ) -> Decision:
        result = None
        for session, channel, source, target in routes:
            decision = session._judge(
                new_event(channel, content, source, target, handling=handling), recorded=recorded
            )
            if decision.action is Action.BLOCK:
                if session._runtime._raises_on_block:
                    raise self.stop(decision)
                return decision
            if decision.action is not Action.ALLOW and decision.error:
                return decision
            if result is None or decision.action is not Action.ALLOW:
                result, content = decision, decision.content
        assert result is not None
        return result


def current_run() -> Run | None:
    return current.RUN.get()


def guarded_run(
    runtime: Runtime | None,
    patches: Patches,
    agent: str,
    conversation: str | None = None,
    reader: str | None = None,
) -> AbstractContextManager[Run]:
    """Starts a run, or a nested part of the current one. With no current run, `runtime` is required."""
    outer = current.RUN.get()
    sessions, opened = outer.sessions if outer else (), None
    if runtime and all(session._runtime is not runtime for session in sessions):
        entered = [session for session in current.ENTERED.get() if session._runtime is runtime]
        opened = entered[-1] if entered else runtime.session(conversation)
        sessions += (opened,)
    run = Run(
        sessions, agent, outer.agent if outer else USER, opened, reader, outer.shared if outer else _Shared()
    )
    return _running(run, patches)


@contextmanager
def _running(run: Run, patches: Patches) -> Iterator[Run]:
    # Held for the run's length, so that `uninstrument()` does not strip a run that is under way.
    patches.acquire()
    logs.PATCHES.acquire()
    try:
        if run.opened:
            patches.cover_new_subclasses()
        with _current(run):
            try:
                yield run
            except Exception:
                run.raise_if_stopped()
                raise
            run.raise_if_stopped()
    finally:
        logs.PATCHES.release()
        patches.release()


@contextmanager
def _current(run: Run) -> Iterator[Run]:
    token = current.RUN.set(run)
    try:
        yield run
    finally:
        current.RUN.reset(token)
