"""Keeps every framework that the process imports hooked, for as long as anything is instrumented.

A hook does nothing outside a guarded run. But a run may call into any framework: a crew inside a graph
has to be seen although only the graph was named.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import wrapt

from agentleak_runtime import plugins
from agentleak_runtime.diagnostics import logger
from agentleak_runtime.errors import UnsupportedTarget
from agentleak_runtime.patching import Patches

_lock = threading.RLock()
_users = 0
_imported: list[plugins.AdapterEntry] = []
_hooked: dict[plugins.AdapterEntry, Patches] = {}
_warned: set[str] = set()


def acquire() -> None:
    global _users
    _watch_imports()
    with _lock:
        _users += 1
    for entry in list(_imported):
        _hook(entry)


def release() -> None:
    global _users
    with _lock:
        _users -= 1
        unneeded = [] if _users else [_hooked.pop(entry) for entry in list(_hooked)]
    for patches in unneeded:
        patches.release()


@contextmanager
def kept() -> Iterator[None]:
    """What is hooked now stays so until the block ends."""
    global _users
    with _lock:
        is_active = _users > 0
        _users += is_active
    try:
        yield
    finally:
        if is_active:
            release()


@cache
def _watch_imports() -> None:
    for entry in plugins.adapter_entries():
        wrapt.register_post_import_hook(partial(_on_import, entry), entry.module)


def _on_import(entry: plugins.AdapterEntry, module: Any) -> None:
    if entry.distribution and not plugins.is_installed(entry):  # the application's own `agents.py`
        return
    _imported.append(entry)
    if _users:
        _hook(entry)


def _hook(entry: plugins.AdapterEntry) -> None:
    """Nobody named this framework, and it may only be another's dependency. So a failure is a warning."""
    if entry in _hooked:
        return
    try:  # without the lock, since importing takes locks of its own
        patches = plugins.load_adapter(entry).PATCHES
        patches.acquire()
    except UnsupportedTarget as error:
        if str(error) not in _warned:
            _warned.add(str(error))
            what = "Direct use of %s" if entry.is_a_client else "What %s does"
            logger.warning(f"{what} is NOT guarded. %s", entry.module, error)
        return
    with _lock:
        is_needed = _users > 0 and entry not in _hooked
        if is_needed:
            _hooked[entry] = patches
    if not is_needed:
        patches.release()
