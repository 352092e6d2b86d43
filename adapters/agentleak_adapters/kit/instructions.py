"""Finds the instructions among a framework's messages: the texts that the application wrote."""

from collections.abc import Iterable
from typing import Any

from agentleak_adapters.kit.payloads import Payloads, Spec, field_of
from agentleak_runtime.model.instructions import SYSTEM_ROLES, as_instructions


def system_messages(messages: Iterable[Any]) -> list[Any]:
    """Return the messages whose `role` is system or developer."""
    return [message for message in messages if field_of(message, "role") in SYSTEM_ROLES]


def instructions_of(messages: Iterable[Any], spec: Spec) -> tuple[str, ...]:
    """Return the texts in messages that the application wrote. `spec` describes one message."""
    return as_instructions(item for message in messages for item in Payloads(message, spec).items)
