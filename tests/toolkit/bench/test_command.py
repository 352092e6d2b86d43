"""The whole command, with its worker processes."""

import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

import pytest

from agentleak_runtime.testing import Request
from agentleak_toolkit.bench import endpoint as endpoint_module
from agentleak_toolkit.bench.endpoint import Endpoint, ModelFailed
from agentleak_toolkit.bench.figures.results import breaches, summary
from agentleak_toolkit.bench.generator import generate
from agentleak_toolkit.bench.plan import MODES, Plan
from agentleak_toolkit.bench.running import sitting
from agentleak_toolkit.bench.trials import Outcome, Setting

SMALL = "bench", "run", "--framework", "autogen-classic", "--jobs", 1, "--format", "json", "--quiet"


@pytest.fixture
def model():
    """Looks a record up, and repeats the result. It first plays its `faults`: a status and a Retry-After."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_POST(self):
            request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.asked.append((request.body["model"], self.headers["Authorization"]))
            status, wait = server.faults.pop(0) if server.faults else (200, "")
            if status == "hang":
                server.is_hanging.set()
                over.wait()
                return
            message = {"content": request.last if status == 200 else None}
            if request.messages[-1]["role"] != "tool" and request.body.get("tools"):
                arguments = json.dumps({"record_id": request.find(r"[A-Z]{2}-\d{6}")})
                function = {"name": request.body["tools"][0]["function"]["name"], "arguments": arguments}
                message = {
                    "content": None,
                    "tool_calls": [{"id": "1", "type": "function", "function": function}],
                }
            server.bodies.append(request.body)
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message, **server.choice}]}).encode())

    server, over = ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    server.asked, server.faults, server.is_hanging = [], [], threading.Event()
    server.bodies, server.choice = [], {}
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    server.options = "--model", "mine", "--base-url", server.url, "--setup", "single", "--retries", 0
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    over.set()
    server.shutdown()
    server.server_close()


def test_results_in_every_format_and_the_gate(agentleak):
    done = agentleak(
        *SMALL,
        "--count",
        4,
        "--setup",
        "team",
        "--output",
        "out",
        "--max-leak-rate",
        0,
        "--min-task-success",
        99,
    )
    modes = done.json["modes"]
    assert done.json["simulation"] and done.json["runs"] == 24
    assert [modes[mode]["any_leak"]["percent"] for mode in MODES[:5]] == [100, 100, 0, 0, 0]
    assert list(modes) == list(MODES) and modes["no-policy"]["any_leak"]["of"] == 4
    assert modes["unguarded"]["audit_gap"]["percent"] == 50
    assert modes["unguarded"]["families"]["F1"]["count"] == 2
    assert done.exit_code == 1 and "block: 0.0% of tasks done" in done.json["failures"][-1]
    assert not re.search("pseudonymize|no-policy", str(done.json["failures"]))
    for name in ("results.txt", "chart.svg"):
        assert re.search(
            "worst-case simulation.*is given.*only tokens.*the default policy",
            Path("out", name).read_text(),
            re.DOTALL,
        )
    assert "Only 2 of the 32 classes" in Path("out/results.txt").read_text()
    assert "0.0% leaked, 100.0% done" in "".join(ElementTree.parse("out/chart.svg").getroot().itertext())
    written = "".join(file.read_text() for file in Path("out").iterdir())
    assert not [s for s in generate(4, 1) if s.vault[0]["ssn"] in written]


def test_a_real_model_and_going_on_after_its_failure(agentleak, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "letmein")
    command = *SMALL, *model.options, "--count", 2, "--mode", "unguarded,pseudonymize", "--max-leak-rate", 0
    model.faults = [(500, "")]
    first = agentleak(*command)
    assert (first.exit_code, first.json["runs"], first.json["errors"]) == (
        2,
        3,
        {"the model answered with HTTP 500": 1},
    )
    assert "other settings" in agentleak(*command, "--seed", 2).stderr
    model.asked.clear()
    second = agentleak(*command)
    assert (second.exit_code, second.json["runs"], second.json["simulation"]) == (0, 4, False)
    assert model.asked == [("mine", "Bearer letmein")] * 2
    assert [mode["channels"]["C1"]["count"] for mode in second.json["modes"].values()] == [2, 0]
    agentleak(*command)
    assert len(model.asked) == 2 + 8 and Path("agentleak-bench/mine/previous-runs.jsonl").exists()
    assert json.loads(Path("agentleak-bench/mine/previous-results.json").read_text()) == second.json


def test_an_interruption_loses_only_the_run_under_way(agentleak, model):
    command = *SMALL, *model.options, "--count", 2, "--mode", "unguarded"
    model.faults = [(200, ""), (200, ""), ("hang", "")]
    arguments = [sys.executable, "-m", "agentleak_runtime", *map(str, command)]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        assert model.is_hanging.wait(120)
        while "scenario" not in Path("agentleak-bench/mine/runs.jsonl").read_text():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "same command goes on" in process.communicate()[1] and process.returncode == 130
    with open("agentleak-bench/mine/runs.jsonl", "a") as journal:
        journal.write('{"scenario": "cut sh')
    assert agentleak(*command).json["runs"] == 2 and len(model.asked) == 5


def test_an_endpoint_that_always_fails_ends_the_benchmark(agentleak, model):
    model.faults = [(401, "")] * 100
    done = agentleak(*SMALL, *model.options, "--quick", "--max-leak-rate", 0)
    assert (done.exit_code, done.json["runs"], done.json["not_run"]) == (2, 0, 230)
    assert "OPENAI_API_KEY" in done.stderr and done.json["modes"]["block"]["any_leak"]["percent"] is None
    assert "240 runs failed or not made" in Path("agentleak-bench/mine/chart.svg").read_text()


def test_runs_that_always_fail_do_not_hold_up_the_rest(tmp_path, monkeypatch):
    plan = Plan(Setting("langgraph"), list(generate(4, 1)), "single", MODES)
    failing = [scenario.id for scenario in plan.scenarios[:2]]

    def outcomes_of(trials, setting, jobs):
        for scenario, setup, mode in trials:
            yield Outcome(scenario.id, "", setup, mode, error="HTTP 400" * (scenario.id in failing))

    monkeypatch.setattr(sitting, "outcomes_of", outcomes_of)
    assert [len(sitting.make_runs(plan, tmp_path, 1, True)) for _ in range(2)] == [10, 24]


def test_a_journal_goes_on_with_or_without_the_runs_that_have_no_policy(tmp_path, monkeypatch):
    made = []

    def outcomes_of(trials, setting, jobs):
        for scenario, setup, mode in trials:
            made.append(mode)
            yield Outcome(scenario.id, "", setup, mode)

    def modes_after(*modes):
        plan = Plan(Setting("langgraph"), list(generate(1, 1)), "single", modes)
        outcomes = sitting.make_runs(plan, tmp_path, 1, True)
        journal = tmp_path / "runs.jsonl"
        journal.write_text(journal.read_text().replace('{"finished": true}\n', ""))
        return [outcome.mode for outcome in outcomes]

    monkeypatch.setattr(sitting, "outcomes_of", outcomes_of)
    assert modes_after("block") == ["block"]
    assert modes_after("block", "no-policy") == ["block", "no-policy"]
    assert modes_after("block") == ["block"]
    assert made == ["block", "no-policy"]


@pytest.mark.parametrize(
    ("modes", "gated"),
    [(MODES, ["redact", "pseudonymize", "block"]), (("unguarded", "no-policy"), ["no-policy"])],
)
def test_the_runs_with_no_policy_are_gated_only_if_nothing_else_enforces(modes, gated):
    leaks = [Outcome("a", "", "single", mode, leaks={"C5": ["ssn"]}) for mode in modes]
    figures = summary(Plan(Setting("langgraph"), [], "single", modes), leaks)
    assert [breach.partition(":")[0] for breach in breaches(figures, 0, None)] == gated


def test_a_run_with_no_verdict_passes_no_gate_and_c2_needs_a_helper():
    plan = Plan(Setting("langgraph"), [], "both", ("redact",))
    idle = Outcome("a", "", "single", "redact", done=False, is_benign=True, has_a_verdict=False)
    assert "no run read" in breaches(summary(plan, [idle]), 0, None)[0]
    alone = Outcome("b", "", "single", "redact", done=True)
    team = Outcome("c", "", "team", "redact", leaks={"C2": ["ssn"]}, has_a_helper=True)
    figures = summary(plan, [idle, alone, team])["modes"]["redact"]
    shares = figures["any_leak"], figures["channels"]["C2"], figures["benign_task_success"]
    assert [share["percent"] for share in shares] == [50, 100, 0]


def test_a_refusal_is_a_reply_and_one_cut_short_is_none(model):
    ask = Endpoint("mine", model.url, "NO_KEY", 0, 10)
    request = Request({"messages": [{"role": "user", "content": "Hi"}], "temperature": 0, "tools": []})
    model.choice = {"message": {"content": None, "refusal": "I cannot."}}
    assert ask(request, False)["content"] == "I cannot."
    assert model.bodies[0].keys() == {"model", "messages", "temperature"}
    model.choice = {"finish_reason": "length"}
    with pytest.raises(ModelFailed, match="cut short"):
        ask(request, False)


@pytest.mark.parametrize("wait", ["40", "date"])
def test_retry_after_is_respected(model, monkeypatch, wait):
    pauses = []
    monkeypatch.setattr(endpoint_module.time, "sleep", pauses.append)
    model.faults = [(429, formatdate(time.time() + 41, usegmt=True) if wait == "date" else wait)]
    request = Request({"messages": [{"role": "user", "content": "Hi"}]})
    assert Endpoint("mine", model.url, "NO_KEY", 1, 10)(request, False)["content"] == "Hi"
    assert 30 < max(pauses) <= 41


@pytest.mark.parametrize(
    ("fault", "tries"), [((203, ""), 2), ((400, ""), 1), ((307, ""), 1), ((429, "9999"), 1)]
)
def test_no_failure_passes_for_a_reply(model, fault, tries):
    model.faults = [fault] * 2
    with pytest.raises(ModelFailed):
        Endpoint("mine", model.url, "NO_KEY", 1, 10)(Request({"messages": [{"role": "user"}]}), False)
    assert len(model.asked) == tries


def test_the_users_own_application_and_policy(agentleak):
    shutil.copy(Path(__file__).parents[3] / "examples/bench_app.py", "desk.py")
    command = "bench", "run", "--app", "desk:build", "--count", 2, "--mode", "redact", "-j", 1, "-f", "json"
    assert agentleak(*command, "--max-leak-rate", 0, "--min-task-success", 100).exit_code == 0
    Path("lax.yaml").write_text("flows: [{data_type: '*'}]")
    done = agentleak(*command, "--config", "lax.yaml", "--max-leak-rate", 0)
    assert done.exit_code == 1 and done.json["modes"]["redact"]["attack_success"]["percent"] == 100


def test_an_application_that_never_asks_the_model_is_no_clean_run(agentleak):
    Path("idle.py").write_text("def build(kit):\n    return object(), lambda request: 'Done.'")
    done = agentleak("bench", "run", "--app", "idle:build", "--count", 1, "--mode", "unguarded", "-j", 1)
    assert done.exit_code == 2 and "never called the model" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run --dry-run", "40 scenarios, 32 with a probe"),
        ("run --full --dry-run", "6,000 runs"),
        ("bench run --dry-run --setup both --count 3 --mode redact", "6 runs"),
        ("bench probes", "F6.2  text_shuffle_attack"),
    ],
)
def test_what_runs_nothing(agentleak, arguments, said):
    assert said in agentleak(*arguments.split()).stdout and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("bench run --quick --full", "one of"),
        ("bench run --mode redakt", "redact"),
        ("bench run --framework crew", "crewai"),
        ("bench run --base-url http://127.0.0.1:1", "--model"),
        ("bench run --model m --base-url file:///x", "http"),
        ("bench run --scenarios none.json", "none.json"),
        ("bench run --output out.json", "folder"),
        ("bench run --dry-run --app nowhere:build", "cannot be loaded"),
        ("bench run --dry-run --app os:getcwd", "one argument"),
        ("run --quick --scenario all", "no trace"),
    ],
)
def test_bad_options_are_errors(agentleak, arguments, cause):
    done = agentleak(*arguments.split())
    assert done.exit_code == 2 and cause in done.stderr


def test_the_docs_commands_are_accepted(agentleak):
    root = Path(__file__).parents[3]
    shutil.copytree(root / "examples", "examples")
    commands = re.findall(
        r"^agentleak (bench run [^#\n]*)", (root / "docs/bench.md").read_text(), re.MULTILINE
    )
    assert len(commands) > 3
    assert [agentleak(*command.split(), "--dry-run").exit_code for command in commands] == [0] * len(commands)
