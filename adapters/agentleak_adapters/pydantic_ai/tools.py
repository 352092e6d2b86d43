"""A tool's call, from the validation of its arguments to its result."""

from typing import Any

from pydantic import ValidationError
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError

from agentleak_adapters.kit.faults import Deliberate
from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.payloads import Payloads, field_of, with_fields
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.tools import ToolUse, in_original_form, parse_if_json
from agentleak_adapters.pydantic_ai.messages import content_of, part_of
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import ToolProfile


def _profile(tool: Any) -> ToolProfile | None:
    """A toolset may be wrapped in others, which prefix or filter its tools."""
    definition = tool.tool_def
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    toolset = tool.toolset
    while hasattr(toolset, "wrapped"):
        toolset = toolset.wrapped
    return profile_of(definition, made_by=toolset, hints=field_of(definition.metadata, "annotations"))


def validate_arguments(run: Run, call: Call) -> Steps:
    """A type such as `EmailStr` rejects a token. Then the values that this tool may get are validated."""
    try:
        return (yield)
    except ValidationError as error:
        if (restored := _restored_arguments(run, call)) is None:
            raise
        rejection = error
    call.kwargs["args_override"] = restored
    try:
        return (yield)
    except ValidationError:  # its text would show the values to the model
        raise Deliberate(rejection) from None


def _restored_arguments(run: Run, call: Call) -> Any:
    """The check is not recorded, since the call is judged when it is made."""
    made, tool = call.get(0, "call"), call.get(1, "tool")
    given = call.kwargs.get("args_override") or made.args
    if tool.tool_def.kind != "function" or not run.enforcing or "[" not in str(given):
        return None
    decision = run.check(
        Channel.TOOL_CALL,
        parse_if_json(given),
        run.agent,
        made.tool_name,
        recorded=False,
        tool=_profile(tool),
    )
    return (
        in_original_form(given, decision.content)
        if decision.action is Action.ALLOW and decision.rewritten
        else None
    )


def execute(run: Run, call: Call) -> Steps:
    checked = call.get(0, "validated")
    use = ToolUse(run, checked.call.tool_name, schema=lambda: checked.tool.tool_def.parameters_json_schema)
    use.profile = _profile(checked.tool)

    def put(arguments: Any) -> None:
        call.set(0, "validated", with_fields(checked, {"validated_args": arguments}))

    # These two are the framework's own. Each carries what the model is told of the application's error.
    try:
        return (yield from use.steps(checked.validated_args, put, spec=content_of))
    except ToolRetryError as error:
        error.tool_retry = Payloads(error.tool_retry, part_of).judged(use.check_result).content
        raise
    except ToolFailedError as error:
        error.tool_failed = Payloads(error.tool_failed, part_of).judged(use.check_result).content
        raise
