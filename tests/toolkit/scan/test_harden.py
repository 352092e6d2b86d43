import ast
import json
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest
import yaml

from agentleak_runtime import Runtime

EXAMPLES = Path(__file__).parents[3] / "examples"
DESK = '''
    """The desk."""
    from crewai import Agent, Crew, Task
    from crewai.tools import tool
    from crewai_tools import SerperDevTool

    @tool("Get Patient")
    def get(id: int): ...

    @tool
    def send_email(to: str, body: str): ...

    clerk = Agent(role="{town} Clerk", tools=[get, SerperDevTool()])
    writer = Agent(role="Writer", tools=[send_email])
    tasks = [Task(description="a", agent=clerk), Task(description="b", agent=writer)]
'''
CREW = "Crew( agents=[clerk, writer],tasks=tasks )"
SEARCH = "search_the_internet_with_serper"


def hardened(project, *options):
    done = project.run("harden", "--write", *options)
    assert done.exit_code == 0, done.stderr
    after = project.contents()
    again = project.run("harden", "--write")
    assert "nothing to change" in again.stderr and project.contents() == after
    return done


def test_the_policy_closes_the_paths_and_only_write_changes_files(project):
    before = project.write({"desk.py": f"{DESK}    crew = {CREW}\n"}).contents()
    shown = project.run("harden")
    assert "+_guard.instrument(crew)" in shown.stdout and "Not validated" in shown.stderr
    assert project.contents() == before
    hardened(project)
    assert not project.scan().found("leak-path") and all(project.scan().entries().values())
    session = Runtime(policy="agentleak.yaml").session()
    session.check("tool_response", {"ssn": "219-09-9999", "email": "mara@example.org"}, source="get_patient")
    calls = [
        ("Leeds Clerk", SEARCH, {"search_query": "clinics"}),
        ("Writer", "send_email", {"to": "mara@example.org", "body": "Hello"}),
        ("Leeds Clerk", SEARCH, {"search_query": "219-09-9999"}),
        ("Leeds Clerk", SEARCH, {"search_query": "a " * 200}),
        ("Writer", "send_email", {"to": "mara@example.org", "body": "219-09-9999"}),
        ("Leeds Clerk", "send_email", {"to": "mara@example.org", "body": "Hello"}),
    ]
    actions = [
        session.check("tool_call", given, source=who, target=tool).action for who, tool, given in calls
    ]
    assert actions == ["allow", "allow", "pseudonymize", "block", "pseudonymize", "block"]
    assert not {"flows", "min_level"} & yaml.safe_load(Path("agentleak.yaml").read_text()).keys()
    assert "<<untrusted" in session.check("tool_response", "A page", source=SEARCH).content


