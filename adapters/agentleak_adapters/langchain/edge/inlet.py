"""What goes into a chain or graph."""

from dataclasses import replace
from functools import partial
from typing import Any

from agentleak_adapters.kit.payloads import field_of
from agentleak_adapters.langchain.content.memo import Memo, content_of
from agentleak_adapters.langchain.content.messages import instructions_in, spec_of
from agentleak_adapters.langchain.content.parts import Part, Parts
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.instrument.runs.streams import RunStream, open_stream
from agentleak_runtime.model.events import USER, Channel


def checked_input(run: Run, given: Any, *, is_state: bool = False) -> Any:
    parts = Parts(given, is_state=is_state)
    check_input_parts(run, parts.items)
    return parts.rebuilt()


def check_input_parts(run: Run, parts: list[Part]) -> None:
    # What the user did not type must not get the user's allowances.
    history = [part for part in parts if part.role not in (None, "human")]
    if run.opened:
        learn_messages(run, history)
    callers = run.without(run.opened)
    if not (run.invocation.outside and callers.sessions):
        Memo().judge(run, [part for part in parts if part not in history], Edge(run).check_input)
        return
    # An agent inherits its caller's state along with its task. A value in there must not cost it the task.
    has_a_task = any(part.role for part in parts)
    inherited = [part for part in parts if has_a_task and not part.is_refusable]
    Memo().judge(run, [part for part in parts if part not in inherited], Edge(run).check_input)
    sender = replace(callers, agent=run.invocation.caller)
    Memo().judge(run, inherited, partial(sender.redact, Channel.INTER_AGENT_MESSAGE, target=run.agent))
    for part in inherited:
        part.narrow_to(spec_of(part.value))
    Memo().judge(run, inherited, Edge(run.newcomers).check_input)


def learn_messages(run: Run, parts: list[Part]) -> None:
    for part in parts:
        if part.role == "human":
            run.learn(part.said.content, USER, Channel.USER_INPUT)
        elif part.role == "system":
            run.learn_instructions(instructions_in([[part.value]]))
        elif part.role != "ai":  # a model says nothing new
            name = field_of(part.value, "name") if part.role == "tool" else None
            run.learn(part.said.content if part.role else content_of([part]), name or "history")


class Inlet:
    """An input that comes in chunks."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._text: RunStream | None = None

    def feed(self, item: Any) -> list[Any]:
        if not isinstance(item, str):
            return [checked_input(self._run, item)]
        self._text = self._text or open_stream(self._run, Channel.USER_INPUT, USER, self._run.agent)
        return [safe] if (safe := self._text.feed(item)) or not item else []

    def close(self) -> list[Any]:
        return [rest] if self._text and (rest := self._text.close()) else []
