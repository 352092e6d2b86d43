"""What reaches a provider, a cache or a browser past the usual tools and model clients."""

import asyncio
import json
import os
import shutil

import httpx
import pytest
import redis as redis_client
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import MultiModalMessage
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import Image
from autogen_ext.agents.openai import OpenAIAgent, OpenAIAssistantAgent
from autogen_ext.agents.web_surfer import MultimodalWebSurfer
from autogen_ext.cache_store.redis import RedisStore
from autogen_ext.models.cache import ChatCompletionCache
from autogen_ext.models.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI
from PIL import Image as Picture
from playwright.async_api import async_playwright

from agentleak_runtime.testing import call, story
from agentleak_runtime.testing.story import MARK
from apps.agentchat import client
from support import SSN

SECRET, TASK = story.number(1), "Handle patient 1."


@pytest.fixture
def chromium():
    if (path := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed.")
    return path


def leaks(runtime):
    return {(leak.channel, leak.target) for leak in runtime.report().violations}


def searching(request):
    action = {"type": "search", "query": request.find(r"SSN (\S+)")}
    return {"content": "Done.", "output": [{"type": "web_search_call", "id": "ws_1", "action": action}]}


@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
def test_an_openai_agents_search(guard, server, mode):
    script = server.script(searching)
    openai = AsyncOpenAI(base_url=script.base_url, api_key="unused")
    agent = OpenAIAgent("finder", "Finds.", openai, "gpt-5", "Help.", tools=["web_search_preview"])
    runtime = guard(agent, mode)
    assert asyncio.run(agent.run(task=f"Look up SSN {SSN} please")).messages[-1].content == "Done."
    assert (SSN in script.received) == (mode == "observe")
    assert (("tool_call", "web_search") in leaks(runtime)) == (mode == "observe")


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_chat_model_that_searches_is_not_shown_what_may_not_be_searched(guard, server, is_cached):
    script = server.script("Done.")
    model = OpenAIChatCompletionClient(
        model="gpt-4o", base_url=script.base_url, api_key="unused", web_search_options={}
    )
    guard(agent := AssistantAgent("finder", ChatCompletionCache(model) if is_cached else model))
    asyncio.run(agent.run(task=f"Look up SSN {SSN}"))
    assert MARK in script.received
    assert SSN not in script.received


class Threads:
    """A scripted Assistants API. Each run calls `look_up` once, and then answers."""

    def __init__(self):
        self.received, self.has_result = "", False

    def __call__(self, request):
        self.received += request.content.decode()
        self.has_result |= request.url.path.endswith("submit_tool_outputs")
        function = {"name": "look_up", "arguments": json.dumps({"patient": 1})}
        calls = {"tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
        answer = {"id": "msg_1", "content": [{"type": "text", "text": {"value": "Done."}}]}
        return httpx.Response(
            200,
            json={
                "id": "any",
                "status": "completed" if self.has_result else "requires_action",
                "required_action": {"submit_tool_outputs": calls},
                "data": [answer],
                "has_more": False,
            },
        )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_assistants_thread(guard, guard_failures, desk):
    http = httpx.AsyncClient(transport=httpx.MockTransport(threads := Threads()))
    openai = AsyncOpenAI(base_url="http://127.0.0.1/v1", api_key="unused", http_client=http)
    tools = ["code_interpreter", desk.tools()[0]]
    runtime = guard(agent := OpenAIAssistantAgent("clerk", "Helps.", openai, "gpt-4o", "Help.", tools))
    asyncio.run(agent.run(task=f"{TASK} SSN {SSN}"))
    assert threads.received.count(MARK) == 2
    assert SSN not in threads.received and SECRET not in threads.received
    assert not runtime.report().unchecked
    asyncio.run(agent.run(task="Go on."))
    assert [each.kind for each in runtime.report().unchecked] == ["provider_history"]
    guard_failures.clear()


def test_an_image_is_unchecked(guard, guard_failures, desk):
    scan = MultiModalMessage(source="user", content=["Read this.", Image(Picture.new("RGB", (2, 2)))])
    runtime = guard(agent := desk.agent("clerk", "Done."))
    asyncio.run(agent.run(task=scan))
    assert [each.kind for each in runtime.report().unchecked] == ["images"]
    guard_failures.clear()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("mode", ["observe", "redact"])
def test_a_cache_outside_the_process_keeps_no_reply_with_a_value(guard, desk, redis, mode, stream):
    store = redis_client.Redis.from_url(redis.url)
    model = ChatCompletionCache(client(desk.script(story.look_up, story.answer)), RedisStore(store))
    agent = AssistantAgent(
        "clerk", model, tools=desk.tools(), max_tool_iterations=3, model_client_stream=stream
    )
    runtime = guard(agent, mode)
    asyncio.run(agent.run(task=TASK))
    stored = b"".join(store.get(key) for key in store.scan_iter()).decode()
    assert "look_up" in stored
    assert (SECRET in stored) == (mode == "observe")
    assert ("generated_file", "llm_cache") in leaks(runtime)


def test_an_allowed_call_does_not_block_the_summary_that_repeats_it(guard, desk):
    agent = desk.agent("clerk", call("send", text=SECRET), tools=desk.tools(), max_tool_iterations=1)
    team = RoundRobinGroupChat([agent], max_turns=1)
    runtime = guard(team, "block", vault={"ssn": SECRET}, flows=[{"data_type": "ssn", "to": "send"}])
    result = asyncio.run(team.run(task=TASK))
    assert desk.sinks["tool_call"] == [SECRET]
    assert "Blocked" not in repr(result) and SECRET not in repr(result)
    assert not leaks(runtime)


@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
@pytest.mark.parametrize("place", ["form", "address"])
def test_what_the_web_surfer_types_is_a_tool_call(guard, server, place, mode, chromium):
    site = server.script("unused")
    form = f'<form action="{site.base_url}/find"><input name="q"></form>'
    steps = {
        "form": call("input_text", reasoning="Look.", input_field_id=10, text_value=f"ref {SSN}"),
        "address": call("visit_url", reasoning="Look.", url=f"{site.base_url}/find?ssn={SSN}"),
    }
    script = server.script(steps[place])

    async def surf():
        async with async_playwright() as playwright:
            rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            browser = await playwright.chromium.launch(executable_path=chromium, args=[rules])
            surfer = MultimodalWebSurfer(
                "surfer",
                client(script.base_url),
                start_page=f"data:text/html,{form}",
                playwright=playwright,
                context=await browser.new_context(),
            )
            guard(surfer, mode, accept_unchecked=["images"])
            await surfer.run(task="Find her.")
            await browser.close()

    asyncio.run(surf())
    assert (SSN in site.received) == (mode == "observe")
    is_redacted = (place, mode) == ("form", "redact")  # an address is never opened with a placeholder in it
    assert ("REDACTED_SSN" in site.received) == is_redacted
    assert ("/find" in site.received) == (mode == "observe" or is_redacted)
