import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest
from opentelemetry import context
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics_pb
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as metrics_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace_pb
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as trace_grpc
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from agentleak import ConfigError, Runtime
from support import EMAIL, SSN


def test_a_span_per_crossing_under_the_current_span(tracing):
    session = Runtime(mode="block", tracer_provider=tracing).session("chat-7")
    with tracing.get_tracer("app").start_as_current_span("turn") as parent:
        session.check("tool_call", {"q": f"{SSN} {EMAIL}"}, source="triage", target="search")
    span = tracing.spans()[0]
    assert span.parent.span_id == parent.get_span_context().span_id
    assert dict(span.attributes) == {
        "openinference.span.kind": "GUARDRAIL",
        "session.id": "chat-7",
        "gen_ai.conversation.id": "chat-7",
        "gen_ai.agent.name": "triage",
        "gen_ai.tool.name": "search",
        "agentleak.channel": "tool_call",
        "agentleak.action": "block",
        "agentleak.would": "block",
        "agentleak.mode": "block",
        "agentleak.source": "triage",
        "agentleak.target": "search",
        "agentleak.finding_count": 2,
        "agentleak.violation_count": 2,
        "agentleak.data_types": ("email", "ssn"),
        "agentleak.max_level": 4,
        "agentleak.reach": "outside",
        "agentleak.why": ("it is about a person, and the tool reaches outside",),
    }


def test_suppression_and_sampling_drop_the_span_and_not_the_decision(tracing):
    token = context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True))
    assert Runtime(mode="block", tracer_provider=tracing).session().check("tool_call", SSN).action == "block"
    context.detach(token)
    assert tracing.spans() == ()
    unsampled = Runtime(mode="block", tracer_provider=TracerProvider(ALWAYS_OFF))
    assert unsampled.session().check("tool_call", SSN).action == "block"


def test_an_unnamed_session_takes_openinferences_session_id(tracing):
    token = context.attach(context.set_value("session.id", "visit-7"))  # as `using_session` does
    Runtime(tracer_provider=tracing).session().check("tool_call", "hello")
    context.detach(token)
    assert tracing.spans()[0].attributes["session.id"] == "visit-7"


def test_metrics():
    reader = InMemoryMetricReader()
    session = Runtime(mode="block", meter_provider=MeterProvider([reader])).session()
    for content in (SSN, SSN, "hello"):
        session.check("tool_call", content)
    [scope] = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {
        (metric.name, *point.attributes.values()): getattr(point, "value", None) or point.count
        for metric in scope.metrics
        for point in metric.data.data_points
    }
    assert points == {
        ("agentleak.crossings", "tool_call", "block"): 2,
        ("agentleak.crossings", "tool_call", "allow"): 1,
        ("agentleak.findings", "tool_call", "block", "ssn"): 2,
        ("agentleak.check.duration", "tool_call", "block"): 2,
        ("agentleak.check.duration", "tool_call", "allow"): 1,
    }


@contextmanager
def http_receiver(received):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            kind = (
                trace_pb.ExportTraceServiceRequest
                if self.path == "/v1/traces"
                else metrics_pb.ExportMetricsServiceRequest
            )
            received.append(kind.FromString(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_port
        server.shutdown()


@contextmanager
def grpc_receiver(received):
    class Service:
        def __init__(self, response):
            self.response = response

        def Export(self, request, _):
            received.append(request)
            return self.response

    server = grpc.server(ThreadPoolExecutor(2))
    trace_grpc.add_TraceServiceServicer_to_server(Service(trace_pb.ExportTraceServiceResponse()), server)
    metrics_grpc.add_MetricsServiceServicer_to_server(
        Service(metrics_pb.ExportMetricsServiceResponse()), server
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield port
    server.stop(None)


def run_application(port, protocol):
    code = (
        "import agentleak; from opentelemetry import trace;"
        f"decision = agentleak.Runtime(mode='block').session().check('tool_call', '{SSN}');"
        "print(decision.action, type(trace.get_tracer_provider()).__name__)"
    )
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_TIMEOUT": "600",  # so that waiting for the collector would hang the test
        "OTEL_SERVICE_NAME": "clinic",
    }
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | env, text=True, timeout=25
    )
    assert output.split() == ["block", "ProxyTracerProvider"]  # the global provider is left unset


@pytest.mark.parametrize(
    ("protocol", "receiver"), [("http/protobuf", http_receiver), ("grpc", grpc_receiver)]
)
def test_otlp_export_is_flushed_at_exit(protocol, receiver):
    received = []
    with receiver(received) as port:
        run_application(port, protocol)
    [traces] = [r.resource_spans[0] for r in received if hasattr(r, "resource_spans")]
    [span] = traces.scope_spans[0].spans
    assert {a.key: a.value.string_value for a in span.attributes}["agentleak.action"] == "block"
    assert {a.key: a.value.string_value for a in traces.resource.attributes}["service.name"] == "clinic"
    [metrics] = [r.resource_metrics[0] for r in received if hasattr(r, "resource_metrics")]
    assert "agentleak.crossings" in {metric.name for metric in metrics.scope_metrics[0].metrics}
    assert not any(SSN.encode() in request.SerializeToString() for request in received)


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
@pytest.mark.parametrize("collector", ["dead", "silent"])
def test_a_bad_collector_neither_breaks_nor_holds_up_the_process(protocol, collector):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if collector == "silent":
            listener.listen()
        run_application(listener.getsockname()[1], protocol)


def test_an_unknown_protocol(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:9")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
    with pytest.raises(ConfigError, match="http/protobuf"):
        Runtime()


def test_a_meter_provider_that_the_application_sets_later_is_used():
    program = """
from agentleak_runtime import Runtime

session = Runtime().session()
session.check("final_output", "Hello")

from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

reader = InMemoryMetricReader()
metrics.set_meter_provider(MeterProvider([reader]))
session.check("final_output", "Hello")
print(reader.get_metrics_data().to_json())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "agentleak.crossings" in done.stdout


@pytest.mark.parametrize("signal", ["TRACES", "METRICS"])
def test_grpc_without_its_extra_says_what_to_install(signal, monkeypatch):
    for module in ("trace_exporter", "metric_exporter"):
        monkeypatch.setitem(sys.modules, f"opentelemetry.exporter.otlp.proto.grpc.{module}", None)
    monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT", "http://127.0.0.1:9")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    with pytest.raises(ConfigError, match=r"PROTOCOL=grpc needs .* with its `grpc` extra"):
        Runtime()
