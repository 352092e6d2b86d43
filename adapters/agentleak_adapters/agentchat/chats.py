"""A team's or an agent's run, and the messages that each agent is given for its turn.

Messages are judged as they are received, since a team broadcasts and only then is the recipient known.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from autogen_agentchat.agents import UserProxyAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import TextMessage
from autogen_core import SingleThreadedAgentRuntime
from autogen_core.models import FunctionExecutionResultMessage, SystemMessage, UserMessage

from agentleak_adapters.agentchat.extensions import marks_for_turn
from agentleak_adapters.agentchat.messages import TeamOutlet, judged, said
from agentleak_adapters.agentchat.patches import PATCHES
from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.payloads import Payloads, with_fields
from agentleak_adapters.kit.streams import Filter, StreamSteps, stream_hook
from agentleak_adapters.kit.tools import ToolUse
from agentleak_runtime.instrument import targets
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run, current_run, resumed
from agentleak_runtime.instrument.runs.starting import guarded_run
from agentleak_runtime.model.errors import CannotCheck
from agentleak_runtime.model.events import USER, Channel

Opened = AbstractContextManager[Run] | None

DISTRIBUTED = (
    "the agent runtime is not a SingleThreadedAgentRuntime, and runs its agents out of the guard's sight"
)

# By team id. An agent runtime that the application started itself does not inherit a run's context.
_TEAMS: dict[str, Run] = {}


@dataclass(slots=True, repr=False, eq=False)
class Chat:
    owner: Any
    given: set[str]
    """The ids of messages that were judged on their way in, and are meant for every agent."""
    is_turn: bool = False


def is_distributed(team: Any) -> bool:
    return hasattr(team, "_runtime") and not isinstance(team._runtime, SingleThreadedAgentRuntime)


def _is_member(around: object) -> bool:
    """Whether a team or an `AgentTool` is the caller. They judge what goes in and comes out themselves."""
    if isinstance(around, ToolUse):
        return around.channel is Channel.INTER_AGENT_MESSAGE
    return isinstance(around, Chat) and not around.is_turn


def _open(call: Call, is_turn: bool = False) -> Opened:
    run = current_run()
    around = run.marks[-1] if run and run.marks else None
    if isinstance(around, Chat) and around.owner is call.instance and around.is_turn == is_turn:
        return None  # one of its methods is calling its twin
    if not (runtimes := targets.runtimes_for(call.instance)) and not run:
        return None
    return guarded_run(runtimes, PATCHES, call.instance.name, is_part=_is_member(around))


@contextmanager
def _running(run: Run, call: Call, name: str) -> Iterator[Run]:
    """Judge the argument called `name`, and yield the run by which to judge the output."""
    owner, is_turn = call.instance, name == "messages"
    is_member = _is_member(run.marks[-1] if run.marks else None)
    chat = Chat(owner, _ids_given(run, owner, is_member=is_member), is_turn)
    if is_distributed(owner):
        raise CannotCheck(DISTRIBUTED)
    if run.opened:
        _relearn(run.newcomers, owner)
    if given := call.get(0, name):
        call.set(0, name, _admitted(run, chat, given, is_member=is_member))
    turn_marks = marks_for_turn(run, owner) if is_turn else ()
    with run.within(*turn_marks, chat) as inside, _noted_for_deliveries(owner, inside):
        yield run.newcomers if is_member else run


def _ids_given(run: Run, owner: Any, *, is_member: bool) -> set[str]:
    """Return the set that a new chat keeps as its `given`."""
    outer = run.innermost(Chat)
    if outer is None:
        return set()
    if is_member or outer.owner is owner:
        return outer.given
    # What a nested run is given is meant for all of its agents, and not for those of the team around it.
    return set(outer.given)


@contextmanager
def _noted_for_deliveries(owner: Any, run: Run) -> Iterator[None]:
    """Let `_open_delivery` find a team's run while it lasts."""
    team_id: str = getattr(owner, "_team_id", "")
    is_noted = team_id and _TEAMS.setdefault(team_id, run) is run  # a busy team refuses a second run
    try:
        yield
    finally:
        if is_noted:
            del _TEAMS[team_id]


def _admitted(run: Run, chat: Chat, given: Any, *, is_member: bool) -> Any:
    """Return the task or the messages, as the team or agent may have them."""
    if isinstance(given, str):
        given = TextMessage(content=given, source=USER)  # only a message has an id
    is_a_list = isinstance(given, list | tuple)
    messages = list(given) if is_a_list else [given]
    input_run = run.newcomers if is_member else run
    if input_run.sessions:
        messages = [_checked_input(input_run, chat, each, is_for_all=not is_member) for each in messages]
    if chat.is_turn and is_member and not isinstance(chat.owner, UserProxyAgent):
        messages = [_received(run.without(run.opened), chat, each) for each in messages]
    return messages if is_a_list else messages[0]


