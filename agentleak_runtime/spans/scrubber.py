"""Redacts spans on their way out. Only an exporter sees all of a span, and only it can fail closed."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event as SpanEvent
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from agentleak_runtime.decisions import Mode
from agentleak_runtime.diagnostics import describe
from agentleak_runtime.errors import CannotCheck, ConfigError
from agentleak_runtime.events import Channel, Handling, new_event
from agentleak_runtime.spans.processor import is_ours

if TYPE_CHECKING:
    from agentleak_runtime.runtime import Runtime
    from agentleak_runtime.session import Session

_MOST_TRACES, _MOST_PER_TRACE = 1000, 64
SPAN = "span"


class LinkedSessions:
    """The sessions at work in each recent trace. They know values that no span labels."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_trace: OrderedDict[int, dict[Session, None]] = OrderedDict()

    def link(self, session: Session, trace_id: int | None = None) -> None:
        if trace_id := trace_id or trace.get_current_span().get_span_context().trace_id:
            with self._lock:
                sessions = self._by_trace[trace_id] = self._by_trace.pop(trace_id, {})
                sessions[session] = None
                if len(sessions) > _MOST_PER_TRACE:
                    del sessions[next(iter(sessions))]
                if len(self._by_trace) > _MOST_TRACES:
                    self._by_trace.popitem(last=False)

    def of(self, trace_id: int) -> list[Session]:
        with self._lock:
            return [session for session in self._by_trace.get(trace_id, ()) if session._state]


class Scrubber(SpanExporter):
    def __init__(self, runtime: Runtime, exporter: SpanExporter, linked: LinkedSessions) -> None:
        if not callable(getattr(exporter, "export", None)):
            raise ConfigError(
                "scrubbing_exporter takes a span exporter. Give its result to the span processor."
            )
        self._runtime, self._exporter, self._linked = runtime, exporter, linked
        self._learners = LinkedSessions()

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        # All of the batch is learned first, since one span may label what an earlier one only quotes.
        learned = [is_ours(span) or self._contained(self._learn, span) for span in spans]
        safe = [
            span if is_ours(span) else (is_learned and self._contained(self._scrubbed, span)) or _stub(span)
            for span, is_learned in zip(spans, learned, strict=True)
        ]
        return self._exporter.export(safe)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return self._exporter.force_flush(timeout_millis)

    def shutdown(self) -> None:
        self._exporter.shutdown()

    def _contained(self, step: Any, span: ReadableSpan) -> Any:
        try:
            return step(span)
        except Exception as error:
            cause = str(error) if isinstance(error, CannotCheck) else f"scrubbing failed ({describe(error)})"
            self._runtime._warnings.failure(f"A span was exported without its content, because {cause}.")
            return None

    def _learner(self, span: ReadableSpan) -> Session:
        trace_id = _trace_id(span)
        session = next(iter(self._learners.of(trace_id)), None) or self._runtime.session()
        self._learners.link(session, trace_id)
        return session

    def _learn(self, span: ReadableSpan) -> bool:
        parts = _parts(span)
        event = new_event(
            Channel.TOOL_RESPONSE, [parts["attributes"], *parts["events"]], SPAN, handling=Handling.LESSON
        )
        return self._judged(self._learner(span), event) is not None

    def _judged(self, session: Session, event: Any) -> Any:
        decision = self._runtime._pipeline.decide(event, session._state, Mode.REDACT, sending=False)
        if decision.error:
            raise CannotCheck(decision.error)
        return decision.content

    def _scrubbed(self, span: ReadableSpan) -> ReadableSpan:
        given = parts = _parts(span)
        for session in (*self._linked.of(_trace_id(span)), self._learner(span)):
            # As a list, so that our own keys are no labels.
            values = self._judged(session, new_event(Channel.LOG, list(parts.values()), target=SPAN))
            parts = dict(zip(parts, values, strict=True))
        if parts == given:
            return span
        events = zip(parts["event_names"], parts["events"], span.events, strict=True)
        resource = span.resource
        if parts["resource"] != given["resource"]:
            resource = Resource(_attributes(parts["resource"]), resource.schema_url)
        return _like(
            span,
            name=parts["title"],
            attributes=_attributes(parts["attributes"]),
            events=[SpanEvent(name, _attributes(new), old.timestamp) for name, new, old in events],
            links=[
                trace.Link(old.context, _attributes(new))
                for new, old in zip(parts["links"], span.links, strict=True)
            ],
            status=trace.Status(span.status.status_code, parts["status"]),
            resource=resource,
        )


def _trace_id(span: ReadableSpan) -> int:
    return span.context.trace_id if span.context else 0


def _parts(span: ReadableSpan) -> dict[str, Any]:
    return {
        "title": span.name,
        "attributes": dict(span.attributes or {}),
        "event_names": [event.name for event in span.events],
        "events": [dict(event.attributes or {}) for event in span.events],
        "links": [dict(link.attributes or {}) for link in span.links],
        "status": span.status.description,
        "resource": dict(span.resource.attributes),
    }


def _attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """A list must be of one type, and a redacted number is text."""
    return {
        key: tuple(map(str, value)) if isinstance(value, tuple) and len(set(map(type, value))) > 1 else value
        for key, value in attributes.items()
    }


def _stub(span: ReadableSpan) -> ReadableSpan:
    """Keeps the trace's shape, and nothing that was written by anybody."""
    service = {name: value for name, value in span.resource.attributes.items() if name == "service.name"}
    status = trace.Status(span.status.status_code)
    return _like(
        span,
        name="withheld",
        attributes={"agentleak.withheld": True},
        status=status,
        resource=Resource(service),
    )


def _like(span: ReadableSpan, **content: Any) -> ReadableSpan:
    return ReadableSpan(
        context=span.context,
        parent=span.parent,
        kind=span.kind,
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=span.instrumentation_scope,
        **content,
    )
