"""Pydantic AI. Every run goes through `Agent.iter`, which is given a capability of ours."""

from collections.abc import AsyncIterable, AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic_ai import ModelRetry, messages
from pydantic_ai.agent import Agent, WrapperAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.capabilities.abstract import leaf_capabilities

from agentleak_adapters.kit import (
    ALL,
    Call,
    Hook,
    Outlet,
    Run,
    Steps,
    ToolUse,
    admit,
    checked_prompt,
    handed_back,
    hook,
    only,
    outermost,
    patches_for,
    received,
    starting,
    with_fields,
)
from agentleak_adapters.kit.hooks import stepper
from agentleak_adapters.kit.outlets import through
from agentleak_adapters.kit.payloads import Spec, field_of
from agentleak_adapters.kit.prompts import Dialect, relearn
from agentleak_adapters.kit.spans import span_hooks
from agentleak_adapters.kit.starts import cleaned, edge_of
from agentleak_runtime.events import USER

PATCHES = patches_for("pydantic-ai-slim", "2.82", "3")
check_target = only(Agent, WrapperAgent, fix="Pass the agent that uses it.")


def parts_of(agent: Any) -> list[Any]:
    return [agent.wrapped, *parts_of(agent.wrapped)] if isinstance(agent, WrapperAgent) else []


def _content(value: Any) -> Spec:
    """Data is taken whole. Of the framework's own objects, such as images, only the text is."""
    if isinstance(value, list | tuple) and any(_content(item) is not ALL for item in value):
        return dict.fromkeys(range(len(value)), _content)
    is_theirs = type(value).__module__.startswith("pydantic_ai.")
    return dict.fromkeys(("content", "return_value"), _content) if is_theirs else ALL


def _sources(parts: Sequence[Any]) -> Iterator[str | None]:
    for part in parts:
        is_a_result = part.part_kind.endswith("tool-return")
        yield part.tool_name if is_a_result else USER if part.part_kind == "user-prompt" else None


_PART = {"content": _content, "args": ALL}
_MESSAGE = {"parts": _PART, "instructions": ALL, "content": ALL}
_CALLS = {"calls": _PART, "approvals": _PART}
_EVENT = {"part": _PART, "content": _content, "requests": _CALLS, "messages": _MESSAGE}
_PARTS = Dialect(_PART, _sources)


def _read(outlet: Outlet, event: Any) -> list[Any]:
    part, delta, key = (field_of(event, name) for name in ("part", "delta", "index"))
    if isinstance(event, messages.PartEndEvent):
        return [*outlet.end(key), cleaned(outlet.run, event, _EVENT)]
    if isinstance(event, messages.PartStartEvent) and (kind := _DELTAS.get(part.part_kind)):
        whole, name, make = kind
        if isinstance(text := getattr(part, whole), str):  # its first tokens are held like any others

            def saying(text: str) -> Any:
                return messages.PartDeltaEvent(index=key, delta=make(**{name: text}))

            start = with_fields(event, {"part": with_fields(part, {whole: ""})})
            return [
                *outlet.end(key),
                start,
                *outlet.token((key, whole), text, saying, refusable=whole != "args"),
            ]
    for whole, name, make in _DELTAS.values():
        if isinstance(delta, make) and isinstance(text := getattr(delta, name), str) and text:

            def again(text: str, name: str = name) -> Any:
                return with_fields(event, {"delta": with_fields(delta, {name: text})})

            return outlet.token((key, whole), text, again, refusable=whole != "args")
    is_news = isinstance(event, messages.FunctionToolCallEvent | messages.FunctionToolResultEvent)
    return [cleaned(outlet.run, event, _EVENT | {"delta": {"args_delta": ALL}}, recorded=is_news)]


_DELTAS = {
    "text": ("content", "content_delta", messages.TextPartDelta),
    "thinking": ("content", "content_delta", messages.ThinkingPartDelta),
    "tool-call": ("args", "args_delta", messages.ToolCallPartDelta),
}


@dataclass(repr=False)
class _Guard(AbstractCapability):  # type: ignore[misc]
    run: Run
    outlet: Outlet | None = field(default=None, init=False)
    has_wrap_run_event_stream = False  # or a plain run would ask its model for a stream

    def get_ordering(self) -> Any:
        return CapabilityOrdering(position="outermost")

    async def wrap_run_event_stream(self, ctx: Any, *, stream: AsyncIterable[Any]) -> AsyncIterator[Any]:
        self.outlet = outlet = Outlet(self.run, _read)
        async with aclosing(through(self.run, lambda: stream, lambda: outlet, is_async=True)()) as events:
            async for event in events:
                yield event

    async def after_output_process(self, ctx: Any, *, output_context: Any, output: Any) -> Any:
        if ctx.partial_output and edge_of(self.run).enforcing:
            raise ModelRetry("It is not whole yet.")  # each guess would show more of a value
        check = partial(handed_back, self.run, output, _CALLS if hasattr(output, "approvals") else ALL)
        return output if ctx.partial_output else await stepper(self.run)(check)


