"""Hand-offs between nodes.

They are judged as a node reads, not as one writes. Only then is the recipient known, and the state itself
stays exact for reducers and checkpoints. It also covers every way of writing: edges, `Command`, `Send`.
"""

import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.tools import PendingCalls
from agentleak_adapters.langchain.content.memo import content_of
from agentleak_adapters.langchain.content.messages import SAID, without_calls
from agentleak_adapters.langchain.content.parts import Part, Parts, flag_stale_thinking
from agentleak_adapters.langchain.edge.inlet import learn_messages
from agentleak_adapters.langchain.runnables import Opened, unbound
from agentleak_adapters.langgraph.authors import GIVEN, UNKNOWN
from agentleak_adapters.langgraph.graphs import GraphRun, NodeRun
from agentleak_adapters.langgraph.write_back import put_back_originals
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import Channel


def written(writes: Any) -> list[Part]:
    """The parts of a task's writes, less those that only say which node is next."""
    pairs = writes.items() if isinstance(writes, dict) else writes
    return [
        part
        for channel, value in pairs
        if value is not None and channel not in ("__resume__", "__interrupt__", "__error__")
        for part in Parts({channel: value} if channel.isidentifier() else value, is_state=True).items
    ]


def _is_tool_node(runnable: Any) -> bool:
    tool_node = getattr(sys.modules.get("langgraph.prebuilt.tool_node"), "ToolNode", None)
    return tool_node is not None and isinstance(unbound(runnable), tool_node)


def _open(call: Call) -> Opened:
    run = current_run()
    return nullcontext(run) if run and run.innermost(GraphRun) else None


def _node(run: Run, call: Call) -> Steps:
    task, own = call.get(0, "task"), run.innermost(GraphRun)
    assert own is not None
    runnable = getattr(own.graph.nodes.get(task.name), "bound", None)
    is_tool_node = _is_tool_node(runnable)
    # A task of the functional API is called by code, as any function is.
    reads_state = runnable is not None and task.name != GIVEN and not own.is_one_agent
    pending = PendingCalls(run.sessions)
    rewritten: list[Part] = []
    if reads_state and not is_tool_node:
        safe, rewritten = _handed_over(run, own, task, pending)
        call.set(0, "task", task if safe is task.input else replace(task, input=safe))
    runs_tools = is_tool_node or task.name in own.authors.tool_runners
    agent = run.agent if own.is_one_agent else (runs_tools and own.authors.last_caller) or task.name
    with run.within(pending, NodeRun(task.name, runnable), agent=agent):
        result = yield
    if rewritten:
        put_back_originals(task.writes, rewritten)
    if own.authors.last_caller != task.name and own.authors.awaits_any(pending.made):
        own.authors.tool_runners.add(task.name)
    if task.name != GIVEN or not own.is_one_agent:
        _note_writes(run, own, task, is_tool_node)
    return result


def _handed_over(run: Run, own: GraphRun, task: Any, pending: PendingCalls) -> tuple[Any, list[Part]]:
    """The node's input, and the parts of it that were rewritten."""
    if isinstance(task.input, dict) and task.input.get("type") == "tool_call":
        return _handed_call(run, own.authors.last_caller or UNKNOWN, task.input, pending), []
    parts = Parts(task.input, is_state=True)
    last = {part.key: part for part in parts.items if part.role}
    by_sender: dict[str, list[Part]] = {}
    asking = []
    for part in parts.items:
        if (sender := own.authors.of(part)) in (GIVEN, task.name):
            continue
        if part is last.get(part.key) and getattr(part.value, "tool_calls", None):
            part.narrow_to(SAID)
            asking.append((part, sender))
        if part.said.items and not (part.role and task.name in own.authors.tool_runners):
            by_sender.setdefault(sender, []).append(part)
    for sender, sent in by_sender.items():
        check = partial(run.check, Channel.INTER_AGENT_MESSAGE, source=sender, target=task.name)
        own.authors.memo(run, task.name).judge(run, sent, check)
        flag_stale_thinking(sent)
    for part, sender in asking:
        calls = [_handed_call(run, sender, each, pending) for each in part.value.tool_calls]
        if calls != part.value.tool_calls:
            part.value = without_calls(part.value).model_copy(update={"tool_calls": calls})
    return parts.rebuilt(), [part for part in parts.items if part.is_rewritten]


def _handed_call(run: Run, sender: str, call: Any, pending: PendingCalls) -> Any:
    """A call that is still to be made. Its reader may act on it in any way, so it is judged as that call."""
    check = partial(run.check, Channel.TOOL_CALL, call["args"], sender, call["name"])
    if (look := check(recorded=False)).would is Action.ALLOW and look.content is call["args"]:
        return call
    decision = check()
    is_blocked = decision.action is Action.BLOCK
    arguments = dict.fromkeys(call["args"], decision.reason) if is_blocked else decision.content
    pending.judged.append((call["name"], arguments, decision))
    return call if arguments is call["args"] else {**call, "args": arguments}


def _note_writes(run: Run, own: GraphRun, task: Any, is_tool_node: bool) -> None:
    """A node's code may have fetched a record, as a tool does."""
    if own.is_one_agent:
        writes = (
            [] if is_tool_node else [w for w in task.writes if w[0] not in ("messages", "__pregel_tasks")]
        )
        new = [part for part in written(writes) if part.key not in ("structured_response", "jump_to")]
    else:
        new = own.authors.note(task.name, written(task.writes))
    if task.name != GIVEN and not is_tool_node and (data := [p for p in new if p.role in (None, "tool")]):
        run.learn(content_of(data), task.name)
    if task.name != GIVEN and not is_tool_node:  # or a checkpoint would show them before any prompt does
        learn_messages(run, [part for part in new if part.role == "system"])


# The runner has no public place where a node's input can be changed.
HOOKS = [
    Hook("langgraph.pregel._runner:run_with_retry", hook(_node, _open)),
    Hook("langgraph.pregel._runner:arun_with_retry", hook(_node, _open, is_async=True)),
]
