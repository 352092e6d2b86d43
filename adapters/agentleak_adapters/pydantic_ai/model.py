"""Each request that carries content to a provider, and what a reply shows of the tools that it has run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import islice
from typing import Any

from pydantic_ai import MCPServerTool, NativeToolCallPart

from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.payloads import with_fields
from agentleak_adapters.kit.prompts import checked_prompt, learn_from_history
from agentleak_adapters.kit.providers.hosted import hosted_in_request
from agentleak_adapters.kit.tools import parse_if_json
from agentleak_adapters.pydantic_ai.messages import (
    PARTS,
    PROMPT,
    content_of,
    instructions_among,
    learn_from_native_result,
    native_name,
)
from agentleak_adapters.pydantic_ai.turns import as_received, count_kept_histories
from agentleak_runtime.instrument.runs.failures import hook_failed
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.instrument.runs.side_crossings import report_crossed
from agentleak_runtime.model.events import Channel

# The application runs the first two. The others pass nothing on beyond the provider's models.
_NOT_HOSTED = ("memory", "computer", "tool_search", "advisor")


def request(run: Run, call: Call) -> Steps:
    _check_request(run, call)
    reply = yield
    _report_native_calls(run, reply)
    return reply


def request_stream(run: Run, call: Call) -> Steps:
    _check_request(run, call)
    return _reported_at_its_end(run, (yield))


def count_tokens(run: Run, call: Call) -> Steps:
    _check_request(run, call)
    return (yield)


def compaction(run: Run, call: Call) -> Steps:
    context, focus = _checked_whole(run, call, call.get(0, "request_context"), call.get(1, "instructions"))
    call.set(0, "request_context", context)
    call.set(1, "instructions", focus)
    return (yield)


def batch_request(run: Run, call: Call) -> Steps:
    (checked,) = _checked_whole(run, call, call.get(0, "request"))
    call.set(0, "request", checked)
    return (yield)


def other_request(argument: str, run: Run, call: Call) -> Steps:
    """For a model whose first argument is the text that it is sent."""
    call.set(0, argument, checked_prompt(run, call.get(0, argument), content_of))
    if images := call.kwargs.get("images"):
        call.kwargs["images"] = checked_prompt(run, images, content_of)
    return (yield)


def _check_request(run: Run, call: Call) -> None:
    given, settings = call.get(0, "messages"), call.get(1, "model_settings")
    count_kept_histories(run, {**(call.instance.settings or {}), **(settings or {})}, given)
    messages, parameters = _checked(run, call.instance, given, call.get(2, "model_request_parameters"))
    call.set(0, "messages", messages)
    call.set(2, "model_request_parameters", parameters)


def _checked_whole(run: Run, call: Call, whole: Any, *others: Any) -> tuple[Any, ...]:
    """For a request whose messages and parameters are the fields of one object."""
    given = whole.messages, whole.model_request_parameters
    messages, parameters, *safe = _checked(run, call.instance, *given, *others)
    return with_fields(whole, {"messages": messages, "model_request_parameters": parameters}), *safe


def _checked(run: Run, model: Any, messages: Any, parameters: Any, *others: Any) -> tuple[Any, ...]:
    """A request's messages, its parameters, and any other text that goes with them."""
    instructions = parameters.instruction_parts or []
    learn_from_history(run, [part for message in messages for part in message.parts], PARTS)
    prompt = [*(as_received(run, message) for message in messages), *instructions, *others]
    hosted = [*_hosted_tools(parameters), *hosted_in_request({"model": model.model_name})]
    written = [*instructions, *instructions_among(messages)]
    safe = iter(checked_prompt(run, prompt, PROMPT, parameters.function_tools, hosted, written))
    messages, instructions = [*islice(safe, len(messages))], [*islice(safe, len(instructions))]
    return (
        messages,
        with_fields(parameters, {"instruction_parts": instructions} if instructions else {}),
        *safe,
    )


def _hosted_tools(parameters: Any) -> list[str]:
    return [
        tool.id if isinstance(tool, MCPServerTool) else tool.kind
        for tool in parameters.native_tools
        if tool.kind not in _NOT_HOSTED
    ]


@asynccontextmanager
async def _reported_at_its_end(run: Run, opening: Any) -> AsyncIterator[Any]:
    async with opening as stream:
        try:
            yield stream
        finally:
            try:
                _report_native_calls(run, stream.get())
            except Exception as error:
                hook_failed(run, error)


def _report_native_calls(run: Run, reply: Any) -> None:
    """A model that wraps another gives the same reply again, so each call is noted as it is reported."""
    reported = run.invocation.held.setdefault(_report_native_calls, set())
    for part in reply.parts:
        learn_from_native_result(run, part)
        if not isinstance(part, NativeToolCallPart) or part.tool_name in _NOT_HOSTED:
            continue
        if (key := (part.tool_call_id, repr(part.args))) not in reported:
            reported.add(key)
            report_crossed(run, Channel.TOOL_CALL, parse_if_json(part.args), run.agent, native_name(part))
