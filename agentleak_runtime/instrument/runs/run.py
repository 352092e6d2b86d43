"""A guarded run: the sessions that judge its crossings, and who is acting in it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeVar, Unpack

from agentleak_runtime.instrument.runs.invocation import Invocation
from agentleak_runtime.instrument.runs.routes import Route, judge_in_turn
from agentleak_runtime.model.decisions import Action, Decision, LeakBlocked, Mode
from agentleak_runtime.model.events import SYSTEM_PROMPT, Channel, Details, Handling, new_event
from agentleak_runtime.model.unchecked import Unchecked
from agentleak_runtime.sessions.session import SessionCore
from agentleak_runtime.support.context import guarding_variable

Mark = TypeVar("Mark")
AnyRun = TypeVar("AnyRun", bound="Run | None")


@dataclass(frozen=True, slots=True, repr=False)
class Run:
    """One call of a crew, graph or agent, as it stands at one step. Each step makes a new copy current."""

    sessions: tuple[SessionCore, ...]
    """There is one, unless sessions or runtimes are nested. Then each judges every crossing."""
    agent: str
    """Who is acting now."""
    invocation: Invocation
    opened: tuple[SessionCore, ...] = ()
    """The sessions for which this is the outermost run."""
    reader: str | None = None
    """The agent that gets an outermost run's output, if it is not the user."""
    state: Callable[[], Any] | None = None
    """Returns data that the application's code may add to at any time, such as a flow's state."""
    marks: tuple[object, ...] = ()
    """What the enclosing hooks are in the middle of, outermost first."""

    # Where the run stands.

    @property
    def enforcing(self) -> bool:
        return any(session.mode is not Mode.OBSERVE for session in self.sessions)

    @property
    def blocked_reply(self) -> str:
        """What stands in for a model's reply if its prompt is refused. An end user may read it."""
        return self.sessions[-1].runtime.pipeline.blocked_reply

    @property
    def newcomers(self) -> Run:
        """The run with only the sessions that start with it, for content that others judge elsewhere."""
        return replace(self, sessions=self.opened)

    def without(self, sessions: tuple[SessionCore, ...]) -> Run:
        """Return the run for a crossing that those sessions have judged already."""
        return replace(self, sessions=tuple(each for each in self.sessions if each not in sessions))

    def joined_by(self, session: SessionCore) -> Run:
        return self if session in self.sessions else replace(self, sessions=(*self.sessions, session))

    def acting_as(self, agent: str, state: Callable[[], Any] | None = None) -> AbstractContextManager[Run]:
        """Make the run current for one agent's turn."""
        return resumed(replace(self, agent=agent, state=state))

    def within(self, *marks: object, agent: str | None = None) -> AbstractContextManager[Run]:
        """Make the run current with more marks, which the hooks inside can then see."""
        return resumed(replace(self, marks=(*self.marks, *marks), agent=agent or self.agent))

    def innermost(self, kind: type[Mark]) -> Mark | None:
        """Return the latest mark of this class."""
        for mark in reversed(self.marks):
            if isinstance(mark, kind):
                return mark
        return None

    # Its crossings. `edge.py` and `side_crossings.py` have the less common kinds.

    def check(
        self,
        channel: Channel,
        content: Any,
        source: str,
        target: str,
        *,
        recorded: bool = True,
        **details: Unpack[Details],
    ) -> Decision:
        """Judge a crossing. Under `on_block: raise`, a block raises `LeakBlocked` for the rest of the run."""
        return self.judge(self.routes(channel, source, target), content, recorded=recorded, **details)

    def redact(self, channel: Channel, content: Any, target: str, *, recorded: bool = True) -> Decision:
        """Judge a crossing that cannot be refused, such as a line on the console."""
        return self.judge(self.routes(channel, self.agent, target), content, Handling.REDACT_ONLY, recorded)

    def routes(self, channel: Channel, source: str, target: str) -> list[Route]:
        """Return the same route for each session."""
        return [Route(session, channel, source, target) for session in self.sessions]

    def judge(
        self,
        routes: list[Route],
        content: Any,
        handling: Handling = Handling.REFUSABLE,
        recorded: bool = True,
        **details: Unpack[Details],
    ) -> Decision:
        """Judge content on each route. `recorded` is false for a copy of what is checked elsewhere."""
        self.learn_state()
        if handling is Handling.REFUSABLE:
            self.invocation.raise_if_stopped()
        return judge_in_turn(
            routes, content, self.sessions, self.invocation, handling=handling, recorded=recorded, **details
        )

    def learn(
        self, content: Any, source: str, channel: Channel = Channel.TOOL_RESPONSE, **details: Unpack[Details]
    ) -> None:
        """Teach the sessions from content that crosses no boundary here.

        It cannot be withheld from the application, so if it cannot be read, an enforced run is stopped.
        """
        for session in self.sessions:
            event = new_event(channel, [content], source, self.agent, handling=Handling.LEARN_ONLY, **details)
            if (decision := session.judge(event, recorded=False)).action is Action.BLOCK:
                self.stop(decision)

    def learn_instructions(self, instructions: tuple[str, ...]) -> None:
        """Teach the sessions what the application wrote, where saved state or a log may show it first."""
        if instructions:
            self.learn(list(instructions), SYSTEM_PROMPT, Channel.MODEL_INPUT, instructions=instructions)

    def learn_state(self) -> None:
        if self.state:
            self.learn(self.state(), "state")

    def count_unchecked(self, kind: str, cause: str, fix: str) -> None:
        """Count what crosses unread, or runs where no hook reaches. The run goes on, but cannot pass.

        `kind` is one of `unchecked.KINDS`. The cause and the fix must hold nothing from the content.
        """
        for session in self.sessions:
            session.count_unchecked(Unchecked(kind, cause, fix))

    def value(self, decision: Decision, original: Any) -> Any:
        """Return what the application gets. Blocked text becomes the refusal, and any other block raises."""
        if decision.action is not Action.BLOCK:
            return decision.content
        if isinstance(original, str):
            return decision.reason
        raise self.stop(decision)

    def stop(self, decision: Decision) -> LeakBlocked:
        """Stop the run for good, and return the error to raise."""
        return self.invocation.stop(decision)


RUN: ContextVar[Run | None] = guarding_variable("agentleak_run", None)


def current_run() -> Run | None:
    return RUN.get()


@contextmanager
def resumed(run: AnyRun) -> Iterator[AnyRun]:
    """Make a run current, such as in a thread or task that did not inherit it. None suspends the run."""
    token = RUN.set(run)
    try:
        yield run
    finally:
        RUN.reset(token)
