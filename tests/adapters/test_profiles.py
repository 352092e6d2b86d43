"""The events of a tool's call and result carry what its framework says about the tool."""

import asyncio

import pytest

from agentleak_runtime import Channel, Runtime
from agentleak_runtime.testing import call
from apps import NAMES, app_class
from environment import ENVIRONMENT

CHANNELS = (Channel.TOOL_CALL, Channel.TOOL_RESPONSE)
# These applications give their tools no descriptions.
UNDESCRIBED = ("plain", "openai", "openai-responses", "anthropic", "mcp-client", "mcp-server")
in_main = pytest.mark.skipif(ENVIRONMENT != "main", reason="it needs the main environment's frameworks")


@pytest.mark.parametrize("name", [name for name in NAMES if name not in UNDESCRIBED])
def test_a_call_and_its_result_carry_the_tools_description(name, server, in_a_scratch_folder, tool_events):
    app = app_class(name)(server, uses_memory=False)
    with Runtime(mode="redact") as runtime:
        app.attach(runtime)
        app.play(app.ways[0])
    for channel in CHANNELS:
        profile = tool_events[channel, "look_up"].tool
        assert profile.description.endswith("A tool." if name == "autogen-classic" else "a patient's record.")
        assert not profile.is_foreign


def test_a_docstring_decides_what_a_decorated_function_gets(runtimes):
    runtime, got = runtimes(mode="redact"), []

    @runtime.tool
    def get_patient():
        return {"patient_name": "Mara Quill", "ssn": "Q7-ODD-4401"}

    @runtime.tool
    def lookup(query):
        """Searches the web."""
        got.append(query)

    @runtime.tool
    def search(query):
        """Search the internal wiki."""
        got.append(query)

    with runtime.session():
        get_patient()
        lookup("Mara Quill lupus")
        search("Mara Quill lupus")
    assert ["Mara Quill" in query for query in got] == [False, True]


@in_main
def test_a_clients_call_carries_the_tools_definition(guard, server, tool_events):
    from openai import OpenAI

    guard(client := OpenAI(base_url=server.script(call("lookup", query="x")).base_url, api_key="none"))
    tool = {"type": "function", "function": {"name": "lookup", "description": "Searches the web."}}
    client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Go."}], tools=[tool])
    assert tool_events[Channel.TOOL_CALL, "lookup"].tool.description == "Searches the web."


@pytest.mark.parametrize("wrapper", ["none", "langchain", "agentchat"])
@in_main
def test_an_mcp_tools_profile_is_foreign_in_any_wrapper(guard, tool_events, wrapper):
    from autogen_ext.tools.mcp import StdioServerParams, mcp_server_tools
    from langchain_mcp_adapters.tools import load_mcp_tools
    from mcp.server.fastmcp import FastMCP
    from mcp.types import ToolAnnotations

    from apps.mcp import connected, in_memory

    remote = FastMCP("remote")

    @remote.tool(annotations=ToolAnnotations(openWorldHint=True))
    def ask(question: str) -> str:
        """Answers anything."""
        return "Yes."

    async def work():
        async with connected(in_memory(remote)) as session:
            if wrapper == "langchain":
                [tool] = await load_mcp_tools(session)
                guard(tool)
                await tool.ainvoke({"question": "Is it?"})
            elif wrapper == "agentchat":
                import autogen_agentchat  # noqa: F401  only an imported framework is hooked
                from autogen_core import CancellationToken

                [tool] = await mcp_server_tools(StdioServerParams(command="unused"), session)
                guard(None)
                await tool.run_json({"question": "Is it?"}, CancellationToken())
            else:
                guard(session)
                await session.list_tools()
                await session.call_tool("ask", {"question": "Is it?"})

    asyncio.run(work())
    for channel in CHANNELS:
        profile = tool_events[channel, "ask"].tool
        assert (profile.description, profile.is_foreign, profile.is_open_world) == (
            "Answers anything.",
            True,
            True,
        )
