"""What a session has learned, as entries of JSON from which another process learns the same.

Version 1 has these. Each is a list that starts with its kind.

    ["subject", subject]
    ["value", folded text, type, cues, by shape alone, by policy, is declared, value]
    ["token", body, the type that it shows, text, scalar, value]
    ["guard", the guard's class, a change in its own form]
    ["file", where it is kept, its path, the call's other arguments, what was read or null]
    ["source", voice, tool, its profile or null, what it was asked, texts, their paths]
    ["lost source"]
    ["queries", a change to the pending queries or the schemas, as `Queries.apply` describes it]
    ["full"]
    ["incomplete"]
    ["erased", a random mark]

A value is [type, origin, origin's channel, is declared, is public, text, scalar]. A scalar is
[kind, text], or null. "full" says that the session's vault has overflowed, and "incomplete" that the store
has lost an earlier log of the session. A path starts with the number of steps that it shares with the one
before it, and goes on with its other steps. A reader skips a kind that it does not know.
"""

import datetime
import json
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from agentleak_runtime.content.walker import Path as LeafPath
from agentleak_runtime.detection import VAULT, Candidate, Origin, Source, Value, Voice
from agentleak_runtime.engine.files.tools import File
from agentleak_runtime.engine.keeper import StateKeeper
from agentleak_runtime.engine.state import State
from agentleak_runtime.engine.store import ANOTHER_SUBJECT, AnotherSubject
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import ToolProfile
from agentleak_runtime.stores.replicas import replica_of

INCOMPLETE = '["incomplete"]'
_FULL = '["full"]'
# The text of a longer file is not shared, so another process must read it again before it writes it back.
_LONGEST_FILE = 64 * 1024
# By its stored name, each kind of scalar has its class and the function that parses its text.
_SCALARS: dict[str, tuple[type, Callable[[str], Any]]] = {
    "int": (int, int),
    "float": (float, float),
    "decimal": (Decimal, Decimal),
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "uuid": (UUID, UUID),
    "path": (PurePath, Path),
}


def take_new(state: State) -> list[str]:
    """Return the entries for what the session has learned since the last call. Hold the session's lock."""
    new = [
        _value_entry(candidate, is_declared, value)
        for candidate, is_declared, value in state.knowledge.unshared or ()
    ]
    new += [_token_entry(state, body) for body in state.pseudonyms.unshared or ()]
    new += [_file_entry(file, text) for file, text in state.files.unshared or ()]
    new += [_source_entry(state, source) for source in state.knowledge.sources.unshared or ()]
    new += [_entry("queries", change) for change in state.knowledge.sources.queries.unshared or ()]
    _start_collecting(state)
    if state.knowledge.is_full and _FULL not in (
        *replica_of(state).logged_entries,
        *replica_of(state).queued_entries,
    ):
        new.append(_FULL)
    for guard, own in state.replicated:
        new += [_entry("guard", type(guard).__name__, change) for change in guard.take_changes(own)]
    return new


def replay(keeper: StateKeeper, state: State, entries: list[str]) -> None:
    """Learn what the entries say. Hold the session's lock, and call `take_new` first."""
    keeper.configure(state, None, check_subject(state, entries))
    _stop_collecting(state)
    for kind, *fields in map(json.loads, entries):
        if kind == "value":
            _replay_value(keeper, state, fields)
        elif kind == "token":
            _replay_token(keeper, state, fields)
        elif kind == "file":
            _replay_file(state, fields)
        elif kind == "source":
            _replay_source(state, fields)
        elif kind == "lost source":
            state.knowledge.sources.note_loss()
        elif kind == "queries":
            state.knowledge.sources.queries.apply(fields[0])
        elif kind == "guard" and fields[0] == "UntrustedGuard":
            state.knowledge.sources.add(_source_of_a_destination(*fields[1]))
        elif kind == "guard":
            _replay_guard(state, fields)
        elif kind == "full":
            state.knowledge.is_full = True
    for guard, own in state.replicated:
        guard.after_replay(state.knowledge.vault.values, own)
    _start_collecting(state)


def check_subject(state: State, entries: list[str]) -> str | None:
    """Return the subject that the state or the entries name. Raise if they name more than one."""
    subjects = {json.loads(entry)[1] for entry in entries if entry.startswith('["subject",')}
    subjects = (subjects | {state.subject}) - {None}
    if len(subjects) > 1:
        raise AnotherSubject(ANOTHER_SUBJECT)
    return next(iter(subjects), None)


def subject_entry(subject: str) -> str:
    return _entry("subject", subject)


def erased_entry(mark: str) -> str:
    return _entry("erased", mark)


def is_erased(entry: str) -> bool:
    return entry.startswith('["erased",')


def _entry(*fields: Any) -> str:
    return json.dumps(fields, separators=(",", ":"))


def _start_collecting(state: State) -> None:
    state.knowledge.unshared, state.pseudonyms.unshared, state.files.unshared = [], [], []
    state.knowledge.sources.unshared, state.knowledge.sources.queries.unshared = [], []


