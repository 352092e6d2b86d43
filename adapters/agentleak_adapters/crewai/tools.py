"""Tool calls, and the delegation and memory writes that CrewAI makes through tools.

Arguments are judged where CrewAI asks its hooks, after the application's own have had their say: only
there can a call be refused in a way that the model reads. Results are judged as they leave the tool,
before the cache, the console or `result_as_answer` can see them.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import wrapt
from crewai.artifacts import SaveArtifactTool
from crewai.hooks.dispatch import HookAborted, InterceptionPoint
from crewai.tools import BaseTool
from crewai.tools.agent_tools.base_agent_tools import BaseAgentTool
from crewai.tools.memory_tools import RecallMemoryTool, RememberTool
from crewai.tools.structured_tool import CrewStructuredTool
from crewai.utilities.string_utils import sanitize_tool_name

from agentleak_adapters.crewai.memory import JUDGED_AS_TOOL, MEMORY
from agentleak_adapters.kit.faults import Deliberate
from agentleak_adapters.kit.hooks import Call, Steps, hook, variable_set
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.tools import ToolUse, refusal_with_advice
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import Channel


@dataclass(slots=True, repr=False, eq=False)
class _Use(ToolUse):
    tool: Any = None
    given: Any = None
    """The arguments as CrewAI holds them, by which its second hook is matched to its first."""
    refusal: str | None = None
    result_checked: bool = False

    def checked_result(self, result: Any) -> Any:
        answer = self.answer(result)
        self.result_checked = True
        return answer


_USE: ContextVar[_Use | None] = ContextVar("agentleak_crewai_tool_use", default=None)
"""The use whose arguments have been judged, from then until the model has its result."""
_RUNNING: ContextVar[Any] = ContextVar("agentleak_crewai_running_tool", default=None)


def _underlying(tool: Any) -> Any:
    return getattr(tool, "_original_tool", None) or tool


def _use_of(run: Run, tool: Any, name: str, arguments: Any) -> _Use:
    tool = _underlying(tool)
    if isinstance(tool, BaseAgentTool):
        name, channel = _coworker(tool, arguments), Channel.INTER_AGENT_MESSAGE
    elif isinstance(tool, RememberTool | RecallMemoryTool):
        name, channel = MEMORY, Channel.SHARED_MEMORY
    else:
        name = sanitize_tool_name(name)
        channel = Channel.GENERATED_FILE if isinstance(tool, SaveArtifactTool) else Channel.TOOL_CALL
    alias, schema = getattr(tool, "original_tool_name", ""), getattr(tool, "args_schema", None)
    return _Use(run, name, channel, alias, lambda: schema, profile_of(tool), tool=tool, given=arguments)


def _coworker(tool: BaseAgentTool, arguments: Any) -> str:
    """The role of the agent that CrewAI will choose, however the model spelled it."""
    named = arguments.get("coworker") or arguments.get("co_worker") if isinstance(arguments, dict) else None
    wanted = tool.sanitize_agent_name(tool._get_coworker(str(named or "")) or "")
    return next(
        (a.role.strip() for a in tool.agents if tool.sanitize_agent_name(a.role) == wanted), "coworker"
    )


def _dispatch(run: Run, call: Call) -> Steps:
    point, context = call.args
    use = _USE.get()
    if point is InterceptionPoint.PRE_TOOL_CALL:
        _USE.set(None)
        yield
        _judge_arguments(run, context)
        return context
    _USE.set(None)
    if use is None or use.given is not context.tool_input:
        use = _use_of(run, context.tool, context.tool_name, context.tool_input)
    if use.refusal:
        context.tool_result = context.raw_tool_result = _Refusal(use.refusal)
    elif not use.result_checked:  # an error, or a hit in the cache
        context.tool_result = use.checked_result(context.tool_result)
    return (yield)


class _Refusal(str):
    __slots__ = ()


def _judge_arguments(run: Run, context: Any) -> None:
    arguments = context.tool_input
    use = _use_of(run, context.tool, context.tool_name, arguments)
    _USE.set(use)
    decision = use.check_arguments(arguments)
    if decision.action is Action.BLOCK:
        use.refusal = refusal_with_advice(decision)
        raise Deliberate(HookAborted(decision.reason))
    if decision.content is not arguments:  # CrewAI only sees a change that is made in place
        arguments.update(decision.content)
        for key in arguments.keys() - decision.content.keys():
            del arguments[key]


def _native_call(run: Run, call: Call) -> Steps:
    outcome = yield
    if isinstance(outcome["result"], _Refusal):
        # Without this, a `result_as_answer` tool would end the task with the refusal as its answer.
        outcome.update(result=str.__str__(outcome["result"]), original_tool=None)
    return outcome


def _tool(run: Run, call: Call) -> Steps:
    tool, use = _underlying(call.instance), _USE.get()
    if _RUNNING.get() is tool:  # an override that calls `super().run()`
        return (yield)
    if use is None or use.tool is not tool:
        use = _use_of(run, tool, tool.name, call.kwargs)
        if refusal := _judge_direct_call(use, call):
            return refusal
    use.run = run
    with (
        use.running(),
        use.learning_from_errors(),  # CrewAI prints them before its hooks are asked
        variable_set(_USE, None),
        variable_set(_RUNNING, tool),
        variable_set(JUDGED_AS_TOOL, use.channel is Channel.SHARED_MEMORY),
    ):
        result = yield
    return use.checked_result(result)


def _judge_direct_call(use: ToolUse, call: Call) -> str | None:
    """For a tool that code calls with no agent in between. Gives the refusal, or rewrites the call."""
    is_structured = isinstance(call.instance, CrewStructuredTool)  # it takes them all as one `input`
    declared = list(getattr(getattr(call.instance, "args_schema", None), "model_fields", ()))
    names = [*declared, *(f"_{n}" for n in range(len(call.args)))][: len(call.args)]
    given = call.get(0, "input") if is_structured else dict(zip(names, call.args, strict=True)) | call.kwargs
    decision = use.check_arguments(given)
    if decision.action is Action.BLOCK:
        return decision.reason
    if is_structured:
        call.set(0, "input", decision.content)
    elif decision.content is not given:
        call.kwargs = dict(decision.content)
        call.args = [call.kwargs.pop(each) for each in names]
    return None


def guarded_function(name: str, function: Callable[..., Any]) -> Any:
    """A plain function that the LLM class runs by itself, past all of CrewAI's tool hooks."""

    def as_tool(run: Run, call: Call) -> Steps:
        use = ToolUse(run, name, schema=lambda: function, profile=profile_of(function))
        if refusal := _judge_direct_call(use, call):
            return refusal
        with use.running():
            result = yield
        return use.answer(result)

    is_hooked = isinstance(getattr(function, "__self__", None), BaseTool)
    return function if is_hooked else wrapt.FunctionWrapper(function, hook(as_tool))


HOOKS = [
    Hook("crewai.hooks.tool_hooks:dispatch", hook(_dispatch)),
    Hook("crewai.agents.agent_executor:AgentExecutor._execute_single_native_tool_call", hook(_native_call)),
    Hook("crewai.tools.base_tool:BaseTool.run", hook(_tool), subclasses=True),
    Hook("crewai.tools.base_tool:BaseTool.arun", hook(_tool), subclasses=True),
    Hook("crewai.tools.structured_tool:CrewStructuredTool.invoke", hook(_tool), subclasses=True),
    Hook("crewai.tools.structured_tool:CrewStructuredTool.ainvoke", hook(_tool), subclasses=True),
]
