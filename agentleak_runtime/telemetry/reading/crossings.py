"""Turns one trace's spans into crossings. The same reader serves saved traces and spans as they end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from agentleak_runtime.model.events import MODEL, USER, Channel, Event, Handling
from agentleak_runtime.model.instructions import as_instructions
from agentleak_runtime.telemetry.reading.conventions import Span
from agentleak_runtime.telemetry.reading.messages import Message, messages_in, prompt_of, reply_of
from agentleak_runtime.telemetry.reading.tools import ToolCalls

_UNNAMED_AGENT = "agent"
# A shorter reply could turn up in another agent's prompt by chance.
_SHORTEST_HAND_OFF = 8
DEEPEST = 100
"""How many ancestors of a span are looked at."""


class _Output(NamedTuple):
    agent: str
    content: Any


@dataclass(slots=True, repr=False)
class SpanReader:
    """It reads one trace. Spans nest and repeat each other, so it remembers what it has yielded already.

    A method's `ancestors` are those of its span, nearest first.
    """

    _opened: set[str] = field(default_factory=set)
    _seen: set[int] = field(default_factory=set)
    """The hashes of the errors and hand-offs so far."""
    _tools: ToolCalls = field(default_factory=ToolCalls)
    _agents_inside: dict[str, dict[str, None]] = field(default_factory=dict)
    """By a span's id, the agents that have called a model somewhere inside that span."""
    _replies: dict[str, str] = field(default_factory=dict)
    """Each agent's latest reply from its model, which may be handed to another agent."""
    _briefed: set[str] = field(default_factory=set)
    """The running agents whose input a span has shown, so that their prompts need no search for it."""
    _last_agent: str | None = None
    _node_output: _Output | None = None
    """What a graph's latest node wrote."""
    _last_reply: _Output | None = None
    """The latest text from any agent's model."""
    _awaits_the_user: bool = False
    """Whether the latest model call asked for no tool, and no tool has run since."""
    _input_from: Literal["span", "prompt"] | None = None
    """Where the user's input was read. None until it has been."""
    _has_output: bool = False

    def open(self, span: Span, ancestors: Sequence[Span]) -> Iterator[Event]:
        """Yield the crossing that a span's input stands for. A second call for a span yields nothing."""
        kind = span.kind
        if span.span_id in self._opened or kind in ("", "llm") or span.input is None:
            return
        self._opened.add(span.span_id)
        agent = _agent_of(span, ancestors)
        if kind in ("tool", "retriever"):
            if not _repeats_a_tool(span, ancestors):
                self._tools.note_span(span.tool)
                self._awaits_the_user = False
                yield Event(Channel.TOOL_CALL, span.input, agent, span.tool)
        elif kind == "memory":
            yield Event(Channel.SHARED_MEMORY, span.input, agent, "memory")
        elif self._input_from is None and not self._tools.have_run:
            # This is the outermost span or, if that shows no input, its first step.
            self._input_from = "span"
            yield Event(Channel.USER_INPUT, _last_said(span.input, "user"), USER, agent)
        else:
            yield from self._hand_off_to(span, ancestors, agent)

    def close(self, span: Span, ancestors: Sequence[Span]) -> Iterator[Event]:
        """Yield the crossings that a span's output and errors stand for, after any that `open` has not."""
        yield from self.open(span, ancestors)
        if tool := span.refused_tool:
            self._tools.note_refusal(tool)
        errors = [text for text in span.errors if self._is_new("error", text)]
        kind, agent = span.kind, _agent_of(span, ancestors)
        inside = self._agents_inside.pop(span.span_id, {})
        if kind in ("tool", "retriever"):
            yield from self._tool_result(span, ancestors, agent, list(inside))
            yield from (Event(Channel.TOOL_RESPONSE, text, span.tool, agent) for text in errors)
            return
        if kind == "llm" and not inside:
            yield from self._model_call(span, ancestors, agent)
        elif kind in ("agent", "chain") and span.output is not None:
            yield from self._step_result(span, ancestors, agent)
        if kind == "agent" or span.is_a_node:
            self._last_agent = agent
            self._briefed.discard(agent)
        yield from (Event(Channel.LOG, text, agent, "span") for text in errors)

    def finish(self) -> Iterator[Event]:
        """End the trace. Where no span has shown the run's result, the model's last reply stands for it."""
        yield from self._tools.finish()
        if self._last_reply and not self._has_output:
            yield Event(Channel.FINAL_OUTPUT, self._last_reply.content, self._last_reply.agent, USER)
        self._last_reply = self._input_from = self._node_output = self._last_agent = None
        self._has_output = self._awaits_the_user = self._tools.have_run = False

    def _hand_off_to(self, span: Span, ancestors: Sequence[Span], agent: str) -> Iterator[Event]:
        """Yield what another agent, or a graph's previous node, has given this span's agent."""
        if span.kind == "agent":
            caller = _caller(span, agent, ancestors)
            sender = caller or self._last_agent
            if sender and (caller or sender != agent):
                self._briefed.add(agent)
                yield Event(Channel.INTER_AGENT_MESSAGE, span.input, sender, agent)
        elif span.is_a_node and (previous := self._node_output) and previous.agent != agent:
            self._briefed.add(agent)
            yield Event(Channel.INTER_AGENT_MESSAGE, previous.content, previous.agent, agent)

    def _tool_result(
        self, span: Span, ancestors: Sequence[Span], agent: str, agents_inside: list[str]
    ) -> Iterator[Event]:
        if span.output is None or _repeats_a_tool(span, ancestors):
            return
        for other in agents_inside:
            if other != agent and other in self._replies:  # The tool ran an agent, and no span has shown it.
                yield Event(Channel.INTER_AGENT_MESSAGE, span.input, agent, other)
                yield Event(Channel.INTER_AGENT_MESSAGE, self._replies.pop(other), other, agent)
        yield Event(Channel.TOOL_RESPONSE, span.output, span.tool, agent)

    def _step_result(self, span: Span, ancestors: Sequence[Span], agent: str) -> Iterator[Event]:
        """Yield the output of an agent or a chain."""
        if _is_outermost(span, ancestors):
            self._has_output = True
            sender = self._last_reply.agent if self._last_reply and agent == _UNNAMED_AGENT else agent
            yield Event(Channel.FINAL_OUTPUT, _last_said(span.output, "assistant"), sender, USER)
        elif span.kind == "agent" and (caller := _caller(span, agent, ancestors)):
            self._replies.pop(agent, None)
            yield Event(Channel.INTER_AGENT_MESSAGE, _last_said(span.output, "assistant"), agent, caller)
        elif isinstance(span.output, dict):  # The step's own code may have fetched a record.
            state, source = _without_messages(span.output), span.agent or span.name
            yield Event(Channel.TOOL_RESPONSE, state, source, agent, handling=Handling.LEARN_ONLY)
            if span.is_a_node:
                self._node_output = _Output(agent, _last_said(span.output, "assistant"))

    def _model_call(self, span: Span, ancestors: Sequence[Span], agent: str) -> Iterator[Event]:
        prompt, reply = prompt_of(span), reply_of(span)
        if prompt or reply:
            for ancestor in ancestors:
                self._agents_inside.setdefault(ancestor.span_id, {})[agent] = None
        yield from self._user_input_in(prompt, agent)
        yield from self._tools.read_prompt(prompt, agent)
        if agent not in self._briefed:
            yield from self._hand_offs_in(prompt, agent)
        if prompt:
            content = [part for message in prompt for part in message.content]
            instructions = as_instructions(message.text for message in prompt if message.role == "system")
            yield Event(Channel.MODEL_INPUT, content, agent, MODEL, instructions=instructions)
        self._tools.read_reply(reply, agent, len(prompt))
        self._note_reply(reply, agent)

    def _user_input_in(self, prompt: list[Message], agent: str) -> Iterator[Event]:
        """Yield what the user typed, in a trace where only the prompts show it."""
        typed = [message.text for message in prompt if message.role == "user" and message.text]
        if typed and self._last_reply and self._starts_a_turn(prompt, typed[-1], agent):
            yield Event(Channel.FINAL_OUTPUT, self._last_reply.content, agent, USER)
            yield Event(Channel.USER_INPUT, typed[-1], USER, agent)
        # After a tool has run, a template may have put its result into the user's message.
        elif typed and self._input_from is None and not self._tools.have_run:
            yield Event(Channel.USER_INPUT, typed[-1], USER, agent)
        if prompt and self._input_from is None:
            self._input_from = "prompt"

    def _starts_a_turn(self, prompt: list[Message], typed: str, agent: str) -> bool:
        """Whether the prompt ends with this agent's last reply, and the user's answer to it."""
        reply = self._last_reply
        if not (self._input_from == "prompt" and self._awaits_the_user and reply and reply.agent == agent):
            return False
        ending = [(message.role, message.text) for message in prompt[-2:]]
        return ending == [("assistant", reply.content), ("user", typed)]

    def _hand_offs_in(self, prompt: list[Message], agent: str) -> Iterator[Event]:
        """Yield the replies of other agents that this prompt quotes."""
        for sender, text in self._replies.items():
            is_quoted = sender != agent and any(text in message.text for message in prompt)
            if is_quoted and self._is_new(agent, text):
                yield Event(Channel.INTER_AGENT_MESSAGE, text, sender, agent)

    def _note_reply(self, reply: list[Message], agent: str) -> None:
        self._awaits_the_user = not any(message.calls for message in reply)
        if text := "\n".join(message.text for message in reply if message.text):
            self._last_reply = _Output(agent, text)
            if len(text) >= _SHORTEST_HAND_OFF:
                self._replies[agent] = text.strip()

    def _is_new(self, *parts: str) -> bool:
        key = hash(parts)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def crossings_of(spans: list[Span], reader: SpanReader) -> Iterator[Event]:
    """Yield the crossings of a whole trace, in the order of time."""
    by_id = {span.span_id: span for span in spans}
    relevant = [
        (span, _ancestors_of(span, by_id)) for span in spans if span.kind or span.errors or span.refused_tool
    ]
    tops = [span for span, ancestors in relevant if span.kind and not any(each.kind for each in ancestors)]
    if len(tops) == 1 and tops[0].parent_id not in by_id:  # Its parent is in another service.
        tops[0].parent_id = ""
    steps = []
    for span, ancestors in relevant:
        steps.append((_opening_order(span, len(ancestors)), reader.open, span, ancestors))
        steps.append((_closing_order(span, len(ancestors)), reader.close, span, ancestors))
    for _, read, span, ancestors in sorted(steps, key=lambda step: step[0]):
        yield from read(span, ancestors)
    yield from reader.finish()


