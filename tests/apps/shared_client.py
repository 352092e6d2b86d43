"""An async client that threads can share, each with its own event loop. A connection pool cannot be."""

import httpx2
from openai import AsyncOpenAI

_TLS = httpx2.create_ssl_context()  # slow to make


class _Unpooled(httpx2.AsyncBaseTransport):
    async def handle_async_request(self, request):
        return await httpx2.AsyncHTTPTransport(verify=_TLS).handle_async_request(request)


def shared_client(base_url):
    http = httpx2.AsyncClient(transport=_Unpooled())
    return AsyncOpenAI(base_url=base_url, api_key="unused", http_client=http)
