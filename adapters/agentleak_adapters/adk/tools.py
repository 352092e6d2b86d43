"""Tools and code executors."""

from functools import partial

from google.adk.code_executors.code_execution_utils import CodeExecutionResult
from google.adk.tools.agent_tool import AgentTool

from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.payloads import ALL, with_fields
from agentleak_adapters.kit.tools import CODE_EXECUTOR, ToolUse, agent_use
from agentleak_runtime.runs import Run

STEERING = ("transfer_to_agent", "set_model_response", "exit_loop")


def use_tool(run: Run, call: Call) -> Steps:
    if (tool := call.instance).name in STEERING:
        return (yield)
    use = (
        agent_use(run, tool.name, tool.agent.name) if isinstance(tool, AgentTool) else ToolUse(run, tool.name)
    )
    use.schema = lambda: getattr(tool, "func", None)
    put = partial(call.set, 0, "args")
    return (yield from use.steps(call.kwargs["args"], put, lambda why: {"error": why}))


def execute_code(run: Run, call: Call) -> Steps:
    given, use = call.get(1, "code_execution_input"), ToolUse(run, CODE_EXECUTOR)

    def put(code: str) -> None:
        call.set(1, "code_execution_input", with_fields(given, {"code": code}))

    output = {"stdout": ALL, "stderr": ALL}
    return (yield from use.steps(given.code, put, lambda why: CodeExecutionResult(stderr=why), output))
