"""Messages in the forms of OpenAI's and Anthropic's APIs, which many frameworks keep as their own."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from agentleak_adapters.kit.payloads import ALL, ECHO, OTHERS, SKIP, Spec, field_of
from agentleak_adapters.kit.prompts import SYSTEM, Dialect
from agentleak_runtime.events import USER

_MEDIA = frozenset("image image_url input_image input_audio audio video input_file file base64".split())
_ATTACHED = ("document", "search_result")  # in a user's message, but not typed by them
_SPEAKERS = {"user": USER, "system": SYSTEM, "developer": SYSTEM}
_BOOKKEEPING = """id type role name status index call_id item_id tool_call_id tool_use_id signature caller
encrypted_content cache_control provider_data extra_content namespace phase media_type is_error image_url
output_index content_index summary_index sequence_number server_label block_type tool_name""".split()


def said(value: Any) -> Spec:
    if isinstance(value, list | tuple):
        return dict.fromkeys(range(len(value)), said)
    kind = field_of(value, "type") or field_of(value, "block_type")
    return SKIP if isinstance(kind, str) and kind in _MEDIA else _FIELDS


_FIELDS = {
    OTHERS: said,
    **dict.fromkeys(_BOOKKEEPING, SKIP),
    **dict.fromkeys(("input", "arguments", "tool_kwargs", "variables"), ALL),
    "logprobs": ECHO,
}


def tool_called(call: Any) -> str:
    """A tool that the API itself defines, such as `shell`, has only a type."""
    named = field_of(call, "function") or field_of(call, "custom") or call
    return str(field_of(named, "name") or field_of(call, "type") or "tool").removesuffix("_call")


def sources(earlier_calls: Mapping[str, str], messages: Sequence[Any]) -> Iterator[str | None]:
    """`earlier_calls` has the tools by call id, of a history that the provider keeps."""
    tools: dict[Any, str] = dict(earlier_calls)
    for message in messages:
        role, kind = field_of(message, "role"), str(field_of(message, "type"))
        if role in ("tool", "function") or kind.endswith(("_output", "tool_result")):
            ids = (field_of(message, name) for name in ("call_id", "tool_call_id", "tool_use_id"))
            yield tools.get(next(filter(None, ids), None)) or field_of(message, "name") or "tool"
            continue
        for call in field_of(message, "tool_calls") or [message]:
            if call_id := field_of(call, "call_id") or field_of(call, "id"):
                tools[call_id] = tool_called(call)
        speaker = _SPEAKERS.get(role) if isinstance(role, str) else None
        yield kind if kind in _ATTACHED else speaker


PROVIDERS = Dialect(said, partial(sources, {}))
