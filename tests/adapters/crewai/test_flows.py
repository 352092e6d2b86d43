import asyncio
import json
import logging
from pathlib import Path

import pytest
from crewai.flow import Flow, listen, persist, start
from crewai.flow.persistence import SQLiteFlowPersistence
from crewai.state.checkpoint_config import CheckpointConfig
from openinference.instrumentation.crewai import CrewAIInstrumentor

from agentleak import LeakBlocked
from agentleak_runtime.testing import call
from clinic import MARK, send
from support import EMAIL, ODD, SSN


def two_steps(first, second=lambda flow, given: given):
    class Intake(Flow):
        @start()
        def fetch(self):
            return first(self)

        @listen(fetch)
        async def forward(self, given):
            return await asyncio.to_thread(second, self, given)

    return Intake


def fetch_into_state(flow):
    flow.state["patient"] = {"ssn": ODD, "balance": 18250.75}
    return f"Ref {ODD}"


@pytest.mark.parametrize(
    ("mode", "expected"), [("observe", f"Ref {ODD}"), ("redact", f"Ref {MARK}"), ("block", "Blocked by")]
)
def test_what_one_step_hands_the_next(guard, mode, expected):
    received = []
    flow = two_steps(fetch_into_state, lambda flow, given: received.append(given) or "done")()
    runtime = guard(flow, mode)
    assert flow.kickoff() == "done" and received[0].startswith(expected)
    assert [(v.source, v.target, v.origin) for v in runtime.report().violations] == [
        ("fetch", "forward", "state")
    ]
    assert flow.state["patient"]["ssn"] == ODD


def test_a_blocked_structure_raises(guard):
    flow = two_steps(lambda flow: {"ssn": ODD})()
    guard(flow, "block")
    with pytest.raises(LeakBlocked):
        asyncio.run(flow.kickoff_async())


def test_a_crew_and_a_tool_inside_a_flow(clinic, guard):
    crew = clinic.crew(send, "done", task={"description": "Handle Ref {ref}"})

    def work(flow, given):
        clinic.send.run(text=ODD)
        return crew.kickoff(inputs={"ref": ODD}).raw + f" {ODD}"

    flow = two_steps(fetch_into_state, work)()
    guard(flow)
    assert flow.kickoff() == f"done {MARK}"
    assert clinic.sent == [MARK, f"Ref {MARK} today"] and ODD not in clinic.models["Clerk"].received


@pytest.mark.parametrize(("setting", "saved"), [("report", ODD), ("redact", MARK)])
def test_saved_state_is_reported_and_left_alone_unless_the_policy_asks(guard, setting, saved):
    store = SQLiteFlowPersistence("state.db")
    flow = persist(store)(two_steps(fetch_into_state))()
    runtime = guard(flow, "block", checkpoints=setting)
    flow.kickoff()
    assert store.load_state(flow.flow_id)["patient"]["ssn"] == saved
    assert bool(runtime.report().to_dict()["stored"]) == (setting == "report")


def test_a_flow_resumed_from_a_checkpoint_is_guarded(guard):
    def fetch(flow):
        fetch_into_state(flow)
        return "fetched"

    intake = two_steps(fetch, lambda flow, given: flow.state["patient"]["ssn"])
    flow = intake(checkpoint=CheckpointConfig(location="saved", on_events=["flow_finished"]))
    runtime = guard(flow)
    assert flow.kickoff() == MARK
    saved = sorted(Path("saved").rglob("*.json"), key=lambda path: path.stat().st_mtime_ns)[0]
    assert ODD in json.dumps(json.loads(saved.read_text()))
    assert "ssn" in {each["data_type"] for each in runtime.report().to_dict()["stored"]}
    assert flow.kickoff(from_checkpoint=CheckpointConfig(restore_from=str(saved))) == MARK


def test_a_flows_id_is_its_conversation(guard):
    def step(flow):
        return flow.state.pop("say", "noted")

    flows = [two_steps(step)() for _ in range(3)]
    runtime = guard(flows[0]).instrument(flows[1]).instrument(flows[2])
    runtime.session("chat", vault={"ssn": ODD})
    assert flows[0].kickoff({"id": "chat", "say": ODD}) == MARK
    assert flows[1].kickoff({"id": "other", "say": ODD}) == ODD
    assert flows[2].kickoff({"say": EMAIL}) == EMAIL


def test_a_streamed_flows_events(clinic, guard):
    flow = two_steps(fetch_into_state, lambda flow, given: clinic.crew().kickoff().raw)(stream=True)
    guard(flow)
    stream = flow.kickoff()
    frames = "".join(frame.model_dump_json() for frame in stream)
    assert MARK in frames and ODD not in frames and stream.result == f"Ref {MARK} is ready"


def one_step(work):
    return two_steps(work)()


