"""Checks lists of messages: a run's input, a history that agents share, and a model's prompt."""

from collections import UserString
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from agentleak_adapters.kit.hooks import outermost
from agentleak_adapters.kit.instructions import instructions_of, system_messages
from agentleak_adapters.kit.payloads import Check, Payloads, Spec, field_of
from agentleak_adapters.kit.providers.hosted import hosted_tools
from agentleak_adapters.kit.schemas import names_of
from agentleak_adapters.kit.starts import RunMark
from agentleak_adapters.kit.tools import parse_if_json
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.instrument.runs.side_crossings import note_offered_tools
from agentleak_runtime.model.decisions import Action, Decision
from agentleak_runtime.model.events import MODEL, USER, Channel

SYSTEM = "(system)"
"""The source of a system message. The brackets keep it apart from the name of any tool."""
HISTORY = "history"
"""Stands for the author of an earlier message, if that is not known."""
OUTERMOST_PROMPT = outermost("prompt", of_any_object=True)
"""The opener for a model's methods. They call each other and those of wrapped models, for one prompt."""

_NOT_A_TOOL = (USER, SYSTEM, None)
_AUTHORS = "authors of messages"
"""The table in a session's notes that has the author of each message, by the hash of its `repr`."""


@dataclass(frozen=True, slots=True)
class Dialect:
    """Says how to read one framework's messages."""

    said: Spec
    """The spec of one message."""
    sources: Callable[[Sequence[Any]], Iterable[str | None]]
    """Returns each message's source: `USER`, `SYSTEM`, the tool whose result it is, or None for a model."""

    def read(self, messages: Sequence[Any]) -> list[tuple[Any, str | None]]:
        """Return each message with its source."""
        return list(zip(messages, self.sources(messages), strict=True))


# A run's input.


def checked_input_messages(
    run: Run, messages: Sequence[Any], dialect: Dialect, crosses: Callable[[str], bool] | None = None
) -> list[Any]:
    """Check the messages that are a run's input, and return them as the run may have them.

    The user's messages are checked as input, and the sessions learn from the system's messages and the tools'
    results. In a nested run, every message is checked as input. Otherwise the list may begin with earlier
    turns, and only the messages after the model's last one are recorded.

    Pass `crosses` if the application's own loop has called the tools and written the history. It takes a
    tool's name, and returns whether no hook has seen that tool's results. Those are then checked here.
    """
    with_sources = dialect.read(messages)
    is_nested = len(run.sessions) > len(run.opened)
    first_new = 0 if is_nested else _position_after_last_reply(with_sources)
    checked = []
    for position, (message, source) in enumerate(with_sources):
        payloads = Payloads(message, dialect.said)
        is_new = position >= first_new
        is_a_result = source not in _NOT_A_TOOL
        # The model's own messages are checked too. The application got them with real values in place of
        # pseudonyms, and those values must not go back to the model.
        if crosses and (source is None or (is_a_result and crosses(source))):
            check = partial(run.check, Channel.TOOL_RESPONSE, source=source or HISTORY, target=run.agent)
            message = payloads.judged(partial(check, recorded=is_new)).content
        elif is_a_result:
            run.newcomers.learn(payloads.content, str(source))
        elif source == SYSTEM:
            run.newcomers.learn_instructions(instructions_of([message], dialect.said))
        if is_nested or source == USER:
            message = payloads.judged(partial(Edge(run).check_input, recorded=is_new)).content
        checked.append(message)
    return checked


def _position_after_last_reply(with_sources: Sequence[tuple[Any, str | None]]) -> int:
    replies = [position for position, (_, source) in enumerate(with_sources) if source is None]
    return replies[-1] + 1 if replies else 0


def learn_from_history(run: Run, messages: Sequence[Any], dialect: Dialect) -> None:
    """Teach the sessions that start with this run from a history that the framework has kept.

    They learn the values in the system's and the user's messages and the tools' results, each with its
    source. Only the first call in a run does anything.
    """
    if not run.opened:
        return
    this_call = object()
    if (
        run.invocation.held.setdefault(learn_from_history, this_call) is not this_call
    ):  # one step, as threads may race
        return
    for message, source in dialect.read(messages):
        if source == SYSTEM:
            run.newcomers.learn_instructions(instructions_of([message], dialect.said))
        elif source:
            channel = Channel.USER_INPUT if source == USER else Channel.TOOL_RESPONSE
            run.newcomers.learn(Payloads(message, dialect.said).content, source, channel)


# Messages between agents.


def received(run: Run, author: str, message: Any, spec: Spec) -> Any:
    """Check a message that another agent wrote, and return it as the acting agent may have it.

    The message comes again in each later prompt. It is judged once in a run, and the decision is reused.
    """
    payloads = Payloads(message, spec)
    held = run.invocation.held
    key = (received, run.agent, author, repr(payloads.items))

    def check_once(content: Any) -> Decision:
        if key not in held:
            held[key] = run.check(Channel.INTER_AGENT_MESSAGE, content, author, run.agent)
        decision: Decision = held[key]
        return decision

    return payloads.judged(check_once).content


