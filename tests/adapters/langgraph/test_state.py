"""Hand-offs, checkpoints and stores in graphs that are built by hand."""

import asyncio
import operator
import sqlite3
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.base import PutOp
from langgraph.store.base.batch import AsyncBatchedBaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy, Command, Send, interrupt
from pydantic import BaseModel

from agentleak_runtime import LeakBlocked, Runtime, UnsupportedTarget
from agentleak_runtime.testing import story
from agentleak_runtime.testing.story import MARK
from apps.langchain import chat_model, tools_of
from support import EMAIL, ODD, SSN

THREAD = {"configurable": {"thread_id": "7"}}


class State(TypedDict, total=False):
    request: str
    brief: str
    record: dict
    notes: Annotated[list, operator.add]


def line(*nodes, schema=State, **options):
    builder = StateGraph(schema).add_sequence(nodes)
    return builder.add_edge(START, nodes[0][0]).compile(**options)


def reader(got):
    return lambda state: got.append(state) or {}


def fetch(state):
    return {"brief": f"ssn: {ODD}"}


@pytest.mark.parametrize("way", ["edge", "command", "send", "branch", "parent", "reducer", "message"])
def test_every_kind_of_hand_off(guard, way):
    got, update = [], fetch(None)
    intake = {
        "edge": fetch,
        "command": lambda _: Command(goto="writer", update=update),
        "send": lambda _: Command(goto=Send("writer", update)),
        "branch": fetch,
        "parent": line(("inner", lambda _: Command(graph=Command.PARENT, goto="writer", update=update))),
        "reducer": lambda _: {"notes": [update["brief"]]},
        "message": lambda _: {"notes": [HumanMessage(update["brief"])]},
    }[way]
    builder = (
        StateGraph(State).add_node("intake", intake).add_node("writer", reader(got)).add_edge(START, "intake")
    )
    if way == "branch":
        builder.add_conditional_edges(
            "intake", lambda state: [Send("writer", {"brief": f"Ref {state['brief']}"})]
        )
    elif way in ("edge", "reducer", "message"):
        builder.add_edge("intake", "writer")
    runtime = guard(graph := builder.compile())
    graph.invoke({"request": "go"})
    assert len(got) == 1 and MARK in repr(got) and ODD not in repr(got)
    assert [
        (v.source, v.target) for v in runtime.report().violations if v.channel == "inter_agent_message"
    ] == [("intake", "writer")]


def test_each_node_gets_what_the_policy_allows_it(guard):
    billing, writer = [], []
    graph = line(("intake", fetch), ("writer", reader(writer)), ("billing", reader(billing)))
    guard(graph, "block", flows=[{"data_type": "ssn", "to": "billing"}])
    result = graph.invoke({"request": "go"})
    assert billing[0]["brief"] == f"ssn: {ODD}" and writer[0]["brief"].startswith("Blocked")
    assert writer[0]["request"] == result["request"] == "go" and result["brief"].startswith("Sorry")


def test_a_blocked_value_that_is_not_text_raises(guard):
    got = []
    guard(graph := line(("intake", lambda _: {"record": {"ssn": ODD}}), ("writer", reader(got))), "block")
    with pytest.raises(LeakBlocked):
        graph.invoke({"request": "go"})
    assert not got


def test_the_users_input_reaches_every_node_and_comes_back(guard):
    got = []
    guard(graph := line(("first", lambda state: state), ("second", reader(got))), "block")
    assert graph.invoke({"request": SSN})["request"] == got[0]["request"] == SSN


def test_the_last_write_is_the_result_and_no_hand_off(guard):
    guard(graph := line(("writer", lambda _: {"brief": EMAIL})), "block")
    assert graph.invoke({"request": "go"})["brief"] == EMAIL


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_pydantic_state(guard, version):
    class Case(BaseModel):
        brief: str = ""

    got = []
    guard(graph := line(("intake", fetch), ("writer", reader(got)), schema=Case))
    result = graph.invoke(Case(), version=version)
    assert got == [Case(brief=f"ssn: {MARK}")] and MARK in repr(result) and ODD not in repr(result)


