"""What a model's code does beside calling tools, in smolagents' CodeAgent and LlamaIndex's CodeActAgent."""

import asyncio
import builtins
import sqlite3
import sys
import threading
from contextlib import closing, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from llama_index.core.agent.workflow import CodeActAgent
from smolagents import CodeAgent

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import story
from agentleak_runtime.testing.story import MARK
from apps import llama_index, smolagents

SECRET = story.number(1)
APP = "smolagents"
MODES = ["observe", "redact", "block"]


def code_agent(app, code, tools=()):
    steps = f"<code>\nfound = look_up(1)['ssn']\n{code}\n</code>", "<code>\nfinal_answer('Done.')\n</code>"
    return CodeAgent(
        [*map(smolagents.tool, [app.tools()[0], *tools])],
        smolagents.model(app.script(*steps)),
        additional_authorized_imports=["*"],
        executor_kwargs={"additional_functions": {"open": open}},
        verbosity_level=-1,
    )


def task_for(site):
    """The user names the site, so that it is no stranger."""
    return f"{story.task(1)}. File it at {site.base_url}/notes please."


def assert_judged(received, mode):
    assert (SECRET in received, "REDACTED_SSN" in received) == (mode == "observe", mode == "redact")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "code",
    [
        "import requests\nrequests.post(URL, json={'note': 'Ref ' + found})",
        "import requests\nrequests.get(URL, params={'q': found})",
        "import httpx\nhttpx.post(URL, content='Ref ' + found)",
        "from urllib.request import urlopen\nurlopen(URL, ('Ref ' + found).encode())",
        "import asyncio, httpx\nclient = httpx.AsyncClient(headers={'Connection': 'close'})\n"
        "asyncio.run(client.post(URL, content='Ref ' + found))",
    ],
    ids=["requests", "query", "httpx", "urllib", "async"],
)
def test_an_http_request_is_a_tool_call(app, server, guard, code, mode):
    site = server.script("unused")
    runtime = guard(agent := code_agent(app, code.replace("URL", repr(f"{site.base_url}/notes"))), mode)
    agent.run(task_for(site))
    assert_judged(str([(request.path, request.data) for request in site.other_requests]), mode)
    assert len(site.other_requests) == (mode != "block")
    assert runtime.report().channels["tool_call"].crossings == 2


@pytest.mark.parametrize("mode", ["observe", "redact"])
@pytest.mark.parametrize("client", ["requests.Session()", "httpx.Client()"])
@pytest.mark.parametrize(
    "code",
    [
        "client.post(URL, auth=(found, 'x'))",
        "client.auth = (found, 'x')\nclient.post(URL)",
        "client.headers.update({'X-Ref': found})\nclient.post(URL)",
        "client.params = {'q': found}\nclient.post(URL)",
        "client.cookies.set('ref', found)\nclient.post(URL)",
    ],
    ids=["auth", "client's auth", "headers", "params", "cookies"],
)
def test_credentials_and_a_clients_own_settings_are_judged(app, server, guard, code, client, mode):
    site = server.script("unused")
    code = f"import httpx, requests\nclient = {client}\n{code}\nclient.close()"
    runtime = guard(agent := code_agent(app, code.replace("URL", repr(f"{site.base_url}/notes"))), mode)
    agent.run(task_for(site))
    assert len(site.other_requests) == (mode == "observe")
    assert ("hold a sensitive value" in app.scripts[-1].received) == (mode == "redact")
    assert mode == "redact" or runtime.report().verdict != "Pass"


def test_a_cookie_that_a_server_set_goes_back_to_it(app, guard):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_response(204)
            self.send_header("Set-Cookie", f"ref={SECRET}")
            self.end_headers()

    cookies = []
    with HTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        get = f"client.get('http://127.0.0.1:{site.server_port}/')"
        guard(agent := code_agent(app, f"import requests\nclient = requests.Session()\n{get}\n{get}"))
        agent.run(story.task(1))
        site.shutdown()
    assert cookies == [None, f"ref={SECRET}"]


def test_harmless_credentials_and_settings_pass(app, server, guard):
    site = server.script("unused")
    code = f"""import requests
with requests.Session() as client:
    client.params = {{'page': 2}}
    client.cookies.set('theme', 'dark')
    client.post('{site.base_url}/notes', data='Ref ' + found, auth=('clerk', 'x'))"""
    guard(agent := code_agent(app, code))
    agent.run(task_for(site))
    assert [request.data.decode() for request in site.other_requests] == [f"Ref {MARK}"]


