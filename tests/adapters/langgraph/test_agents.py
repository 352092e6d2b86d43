import asyncio
import gc
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store, get_stream_writer
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import BaseModel

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import call, story
from agentleak_runtime.testing.story import MARK
from apps.langchain import chat_model, tools_of

SECRET = story.number(1)
ASK = {"messages": [("user", "Handle patient 1.")]}
THREAD = {"configurable": {"thread_id": "7"}}
MODES = ["values", "updates", "messages", "custom", "tasks", "debug", "checkpoints", "tools"]


class Desk(story.App):
    def build(self):
        def keep(note):
            get_stream_writer()({"progress": note})
            get_store().put(("notes",), "a", {"note": note})

        self.own_tools = tools_of(self, keep)

    def agent(self, *steps, tools=(), **options):
        model = chat_model(self.script(*(steps or story.CLERK)))
        return create_agent(model, [*self.own_tools, *tools], **{"store": InMemoryStore(), **options})


@pytest.fixture
def desk(server):
    return Desk(server)


def gathered(stream):
    async def gather():
        return [item async for item in stream]

    return asyncio.run(gather())


def shows(items, text):
    """Also across the tokens of a message, or of a tool call's arguments."""
    found = []

    def walk(value):
        if hasattr(value, "tool_call_chunks"):
            found.append(value.text + "".join(chunk["args"] or "" for chunk in value.tool_call_chunks))
        for item in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        ):
            walk(item)

    walk(items)
    return text in repr(items) or text in "".join(found)


@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
@pytest.mark.parametrize(
    "options",
    [
        *({"stream_mode": mode} for mode in MODES),
        {"stream_mode": MODES, "subgraphs": True},
        {"stream_mode": MODES, "version": "v2"},
    ],
    ids=[*MODES, "all", "v2"],
)
def test_every_stream_mode(guard, desk, options, mode):
    runtime = guard(
        agent := desk.agent(checkpointer=InMemorySaver()),
        mode,
        flows=[{"data_type": "ssn", "channel": "tool_call"}],
    )
    items = list(agent.stream(ASK, THREAD, **options))
    assert SECRET in desk.received("tool_call") and shows(items, SECRET) == (mode == "observe")
    assert runtime.report().channels["final_output"].findings["ssn"]


@pytest.mark.parametrize("mode", ["redact", "block"])
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_astream_events(guard, desk, mode, version):
    guard(agent := desk.agent(), mode)
    events = gathered(agent.astream_events(ASK, version=version))
    assert {"on_tool_end", "on_chat_model_stream", "on_chain_end"} <= {event["event"] for event in events}
    assert shows(events, MARK) and not shows(events, SECRET)


def test_the_third_version_of_event_streams(guard, desk):
    guard(agent := desk.agent())
    events = list(agent.stream_events(ASK, version="v3"))
    assert (
        shows(events, MARK)
        and not shows(events, SECRET)
        and "Q7-ODD" not in repr(events).replace(story.number(2), "")
    )


def test_a_blocked_call_is_an_error_that_the_model_reads_and_is_not_retried(guard, desk):
    runtime = guard(
        agent := desk.agent(story.look_up, story.send, "Done.", middleware=[ToolRetryMiddleware()]), "block"
    )
    *_, refusal, last = agent.invoke(ASK)["messages"]
    assert isinstance(refusal, ToolMessage) and refusal.status == "error" and last.text == "Done."
    assert "Try again without it" in desk.scripts[0].requests[-1].last
    assert not desk.sinks["tool_call"] and runtime.report().channels["tool_call"].blocked == 1


def test_the_model_is_told_when_a_tools_write_was_refused(guard, desk):
    guard(
        agent := desk.agent(story.look_up, story.remember, "Done."),
        "block",
        flows=[{"data_type": "ssn", "to": "remember"}],
    )
    agent.invoke(ASK)
    assert "Nothing was stored. Blocked" in desk.scripts[0].requests[-1].last


def test_on_block_raise_ends_the_run(guard, desk):
    guard(agent := desk.agent(middleware=[ToolRetryMiddleware(initial_delay=0)]), "block", on_block="raise")
    with pytest.raises(LeakBlocked):
        agent.invoke(ASK)
    assert len(desk.scripts[0].requests) == 2


def test_injected_arguments_and_commands(guard, desk):
    @tool
    def load(reason: str, runtime: ToolRuntime) -> Command:
        """Load the record."""
        assert runtime.state["messages"] and reason == MARK
        return Command(
            update={"messages": [ToolMessage(f"ssn: {SECRET}", tool_call_id=runtime.tool_call_id)]}
        )

    guard(agent := desk.agent(call("load", reason="219-09-9999"), story.send, "Done.", tools=[load]))
    agent.invoke(ASK)
    assert SECRET in desk.scripts[0].received and desk.sinks["tool_call"][0].startswith(f"Ref {MARK}")


