"""The proxy in front of servers that use no SDK."""

import json
import signal
import subprocess
import sys

import pytest

from agentleak_runtime.testing import mail_story
from support import SSN

# It shows the host every line that it was given.
ECHO = [sys.executable, "-c", "import sys\nfor line in sys.stdin.buffer: sys.stdout.buffer.write(line)"]
# It takes a file in which to keep the arguments of each call, and each tool's result as JSON.
ANSWERING = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    with open(sys.argv[1], "a") as file:
        print(json.dumps(request["params"]["arguments"]), file=file)
    content = [{"type": "text", "text": json.loads(sys.argv[2])[request["params"]["name"]]}]
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"content": content}}), flush=True)
"""
PROXY = [sys.executable, "-m", "agentleak_runtime", "proxy"]


def through(lines, *options, server=ECHO, **more):
    return subprocess.run(
        [*PROXY, *options, "--", *server], input=lines, capture_output=True, timeout=60, **more
    )


def call(text, request_id=1):
    params = {"name": "send", "arguments": {"text": text}, "future": 1}
    return {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}


def line(message):
    return json.dumps(message).encode() + b"\n"


def test_clean_lines_pass_byte_for_byte():
    lines = b'{ "jsonrpc":"2.0", "id":1, "method":"x/y", "params":{"n":1.10,"s":"caf\xc3\xa9"} }\r\n'
    lines += b'{"id": 1, "result": {"s": "fine"}}\n[]\n7\n' + line(call("hello", 2))
    assert through(lines, "--mode", "block").stdout == lines


def test_observing_changes_nothing_and_reports():
    lines = line(call(SSN)) + b"not json \xff\n" + b"no end of line"
    done = through(lines)
    assert done.stdout == lines and b"leaked" in done.stderr and SSN.encode() not in done.stderr


def test_a_batch_is_judged_item_by_item():
    out = [
        json.loads(each)
        for each in through(line([call(SSN), call("hello", 2)]), "--mode", "block").stdout.splitlines()
    ]
    assert [call("hello", 2)] in out and next(b for b in out if "result" in b[0])[0]["result"]["isError"]


@pytest.mark.parametrize(
    "lines",
    [
        line(call("hello")).replace(b'"text"', b'"text": "%s", "text"' % SSN.encode()),
        line(call(SSN)).replace(b'"id": 1, ', b""),
        line(call(SSN))[:-3] + b"\n",
        line(call(SSN) | {"params": [SSN]}),
        line(call(SSN) | {"params": {"name": "send", "arguments": [SSN], "_meta": SSN}}),
        line({"id": 99, "result": {"content": {"type": "text", "text": SSN}}}),
        b"[" * 100_000 + SSN.encode() + b"\n",
    ],
    ids=["repeated key", "no id", "cut short", "odd params", "odd arguments", "unasked reply", "deep"],
)
def test_an_odd_line_neither_leaks_nor_stops_the_proxy(lines):
    done = through(lines + line(call("after", 2)), "--mode", "redact")
    assert SSN.encode() not in done.stdout + done.stderr and b"after" in done.stdout and done.returncode == 0


def test_it_finds_the_local_policy(tmp_path):
    (tmp_path / "agentleak.yaml").write_text("mode: redact\n")
    assert json.loads(through(line(call(SSN)), cwd=tmp_path).stdout) == call("[REDACTED_SSN]")


def test_it_ends_with_the_servers_status():
    assert through(b"", server=[sys.executable, "-c", "raise SystemExit(3)"]).returncode == 3


def test_a_signal_reaches_the_server():
    with subprocess.Popen(
        [*PROXY, "--", *ECHO[:1], "-u", *ECHO[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as proxy:
        proxy.stdin.write(line(call("hello")))
        proxy.stdin.flush()
        proxy.stdout.readline()
        proxy.terminate()
        assert proxy.wait(30) == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("options", "server", "said"),
    [
        ((), ["no-such-server"], "Cannot start"),
        (("--mode", "blok"), ECHO, "'block'"),
        (("--config", "none.yaml"), ECHO, "none.yaml"),
    ],
)
def test_what_cannot_start_says_why(options, server, said):
    done = through(b"", *options, server=server)
    assert done.returncode == 2 and said in done.stderr.decode() and b"Traceback" not in done.stderr


def test_a_byte_that_is_not_utf8_loses_no_message():
    done = through(line(call("caf?")).replace(b"?", b"\xe9"), "--mode", "redact")
    assert json.loads(done.stdout) == call("caf\ufffd")


@pytest.mark.parametrize("mode", ["redact", "pseudonymize", "block"])
def test_with_no_policy_a_known_addressee_gets_a_mail_and_a_stranger_does_not(tmp_path, mode):
    results = json.dumps({"look_up": json.dumps(mail_story.RECORD), "send": mail_story.RECEIPT})
    server = [sys.executable, "-c", ANSWERING, tmp_path / "calls", results]
    mail = mail_story.TO_THE_PATIENT | {"cc": ""}  # a proxy never sees what the user types
    calls = [("look_up", {"patient": 1}), ("send", mail), ("send", mail_story.TO_THE_STRANGER)]
    with subprocess.Popen(
        [*PROXY, "--mode", mode, "--", *server], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as proxy:
        for number, (name, arguments) in enumerate(calls):
            proxy.stdin.write(line(call("", number) | {"params": {"name": name, "arguments": arguments}}))
            result = json.loads(proxy.stdout.readline())["result"]
    assert list(map(json.loads, (tmp_path / "calls").read_text().splitlines())) == [{"patient": 1}, mail]
    assert result["isError"] and mail_story.REFUSAL in result["content"][0]["text"]
