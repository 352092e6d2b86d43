"""Semantic Kernel: agents, orchestrations, and a kernel's functions and chat services."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.agents import Agent
from semantic_kernel.agents.orchestration.orchestration_base import OrchestrationBase
from semantic_kernel.contents import ChatHistory
from semantic_kernel.functions import FunctionResult

from agentleak_adapters.kit.conversations.turns import conversation_of
from agentleak_adapters.kit.hooks import Call, Steps, admit_whole, hook, outermost
from agentleak_adapters.kit.memory import writing
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.outputs.spans import span_hooks
from agentleak_adapters.kit.payloads import Payloads, with_fields
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.prompts import checked_input_messages, learn_from_history
from agentleak_adapters.kit.starts import (
    RunMark,
    handed_back,
    instrument_copy,
    only,
    pass_through,
    starting,
)
from agentleak_adapters.kit.streams import StreamSteps, stream_hook
from agentleak_adapters.kit.tools import ToolUse
from agentleak_adapters.semantic_kernel.authors import admit_messages, summarize
from agentleak_adapters.semantic_kernel.hosted_agents import (
    channel,
    function_result,
    instructions,
    prepare_agent,
)
from agentleak_adapters.semantic_kernel.messages import CHAT, read_item, said
from agentleak_adapters.semantic_kernel.orchestrations import open_actor, orchestrate, prepare
from agentleak_adapters.semantic_kernel.services import CHAT_SERVICE, SERVICE_HOOKS
from agentleak_adapters.semantic_kernel.threads import (
    close_thread,
    conversation_in,
    note_history,
    open_summary,
    open_thread,
)
from agentleak_runtime.instrument.adapters import patches_of
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.conversations import Conversation
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.tools import ToolProfile

PATCHES = patches_of("semantic_kernel")
check_target = only(
    Agent, Kernel, OrchestrationBase, fix="Pass the agent, orchestration or kernel that uses it."
)

MEMORY = "memory"


def _admit_arguments(run: Run, call: Call) -> None:
    admit_whole(run, call, 1, "arguments")


def _admit_history(run: Run, call: Call) -> None:
    """In place, since the service adds to the very history that it is given."""
    note_history(run, history := call.get(0, "chat_history"))
    history.messages[:] = checked_input_messages(run, history.messages, CHAT)


def _admit_to_agent(run: Run, call: Call) -> None:
    admit_messages(run, call)
    prepare_agent(PATCHES, run, call)


def _whole(take_in: Callable[[Run, Call], None], run: Run, call: Call) -> Steps:
    take_in(run, call)
    result = yield
    close_thread(run, call)
    return handed_back(run, result, said)


def _streamed(take_in: Callable[[Run, Call], None], run: Run, call: Call) -> StreamSteps:
    take_in(run, call)
    try:
        yield Outlet(run, read_item)
    finally:
        close_thread(run, call)
    return None


def _call_by_hand(run: Run, call: Call) -> Steps:
    learn_from_history(run, call.get(1, "chat_history").messages, CHAT)
    return (yield)


def _profile(function: Any) -> ToolProfile | None:
    return profile_of(function, made_by=getattr(function, "method", None))


def _function(run: Run, call: Call) -> Steps:
    function, context = call.instance, call.get(0, "context")
    if function.plugin_name == "Handoff":  # an orchestration's own, whose result is its output
        return (yield)
    use = ToolUse(run, function.name, schema=lambda: function.method, profile=_profile(function))
    names = {parameter.name for parameter in function.parameters}
    decision = use.check_arguments({name: v for name, v in context.arguments.items() if name in names})
    if decision.action is not Action.BLOCK:
        context.arguments = with_fields(context.arguments, decision.content if decision.rewritten else {})
        with use.running(), use.learning_from_errors():
            yield
        decision = Payloads(context.result, {"value": said}).judged(use.check_result)
    refusal = FunctionResult(function=function.metadata, value=decision.reason)
    context.result = refusal if decision.action is Action.BLOCK else decision.content
    return None


def _function_error(run: Run, call: Call) -> Steps:
    """Here an exception becomes the result. A success replaces that object, and a failure edits it."""
    context = call.get(0, "context")
    before = context.function_result
    value = before and before.value
    yield
    result = context.function_result
    if result and (before is None or result is before) and result.value is not value:
        opening = f"An error occurred while invoking the function {context.function.fully_qualified_name}: "
        error = str(result.value).removeprefix(opening)  # or it would be read as the label of a value
        use = ToolUse(run, context.function.name, profile=_profile(context.function))
        if (safe := use.answer(error)) != error:
            result.value = opening + safe
    return None


def _open_agent(call: Call) -> AbstractContextManager[Run] | None:
    around = (run := current_run()) and run.marks and run.marks[-1]
    return None if isinstance(around, RunMark) and around.owner is call.instance else _AGENT(call)


def _kernel_of(call: Call) -> list[Any]:
    is_own = isinstance(call.instance, Kernel)
    return [call.instance if is_own else call.kwargs.get("kernel") or call.get(0, "kernel")]


def _by_history(call: Call) -> Conversation | None:
    histories = (each for each in (*call.args, *call.kwargs.values()) if isinstance(each, ChatHistory))
    return next(map(conversation_of, histories), None)


def _open_kernel(call: Call) -> AbstractContextManager[Run] | None:
    """Within a run, it is only a step."""
    return None if current_run() else _KERNEL(call)


_AGENT = starting(
    PATCHES,
    lambda call: [call.instance, call.instance.kernel, call.kwargs.get("kernel")],
    conversation_in,
)
_KERNEL = starting(PATCHES, _kernel_of, _by_history)
_TEAM = starting(PATCHES, lambda call: [call.instance, *call.instance._members])
_SK = "semantic_kernel"
_ORCHESTRATION = f"{_SK}.agents.orchestration"
_EDGES = (
    (f"{_SK}.agents:Agent", _admit_to_agent, _open_agent, "get_response", "invoke", "invoke_stream"),
    (f"{_SK}.functions:KernelFunction", _admit_arguments, _open_kernel, "invoke", "invoke_stream"),
    (
        CHAT_SERVICE,
        _admit_history,
        _open_kernel,
        "get_chat_message_contents",
        "get_streaming_chat_message_contents",
    ),
)

PATCHES.extend(
    Hook(location, wrapper, subclasses=True)
    for location, wrapper in (
        *(
            (f"{cls}.{whole}", hook(partial(_whole, take_in), opener, is_async=True))
            for cls, take_in, opener, whole, *_ in _EDGES
        ),
        *(
            (f"{cls}.{name}", stream_hook(partial(_streamed, take_in), opener, is_async=True))
            for cls, take_in, opener, _, *names in _EDGES
            for name in names
        ),
        (f"{_SK}:Kernel.clone", instrument_copy),
        (f"{_SK}:Kernel.invoke_function_call", hook(function_result, is_async=True)),
        (f"{_SK}:Kernel.invoke_function_call", hook(_call_by_hand, _open_kernel)),
        (f"{_SK}:Kernel._inner_auto_function_invoke_handler", hook(_function_error)),
        (f"{_SK}.agents:Agent._ensure_thread_exists_with_messages", hook(open_thread)),
        (f"{_SK}.agents:Agent.format_instructions", hook(instructions)),
        (f"{_SK}.agents:Agent.create_channel", hook(channel, _AGENT, is_async=True)),
        (
            f"{_SK}.contents:ChatHistorySummarizationReducer._summarize",
            hook(summarize, partial(open_summary, PATCHES)),
        ),
        # Inside every filter, of which any may change the arguments.
        (f"{_SK}.functions:KernelFunctionFromMethod._invoke_internal", hook(_function)),
        (f"{_SK}.functions:KernelFunctionFromMethod._invoke_internal_stream", hook(_function)),
        (f"{_SK}.data.vector:VectorStoreCollection.upsert", writing(MEMORY, "records")),
        (
            f"{_SK}.memory.semantic_text_memory:SemanticTextMemory.save_information",
            writing(MEMORY, "collection", "text", "id", "description", "additional_metadata"),
        ),
        (
            f"{_ORCHESTRATION}.orchestration_base:OrchestrationBase.invoke",
            hook(orchestrate, _TEAM, is_async=True),
        ),
        (
            f"{_ORCHESTRATION}.orchestration_base:OrchestrationBase._prepare",
            hook(partial(prepare, PATCHES), outermost("prepare")),
        ),
        (f"{_ORCHESTRATION}.agent_actor_base:ActorBase.on_message_impl", hook(pass_through, open_actor)),
    )
)
PATCHES.extend([*SERVICE_HOOKS, *span_hooks(_SK)])
