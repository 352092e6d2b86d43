"""LlamaIndex's agents and `AgentWorkflow`. Its instrumentation swallows exceptions, so it cannot block."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from llama_index.core.agent.workflow import AgentOutput, AgentStream, AgentWorkflow, BaseWorkflowAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.tools import ToolOutput
from workflows import Context
from workflows.events import StopEvent

from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.memory import checkpointing, searching, writing
from agentleak_adapters.kit.outlets import Outlet, through
from agentleak_adapters.kit.payloads import ALL, ECHO, Payloads, field_of, with_fields
from agentleak_adapters.kit.prompts import ONE_PROMPT, SYSTEM, Dialect, admitted, checked_prompt, handed_over
from agentleak_adapters.kit.provider_messages import said
from agentleak_adapters.kit.starts import (
    Started,
    acting_as,
    cleaned,
    edge_of,
    handed_back,
    lasting_as,
    only,
    patches_for,
    starting,
)
from agentleak_adapters.kit.tools import ToolUse
from agentleak_adapters.kit.turns import conversation_of
from agentleak_runtime.events import USER
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Conversation, Run

PATCHES = patches_for("llama-index-core", "0.14.26", "0.15")
check_target = only(BaseWorkflowAgent, AgentWorkflow, fix="Pass the agent or AgentWorkflow that uses it.")

MEMORY, _HAND_OFF = "memory", "handoff"
_INPUTS = ("user_msg", "chat_history", "memory")
_RESULT = {"blocks": said, "raw_output": ECHO}
_CALL = {"tool_kwargs": ALL, "tool_output": {"blocks": said, "raw_output": ALL, "raw_input": ALL}}
_ANSWER = {"response": said, "structured_response": ALL, "raw": ECHO}
_EVENT = _CALL | _ANSWER | {"input": said, "output": ALL, "tool_calls": _CALL, "retry_messages": said}
_OBSERVATIONS = ("Observation:", "Result of executing the code")  # some agents give a result as the user


def _sources(messages: Sequence[Any]) -> Iterator[str | None]:
    tools = {b.tool_call_id: b.tool_name for m in messages for b in m.blocks if b.block_type == "tool_call"}
    for message in messages:
        if message.role == "user" and (message.content or "").startswith(_OBSERVATIONS):
            yield "tool"
            continue
        named = {"user": USER, "system": SYSTEM, "tool": "tool"}.get(message.role.value)
        yield tools.get(message.additional_kwargs.get("tool_call_id"), named) if named == "tool" else named


_CHAT = Dialect(said, _sources)


def _owners(call: Call) -> list[Any]:
    agents = getattr(call.instance, "agents", {})
    return [
        agents.get(getattr(call.instance, "root_agent", None), call.instance),
        call.instance,
        *agents.values(),
    ]


def _arguments(call: Call) -> dict[str, Any]:
    """By name. `run` has two signatures, and in both a keyword wins."""
    is_standard = call.args and isinstance(call.args[0], Context)
    names = ("ctx", "start_event") if is_standard else (*_INPUTS, "ctx")
    by_position = {
        name: given for name, given in zip(names, call.args, strict=False) if not call.kwargs.get(name)
    }
    return call.kwargs | by_position


def _inputs(arguments: dict[str, Any]) -> dict[str, Any]:
    """With a start event, the other arguments are ignored."""
    return {name: field_of(arguments.get("start_event") or arguments, name) for name in _INPUTS}


def _with_inputs(arguments: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    if not (event := arguments.get("start_event")):
        return arguments | changes
    event = event.model_copy()
    event._data = dict(event._data)  # its undeclared fields, which a copy shares
    for name, value in changes.items():
        setattr(event, name, value)
    return arguments | {"start_event": event}


def _conversation(call: Call) -> str | Conversation | None:
    arguments = _arguments(call)
    if session_id := getattr(_inputs(arguments)["memory"], "session_id", None):
        return str(session_id)
    return conversation_of(ctx) if (ctx := arguments.get("ctx")) else None


def _admit(run: Run, call: Call) -> None:
    given, safe = _inputs(arguments := _arguments(call)), {}
    if history := given["chat_history"]:
        safe["chat_history"] = admitted(edge_of(run), [*map(ChatMessage.model_validate, history)], _CHAT)
    if message := given["user_msg"]:
        safe["user_msg"] = Payloads(message, said).judged(edge_of(run).check_input).content
    run.kickoff.held[MEMORY] = given["memory"]
    if run.enforcing:
        call.args, call.kwargs = [], _with_inputs(arguments, safe)


def _run(run: Run, call: Call) -> Steps:
    _admit(run, call)
    handler = yield
    run.kickoff.held[handler] = run
    lasting_as(handler._result_task, PATCHES)
    outlet = partial(Outlet, run, _read)
    handler.stream_events = through(run, handler.stream_events, outlet, is_async=True)
    return handler


def _result(run: Run, call: Call) -> Steps:
    if run.kickoff.held.pop(call.instance, None) is None:  # a workflow of the application's own
        return (yield)
    try:
        event = yield
    except Exception:
        run.raise_if_stopped()
        raise
    call.instance._result = None
    if isinstance(output := event.result, AgentOutput):
        output = cleaned(run, handed_back(run, output, _ANSWER, output.current_agent_name), _EVENT)
    call.instance._result = event if output is event.result else StopEvent(output)
    return call.instance._result


def _read(outlet: Outlet, event: Any) -> list[Any]:
    run = outlet.run
    if isinstance(event, StopEvent):
        output = cleaned(run, event.result, _EVENT) if isinstance(event.result, AgentOutput) else event.result
        return [*outlet.end(), event if output is event.result else StopEvent(output)]
    if not isinstance(event, AgentStream):
        rest = outlet.end() if isinstance(event, AgentOutput) else []
        is_theirs = type(event).__module__.startswith("llama_index.")
        return [*rest, cleaned(run, event, _EVENT) if is_theirs else event]

    def saying(field: str, text: str) -> Any:
        """A call is left out until it is whole."""
        empty: dict[str, Any] = {"delta": "", "thinking_delta": None, "raw": None, "tool_calls": []}
        return with_fields(event, {**empty, "response": outlet.released.get(("delta",), ""), field: text})

    fields, who = ("thinking_delta", "delta"), event.current_agent_name
    return [
        e for name in fields for e in outlet.token((name,), getattr(event, name), partial(saying, name), who)
    ]


def _step(run: Run, call: Call) -> Steps:
    tools = {tool.metadata.get_name() for tool in call.get(2, "tools")}
    run.offer(tools - {_HAND_OFF})
    started = run.innermost(Started)
    own_tools = tools if (started and started.owner is not call.instance) or _HAND_OFF in tools else None
    call.set(1, "llm_input", handed_over(run, call.get(1, "llm_input"), _CHAT, own_tools))
    return (yield)


def _tool(run: Run, call: Call) -> Steps:
    tool, given = call.get(1, "tool"), call.get(2, "tool_input")
    if (name := tool.metadata.get_name()) == _HAND_OFF:  # its reason is judged as it is received
        return (yield)
    started = run.innermost(Started)
    with run.acting_as((started and started.last_speaker) or run.agent) as acting:
        use = ToolUse(acting, name, schema=lambda: tool.metadata.fn_schema)

        def refused(why: str) -> Any:
            return ToolOutput(name, why, raw_input={}, raw_output=why, is_error=True)

        return (yield from use.steps(given, partial(call.set, 2, "tool_input"), refused, _RESULT))


def _prompt(name: str, run: Run, call: Call) -> Steps:
    call.set(0, name, checked_prompt(run, call.get(0, name), said))
    return (yield)


_OPEN = starting(PATCHES, _owners, _conversation)
_CORE = "llama_index.core"
_AGENTS = [f"{_CORE}.agent.workflow:{name}" for name in ("BaseWorkflowAgent", "AgentWorkflow")]
_AS_ITSELF = acting_as(lambda call: call.instance.name)

PATCHES.extend(
    [
        *(Hook(f"{owner}.run", hook(_run, _OPEN)) for owner in _AGENTS),
        # Only here is a tool's error turned into its result.
        *(Hook(f"{owner}._call_tool", hook(_tool, is_async=True), subclasses=True) for owner in _AGENTS),
        Hook(f"{_AGENTS[0]}.take_step", hook(_step, _AS_ITSELF, is_async=True), subclasses=True),
        Hook("workflows.handler:WorkflowHandler._wait_for_result", hook(_result)),
        *(
            Hook(
                f"{_CORE}.base.llms.base:BaseLLM.{way}{method}",
                hook(partial(_prompt, name), ONE_PROMPT, is_async=way.startswith("a")),
                subclasses=True,
            )
            for way in ("", "a", "stream_", "astream_")
            for method, name in (("chat", "messages"), ("complete", "prompt"))
        ),
        Hook(f"{_CORE}.memory:BaseMemoryBlock.aput", writing(MEMORY, "messages", spec=said), subclasses=True),
        Hook(f"{_CORE}.memory:BaseMemoryBlock.aget", searching(MEMORY, None, said), subclasses=True),
        Hook(
            f"{_CORE}.memory:BaseMemory.aput_messages",
            checkpointing(0, "messages", said, lambda run, memory: memory is run.kickoff.held.get(MEMORY)),
            subclasses=True,
        ),
    ]
)
