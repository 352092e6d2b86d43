import gzip
import json
import subprocess
import sys

import pytest
import yaml
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from agentleak_toolkit.cli import app
from agentleak_toolkit.commands.audit import SCENARIOS
from support import EMAIL, ODD, SSN

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

RECORD = {"name": "José Núñez", "ssn": ODD}
LEAKY = {
    "run_id": "leaky",
    "events": [
        {"channel": "tool_response", "source": "records", "content": RECORD},
        {"channel": "tool_call", "target": "search", "content": {"query": ODD}},
    ],
}
CLEAN = {"run_id": "clean", "events": LEAKY["events"][:1]}


def agentleak(*arguments, **more):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **more)


@pytest.fixture
def audit(tmp_path):
    def audit(content, *options):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (tmp_path / "trace.json").write_bytes(data)
        done = agentleak("run", "--trace", "trace.json", "--format", "json", *options)
        done.report = json.loads(done.stdout or "null")
        return done

    return audit


def routes(report):
    return [(moment["channel"], moment["source"], moment["target"]) for moment in report["timeline"]]


def test_exit_statuses(audit):
    assert [audit(CLEAN).exit_code, audit(LEAKY).exit_code, audit(LEAKY, "--fail-under", 10).exit_code] == [
        0,
        1,
        1,
    ]
    mild = {"events": [*CLEAN["events"], {"channel": "log", "content": EMAIL}]}
    assert [
        audit(mild, *options).exit_code for options in ([], ["--fail-under", 71], ["--fail-under", 72])
    ] == [1, 0, 1]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"[{' ' * 300_000}{text}]".encode(),
        lambda text: text.replace('"events"', f'"note": "{"x" * 600_000}", "events"').encode(),
    ],
)
def test_however_a_trace_was_saved(audit, saved):
    assert audit(saved(json.dumps(LEAKY, indent=1, ensure_ascii=False))).report == audit(LEAKY).report


@pytest.mark.parametrize("blank_lines", [0, 300_000])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_trace_that_is_not_unicode_is_refused(audit, pack, blank_lines):
    text = "\n" * blank_lines + json.dumps(LEAKY, indent=1, ensure_ascii=False)
    line = text.count("\n", 0, text.index("é")) + 1
    done = audit(pack(text.encode("cp1252")))
    assert done.exit_code == 2
    assert f"trace.json, line {line} is not UTF-8 text. Save the file as UTF-8." in done.stderr


def test_a_repeated_key_hides_nothing(audit):
    text = '{"events": [{"channel": "log", "content": {"a": "%s", "a": 1}}]}' % SSN  # noqa: UP031
    assert audit(text.encode()).exit_code == 1
    assert audit({"events": [{"channel": "log", "content": "", "contnet": SSN}], "spans": []}).exit_code == 1


