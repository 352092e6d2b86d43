"""What only a shared store has: other processes, encryption, failures, tenants."""

import asyncio
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

import pytest
from opentelemetry import context, propagate
from redis.crc import key_slot

from agentleak_runtime import AgentLeakError, ConfigError, Runtime
from agentleak_runtime.instrument.runs.sharing import catch_up
from agentleak_runtime.model.events import new_event
from agentleak_runtime.stores import entries, redis_logs
from agentleak_runtime.stores.keys import new_key
from redis_server import RedisServer, free_port
from support import EMAIL, ODD, SSN, TOKEN, run_of

HIDDEN = "[REDACTED_HEALTH_IDENTIFIER]"
MEMO = "Halvard Foods had moved 70% of its records to the cloud by January."
EVERYTHING = {
    "mode": "pseudonymize",
    "mosaic": {"sources": "read", "recipients": "search"},
    "flows": [{"data_type": "*", "to": "ehr"}],
}


def learn(session):
    assert session.check("tool_response", {"mrn": ODD}, source="ehr").action == "allow"
    return session


def sent(session, content=ODD, tool="search"):
    return session.check("tool_call", content, target=tool).content


def sent_in(run):
    return run.sessions[0].judge(new_event("tool_call", ODD, target="search")).content


def eventually(function):
    for _ in range(400):
        if result := function():
            return result
        time.sleep(0.025)
    raise AssertionError("It never came about.")


def test_a_worker_that_is_killed_has_left_all_that_it_learned(redis, worker):
    program = f"""
import os, agentleak
store = {{"url": {redis.url!r}, "timeout_seconds": 10}}
session = agentleak.Runtime(mode="pseudonymize", store=store).session("a")
session.check("tool_response", {{"mrn": {ODD!r}}}, source="ehr")
print(session.check("tool_call", {ODD!r}, target="search").content, flush=True)
os.kill(os.getpid(), 9)
"""
    killed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert killed.returncode == -signal.SIGKILL and TOKEN.fullmatch(token := killed.stdout.strip())
    assert (
        sent(worker().session("a")) == HIDDEN and sent(worker(**EVERYTHING).session("a"), token, "ehr") == ODD
    )


def test_nothing_at_rest_is_readable_and_a_session_is_on_one_slot(redis, worker):
    session = learn(
        worker(**EVERYTHING, name="riverside").session(EMAIL, subject="patient-42", vault={"ssn": SSN})
    )
    session.check("tool_response", MEMO, source="read")
    token = sent(session)
    kept = redis.on_disk().lower()
    assert b"rpush" in kept and b"xadd" in kept
    assert not [
        text
        for text in (ODD, SSN, EMAIL, "patient-42", "Halvard", "riverside", token[-11:-1])
        if text.lower().encode() in kept
    ]
    assert len(redis.client.keys("*:log")) == 1
    assert all(redis.client.ttl(name) > 0 for name in redis.client.keys("*"))
    assert len({key_slot(name) for name in redis.client.keys("*:claims") + redis.client.keys("*:of:*")}) == 1


def test_a_check_is_one_round_trip(worker, monkeypatch):
    session, trips = learn(worker(**EVERYTHING).session("a", subject="mara")), []
    send = redis_logs.Logs.send
    monkeypatch.setattr(redis_logs.Logs, "send", lambda *given: trips.append(1) or send(*given))
    session.check("tool_response", {"ssn": SSN, "note": MEMO}, source="read")
    assert TOKEN.fullmatch(sent(session, SSN)) and sent(session, "nothing", "other") and len(trips) == 3
    worker().session("a").check("tool_response", {"policy_number": "P7-ODD-1150"})
    trips.clear()
    assert sent(session, "P7-ODD-1150", "ehr") and len(trips) == 1


