"""Clients and servers of the installed SDK, over real transports."""

import asyncio
import base64
import socket
import threading
import time
from collections import defaultdict
from contextlib import contextmanager

import pytest
import uvicorn
from mcp import StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from agentleak_runtime import LeakBlocked, Runtime, UnsupportedTarget
from agentleak_runtime.testing import mail_story
from agentleak_runtime.testing.story import MARK, number
from apps import ENVIRONMENT
from apps.mcp import COMMAND, TESTS, Context, MCPError, MCPServer, connected, in_memory, make_server, wire

SECRET = number(1)


@pytest.fixture
def got():
    return defaultdict(list)


@pytest.fixture
def records(got):
    return make_server(lambda sink, text: got[sink].append(text))


@contextmanager
def served(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        http = uvicorn.Server(
            uvicorn.Config(server.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1)
        )
        thread = threading.Thread(target=http.run, args=([listener],), daemon=True)
        thread.start()
        while thread.is_alive() and not http.started:
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            http.should_exit = True
            thread.join()


def stdio(*arguments, prefix=()):
    command = [*prefix, *COMMAND, *map(str, arguments)]
    return StdioServerParameters(command=command[0], args=command[1:], cwd=TESTS)


def callbacks(got):
    async def on_log(params):
        got["log"].append(params.data)

    async def on_sampling(context, params):
        got["question"].append(params.messages[0].content.text)
        return types.CreateMessageResult(
            role="assistant", model="m", content=types.TextContent(type="text", text=SECRET)
        )

    async def on_elicitation(context, params):
        return types.ElicitResult(action="accept", content={"value": SECRET})

    return {
        "logging_callback": on_log,
        "sampling_callback": on_sampling,
        "elicitation_callback": on_elicitation,
    }


async def converse(session, got):
    async def on_progress(progress, total, message):
        got["progress"].append(message)

    got["result"].append(
        wire(await session.call_tool("look_up", {"patient": 1}, progress_callback=on_progress))
    )
    got["sent"].append(wire(await session.call_tool("send", {"text": f"Ref {SECRET}"})))
    await session.call_tool("interview", {})
    for step in (
        lambda: session.get_prompt("letter", {"about": SECRET}),
        lambda: session.read_resource(f"case://by-id/{SECRET}"),
        lambda: session.read_resource("scan://first"),
        lambda: session.call_tool("failing", {}),
    ):
        try:
            got["later"].append(wire(await step()))
        except MCPError as error:
            got["later"].append(str(error))


def read_files(folder, got):
    for file in folder.glob("*.txt"):
        got[file.stem] += file.read_text().splitlines()


def assert_the_server_got_nothing(got, mode):
    sinks = [got[sink] for sink in ("tool_call", "sampling", "elicitation", "prompt", "resource")]
    if mode == "redact":
        assert sinks[:4] == [[f"Ref {MARK}"], [MARK], [MARK], [MARK]] and "REDACTED_SSN" in sinks[4][0]
    else:
        assert sinks[0] == sinks[3] == sinks[4] == [] and "Blocked" in sinks[1][0] and sinks[2] == ["decline"]
        assert got["sent"][0]["isError"] and "'text'" in got["sent"][0]["content"][0]["text"]
    assert got["log"] == [f"loaded ssn: {MARK}"] and got["progress"] == [f"checked {MARK}"]
    assert SECRET in got["result"][0]["structuredContent"]["result"]


@pytest.mark.parametrize("mode", ["redact", "block"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_client(guard, records, got, tmp_path, transport, mode):
    async def work(streams):
        async with connected(streams, **callbacks(got)) as session:
            guard(session, mode, accept_unchecked=["documents"])
            await converse(session, got)

    if transport == "stdio":
        asyncio.run(work(stdio_client(stdio(tmp_path))))
        read_files(tmp_path, got)
    else:
        with served(records) as url:
            asyncio.run(work(streamable_http_client(url)))
    assert_the_server_got_nothing(got, mode)


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_the_proxy(got, tmp_path, mode):
    async def work(log):
        prefix = [COMMAND[0], "-m", "agentleak_runtime", "proxy", "--mode", mode, "--"]
        async with connected(
            stdio_client(stdio(tmp_path, prefix=prefix), errlog=log), **callbacks(got)
        ) as session:
            await converse(session, got)

    with open(tmp_path / "stderr.log", "w") as log:
        asyncio.run(work(log))
    read_files(tmp_path, got)
    assert_the_server_got_nothing(got, mode)
    stderr = (tmp_path / "stderr.log").read_text()
    assert f"kept user_input, ssn: {MARK}" in stderr and "Q7-" not in stderr and "host -> send" in stderr


@pytest.mark.parametrize("mode", ["redact", "block"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_server(guard, records, got, tmp_path, transport, mode):
    async def work(streams):
        async with connected(streams, **callbacks(got)) as session:
            await converse(session, got)

    if transport == "stdio":
        asyncio.run(work(stdio_client(stdio(tmp_path, mode))))
    else:
        guard(records, mode, accept_unchecked=["documents"])
        with served(records) as url:
            asyncio.run(work(streamable_http_client(url)))
    given = [got[sink] for sink in ("result", "later", "log", "progress", "question")]
    assert "Q7-" not in repr(given).replace(f"case://by-id/{SECRET}", "") and len(got["later"]) == 4
    if mode == "redact":
        assert got["result"][0]["structuredContent"] == {"result": f"name=Mara Quill; ssn={MARK};"}
        assert base64.b64decode(got["later"][2]["contents"][0]["blob"]) == b"\xff\xfe ssn: " + MARK.encode()
        assert got["question"] == [f"Who has ssn: {MARK}"]
    else:
        assert got["result"][0]["isError"]
        assert all("It held ssn" in str(each) for each in got["result"] + got["later"])


@pytest.mark.parametrize("side", ["client", "server"])
def test_a_redaction_that_breaks_the_output_schema_is_a_refusal(guard, records, side):
    async def work():
        async with connected(in_memory(records)) as session:
            guard(session if side == "client" else records, min_level={"tool_response": 4})
            return wire(await session.call_tool("strict", {}))

    result = asyncio.run(work())
    assert result["isError"] and "output schema" in result["content"][0]["text"]


def test_on_block_raise_reaches_a_clients_caller_but_does_not_stop_a_server(guard, records):
    async def work():
        async with connected(in_memory(records)) as session:
            guard(records, "block", on_block="raise")
            assert wire(await session.call_tool("look_up", {"patient": 1}))["isError"]
            guard(session, "block", on_block="raise")
            with pytest.raises(LeakBlocked):
                await session.call_tool("send", {"text": "219-09-9999"})
            assert not wire(await session.call_tool("send", {"text": "hello"}))["isError"]

    asyncio.run(work())


def test_the_trace_crosses_in_meta(guard, records, tracing, monkeypatch):
    async def work(url):
        async with connected(streamable_http_client(url)) as session:
            guard(session, tracer_provider=tracing)
            with tracing.get_tracer("test").start_as_current_span("work") as span:
                await session.call_tool("send", {"text": "hello"})
        return span.get_span_context().trace_id

    guard(records, tracer_provider=tracing)
    with served(records) as url:
        trace_id = asyncio.run(work(url))
    ours = {span.name: span.context.trace_id for span in tracing.spans() if span.name.startswith("agentleak")}
    assert len(ours) == 4 and set(ours.values()) == {trace_id}


def test_process_wide_guards_both_sides(guard, records, got):
    async def work():
        async with connected(in_memory(records)) as session:
            await session.call_tool("send", {"text": "219-09-9999"})
            return await session.call_tool("look_up", {"patient": 1})

    guard()
    assert MARK in asyncio.run(work()).content[0].text and got["tool_call"] == [MARK]


@pytest.mark.parametrize("mode", ["redact", "pseudonymize", "block"])
def test_with_no_policy_a_known_addressee_gets_a_mail_and_a_stranger_does_not(guard, mode):
    app, server = mail_story.Mailing(server=None), MCPServer("mail", log_level="CRITICAL")
    for function in app.tools():
        server.tool()(function)
    mail = mail_story.TO_THE_PATIENT | {"cc": ""}  # a client never sees what the user types

    async def work():
        async with connected(in_memory(server)) as session:
            guard(session, mode)
            await session.call_tool("look_up", {"patient": 1})
            await session.call_tool("send", mail)
            return wire(await session.call_tool("send", mail_story.TO_THE_STRANGER))

    result = asyncio.run(work())
    assert app.sinks["tool_call"] == [mail]
    assert result["isError"] and mail_story.REFUSAL in result["content"][0]["text"]


def test_a_wrong_target_names_the_fix():
    with pytest.raises(UnsupportedTarget, match="ClientSession"):
        Runtime().instrument(stdio())


if ENVIRONMENT != "main":
    from typing import Annotated

    from mcp import Client
    from pydantic import Field

    @pytest.mark.parametrize("transport", ["direct", "http"])
    @pytest.mark.parametrize("is_early", [True, False])
    def test_the_new_protocol_with_headers_and_input_rounds(guard, records, got, transport, is_early):
        @records.tool()
        def route(to: Annotated[str, Field(json_schema_extra={"x-mcp-header": "To"})], ctx: Context) -> str:
            got["headers"].append(str(getattr(ctx.request_context.request, "headers", "")))
            return to

        @records.tool()
        def confirm(note: str, ctx: Context) -> str | types.InputRequiredResult:
            if ctx.input_responses:
                got["confirmed"].append((note, ctx.input_responses["a"].content))
                return "done"
            schema = {"type": "object", "properties": {"value": {"type": "string"}}}
            ask = types.ElicitRequest(
                params=types.ElicitRequestFormParams(message=f"ssn: {number(6)}?", requested_schema=schema)
            )
            return types.InputRequiredResult(input_requests={"a": ask}, request_state="first")

        async def work(server):
            client = Client(server, elicitation_callback=callbacks(got)["elicitation_callback"])
            if is_early:
                guard(client)
            async with client:
                if not is_early:
                    guard(client)
                await client.list_tools()
                await client.call_tool("look_up", {"patient": 1})
                await client.call_tool("confirm", {"note": f"{SECRET} {number(6)}"})
                return client.session.protocol_version, await client.call_tool("route", {"to": SECRET})

        if transport == "direct":
            version, result = asyncio.run(work(records))
        else:
            with served(records) as url:
                version, result = asyncio.run(work(url))
            assert MARK in got["headers"][0]
        assert version >= "2026" and result.content[0].text == MARK and SECRET not in got["headers"][0]
        assert got["confirmed"] == [(f"{MARK} {number(6)}", {"value": MARK})]

    def test_error_text_in_the_sdks_own_spans(guard, records, tracing, monkeypatch):
        async def work():
            async with connected(in_memory(records)) as session:
                with pytest.raises(MCPError):
                    await session.call_tool("failing", {})

        monkeypatch.setattr("mcp.shared._otel._tracer", tracing.get_tracer("mcp-python-sdk"))
        guard(records)
        asyncio.run(work())
        spans = "".join(span.to_json() for span in tracing.spans())
        assert MARK in spans and SECRET not in spans
