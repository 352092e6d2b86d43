"""Crews, agents and tasks: their input and result, and what one agent hands the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crewai import CrewOutput
from crewai.agents.agent_adapters.base_agent_adapter import BaseAgentAdapter
from crewai.utilities.agent_utils import is_inside_event_loop
from crewai.utilities.formatter import DIVIDERS

from agentleak_adapters.crewai.briefs import AGENT_BRIEF, TASK_BRIEF, agent_instructions, task_instructions
from agentleak_adapters.crewai.results import checked_result
from agentleak_adapters.crewai.starts import AGENT, CREW, Opened, copying, open_run, restores, streaming
from agentleak_adapters.kit.hooks import Call, Steps, admit_whole, attributes_replaced, hook
from agentleak_adapters.kit.payloads import all_but
from agentleak_adapters.kit.prompts import Dialect, checked_input_messages
from agentleak_adapters.kit.providers.messages import PROVIDER_DIALECT
from agentleak_adapters.kit.tools import ToolUse
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.errors import CannotCheck
from agentleak_runtime.model.events import Channel

FOREIGN_AGENT = "an agent adapter runs its tools in another framework, out of the guard's sight"
_HISTORY = Dialect(all_but("role", "name", "tool_call_id", "tool_calls"), PROVIDER_DIALECT.sources)


def _open_crew(call: Call) -> Opened:
    return None if call.instance.stream or restores(call.get(2, "from_checkpoint")) else _open_replay(call)


def _open_replay(call: Call) -> Opened:
    return open_run(call.instance.name or "crew", call.instance)


def _crew(run: Run, call: Call, inputs_at: int = 0) -> Steps:
    admit_whole(run, call, inputs_at, "inputs")
    raw = result = None
    try:
        raw = yield
        result = checked_result(run, raw)
    finally:
        if run.enforcing:
            _clean_tasks(run, call.instance.tasks, raw, result)
    return result


def _clean_tasks(run: Run, tasks: list[Any], raw: Any, result: Any) -> None:
    """`task.output` is a common way to read results, also those of a run that failed."""
    cleaned = {}
    if isinstance(result, CrewOutput):
        cleaned = {id(old): new for old, new in zip(raw.tasks_output, result.tasks_output, strict=True)}
    for task in tasks:
        if id(task.output) in cleaned:
            task.output = cleaned[id(task.output)]
        elif task.output is not None:
            decision = Edge(run).clean_output(task.output)
            task.output = None if decision.error else decision.content


def _replay(run: Run, call: Call) -> Steps:
    return _crew(run, call, inputs_at=1)


def _inputs_in_use(run: Run, call: Call) -> Steps:
    run.learn(call.get(0, "inputs"), "inputs")  # a `before_kickoff` callback may have added a record
    return (yield)


def _open_agent(call: Call) -> Opened:
    return None if restores(call.get(3, "from_checkpoint")) else open_run(call.instance.role, call.instance)


def _open_agent_unless_async(call: Call) -> Opened:
    return None if is_inside_event_loop() else _open_agent(call)  # it then returns `kickoff_async(...)`


def _agent(run: Run, call: Call) -> Steps:
    messages = call.get(0, "messages")
    if isinstance(messages, list):  # what the user did not type must not get the user's allowances
        run.learn([m for m in messages if m.get("role") == "assistant"], "history")
        call.set(0, "messages", checked_input_messages(run, messages, _HISTORY))
    else:
        admit_whole(run, call, 0, "messages")
    run.learn_instructions(agent_instructions(call.instance))
    with _briefed(run, call.instance, Edge(run).check_brief, AGENT_BRIEF):
        return checked_result(run, (yield))


def _open_task(call: Call) -> Opened:
    task = call.instance
    if (agent := call.get(0, "agent") or task.agent) is None:
        return None
    tasks = getattr(agent.crew, "tasks", None) or [task]
    # A task that the application's code runs by itself is a nested run, not a step of a crew.
    is_part = agent.crew is not None
    return open_run(
        agent.role, agent, agent.crew, reader=None if task is tasks[-1] else "crew", is_part=is_part
    )


def _task(run: Run, call: Call) -> Steps:
    task = call.instance
    if isinstance(agent := call.get(0, "agent") or task.agent, BaseAgentAdapter):
        raise CannotCheck(FOREIGN_AGENT)
    run.learn_instructions(agent_instructions(agent))
    # A task that starts the run is the user's input, and one that a tool builds may repeat a model's words.
    if not run.opened and not run.innermost(ToolUse):
        run.learn_instructions(task_instructions(task))
    if context := call.get(1, "context"):
        call.set(1, "context", DIVIDERS.join(_hand_over(run, part) for part in context.split(DIVIDERS)))
    check = Edge(run).check_input if run.opened else Edge(run).check_brief
    with _briefed(run, task, check), _briefed(run, agent, Edge(run).check_brief, AGENT_BRIEF):
        output = yield
    run.invocation.senders.update(dict.fromkeys(output.raw.split(DIVIDERS), run.agent))
    if run.opened:  # only the agent is instrumented, so this is where its work leaves the guard
        output = task.output = checked_result(run, output)
    return output


def _hand_over(run: Run, output: str) -> str:
    sender = run.invocation.senders.get(output, "crew")
    return str(run.value(run.check(Channel.INTER_AGENT_MESSAGE, output, sender, run.agent), output))


@contextmanager
def _briefed(run: Run, owner: Any, check: Any, fields: tuple[str, ...] = TASK_BRIEF) -> Iterator[None]:
    """Judges the instructions of a task or an agent, which holds the checked ones while it works."""
    given = {name: getattr(owner, name) for name in fields}
    with attributes_replaced(owner, {name: run.value(check(text), text) for name, text in given.items()}):
        yield


def _open_work(call: Call) -> Opened:
    agent = call.instance
    return open_run(agent.role, agent, reader=None if agent.crew is None else "crew", is_part=True)


def _work(run: Run, call: Call) -> Steps:
    """`Agent.execute_task`. Within a run it only says who is acting: delegation is judged as a tool call."""
    if not run.opened:
        return (yield)
    if context := call.get(1, "context"):
        call.set(1, "context", _hand_over(run, context))

    def from_a_coworker(text: str) -> Any:
        return run.check(Channel.INTER_AGENT_MESSAGE, text, "crew", run.agent)

    with _briefed(run, call.get(0, "task"), from_a_coworker if run.reader else Edge(run).check_input):
        result = yield
    return checked_result(run, result)


def _open_evaluation(call: Call) -> Opened:
    """`Crew.train` shows the model its training data after the last kickoff has ended."""
    agent = call.instance.original_agent
    return open_run(agent.role, agent, agent.crew)


def _evaluation(run: Run, call: Call) -> Steps:
    return (yield)


HOOKS = [
    Hook(
        "crewai.utilities.evaluators.task_evaluator:TaskEvaluator.evaluate_training_data",
        hook(_evaluation, _open_evaluation),
    ),
    *(Hook(f"{CREW}.{name}", streaming(hook(_crew, _open_crew))) for name in ("kickoff", "akickoff")),
    *(
        Hook(f"{CREW}.{name}", streaming())
        for name in ("kickoff_async", "kickoff_for_each_async", "akickoff_for_each")
    ),
    Hook(f"{CREW}.replay", hook(_replay, _open_replay)),
    Hook(f"{CREW}._interpolate_inputs", hook(_inputs_in_use)),
    Hook(f"{AGENT}.kickoff", hook(_agent, _open_agent_unless_async)),
    Hook(f"{AGENT}.kickoff_async", hook(_agent, _open_agent)),
    *(Hook(f"{AGENT}.{name}", hook(_work, _open_work)) for name in ("execute_task", "aexecute_task")),
    *(
        Hook(f"crewai.task:Task.{name}", hook(_task, _open_task))
        for name in ("_execute_core", "_aexecute_core")
    ),
    *(
        Hook(f"{cls}.{name}", copying)
        for cls in (CREW, AGENT)
        for name in ("copy", "__copy__", "__deepcopy__")
    ),
    *(Hook(f"{module}:apply_checkpoint", copying) for module in ("crewai.crew", "crewai.agent.core")),
]
