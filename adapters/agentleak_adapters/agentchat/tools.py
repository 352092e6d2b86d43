"""Tool calls: those of an `AssistantAgent`, and those that other code makes on a workbench or a tool."""

import dataclasses
import json
import logging
from collections.abc import Hashable
from contextlib import nullcontext
from typing import Any
from weakref import WeakKeyDictionary

from autogen_agentchat.tools import AgentTool, TeamTool
from autogen_core import EVENT_LOGGER_NAME
from autogen_core.models import FunctionExecutionResult
from autogen_core.tools import TextResultContent, ToolResult

from agentleak_adapters.agentchat.chats import Opened
from agentleak_adapters.agentchat.messages import said
from agentleak_adapters.agentchat.patches import PATCHES
from agentleak_adapters.kit.faults import Deliberate
from agentleak_adapters.kit.hooks import Call, Steps, hook, variable_set
from agentleak_adapters.kit.payloads import Payloads, field_of
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.tools import RELAYS_JUDGED_CALLS, ToolUse, refusal_with_advice
from agentleak_runtime.instrument import targets
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.conversations import OUTSIDE_ANY_RUN
from agentleak_runtime.instrument.runs.run import Run, current_run, resumed
from agentleak_runtime.instrument.runs.starting import guarded_run
from agentleak_runtime.model.decisions import Action, LeakBlocked
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import ToolProfile

_LISTED: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()
"""The definitions that each workbench last listed, by name. One that has no tool objects has only these."""


def _profile(tool: Any) -> ToolProfile | None:
    return profile_of(tool, hints=field_of(getattr(tool, "_tool", None), "annotations"))


def _profile_in(workbench: Any, name: str) -> ToolProfile | None:
    if tool := next((tool for tool in getattr(workbench, "_tools", ()) if tool.name == name), None):
        return _profile(tool)
    listed = _LISTED.get(workbench, {}) if isinstance(workbench, Hashable) else {}
    return profile_of(listed.get(name), made_by=workbench)


def _list_tools(run: Run, call: Call) -> Steps:
    definitions = yield
    if isinstance(call.instance, Hashable):
        _LISTED[call.instance] = {definition["name"]: definition for definition in definitions}
    return definitions


def _failed(tool_call: Any, reason: str) -> tuple[Any, FunctionExecutionResult]:
    return tool_call, FunctionExecutionResult(
        content=reason, call_id=tool_call.id, name=tool_call.name, is_error=True
    )


def _execute(run: Run, call: Call) -> Steps:
    tool_call = call.get(0, "tool_call")
    try:
        arguments = json.loads(tool_call.arguments)
    except ValueError:  # it will not be called
        return (yield)
    if any(tool.name == tool_call.name for tool in call.get(2, "handoff_tools")):
        with resumed(run.without(run.sessions)):  # its message is judged when it is received
            return (yield)
    tools = (tool for workbench in call.get(1, "workbench") for tool in getattr(workbench, "_tools", ()))
    tool = next((tool for tool in tools if tool.name == tool_call.name), None)
    channel = Channel.INTER_AGENT_MESSAGE if isinstance(tool, AgentTool | TeamTool) else Channel.TOOL_CALL
    use = ToolUse(run, tool_call.name, channel, schema=lambda: tool and tool.args_type())
    profiles = (_profile_in(workbench, use.name) for workbench in call.get(1, "workbench"))
    use.profile = next(filter(None, profiles), None)
    decision = use.check_arguments(arguments)
    if decision.action is Action.BLOCK:
        return _failed(tool_call, refusal_with_advice(decision))
    if decision.content is not arguments:
        call.set(0, "tool_call", dataclasses.replace(tool_call, arguments=json.dumps(decision.content)))
    with use.running():
        _, result = yield
    decision = use.check_result(result.content)
    if decision.action is Action.BLOCK:
        return _failed(tool_call, decision.reason)
    return tool_call, result.model_copy(update={"content": use.with_notices(decision.content)})


_EXECUTE = hook(_execute, is_async=True)


async def _execute_without_raising(
    wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """An exception here would hang the run. The run remembers it, and raises it at its next crossing."""
    try:
        return await _EXECUTE(wrapped, instance, args, kwargs)
    except LeakBlocked as error:
        return _failed(args[0] if args else kwargs["tool_call"], str(error))


def _open(call: Call) -> Opened:
    if run := current_run():
        return nullcontext(run)
    runtimes = targets.runtimes_for()
    return guarded_run(runtimes, PATCHES, "agent", conversation=OUTSIDE_ANY_RUN) if runtimes else None


def _call_tool(run: Run, call: Call) -> Steps:
    name = call.get(0, "name")
    use = ToolUse(run, name, profile=_profile_in(call.instance, name))
    decision = use.check_arguments(call.get(1, "arguments") or {})
    if decision.action is not Action.BLOCK:
        call.set(1, "arguments", decision.content or call.get(1, "arguments"))
        with use.running():
            result = yield
        texts = Payloads(result, {"result": {"content": said}})
        decision = texts.judged(lambda text: use.check_result(text, teaches=False))
    if decision.action is Action.BLOCK:
        return ToolResult(name=use.name, result=[TextResultContent(content=decision.reason)], is_error=True)
    return decision.content


def _run_json(run: Run, call: Call) -> Steps:
    use = ToolUse(run, call.instance.name, schema=call.instance.args_type, profile=_profile(call.instance))
    decision = use.check_arguments(call.get(0, "args"))
    if decision.action is not Action.BLOCK:
        call.set(0, "args", decision.content)
        with use.running(), use.learning_from_errors():
            result = yield
        # Unless it is text, the outer use gets only what the result prints as.
        decision = use.check_result(result, teaches=not isinstance(result, str | dict))
    if decision.action is Action.BLOCK:
        raise Deliberate(LeakBlocked(decision))  # a workbench makes that an error which the model reads
    return decision.content


def _as_string(run: Run, call: Call) -> Steps:
    """The tool logs its result as an event before anybody else gets it."""
    text = yield
    if logging.getLogger(EVENT_LOGGER_NAME).isEnabledFor(logging.INFO):
        run.learn(text, call.instance.name, tool=_profile(call.instance))
    return text


async def _start(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """An MCP workbench starts a task that serves all later calls. It must not belong to this run."""
    with resumed(None), variable_set(RELAYS_JUDGED_CALLS, True):
        return await wrapped(*args, **kwargs)


HOOKS = [
    # Only here are all of an agent's tools seen: streamed ones and `AgentTool` pass no public method.
    Hook(
        "autogen_agentchat.agents:AssistantAgent._execute_tool_call",
        _execute_without_raising,
        subclasses=True,
    ),
    Hook("autogen_core.tools:Workbench.call_tool", hook(_call_tool, _open, is_async=True), subclasses=True),
    Hook("autogen_core.tools:Workbench.list_tools", hook(_list_tools, is_async=True), subclasses=True),
    Hook("autogen_core.tools:Workbench.start", _start, subclasses=True),
    Hook("autogen_core.tools:BaseTool.run_json", hook(_run_json, _open, is_async=True), subclasses=True),
    Hook("autogen_core.tools:BaseTool.return_value_as_string", hook(_as_string), subclasses=True),
]
