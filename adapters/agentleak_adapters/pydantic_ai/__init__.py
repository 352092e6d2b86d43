"""Pydantic AI. Every run goes through `Agent.iter`, which is given a capability of ours."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from contextvars import copy_context
from itertools import islice
from operator import is_
from typing import Any

from pydantic_ai.agent import Agent, WrapperAgent
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError

from agentleak_adapters.kit.hooks import Call, Opener, Steps, hook, opened
from agentleak_adapters.kit.payloads import Payloads, with_fields
from agentleak_adapters.kit.prompts import ONE_PROMPT, checked_prompt, received, relearn
from agentleak_adapters.kit.spans import span_hooks
from agentleak_adapters.kit.starts import Working, admit, as_it_is, edge_of, only, patches_for, starting
from agentleak_adapters.kit.tools import ToolUse
from agentleak_adapters.kit.turns import Continuing, continued_by
from agentleak_adapters.pydantic_ai.messages import MESSAGE, PART, PARTS, content_of
from agentleak_adapters.pydantic_ai.output import (
    Guard,
    guard_in,
    recording,
    responses,
    streamed_deferred,
    text_deltas,
)
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Conversation, Run, resumed

PATCHES = patches_for("pydantic-ai-slim", "2.82", "3")
check_target = only(Agent, WrapperAgent, fix="Pass the agent that uses it.")


def parts_of(agent: Any) -> list[Any]:
    return [agent.wrapped, *parts_of(agent.wrapped)] if isinstance(agent, WrapperAgent) else []


@asynccontextmanager
async def _iterate(wrapped: Any, agent: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The body may be the application's, and run other conversations. So the run is not current there."""
    call, life, context = Call(agent, list(args), dict(kwargs)), ExitStack(), copy_context()
    scope = opened(_OPEN, call)
    if not (run := scope and context.run(life.enter_context, scope)):
        async with wrapped(*args, **kwargs) as agent_run:
            yield agent_run
        return
    with ExitStack() as stack:
        stack.push(lambda *exc_info: context.run(life.__exit__, *exc_info))
        await run.catch_up(stack)
        await hook(_admit, lambda _: resumed(run), is_async=True)(lambda: None, call, (), {})
        call.kwargs["capabilities"] = [Guard(run), *(kwargs.get("capabilities") or ())]
        async with Working(run, wrapped(*call.args, **call.kwargs)) as agent_run:
            is_made_up = not (kwargs.get("conversation_id") or kwargs.get("message_history"))
            continued_by(run, agent_run.conversation_id if is_made_up else None)
            for session in run.opened:
                session._kept.setdefault(Guard, {})[agent_run.run_id] = run.agent
            yield agent_run


def _resuming(capability_of: Callable[[Call], Any]) -> Opener:
    def opener(call: Call) -> AbstractContextManager[Run] | None:
        guard = guard_in(capability) if (capability := capability_of(call)) else None
        return resumed(guard.run) if guard else None

    return opener


