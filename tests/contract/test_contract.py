"""What every adapter promises. The table of frameworks by channel in the docs is checked against this."""

import importlib
import json
import re
from collections import Counter
from pathlib import Path

import pytest

import agentleak
from agentleak_runtime import plugins
from agentleak_runtime.events import DISCLOSURES, DURABLE
from apps import NAMES, app_class, story
from support import TOKEN, break_detection

APPS = [pytest.param(app_class(name), id=name) for name in NAMES]
EACH_WAY = [
    pytest.param(app_class(name), way, id=f"{name}-{way}") for name in NAMES for way in app_class(name).ways
]
EACH_CHANNEL = [
    pytest.param(app_class(name), channel, id=f"{name}-{channel}")
    for name in NAMES
    for channel in sorted(app_class(name).channels)
]
SECRET = story.number(1)

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


@pytest.fixture
def guarded(server, runtimes):
    def build(kind, mode, uses_memory=False, **options):
        app, runtime = kind(server, uses_memory=uses_memory), runtimes(mode=mode, **options)
        app.attach(runtime)
        return app, runtime

    return build


def only_on(channel):
    """A policy under which the value reaches every crossing, and may not make this one."""
    # The next agent's model is a sink of a tool's result too.
    open_channels = sorted(
        DISCLOSURES - {channel, "inter_agent_message" if channel == "tool_response" else ""}
    )
    return {"flows": [{"data_type": "*", "channel": open_channels}], "min_level": {channel: 4}}


def crossings(runtime):
    return {channel: tally.crossings for channel, tally in runtime.report().channels.items()}


def leaking(app):
    return {channel for channel in app.channels & DISCLOSURES if SECRET in app.received(channel)}


def exposed(app):
    return app.channels & DISCLOSURES - (
        set() if app.uses_memory or not hasattr(app, "clinic") else {"shared_memory"}
    )


@pytest.mark.parametrize("mode", ["observe", "redact", "pseudonymize", "block"])
@pytest.mark.parametrize(("kind", "channel"), EACH_CHANNEL)
def test_each_channel_in_each_mode(guarded, kind, channel, mode):
    app, runtime = guarded(kind, mode, channel == "shared_memory", **only_on(channel))
    app.play(kind.ways[0])
    received, tally = app.received(channel), runtime.report().channels[channel]
    value = story.TYPED if channel == "user_input" else SECRET
    if mode == "observe":
        assert value in received and tally.leaked
    elif mode == "pseudonymize" and channel not in DURABLE:
        assert value not in received and TOKEN.search(received) and tally.pseudonymized
    elif mode != "block" or channel == "log":
        assert value not in received and story.MARK in received and tally.redacted
    else:
        assert value not in received and story.MARK not in received and tally.blocked
    assert not any(each.unchecked for each in runtime.report().channels.values())


@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
@pytest.mark.parametrize(("kind", "way"), EACH_WAY)
def test_the_default_policy_however_the_run_is_started(guarded, tracing, kind, way, mode):
    app, runtime = guarded(kind, mode, tracer_provider=tracing)
    assert "".join(app.play(way))
    assert leaking(app) == (exposed(app) if mode == "observe" else set())
    if "tool_call" in app.channels and mode != "observe":
        sent = [] if mode == "block" else [f"Ref {story.MARK} today, not {story.number(2)}"]
        assert app.sinks["tool_call"] == sent
    assert SECRET not in str(runtime.report()) + "".join(span.to_json() for span in tracing.spans())


@pytest.mark.parametrize(
    ("kind", "way"), [each for each in EACH_WAY if "tool_call" in each.values[0].channels]
)
def test_a_pseudonym_is_restored_where_the_policy_allows(guarded, kind, way):
    hidden_at = "model_input" if "model_input" in kind.channels else "tool_response"
    flows = [{"data_type": "ssn", "to": "send"}, {"data_type": "ssn", "channel": "final_output"}]
    app, _ = guarded(kind, "pseudonymize", min_level={hidden_at: 1}, flows=flows)
    output = "".join(app.play(way))
    assert app.sinks["tool_call"] == [f"Ref {SECRET} today, not {story.number(2)}"]
    assert SECRET not in app.received(hidden_at) and leaking(app) <= {"tool_call", "final_output"}
    assert not re.search(r'id": "\[', app.received(hidden_at))  # the provider's own ids stay as they are
    assert (
        "final_output" not in kind.channels or output == f"{story.PROSE}Ref {SECRET} is ready. {story.PROSE}"
    )


