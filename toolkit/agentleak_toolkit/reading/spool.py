"""Gathers spans into runs. A trace's spans may be anywhere in an export, late, twice or out of order."""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby

from agentleak_runtime import Trace
from agentleak_runtime.spans.conventions import Span
from agentleak_runtime.spans.crossings import Reader, crossings_of

_NOTE_TRACE = """
    insert into traces values (?, ?, ?) on conflict (trace) do update
    set start = min(start, excluded.start), conversation = coalesce(conversation, excluded.conversation)
"""
_IN_ORDER = """
    select coalesce(conversation, trace), trace, span from spans join traces using (trace)
    order by 1, traces.start, trace, spans.start, id
"""


class Spool:
    """Beyond a few megabytes, SQLite keeps them in a temporary file that has no name."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("create table spans (trace, id, start, span, primary key (trace, id))")
        self._database.execute("create table traces (trace primary key, conversation, start)")

    def add(self, span: Span) -> None:
        # Of a span that says nothing, only its place in the tree matters.
        attributes = span.attributes if span.kind or span.agent else {}
        fields = [span.trace_id, span.span_id, span.parent_id, span.name, span.start, span.end, attributes]
        text = json.dumps([*fields, span.events if span.kind else [], span.status])
        trace, start = json.dumps(span.trace_id), float(span.start)
        conversation = span.conversation and json.dumps(span.conversation)
        self._database.execute(
            "insert or ignore into spans values (?, ?, ?, ?)",
            (trace, json.dumps(span.span_id or text), start, text),
        )
        self._database.execute(
            _NOTE_TRACE,
            (trace, conversation, start),
        )

    def runs(self) -> Iterator[tuple[Trace, bool]]:
        """The traces of one conversation are one run. Each comes with whether it shows a model or a tool."""
        for name, rows in groupby(self._database.execute(_IN_ORDER), key=lambda row: row[0]):
            run, reader, is_agents = Trace(json.loads(name) or "trace"), Reader(), False
            for _, own in groupby(rows, key=lambda row: row[1]):
                spans = [Span(*json.loads(row[2])) for row in own]
                run._events += crossings_of(spans, reader)
                run.agent_name = run.agent_name or next(filter(None, (span.agent for span in spans)), "")
                is_agents |= any(span.kind in ("llm", "tool") for span in spans)
            yield run, is_agents

    def close(self) -> None:
        self._database.close()
