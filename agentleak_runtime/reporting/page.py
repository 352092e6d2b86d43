"""The report as one HTML page, which loads nothing and runs no script."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

from agentleak_runtime.reporting import graph, wording
from agentleak_runtime.reporting.advice import CONTROLS
from agentleak_runtime.reporting.document import Document, Moment

_MOST_STORIES = 200
_MOST_MOMENTS = 1000


@cache
def _template() -> Template:
    def finalize(value: object) -> object:
        return wording.printable(value) if type(value) is str else value

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=finalize, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def html(document: Document) -> str:
    stories = list(wording.stories(document))
    allowed = dict.fromkeys(
        (f.data_type, f.level, f.source, f.target, wording.reason(f)) for f in document.allowed
    )
    return _template().render(
        d=document,
        wording=wording,
        sizes=graph,
        graph=graph.graph_of(document),
        stories=stories[:_MOST_STORIES],
        more_stories=max(0, len(stories) - _MOST_STORIES),
        allowed=list(allowed)[:_MOST_STORIES],
        moments=_shown_moments(document.timeline),
        controls=_touched_controls(document),
    )


def _shown_moments(timeline: list[Moment]) -> list[Moment]:
    """Return the crossings to list. A long run loses those with nothing to report first, and leaks last."""
    ranked = sorted(timeline, key=lambda each: (each.outcome != "leaked", each.outcome in ("clean", "seen")))
    return sorted(ranked[:_MOST_MOMENTS], key=lambda each: each.event)


def _touched_controls(document: Document) -> list[tuple[str, str, list[str]]]:
    """Return each control that a leak touches: its name, its subject and the ids of those findings."""
    touched = []
    for name, subject in CONTROLS.items():
        if ids := [finding.finding_id for finding in document.findings if name in finding.controls]:
            touched.append((name, subject, ids))
    return touched
