"""Agents of `autogen_ext` that reach a provider or a browser with no model client or tool in between.

Their modules are slow to import and need packages of their own, so each class is hooked when it is met.
"""

import json
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from agentleak_adapters.agentchat import messages
from agentleak_adapters.agentchat.patches import PATCHES
from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.payloads import ALL, field_of
from agentleak_adapters.kit.prompts import checked_prompt
from agentleak_adapters.kit.providers.history import count_history_unseen_in_process, note_seen
from agentleak_adapters.kit.providers.hosted import hosted_in_request, report_hosted_calls
from agentleak_adapters.kit.providers.messages import message_spec
from agentleak_adapters.kit.tools import ToolUse, parse_if_json
from agentleak_runtime.instrument.runs.run import Run, current_run

_THREAD_KEYS: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
"""Stands for each agent's thread, which has no id yet when its first turn starts."""


@dataclass(frozen=True, slots=True)
class _Responding:
    """The mark of an `OpenAIAgent`'s turn."""

    responses: Any


def marks_for_turn(run: Run, agent: Any) -> list[object]:
    """Hooks the agent's class if it is one of these. Gives the marks that its turn must carry."""
    for cls in type(agent).__mro__:
        name = cls.__name__ if cls.__module__.startswith("autogen_ext.") else ""
        for method, wrapper in _METHODS.get(name, {}).items():
            PATCHES.cover(cls, method, wrapper)
        if name in ("OpenAIAssistantAgent", "AzureAIAgent"):
            _count_unseen_thread(run, agent)
        elif name == "OpenAIAgent":
            PATCHES.cover(type(agent._client.responses), "create", _RESPOND)
            return [_Responding(agent._client.responses)]
    return []


def _open_response(call: Call) -> AbstractContextManager[Run] | None:
    run = current_run()
    turn = run.innermost(_Responding) if run else None
    return nullcontext(run) if run and turn and turn.responses is call.instance else None


def _respond(run: Run, call: Call) -> Steps:
    hosted = hosted_in_request(call.kwargs)
    given, instructions = call.kwargs["input"], [call.kwargs.get("instructions")]
    call.kwargs["input"] = checked_prompt(run, given, message_spec, hosted=hosted, instructions=instructions)
    response = yield
    report_hosted_calls(run, response.output or ())
    return response


def _count_unseen_thread(run: Run, agent: Any) -> None:
    key = _THREAD_KEYS.setdefault(agent, uuid4().hex)
    if agent._thread or agent._init_thread_id:
        fix = "Keep one session for the whole thread with runtime.session(), or use a new agent for each run"
        count_history_unseen_in_process(run, key, fix)
    note_seen(run, key)


def _for_the_thread(run: Run, agent: Any, content: Any, spec: Any) -> Any:
    kinds = [str(field_of(tool, "type")) for tool in agent._api_tools]
    return checked_prompt(run, content, spec, hosted=[kind for kind in kinds if kind != "function"])


def _add_message(run: Run, call: Call) -> Steps:
    call.set(0, "message", _for_the_thread(run, call.instance, call.get(0, "message"), messages.said))
    return (yield)


def _add_text(run: Run, call: Call) -> Steps:
    call.set(0, "content", _for_the_thread(run, call.instance, call.get(0, "content"), ALL))
    return (yield)


def _add_tool_result(run: Run, call: Call) -> Steps:
    try:
        result = yield
    except Exception as error:
        text = f"Error: {error}"  # as the agent would send it
        if (safe := _for_the_thread(run, call.instance, text, ALL)) == text:
            raise
        return safe
    return _for_the_thread(run, call.instance, result, ALL)


def _upload(run: Run, call: Call) -> Steps:
    run.count_unchecked("uploads", "an agent uploads files to its provider", "Send the files' text instead")
    return (yield)


def _browse(run: Run, call: Call) -> Steps:
    """The surfer makes the first of the model's calls, such as `web_search` or `input_text`."""
    first, *others = call.get(0, "message")

    def put(arguments: Any) -> None:
        call.set(0, "message", [replace(first, arguments=json.dumps(arguments)), *others])

    return ToolUse(run, first.name).steps(parse_if_json(first.arguments), put, spec=messages.said)


_RESPOND = hook(_respond, _open_response, is_async=True)
_THREAD = {"_execute_tool_call": hook(_add_tool_result), "_upload_files": hook(_upload)}
# The private methods are the only ones between the model's call and the tool or the browser.
_METHODS = {
    "OpenAIAssistantAgent": {**_THREAD, "handle_incoming_message": hook(_add_message)},
    "AzureAIAgent": {**_THREAD, "handle_text_message": hook(_add_text)},
    "MultimodalWebSurfer": {"_execute_tool": hook(_browse)},
}