def test_a_session_entered_inside_a_run_has_its_say(clinic, guard):
    crew = clinic.crew(call("send", text="Bluefinch"), "done")

    def work(flow):
        with runtime.session("p1", vault={"codeword": "Bluefinch"}):
            crew.kickoff()
        return clinic.send.run(text="Bluefinch")

    runtime = guard(flow := one_step(work))
    flow.kickoff()
    assert clinic.sent == ["[REDACTED_SENSITIVE_VALUE]", "Bluefinch"]


def test_state_teaches_within_the_step_that_sets_it(clinic, guard, caplog):
    def work(flow):
        logging.warning(fetch_into_state(flow))
        return clinic.send.run(text="owes 18,250.75")

    guard(flow := one_step(work))
    flow.kickoff()
    assert clinic.sent == ["owes [REDACTED_ACCOUNT_BALANCE]"] and ODD not in caplog.text


def test_state_that_cannot_be_read_stops_an_enforced_run(clinic, guard, guard_failures):
    def work(flow):
        flow.state["scan"] = "x" * 5000
        return clinic.send.run(text=fetch_into_state(flow))

    runtime = guard(flow := one_step(work), limits={"max_bytes": 2000})
    with pytest.raises(LeakBlocked, match="max_bytes"):
        flow.kickoff()
    assert clinic.sent == [] and runtime.report().channels["tool_response"].unchecked
    guard_failures.clear()


def test_a_record_written_into_a_nested_tasks_description(clinic, guard):
    def work(flow):
        return clinic.crew("done", task={"description": f"Handle {fetch_into_state(flow)}"}).kickoff().raw

    guard(flow := one_step(work))
    flow.kickoff()
    assert f"Handle Ref {MARK}" in clinic.models["Clerk"].received


@pytest.mark.parametrize(
    "use",
    [
        lambda tool: tool.run(text=EMAIL),
        lambda tool: tool.run(EMAIL),
        lambda tool: tool.to_structured_tool().invoke({"text": EMAIL}),
    ],
)
def test_a_rule_on_an_argument_holds_however_code_calls_the_tool(clinic, guard, use):
    flow = one_step(lambda flow: use(clinic.send))
    guard(flow, flows=[{"data_type": "email", "to": "send", "argument": "text", "action": "redact"}])
    flow.kickoff({"to": EMAIL})
    assert clinic.sent == ["[REDACTED_EMAIL]"]


def test_a_step_may_catch_a_nested_runs_block(clinic, guard):
    def work(flow):
        try:
            return crew.kickoff().raw
        except LeakBlocked:
            return "fallback"

    guard(crew := clinic.crew(), "block", on_block="raise")
    guard(flow := one_step(work), "observe")
    assert flow.kickoff() == "fallback"


def test_an_agent_handed_between_steps_keeps_its_key(clinic, guard):
    agent = clinic.agent("Clerk", "done")
    agent.llm.api_key = "sk-" + "N0tReal7kQ2" * 3
    guard(flow := two_steps(lambda flow: agent, lambda flow, given: given is agent)(), "block")
    assert flow.kickoff() is True


def test_the_turns_of_a_conversation_share_a_session(guard):
    class Desk(Flow):
        conversational = True

        def route_turn(self, context):
            return "repeat"

        @listen("repeat")
        def reply(self):
            return f"{ODD} and {SSN}"

    runtime = guard(flow := Desk())
    runtime.session("chat", vault={"ssn": ODD})
    flow.handle_turn(f"Mine is {SSN}", session_id="chat")
    assert flow.handle_turn("Say it again", session_id="chat") == f"{MARK} and {SSN}"


def test_state_whose_repr_logs(guard, caplog):
    class Noisy:
        printed = 0

        def __repr__(self):
            Noisy.printed += 1
            if Noisy.printed < 200:
                logging.warning("printing %s", SSN)
            return "Noisy()"

    def work(flow):
        flow.state["client"] = Noisy()
        logging.warning("started")
        return "done"

    guard(flow := one_step(work))
    assert flow.kickoff() == "done"
    assert Noisy.printed < 50 and SSN not in caplog.text


@pytest.mark.parametrize("is_undone", [False, True])
def test_an_instrumentor_that_came_first_and_patched_a_subclass(guard, tracing, is_undone):
    theirs, received = CrewAIInstrumentor(), []
    theirs.instrument(tracer_provider=tracing, skip_dep_check=True)
    try:
        if is_undone:
            theirs.uninstrument()
        flow = two_steps(fetch_into_state, lambda flow, given: received.append(given))()
        with guard(flow) as runtime:
            flow.kickoff()
    finally:
        if not is_undone:
            theirs.uninstrument()
    assert received == [f"Ref {MARK}"] and len(runtime.report().violations) == 1
