"""Turns one trace's spans into crossings. The same reader serves saved traces and spans as they end."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentleak_runtime.events import MODEL, USER, Channel, Event
from agentleak_runtime.spans.conventions import Span
from agentleak_runtime.spans.messages import Call, Message, messages_in, prompt_of, reply_of

_AGENT = "agent"
_SHORTEST_HAND_OFF = 8


@dataclass(slots=True, repr=False)
class Reader:
    """Each method gets a span and its ancestors, nearest first. Spans nest, and repeat what others say."""

    _opened: set[str] = field(default_factory=set)
    _covered: set[str] = field(default_factory=set)
    """Spans whose model call a span inside them has shown."""
    _tools_with_spans: set[str] = field(default_factory=set)
    _asked_for: list[tuple[str, int, Call]] = field(default_factory=list)
    """Calls in a reply, with who made them at what length of prompt. They count if no span shows them."""
    _tool_of: dict[str, str] = field(default_factory=dict)
    _said: set[int] = field(default_factory=set)
    _replies: dict[str, str] = field(default_factory=dict)
    """Each agent's latest."""
    _briefed: set[str] = field(default_factory=set)
    _last_agent: str | None = None
    _answer: tuple[str, str] | None = None
    _has_input: bool = False
    _has_output: bool = False

    def open(self, span: Span, ancestors: Sequence[Span]) -> Iterator[Event]:
        kind = span.kind
        if span.span_id in self._opened or kind in ("", "llm") or (given := span.input) is None:
            return
        self._opened.add(span.span_id)
        agent = _agent_of(span, ancestors)
        if kind in ("tool", "retriever") and not _repeats_a_tool(span, ancestors):
            self._tools_with_spans.add(span.tool)
            yield Event(Channel.TOOL_CALL, given, agent, span.tool)
        elif kind == "memory":
            yield Event(Channel.SHARED_MEMORY, given, agent, "memory")
        elif _is_outermost(span, ancestors):
            if not self._has_input:
                self._has_input = True
                yield Event(Channel.USER_INPUT, _last_said(given, "user"), USER, agent)
        elif kind == "agent" and (sender := _caller(agent, ancestors) or self._last_agent) not in (
            None,
            agent,
        ):
            self._briefed.add(agent)
            yield Event(Channel.INTER_AGENT_MESSAGE, given, str(sender), agent)

    def close(self, span: Span, ancestors: Sequence[Span]) -> Iterator[Event]:
        yield from self.open(span, ancestors)
        kind, agent = span.kind, _agent_of(span, ancestors)
        errors = [text for text in span.errors if self._is_new("error", text)] if kind else []
        if kind in ("tool", "retriever"):
            self._tools_with_spans.update([span.tool] * (span.span_id in self._opened))
            if not _repeats_a_tool(span, ancestors) and (result := span.output) is not None:
                yield Event(Channel.TOOL_RESPONSE, result, span.tool, agent)
            yield from (Event(Channel.TOOL_RESPONSE, text, span.tool, agent) for text in errors)
            return
        if kind == "llm" and span.span_id not in self._covered:
            yield from self._model_call(span, ancestors, agent)
        elif kind in ("agent", "chain") and (result := span.output) is not None:
            if _is_outermost(span, ancestors):
                self._has_output = True
                sender = self._answer[0] if self._answer and agent == _AGENT else agent
                yield Event(Channel.FINAL_OUTPUT, _last_said(result, "assistant"), sender, USER)
            elif kind == "agent" and (caller := _caller(agent, ancestors)):
                self._replies.pop(agent, None)
                yield Event(Channel.INTER_AGENT_MESSAGE, _last_said(result, "assistant"), agent, caller)
        if kind == "agent":
            self._last_agent = agent
            self._briefed.discard(agent)
        yield from (Event(Channel.LOG, text, agent, "span") for text in errors)

    def finish(self) -> Iterator[Event]:
        """At the trace's end. Where no span shows the run's result, the model's last reply stands for it."""
        yield from self._calls_without_spans(lambda caller, length: True)
        if self._answer and not self._has_output:
            yield Event(Channel.FINAL_OUTPUT, self._answer[1], self._answer[0], USER)
        self._answer, self._has_input, self._has_output = None, False, False

    def _model_call(self, span: Span, ancestors: Sequence[Span], agent: str) -> Iterator[Event]:
        prompt, reply = prompt_of(span), reply_of(span)
        if prompt or reply:
            self._covered.update(each.span_id for each in ancestors)
        self._tool_of.update((call.id, call.tool) for message in (*prompt, *reply) for call in message.calls)
        typed = [message.text for message in prompt if message.role == "user" and message.text]
        # After a tool has run, a template may have put its result into the user's message.
        if typed and not self._has_input and not self._tools_with_spans:
            yield Event(Channel.USER_INPUT, typed[-1], USER, agent)
        self._has_input |= bool(prompt)
        yield from self._calls_without_spans(lambda caller, length: caller == agent and length != len(prompt))
        yield from self._results_without_spans(prompt, agent)
        for sender, text in self._replies.items() if agent not in self._briefed else ():
            is_handed = sender != agent and any(text in message.text for message in prompt)
            if is_handed and self._is_new(agent, text):
                yield Event(Channel.INTER_AGENT_MESSAGE, text, sender, agent)
        if prompt:
            yield Event(
                Channel.MODEL_INPUT, [part for message in prompt for part in message.content], agent, MODEL
            )
        self._asked_for += [(agent, len(prompt), call) for message in reply for call in message.calls]
        if text := "\n".join(message.text for message in reply if message.text):
            self._answer = agent, text
            self._replies.update({agent: text.strip()} if len(text) >= _SHORTEST_HAND_OFF else {})

    def _results_without_spans(self, prompt: list[Message], agent: str) -> Iterator[Event]:
        for result in (result for message in prompt for result in message.results):
            tool = result.tool or self._tool_of.get(result.id) or "unknown"
            has_a_span = tool in self._tools_with_spans or (tool == "unknown" and self._tools_with_spans)
            if not has_a_span and self._is_new(result.id, str(result.arguments)):
                yield Event(Channel.TOOL_RESPONSE, result.arguments, tool, agent)

    def _calls_without_spans(self, is_over: Callable[[str, int], bool]) -> Iterator[Event]:
        asked, self._asked_for = self._asked_for, []
        for agent, length, call in asked:
            if not is_over(agent, length):
                self._asked_for.append((agent, length, call))
            elif call.tool not in self._tools_with_spans and self._is_new(
                call.id, call.tool, str(call.arguments)
            ):
                yield Event(Channel.TOOL_CALL, call.arguments, agent, call.tool)

    def _is_new(self, *said: str) -> bool:
        is_new = hash(said) not in self._said
        self._said.add(hash(said))
        return is_new


