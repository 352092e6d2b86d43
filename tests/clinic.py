"""Builds real CrewAI objects on scripted models, and keeps what their sinks receive."""

import hashlib
import json

from crewai import LLM, Agent, Crew, Memory, Task
from crewai.tools import tool

from agentleak_runtime.testing import call
from support import ODD

MARK = "[REDACTED_SSN]"
LOOK_UP = call("look_up", name="Mara")


def seen(request):
    """The number that the model was last shown. It knows no other."""
    return request.find(r"(?:ssn\W+|Ref )([\w\[\]-]{8,})")


def answer(request):
    return f"Ref {seen(request)} is ready"


def send(request):
    return call("send", text=f"Ref {seen(request)} today")


class Clinic:
    def __init__(self, server):
        self.server, self.models = server, {}
        self.looked_up, self.sent, self.embedded = [], [], []

        @tool("look_up")
        def look_up(name: str) -> dict:
            """Fetch a patient's record."""
            self.looked_up.append(name)
            return {"name": name, "ssn": ODD}

        @tool("send")
        def send(text: str) -> str:
            """Send text to an outside party."""
            self.sent.append(text)
            return "sent"

        self.look_up, self.send = look_up, send

    def llm(self, name, *steps, react=False, **options):
        self.models[name] = script = self.server.script(*steps)
        llm = LLM(model="openai/gpt-4o-mini", base_url=script.base_url, api_key="unused", **options)
        if react:
            object.__setattr__(llm, "supports_function_calling", lambda: False)
        return llm

    def agent(self, role, *steps, react=False, **options):
        options.setdefault("tools", [self.look_up, self.send])
        llm = self.llm(role, *steps, react=react)
        return Agent(role=role, goal="Help", backstory="A clerk.", llm=llm, **options)

    def task(self, agent, description="Handle the patient.", **options):
        return Task(description=description, expected_output="A note", agent=agent, **options)

    def crew(self, *steps, agent=None, task=None, **options):
        """One clerk with one task. By default it looks the patient up, sends the number and repeats it."""
        clerk = self.agent("Clerk", *(steps or (LOOK_UP, send, answer)), **agent or {})
        return Crew(agents=[clerk], tasks=[self.task(clerk, **task or {})], **options)

    def embed(self, texts):
        self.embedded += texts
        return [[byte / 128 - 1 for byte in hashlib.sha256(text.encode()).digest()] for text in texts]

    def memory(self):
        def analyse(request):
            if "response_format" not in request.body:
                return "Nothing more to look for."
            return json.dumps(
                {
                    "ExtractedMemories": {"memories": [answer(request), "The clinic opens at nine"]},
                    "MemoryAnalysis": {"suggested_scope": "/", "categories": [], "importance": 0.5},
                    "ConsolidationPlan": {"actions": [], "insert_new": True},
                    "QueryAnalysis": {
                        "keywords": [],
                        "suggested_scopes": [],
                        "complexity": "simple",
                        "recall_queries": ["ref"],
                    },
                }[request.body["response_format"]["json_schema"]["name"]]
            )

        return Memory(llm=self.llm("memory", analyse), embedder=self.embed, storage="./memory")
