"""One request and its reply."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple, cast

from agentleak_adapters.clients.replies import Api, Reply
from agentleak_adapters.clients.requests import checked, listed
from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.outlets import Outlet, through
from agentleak_adapters.kit.payloads import ALL, Payloads, with_fields
from agentleak_adapters.kit.starts import adopting
from agentleak_adapters.kit.tools import OUTSIDE_ANY_RUN
from agentleak_runtime import targets
from agentleak_runtime.errors import CannotCheck
from agentleak_runtime.patching import Hook, Patches
from agentleak_runtime.plugins import load
from agentleak_runtime.runs import Run, current_run, guarded_run


class Exchange(NamedTuple):
    api: Api
    reply: Reply


def hooks(package: str, patches: Patches, apis: Mapping[str, Api]) -> Iterator[Hook]:
    def open_request(call: Call) -> AbstractContextManager[Run] | None:
        # Unless it is a target, a client within a run is a framework's, whose prompts are judged there.
        # And one that embeds a whole corpus must not teach all of that to one session.
        outer, is_a_chat = current_run(), _api_for(apis, call) is not None
        runtimes = targets.runtimes_for(call.instance, process_wide=is_a_chat and not outer)
        if not runtimes or (outer and outer.innermost(Exchange)):
            return None
        agent = outer.agent if outer else "agent"
        return guarded_run(runtimes, patches, agent, conversation=OUTSIDE_ANY_RUN, is_part=True)

    for kind in ("Sync", "Async"):
        base = f"{package}._base_client:{kind}APIClient"
        yield Hook(f"{base}.request", hook(partial(_request, apis), open_request, is_async=kind == "Async"))
        yield Hook(f"{base}._process_response", hook(partial(_response, kind == "Async"), _open_response))
        yield from _copy_hooks(package, load(base))


def _copy_hooks(package: str, base: type[Any]) -> Iterator[Hook]:
    """The base has no `copy`, and the clouds' clients do not all derive from the maker's own."""
    for client in base.__subclasses__():
        if client.__module__.partition(".")[0] == package and hasattr(client, "copy"):
            for method in ("copy", "with_options"):
                yield Hook(f"{client.__module__}:{client.__name__}.{method}", adopting, subclasses=True)


def _api_for(apis: Mapping[str, Api], call: Call) -> Api | None:
    url = call.get(1, "options").url
    return next((api for path, api in apis.items() if path in url), None)


def _request(apis: Mapping[str, Api], run: Run, call: Call) -> Steps:
    options, api = call.get(1, "options"), _api_for(apis, call)
    has_json = isinstance(options.json_data, Mapping)
    body = listed({**options.json_data, **(options.extra_json or {})} if has_json else {}, api)
    reply = Reply(edge := run.newcomers, body)
    if api and edge.sessions and isinstance(given := body.get(api.history), str):
        body[api.history] = Payloads(given, ALL).judged(edge.check_input).content
    elif api and edge.sessions and given:
        body[api.history] = api.admit(edge, given, reply.dialect, reply.crosses)
    if (safe := checked(run, body, api)) is not body:
        call.set(1, "options", with_fields(options, {"json_data": safe, "extra_json": None}))
    # To the sessions of a run around it, the reply is only the application's own data.
    with run.within(Exchange(api, reply)) if api and edge.sessions else nullcontext():
        return (yield)


def _open_response(call: Call) -> AbstractContextManager[Run] | None:
    run, response = current_run(), call.kwargs["response"]
    is_ours = (
        run and run.innermost(Exchange) and response.is_success and "agentleak" not in response.extensions
    )
    return nullcontext(run) if run and is_ours else None


def _response(is_async: bool, run: Run, call: Call) -> Steps:
    response, (api, reply) = call.kwargs["response"], cast(Exchange, run.innermost(Exchange))
    response.extensions = {**response.extensions, "agentleak": True}
    if "text/event-stream" in response.headers.get("content-type", ""):
        name, events = "aiter_bytes" if is_async else "iter_bytes", partial(_Events, api, reply)
        setattr(response, name, through(run, getattr(response, name), events, is_async=is_async))
    elif reply.request.get("stream"):
        raise CannotCheck("this provider's stream is not of server-sent events; ask without `stream`")
    else:
        given = json.loads((yield response.aread if is_async else response.read) or "{}")
        if (safe := api.whole(reply, given)) != given:
            response._content = json.dumps(safe).encode()
    return (yield)


class _Events:
    """Server-sent events, from bytes to bytes."""

    def __init__(self, api: Api, reply: Reply) -> None:
        self._reader, self._unread = api.streamed(reply), b""
        self._outlet = Outlet(reply.run, self._reader, is_structured=reply.is_structured)

    def feed(self, chunk: bytes) -> list[bytes]:
        *whole, self._unread = re.split(rb"\r\n\r\n|\n\n|\r\r", self._unread + chunk)
        ready = [data for event in whole for data in self._event(event)]
        return ready if self._outlet.run.enforcing else [chunk]

    def close(self) -> list[bytes]:
        """An event that is cut short is dropped, as the format says."""
        rest = [*self._outlet.close(), *self._reader.close()]
        return [*map(_written, rest)] if self._outlet.run.enforcing else []

    def _event(self, event: bytes) -> list[bytes]:
        data = b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))
        if not data.startswith(b"{"):
            return [*(self.close() if data else ()), event + b"\n\n"]
        given = json.loads(data)
        return [event + b"\n\n" if safe is given else _written(safe) for safe in self._outlet.feed(given)]


def _written(event: dict[str, Any]) -> bytes:
    return (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
    ).encode()
