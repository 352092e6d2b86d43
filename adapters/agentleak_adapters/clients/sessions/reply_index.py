"""Finds the reply that a request continues, and its session, by a key of the request's history.

The latest keys are in memory. Those that must never be forgotten are also in the registry of sessions, where
they lead to the session even after it has been packed or dropped.
"""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from agentleak_adapters.kit.conversations.notes import note_latest
from agentleak_runtime.sessions.carrying import Known, count_known
from agentleak_runtime.sessions.opening import open_session
from agentleak_runtime.sessions.runtime import RuntimeCore
from agentleak_runtime.sessions.session import SessionCore
from agentleak_runtime.support import locks

_RECENT_KEYS_PER_SESSION = 16
_MOST_SESSIONS_PER_KEY = 4
_REPLIES, _MOST_NOTED_KEYS = "replies by key", 4096


@dataclass(slots=True, repr=False)
class ReplyNote:
    """What a session notes about one of its replies."""

    known: Known | None
    """How much the session knew then. None stands for all that it knows now."""
    held: Any = None
    """What is known of the history, if the provider keeps it."""
    is_continued: bool = False


class EarlierReply(NamedTuple):
    session: SessionCore
    note: ReplyNote

    def claim(self) -> bool:
        """True for the first request that continues it."""
        with self.session.lock:
            is_first, self.note.is_continued = not self.note.is_continued, True
        return is_first


# For each key, the ids of the latest sessions that had a reply with it, the latest first.
_RECENT: WeakKeyDictionary[RuntimeCore, OrderedDict[str, tuple[str, ...]]] = WeakKeyDictionary()
_lock = locks.lock()


def add(session: SessionCore, keys: Iterable[str], held: Any = None) -> None:
    """Records a reply under the keys that a request which continues it will have."""
    runtime = session.runtime
    if not runtime.registry.knows(session.id):  # it is private to one check, or closed
        return
    known = count_known(session)
    note = ReplyNote(known, held)
    # Without this session, the next turn would miss a value, or could not tell what the provider keeps.
    must_be_found = known.values or held is not None or has_lost_values(session)
    for key in keys:
        note_latest(session, _REPLIES, key, note, _MOST_NOTED_KEYS)
        _add_to_recent(session, key)
        if must_be_found:
            runtime.registry.keep_for(_registry_key(key), session)
    if not must_be_found and not session.is_named:
        open_session(runtime, session.id)  # the registry keeps a session that has been asked for by its id


def find(runtime: RuntimeCore, key: str) -> list[EarlierReply]:
    """The latest first. If there are several, the key does not tell their conversations apart."""
    with _lock:
        session_ids = _RECENT[runtime].get(key, ()) if runtime in _RECENT else ()
    if (kept_id := runtime.registry.id_for(_registry_key(key))) and kept_id not in session_ids:
        session_ids = (*session_ids, kept_id)
    sessions = (open_session(runtime, session_id) for session_id in session_ids)
    return [EarlierReply(session, _note_on(session, key)) for session in sessions]


def latest(runtime: RuntimeCore, key: str) -> EarlierReply | None:
    return next(iter(find(runtime, key)), None)


def has_lost_values(session: SessionCore) -> bool:
    """True if it was dropped for lack of room, and has not learned everything again."""
    return session.state is not None and not session.state.is_whole()


def _note_on(session: SessionCore, key: str) -> ReplyNote:
    """If the note is gone, the reply may have been continued already, and any value may be older than it."""
    note: ReplyNote | None = session.notes.get(_REPLIES, {}).get(key)
    return note or ReplyNote(known=None, is_continued=True)


def _add_to_recent(session: SessionCore, key: str) -> None:
    most_keys = _RECENT_KEYS_PER_SESSION * session.runtime.policy.settings.limits.max_sessions
    with _lock:
        recent = _RECENT.setdefault(session.runtime, OrderedDict())
        others = [each for each in recent.pop(key, ()) if each != session.id]
        recent[key] = (session.id, *others)[:_MOST_SESSIONS_PER_KEY]
        if len(recent) > most_keys:
            recent.popitem(last=False)


def _registry_key(key: str) -> str:
    """Other adapters keep sessions under a response's id too."""
    return f"reply {key}"
