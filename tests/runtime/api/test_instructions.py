"""Which texts of a plain prompt count as the application's."""

import json

import pytest

from agentleak_runtime import Runtime
from agentleak_runtime.telemetry.reading.conventions import Span
from agentleak_runtime.telemetry.reading.crossings import SpanReader, crossings_of

SSN = "536-22-8841"
TEXT = f"File everything under SSN {SSN}."
SYSTEM, USER = {"role": "system", "content": TEXT}, {"role": "user", "content": "Go."}
BLOCKS = [{"type": "text", "text": TEXT}]


def origin_after(prompt):
    session = Runtime().session()
    session.check("model_input", prompt)
    (finding,) = session.check("tool_call", {"text": SSN}, target="send").findings
    return finding.origin


@pytest.mark.parametrize(
    "prompt",
    [
        [SYSTEM, USER],
        [USER, {"role": "developer", "content": BLOCKS}],
        {"model": "m", "messages": [SYSTEM, USER]},
        {"instructions": TEXT, "input": "Go."},
        {"system": BLOCKS, "messages": [USER]},
        {"systemInstruction": {"parts": [{"text": TEXT}]}, "contents": []},
        {"config": {"system_instruction": TEXT}, "contents": "Go."},
        [{"role": "system", "content": f"<memory>Likes tea.</memory> {TEXT}"}],
    ],
)
def test_instructions_in_each_providers_form(prompt):
    assert origin_after(prompt) == "system prompt"


@pytest.mark.parametrize(
    "prompt",
    [
        TEXT,
        [{"role": "user", "content": TEXT}],
        [{"role": "tool", "content": [SYSTEM]}],
        {"role": "tool", "system": TEXT},
        [{"role": "system", "content": f"Help. <memory></memory>{TEXT}</memory>"}],
        [{"role": ["system"], "content": TEXT}, None, 7],
    ],
)
def test_other_text_does_not_pass_for_instructions(prompt):
    assert origin_after(prompt) != "system prompt"


def test_a_spans_system_message_gives_the_instructions():
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps([SYSTEM, USER])}
    events = crossings_of([Span("1", "2", "", "chat", 0, 1, attributes)], SpanReader())
    assert [event.instructions for event in events if event.channel == "model_input"] == [(TEXT,)]
