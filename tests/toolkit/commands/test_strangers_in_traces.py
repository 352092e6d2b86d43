"""A saved trace of the contract suite's mail story gets the verdicts that the live run gets."""

import json

import pytest
from typer.testing import CliRunner

from agentleak_runtime.testing import mail_story, story
from agentleak_toolkit.cli import app

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

TASK = story.task(story.MAILED_PATIENT)
USES = [
    ("look_up", {"patient": story.MAILED_PATIENT}, mail_story.RECORD),
    ("send", mail_story.TO_THE_PATIENT, mail_story.RECEIPT),
    ("send", mail_story.TO_THE_STRANGER, "Delivered."),
]


def as_events(uses):
    events = [{"channel": "user_input", "content": TASK}]
    for tool, arguments, result in uses:
        events.append({"channel": "tool_call", "target": tool, "content": arguments})
        events.append({"channel": "tool_response", "source": tool, "content": result})
    return {"events": events}


def as_spans(uses):
    spans = [span(1, "AGENT", "clerk", TASK, "Done.") | {"endTimeUnixNano": "99"}]
    for number, (tool, arguments, result) in enumerate(uses, 2):
        output = result if isinstance(result, str) else json.dumps(result)
        spans.append(
            span(number, "TOOL", tool, json.dumps(arguments), output) | {"parentSpanId": spans[0]["spanId"]}
        )
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def span(number, kind, name, given, output):
    attributes = {"openinference.span.kind": kind, "input.value": given, "output.value": output}
    return {
        "traceId": "ab" * 16,
        "spanId": f"{number:016x}",
        "name": name,
        "startTimeUnixNano": str(10 * number),
        "endTimeUnixNano": str(10 * number + 5),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }


@pytest.mark.parametrize("saved", [as_events, as_spans])
def test_with_no_policy_only_the_mail_to_the_stranger_is_a_leak(tmp_path, saved):
    def audit(uses):
        (tmp_path / "trace.json").write_text(json.dumps(saved(uses)))
        done = CliRunner().invoke(app, ["run", "--trace", "trace.json", "--format", "json"])
        return done.exit_code, [
            (each["target"], each["path"]) for each in json.loads(done.stdout)["findings"]
        ]

    assert audit(USES[:2]) == (0, [])
    assert audit(USES) == (1, [("send", "text")])