@pytest.mark.parametrize("own_tool_node", [False, True])
def test_an_agent_that_is_built_by_hand_is_one_party(guard, server, own_tool_node):
    app = story.App(server)
    tools = {each.name: each for each in tools_of(app, lambda note: None)}
    model = chat_model(app.script(*story.CLERK)).bind_tools(list(tools.values()))

    def run_tools(state):
        return {"messages": [tools[call["name"]].invoke(call) for call in state["messages"][-1].tool_calls]}

    builder = StateGraph(MessagesState).add_node(
        "clerk", lambda s: {"messages": [model.invoke(s["messages"])]}
    )
    builder.add_node("tools", run_tools if own_tool_node else ToolNode(list(tools.values())))
    builder.add_edge(START, "clerk").add_edge("tools", "clerk").add_conditional_edges(
        "clerk", tools_condition
    )
    runtime = guard(graph := builder.compile(), flows=[{"data_type": "ssn", "to": "send"}])
    result = graph.invoke({"messages": [{"role": "user", "content": story.task(1)}]})
    assert story.number(1) in app.received("tool_call") and story.number(1) not in repr(result)
    violations = runtime.report().violations
    assert not [v for v in violations if v.channel == "inter_agent_message"]
    assert {v.source for v in violations if v.channel == "tool_call"} == {"clerk"}


def with_a_pause(got, saver):
    def review(state):
        got.append(("review", state, interrupt({"about": state["brief"]})))
        return {}

    def intake(state):
        return {"record": {"ssn": ODD}, "brief": f"Ref {ODD}"}

    return line(("intake", intake), ("review", review), ("writer", reader(got)), checkpointer=saver)


@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize("durability", ["async", "sync"])
def test_an_interrupted_thread_resumes_exactly(guard, tmp_path, is_restarted, durability):
    def process():
        saver = SqliteSaver(sqlite3.connect(tmp_path / "threads.db", check_same_thread=False))
        graph = with_a_pause(got, saver)
        return graph, guard(graph, flows=[{"data_type": "ssn", "to": "review"}])

    got = []
    graph, runtime = process()
    paused = graph.invoke({"request": SSN}, THREAD, durability=durability)
    assert paused["__interrupt__"][0].value == {"about": f"Ref {MARK}"}
    assert graph.get_state(THREAD).values["brief"] == f"Ref {ODD}"
    assert runtime.report().passed and runtime.report().to_dict()["stored"][0]["data_type"] == "ssn"
    graph = process()[0] if is_restarted else graph
    result = graph.invoke(Command(resume="yes"), THREAD, durability=durability)
    assert got[0][1]["brief"] == f"Ref {ODD}" and got[0][2] == "yes"
    assert (
        got[1]["brief"] == result["brief"] == f"Ref {MARK}" and got[1]["request"] == result["request"] == SSN
    )


def test_a_subgraph_resumes_in_a_new_process_when_async(guard):
    got, saver = [], InMemorySaver()
    for step in ({"request": SSN}, Command(resume="yes")):
        guard(graph := line(("case", with_a_pause(got, None)), checkpointer=saver))
        asyncio.run(graph.ainvoke(step, THREAD))
    assert got[1]["brief"] == f"Ref {MARK}" and got[1]["request"] == SSN


def test_what_update_state_writes_is_judged_when_it_is_read(guard):
    got = []
    guard(graph := with_a_pause(got, InMemorySaver()))
    graph.invoke({"request": "go"}, THREAD)
    graph.update_state(
        THREAD, {"record": {"passport": "X4471902B"}, "brief": "See X4471902B"}, as_node="review"
    )
    graph.invoke(None, THREAD)
    assert got[-1]["brief"] == "See [REDACTED_PASSPORT_NUMBER]"


