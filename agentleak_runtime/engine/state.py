"""All that a session keeps for its checks."""

import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from agentleak_runtime.detection import Detector, Inspector, Knowledge, MessageCache
from agentleak_runtime.engine.files.memory import FileMemory
from agentleak_runtime.engine.loss import Loss
from agentleak_runtime.engine.pseudonyms.table import Pseudonyms
from agentleak_runtime.policy import Guard, Replicated, Watcher
from agentleak_runtime.support import locks

ALWAYS_SAFE = -1
"""In place of a vault's version, for a name that the runtime made up and that can hold no value."""


class SafeName(NamedTuple):
    vault_version: int
    """The version of the vault against which the name was cleaned."""
    text: str


class ReplicaStatus(Protocol):
    """What code outside `stores/` may know of a shared session. `stores/replicas.py` describes each field."""

    is_closed: bool
    was_erased: bool
    awaited: set[object]


@dataclass(slots=True, repr=False, eq=False)
class State:
    session_id: str
    is_named: bool
    """False if its id was made at random in this process, so that no store can have known it before."""
    lock: threading.RLock = field(default_factory=locks.session_lock)
    """Held while the rest is used. Nothing is logged under it, since log handlers have locks of their own."""
    turn: threading.RLock = field(default_factory=locks.reentrant_lock)
    """Held from judging to sending, for an event that a watcher follows. It is taken before `lock`."""
    subject: str | None = None

    knowledge: Knowledge = field(init=False)
    inspector: Inspector = field(init=False)
    messages: MessageCache = field(init=False)
    pseudonyms: Pseudonyms = field(init=False)
    files: FileMemory = field(default_factory=FileMemory)
    safe_names: dict[str, SafeName] = field(default_factory=dict)
    approved: set[object] = field(default_factory=set)
    """The flows that the `approve` function has allowed."""

    guards: list[tuple[Guard, Any]] = field(default_factory=list)
    """The guards that this session needs, each with its state."""
    watchers: list[tuple[Watcher, Any]] = field(default_factory=list)
    """Those of `guards` that see every crossing."""
    tiers: Any = None
    """The answers of the detection models, which `tiers.py` keeps."""
    replica: ReplicaStatus | None = None
    """What a shared store keeps beside this state. None if the session is not shared."""
    loss: Loss | None = None
    """What it knew before it was dropped for lack of room, until it knows all that again."""

    @property
    def replicated(self) -> list[tuple[Replicated, Any]]:
        """Those of `guards` whose state a shared store keeps."""
        return [(guard, own) for guard, own in self.watchers if isinstance(guard, Replicated)]

    def start_learning(self, detector: Detector, token_key: bytes) -> None:
        """Start with no learned values and no pseudonyms."""
        self.knowledge = Knowledge(detector)
        self.inspector = Inspector(detector, self.knowledge)
        self.messages = MessageCache(detector, self.knowledge)
        self.pseudonyms = Pseudonyms(token_key, self.session_id)

    def is_whole(self) -> bool:
        """False from when the session was dropped until it has made up the loss."""
        if self.loss is not None:
            with self.lock:
                if self.loss and self.loss.is_made_up_by(self.knowledge.vault.values, self.subject):
                    self.loss = None
        return self.loss is None

    def forget_texts(self) -> None:
        """Drop the texts that came in, and keep the values. Spans that are exported later need only those."""
        self.knowledge.sources.clear()
        self.messages.clear()
        self.files.forget_texts()

    def drop_caches(self) -> None:
        """Drop what only saves time."""
        self.messages.clear()
        self.knowledge.sources.drop_index()
        self.safe_names = {
            name: safe for name, safe in self.safe_names.items() if safe.vault_version == ALWAYS_SAFE
        }
