"""Tools, and managed agents."""

from functools import partial
from typing import Any

from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.model_code.web import refuse_in_code
from agentleak_adapters.kit.payloads import ALL
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.starts import RunMark
from agentleak_adapters.kit.tools import ToolUse, agent_as_tool
from agentleak_adapters.smolagents.errors import judging_errors
from agentleak_adapters.smolagents.messages import data
from agentleak_runtime.content.media import stand_in
from agentleak_runtime.instrument.runs.run import Run

FINAL = "final_answer"


def _refuse(run: Run, why: str) -> str:
    if (started := run.innermost(RunMark)) and hasattr(started.owner, "python_executor"):
        refuse_in_code(why)
    return why


def use_tool(run: Run, call: Call) -> Steps:
    tool, named = call.instance, dict(call.kwargs)
    if tool.name == FINAL:
        return (yield)
    own = {"sanitize_inputs_outputs": named.pop("sanitize_inputs_outputs", False)}
    is_packed = len(call.args) == 1 and isinstance(call.args[0], dict) and not named
    is_packed = is_packed and call.args[0].keys() <= tool.inputs.keys()
    places = [*tool.inputs, *map(str, range(len(call.args)))][: 0 if is_packed else len(call.args)]
    given = call.args[0] if is_packed else dict(zip(places, call.args, strict=True)) | named
    media = {name: value for name, value in given.items() if data(value) is not ALL}

    def put(arguments: Any) -> None:
        arguments = arguments | media
        call.args, call.kwargs = [arguments.pop(name) for name in places], arguments | own

    use = ToolUse(run, tool.name, schema=lambda: tool.forward, profile=profile_of(tool))
    arguments = given | {name: stand_in(data(value).media_type) for name, value in media.items()}
    with judging_errors(use):
        return (yield from use.steps(arguments, put, partial(_refuse, run), data))


def managed_agent(run: Run, call: Call) -> Steps:
    given = {"task": call.get(0, "task"), **{k: v for k, v in call.kwargs.items() if k != "task"}}

    def put(arguments: Any) -> None:
        call.args, call.kwargs = [], arguments

    use = agent_as_tool(run, call.instance.name, call.instance.name)
    with judging_errors(use):
        return (yield from use.steps(given, put, partial(_refuse, run)))
