"""What a request tells the provider."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from pydantic import BaseModel

from agentleak_adapters.clients.replies import Api, Json
from agentleak_adapters.kit.payloads import ALL, OTHERS, SKIP, Payloads, Spec, field_of, with_fields
from agentleak_adapters.kit.prompts import checked_prompt
from agentleak_adapters.kit.provider_messages import said
from agentleak_runtime.runs import Run

_TOLD = ("system", "instructions", "prompt", "suffix", "prediction", "input", "items", "query")
_SCHEMAS = ("tools", "functions", "response_format", "text", "output_config")
_WORDS = ("description", "server_description", "enum", "const", "default", "examples", "input_examples")


def listed(body: Json, api: Api | None) -> Json:
    """The clients take any iterable, which may be one that can be read only once."""
    keys = {*_TOLD, *_SCHEMAS, api.history if api else ""}
    return {key: list(value) if key in keys and _is_many(value) else value for key, value in body.items()}


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | BaseModel)


def checked(run: Run, body: Json, api: Api | None) -> Json:
    """All of it is one crossing. Each message, name and description is refused by itself."""
    told = {key: body[key] for key in (*_TOLD, api.history if api else "") if body.get(key)}
    if not told and body.keys().isdisjoint(_SCHEMAS):
        return body
    lists = {key: value if isinstance(value, list) else [value] for key, value in told.items()}
    messages = [message for each in lists.values() for message in each]
    names = [name for name in map(_speaker, messages) if name]
    schemas = Payloads(body, dict.fromkeys(_SCHEMAS, _schema))
    prompt = [*schemas.items, *names, *messages]
    safe = iter(checked_prompt(run, prompt, api.said if api else said, body.get("tools")))
    words = [*islice(safe, len(schemas.items))]
    body = dict(schemas.holding(words[0] if len(words) == 1 else words))
    withheld = {name for name in names if next(safe) != name}
    for key, each in lists.items():
        own = [_unnamed(m) if _speaker(m) in withheld else m for m in islice(safe, len(each))]
        body[key] = own if isinstance(told[key], list) else own[0]
    return body


def _speaker(message: Any) -> str | None:
    """In a tool's result, `name` is the tool's."""
    is_a_person = field_of(message, "role") in ("user", "assistant", "system", "developer")
    name = field_of(message, "name") if is_a_person else None
    return name if isinstance(name, str) else None


def _unnamed(message: Any) -> Any:
    """A name is optional, and providers reject one that is a placeholder or a refusal."""
    if isinstance(message, Mapping):
        return {key: value for key, value in message.items() if key != "name"}
    return with_fields(message, {"name": None})


def _schema(value: Any) -> Spec:
    """Its words, and not the names and types that the application's code depends on."""
    if isinstance(value, list | tuple):
        return dict.fromkeys(range(len(value)), _schema)
    if not isinstance(value, Mapping | BaseModel):
        return SKIP
    return {OTHERS: _schema, "properties": {OTHERS: _schema}, **dict.fromkeys(_WORDS, _texts)}


def _texts(value: Any) -> Spec:
    if isinstance(value, list | tuple):
        return dict.fromkeys(range(len(value)), _texts)
    if isinstance(value, Mapping):
        return {OTHERS: _texts}
    return ALL if isinstance(value, str) else SKIP