def _stop_collecting(state: State) -> None:
    state.knowledge.unshared = state.pseudonyms.unshared = state.files.unshared = None
    state.knowledge.sources.unshared = state.knowledge.sources.queries.unshared = None


def _value_entry(candidate: Candidate, is_declared: bool, value: Value) -> str:
    return _entry(
        "value",
        candidate.text,
        candidate.data_type,
        candidate.cues,
        candidate.by_shape_alone,
        candidate.by_policy,
        is_declared,
        _encode_value(value),
    )


def _replay_value(keeper: StateKeeper, state: State, fields: list[Any]) -> None:
    text, data_type, cues, by_shape_alone, by_policy, is_declared, encoded = fields
    value = _decode_value(keeper, encoded)
    candidate = Candidate.unplaced(
        keeper.detector.known_type(data_type),
        text,
        cues=tuple(cues),
        by_shape_alone=by_shape_alone,
        by_policy=by_policy,
    )
    state.knowledge.relearn(candidate, VAULT if is_declared else value.origin, value)


def _token_entry(state: State, body: str) -> str:
    token = state.pseudonyms.by_body[body]
    scalar, value = _encode_scalar(token.scalar), _encode_value(token.value)
    return _entry("token", body, token.data_type, token.text, scalar, value)


def _replay_token(keeper: StateKeeper, state: State, fields: list[Any]) -> None:
    body, data_type, text, scalar, encoded = fields
    value = state.knowledge.counterpart_of(_decode_value(keeper, encoded))
    state.pseudonyms.add(body, value, data_type, text, _decode_scalar(scalar))


def _file_entry(file: File, text: str | None) -> str:
    if text is not None and len(text) > _LONGEST_FILE:
        text = None
    return _entry("file", *file, text)


def _replay_file(state: State, fields: list[Any]) -> None:
    *file, text = fields
    state.files.remember(File(*file), text)


def _source_entry(state: State, source: Source | None) -> str:
    if source is None:
        return _entry("lost source")
    profile, paths = state.knowledge.sources.profiles.get(source.name), _encode_paths(source.paths)
    return _entry("source", source.voice, source.name, profile, source.asked, source.texts, paths)


def _replay_source(state: State, fields: list[Any]) -> None:
    voice, name, profile, asked, texts, paths = fields
    sources = state.knowledge.sources
    if profile:
        description, classes, *flags = profile
        sources.profiles[name] = ToolProfile(description, tuple(classes), *flags)
    sources.add(Source(Voice(voice), name, texts, _decode_paths(paths), tuple(asked)))


def _encode_paths(paths: list[LeafPath]) -> list[list[Any]]:
    """A long key above many leaves must not be written once for each."""
    encoded = []
    for previous, path in pairwise([(), *paths]):
        shared = 0
        while shared < min(len(previous), len(path)) and previous[shared] == path[shared]:
            shared += 1
        encoded.append([shared, *path[shared:]])
    return encoded


def _decode_paths(encoded: list[list[Any]]) -> list[LeafPath]:
    paths: list[LeafPath] = [()]
    for shared, *rest in encoded:
        paths.append((*paths[-1][:shared], *rest))
    return paths[1:]


def _source_of_a_destination(name: str, is_trusted: bool) -> Source:
    """Migrate what the first release stored of an address: only whether it came from a trusted place."""
    return Source(Voice.INSTRUCTIONS if is_trusted else Voice.RESULT, "unknown", [f"It names {name}"], [()])


def _replay_guard(state: State, fields: list[Any]) -> None:
    """Apply a guard's change. The change is ignored if only the policy of another process has that guard."""
    guards = {type(guard).__name__: (guard, own) for guard, own in state.replicated}
    if fields[0] in guards:
        guard, own = guards[fields[0]]
        guard.apply_change(fields[1], own)


def _encode_value(value: Value) -> list[Any]:
    scalar = _encode_scalar(value.scalar)
    return [value.data_type, *value.origin, value.declared, value.public, value.text, scalar]


def _decode_value(keeper: StateKeeper, encoded: list[Any]) -> Value:
    data_type, origin, channel, is_declared, is_public, text, scalar = encoded
    data_type = keeper.detector.known_type(data_type)
    return Value(
        data_type,
        level=keeper.detector.levels[data_type],
        origin=Origin(origin, Channel(channel)) if channel else VAULT,
        declared=is_declared,
        public=is_public,
        text=text,
        scalar=_decode_scalar(scalar),
    )


def _encode_scalar(scalar: Any) -> list[str] | None:
    for name, (kind, _) in _SCALARS.items():
        if isinstance(scalar, kind):
            return [name, str(scalar)]
    return None


def _decode_scalar(encoded: list[str] | None) -> Any:
    if not encoded:
        return None
    _, parse = _SCALARS[encoded[0]]
    try:
        return parse(encoded[1])
    except (ValueError, ArithmeticError):  # A subclass that prints in its own way comes back as text.
        return None
