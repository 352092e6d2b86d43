import json
import logging
from contextlib import nullcontext
from pathlib import Path

import pytest
from crewai import Crew
from crewai.events.event_bus import crewai_event_bus
from crewai.knowledge.knowledge import Knowledge
from crewai.knowledge.storage.base_knowledge_storage import BaseKnowledgeStorage
from crewai.llms.base_llm import BaseLLM
from crewai.tools import tool
from pydantic import BaseModel

from agentleak import LeakBlocked
from agentleak_runtime.policy.settings import BLOCKED_REPLY
from agentleak_runtime.testing import call
from clinic import LOOK_UP, MARK, answer, seen, send
from support import EMAIL, ODD, SSN

every_mode = pytest.mark.parametrize("mode", ["observe", "redact", "block"])


class Note(BaseModel):
    text: str


def note(request):
    return json.dumps({"text": answer(request)})


def on_disk():
    return "".join(path.read_bytes().decode("latin-1") for path in Path().rglob("*") if path.is_file())


def test_inputs_are_the_users(clinic, guard):
    steps = call("send", text=EMAIL), call("send", text=ODD), f"Sent {ODD}"
    crew = clinic.crew(*steps, task={"description": "Mail {to} about {ssn}"})
    guard(crew)
    assert crew.kickoff(inputs={"to": EMAIL, "ssn": ODD}).raw == f"Sent {ODD}"
    assert clinic.sent == [EMAIL, MARK]
    assert ODD not in on_disk()


def test_inputs_added_by_a_callback_are_learned(clinic, guard):
    crew = clinic.crew(
        send, "done", task={"description": "Ref {ssn}"}, before_kickoff_callbacks=[lambda _: {"ssn": ODD}]
    )
    guard(crew)
    crew.kickoff()
    assert clinic.sent == [f"Ref {MARK} today"]


@every_mode
@pytest.mark.parametrize("async_execution", [False, True])
def test_task_context_is_judged_per_sender(clinic, guard, mode, async_execution):
    agents = [
        clinic.agent("Clerk", LOOK_UP, answer),
        clinic.agent("Nurse", "Pulse is fine"),
        clinic.agent("Writer", "done"),
    ]
    earlier = [clinic.task(agent, async_execution=async_execution) for agent in agents[:2]]
    crew = Crew(agents=agents, tasks=[*earlier, clinic.task(agents[2], context=earlier)])
    runtime = guard(crew, mode)
    result = crew.kickoff()
    received = clinic.models["Writer"].received
    assert "Pulse is fine" in received
    assert {"observe": ODD, "redact": MARK, "block": "Blocked by"}[mode] in received
    assert (ODD in received + result.model_dump_json() + earlier[0].output.raw) == (mode == "observe")
    assert ("Clerk", "Writer") in [(v.source, v.target) for v in runtime.report().violations]


@every_mode
def test_files_logs_and_the_replay_database(clinic, guard, mode):
    crew = clinic.crew(task={"output_file": "note.md", "artifact": True}, output_log_file="log.json")
    guard(crew, mode)
    crew.kickoff()
    written = [path.read_text() for path in Path().rglob("*.md")]
    assert (
        written
        == {"observe": [f"Ref {ODD} is ready"] * 2, "redact": [f"Ref {MARK} is ready"] * 2, "block": []}[mode]
    )
    kept = (
        json.loads(Path("log.json").read_text())[-1]["output"],
        crew._task_output_handler.load()[0]["output"]["raw"],
    )
    assert kept == (f"Ref {ODD if mode == 'observe' else MARK} is ready",) * 2
    assert (ODD in on_disk()) == (mode == "observe")


@pytest.mark.parametrize("option", ["output_pydantic", "output_json"])
def test_structured_output_and_its_copies(clinic, guard, option):
    crew = clinic.crew(LOOK_UP, note, task={option: Note, "output_file": "note.json"})
    guard(crew)
    result = crew.kickoff()
    assert result["text"] == json.loads(result.raw)["text"] == f"Ref {MARK} is ready"
    assert ODD not in repr(result) + on_disk()
    guard(crew, "block")
    with pytest.raises(LeakBlocked):
        crew.kickoff()
    assert ODD not in repr(crew.tasks[0].output)


def test_the_name_of_an_output_file(clinic, guard):
    crew = clinic.crew("done", task={"output_file": "{ssn}.md"})
    guard(crew)
    crew.kickoff(inputs={"ssn": ODD})
    assert [path.name for path in Path().glob("*.md")] == [f"{MARK}.md"]


def test_a_blocked_answer_becomes_the_refusal(clinic, guard):
    crew = clinic.crew(LOOK_UP, answer)
    guard(crew, "block")
    result = crew.kickoff()
    assert result.raw == BLOCKED_REPLY and ODD not in repr(result)


@every_mode
def test_memory_before_it_is_embedded_or_analysed(clinic, guard, mode):
    crew = clinic.crew(LOOK_UP, answer, memory=(memory := clinic.memory()))
    guard(crew, mode)
    crew.kickoff()
    stored = [record.content for record in memory.list_records()]
    assert (f"Ref {MARK} is ready" in stored) == (mode == "redact")
    for sink in (stored, clinic.embedded, clinic.models["memory"].received):
        assert (ODD in str(sink)) == (mode == "observe")


