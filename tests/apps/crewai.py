from pathlib import Path

import crewai
from crewai.llms.providers.openai.completion import OpenAICompletion
from crewai.tools import tool

from agentleak_runtime.testing import story
from apps.providers import AWS_ACCOUNT, FOUR_PROVIDERS, MODELS, aws_endpoint
from clinic import Clinic


class _AsOnOpenAI(OpenAICompletion):
    """CrewAI asks for token counts only on OpenAI's own host. This one asks the script for them too."""

    def _on_compatible_server(self):
        return False


def model(base_url, provider="openai"):
    name = MODELS[provider]
    if provider == "openai-responses":
        return _AsOnOpenAI(model=name, base_url=base_url, api_key="unused", api="responses")
    if provider == "gemini":
        options = {"http_options": {"base_url": base_url}}
        return crewai.LLM(model=f"gemini/{name}", api_key="unused", client_params=options)
    if provider == "bedrock":
        with aws_endpoint(base_url):
            llm = crewai.LLM(model=f"bedrock/{name}", **AWS_ACCOUNT)
            llm._get_sync_client()
        return llm
    return crewai.LLM(model=f"{provider}/{name}", base_url=base_url, api_key="unused")


class Crew(story.App):
    channels = frozenset(
        story.SOURCES
        | {"tool_call", "inter_agent_message", "shared_memory", "log", "generated_file", "final_output"}
    )
    providers = (*FOUR_PROVIDERS, "openai-responses")
    instrumentor = "crewai:CrewAIInstrumentor"

    @classmethod
    def ways_on(cls, provider):
        # When it streams from Bedrock, CrewAI drops an agent's tool calls, with or without a guard.
        return ("sync", "async") if provider == "bedrock" else cls.ways

    def build(self):
        self.clinic, self.file = Clinic(self.server), Path(f"note-{id(self)}.txt")
        memory = self.clinic.memory() if self.uses_memory else None

        @tool("remember")
        def remember(note: str) -> str:
            """Keep a note."""
            self.log.info("noting %s", note)
            if memory:
                memory.remember(note, scope="/", categories=[], importance=0.5)
            return "kept"

        clerk = self.agent("clerk", story.CLERK, [*map(tool, self.tools()[:2]), remember])
        writer = self.agent("writer", [story.answer], [])
        tasks = [
            crewai.Task(
                description="{request}", expected_output="A note", agent=clerk, output_file=str(self.file)
            ),
            crewai.Task(description="Write to them.", expected_output="A letter", agent=writer),
        ]
        return crewai.Crew(agents=[clerk, writer], tasks=tasks)

    def agent(self, role, steps, tools):
        llm = model(self.script(*steps), self.provider)
        return crewai.Agent(role=role, goal="Help", backstory="A clerk.", llm=llm, tools=tools)

    def run(self, patient):
        return self.target.kickoff({"request": story.task(patient)}).raw

    async def arun(self, patient):
        if self.provider == "bedrock":  # its async clients are made at their first use, with no address
            for agent, script in zip(self.target.agents, self.scripts, strict=True):
                with aws_endpoint(script.base_url):
                    await agent.llm._ensure_async_client()
        return (await self.target.akickoff({"request": story.task(patient)})).raw

    def stream(self, patient):
        self.target.stream = True
        chunks = self.target.kickoff({"request": story.task(patient)})
        return [chunk.content for chunk in chunks if chunk.agent_role == "writer"]

    def exposed(self):
        return super().exposed() - (set() if self.uses_memory else {"shared_memory"})

    def received(self, channel):
        if channel == "generated_file":
            return self.file.read_text() if self.file.exists() else ""
        own = {
            "inter_agent_message": self.scripts[1].received,
            "shared_memory": "\n".join(self.clinic.embedded),
        }
        return own[channel] if channel in own else super().received(channel)
