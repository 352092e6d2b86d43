"""Every adapter's application, with a shared store."""

import asyncio
from contextlib import nullcontext

import pytest

from agentleak_runtime import Channel, waiting
from agentleak_runtime.events import DISCLOSURES
from agentleak_runtime.stores import redis_logs, shared
from agentleak_runtime.testing import story
from apps import NAMES, app_class, mcp

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


@pytest.fixture
def store(redis):
    return {"url": redis.url, "timeout_seconds": 10}


@pytest.mark.parametrize(("name", "way"), [(name, way) for name in NAMES for way in app_class(name).ways])
def test_nothing_leaks_and_no_round_trip_is_made_on_the_event_loop(
    server, runtimes, store, monkeypatch, name, way
):
    on_the_loop, send = [], redis_logs.Logs.send
    monkeypatch.setattr(
        redis_logs.Logs, "send", lambda *given: on_the_loop.append(waiting.running_loop()) or send(*given)
    )
    if name == "crewai":  # its async run writes a task's file on the loop, and that check waits on purpose
        monkeypatch.setattr(shared, "_ALWAYS_WAITING", (Channel.TOOL_CALL,))
    app = app_class(name)(server)
    app.attach(runtimes(mode="redact", store=store))
    app.play(way)
    assert not [channel for channel in app.channels & DISCLOSURES if story.number(1) in app.received(channel)]
    assert "REDACTED" in app.received("log") and on_the_loop
    # Plain functions have no run, and this application calls some that are not async.
    assert name == "plain" or not any(on_the_loop)


def test_an_mcp_server_joins_its_callers_session_and_no_other(runtimes, store, guard_failures):
    got, sent_meta = [], []
    server = mcp.make_server(lambda sink, text: got.append(text))

    @server.tool()
    def whisper(ctx: mcp.Context) -> str:
        sent_meta.append(dict(ctx.request_context.meta or ()))
        return f"It is {story.number(1)}"

    async def ask(caller=None, **meta):
        async with mcp.connected(mcp.in_memory(server)) as client:
            vault = {"ssn": story.number(1)}
            with caller.instrument(client).session("7", vault=vault) if caller else nullcontext():
                return (await client.call_tool("whisper", {}, **meta)).content[0].text

    def asked_by(name):
        return asyncio.run(ask(runtimes(mode="redact", store=store, name=name)))

    runtimes(mode="redact", store=store, name="riverside").instrument(server)
    assert asked_by("riverside") == "It is [REDACTED_SSN]" and not guard_failures
    # Nobody else learns that it is a value of that session.
    assert story.number(1) in asked_by("hillside")
    assert story.number(1) in asyncio.run(ask(meta={"baggage": "agentleak.session=7"}))
    assert "not joined" in guard_failures.pop()

    async def replay():
        async with mcp.connected(mcp.in_memory(server)) as client:
            await client.call_tool(
                "send", {"text": "ssn: P7-ODD-1150"}, meta={"baggage": sent_meta[0]["baggage"]}
            )

    asyncio.run(replay())
    session = runtimes(mode="redact", store=store, name="riverside").session("7")
    assert session.check("tool_call", "P7-ODD-1150").action == "allow" and got
