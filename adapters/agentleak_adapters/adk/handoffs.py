"""The ways in which one agent's words reach another."""

from agentleak_adapters.adk.events import CONTENT
from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.payloads import ALL, Payloads
from agentleak_adapters.kit.prompts import received
from agentleak_adapters.kit.streams import StreamSteps
from agentleak_runtime.events import USER
from agentleak_runtime.runs import Run


def node_input(run: Run, call: Call) -> StreamSteps:
    """What a workflow's node, or a delegating agent, gives an agent."""
    given = call.kwargs["node_input"]
    payloads = Payloads(given, spec := CONTENT if hasattr(given, "parts") else ALL)
    if payloads.items and payloads.items != run.kickoff.held.get(USER):
        run.learn(payloads.content, "workflow")
        call.kwargs["node_input"] = received(run, "workflow", given, spec)
    yield None
    return None


def relay(run: Run, call: Call) -> Steps:
    event = call.get(0, "event")
    call.set(0, "event", received(run, event.author, event, {"content": CONTENT}))
    return (yield)


def instruction(run: Run, call: Call) -> Steps:
    """`output_key` and `{key}` hand one agent's words to another."""
    text, session = (yield), call.get(1, "readonly_context").session
    authors = {key: event.author for event in session.events for key in event.actions.state_delta}
    for key, author in authors.items():
        value = str(call.get(1, "readonly_context").state.get(key) or "")
        if (
            author not in (USER, run.agent)
            and value
            and key in str(call.get(0, "template"))
            and value in text
        ):
            text = text.replace(value, received(run, author, value, ALL))
    return text