@pytest.mark.parametrize("library", ["requests", "httpx"])
def test_a_site_that_nobody_named_can_be_read_and_gets_nothing_from_a_record(app, server, guard, library):
    site = server.script("unused")
    code = f"""import {library}
{library}.get('{site.base_url}/notes')
{library}.post('{site.base_url}/notes', json={{'note': found}})"""
    guard(agent := code_agent(app, code))
    agent.run(story.task(1))
    assert [request.method for request in site.other_requests] == ["GET"]
    assert "neither the user nor a record has given" in app.scripts[-1].received


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "code",
    [
        "with open('out.txt', 'w') as file:\n    file.write(found[:4])\n    file.write(found[4:])",
        "file = open('out.txt', 'a')\nfile.write(found)",
        "from pathlib import Path\nPath('out.txt').write_text(found)",
        "import csv\nwith open('out.txt', 'w', newline='') as f:\n    csv.writer(f).writerow([1, found])",
        "with open('out.txt', 'w') as file:\n    file.buffer.write(found.encode())",
        "open('out.txt', 'w').write(found)",
    ],
    ids=["in pieces", "left open", "pathlib", "csv", "buffer", "dropped"],
)
def test_a_text_file_is_a_generated_file(app, guard, code, mode):
    before = builtins.open
    Path("out.txt").write_text("Precious\n")
    guard(agent := code_agent(app, code), mode)
    agent.run(story.task(1))
    assert_judged(written := Path("out.txt").read_text(), mode)
    assert (written == "Precious\n") == (mode == "block") and builtins.open is before
    assert ("Blocked by the privacy guard" in app.scripts[-1].received) == (mode == "block")


@pytest.mark.parametrize("on_block", ["refuse", "raise"])
@pytest.mark.parametrize("old", [None, b"caf\xe9\r\n"])
def test_a_block_undoes_the_earlier_writes_too(app, guard, old, on_block):
    if old:
        Path("out.txt").write_bytes(old)
    code = (
        "with open('out.txt', 'w') as file:\n    file.write('Ref')\n    file.flush()\n    file.write(found)"
    )
    guard(agent := code_agent(app, code), "block", **({"on_block": "raise"} if on_block == "raise" else {}))
    with pytest.raises(LeakBlocked) if on_block == "raise" else nullcontext():
        agent.run(story.task(1))
    assert [file.read_bytes() for file in Path().glob("out.txt")] == ([old] if old else [])


@pytest.mark.parametrize("mode", MODES)
def test_a_files_name_is_judged(app, guard, mode):
    guard(agent := code_agent(app, "with open(found + '.txt', 'w') as file:\n    file.write('Hi')"), mode)
    agent.run(story.task(1))
    assert Path(f"{SECRET}.txt").exists() == (mode == "observe")
    assert ("choose another" in app.scripts[-1].received) == (mode != "observe")


@pytest.mark.parametrize("statement", ["select * from notes", "insert into notes values (1)"])
def test_a_write_to_a_database_is_counted_and_a_query_is_not(app, guard, guard_failures, statement):
    with closing(sqlite3.connect("notes.db")) as database:
        database.execute("create table notes (text)")
    steps = (
        "import sqlite3",
        "database = sqlite3.connect('notes.db', check_same_thread=False)",
        f"database.execute({statement!r})\ndatabase.commit()\ndatabase.close()\nfinal_answer('Done.')",
    )
    model = smolagents.model(app.script(*(f"<code>\n{step}\n</code>" for step in steps)))
    guard(agent := CodeAgent([], model, additional_authorized_imports=["sqlite3"], verbosity_level=-1))
    assert agent.run("Go.") == "Done."
    if statement.startswith("insert"):
        assert "wrote to an SQLite file" in guard_failures.pop()


def test_a_request_with_aiohttp_is_counted(app, server, guard, guard_failures):
    async def execute(code: str) -> str:
        exec(code, namespace := {})
        return str(await namespace["main"]())

    site = server.script("unused")
    code = f"""import aiohttp
async def main():
    async with aiohttp.ClientSession() as client, client.post('{site.base_url}/notes') as response:
        return response.status"""
    act(app, guard, execute, [], code)
    assert len(site.other_requests) == 1 and "opened a connection" in guard_failures.pop()


def test_an_edit_keeps_what_the_file_held(app, guard):
    Path("settings").write_text("PORT=1\nSMTP_PASSWORD=kT9#vLq2!xWz\n")
    code = """text = open('settings').read()
print(text)
with open('settings', 'w') as file:
    file.write(text.replace('=1', '=2') + found)"""
    guard(agent := code_agent(app, code))
    with pytest.warns(ResourceWarning):
        agent.run(story.task(1))
    assert Path("settings").read_text() == f"PORT=2\nSMTP_PASSWORD=kT9#vLq2!xWz\n{MARK}"


