"""Checks the HTTP requests of a model's code. Each counts as a call to a tool named after the library."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn
from urllib.request import Request

from agentleak_adapters.kit.faults import Deliberate
from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.model_code.callers import if_from_model_code
from agentleak_adapters.kit.model_code.clients import added_by, cookies_of, note_new_cookies
from agentleak_adapters.kit.payloads import SKIP, with_fields
from agentleak_adapters.kit.tools import ToolUse, parse_if_json
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run

_PARTS = ("url", "params", "data", "headers", "cookies", "files", "json", "content")
_POSITIONAL = ("method", "url", "params", "data", "headers", "cookies", "files", "auth")
"""The parameters of `request` in the order in which requests takes them. httpx takes only the first two."""
_CANNOT_REWRITE = (
    "Blocked by the privacy guard. The request's credentials, or the client's own headers, params or "
    "cookies, hold a sensitive value: leave it out."
)


def refuse_in_code(why: str) -> NoReturn:
    """Raise a refusal as an error in the model's code, which would otherwise go on as if all were well."""
    raise Deliberate(PermissionError(why))


def _send(run: Run, library: str, parts: dict[str, Any], put: Callable[[Any], object]) -> Steps:
    """Check a request's parts as a tool's arguments, and return the response unchecked."""
    given = {name: part for name, part in parts.items() if part is not None}
    return (yield from ToolUse(run, library).steps(given, put, refused=refuse_in_code, spec=SKIP))


def _request(library: str, run: Run, call: Call) -> Steps:
    """Handle `request(method, url, ...)`, which `get`, `post` and the like call in requests and httpx."""
    named = dict(zip(_POSITIONAL, call.args, strict=False))
    call.args = call.args[len(named) :]
    call.kwargs = named | call.kwargs
    parts = {name: call.kwargs.get(name) for name in _PARTS} | {"url": str(call.kwargs.get("url"))}
    added = added_by(library, call.instance, call.kwargs.get("auth"))
    cookies_before = cookies_of(call.instance)

    def put(safe: dict[str, Any]) -> None:
        # Redacted credentials are of no use, and other requests may be using the client.
        if safe.get("client", {}) != added:
            refuse_in_code(_CANNOT_REWRITE)
        call.kwargs.update({name: part for name, part in safe.items() if name != "client"})

    response = yield from _send(run, library, parts | {"client": added or None}, put)
    note_new_cookies(call.instance, cookies_before)
    content_type = response.headers.get("Content-Type", "")
    if not call.kwargs.get("stream") and ("json" in content_type or content_type.startswith("text/")):
        run.learn(parse_if_json(response.text), library)
    return response


def _urlopen(run: Run, call: Call) -> Steps:
    given = call.get(0, "fullurl")
    request = Request(given) if isinstance(given, str) else given
    data = call.get(1, "data") or request.data

    def put(parts: dict[str, Any]) -> None:
        safe = with_fields(request, {"headers": parts["headers"]})
        safe.full_url, safe.data = parts["url"], parts.get("data")
        call.set(0, "fullurl", safe)
        call.set(1, "data", None)

    parts = {"url": request.full_url, "data": data, "headers": dict(request.headers)}
    return (yield from _send(run, "urllib", parts, put))


WEB_HOOKS = [
    Hook("requests:Session.request", hook(partial(_request, "requests"), if_from_model_code), optional=True),
    Hook("httpx:Client.request", hook(partial(_request, "httpx"), if_from_model_code), optional=True),
    Hook("httpx:AsyncClient.request", hook(partial(_request, "httpx"), if_from_model_code), optional=True),
    Hook("urllib.request:OpenerDirector.open", hook(_urlopen, if_from_model_code)),
]
