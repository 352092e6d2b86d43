"""Which earlier run a run continues."""

from typing import Any

from agents import (
    RunState,
)

from agentleak_adapters.kit.hooks import Call
from agentleak_adapters.kit.turns import Continuing, conversation_of
from agentleak_runtime.runs import Conversation

_UNKNOWN_HISTORY = (
    "previous_response_id names a run that this process does not know, so its values are not recognised. "
    "Use `with runtime.session(id):`, and across processes a store."
)


def conversation_for(call: Call) -> str | Conversation | None:
    given = call.kwargs
    if named := getattr(given.get("session"), "session_id", None) or given.get("conversation_id"):
        return str(named)
    if isinstance(state := call.get(1, "input"), RunState):
        return conversation_of(state)
    return Continuing(key, warning=_UNKNOWN_HISTORY) if (key := given.get("previous_response_id")) else None


def to_state(wrapped: Any, result: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    conversation_of(state := wrapped(*args, **kwargs), conversation_of(result))
    return state
