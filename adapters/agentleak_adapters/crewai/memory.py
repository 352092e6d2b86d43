"""Memory and knowledge, before anything is embedded, stored or sent to the memory's own model."""

from contextvars import ContextVar
from typing import Any

from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Action, Decision
from agentleak_runtime.model.events import Channel

MEMORY = "memory"
KNOWLEDGE = "knowledge"

JUDGED_AS_TOOL: ContextVar[bool] = ContextVar("agentleak_crewai_memory_tool", default=False)
"""True inside the agent's memory tools, whose arguments and results are judged as such."""

_DETAILS = ("scope", "categories", "metadata")  # stored beside the content, and passed right after it


class Recall:
    """Marks a run while memory is searched. A deep recall shows what it found to the memory's own model."""


def _write(run: Run, call: Call, first: int, names: tuple[str, ...]) -> Decision:
    """Judges the named arguments, which start at position `first`, and rewrites them."""
    given = {name: value for at, name in enumerate(names, first) if (value := call.get(at, name)) is not None}
    decision = run.check(Channel.SHARED_MEMORY, given, run.agent, MEMORY)
    if decision.rewritten:
        for position, name in enumerate(names, first):
            call.set(position, name, decision.content.get(name))
    return decision


def _extract(run: Run, call: Call) -> Steps:
    return [] if _write(run, call, 0, ("content",)).action is Action.BLOCK else (yield)


def _remember(run: Run, call: Call) -> Steps:
    if JUDGED_AS_TOOL.get() or call.instance.read_only:
        return (yield)
    return None if _write(run, call, 0, ("content", *_DETAILS)).action is Action.BLOCK else (yield)


def _remember_many(run: Run, call: Call) -> Steps:
    if JUDGED_AS_TOOL.get() or call.instance.read_only:
        return (yield)
    has_details = any(call.get(position, name) for position, name in enumerate(_DETAILS, 1))
    if has_details and _write(run, call, 1, _DETAILS).action is Action.BLOCK:
        return []
    # One by one, so that a blocked memory does not take the harmless ones with it.
    decisions = [
        run.check(Channel.SHARED_MEMORY, item, run.agent, MEMORY) for item in call.get(0, "contents")
    ]
    call.set(0, "contents", [d.content for d in decisions if d.action is not Action.BLOCK])
    return (yield)


def _update(run: Run, call: Call) -> Steps:
    decision = _write(run, call, 1, ("content", *_DETAILS))
    if decision.action is Action.BLOCK:
        raise run.stop(decision)  # the caller is owed the updated record, and there is none
    return (yield)


def _recall(run: Run, call: Call) -> Steps:
    if JUDGED_AS_TOOL.get():
        return (yield)
    if _write(run, call, 0, ("query",)).action is Action.BLOCK:
        return []
    with run.within(Recall(), agent=MEMORY):
        matches = yield
    read = _read(run, [{"content": m.record.content, "metadata": m.record.metadata} for m in matches], MEMORY)
    if read is None:
        return matches
    return [
        m.model_copy(update={"record": m.record.model_copy(update=new)})
        for m, new in zip(matches, read, strict=False)
    ]


def _query_knowledge(run: Run, call: Call) -> Steps:
    decision = run.check(Channel.TOOL_CALL, {"query": call.get(0, "query")}, run.agent, KNOWLEDGE)
    if decision.action is Action.BLOCK:
        return []
    call.set(0, "query", decision.content["query"])
    results = yield
    read = _read(run, results, KNOWLEDGE)
    return results if read is None else read


def _read(run: Run, results: list[Any], source: str) -> Any:
    """What may be passed on, or None if that is all of it as it is."""
    decision = run.check(Channel.TOOL_RESPONSE, results, source, run.agent) if results else None
    return None if decision is None or decision.content is results else decision.content or []


_MEMORY, _KNOWLEDGE = "crewai.memory.unified_memory:Memory", "crewai.knowledge.knowledge:Knowledge"

HOOKS = [
    Hook(f"{_MEMORY}.extract_memories", hook(_extract)),
    Hook(f"{_MEMORY}.remember", hook(_remember)),
    Hook(f"{_MEMORY}.remember_many", hook(_remember_many)),
    Hook(f"{_MEMORY}.update", hook(_update)),
    Hook(f"{_MEMORY}.recall", hook(_recall)),
    Hook(f"{_KNOWLEDGE}.query", hook(_query_knowledge)),
    Hook(f"{_KNOWLEDGE}.aquery", hook(_query_knowledge)),
]