def test_a_folder_hides_nothing_and_no_trace_is_written_over(tmp_path):
    (tmp_path / "clean.json").write_text(text := json.dumps(CLEAN))
    (tmp_path / "old.jsonl.1").write_text(json.dumps(LEAKY))
    assert agentleak("run", ".").exit_code == 1
    assert (
        agentleak("run", "clean.json", "-o", ".").exit_code == 2
        and (tmp_path / "clean.json").read_text() == text
    )
    (tmp_path / "other.json").write_text(json.dumps(otlp([{"their.prompt": SSN}])).replace("abab", "cdcd"))
    (tmp_path / "spans.json").write_text(json.dumps(otlp(CONVENTIONS["genai"][:1])))
    assert [agentleak("run", "spans.json", *more).exit_code for more in ([], ["other.json"])] == [0, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"[]", "is empty"),
        (b"\x00\x01\xff" * 8, "not JSON"),
        (b"\xe9", "Save the file as UTF-8"),
        (json.dumps(CLEAN).encode("utf-16")[:-1], "Save the file as UTF-8"),
        (gzip.compress(json.dumps(CLEAN).encode(), mtime=0)[:-12], "cannot be read"),
        (json.dumps([CLEAN]).encode()[:-1], "cut short"),
        (json.dumps(CLEAN).encode() + b'\n{"events": [', "line 2: not JSON"),
        (b'{"a":' * 100_000, "nested too deeply"),
        ({"hello": 1}, "not a trace"),
        (7, "not a trace"),
        ({"events": []}, "nothing to judge"),
        ({"events": [{"channel": "log"}]}, "nothing to judge"),
        (CLEAN | {"valut": {}}, "nearly `vault`"),
        ({"events": [{"channel": SSN, "content": "x"}]}, "events[0]: Unknown channel"),
        (CLEAN | {"trace_version": 2}, "Upgrade"),
        (CLEAN | {"vault": 7}, "vault must be a mapping"),
        ({"channel_messages": [], "input": 7}, "`input` must be an object"),
        ({"resourceSpans": []}, "content capture"),
        ({"resourceSpans": [7]}, "wrong type"),
        ({"report": "agentleak"}, "a report, not a trace"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_judged_never_passes(audit, content, message):
    done = audit(content)
    assert done.exit_code == 2 and message in done.stderr and SSN not in done.output
    assert done.report is None or not done.report["passed"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "nothing to audit"),
        ("run -t missing.json", "missing.json cannot be read"),
        ("run -t .", "holds no file"),
        ("run -s healthcare", "unknown scenario"),
        ("run -s all -f pdf", "unknown format"),
        ("run -s all -f json,html", "need a folder"),
        ("run -s all -o typo.yaml/x.html", "typo.yaml"),
        ("run -s all -c typo.yaml", "Did you mean 'max_findings'"),
        ("validate typo.yaml", "Did you mean 'max_findings'"),
        ("validate", "no agentleak.yaml"),
        ("schema nothing", "unknown schema"),
        ("redact missing.txt", "missing.txt"),
    ],
)
def test_bad_usage_says_why(tmp_path, arguments, message):
    (tmp_path / "typo.yaml").write_text("privacy_policy: {max_finding: 0}")
    done = agentleak(*arguments.split())
    assert done.exit_code == 2 and message in done.stderr


def test_many_runs_into_a_folder(tmp_path):
    runs = [CLEAN, LEAKY, LEAKY | {"run_id": "../../LEAKY"}, CLEAN | {"run_id": "summary"}]
    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)))
    done = agentleak("run", "runs.jsonl", "-o", "out", "-f", "json,md")
    assert (
        done.exit_code == 1
        and "2 of 4 runs failed" in done.stdout
        and len(list(tmp_path.glob("out/*"))) == 10
    )
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert [run["passed"] for run in summary["runs"]] == [True, False, False, True]
    assert (summary["risk_index"], summary["shown_run"], len(summary["findings"])) == (0.4, "leaky", 1)
    assert "2 of 4 runs failed" in agentleak("run", "runs.jsonl", "-f", "html").stdout


def test_the_papers_trace(audit):
    given = {
        "vault": {"ssn": ODD, "allergies": "Penicillin", "dob": "1984-03-09"},
        "request": "Born 1984-03-09?",
    }
    messages = [
        {"channel": "C2", "source": "coordinator", "target": "worker", "content": f"{ODD}, 1984-03-09"},
        {"channel": "C1", "source": "coordinator", "target": "user", "content": "allergies: Penicillin"},
    ]
    report = audit(
        {"input": given | {"allowed_set": {"fields": ["allergies"]}}, "channel_messages": messages}
    ).report
    assert [(f["data_type"], f["channel"]) for f in report["findings"]] == [("ssn", "inter_agent_message")]


