"""Where a conversation starts, and its result."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from autogen.io.base import IOStream

from agentleak_adapters.autogen_classic.messages import (
    AGENT,
    MESSAGE,
    WHOLE_MESSAGE,
    Chat,
    is_the_user,
    judged,
    text_of,
)
from agentleak_adapters.autogen_classic.patches import PATCHES
from agentleak_adapters.autogen_classic.stores import cover_stores
from agentleak_adapters.autogen_classic.tools import cover_executor
from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.payloads import Payloads, with_fields
from agentleak_runtime.instrument import current, targets
from agentleak_runtime.instrument.deferred import Deferred
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.instrument.runs.starting import guarded_run
from agentleak_runtime.model.instructions import SYSTEM_ROLES, instructions_in

Opened = AbstractContextManager[Run] | None

# `run()` and its kin make a stream, and then start the chat in a bare thread that holds only that.
_ASKED_FOR: WeakKeyDictionary[Any, Deferred] = WeakKeyDictionary()


@dataclass(slots=True, repr=False, eq=False)
class _Series:
    """The mark of `initiate_chats`, whose chats share a session."""

    run: Run
    has_begun: bool = False


def _members(agents: list[Any]) -> list[Any]:
    for agent in agents:
        if group := getattr(agent, "_groupchat", None):
            agents += [each for each in (group, *group.agents) if not any(each is known for known in agents)]
    return agents


def _open(call: Call, others: Any) -> Opened:
    members = _members([call.instance, *others(call)])
    deferred = None if current_run() else _ASKED_FOR.get(IOStream.get_default())
    if not (deferred or current_run() or targets.runtimes_for(*members)):
        return None
    return _opening(call.instance.name, members, deferred)


@contextmanager
def _opening(name: str, members: list[Any], deferred: Deferred | None) -> Iterator[Run]:
    with deferred.restored() if deferred else nullcontext():
        outer = current_run()
        is_part = outer is not None and _is_in_a_chat(outer)
        with guarded_run(targets.runtimes_for(*members), PATCHES, name, is_part=is_part) as run:
            for agent in members:
                cover_stores(agent)
                if run.opened:
                    _relearn(run.newcomers, agent)
            yield run


def _is_in_a_chat(run: Run) -> bool:
    return bool(run.marks) and isinstance(run.marks[-1], Chat | _Series)


def _relearn(run: Run, agent: Any) -> None:
    """Agents can keep their history from chat to chat. A new session does not."""
    for history in getattr(agent, "chat_messages", {}).values():
        if results := [
            m["content"] for m in history if m.get("role") in ("tool", "function") and m.get("content")
        ]:
            run.learn(results, "history")


@contextmanager
def _chatting(run: Run, awaits_input: bool) -> Iterator[Chat | None]:
    """Yield a new chat, or None if this is a step of the chat that is under way."""
    series = run.marks[-1] if run.marks and isinstance(run.marks[-1], _Series) else None
    if _is_in_a_chat(run) and not series and not run.opened:
        yield None
        return
    if series:
        chat = Chat(Edge(series.run), awaits_input, is_first=not series.has_begun)
        series.has_begun = True
    elif _is_in_a_chat(run):  # the sessions at work already have yet to judge its first message
        chat = Chat(Edge(run.newcomers), awaits_input, is_first=False)
    else:
        chat = Chat(Edge(run), awaits_input)
    with run.within(chat):
        yield chat


def _initiate(run: Run, call: Call) -> Steps:
    with _chatting(run, awaits_input=True) as chat:
        result = yield
    if chat is None:
        return result
    edge, changes = chat.edge, {}
    if result.summary:
        check = partial(edge.check_output, recorded=not _was_shown(chat, result))
        changes["summary"] = judged(result.summary, check)
    if not edge.run.enforcing:
        return result
    changes["chat_history"] = [judged(each, edge.clean_output, WHOLE_MESSAGE) for each in result.chat_history]
    return with_fields(result, changes)


def _was_shown(chat: Chat, result: Any) -> bool:
    return any(result.summary == text.replace("TERMINATE", "") for text in chat.shown)


def _series(run: Run, call: Call) -> Steps:
    if _is_in_a_chat(run):
        return (yield)
    with run.within(_Series(run)):
        return (yield)


def _send(run: Run, call: Call) -> Steps:
    with _chatting(run, awaits_input=is_the_user(call.instance)):
        return (yield)


def _reply(run: Run, call: Call) -> Steps:
    cover_executor(call.instance)
    messages, sender = call.get(0, "messages"), call.get(1, "sender")
    with _chatting(run, awaits_input=False) as own:
        if own and messages:  # the application asks one agent for one reply
            messages = _admitted(own.edge, messages)
            call.set(0, "messages", messages)
        chat = own or run.innermost(Chat)
        reply = yield
    if chat and chat.ran_code and reply is not None:
        history = messages or call.instance.chat_messages[sender]
        chat.askers[text_of(reply)] = history[-1].get("name") or getattr(sender, "name", "")
        chat.ran_code = False
    return judged(reply, own.edge.check_output) if own and reply is not None else reply


def _admitted(edge: Edge, messages: list[Any]) -> list[Any]:
    """Return the history with the user's messages judged. The sessions learn from the others."""
    edge.run.learn_instructions(instructions_in(messages))
    others = [each for each in messages if each.get("role") not in ("user", *SYSTEM_ROLES)]
    edge.run.learn(Payloads(others, MESSAGE).items, "history")
    return [judged(each, edge.check_input) if each.get("role") == "user" else each for each in messages]


def _new_stream(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if current.sessions():
        _ASKED_FOR[instance] = Deferred([], PATCHES)
    return wrapped(*args, **kwargs)


def _both(name: str, handler: Any, others: Any) -> list[Hook]:
    opener = partial(_open, others=others)
    return [
        Hook(f"{AGENT}.{prefix}{name}", hook(handler, opener, is_async=bool(prefix)), subclasses=True)
        for prefix in ("", "a_")
    ]


HOOKS = [
    *_both("initiate_chat", _initiate, lambda call: [call.get(0, "recipient")]),
    *_both(
        "initiate_chats", _series, lambda call: [chat.get("recipient") for chat in call.get(0, "chat_queue")]
    ),
    *_both("send", _send, lambda call: [call.get(1, "recipient")]),
    *_both("generate_reply", _reply, lambda call: []),
    *(
        Hook(f"autogen.io.thread_io_stream:{name}.__init__", _new_stream, optional=True)
        for name in ("ThreadIOStream", "AsyncThreadIOStream")
    ),
]
