"""Which tests run in which environment. The frameworks' versions conflict, so no one environment has all."""

from pathlib import Path

from agentleak_runtime.instrument.catalog import version_of

_TESTS = Path(__file__).parent

# The folder `environments` lists the packages of each. One package is enough to tell them apart.
_SIGNS = {"crewai": "main", "smolagents": "more", "metagpt": "metagpt", "mcp": "other"}
ENVIRONMENT = next((name for sign, name in _SIGNS.items() if version_of(sign)), "fast")

_EVERYWHERE = ("main", "other", "more", "metagpt")
# The nearest folder or file decides. What is not listed runs in the main environment only.
_RUNS_IN = {
    "adapters/test_contract.py": _EVERYWHERE,
    "adapters/test_docs_examples.py": _EVERYWHERE,
    "adapters/test_profiles.py": ("main", "other", "more"),
    "adapters/test_second_turns.py": ("more",),
    "adapters/adk": ("more",),
    "adapters/autogen_classic": ("main", "other"),
    "adapters/clients": ("more",),
    "adapters/deepagents": ("more",),
    "adapters/kit/test_model_code.py": ("more",),
    "adapters/langchain": ("main", "other"),
    "adapters/langchain/providers": ("more",),
    "adapters/llama_index": ("more",),
    "adapters/mcp": ("main", "other"),
    "adapters/metagpt": ("metagpt",),
    "adapters/openai_agents": ("more",),
    "adapters/origins/test_metagpt_origins.py": ("metagpt",),
    "adapters/origins/test_more_origins.py": ("more",),
    "adapters/pydantic_ai": ("more",),
    "adapters/semantic_kernel": ("more",),
    "adapters/smolagents": ("more",),
    "runtime/stores/test_adapters.py": ("main", "other", "more"),
    "runtime/stores/test_mcp.py": ("main", "other"),
    "runtime/testing": _EVERYWHERE,
    "toolkit/mcp_proxy/test_proxy.py": ("main", "other"),
}

# `make test-fast` repeats a part of the main environment's tests, with no framework and no model.
_FAST = {
    "adapters/test_contract.py",
    "adapters/test_plain.py",
    "guards",
    "runtime",
    "test_layout.py",
    "test_packaging.py",
    "toolkit/bench/test_scenarios.py",
    "toolkit/bench/test_truth.py",
    "toolkit/commands",
    "toolkit/scan",
    "toolkit/serve",
}
# These files, inside the folders above, need a framework or a model.
_NOT_FAST = {
    "runtime/detection/models",
    "runtime/instrument/test_coverage.py",
    "runtime/instrument/test_nesting.py",
    "runtime/instrument/test_observing.py",
    "runtime/instrument/test_whole_process.py",
    "runtime/stores/test_adapters.py",
    "runtime/stores/test_mcp.py",
    "runtime/stores/test_sealing.py",
    "toolkit/scan/test_harden.py",
}
# So do these single tests, in files that otherwise need neither.
_TESTS_THAT_NEED_A_FRAMEWORK = {
    "test_a_scenario_of_the_papers_runs_with_its_own_payload",
    "test_a_source_in_a_conversations_history_counts",
    "test_doctor",
    "test_stock_tools_are_named_as_crewai_offers_them",
}
_FIXTURES_THAT_NEED_A_PROGRAM = {"browser", "installed", "redis"}


def runs_here(test_file):
    """Whether a test file belongs to the environment that this process is in."""
    relative = test_file.relative_to(_TESTS)
    if ENVIRONMENT == "fast":
        return _is_within(relative, _FAST) and not _is_within(relative, _NOT_FAST)
    for place in (relative, *relative.parents):
        if place.as_posix() in _RUNS_IN:
            return ENVIRONMENT in _RUNS_IN[place.as_posix()]
    return ENVIRONMENT == "main"


def is_fast(test):
    """Whether a test that was collected for `make test-fast` can run there."""
    needs_a_program = not _FIXTURES_THAT_NEED_A_PROGRAM.isdisjoint(test.fixturenames)
    return not needs_a_program and test.originalname not in _TESTS_THAT_NEED_A_FRAMEWORK


def _is_within(file, places):
    return any(file.is_relative_to(place) for place in places)
