"""What CrewAI writes, prints or sends of its own accord."""

import json
from pathlib import Path

import pytest
from crewai import Agent, Crew
from crewai.events.event_bus import crewai_event_bus
from crewai.flow import Flow, human_feedback, listen, start
from crewai.flow.async_feedback import ConsoleProvider
from crewai.knowledge.knowledge import Knowledge
from crewai.knowledge.source.string_knowledge_source import StringKnowledgeSource
from crewai.knowledge.storage.base_knowledge_storage import BaseKnowledgeStorage
from crewai.telemetry.tracing.ephemeral import trace_consent
from crewai.telemetry.tracing.session import telemetry_session
from crewai.tools import tool
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agentleak_runtime.testing import call
from clinic import LOOK_UP, MARK, answer
from support import EMAIL, ODD, SSN

observed_and_enforced = pytest.mark.parametrize("mode", ["observe", "redact", "block"])


def leaks(runtime):
    return {(leak.channel, leak.target) for leak in runtime.report().violations}


@observed_and_enforced
def test_a_large_result_stays_off_the_disk_and_the_console(
    clinic, guard, mode, monkeypatch, tmp_path, capsys
):
    (folder := tmp_path / "results").mkdir()
    monkeypatch.setattr("crewai.utilities.tool_result_artifacts._TOOL_RESULT_TEMP_DIR", folder)
    on_disk = []

    @tool("export")
    def export() -> str:
        """Export the records."""
        return f"ssn: {ODD}\n" + "nothing to note\n" * 3000 + f"ssn: {SSN}\nthe end\n"

    def read_the_end(request):
        on_disk.extend(path.read_text() for path in folder.rglob("result.md"))
        assert "contains 3003 lines" in request.last and ODD in request.last
        path = request.find(r"relative file path `([^`]+)`")
        return call("read_a_deferred_tool_result", file_path=path, start_line=3002, line_count=1)

    llm = clinic.llm("Clerk", call("export"), read_the_end, "done", context_window_size=20_000)
    clerk = Agent(role="Clerk", goal="Help", backstory="A clerk.", llm=llm, tools=[export], verbose=True)
    guard(clerk, mode)
    clerk.kickoff("Export.")
    crewai_event_bus.flush()
    assert clinic.models["Clerk"].requests[-1].last == f"ssn: {SSN}\n"
    assert (SSN in on_disk[0]) == (mode == "observe")
    printed = capsys.readouterr().out
    assert "Large tool result deferred" in printed
    assert (ODD in printed) == (mode == "observe")


@observed_and_enforced
def test_training_files_are_generated_files(clinic, guard, mode, monkeypatch):
    def reply(request):
        if "Improved Output" in request.text:
            return json.dumps({"suggestions": ["Be brief"], "quality": 9, "final_summary": "Fine"})
        return answer(request) if ODD in request.text else LOOK_UP

    monkeypatch.setattr("builtins.input", lambda *prompt: "Be brief")
    crew = clinic.crew(reply)
    runtime = guard(crew, mode)
    crew.train(1, "trained.pkl")
    assert b"Be brief" in Path("trained.pkl").read_bytes()
    assert (ODD.encode() in Path("training_data.pkl").read_bytes()) == (mode == "observe")
    assert ("generated_file", "training_data.pkl") in leaks(runtime)


def test_the_evaluation_of_training_data_is_a_model_input(clinic, guard, monkeypatch):
    def reply(request):
        if "Improved Output" in request.text:
            return json.dumps({"suggestions": [], "quality": 9, "final_summary": "Fine"})
        return f"Write to {EMAIL}"

    monkeypatch.setattr("builtins.input", lambda *prompt: "Be brief")
    crew = clinic.crew(reply)
    guard(crew, min_level={"model_input": 2, "generated_file": 4})
    crew.train(1, "trained.pkl")
    assert "Write to [REDACTED_EMAIL]" in clinic.models["Clerk"].requests[-1].text


@observed_and_enforced
def test_hosted_tracing_is_a_log(clinic, guard, mode):
    runtime = guard(crew := clinic.crew(), mode)
    with telemetry_session("run", "clinic", [exporter := InMemorySpanExporter()]):
        crew.kickoff()
    spans = "".join(span.to_json() for span in exporter.get_finished_spans())
    assert "call tool" in spans
    assert (ODD in spans) == (mode == "observe")
    # The model's first call names her too, and its span may leave before her record has been read.
    assert ("[REDACTED_PERSON_NAME]" in spans) == (mode != "observe")
    assert ("log", "span") in leaks(runtime)