def _opening_order(span: Span, depth: int) -> tuple[int, int, int]:
    """Return the sort key of a span's start. At the same instant, parents open before their children."""
    return span.start, 1, depth


def _closing_order(span: Span, depth: int) -> tuple[int, int, int]:
    """Return the sort key of a span's end. At the same instant, children close before their parents.

    A span that began earlier closes before any opens at that instant. One that took no time closes after.
    """
    if span.end > span.start:
        return span.end, 0, -depth
    return span.start, 2, -depth


def _ancestors_of(span: Span, by_id: dict[str, Span]) -> list[Span]:
    found: dict[str, Span] = {}
    while (parent := by_id.get(span.parent_id)) and parent.span_id not in found and len(found) < DEEPEST:
        span = found[parent.span_id] = parent
    return list(found.values())


def _agent_of(span: Span, ancestors: Sequence[Span]) -> str:
    return next((name for each in (span, *ancestors) if (name := each.agent)), _UNNAMED_AGENT)


def _caller(span: Span, agent: str, ancestors: Sequence[Span]) -> str | None:
    """Return the agent that started this agent's span, if any.

    Two instrumentors may each make a span for one run of an agent. So an enclosing span of the same agent
    only counts if it has another input, or if there is a tool between the two.
    """
    for number, each in enumerate(ancestors):
        if each.kind == "tool":
            return _agent_of(each, ancestors[number + 1 :])
        if each.kind == "agent" and (each.agent or _UNNAMED_AGENT) != agent:
            return each.agent or _UNNAMED_AGENT
        if each.kind == "agent" and each.input not in (None, span.input):
            return agent
    return None


