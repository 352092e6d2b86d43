"""Links a provider client's requests to the decorated tools of the same thread or task, if it has no session.

A script may call a model through a provider's client, run `@runtime.tool` functions itself, and never open a
session. Each thread or task then keeps two things "at hand": the sessions of its recent conversations with a
model, and what its tools have fetched since its last request.

One thread may serve one caller after another. So its earlier conversations are only ever read from, and what
its tools fetch is kept apart until the next request takes it.
"""

import asyncio
import json
import threading
from collections import OrderedDict, deque
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakSet

from agentleak_adapters.kit.tools import PendingCalls
from agentleak_runtime.instrument import current
from agentleak_runtime.instrument.runs.conversations import OUTSIDE_ANY_RUN
from agentleak_runtime.model.decisions import Action, Decision, Mode
from agentleak_runtime.model.events import Channel, Event, Handling
from agentleak_runtime.model.unchecked import Unchecked
from agentleak_runtime.sessions.carrying import inherit, inherit_declared, known_in, teach_values
from agentleak_runtime.sessions.opening import open_session
from agentleak_runtime.sessions.runtime import RuntimeCore
from agentleak_runtime.sessions.session import SessionCore
from agentleak_runtime.support import locks, waiting

_MOST_AT_HAND = 8
"""How many conversations, and how many `Fetched`, one thread or task keeps."""
_MOST_FETCHES = 256
"""How many `Fetched` a runtime keeps, of all threads and tasks."""
_MOST_CALLS = 10_000


class Fetched(SessionCore):
    """A session that learns what one thread's or task's tools have returned since its last request.

    It allows everything and reports nothing, since another session judges the same tools.
    """

    def __init__(self, runtime: RuntimeCore) -> None:
        super().__init__(runtime, "fetched", is_named=False, is_private=True)
        self.mode = Mode.OBSERVE
        self.worker = _current_worker()
        self.is_taken = False
        """Whether a request's session has learned all that this one knows."""

    def judge(self, event: Event, *, recorded: bool = True, mode: Mode | None = None) -> Decision:
        if event.channel is Channel.TOOL_RESPONSE:
            to_learn = replace(event, handling=Handling.LEARN_ONLY)
            self.runtime.pipeline.decide(to_learn, self.state, Mode.OBSERVE, is_sending=False)
        return Decision(Action.ALLOW, Action.ALLOW, event.content)

    def count_unchecked(self, unchecked: Unchecked, channel: Channel | None = None) -> None:
        """Do nothing, since the session that judges the tool counts it."""


@dataclass(frozen=True, slots=True, repr=False)
class _AtHand:
    """What one thread or task keeps. It is never changed in place, since child tasks share it."""

    conversations: tuple[SessionCore, ...] = ()
    """The sessions of the recent conversations, the latest first."""
    fetched: tuple[Fetched, ...] = ()


def _at_hand() -> _AtHand:
    found = current.AT_HAND.get()
    return found if isinstance(found, _AtHand) else _AtHand()


def _current_worker() -> object:
    """Return the current task or, outside an event loop, the current thread."""
    if waiting.running_loop():
        return asyncio.current_task()
    return threading.current_thread()


# Recent conversations.


def recent_conversations(runtime: RuntimeCore) -> list[SessionCore]:
    """Return the open sessions of this thread's or task's recent conversations, the latest first."""
    return [each for each in _at_hand().conversations if each.runtime is runtime and each.state]


def set_latest_conversation(session: SessionCore) -> None:
    """Put the session first among the recent conversations of this thread or task."""
    others = [each for each in _at_hand().conversations if each is not session]
    current.AT_HAND.set(replace(_at_hand(), conversations=(session, *others)[:_MOST_AT_HAND]))


def sessions_at_hand(runtime: RuntimeCore) -> list[SessionCore]:
    """Return every session that may know the origin of a value which this thread or task holds."""
    return [*recent_conversations(runtime), *_fetched_at_hand(runtime)]


