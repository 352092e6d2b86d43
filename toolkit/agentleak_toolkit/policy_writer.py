"""Writes a proposed policy as commented YAML, with all that an existing policy says kept."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentleak_guards.rules import in_braces, in_yaml


@dataclass(frozen=True, slots=True)
class Rule:
    text: str
    level: int
    origins: list[str]
    doubt: str
    """Why it is left commented out, if it is."""


@dataclass(frozen=True, slots=True)
class System:
    tools: list[str]
    doubt: str


@dataclass(slots=True)
class Proposal:
    systems: dict[str, System] = field(default_factory=dict)
    flows: list[Rule] = field(default_factory=list)
    callers: dict[str, list[str]] = field(default_factory=dict)
    """By tool. With none, it was offered and never called."""


def policy_text(proposal: Proposal, existing: Mapping[str, Any]) -> str:
    kept = json.loads(json.dumps(dict(existing), default=str))
    systems, flows, tools = (kept.pop(key, None) for key in ("systems", "flows", "tools"))
    mode = kept.pop("mode", "observe")
    kept.pop("version", None)
    sections = (
        [
            "# Suggested from observed runs. Read it before you enforce it: a leak may have been observed.",
            "version: 1",
            f"mode: {'pseudonymize' if mode == 'observe' else mode}",
            *(f"{key}: {in_yaml(value)}" for key, value in kept.items()),
        ],
        _section(
            "systems",
            "Tools that pass each other their ids, and may share their data.",
            _systems(proposal, systems or {}),
        ),
        _section(
            "flows",
            "Flows that the defaults would stop. Until you decide one, its recipient gets a placeholder.",
            _flows(proposal, flows or []),
        ),
        _section("tools", "Who was seen to call each tool.", _tools(proposal, tools or {})),
    )
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _section(key: str, about: str, lines: Iterator[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return [f"# {about}", f"{key}:", *body] if body else []


def _comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text)


def _systems(proposal: Proposal, existing: Mapping[str, Any]) -> Iterator[str]:
    yield from (f"{in_yaml(name)}: {in_yaml(tools)}" for name, tools in existing.items())
    for name, system in proposal.systems.items():
        line = f"{in_yaml(name)}: {in_yaml(system.tools)}"
        yield from (f"# Left out, since {system.doubt}.", f"# {line}") if system.doubt else (line,)


def _flows(proposal: Proposal, existing: list[Any]) -> Iterator[str]:
    yield from (f"- {in_braces(rule)}" for rule in existing)
    for rule in sorted(proposal.flows, key=lambda rule: bool(rule.doubt)):
        about = f"L{rule.level}, from {', '.join(rule.origins)}"
        if rule.doubt:
            yield from (_comment(f"DECIDE ({about}): {rule.doubt}."), f"# - {rule.text}")
        else:
            yield f"- {rule.text}  {_comment(about)}"


def _tools(proposal: Proposal, existing: Mapping[str, Any]) -> Iterator[str]:
    called = {tool: {**existing.get(tool, {}), "agents": a} for tool, a in proposal.callers.items() if a}
    yield from (f"{in_yaml(tool)}: {in_yaml(keys)}" for tool, keys in {**existing, **called}.items())
    if idle := [tool for tool, agents in proposal.callers.items() if not agents]:
        yield "# Never seen called, so no run shows what they need. An empty list of agents closes one."
        for tool in idle:
            yield f"# {in_yaml(tool)}: " + ("add `agents: []` above" if tool in existing else "{agents: []}")