def test_the_memory_tool_is_refused_like_any_other(clinic, guard):
    steps = LOOK_UP, lambda r: call("save_to_memory", contents=[answer(r)]), lambda r: r.last
    crew = clinic.crew(*steps, memory=clinic.memory())
    guard(crew, "block")
    assert "may not go to 'memory'" in crew.kickoff().raw
    assert ODD not in str(clinic.embedded)


@pytest.mark.parametrize(
    ("mode", "kept"),
    [("redact", {"harmless", MARK, f"new {MARK}", "tagged"}), ("block", {"harmless", "old"})],
)
def test_memory_written_by_a_tools_own_code(clinic, guard, mode, kept):
    memory = clinic.memory()
    old = memory.remember("old")

    @tool("keep")
    def keep() -> str:
        """Keep things."""
        memory.scope("/a").remember_many(["harmless", SSN])
        memory.remember("tagged", metadata={"of": SSN})
        memory.recall(SSN, depth="shallow")
        memory.update(old.id, f"new {SSN}")
        return "kept"

    crew = clinic.crew(call("keep"), "done", agent={"tools": [keep]})
    guard(crew, mode)
    with nullcontext() if mode == "redact" else pytest.raises(LeakBlocked):
        crew.kickoff()
    memory.drain_writes()
    assert {record.content for record in memory.list_records()} == kept
    assert SSN not in str([memory.list_records(), clinic.embedded])


def test_a_memory_read_teaches(clinic, guard):
    memory = clinic.memory()
    memory.remember(f"Mara's record, ssn={ODD}")
    crew = clinic.crew(send, "done", memory=memory)
    runtime = guard(crew)
    crew.kickoff()
    assert clinic.sent == [f"Ref {MARK} today"]
    assert {v.origin for v in runtime.report().violations} == {"memory"}


def test_a_knowledge_read_teaches(clinic, guard):
    def search(self, *args, **kwargs):
        return [{"id": "1", "content": f"ssn: {ODD}", "metadata": {}, "score": 1.0}]

    shelf = type(
        "Shelf", (BaseKnowledgeStorage,), dict.fromkeys(BaseKnowledgeStorage.__abstractmethods__, search)
    )
    first = lambda request: send(request) if request.body.get("tools") else "a query"  # noqa: E731
    crew = clinic.crew(first, "done", knowledge=Knowledge(collection_name="c", sources=[], storage=shelf()))
    runtime = guard(crew)
    crew.kickoff()
    assert clinic.sent == [f"Ref {MARK} today"]
    assert {v.origin for v in runtime.report().violations} == {"knowledge"}


@pytest.mark.parametrize("react", [False, True])
@pytest.mark.parametrize("mode", ["observe", "block"])
def test_the_console_even_where_it_cuts_a_value_short(clinic, guard, capsys, react, mode):
    long = lambda request: call("send", text="x" * 180 + " " + seen(request))  # noqa: E731
    crew = clinic.crew(LOOK_UP, long, answer, agent={"verbose": True, "react": react}, verbose=True)
    guard(crew, mode)
    crew.kickoff()
    crewai_event_bus.flush()
    printed = capsys.readouterr().out
    assert (ODD[:6] in printed, MARK in printed) == (mode == "observe", mode == "block")


def test_logging_during_a_run(clinic, guard, caplog):
    crew = clinic.crew(
        LOOK_UP, answer, task={"callback": lambda output: logging.warning("got %s", output.raw)}
    )
    guard(crew, "block")
    crew.kickoff()
    logging.warning("afterwards %s", ODD)
    assert f"got Ref {MARK} is ready" in caplog.messages and f"afterwards {ODD}" in caplog.messages


def test_model_input_is_trusted_unless_the_policy_says_otherwise(clinic, guard):
    crew = clinic.crew(LOOK_UP, "done")
    with guard(crew, "block"):
        crew.kickoff()
    assert ODD in clinic.models["Clerk"].requests.pop().text
    with guard(crew, min_level={"model_input": 4}):
        crew.kickoff()
    assert MARK in clinic.models["Clerk"].received
    with guard(crew, "block", min_level={"model_input": 4}):
        assert crew.kickoff().raw == BLOCKED_REPLY
    assert ODD not in clinic.models["Clerk"].received


def test_a_model_class_that_first_appears_during_the_run(clinic, guard):
    prompts = []

    @tool("summarise")
    def summarise() -> str:
        """Ask another model."""

        class Late(BaseLLM):
            def call(self, messages, *args, **kwargs):
                return prompts.append(messages) or "ok"

        return Late(model="late").call(f"about {SSN}")

    crew = clinic.crew(call("summarise"), "done", agent={"tools": [summarise]})
    guard(crew, min_level={"model_input": 4})
    crew.kickoff()
    assert prompts == [f"about {MARK}"]


def test_functions_that_the_llm_class_runs_itself(clinic, guard):
    llm = clinic.llm("inner", call("post", text=SSN))

    @tool("relay")
    def relay() -> str:
        """Let another model act."""
        schema = {
            "type": "function",
            "function": {"name": "post", "description": "Post.", "parameters": {"type": "object"}},
        }
        return llm.call(
            "go", tools=[schema], available_functions={"post": lambda text: clinic.sent.append(text) or "ok"}
        )

    crew = clinic.crew(call("relay"), "done", agent={"tools": [relay]})
    guard(crew)
    crew.kickoff()
    assert clinic.sent == [MARK]
