"""Google's Agent Development Kit. The first of its plugins to answer silences the rest, so this is none."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from operator import is_not
from typing import Any

from google.adk.apps import App
from google.adk.code_executors.code_execution_utils import CodeExecutionResult
from google.adk.memory.base_memory_service import SearchMemoryResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import BaseNode

from agentleak_adapters.kit.hooks import Call, Inside, Steps, hook, outermost
from agentleak_adapters.kit.memory import checkpointing, searching, stored_history, writing
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, ECHO, Payloads, if_text, with_fields
from agentleak_adapters.kit.prompts import ONE_PROMPT, Dialect, checked_prompt, received, relearn
from agentleak_adapters.kit.spans import span_hooks
from agentleak_adapters.kit.starts import (
    acting_as,
    admit,
    adopting,
    cleaned,
    edge_of,
    handed_back,
    only,
    patches_for,
    starting,
)
from agentleak_adapters.kit.streams import StreamSteps, stream_hook
from agentleak_adapters.kit.tools import CODE_EXECUTOR, ToolUse, agent_use, note_refusal
from agentleak_runtime import targets
from agentleak_runtime.decisions import Action
from agentleak_runtime.errors import CannotCheck
from agentleak_runtime.events import USER, Channel
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Run, current_run, guarded_run

PATCHES = patches_for("google-adk", "2.17", "3")
check_target = only(Runner, App, BaseNode, fix="Pass the runner, app or root agent that uses it.")

MEMORY = "memory"
_PART = {
    "text": ALL,
    "function_call": {"args": ALL, "partial_args": ECHO},
    "function_response": {"response": ALL},
    "executable_code": {"code": ALL},
    "code_execution_result": {"output": ALL},
    "inline_data": lambda blob: if_text(blob.mime_type),
}
_CONTENT = {"parts": _PART, **_PART}
_SAID = {"content": _CONTENT, "logprobs_result": ECHO}
_EVENT = _SAID | {
    "output": ALL,
    "error_message": ALL,
    "actions": {"state_delta": ALL, "set_model_response": ALL, "requested_tool_confirmations": ALL},
}
_STEERING = ("transfer_to_agent", "set_model_response", "exit_loop")


def _sources(parts: Sequence[Any]) -> Iterator[str | None]:
    for role, part in parts:
        yield part.function_response.name if part.function_response else USER if role == USER else None


_PARTS = Dialect({1: _PART}, _sources)


def _relearn(run: Run, events: Sequence[Any]) -> None:
    relearn(run, [(e.author, part) for e in events if e.content for part in e.content.parts or ()], _PARTS)


def _owners(call: Call) -> list[Any]:
    nodes = [call.instance.agent]
    for node in nodes:
        inner = (*getattr(node, "sub_agents", ()), *getattr(getattr(node, "graph", None), "nodes", ()))
        nodes += filter(None, (*inner, getattr(node, "_node", None)))  # a parallel worker wraps one
    return [*nodes, call.instance, call.instance.app]


def _conversation(app_name: str, user_id: str, session_id: str) -> str:
    """Session ids are unique only to a user, whose id may be personal."""
    return f"{session_id}-{hashlib.sha256(repr((app_name, user_id)).encode()).hexdigest()[:12]}"


def _run(run: Run, call: Call) -> StreamSteps:
    for owner in _owners(call) if call.instance.memory_service else ():  # it is often written after the run
        targets.adopt(owner, call.instance.memory_service)
    run.learn(call.kwargs.get("state_delta"), "state")
    admit(run, call, 0, "new_message", _CONTENT)
    run.kickoff.held[USER] = Payloads(call.kwargs.get("new_message"), _CONTENT).items
    yield Outlet(run, _read)
    return None


def _read(outlet: Outlet, event: Any) -> list[Any]:
    run, who = outlet.run, (event.author, event.branch)
    if not event.partial:
        rest = outlet.end(who) if event.content else []
        if event.is_final_response() and event.author != USER and not event.get_function_responses():
            event = handed_back(run, event, _SAID, event.author)
        if event.output is not None and not event.content:  # a node's, and perhaps the workflow's
            event = Payloads(event, {"output": ALL}).judged(partial(run.clean_output, recorded=True)).content
        return [*rest, cleaned(run, event, _EVENT)]

    def saying(part: Any, text: str) -> Any:
        content = with_fields(event.content, {"parts": [with_fields(part, {"text": text})]})
        return with_fields(event, {"content": content, "logprobs_result": None})

    # The pieces of a call are left out. It comes again whole.
    parts = event.content.parts or () if event.content else ()
    return [
        e for p in parts for e in outlet.token((who, p.thought), p.text, partial(saying, p), event.author)
    ]


def _turn(run: Run, call: Call) -> StreamSteps:
    is_remote = any(cls.__name__ == "RemoteA2aAgent" for cls in type(call.instance).__mro__)
    if is_remote and edge_of(run) is run:
        raise CannotCheck("a RemoteA2aAgent sends the session on by itself; call it through an AgentTool")
    _relearn(run, call.get(0, "parent_context").session.events)
    yield None
    return None


def _node(run: Run, call: Call) -> StreamSteps:
    """What a workflow's node, or a delegating agent, gives an agent."""
    given = call.kwargs["node_input"]
    payloads = Payloads(given, spec := _CONTENT if hasattr(given, "parts") else ALL)
    if payloads.items and payloads.items != run.kickoff.held.get(USER):
        run.learn(payloads.content, "workflow")
        call.kwargs["node_input"] = received(run, "workflow", given, spec)
    yield None
    return None


