"""A `CodeActAgent`'s code calls the agent's functions directly, through the application's executor.

While the code runs, each function is replaced by a guarded one in the places where the executor keeps it.
"""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from types import CellType
from typing import Any

import wrapt
from llama_index.core.agent.workflow import CodeActAgent

from agentleak_adapters.kit.hooks import Call, Steps, hook, in_current_run
from agentleak_adapters.kit.model_code import running_model_code
from agentleak_adapters.kit.model_code.callers import if_from_model_code
from agentleak_adapters.kit.model_code.web import refuse_in_code
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.tools import ToolUse
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.support import locks

_MAX_DEPTH = 3  # the executor's attributes, a dictionary among them, and one within that

Place = tuple[Any, Any]
"""A dictionary and a key, or a closure's cell and None."""
_USERS: Counter[tuple[int, Any]] = Counter()
"""How many runs need the guarded function in each place. Concurrent runs may share an executor."""
_LOCK = locks.lock()


class _Guarded(wrapt.FunctionWrapper):  # type: ignore[type-arg]
    """A function whose calls from a model's code are judged as a tool's."""


def note_functions(run: Run, agent: Any, tools: Any) -> None:
    """Keeps the functions of an agent's step, which a retriever may have chosen, for its code."""
    if isinstance(agent, CodeActAgent):
        run.invocation.held[CodeActAgent, run.agent] = agent.code_execute_fn, agent._get_tool_fns(tools)


def open_code(call: Call) -> AbstractContextManager[Run] | None:
    """The opener for a tool's call, if the tool is a `CodeActAgent`'s executor."""
    run = current_run()
    is_code = (
        run and call.instance.metadata.name == "execute" and (CodeActAgent, run.agent) in run.invocation.held
    )
    return in_current_run(call) if is_code else None


def execute(run: Run, call: Call) -> Steps:
    executor, functions = run.invocation.held[CodeActAgent, run.agent]
    code, reachable = str(call.kwargs.get("code")), list(_places_in(executor))
    with ExitStack() as stack:
        for function in functions:
            places = [place for place in reachable if _holds(place, function)]
            for place in places:
                stack.enter_context(_guarded_in(place))
            if not places and re.search(rf"\b{re.escape(function.__name__)}\(", code):
                run.count_unchecked(
                    "remote_agents",
                    "a CodeActAgent's code called a function that the guard did not find in its executor",
                    "Run the code in this process, with the agent's functions in the executor's namespace",
                )
        stack.enter_context(running_model_code(run))
        return (yield)


def _places_in(executor: Any) -> Iterator[Place]:
    roots: list[Any] = []
    while isinstance(executor, partial):
        roots += [executor.keywords, *executor.args]
        executor = executor.func
    roots.append(getattr(executor, "__self__", executor))
    function = inspect.unwrap(getattr(executor, "__func__", executor))
    if inspect.isfunction(function):
        cells = [(cell, None) for cell in function.__closure__ or ()]
        names = [(function.__globals__, name) for name in list(function.__globals__)]
        yield from cells + names
        used = [place for place in names if place[1] in function.__code__.co_names]
        roots += map(_value_in, cells + used)
    for root in roots:
        yield from _places_within(root, _MAX_DEPTH)


def _places_within(holder: Any, depth: int) -> Iterator[Place]:
    namespace = holder if isinstance(holder, dict) else getattr(holder, "__dict__", None)
    if depth and isinstance(namespace, dict) and not inspect.ismodule(holder):
        for key, value in list(namespace.items()):
            yield namespace, key
            yield from _places_within(value, depth - 1)


def _value_in(place: Place) -> Any:
    holder, key = place
    try:
        return holder.cell_contents if isinstance(holder, CellType) else holder.get(key)
    except ValueError:  # an empty cell
        return None


def _put(place: Place, value: Any) -> None:
    holder, key = place
    if isinstance(holder, CellType):
        holder.cell_contents = value
    else:
        holder[key] = value


def _holds(place: Place, function: Callable[..., Any]) -> bool:
    value = _value_in(place)
    value = value.__wrapped__ if type(value) is _Guarded else value
    return value is function or (inspect.ismethod(value) and value == function)


@contextmanager
def _guarded_in(place: Place) -> Iterator[None]:
    key = id(place[0]), place[1]
    with _LOCK:
        if type(function := _value_in(place)) is not _Guarded:
            _put(place, _Guarded(function, hook(partial(_call, function), if_from_model_code)))
        _USERS[key] += 1
    try:
        yield
    finally:
        with _LOCK:
            _USERS[key] -= 1
            if not _USERS[key]:
                del _USERS[key]
                if type(guarded := _value_in(place)) is _Guarded:  # the code may have reused the name
                    _put(place, guarded.__wrapped__)


def _call(function: Callable[..., Any], run: Run, call: Call) -> Steps:
    try:
        bound = inspect.signature(function).bind(*call.args, **call.kwargs)
    except TypeError:  # the function raises the same error, and runs no line
        return (yield)

    def put(arguments: dict[str, Any]) -> None:
        bound.arguments.update(arguments)
        call.args, call.kwargs = list(bound.args), bound.kwargs

    use = ToolUse(run, function.__name__, schema=lambda: function, profile=profile_of(function))
    return (yield from use.steps(dict(bound.arguments), put, refuse_in_code))