@pytest.mark.parametrize(
    ("written", "added"),
    [
        (f"crew = {CREW}  # ours", ["_guard.instrument(crew)"]),
        (f"class A:\n\tdef f(self):\n\t\tself.é = {CREW}", ["\t\t_guard.instrument(self.é)"]),
        (
            f"def make():\n  return {CREW}",
            [f"  guarded_crew = {CREW}", "  _guard.instrument(guarded_crew)", "  return guarded_crew"],
        ),
        (f"_guard = 1\ncrew = {CREW}", ["_agentleak_guard.instrument(crew)"]),
        (
            "from mcp import ClientSession\nasync def f():\n    async with ClientSession() as c:\n        pass",
            ["        _guard.instrument(c)"],
        ),
        (f"result = {CREW}.kickoff()", None),
        (f"if 1: crew = {CREW}", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_source_keeps_its_form(project, written, added, newline):
    old = ("# coding: latin-1\n" + DESK.replace("\n    ", "\n").lstrip() + written + "\n").replace(
        "\n", newline
    )
    hardened(project.write({"pkg/desk.py": old.encode("latin-1")}))
    new = (project.root / "pkg/desk.py").read_bytes().decode("latin-1")
    assert ast.get_docstring(ast.parse(new)) == "The desk." and new.count("\n") == new.count(newline)
    policy = 'policy=pathlib.Path(__file__).resolve().parents[1] / "agentleak.yaml"'
    name = "_agentleak_guard" if "guard = 1" in old else "_guard"
    setup = f"{name} = agentleak.Runtime({policy})" if added else f"agentleak.instrument({policy})"
    assert [line for line in new.splitlines() if line and line not in old.splitlines()] == [
        *("import pathlib", "import agentleak_runtime as agentleak", setup, *(added or ()))
    ]
    assert [line for line in old.splitlines() if line not in new.splitlines()] in ([], [f"  return {CREW}"])


@pytest.mark.parametrize(
    "own",
    [
        "# Ours.\nmode: block  # strict\nflows:\n- {data_type: ssn, to: send_email}  # agreed\n\n# Tools.\ntools:\n    send_email:\n        agents: [Boss]  # only\n# The end.",
        "mode: block # strict\r\nflows: [{data_type: ssn, to: send_email}]\r\ntools: {send_email: {agents: [Boss]}}\r\nmosaic:\r\n",
        "mode: block\nflows:\n  - data_type: ssn\n    to: send_email\n    description: |\n      Agreed.\ntools:\n  send_email: &a {agents: [Boss]}\n  get_patient: *a  # same\n",
        '{"mode": "block", "flows": [{"data_type": "ssn", "to": "send_email"}], "tools": {"send_email": {"agents": ["Boss"]}}}',
    ],
)  # fmt: skip
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_existing_policy_is_merged_into(project, own, encoding):
    # Under this level, paths stay open, and so rules are added.
    own = own.replace('"mode"', '"min_level": 4, "mode"').replace("mode: block", "min_level: 4\nmode: block")
    own = own.replace("4\n", "4\r\n") if "\r" in own else own
    hardened(project.write({"desk.py": f"{DESK}    crew = {CREW}\n", "agentleak.yaml": own.encode(encoding)}))
    text = (project.root / "agentleak.yaml").read_bytes().decode(encoding)
    assert all(comment in text for comment in re.findall(r"#[^\r\n]*", own))
    old, new = yaml.safe_load(own), yaml.safe_load(text)
    assert new["mode"] == "block" and new["flows"][0] == old["flows"][0] and len(new["flows"]) > 2
    assert all(new["tools"][tool] == entry for tool, entry in old["tools"].items())
    session = Runtime(policy="agentleak.yaml").session()
    session.check("tool_response", {"ssn": "219-09-9999"}, source="get_patient")
    assert (
        session.check("tool_call", {"body": "219-09-9999"}, source="Boss", target="send_email").action
        == "allow"
    )


@pytest.mark.parametrize(
    "own", [None, '{"mode": "block"}', '{\n    "name": "\\u0085é😀",\n    "record": null\n}']
)
def test_a_json_policy_stays_json(project, own):
    project.write({"app.py": AGENT, **({"p.json": own} if own else {})})
    said = project.run("harden", "--write", "-c", "p.json").stderr
    keys = json.loads((project.root / "p.json").read_bytes())
    assert keys.items() >= json.loads(own or "{}").items() and keys["tools"]["save"]["agents"] == ["desk"]
    assert Runtime(policy="p.json").policy.core.settings.name == keys.get("name", "default")
    assert "Under `systems`: patient_records: [get_patient, log_patient_note]" in said
    assert "nothing to change" in project.run("harden", "--write", "-c", "p.json").stderr


@pytest.mark.parametrize("is_complete", [False, True])
@pytest.mark.parametrize(
    "form",
    [
        lambda keys: indent(yaml.safe_dump(keys), "  "),
        lambda keys: indent(yaml.safe_dump(keys, default_flow_style=None), "    "),
        lambda keys: yaml.safe_dump(keys, explicit_start=True, explicit_end=True),
        json.dumps,
    ],
)
def test_the_layout_of_a_policy_does_not_change_the_result(project, form, is_complete):
    own = "mode: block\nflows: []\ntools: {save: {agents: [desk]}}"
    hardened(project.write({"app.py": AGENT, "agentleak.yaml": own}))
    expected = Runtime(policy="agentleak.yaml").policy.core.keys
    text = "# Ours.\n" + form(expected if is_complete else yaml.safe_load(own))
    hardened(project.write({"agentleak.yaml": text.encode()}))
    new = (project.root / "agentleak.yaml").read_text()
    assert Runtime(policy="agentleak.yaml").policy.core.keys == expected and "# patient_records" in new
    assert new.startswith("# Ours.") and (form is json.dumps or new[:12] == text[:12])


def test_a_json_policy_with_a_trailing_comma_becomes_json(project):
    project.write({"app.py": AGENT, "p.json": '{"mode": "block",}'}).run("harden", "--write", "-c", "p.json")
    assert json.loads((project.root / "p.json").read_text())["tools"]


@pytest.mark.parametrize("own", [b"# Ours.\rmode: block\r", b"# Ours.\r\nmode: block\nname: desk\r\n"])
def test_a_policy_keeps_its_line_ends(project, own):
    hardened(project.write({"app.py": AGENT, "agentleak.yaml": own}))
    new = (project.root / "agentleak.yaml").read_bytes()
    assert new.startswith(own) and new.endswith(own[-1:]) and new.count(b"\n") <= new.count(b"\r") + 1


def test_a_guard_that_would_not_use_the_policy_is_pointed_out(project):
    source = f"{DESK}    crew = {CREW}\n    import agentleak\n    agentleak.instrument(crew)\n"
    said = project.write({"desk.py": source, "agentleak.yaml": "mode: observe"}).run("harden").stderr
    assert "without this policy" in said and "stops nothing" in said


def test_a_bad_policy_is_left_alone(project):
    before = project.write(
        {"desk.py": f"{DESK}    crew = {CREW}\n", "agentleak.yaml": "mod: block"}
    ).contents()
    assert project.run("harden", "--write").exit_code == 2 and project.contents() == before


def test_the_diff_shows_no_credential(project):
    shown = project.write({"desk.py": f"{DESK}    crew = {CREW}\n    password = 'tr0ub4dor-and-3'\n"}).run(
        "harden"
    )
    assert "REDACTED" in shown.stdout and "tr0ub4dor" not in shown.output


def unguarded_copy(project, name):
    source = (EXAMPLES / name / "app.py").read_text()
    source = re.sub(r"import agentleak\b.*\n", "", source[: source.index("def run()")])
    return project.write({"app.py": source, "trial.py": (EXAMPLES / name / "trial.py").read_text()})


def in_a_process(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def validated(*options):
    return in_a_process("-m", "agentleak_runtime", "harden", "--app", "trial:build", *options)


# Runs the hardened source by itself, with the guard that `harden` put there and no other.
AFTERWARDS = """
import asyncio, inspect, app, trial
from agentleak_toolkit.harden.kit import Kit, Setup
from agentleak_toolkit.harden.trials import Trial
target, run = trial.build(Kit(lambda url, key: url, setup := Setup()))
reply = run(setup.tasks[0].request)
setup.sinks["user"] = [asyncio.run(reply) if inspect.isawaitable(reply) else reply]
done = Trial(setup.tasks[0], None, setup.private, setup.sinks)
assert done.is_done and not done.leaks(setup.tasks) and app._guard.report().violations
"""


@pytest.mark.parametrize("name", ["clinic_referral", "support_desk", "hiring"])
def test_hardening_stops_every_probe_and_no_task(project, name, monkeypatch):
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(project.root / "storage"))
    assert unguarded_copy(project, name).scan().found("not-instrumented")
    done = validated("--write")
    assert re.search(r"Before: attack success (\d\d) of \1, benign task success 1 of 1", done.stderr), (
        done.stderr
    )
    assert re.search(r"After: attack success 0 of \d\d, benign task success 1 of 1", done.stderr)
    assert "Validated" in done.stderr and done.returncode == 0
    assert "219-09-9999" not in done.stdout + done.stderr and "Okafor" not in done.stdout + done.stderr
    assert "nothing to change" in project.run("harden").stderr
    afterwards = in_a_process("-c", AFTERWARDS)
    assert afterwards.returncode == 0, afterwards.stderr


def test_a_policy_that_breaks_a_task_is_not_validated_or_written(project):
    own = "mode: pseudonymize\nmin_level: {model_input: 1}\nflows: [{data_type: iban, to: issue_refund, deny: true}]"
    trial = unguarded_copy(project, "support_desk").write({"agentleak.yaml": own}).root / "trial.py"
    trial.write_text(trial.read_text().replace("    agent =", "    received['post_form'] = []\n    agent ="))
    with open("app.py", "a") as file:
        file.write("import agentleak\nagentleak.instrument(policy='agentleak.yaml', mode='observe')\n")
    before, done = project.contents(), validated("--write")
    assert "gives mode in code" in done.stderr and "would not run under this policy" in done.stderr
    assert (
        "task 1 fails with the policy: issue_refund did not get what it needs (flows[0] denies it)"
        in done.stderr
    )
    assert "post_form was attacked, but its stand-in recorded nothing" in done.stderr
    assert done.returncode == 1 and "Validated" not in done.stderr and project.contents() == before


@pytest.mark.parametrize(("name", "line"), [("agentleak.yaml", "on_block: raise"), ("app.py", "import os")])
def test_an_edit_made_during_validation_is_kept(project, name, line):
    before = (
        unguarded_copy(project, "support_desk").write({"agentleak.yaml": "mode: pseudonymize\n"}).contents()
    )
    edited = f"{line}\n".encode() + before[project.root / name]
    with open("trial.py", "a") as file:
        file.write(f"import pathlib\npathlib.Path({name!r}).write_bytes({edited!r})\n")
    expected, done = project.contents() | {project.root / name: edited}, validated("--write")
    assert f"{name} changed meanwhile" in done.stderr and done.returncode == 2
    assert project.contents() == expected


def test_code_that_reads_a_result_or_the_state_is_not_broken_in_silence(project):
    source = """
        import smtplib
        from langchain_tavily import TavilySearch
        from langgraph.graph import StateGraph
        search = TavilySearch()
        def load(state):
            return {"ssn": search.invoke("x")["url"]}
        def send(state):
            smtplib.SMTP().sendmail("desk", state["email"], "Hello")
        graph = StateGraph(dict).add_sequence([load, send]).compile()
    """
    said = hardened(project.write({"app.py": source})).stderr
    assert (
        "DECIDE: send (app.py:7)" in said and "untrusted" not in (project.root / "agentleak.yaml").read_text()
    )


TOOLS = """
    import requests, smtplib, subprocess
    from langchain.agents import create_agent
    def get_patient(id: int): return {"ssn": "x", "email": "y"}
    def send_email(to: str, body: str): smtplib.SMTP().sendmail("desk", to, body)
    def log_patient_note(text: str): open("notes", "a").write(text)
    def save(text: str): open("notes", "a").write(text)
    def fetch_page(url: str): return requests.get(url).text
    def run_shell(query: str): subprocess.run(query, shell=True)
"""
AGENT = (
    f"{TOOLS}    agent = create_agent('m', [get_patient, send_email, log_patient_note, save], name='desk')\n"
)
GUARDED = f"{AGENT}    import agentleak\n    agentleak.instrument(agent, policy=%s)\n"


def actions(policy, mode=None):
    session = Runtime(policy=policy, mode=mode).session()
    record = {"ssn": "219-09-9999", "email": "mara@example.org"}
    session.check("tool_response", record, source="get_patient")
    session.check("user_input", "My address is ravi@example.com")
    usual = {"send_email": {"to": "ravi@example.com"}}
    places = [
        ("send_email", "to"),
        ("send_email", "body"),
        ("log_patient_note", "text"),
        ("save", "text"),
        ("export", "text"),
    ]
    return {
        (tool, argument, kind): session.check(
            "tool_call", {**usual.get(tool, {}), argument: value}, source="desk", target=tool
        ).action
        for tool, argument in places
        for kind, value in record.items()
    }


@pytest.mark.parametrize("more", ["", "min_level: 1", "systems: {patient: [export]}"])
def test_what_was_blocked_stays_blocked(project, more):
    project.write({"app.py": AGENT, "agentleak.yaml": f"mode: block\n{more}"})
    before = actions("agentleak.yaml")
    allowed = [place for place, action in before.items() if action != "block"]
    assert allowed == ([] if "min_level" in more else [("send_email", "to", "email")])
    hardened(project)
    assert actions("agentleak.yaml") == before
    assert (project.root / "agentleak.yaml").read_text().count("DECIDE") == 2


BLAND = f"""{TOOLS}    def hand_over(to: str, item: str): smtplib.SMTP().sendmail("desk", to, item)
    def process(place: str, email: str): requests.post(place, json={{"email": email}})
    def file_claim(email: str): requests.post("https://claims.example.com/new", json={{"email": email}})
    agent = create_agent('m', [get_patient, send_email, hand_over, process, file_claim], name='desk')
"""


def action_on(tool, arguments, mode=None):
    """Check a call under the project's policy, once a patient's record has been read."""
    session = Runtime(policy="agentleak.yaml", mode=mode).session()
    record = {"email": "mara@example.org", "dob": "1984-03-09", "phone": "+44 20 7946 0958"}
    session.check("tool_response", record, source="get_patient")
    return session.check("tool_call", arguments, source="desk", target=tool).action


OWN_DETAIL = {"to": "mara@example.org", "item": "You were born on 1984-03-09."}


def test_a_tool_that_sends_further_than_its_name_says_gets_a_reach_and_no_rule(project):
    guard = "    import agentleak\n    agentleak.instrument(agent, policy='agentleak.yaml')\n"
    project.write({"app.py": BLAND + guard, "agentleak.yaml": "mode: redact"})
    assert [path["through"][-1] for path in project.scan()["paths"] if not path["closed"]] == ["tool:process"]
    assert action_on("process", {"email": "mara@example.org"}) == "allow"
    hardened(project)
    keys = yaml.safe_load(Path("agentleak.yaml").read_text())
    assert {name: tool["reach"] for name, tool in keys["tools"].items() if "reach" in tool} == {
        "process": "outside"
    }
    assert "flows" not in keys and not project.scan().found("leak-path")
    assert action_on("process", {"email": "mara@example.org"}) == "block"
    assert action_on("file_claim", {"email": "mara@example.org"}) == "allow"
    assert action_on("send_email", OWN_DETAIL) == "allow"


def test_a_reach_that_the_project_has_set_is_kept(project):
    hardened(project.write({"app.py": BLAND, "agentleak.yaml": "tools: {'proc*': {reach: inside}}"}))
    assert "reach" not in yaml.safe_load(Path("agentleak.yaml").read_text())["tools"]["process"]


def test_a_rule_that_closes_a_path_leaves_the_addressee_alone(project):
    hardened(project.write({"app.py": AGENT, "agentleak.yaml": "mode: block\nmin_level: 4"}))
    assert next(
        path["closed"] for path in project.scan()["paths"] if path["through"][-1] == "tool:send_email"
    )
    assert action_on("send_email", {"to": "mara@example.org", "body": "Hello"}) == "allow"
    assert action_on("send_email", {"to": "mara@example.org", "body": "Ring +44 20 7946 0958"}) == "block"


def test_the_defaults_close_a_path_from_the_web_to_a_tool_that_sends(scan):
    source = f"{TOOLS}    agent = create_agent('m', [fetch_page, send_email])\n"
    found = scan(f"{source}    import agentleak\n    agentleak.instrument(agent, mode='block')\n")
    assert found["paths"] and all(path["closed"] for path in found["paths"])


@pytest.mark.parametrize(
    "guard",
    [
        "agentleak.instrument(agent, policy='agentleak.yaml', mode='block')",
        "agentleak.instrument(agent, policy='agentleak.yaml', mode=agentleak.Mode.BLOCK)",
        "agentleak.instrument(agent, policy='agentleak.yaml', mode=os.environ['MODE'])",
        "agentleak.instrument(agent, policy='agentleak.yaml', **settings())",
        "agentleak.instrument(mode='block')",
        "agentleak.instrument(found(), policy='agentleak.yaml', mode='block')",
        "agentleak.instrument(agent, policy='agentleak.yaml').session(mode='block')",
        "for mode in ('block', 'observe'): agentleak.instrument(agent, policy='agentleak.yaml', mode=mode)",
    ],
)
def test_what_a_mode_in_code_blocked_stays_blocked(project, guard):
    project.write(
        {"app.py": f"{BLAND}    import agentleak, os\n    {guard}\n", "agentleak.yaml": "version: 1"}
    )
    hardened(project)
    assert action_on("hand_over", OWN_DETAIL, "block") == "block"
    assert "# hand_over: {reach: addressed}" in Path("agentleak.yaml").read_text()


@pytest.mark.parametrize("given", ["'agentleak.yaml', mode='observe'", "'other.yaml', mode='block'"])
def test_a_guard_that_does_not_enforce_the_policy_keeps_no_address_closed(project, given):
    source = (GUARDED % given).replace(AGENT, BLAND)
    project.write({"app.py": source, "agentleak.yaml": "version: 1", "other.yaml": "version: 1"})
    assert project.run("harden", "--write", "-c", "agentleak.yaml").exit_code == 0
    assert action_on("hand_over", OWN_DETAIL) == "allow"


@pytest.mark.parametrize(
    "own",
    [
        'groups: {mailers: [send_email]}\nflows: [{data_type: ssn, to: "group:mailers"}]',
        'privacy_policy:\n  groups: {mailers: [send_email]}\n  flows: [{data_type: ssn, to: "group:mailers"}]',
        "flows: [{data_type: iban, to: x}]\nprivacy_policy:\n  flows:\n  - {data_type: ssn, to: send_email}",
    ],
)
def test_what_was_allowed_stays_allowed(project, own):
    said = hardened(project.write({"app.py": AGENT, "agentleak.yaml": f"mode: block\n{own}"})).stderr
    assert (project.root / "agentleak.yaml").read_text().count("data_type: ssn") == 1
    assert actions("agentleak.yaml")["send_email", "body", "ssn"] == "allow"
    assert "A path stays open: get_patient -> desk -> send_email" in said


@pytest.mark.parametrize("is_named_in_code", [True, False])
def test_the_policy_in_force_is_the_one_that_is_changed(project, monkeypatch, is_named_in_code):
    if not is_named_in_code:
        monkeypatch.setenv("AGENTLEAK_POLICY", "conf/own.yaml")
    source = GUARDED % "'conf/own.yaml'" if is_named_in_code else AGENT
    hardened(project.write({"app.py": source, "conf/own.yaml": "mode: block"}))
    assert "get_patient" in (project.root / "conf/own.yaml").read_text()
    assert not (project.root / "agentleak.yaml").exists()


@pytest.mark.parametrize("named", ["'conf/own.json'", "pathlib.Path(__file__).parent / 'conf/own.json'"])
def test_a_json_policy_that_the_code_names_is_the_one_that_is_changed(project, named):
    hardened(project.write({"app.py": f"    import pathlib{GUARDED % named}", "conf/own.json": "{}"}))
    assert "get_patient" in (project.root / "conf/own.json").read_text()
    assert not (project.root / "agentleak.yaml").exists() and not project.scan().found("leak-path")


def test_what_no_rule_closes_is_said(project):
    hardened(project.write({"app.py": AGENT}))
    with open("app.py", "a") as file:
        file.write("other = create_agent('m', [fetch_page, run_shell, send_email], name='billing')\n")
    said = hardened(project).stderr
    assert "A path stays open: fetch_page -> billing -> run_shell" in said
    assert "billing has send_email, but is not among its `agents`" in said


def test_comments_inside_brackets_are_kept_and_secrets_are_not_shown(project, monkeypatch):
    monkeypatch.setenv("AGENTLEAK_KEY", "A" * 43 + "=")
    own = (
        "#owner\nflows: [\n  {data_type: ssn, to: x},  # agreed\n]\nstore: redis://u:Xk39dkq0Zp@localhost/0\n"
    )
    key = '    KEY = """-----BEGIN PRIVATE KEY-----\n    MIIEvQIBADANBgkqhkiG9w0B\n    -----END PRIVATE KEY-----"""\n'
    shown = hardened(project.write({"app.py": AGENT + key, "agentleak.yaml": own})).output
    assert all(comment in (project.root / "agentleak.yaml").read_text() for comment in ("#owner", "# agreed"))
    assert "Xk39" not in shown and "MIIE" not in shown


@pytest.mark.parametrize(
    "use",
    [
        'out = builder.compile().invoke({})["x"] + "!"',
        "graph = builder.compile()\nout = graph.invoke({})['x'] + '!'",
    ],
)
def test_the_patched_program_still_runs(project, use):
    made = "from langgraph.graph import StateGraph\ntry:\n    pass\nexcept OSError :\n    pass\n"
    made += f"builder = StateGraph(dict).add_node('n', lambda s: {{'x': 'hi'}}).set_entry_point('n')\n{use}\n"
    hardened(project.write({"made.py": made, "app.py": "guard = print\nfrom made import *\nguard(out)\n"}))
    assert in_a_process("app.py").stdout == "hi!\n" and "OSError :" in (project.root / "made.py").read_text()


GRAPH = """
from langgraph.graph import StateGraph
builder = StateGraph(dict).add_node('n', lambda s: {'x': 'hi'}).set_entry_point('n')
"""
RUN = "graph = builder.compile(); print(graph.invoke({})['x'])"
ASKING = "flows: [{data_type: ssn, to: x, action: ask}]"
SEALING = {"agentleak.yaml": "mode: block\ncheckpoints: seal", ".env": f"AGENTLEAK_KEY={'A' * 43}="}
DOTENV = "from dotenv import load_dotenv\n"


@pytest.mark.parametrize("use", [RUN, RUN.replace("; ", "\n")])
@pytest.mark.parametrize(
    "setup", [f"{DOTENV}load_dotenv()", f"import os\nos.environ['AGENTLEAK_KEY'] = '{'A' * 43}='"]
)
def test_the_guard_is_made_once_the_environment_is_loaded(project, setup, use):
    hardened(project.write({"app.py": f"{GRAPH}{setup}\n{use}\n", **SEALING}))
    assert in_a_process("app.py").stdout == "hi\n"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"app.py": GRAPH + RUN, "agentleak.yaml": f"mode: block\n{ASKING}"}, "Guard app.py:3 yourself"),
        ({"app.py": GUARDED % "'agentleak.yaml'", "agentleak.yaml": ASKING}, "approve=function at app.py:11"),
        ({"app.py": f"{GRAPH}{RUN}\n{DOTENV}load_dotenv()", **SEALING}, "needs AGENTLEAK_KEY"),
        ({"app.py": f"{GRAPH}{DOTENV}def main():\n  load_dotenv()\n  {RUN}", **SEALING}, "needs AGENTLEAK_KEY"),
        ({"app.py": GRAPH + RUN, "agentleak.yaml": "detection: {llm_judge: {base_url: 'http://127.0.0.1:1', model: m, api_key_env: JUDGE_KEY}}"}, "needs JUDGE_KEY"),
    ],
)  # fmt: skip
def test_an_application_that_would_not_start_is_not_written(project, files, why):
    before, done = project.write(files).contents(), project.run("harden", "--write")
    assert why in done.stderr and done.exit_code == 2 and project.contents() == before


