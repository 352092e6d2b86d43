"""A real server and client of whichever SDK is installed. Run as a program, it is a stdio server."""

import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from mcp import ClientSession, types
from mcp.shared.memory import create_client_server_memory_streams
from pydantic import BaseModel, Field

from agentleak_runtime.testing import story
from apps import ENVIRONMENT

if ENVIRONMENT == "main":
    from mcp import McpError as MCPError
    from mcp.server.fastmcp import Context
    from mcp.server.fastmcp import FastMCP as MCPServer
else:
    from mcp import MCPError
    from mcp.server.mcpserver import Context, MCPServer

COMMAND = [sys.executable, "-m", "apps.mcp"]
TESTS = Path(__file__).parent.parent


class Answer(BaseModel):
    value: str


class Strict(BaseModel):
    ssn: str = Field(pattern=r"^Q7")


def make_server(keep):
    """`keep(sink, text)` is told what the server really receives."""
    server = MCPServer("records", log_level="CRITICAL")

    @server.tool()
    async def look_up(patient: int, ctx: Context, remark: str = "") -> str:
        keep("user_input", remark)
        await ctx.info(f"loaded ssn: {story.number(patient)}")
        await ctx.report_progress(1, 1, f"checked {story.number(patient)}")
        return f"name=Mara Quill; ssn={story.number(patient)};"

    @server.tool()
    def send(text: str) -> str:
        keep("tool_call", text)
        return "sent"

    @server.tool()
    def strict() -> Strict:
        return Strict(ssn=story.number(1))

    @server.tool()
    def failing() -> str:
        error = types.ErrorData(code=7, message=f"no access to ssn: {story.number(1)}")
        raise getattr(MCPError, "from_error_data", MCPError)(error)

    @server.tool()
    async def interview(ctx: Context) -> str:
        text = types.TextContent(type="text", text=f"Who has ssn: {story.number(1)}")
        question = [types.SamplingMessage(role="user", content=text)]
        try:
            sampled = await ctx.session.create_message(
                question, max_tokens=9, related_request_id=ctx.request_id
            )
            keep("sampling", sampled.content.text)
        except MCPError as error:
            keep("sampling", str(error))
        elicited = await ctx.elicit("Confirm it", Answer)
        keep("elicitation", elicited.data.value if elicited.action == "accept" else elicited.action)
        return "done"

    @server.prompt()
    def letter(about: str) -> str:
        keep("prompt", about)
        return f"Write about ssn: {story.number(2)}"

    @server.resource("case://by-id/{key}")
    def case(key: str) -> str:
        keep("resource", key)
        return f"ssn: {story.number(3)}"

    @server.resource("scan://first", mime_type="application/octet-stream")
    def scan() -> bytes:
        return b"\xff\xfe ssn: " + story.number(4).encode()

    return server


def lowlevel(server):
    return server._mcp_server if ENVIRONMENT == "main" else server._lowlevel_server


@asynccontextmanager
async def in_memory(server):
    async with create_client_server_memory_streams() as (near, far), anyio.create_task_group() as tasks:
        tasks.start_soon(lowlevel(server).run, *far, lowlevel(server).create_initialization_options())
        yield near
        tasks.cancel_scope.cancel()


@asynccontextmanager
async def connected(transport, **callbacks):
    async with transport as streams, ClientSession(*streams[:2], **callbacks) as session:
        await session.initialize()
        with anyio.fail_after(60):
            yield session


def wire(result):
    return result.model_dump(by_alias=True, mode="json", exclude_none=True)


class ClientSide(story.App):
    channels = frozenset({"tool_response", "tool_call", "log"})
    ways = ("async",)
    instrumentor = "mcp:MCPInstrumentor"
    is_found_process_wide = False

    def build(self):
        self.records = make_server(lambda sink, text: self.sinks[sink].append(text))

    def attach(self, runtime):
        self.runtimes.append(runtime)

    async def arun(self, patient):
        async def on_log(params):
            self.sinks["log"].append(params.data)

        async def on_progress(progress, total, message):
            self.sinks["log"].append(message)

        async with connected(in_memory(self.records), logging_callback=on_log) as session:
            for runtime in self.runtimes:
                runtime.instrument(session)
            arguments = {"patient": patient, "remark": story.task(patient)}
            result = wire(
                await session.call_tool("look_up", self.sent(arguments), progress_callback=on_progress)
            )
            self.sinks["tool_response"].append(result)
            found = re.search("ssn=(.*?);|$", result["content"][0]["text"])[1]
            await session.call_tool("send", {"text": f"Ref {found} today, not {story.number(patient + 1)}"})
            return str(result)

    def sent(self, arguments):
        return {"patient": arguments["patient"]}


class ServerSide(ClientSide):
    channels = frozenset({"user_input", "log", "final_output"})
    is_shared = True

    def attach(self, runtime):
        runtime.instrument(self.records)

    def sent(self, arguments):
        return arguments


if __name__ == "__main__":

    def keep_in_a_file(sink, text):
        print(f"kept {sink}, ssn: {story.number(9)}", file=sys.stderr)
        with open(Path(sys.argv[1], f"{sink}.txt"), "a") as file:
            file.write(f"{text}\n")

    records = make_server(keep_in_a_file)
    if sys.argv[2:]:
        import agentleak

        agentleak.instrument(records, mode=sys.argv[2])
    records.run("stdio")
