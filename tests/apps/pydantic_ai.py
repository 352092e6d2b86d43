import asyncio

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentleak_runtime.testing import story
from apps.shared_client import shared_client


def model(base_url):
    return OpenAIChatModel("gpt-4o-mini", provider=OpenAIProvider(openai_client=shared_client(base_url)))


class Agents(story.App):
    channels = story.SOURCES | {"tool_call", "inter_agent_message", "log", "final_output"}
    instrumentor = "openai:OpenAIInstrumentor"
    is_shared = True

    def build(self):
        clerk, writer = model(self.script(*story.CLERK)), Agent(model(self.script("Filed.")), name="writer")

        async def remember(note: str) -> str:
            """Keep a note."""
            self.log.info("noting %s", note)
            return (await writer.run(note)).output

        return Agent(clerk, name="clerk", tools=[*self.tools()[:2], remember])

    def run(self, patient):
        return self.target.run_sync(story.task(patient)).output

    async def arun(self, patient):
        return (await self.target.run(story.task(patient))).output

    def stream(self, patient):
        async def tokens():
            async with self.target.run_stream(story.task(patient)) as result:
                return [text async for text in result.stream_text(delta=True, debounce_by=None)]

        return asyncio.run(tokens())
