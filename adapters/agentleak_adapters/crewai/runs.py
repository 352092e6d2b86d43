"""Where runs begin and end, and where one agent's work is handed to the next."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from crewai import CrewOutput
from crewai.flow.async_feedback import HumanFeedbackPending
from crewai.utilities.formatter import DIVIDERS

from agentleak_adapters.crewai.patches import PATCHES
from agentleak_adapters.crewai.results import Output, checked_result
from agentleak_adapters.kit import Call, Steps, hook
from agentleak_runtime import targets
from agentleak_runtime.decisions import Action
from agentleak_runtime.events import Channel
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Run, current_run, guarded_run

Opened = AbstractContextManager[Run] | None


def _open(name: str, *owners: object, conversation: str | None = None, reader: str | None = None) -> Opened:
    runtime = targets.runtime_for(PATCHES, *owners)
    return (
        guarded_run(runtime, PATCHES, name.strip(), conversation, reader)
        if runtime or current_run()
        else None
    )


def _restores(checkpoint: Any) -> bool:
    """Such a call only builds another object, and kicks that off."""
    return getattr(checkpoint, "restore_from", None) is not None


def _open_crew(call: Call) -> Opened:
    crew = call.instance
    # A streaming kickoff returns at once. Iterating it calls kickoff again, with `stream` off.
    return None if crew.stream or _restores(call.get(2, "from_checkpoint")) else _open_replay(call)


def _open_replay(call: Call) -> Opened:
    return _open(call.instance.name or "crew", call.instance)


def _open_agent(call: Call) -> Opened:
    return None if _restores(call.get(3, "from_checkpoint")) else _open(call.instance.role, call.instance)


def _open_agent_unless_async(call: Call) -> Opened:
    from crewai.utilities.agent_utils import is_inside_event_loop

    return None if is_inside_event_loop() else _open_agent(call)  # it then returns `kickoff_async(...)`


def _open_task(call: Call) -> Opened:
    task = call.instance
    if (agent := call.get(0, "agent") or task.agent) is None:
        return None
    tasks = getattr(agent.crew, "tasks", None) or [task]
    return _open(agent.role, agent, agent.crew, reader=None if task is tasks[-1] else "crew")


def _open_work(call: Call) -> Opened:
    return _open(call.instance.role, call.instance)


def _open_flow(call: Call) -> Opened:
    flow, inputs = call.instance, call.get(0, "inputs")
    if flow.is_crewai_internal or flow.stream or _restores(call.get(2, "from_checkpoint")):
        return None
    conversation = inputs.get("id") if isinstance(inputs, Mapping) else None
    return _open(
        _flow_name(flow), flow, conversation=conversation or (flow.persistence and flow.flow_id) or None
    )


def _open_resumed_flow(call: Call) -> Opened:
    return _open(_flow_name(call.instance), call.instance, conversation=call.instance.flow_id or None)


def _flow_name(flow: Any) -> str:
    return str(flow.name or type(flow).__name__)


def _check_input(run: Run, call: Call, position: int, name: str) -> None:
    given = call.get(position, name)
    if not given:
        return
    decision = run.check_input(given)
    places = {finding.argument for finding in decision.findings if finding.violation}
    refusable = isinstance(given, Mapping) and places and all(isinstance(given.get(p), str) for p in places)
    if decision.action is Action.BLOCK and refusable:
        call.set(position, name, {**given, **dict.fromkeys(places, decision.reason)})
    else:
        call.set(position, name, run.value(decision, given))


def _crew(run: Run, call: Call, inputs_at: int = 0) -> Steps:
    _check_input(run, call, inputs_at, "inputs")
    raw = yield
    result = checked_result(run, raw)
    if isinstance(raw, CrewOutput) and result is not raw:  # `task.output` is a common way to read results
        cleaned = {id(old): new for old, new in zip(raw.tasks_output, result.tasks_output, strict=True)}
        for task in call.instance.tasks:
            task.output = cleaned.get(id(task.output), task.output)
    return result


def _replay(run: Run, call: Call) -> Steps:
    return _crew(run, call, inputs_at=1)


def _inputs_in_use(run: Run, call: Call) -> Steps:
    run.learn(call.get(0, "inputs"), "inputs")  # a `before_kickoff` callback may have added a record
    return (yield)


def _agent(run: Run, call: Call) -> Steps:
    messages = call.get(0, "messages")
    if isinstance(messages, list):  # what the user did not type must not get the user's allowances
        run.learn([m for m in messages if m.get("role") != "user"], "history")
    _check_input(run, call, 0, "messages")
    return checked_result(run, (yield))


def _task(run: Run, call: Call) -> Steps:
    task = call.instance
    if context := call.get(1, "context"):
        call.set(1, "context", DIVIDERS.join(_hand_over(run, part) for part in context.split(DIVIDERS)))
    with _as_input(run, task):
        output = yield
    run.shared.senders.update(dict.fromkeys(output.raw.split(DIVIDERS), run.agent))
    if run.opened:  # only the agent is instrumented, so this is where its work leaves the guard
        output = task.output = checked_result(run, output)
    return output


def _hand_over(run: Run, output: str) -> str:
    sender = run.shared.senders.get(output, "crew")
    return str(run.value(run.check(Channel.INTER_AGENT_MESSAGE, output, sender, run.agent), output))


def _work(run: Run, call: Call) -> Steps:
    """`Agent.execute_task`. Within a run it only says who is acting: delegation is judged as a tool call."""
    if not run.opened:
        return (yield)
    if context := call.get(1, "context"):
        call.set(1, "context", _hand_over(run, context))
    with _as_input(run, call.get(0, "task")):
        return checked_result(run, (yield))


@contextmanager
def _as_input(run: Run, task: Any) -> Iterator[None]:
    """When a task is the outermost run, its description is the input."""
    description = task.description
    if run.opened:
        task.description = run.value(run.check_input(description), description)
    try:
        yield
    finally:
        if run.opened:
            task.description = description


def _flow(run: Run, call: Call, input_name: str = "inputs") -> Steps:
    flow = call.instance
    if message := getattr(flow, "_pending_user_message", None):  # a conversational flow's turn
        flow._pending_user_message = run.value(run.check_input(message), message)
    _check_input(run, call, 0, input_name)
    result = yield
    run.learn(flow.state, "state")  # a restored flow may have had no step left to run
    return result if isinstance(result, HumanFeedbackPending) else checked_result(run, result)


def _resumed_flow(run: Run, call: Call) -> Steps:
    return _flow(run, call, "feedback")


def _flow_step(run: Run, call: Call) -> Steps:
    flow, name = call.instance, str(call.args[0])
    if flow.is_crewai_internal:
        return (yield)
    # Steps fetch records in plain code. The state and what they return are where those first show.
    run.learn(flow.state, "state")
    for position, given in enumerate(call.args[2:], 2):
        sender = run.shared.senders.get(id(given), run.agent)
        call.args[position] = run.value(run.check(Channel.INTER_AGENT_MESSAGE, given, sender, name), given)
    with run.acting_as(name):
        result, event_id = yield
    run.learn(flow.state, "state")
    if not isinstance(result, Output):
        run.learn(result, name)
    run.shared.senders[id(result)] = name
    return result, event_id


def _copy(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`kickoff_for_each`, `train` and resuming from a checkpoint all run a copy."""
    copy = wrapped(*args, **kwargs)
    if copy is not None:
        targets.adopt(args[0] if instance is None else instance, copy)
    return copy


