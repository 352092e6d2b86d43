"""The flows and tool calls of observed runs, from records of flows or by replaying traces."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from agentleak_guards.rules import Flow
from agentleak_runtime import ConfigError, Policy, Runtime, Trace
from agentleak_runtime.api.traces import audit
from agentleak_runtime.model.unchecked import ERROR
from agentleak_runtime.reporting.recording import FORMAT, VERSION, Recorder
from agentleak_toolkit.reading.runs import Problem, read_runs

_FLOW = TypeAdapter(Flow)


@dataclass(slots=True)
class Observed:
    flows: dict[tuple[Flow, str], None] = field(default_factory=dict)
    """Each with the reason that the guard gave for its decision, if the record has that."""
    callers: dict[str, set[str]] = field(default_factory=dict)
    """By tool."""
    offered: set[str] = field(default_factory=set)
    sent_to_strangers: set[str] = field(default_factory=set)
    """The tools with a call that would have given a stranger too much."""


def read_observed(paths: list[Path], policy: Policy) -> Observed:
    observed = Observed()
    for place, row in _rows(paths, policy):
        if row[FORMAT] != VERSION:
            raise ConfigError(f"{place}: a later release wrote this record. Upgrade agentleak-runtime.")
        try:
            if row["kind"] == "flow":
                flow = _FLOW.validate_python({name: row[name] for name in Flow._fields if name in row})
                observed.flows[flow, str(row.get("why", ""))] = None
            elif row["kind"] == "call":
                observed.callers.setdefault(str(row["tool"]), set()).add(str(row["agent"]))
                if row.get("to_a_stranger"):
                    observed.sent_to_strangers.add(str(row["tool"]))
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
    runtime = Runtime(policy=policy.core.keys_for_auditing())
    recorder = runtime.core.recorder = Recorder(None)
    for place, item in read_runs(paths):
        if isinstance(item, Problem):
            raise ConfigError(item.message)
        if isinstance(item, dict):
            yield place, item
        elif isinstance(item, Trace):
            for each in audit(runtime, item).unchecked:
                if each.kind == ERROR:  # an image has no flows to suggest rules for, but this may have had
                    raise ConfigError(f"{place}: some of it was not checked, because {each.cause}.")
    yield from (("", json.loads(line)) for line in recorder.lines)
