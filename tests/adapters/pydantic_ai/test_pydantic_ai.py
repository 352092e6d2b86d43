import asyncio
from datetime import date
from typing import Annotated

import httpx2
import pytest
from openai import AsyncOpenAI
from pydantic import BaseModel, Field
from pydantic_ai import (
    Agent,
    AgentRunResultEvent,
    BinaryContent,
    DeferredToolRequests,
    ExternalToolset,
    ModelRetry,
    ToolDefinition,
    ToolFailed,
    UsageLimits,
)
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.openai import OpenAICompaction, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import apis, call, story
from agentleak_runtime.testing.story import MARK
from apps.pydantic_ai import model
from support import IDLE_AT_ONCE, SSN, pack_idle_sessions

SECRET = story.number(1)
APP = "pydantic-ai"


def clerk(app, *steps, **options):
    return Agent(model(app.script(story.look_up, *steps)), tools=app.tools(), **options)


async def every_event(agent):
    async with agent.run_stream_events(story.task(1)) as events:
        return [e.result.output if isinstance(e, AgentRunResultEvent) else e async for e in events]


async def by_a_handler(agent):
    said = []

    async def handler(context, events):
        said.extend([event async for event in events])

    await agent.run(story.task(1), event_stream_handler=handler)
    return said


async def to_the_last_node(agent):
    async with agent.iter(story.task(1)) as run:
        async for _ in run:
            pass
    return [run.result.output]


def by_nodes(name):
    async def read(agent):
        said = []
        async with agent.iter(story.task(1)) as run:
            async for node in run:
                if agent.is_model_request_node(node):
                    async with node.stream(run.ctx) as stream:
                        items = getattr(stream, name)(debounce_by=None) if name else stream
                        said += [each async for each in items]
        return said

    return read


def streamed(name):
    async def read(agent):
        async with agent.run_stream(story.task(1)) as result:
            return [each async for each in getattr(result, name)(debounce_by=None)]

    return read


@pytest.mark.parametrize(
    "read",
    [
        every_event,
        by_a_handler,
        to_the_last_node,
        *map(by_nodes, ["", "stream_text", "stream_output", "stream_response"]),
        *map(streamed, ["stream_text", "stream_output", "stream_response"]),
    ],
)
def test_no_way_of_reading_a_run_shows_any_of_the_value(app, guard, read):
    guard(agent := clerk(app, story.send, lambda r: f"{story.seen(r)} it is. {story.PROSE}"))
    said = asyncio.run(read(agent))
    deltas = "".join(
        str(getattr(getattr(e, "delta", None), name, None) or "")
        for name in ("content_delta", "args_delta")
        for e in said
    )
    assert MARK in f"{said} {deltas}" and "Q7-O" not in f"{said} {deltas}".replace(story.number(2), "")


def test_a_plain_run_asks_for_no_stream_and_a_sync_stream_is_guarded(app, guard):
    guard(agent := clerk(app, story.answer))
    agent.run_sync(story.task(1))
    assert not app.scripts[-1].requests[0].body.get("stream")
    with agent.run_stream_sync(story.task(1)) as result:
        assert "".join(result.stream_text(delta=True)) == f"{story.PROSE}Ref {MARK} is ready. {story.PROSE}"


def test_a_structured_output_is_rewritten_or_raises(app, guard):
    class Note(BaseModel):
        text: str

    agent = clerk(app, lambda r: call("final_result", text=f"Ref {story.seen(r)}"), output_type=Note)
    with guard(agent):
        assert asyncio.run(streamed("stream_output")(agent)) == [Note(text=f"Ref {MARK}")]
    with guard(agent, "block"), pytest.raises(LeakBlocked):
        agent.run_sync(story.task(1))


def test_the_next_turn_relearns_from_the_history(app, guard):
    guard(agent := clerk(app, "Found.", story.send, "Done."))
    history = agent.run_sync(story.task(1)).all_messages()
    agent.run_sync("Send it.", message_history=history)
    assert app.sinks["tool_call"] == [f"Ref {MARK} today, not {story.number(2)}"]


