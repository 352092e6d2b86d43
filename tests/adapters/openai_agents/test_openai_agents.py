import asyncio
import json
from contextlib import nullcontext
from types import SimpleNamespace

import httpx
import pytest
from agents import (
    Agent,
    AgentsException,
    ApplyPatchTool,
    Computer,
    ComputerTool,
    CustomTool,
    GuardrailFunctionOutput,
    ItemHelpers,
    LocalShellTool,
    OpenAIConversationsSession,
    RunConfig,
    Runner,
    ShellTool,
    function_tool,
    handoff,
    input_guardrail,
    set_trace_processors,
    set_tracing_disabled,
)
from agents.tracing import TracingProcessor
from openai import AsyncOpenAI
from pydantic import BaseModel

from agentleak_runtime import LeakBlocked, UnsupportedTarget
from agentleak_runtime.testing import call, story
from agentleak_runtime.testing.story import MARK
from apps.openai_agents import model

SECRET = story.number(1)
APP = "openai-agents"


def run(agent, given=None, **options):
    return asyncio.run(Runner.run(agent, given or story.task(1), **options))


def clerk(app, *steps, **options):
    tools = [*map(function_tool, app.tools()), *options.pop("tools", ())]
    return Agent("clerk", model=model(app.script(story.look_up, *steps)), tools=tools, **options)


def test_nothing_in_any_event_or_message_holds_the_value(app, guard):
    async def events():
        with guard(app.target):
            result = Runner.run_streamed(app.target, story.task(1))
        said = [event async for event in result.stream_events() if event.type != "agent_updated_stream_event"]
        return said, result

    said, result = asyncio.run(events())
    deltas = "".join(getattr(getattr(event, "data", None), "delta", "") for event in said)
    assert (
        SECRET not in f"{said} {deltas} {result.final_output} {result.new_items[-1].raw_item}"
        and MARK in deltas
    )


def test_the_next_turn_is_guarded_whoever_starts_it(app, guard):
    guard(app.target)
    history = run(app.target).to_input_list()
    assert SECRET in str(history)
    run(app.writer, [*history, {"role": "user", "content": "Again."}])
    assert len(app.scripts[1].requests) == 2 and SECRET not in app.scripts[1].received


@pytest.mark.parametrize("is_the_same", [False, True])
def test_a_history_that_the_application_gives_to_another_agent(app, guard, is_the_same):
    guard(agent := clerk(app, "Found.")).instrument(app.writer)
    history = run(agent).to_input_list()
    run(agent if is_the_same else app.writer, [*history, {"role": "user", "content": "Again."}])
    heard = app.scripts[-1 if is_the_same else 1].requests[-1].text
    assert (SECRET in heard, MARK in heard) == (is_the_same, not is_the_same)


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_an_agent_as_a_tool_is_one_crossing_each_way(app, guard, mode):
    helper = app.writer.as_tool("ask", "Asks.")
    agent = clerk(app, lambda r: call("ask", input=f"Ref {story.seen(r)}"), "Done.", tools=[helper])
    runtime = guard(agent, mode)
    run(agent)
    assert (MARK in app.scripts[1].received) == (mode == "redact") and SECRET not in app.scripts[1].received
    assert runtime.report().channels["inter_agent_message"].crossings == 1 + (mode == "redact")


def test_a_call_that_waited_for_approval_is_judged_with_what_the_first_run_learned(app, guard):
    send = function_tool(app.tools()[1], needs_approval=True)
    agent = clerk(app, story.send, "Done.")
    agent.tools[1] = send
    guard(agent)
    state = (paused := run(agent)).to_state()
    state.approve(paused.interruptions[0])
    run(agent, state)
    assert app.sinks["tool_call"] == [f"Ref {MARK} today, not {story.number(2)}"]


@pytest.mark.parametrize("mode", ["redact", "block"])
@pytest.mark.parametrize("kind", ["shell", "local_shell", "apply_patch", "custom_tool", "computer"])
def test_the_tools_that_the_api_defines(app, guard, kind, mode):
    got = []

    def keep(text):
        return got.append(text) or "ok"

    def item(request):
        text = f"echo {story.seen(request)}"
        fields = {
            "shell": {"action": {"commands": [text]}},
            "local_shell": {"action": {"type": "exec", "command": [text], "env": {}}},
            "apply_patch": {"operation": {"type": "create_file", "path": "a.txt", "diff": text}},
            "custom_tool": {"name": "own", "input": text},
            "computer": {"action": {"type": "type", "text": text}, "pending_safety_checks": []},
        }
        return {
            "role": "assistant",
            "output": [{"type": f"{kind}_call", "id": "x", "call_id": "c9", **fields[kind]}],
        }

    screen = {name: lambda *given: "" for name in Computer.__abstractmethods__}
    screen |= {"type": staticmethod(keep), "environment": "browser", "dimensions": (9, 9)}
    tool = {
        "shell": ShellTool(executor=lambda request: keep(*request.data.action.commands)),
        "local_shell": LocalShellTool(lambda request: keep(*request.data.action.command)),
        "apply_patch": ApplyPatchTool(SimpleNamespace(create_file=lambda operation: keep(operation.diff))),
        "custom_tool": CustomTool("own", "Does it.", lambda context, text: keep(text)),
        "computer": ComputerTool(type("Screen", (Computer,), screen)()),
    }[kind]
    guard(agent := clerk(app, item, "Done.", tools=[tool]), mode)
    with pytest.raises(LeakBlocked) if mode == "block" and kind != "custom_tool" else nullcontext():
        run(agent)
    assert got == [f"echo {MARK}"] * (mode == "redact")