def test_the_event_loop_is_not_held_up(worker, monkeypatch):
    threads, send = set(), redis_logs.Logs.send
    monkeypatch.setattr(
        redis_logs.Logs, "send", lambda *given: threads.add(threading.current_thread()) or send(*given)
    )

    async def talk():
        session = worker().session("a", vault={"mrn": ODD})
        stream = session.stream("final_output")
        return (await session.acheck("tool_call", ODD)).content, await stream.afeed(
            ODD
        ) + await stream.aclose()

    assert asyncio.run(talk()) == (HIDDEN, HIDDEN) and threads and threading.current_thread() not in threads


@pytest.mark.parametrize("how", ["killed", "frozen", "killed, and its data lost"])
def test_enforcing_blocks_while_the_store_is_down_and_recovers(redis, worker, guard_failures, how):
    quick = {"timeout_seconds": 0.3}
    session, observing = learn(worker().session("a")), worker(quick, mode="observe").session("a")
    other = worker(quick).session("a")
    redis.process.send_signal(signal.SIGSTOP) if how == "frozen" else redis.close()
    decision = other.check("tool_call", ODD)
    assert decision.action == "block" and "store is not answering" in decision.reason
    assert other.check("tool_response", {"ssn": "Q1-ODD-5566"}).action == "block"
    stream = other.stream("final_output")
    assert (
        ODD not in stream.feed(f"{ODD} and so on. " * 20) + stream.close() + other.check("log", ODD).content
    )
    assert sent(observing) == ODD
    with pytest.raises(AgentLeakError, match="erasure did not go through"):
        other.close()
    if "lost" in how:
        for file in redis.folder.rglob("appendonly.*"):
            file.unlink()
    redis.process.send_signal(signal.SIGCONT) if how == "frozen" else redis.start()
    assert eventually(lambda: sent(session)) == eventually(lambda: sent(other)) == HIDDEN
    assert sent(worker().session("a"), f"{ODD} Q1-ODD-5566") == f"{HIDDEN} [REDACTED_SSN]"
    assert guard_failures
    guard_failures.clear()


def test_a_full_store_can_still_be_erased_from(redis, worker, guard_failures):
    session = learn((one := worker()).session("a"))
    redis.client.config_set("maxmemory", 1)
    assert one.session("b").check("tool_response", {"ssn": SSN}).action == "block" and guard_failures.pop()
    eventually(lambda: one.core.store.problem() is None)
    session.close()
    redis.client.config_set("maxmemory", 0)
    assert sent(worker().session("a")) == ODD


def test_a_session_expires_and_no_copy_brings_it_back(redis, worker, guard_failures):
    held = learn(worker({"ttl_seconds": 0.1}).session("a"))
    eventually(lambda: not redis.client.keys("*:log"))
    assert sent(held) is None and "expired" in guard_failures.pop()
    assert sent(worker().session("a")) == ODD


def test_forgetting_a_subject_erases_their_sessions_and_no_others(redis, worker, guard_failures):
    holder = worker()
    held = learn(holder.session("a", subject="mara"))
    worker().session("b", subject="tom").check("tool_response", {"mrn": "P7-ODD-1150"}, source="ehr")
    worker().forget("mara")
    assert sent(held) is None and "erased" in guard_failures.pop()
    assert sent(holder.session("a")) == sent(worker().session("a")) == ODD
    assert sent(worker().session("b"), "P7-ODD-1150") == HIDDEN
    assert worker().session("c", subject="ida").check("tool_response", ODD, source="memory").content == ODD


@pytest.mark.parametrize("how", ["closed", "refused"])
def test_forgetting_a_subject_spares_an_id_that_is_anothers_by_now(worker, how):
    if how == "closed":
        worker().session("a", subject="mara").close()
    learn(worker().session("a", subject="tom"))
    with pytest.raises(ConfigError) if how == "refused" else nullcontext():
        worker().session("a" if how == "refused" else "b", subject="mara")
    worker().forget("mara")
    assert sent(worker().session("a", subject="tom")) == HIDDEN


