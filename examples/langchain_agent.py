"""A LangChain agent whose search is redacted, and whose answer still streams. The model is scripted."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

import agentleak
from agentleak_runtime.testing import ModelServer, call, go_offline

go_offline()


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
    llm = ChatOpenAI(model="gpt-4o-mini", base_url=model.base_url, api_key=SecretStr("unused"))
    agent = create_agent(llm, [get_patient, web_search])

    runtime = agentleak.instrument(agent, mode="redact")

    question = {"messages": [("user", "Find a clinic for Mara Quill.")]}
    for token, place in agent.stream(question, stream_mode="messages"):
        if place["langgraph_node"] == "model":
            print(token.text, end="")

print("", runtime.report(), sep="\n\n")
