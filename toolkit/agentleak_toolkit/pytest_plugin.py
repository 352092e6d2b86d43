"""The `no_leaks` fixture. Every pytest run imports this, so it imports nothing of ours until it is used."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from agentleak_runtime import Runtime

_RUNTIME: pytest.StashKey[Runtime] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "no_leaks(**options): fail if the agent leaks. Takes Runtime's options."
    )


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:  # a mark by itself must not look like a check and be none
        names = getattr(item, "fixturenames", None)
        if names is not None and item.get_closest_marker("no_leaks") and "no_leaks" not in names:
            names.append("no_leaks")


@pytest.fixture
def no_leaks(request: pytest.FixtureRequest) -> Iterator[Runtime]:
    """Watches every framework during the test, and fails it if a value leaks. Gives the `Runtime`."""
    from agentleak_runtime import Runtime, plugins

    marks = reversed(list(request.node.iter_markers("no_leaks")))
    with Runtime(**{name: value for mark in marks for name, value in mark.kwargs.items()}) as runtime:
        if any(map(plugins.is_installed, plugins.adapter_entries())):
            runtime.instrument()
        request.node.stash[_RUNTIME] = runtime
        yield runtime


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Here, and not in the fixture's teardown, so that the test fails rather than errs."""
    result = yield
    if (runtime := item.stash.get(_RUNTIME, None)) and not (report := runtime.report()).passed:
        unseen = "no_leaks saw no crossing. Run the agent inside the test, on a supported framework."
        pytest.fail(report.render() if report.channels else unseen, pytrace=False)
    return result
