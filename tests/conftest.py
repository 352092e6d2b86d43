import logging
import os
import shutil
import socket
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agentleak_runtime import Runtime
from agentleak_runtime.stores.keys import new_key
from agentleak_runtime.testing import ModelServer, go_offline
from redis_server import RedisServer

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


def program(*names):
    if (path := next(filter(None, map(shutil.which, names)), None)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed.")
    return path


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path, rules = (
        program("chromium", "chromium-browser", "google-chrome"),
        "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[f"--host-resolver-rules={rules}"])
        yield browser
        browser.close()


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("AGENTLEAK_KEY", key := new_key())
    return key


@pytest.fixture
def redis(key, tmp_path_factory):
    """A real server on loopback, and a key for it."""
    with closing(
        RedisServer(program("redis-server", "valkey-server"), tmp_path_factory.mktemp("redis"))
    ) as server:
        yield server.start()