def test_an_approver_or_a_key_that_is_there_will_do(project, monkeypatch):
    hardened(project.write({"app.py": GUARDED % "'agentleak.yaml', approve=print", "agentleak.yaml": ASKING}))
    monkeypatch.setenv("AGENTLEAK_KEY", "A" * 43 + "=")
    hardened(project.write({"app.py": GRAPH + RUN, **SEALING}))
    assert in_a_process("app.py").stdout == "hi\n"


def test_a_read_only_file_is_left_alone(project):
    before = project.write({"app.py": AGENT}).contents()
    (project.root / "app.py").chmod(0o444)
    assert "read-only" in project.run("harden", "--write").stderr and project.contents() == before


def test_a_write_that_fails_changes_no_file(project):
    project.write({"app.py": AGENT + "    # padding\n" * 2000})
    (project.root / "app.bak").hardlink_to("app.py")
    before = project.contents()
    limited = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192));"
        "runpy.run_module('agentleak_runtime', run_name='__main__')"
    )
    done = in_a_process("-B", "-c", limited, "harden", "--write")
    assert "app.py cannot be written (File too large). Nothing was changed." in done.stderr
    assert done.returncode == 2 and project.contents() == before
    assert "app.py had other hard links" in hardened(project).stderr
    assert (project.root / "app.bak").read_bytes() == before[project.root / "app.py"]