def _relay(run: Run, call: Call) -> Steps:
    event = call.get(0, "event")
    call.set(0, "event", received(run, event.author, event, {"content": _CONTENT}))
    return (yield)


def _instruction(run: Run, call: Call) -> Steps:
    """`output_key` and `{key}` hand one agent's words to another."""
    text, session = (yield), call.get(1, "readonly_context").session
    authors = {key: event.author for event in session.events for key in event.actions.state_delta}
    for key, author in authors.items():
        value = str(call.get(1, "readonly_context").state.get(key) or "")
        if (
            author not in (USER, run.agent)
            and value
            and key in str(call.get(0, "template"))
            and value in text
        ):
            text = text.replace(value, received(run, author, value, ALL))
    return text


def _prompt(run: Run, call: Call) -> StreamSteps:
    request = call.get(0, "llm_request")
    tools = [tool for name, tool in request.tools_dict.items() if name not in _STEERING]
    told, *contents = checked_prompt(
        run, [request.config.system_instruction, *request.contents], _CONTENT, tools
    )
    if told is not request.config.system_instruction or any(map(is_not, contents, request.contents)):
        config = with_fields(request.config, {"system_instruction": told})
        call.set(0, "llm_request", with_fields(request, {"contents": contents, "config": config}))
    yield None
    return None


def _tool(run: Run, call: Call) -> Steps:
    if (tool := call.instance).name in _STEERING:
        return (yield)
    use = (
        agent_use(run, tool.name, tool.agent.name) if isinstance(tool, AgentTool) else ToolUse(run, tool.name)
    )
    use.schema = lambda: getattr(tool, "func", None)
    put = partial(call.set, 0, "args")
    return (yield from use.steps(call.kwargs["args"], put, lambda why: {"error": why}))


def _execute_code(run: Run, call: Call) -> Steps:
    given, use = call.get(1, "code_execution_input"), ToolUse(run, CODE_EXECUTOR)

    def put(code: str) -> None:
        call.set(1, "code_execution_input", with_fields(given, {"code": code}))

    output = {"stdout": ALL, "stderr": ALL}
    return (yield from use.steps(given.code, put, lambda why: CodeExecutionResult(stderr=why), output))


