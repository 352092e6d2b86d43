from tiny import Agent

from agentleak_runtime.testing.contract import Contract, story


class Clerk(story.App):
    channels = story.SOURCES | {"tool_call", "log", "final_output"}
    ways = ("sync",)

    def build(self):
        return Agent("clerk", self.script(*story.CLERK), self.tools())

    def run(self, patient):
        return self.target.run(story.task(patient))


class TestTiny(Contract):
    app = Clerk
