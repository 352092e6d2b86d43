"""The report as one HTML page, which loads nothing and runs no script."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

from agentleak_runtime.reporting import graph, wording
from agentleak_runtime.reporting.advice import CONTROLS
from agentleak_runtime.reporting.document import Document

_STORIES, _MOMENTS = 200, 1000


@cache
def _template() -> Template:
    def finalize(value: object) -> object:
        return wording.printable(value) if type(value) is str else value

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=finalize, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def html(d: Document) -> str:
    stories = list(wording.stories(d, "leaked", "stopped"))
    touched = {name: [f.finding_id for f in d.findings if name in f.controls] for name in CONTROLS}
    # In a long run, the quiet crossings are the first to go.
    moments = sorted(d.timeline, key=lambda m: (m.outcome != "leaked", m.outcome in ("clean", "seen")))[
        :_MOMENTS
    ]
    return _template().render(
        d=d,
        wording=wording,
        sizes=graph,
        graph=graph.graph_of(d),
        stories=stories[:_STORIES],
        more_stories=max(0, len(stories) - _STORIES),
        allowed=list({(f.data_type, f.level, f.source, f.target, f.why): None for f in d.allowed})[:_STORIES],
        moments=sorted(moments, key=lambda moment: moment.event),
        controls=[(name, CONTROLS[name], ids) for name, ids in touched.items() if ids],
    )
