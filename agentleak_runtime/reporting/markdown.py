"""The full report as Markdown."""

import re
from collections.abc import Iterator, Sequence

from agentleak_runtime.reporting import wording
from agentleak_runtime.reporting.document import Document
from agentleak_runtime.reporting.wording import StoryHop

_MOST_STORIES = 100
_MOST_ALLOWED = 100


def markdown(document: Document) -> str:
    sections = (_heading, _notes, _channels, _runs, _stories, _allowed)
    lines = [line for section in sections for line in section(document)]
    return "\n".join([*lines, wording.DISCLAIMER, ""])


def _heading(document: Document) -> Iterator[str]:
    name = f"AgentLeak {_escaped(document.run_id)}" if document.run_id else "AgentLeak"
    yield f"# {name}: {wording.gate(document)}"
    yield ""
    yield f"**Privacy score {wording.scores(document)}.**"
    yield wording.headline(document)
    if blind_spot := wording.blind_spot(document):
        yield blind_spot
    yield ""


def _notes(document: Document) -> Iterator[str]:
    warnings = wording.warnings(document)
    for failure in document.failures:
        yield f"- Failed `{failure.rule}`: {_escaped(failure.message)}{wording.blamed(failure.finding_ids)}"
    for warning in warnings:
        yield f"- Note: {_escaped(warning)}"
    if document.failures or warnings:
        yield ""


def _channels(document: Document) -> Iterator[str]:
    rows = [
        (row.channel, row.crossings, row.leaked, row.stopped, f"{row.risk_index:.4f}")
        for row in document.channels
    ]
    yield from _table("Channel | Crossings | Leaked | Stopped | Risk Index", rows)


def _runs(document: Document) -> Iterator[str]:
    if document.shown_run is None:
        return
    yield f"## Runs: {document.failed_runs:,} of {document.run_count:,} failed"
    yield ""
    rows = [(run.run_id, run.privacy_score, ", ".join(run.failures)) for run in document.runs]
    yield from _table("Run | Score | Failed", rows)
    yield f"The rest is about {_escaped(document.shown_run)}."
    yield ""


def _stories(document: Document) -> Iterator[str]:
    stories = list(wording.stories(document))
    for story in stories[:_MOST_STORIES]:
        yield f"## {story.outcome.title()}: {_escaped(story.title)}"
        yield ""
        headings = "Event | From | To | Channel | Outcome | Why | Remedy | If it is wanted | Controls"
        yield from _table(headings, [_row(hop) for hop in story.hops])
    if len(stories) > _MOST_STORIES:
        yield f"The JSON report has {len(stories) - _MOST_STORIES} more values."
        yield ""


def _row(story_hop: StoryHop) -> tuple[object, ...]:
    hop, finding = story_hop.hop, story_hop.finding
    crossing = hop.event, hop.source, hop.target, hop.channel, hop.outcome + story_hop.suffix
    if finding is None:
        return *crossing, "", "", "", ""
    remedy = f"{wording.mosaic(finding)} {finding.remedy}".strip()
    return *crossing, wording.reason(finding), remedy, finding.allow_with, ", ".join(finding.controls)


def _allowed(document: Document) -> Iterator[str]:
    rows = ((f.data_type, f.source, f.target, wording.reason(f)) for f in document.allowed)
    if flows := list(dict.fromkeys(rows)):
        yield "## Allowed flows"
        yield ""
        yield from _table("Type | From | To | Why", flows[:_MOST_ALLOWED])


def _table(headings: str, rows: Sequence[tuple[object, ...]]) -> list[str]:
    if not rows:
        return []
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in rows]
    return [f"| {headings} |", "|---" * len(rows[0]) + "|", *lines, ""]


def _escaped(text: object) -> str:
    """Escape text so that it cannot make markup, a link, an image, a mention or a table cell."""
    escaped = re.sub(
        r"[\\`*\[\]<>|~#!$&]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", wording.printable(str(text))
    )
    # Some renderers make a link of a bare address, however it is escaped. A word joiner prevents that.
    return re.sub(r"@|:(?=//)|(?<=www)\.", r"\g<0>&#8288;", escaped, flags=re.IGNORECASE)