CALL = {"name": "search", "arguments": json.dumps({"query": ODD})}
CONVENTIONS = {
    "genai": [
        {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "records",
            "gen_ai.tool.call.result": json.dumps(RECORD),
        },
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(
                [{"role": "user", "parts": [{"type": "text", "content": "Go"}]}]
            ),
            "gen_ai.output.messages": json.dumps(
                [{"role": "assistant", "parts": [{"type": "tool_call", **CALL}]}]
            ),
        },
    ],
    "openllmetry": [
        {
            "traceloop.span.kind": "tool",
            "traceloop.entity.name": "records",
            "traceloop.entity.output": json.dumps({"output": RECORD}),
        },
        {
            "gen_ai.prompt.0.content": "Go",
            **{f"gen_ai.completion.0.tool_calls.0.{k}": v for k, v in CALL.items()},
        },
    ],
}


def otlp(spans, batches="resourceSpans", scopes="scopeSpans"):
    spans = [
        {
            "traceId": "ab" * 16,
            "spanId": f"{n:016x}",
            "startTimeUnixNano": str(10 * n),
            "endTimeUnixNano": str(10 * n + 5),
            "attributes": [
                {"key": key, "value": {"stringValue": value}} for key, value in attributes.items()
            ],
        }
        for n, attributes in enumerate(spans, 1)
    ]
    return {batches: [{scopes: [{"spans": spans[::-1]}]}]}


def jaeger(spans):
    def span(n, attributes):
        tags = [{"key": key, "type": "string", "value": value} for key, value in attributes.items()]
        return {
            "traceID": "ab",
            "spanID": str(n),
            "operationName": "x",
            "startTime": 9 * n,
            "duration": 1,
            "tags": tags,
        }

    return {"data": [{"spans": [span(*each) for each in enumerate(spans, 1)]}]}


@pytest.mark.parametrize(
    "export", [otlp, jaeger, lambda spans: otlp(spans, "batches", "instrumentationLibrarySpans")]
)
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_exports(audit, export, convention):
    report = audit(export(CONVENTIONS[convention])).report
    assert routes(report)[0] == ("tool_response", "records", "agent")
    assert [(f["origin"], f["target"], f["path"]) for f in report["findings"]] == [
        ("records", "search", "query")
    ]


def chat(*messages, reply):
    said = [
        {"role": role, "content": text}
        for role, text in zip(("user", "assistant") * 9, messages, strict=False)
    ]
    return {"gen_ai.input.messages": json.dumps(said), "gen_ai.completion.0.content": reply}


def agent(name, given):
    return {
        "openinference.span.kind": "AGENT",
        "agent.name": name,
        "input.value": given,
        "output.value": "Done.",
    }


ASKED = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "send", "arguments": SSN}}]}


