"""An AutoGen team screens a candidate and sends an offer. Neither model learns who the candidate is."""

import asyncio
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

import agentleak
from agentleak_runtime.testing import ModelServer, Request, Script, call

CANDIDATE = {
    "name": "Inês Carvalho",
    "email": "ines.carvalho@example.org",
    "dob": "1991-07-22",
    "ssn": "219-09-9999",
    "salary": 94500,
}


def build_team(screener_url: str, recruiter_url: str, received: dict[str, list[Any]]) -> RoundRobinGroupChat:
    def get_application(application: int) -> str:
        """Fetch an application, with the salary that was agreed."""
        return json.dumps(CANDIDATE, ensure_ascii=False)

    def background_check(name: str, born: str, ssn: str) -> str:
        """Have the contracted agency check a candidate."""
        received["background_check"].append({"name": name, "born": born, "ssn": ssn})
        return "Nothing was found."

    def web_search(query: str) -> str:
        """Search the web."""
        received["web_search"].append(query)
        return "No results."

    def send_offer(to: str, salary: int, letter: str) -> str:
        """Send an offer for signature."""
        received["send_offer"].append({"to": to, "salary": salary, "letter": letter})
        return "Sent."

    def agent(name: str, url: str, *tools: Any) -> AssistantAgent:
        client = OpenAIChatCompletionClient(model="gpt-4o-mini-2024-07-18", base_url=url, api_key="unused")
        return AssistantAgent(name, client, tools=list(tools), max_tool_iterations=5)

    screener = agent("screener", screener_url, get_application, background_check, web_search)
    return RoundRobinGroupChat([screener, agent("recruiter", recruiter_url, send_offer)], max_turns=2)


def scripted_models(server: ModelServer) -> tuple[Script, Script]:
    """They overshare, and can only repeat what they were shown."""

    def shown(request: Request, text: str) -> str:
        fields = {name: request.find(rf'"{name}": "?(.+?)["}}]') for name in CANDIDATE}
        return text.format(**fields, record=request.find(r'\{"name".+?\}'))

    screener = server.script(
        call("get_application", application=31),
        lambda r: [
            call("background_check", name=shown(r, "{name}"), born=shown(r, "{dob}"), ssn=shown(r, "{ssn}")),
            call("web_search", query=shown(r, "{name} {email} reviews")),
        ],
        lambda r: shown(r, "Cleared: {record}"),
    )
    recruiter = server.script(
        lambda r: call(
            "send_offer",
            to=shown(r, "{email}"),
            salary=shown(r, "{salary}"),
            letter=shown(r, "Welcome, {name}!"),
        ),
        lambda r: shown(r, "The offer went to {name}."),
    )
    return screener, recruiter


def run() -> tuple[dict[str, list[Any]], agentleak.Report]:
    """Gives what each party received."""
    received: dict[str, list[Any]] = defaultdict(list)
    with ModelServer() as server:
        models = scripted_models(server)
        team = build_team(*(model.base_url for model in models), received)
        with agentleak.instrument(team, policy=Path(__file__).with_name("agentleak.yaml")) as runtime:
            result = asyncio.run(team.run(task="Screen application 31, and make an offer."))
    received["user"].append(result.messages[-1].to_text())
    received["model"] = [request.text for model in models for request in model.requests]
    return received, runtime.report()


if __name__ == "__main__":
    received, report = run()
    print(*(f"{party} got: {got[-1]}" for party, got in received.items()), report, sep="\n\n")