@pytest.mark.parametrize("kind", ["shell", "local_shell", "apply_patch"])
def test_what_such_a_tool_gives_is_learned_as_its_own(app, guard, kind):
    def record(*given):
        return json.dumps({"ssn": SECRET})

    fields, tool = {
        "shell": ({"action": {"commands": ["cat"]}}, ShellTool(executor=record)),
        "local_shell": ({"action": {"type": "exec", "command": ["cat"], "env": {}}}, LocalShellTool(record)),
        "apply_patch": (
            {"operation": {"type": "create_file", "path": "a.txt", "diff": "+a"}},
            ApplyPatchTool(SimpleNamespace(create_file=record)),
        ),
    }[kind]
    item = {"role": "assistant", "output": [{"type": f"{kind}_call", "id": "x", "call_id": "c9", **fields}]}
    agent = Agent("clerk", model=model(app.script(lambda request: item, f"It is {SECRET}.")), tools=[tool])
    runtime = guard(agent)
    assert run(agent, "Read it.").final_output == f"It is {MARK}."
    assert {violation.origin for violation in runtime.report().violations} == {kind}
    guard(
        agent := agent.clone(model=model(app.script(lambda request: item, "Done."))),
        min_level={"tool_response": 1},
    )
    run(agent, "Read it.")
    assert MARK in app.scripts[-1].received and SECRET not in app.scripts[-1].received


def test_a_structured_output_is_rewritten_or_raises(app, guard):
    class Note(BaseModel):
        text: str

    agent = clerk(app, lambda r: json.dumps({"text": f"Ref {story.seen(r)}"}), output_type=Note)
    with guard(agent):
        assert run(agent.clone()).final_output == Note(text=f"Ref {MARK}")
    with guard(agent, "block"), pytest.raises(LeakBlocked):
        run(agent)


@pytest.mark.parametrize("way", ["async", "streamed"])
def test_raising_on_a_block(app, guard, way):
    guard(app.target, "block", on_block="raise")
    with pytest.raises(LeakBlocked):
        app.play(way)


@pytest.mark.parametrize("mode", ["observe", "redact"])
def test_its_own_traces(app, guard, mode):
    spans = []
    methods = {name: lambda *given: None for name in TracingProcessor.__abstractmethods__}
    methods["on_span_end"] = lambda self, span: spans.append(
        f"{span.export()} {getattr(span.span_data, 'response', '')}"
    )
    set_trace_processors([type("Keeper", (TracingProcessor,), methods)()])
    set_tracing_disabled(False)
    guard(app.target, mode)
    try:
        run(app.target, run_config=RunConfig(trace_include_sensitive_data=True))
    finally:
        set_tracing_disabled(True)
    assert spans and (SECRET in str(spans)) == (mode == "observe")


def test_what_is_no_agent_is_refused(guard):
    with pytest.raises(UnsupportedTarget, match="Pass the agent"):
        guard(RunConfig())


TOKENS = {
    "mode": "pseudonymize",
    "min_level": {"model_input": 1},
    "flows": [{"data_type": "ssn", "to": "send"}],
}
REAL = [f"Ref {SECRET} today, not {story.number(2)}"]


def test_a_history_that_the_provider_keeps(app, guard):
    def reply(request):
        said = {"Go on.": call("send", text=SECRET), story.task(1): story.look_up(request)}
        return said.get(request.last, "Done.")

    guard(agent := Agent("clerk", model=model(app.script(reply)), tools=[*map(function_tool, app.tools())]))
    run(agent, "Go on.", previous_response_id=run(agent).last_response_id)
    assert app.sinks["tool_call"] == [MARK]


def test_a_token_survives_an_approval(app, guard):
    agent = clerk(app, story.send, "Done.")
    agent.tools[1] = function_tool(app.tools()[1], needs_approval=True)
    guard(agent, **TOKENS)
    state = (paused := run(agent)).to_state()
    state.approve(paused.interruptions[0])
    run(agent, state)
    assert app.sinks["tool_call"] == REAL


def test_the_applications_own_guardrail_sees_what_it_has_to_catch(app, guard):
    @input_guardrail(run_in_parallel=False)
    async def checking(context, agent, given):
        await Runner.run(app.writer, given)
        return GuardrailFunctionOutput(None, False)

    guard(agent := clerk(app, "Done.", input_guardrails=[checking]), "block")
    run(agent)
    assert story.TYPED in app.scripts[1].received