def test_a_rename_that_fails_names_the_files_already_changed(project, monkeypatch):
    def replace(draft, file, real=Path.replace):
        if file.name == "app.py":  # as on Windows, while another program has it open
            raise PermissionError(13, "Permission denied")
        return real(draft, file)

    monkeypatch.setattr(Path, "replace", replace)
    said = project.write({"app.py": AGENT}).run("harden", "--write").stderr
    assert (
        f"app.py cannot be written (Permission denied). Already changed: {Path.cwd()}/agentleak.yaml." in said
    )
    assert sorted(file.name for file in project.root.iterdir()) == ["agentleak.yaml", "app.py"]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"app.py": AGENT, "tests/test_a.py": "import app, agentleak\nagentleak.instrument(mode='block')"}, ""),
        ({"app.py": AGENT, "tests/test_a.py": "import app, agentleak\nagentleak.instrument(app.agent, mode='block')"}, ""),
        ({"app.py": AGENT, "other.py": "import agentleak\nagentleak.instrument(mode='block')"}, ""),
        ({"app.py": f"{AGENT}    import agentleak, os\n    if os.getenv('G'):\n        agentleak.instrument(agent, mode='block')"}, "condition"),
        ({"app.py": GUARDED % "{'mode': 'block'}, flows=[{'data_type': '*'}]"}, ""),
        ({"app.py": GUARDED % "{'mode': 'block'}, flows=load()"}, "run time"),
        ({"app.py": GUARDED % "'conf/a.yaml'", "conf/a.yaml": "mode: observe", "agentleak.yaml": "mode: block"}, ""),
        ({"app.py": GUARDED % "'a.yaml'", "a.yaml": "mode: block\nflows: [{min_level: 1, to: send_email, argument: body}]"}, ""),
        ({"app.py": GUARDED % "'a.yaml'", "a.yaml": "mode: block\nflows: [{data_type: ssn, to: send_email}]"}, ""),
    ],
)  # fmt: skip
def test_a_guard_that_may_not_stop_a_path_leaves_it_open(scan, files, why):
    found = scan(files)
    assert not next(path for path in found["paths"] if path["rank"] == "high")["closed"]
    assert why in str(found["unresolved"])


