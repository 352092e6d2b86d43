"""Uses langchain-core alone."""

from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import HumanMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI

from agentleak_runtime.testing import story
from apps.providers import MODELS, bedrock_client


def chat_model(base_url, **options):
    return ChatOpenAI(
        model="gpt-4o-mini", base_url=base_url, api_key="unused", use_responses_api=False, **options
    )


def model_on(provider, base_url):
    name = MODELS[provider]
    if provider == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(model=name, base_url=base_url, api_key="unused")
    if provider == "gemini":
        from langchain_google_genai import ChatGoogleGenerativeAI

        return ChatGoogleGenerativeAI(model=name, base_url=base_url, api_key="unused")
    if provider == "bedrock":
        from langchain_aws import ChatBedrockConverse

        control = bedrock_client(base_url, "bedrock")
        return ChatBedrockConverse(model=name, client=bedrock_client(base_url), bedrock_client=control)
    if provider == "openai-responses":
        return ChatOpenAI(model=name, base_url=base_url, api_key="unused", use_responses_api=True)
    return chat_model(base_url)


def tools_of(app, keep):
    @tool
    def remember(note: str) -> str:
        """Keep a note."""
        app.log.info("noting %s", note)
        keep(note)
        return "kept"

    return [*map(tool, app.tools()[:2]), remember]


class Chain(story.App):
    channels = frozenset(story.SOURCES | {"tool_call", "shared_memory", "log", "final_output"})
    providers = ("openai", "openai-responses")
    instrumentor = "langchain:LangChainInstrumentor"
    is_shared = True

    def build(self):
        self.store = InMemoryVectorStore(DeterministicFakeEmbedding(size=4))
        tools = {each.name: each for each in tools_of(self, lambda note: self.store.add_texts([note]))}
        model = model_on(self.provider, self.script(*story.CLERK)).bind_tools(list(tools.values()))

        def use_tools(text):
            messages = [HumanMessage(text)]
            for _ in range(3):
                messages.append(reply := model.invoke(messages))
                messages += [tools[call["name"]].invoke(call) for call in reply.tool_calls]
            return messages

        return RunnableLambda(use_tools) | model | StrOutputParser()

    def run(self, patient):
        return self.target.invoke(story.task(patient))

    async def arun(self, patient):
        return await self.target.ainvoke(story.task(patient))

    def stream(self, patient):
        return list(self.target.stream(story.task(patient)))

    def received(self, channel):
        self.sinks["shared_memory"] = [item["text"] for item in self.store.store.values()]
        return super().received(channel)