def _is_outermost(span: Span, ancestors: Sequence[Span]) -> bool:
    """Whether a span is the whole run. A chain whose parent is missing may be any step of a larger one."""
    for each in ancestors:
        if (
            each.is_unfinished
            or each.kind in ("tool", "llm", "chain")
            or (each.kind and (each.input or each.output))
        ):
            return False
    return span.kind == "agent" or (span.kind == "chain" and bool(ancestors or not span.parent_id))


def _repeats_a_tool(span: Span, ancestors: Sequence[Span]) -> bool:
    """Whether an enclosing span, from another instrumentor, is of the same tool call."""
    return any(
        each.kind == span.kind and each.tool == span.tool and each.input == span.input for each in ancestors
    )


def _last_said(value: Any, role: str) -> Any:
    """Return a run's input or result without the rest of the conversation, which often comes with it."""
    if isinstance(value, list) and value and isinstance(value[0], dict) and "role" in value[0]:
        return _last_text(value, role)
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("raw"), str) and "tasks_output" in value:  # This is a CrewAI crew's output.
        return value["raw"]
    history = value.get("messages")
    if not (isinstance(history, list) and history):
        return value
    last, rest = _last_text(history, role), _without_messages(value)
    return rest | {"message": last} if rest else last


def _last_text(history: list[Any], role: str) -> Any:
    """Return the text of the last message in this role, or else the last item as it is."""
    for message in reversed(messages_in(history, role)):
        if message.role == role and message.text:
            return message.text
    return history[-1]


def _without_messages(state: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if key != "messages"}
