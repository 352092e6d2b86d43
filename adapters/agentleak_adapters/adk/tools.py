"""Tools and code executors."""

from base64 import b64decode, b64encode
from functools import partial
from typing import Any

from google.adk.code_executors.code_execution_utils import CodeExecutionResult
from google.adk.tools.agent_tool import AgentTool

from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.payloads import ALL, Payloads, field_of, with_fields
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.tools import CODE_EXECUTOR, ToolUse, agent_as_tool
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Action

STEERING = ("transfer_to_agent", "set_model_response", "exit_loop")
_FILES = {"content": ALL}


def _use_of(run: Run, tool: Any) -> ToolUse:
    use = (
        agent_as_tool(run, tool.name, tool.agent.name)
        if isinstance(tool, AgentTool)
        else ToolUse(run, tool.name)
    )
    use.schema = lambda: getattr(tool, "func", None)
    use.profile = profile_of(tool, hints=field_of(getattr(tool, "raw_mcp_tool", None), "annotations"))
    return use


def _refused(why: str) -> dict[str, str]:
    return {"error": why}


def use_tool(run: Run, call: Call) -> Steps:
    if call.instance.name in STEERING:
        return (yield)
    put = partial(call.set, 0, "args")
    return (yield from _use_of(run, call.instance).steps(call.kwargs["args"], put, _refused))


def tool_error(run: Run, call: Call) -> Steps:
    """An exception ends the run, unless a callback or a plugin makes a result of it."""
    if (result := (yield)) is None:
        return None
    decision = _use_of(run, call.kwargs["tool"]).check_result(result)
    return _refused(decision.reason) if decision.action is Action.BLOCK else decision.content


def execute_code(run: Run, call: Call) -> Steps:
    given, use = call.get(1, "code_execution_input"), ToolUse(run, CODE_EXECUTOR)

    def put(code: str) -> None:
        call.set(1, "code_execution_input", with_fields(call.get(1, "code_execution_input"), {"code": code}))

    if given.input_files:
        decision = Payloads([*map(_decoded, given.input_files)], _FILES).judged(use.check_arguments)
        if decision.action is Action.BLOCK:
            return CodeExecutionResult(stderr=decision.reason)
        files = [_encoded_like(*pair) for pair in zip(given.input_files, decision.content, strict=True)]
        call.set(1, "code_execution_input", with_fields(given, {"input_files": files}))
    output = {"stdout": ALL, "stderr": ALL}
    return (yield from use.steps(given.code, put, lambda why: CodeExecutionResult(stderr=why), output))


def _decoded(file: Any) -> Any:
    """A data file from the user's message. Content that is a string is in base64."""
    return with_fields(file, {"content": b64decode(file.content)}) if isinstance(file.content, str) else file


def _encoded_like(given: Any, file: Any) -> Any:
    is_base64 = isinstance(given.content, str)
    return with_fields(file, {"content": b64encode(file.content).decode()}) if is_base64 else file