def test_checkpoints_are_redacted_if_the_policy_asks(guard):
    saver = InMemorySaver()
    guard(graph := with_a_pause([], saver), checkpoints="redact")
    graph.invoke({"request": "go"}, THREAD)
    stored = repr([(c.checkpoint, c.pending_writes) for c in saver.list(None)])
    assert MARK in stored and ODD not in stored


def test_the_functional_api(guard):
    @task
    def fetch_record(name):
        return {"ssn": ODD}

    @entrypoint()
    def workflow(name):
        return f"Ref {fetch_record(name).result()['ssn']}"

    guard(workflow)
    assert workflow.invoke("Mara") == f"Ref {MARK}"


class QueuedStore(AsyncBatchedBaseStore):
    def __init__(self):
        super().__init__()
        self.inner = InMemoryStore()

    async def abatch(self, ops):
        return self.inner.batch(ops)


@pytest.mark.parametrize("kind", [InMemoryStore, QueuedStore])
def test_a_store_teaches_and_is_written_clean(guard, kind):
    async def node(state, *, store):
        found = (await store.aget(("people",), "mara")).value["ssn"]
        await store.aput(("notes",), "a", {"note": found})
        await store.abatch([PutOp(("notes",), "b", {"note": found})])
        await store.aput(("notes",), found, {"note": "under a sensitive key"})
        return {}

    async def run():
        await (store := kind()).aput(("people",), "mara", {"ssn": ODD})
        guard(graph := line(("node", node), store=store))
        await graph.ainvoke({"request": "go"})
        return {item.key: item.value for item in await store.asearch(("notes",))}

    assert asyncio.run(run()) == {"a": {"note": MARK}, "b": {"note": MARK}}


def test_debug_printing_is_a_log_and_leaves_the_state_alone(guard, capsys):
    guard(graph := line(("intake", fetch)), flows=[{"data_type": "ssn", "to": "user"}])
    assert graph.invoke({"request": "go"}, print_mode="updates")["brief"] == f"ssn: {ODD}"
    assert f"ssn: {MARK}" in capsys.readouterr().out


def test_a_builder_is_refused():
    with pytest.raises(UnsupportedTarget, match="compiled graph"):
        Runtime().instrument(StateGraph(State).add_edge(START, END))


def test_a_private_hook_that_has_gone_fails_at_instrument(monkeypatch):
    monkeypatch.delattr("langgraph.pregel._runner.run_with_retry")
    with pytest.raises(UnsupportedTarget, match=r"run_with_retry.*langgraph>=1\.3"):
        Runtime().instrument(line(("intake", fetch)))


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_a_worker_that_answers_calls_is_still_an_agent(guard, mode):
    got = []

    def boss(state):
        if (turn := len(got)) == 2:
            return {"messages": [AIMessage("Done.")]}
        asked = {"name": "delegate", "args": {"job": f"Bill {ODD}"}, "id": f"call-{turn}"}
        return {"messages": [AIMessage(f"Turn {turn}: {ODD}", tool_calls=[asked])]}

    def worker(state):
        got.append(last := state["messages"][-1])
        return {"messages": [ToolMessage(f"Result {len(got)}", tool_call_id=last.tool_calls[0]["id"])]}

    builder = StateGraph(MessagesState).add_sequence([boss]).add_node("tools", worker)
    builder.add_edge(START, "boss").add_edge("tools", "boss").add_conditional_edges("boss", tools_condition)
    guard(graph := builder.compile(), mode, vault={"ssn": ODD})
    graph.invoke({"messages": [("user", "Go.")]})
    assert len(got) == 2 and ODD not in repr(got)
    assert got[1].tool_calls[0]["args"]["job"].startswith(f"Bill {MARK}" if mode == "redact" else "Blocked")


