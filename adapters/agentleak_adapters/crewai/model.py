"""What is sent to the model, and its reply when that is streamed to the caller."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

from crewai.events.event_bus import crewai_event_bus
from crewai.events.types.llm_events import (
    LLMCallCompletedEvent,
    LLMCallFailedEvent,
    LLMStreamChunkEvent,
    LLMThinkingChunkEvent,
)

from agentleak_adapters.crewai.tools import guarded_function
from agentleak_adapters.kit.hooks import Call, Steps, hook, setting
from agentleak_adapters.kit.payloads import ALL, Payloads, all_but
from agentleak_adapters.kit.schemas import names_of
from agentleak_runtime.decisions import Action
from agentleak_runtime.deferred import is_streamed
from agentleak_runtime.events import MODEL, USER, Channel
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Run, RunStream

# A provider matches a result to its call by these ids, and refuses any other form of them.
_MESSAGE = all_but(
    "role", "name", "tool_call_id", "cache_breakpoint", tool_calls={"function": {"arguments": ALL}}
)
_CHUNK_FRAMES = ("llm_stream_chunk", "llm_thinking_chunk")


@dataclass(slots=True, repr=False)
class _Reply:
    """The chunks of one model call."""

    llm: Any
    messages: Any = None
    texts: dict[str, tuple[RunStream, Any]] = field(default_factory=dict)
    """The answer and the thinking, each with its latest chunk."""
    previews: dict[int, list[Any]] = field(default_factory=dict)
    """The chunks of each tool call. They are JSON, and so are held to their end."""


_REPLY: ContextVar[_Reply | None] = ContextVar("agentleak_crewai_reply", default=None)
_RELEASING: ContextVar[bool] = ContextVar("agentleak_crewai_releasing", default=False)


def _call(run: Run, call: Call) -> Steps:
    outer, messages = _REPLY.get(), call.get(0, "messages")
    if outer is None or outer.messages is not messages:  # else an override is passing them to `super()`
        run.offer(names_of(call.get(1, "tools")))
        check = partial(run.check, Channel.MODEL_INPUT, source=run.agent, target=MODEL)
        decision = Payloads(messages, _MESSAGE).judged(check, as_list=True)
        if decision.action is Action.BLOCK:
            return run.value(decision, call.get(6, "response_model") or "")
        call.set(0, "messages", messages := decision.content)
        if functions := call.get(3, "available_functions"):
            call.set(
                3, "available_functions", {name: guarded_function(name, f) for name, f in functions.items()}
            )
    reply = _Reply(call.instance, messages)
    with setting(_REPLY, reply):
        result = yield
    _release(run, reply)
    return result


def _emit(run: Run, call: Call) -> Steps:
    event, reply = call.get(1, "event"), _REPLY.get()
    if isinstance(event, LLMStreamChunkEvent | LLMThinkingChunkEvent) and not _RELEASING.get():
        own = reply or _Reply(call.get(0, "source"))
        _take(run, own, event)
        if reply is None:  # from a thread of the model's own: no more of the reply can be seen from here
            _release(run, own)
        return None if run.enforcing else (yield)
    if reply and isinstance(event, LLMCallCompletedEvent | LLMCallFailedEvent):
        _release(run, reply)
    return (yield)


def _take(run: Run, reply: _Reply, event: Any) -> None:
    if tool_call := getattr(event, "tool_call", None):
        reply.previews.setdefault(tool_call.index, []).append(event)
        return
    if event.type not in reply.texts:
        _release(run, reply, previews=False)  # the thinking ends before the answer begins
        # With no caller reading the stream, only the application's own listeners can get the chunks.
        streamed = is_streamed()
        stream = run.stream(Channel.FINAL_OUTPUT, run.agent, USER, refusable=streamed, recorded=streamed)
    else:
        stream = reply.texts[event.type][0]
    reply.texts[event.type] = stream, event
    _send(run, reply, event, chunk=stream.feed(event.chunk))


def _release(run: Run, reply: _Reply, *, previews: bool = True) -> None:
    while reply.texts:
        stream, last = reply.texts.popitem()[1]
        _send(run, reply, last, chunk=stream.close())
    while previews and reply.previews:
        chunks = reply.previews.pop(next(iter(reply.previews)))
        last = chunks[-1].tool_call
        text = last.function.arguments or "".join(chunk.chunk for chunk in chunks)
        # The call itself is judged when it is made.
        arguments = run.redact(Channel.FINAL_OUTPUT, text, USER, recorded=is_streamed()).content
        function = last.function.model_copy(update={"arguments": arguments})
        _send(
            run, reply, chunks[-1], chunk=arguments, tool_call=last.model_copy(update={"function": function})
        )


def _send(run: Run, reply: _Reply, like: Any, **fields: Any) -> None:
    if run.enforcing and any(fields.values()):
        with setting(_RELEASING, True):
            crewai_event_bus.emit(reply.llm, like.model_copy(update={**fields, "event_id": str(uuid4())}))


def _frame(run: Run, call: Call) -> Steps:
    """A streamed Flow hands its caller every event: prompts, tool results and state."""
    frame = yield
    if frame.type in _CHUNK_FRAMES:
        return frame
    run.learn(frame.data.get("state"), "state")
    decision = run.redact(Channel.FINAL_OUTPUT, frame.data, USER)
    data = {"error": decision.content} if decision.error and run.enforcing else decision.content
    return frame if data is frame.data else frame.model_copy(update={"data": data})


def _convert(run: Run, call: Call) -> Steps:
    """The converter for structured output calls the provider by itself."""
    converter = call.instance
    if _REPLY.get() is None:
        converter.content = run.value(
            run.check(Channel.MODEL_INPUT, converter.content, run.agent, MODEL), None
        )
    return (yield)


_LLM = "crewai.llms.base_llm:BaseLLM"

HOOKS = [
    Hook(f"{_LLM}.call", hook(_call), subclasses=True),
    Hook(f"{_LLM}.acall", hook(_call), subclasses=True),
    Hook("crewai.utilities.internal_instructor:InternalInstructor.to_pydantic", hook(_convert)),
    Hook("crewai.events.event_bus:CrewAIEventsBus.emit", hook(_emit)),
    Hook("crewai.utilities.streaming:stream_frame_from_event", hook(_frame)),
]
