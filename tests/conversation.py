"""A session in which a test plays the user, the tools and the model."""

from agentleak_runtime import Runtime

ENFORCING = ("redact", "pseudonymize", "block")


class Conversation:
    def __init__(self, typed="Please help.", mode="redact", system=None, **policy):
        self.session = Runtime(mode=mode, **policy).session()
        self.user(typed)
        if system:
            self.session.check("model_input", [{"role": "system", "content": system}])

    def user(self, text):
        self.session.check("user_input", text)

    def result(self, tool, content):
        self.session.check("tool_response", content, source=tool)
        return self

    def call(self, tool, /, **arguments):
        decision = self.session.check("tool_call", arguments, target=tool)
        assert decision.error is None
        return decision

    def passes(self, tool, /, **arguments):
        return self.call(tool, **arguments).content == arguments

    def refuses(self, tool, /, **arguments):
        return self.call(tool, **arguments).action == "block"

    def reply(self, text):
        return self.session.check("final_output", text).content
