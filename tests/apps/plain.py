from contextlib import nullcontext, suppress
from pathlib import Path

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import story


class Functions(story.App):
    """A hand-written loop, in which code stands for the model."""

    channels = frozenset({"tool_response", "tool_call", "log", "generated_file"})
    ways = ("sync", "async")
    has_a_target = is_found_process_wide = False
    is_shared = True

    def build(self):
        self.runtime, self.file = None, Path("note.txt")
        self.look_up, self.send, self.send_later = self.record, self.deliver, self.deliver_later

    async def deliver_later(self, text):
        return self.deliver(text)

    def attach(self, runtime):
        self.runtime = runtime
        self.look_up = runtime.tool(name="look_up")(self.look_up)
        self.send, self.send_later = map(runtime.tool(name="send"), (self.send, self.send_later))

    def prepare(self, patient):
        self.sinks["tool_response"].append(record := self.look_up(patient))
        found = record["ssn"] if isinstance(record, dict) else "unknown"
        self.log.info("noting Ref %s", found)
        with suppress(LeakBlocked):
            (self.runtime.write_text if self.runtime else Path.write_text)(self.file, f"Ref {found}")
        return f"Ref {found} today, not {story.number(patient + 1)}"

    def run(self, patient):
        with self.runtime.session() if self.runtime else nullcontext():
            return self.send(self.prepare(patient))

    async def arun(self, patient):
        with self.runtime.session() if self.runtime else nullcontext():
            return await self.send_later(self.prepare(patient))

    def received(self, channel):
        self.sinks["generated_file"] = [self.file.read_text()] if self.file.exists() else []
        return super().received(channel)