def _recipient_of_handoff(message: Any) -> str | None:
    """Return the agent that a hand-off names. In the Agents SDK's form, it is the result of a tool."""
    output = field_of(message, "output")
    if not (isinstance(output, str) and output.startswith('{"assistant":')):
        return None
    handoff = parse_if_json(output)
    return str(handoff["assistant"]) if isinstance(handoff, dict) else None


def checked_shared_history(
    run: Run,
    messages: Sequence[Any],
    dialect: Dialect,
    own_tools: Container[str] | None = None,
    handed_to: Callable[[Any], str | None] = _recipient_of_handoff,
) -> list[Any]:
    """Return a history that several agents share, with the other agents' messages checked by `received`.

    Call it as each agent's turn begins. It is for frameworks whose messages do not name their author: a new
    message is taken to be by the agent that had the last turn.

    The messages from before the run are taken to be the first agent's own. If they may be another agent's,
    pass the names of the acting agent's tools as `own_tools`. An earlier message whose author the session has
    not noted is then its own only if it is a result of one of those tools, and comes after the conversation
    was handed to it. `handed_to` returns the agent to which a message hands the conversation, if any.
    """
    learn_from_history(run, messages, dialect)
    started = run.innermost(RunMark) or RunMark(owner=None, is_relayed=False)
    last_speaker = started.last_speaker
    started.last_speaker = run.agent
    with_sources = dialect.read(messages)
    authors = run.invocation.senders
    noted_authors: dict[int, str] = run.opened[0].notes.setdefault(_AUTHORS, {}) if run.opened else {}
    first_own = 0
    if not last_speaker and own_tools is not None:
        first_own = _position_of_takeover(run.agent, with_sources, handed_to)

    def author_of_new(key: str, position: int, source: str | None) -> str:
        if last_speaker:
            noted_authors[hash(key)] = last_speaker
            return last_speaker
        if own_tools is None:
            return run.agent
        is_own = position >= first_own and (source or "") in own_tools
        return noted_authors.get(hash(key), run.agent if is_own else HISTORY)

    checked = []
    for position, (message, source) in enumerate(with_sources):
        if source not in (USER, SYSTEM):
            key = repr(message)
            if key not in authors:
                authors[key] = author_of_new(key, position, source)
            if authors[key] != run.agent:
                message = received(run, authors[key], message, dialect.said)
        checked.append(message)
    return checked


def _position_of_takeover(
    agent: str, with_sources: Sequence[tuple[Any, str | None]], handed_to: Callable[[Any], str | None]
) -> int:
    """Return the position from which the history is this agent's, or the history's length if none of it is.

    That is the first reply after the last hand-off. The results before that reply answer the sender's calls.
    """
    end = len(with_sources)
    for position in reversed(range(end)):
        recipient = handed_to(with_sources[position][0])
        if not recipient:
            continue
        if recipient != agent:
            return end
        replies = (later for later in range(position + 1, end) if with_sources[later][1] is None)
        return next(replies, end)
    return 0


# A model's prompt.


def checked_prompt(
    run: Run,
    messages: Any,
    spec: Spec,
    tools: Any = (),
    hosted: Iterable[str] = (),
    instructions: Iterable[Any] | None = None,
) -> Any:
    """Check a prompt, and return what may be sent to the model.

    `messages` is a sequence, for which a list is returned, or a single message. `spec` describes one message.
    A blocked message gets the refusal as its text, and the others are sent. If the prompt is blocked even
    then, or cannot be checked, this raises `LeakBlocked`.

    `tools` are the tools that the model is offered. `hosted` names those that the provider runs by itself,
    and is needed only if `tools` does not show them in a provider's own form.

    `instructions` are the messages or texts that the application wrote. By default, they are the messages
    whose `role` is system or developer. The session trusts the addresses in them.
    """
    if isinstance(messages, str | bytes | bytearray | UserString) or not isinstance(messages, Sequence):
        return checked_prompt(run, [messages], spec, tools, hosted, instructions)[0]
    note_offered_tools(run, names_of(tools))
    hosted = (*hosted_tools(tools), *hosted)
    written = instructions_of(system_messages(messages) if instructions is None else instructions, spec)
    check = prompt_check(run, hosted, written)
    decision = _judge_prompt(list(messages), spec, check)
    if decision.action is not Action.BLOCK:
        return decision.content
    # The block has been recorded. Find the messages that caused it, by checking each one alone.
    check_again = partial(check, recorded=False)
    checked = [_judge_prompt(message, spec, check_again).content for message in messages]
    if decision.error or _judge_prompt(checked, spec, check_again).action is Action.BLOCK:
        raise run.stop(decision)
    return checked


def prompt_check(run: Run, hosted: tuple[str, ...], instructions: tuple[str, ...]) -> Callable[..., Decision]:
    """Return the check of a prompt's payloads, for an adapter that deals with a block by itself."""
    return partial(
        run.check,
        Channel.MODEL_INPUT,
        source=run.agent,
        target=MODEL,
        hosted_tools=hosted,
        instructions=instructions,
    )


def _judge_prompt(messages: Any, spec: Spec, check: Check) -> Decision:
    return Payloads(messages, spec).judged(check, as_list=True)