def test_a_node_that_makes_a_blocked_call_with_a_tool_gets_the_refusal(guard, server):
    app = story.App(server)
    send = tools_of(app, print)[1]
    asked = AIMessage("", tool_calls=[{"name": "send", "args": {"text": SSN}, "id": "1"}])
    graph = line(
        ("clerk", lambda state: {"messages": [asked]}),
        ("runner", lambda state: {"messages": [send.invoke(state["messages"][-1].tool_calls[0])]}),
        schema=MessagesState,
    )
    runtime = guard(graph, "block")
    result = graph.invoke({"messages": []})["messages"][-1]
    assert result.status == "error" and not app.sinks["tool_call"]
    assert runtime.report().channels["tool_call"].crossings == 1


def test_an_input_object_that_a_node_fills_in_is_handed_over(guard):
    class Case:
        note = ""

    def fill(state):
        state["record"].note = f"Ref {ODD}"

    guard(graph := line(("intake", fill), ("writer", reader(got := []))), vault={"ssn": ODD})
    graph.invoke({"record": Case()})
    assert got[0]["record"].note == f"Ref {MARK}"


def unlabelled(state):
    look_up = tool("look_up", description="Fetch.")(lambda: {"ssn": ODD})
    return {"brief": f"Hers is {look_up.invoke({})['ssn']}"}


@pytest.mark.parametrize("is_updated", [False, True])
def test_a_value_that_no_history_labels_is_known_after_a_restart(guard, tmp_path, is_updated):
    got = []
    for given in ({"request": "Go."}, None):
        with SqliteSaver.from_conn_string(str(tmp_path / "threads")) as saver:
            nodes = ("intake", unlabelled), ("writer", reader(got))
            graph = line(*nodes, checkpointer=saver, interrupt_before=["writer"])
            with guard(graph) as runtime:
                if is_updated and not given:
                    graph.update_state(THREAD, {"request": "Go on."})
                graph.invoke(given, THREAD)
            assert ODD not in repr(graph.get_state(THREAD).metadata)
    assert got[0]["brief"] == f"Hers is {MARK}"
    assert {violation.origin for violation in runtime.report().violations} == {"look_up"}


def test_a_nodes_cache_keeps_nothing_sensitive(guard):
    builder = StateGraph(State).add_node("intake", unlabelled, cache_policy=CachePolicy())
    builder.add_node("writer", reader(got := [])).add_edge(START, "intake").add_edge("intake", "writer")
    guard(graph := builder.compile(cache=InMemoryCache()))
    graph.invoke({"request": "Go."}), graph.invoke({"request": "Go."})
    assert [state["brief"] for state in got] == [f"Hers is {MARK}"] * 2


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_an_agent_that_hands_its_messages_back_does_not_spoil_them(guard, server, mode):
    app = story.App(server)
    steps = {"clerk": (story.look_up, story.answer), "writer": ("Noted.",), "billing": ("Billed.",)}
    agents = [(n, create_agent(chat_model(app.script(*s)), tools_of(app, print))) for n, s in steps.items()]
    graph = line(*agents, schema=MessagesState, checkpointer=InMemorySaver())
    guard(graph, mode, flows=[{"data_type": "*", "to": "billing"}])
    graph.invoke({"messages": [("user", "Handle patient 1.")]}, THREAD)
    assert [script.received.count(story.number(1)) for script in app.scripts[1:]] == [0, 2]
    assert MARK not in (saved := repr(graph.get_state(THREAD).values)) and "Blocked" not in saved


def test_a_record_that_a_node_adds_to_keeps_its_values(guard):
    nodes = (
        ("intake", lambda state: {"record": {"ssn": ODD}}),
        ("checker", lambda state: {"record": {**state["record"], "seen": state["record"]["ssn"]}}),
        ("billing", reader(got := [])),
    )
    guard(graph := line(*nodes), flows=[{"data_type": "ssn", "to": "billing"}])
    graph.invoke({"request": "Go."})
    assert got[0]["record"] == {"ssn": ODD, "seen": MARK}