def with_default_vault(session: SessionCore) -> SessionCore:
    """Teach the session the values that were declared in the session `default`, and return it.

    The application declares values there for all the work that has no session of its own.
    """
    if session.runtime.registry.knows(OUTSIDE_ANY_RUN):
        inherit_declared(session, open_session(session.runtime, OUTSIDE_ANY_RUN))
    return session


# What tools have fetched.


def fetched_here(runtime: RuntimeCore) -> Fetched:
    """Return the session that keeps this thread's or task's tool results for its next request.

    A task gets its own, and never adds to the one that it has inherited from its parent.
    """
    not_taken = [each for each in _at_hand().fetched if not each.is_taken]
    for fetched in not_taken:
        if fetched.runtime is runtime and fetched.worker is _current_worker():
            return fetched
    fetched = Fetched(runtime)
    _fetches_of_all_workers(runtime).append(fetched)
    current.AT_HAND.set(replace(_at_hand(), fetched=(*not_taken, fetched)[-_MOST_AT_HAND:]))
    return fetched


def teach_fetched(session: SessionCore) -> None:
    """Teach the session of a request to a model all that was fetched here. No later request gets that."""
    taken = _fetched_at_hand(session.runtime)
    for fetched in taken:
        inherit(session, fetched)
        fetched.is_taken = True
    rest = tuple(each for each in _at_hand().fetched if each not in taken)
    current.AT_HAND.set(replace(_at_hand(), fetched=rest))


def teach_fetched_elsewhere(session: SessionCore, history: Any) -> None:
    """Teach the session those values in its history that were fetched elsewhere, or for an earlier request.

    A script may fetch in a thread pool or in `gather`, or make another request before it uses a result. Which
    conversation such a result belongs to cannot be told, so the session learns only what its history holds.
    """
    latest_first = reversed(_fetches_of_all_workers(session.runtime).copy())
    lenders = [each for each in latest_first if not each.is_taken or each.worker is _current_worker()]
    teach_values(session, known_in(history, lenders))


def _fetched_at_hand(runtime: RuntimeCore) -> list[Fetched]:
    return [each for each in _at_hand().fetched if each.runtime is runtime]


def _fetches_of_all_workers(runtime: RuntimeCore) -> deque[Fetched]:
    fetches: deque[Fetched] = runtime.kept.setdefault(Fetched, deque(maxlen=_MOST_FETCHES))
    return fetches


# Tool calls that a model's reply has handed to the application.

_SESSIONS_BY_CALL: OrderedDict[int, WeakSet[SessionCore]] = OrderedDict()
"""The conversations whose replies have held each call, by the hash of its name and arguments."""
_calls_lock = locks.lock()


def note_handed_over(session: SessionCore, tool: str, arguments: Any) -> None:
    """Note that a reply in this session's conversation has asked the application to make this call."""
    key = _key_of(tool, arguments)
    with _calls_lock:
        _SESSIONS_BY_CALL.setdefault(key, WeakSet()).add(session)
        _SESSIONS_BY_CALL.move_to_end(key)
        if len(_SESSIONS_BY_CALL) > _MOST_CALLS:
            _SESSIONS_BY_CALL.popitem(last=False)


def waiting_for(runtime: RuntimeCore, tool: str, arguments: Any) -> list[SessionCore]:
    """Return the sessions of the conversations that are waiting for exactly this call.

    If any of them are this thread's or task's own, return only those.
    """
    if not _SESSIONS_BY_CALL:
        return []
    key = _key_of(tool, arguments)
    with _calls_lock:
        sessions = [each for each in _SESSIONS_BY_CALL.get(key, ()) if each.runtime is runtime]
    sessions = [each for each in sessions if _is_pending(each, tool, arguments)]
    return [each for each in recent_conversations(runtime) if each in sessions] or sessions


def _is_pending(session: SessionCore, tool: str, arguments: Any) -> bool:
    pending: PendingCalls | None = session.kept.get(PendingCalls)
    if pending is None:
        return False
    return any(name == tool and handed == arguments for name, handed, _ in pending.judged)


def _key_of(tool: str, arguments: Any) -> int:
    try:
        return hash((tool, json.dumps(arguments, sort_keys=True)))
    except (TypeError, ValueError):  # the arguments are not JSON, so no model wrote them
        return 0