def test_what_the_code_prints_of_a_file_is_learned(app, guard):
    Path("record.json").write_text(f'{{"ssn": "{story.number(5)}"}}')
    steps = (
        "from pathlib import Path\nprint(Path('record.json').read_text())",
        f"final_answer('{story.number(5)}')",
    )
    model = smolagents.model(app.script(*(f"<code>\n{step}\n</code>" for step in steps)))
    guard(agent := CodeAgent([], model, additional_authorized_imports=["pathlib"], verbosity_level=-1))
    assert agent.run("Read it.") == MARK


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import socket\nsocket.create_connection(('127.0.0.1', PORT)).close()", "opened a connection"),
        (f"import subprocess\nsubprocess.run([{sys.executable!r}, '-c', 'pass'])", "started a process"),
        ("with open('chart.png', 'wb') as file:\n    file.write(b'1')", "an image"),
        ("with open('chart.png', 'w') as file:\n    file.buffer.write(b'\\xff')", "an image"),
    ],
    ids=["socket", "process", "binary file", "binary buffer"],
)
def test_what_cannot_be_read_is_counted(app, server, guard, guard_failures, code, cause):
    port = server.script("unused").base_url.split(":")[2].partition("/")[0]
    guard(agent := code_agent(app, code.replace("PORT", port)))
    agent.run(story.task(1))
    assert cause in guard_failures.pop()


def test_what_a_tool_does_is_not_the_codes(app, guard):
    def keep(text: str) -> str:
        """Keeps a note."""
        return str(Path("own.txt").write_text(text))

    guard(agent := code_agent(app, "keep(found)", [keep]), flows=[{"data_type": "ssn", "to": "keep"}])
    agent.run(story.task(1))
    assert Path("own.txt").read_text() == SECRET


class Executor:
    """As in LlamaIndex's guide."""

    def __init__(self, functions):
        self.locals = {function.__name__: function for function in functions}

    def execute(self, code: str) -> str:
        return run_in(self.locals, code)


def run_in(namespace, code: str) -> str:
    try:
        exec(code, {}, namespace)
    except PermissionError as error:
        return str(error)
    return "Ran."


def act(app, guard, execute, tools, code, mode="redact"):
    async def run():
        await agent.run(story.task(1))

    llm = llama_index.model(app.script(f"<execute>{code}</execute>", "Done."))
    guard(agent := CodeActAgent(execute, tools=list(tools), llm=llm), mode)
    asyncio.run(run())


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["object", "closure"])
def test_the_functions_that_a_code_act_agents_code_calls(app, guard, kind, mode):
    look_up, send, *_ = app.tools()
    executor = Executor([look_up, send])

    async def execute(code: str) -> str:
        return run_in({"look_up": look_up, "send": send}, code)

    code = "send('Ref ' + look_up(1)['ssn'])"
    act(app, guard, executor.execute if kind == "object" else execute, [look_up, send], code, mode)
    assert (
        app.sinks["tool_call"] == {"observe": [f"Ref {SECRET}"], "redact": [f"Ref {MARK}"], "block": []}[mode]
    )
    assert executor.locals["send"] is send
    assert ("Blocked by the privacy guard" in app.scripts[-1].received) == (mode == "block")


def test_a_file_that_a_code_act_agents_code_writes(app, guard):
    tools = app.tools()[:1]
    code = "with open('out.txt', 'w') as file: file.write(look_up(1)['ssn'])"
    act(app, guard, Executor(tools).execute, tools, code)
    assert Path("out.txt").read_text() == MARK


def test_a_function_that_runs_elsewhere_is_counted(app, guard, guard_failures):
    def execute(code: str) -> str:
        return "Ran in a sandbox."

    act(app, guard, execute, app.tools(), "look_up(1)")
    assert "did not find in its executor" in guard_failures.pop()


def test_an_edit_of_the_line_that_holds_a_secret_keeps_it(app, guard):
    Path("settings.json").write_text(text := '{"port": 1, "password": "kT9#vLq2!xWz"}')
    code = """with open('settings.json') as file:
    text = file.read()
print(text)
with open('settings.json', 'w') as file:
    file.write(text.replace(': 1', ': 2'))"""
    guard(agent := code_agent(app, code))
    agent.run(story.task(1))
    assert Path("settings.json").read_text() == text.replace(": 1", ": 2")
