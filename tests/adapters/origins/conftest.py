import pytest

from apps.origins import STEPS, Origins


@pytest.fixture
def url(server, in_a_scratch_folder):
    return server.script(*STEPS).base_url


@pytest.fixture
def watch(guard):
    """Observe a target, and return the origins that its run will show."""

    def watch(target):
        guard(target, "observe", guards=[origins := Origins()])
        return origins

    return watch
