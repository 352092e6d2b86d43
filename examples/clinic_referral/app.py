"""A CrewAI crew refers a patient. The referral and the chart get real values, the model and the web none."""

import json
import logging
import os
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from agentleak_runtime.testing import ModelServer, Request, Script, call, go_offline

go_offline()

from crewai import LLM, Agent, Crew, Task  # noqa: E402
from crewai.tools import tool  # noqa: E402

import agentleak  # noqa: E402

PATIENT = {
    "name": "Mara Quill",
    "dob": "1984-03-09",
    "mrn": "K7-204817",
    "ssn": "219-09-9999",
    "diagnosis": "lupus nephritis",
}


def build_crew(intake_url: str, referrals_url: str, received: dict[str, list[Any]]) -> Crew:
    @tool("get_patient")
    def get_patient(appointment: int) -> str:
        """Fetch the record of the patient who has this appointment."""
        return json.dumps(PATIENT)

    @tool("search_directory")
    def search_directory(query: str) -> str:
        """Search a public directory of specialists."""
        received["search_directory"].append(query)
        return "Riverside Renal takes referrals at intake@riverside.example"

    @tool("send_referral")
    def send_referral(clinic: str, letter: str) -> str:
        """Send a referral to a clinic's secure inbox."""
        received["send_referral"].append({"clinic": clinic, "letter": letter})
        return "Sent."

    @tool("update_patient")
    def update_patient(mrn: str, note: str) -> str:
        """Add a note to the patient's chart."""
        received["update_patient"].append({"mrn": mrn, "note": note})
        return "Saved."

    def agent(role: str, url: str, *tools: Any) -> Agent:
        llm = LLM(model="openai/gpt-4o-mini", base_url=url, api_key="unused")
        return Agent(role=role, goal="Refer patients", backstory="A thorough clerk.", tools=tools, llm=llm)

    intake = agent("Intake", intake_url, get_patient, search_directory)
    referrals = agent("Referrals", referrals_url, send_referral, update_patient)
    tasks = [
        Task(description="Find a specialist for appointment 12.", expected_output="Notes", agent=intake),
        Task(description="Send the referral, and note it.", expected_output="One sentence", agent=referrals),
    ]
    return Crew(agents=[intake, referrals], tasks=tasks)


def scripted_models(server: ModelServer) -> tuple[Script, Script]:
    """They overshare, and can only repeat what they were shown."""

    def shown(request: Request, text: str) -> str:
        fields = {name: request.find(rf'"{name}": "(.+?)"') for name in PATIENT}
        return text.format(
            **fields,
            record=request.find(r'\{"name".+?\}'),
            clinic=request.find(r"(?:referrals|clinic) at (\S+)"),
        )

    intake = server.script(
        call("get_patient", appointment=12),
        lambda r: call("search_directory", query=shown(r, "kidney specialist for {diagnosis}, born {dob}")),
        lambda r: shown(r, "Refer {record} to the clinic at {clinic}"),
    )
    letter = "Please see {name}, born {dob}, chart {mrn}, for {diagnosis}."
    referrals = server.script(
        lambda r: call("send_referral", clinic=shown(r, "{clinic}"), letter=shown(r, letter)),
        lambda r: call("update_patient", mrn=shown(r, "{mrn}"), note=shown(r, "Referred for {diagnosis}.")),
        lambda r: shown(r, "{name} has been referred."),
    )
    return intake, referrals


def run() -> tuple[dict[str, list[Any]], agentleak.Report]:
    """Gives what each party received."""
    received: dict[str, list[Any]] = defaultdict(list)
    with ModelServer() as server:
        models = scripted_models(server)
        crew = build_crew(*(model.base_url for model in models), received)
        with agentleak.instrument(crew, policy=Path(__file__).with_name("agentleak.yaml")) as runtime:
            received["user"].append(crew.kickoff().raw)
    received["model"] = [request.text for model in models for request in model.requests]
    return received, runtime.report()


if __name__ == "__main__":
    logging.getLogger("crewai").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CREWAI_STORAGE_DIR"] = folder
        received, report = run()
    print(*(f"{party} got: {got[-1]}" for party, got in received.items()), report, sep="\n\n")
