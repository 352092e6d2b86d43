"""An agent's model, its cache, its memory and code executor."""

from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Any

from autogen_agentchat.base import Team
from autogen_core import InMemoryStore
from autogen_core.code_executor import CodeResult
from autogen_core.memory import MemoryQueryResult
from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage, SystemMessage

from agentleak_adapters.agentchat.chats import Chat
from agentleak_adapters.agentchat.messages import said
from agentleak_adapters.kit.hooks import Call, Steps, hook, outermost
from agentleak_adapters.kit.instructions import instructions_of
from agentleak_adapters.kit.memory import searching, writing
from agentleak_adapters.kit.payloads import ALL, Payloads
from agentleak_adapters.kit.prompts import prompt_check
from agentleak_adapters.kit.providers.hosted import as_unshown_tools, hosted_in_request
from agentleak_adapters.kit.schemas import names_of
from agentleak_adapters.kit.streams import StreamSteps, stream_hook
from agentleak_adapters.kit.tools import CODE_EXECUTOR, ToolUse
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.instrument.runs.side_crossings import note_offered_tools
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import Channel

MEMORY = "memory"


def _hosted_tools(client: Any, extra_arguments: Mapping[str, Any]) -> tuple[str, ...]:
    """Such as the search of `web_search_options`. A client that caches or records holds the real one."""
    names = hosted_in_request({**getattr(client, "_create_args", {}), **extra_arguments})
    for inner in getattr(client, "__dict__", {}).values():
        if isinstance(inner, ChatCompletionClient):
            names += _hosted_tools(inner, extra_arguments)
    return as_unshown_tools(names)


def _written_by_the_application(run: Run, messages: list[Any]) -> Iterable[Any]:
    """Memories, a selector's copy of the chat and an MCP server's sampling come as system messages too."""
    owner = chat.owner if (chat := run.innermost(Chat)) else None
    if isinstance(own := getattr(owner, "_system_messages", None), list):
        return own
    if isinstance(owner, Team):
        return ()
    return takewhile(lambda message: isinstance(message, SystemMessage), messages)


def _refused_prompt(run: Run, call: Call) -> CreateResult | None:
    note_offered_tools(run, names_of(call.kwargs.get("tools")))
    hosted = _hosted_tools(call.instance, call.kwargs.get("extra_create_args") or {})
    messages = list(call.get(0, "messages"))
    check = prompt_check(run, hosted, instructions_of(_written_by_the_application(run, messages), said))
    decision = Payloads(messages, said).judged(check, as_list=True)
    if decision.action is not Action.BLOCK:
        call.set(0, "messages", decision.content)
        return None
    if call.kwargs.get("json_output"):  # the refusal would not parse
        raise run.stop(decision)
    no_tokens = RequestUsage(0, 0)
    return CreateResult(finish_reason="stop", content=run.blocked_reply, usage=no_tokens, cached=False)


def _create(run: Run, call: Call) -> Steps:
    return _refused_prompt(run, call) or (yield)


def _create_stream(run: Run, call: Call) -> StreamSteps:
    if refusal := _refused_prompt(run, call):
        return [refusal.content, refusal]
    yield None
    return None


def _cache(run: Run, call: Call) -> Steps:
    """A redacted reply would be a wrong one when it is read back, so it is not stored."""
    if isinstance(call.instance, InMemoryStore):
        return (yield)
    decision = run.redact(Channel.GENERATED_FILE, Payloads(call.get(1, "value"), said).items, "llm_cache")
    return None if decision.rewritten else (yield)


def _update_context(run: Run, call: Call) -> Steps:
    """What the memory adds to the model's context is judged as `model_input`. This names its origin."""
    result = yield
    run.learn(Payloads(result, said).items, MEMORY)
    return result


def _execute_code(run: Run, call: Call) -> Steps:
    use = ToolUse(run, CODE_EXECUTOR)
    decision = Payloads(call.get(0, "code_blocks"), said).judged(use.check_arguments)
    if decision.action is Action.BLOCK:
        return CodeResult(exit_code=1, output=decision.reason)
    call.set(0, "code_blocks", decision.content)
    result = yield
    return Payloads(result, {"output": ALL}).judged(use.check_result).content


def _nothing() -> Any:
    return MemoryQueryResult(results=[])


_CLIENT = "autogen_core.models:ChatCompletionClient"
_MEMORY = "autogen_core.memory:Memory"
_ONE_PROMPT = outermost("prompt", of_any_object=True)  # a caching client calls another

HOOKS = [
    Hook(location, wrapper, subclasses=True)
    for location, wrapper in (
        (f"{_CLIENT}.create", hook(_create, _ONE_PROMPT, is_async=True)),
        (f"{_CLIENT}.create_stream", stream_hook(_create_stream, _ONE_PROMPT, is_async=True)),
        ("autogen_core:CacheStore.set", hook(_cache, outermost("cache", of_any_object=True))),
        (f"{_MEMORY}.add", writing(MEMORY, "content", spec=said)),
        (f"{_MEMORY}.query", searching(MEMORY, "query", said, _nothing)),
        (f"{_MEMORY}.update_context", hook(_update_context, outermost("recall"))),
        (
            "autogen_core.code_executor:CodeExecutor.execute_code_blocks",
            hook(_execute_code, outermost("code")),
        ),
    )
]