@pytest.mark.parametrize("answer", [True, False])
@pytest.mark.parametrize(
    ("kind", "way"), [each for each in EACH_WAY if "tool_call" in each.values[0].channels]
)
def test_a_call_is_asked_about_once(guarded, kind, way, answer):
    asked = []

    async def approve(crossing):
        asked.append(crossing.content["text"])
        return answer

    rule = {"data_type": "ssn", "to": "send", "action": "ask"}
    app, _ = guarded(kind, "redact", flows=[rule], approve=approve)
    app.play(way)
    assert (
        asked == [f"Ref {SECRET} today, not {story.number(2)}"] and app.sinks["tool_call"] == asked * answer
    )


@pytest.mark.parametrize("kind", [app for app in APPS if "tool_call" in app.values[0].channels])
def test_an_untrusted_result_is_framed_and_a_boundary_holds(guarded, kind):
    tools = {"look_up": {"untrusted": True}, "send": {"arguments": {"text": {"max_length": 5}}}}
    app, _ = guarded(kind, "redact", tools=tools)
    app.play(kind.ways[0])
    assert "<<end untrusted" in app.received("tool_response") and not app.sinks["tool_call"]


@pytest.mark.parametrize("kind", [app for app in APPS if "model_input" in app.values[0].channels])
def test_the_record_names_the_tools_that_the_model_was_offered(guarded, kind, tmp_path):
    app, _ = guarded(kind, "observe", record=tmp_path / "flows.jsonl")
    app.play(kind.ways[0])
    rows = list(map(json.loads, (text := (tmp_path / "flows.jsonl").read_text()).splitlines()))
    assert {row["tool"] for row in rows if row["kind"] == "offer"} == {"look_up", "send", "remember"}
    assert SECRET not in text


@pytest.mark.parametrize("kind", [app for app in APPS if "streamed" in app.values[0].ways])
@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
def test_tokens_keep_streaming(guarded, kind, mode):
    app, _ = guarded(kind, mode, **only_on("final_output"))
    chunks = [chunk for chunk in app.play("streamed") if chunk]
    whole = f"{story.PROSE}Ref {SECRET if mode == 'observe' else story.MARK} is ready. {story.PROSE}"
    assert len(chunks) > 5 and len(chunks[0]) < 64
    if mode == "block":
        released, _, refusal = "".join(chunks).partition("Blocked by the privacy guard")
        assert whole.startswith(released) and refusal.endswith("'user'.")
    else:
        assert "".join(chunks) == whole


