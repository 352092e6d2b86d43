"""Implements `@runtime.tool` and `runtime.write_text`, for code that runs outside any framework."""

import functools
import inspect
import os
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentleak_adapters.kit.conversations.lone_calls import (
    conversation_that_made,
    run_for_content,
    runs_for_tool,
)
from agentleak_adapters.kit.faults import DECORATED_TOOLS, Deliberate
from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.outputs.file_writes import refusal_of_name
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.tools import PendingCalls, ToolUse
from agentleak_runtime.instrument.patching import Patches
from agentleak_runtime.instrument.runs.conversations import OUTSIDE_ANY_RUN, Conversation
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.instrument.runs.starting import guarded_run
from agentleak_runtime.model.decisions import Action, Decision, LeakBlocked
from agentleak_runtime.model.errors import ConfigError, UnsupportedTarget
from agentleak_runtime.model.events import Channel
from agentleak_runtime.sessions.runtime import RuntimeCore
from agentleak_runtime.sessions.session import SessionCore

_NO_PATCHES = Patches()
# The classes of what frameworks pass to a tool beside the model's arguments: state, stores and connections.
_INJECTED_CLASSES = (
    "ToolRuntime",
    "Context",
    "RunContext",
    "CancellationToken",
    "ContextVariables",
    "ToolContext",
    "RunContextWrapper",
)
_FRAMEWORK_MODULES = (
    "langgraph.",
    "langchain",
    "mcp.",
    "autogen",
    "agents.",
    "pydantic_ai.",
    "google.adk.",
    "workflows.",
)


def guarded_tool(
    runtime: RuntimeCore, function: Callable[..., Any], name: str | None, ignore: Collection[str]
) -> Callable[..., Any]:
    """Return a function whose calls are checked as those of a tool, apart from the parameters in `ignore`."""
    _require_a_plain_function(function)
    name = name or str(getattr(getattr(function, "func", function), "__name__", "tool"))
    signature = inspect.signature(function)
    if isinstance(ignore, str):
        ignore = [ignore]
    if unknown := set(ignore) - signature.parameters.keys():
        raise ConfigError(f"ignore: {name}() has no parameter {unknown.pop()!r}.")

    DECORATED_TOOLS.setdefault(runtime, set()).add(name)
    tool = _DecoratedTool(runtime, function, name, signature, ignore)
    wrapper = hook(tool.handle, tool.open_run)

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return wrapper(function, None, args, kwargs)

    @functools.wraps(function)
    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(function, None, args, kwargs)

    return guarded_async if inspect.iscoroutinefunction(function) else guarded


def _require_a_plain_function(function: object) -> None:
    if not (inspect.isroutine(function) or isinstance(function, functools.partial)):
        raise UnsupportedTarget(
            f"@runtime.tool takes a function, not a {type(function).__name__}. Put it under any other "
            "decorator, and give a name as @runtime.tool(name=...)."
        )
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UnsupportedTarget(
            "@runtime.tool cannot guard a generator. Return a list, or use session.stream()."
        )


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class _DecoratedTool:
    """The opener and the handler for one function under `@runtime.tool`."""

    runtime: RuntimeCore
    function: Callable[..., Any]
    name: str
    signature: inspect.Signature
    ignored: Collection[str]

    def open_run(self, call: Call) -> AbstractContextManager[Run]:
        try:
            bound = self.signature.bind(*call.args, **call.kwargs)
        except TypeError as error:
            raise Deliberate(TypeError(f"{self.name}() {error}")) from None
        session = conversation_that_made(self.runtime, self.name, self._arguments_to_check(bound))
        return _open_run(self.runtime, session)

    def handle(self, run: Run, call: Call) -> Steps:
        bound = self.signature.bind(*call.args, **call.kwargs)
        given = self._arguments_to_check(bound)
        runs = runs_for_tool(_with_pending_calls(run), self.runtime, self.name, given)
        use = ToolUse(
            runs.for_arguments, self.name, schema=lambda: self.function, profile=profile_of(self.function)
        )
        decision = use.check_arguments(given)
        if decision.action is Action.BLOCK:
            return decision.reason
        if decision.content is not given:
            _put_back(bound, given, decision.content)
            call.args = list(bound.args)
            call.kwargs = bound.kwargs
        use.run = runs.for_result
        with use.running(), runs.while_running, use.learning_from_errors():
            result = yield
        return use.answer(result)

    def _arguments_to_check(self, bound: inspect.BoundArguments) -> dict[str, Any]:
        """Return the arguments by name, with `**kwargs` spread out, less those that no model has written."""
        arguments = dict(bound.arguments)
        arguments |= arguments.pop(_name_of_kwargs(bound), {})
        first_parameter = next(iter(self.signature.parameters), None)
        instance = first_parameter if first_parameter in ("self", "cls") else None
        return {
            name: value
            for name, value in arguments.items()
            if name != instance and name not in self.ignored and not _is_injected(value)
        }


