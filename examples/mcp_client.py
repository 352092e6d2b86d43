"""An MCP client that learns from one tool and guards the next call. It starts itself as the server."""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client

import agentleak

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:  # SDK 1.x
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("clinic", log_level="ERROR")


@server.tool()
def get_patient(name: str) -> dict[str, str]:
    return {"name": name, "diagnosis": "lupus nephritis"}


@server.tool()
def web_search(query: str) -> str:
    return f"The web search got: {query}"


async def main() -> None:
    command = StdioServerParameters(command=sys.executable, args=[__file__, "serve"])
    async with stdio_client(command) as streams, ClientSession(*streams) as client:
        runtime = agentleak.instrument(client, mode="redact")

        await client.initialize()
        record = json.loads((await client.call_tool("get_patient", {"name": "Mara Quill"})).content[0].text)
        found = await client.call_tool("web_search", {"query": record["diagnosis"] + " clinic"})
    print(found.content[0].text, runtime.report(), sep="\n\n")


if sys.argv[1:] == ["serve"]:
    server.run()
else:
    asyncio.run(main())