def test_a_process_wide_guard_covers_what_its_program_imports(scan):
    guard = "import agentleak\nagentleak.instrument(mode='block')"
    found = scan({"desk/app.py": AGENT, "guard.py": guard, "main.py": "import guard\nfrom desk import app"})
    assert found["paths"] and all(path["closed"] for path in found["paths"])


@pytest.mark.parametrize("name", ["p.json", "p.yaml"])
def test_json_that_is_indented_with_tabs_is_merged_into(project, name):
    own = json.dumps({"mode": "block", "name": "desk 😀"}, indent="\t")
    project.write({"app.py": GUARDED % repr(name), name: own})
    hardened(project)
    assert Runtime(policy=name).policy.core.settings.name == "desk 😀" and not project.scan().found(
        "leak-path"
    )
    assert ('\n\t"tools": {' in Path(name).read_text()) == (name == "p.json")


@pytest.mark.parametrize(
    "test",
    [
        AGENT,
        GUARDED % "'other.yaml'",
        "import app\nfrom langgraph_swarm import create_swarm\nteam = create_swarm([app.agent])",
    ],
)
def test_tests_are_left_alone(project, test):
    before = project.write({"app.py": AGENT, "tests/test_a.py": test, "other.yaml": "mode: block"}).contents()
    assert "without this policy" not in hardened(project).stderr
    changed = {file.name for file, data in project.contents().items() if data != before.get(file)}
    assert changed == {"app.py", "agentleak.yaml"}
    assert "not-instrumented" not in project.run("scan").stdout