def test_instructions_are_part_of_the_prompt(app, guard):
    guard(agent := clerk(app, "Done.", instructions="Her ssn: P7-ODD-1150"), min_level={"model_input": 1})
    agent.run_sync(story.task(1))
    assert "P7-ODD" not in app.scripts[-1].received and "Her ssn" in app.scripts[-1].received


@pytest.mark.parametrize("mode", ["observe", "redact"])
def test_its_own_spans(app, guard, tracing, mode):
    own = Instrumentation(InstrumentationSettings(tracer_provider=tracing))
    guard(agent := clerk(app, story.send, story.answer, capabilities=[own]), mode)
    agent.run_sync(story.task(1))
    said = "".join(span.to_json() for span in tracing.spans())
    assert "look_up" in said and (SECRET in said) == (mode == "observe")


TOKENS = {
    "mode": "pseudonymize",
    "min_level": {"model_input": 1},
    "flows": [{"data_type": "ssn", "to": "send"}],
}
REAL = [f"Ref {SECRET} today, not {story.number(2)}"]


@pytest.mark.parametrize(("pattern", "is_allowed"), [("^Q7-", True), ("^Q7-", False), ("^Z9-", True)])
def test_a_type_that_rejects_a_token_gets_the_value_if_the_tool_may(app, guard, pattern, is_allowed):
    def file(number: Annotated[str, Field(pattern=pattern)]) -> str:
        return got.append(number) or "Filed."

    got = []
    agent = clerk(app, lambda request: call("file", number=story.seen(request)), "Done.")
    agent.tool_plain(file)
    guard(agent, **TOKENS | {"flows": [{"data_type": "ssn", "to": "file"}] * is_allowed})
    agent.run_sync(story.task(1))
    assert got == [SECRET] * (is_allowed and pattern == "^Q7-") and SECRET not in app.scripts[-1].received


def test_a_clean_answer_is_no_leak(app, guard):
    runtime = guard(agent := clerk(app, "Found."), "observe")
    agent.run_sync(story.task(1))
    assert not runtime.report().violations


def test_an_open_stream_does_not_capture_another_conversation(app, guard):
    async def both():
        async with agent.run_stream(story.task(1), conversation_id="one"):
            return (await agent.run(story.task(1), conversation_id="two")).output

    runtime = guard(agent := clerk(app, "It is P7-ODD-1150."))
    runtime.session("two", vault={"ssn": "P7-ODD-1150"})
    assert asyncio.run(both()) == f"It is {MARK}."


def test_a_token_lasts_into_the_next_turn_and_another_agent_gets_none_of_the_value(app, guard):
    def again(request):
        return call("send", text=f"Ref {request.find(r'Keep (.*)')} today, not {story.number(2)}")

    with guard(agent := clerk(app, lambda r: f"Keep {story.seen(r)}", again, "Done."), **TOKENS):
        agent.run_sync("Send it.", message_history=agent.run_sync(story.task(1)).all_messages())
    assert app.sinks["tool_call"] == REAL
    guard(agent := clerk(app, "Found.", name="clerk")).instrument(
        other := Agent(model(app.script("Filed.")), name="billing")
    )
    other.run_sync("File it.", message_history=agent.run_sync(story.task(1)).all_messages())
    assert MARK in app.scripts[-1].received and SECRET not in app.scripts[-1].received


def test_a_call_that_the_application_will_make(app, guard):
    tools = ExternalToolset([ToolDefinition(name="post")])
    agent = clerk(
        app, call("post", text="mara@example.org"), toolsets=[tools], output_type=[str, DeferredToolRequests]
    )
    guard(agent)
    for output in (agent.run_sync("Go.").output, *asyncio.run(streamed("stream_output")(agent))):
        assert output.calls[0].args_as_dict() == {"text": "[REDACTED_EMAIL]"}


def test_a_text_file_that_a_tool_gives(app, guard):
    def look_up(patient: int):
        return BinaryContent(f"ssn: {SECRET}".encode(), media_type="text/plain")

    guard(agent := Agent(model(app.script(story.look_up, story.answer)), tools=[look_up]))
    assert MARK in agent.run_sync(story.task(1)).output


