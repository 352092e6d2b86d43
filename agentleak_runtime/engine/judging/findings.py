"""Turns the hits of a check into the findings of a case."""

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection import Hit, Value
from agentleak_runtime.engine.check import Check
from agentleak_runtime.engine.pseudonyms.table import NOWHERE
from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.policy import Case, WriteBack

FoundHits = list[tuple[Hit, Finding]]
"""Each hit of a check, in order, with the finding that it belongs to."""


def open_case(check: Check) -> tuple[Case, FoundHits]:
    """Make the case, with one finding for each value and path. Hold the session's lock."""
    case = Case(
        event=check.event,
        session_id=check.state.session_id,
        mode=check.mode,
        leaves=check.leaves,
        content=check.restored_content,
        pseudonyms=check.state.pseudonyms.by_body.values(),
        sources=check.state.knowledge.sources,
        known_values=check.state.knowledge.values,
    )
    findings: dict[tuple[Value, Path], Finding] = {}
    found: FoundHits = []
    for hit in check.hits:
        path = check.leaves[hit.leaf].path
        if (finding := findings.get((hit.value, path))) is None:
            finding = findings[hit.value, path] = _add_finding(case, hit, path)
        found.append((hit, finding))
        case.hits.setdefault(finding.key, []).append(hit)
    if found:
        case.write_back = _write_back(check, found)
    return case, found


def reported_findings(case: Case) -> tuple[Finding, ...]:
    """Return all the case's findings, except the placeholders to which no guard has objected."""
    if len(case.paths) == len(case.findings):
        return tuple(case.findings)
    harmless = {finding.key for finding in case.unrestorable if not finding.violation}
    return tuple(finding for finding, _ in case.paths if finding.key not in harmless)


def _add_finding(case: Case, hit: Hit, path: Path) -> Finding:
    value = hit.value
    finding = case.new_finding(
        value.data_type,
        found_by="declared" if value.declared else hit.found_by,
        level=value.level,
        path=path,
        spelling=hit.spelling,
        origin=value.origin,
    )
    if value.origin is NOWHERE:
        case.unrestorable.append(finding)
    else:
        finding.value_id = value.number
        case.findings.append(finding)
        case.values.append(value)
    return finding


def _write_back(check: Check, found: FoundHits) -> WriteBack | None:
    file = check.state.files.written_by(check.event, check.leaves, check.hits)
    if file is None:
        return None
    channel = check.event.channel
    new = {finding.key for hit, finding in found if not file.holds(hit, check.leaves[hit.leaf], channel)}
    return WriteBack(file.is_certain, unchanged=frozenset(finding.key for _, finding in found) - new)
