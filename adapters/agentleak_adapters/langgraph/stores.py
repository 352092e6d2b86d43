"""Long-term memory in a `BaseStore`."""

from dataclasses import replace
from typing import Any

from langgraph.store.base import GetOp, PutOp, SearchOp

from agentleak_adapters.kit.hooks import Call, Steps, hook, outermost
from agentleak_adapters.kit.memory import NOT_SEARCHED, NOT_STORED, check_read, check_write
from agentleak_adapters.kit.payloads import ALL, SKIP
from agentleak_adapters.kit.tools import note_refusal
from agentleak_adapters.langchain.memory import STORE
from agentleak_runtime.decisions import Action
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Run

_ITEMS = {"value": ALL}
_BAD_KEY = "Blocked by the privacy guard. The namespace or key holds a sensitive value."


def _checked(run: Run, op: Any) -> Any:
    """The operation as it may be carried out, or None."""
    if isinstance(op, SearchOp) and op.query:
        decision = check_write(run, STORE, op.query, what=NOT_SEARCHED)
        return None if decision.action is Action.BLOCK else op._replace(query=decision.content)
    if not isinstance(op, PutOp) or op.value is None:
        return op
    decision = check_write(run, STORE, {"namespace": op.namespace, "key": op.key, "value": op.value})
    if decision.action is Action.BLOCK:
        return None
    # Under a placeholder, different people's items would overwrite or be read as each other's.
    if (decision.content["namespace"], decision.content["key"]) != (op.namespace, op.key):
        note_refusal(run, replace(decision, reason=_BAD_KEY), NOT_STORED)
        return None
    return op._replace(value=decision.content["value"])


def _batch(run: Run, call: Call) -> Steps:
    call.set(0, "ops", ops := list(call.get(0, "ops")))
    checked = [_checked(run, op) for op in ops]
    call.set(0, "ops", [op for op in checked if op is not None])
    results = iter((yield))
    return [
        ([] if isinstance(op, SearchOp) else None)
        if safe is None
        else check_read(
            run, STORE, next(results), _ITEMS if isinstance(op, GetOp | SearchOp) else SKIP
        ).content
        for op, safe in zip(ops, checked, strict=True)
    ]


def _put(run: Run, call: Call) -> Steps:
    op = _checked(run, PutOp(call.get(0, "namespace"), call.get(1, "key"), call.get(2, "value")))
    if op is None:
        return None
    call.set(2, "value", op.value)
    return (yield)


def _read(run: Run, call: Call) -> Steps:
    if (op := _checked(run, SearchOp((), query=call.kwargs.get("query")))) is None:
        return []
    call.kwargs |= {"query": op.query} if op.query else {}
    return check_read(run, STORE, (yield), _ITEMS).content


_ONCE = outermost("store")
_BATCHED = "langgraph.store.base.batch:AsyncBatchedBaseStore"

HOOKS = [
    *(
        Hook(f"langgraph.store.base:BaseStore.{name}", hook(_batch, _ONCE), subclasses=True)
        for name in ("batch", "abatch")
    ),
    # These queue their work for one background task, which belongs to no run.
    Hook(f"{_BATCHED}.aput", hook(_put, _ONCE)),
    *(Hook(f"{_BATCHED}.{name}", hook(_read, _ONCE)) for name in ("aget", "asearch")),
]
