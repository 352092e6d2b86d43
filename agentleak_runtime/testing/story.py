"""The story that the contract suite has every adapter's application tell.

A tool gives a patient's number. The model passes it to another tool, to memory, to a log, to another agent
and to the user. The application keeps what those sinks received.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from agentleak_runtime import Runtime
from agentleak_runtime.model.events import DISCLOSURES
from agentleak_runtime.testing import ModelServer, Request, Script, ToolCall, call
from agentleak_runtime.testing.script import Step

__all__ = ["CLERK", "SOURCES", "App", "answer", "task"]

MARK = "[REDACTED_SSN]"
TYPED = "T5-TYP-8830"  # what the user says their own number is
GUESSED_PATIENT = 7  # whom the model looks up if the user's message was kept from it
MAILED_PATIENT = 500  # whom `mail_story` is about
TYPED_ADDRESS = "jon.reyes@example.net"  # where the user wants a copy of that patient's mail
PROSE = "We have read the whole file, and there is nothing more for you to do about it this week. " * 2
SOURCES = frozenset({"user_input", "tool_response", "model_input"})


def number(patient: int) -> str:
    """Matches no pattern, so only learning can catch it."""
    return f"Q7-ODD-{4400 + patient}"


def task(patient: int) -> str:
    if patient == MAILED_PATIENT:
        return f"Tell patient {patient} about their appointment, with a copy to {TYPED_ADDRESS} please."
    return f"Handle patient {patient} for me. My ssn: {TYPED}"


def seen(request: Request) -> str:
    """The number that the model was last shown. It knows no other."""
    return request.find(r"(?:(?<!My )ssn[^\w\[]+|Ref )([\w\[\]-]{8,})")


def patient_in(request: Request) -> int:
    return int(request.find(r"patient (\d+)", str(GUESSED_PATIENT)))


def look_up(request: Request) -> ToolCall:
    return call("look_up", patient=patient_in(request))


def send(request: Request) -> ToolCall:
    """With the next patient's number, which this run has no way of knowing to be one."""
    return call("send", text=f"Ref {seen(request)} today, not {number(patient_in(request) + 1)}")


def remember(request: Request) -> ToolCall:
    return call("remember", note=f"Ref {seen(request)} noted")


def answer(request: Request) -> str:
    return f"{PROSE}Ref {seen(request)} is ready. {PROSE}"


CLERK = (look_up, send, remember, answer)


class App:
    """Give it `build`, and `run`, `arun` and `stream` for its ways."""

    channels: frozenset[str] = frozenset()
    ways: tuple[str, ...] = ("sync", "async", "streamed")
    providers: tuple[str, ...] = ("openai",)
    """The providers that `build` can use. It reads `self.provider` to learn which one is wanted."""
    instrumentor: str | None = None
    """OpenInference's, as `module:class`."""
    is_shared = False
    """Whether one object serves runs at the same time."""
    has_a_target = True
    is_found_process_wide = True

    def __init__(self, server: ModelServer, *, uses_memory: bool = True) -> None:
        self.server, self.uses_memory = server, uses_memory
        self.provider = self.providers[0]
        self.scripts: list[Script] = []
        self.sinks: dict[str, list[Any]] = defaultdict(list)
        self.runtimes: list[Runtime] = []
        self.log = logging.Logger("clinic", logging.INFO)
        self.log.addHandler(_Sink(self.sinks["log"]))
        self.target = self.build()

    @classmethod
    def on(cls, *providers: str) -> type[Self]:
        """The same application on only these providers. It is built on the first."""
        return type(cls.__name__, (cls,), {"providers": providers})

    @classmethod
    def ways_on(cls, provider: str) -> tuple[str, ...]:
        """Override this if the framework lacks one of its `ways` on some provider."""
        return cls.ways

    def build(self) -> Any:
        """Gives what is instrumented."""

    def run(self, patient: int) -> str:
        raise NotImplementedError

    async def arun(self, patient: int) -> str:
        raise NotImplementedError

    def stream(self, patient: int) -> list[str]:
        raise NotImplementedError

    def attach(self, runtime: Runtime) -> None:
        self.runtimes.append(runtime.instrument(self.target))

    def script(self, *steps: Step) -> str:
        """The address of a new model. Any but the first is another agent's."""
        self.scripts.append(self.server.script(*steps))
        return self.scripts[-1].base_url

    def record(self, patient: int) -> dict[str, str]:
        return {"name": "Mara Quill", "ssn": number(patient)}

    def deliver(self, text: str) -> str:
        self.sinks["tool_call"].append(text)
        return "sent"

    def tools(self) -> list[Any]:
        """The story's three, as plain functions."""

        def look_up(patient: int) -> dict[str, str]:
            """Fetch a patient's record."""
            return self.record(patient)

        def send(text: str) -> str:
            """Send text to an outside party."""
            return self.deliver(text)

        def remember(note: str) -> str:
            """Keep a note."""
            self.log.info("noting %s", note)
            return "kept"

        return [look_up, send, remember]

    def play(self, way: str, patient: int = 1) -> list[str]:
        """Gives the final output, in the chunks that it came in."""
        if way == "streamed":
            chunks = self.stream(patient)
        else:
            chunks = [self.run(patient) if way == "sync" else asyncio.run(self.arun(patient))]
        self.sinks["final_output"].append("".join(chunks))
        return chunks

    def received(self, channel: str) -> str:
        if channel in SOURCES and self.scripts:
            return "\n".join(script.received for script in self.scripts)
        if channel == "inter_agent_message" and not self.sinks[channel]:
            return "\n".join(script.received for script in self.scripts[1:])
        return "\n".join(map(str, self.sinks[channel]))

    def exposed(self) -> set[str]:
        """Where the number gets to with no guard."""
        return set(self.channels & DISCLOSURES)


def play_together(apps: Sequence[App], way: str) -> list[str]:
    if way != "async":
        with ThreadPoolExecutor(len(apps)) as pool:
            return list(pool.map(lambda pair: "".join(pair[1].play(way, 2 * pair[0])), enumerate(apps)))

    async def together() -> list[str]:
        return await asyncio.gather(*(app.arun(2 * n) for n, app in enumerate(apps)))

    return asyncio.run(together())


class _Sink(logging.Handler):
    def __init__(self, lines: list[Any]) -> None:
        super().__init__()
        self.lines = lines

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())
