"""Semantic Kernel: agents, orchestrations, and a kernel's functions and chat services."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.agents import Agent, AgentResponseItem
from semantic_kernel.agents.orchestration.orchestration_base import OrchestrationBase
from semantic_kernel.contents import FunctionResultContent, StreamingChatMessageContent, StreamingTextContent
from semantic_kernel.functions import FunctionResult

from agentleak_adapters.kit import (
    ALL,
    Call,
    Hook,
    Outlet,
    Run,
    Steps,
    ToolUse,
    admit,
    checked_prompt,
    handed_back,
    hook,
    only,
    outermost,
    patches_for,
    received,
    starting,
    stream_hook,
    with_fields,
    writing,
)
from agentleak_adapters.kit.hooks import check_input, stepper
from agentleak_adapters.kit.payloads import ECHO, Payloads, Spec
from agentleak_adapters.kit.prompts import SYSTEM, Dialect, admitted, relearn
from agentleak_adapters.kit.schemas import names_of
from agentleak_adapters.kit.spans import span_hooks
from agentleak_adapters.kit.starts import Relay, Started, adopting, as_it_is, cleaned, edge_of
from agentleak_adapters.kit.streams import StreamSteps
from agentleak_adapters.kit.tools import refusal_of
from agentleak_runtime.decisions import Action
from agentleak_runtime.errors import LeakBlocked
from agentleak_runtime.events import USER
from agentleak_runtime.runs import current_run, hooks_kept

PATCHES = patches_for("semantic-kernel", "1.45", "2")
check_target = only(
    Agent, Kernel, OrchestrationBase, fix="Pass the agent, orchestration or kernel that uses it."
)

MEMORY = "memory"
_ITEM = {"text": ALL, "arguments": ALL, "result": ALL, "inner_content": ECHO}
_ORCHESTRATIONS: dict[str, Run] = {}
"""By topic. Their runtime is started by the application, and does not inherit a run's context."""


def _said(value: Any) -> Spec:
    if isinstance(value, list | tuple) and any(_said(item) is not ALL for item in value):
        return dict.fromkeys(range(len(value)), _said)
    if not type(value).__module__.startswith("semantic_kernel."):
        return ALL
    return _ITEM | {"items": _ITEM, "message": _said, "value": _said, "metadata": ECHO}


def _sources(messages: Sequence[Any]) -> Iterator[str | None]:
    for message in messages:
        results = [item.function_name for item in message.items if isinstance(item, FunctionResultContent)]
        yield results[0] if results else {"user": USER, "system": SYSTEM}.get(message.role.value)


_CHAT = Dialect(_said, _sources)


def _read(outlet: Outlet, item: Any) -> list[Any]:
    if isinstance(item, AgentResponseItem) and isinstance(item.message, StreamingChatMessageContent):
        return _chunk(outlet, item.message, lambda message: with_fields(item, {"message": message}))
    if isinstance(item, list) and all(isinstance(each, StreamingChatMessageContent) for each in item):
        return [ready for each in item for ready in _chunk(outlet, each, lambda message: [message])]
    return outlet.token((), item, str) if isinstance(item, str) else [handed_back(outlet.run, item, _said)]


def _chunk(outlet: Outlet, chunk: Any, as_item: Callable[[Any], Any]) -> list[Any]:
    def holding(items: list[Any], finish_reason: Any = None) -> Any:
        metadata = {**chunk.metadata, "logprobs": None}
        fields = {"items": items, "inner_content": None, "metadata": metadata, "finish_reason": finish_reason}
        return as_item(with_fields(chunk, fields))

    def saying(text: str) -> Any:
        return holding([StreamingTextContent(choice_index=chunk.choice_index, text=text)])

    # A call's arguments come in pieces, and are left out.
    others = [
        with_fields(i, {"arguments": None} if hasattr(i, "arguments") else {})
        for i in chunk.items
        if not hasattr(i, "text")
    ]
    ready = outlet.token((chunk.choice_index,), chunk.content, saying)
    ready += outlet.end(chunk.choice_index) if chunk.finish_reason else []
    is_more = others or chunk.finish_reason or not chunk.content
    return [*ready, holding(cleaned(outlet.run, others, _ITEM), chunk.finish_reason)] if is_more else ready


def _admit_messages(run: Run, call: Call) -> None:
    admit(run, call, 0, "messages", _said)
    if edge_of(run) is not run and (given := call.get(0, "messages")):  # a member's turn

        def heard(message: Any) -> Any:
            author = getattr(message, "name", None)
            return message if author in (None, run.agent) else received(run, author, message, _said)

        call.set(0, "messages", [*map(heard, given)] if isinstance(given, list) else heard(given))


def _admit_arguments(run: Run, call: Call) -> None:
    check_input(run, call, 1, "arguments")


def _admit_history(run: Run, call: Call) -> None:
    """In place, since the service adds to the very history that it is given."""
    messages = call.get(0, "chat_history").messages
    messages[:] = admitted(run, messages, _CHAT)


def _whole(take_in: Callable[[Run, Call], None], run: Run, call: Call) -> Steps:
    take_in(run, call)
    return handed_back(run, (yield), _said)