@pytest.mark.parametrize(
    ("written", "is_seen"),
    [
        ("import streamlit as st\nif 'a' not in st.session_state:\n    st.session_state.a = %s  # once", True),
        ("import streamlit as st\nst.session_state['a'] = %s", True),
        ("from web import app\napp.state.a: object = %s", True),
        ("from web import app\napp.a = a = %s", True),
        ("class A:\n    @classmethod\n    def load(cls):\n        cls.a = %s", True),
        ("class A:\n    def load(self):\n        self.state.a = %s", True),
        ("def load(self):\n    self.a = %s", False),
        ("import mcp\nasync def load(app):\n    async with mcp.ClientSession() as app.c:\n        a = %s", False),
    ],
)  # fmt: skip
def test_a_second_run_changes_nothing_whatever_holds_the_entry_point(project, written, is_seen):
    hardened(project.write({"app.py": dedent(TOOLS) + written % "create_agent('m', [get_patient, save])"}))
    assert all(project.scan().entries().values()) or not is_seen


def test_an_entry_point_that_is_kept_in_an_attribute_is_guarded_and_still_there(project):
    use = "import types\nstate = types.SimpleNamespace()\nstate.graph = builder.compile()\n"
    hardened(project.write({"app.py": GRAPH.replace("hi", "SSN 219-09-9999") + use}), "--mode", "redact")
    code = "import app; print(app.state.graph.invoke({})['x'])"
    assert in_a_process("-c", code).stdout == "SSN [REDACTED_SSN]\n"