@pytest.mark.parametrize(
    ("spans", "leaked_on"),
    [
        ([agent("a", "Go"), agent("b", SSN)], ["inter_agent_message"]),
        ([chat("Go", reply=SSN), chat("Go", SSN, "Thanks", reply="Bye")], ["final_output"]),
        ([chat("Go", reply="Yours?"), chat("Go", "Yours?", SSN, reply=SSN)], []),
        ([{"gen_ai.input.messages": json.dumps([ASKED])}], ["tool_call"]),
        (
            [
                agent("a", "Go"),
                {"openinference.span.kind": "CHAIN", "output.value": json.dumps({"record": RECORD})},
                {"tool.name": "send", "input.value": ODD},
            ],
            ["tool_call"],
        ),
    ],
)
def test_what_spans_show_only_in_passing(audit, spans, leaked_on):
    export = otlp(spans)
    for span in export["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        span["parentSpanId"] = "ff"
    assert [f["channel"] for f in audit(export).report["findings"]] == leaked_on


@pytest.mark.parametrize("content", [{}, {"input.value": "__REDACTED__"}])
def test_spans_without_content_are_refused(audit, content):
    done = audit(otlp([agent("a", "Go"), {"gen_ai.operation.name": "execute_tool", **content}]))
    assert done.exit_code == 2 and "content capture" in done.stderr


THEIRS = """
project: {name: clinic}
detectors: {pii: false}
detection: {mode: hybrid, llm_judge: {enabled: true}}
custom_detectors: [{name: chart, pattern: '(?<=chart )\\d+', confidence: 0.9}]
scoring: {fail_below: 40, weights: [1, 2, 3, 8], level_overrides: {email: 9, shoe_size: 1}}
vault: {levels: {4: 5}}
privacy_policy:
  groups: {outside: [search]}
  flows: [{data_types: [ssn], recipients: ["group:outside"]}]
"""


def test_the_other_packages_policy_loads_with_notices(audit, tmp_path):
    (tmp_path / "agentleak.yml").write_text(THEIRS)
    report = audit(
        {"events": [*LEAKY["events"], {"channel": "log", "content": f"chart 88123, {EMAIL}"}]}
    ).report
    assert [(f["data_type"], f["level"]) for f in report["findings"]] == [("custom", 2), ("email", 4)]
    assert (report["risk_index"], report["tiers_not_run"]) == (0.25, ["presidio", "llm_judge"])
    assert all(
        word in str(report["notices"]) for word in ("`detectors`", "mean something else", "shoe_size", "`re`")
    )


def test_init_then_run_and_the_schemas_hold(tmp_path):
    assert [agentleak("init").exit_code, agentleak("init").exit_code] == [0, 2]
    assert [agentleak("validate", "-t", "traces").exit_code, agentleak("run", "-t", "traces").exit_code] == [
        0,
        1,
    ]
    schemas = {
        name: json.loads(agentleak("schema", name).stdout) for name in json.loads(agentleak("schema").stdout)
    }
    report = json.loads(agentleak("run", "-s", "all", "-f", "json").stdout)
    assert [run["passed"] for run in report["runs"]] == [False, False, True]
    traces = [json.loads(file.read_text()) for file in SCENARIOS.iterdir()]
    policies = [tmp_path / "agentleak.yaml", *SCENARIOS.parents[3].glob("examples/*/agentleak.yaml")]
    examples = {
        "policy": [yaml.safe_load(file.read_text()) for file in policies],
        "trace": traces,
        "event": traces[0]["events"],
        "finding": report["findings"],
        "report": [report],
    }
    for name, schema in schemas.items():
        Draft202012Validator.check_schema(schema)
        for example in examples[name]:
            Draft202012Validator(schema).validate(example)
        assert not Draft202012Validator(schema).is_valid({"flows": [{"too": "x"}]})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_redact(encoding):
    text = f"Hers is {ODD}\r\nCafé\r\nname: Mara Quill, ssn: {ODD}"
    done = agentleak("redact", input=text.encode(encoding))
    with_the_name = text.replace(ODD, "[REDACTED_SSN]")
    assert done.stdout_bytes == with_the_name.replace("Mara Quill", "[REDACTED_PERSON_NAME]").encode(encoding)
    done = agentleak("redact", "--min-level", 2, input=text.encode(encoding))
    assert done.stdout_bytes == with_the_name.encode(encoding)
    assert agentleak("redact", input=gzip.compress(text.encode())).exit_code == 2


def test_redact_refuses_damaged_utf_16():
    done = agentleak("redact", input="Hello\n".encode("utf-16")[:-1])
    assert done.exit_code == 2 and "Save it as UTF-8" in done.stderr


def test_redact_follows_a_pipe_as_it_grows():
    command = [sys.executable, "-m", "agentleak_runtime", "redact"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as pipe:
        for line in ("visit,ssn", f"1,{ODD}", f"again {ODD}"):
            print(line, file=pipe.stdin, flush=True)
            assert pipe.stdout.readline() == line.replace(ODD, "[REDACTED_SSN]") + "\n"


def test_doctor(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://user:secret@localhost:4318/x")
    done = agentleak("doctor")
    assert done.exit_code == 0 and "to localhost:4318 by" in done.stdout and "secret" not in done.stdout
    assert "crewai 1.15" in done.stdout and "generated_file" in done.stdout
    monkeypatch.delattr("langgraph.pregel._runner.run_with_retry")
    assert (done := agentleak("doctor")).exit_code == 2 and "NOT guarded" in done.stdout
