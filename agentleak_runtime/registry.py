"""A runtime's sessions by id, with eviction of idle ones."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from agentleak_runtime.decisions import Mode
    from agentleak_runtime.session import Session

_REMEMBERED_EVICTIONS = 100_000
_SETTINGS = attrgetter("mode", "subject")


class Registry:
    """Eviction only drops the registry's own reference. So a session that a run or the application
    still holds lives on, and its id still leads to it."""

    def __init__(self, max_sessions: int, idle_seconds: float) -> None:
        self._max_sessions, self._idle_seconds = max_sessions, idle_seconds
        self._lock = threading.Lock()
        self._alive: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._kept: OrderedDict[str, Session] = OrderedDict()
        self._let_go: OrderedDict[int, tuple[Mode, str | None]] = OrderedDict()
        """The mode and subject of evicted sessions, by the hash of an id that may be personal."""
        self._ids: OrderedDict[str, str] = OrderedDict()
        self.evicted = self.returned = 0

    def add_unnamed(self, session: Session) -> Session:
        """A session without an id of the application's lives only while it is held."""
        with self._lock:
            self._alive[session.id] = session
        return session

    def named(self, session_id: str, create: Callable[[], Session]) -> Session:
        with self._lock:
            session = self._alive.get(session_id)
            earlier = self._let_go.pop(hash(session_id), None)
            if session is None:
                session = self._alive[session_id] = create()
                self.returned += earlier is not None
                session._mode, session._subject = earlier or (session._mode, None)
            session._last_used = time.perf_counter()
            self._kept[session_id] = session
            self._kept.move_to_end(session_id)
            self._evict()
            return session

    def keep_for(self, key: str, session: Session) -> None:
        """Keeps a session like one with an id, for a later run that comes with this key."""
        with self._lock:
            self._ids[key], self._kept[session.id] = session.id, session
            if len(self._ids) > self._max_sessions:
                self._ids.popitem(last=False)
            self._evict()

    def id_for(self, key: str) -> str | None:
        return self._ids.get(key)

    def find(self, session_id: str) -> Session | None:
        with self._lock:
            return self._alive.get(session_id)

    def forget(self, session: Session) -> None:
        with self._lock:
            if self._alive.get(session.id) is session:
                del self._alive[session.id]
                self._kept.pop(session.id, None)
                self._let_go.pop(hash(session.id), None)

    def _evict(self) -> None:
        idle_since = time.perf_counter() - self._idle_seconds
        for _ in range(len(self._kept) - 1):
            oldest = next(iter(self._kept))
            if len(self._kept) <= self._max_sessions and self._kept[oldest]._last_used > idle_since:
                return
            settings = _SETTINGS(self._kept.pop(oldest))
            if held := self._alive.get(oldest):  # keep it, or it would vanish when its holder lets go
                self._kept[oldest] = held
                continue
            self.evicted += 1
            self._let_go[hash(oldest)] = settings
            if len(self._let_go) > _REMEMBERED_EVICTIONS:
                self._let_go.popitem(last=False)
