"""A runtime's sessions by id.

A session that is idle, or one too many, is packed, and comes back whole. When the packed ones outgrow their
room, the oldest shed their sources. Only when none has any left are the oldest dropped. A note of what each
knew is then kept, on disk, so that it is not taken for a new session.
"""

from __future__ import annotations

import time
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from agentleak_runtime.engine.loss import Loss
from agentleak_runtime.model.decisions import Mode
from agentleak_runtime.sessions.eviction.forgotten import Forgotten
from agentleak_runtime.sessions.eviction.packing import Memory, Packed, Packer, Texts
from agentleak_runtime.support import locks

PACKED_BYTES_PER_SESSION = 8192
"""Packed sessions may take this much for each of `limits.max_sessions`."""
LIVE_BYTES_PER_SESSION = 16_384
"""The sources of the sessions that are not packed may take this much for each of `limits.max_sessions`."""
LEAST_LIVE_BYTES = 64 * 2**20
# The live sessions are all weighed once in so many requests that each request pays for this many.
_WEIGHED_PER_REQUEST = 16
# After a quiet hour all sessions are idle at once, and one request must not pay for packing them all.
_MOST_IDLE_AT_ONCE = 4


class Evictable(Protocol):
    """What the registry needs of a session."""

    id: str
    last_used: float

    def bytes_of_sources(self) -> int: ...

    def memory(self) -> Memory: ...

    def resume(self, memory: Memory) -> None: ...

    def resume_after_loss(self, loss: Loss, mode: Mode | None) -> None: ...


Session = TypeVar("Session", bound=Evictable)