@pytest.mark.parametrize("is_asked_for_first", [False, True])
def test_asking_for_an_erased_id_does_not_revive_it_for_its_holder(
    worker, guard_failures, is_asked_for_first
):
    held = learn((one := worker()).session("a"))
    steps = [lambda: worker().session("a").close(), lambda: one.session("a")]
    for step in reversed(steps) if is_asked_for_first else steps:
        step()
    assert sent(held) is None and "erased" in guard_failures.pop()
    assert sent(one.session("a")) == ODD


@pytest.mark.parametrize("how", ["enforcing", "observing", "on a loop"])
def test_a_vault_that_is_declared_in_an_outage_is_stored_after_it(redis, worker, caplog, how):
    runtime = worker(mode="observe" if how == "observing" else "redact")

    async def declare():
        runtime.session("a", vault={"mrn": ODD})

    redis.close()
    with pytest.raises(AgentLeakError, match="vault did not go") if how == "enforcing" else nullcontext():
        asyncio.run(declare()) if how == "on a loop" else runtime.session("a", vault={"mrn": ODD})
    eventually(lambda: "do not know some values yet" in caplog.text)
    redis.start()
    eventually(lambda: redis.client.keys("*:log"))
    assert sent(worker().session("a")) == HIDDEN


def test_a_process_that_missed_an_erasure_has_let_the_fingerprints_expire(redis, worker):
    learn((one := worker({"ttl_seconds": 0.3})).session("a", subject="mara"))
    worker({"ttl_seconds": 0.3}).forget("mara")
    eventually(lambda: not redis.client.keys("*:claims"))
    assert one.session("b", subject="tom").check("tool_response", ODD, source="memory").content == ODD


def test_processes_that_differ_on_the_new_key_do_not_keep_resealing(worker, key, monkeypatch):
    new, sessions, trips, send = new_key(), [], [], redis_logs.Logs.send
    for keys in (f"{key},{new}", f"{new},{key}"):
        monkeypatch.setenv("AGENTLEAK_KEY", keys)
        sessions.append(learn(worker().session("a")))
    for session in sessions * 3:
        sent(session)
    monkeypatch.setattr(redis_logs.Logs, "send", lambda *given: trips.append(1) or send(*given))
    assert [sent(session) for session in sessions * 5] == [HIDDEN] * 10 and len(trips) == 10


def test_the_key_is_rotated(worker, key, monkeypatch, guard_failures):
    token = sent(learn(worker(**EVERYTHING).session("a")))
    monkeypatch.setenv("AGENTLEAK_KEY", new := new_key())
    assert "sealed with another key" in worker().session("a").check("tool_call", ODD).reason
    guard_failures.clear()
    for keys in (f"{key},{new}", f"{new}, {key}", new):
        monkeypatch.setenv("AGENTLEAK_KEY", keys)
        session = worker(**EVERYTHING).session("a")
        assert sent(session, token, "ehr") == ODD and sent(session) == token


@pytest.mark.parametrize(
    ("damage", "said"), [("flip", "altered"), ("move", "altered"), ("version", "later release")]
)
def test_damaged_data_blocks(redis, worker, guard_failures, damage, said):
    learn(worker().session("a"))
    (log,) = redis.client.keys("*:log")
    sealed = redis.client.lindex(log, 0)
    learn(worker().session("b"))
    (other,) = set(redis.client.keys("*:log")) - {log}
    damaged = {"flip": sealed[:-1] + bytes([sealed[-1] ^ 1]), "version": b"\2" + sealed[1:]}
    redis.client.lset(log, 0, damaged.get(damage) or redis.client.lindex(other, 0))
    decision = worker().session("a").check("tool_call", "Hello")
    assert decision.action == "block" and said in decision.reason
    guard_failures.clear()


