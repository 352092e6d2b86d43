"""Messages between agents. Tool calls, code and their results travel as messages too."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from autogen import GroupChatManager, UserProxyAgent

from agentleak_adapters.kit.hooks import Call, Steps, hook, outermost
from agentleak_adapters.kit.payloads import ALL, SKIP, Check, Payloads, Spec, field_of, texts_in
from agentleak_adapters.kit.providers.messages import message_spec
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import USER, Channel

AGENT = "autogen.agentchat.conversable_agent:ConversableAgent"

# Signed thinking must go back unchanged. A Responses client's own calls are judged when it makes them.
_PASSED_ON = ("thinking", "redacted_thinking", "shell_call", "apply_patch_call")


def _content(block: Any) -> Spec:
    if isinstance(block, list):
        return dict.fromkeys(range(len(block)), _content)
    return SKIP if field_of(block, "type") in _PASSED_ON else message_spec(block)


TEXT = {"content": _content, "context": ALL}
MESSAGE = TEXT | {
    "tool_calls": {"function": {"arguments": ALL}},
    "function_call": {"arguments": ALL},
    "tool_responses": TEXT,
}
WHOLE_MESSAGE = MESSAGE | {"content": message_spec}
"""For a copy that no model or client reads again, such as a log's."""
_END = "TERMINATE"
_CARRYOVER = "\nContext: \n"


@dataclass(slots=True, repr=False, eq=False)
class Chat:
    """What the messages of one conversation do not say about themselves."""

    edge: Edge
    """Where its input and its result are judged."""
    awaits_input: bool = False
    opens_with_documents: bool = False
    """Its first message was built by a retrieval agent, whose question and documents have been judged."""
    is_first: bool = True
    """No other chat has run before it, whose summary its first message could carry."""
    given: set[str] = field(default_factory=set)
    """Texts that the user typed, which are meant for every agent."""
    shown: set[str] = field(default_factory=set)
    """Texts that have been judged on their way to the user."""
    askers: dict[str, str] = field(default_factory=dict)
    """Who gets each result unjudged: by the id of a tool call, or by the text of code's output."""
    last_asker: str = ""
    ran_code: bool = False


def text_of(message: Any) -> str:
    return str(message.get("content") or "") if isinstance(message, dict) else str(message)


def judged(message: Any, check: Check, spec: Spec = MESSAGE) -> Any:
    decision = Payloads(message, spec).judged(check)
    if decision.action is not Action.BLOCK or _END not in text_of(message):
        return decision.content
    ended = f"{decision.reason} {_END}"  # or the chat would go on until its limit of replies
    return decision.content | {"content": ended} if isinstance(message, dict) else ended


def is_the_user(agent: Any) -> bool:
    return isinstance(agent, UserProxyAgent) and not agent.llm_config


def _calls(message: Any) -> list[dict[str, Any]]:
    if not isinstance(message, dict):
        return []
    return list(
        message.get("tool_calls")
        or ([{"function": message["function_call"]}] if message.get("function_call") else [])
    )


def _is_result_for(chat: Chat, message: Any, recipient: str) -> bool:
    if isinstance(message, dict) and message.get("role") in ("tool", "function"):
        results = message.get("tool_responses") or [message]
        return all(
            chat.askers.get(result.get("tool_call_id"), chat.last_asker) == recipient for result in results
        )
    return chat.askers.get(text_of(message)) == recipient


def _before_send(run: Run, call: Call) -> Steps:
    message, chat = (yield), run.innermost(Chat)
    sender, recipient = call.instance, call.get(1, "recipient")
    if chat is None or message is None:
        return message
    is_relayed = isinstance(sender, GroupChatManager)
    author = message.get("name", sender.name) if is_relayed and isinstance(message, dict) else sender.name
    if chat.awaits_input:
        chat.awaits_input = False
        message = _checked_input(chat, message)
    if not is_relayed:
        _note_asker(chat, message, author)
    if not _needs_a_check(chat, message, recipient):
        return message
    message = _checked_for(run, recipient, message, author)
    if is_the_user(recipient):
        chat.shown.add(text_of(message))
    return message


def _note_asker(chat: Chat, message: Any, author: str) -> None:
    """Remember who made the message's tool calls, and so may have their results."""
    if calls := _calls(message):
        chat.last_asker = author
        chat.askers.update((each["id"], author) for each in calls if "id" in each)


def _needs_a_check(chat: Chat, message: Any, recipient: Any) -> bool:
    # A manager only relays, and each copy that it sends is judged for its own recipient.
    if isinstance(recipient, GroupChatManager) or _is_result_for(chat, message, recipient.name):
        return False
    if _calls(message):
        return True
    return text_of(message) not in chat.given and not _will_run_code(recipient, message)


def _checked_for(run: Run, recipient: Any, message: Any, author: str) -> Any:
    """Return the message as the recipient may have it."""
    if is_the_user(recipient) and run.invocation.caller == USER:
        check = partial(run.check, Channel.FINAL_OUTPUT, source=author, target=USER)
    else:
        check = partial(run.check, Channel.INTER_AGENT_MESSAGE, source=author, target=recipient.name)
    # Calls that the recipient will make are judged when it does.
    calls, functions = _calls(message), getattr(recipient, "function_map", ())
    makes_the_calls = calls and all(each["function"]["name"] in functions for each in calls)
    return judged(message, check, TEXT if makes_the_calls else MESSAGE)


def _checked_input(chat: Chat, message: Any) -> Any:
    if not chat.is_first:
        _learn_with_carryover(chat.edge.run, message)
        return message
    if not chat.opens_with_documents:
        message = judged(message, chat.edge.check_input)
    chat.given.add(text_of(message))
    return message


def _learn_with_carryover(run: Run, message: Any) -> None:
    """The summaries of earlier chats follow the application's own text. A model wrote those."""
    typed, _, summaries = "\n".join(texts_in(Payloads(message, MESSAGE).items)).partition(_CARRYOVER)
    run.learn(typed, USER, Channel.USER_INPUT)
    run.learn(summaries, "history")


def _will_run_code(recipient: Any, message: Any) -> bool:
    """An executor with no model and no replies of the application's only runs the code in a message."""
    runs_code = getattr(recipient, "_code_execution_config", False) is not False
    if not runs_code or recipient.llm_config or "```" not in text_of(message):
        return False
    readers = [reply["reply_func"] for reply in recipient._reply_func_list]
    readers += [type(recipient), *(each for hooks in recipient.hook_lists.values() for each in hooks)]
    return all(getattr(reader, "__module__", "").startswith("autogen.") for reader in readers)


def _typed(run: Run, call: Call) -> Steps:
    text = yield
    if text and (chat := run.innermost(Chat)):
        chat.given.add(text := run.value(run.check(Channel.USER_INPUT, text, USER, run.agent), text))
    return text


HOOKS = [
    # The public hook is per agent, and a chat makes agents of its own. This runs after all such hooks.
    Hook(f"{AGENT}._process_message_before_send", hook(_before_send)),
    *(
        Hook(f"{AGENT}.{name}", hook(_typed, outermost("input")), subclasses=True)
        for name in ("get_human_input", "a_get_human_input")
    ),
]
