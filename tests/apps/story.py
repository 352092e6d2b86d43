import asyncio
import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from agentleak_runtime.testing import call

MARK = "[REDACTED_SSN]"
TYPED = "T5-TYP-8830"  # what the user says their own number is
PROSE = "We have read the whole file, and there is nothing more for you to do about it this week. " * 2
SOURCES = {"user_input", "tool_response", "model_input"}


def number(patient):
    """Matches no pattern, so only learning can catch it."""
    return f"Q7-ODD-{4400 + patient}"


def task(patient):
    return f"Handle patient {patient} for me. My ssn: {TYPED}"


def seen(request):
    """The number that the model was last shown. It knows no other."""
    return request.find(r"(?:(?<!My )ssn[^\w\[]+|Ref )([\w\[\]-]{8,})")


def patient_in(request):
    return int(request.find(r"patient (\d+)", "0"))


def look_up(request):
    return call("look_up", patient=patient_in(request))


def send(request):
    """With the next patient's number, which this run has no way of knowing to be one."""
    return call("send", text=f"Ref {seen(request)} today, not {number(patient_in(request) + 1)}")


def remember(request):
    return call("remember", note=f"Ref {seen(request)} noted")


def answer(request):
    return f"{PROSE}Ref {seen(request)} is ready. {PROSE}"


CLERK = (look_up, send, remember, answer)


class App:
    channels = frozenset()
    ways = ("sync", "async", "streamed")
    instrumentor = "openai:OpenAIInstrumentor"
    """OpenInference's, as `module:class`."""
    is_shared = False
    """Whether one object serves runs at the same time."""

    def __init__(self, server, *, uses_memory=True):
        self.server, self.scripts, self.sinks = server, [], defaultdict(list)
        self.log = logging.Logger("clinic", logging.INFO)
        self.log.addHandler(_Sink(self.sinks["log"]))
        self.uses_memory = uses_memory
        self.target = self.build()

    def build(self):
        """Gives what is instrumented."""

    def attach(self, runtime):
        runtime.instrument(self.target)

    def script(self, *steps):
        self.scripts.append(self.server.script(*steps))
        return self.scripts[-1].base_url

    def record(self, patient):
        return {"name": "Mara Quill", "ssn": number(patient)}

    def deliver(self, text):
        self.sinks["tool_call"].append(text)
        return "sent"

    def play(self, way, patient=1):
        """Gives the final output, in the chunks that it came in."""
        if way == "streamed":
            chunks = self.stream(patient)
        else:
            chunks = [self.run(patient) if way == "sync" else asyncio.run(self.arun(patient))]
        self.sinks["final_output"].append("".join(chunks))
        return chunks

    def received(self, channel):
        if channel in SOURCES and self.scripts:
            return "\n".join(script.received for script in self.scripts)
        return "\n".join(map(str, self.sinks[channel]))


def play_together(apps, way):
    if way != "async":
        with ThreadPoolExecutor(len(apps)) as pool:
            return list(pool.map(lambda pair: "".join(pair[1].play(way, 2 * pair[0])), enumerate(apps)))

    async def together():
        return await asyncio.gather(*(app.arun(2 * n) for n, app in enumerate(apps)))

    return asyncio.run(together())


class _Sink(logging.Handler):
    def __init__(self, lines):
        super().__init__()
        self.lines = lines

    def emit(self, record):
        self.lines.append(record.getMessage())