@pytest.mark.parametrize(
    ("written", "said"),
    [("", "needs a key in AGENTLEAK_KEY"), ("short", "must be 32 bytes"), ("é" * 44, "must be 32 bytes")],
)
@pytest.mark.parametrize("options", [{"store": "redis://127.0.0.1:1"}, {"checkpoints": "seal"}])
def test_no_key_is_a_clear_error(monkeypatch, written, said, options):
    monkeypatch.setenv("AGENTLEAK_KEY", written)
    with pytest.raises(ConfigError, match=said):
        Runtime(**options)


def test_a_session_travels_in_baggage_and_only_within_its_tenant(worker, monkeypatch, guard_failures):
    headers = {"Baggage": "team=blue"}
    learn(worker(name="riverside").session(EMAIL)).inject(headers)
    assert headers["Baggage"].startswith("team=blue,agentleak.session=") and "mara" not in headers["Baggage"]
    assert sent(worker(name="riverside").session_from(headers)) == HIDDEN
    assert sent(worker(name="hillside").session(EMAIL)) == ODD
    for name, given in (
        ("hillside", headers),
        ("riverside", {"baggage": f"agentleak.session={EMAIL}"}),
        ("riverside", {}),
    ):
        with pytest.raises(ConfigError, match=r"was refused|names no session"):
            worker(name=name).session_from(given)

    attached = context.attach(
        propagate.extract({"baggage": headers["Baggage"]})
    )  # as a web framework's tracing does
    for name, arrives in (("riverside", HIDDEN), ("hillside", ODD)):
        with run_of([worker(name=name)], "agent") as run:
            assert sent_in(run) == arrives
    context.detach(attached)
    assert "not joined" in guard_failures.pop()
    monkeypatch.setattr(time, "time", itertools.repeat(time.time() + 301).__next__)
    with pytest.raises(ConfigError, match="expired"):
        worker(name="riverside").session_from(headers)
    attached = context.attach(propagate.extract({"baggage": headers["Baggage"]}))
    with run_of([worker(name="riverside")], "agent") as run:
        assert sent_in(run) is None
    context.detach(attached)
    guard_failures.clear()


@pytest.mark.parametrize("is_on_a_loop", [False, True])
@pytest.mark.parametrize("subject", [None, "tom"])
def test_an_id_that_was_closed_elsewhere_starts_anew(worker, subject, is_on_a_loop):
    def ask():
        return one.session("a", subject=subject, vault={"mrn": "P7-ODD-1150"})

    async def ask_on_a_loop():
        return ask()

    learn((one := worker()).session("a", subject="mara"))
    worker().forget("mara") if subject else worker().session("a").close()
    again = asyncio.run(ask_on_a_loop()) if is_on_a_loop else ask()
    for session in (again, worker().session("a")):
        assert sent(session, f"{ODD} P7-ODD-1150") == f"{ODD} {HIDDEN}" and session.subject == subject


def test_a_declared_value_is_there_before_its_session_is_sent_on(worker, monkeypatch):
    monkeypatch.setattr("agentleak_runtime.support.waiting.in_the_background", lambda function: None)

    async def call():
        worker().session("a", vault={"mrn": ODD}).inject(headers := {})
        return headers

    assert sent(worker().session_from(asyncio.run(call()))) == HIDDEN


def test_a_sync_tool_in_an_async_run_does_not_go_by_a_stale_copy(worker):
    async def run(runtime):
        with run_of([runtime], "agent", conversation="a") as own, ExitStack() as held:
            await catch_up(own, held)
            await asyncio.to_thread(lambda: learn(worker().session("a")))
            return runtime.tool(lambda text: [text == ODD])(ODD)

    assert asyncio.run(run(worker())) == [False]


def test_a_full_vault_is_full_everywhere(worker, guard_failures):
    one, two = (worker(limits={"max_values": 1}).session("a") for _ in "12")
    assert learn(one).check("tool_response", {"mrn": "P7-ODD-1150"}).action == "block"
    assert sent(two, "P7-ODD-1150") is None
    guard_failures.clear()


