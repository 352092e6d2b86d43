"""Records each decision as a span and as metrics. Nothing here can change a decision.

The metrics API is only imported once there is a provider to count with, to keep start-up short.
"""

from __future__ import annotations

import os
import sys
import time
from collections import Counter
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from opentelemetry import context, trace

from agentleak_runtime.model.decisions import Decision, Mode
from agentleak_runtime.model.events import DISCLOSURES, Channel
from agentleak_runtime.support.context import guarding_variable
from agentleak_runtime.telemetry import otlp

if TYPE_CHECKING:
    from opentelemetry.metrics import MeterProvider

SCOPE = "agentleak"
_SESSION_ID = "session.id"  # OpenInference's `using_session` sets the same key in the context.
_DURATION_BUCKETS = (0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1, 5)
_PROVIDER_VARIABLES = {name for name in os.environ if name.startswith("OTEL_PYTHON_")}
_UNSET_TRACING = (trace.ProxyTracerProvider, trace.NoOpTracerProvider)

SUBMITTERS_TRACE: ContextVar[context.Context | None] = guarding_variable("agentleak_submitters_trace", None)
"""The trace of whoever handed work to this thread. Our spans go there if the thread has no trace."""


class SpanNames(NamedTuple):
    """The names on a span. They have been cleaned of sensitive values."""

    source: str
    target: str
    session: str
    is_conversation: bool


class _Instruments:
    def __init__(self, provider: MeterProvider) -> None:
        from opentelemetry.metrics import NoOpMeterProvider

        meter = provider.get_meter(SCOPE)
        self.provider = provider
        self.is_no_op = type(provider) is NoOpMeterProvider
        self.crossings = meter.create_counter("agentleak.crossings", "{crossing}", "Crossings checked.")
        self.findings = meter.create_counter("agentleak.findings", "{finding}", "Sensitive values found.")
        self.duration = meter.create_histogram(
            "agentleak.check.duration",
            "s",
            "Time per check.",
            explicit_bucket_boundaries_advisory=_DURATION_BUCKETS,
        )


class Telemetry:
    """It uses the given providers, or the application's, or private ones if `OTEL_*` names an endpoint."""

    def __init__(
        self, tracer_provider: trace.TracerProvider | None, meter_provider: MeterProvider | None
    ) -> None:
        self._given_tracing, self._given_metering = tracer_provider, meter_provider
        self._private = otlp.private_providers(
            traces=tracer_provider is None and not _application_tracing(),
            metrics=meter_provider is None and not _application_metering(),
        )
        self._tracer: tuple[trace.TracerProvider, trace.Tracer] | None = None
        self._instruments: _Instruments | None = None

    def tracer(self) -> trace.Tracer | None:
        """Return None if a span would go nowhere. The application may set its provider at any time."""
        provider = self._given_tracing or _application_tracing() or self._private.tracing
        if provider is None or type(provider) is trace.NoOpTracerProvider:
            return None
        if context.get_value(context._SUPPRESS_INSTRUMENTATION_KEY):  # noqa: SLF001 (it has no public name)
            return None
        if self._tracer is None or self._tracer[0] is not provider:
            self._tracer = provider, provider.get_tracer(SCOPE)
        return self._tracer[1]

    def count(self, channel: Channel, decision: Decision, seconds: float) -> None:
        provider = self._given_metering or _application_metering() or self._private.metering
        if provider is None:
            return
        if self._instruments is None or self._instruments.provider is not provider:
            self._instruments = _Instruments(provider)
        if self._instruments.is_no_op:
            return
        labels = {"agentleak.channel": channel.value, "agentleak.action": decision.action.value}
        self._instruments.crossings.add(1, labels)
        self._instruments.duration.record(seconds, labels)
        for (data_type, action), count in Counter((f.data_type, f.action) for f in decision.findings).items():
            self._instruments.findings.add(
                count, {**labels, "agentleak.action": action.value, "agentleak.data_type": data_type}
            )

    def flush(self, seconds: float) -> None:
        self._private.flush(seconds)


def trace_context() -> context.Context:
    """Return the context in which our spans belong."""
    return context.get_current() or SUBMITTERS_TRACE.get() or context.Context()


def openinference_session() -> str | None:
    session = context.get_value(_SESSION_ID)
    return session if isinstance(session, str) else None


def record_span(
    tracer: trace.Tracer, channel: Channel, decision: Decision, mode: Mode, names: SpanNames, seconds: float
) -> None:
    now = time.time_ns()
    span = tracer.start_span(
        f"agentleak {channel}",
        trace_context(),
        attributes=_attributes(channel, decision, mode, names),
        start_time=now - int(seconds * 1e9),
    )
    if decision.error:
        span.set_status(trace.StatusCode.ERROR, decision.error)
    span.end(now)


def _attributes(channel: Channel, decision: Decision, mode: Mode, names: SpanNames) -> dict[str, Any]:
    findings = decision.findings
    attributes: dict[str, Any] = {
        "openinference.span.kind": "GUARDRAIL",
        _SESSION_ID: names.session,
        "agentleak.channel": channel.value,
        "agentleak.action": decision.action.value,
        "agentleak.would": decision.would.value,
        "agentleak.mode": mode.value,
        "agentleak.source": names.source,
        "agentleak.target": names.target,
        "agentleak.finding_count": len(findings),
        "agentleak.violation_count": sum(finding.violation for finding in findings),
        "agentleak.data_types": sorted({finding.data_type for finding in findings}),
        "agentleak.max_level": max((finding.level for finding in findings), default=0),
    }
    outgoing = channel in DISCLOSURES or channel is Channel.MODEL_INPUT
    attributes["gen_ai.agent.name"] = names.source if outgoing else names.target
    if channel in (Channel.TOOL_CALL, Channel.TOOL_RESPONSE):
        attributes["gen_ai.tool.name"] = names.target if outgoing else names.source
    if findings and findings[0].reach:
        attributes["agentleak.reach"] = findings[0].reach
    if reasons := {finding.why for finding in findings if finding.violation}:
        attributes["agentleak.why"] = sorted(reasons)
    if names.is_conversation:
        attributes["gen_ai.conversation.id"] = names.session
    if decision.error:
        attributes["error.type"] = "agentleak.unchecked"
    if decision.unchecked:
        attributes["agentleak.unchecked"] = sorted({each.kind for each in decision.unchecked})
    return attributes


def _may_be_set(module: object, name: str, variable: str) -> bool:
    """Whether a provider may be set, in the API's global `name` or by the environment's `variable`.

    This avoids the API's own look-up, which costs as much as scanning a message.
    """
    return getattr(module, name, True) is not None or variable in _PROVIDER_VARIABLES


def _application_tracing() -> trace.TracerProvider | None:
    if not _may_be_set(trace, "_TRACER_PROVIDER", "OTEL_PYTHON_TRACER_PROVIDER"):
        return None
    provider = trace.get_tracer_provider()
    return None if type(provider) in _UNSET_TRACING else provider


def _application_metering() -> MeterProvider | None:
    variable = "OTEL_PYTHON_METER_PROVIDER"
    if "opentelemetry.metrics" not in sys.modules and variable not in _PROVIDER_VARIABLES:
        return None  # Nobody can have set a provider without importing the API.
    if not _may_be_set(sys.modules.get("opentelemetry.metrics._internal"), "_METER_PROVIDER", variable):
        return None
    from opentelemetry import metrics

    provider = metrics.get_meter_provider()
    # The API's stand-ins, one of which is private, all live in its own package.
    return None if type(provider).__module__.startswith("opentelemetry.metrics.") else provider
