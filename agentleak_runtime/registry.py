"""A runtime's sessions by id, with eviction of idle ones."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from agentleak_runtime.decisions import Mode
    from agentleak_runtime.session import Session

_REMEMBERED_EVICTIONS = 100_000


class Registry:
    """Eviction only drops the registry's own reference. So a session that a run or the application
    still holds lives on, and its id still leads to it."""

    def __init__(self, max_sessions: int, idle_seconds: float) -> None:
        self._max_sessions, self._idle_seconds = max_sessions, idle_seconds
        self._lock = threading.Lock()
        self._alive: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._kept: OrderedDict[str, Session] = OrderedDict()
        self._let_go: OrderedDict[int, Mode] = OrderedDict()  # hashes, for an id may be personal
        self.evicted = self.returned = 0

    def add_unnamed(self, session: Session) -> Session:
        """A session without an id of the application's lives only while it is held."""
        with self._lock:
            self._alive[session.id] = session
        return session

    def named(self, session_id: str, create: Callable[[], Session]) -> Session:
        with self._lock:
            session = self._alive.get(session_id)
            earlier_mode = self._let_go.pop(hash(session_id), None)
            if session is None:
                session = self._alive[session_id] = create()
                self.returned += earlier_mode is not None
                session._mode = earlier_mode or session._mode
            session._last_used = time.perf_counter()
            self._kept[session_id] = session
            self._kept.move_to_end(session_id)
            self._evict()
            return session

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
            mode = self._kept.pop(oldest).mode
            if held := self._alive.get(oldest):  # keep it, or it would vanish when its holder lets go
                self._kept[oldest] = held
                continue
            self.evicted += 1
            self._let_go[hash(oldest)] = mode
            if len(self._let_go) > _REMEMBERED_EVICTIONS:
                self._let_go.popitem(last=False)