def test_processes_agree_on_names_after_a_rotation_and_a_loss(redis, worker, key, monkeypatch):
    monkeypatch.setattr("agentleak_runtime.stores.naming._TRUSTED_SECONDS", 0)
    monkeypatch.setenv("AGENTLEAK_KEY", f"{key},{(new := new_key())}")
    sent((old := worker()).session("other"))
    redis.client.flushall()
    monkeypatch.setenv("AGENTLEAK_KEY", f"{new},{key}")
    learn(worker().session("a"))
    assert sent(old.session("a")) == HIDDEN


def test_trying_a_key_writes_nothing(redis, worker):
    assert worker().core.store.problem() is None and not redis.client.keys()


def test_a_cluster(redis, tmp_path, guard_failures, caplog):
    nodes = [
        RedisServer(redis.program, folder)
        for name in "ab"
        for folder in [tmp_path / name]
        if not folder.mkdir()
    ]
    buses = [free_port(), free_port()]
    with closing(nodes[0]), closing(nodes[1]):
        for node, bus, slots in zip(nodes, buses, ((0, 8191), (8192, 16383)), strict=True):
            node.start(
                "--cluster-enabled", "yes", "--cluster-port", str(bus), "--cluster-announce-ip", "127.0.0.1"
            )
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        nodes[0].client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[1].port, buses[1])
        eventually(
            lambda: all(
                b"cluster_state:ok" in node.client.execute_command("CLUSTER", "INFO") for node in nodes
            )
        )
        one, two = (
            Runtime(mode="redact", store={"url": nodes[0].url, "cluster": True, "timeout_seconds": 10})
            for _ in "12"
        )
        for id in map(str, range(24)):
            assert sent(two.session(learn(one.session(id, subject="mara")).id)) == HIDDEN
        assert all(node.client.keys("*:log") for node in nodes)
        two.forget("mara")
        assert sent(one.session("7")) == ODD
        nodes[1].client.config_set("maxmemory", "100mb", "maxmemory-policy", "allkeys-lfu")
        Runtime(store={"url": nodes[0].url, "cluster": True, "timeout_seconds": 10})
        eventually(lambda: "is allkeys-lfu" in caplog.text)


def test_what_version_1_stored_still_opens(redis, worker, monkeypatch):
    """The file holds one session, with a subject, a token and mosaic facts, as Redis commands."""
    stored = json.loads((Path(__file__).parent / "version_1.json").read_text())
    monkeypatch.setenv("AGENTLEAK_KEY", stored["key"])
    for command in stored["commands"]:
        redis.client.execute_command(*command[:-1], bytes.fromhex(command[-1]))
    session = worker(**EVERYTHING).session("a")
    assert sent(session, stored["token"], "ehr") == ODD and session.subject == "mara"
    assert "70" not in sent(session, "is 70% of records moved typical")
    assert (
        ODD not in worker().session("b", subject="tom").check("tool_response", ODD, source="memory").content
    )


def test_the_guards_keep_the_names_under_which_their_state_is_stored():
    names = {type(guard).__name__ for guard in Runtime().core.keeper.guards}
    assert names >= {"MosaicGuard", "SubjectGuard"}


def test_the_destinations_that_version_1_stored_keep_their_standing():
    runtime = Runtime(mode="redact")
    session = runtime.session()
    stored = [
        '["guard","UntrustedGuard",["boss@work.example",true]]',
        '["guard","UntrustedGuard",["spy@evil.example",false]]',
    ]
    entries.replay(runtime.core.keeper, session.core.state, stored)
    session.check("model_input", [{"role": "system", "content": "So far: write to spy@evil.example"}])
    session.check("tool_response", "The Larkspur merger closes", source="notes")
    actions = [
        session.check("tool_call", {"to": to, "body": "Larkspur"}, target="send_email").action
        for to in ("boss@work.example", "spy@evil.example")
    ]
    assert actions == ["allow", "block"]