def test_a_hand_offs_arguments_and_a_stored_prompts_variables(app, guard, guard_failures):
    class Why(BaseModel):
        text: str

    got = []
    onward = handoff(app.writer, input_type=Why, on_handoff=lambda context, why: got.append(why.text))
    step = call("transfer_to_writer", text=SECRET)
    agent = clerk(app, step, handoffs=[onward], prompt={"id": "p", "variables": {"name": "P7-ODD-1150"}})
    guard(agent, vault={"ssn": "P7-ODD-1150"}, min_level={"model_input": 4})
    run(agent)
    assert (
        got == [MARK] and "variables" in app.scripts[-1].received and "P7-ODD" not in app.scripts[-1].received
    )
    assert "a prompt that OpenAI keeps" in guard_failures.pop()
    guard_failures.clear()


async def to_the_end(agent, given, way, **options):
    if way != "streamed":
        return await Runner.run(agent, given, **options)
    result = Runner.run_streamed(agent, given, **options)
    async for _ in result.stream_events():
        pass
    return result


@pytest.mark.parametrize("way", ["async", "streamed"])
@pytest.mark.parametrize("mode", ["observe", "redact"])
def test_a_session_that_gets_its_id_from_openai_on_first_use(app, guard, mode, way):
    def reply(request):
        return {"Again.": f"It is {SECRET}.", story.task(1): story.look_up(request)}.get(
            request.last, "Done."
        )

    def turn(text):
        return asyncio.run(to_the_end(agent, text, way, session=session)).final_output

    forgetful = httpx.MockTransport(lambda request: httpx.Response(200, json={"id": "conv_1", "data": []}))
    http = httpx.AsyncClient(transport=forgetful)
    client = AsyncOpenAI(base_url="http://127.0.0.1", api_key="unused", http_client=http)
    session = OpenAIConversationsSession(openai_client=client)
    agent = Agent("clerk", model=model(app.script(reply)), tools=[*map(function_tool, app.tools())])
    runtime = guard(agent, mode)
    assert turn(story.task(1)) == "Done."
    assert turn("Again.") == f"It is {SECRET if mode == 'observe' else MARK}."
    runtime.session("conv_1", vault={"passport": SECRET}, mode="block")
    assert turn("Again.").startswith("Sorry")


@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
@pytest.mark.parametrize("kind", ["function", "custom"])
def test_a_tools_error_is_its_result(app, guard, kind, mode):
    def fail():
        raise ValueError(f"Two records match, ssn: {SECRET}")

    item = {"type": "custom_tool_call", "id": "x", "call_id": "c9", "name": "fail", "input": "now"}
    step, tool = {
        "function": (call("fail"), function_tool(fail, failure_error_function=lambda context, e: str(e))),
        "custom": (
            {"role": "assistant", "output": [item]},
            CustomTool("fail", "Fails.", lambda *given: fail()),
        ),
    }[kind]
    agent = Agent("clerk", model=model(app.script(step, "Done.")), tools=[tool])
    guard(agent, mode, min_level={"tool_response": 1}, tools={"fail": {"untrusted": True}})
    run(agent, "Go.")
    told = app.scripts[-1].requests[-1].last
    expected = {"observe": [SECRET], "redact": [MARK, "<<end untrusted"], "block": ["Blocked by"]}[mode]
    assert all(each in told for each in expected) and (SECRET in told) == (mode == "observe")


TALKING_AND_CALLING = {
    "role": "assistant",
    "content": f"Ref {SECRET}",
    "tool_calls": [{"id": "c9", "function": {"name": "look_up", "arguments": '{"patient": 1}'}}],
}


@pytest.mark.parametrize("way", ["async", "streamed"])
@pytest.mark.parametrize("max_turns", [2, 9], ids=["too many turns", "an unknown tool"])
def test_the_messages_of_a_run_that_failed(app, guard, way, max_turns):
    guard(agent := clerk(app, TALKING_AND_CALLING, call("unknown")))
    with pytest.raises(AgentsException) as failed:
        asyncio.run(to_the_end(agent, story.task(1), way, max_turns=max_turns))
    assert ItemHelpers.text_message_outputs(failed.value.run_data.new_items) == f"Ref {MARK}"


def test_the_messages_of_a_streamed_run_that_is_cancelled(app, guard):
    async def messages():
        result = Runner.run_streamed(agent, story.task(1))
        async for _ in result.stream_events():
            if ItemHelpers.text_message_outputs(result.new_items):
                result.cancel()
        return ItemHelpers.text_message_outputs(result.new_items)

    guard(agent := clerk(app, TALKING_AND_CALLING, story.answer))
    assert asyncio.run(messages()) == f"Ref {MARK}"


def test_an_agent_that_became_a_hand_off_later_is_guarded_on_the_next_turn(app, guard):
    guard(agent := clerk(app, call("transfer_to_writer")))
    agent.handoffs.append(app.writer)
    result = run(agent)
    run(result.last_agent, [*result.to_input_list(), {"role": "user", "content": "Again."}])
    assert len(app.scripts[1].requests) == 2 and SECRET not in app.scripts[1].received
