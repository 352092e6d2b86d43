"""Checks one use of a tool: its arguments on the way in, and its result on the way out.

Several hooks may see the same call, as when a framework's tool wraps a decorated function or an MCP client.
`ToolUse` recognises that, so that each session judges the call once.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentleak_adapters.kit.hooks import Steps
from agentleak_adapters.kit.lazy.results import check_lazily
from agentleak_adapters.kit.payloads import ALL, Payloads, Spec
from agentleak_adapters.kit.schemas import invalid_arguments
from agentleak_runtime.instrument.runs.failures import nested_run_stopped
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import TRY_AGAIN, Action, Decision, LeakBlocked
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import ToolProfile
from agentleak_runtime.sessions.session import SessionCore
from agentleak_runtime.support.diagnostics import logger

CODE_EXECUTOR = "code_executor"
"""The tool name under which code that a model wrote is checked."""

RELAYS_JUDGED_CALLS: ContextVar[bool] = ContextVar("agentleak_relays_judged_calls", default=False)
"""Set in a task that only forwards tool calls, which have been judged in their callers' runs."""


@dataclass(slots=True, repr=False, eq=False)
class PendingCalls:
    """Tool calls that were judged before they were made, as a model's reply was handed to the application.

    The application's code may or may not go on to make them. If it does, `ToolUse` finds this object among
    the run's marks, and uses the decision again.
    """

    sessions: tuple[SessionCore, ...]
    """The sessions that have judged the calls."""
    has_profiles: bool = False
    """Whether the calls were judged with the tools' profiles, and not by their names alone."""
    judged: list[tuple[str, Any, Decision]] = field(default_factory=list)
    """For each call not yet made: the tool's name, the arguments that were handed over, and the decision."""
    made: set[str] = field(default_factory=set)
    """The names of the tools that have been called through a hook."""

    def take(self, name: str, arguments: Any) -> Decision | None:
        """Note that a call is being made. If it is a pending one, remove it and return its decision."""
        self.made.add(name)
        for position, (pending_name, pending_arguments, decision) in enumerate(self.judged):
            if pending_name == name and pending_arguments == arguments:
                del self.judged[position]
                return replace(decision, content=arguments)
        return None