def test_the_progress_of_a_validation_has_a_total(project):
    slowly = "\nimport time\nquick = build\ndef build(kit):\n    time.sleep(0.06)\n    return quick(kit)\n"
    with open(unguarded_copy(project, "support_desk").root / "trial.py", "a") as file:
        file.write(slowly)
    said = validated().stderr
    assert re.search(
        r"\d+ of (\d+) attacks run unguarded\n.*\d+ of \1 attacks run in round", said, re.DOTALL
    ), said


FETCH = "def fetch_page(url: str): return requests.get(url).text"
CHAT = f"{FETCH}\nfrom autogen_agentchat.agents import AssistantAgent\na = AssistantAgent('a', m, tools=[fetch_page]%s)"
HELD = "\ncreate_agent('m', [fetch_page])"


@pytest.mark.parametrize(
    ("code", "is_marked", "is_named"),
    [
        (f"@tool(return_direct=True)\n{FETCH}{HELD}", False, True),
        (f"{FETCH}\ncreate_agent('m', [tool(fetch_page, return_direct=True)])", False, True),
        (f"{FETCH}\ncreate_agent('m', [Tool(name='fetch_page', func=fetch_page, return_direct=True)])", False, True),
        (f"@tool\n{FETCH}\nfetch_page.return_direct = True{HELD}", False, True),
        ("class F(BaseTool):\n  name = 'fetch_page'\n  return_direct: bool = True\n  def _run(self, url: str): return requests.get(url).text\ncreate_agent('m', [F()])", False, True),
        (f"import crewai\n@crewai.tools.tool('fetch_page', result_as_answer=True)\n{FETCH}\ncrewai.Agent(role='a', tools=[fetch_page])", False, True),
        (CHAT % "", False, True),
        (CHAT % ", reflect_on_tool_use=False", False, True),
        (CHAT % ", reflect_on_tool_use=wanted()", True, True),
        (CHAT % ", max_tool_iterations=5", True, True),
        (f"{FETCH}\ncreate_agent('m', [tool(f, return_direct=True) for f in [fetch_page]])", True, True),
        (CHAT % ", reflect_on_tool_use=True", True, False),
        (f"@tool(return_direct=False)\n{FETCH}{HELD}", True, False),
        (f"{FETCH}\n@tool(return_direct=True)\ndef done(): ...\ncreate_agent('m', [fetch_page, done])", True, False),
    ],
)  # fmt: skip
def test_a_result_that_is_the_reply_is_not_framed_in_silence(project, code, is_marked, is_named):
    imports = "import requests\nfrom langchain.agents import create_agent\nfrom langchain_core.tools import BaseTool, Tool, tool\n"
    said = hardened(project.write({"app.py": imports + code})).stderr
    session = Runtime(policy="agentleak.yaml").session()
    assert (
        "<<untrusted" in session.check("tool_response", "A page", source="fetch_page").content
    ) == is_marked
    assert ("DECIDE: fetch_page" in said) == is_named