class Letter(BaseModel):
    body: str


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
def test_structured_responses(guard, desk, strategy):
    step = call("Letter", body=SECRET) if strategy is ToolStrategy else json.dumps({"body": SECRET})
    guard(agent := desk.agent(story.look_up, step, response_format=strategy(Letter)))
    result = agent.invoke(ASK)
    assert result["structured_response"] == Letter(body=MARK) and SECRET not in repr(result)
    guard(agent, "block")
    with pytest.raises(LeakBlocked):
        agent.invoke(ASK)


@pytest.mark.parametrize("is_restarted", [False, True])
def test_a_thread_is_the_session_and_is_relearned(guard, desk, is_restarted):
    saver = InMemorySaver()
    options = {"checkpointer": saver, "middleware": [HumanInTheLoopMiddleware({"send": True})]}
    guard(agent := desk.agent(story.look_up, story.send, "Done.", **options))
    paused = agent.invoke(ASK, THREAD)
    assert MARK in repr(paused["__interrupt__"]) and SECRET not in repr(paused)
    if is_restarted:
        guard(agent := desk.agent(story.look_up, story.send, "Done.", **options))
    result = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert result["messages"][-1].text == "Done." and desk.sinks["tool_call"][0].startswith(f"Ref {MARK}")


def test_an_agent_inside_a_tool_gets_and_gives_messages(guard, desk):
    helper = desk.agent(
        lambda request: f"Ref {story.seen(request)} and ssn: {story.number(5)}", name="helper"
    )

    @tool
    def ask(text: str) -> str:
        """Ask the helper."""
        return helper.invoke({"messages": [("user", text)]})["messages"][-1].text

    agent = desk.agent(story.look_up, call("ask", text=f"Ref {SECRET}"), "Done.", tools=[ask], name="clerk")
    runtime = guard(agent, flows=[{"data_type": "ssn", "to": "ask"}])
    agent.invoke(ASK)
    assert desk.scripts[1].requests[-1].last == f"Ref {MARK} and ssn: {MARK}"
    assert {(v.source, v.target) for v in runtime.report().violations} == {
        ("clerk", "helper"),
        ("helper", "clerk"),
    }


def test_a_chain_hands_one_agents_result_to_the_next(guard, desk):
    first, second = desk.agent(story.look_up, story.answer, name="first"), desk.agent("Done.", name="second")
    guard(
        chain := first
        | RunnableLambda(lambda state: {"messages": [("user", state["messages"][-1].text)]})
        | second
    )
    chain.invoke({"messages": [("user", story.task(1))]})
    assert story.TYPED in desk.scripts[0].received and f"Ref {MARK}" in desk.scripts[1].received


@pytest.mark.parametrize("is_async", [False, True])
def test_the_middleware_guards_as_instrument_does(runtimes, desk, is_async):
    agent = desk.agent(middleware=[runtimes(mode="redact").langchain_middleware()])
    options = {"stream_mode": ["messages", "values"]}
    items = gathered(agent.astream(ASK, **options)) if is_async else list(agent.stream(ASK, **options))
    assert shows(items, MARK) and not shows(items, SECRET)
    assert SECRET not in desk.received("tool_call") + desk.received("log")
    desk.agent().invoke(ASK)
    assert SECRET in desk.received("tool_call")


@pytest.mark.parametrize("others", [1, 60], ids=["packed", "dropped"])
def test_a_thread_that_was_evicted_goes_on_with_what_it_knew(server, guard, others):
    desk = Desk(server)
    steps = story.look_up, "Noted.", call("send", text=SECRET), "Sent."
    runtime = guard(agent := desk.agent(*steps, checkpointer=InMemorySaver()), limits={"max_sessions": 1})
    agent.invoke(ASK, THREAD)
    for number in range(others):
        runtime.session(f"other {number}", vault={"ssn": story.number(number + 2)})
    gc.collect()
    for number in range(others):
        runtime.session(f"more {number}", vault={"ssn": story.number(number + 2)})
    assert agent.invoke({"messages": [("user", "Send it.")]}, THREAD)["messages"][-1].text == "Sent."
    assert (
        desk.sinks["tool_call"] == [MARK] and runtime.report().passed and runtime.report().sessions_returned
    )


@pytest.mark.parametrize("as_an_artifact", [False, True])
def test_a_tool_may_return_a_data_frame(server, guard, as_an_artifact):
    frame = pytest.importorskip("pandas").DataFrame({"name": ["Mara Quill", "Tom"], "ssn": [SECRET, None]})

    @tool(response_format="content_and_artifact" if as_an_artifact else "content")
    def table():
        """Gives the table."""
        return ("Two rows.", frame) if as_an_artifact else frame

    desk = Desk(server)
    runtime = guard(agent := desk.agent(call("table"), call("send", text=SECRET), "Sent.", tools=[table]))
    assert agent.invoke(ASK)["messages"][-1].text == "Sent."
    assert desk.sinks["tool_call"] == [MARK] and runtime.report().passed
