"""Which runtime guards which object."""

from __future__ import annotations

import threading
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentleak_runtime import current, logs
from agentleak_runtime.decisions import Mode
from agentleak_runtime.diagnostics import logger
from agentleak_runtime.patching import Patches

if TYPE_CHECKING:
    from agentleak_runtime.runtime import Runtime


@dataclass(slots=True, eq=False)
class Attachment:
    """A runtime's hold on one framework. All its targets there, and their copies, share it."""

    runtime: Runtime
    patches: Patches
    active: bool = True

    def __post_init__(self) -> None:
        self.patches.acquire()
        logs.PATCHES.acquire()

    def end(self) -> None:
        self.active = False
        with _lock:
            if self in _process_wide:
                _process_wide.remove(self)
        self.patches.release()
        logs.PATCHES.release()


_lock = threading.RLock()
# By id, since frameworks' objects compare by value and refuse new attributes.
_by_object: dict[int, list[Attachment]] = {}
_process_wide: list[Attachment] = []


def attach(attachment: Attachment, target: object | None) -> None:
    """With no target, to every object of the framework."""
    with _lock:
        attachments = _process_wide if target is None else _attachments_of(target)
        if attachment in attachments:
            return
        attachments[:] = [*(other for other in attachments if other.active), attachment]
        is_second = sum(other.patches is attachment.patches for other in attachments) > 1
    if is_second:
        logger.warning(
            "The target is instrumented already. One runtime will judge its runs: the newest that enforces, "
            "else the newest. Call uninstrument() on the other."
        )


def adopt(original: object, copy: object) -> None:
    """A copy of an instrumented object is instrumented too."""
    with _lock:
        if copy is not original and (attachments := _by_object.get(id(original))):
            _attachments_of(copy)[:] = attachments


def runtimes_for(patches: Patches, *owners: object) -> list[Runtime]:
    """One runtime for each owner that has any, and one process-wide.

    An observing runtime never displaces an enforcing one, which would then only look enabled.
    """
    chosen = list(current.STREAMED_BY.get() or ())
    for attachments in (*(_by_object.get(id(owner), ()) for owner in owners), _process_wide):
        if runtimes := [a.runtime for a in reversed(attachments) if a.active and a.patches is patches]:
            chosen.append(min(runtimes, key=lambda runtime: runtime.mode is Mode.OBSERVE))
    return list(dict.fromkeys(chosen))


def _attachments_of(target: object) -> list[Attachment]:
    if id(target) not in _by_object:
        weakref.finalize(target, _by_object.pop, id(target), None)
    return _by_object.setdefault(id(target), [])
