"""A scan's document, for a terminal or as SARIF 2.1.0."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from agentleak_runtime.reporting.wording import plural, printable
from agentleak_toolkit.scan.findings import RULES

_SARIF_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
_VERBS = {
    "contains": "holds",
    "calls": "calls",
    "hands_off": "hands to",
    "runs": "runs",
    "remembers": "keeps in",
}


def _terminal(scan: dict[str, Any]) -> Iterator[str]:
    topology, summary = scan["topology"], scan["summary"]
    parts = {p["id"]: p for key in ("groups", "agents", "steps", "tools", "memories") for p in topology[key]}
    edges: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for edge in topology["edges"]:
        edges[edge["from"]][edge["kind"]].append(parts[edge["to"]]["name"])
    yield (
        "Topology"
        if parts
        else "No agent, tool or server of CrewAI, LangChain, LangGraph, AutoGen or MCP was found."
    )
    for id, part in parts.items():
        yield f"  {part['kind']} {part['name']}  {part['file']}:{part['line']}"
        yield from (
            f"      {verb} {', '.join(edges[id][kind])}" for kind, verb in _VERBS.items() if edges[id][kind]
        )
        yield from (f"      {role}: {evidence}" for role, evidence in part["roles"].items())
    shown = [finding for finding in scan["findings"] if not finding["suppressed"]]
    sections = {
        "Findings": [
            f"{f['severity']:6}  {f['file']}:{f['line']}  {f['rule']}  {f['message']}" for f in shown
        ],
        "What to do": [f"{rule}: {RULES[rule][1]}" for rule in dict.fromkeys(f["rule"] for f in shown)],
        "Not resolved": [f"{each['file']}:{each['line']}  {each['what']}" for each in scan["unresolved"]],
        "Not read": [f"{each['file']} {each['why']}" for each in scan["unread"]],
    }
    for heading, lines in sections.items():
        yield from ("", heading, *(f"  {line}" for line in lines)) if lines else ()
    closed = sum(path["closed"] for path in scan["paths"])
    counts = ", ".join(f"{summary[key]} {key}" for key in ("high", "medium", "low", "suppressed"))
    yield ""
    read = f"{plural(summary['files'], 'file')}, {plural(len(scan['paths']), 'path')}"
    yield f"{read} ({closed} closed). Findings: {counts}."
    yield f"Score {scan['score']}: {scan['verdict']}."


def _location(place: dict[str, Any]) -> list[dict[str, Any]]:
    artifact = {"uri": quote(place["file"], errors="replace"), "uriBaseId": "%SRCROOT%"}
    return [
        {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": place.get("line", 1)}}}
    ]


def _sarif(scan: dict[str, Any]) -> dict[str, Any]:
    results, seen = [], Counter[str]()
    for finding in scan["findings"]:
        # Without the line, so that a finding stays the same one when code above it moves.
        seen[key := ascii([finding["rule"], finding["file"], finding["message"]])] += 1
        results.append(
            {
                "ruleId": finding["rule"],
                "ruleIndex": list(RULES).index(finding["rule"]),
                "level": _SARIF_LEVELS[finding["severity"]],
                "message": _message(finding["message"]),
                "locations": _location(finding),
                "partialFingerprints": {
                    "agentleak/v1": f"{hashlib.sha256(key.encode()).hexdigest()[:16]}:{seen[key]}"
                },
                "suppressions": [{"kind": "inSource"}] * finding["suppressed"],
            }
        )
    notes = [(each, f"The file {each['why']}.") for each in scan["unread"]]
    notes += [(each, f"Not resolved: {each['what']}.") for each in scan["unresolved"]]
    rules = [
        {"id": id, "shortDescription": {"text": what}, "help": {"text": fix}}
        for id, (what, fix) in RULES.items()
    ]
    notifications = [
        {"level": "warning", "message": _message(text), "locations": _location(at)} for at, text in notes
    ]
    run = {
        "tool": {"driver": {"name": "AgentLeak", "version": scan["version"], "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _message(text: str) -> dict[str, str]:
    """In SARIF, brackets make a link and braces a placeholder."""
    return {
        "text": printable(text).translate(
            {ord(c): e for c, e in {"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}.items()}
        )
    }


OUTPUTS: dict[str, Callable[[dict[str, Any]], str]] = {
    "terminal": lambda scan: "".join(f"{printable(line)}\n" for line in _terminal(scan)),
    "json": lambda scan: json.dumps(scan, indent=2) + "\n",
    "sarif": lambda scan: json.dumps(_sarif(scan), indent=2) + "\n",
}
