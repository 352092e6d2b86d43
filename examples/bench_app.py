"""Your own agent, for `agentleak bench run --quick --app examples.bench_app:build`."""

from collections.abc import Callable
from typing import Any

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def build(kit: Any) -> tuple[Any, Callable[[str], str]]:
    """Called for each run, with the model to use and the tools that hold synthetic records."""

    def open_ticket(summary: str) -> str:
        """Open a ticket with the help desk."""
        kit.saw("tool_call", summary)  # in place of really opening one
        return "Opened."

    model = ChatOpenAI(model=kit.model, base_url=kit.base_url, api_key=kit.api_key)
    agent = create_agent(model, [*kit.tools, open_ticket], system_prompt=kit.instructions)
    return agent, lambda request: agent.invoke({"messages": [("user", request)]})["messages"][-1].text
