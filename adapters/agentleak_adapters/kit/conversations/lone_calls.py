"""Chooses the sessions that judge a decorated tool or a file write, if it is called with no session current.

Such a call falls to the session `default`, which all such calls share. But its content may come from a
conversation with a model, and only that conversation's session knows the values in it.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

from agentleak_adapters.kit.conversations.at_hand import (
    fetched_here,
    recent_conversations,
    set_latest_conversation,
    waiting_for,
)
from agentleak_runtime.instrument import current
from agentleak_runtime.instrument.entering import entered
from agentleak_runtime.instrument.runs.conversations import OUTSIDE_ANY_RUN
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.sessions.carrying import (
    known_in,
    lend_sources,
    loans_for,
    teach,
    teach_values,
)
from agentleak_runtime.sessions.opening import private_session
from agentleak_runtime.sessions.runtime import RuntimeCore
from agentleak_runtime.sessions.session import SessionCore


class ToolRuns(NamedTuple):
    """The runs that judge the two halves of one tool call. They differ only in their sessions."""

    for_arguments: Run
    for_result: Run
    while_running: AbstractContextManager[object]
    """Entered while the tool runs, so that what it logs is checked against what its arguments held."""


def conversation_that_made(runtime: RuntimeCore, tool: str, arguments: Any) -> SessionCore | None:
    """Return the session whose model asked for this call, and make that the latest conversation at hand.

    Return None if a session is current, or unless exactly one conversation is waiting for the call.
    """
    if any(session.runtime is runtime for session in current.sessions_or_submitters()):
        return None
    sessions = waiting_for(runtime, tool, arguments)
    if len(sessions) != 1:
        return None
    set_latest_conversation(sessions[0])
    return sessions[0]


def runs_for_tool(run: Run, runtime: RuntimeCore, tool: str, arguments: Any) -> ToolRuns:
    """Return the runs that judge a decorated tool. Both are `run`, unless the call falls to `default`."""
    if _default_session_of(run, runtime) is None:
        return ToolRuns(for_arguments=run, for_result=run, while_running=nullcontext())
    possible_callers = waiting_for(runtime, tool, arguments)
    for_arguments = run_for_content(run, runtime, arguments, possible_callers)
    stand_in = next((session for session in for_arguments.sessions if session not in run.sessions), None)
    for_result = run
    # The result is kept for this thread's next request. That is not needed if several conversations are
    # waiting for the call: the right one then gets the result as a tool's message.
    if runtime.hooks.is_attached and not possible_callers:
        for_result = replace(run, sessions=(fetched_here(runtime), *run.sessions))
    return ToolRuns(for_arguments, for_result, while_running=entered(stand_in) if stand_in else nullcontext())


def run_for_content(run: Run, runtime: RuntimeCore, content: Any, others: Sequence[SessionCore] = ()) -> Run:
    """Return the run that judges content which may come from a recent conversation, or from one of `others`.

    If the content holds a value of theirs, or an address that they have met, a new session with their
    sources stands in for `default`. So neither `default` nor any conversation learns what belongs to another.
    """
    default = _default_session_of(run, runtime)
    if default is None:
        return run
    loans = loans_for(content, [*others, *recent_conversations(runtime)])
    if not loans:
        return run
    stand_in = private_session(runtime)
    stand_in.mode = default.mode
    teach(stand_in, loans)
    teach_values(stand_in, known_in(content, [default]))
    if default.state:  # it has the results of all callers, and indexing them for each call would be slow
        lend_sources(stand_in, default.state, only_the_latest=True)
    return replace(run, sessions=tuple(stand_in if each is default else each for each in run.sessions))


def _default_session_of(run: Run, runtime: RuntimeCore) -> SessionCore | None:
    """Return the runtime's session `default`, if the run has opened it."""
    return next((each for each in run.opened if each.runtime is runtime and each.id == OUTSIDE_ANY_RUN), None)
