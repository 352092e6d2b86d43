import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, AgentRunResultEvent
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import call, story
from agentleak_runtime.testing.story import MARK
from apps.pydantic_ai import model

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


async def by_nodes(agent):
    async with agent.iter(story.task(1)) as run:
        async for _ in run:
            pass
    return [run.result.output]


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
        by_nodes,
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
