import logging
import os
import socket

import pytest
from hypothesis import HealthCheck, settings
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agentleak_runtime import Runtime
from agentleak_runtime.testing import ModelServer, go_offline

go_offline()
for name in [name for name in os.environ if name.startswith(("OTEL_", "AGENTLEAK_"))]:
    del os.environ[name]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def guard_failures():
    """The guard contains its own failures. In a test, one fails the test unless the test takes it."""
    failures = []

    class Collector(logging.Handler):
        def emit(self, record):
            if getattr(record, "agentleak_failure", False):
                failures.append(record.getMessage())

    collector = Collector()
    logging.getLogger("agentleak").addHandler(collector)
    yield failures
    logging.getLogger("agentleak").removeHandler(collector)
    assert failures == []


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    look_up, strangers = socket.getaddrinfo, []

    def only_loopback(host, *args, **kwargs):
        if host not in (None, "127.0.0.1", b"127.0.0.1", "localhost"):
            strangers.append(host)
            raise socket.gaierror("Tests talk to loopback only.")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    assert strangers == []


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def tracing():
    """A tracer provider, whose finished spans are `tracing.spans()`."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    provider.spans = exporter.get_finished_spans
    return provider


@pytest.fixture
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path / "storage"))


@pytest.fixture
def runtimes():
    """Makes a `Runtime`, which is undone when the test ends."""
    made = []

    def runtime(**options):
        made.append(Runtime(**options))
        return made[-1]

    yield runtime
    for each in made:
        each.uninstrument()


@pytest.fixture
def guard(runtimes):
    """`agentleak.instrument`, undone when the test ends."""
    return lambda target=None, mode="redact", **options: runtimes(mode=mode, **options).instrument(target)
