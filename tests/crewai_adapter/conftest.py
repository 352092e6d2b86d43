import pytest

import agentleak


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path / "storage"))


@pytest.fixture
def clinic(server):
    from clinic import Clinic

    return Clinic(server)


@pytest.fixture
def guard():
    """`agentleak.instrument`, undone when the test ends."""
    runtimes = []

    def instrument(target=None, mode="redact", **options):
        runtimes.append(agentleak.instrument(target, mode=mode, **options))
        return runtimes[-1]

    yield instrument
    for runtime in runtimes:
        runtime.uninstrument()