@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
@pytest.mark.parametrize("kind", [ModelRetry, ToolFailed])
def test_a_tools_error_is_its_result(app, guard, kind, mode):
    error = kind(f"Two records match, ssn: {SECRET}")

    def look_up(patient: int):
        raise error

    agent = Agent(model(app.script(story.look_up, "Done.")), tools=[look_up])
    runtime = guard(agent, mode, min_level={"tool_response": 1}, tools={"look_up": {"untrusted": True}})
    agent.run_sync("Handle patient 1.")
    told = app.scripts[-1].requests[-1].last
    expected = {"observe": [SECRET], "redact": [MARK, "<<end untrusted"], "block": ["Blocked by"]}[mode]
    assert all(each in told for each in expected) and (SECRET in told) == (mode == "observe")
    assert SECRET in error.message and [v.channel for v in runtime.report().violations] == ["tool_response"]


@pytest.mark.parametrize("endpoint", ["input_tokens", "compact"])
def test_what_the_provider_counts_or_compacts_is_a_prompt(guard, endpoint):
    sent = {}

    def answer(request):
        sent[name := request.url.path.rpartition("/")[2]] = request.content.decode()
        body, _ = apis.response({"content": "Noted."}, "gpt-4o")
        compacted = body | {"output": [{"type": "compaction", "id": "c", "encrypted_content": "x"}]}
        return httpx2.Response(
            200, json={"input_tokens": {"input_tokens": 3}, "compact": compacted}.get(name, body)
        )

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    client = AsyncOpenAI(base_url="http://127.0.0.1", api_key="unused", http_client=http)
    agent = Agent(OpenAIResponsesModel("gpt-4o", provider=OpenAIProvider(openai_client=client)))
    options = {
        "input_tokens": {"usage_limits": UsageLimits(count_tokens_before_request=True)},
        "compact": {"capabilities": [OpenAICompaction(message_count_threshold=1)]},
    }[endpoint]
    history = agent.run_sync(f"It is {SECRET}").all_messages()
    guard(agent, vault={"ssn": SECRET}, min_level={"model_input": 1})
    agent.run_sync("Go on.", message_history=history, **options)
    assert MARK in sent[endpoint] and SECRET not in str(sent)


def test_the_history_stays_raw_when_responses_are_streamed(app, guard):
    async def read():
        async with agent.run_stream(story.task(1)) as result:
            return [each async for each in result.stream_response()], result.all_messages()

    guard(agent := clerk(app, story.answer))
    said, history = asyncio.run(read())
    assert MARK in said[-1].text and SECRET in history[-1].text and history[-1].run_id


@pytest.mark.parametrize("is_asked_for", [False, True])
def test_a_placeholder_fits_a_text_in_a_nested_model_unless_it_needs_the_value(app, guard, is_asked_for):
    class Person(BaseModel):
        ssn: str = ""
        note: str = ""
        seen: date

    got = []

    def file(person: Person, copies: int = 1) -> str:
        return got.append(person) or "Filed."

    person = {"ssn" if is_asked_for else "note": SSN, "seen": "2024-03-09"}
    agent = clerk(app, call("file", person=person), "Done.")
    agent.tool_plain(file)
    guard(agent)
    agent.run_sync(story.task(1))
    assert got == ([] if is_asked_for else [Person(note=MARK, seen=date(2024, 3, 9))])


def test_who_wrote_a_history_outlasts_an_idle_hour(app, guard):
    runtime = guard(agent := clerk(app, "Found.", name="clerk"), limits=IDLE_AT_ONCE)
    runtime.instrument(other := Agent(model(app.script("Filed.")), name="billing"))
    history = agent.run_sync(story.task(1)).all_messages()
    pack_idle_sessions(runtime)
    other.run_sync("File it.", message_history=history)
    assert MARK in app.scripts[-1].received and SECRET not in app.scripts[-1].received
