"""One export request: its spans are queued for audit, scrubbed, and forwarded before it is acknowledged."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from agentleak_runtime import Runtime
from agentleak_runtime.errors import CannotCheck
from agentleak_runtime.spans import scrubber
from agentleak_runtime.spans.conventions import Span
from agentleak_runtime.state import State
from agentleak_runtime.stores.local import StoreFailed
from agentleak_toolkit.serve.forwarding import Forwarder
from agentleak_toolkit.serve.runs import Received, Runs
from agentleak_toolkit.serve.texts import Texts
from agentleak_toolkit.serve.wire import Refusal

_BAD_IDS = "A span has no valid trace id or span id."


@dataclass(slots=True, repr=False)
class _Batch:
    """One trace's share of a request."""

    texts: Texts = field(default_factory=Texts)
    spans: list[tuple[Span, int]] = field(default_factory=list)
    states: list[State] = field(default_factory=list)
    trace: Received = field(default_factory=Received)
    rejection: str = ""
    is_clean: bool = False


class Receiver:
    def __init__(self, runtime: Runtime, forwarder: Forwarder | None, hold_seconds: float) -> None:
        self._runtime, self._forwarder, self._hold_seconds = runtime, forwarder, hold_seconds
        self.runs = Runs(runtime)
        self.accepted = self.rejected = 0

    def export(self, request: Any) -> Any:
        """Raises `Refusal` if the sender has to keep the spans."""
        batches: dict[bytes, _Batch] = {}
        with self.runs.lock:
            rejections = [_BAD_IDS] * _remove(request, lambda span: not _has_ids(span))
            count = sum(1 for _ in _spans(request))
            for span in _spans(request):
                _read(span, batches.setdefault(span.trace_id, _Batch()))
            for trace_id, batch in batches.items():
                self._take_in(_hex(trace_id), batch)
            # One trace may label what another of its conversation only quotes.
            sharing = Counter(id(state) for batch in batches.values() for state in batch.states)
            for batch in batches.values():
                batch.is_clean &= all(sharing[id(state)] == 1 for state in batch.states)
                self._checked(batch, partial(self._learn, batch))
        response = ExportTraceServiceResponse()
        if self._forwarder:
            time.sleep(self._hold_seconds)
            with self.runs.lock:
                self._scrub(request, batches)
                unchecked = [why for span in _spans(request) if (why := batches[span.trace_id].rejection)]
                _remove(request, partial(_stays_behind, batches, set()))
            rejections, count = rejections + unchecked, count - len(unchecked)
            if any(True for _ in _spans(request)):
                response = self._forwarder.send(request)
            with self.runs.lock:
                for span in () if response.partial_success.rejected_spans else _spans(request):
                    batches[span.trace_id].trace.forwarded.add(span.span_id)
        with self.runs.lock:
            self.accepted += count - response.partial_success.rejected_spans
            self.rejected += len(rejections) + response.partial_success.rejected_spans
        if rejections:
            said = dict.fromkeys([*rejections, response.partial_success.error_message])
            response.partial_success.rejected_spans += len(rejections)
            response.partial_success.error_message = " ".join(said).strip()
        return response

    def _take_in(self, trace_id: str, batch: _Batch) -> None:
        trace = batch.trace = self.runs.trace(trace_id)
        trace.conversation = trace.conversation or next(
            filter(None, (s.conversation for s, _ in batch.spans)), None
        )
        self.runs.add(trace_id, batch.spans)
        if not self._forwarder:
            return
        # Another replica may get a span of this trace that does not name its conversation.
        trace.has_its_own_session |= not trace.conversation or self._runtime._pipeline.store.is_shared
        names = [f"trace {trace_id}"] * trace.has_its_own_session
        names += [f"conversation {trace.conversation}"] * bool(trace.conversation)
        batch.states = [state for name in names if (state := self._runtime.session(name)._state)]
        # Where nothing more can be learned before it leaves, one reading does for both.
        batch.is_clean = len(names) == 1 and not self._hold_seconds and not self._runtime._pipeline.tiers

    def _learn(self, batch: _Batch) -> None:
        for state in batch.states:
            content = scrubber.learn(self._runtime, state, batch.texts.content, cleans=batch.is_clean)
            if batch.is_clean:
                batch.texts.write(content)

    def _scrub(self, request: Any, batches: dict[bytes, _Batch]) -> None:
        for batch in (batch for batch in batches.values() if not batch.is_clean):
            self._checked(batch, partial(self._clean, batch.texts, batch.states))
        for resource in request.resource_spans:
            texts = Texts()
            texts.add(resource.resource)
            for scope in resource.scope_spans:
                texts.add(scope.scope, "name", "version")
                texts.add(scope, "schema_url")
            texts.add(resource, "schema_url")
            del resource.resource.entity_refs[:]  # they repeat its attributes' keys
            ids = {span.trace_id for scope in resource.scope_spans for span in scope.spans}
            # A process that serves one conversation may put its data here.
            own = batches[ids.pop()].states if len(ids) == 1 else []
            state = self._runtime._private_session()._state
            self._checked(whole := _Batch(), partial(self._clean, texts, own or [*filter(None, [state])]))
            if whole.rejection:
                raise Refusal(400, whole.rejection)

    def _clean(self, texts: Texts, states: list[State]) -> None:
        content = texts.content
        for state in states:
            content = scrubber.clean(self._runtime, state, content)
        texts.write(content)

    def _checked(self, batch: _Batch, step: Callable[[], object]) -> None:
        try:
            if not batch.rejection:
                step()
        except StoreFailed as error:
            raise Refusal(503, f"Spans cannot be scrubbed now, because {error}.") from None
        except CannotCheck as error:
            batch.rejection = f"A span could not be scrubbed, because {error}."


def _spans(request: Any) -> Iterator[Any]:
    return (
        span for resource in request.resource_spans for scope in resource.scope_spans for span in scope.spans
    )


def _has_ids(span: Any) -> bool:
    return len(span.trace_id) == 16 and len(span.span_id) == 8 and any(span.trace_id) and any(span.span_id)


def _stays_behind(batches: dict[bytes, _Batch], seen: set[bytes], span: Any) -> bool:
    batch, is_repeated = batches[span.trace_id], span.trace_id + span.span_id in seen
    seen.add(span.trace_id + span.span_id)
    return bool(batch.rejection) or is_repeated or span.span_id in batch.trace.forwarded


def _remove(request: Any, is_unwanted: Callable[[Any], bool]) -> int:
    count = 0
    for scope in (scope for resource in request.resource_spans for scope in resource.scope_spans):
        for number in reversed([n for n, span in enumerate(scope.spans) if is_unwanted(span)]):
            del scope.spans[number]
            count += 1
    return count


def _hex(id: bytes) -> str:
    return id.hex().lstrip("0")


def _read(span: Any, batch: _Batch) -> None:
    texts = batch.texts
    attributes = texts.add(span, "name", "trace_state")
    events: list[Any] = [(event.name, texts.add(event, "name")) for event in span.events]
    for link in span.links:
        texts.add(link, "trace_state")
    if status := span.status.message:
        texts.add(span.status, "message")
    ids = _hex(span.trace_id), _hex(span.span_id), _hex(span.parent_span_id)
    times = span.start_time_unix_nano, span.end_time_unix_nano
    batch.spans.append((Span(*ids, span.name, *times, attributes, events, status), span.ByteSize()))
