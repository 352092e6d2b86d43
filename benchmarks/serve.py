"""Spans a second through one `agentleak serve`, and its memory as sessions go by. Linux only.

python benchmarks/serve.py [SESSIONS] [--store]

Each session is one trace of five spans, one of which leaks. Every span is audited, scrubbed and forwarded.
The peer is the same load sent straight to the collector that only counts.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from agentleak_runtime.stores.keys import new_key
from redis_server import RedisServer

TRACES_PER_REQUEST = 100


def add_trace(spans, number: int) -> None:
    mrn, trace_id = f"K{number % 10}-{204817 + number}", (number + 1).to_bytes(16, "big")
    record = json.dumps({"name": "Mara Quill", "mrn": mrn, "diagnosis": "lupus nephritis"})
    asked, answer = f"Find a specialist for appointment {number}.", f"Please visit room {number} on Tuesday."

    def step(kind: str, given: str, result: str) -> dict[str, str]:
        return {"openinference.span.kind": kind, "input.value": given, "output.value": result}

    prompt = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": asked}
    steps = {
        "ChatCompletion": {"openinference.span.kind": "LLM", "llm.model_name": "gpt-4o-mini", **prompt},
        "get_patient": step("TOOL", json.dumps({"appointment": number}), record),
        "web_search": step(
            "TOOL", json.dumps({"query": f"clinic for chart {mrn}"}), "Riverside has openings."
        ),
        "GET": {"http.request.method": "GET", "url.full": f"https://search.example/?q={mrn}"},
        "clerk": step("AGENT", asked, answer),
    }
    for place, (name, attributes) in enumerate(steps.items(), 1):
        is_root = place == len(steps)
        span = spans.add(trace_id=trace_id, span_id=place.to_bytes(8, "big"), name=name)
        span.parent_span_id = b"" if is_root else len(steps).to_bytes(8, "big")
        span.start_time_unix_nano, span.end_time_unix_nano = 0 if is_root else place * 10, place * 10 + 5
        for key, value in (attributes | {"session.id": f"talk {number}"}).items():
            span.attributes.add(key=key).value.string_value = value


def bodies(sessions: int) -> list[bytes]:
    made = []
    for first in range(0, sessions, TRACES_PER_REQUEST):
        request = ExportTraceServiceRequest()
        spans = request.resource_spans.add().scope_spans.add().spans
        for number in range(first, first + TRACES_PER_REQUEST):
            add_trace(spans, number)
        made.append(gzip.compress(request.SerializeToString(), 1))
    return made


class Collector(BaseHTTPRequestHandler):
    spans = leaks = 0

    def do_POST(self) -> None:
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        Collector.spans += len(
            ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
        )
        Collector.leaks += len(re.findall(rb"K\d-\d{6}|lupus", body))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args: object) -> None:
        pass


def post(url: str, body: bytes) -> None:
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
    urllib.request.urlopen(urllib.request.Request(f"{url}/v1/traces", body, headers)).close()


def main() -> None:
    sessions = next((int(given) for given in sys.argv[1:] if given.isdigit()), 100_000)
    load = bodies(sessions)
    with ExitStack() as stack:
        collector = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Collector))
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        onward, started = f"http://127.0.0.1:{collector.server_port}", time.perf_counter()
        for body in load:
            post(onward, body)
        print(f"the collector alone: {Collector.spans / (time.perf_counter() - started):,.0f} spans a second")
        Collector.spans = Collector.leaks = 0
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = (
            stack.enter_context(closing(RedisServer("redis-server", folder).start())).url
            if "--store" in sys.argv
            else None
        )
        (folder / "agentleak.yaml").write_text(json.dumps({"store": store}))
        command = [sys.executable, "-m", "agentleak_runtime", "serve", "--port", "0", "--forward", onward]
        environment = os.environ | {"AGENTLEAK_KEY": new_key()}
        server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=folder, env=environment)
        stack.callback(server.terminate)
        url = re.search(r"http://\S+", server.stderr.readline())[0]
        threading.Thread(target=server.stderr.read, daemon=True).start()
        started = time.perf_counter()
        for number, body in enumerate(load, 1):
            post(url, body)
            if number % max(1, len(load) // 10) == 0:
                kilobytes = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
                print(f"{number * TRACES_PER_REQUEST:8,} sessions: {int(kilobytes) // 1024} MB", flush=True)
        urllib.request.urlopen(url).close()  # the page waits for the audits that are due
        seconds = time.perf_counter() - started
        audits = json.load(urllib.request.urlopen(f"{url}/api/meta"))["audits"]["made"]
    print(f"through serve: {Collector.spans / seconds:,.0f} spans a second")
    print(f"{Collector.spans:,} spans forwarded with {Collector.leaks} values in them, {audits:,} audits")


if __name__ == "__main__":
    main()
