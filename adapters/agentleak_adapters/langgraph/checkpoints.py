"""Checkpoints: reported as they are saved, and learned from when another process saved them."""

from collections import deque
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.constants import CONF, CONFIG_KEY_CHECKPOINTER

from agentleak_adapters.kit.hooks import Call, Steps, hook, outermost, variable_set
from agentleak_adapters.langchain.content.memo import Memo, content_of
from agentleak_adapters.langchain.content.parts import Parts
from agentleak_adapters.langchain.edge.inlet import learn_messages
from agentleak_adapters.langgraph import bookmarks, sealing
from agentleak_adapters.langgraph.authors import GIVEN
from agentleak_adapters.langgraph.graphs import GraphRun
from agentleak_adapters.langgraph.nodes import written
from agentleak_runtime.instrument import targets
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.instrument.runs.sharing import sealing_keys_of
from agentleak_runtime.instrument.runs.side_crossings import check_checkpoint
from agentleak_runtime.model.errors import CannotCheck
from agentleak_runtime.model.events import USER, Channel
from agentleak_runtime.sessions.session import SessionCore

# How far back to look for who wrote the state: first a little, then a lot.
_LOOK_BACK = (16, 400)
_SEEN: WeakKeyDictionary[SessionCore, deque[str]] = WeakKeyDictionary()


def _has_seen(run: Run, checkpoint_id: str) -> bool:
    return all(checkpoint_id in _SEEN.get(session, ()) for session in run.sessions)


def _note_seen(run: Run, checkpoint_id: str) -> None:
    for session in run.sessions:
        _SEEN.setdefault(session, deque(maxlen=64)).append(checkpoint_id)


def _reported(run: Run, values: dict[str, Any]) -> dict[str, Any]:
    if sealing_keys_of(run):  # nobody can read it, so nothing crosses
        return values
    parts = Parts({name: value for name, value in values.items() if name.isidentifier() or value is not None})
    own = run.innermost(GraphRun)
    memo = own.authors.memo(run, "__checkpoint__") if own else Memo()
    memo.judge(run, parts.items, partial(check_checkpoint, run))
    return {**values, **parts.rebuilt()}


def _put(run: Run, call: Call) -> Steps:
    checkpoint = call.get(1, "checkpoint")
    _note_seen(run, checkpoint["id"])
    values = _reported(run, checkpoint["channel_values"])
    call.set(1, "checkpoint", {**checkpoint, "channel_values": values})
    if sealing_keys_of(run):
        config, metadata = sealing.searchable(run, call.get(0, "config"), call.get(2, "metadata"))
        call.set(0, "config", config)
        call.set(2, "metadata", metadata)
    if run.enforcing and (notes := bookmarks.notes_on(run, values)):
        call.set(2, "metadata", {**call.get(2, "metadata"), bookmarks.KEY: notes})
    uses: list[object] = []
    with variable_set(sealing.USES, uses):
        result = yield
    # Some savers serialize only the values that have changed.
    has_news = any(values.get(name) is not None for name in call.get(3, "new_versions") or ())
    if sealing_keys_of(run) and has_news and not uses:
        raise CannotCheck("the saver does not use its `serde`, so its checkpoints cannot be sealed")
    return result


def _put_writes(run: Run, call: Call) -> Steps:
    writes = call.get(1, "writes")
    call.set(
        1,
        "writes",
        [(name, value if value is None else _reported(run, {name: value})[name]) for name, value in writes],
    )
    return (yield)


def _loaded(run: Run, call: Call, is_async: bool = False) -> Steps:
    loop, own = (yield), run.innermost(GraphRun)
    loaded = loop._initial_checkpoint_config[CONF].get("checkpoint_id")
    if own is None or loaded is None or _has_seen(run, loaded):
        return loop
    values = {name: channel.get() for name, channel in loop.channels.items() if channel.is_available()}
    bookmarks.relearn(run, values, loop.checkpoint_metadata)
    if not own.is_one_agent:
        yield from _replay_history(run, own, loop, is_async)
    # Whatever the history did not account for.
    parts = written([*values.items(), *(write[1:] for write in loop.checkpoint_pending_writes)])
    learn_messages(run, [part for part in parts if own.is_one_agent or part.role != "human"])
    return loop


