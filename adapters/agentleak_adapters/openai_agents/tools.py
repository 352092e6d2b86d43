"""Function tools, custom tools, and those that the API defines."""

from functools import partial
from typing import Any

from agents import ToolCallOutputItem
from agents.tool import _FunctionToolInvocationResult as Invoked

from agentleak_adapters.kit.faults import Deliberate
from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.payloads import ALL, ECHO, Payloads
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.providers.messages import message_spec
from agentleak_adapters.kit.tools import ToolUse, agent_as_tool, in_original_form, parse_if_json
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Action, LeakBlocked

_ACTION = {
    "action": message_spec,
    "actions": message_spec,
    "path": ALL,
    "diff": ALL,
    "move_to": ALL,
    "raw": ECHO,
}
_RESULT = {"output": {"stdout": ALL, "stderr": ALL}, "shell_output": ECHO}


def function_tool(run: Run, call: Call) -> Steps:
    tool, context, given = (call.kwargs[name] for name in ("function_tool", "context", "arguments"))
    agent = tool._agent_instance
    use = agent_as_tool(run, tool.name, agent.name) if agent else ToolUse(run, tool.name)
    use.schema = lambda: tool.params_json_schema
    use.profile = profile_of(tool, made_by=tool._mcp_server_ref, hints=tool._mcp_annotations)

    def put(arguments: Any) -> None:
        call.kwargs["arguments"] = context.tool_arguments = in_original_form(given, arguments)
        context._function_tool_arguments = None  # parsed ahead, for a tool that needs approval

    return (yield from use.steps(parse_if_json(given), put, lambda why: Invoked(why, True), {"output": ALL}))


def native_call(name: str, position: int, argument: str, run: Run, call: Call) -> Steps:
    """These tools have results of their own forms, none of which is a refusal. So a block stops the run."""
    given = call.get(position, argument) if argument else (yield)
    decision = Payloads(given, _ACTION).judged(ToolUse(run, name).check_arguments)
    if decision.action is Action.BLOCK:
        raise run.stop(decision)
    if not argument:
        return decision.content
    call.set(position, argument, decision.content)
    return (yield)


def native_result(name: str, run: Run, call: Call) -> Steps:
    """The run holds the item by now, so it is changed in place."""
    item = yield
    if isinstance(item, ToolCallOutputItem):
        judged = Payloads(item.raw_item, _RESULT).judged(ToolUse(run, name).check_result)
        item.raw_item.update(judged.content)
    return item


def custom_tool(run: Run, call: Call) -> Steps:
    use = ToolUse(run, call.instance.name, profile=profile_of(call.instance))
    try:
        return (yield from use.steps(call.args[1], partial(call.set, 1, "input")))
    except LeakBlocked:
        raise
    except Exception as error:  # the SDK catches it, and gives its text to the model
        if (safe := use.answer(text := str(error))) != text:
            raise Deliberate(RuntimeError(safe)) from None
        raise
