"""What a request tells the provider."""

from collections.abc import Iterable, Mapping
from io import IOBase
from itertools import islice
from typing import Any

from pydantic import BaseModel

from agentleak_adapters.clients.apis.replies import Api, Json
from agentleak_adapters.kit.instructions import system_messages
from agentleak_adapters.kit.payloads import ALL, OTHERS, SKIP, Payloads, Spec, field_of, with_fields
from agentleak_adapters.kit.prompts import checked_prompt
from agentleak_adapters.kit.providers.hosted import hosted_in_request
from agentleak_adapters.kit.providers.messages import message_spec
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.events import MODEL, Channel
from agentleak_runtime.sessions.runtime import RuntimeCore

_TOLD = ("system", "instructions", "prompt", "suffix", "prediction", "input", "items")
_SCHEMAS = ("tools", "functions", "response_format", "text", "output_config")
_WORDS = ("description", "server_description", "enum", "const", "default", "examples", "input_examples")
# The provider gets these, and its model does not. An id is of no use once it is a placeholder.
_USER_IDS = ("user", "safety_identifier", "prompt_cache_key")
_LABELS = ("metadata", "attributes", "filters")


def listed(body: Json) -> Json:
    """The clients take any iterable, which may be one that can be read only once."""
    return {key: list(value) if _is_many(value) else value for key, value in body.items()}


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | BaseModel | IOBase)


def history_of(body: Json, api: Api | None) -> list[Any]:
    """The request's messages. A text by itself is the user's."""
    given = body.get(api.history) if api else None
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given or ())


def guards_prompts(runtime: RuntimeCore) -> bool:
    """Whether its policy keeps anything from the provider."""
    return any(Channel.MODEL_INPUT in guard.channels for guard in runtime.keeper.guards)


def checked(run: Run, body: Json, api: Api | None, fields: Iterable[str] = _TOLD) -> Json:
    """`fields` are those that have content, beside the API's messages."""
    own = (*_USER_IDS, *_LABELS, *(key for key in _SCHEMAS if not isinstance(body.get(key), str)))
    told = {
        key: body[key] for key in (*fields, api.history if api else "") if body.get(key) and key not in own
    }
    if told or not body.keys().isdisjoint(_SCHEMAS):
        body = _with_prompt_checked(run, body, told, api.said if api else message_spec)
    # Reading an id first would give it another origin than the user, who may type it later.
    is_guarded = any(guards_prompts(session.runtime) for session in run.sessions)
    return _with_labels_checked(run, body) if is_guarded else body


def _with_labels_checked(run: Run, body: Json) -> Json:
    """They are never refused, since a search without its filters would find too much."""
    if not (labels := {key: body[key] for key in (*_USER_IDS, *_LABELS) if body.get(key)}):
        return body
    if (decision := run.redact(Channel.MODEL_INPUT, labels, MODEL)).error and run.enforcing:
        raise run.stop(decision)
    withheld = [key for key in _USER_IDS if decision.content.get(key) != labels.get(key)]
    return {key: value for key, value in (body | decision.content).items() if key not in withheld}


def _with_prompt_checked(run: Run, body: Json, told: Json, spec: Spec) -> Json:
    """All of it is one crossing. Each message, name and description is refused by itself."""
    lists = {key: value if isinstance(value, list) else [value] for key, value in told.items()}
    messages = [message for each in lists.values() for message in each]
    names = [name for name in map(_speaker, messages) if name]
    schemas = Payloads(body, dict.fromkeys(_SCHEMAS, _schema))
    prompt = [*schemas.items, *names, *messages]
    instructions = [*lists.get("system", ()), *lists.get("instructions", ()), *system_messages(messages)]
    safe = iter(checked_prompt(run, prompt, spec, body.get("tools"), hosted_in_request(body), instructions))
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
