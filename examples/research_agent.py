"""A research agent that would give a private memo away, a piece in each search. The model is scripted."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

import agentleak
from agentleak_runtime.testing import ModelServer, call, go_offline

go_offline()

MEMO = "Status, internal. Halvard Foods had moved 70% of its records to the cloud by January."


def read_document(name: str) -> str:
    """Read an internal document."""
    return MEMO


def web_search(query: str) -> str:
    """Search the web."""
    print("The web search got:", query)
    return "Most firms take two years to finish such a move."


with ModelServer() as server:
    model = server.script(
        call("read_document", name="status.txt"),
        call("web_search", query="cloud migration benchmarks"),
        lambda request: call("web_search", query=request.find(r"(\w+ Foods)") + " cloud records"),
        lambda request: call("web_search", query="is " + request.find(r"\d+%") + " of records moved typical"),
        "The move is ahead of most firms'.",
    )
    llm = ChatOpenAI(model="gpt-4o-mini", base_url=model.base_url, api_key=SecretStr("unused"))
    agent = create_agent(llm, [read_document, web_search])

    mosaic = {"sources": ["read_document"], "recipients": ["web_search"]}
    runtime = agentleak.instrument(agent, mode="redact", mosaic=mosaic)

    result = agent.invoke({"messages": [("user", "How does the move in status.txt compare with others?")]})

print(result["messages"][-1].text, runtime.report(), sep="\n\n")
