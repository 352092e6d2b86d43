"""A finding's origin is the system prompt, the user or a tool, and a recalled memory is none of them."""

import asyncio

import agents
import anthropic
import openai
import pydantic_ai
import pytest
import smolagents
from google.adk.agents import LlmAgent
from google.adk.runners import InMemoryRunner
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.memory import Memory, StaticMemoryBlock
from semantic_kernel.agents import ChatCompletionAgent

from agentleak_runtime.testing import call
from apps import adk, llama_index, openai_agents, semantic_kernel
from apps import pydantic_ai as pydantic_app
from apps import smolagents as smolagents_app
from apps.origins import FIRMS, INSTRUCTIONS, MEMORY, REQUEST, STEPS, look_up, send


def test_openai_agents(watch, url):
    tools = [*map(agents.function_tool, (look_up, send))]
    agent = agents.Agent("clerk", instructions=INSTRUCTIONS, model=openai_agents.model(url), tools=tools)
    origins = watch(agent)
    asyncio.run(agents.Runner.run(agent, REQUEST))
    origins.assert_real()


@pytest.mark.parametrize("option", ["instructions", "system_prompt"])
def test_pydantic_ai(watch, url, option):
    agent = pydantic_ai.Agent(pydantic_app.model(url), tools=[look_up, send], **{option: INSTRUCTIONS})
    origins = watch(agent)
    asyncio.run(agent.run(REQUEST))
    origins.assert_real()


def test_adk(watch, url):
    agent = LlmAgent(name="clerk", model=adk.model(url), instruction=INSTRUCTIONS, tools=[look_up, send])
    origins = watch(runner := InMemoryRunner(agent))
    list(runner.run(**adk.asking(runner, REQUEST)))
    origins.assert_real()


def test_llama_index_with_a_memory_in_its_system_message(watch, url):
    agent = FunctionAgent(llm=llama_index.model(url), system_prompt=INSTRUCTIONS, tools=[look_up, send])
    memory = Memory.from_defaults(memory_blocks=[StaticMemoryBlock(static_content=MEMORY)])
    origins = watch(agent)

    async def run():
        await agent.run(REQUEST, memory=memory)

    asyncio.run(run())
    origins.assert_real()


def test_semantic_kernel(watch, server):
    script = server.script(*(semantic_kernel.in_the_plugin(lambda _, step=step: step) for step in STEPS))
    agent = ChatCompletionAgent(
        name="clerk",
        instructions=INSTRUCTIONS,
        service=semantic_kernel.model(script.base_url),
        plugins=[semantic_kernel.plugin(look_up, send)],
    )
    origins = watch(agent)
    asyncio.run(agent.get_response(REQUEST))
    origins.assert_real()


def test_smolagents_whose_system_message_describes_its_tools(watch, server):
    script = server.script(*STEPS[:2], call("final_answer", answer="Done."))
    tools = [*map(smolagents_app.tool, (look_up, send))]
    tools[0].description = MEMORY
    agent = smolagents.ToolCallingAgent(
        tools, smolagents_app.model(script.base_url), instructions=INSTRUCTIONS
    )
    origins = watch(agent)
    agent.run(REQUEST)
    origins.assert_real()


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_providers_client(watch, server, api):
    url, request = server.script(call("send", text=FIRMS)).base_url, {"role": "user", "content": "Go."}
    client = (anthropic.Anthropic if api == "messages" else openai.OpenAI)(base_url=url, api_key="unused")
    origins = watch(client)
    if api == "chat":
        client.chat.completions.create(
            model="m", messages=[{"role": "developer", "content": INSTRUCTIONS}, request]
        )
    elif api == "responses":
        client.responses.create(model="m", instructions=INSTRUCTIONS, input=[request])
    else:
        system = [{"type": "text", "text": INSTRUCTIONS}]
        client.messages.create(model="m", max_tokens=9, system=system, messages=[request])
    assert origins == {"ssn": "system prompt"}