_CREW, _AGENT, _FLOW = "crewai.crew:Crew", "crewai.agent.core:Agent", "crewai.flow.runtime:Flow"

HOOKS = [
    Hook(f"{_CREW}.kickoff", hook(_crew, _open_crew)),
    Hook(f"{_CREW}.akickoff", hook(_crew, _open_crew)),
    Hook(f"{_CREW}.replay", hook(_replay, _open_replay)),
    Hook(f"{_CREW}._interpolate_inputs", hook(_inputs_in_use)),
    Hook(f"{_AGENT}.kickoff", hook(_agent, _open_agent_unless_async)),
    Hook(f"{_AGENT}.kickoff_async", hook(_agent, _open_agent)),
    Hook(f"{_AGENT}.execute_task", hook(_work, _open_work)),
    Hook(f"{_AGENT}.aexecute_task", hook(_work, _open_work)),
    Hook("crewai.task:Task._execute_core", hook(_task, _open_task)),
    Hook("crewai.task:Task._aexecute_core", hook(_task, _open_task)),
    Hook(f"{_FLOW}.kickoff_async", hook(_flow, _open_flow)),
    Hook(f"{_FLOW}.resume_async", hook(_resumed_flow, _open_resumed_flow)),
    Hook(f"{_FLOW}._execute_method", hook(_flow_step)),
    *(
        Hook(f"{cls}.{name}", _copy)
        for cls in (_CREW, _AGENT, _FLOW)
        for name in ("copy", "__copy__", "__deepcopy__")
    ),
    *(Hook(f"{cls.partition(':')[0]}:apply_checkpoint", _copy) for cls in (_CREW, _AGENT, _FLOW)),
]