@pytest.mark.parametrize(("kind", "way"), EACH_WAY)
def test_fifty_runs_at_once_stay_apart(server, runtimes, kind, way):
    runtime = runtimes(mode="redact")
    apps = [kind(server, uses_memory=False) for _ in range(1 if kind.is_shared else 50)]
    for app in apps:
        app.attach(runtime)
    # Each run also names an odd-numbered patient. Another session knows that one, and must not tell.
    runtime.session("other", vault={"ssn": [story.number(2 * n + 1) for n in range(50)]})
    findings = []
    runtime._on_finding = findings.append
    outputs = story.play_together(apps * (50 // len(apps)), way)
    assert len(outputs) == 50
    if "final_output" in kind.channels:
        assert all(story.MARK in output and "Q7-ODD" not in output for output in outputs)
    if "tool_call" in kind.channels:
        sent = sorted(text for app in apps for text in app.sinks["tool_call"])
        assert sent == [f"Ref {story.MARK} today, not {story.number(2 * n + 1)}" for n in range(50)]
    # Beside the next patient's Q7-ODD, any two short numbers in a log may spell this one's by chance.
    per_session = Counter(f.session_id for f in findings if f.violation and f.spelling != "pieces")
    assert len(per_session) == 50 and len(set(per_session.values())) == 1


@pytest.mark.parametrize(("kind", "way"), EACH_WAY)
@pytest.mark.parametrize("mode", ["observe", "redact"])
def test_a_detector_that_raises(guarded, monkeypatch, guard_failures, kind, way, mode):
    app, runtime = guarded(kind, mode)
    break_detection(monkeypatch)
    try:
        app.play(way)
    except* agentleak.LeakBlocked:
        assert mode != "observe"
    assert leaking(app) == (exposed(app) if mode == "observe" else set())
    assert any(tally.unchecked for tally in runtime.report().channels.values())
    assert guard_failures and "219-09" not in "".join(guard_failures)
    guard_failures.clear()


@pytest.mark.parametrize("kind", APPS)
def test_instrumenting_twice_judges_once(guarded, kind):
    counts = []
    for times in (0, 1):
        app, runtime = guarded(kind, "redact")
        for _ in range(times):
            app.attach(runtime)
        app.play(kind.ways[0])
        counts.append(crossings(runtime))
        assert not leaking(app)
    assert counts[0] == counts[1]


@pytest.mark.parametrize("kind", [app for app in APPS if app.id != "plain"])
def test_undoing(guarded, kind):
    app, runtime = guarded(kind, "block")
    runtime.uninstrument()
    app.runtimes = []
    app.play(kind.ways[0])
    assert leaking(app) == exposed(app) and not runtime.report().channels


@pytest.mark.parametrize("kind", APPS)
def test_a_neighbour_is_left_alone(server, guarded, kind):
    app, runtime = guarded(kind, "block")
    app.play(kind.ways[0])
    before, neighbour = str(runtime.report()), kind(server, uses_memory=False)
    neighbour.play(kind.ways[0])
    assert leaking(neighbour) == exposed(neighbour) and str(runtime.report()) == before


@pytest.mark.parametrize("kind", [app for app in APPS if app.id not in ("plain", "mcp-client", "mcp-server")])
def test_process_wide(server, runtimes, kind):
    runtimes(mode="redact").instrument()
    app = kind(server, uses_memory=False)
    app.play(kind.ways[0])
    assert not leaking(app) and app.sinks["tool_call"] == [f"Ref {story.MARK} today, not {story.number(2)}"]


@pytest.mark.parametrize("ours_first", [True, False], ids=["ours-inside", "ours-outside"])
@pytest.mark.parametrize(("kind", "way"), [each for each in EACH_WAY if each.values[0].instrumentor])
def test_stacked_with_openinference(server, runtimes, tracing, kind, way, ours_first):
    module, _, name = kind.instrumentor.partition(":")
    theirs = getattr(importlib.import_module(f"openinference.instrumentation.{module}"), name)()
    app, runtime = kind(server, uses_memory=False), runtimes(mode="redact", tracer_provider=tracing)
    steps = [
        lambda: app.attach(runtime),
        lambda: theirs.instrument(tracer_provider=tracing, skip_dep_check=True),
    ]
    for step in steps if ours_first else steps[::-1]:
        step()
    try:
        assert "".join(app.play(way))
    finally:  # theirs puts back what it found, so the later has to go first
        for undo in (theirs.uninstrument, runtime.uninstrument)[:: 1 if ours_first else -1]:
            undo()
    scopes = {span.instrumentation_scope.name for span in tracing.spans()}
    assert not leaking(app) and "agentleak" in scopes
    assert module == "mcp" or any(
        "openinference" in scope for scope in scopes
    )  # that one only carries context
    later, again = kind(server, uses_memory=False), runtimes(mode="redact")
    later.attach(again)  # nothing of ours is left over to judge this run twice
    later.play(way)
    assert crossings(again) == crossings(runtime)


@pytest.mark.parametrize("name", NAMES)
def test_the_docs_claim_what_this_suite_shows(name):
    lines = (Path(__file__).parents[2] / "docs/frameworks.md").read_text().splitlines()
    headings = next(line for line in lines if "`tool_call`" in line and line.startswith("|")).split("|")
    cells = next(line for line in lines if f"<!-- {name} -->" in line).split("|")
    claimed = {
        heading.strip(" `") for heading, cell in zip(headings, cells, strict=True) if cell.strip() == "✓"
    }
    kind = app_class(name)
    assert claimed == kind.channels | ({"tokens"} if "streamed" in kind.ways else set())


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("plain", "mcp-server")])
def test_doctor_claims_what_this_suite_shows(name):
    kinds = [app_class(name), *([app_class("mcp-server")] if name == "mcp-client" else [])]
    adapter = f"agentleak_adapters.{name.removesuffix('-client').replace('-', '_')}"
    entry = next(entry for entry in plugins.adapter_entries() if entry.location == adapter)
    assert set(entry.channels) == {channel for kind in kinds for channel in kind.channels}
