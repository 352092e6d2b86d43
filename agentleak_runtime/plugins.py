"""Loads adapters and guards by name, and only when they are needed."""

import importlib
import importlib.util
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Protocol

from agentleak_runtime.errors import AgentLeakError, UnsupportedTarget
from agentleak_runtime.guard import Guard

if TYPE_CHECKING:
    from agentleak_runtime.patching import Patches


class Adapter(Protocol):
    """A module or object that connects one framework."""

    PATCHES: "Patches"

    def check_target(self, target: object) -> None:
        """Raises `UnsupportedTarget`, with the fix, unless the target can be guarded."""


@dataclass(frozen=True, slots=True)
class AdapterEntry:
    framework: str
    """The framework's top-level module. An adapter's entry point has this name."""
    location: str


_ADAPTERS = (AdapterEntry("crewai", "agentleak_adapters.crewai"),)
_GUARDS = ("agentleak_guards.flow:FlowGuard",)


def _load(location: str) -> Any:
    module, _, name = location.partition(":")
    loaded = importlib.import_module(module)
    return getattr(loaded, name) if name else loaded


@cache
def guard_classes() -> list[type[Guard]]:
    classes = []
    for location in (*_GUARDS, *(point.value for point in entry_points(group="agentleak.guards"))):
        try:
            classes.append(_load(location))
        except Exception as error:
            raise AgentLeakError(
                f"The guard {location} cannot be loaded. Repair or uninstall its package."
            ) from error
    return sorted(classes, key=lambda guard: guard.order)


@cache
def _adapter_entries() -> list[AdapterEntry]:
    return [*_ADAPTERS, *(AdapterEntry(p.name, p.value) for p in entry_points(group="agentleak.adapters"))]


def _load_adapter(entry: AdapterEntry) -> Adapter:
    try:
        adapter: Adapter = _load(entry.location)
    except ImportError as error:
        raise UnsupportedTarget(
            f"The adapter for {entry.framework} cannot be loaded ({error}). "
            f"Install a supported version: the `{entry.framework}` extra of agentleak-runtime names it."
        ) from error
    return adapter


def adapter_for(target: object) -> Adapter:
    classes = target.__mro__ if isinstance(target, type) else type(target).__mro__
    packages = {cls.__module__.partition(".")[0] for cls in (*classes, type(classes[0]))}
    for entry in _adapter_entries():
        if entry.framework in packages:
            adapter = _load_adapter(entry)
            adapter.check_target(target)
            return adapter
    raise UnsupportedTarget(
        f"Cannot instrument an object of type {type(target).__name__}. Pass a CrewAI Crew, Agent or Flow. "
        "For anything else, call runtime.session().check(...) at each boundary."
    )


def installed_adapters() -> list[Adapter]:
    entries = [entry for entry in _adapter_entries() if importlib.util.find_spec(entry.framework)]
    if not entries:
        raise UnsupportedTarget(
            "No supported framework is installed, so nothing would be guarded. "
            "Install agentleak-runtime with its `crewai` extra."
        )
    return [_load_adapter(entry) for entry in entries]
