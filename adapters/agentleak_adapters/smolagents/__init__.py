"""smolagents. A `CodeAgent` calls its tools from the code that it writes, so each tool itself is hooked."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from rich.markdown import Markdown
from smolagents import ActionStep, MultiStepAgent, RunResult, TaskStep
from smolagents.remote_executors import RemotePythonExecutor

from agentleak_adapters.kit.conversations.turns import conversation_of
from agentleak_adapters.kit.hooks import Call, Steps, hook, in_current_run
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.outputs.console import redacted
from agentleak_adapters.kit.payloads import ALL, Payloads
from agentleak_adapters.kit.prompts import OUTERMOST_PROMPT, checked_prompt, learn_from_history
from agentleak_adapters.kit.providers.hosted import as_unshown_tools
from agentleak_adapters.kit.providers.model_requests import hosted_in_options
from agentleak_adapters.kit.starts import RunMark, admit, cleaned, handed_back, only, starting
from agentleak_adapters.kit.streams import StreamSteps, stream_hook
from agentleak_adapters.smolagents.code import evaluate
from agentleak_adapters.smolagents.errors import agent_error, code_output
from agentleak_adapters.smolagents.messages import CHAT, MESSAGE, STEP, data, read_item
from agentleak_adapters.smolagents.tools import FINAL, managed_agent, use_tool
from agentleak_runtime.instrument.adapters import patches_of
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.conversations import Conversation
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.model.errors import CannotCheck, UnsupportedTarget

PATCHES = patches_of("smolagents")

_REMOTE = "its tools run in a remote executor, out of the guard's sight"


def check_target(target: Any) -> None:
    only(MultiStepAgent, fix="Pass the agent that uses it.")(target)
    if _is_remote(target):
        raise UnsupportedTarget(f"Cannot instrument this agent, because {_REMOTE}.")


def _is_remote(agent: Any) -> bool:
    return isinstance(getattr(agent, "python_executor", None), RemotePythonExecutor)


def _prepare(agent: Any) -> None:
    if _is_remote(agent):
        raise CannotCheck(_REMOTE)
    if hasattr(agent.model, "generate_stream"):  # the base class has none
        PATCHES.cover(type(agent.model), "generate_stream", _STREAMED_PROMPT)


def _admit(run: Run, call: Call) -> None:
    _prepare(call.instance)
    admit(run, call, 0, "task")
    run.learn(call.get(4, "additional_args"), "additional_args")


def _whole(run: Run, call: Call) -> Steps:
    _admit(run, call)
    if isinstance(result := (yield), RunResult):
        return cleaned(run, handed_back(run, result, {"output": data}), {"steps": STEP})
    return handed_back(run, result, data)


def _streamed(run: Run, call: Call) -> StreamSteps:
    _admit(run, call)
    yield Outlet(run, read_item)
    return None


def _admit_tasks(run: Run, steps: list[Any], current: Any = None) -> None:
    """An application that drives the steps has put the task in memory. That keeps what `run` would keep."""
    taken = [
        number for number, step in enumerate(steps) if isinstance(step, ActionStep) and step is not current
    ]
    for number, step in enumerate(steps):
        if isinstance(step, TaskStep):
            check = partial(Edge(run).check_input, recorded=not taken or number > taken[-1])
            steps[number] = Payloads(step, {"task": ALL}).judged(check).content


def _step(run: Run, call: Call) -> Steps:
    _prepare(call.instance)
    _admit_tasks(run, call.instance.memory.steps, call.get(0, "memory_step"))
    if getattr(result := (yield), "is_final_answer", False):
        return handed_back(run, result, {"output": data})
    return cleaned(run, result, STEP)


def _final_answer(run: Run, call: Call) -> Steps:
    _prepare(call.instance)
    _admit_tasks(run, call.instance.memory.steps)
    admit(run, call, 0, "task")
    return handed_back(run, (yield), MESSAGE)


def _open_step(call: Call) -> AbstractContextManager[Run] | None:
    """Within the agent's own run, it is no edge."""
    started = (run := current_run()) and run.innermost(RunMark)
    return None if started and started.owner is call.instance else _GO_ON(call)


def _conversation(call: Call) -> Conversation:
    """The variables of the model's code outlast even a reset."""
    goes_on = call.get(2, "reset") is False or hasattr(call.instance, "python_executor")
    return conversation_of(call.instance, None if goes_on else Conversation())


_OPEN = starting(PATCHES, conversation=_conversation)
_GO_ON = starting(PATCHES, conversation=lambda call: conversation_of(call.instance))
_WHOLE, _STREAMED = hook(_whole, _OPEN), stream_hook(_streamed, _OPEN, is_async=False)


def _run(wrapped: Any, agent: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    is_streamed = Call(agent, list(args), kwargs).get(1, "stream")
    return (_STREAMED if is_streamed else _WHOLE)(wrapped, agent, args, kwargs)


def _prompt(run: Run, call: Call) -> Any:
    learn_from_history(run, given := call.get(0, "messages"), CHAT)
    tools = [tool for tool in call.get(3, "tools_to_call_from") or () if tool.name != FINAL]
    model = call.instance
    hosted = hosted_in_options(
        [{"model": getattr(model, "model_id", None)}, getattr(model, "kwargs", None), call.kwargs]
    )
    safe = checked_prompt(run, given, MESSAGE, tools, as_unshown_tools(hosted), _instructions(run))
    call.set(0, "messages", safe)
    return (yield)


def _instructions(run: Run) -> list[Any] | None:
    """An agent's system message also describes its tools, in words that an MCP server may have written."""
    agent = started.owner if (started := run.innermost(RunMark)) else None
    if not isinstance(agent, MultiStepAgent):
        return None
    return [agent.instructions, agent.prompt_templates["system_prompt"]]


def _log(run: Run, call: Call) -> Steps:
    level = call.kwargs.get("level", 1)
    if isinstance(level, str) or level <= call.instance.level:
        call.args = [redacted(run, shown) for shown in call.args]
    return (yield)


def _live_view(run: Run, call: Call) -> Steps:
    """It is drawn again with each token, and so would show a value before it is whole."""
    started, is_a_reply = run.innermost(RunMark), isinstance(call.get(0, "renderable"), Markdown)
    is_ours = started and isinstance(started.owner, MultiStepAgent) and is_a_reply
    return None if is_ours and run.enforcing else (yield)


_STREAMED_PROMPT = stream_hook(_prompt, OUTERMOST_PROMPT, is_async=False)

PATCHES.extend(
    [
        Hook("smolagents:MultiStepAgent.run", _run),
        Hook(
            "smolagents:MultiStepAgent.__call__",
            hook(managed_agent, lambda call: in_current_run(call) or _OPEN(call)),
        ),
        Hook("smolagents:MultiStepAgent.step", hook(_step, _open_step), subclasses=True),
        Hook(
            "smolagents:MultiStepAgent.provide_final_answer", hook(_final_answer, _open_step), subclasses=True
        ),
        Hook("smolagents:Tool.__call__", hook(use_tool), subclasses=True),
        Hook("smolagents:Model.generate", hook(_prompt, OUTERMOST_PROMPT), subclasses=True),
        Hook("smolagents.local_python_executor:evaluate_python_code", hook(evaluate)),
        Hook("smolagents:AgentLogger.log", hook(_log)),
        Hook("rich.live:Live.update", hook(_live_view)),
        Hook("smolagents:AgentError.__init__", hook(agent_error)),
        Hook("smolagents:LocalPythonExecutor.__call__", hook(code_output)),
    ]
)
