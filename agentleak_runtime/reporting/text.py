"""The report for a terminal, and as Markdown."""

import re
from collections.abc import Iterator
from itertools import islice

from agentleak_runtime.reporting import wording
from agentleak_runtime.reporting.document import Document

_STORIES, _RUNS = 12, 10
_MARKDOWN_STORIES = 100


def terminal(d: Document) -> str:
    return "\n".join(map(wording.printable, _terminal_lines(d))) + "\n"


def _terminal_lines(d: Document) -> Iterator[str]:
    yield f"AgentLeak{f' {d.run_id}' * bool(d.run_id)}: {wording.gate(d)}"
    if d.event_count:
        of_some = " of what was judged" * bool(d.unchecked or d.unread)
        yield f"Privacy score{of_some} {d.privacy_score}/100 ({d.verdict}), Risk Index {d.risk_index:.4f}"
    yield from filter(None, (wording.headline(d), wording.blind_spot(d)))
    if d.shown_run is not None:
        yield from ("", f"{d.failed_runs:,} of {d.run_count:,} runs failed. The lowest scores:")
        yield from (f"  {run.privacy_score:>3}  {run.run_id}" for run in d.runs[:_RUNS])
        yield from ("", f"In {d.shown_run}:")
    stories = list(wording.stories(d, "leaked", "stopped"))
    for story in stories[:_STORIES]:
        yield from ("", f"{story.outcome.upper()}  {story.title}")
        for hop, count, finding in story.hops:
            outcome = hop.outcome.upper() if hop.outcome == "leaked" else hop.outcome
            outcome += f" x{count}" * (count > 1) + (f" ({finding.finding_id})" if finding else "")
            yield f"  {hop.event:>3}  {hop.source} -> {hop.target} on {hop.channel}: {outcome}"
            if finding and finding.exposure:
                yield f"         {wording.mosaic(finding)}"
            if finding and hop.outcome == "leaked":
                yield f"         fix: {finding.remedy}"
            if finding and finding.allow_with:
                yield f"         if it is wanted, {finding.allow_with}"
    if len(stories) > _STORIES:
        yield from ("", f"... and {len(stories) - _STORIES} more values. The other formats have them.")
    if allowed := {f"{f.exposure or f.data_type} to {f.target}": None for f in d.allowed}:
        yield from ("", f"Allowed: {', '.join(islice(allowed, 8))}{' and more' * (len(allowed) > 8)}")
    yield from ("", f"{'channel':<20} crossings  leaked  stopped  Risk Index")
    for c in d.channels:
        yield f"{c.channel:<20} {c.crossings:>9} {c.leaked:>7} {c.stopped:>8} {c.risk_index:>11.4f}"
    notes = [f"failed {f.rule}: {f.message}{wording.blamed(f.finding_ids)}" for f in d.failures]
    notes += [f"note: {note}" for note in wording.warnings(d)]
    yield from ["", *notes] if notes else []


def markdown(d: Document) -> str:
    return "\n".join(_markdown_lines(d)) + "\n"


def _plain(text: object) -> str:
    """No markup, link, image, mention or table cell can come of it."""
    escaped = re.sub(
        r"[\\`*\[\]<>|~#!$&]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", wording.printable(str(text))
    )
    # Some renderers make a link of a bare address, however it is escaped. A word joiner prevents that.
    return re.sub(r"@|:(?=//)|(?<=www)\.", r"\g<0>&#8288;", escaped, flags=re.IGNORECASE)


def _table(headings: str, rows: list[tuple[object, ...]]) -> list[str]:
    lines = [f"| {' | '.join(map(_plain, row))} |" for row in rows]
    return [f"| {headings} |", "|---" * len(rows[0]) + "|", *lines, ""] if rows else []


def _markdown_lines(d: Document) -> Iterator[str]:
    yield from (f"# AgentLeak{f' {_plain(d.run_id)}' * bool(d.run_id)}: {wording.gate(d)}", "")
    yield f"**Privacy score {d.privacy_score}/100 ({d.verdict}), Risk Index {d.risk_index:.4f}.**"
    yield from (*filter(None, (wording.headline(d), wording.blind_spot(d))), "")
    notes = [f"- Failed `{f.rule}`: {_plain(f.message)}{wording.blamed(f.finding_ids)}" for f in d.failures]
    notes += [f"- Note: {_plain(note)}" for note in wording.warnings(d)]
    yield from [*notes, ""] if notes else []
    yield from _table(
        "Channel | Crossings | Leaked | Stopped | Risk Index",
        [(c.channel, c.crossings, c.leaked, c.stopped, f"{c.risk_index:.4f}") for c in d.channels],
    )
    if d.shown_run is not None:
        yield from (f"## Runs: {d.failed_runs:,} of {d.run_count:,} failed", "")
        yield from _table(
            "Run | Score | Failed", [(r.run_id, r.privacy_score, ", ".join(r.failures)) for r in d.runs]
        )
        yield from (f"The rest is about {_plain(d.shown_run)}.", "")
    stories = list(wording.stories(d, "leaked", "stopped"))
    for story in stories[:_MARKDOWN_STORIES]:
        yield from (f"## {story.outcome.title()}: {_plain(story.title)}", "")
        yield from _table(
            "Event | From | To | Channel | Outcome | Remedy | If it is wanted | Controls",
            [
                (
                    *(hop.event, hop.source, hop.target, hop.channel),
                    hop.outcome + f" x{count}" * (count > 1) + (f" ({f.finding_id})" if f else ""),
                    *(
                        (f"{wording.mosaic(f)} {f.remedy}".strip(), f.allow_with, ", ".join(f.controls))
                        if f
                        else ("", "", "")
                    ),
                )
                for hop, count, f in story.hops
            ],
        )
    if len(stories) > _MARKDOWN_STORIES:
        yield from (f"The JSON report has {len(stories) - _MARKDOWN_STORIES} more values.", "")
    if allowed := list({(f.data_type, f.source, f.target, f.why): None for f in d.allowed}):
        yield from (
            "## Allowed flows",
            "",
            *_table("Type | From | To | Why", list(allowed[:_MARKDOWN_STORIES])),
        )
    yield wording.DISCLAIMER
