"""What every adapter needs: one way to write a hook for both sync and async functions.

A hook is a generator. It looks at the call, yields once to let the function run, and returns the
result. Returning without yielding skips the function.
"""

import inspect
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from agentleak_runtime.decisions import Action
from agentleak_runtime.errors import LeakBlocked
from agentleak_runtime.patching import Wrapper
from agentleak_runtime.runs import Run, current_run

T = TypeVar("T")
Steps = Generator[None, Any, Any]
Handler = Callable[[Run, "Call"], Steps]


@dataclass(slots=True, repr=False)
class Call:
    instance: Any
    args: list[Any]
    kwargs: dict[str, Any]

    def get(self, position: int, name: str) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name)

    def set(self, position: int, name: str, value: Any) -> None:
        if position < len(self.args):
            self.args[position] = value
        elif value is not self.kwargs.get(name):
            self.kwargs[name] = value


Opener = Callable[[Call], AbstractContextManager[Run] | None]
"""Gives the run that a call belongs to, or None if the call is not ours to guard."""


def _within_current_run(call: Call) -> AbstractContextManager[Run] | None:
    run = current_run()
    return nullcontext(run) if run else None


def hook(handler: Handler, opener: Opener = _within_current_run) -> Wrapper:
    def wrapper(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = Call(instance, list(args), dict(kwargs))
        # Opened here, not at the first await, since a coroutine may be awaited in another context.
        if (scope := opener(call)) is None:
            return wrapped(*args, **kwargs)
        drive = _drive_async if inspect.iscoroutinefunction(wrapped) else _drive
        return drive(wrapped, call, handler, scope)

    return wrapper


def _drive(wrapped: Any, call: Call, handler: Handler, scope: AbstractContextManager[Run]) -> Any:
    with scope as run:
        turn = _Turn(run, handler(run, call))
        if turn.wants_the_call():
            try:
                result = wrapped(*call.args, **call.kwargs)
            except BaseException as error:
                turn.raised(error)
            else:
                turn.returned(result)
        return turn.result


async def _drive_async(wrapped: Any, call: Call, handler: Handler, scope: AbstractContextManager[Run]) -> Any:
    with scope as run:
        turn = _Turn(run, handler(run, call))
        if turn.wants_the_call():
            try:
                result = await wrapped(*call.args, **call.kwargs)
            except BaseException as error:
                turn.raised(error)
            else:
                turn.returned(result)
        return turn.result


class Deliberate(Exception):
    """Carries an exception that a hook means to raise, as opposed to one that shows it failed."""


class _Turn:
    """Steps one hook. A fault in the hook itself stops an enforced run, and lets an observed one go on."""

    def __init__(self, run: Run, steps: Steps) -> None:
        self.run, self.steps = run, steps
        self.result: Any = None
        self.has_failed = False

    def wants_the_call(self) -> bool:
        return self._resume(lambda: next(self.steps))

    def returned(self, result: Any) -> None:
        self.result = result
        if not self.has_failed:
            self._resume(lambda: self.steps.send(result))

    def raised(self, error: BaseException) -> None:
        if self.has_failed or isinstance(error, StopIteration):  # a generator would make that a RuntimeError
            self.steps.close()
            raise error
        if self._resume(lambda: self.steps.throw(error), error):
            raise error

    def _resume(self, step: Callable[[], object], passing: BaseException | None = None) -> bool:
        """False once the hook has returned a result."""
        try:
            step()
        except StopIteration as stop:
            self.result = stop.value
            return False
        except Deliberate as carrier:
            raise carrier.args[0] from None
        except Exception as error:
            if error is passing or isinstance(error, LeakBlocked):
                raise
            self.has_failed = True
            self.run.unchecked(error)
        return True


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def swapped(target: object, attributes: Mapping[str, Any]) -> Iterator[None]:
    """Gives an object of the application's other attributes, for as long as the framework reads them."""
    before = {
        name: getattr(target, name) for name, new in attributes.items() if getattr(target, name) is not new
    }
    try:
        for name in before:
            setattr(target, name, attributes[name])
        yield
    finally:
        for name, old in before.items():
            setattr(target, name, old)


def check_input(run: Run, call: Call, position: int, name: str) -> None:
    """Judges a run's input and rewrites the call. In a mapping, blocked text becomes the refusal."""
    if not (given := call.get(position, name)):
        return
    decision = run.check_input(given)
    places = {finding.argument for finding in decision.findings if finding.violation}
    refusable = isinstance(given, Mapping) and places and all(isinstance(given.get(p), str) for p in places)
    if decision.action is Action.BLOCK and refusable:
        given = {**given, **dict.fromkeys(places, decision.reason)}
        if len(run.sessions) == 1:
            call.set(position, name, given)
            return
        decision = run.check_input(given)  # the other sessions have yet to have their say
    call.set(position, name, run.value(decision, given))
