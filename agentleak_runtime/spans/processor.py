"""Observes other libraries' spans as they end."""

from __future__ import annotations

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from agentleak_runtime.decisions import Mode
from agentleak_runtime.diagnostics import describe
from agentleak_runtime.events import Event
from agentleak_runtime.spans.conventions import Span
from agentleak_runtime.spans.crossings import Reader
from agentleak_runtime.telemetry import SCOPE

if TYPE_CHECKING:
    from agentleak_runtime.runtime import Runtime
    from agentleak_runtime.session import Session

_MOST_TRACES = 1000


@dataclass(slots=True, repr=False)
class _Trace:
    reader: Reader = field(default_factory=Reader)
    lock: threading.RLock = field(default_factory=threading.RLock)
    session: Session | None = None


def is_ours(span: ReadableSpan) -> bool:
    return getattr(span.instrumentation_scope, "name", None) == SCOPE


class Observer(SpanProcessor):
    """A span ends after its crossing, so this can only report."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._lock = runtime, threading.Lock()
        self._open: WeakValueDictionary[int, ReadableSpan] = WeakValueDictionary()
        self._traces: OrderedDict[int, _Trace] = OrderedDict()

    def on_start(self, span: Any, parent_context: Any = None) -> None:
        if not is_ours(span):
            with self._lock:
                self._open[span.context.span_id] = span

    def on_end(self, span: ReadableSpan) -> None:
        try:
            if span.context and not is_ours(span):
                self._read(span, span.context.trace_id)
        except Exception as error:
            self._runtime._warnings.failure(
                f"A span was not observed, because reading it failed ({describe(error)})."
            )

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True

    def shutdown(self) -> None:
        while self._traces:
            self._finish(self._traces.popitem()[1])

    def _read(self, ended: ReadableSpan, trace_id: int) -> None:
        line, is_root = [ended], ended.parent is None or ended.parent.is_remote
        with self._lock:
            while line[-1].parent and (parent := self._open.get(line[-1].parent.span_id)):
                line.append(parent)
            trace = self._traces.pop(trace_id, None) or _Trace()
            if not is_root:
                self._traces[trace_id] = trace
            oldest = self._traces.popitem(last=False)[1] if len(self._traces) > _MOST_TRACES else None
        spans = list(map(_span_of, line))
        with trace.lock:
            if spans[0].kind:
                events = [
                    e
                    for n in range(len(spans) - 1, 0, -1)
                    for e in trace.reader.open(spans[n], spans[n + 1 :])
                ]
                self._judge(trace, [*events, *trace.reader.close(spans[0], spans[1:])], spans)
        for finished in filter(None, (trace if is_root else None, oldest)):
            self._finish(finished)

    def _finish(self, trace: _Trace) -> None:
        with trace.lock:
            self._judge(trace, list(trace.reader.finish()), [])

    def _judge(self, trace: _Trace, events: list[Event], spans: list[Span]) -> None:
        for event in events:
            if trace.session is None:
                trace.session = self._runtime.session(
                    next(filter(None, (s.conversation for s in spans)), None)
                )
            trace.session._judge(event, mode=Mode.OBSERVE)


def _span_of(span: ReadableSpan) -> Span:
    parent = "" if span.parent is None or span.parent.is_remote else str(span.parent.span_id)
    events = [(event.name, event.attributes or {}) for event in span.events]
    own = str(span.context.span_id) if span.context else ""
    attributes = dict(span.attributes or {})
    return Span("", own, parent, span.name, 0, 0, attributes, events, span.status.description or "")
