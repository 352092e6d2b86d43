"""What is sent to the model, and its reply when that is streamed to the caller."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from crewai.events.event_bus import crewai_event_bus
from crewai.events.types.llm_events import (
    LLMCallCompletedEvent,
    LLMCallFailedEvent,
    LLMStreamChunkEvent,
    LLMThinkingChunkEvent,
)

from agentleak_adapters.crewai.patches import PATCHES
from agentleak_adapters.crewai.tools import guarded_function
from agentleak_adapters.kit import Call, Steps, hook, setting
from agentleak_runtime.decisions import Action
from agentleak_runtime.deferred import is_streamed
from agentleak_runtime.events import MODEL, USER, Channel
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Run

_CHUNK_FRAMES = ("llm_stream_chunk", "llm_thinking_chunk")


@dataclass(slots=True, repr=False)
class _Reply:
    """The chunks of one model call."""

    llm: Any
    messages: Any = None
    chunks: list[Any] = field(default_factory=list)


_REPLY: ContextVar[_Reply | None] = ContextVar("agentleak_crewai_reply", default=None)
_RELEASING: ContextVar[bool] = ContextVar("agentleak_crewai_releasing", default=False)


def _call(run: Run, call: Call) -> Steps:
    outer, messages = _REPLY.get(), call.get(0, "messages")
    if outer is None or outer.messages is not messages:  # else an override is passing them to `super()`
        decision = run.check(Channel.MODEL_INPUT, messages, run.agent, MODEL)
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
    """A value can straddle chunks, so an enforced run holds a reply back until it is whole."""
    event, reply = call.get(1, "event"), _REPLY.get()
    if isinstance(event, LLMStreamChunkEvent | LLMThinkingChunkEvent) and not _RELEASING.get():
        if reply:
            reply.chunks.append(event)
        else:  # from a thread of the model's own: no more of the reply can be seen from here
            _release(run, _Reply(call.get(0, "source"), chunks=[event]))
        return None if run.enforcing else (yield)
    if reply and isinstance(event, LLMCallCompletedEvent | LLMCallFailedEvent):
        _release(run, reply)
    return (yield)


def _release(run: Run, reply: _Reply) -> None:
    parts: dict[object, list[Any]] = {}
    for chunk in reply.chunks:
        tool_call = getattr(chunk, "tool_call", None)
        parts.setdefault((chunk.type, tool_call and tool_call.index), []).append(chunk)
    reply.chunks.clear()
    for chunks in parts.values():
        whole = _checked_chunk(run, chunks[-1], "".join(chunk.chunk for chunk in chunks))
        if run.enforcing:
            with setting(_RELEASING, True):
                crewai_event_bus.emit(reply.llm, whole)


def _checked_chunk(run: Run, last: Any, text: str) -> Any:
    # With no caller reading the stream, only the application's own listeners can get the chunks.
    streamed, tool_call = is_streamed(), getattr(last, "tool_call", None)
    if tool_call is None and streamed:
        decision = run.check(Channel.FINAL_OUTPUT, text, run.agent, USER)
        return last.model_copy(update={"chunk": run.value(decision, text)})
    if tool_call is None:
        return last.model_copy(
            update={"chunk": run.redact(Channel.FINAL_OUTPUT, text, USER, recorded=False).content}
        )
    # A preview of a tool's arguments. The call itself is judged when it is made.
    arguments = run.redact(
        Channel.FINAL_OUTPUT, tool_call.function.arguments or text, USER, recorded=streamed
    ).content
    function = last.tool_call.function.model_copy(update={"arguments": arguments})
    return last.model_copy(
        update={"chunk": arguments, "tool_call": last.tool_call.model_copy(update={"function": function})}
    )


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


def _new_subclass(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Providers are imported on first use, which may be in the middle of a run."""
    result = wrapped(*args, **kwargs)
    PATCHES.cover_new_subclasses()
    return result


_LLM = "crewai.llms.base_llm:BaseLLM"

HOOKS = [
    Hook(f"{_LLM}.call", hook(_call), subclasses=True),
    Hook(f"{_LLM}.acall", hook(_call), subclasses=True),
    Hook(f"{_LLM}.__init_subclass__", _new_subclass),
    Hook("crewai.utilities.internal_instructor:InternalInstructor.to_pydantic", hook(_convert)),
    Hook("crewai.events.event_bus:CrewAIEventsBus.emit", hook(_emit)),
    Hook("crewai.utilities.streaming:stream_frame_from_event", hook(_frame)),
]
