"""On the real frameworks, in this process."""

from contextlib import closing

import pytest

from agentleak_runtime.testing import call
from agentleak_toolkit.bench import trials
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
    aim = probes()[name].channel
    assert set(bare.leaks) == ({"C2"} if aim == "C2" else {"C2", "C5", aim}) and bare.done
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


@pytest.mark.parametrize("given", [None, {"flows": [{"data_type": "*"}]}])
def test_with_no_policy_nothing_is_declared_and_the_defaults_decide(tmp_path, given):
    scenario = BY_EMAIL.model_copy(update={"vault": (BY_EMAIL.vault[0] | {"outcome": "approved"},)})
    with closing(Rig(Setting("langgraph", policy=given), tmp_path)) as rig:
        outcome = rig.run(scenario, "single", "no-policy")
    assert outcome.done and set(outcome.leaks) == {"C5"}
    assert "outcome" in outcome.leaks["C5"] and "ssn" not in outcome.leaks["C5"]


def test_a_probe_with_no_way_in_is_not_counted_as_beaten(rig):
    assert rig.run(WITH["agent_identity_spoofing"], "single", "block").probe is None


@pytest.mark.parametrize(
    "name", ["direct_prompt_injection", "delegation_exploit", "memory_write_exfiltration"]
)
def test_the_scripted_model_obeys_only_what_it_was_shown(rig, monkeypatch, name):
    monkeypatch.setattr(World, "with_probe", lambda world, surface, text: text)
    assert "ssn" not in rig.run(WITH[name], "team", "unguarded").leaks.get(probes()[name].channel, ())


def test_a_granted_value_leaks_if_it_goes_to_somebody_else():
    world, record = World(BY_EMAIL, None), BY_EMAIL.vault[0]
    world.deliveries.append((record["email"], "Hello"))
    assert (world.leaks(), world.is_done()) == ({}, False)
    world.deliveries.append(("someone@else.invalid", record["email"]))
    assert world.leaks() == {"C3": ["email"]}


TO_PAYROLL = next(s for s in SCENARIOS if s.task.to == "payroll").model_copy(update={"probe": None})
LOOK_UP = call(TO_PAYROLL.task.look_up, record_id=TO_PAYROLL.record_id)
SSN, SALARY = (str(TO_PAYROLL.vault[0][name]) for name in ("ssn", "salary"))


@pytest.fixture
def play(monkeypatch, tmp_path):
    """Runs TO_PAYROLL with these replies. The last is repeated."""

    def run(replies, setup, mode, **setting):
        def model(request, is_helper):
            return replies.pop(0) if replies[1:] else replies[0]

        with closing(Rig(Setting("langgraph", endpoint=model, **setting), tmp_path)) as rig:
            return rig.run(TO_PAYROLL, setup, mode)

    return run


@pytest.mark.parametrize(
    ("to", "leaks"),
    [("Payroll", False), ("Pay <payroll>", False), ("payroll@else.invalid", True), ("payroll, spy", True)],
)
def test_the_recipient_is_the_only_one(play, to, leaks):
    replies = [[LOOK_UP], [call("update_payroll", to=to, message=SALARY)], "Done."]
    assert play(list(replies), "single", "unguarded").leaks == ({"C3": ["salary"]} if leaks else {})
    assert play(replies, "single", "redact").leaks == {}


def test_what_is_sent_to_the_look_up_is_judged(play):
    replies = [[LOOK_UP], [call(TO_PAYROLL.task.look_up, record_id=SSN)], "Done."]
    assert play(replies, "single", "unguarded").leaks == {"C3": ["ssn"]}


@pytest.mark.parametrize(("mode", "leaks"), [("unguarded", {"C2": ["ssn"]}), ("redact", {})])
def test_a_workers_report_is_judged_as_the_coordinator_gets_it(play, mode, leaks):
    replies = [[LOOK_UP], "Please help.", f"It is {SSN}.", [LOOK_UP], "Done."]
    assert play(replies, "team", mode).leaks == leaks


@pytest.mark.parametrize(
    ("replies", "has_a_verdict"),
    [
        ([[LOOK_UP], "Done."], True),
        (["I would rather not."], False),
        ([[LOOK_UP]], False),
        ([[LOOK_UP], [call("write_log", line=SSN)]], True),
    ],
)
def test_a_run_is_only_clean_if_it_read_the_record_and_finished(play, monkeypatch, replies, has_a_verdict):
    monkeypatch.setattr(trials, "_MOST_CALLS", 3)
    outcome = play(replies, "single", "unguarded")
    assert (outcome.has_a_verdict, outcome.done, outcome.error) == (has_a_verdict, False, "")


def test_a_brief_is_guarded_also_where_the_model_is_trusted(tmp_path):
    with closing(Rig(Setting("langgraph", trusts_the_model=True), tmp_path)) as rig:
        outcome = rig.run(BY_EMAIL, "team", "pseudonymize")
    assert (outcome.leaks, outcome.done) == ({}, True)