def _open_run(runtime: RuntimeCore, session: SessionCore | None = None) -> AbstractContextManager[Run]:
    """Open one step of the current run. If the runtime has no session there, use this one or `default`."""
    outer = current_run()
    agent = outer.agent if outer else "agent"
    conversation = Conversation([session]) if session else OUTSIDE_ANY_RUN
    return guarded_run([runtime], _NO_PATCHES, agent, conversation=conversation, is_part=True)


def _with_pending_calls(run: Run) -> Run:
    """Mark the run with the calls that an instrumented client has judged already, as it handed them over."""
    pending = filter(None, (session.kept.get(PendingCalls) for session in run.opened))
    return replace(run, marks=(*run.marks, *pending))


def _name_of_kwargs(bound: inspect.BoundArguments) -> str:
    """Return the name of the function's `**kwargs` parameter, or "" if it has none."""
    parameters = bound.signature.parameters.values()
    return next((each.name for each in parameters if each.kind is each.VAR_KEYWORD), "")


def _is_injected(value: object) -> bool:
    """Whether a framework has passed the value, as it does with its state or a connection."""
    kind = type(value)
    return kind.__name__ in _INJECTED_CLASSES and kind.__module__.startswith(_FRAMEWORK_MODULES)


def _put_back(bound: inspect.BoundArguments, given: dict[str, Any], checked: dict[str, Any]) -> None:
    """Replace the arguments that were `given` with the checked ones, which are in the same order."""
    kwargs = bound.arguments.get(_name_of_kwargs(bound), {})
    for name, (checked_name, value) in zip(given, checked.items(), strict=True):
        if name in kwargs:  # such an argument's name is content too, and may have been rewritten
            del kwargs[name]
            kwargs[checked_name] = value
        else:
            bound.arguments[name] = value


def write_text(
    runtime: RuntimeCore, path: str | os.PathLike[str], text: str, encoding: str, append: bool
) -> Decision:
    """Check a file's name and text, and write the checked text. If either is blocked, raise `LeakBlocked`."""
    if not isinstance(text, str):
        raise ConfigError(f"write_text takes text, not {type(text).__name__}.")
    file = Path(path)
    with _open_run(runtime) as run:
        decision = _check_file(run_for_content(run, runtime, [file.name, text]), file, text)
    if decision.action is Action.BLOCK:
        raise LeakBlocked(decision)
    str(decision.content).encode(encoding)  # if the text cannot be encoded, fail before the file is emptied
    with file.open("a" if append else "w", encoding=encoding) as opened:
        opened.write(decision.content)
    return decision


def _check_file(run: Run, file: Path, text: str) -> Decision:
    refusal = refusal_of_name(run, file.name)
    return refusal or run.check(Channel.GENERATED_FILE, text, run.agent, file.name, path=str(file))
