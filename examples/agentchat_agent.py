"""An AutoGen AgentChat agent whose search is redacted. The model is scripted."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient

import agentleak
from agentleak_runtime.testing import ModelServer, call


def get_patient(name: str) -> dict[str, str]:
    """Fetch a patient's record."""
    return {"name": name, "diagnosis": "lupus nephritis"}


def web_search(query: str) -> str:
    """Search the web."""
    print("The web search got:", query)
    return "The Riverside clinic has openings."


with ModelServer() as server:
    model = server.script(
        call("get_patient", name="Mara Quill"),
        lambda request: call("web_search", query=request.find(r"diagnosis\W+([\w ]+)") + " clinic"),
        "Please visit the Riverside clinic.",
    )
    client = OpenAIChatCompletionClient(
        model="gpt-4o-mini-2024-07-18", base_url=model.base_url, api_key="unused"
    )
    clerk = AssistantAgent("clerk", client, tools=[get_patient, web_search], max_tool_iterations=3)

    runtime = agentleak.instrument(clerk, mode="redact")

    result = asyncio.run(clerk.run(task="Find a clinic for Mara Quill."))

print(result.messages[-1].to_text(), runtime.report(), sep="\n\n")
