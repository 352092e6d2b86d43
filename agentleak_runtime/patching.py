"""A table of wrapped functions that is installed while anybody needs it, and then leaves no trace."""

import importlib
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import wrapt

from agentleak_runtime.errors import UnsupportedTarget

Wrapper = Callable[[Any, Any, tuple[Any, ...], dict[str, Any]], Any]
"""wrapt's form: the wrapped function, its instance, and the call's arguments."""


@dataclass(frozen=True, slots=True)
class Hook:
    location: str
    """`module:function` or `module:Class.method`."""
    wrapper: Wrapper
    subclasses: bool = False
    """Also wrap the method wherever a subclass overrides it."""


class Patches:
    def __init__(
        self, hooks: Iterable[Hook] = (), advice: str = "", before_removal: Callable[[], object] = tuple
    ) -> None:
        self._hooks, self._advice, self._before_removal = list(hooks), advice, before_removal
        self._handles: dict[tuple[Any, str], Any] = {}
        self._users = 0
        self._lock = threading.RLock()

    def extend(self, hooks: Iterable[Hook]) -> None:
        self._hooks += hooks

    def acquire(self) -> None:
        with self._lock:
            if not self._users:
                try:
                    self._install(self._hooks)
                except BaseException:
                    self._remove()
                    raise
            self._users += 1

    def release(self) -> None:
        if self._users == 1:
            self._before_removal()  # outside the lock: it may wait for threads that need it
        with self._lock:
            self._users -= 1
            if not self._users:
                self._remove()

    @contextmanager
    def held(self) -> Iterator[None]:
        self.acquire()
        try:
            yield
        finally:
            self.release()

    def cover_new_subclasses(self) -> None:
        with self._lock:
            if self._users:
                self._install(hook for hook in self._hooks if hook.subclasses)

    def _install(self, hooks: Iterable[Hook]) -> None:
        for hook in hooks:
            owner, name = self._resolve(hook.location)
            for place in _definers(owner, name) if hook.subclasses else [owner]:
                if (place, name) not in self._handles:
                    self._handles[place, name] = wrapt.wrap_function_wrapper(place, name, hook.wrapper)

    def _resolve(self, location: str) -> tuple[Any, str]:
        module, _, path = location.partition(":")
        class_name, _, name = path.rpartition(".")
        try:
            owner = importlib.import_module(module)
            owner = getattr(owner, class_name) if class_name else owner
            getattr(owner, name)
        except (ImportError, AttributeError):
            raise UnsupportedTarget(
                f"Cannot hook {location}, so data could pass unseen. {self._advice}"
            ) from None
        return owner, name

    def _remove(self) -> None:
        for (owner, name), handle in list(self._handles.items()):
            # Under somebody's plain closure ours cannot be taken out. It stays, idle, and is used again.
            with suppress(wrapt.WrapperNotOutermostError):
                wrapt.unwrap_object(owner, name, handle, missing_ok=True)
                del self._handles[owner, name]


def _definers(base: type, name: str) -> Iterator[type]:
    """The class that supplies `name` to each class of a family, which may be a mixin."""
    family = [base]
    for cls in family:
        family += type.__subclasses__(cls)
        yield next(ancestor for ancestor in cls.__mro__ if name in vars(ancestor))
