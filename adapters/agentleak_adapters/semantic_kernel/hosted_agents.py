"""Agents that talk to their provider without a chat service.

A Responses agent sends its history in each request. The others add messages, instructions and the results
of functions to a thread that the provider keeps, so each of those is checked as it is handed over.
"""

from typing import Any

from semantic_kernel.contents import FunctionResultContent

from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.payloads import field_of
from agentleak_adapters.kit.prompts import checked_prompt
from agentleak_adapters.kit.providers.hosted import hosted_tools, report_hosted_calls
from agentleak_adapters.kit.starts import RunMark
from agentleak_adapters.semantic_kernel.messages import said
from agentleak_adapters.semantic_kernel.run_steps import cover_run_steps, hosted_in_definition
from agentleak_adapters.semantic_kernel.services import checked_history
from agentleak_runtime.instrument.patching import Patches
from agentleak_runtime.instrument.runs.run import Run

_WITH_RUN_STEPS = frozenset(("OpenAIAssistantAgent", "AzureAIAgent"))
_CONFIGURED_ELSEWHERE = frozenset(("BedrockAgent", "CopilotStudioAgent"))
_INSTRUCTIONS = ("additional_instructions", "instructions_override")
_SENT_OPTIONS = (*_INSTRUCTIONS, "additional_messages", "sessionState")


def _kinds_of(agent: Any) -> set[str]:
    """By name, since each kind's module imports its provider's client, which is slow or not installed."""
    return {kind.__name__ for kind in type(agent).__mro__}


def prepare_agent(patches: Patches, run: Run, call: Call) -> None:
    """As an agent's run begins, after its input has been judged."""
    kinds = _kinds_of(agent := call.instance)
    if "OpenAIResponsesAgent" in kinds:
        _cover_responses(patches)
    if kinds & _CONFIGURED_ELSEWHERE:
        run.count_unchecked(
            "remote_agents",
            "a Bedrock or Copilot Studio agent may call tools that are set up at its provider",
            "Use a ChatCompletionAgent with the same model",
        )
    if not kinds & (_WITH_RUN_STEPS | _CONFIGURED_ELSEWHERE):
        return
    cover_run_steps(patches, kinds)
    tools = call.kwargs.get("tools") or field_of(field_of(agent, "definition"), "tools")
    run.invocation.held[prepare_agent, id(agent)] = hosted_in_definition(tools)
    if given := call.get(0, "messages"):
        call.set(0, "messages", _for_the_thread(run, given))
    for name in _SENT_OPTIONS:
        if given := call.kwargs.get(name):
            call.kwargs[name] = _for_the_thread(run, given, [given] if name in _INSTRUCTIONS else None)


def _for_the_thread(run: Run, content: Any, instructions: list[Any] | None = None) -> Any:
    """Content as the provider's thread may have it, if the agent at work has such a thread."""
    started = run.innermost(RunMark)
    hosted = run.invocation.held.get((prepare_agent, id(started.owner))) if started else None
    if hosted is None:
        return content
    return checked_prompt(run, content, said, hosted=hosted, instructions=instructions)


def instructions(run: Run, call: Call) -> Steps:
    text = yield
    return text and _for_the_thread(run, text, instructions=[text])


def function_result(run: Run, call: Call) -> Steps:
    """The kernel adds the result to a history, from which the agent submits it."""
    context = yield
    messages, call_id = call.get(1, "chat_history").messages, call.get(0, "function_call").id
    for place, message in enumerate(messages):
        if any(isinstance(item, FunctionResultContent) and item.id == call_id for item in message.items):
            messages[place] = _for_the_thread(run, message)
    return context


def channel(run: Run, call: Call) -> Steps:
    """A group chat drives these agents through a channel, and never calls their own methods."""
    if _kinds_of(call.instance) & _WITH_RUN_STEPS:
        run.count_unchecked(
            "remote_agents",
            "an AgentGroupChat sends its history straight to a hosted agent's thread",
            "Use a GroupChatOrchestration instead",
        )
    return (yield)


def _response(run: Run, call: Call) -> Steps:
    agent, tools = call.kwargs["agent"], call.kwargs.get("tools")
    hosted = hosted_tools(tools)
    call.kwargs["chat_history"] = checked_history(run, call.kwargs["chat_history"], tools, hosted)
    if text := call.kwargs.get("merged_instructions") or agent.instructions:
        call.kwargs["merged_instructions"] = checked_prompt(
            run, text, said, hosted=hosted, instructions=[text]
        )
    response = yield
    if not call.kwargs.get("stream"):
        report_hosted_calls(run, response.output or ())
    return response


def _streamed_item(run: Run, call: Call) -> Steps:
    report_hosted_calls(run, [call.get(1, "response")])
    return (yield)


_RESPONSE, _STREAMED_ITEM = hook(_response, is_async=True), hook(_streamed_item)


def _cover_responses(patches: Patches) -> None:
    from semantic_kernel.agents.open_ai.responses_agent_thread_actions import ResponsesAgentThreadActions

    patches.cover(ResponsesAgentThreadActions, "_get_response", _RESPONSE)
    patches.cover(ResponsesAgentThreadActions, "_create_output_item_done", _STREAMED_ITEM)