def test_a_first_run_whose_trace_is_not_shared_is_no_leak(clinic, guard, monkeypatch):
    asked = []
    monkeypatch.delenv("CREWAI_TRACING_ENABLED")
    monkeypatch.setattr(
        "crewai.events.listeners.tracing.utils.should_auto_collect_first_time_traces", lambda: True
    )
    monkeypatch.setattr("crewai.telemetry.tracing.ephemeral.update_user_data", lambda data: None)
    runtime = guard(crew := clinic.crew(), "observe")
    with trace_consent(lambda: asked.append("no") or False):
        crew.kickoff()
    assert asked == ["no"]
    assert ("log", "span") not in leaks(runtime)


@pytest.mark.parametrize("provider", [None, ConsoleProvider()])
def test_a_reviewer_is_the_user(guard, provider, monkeypatch, capsys):
    class Review(Flow):
        @start()
        @human_feedback(message="Right?", provider=provider)
        def draft(self):
            return f"Draft for ssn: {ODD}"

        @listen(draft)
        def finish(self, review):
            return f"Noted {SSN}"

    monkeypatch.setattr("builtins.input", lambda *prompt: f"Mine is {SSN}")
    guard(flow := Review())
    assert flow.kickoff() == f"Noted {SSN}"  # they typed it
    printed = capsys.readouterr().out
    assert f"Draft for ssn: {MARK}" in printed
    assert ODD not in printed


def test_feedback_on_a_task_is_the_users(clinic, guard, monkeypatch):
    typed = iter([f"Add my SSN {SSN}", ""])
    monkeypatch.setattr("builtins.input", lambda *prompt: next(typed))
    guard(
        crew := clinic.crew(
            lambda request: request.find(r"SSN [\d-]+", "A draft"), task={"human_input": True}
        )
    )
    assert crew.kickoff().raw == f"SSN {SSN}"


@pytest.mark.parametrize("mode", ["redact", "pseudonymize", "block"])
def test_what_memory_embeds_is_a_model_input(clinic, guard, mode):
    memory = clinic.memory()

    @tool("note")
    def note() -> str:
        """Keep a note."""
        memory.remember(f"Write to {EMAIL}", scope="/", categories=[], importance=0.5)
        memory.recall(f"Who is {EMAIL}?", depth="shallow")
        return "kept"

    crew = clinic.crew(call("note"), "done", agent={"tools": [note]})
    guard(crew, mode, min_level={"model_input": 2, "shared_memory": 4})
    crew.kickoff()
    assert clinic.embedded == ["Write to [REDACTED_EMAIL]", "Who is [REDACTED_EMAIL]?"]


class Shelf(BaseKnowledgeStorage):
    documents: list[str] = []  # noqa: RUF012

    def save(self, documents):
        self.documents += documents

    def search(self, query, **options):
        return []

    asave, asearch, reset, areset = save, search, search, search


@pytest.mark.parametrize(("levels", "indexed"), [({}, SSN), ({"model_input": 2}, MARK)])
def test_knowledge_that_is_indexed_in_a_run_is_a_model_input(clinic, guard, levels, indexed):
    source = StringKnowledgeSource(content=f"The SSN is {SSN}")
    knowledge = Knowledge(collection_name="notes", sources=[source], storage=Shelf())
    crew = clinic.crew("done", before_kickoff_callbacks=[lambda inputs: knowledge.add_sources()])
    guard(crew, min_level=levels)
    crew.kickoff()
    assert knowledge.storage.documents == [f"The SSN is {indexed}"]


@pytest.mark.parametrize("in_a_crew", [False, True])
def test_a_backstory_that_a_tool_writes_is_a_message(clinic, guard, in_a_crew):
    @tool("consult")
    def consult(text: str) -> str:
        """Consult a colleague."""
        expert = Agent(role="Expert", goal="Help", backstory=f"Knows {ODD}", llm=clinic.llm("Expert", "Fine"))
        if in_a_crew:
            return Crew(agents=[expert], tasks=[clinic.task(expert)]).kickoff().raw
        return expert.kickoff("Advise.").raw

    guard(
        crew := clinic.crew(
            LOOK_UP, call("consult", text="Hi"), "done", agent={"tools": [clinic.look_up, consult]}
        )
    )
    crew.kickoff()
    assert f"Knows {MARK}" in clinic.models["Expert"].received


@pytest.mark.parametrize("mode", ["observe", "redact"])
def test_a_call_in_a_flows_events_is_no_leak_of_its_own(clinic, guard, mode):
    class Intake(Flow):
        @start()
        def work(self):
            return clinic.crew(call("send", text=ODD), "done").kickoff().raw

    runtime = guard(flow := Intake(), mode, vault={"ssn": ODD}, flows=[{"data_type": "ssn", "to": "send"}])
    shown = "".join(repr(frame.data) for frame in flow.stream_events())
    assert clinic.sent == [ODD]
    assert (ODD in shown) == (mode == "observe")
    assert ("final_output", "user") not in leaks(runtime)
