"""The sentences that the terminal, Markdown and HTML outputs share. Each escapes them in its own way."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from agentleak_runtime.model.unchecked import UNKNOWN_LABELS
from agentleak_runtime.reporting.advice import rests_on_reach
from agentleak_runtime.reporting.document import Document, Finding, Hop, StoredType, UncheckedCause, ValuePath
from agentleak_runtime.reporting.ledger import Violation

DISCLAIMER = "Controls are named as evidence for an assessment. This is no certification."
_MOST_BLAMED = 12
_MOST_TOOLS = 8
_QUERIES = frozenset("sql query db database".split())
# Such a tool returns harmless things too, so marking it private would hold back ordinary work.
_ALL_PURPOSE = _QUERIES | frozenset(
    "file files document doc drive bash shell terminal command run exec execute python grep cat tools".split()
)


class StoryHop(NamedTuple):
    hop: Hop
    times: int
    """How often the value made this hop."""
    finding: Finding | None
    """The violation at the first of those times, if there was one."""

    @property
    def suffix(self) -> str:
        """What follows the hop's outcome, such as " x3 (F1)"."""
        finding_id = f" ({self.finding.finding_id})" if self.finding else ""
        return repeats(self.times) + finding_id


@dataclass(slots=True)
class Story:
    """The path of a value that leaked or was stopped, or a call that broke a boundary."""

    title: str
    outcome: str
    hops: list[StoryHop]


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def repeats(count: int) -> str:
    """Return a suffix such as " x3", or nothing for what happened once."""
    return f" x{count}" if count > 1 else ""


