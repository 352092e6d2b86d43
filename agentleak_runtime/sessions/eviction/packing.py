"""Packs all that an idle session knows into compressed bytes, which never leave the process's memory."""

from __future__ import annotations

import copyreg
import io
import pickle
import threading
import zlib
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from agentleak_runtime.detection import Source
from agentleak_runtime.engine.loss import Loss, loss_of
from agentleak_runtime.engine.state import State
from agentleak_runtime.model.decisions import Mode
from agentleak_runtime.reporting.ledger import Counted, Ledger
from agentleak_runtime.support import locks
from agentleak_runtime.support.diagnostics import describe, logger

# The entry in the registry, the id and the objects around the bytes.
_OVERHEAD_BYTES = 600
_BYTES_PER_DIGEST = 70


class Memory(NamedTuple):
    """What outlives a `Session` object."""

    state: State | None
    """None if a shared store has it."""
    ledger: Ledger
    counted: tuple[Counted, Counted]
    """What its own ledger and the runtime's have counted of its values."""
    mode: Mode | None
    """None if the session has the runtime's mode."""
    notes: dict[object, Any]


class Texts(Enum):
    """A session's sources are packed in two parts, which are shed in this order when room is short."""

    RESULTS = auto()
    WORDS = auto()
    """Those of the user and the application, and the addresses in the model's calls."""


class Packed(NamedTuple):
    data: bytes
    """All but its sources. Empty if it could not be packed."""
    texts: dict[Texts, bytes]
    """The parts of its sources that it has had. One that was shed is empty."""
    loss: Loss | None
    """What would be lost if `data` were dropped."""
    mode: Mode | None

    @property
    def size(self) -> int:
        digests = _BYTES_PER_DIGEST * len(self.loss.digests if self.loss else ())
        return len(self.data) + sum(map(len, self.texts.values())) + _OVERHEAD_BYTES + digests

    def without(self, part: Texts) -> Packed:
        return self._replace(texts=self.texts | {part: b""}) if part in self.texts else self


class Packer:
    def __init__(self, shared: Iterable[object]) -> None:
        """`shared` are the runtime's own objects. A session refers to them, and does not get copies."""
        self._shared = {id(each): each for each in shared}
        self._reducers: dict[type, Any] = {
            **copyreg.dispatch_table,
            **{type(each): self._reduce for each in self._shared.values()},
            type(threading.Lock()): lambda lock: (locks.lock, ()),
            type(threading.RLock()): lambda lock: (locks.session_lock, ()),
        }

    def pack(self, memory: Memory) -> Packed:
        memory.ledger.drop_steps()
        texts = {}
        if memory.state:
            memory.state.drop_caches()
            texts = _packed_texts(memory.state.knowledge.sources.take_out())
        pickler = pickle.Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = self._reducers
        try:
            pickler.dump(memory)
        except Exception as error:  # another package's guard may keep anything
            logger.warning("An idle session could not be packed (%s), and is dropped.", describe(error))
            return Packed(b"", texts, _loss_of(memory), memory.mode)
        return Packed(zlib.compress(buffer.getvalue(), 1), texts, _loss_of(memory), memory.mode)

    def unpack(self, packed: Packed) -> Memory:
        memory: Memory = _Unpickler(zlib.decompress(packed.data), self._shared).load()
        if memory.state:
            sources = memory.state.knowledge.sources
            parts = [pickle.loads(zlib.decompress(part)) for part in packed.texts.values() if part]
            sources.put_back(source for part in parts for source in part)
            if len(parts) < len(packed.texts):
                sources.note_loss()
        return memory

    def _reduce(self, value: object) -> Any:
        if id(value) in self._shared:
            return _shared_object, (id(value),)
        return value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


def _packed_texts(sources: list[Source]) -> dict[Texts, bytes]:
    parts: dict[Texts, list[Source]] = {}
    for source in sources:
        parts.setdefault(Texts.RESULTS if source.is_result else Texts.WORDS, []).append(source)
    return {part: zlib.compress(pickle.dumps(each), 1) for part, each in parts.items()}


def _shared_object(number: int) -> object:
    """Only its name is used: `_Unpickler` puts the runtime's own look-up in its place."""
    raise LookupError(number)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, shared: dict[int, object]) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._shared.__getitem__ if found is _shared_object else found


def _loss_of(memory: Memory) -> Loss | None:
    if (state := memory.state) is None:
        return None
    can_relearn = all(watcher.relearns for watcher, _ in state.watchers)
    is_final = not can_relearn and bool(memory.ledger.totals().channels)
    return loss_of(state.knowledge.vault.values, state.subject, state.loss, is_final)