class Registry(Generic[Session]):
    """A session that a run or the application still holds lives on, and its id still leads to it."""

    def __init__(self, max_sessions: int, idle_seconds: float, packer: Packer) -> None:
        self._max_sessions, self._idle_seconds, self._packer = max_sessions, idle_seconds, packer
        self._lock = locks.session_lock()
        self._alive: weakref.WeakValueDictionary[str, Session] = weakref.WeakValueDictionary()
        self._kept: OrderedDict[str, Session] = OrderedDict()
        self._released: dict[str, tuple[Memory, weakref.ref[Session]]] = {}
        """Evicted sessions that somebody may still hold. Each is packed once nobody does."""
        self._unheld: deque[str] = deque()
        self._packed: OrderedDict[str, Packed] = OrderedDict()
        self._packed_bytes = 0
        self._having: dict[Texts, OrderedDict[str, None]] = {part: OrderedDict() for part in Texts}
        """The ids of the packed sessions that still have each part of their sources, the oldest first."""
        self._excess_live_bytes = self._requests_until_weighing = 0
        self._forgotten = Forgotten()
        self._ids: OrderedDict[str, str] = OrderedDict()
        self.evicted = self.returned = 0

    def add_unnamed(self, session: Session) -> None:
        """Add a session whose id was made at random. It lives only while somebody holds it."""
        with self._lock:
            self._alive[session.id] = session

    def named(self, session_id: str, create: Callable[[], Session]) -> Session:
        """Return the session with this id. If none is alive, create one with an evicted one's memory."""
        with self._lock:
            if (session := self._alive.get(session_id)) is None:
                session = create()
                self._bring_back(session)
                self._alive[session_id] = session
            self._keep(session)
            return session

    def keep_for(self, key: str, session: Session) -> None:
        """Keep a session as if it were named, so that a later run can find it by this key."""
        with self._lock:
            self._ids[key] = session.id
            self._ids.move_to_end(key)
            if len(self._ids) > self._max_sessions:
                self._forgotten.add_key(*self._ids.popitem(last=False))
            if self._alive.get(session.id) is session:  # else it has been closed
                self._keep(session)

    def id_for(self, key: str) -> str | None:
        with self._lock:
            return self._ids.get(key) or self._forgotten.id_for(key)

    def find(self, session_id: str) -> Session | None:
        with self._lock:
            return self._alive.get(session_id)

    def alive(self) -> list[Session]:
        with self._lock:
            return list(self._alive.values())

    def knows(self, session_id: str) -> bool:
        """Whether there is such a session, in use or packed."""
        with self._lock:
            return any(session_id in each for each in (self._alive, self._released, self._packed))

    def forget(self, session: Session) -> None:
        with self._lock:
            if self._alive.get(session.id) is session:
                del self._alive[session.id]
                self._kept.pop(session.id, None)
                self._released.pop(session.id, None)

    def _keep(self, session: Session) -> None:
        session.last_used = time.perf_counter()
        self._released.pop(session.id, None)
        self._kept[session.id] = session
        self._kept.move_to_end(session.id)
        self._evict()

    def _bring_back(self, session: Session) -> None:
        if released := self._released.pop(session.id, None):
            session.resume(released[0])
        elif packed := self._packed.get(session.id):
            session.resume(self._packer.unpack(packed))
            self._remove_packed(session.id)
        elif dropped := self._forgotten.take(session.id):
            session.resume_after_loss(*dropped)
        else:
            return
        self.returned += 1

    def _evict(self) -> None:
        while len(self._kept) > self._max_sessions:
            self._release_oldest()
        self._weigh_now_and_then()
        idle_since = time.perf_counter() - self._idle_seconds
        for _ in range(min(_MOST_IDLE_AT_ONCE, len(self._kept) - 1)):
            if self._excess_live_bytes <= 0 and next(iter(self._kept.values())).last_used > idle_since:
                break
            self._release_oldest()
        while self._unheld:
            self._pack(self._unheld.popleft())
        self._make_room()

    def _weigh_now_and_then(self) -> None:
        self._requests_until_weighing -= 1
        if self._requests_until_weighing < 0:
            self._requests_until_weighing = len(self._kept) // _WEIGHED_PER_REQUEST
            room = max(self._max_sessions * LIVE_BYTES_PER_SESSION, LEAST_LIVE_BYTES)
            self._excess_live_bytes = sum(each.bytes_of_sources() for each in self._kept.values()) - room

    @property
    def _packed_room(self) -> int:
        return self._max_sessions * PACKED_BYTES_PER_SESSION

    def _make_room(self) -> None:
        """A session can go on without its sources, but not without its values. So sources go first."""
        for part, having in self._having.items():
            while having and self._packed_bytes > self._packed_room:
                session_id, _ = having.popitem(last=False)
                packed = self._packed[session_id]
                self._packed[session_id] = packed.without(part)
                self._packed_bytes -= len(packed.texts[part])
        while self._packed_bytes > self._packed_room:
            session_id = next(iter(self._packed))
            self._note_loss(session_id, self._remove_packed(session_id))

    def _release_oldest(self) -> None:
        session_id, session = self._kept.popitem(last=False)
        self._excess_live_bytes -= session.bytes_of_sources()
        unheld = self._unheld  # the callback must not take a lock: it can run in any thread, at any time
        self._released[session_id] = (
            session.memory(),
            weakref.ref(session, lambda _: unheld.append(session_id)),
        )

    def _pack(self, session_id: str) -> None:
        if session_id not in self._released or self._released[session_id][1]() is not None:
            return  # it has been asked for again meanwhile
        memory, _ = self._released.pop(session_id)
        self.evicted += 1
        packed = self._packer.pack(memory)
        for part in Texts:  # what can never fit must not push out the sources of all the others
            if packed.size > self._packed_room:
                packed = packed.without(part)
        if not packed.data or packed.size > self._packed_room:
            self._note_loss(session_id, packed)
            return
        self._packed[session_id] = packed
        self._packed_bytes += packed.size
        for part, data in packed.texts.items():
            if data:
                self._having[part][session_id] = None

    def _remove_packed(self, session_id: str) -> Packed:
        packed = self._packed.pop(session_id)
        self._packed_bytes -= packed.size
        for having in self._having.values():
            having.pop(session_id, None)
        return packed

    def _note_loss(self, session_id: str, packed: Packed) -> None:
        if packed.loss or packed.mode or Texts.RESULTS in packed.texts:
            self._forgotten.add(session_id, packed.loss, packed.mode)