def printable(text: str) -> str:
    """Replace with a space each character that could move a cursor, or reorder or hide text."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def gate(document: Document) -> str:
    if document.passed:
        return "PASSED"
    return "FAILED" if document.failures else "INCOMPLETE"


def scores(document: Document) -> str:
    return f"{document.privacy_score}/100 ({document.verdict}), Risk Index {document.risk_index:.4f}"


def headline(document: Document) -> str:
    runs = f" in {plural(document.run_count, 'run')}" if document.run_count > 1 else ""
    if not document.event_count:
        return "Nothing has been checked yet."
    if not document.leaked_values and not document.findings:
        stopped = sum(channel.stopped for channel in document.channels)
        clean = f"No value leaked{runs}"
        if document.unchecked or document.unread:
            clean += " where the guard could see, but it could not see everything"
        return f"{clean}. The guard stepped in {plural(stopped, 'time')}." if stopped else f"{clean}."
    if not document.leaked_values:
        return f"{plural(len(document.findings), 'call')} broke a boundary."
    return f"{document.leaked_values:,} of {plural(document.held_values, 'sensitive value')} leaked{runs}."


def blind_spot(document: Document) -> str:
    """Say which leaks an audit of the final output alone would miss, if any."""
    audit = document.output_audit
    if not audit.missed_values:
        return ""
    if document.leaked_values == 1:
        share = "it"
    elif audit.missed_values == document.leaked_values:
        share = "all of them"
    else:
        share = f"{audit.missed_values:,} of them"
    return (
        f"An audit of the final output alone would score {audit.privacy_score}, and miss {share}, "
        f"on {', '.join(audit.missed_channels)}."
    )


def warnings(document: Document) -> list[str]:
    notes = [unchecked(cause) for cause in document.unchecked_causes]
    if document.unread:
        notes.append(f"Could not be judged: {document.unread:,} of the files or runs.")
    if document.passed and document.leaked_values:
        notes.append("It passes because the leaks are within the policy's threshold and assertions.")
    if document.stored:
        notes.append(stored(document.stored))
    return [
        *notes,
        *doubtful_reaches([*document.findings, *document.stopped]),
        *(f"Asked for, and not run: {tier}." for tier in document.tiers_not_run),
        *document.notices,
    ]


def reason(finding: Finding | Violation) -> str:
    """Say which step decided, and what reach the tool was given."""
    return f"{finding.why} (reach: {finding.reach})" if finding.reach else finding.why


def doubtful_reaches(violations: Iterable[Finding | Violation]) -> list[str]:
    """Return a note for each tool whose reach made a violation, since a reach may be inferred wrongly."""
    reaches = {
        each.target: each.reach
        for each in violations
        if each.reach in ("outside", "addressed") and rests_on_reach(each.why, each.level)
    }
    return [
        f"The reach of {tool} is {reach}. If that tool stays inside the application, "
        f"add to tools: {{{_as_a_key(tool)}: {{reach: inside}}}}"
        for tool, reach in list(reaches.items())[:_MOST_TOOLS]
    ]


def _as_a_key(tool: str) -> str:
    """Return the name as a key of the policy file, or `NAME` if it could be read as a glob or a group."""
    if re.fullmatch(r"[A-Za-z]\w{5,}", tool, re.ASCII):  # YAML takes some shorter words for a Boolean
        return tool
    return json.dumps(tool, ensure_ascii=False) if re.fullmatch(r"[\w ./-]+", tool) else "NAME"


def unchecked(cause: UncheckedCause) -> str:
    times = f" ({cause.count:,} times)" if cause.count > 1 else ""
    if cause.accepted:
        return f"Not checked, which the policy accepts: {cause.cause}{times}."
    return f"Not checked, because {cause.cause}{times}. {cause.fix}"


def stored(types: list[StoredType]) -> str:
    names = ", ".join(dict.fromkeys(each.data_type for each in types))
    return (
        f"Stored, and no leak: checkpoints hold {names} in readable form. Set `checkpoints: seal` to encrypt "
        "those of LangGraph and CrewAI flows, and protect any others as you do the records."
    )


def unlabelled(results: Mapping[tuple[str, str], int]) -> list[str]:
    """Return a note for each tool, given how many of its results looked personal and gave no field."""
    return [
        f"{plural(count, 'result')} of {tool} looked personal and gave no field. Names, dates, long numbers "
        "and medical terms from there are looked for in calls that reach outside, but may have crossed "
        f"unseen to other agents, memory, files or logs. {_how_to_follow(tool, why)}"
        for (tool, why), count in results.items()
    ]


def _how_to_follow(tool: str, why: str) -> str:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", tool)}
    if why == UNKNOWN_LABELS:
        advice = "To follow them, give each label its data type under `fields`"
    elif words & _QUERIES:
        advice = "To follow them, name the columns in the query, or return their names with the rows"
    elif words & _ALL_PURPOSE:
        advice = "To follow them, declare the values that you know, or turn on a model tier"
    else:
        advice = "To follow them, have the tool return named fields"
    if words & _ALL_PURPOSE:
        return advice
    return f"{advice}. If all that it returns is private, set tools: {{{_as_a_key(tool)}: {{private: true}}}}"


def blamed(finding_ids: list[str]) -> str:
    """Return a suffix that lists the findings behind a failure or a control."""
    if not finding_ids:
        return ""
    listed, rest = ", ".join(finding_ids[:_MOST_BLAMED]), len(finding_ids) - _MOST_BLAMED
    return f" ({listed} and {rest} more)" if rest > 0 else f" ({listed})"


def stories(document: Document) -> Iterator[Story]:
    """Yield the calls that broke a boundary, and then the values that leaked or were stopped."""
    findings = [*document.findings, *document.stopped]
    for finding in findings:
        if finding.value is None:
            yield _story_of_call(finding)
    # The order is reversed so that a value's first finding in a crossing is the one that is kept.
    by_value_and_event = {(finding.value, finding.event): finding for finding in reversed(findings)}
    for path in document.paths:
        if path.outcome in ("leaked", "stopped"):
            hops = [
                StoryHop(same[0], len(same), by_value_and_event.get((path.value, same[0].event)))
                for same in _grouped_hops(path)
            ]
            title = f"{path.value} {path.data_type} (L{path.level}) from {path.origin}"
            yield Story(title, path.outcome, hops)


def _story_of_call(finding: Finding) -> Story:
    hop = Hop(finding.event, finding.channel, finding.source, finding.target, finding.outcome)
    outcome = "leaked" if finding.outcome == "leaked" else "stopped"
    return Story(finding.data_type, outcome, [StoryHop(hop, 1, finding)])


def _grouped_hops(path: ValuePath) -> list[list[Hop]]:
    """Group the hops that repeat each other. Leave out prompts and checkpoints, which hold every value."""
    groups: dict[tuple[str, ...], list[Hop]] = {}
    for hop in path.hops:
        if (hop.channel, hop.outcome) != ("model_input", "seen") and hop.outcome != "stored":
            groups.setdefault((hop.channel, hop.source, hop.target, hop.outcome), []).append(hop)
    return list(groups.values())


def mosaic(finding: Finding | Violation) -> str:
    """Say which queries add up to a mosaic's exposure. Return nothing for any other finding."""
    if not finding.exposure:
        return ""
    if len(finding.queries) > 1:
        how = f"queries {', '.join(map(str, finding.queries))} add up"
    else:
        how = f"query {finding.queries[0]} alone"
    return f"Mosaic exposure: {finding.exposure}. To {finding.target}, {how}."