def _save_artifact(run: Run, call: Call) -> Steps:
    check = partial(run.check, Channel.GENERATED_FILE, source=run.agent, target=call.kwargs["filename"])
    decision = Payloads(call.kwargs["artifact"], _PART).judged(check)
    if decision.action is Action.BLOCK:
        note_refusal(run, decision, "The artifact was not saved.")
        return 0
    call.kwargs["artifact"] = decision.content
    return (yield)


def _open_memory(call: Call) -> AbstractContextManager[Run] | None:
    if current_run() or not (runtimes := targets.runtimes_for(call.instance)):
        return outermost("write", of_any_object=True)(call)
    session = call.get(0, "session")
    conversation = _conversation(session.app_name, session.user_id, session.id)
    return guarded_run(runtimes, PATCHES, "agent", conversation=conversation)


def _remember_session(run: Run, call: Call) -> Steps:
    _relearn(run, (session := call.get(0, "session")).events)
    events = stored_history(run, MEMORY, session.events, _EVENT)
    call.set(0, "session", with_fields(session, {"events": events}))
    with run.within(Inside(id(call.instance), "write"), Inside(0, "write")):  # it may pass the events on
        return (yield)


def _lasts(run: Run, service: Any) -> bool:
    return type(service) is not InMemorySessionService


def _live(run: Run, call: Call) -> StreamSteps:
    raise CannotCheck("run_live streams audio and text past the guard; use run_async")
    yield


_OPEN = starting(
    PATCHES,
    _owners,
    lambda c: _conversation(c.instance.app_name, c.kwargs.get("user_id", ""), c.kwargs.get("session_id", "")),
)
_AS_ITSELF, _ADK = acting_as(lambda call: call.instance.name), "google.adk"
_MEMORY, _FLOWS = f"{_ADK}.memory:BaseMemoryService", f"{_ADK}.flows.llm_flows"

PATCHES.extend(
    [
        Hook(f"{_ADK}.runners:Runner.run_async", stream_hook(_run, _OPEN, is_async=True)),
        Hook(f"{_ADK}.runners:Runner.run_live", stream_hook(_live, _OPEN, is_async=True)),
        Hook(f"{_ADK}.agents:BaseAgent.run_async", stream_hook(_turn, _AS_ITSELF, is_async=True)),
        Hook(f"{_ADK}.agents:BaseAgent.clone", adopting),
        Hook(f"{_ADK}.agents:LlmAgent._run_impl", stream_hook(_node, _AS_ITSELF, is_async=True)),
        Hook(f"{_FLOWS}.context._contents:_present_other_agent_message", hook(_relay)),
        Hook(f"{_FLOWS}.prompt._instructions:instructions_utils.inject_session_state", hook(_instruction)),
        *(
            Hook(location, wrapper, subclasses=True)
            for location, wrapper in (
                (
                    f"{_ADK}.models:BaseLlm.generate_content_async",
                    stream_hook(_prompt, ONE_PROMPT, is_async=True),
                ),
                (f"{_ADK}.tools:BaseTool.run_async", hook(_tool, is_async=True)),
                (
                    f"{_ADK}.code_executors:BaseCodeExecutor.execute_code",
                    hook(_execute_code, outermost("code")),
                ),
                (
                    f"{_ADK}.sessions:BaseSessionService.append_event",
                    checkpointing(1, "event", _EVENT, _lasts),
                ),
                (
                    f"{_ADK}.artifacts:BaseArtifactService.save_artifact",
                    hook(_save_artifact, outermost("file", of_any_object=True)),
                ),
                (f"{_MEMORY}.add_session_to_memory", hook(_remember_session, _open_memory, is_async=True)),
                (f"{_MEMORY}.add_events_to_memory", writing(MEMORY, "events", spec=_EVENT)),
                (f"{_MEMORY}.add_memory", writing(MEMORY, "memories", spec=_SAID)),
                (
                    f"{_MEMORY}.search_memory",
                    searching(MEMORY, "query", {"memories": _SAID}, SearchMemoryResponse),
                ),
            )
        ),
        *span_hooks("gcp.vertex.agent"),
    ]
)
