"""Finds a prompt's instructions: the texts that the application wrote, such as the system prompt."""

from collections.abc import Iterable, Iterator
from typing import Any

SYSTEM_ROLES = ("system", "developer")

# The keys under which a request has its instructions, and those under which it has its messages.
_INSTRUCTION_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_MESSAGE_KEYS = ("messages", "input", "contents")
# LlamaIndex, ADK and Deep Agents put recalled memory in the system prompt, between these tags.
_MEMORY_TAGS = ("memory", "PAST_CONVERSATIONS", "agent_memory")


def as_instructions(texts: Iterable[object]) -> tuple[str, ...]:
    """Return the distinct texts, without the memory that a framework has added. Skip what is not text."""
    own = (_without_memory(text) for text in texts if isinstance(text, str))
    return tuple(dict.fromkeys(text for text in own if text))


def instructions_in(prompt: Any) -> tuple[str, ...]:
    """Return the instructions of a request or its messages, in the form of OpenAI, Anthropic or Gemini.

    Only the outermost messages are looked at, so a tool's result cannot pose as a system message.
    """
    return as_instructions(text for content in _system_contents(prompt) for text in _texts(content))


def _without_memory(text: str) -> str:
    for tag in _MEMORY_TAGS:
        before, _, rest = text.partition(f"<{tag}>")
        # The memory may hold a closing tag of its own, so the last one counts.
        _, closing, after = rest.rpartition(f"</{tag}>")
        if closing:
            text = f"{before}\n{after}"
    return text


def _system_contents(prompt: Any) -> Iterator[Any]:
    messages = prompt if isinstance(prompt, list | tuple) else [prompt]
    if isinstance(prompt, dict) and "role" not in prompt:
        for holder in (prompt, prompt.get("config")):
            if isinstance(holder, dict):
                yield from (holder.get(key) for key in _INSTRUCTION_KEYS)
        messages = next((prompt[key] for key in _MESSAGE_KEYS if isinstance(prompt.get(key), list)), [])
    for message in messages:
        if isinstance(message, dict) and message.get("role") in SYSTEM_ROLES:
            yield message.get("content") or message.get("parts")


def _texts(content: Any) -> Iterator[object]:
    """Yield the text of a message's content, or of each of its blocks."""
    if isinstance(content, dict):
        content = content.get("parts", content)
    for block in content if isinstance(content, list | tuple) else [content]:
        yield block.get("text") if isinstance(block, dict) else block
