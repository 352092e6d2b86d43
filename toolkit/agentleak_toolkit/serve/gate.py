"""What every request passes first: the key, and the bounds on bodies."""

import asyncio
import base64
import hmac
import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from agentleak_toolkit.serve.wire import Refusal, unpacked

KEY_HEADER, KEY_VARIABLE = "X-AgentLeak-Key", "AGENTLEAK_API_KEY"
_UPLOAD_SECONDS = 30


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@dataclass(slots=True, repr=False)
class Gate:
    key: str
    most_bytes: int
    most_requests: int
    under_way: int = 0

    def admit(self, request: Request) -> None:
        if not self.key:
            # A page elsewhere can point a name of its own at loopback, and read what is served there.
            with suppress(ValueError):
                if is_loopback(urlsplit(f"//{request.headers.get('host', '')}").hostname or ""):
                    return
            raise Refusal(403, f"Without a key, only a loopback address is served. Set {KEY_VARIABLE}.")
        given = request.headers.get(KEY_HEADER, "").encode("latin-1")
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if not given and scheme.lower() == "basic":  # a browser can send no header of ours
            with suppress(ValueError):
                given = base64.b64decode(credentials).partition(b":")[2]
        if not hmac.compare_digest(given, self.key.encode()):
            raise Refusal(401, f"Give the key in the header {KEY_HEADER}.")

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes]:
        """It counts as under way until the block ends."""
        if self.under_way >= self.most_requests:
            raise Refusal(429, "Too many requests are under way. Try again.")
        self.under_way += 1
        try:
            encoding = request.headers.get("content-encoding", "").strip().lower()
            yield await run_in_threadpool(unpacked, await self._read(request), encoding, self.most_bytes)
        finally:
            self.under_way -= 1

    async def _read(self, request: Request) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > self.most_bytes:
                        raise Refusal(
                            413, f"The body is over {self.most_bytes:,} bytes. Send smaller batches."
                        )
        except (TimeoutError, ClientDisconnect):
            raise Refusal(408, "The body did not arrive in time.") from None
        return bytes(body)
