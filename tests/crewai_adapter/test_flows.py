import asyncio
import json
from pathlib import Path

import pytest
from crewai.flow import Flow, listen, persist, start
from crewai.flow.persistence import SQLiteFlowPersistence
from crewai.state.checkpoint_config import CheckpointConfig

from agentleak import LeakBlocked
from clinic import MARK, send
from support import EMAIL, ODD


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
    assert "checkpoint" in {v.target for v in runtime.report().violations}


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
    assert "checkpoint" in {v.target for v in runtime.report().violations}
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
