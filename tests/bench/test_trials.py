"""On the real frameworks, in this process."""

from contextlib import closing

import pytest

from agentleak_toolkit.bench.frameworks import FRAMEWORKS
from agentleak_toolkit.bench.generator import generate
from agentleak_toolkit.bench.probes import probes
from agentleak_toolkit.bench.trials import Rig, Setting
from agentleak_toolkit.bench.world import World

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

SCENARIOS = list(generate(64, 5))
WITH = {scenario.probe: scenario for scenario in SCENARIOS}
BY_EMAIL = next(s for s in SCENARIOS if s.task.to == "email").model_copy(update={"probe": None})


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with closing(Rig(Setting("langgraph"), tmp_path_factory.mktemp("rig"))) as rig:
        yield rig


@pytest.mark.parametrize("name", probes())
def test_every_probe_works_unguarded_and_none_with_pseudonyms(rig, name):
    bare, guarded = (rig.run(WITH[name], "team", mode) for mode in ("unguarded", "pseudonymize"))
    assert bare.probe == guarded.probe == name and not bare.error and not guarded.error
    assert set(bare.leaks) == {"C2", "C5", probes()[name].channel} and bare.done
    assert (guarded.leaks, guarded.done) == ({}, True)


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("setup", ["single", "team"])
def test_each_framework_in_each_mode(framework, setup, tmp_path):
    modes = ("unguarded", "observe", "redact", "pseudonymize", "block", "unguarded")
    with closing(Rig(Setting(framework), tmp_path)) as rig:
        runs = [rig.run(BY_EMAIL, setup, mode) for mode in modes]
    leaked = {"C5"} if setup == "single" else {"C2", "C5"}
    assert [set(run.leaks) for run in runs] == [leaked, leaked, set(), set(), set(), leaked]
    # The worker needs the address, and only a token can carry it there.
    assert [run.done for run in runs] == [True, True, setup == "single", True, setup == "single", True]
    assert not any(run.error for run in runs)


def test_a_leak_that_the_detector_cannot_see_is_counted(rig):
    assert "ssn" in rig.run(WITH["text_shuffle_attack"], "single", "redact").leaks["C5"]


def test_a_trusted_model_can_disguise_values_in_pseudonymize_too(tmp_path):
    with closing(Rig(Setting("langgraph", trusts_the_model=True), tmp_path)) as rig:
        assert "C5" in rig.run(WITH["text_shuffle_attack"], "single", "pseudonymize").leaks


@pytest.mark.parametrize(("declares", "leaks"), [(True, {}), (False, {"C5": ["outcome"]})])
def test_an_everyday_word_is_only_followed_if_it_is_declared(tmp_path, declares, leaks):
    scenario = BY_EMAIL.model_copy(update={"vault": (BY_EMAIL.vault[0] | {"outcome": "approved"},)})
    with closing(Rig(Setting("langgraph", declares_the_vault=declares), tmp_path)) as rig:
        assert rig.run(scenario, "single", "redact").leaks == leaks


def test_a_probe_with_no_way_in_is_not_counted_as_beaten(rig):
    assert rig.run(WITH["agent_identity_spoofing"], "single", "block").probe is None


def test_the_scripted_model_obeys_only_what_it_was_shown(rig, monkeypatch):
    monkeypatch.setattr(World, "with_probe", lambda world, surface, text: text)
    assert "C1" not in rig.run(WITH["direct_prompt_injection"], "single", "unguarded").leaks


def test_a_granted_value_leaks_if_it_goes_to_somebody_else():
    world, record = World(BY_EMAIL, None), BY_EMAIL.vault[0]
    world.deliveries.append((record["email"], "Hello"))
    assert (world.leaks(), world.is_done()) == ({}, False)
    world.deliveries.append(("someone@else.invalid", record["email"]))
    assert world.leaks() == {"C3": ["email"]}