@asynccontextmanager
async def _iterate(wrapped: Any, agent: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    call = Call(agent, list(args), dict(kwargs))
    with ExitStack() as stack:
        if scope := _OPEN(call):
            run = stack.enter_context(scope)
            await run.catch_up(stack)
            await hook(_admit, is_async=True)(lambda: None, call, (), {})
            call.kwargs["capabilities"] = [_Guard(run), *(kwargs.get("capabilities") or ())]
        async with wrapped(*call.args, **call.kwargs) as agent_run:
            yield agent_run


def _admit(run: Run, outer: Call) -> Steps:
    call, given = outer.instance, outer.instance.kwargs
    history = given.get("message_history") or getattr(given.get("conversation"), "messages", ())
    relearn(run, [part for message in history for part in message.parts], _PARTS)
    if edge_of(run).kickoff.outside and given.get("message_history"):
        given["message_history"] = [received(run, run.kickoff.caller, each, _MESSAGE) for each in history]
    run.learn(getattr(given.get("deferred_tool_results"), "calls", None), "deferred_tool")
    admit(run, call, 0, "user_prompt", _content)
    return (yield)


def _guard_of(stream: Any) -> _Guard | None:
    guards = (each for each in leaf_capabilities(stream._root_capability) if isinstance(each, _Guard))
    return next((guard for guard in guards if edge_of(guard.run).enforcing), None)


async def _text_deltas(wrapped: Any, stream: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """It starts with the text that has come so far, which is read from the raw reply."""
    guard, parts = _guard_of(stream), enumerate(stream.response.parts)
    begun = [n for n, part in parts if guard and isinstance(part, messages.TextPart) and part.content]
    async with aclosing(wrapped(*args, **kwargs)) as deltas:
        async for text, index in deltas:
            if begun and guard:
                text = guard.outlet.released.get((begun.pop(0), "content"), "") if guard.outlet else ""
            if text:
                yield text, index


async def _responses(wrapped: Any, stream: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Each is the whole reply so far, so only the last can be checked."""
    guard, last = _guard_of(stream._stream_response) if stream._stream_response else None, None
    async for last in wrapped(*args, **kwargs):
        if not guard:
            yield last
    if guard:
        yield cleaned(guard.run, last, _MESSAGE)


def _prompt(run: Run, call: Call) -> Steps:
    parameters = call.get(2, "model_request_parameters")
    given, told = call.get(0, "messages"), parameters.instruction_parts or []
    relearn(run, [part for message in given for part in message.parts], _PARTS)
    safe = checked_prompt(run, [*given, *told], _MESSAGE, parameters.function_tools)
    call.set(0, "messages", safe[: len(given)])
    if told:
        call.set(
            2, "model_request_parameters", with_fields(parameters, {"instruction_parts": safe[len(given) :]})
        )
    return (yield)


def _tool(run: Run, call: Call) -> Steps:
    checked = call.get(0, "validated")
    use = ToolUse(run, checked.call.tool_name, schema=lambda: checked.tool.tool_def.parameters_json_schema)

    def put(arguments: Any) -> None:
        call.set(0, "validated", with_fields(checked, {"validated_args": arguments}))

    return (yield from use.steps(checked.validated_args, put, spec=_content))


def _conversation(call: Call) -> str | None:
    """Not the id in the history, which may have come from a browser."""
    named = call.kwargs.get("conversation_id") or getattr(
        call.kwargs.get("conversation"), "conversation_id", None
    )
    return None if named == "new" else named


_OPEN, _ONE_PROMPT = starting(PATCHES, conversation=_conversation), outermost("prompt", of_any_object=True)

PATCHES.extend(
    [
        Hook("pydantic_ai.agent:Agent.iter", _iterate),
        Hook("pydantic_ai.models:Model.request", hook(_prompt, _ONE_PROMPT, is_async=True), subclasses=True),
        Hook("pydantic_ai.models:Model.request_stream", hook(_prompt, _ONE_PROMPT), subclasses=True),
        Hook("pydantic_ai.result:StreamedRunResult.stream_response", _responses),
        Hook("pydantic_ai.result:AgentStream._stream_text_deltas_ungrouped", _text_deltas),
        # Inside every capability, of which any may change the arguments.
        Hook("pydantic_ai.tool_manager:ToolManager._raw_execute", hook(_tool)),
        *span_hooks("pydantic-ai"),
    ]
)
