"""The full report as text for a terminal."""

from collections.abc import Iterator

from agentleak_runtime.reporting import wording
from agentleak_runtime.reporting.document import Document
from agentleak_runtime.reporting.wording import StoryHop

_MOST_STORIES = 12
_MOST_RUNS = 10
_MOST_ALLOWED = 8


def terminal(document: Document) -> str:
    sections = (_heading, _runs, _stories, _allowed, _channels, _notes)
    return "".join(f"{wording.printable(line)}\n" for section in sections for line in section(document))


def _heading(document: Document) -> Iterator[str]:
    name = f"AgentLeak {document.run_id}" if document.run_id else "AgentLeak"
    yield f"{name}: {wording.gate(document)}"
    if document.event_count:
        label = (
            "Privacy score of what was judged" if document.unchecked or document.unread else "Privacy score"
        )
        yield f"{label} {wording.scores(document)}"
    yield wording.headline(document)
    if blind_spot := wording.blind_spot(document):
        yield blind_spot


def _runs(document: Document) -> Iterator[str]:
    if document.shown_run is None:
        return
    yield ""
    yield f"{document.failed_runs:,} of {document.run_count:,} runs failed. The lowest scores:"
    for run in document.runs[:_MOST_RUNS]:
        yield f"  {run.privacy_score:>3}  {run.run_id}"
    yield ""
    yield f"In {document.shown_run}:"


def _stories(document: Document) -> Iterator[str]:
    stories = list(wording.stories(document))
    for story in stories[:_MOST_STORIES]:
        yield ""
        yield f"{story.outcome.upper()}  {story.title}"
        for hop in story.hops:
            yield from _hop(hop)
    if len(stories) > _MOST_STORIES:
        yield ""
        yield f"... and {len(stories) - _MOST_STORIES} more values. The other formats have them."


def _hop(story_hop: StoryHop) -> Iterator[str]:
    hop, finding = story_hop.hop, story_hop.finding
    outcome = "LEAKED" if hop.outcome == "leaked" else hop.outcome
    yield f"  {hop.event:>3}  {hop.source} -> {hop.target} on {hop.channel}: {outcome}{story_hop.suffix}"
    if finding is None:
        return
    if finding.exposure:
        yield f"         {wording.mosaic(finding)}"
    else:
        yield f"         because {wording.reason(finding)}"
    if hop.outcome == "leaked":
        yield f"         fix: {finding.remedy}"
    if finding.allow_with:
        yield f"         if it is wanted, {finding.allow_with}"


def _allowed(document: Document) -> Iterator[str]:
    flows = list(dict.fromkeys(f"{f.exposure or f.data_type} to {f.target}" for f in document.allowed))
    if flows:
        more = " and more" if len(flows) > _MOST_ALLOWED else ""
        yield ""
        yield f"Allowed: {', '.join(flows[:_MOST_ALLOWED])}{more}"


def _channels(document: Document) -> Iterator[str]:
    yield ""
    yield f"{'channel':<20} crossings  leaked  stopped  Risk Index"
    for row in document.channels:
        yield f"{row.channel:<20} {row.crossings:>9} {row.leaked:>7} {row.stopped:>8} {row.risk_index:>11.4f}"


def _notes(document: Document) -> Iterator[str]:
    warnings = wording.warnings(document)
    if document.failures or warnings:
        yield ""
    for failure in document.failures:
        yield f"failed {failure.rule}: {failure.message}{wording.blamed(failure.finding_ids)}"
    for warning in warnings:
        yield f"note: {warning}"
