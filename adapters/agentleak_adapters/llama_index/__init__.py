"""LlamaIndex's agents and `AgentWorkflow`. Its instrumentation swallows exceptions, so it cannot block."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from llama_index.core.agent.workflow import AgentOutput, AgentWorkflow, BaseWorkflowAgent
from llama_index.core.tools import ToolOutput
from workflows.events import StopEvent

from agentleak_adapters.kit.hooks import Call, Steps, hook, outermost
from agentleak_adapters.kit.outlets import Outlet, with_filtered_stream
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.prompts import checked_shared_history
from agentleak_adapters.kit.starts import (
    RunMark,
    acting_as,
    cleaned,
    handed_back,
    keep_hooks_until_done,
    only,
    starting,
)
from agentleak_adapters.kit.tools import ToolUse
from agentleak_adapters.llama_index.blocks import without_rewritten_thinking
from agentleak_adapters.llama_index.code_act import execute, note_functions, open_code
from agentleak_adapters.llama_index.inputs import admit_inputs, conversation_in
from agentleak_adapters.llama_index.memory import MEMORY_HOOKS
from agentleak_adapters.llama_index.messages import (
    ANSWER,
    CHAT,
    EVENT,
    HAND_OFF,
    RESULT,
    handed_to,
    read_event,
)
from agentleak_adapters.llama_index.models import MODEL_HOOKS
from agentleak_adapters.llama_index.reasoning import Reasoning, format_steps, note_quoted_steps
from agentleak_adapters.llama_index.state import StatePrompt, with_state_judged
from agentleak_runtime.instrument.adapters import patches_of
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.instrument.runs.side_crossings import note_offered_tools

PATCHES = patches_of("llama_index.core")
check_target = only(BaseWorkflowAgent, AgentWorkflow, fix="Pass the agent or AgentWorkflow that uses it.")


def _owners(call: Call) -> list[Any]:
    agents = getattr(call.instance, "agents", {})
    return [
        agents.get(getattr(call.instance, "root_agent", None), call.instance),
        call.instance,
        *agents.values(),
    ]


def _run(run: Run, call: Call) -> Steps:
    admit_inputs(run, call)
    run.invocation.held[StatePrompt] = StatePrompt(call.instance)
    if len(getattr(call.instance, "agents", ())) > 1:
        run.invocation.held[Reasoning] = Reasoning()
    handler = yield
    run.invocation.held[handler] = run
    keep_hooks_until_done(handler._result_task, PATCHES)
    outlet = partial(Outlet, run, read_event)
    handler.stream_events = with_filtered_stream(run, handler.stream_events, outlet, is_async=True)
    return handler


def _result(run: Run, call: Call) -> Steps:
    if run.invocation.held.pop(call.instance, None) is None:  # a workflow of the application's own
        return (yield)
    try:
        event = yield
    except Exception:
        run.invocation.raise_if_stopped()
        raise
    call.instance._result = None
    if isinstance(output := event.result, AgentOutput):
        output = cleaned(run, handed_back(run, output, ANSWER, output.current_agent_name), EVENT)
    call.instance._result = event if output is event.result else StopEvent(output)
    return call.instance._result


def _step(run: Run, call: Call) -> Steps:
    tools = {tool.metadata.get_name() for tool in call.get(2, "tools")}
    note_offered_tools(run, tools - {HAND_OFF})
    started = run.innermost(RunMark)
    is_in_a_team = (started and started.owner is not call.instance) or HAND_OFF in tools
    own_tools = tools - {HAND_OFF} if is_in_a_team else None
    messages = with_state_judged(run, call.get(1, "llm_input"))
    judged = checked_shared_history(run, messages, CHAT, own_tools, handed_to)
    call.set(1, "llm_input", without_rewritten_thinking(messages, judged))
    note_functions(run, call.instance, call.get(2, "tools"))
    return (yield)


def _closing_prompt(position: int, name: str, run: Run, call: Call) -> Steps:
    """A workflow gives the last agent's model the whole history once more, outside that agent's step."""
    messages = with_state_judged(run, call.get(position, name))
    note_quoted_steps(run, messages)
    call.set(
        position,
        name,
        without_rewritten_thinking(messages, checked_shared_history(run, messages, CHAT, own_tools=())),
    )
    return (yield)


def _last_speaker(call: Call) -> AbstractContextManager[Run] | None:
    if (run := current_run()) is None:
        return None
    started = run.innermost(RunMark)
    return run.acting_as((started and started.last_speaker) or run.agent)


def _tool(run: Run, call: Call) -> Steps:
    tool, given = call.get(1, "tool"), call.get(2, "tool_input")
    if (name := tool.metadata.get_name()) == HAND_OFF:  # its reason is judged as it is received
        return (yield)

    def refused(why: str) -> Any:
        return ToolOutput(name, why, raw_input={}, raw_output=why, is_error=True)

    use = ToolUse(run, name, schema=lambda: tool.metadata.fn_schema)
    use.profile = profile_of(tool.metadata, made_by=getattr(tool, "_real_fn", None))
    return (yield from use.steps(given, partial(call.set, 2, "tool_input"), refused, RESULT))


_OPEN = starting(PATCHES, _owners, conversation_in)
_CORE = "llama_index.core"
_AGENTS = [f"{_CORE}.agent.workflow:{name}" for name in ("BaseWorkflowAgent", "AgentWorkflow")]
_AS_ITSELF = acting_as(lambda call: call.instance.name)

PATCHES.extend(
    [
        *(Hook(f"{owner}.run", hook(_run, _OPEN)) for owner in _AGENTS),
        # Only here is a tool's error turned into its result.
        *(
            Hook(f"{owner}._call_tool", hook(_tool, _last_speaker, is_async=True), subclasses=True)
            for owner in _AGENTS
        ),
        Hook(f"{_AGENTS[0]}.take_step", hook(_step, _AS_ITSELF, is_async=True), subclasses=True),
        Hook(
            f"{_AGENTS[1]}._get_llm_response", hook(partial(_closing_prompt, 1, "llm_input"), _last_speaker)
        ),
        Hook(
            f"{_CORE}.agent.workflow.multi_agent_workflow:generate_structured_response",
            hook(partial(_closing_prompt, 0, "messages"), _last_speaker),
        ),
        Hook(
            f"{_CORE}.agent.react.formatter:ReActChatFormatter.format",
            hook(format_steps, outermost("steps")),
            subclasses=True,
        ),
        Hook("workflows.handler:WorkflowHandler._wait_for_result", hook(_result)),
        Hook(f"{_CORE}.tools:FunctionTool.acall", hook(execute, open_code, is_async=True)),
        *MODEL_HOOKS,
        *MEMORY_HOOKS,
    ]
)