def _replay_history(run: Run, own: GraphRun, loop: Any, is_async: bool) -> Steps:
    """Learn from the thread's earlier tasks. Only they say which node wrote what, and what the user typed."""
    snapshots = yield from _recent_snapshots(run, own.graph, loop, is_async)
    # `update_state` saves outside any run, and so without notes.
    if noted := next((each for each in snapshots if bookmarks.KEY in (each.metadata or ())), None):
        bookmarks.relearn(run, noted.values, noted.metadata)
    for snapshot in reversed(snapshots):
        for task in snapshot.tasks:
            _replay_task(run, own, task)


def _recent_snapshots(run: Run, graph: Any, loop: Any, is_async: bool) -> Steps:
    """Return the thread's snapshots, newest first, if possible back to one that the sessions have seen."""
    place = {name: loop.checkpoint_config[CONF].get(name, "") for name in ("thread_id", "checkpoint_ns")}
    config = {CONF: {**place, CONFIG_KEY_CHECKPOINTER: loop.checkpointer}}

    async def history_async(limit: int) -> list[Any]:
        return [snapshot async for snapshot in graph.aget_state_history(config, limit=limit)]

    def history(limit: int) -> list[Any]:
        return list(graph.get_state_history(config, limit=limit))

    for limit in _LOOK_BACK:
        snapshots = yield partial(history_async if is_async else history, limit)
        if len(snapshots) < limit or _has_seen(run, snapshots[-1].config[CONF]["checkpoint_id"]):
            break
    return snapshots


def _replay_task(run: Run, own: GraphRun, task: Any) -> None:
    """Note the task as the author of what it wrote, and learn from what no model said."""
    new = own.authors.note(task.name, Parts(task.result, is_state=True).items)
    if task.name == GIVEN and (typed := [part for part in new if part.role in (None, "human")]):
        run.learn(content_of(typed), USER, Channel.USER_INPUT)
    elif data := [part for part in new if part.role is None]:
        run.learn(content_of(data), task.name)
    learn_messages(run, [part for part in new if part.role in ("system", "tool")])


def _seal_for_the_run(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Before the thread is loaded. The saver may have come in the configuration, or be an inner graph's."""
    if run := current_run():
        sealing.seal(instance.checkpointer, sealing_keys_of(run))
    return wrapped(*args, **kwargs)


def _seal_for_an_update(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """It may come before any run."""
    config = Call(instance, list(args), kwargs).get(0, "config") or {}
    for runtime in targets.runtimes_for(instance):
        for saver in (instance.checkpointer, config.get(CONF, {}).get(CONFIG_KEY_CHECKPOINTER)):
            sealing.seal(saver, runtime.sealing_keys)
    return wrapped(*args, **kwargs)


def _open(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return wrapped(sealing.opened(args[0] if args else kwargs["data"]))


def _box(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Also outside any run, as in `update_state`."""
    call = Call(instance, list(args), dict(kwargs))
    if sealing.is_sealed(instance):
        call.set(1, "checkpoint", sealing.boxed(call.get(1, "checkpoint")))
    return wrapped(*call.args, **call.kwargs)


_SAVER = "langgraph.checkpoint.base:BaseCheckpointSaver"

HOOKS = [
    *(Hook(f"langgraph.pregel:Pregel.{a}bulk_update_state", _seal_for_an_update) for a in ("", "a")),
    Hook("langgraph.checkpoint.serde.jsonplus:JsonPlusSerializer.loads_typed", _open),
    *(Hook(f"{_SAVER}.{name}", _box, subclasses=True) for name in ("put", "aput")),
    Hook("langgraph.pregel._loop:SyncPregelLoop.__enter__", _seal_for_the_run),
    Hook("langgraph.pregel._loop:AsyncPregelLoop.__aenter__", _seal_for_the_run),
    *(
        Hook(
            f"{_SAVER}.{prefix}{name}",
            hook(handler, outermost("save"), is_async=bool(prefix)),
            subclasses=True,
        )
        for prefix in ("", "a")
        for name, handler in (("put", _put), ("put_writes", _put_writes))
    ),
    # The saver's own `get_tuple` does not show channels that are rebuilt from earlier writes.
    Hook("langgraph.pregel._loop:SyncPregelLoop.__enter__", hook(_loaded)),
    Hook("langgraph.pregel._loop:AsyncPregelLoop.__aenter__", hook(partial(_loaded, is_async=True))),
]