def crossings_of(spans: list[Span], reader: Reader) -> Iterator[Event]:
    """Of a whole trace, in the order of time."""
    by_id = {span.span_id: span for span in spans}

    def ancestors_of(span: Span) -> list[Span]:
        found: dict[str, Span] = {}
        while (parent := by_id.get(span.parent_id)) and parent.span_id not in found:
            span = found[parent.span_id] = parent
        return list(found.values())

    lines = [(span, ancestors_of(span)) for span in spans if span.kind]
    # At one instant, what has begun earlier ends, then parents open before children, which close first.
    moments = [((span.start, 1, len(above)), reader.open, span, above) for span, above in lines]
    moments += [
        ((max(s.start, s.end), 0 if s.end > s.start else 2, -len(above)), reader.close, s, above)
        for s, above in lines
    ]
    for _, step, span, above in sorted(moments, key=lambda moment: moment[0]):
        yield from step(span, above)
    yield from reader.finish()


def _agent_of(span: Span, ancestors: Sequence[Span]) -> str:
    return next((name for each in (span, *ancestors) if (name := each.agent)), _AGENT)


def _caller(agent: str, ancestors: Sequence[Span]) -> str | None:
    names = (each.agent for each in ancestors if each.kind in ("agent", "tool"))
    return next((name for name in names if name and name != agent), None)


def _is_outermost(span: Span, ancestors: Sequence[Span]) -> bool:
    """A chain whose parent is missing from the trace may be any step of a larger one."""
    if any(
        each.kind in ("tool", "llm") or (each.kind and (each.kind == "chain" or each.input or each.output))
        for each in ancestors
    ):
        return False
    return span.kind == "agent" or (span.kind == "chain" and bool(ancestors or not span.parent_id))


def _repeats_a_tool(span: Span, ancestors: Sequence[Span]) -> bool:
    return any(
        each.kind == span.kind and each.tool == span.tool and each.input is not None for each in ancestors
    )


def _last_said(value: Any, role: str) -> Any:
    """A run's input and result often come with the whole conversation, which is no part of them."""
    if isinstance(value, dict) and isinstance(value.get("raw"), str) and "tasks_output" in value:
        return value["raw"]
    history = value.get("messages") if isinstance(value, dict) else value
    if (
        not isinstance(history, list)
        or not history
        or not (history is not value or _is_a_message(history[0]))
    ):
        return value
    messages = messages_in(history, role)
    last = next((m.text for m in reversed(messages) if m.role == role and m.text), history[-1])
    rest = {key: item for key, item in value.items() if key != "messages"} if isinstance(value, dict) else {}
    return rest | {"message": last} if rest else last


def _is_a_message(item: Any) -> bool:
    return isinstance(item, dict) and "role" in item