def _streamed(take_in: Callable[[Run, Call], None], run: Run, call: Call) -> StreamSteps:
    take_in(run, call)
    yield Outlet(run, _read)
    return None


def _orchestrate(run: Run, call: Call) -> Steps:
    admit(run, call, 0, "task", _said)
    return (yield)


def _prepare(run: Run, call: Call) -> Steps:
    topic, given = call.get(1, "internal_topic_type"), call.kwargs
    (held := ExitStack()).enter_context(hooks_kept(PATCHES))
    _ORCHESTRATIONS[topic] = run
    held.callback(_ORCHESTRATIONS.pop, topic)
    weakref.finalize(call.get(0, "runtime"), held.close)
    finish, fail = given["result_callback"], given["exception_callback"]

    async def finished(result: Any) -> None:
        try:
            await finish(await stepper(run)(partial(handed_back, run, result, _said)))
        except LeakBlocked as error:
            fail(error)

    given["result_callback"] = finished
    given["exception_callback"] = lambda error: fail(run.kickoff.stopped_by or error)
    return (yield)


def _open_actor(call: Call) -> AbstractContextManager[Run] | None:
    run = _ORCHESTRATIONS.get(call.instance.id.type.rpartition("_")[2])
    return run.within(Relay()) if run else None


def _prompt(run: Run, call: Call) -> Any:
    history = call.get(0, "chat_history")
    relearn(run, history.messages, _CHAT)
    tools = getattr(call.get(1, "settings"), "tools", None)
    run.offer(name.rpartition("-")[2] for name in names_of(tools))
    call.set(
        0, "chat_history", with_fields(history, {"messages": checked_prompt(run, history.messages, _said)})
    )
    return (yield)


def _function(run: Run, call: Call) -> Steps:
    function, context = call.instance, call.get(0, "context")
    if function.plugin_name == "Handoff":  # an orchestration's own, whose result is its output
        return (yield)
    use = ToolUse(run, function.name, schema=lambda: function.method)
    names = {parameter.name for parameter in function.parameters}
    decision = use.check_arguments({name: v for name, v in context.arguments.items() if name in names})
    if decision.action is not Action.BLOCK:
        context.arguments = with_fields(context.arguments, decision.content)
        with use.running(), use.learning_from_errors():
            yield
        decision = Payloads(context.result, {"value": _said}).judged(use.check_result)
    refusal = FunctionResult(function=function.metadata, value=refusal_of(decision))
    context.result = refusal if decision.action is Action.BLOCK else decision.content
    return None


def _open_agent(call: Call) -> AbstractContextManager[Run] | None:
    around = (run := current_run()) and run.marks and run.marks[-1]
    return None if isinstance(around, Started) and around.owner is call.instance else _AGENT(call)


def _open_kernel(call: Call) -> AbstractContextManager[Run] | None:
    """Within a run, it is only a step."""
    return None if current_run() else _KERNEL(call)


_AGENT = starting(
    PATCHES,
    lambda call: [call.instance, call.instance.kernel, call.kwargs.get("kernel")],
    lambda call: getattr(call.kwargs.get("thread"), "_id", None),
)
_KERNEL = starting(PATCHES, lambda call: [call.kwargs.get("kernel") or call.get(0, "kernel")])
_TEAM = starting(PATCHES, lambda call: [call.instance, *call.instance._members])
_SK, _ONE_PROMPT = "semantic_kernel", outermost("prompt", of_any_object=True)
_SERVICE = f"{_SK}.connectors.ai.chat_completion_client_base:ChatCompletionClientBase"
_ORCHESTRATION = f"{_SK}.agents.orchestration"
_EDGES = (
    (f"{_SK}.agents:Agent", _admit_messages, _open_agent, "get_response", "invoke", "invoke_stream"),
    (f"{_SK}.functions:KernelFunction", _admit_arguments, _open_kernel, "invoke", "invoke_stream"),
    (
        _SERVICE,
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
        (f"{_SK}:Kernel.clone", adopting),
        (f"{_SERVICE}._inner_get_chat_message_contents", hook(_prompt, _ONE_PROMPT, is_async=True)),
        (
            f"{_SERVICE}._inner_get_streaming_chat_message_contents",
            stream_hook(_prompt, _ONE_PROMPT, is_async=True),
        ),
        # Inside every filter, of which any may change the arguments.
        (f"{_SK}.functions:KernelFunctionFromMethod._invoke_internal", hook(_function)),
        (f"{_SK}.functions:KernelFunctionFromMethod._invoke_internal_stream", hook(_function)),
        (f"{_SK}.data.vector:VectorStoreCollection.upsert", writing(MEMORY, "records")),
        (
            f"{_ORCHESTRATION}.orchestration_base:OrchestrationBase.invoke",
            hook(_orchestrate, _TEAM, is_async=True),
        ),
        (
            f"{_ORCHESTRATION}.orchestration_base:OrchestrationBase._prepare",
            hook(_prepare, outermost("prepare")),
        ),
        (f"{_ORCHESTRATION}.agent_actor_base:ActorBase.on_message_impl", hook(as_it_is, _open_actor)),
    )
)
PATCHES.extend(span_hooks(_SK))
