"""Functions and code that an agent executes."""

import json
from dataclasses import replace
from typing import Any

from agentleak_adapters.autogen_classic.messages import AGENT, Chat
from agentleak_adapters.autogen_classic.patches import PATCHES
from agentleak_adapters.kit.hooks import Call, Steps, hook, outermost
from agentleak_adapters.kit.payloads import ALL, SKIP, Payloads, Spec, field_of
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.tools import CODE_EXECUTOR, ToolUse
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run, current_run, resumed
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.tools import ToolProfile


def _result(value: Any) -> Spec:
    """In a group, a tool may return a `ReplyResult` or a target, which say who speaks next."""
    if not type(value).__module__.startswith("autogen."):
        return ALL
    return {"message": ALL} if hasattr(value, "message") else SKIP


def _profile(executor: Any, name: str) -> ToolProfile | None:
    """The executor has only the function. The tool is with the agent that offers it to a model."""
    peers = list(executor.chat_messages)
    members = [agent for peer in peers for agent in field_of(field_of(peer, "groupchat"), "agents") or ()]
    tools = (tool for agent in (executor, *peers, *members) for tool in getattr(agent, "tools", ()))
    function = executor.function_map.get(name)
    tool = next((tool for tool in tools if tool.name == name), None)
    if tool is None and hasattr(function, "_description"):  # pyautogen 0.2 has no tool objects
        tool = {"description": function._description}
    return profile_of(tool or function, made_by=function)


def _function(run: Run, call: Call) -> Steps:
    asked, chat = call.get(0, "func_call"), run.innermost(Chat)
    use = ToolUse(replace(run, agent=(chat and chat.last_asker) or run.agent), asked.get("name", ""))
    use.schema = lambda: call.instance.function_map.get(use.name)
    use.profile = _profile(call.instance, use.name)
    try:  # as the agent will read them
        arguments = json.loads(call.instance._format_json_str(asked.get("arguments", "{}")))
    except ValueError:
        return (yield)
    decision = use.check_arguments(arguments)
    if decision.action is not Action.BLOCK:
        if decision.content is not arguments:
            call.set(0, "func_call", asked | {"arguments": json.dumps(decision.content)})
        with use.running():
            succeeded, message = yield
        decision = Payloads(message["content"], _result).judged(use.check_result)
    if decision.action is Action.BLOCK:
        return False, {"name": use.name, "role": "function", "content": decision.reason}
    return succeeded, message | {"content": use.with_notices(decision.content)}


def _code(run: Run, call: Call) -> Steps:
    """An executor takes blocks and gives a result. An agent's own method takes pairs, and gives one."""
    from autogen.coding import CodeResult

    is_agent, use = hasattr(call.instance, "send"), ToolUse(run, CODE_EXECUTOR)
    if chat := run.innermost(Chat):
        chat.ran_code = True
    blocks = list(call.get(0, "code_blocks"))
    spec = dict.fromkeys(range(len(blocks)), lambda block: {1: ALL} if is_agent else {"code": ALL})
    decision = Payloads(blocks, spec).judged(use.check_arguments)
    if decision.action is Action.BLOCK:
        return (1, decision.reason) if is_agent else CodeResult(exit_code=1, output=decision.reason)
    call.set(0, "code_blocks", decision.content)
    return Payloads((yield), {1: ALL} if is_agent else {"output": ALL}).judged(use.check_result).content


_CODE = hook(_code, outermost("code"))


def cover_executor(agent: Any) -> None:
    """Executors share a protocol and no base class, so each is hooked when it is met."""
    if (executor := getattr(agent, "_code_executor", None)) is not None:
        PATCHES.cover(type(executor), "execute_code_blocks", _CODE)


def _in_a_thread(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A chat that is not async runs an async tool in a bare thread."""
    run = current_run()

    async def in_the_run() -> Any:
        with resumed(run):
            return await args[0]

    return wrapped(in_the_run()) if run else wrapped(*args, **kwargs)


HOOKS = [
    Hook(f"{AGENT}.execute_function", hook(_function), subclasses=True),
    Hook(f"{AGENT}.a_execute_function", hook(_function, is_async=True), subclasses=True),
    Hook(f"{AGENT}.execute_code_blocks", _CODE, subclasses=True),
    Hook(f"{AGENT}._run_async_in_thread", _in_a_thread, optional=True),
]