def _stream_node(wrapped: Any, node: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    guard = guard_in(Call(node, list(args), kwargs).get(0, "ctx").deps.root_capability)
    return Working(guard.run, wrapped(*args, **kwargs)) if guard else wrapped(*args, **kwargs)


def _admit(run: Run, outer: Call) -> Steps:
    call, given = outer.instance, outer.instance.kwargs
    history = given.get("message_history") or getattr(given.get("conversation"), "messages", ())
    relearn(run, [part for message in history for part in message.parts], PARTS)
    if edge_of(run).kickoff.outside and given.get("message_history"):
        given["message_history"] = [received(run, run.kickoff.caller, each, MESSAGE) for each in history]
    run.learn(getattr(given.get("deferred_tool_results"), "calls", None), "deferred_tool")
    admit(run, call, 0, "user_prompt", content_of)
    return (yield)


def _as_received(run: Run, author: str, message: Any) -> Any:
    """Agents hand over by `message_history`."""
    if author == run.agent:
        return message
    parts = [p if p.part_kind.endswith("-prompt") else received(run, author, p, PART) for p in message.parts]
    return message if all(map(is_, parts, message.parts)) else with_fields(message, {"parts": parts})


def _checked(run: Run, given: Any, parameters: Any, *others: Any) -> tuple[Any, ...]:
    """A request's messages, its parameters, and any other text that goes with them."""
    told = parameters.instruction_parts or []
    relearn(run, [part for message in given for part in message.parts], PARTS)
    authors = run.opened[0]._kept.get(Guard, {}) if run.opened else {}
    given = [_as_received(run, authors.get(message.run_id, run.agent), message) for message in given]
    safe = iter(checked_prompt(run, [*given, *told, *others], MESSAGE, parameters.function_tools))
    given, told = [*islice(safe, len(given))], [*islice(safe, len(told))]
    return given, with_fields(parameters, {"instruction_parts": told} if told else {}), *safe


def _prompt(run: Run, call: Call) -> Steps:
    messages, parameters = _checked(run, call.get(0, "messages"), call.get(2, "model_request_parameters"))
    call.set(0, "messages", messages)
    call.set(2, "model_request_parameters", parameters)
    return (yield)


def _compaction(run: Run, call: Call) -> Steps:
    context, focus = call.get(0, "request_context"), call.get(1, "instructions")
    messages, parameters, focus = _checked(run, context.messages, context.model_request_parameters, focus)
    changes = {"messages": messages, "model_request_parameters": parameters}
    call.set(0, "request_context", with_fields(context, changes))
    call.set(1, "instructions", focus)
    return (yield)


def _tool(run: Run, call: Call) -> Steps:
    checked = call.get(0, "validated")
    use = ToolUse(run, checked.call.tool_name, schema=lambda: checked.tool.tool_def.parameters_json_schema)

    def put(arguments: Any) -> None:
        call.set(0, "validated", with_fields(checked, {"validated_args": arguments}))

    # These two are the framework's own. Each carries what the model is told of the application's error.
    try:
        return (yield from use.steps(checked.validated_args, put, spec=content_of))
    except ToolRetryError as error:
        error.tool_retry = Payloads(error.tool_retry, PART).judged(use.check_result).content
        raise
    except ToolFailedError as error:
        error.tool_failed = Payloads(error.tool_failed, PART).judged(use.check_result).content
        raise


def _conversation(call: Call) -> str | Conversation | None:
    """The id in a history may have come from a browser. It counts only if a run here made it up."""
    given = call.kwargs
    if named := given.get("conversation_id"):
        return None if named == "new" else str(named)
    if own := given.get("conversation"):
        return Continuing(own.conversation_id, is_an_id=True)
    key = getattr((given.get("message_history") or [None])[-1], "conversation_id", None)
    return Continuing(key) if key else None


_OPEN, _NODES = starting(PATCHES, conversation=_conversation), "pydantic_ai.agent"
_IN_A_NODE = hook(as_it_is, _resuming(lambda call: call.get(0, "ctx").deps.root_capability))
_IN_A_TOOL = hook(as_it_is, _resuming(lambda call: call.instance.root_capability))
_SENDING = {"request": _prompt, "count_tokens": _prompt, "compact_messages": _compaction}

PATCHES.extend(
    [
        Hook("pydantic_ai.agent:Agent.iter", _iterate),
        *(
            Hook(f"{_NODES}:{kind}Node.run", _IN_A_NODE)
            for kind in ("UserPrompt", "ModelRequest", "CallTools")
        ),
        *(Hook(f"{_NODES}:{kind}Node.stream", _stream_node) for kind in ("ModelRequest", "CallTools")),
        Hook("pydantic_ai.tool_manager:ToolManager.execute_tool_call", _IN_A_TOOL),
        Hook(
            "pydantic_ai.result:_get_deferred_tool_requests",
            hook(streamed_deferred, _resuming(lambda call: call.get(1, "tool_manager").root_capability)),
        ),
        *(
            Hook(
                f"pydantic_ai.models:Model.{name}", hook(handler, ONE_PROMPT, is_async=True), subclasses=True
            )
            for name, handler in _SENDING.items()
        ),
        Hook("pydantic_ai.models:Model.request_stream", hook(_prompt, ONE_PROMPT), subclasses=True),
        Hook("pydantic_ai.result:AgentStream.stream_response", responses),
        Hook("pydantic_ai.result:StreamedRunResult._record_response", recording),
        Hook("pydantic_ai.result:AgentStream._stream_text_deltas_ungrouped", text_deltas),
        # Inside every capability, of which any may change the arguments.
        Hook("pydantic_ai.tool_manager:ToolManager._raw_execute", hook(_tool)),
        *span_hooks("pydantic-ai"),
    ]
)
