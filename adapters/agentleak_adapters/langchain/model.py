"""What is sent to a model."""

from collections.abc import AsyncIterator, Iterator
from functools import reduce
from operator import add
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, Generation, LLMResult

from agentleak_adapters.kit.hooks import Call, Steps, WorkMark, hook, outermost
from agentleak_adapters.kit.prompts import prompt_check
from agentleak_adapters.kit.schemas import names_of
from agentleak_adapters.kit.streams import StreamSteps, stream_hook
from agentleak_adapters.langchain.content.contents import Contents
from agentleak_adapters.langchain.content.messages import each, instructions_in
from agentleak_adapters.langchain.content.thinking import without_stale_thinking
from agentleak_adapters.langchain.edge.outlet import ResultOutlet
from agentleak_adapters.langchain.hosted import offered
from agentleak_adapters.langchain.patches import PATCHES
from agentleak_adapters.langchain.provider_history import count_unseen_histories, with_refused_calls_answered
from agentleak_adapters.langchain.runnables import Opened
from agentleak_runtime.instrument import targets
from agentleak_runtime.instrument.patching import Hook, Wrapper
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.instrument.runs.side_crossings import note_offered_tools
from agentleak_runtime.instrument.runs.starting import guarded_run
from agentleak_runtime.model.decisions import Action, Decision

_SETTINGS = ("model", "mcp_servers", "cached_content", "use_previous_response_id")


def _request(call: Call) -> dict[str, Any]:
    """The options that the provider will get, whether they were set on the model or given with the call."""
    settings = vars(call.instance)
    request = {name: settings.get(name) for name in _SETTINGS}
    request["model"] = request["model"] or settings.get("model_name")
    for options in (settings.get("model_kwargs"), settings.get("extra_body"), call.kwargs):
        request.update(options if isinstance(options, dict) else {})
    return request | (call.kwargs.get("extra_body") or {})


def _prepared(prompt: Any, request: dict[str, Any]) -> Any:
    """Makes up for what the guard did to the replies in a conversation, which the provider would reject."""
    if not isinstance(prompt, list):
        return prompt
    return with_refused_calls_answered([without_stale_thinking(message) for message in prompt], request)


def _check(run: Run, call: Call, prompts: list[Any]) -> Decision:
    request = _request(call)
    note_offered_tools(run, names_of(call.kwargs.get("tools")))
    count_unseen_histories(run, request)
    check = prompt_check(run, offered(request), instructions_in(prompts))
    decision = Contents([_prepared(prompt, request) for prompt in prompts], each).judged(check, as_list=True)
    if decision.action is Action.BLOCK and call.kwargs.keys() & {
        "response_format",
        "ls_structured_output_format",
    }:
        raise run.stop(decision)  # the refusal would not parse
    return decision


def _generate(run: Run, call: Call) -> Steps:
    """Callbacks and the cache come after this, so they get what the provider gets."""
    is_chat = isinstance(call.instance, BaseChatModel)
    name = "messages" if is_chat else "prompts"
    decision = _check(run, call, prompts := call.get(0, name))
    if decision.action is Action.BLOCK:
        text = run.blocked_reply
        reply = ChatGeneration(message=AIMessage(text)) if is_chat else Generation(text=text)
        return LLMResult(generations=[[reply] for _ in prompts])
    call.set(0, name, decision.content)
    return (yield)


def _generate_by_itself(run: Run, call: Call) -> Steps:
    """`generate` is no way of calling a runnable, but an application may call it."""
    with run.within(WorkMark(id(call.instance), "prompt")):
        result = yield from _generate(run, call)
    outlet = ResultOutlet(run)

    def checked(reply: Any) -> Any:
        said = outlet.result(given := getattr(reply, "message", reply.text))
        if said is given:
            return reply
        return Generation(text=said) if isinstance(said, str) else ChatGeneration(message=said)

    return result.model_copy(update={"generations": [list(map(checked, row)) for row in result.generations]})


def _generating(is_async: bool) -> Wrapper:
    def open_run(call: Call) -> Opened:
        runtimes = targets.runtimes_for(call.instance)
        return guarded_run(runtimes, PATCHES, "chain") if runtimes else None

    inside = hook(_generate, _ONCE, is_async=is_async)
    outside = hook(_generate_by_itself, open_run, is_async=is_async)
    return lambda *call: (inside if current_run() else outside)(*call)


def _stream(run: Run, call: Call) -> StreamSteps:
    is_chat, prompt = (
        isinstance(call.instance, BaseChatModel),
        call.instance._convert_input(call.get(0, "input")),
    )
    given = prompt.to_messages() if is_chat else prompt.to_string()
    decision = _check(run, call, [given])
    if decision.action is Action.BLOCK:
        text = run.blocked_reply
        return [AIMessageChunk(content=text, chunk_position="last") if is_chat else text]
    if decision.content[0] != given:
        call.set(0, "input", decision.content[0])
    yield None
    return None


def _parsed_whole(is_async: bool) -> Any:
    """A JSON parser streams ever longer guesses, each with more of a value. It gets one chunk instead."""

    def whole(chunks: Iterator[Any]) -> Iterator[Any]:
        yield from [reduce(add, gathered)] if (gathered := list(chunks)) else []

    async def whole_async(chunks: AsyncIterator[Any]) -> AsyncIterator[Any]:
        for chunk in whole(iter([chunk async for chunk in chunks])):
            yield chunk

    def transform(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (run := current_run()) and run.enforcing:
            args = ((whole_async if is_async else whole)(args[0]), *args[1:])
        return wrapped(*args, **kwargs)

    return transform


_CHAT = "langchain_core.language_models.chat_models:BaseChatModel"
_TEXT = "langchain_core.language_models.llms:BaseLLM"
_PARSER = "langchain_core.output_parsers.transform:BaseCumulativeTransformOutputParser"
_ONCE = outermost("prompt")

HOOKS = [
    *(
        Hook(f"{model}.{name}", wrapper, subclasses=True)
        for model in (_CHAT, _TEXT)
        for name, wrapper in (
            ("generate", _generating(is_async=False)),
            ("agenerate", _generating(is_async=True)),
            ("stream", stream_hook(_stream, _ONCE, is_async=False)),
            ("astream", stream_hook(_stream, _ONCE, is_async=True)),
        )
    ),
    # `transform` is hooked for every runnable already, and these are what it hands the chunks to.
    Hook(f"{_PARSER}._transform", _parsed_whole(False), subclasses=True),
    Hook(f"{_PARSER}._atransform", _parsed_whole(True), subclasses=True),
]
