"""What an HTTP client of requests or httpx adds to a request: credentials, and its own settings."""

import base64
import importlib
from contextlib import suppress
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

Cookies = set[tuple[str, str]]

_SET_BY_SERVERS: WeakKeyDictionary[Any, Cookies] = WeakKeyDictionary()
"""For each client, the cookies that came in responses. They only go back where they came from."""


def added_by(library: str, client: Any, auth: Any) -> dict[str, Any]:
    """Return what the client adds to a request, together with the request's own `auth`."""
    cookies = cookies_of(client) - _SET_BY_SERVERS.get(client, set())
    added = {
        "auth": _texts_in(auth) + _texts_in(client.auth),
        "base_url": str(getattr(client, "base_url", "")),
        "headers": dict(item for item in client.headers.items() if item not in _default_headers(library)),
        "params": client.params.multi_items() if hasattr(client.params, "multi_items") else client.params,
        "cookies": [{name: value} for name, value in cookies],
    }
    return {name: part for name, part in added.items() if part}


@cache
def _default_headers(library: str) -> frozenset[tuple[str, str]]:
    """Return the headers that the library gives every client. They are not the model's words."""
    module = importlib.import_module(library)
    if library == "requests":
        return frozenset(module.utils.default_headers().items())
    with module.Client(transport=module.BaseTransport(), trust_env=False) as client:
        return frozenset(client.headers.items())


def cookies_of(client: Any) -> Cookies:
    jar = getattr(client.cookies, "jar", client.cookies)
    return set(jar.items()) if isinstance(jar, dict) else {(cookie.name, cookie.value) for cookie in jar}


def note_new_cookies(client: Any, before: Cookies) -> None:
    """Note which cookies the server has set. `before` holds the client's cookies from before the request."""
    now = cookies_of(client)
    _SET_BY_SERVERS[client] = (_SET_BY_SERVERS.get(client, set()) & now) | (now - before)


def _texts_in(auth: Any) -> list[str]:
    """Return the credentials in a pair of user and password, or in an object such as `HTTPBasicAuth`."""
    values = auth if isinstance(auth, tuple | list) else getattr(auth, "__dict__", {}).values()
    return [_readable(value) for value in values if isinstance(value, str | bytes | int)]


def _readable(value: str | bytes | int) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if text.startswith("Basic "):  # httpx keeps only the finished header
        with suppress(ValueError):
            return base64.b64decode(text.removeprefix("Basic ")).decode(errors="replace")
    return text
