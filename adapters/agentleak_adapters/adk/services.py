"""What a run gives the artifact, memory and session services."""

from functools import partial
from typing import Any

from google.adk.sessions import InMemorySessionService

from agentleak_adapters.adk.events import EVENT, PART, relearn_from
from agentleak_adapters.kit.hooks import Call, Inside, Steps
from agentleak_adapters.kit.memory import stored_history
from agentleak_adapters.kit.payloads import Payloads, with_fields
from agentleak_adapters.kit.tools import note_refusal
from agentleak_runtime.decisions import Action
from agentleak_runtime.events import Channel
from agentleak_runtime.runs import Run

MEMORY = "memory"


def save_artifact(run: Run, call: Call) -> Steps:
    check = partial(run.check, Channel.GENERATED_FILE, source=run.agent, target=call.kwargs["filename"])
    decision = Payloads(call.kwargs["artifact"], PART).judged(check)
    if decision.action is Action.BLOCK:
        note_refusal(run, decision, "The artifact was not saved.")
        return 0
    call.kwargs["artifact"] = decision.content
    return (yield)


def remember_session(run: Run, call: Call) -> Steps:
    relearn_from(run, (session := call.get(0, "session")).events)
    events = stored_history(run, MEMORY, session.events, EVENT)
    call.set(0, "session", with_fields(session, {"events": events}))
    with run.within(Inside(id(call.instance), "write"), Inside(0, "write")):  # it may pass the events on
        return (yield)


def lasts(run: Run, service: Any) -> bool:
    return type(service) is not InMemorySessionService
