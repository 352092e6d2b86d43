"""Which runtime guards which object."""

from __future__ import annotations

import threading
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentleak_runtime import logs
from agentleak_runtime.decisions import Mode
from agentleak_runtime.diagnostics import logger
from agentleak_runtime.patching import Patches

if TYPE_CHECKING:
    from agentleak_runtime.runtime import Runtime


@dataclass(slots=True, eq=False)
class Attachment:
    """One call of `instrument()` on one framework. Copies of the target share it."""

    runtime: Runtime
    patches: Patches
    active: bool = True


_lock = threading.RLock()
# By id, since frameworks' objects compare by value and refuse new attributes.
_by_object: dict[int, list[Attachment]] = {}
_process_wide: list[Attachment] = []


def attach(runtime: Runtime, target: object | None, patches: Patches) -> Attachment | None:
    """With no target, for every object of the framework. None if the runtime has it already."""
    with _lock:
        attachments = _process_wide if target is None else _attachments_of(target)
        attachments[:] = [a for a in attachments if a.active]
        others = [a.runtime for a in attachments if a.patches is patches]
        if runtime in others:
            return None
        patches.acquire()
        logs.PATCHES.acquire()
        attachments.append(attachment := Attachment(runtime, patches))
    if others:
        logger.warning(
            "The target is instrumented already. One runtime will judge its runs: the newest that enforces, "
            "else the newest. Call uninstrument() on the other."
        )
    return attachment


def detach(attachment: Attachment) -> None:
    attachment.active = False
    with _lock:
        if attachment in _process_wide:
            _process_wide.remove(attachment)
    attachment.patches.release()
    logs.PATCHES.release()


def adopt(original: object, copy: object) -> None:
    """A copy of an instrumented object is instrumented too."""
    with _lock:
        if copy is not original and (attachments := _by_object.get(id(original))):
            _attachments_of(copy)[:] = attachments


def runtime_for(patches: Patches, *owners: object) -> Runtime | None:
    """The runtime of the first owner that has one, else the process-wide one.

    An observing runtime never displaces an enforcing one, which would then only look enabled.
    """
    lists = [*(_by_object.get(id(owner), ()) for owner in owners), _process_wide]
    runtimes = [a.runtime for each in lists for a in reversed(each) if a.active and a.patches is patches]
    return min(runtimes, key=lambda runtime: runtime.mode is Mode.OBSERVE, default=None)


def _attachments_of(target: object) -> list[Attachment]:
    if id(target) not in _by_object:
        weakref.finalize(target, _by_object.pop, id(target), None)
    return _by_object.setdefault(id(target), [])
