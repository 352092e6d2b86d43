import asyncio

from agents import Agent, OpenAIResponsesModel, Runner, SQLiteSession, function_tool
from openai import AsyncOpenAI

from agentleak_runtime.testing import call, story


def model(base_url):
    return OpenAIResponsesModel("gpt-4o-mini", AsyncOpenAI(base_url=base_url, api_key="unused"))


class Agents(story.App):
    channels = story.SOURCES | {"tool_call", "inter_agent_message", "shared_memory", "log", "final_output"}
    instrumentor = "openai:OpenAIInstrumentor"

    def build(self):
        self.session = SQLiteSession(f"talk-{id(self)}")
        clerk = model(self.script(*story.CLERK[:3], call("transfer_to_writer")))
        self.writer = Agent("writer", model=model(self.script(story.answer)))
        return Agent("clerk", model=clerk, tools=[*map(function_tool, self.tools())], handoffs=[self.writer])

    def run(self, patient):
        try:
            return Runner.run_sync(self.target, story.task(patient), session=self.session).final_output
        finally:
            asyncio.get_event_loop().close()

    async def arun(self, patient):
        return (await Runner.run(self.target, story.task(patient), session=self.session)).final_output

    def stream(self, patient):
        async def tokens():
            events = Runner.run_streamed(
                self.target, story.task(patient), session=self.session
            ).stream_events()
            raw = [event.data async for event in events if event.type == "raw_response_event"]
            return [data.delta for data in raw if data.type == "response.output_text.delta"]

        return asyncio.run(tokens())

    def received(self, channel):
        self.sinks["shared_memory"] = asyncio.run(self.session.get_items())
        return super().received(channel)
