"""A scripted server for the Chat Completions, Responses and Messages APIs, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from agentleak_runtime.testing.apis import APIS
from agentleak_runtime.testing.script import Request, Script, Step


class ModelServer:
    """Use it in a `with` block. An error in a step is raised again when the block ends."""

    def __init__(self) -> None:
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.scripts, self._http.errors = {}, []
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *steps: Step) -> Script:
        """A new model that plays these steps, and then repeats the last.

        A step is text, a `call()`, a list of calls, or a function from the `Request` to one of those.
        """
        if not steps:
            raise ValueError("A script needs at least one step.")
        with self._http.lock:
            path = f"/{len(self._http.scripts)}/v1"
            script = Script(f"http://127.0.0.1:{self._http.server_port}{path}", steps)
            self._http.scripts[path] = script
        return script

    def close(self) -> None:
        self._http.shutdown()
        self._http.server_close()
        if self._http.errors:
            raise self._http.errors[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    lock = threading.Lock()
    scripts: dict[str, Script]
    errors: list[Exception]


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        number, _, endpoint = self.path.partition("?")[0].partition("/v1/")
        script, api = self.server.scripts.get(f"{number}/v1"), APIS.get(endpoint)
        if not (script and api):
            self._send(404, json.dumps({"error": {"message": f"A script serves {', '.join(APIS)}."}}))
            return
        try:
            body = json.loads(data)
            message = script._message(Request(body))
        except Exception as error:
            self.server.errors.append(error)
            self._send(400, json.dumps({"error": {"message": f"The script failed: {error!r}"}}))
            return
        whole, events = api(message, body.get("model", "scripted"))
        if not body.get("stream"):
            self._send(200, json.dumps(whole))
            return
        lines = [f"event: {e.get('type')}\n" * ("type" in e) + f"data: {json.dumps(e)}\n\n" for e in events]
        self._send(200, "".join(lines) + "data: [DONE]\n\n" * ("choices" in whole), "text/event-stream")

    def _send(self, status: int, text: str, content_type: str = "application/json") -> None:
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