def _checked_input(run: Run, chat: Chat, message: Any, *, is_for_all: bool) -> Any:
    if getattr(message, "id", None) in chat.given:
        return message
    if is_for_all and hasattr(message, "id"):
        chat.given.add(message.id)
    if Payloads(message, {"context": said, "results": said}).items or getattr(message, "models_usage", None):
        # An agent wrote it, so it must not get the trust of what the user typed.
        run.learn(Payloads(message, said).content, "history")
        as_history = partial(run.newcomers.check, Channel.TOOL_RESPONSE, source="history", target=run.agent)
        message, run = judged(message, as_history), run.without(run.opened)
    return judged(message, Edge(run).check_input)


def _received(run: Run, chat: Chat, message: Any) -> Any:
    if message.id in chat.given or message.source in (USER, run.agent):
        return message
    return judged(
        message, partial(run.check, Channel.INTER_AGENT_MESSAGE, source=message.source, target=run.agent)
    )


def _relearn(run: Run, member: Any) -> None:
    """Agents remember earlier runs, and states that were loaded into them. A new session does not."""
    for participant in getattr(member, "_participants", ()):
        _relearn(run, participant)
    # `get_messages()` may show only the latest, while an undelivered message repeats an earlier value.
    for message in getattr(getattr(member, "_model_context", None), "_messages", ()):
        if isinstance(message, FunctionExecutionResultMessage):
            for result in message.content:
                run.learn(result.content, result.name)
        elif isinstance(message, UserMessage) and message.source == USER:
            run.learn(Payloads(message, said).content, USER, Channel.USER_INPUT)
        elif isinstance(message, SystemMessage):
            run.learn(message.content, "memory")


def _result(run: Run, call: Call, name: str) -> Steps:
    with _running(run, call, name) as output_run:
        result = yield
        if isinstance(call.instance, UserProxyAgent) and isinstance(result, Response):
            return _Typed(run).feed(result)[0]
    return TeamOutlet(output_run).result(result) if output_run.sessions else result


def _stream(run: Run, call: Call, name: str) -> StreamSteps:
    with _running(run, call, name) as output_run:
        outlet: Filter | None = None
        if isinstance(call.instance, UserProxyAgent) and name == "messages":
            outlet = _Typed(run)
        elif output_run.sessions:
            outlet = TeamOutlet(output_run)
        yield outlet
    return None


class _Typed:
    """What a `UserProxyAgent` says is the user's input."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def feed(self, item: Any) -> list[Any]:
        if not isinstance(item, Response):
            return [item]
        message = judged(
            item.chat_message, partial(self._run.check, Channel.USER_INPUT, source=USER, target="team")
        )
        if chat := self._run.innermost(Chat):
            chat.given.add(message.id)
        return [with_fields(item, {"chat_message": message})]

    def close(self) -> list[Any]:
        return []


def _open_delivery(call: Call) -> Opened:
    envelope = call.get(0, "message_envelope")
    team_ids = (
        getattr(getattr(envelope, "topic_id", None), "source", None),
        *(getattr(getattr(envelope, end, None), "key", None) for end in ("recipient", "sender")),
    )
    run = next((_TEAMS[team_id] for team_id in team_ids if team_id in _TEAMS), None)
    return resumed(run) if run and run is not current_run() else None


def _deliver(run: Run, call: Call) -> Steps:
    return (yield)


_AGENT = "autogen_agentchat.agents:BaseChatAgent"
_TEAM = "autogen_agentchat.teams:BaseGroupChat"
_OPEN_TURN = partial(_open, is_turn=True)

HOOKS = [
    *(
        Hook(f"{owner}.{name}", wrapper, subclasses=True)
        for owner in (_AGENT, _TEAM)
        for name, wrapper in (
            ("run", hook(partial(_result, name="task"), _open, is_async=True)),
            ("run_stream", stream_hook(partial(_stream, name="task"), _open, is_async=True)),
        )
    ),
    Hook(
        f"{_AGENT}.on_messages",
        hook(partial(_result, name="messages"), _OPEN_TURN, is_async=True),
        subclasses=True,
    ),
    Hook(
        f"{_AGENT}.on_messages_stream",
        stream_hook(partial(_stream, name="messages"), _OPEN_TURN, is_async=True),
        subclasses=True,
    ),
    # The runtime has no public place between taking a message off its queue and handling it.
    *(
        Hook(
            f"autogen_core:SingleThreadedAgentRuntime._process_{kind}",
            hook(_deliver, _open_delivery, is_async=True),
        )
        for kind in ("send", "publish", "response")
    ),
]