@dataclass(slots=True, repr=False, eq=False)
class ToolUse:
    """One call of a tool. While the tool runs, this object is also a mark on the run.

    Most handlers need only `steps`. The other methods are its parts, for a framework in which the arguments
    and the result pass through different hooks.
    """

    run: Run
    name: str
    channel: Channel = Channel.TOOL_CALL
    """The channel of the arguments. It is `INTER_AGENT_MESSAGE` if the tool is another agent."""
    alias: str = ""
    """The name under which the tool passes the call on, such as to an MCP server or an agent."""
    schema: Callable[[], Any] = lambda: None
    """Returns the tool's schema. It is only called if an argument has been rewritten."""
    profile: ToolProfile | None = None
    """What the framework says about the tool. `profile_of` makes it."""
    arguments: Any = None
    """The arguments as `check_arguments` let them through."""
    judged_by: tuple[SessionCore, ...] = ()
    """The sessions that judge this same call in an outer hook, and so are left out here."""
    notices: list[str] = field(default_factory=list)
    """What was refused while the tool ran, such as a write to memory. See `with_notices`."""

    def steps(
        self,
        arguments: Any,
        put: Callable[[Any], object],
        refused: Callable[[str], Any] = str,
        spec: Spec = ALL,
    ) -> Steps:
        """Check the arguments, let the tool run, and check its result. A handler calls this by `yield from`.

        `put` is called with the arguments if they have been rewritten, and must put them in the call.
        `refused` turns the text of a refusal into a result that the framework accepts. `spec` says which
        parts of the result are content.
        """
        decision = self.check_arguments(arguments)
        if decision.action is Action.BLOCK:
            return refused(
                decision.reason if self.channel is Channel.TOOL_CALL else refusal_with_advice(decision)
            )
        if decision.content is not arguments:
            put(decision.content)
        with self.running(), self.learning_from_errors():
            result = yield
        decision = Payloads(result, spec).judged(self.check_result)
        if decision.action is Action.BLOCK:
            return refused(decision.reason)
        return self.with_notices(decision.content)

    def check_arguments(self, arguments: Any) -> Decision:
        """Judge the arguments, in each session that has not judged this call already."""
        outer = self.run.innermost(ToolUse)
        if outer and outer.is_same_call(self.name, arguments):
            self.judged_by = outer.run.sessions
            self.notices = outer.notices
            self.profile = outer.profile or self.profile
        decision = self._decision_if_pending(arguments) or self._run_that_judges().check(
            self.channel,
            arguments,
            self.run.agent,
            self.name,
            invalid_arguments=lambda rewritten: invalid_arguments(self.schema(), rewritten),
            tool=self.profile,
        )
        self.arguments = decision.content
        return decision

    @contextmanager
    def running(self) -> Iterator[None]:
        """Mark the run while the tool runs, so that the hooks inside it can find this use.

        Frameworks catch a tool's errors. So if a run inside the tool is stopped, this tells the outer run.
        """
        try:
            with self.run.within(self):
                yield
        except LeakBlocked as error:
            nested_run_stopped(self.run, error)
            raise

    @contextmanager
    def learning_from_errors(self) -> Iterator[None]:
        """Learn the values in the text of an error that the tool raises, since it may reach a model or a log.

        The error belongs to the application, and passes unchanged.
        """
        try:
            yield
        except LeakBlocked:
            raise
        except Exception as error:
            self.run.learn(str(error), self.name, tool=self.profile)
            raise

    def check_result(self, result: Any, *, teaches: bool = True) -> Decision:
        """Judge the tool's result. An iterator, cursor or file in it is checked later, as it is read.

        The sessions in `judged_by` only learn from the result here, in case the outer hook gets it in another
        form. Pass `teaches=False` to skip that, if the outer hook is sure to get this very result.
        """
        return check_lazily(self.run, result, partial(self._check_data, teaches=teaches))

    def answer(self, result: Any) -> Any:
        """Check the tool's result, and return what the model gets: the checked result, or the refusal."""
        decision = self.check_result(result)
        return decision.reason if decision.action is Action.BLOCK else self.with_notices(decision.content)

    def with_notices(self, result: Any) -> Any:
        """Return a text result with the notices added. Of several hooks on one call, the outermost adds them.

        A tool whose write was refused would otherwise tell the model that all went well.
        """
        if self.notices and isinstance(result, str) and not self.judged_by:
            return "\n".join([result, *self.notices])
        return result

    def is_same_call(self, name: str, arguments: Any) -> bool:
        """Whether a call that an inner hook sees is this call again, passed on by a wrapper.

        If it is not, this tool is calling another, and that is a new crossing.
        """
        if _normalized(name) not in (_normalized(self.name), _normalized(self.alias)):
            return False
        # A single argument without a name is kept under "", and matches an argument of any name.
        judged = self.arguments if isinstance(self.arguments, Mapping) else {"": self.arguments}
        try:
            if not isinstance(arguments, Mapping):
                return arguments is None or [arguments] == list(judged.values())
            differing = {
                key: value
                for key, value in arguments.items()
                if value is not None and judged.get(key, judged.get("")) != value
            }
        except Exception:  # some values cannot be compared, such as arrays
            return False
        if not differing:
            return True
        if differing.keys() & judged.keys():  # an argument that was judged has changed since
            return False
        # A wrapper may have filled in defaults. They make a new crossing only if they hold sensitive data.
        decision = self.run.check(
            self.channel, differing, self.run.agent, self.name, recorded=False, tool=self.profile
        )
        return not (decision.findings or decision.error)

    def _decision_if_pending(self, arguments: Any) -> Decision | None:
        """Return the decision on a call that was judged before it was made, or None for any other call."""
        pending = self.run.innermost(PendingCalls)
        if pending is None:
            return None
        decision = pending.take(self.name, arguments)
        if decision is None or decision.action is Action.BLOCK:
            return decision
        if self.profile and not pending.has_profiles and self._would_be_changed(arguments):
            return None  # the profile shows a wider reach than the name did
        others = self.run.without(pending.sessions)
        return others.check(self.channel, arguments, self.run.agent, self.name, tool=self.profile)

    def _would_be_changed(self, arguments: Any) -> bool:
        look = self.run.check(
            self.channel, arguments, self.run.agent, self.name, recorded=False, tool=self.profile
        )
        return look.action is not Action.ALLOW

    def _check_data(self, result: Any, *, teaches: bool) -> Decision:
        """Judge a whole result, or one piece of a result that is read bit by bit."""
        if self.judged_by and teaches:
            self.run.learn(result, self.name, tool=self.profile)
        channel = self.channel if self.channel is Channel.INTER_AGENT_MESSAGE else Channel.TOOL_RESPONSE
        run = self._run_that_judges()
        return run.check(
            channel, result, self.name, self.run.agent, arguments=self.arguments, tool=self.profile
        )

    def _run_that_judges(self) -> Run:
        return self.run.without(self.judged_by) if self.judged_by else self.run


def _normalized(name: str) -> str:
    """Return a tool's name without case and separators, since frameworks respell names."""
    return re.sub(r"[\W_]", "", name.lower())


def agent_as_tool(run: Run, tool: str, agent: str) -> ToolUse:
    """Return the use of a tool that wraps another agent.

    Its arguments and result are checked as messages between agents, and that agent's run is relayed.
    """
    return ToolUse(run, tool, Channel.INTER_AGENT_MESSAGE, alias=agent)


def parse_if_json(arguments: Any) -> Any:
    """Return the data in a JSON text, and anything else as it is. Broken JSON is then judged as text."""
    if not isinstance(arguments, str):
        return arguments
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments


def in_original_form(given: Any, arguments: Any) -> Any:
    """Undo `parse_if_json`: return the rewritten arguments as JSON text, if they were `given` as that."""
    was_json = isinstance(given, str) and parse_if_json(given) is not given
    return json.dumps(arguments) if was_json else arguments


def refusal_with_advice(decision: Decision) -> str:
    """Return the refusal with the advice to try again, which only a tool call's refusal has by itself."""
    return f"{decision.reason.removesuffix(TRY_AGAIN).rstrip()} {TRY_AGAIN}"


def note_refusal(run: Run, decision: Decision, what: str) -> None:
    """Log a refusal that cannot be returned to the caller, and add it to the running tool's result, if any.

    `what` is a sentence that says what did not happen, such as "Nothing was stored."
    """
    logger.warning("%s %s", what, decision.reason)
    if use := run.innermost(ToolUse):
        use.notices.append(f"{what} {decision.reason}")
