"""A framework as small as one can be, to write an adapter for."""

import json

from openai import OpenAI


class Agent:
    def __init__(self, name, base_url, tools):
        self.name, self.tools = name, {tool.__name__: tool for tool in tools}
        self.client = OpenAI(base_url=base_url, api_key="unused")

    def run(self, task):
        messages = [{"role": "user", "content": task}]
        while (reply := self.ask(messages)).tool_calls:
            messages.append(reply.model_dump(exclude_none=True))
            for call in reply.tool_calls:
                result = self.use(call.function.name, json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": str(result)})
        return reply.content

    def ask(self, messages):
        tools = [{"type": "function", "function": {"name": name}} for name in self.tools]
        return (
            self.client.chat.completions.create(model="any", messages=messages, tools=tools)
            .choices[0]
            .message
        )

    def use(self, name, arguments):
        return self.tools[name](**arguments)
