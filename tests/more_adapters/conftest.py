import pytest

from apps import ENVIRONMENT, app_class

# Each test file is collected in the environment that has its framework.
collect_ignore_glob = {"more": ["test_metagpt.py"], "metagpt": ["test_[!m]*.py"]}.get(ENVIRONMENT, ["*"])


@pytest.fixture
def app(request, server, in_a_scratch_folder):
    """The contract's application that the module names."""
    return app_class(request.module.APP)(server)
