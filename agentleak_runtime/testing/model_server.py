"""A scripted server for the OpenAI Chat Completions API, on loopback."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from agentleak_runtime.testing.script import Request, Script, Step

# Shorter than any identifier, so that a streamed one always straddles chunks.
_CHUNK = 4
_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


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
            self._http.scripts[f"{path}/chat/completions"] = script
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
        if (script := self.server.scripts.get(self.path)) is None:
            self._send(
                404, json.dumps({"error": {"message": "Only a script's /chat/completions is served."}})
            )
            return
        try:
            body = json.loads(data)
            message = script._message(Request(body))
        except Exception as error:
            self.server.errors.append(error)
            self._send(400, json.dumps({"error": {"message": f"The script failed: {error!r}"}}))
            return
        head: dict[str, Any] = {
            "id": "chatcmpl-scripted",
            "created": 0,
            "model": body.get("model", "scripted"),
        }
        finish = "tool_calls" if "tool_calls" in message else "stop"
        if body.get("stream"):
            choices: list[Any] = [
                {"index": 0, "delta": delta, "finish_reason": None} for delta in _deltas(message)
            ]
            choices.append({"index": 0, "delta": {}, "finish_reason": finish})
            events = [
                json.dumps({**head, "object": "chat.completion.chunk", "choices": [c]}) for c in choices
            ]
            self._send(
                200, "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]), "text/event-stream"
            )
        else:
            choice = {"index": 0, "message": message, "finish_reason": finish}
            self._send(
                200, json.dumps({**head, "object": "chat.completion", "choices": [choice], "usage": _USAGE})
            )

    def _send(self, status: int, text: str, content_type: str = "application/json") -> None:
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _deltas(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant", "content": ""}
    yield from ({"content": chunk} for chunk in _chunks(message["content"] or ""))
    for index, tool_call in enumerate(message.get("tool_calls", ())):
        function = tool_call["function"]
        yield {"tool_calls": [{**tool_call, "index": index, "function": {**function, "arguments": ""}}]}
        for chunk in _chunks(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": chunk}}]}


def _chunks(text: str) -> list[str]:
    return [text[start : start + _CHUNK] for start in range(0, len(text), _CHUNK)]
