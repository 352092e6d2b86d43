"""The table of guards. They are named here and not imported, because they are built on the engine."""

from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from agentleak_runtime.model.errors import AgentLeakError
from agentleak_runtime.policy import Guard
from agentleak_runtime.policy.replication import Replicated
from agentleak_runtime.policy.watcher import Watcher

_BUILT_IN = (
    "agentleak_guards.flow:FlowGuard",
    "agentleak_guards.mosaic:MosaicGuard",
    "agentleak_guards.parts:PartsGuard",
    "agentleak_guards.placeholders:PlaceholderGuard",
    "agentleak_guards.private:PrivateResultGuard",
    "agentleak_guards.strangers:StrangerGuard",
    "agentleak_guards.strangers:LinkGuard",
    "agentleak_guards.subjects:SubjectGuard",
    "agentleak_guards.tools:ToolGuard",
    "agentleak_guards.untrusted:UntrustedGuard",
)


@cache
def guard_classes() -> list[type[Guard]]:
    """Return the built-in guards and those of other packages, in the order in which they run."""
    from_other_packages = [point.value for point in entry_points(group="agentleak.guards")]
    classes = []
    for location in (*_BUILT_IN, *from_other_packages):
        try:
            classes.append(resolve_name(location))
        except Exception as error:
            raise AgentLeakError(
                f"The guard {location} cannot be loaded. Repair or uninstall its package."
            ) from error
        _refuse_uncalled_methods(classes[-1])
    return sorted(classes, key=lambda guard: guard.order)


def _refuse_uncalled_methods(guard: type[Guard]) -> None:
    """A guard that has a protocol's methods but not its base class would miss crossings without a word."""
    for protocol in (Watcher, Replicated):
        if issubclass(guard, protocol):
            continue
        for name in vars(protocol):
            if not name.startswith("_") and hasattr(guard, name):
                raise AgentLeakError(
                    f"The guard {guard.__name__} has `{name}`, so it must subclass {protocol.__name__}."
                )
