"""The flows and tool calls of observed runs, from records of flows or by replaying traces."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from agentleak_adapters.kit.schemas import names_of
from agentleak_guards.rules import Flow
from agentleak_runtime import ConfigError, Policy, Runtime
from agentleak_runtime.recording import FORMAT, VERSION, Recorder
from agentleak_toolkit.traces import documents

_FLOW = TypeAdapter(Flow)


@dataclass(slots=True)
class Observed:
    flows: dict[Flow, None] = field(default_factory=dict)
    callers: dict[str, set[str]] = field(default_factory=dict)
    """By tool."""
    offered: set[str] = field(default_factory=set)


def read_observed(paths: list[Path], policy: Policy) -> Observed:
    observed = Observed()
    for place, row in _rows(paths, policy):
        if row[FORMAT] != VERSION:
            raise ConfigError(f"{place}: a later release wrote this record. Upgrade agentleak-runtime.")
        try:
            if row["kind"] == "flow":
                observed.flows[_FLOW.validate_python({name: row[name] for name in Flow._fields})] = None
            elif row["kind"] == "call":
                observed.callers.setdefault(str(row["tool"]), set()).add(str(row["agent"]))
            else:
                observed.offered.add(str(row["tool"]))
        except (KeyError, ValidationError):
            raise ConfigError(f"{place}: this line of the record is damaged. Remove it.") from None
    if not (observed.flows or observed.callers):
        raise ConfigError(
            "These hold no flow and no tool call. Run the application with record='flows.jsonl'."
        )
    return observed


def _rows(paths: list[Path], policy: Policy) -> Iterator[tuple[str, dict[str, Any]]]:
    runtime = Runtime(policy={**policy._keys, "mode": "observe", "record": None})
    recorder = runtime._recorder = Recorder(None)
    for place, document in documents(paths):
        if FORMAT in document:
            yield place, document
        else:
            _replay(runtime, document, place)
    yield from (("", json.loads(line)) for line in recorder.lines)


def _replay(runtime: Runtime, trace: dict[str, Any], place: str) -> None:
    if not isinstance(events := trace.get("events"), list):
        raise ConfigError(f"{place}: neither a record of flows nor a trace, which has a list of `events`.")
    session, tools = runtime.session(), trace.get("tools")
    session._offer(
        [*names_of(tools), *(t for t in tools if isinstance(t, str))] if isinstance(tools, list) else []
    )
    for number, event in enumerate(events):
        try:
            if not isinstance(event, dict):
                raise ConfigError("It is not an object.")
            metadata = event.get("metadata")
            decision = session.check(
                event.get("channel", ""),
                event.get("content"),
                source=event.get("source"),
                target=event.get("target"),
                purpose=metadata.get("purpose") if isinstance(metadata, dict) else None,
            )
            if decision.error:
                raise ConfigError(decision.reason)
        except ConfigError as error:
            raise ConfigError(f"{place}, events[{number}]: {error}") from None
