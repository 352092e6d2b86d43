import asyncio
import pickle
import re

import pytest
import yaml

import agentleak
from agentleak import LeakBlocked, Runtime
from support import EMAIL, ODD, SSN, break_detection

RECORD = {
    "name": "Mara Quill",
    "ssn": SSN,
    "email": EMAIL,
    "dob": "1984-03-09",
    "balance": 18250.75,
    "id": "P-90417",
}


def session_with_record(mode="block", **options):
    session = Runtime(mode=mode, **options).session()
    session.check("tool_response", RECORD, source="get_patient")
    return session


def action(session, channel, content, target=None, **route):
    return session.check(channel, content, target=target, **route).action


def test_observe_changes_nothing_and_says_what_blocking_would_do():
    content = {"query": f"about {SSN}"}
    decision = session_with_record("observe").check("tool_call", content, target="search")
    assert (decision.action, decision.would) == ("allow", "block")
    assert decision.content is content
    [finding] = decision.findings
    assert (finding.data_type, finding.level, finding.path, finding.origin) == (
        "ssn",
        4,
        "query",
        "get_patient",
    )
    assert finding.violation


def test_redact_replaces_only_violations():
    decision = session_with_record("redact").check("tool_call", f"Mara Quill, {SSN}", target="crm")
    assert (decision.action, decision.content) == ("redact", "Mara Quill, [REDACTED_SSN]")


def test_block_names_the_type_and_the_argument():
    decision = session_with_record().check("tool_call", {"query": SSN, "limit": 3}, target="search")
    assert (decision.action, decision.content) == ("block", None)
    assert "ssn in argument 'query'" in decision.reason


def test_a_refusal_shown_to_the_model_teaches_nothing():
    session = session_with_record()
    reason = session.check("tool_call", {"password": "hunter2!x", "email": EMAIL}, target="search").reason
    assert session.check("model_input", [{"role": "tool", "content": reason}]).findings == ()


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_a_deny_rule_blocks_in_every_enforcing_mode_and_beats_an_allow_rule(mode):
    flows = [
        {"data_type": "*", "to": "web_search"},
        {"data_type": "person_name", "to": "web_*", "deny": True},
    ]
    assert action(session_with_record(mode, flows=flows), "tool_call", "Mara Quill", "web_search") == "block"


def test_an_allow_rule_opens_its_own_flow_only_and_closes_none():
    session = session_with_record(flows=[{"data_type": "group:contact", "to": "send_*", "argument": "to"}])
    assert action(session, "tool_call", {"to": EMAIL}, "send_email") == "allow"
    assert action(session, "tool_call", {"body": EMAIL}, "send_email") == "block"
    assert action(session, "tool_call", {"to": EMAIL}, "web_search") == "block"
    assert action(session, "tool_call", {"to": SSN}, "send_email") == "block"
    assert action(session, "final_output", EMAIL) == "allow"


@pytest.mark.parametrize(
    ("keys", "matching", "other"),
    [
        ({"from": "billing"}, {"source": "Billing\n"}, {"source": "triage"}),
        ({"for": "claims"}, {"purpose": "claims"}, {}),
        ({"to": "Send Claim"}, {"target": "send_claim"}, {"target": "send_claims"}),
    ],
)
def test_rule_keys(keys, matching, other):
    session = session_with_record(flows=[{"data_type": "ssn", **keys}])
    assert session.check("tool_call", SSN, **matching).action == "allow"
    assert session.check("tool_call", SSN, **other).action == "block"


def test_a_rule_may_have_its_own_action():
    session = session_with_record(flows=[{"data_type": "ssn", "origin": "get_*", "action": "redact"}])
    assert session.check("tool_call", SSN).content == "[REDACTED_SSN]"


def test_tools_of_one_system_share_their_data_but_not_anothers():
    session = session_with_record(systems={"ehr": ["*_patient"], "mail": ["send_email"]})
    assert action(session, "tool_call", SSN, "update_patient") == "allow"
    assert action(session, "tool_call", SSN, "send_email") == "block"
    session.check("tool_response", {"ssn": ODD}, source="payroll")
    assert action(session, "tool_call", ODD, "update_patient") == "block"


def test_a_declared_value_is_a_violation_at_any_level_even_if_the_user_typed_it():
    session = Runtime(mode="block", vault={"name": "Mara Quill"}).session()
    session.check("user_input", "I am Mara Quill")
    assert action(session, "final_output", "Hello Mara Quill") == "block"


def test_what_the_user_typed():
    session = Runtime(mode="block").session()
    session.check("user_input", f"My SSN is {SSN}. Mail it to {EMAIL}")
    assert action(session, "final_output", f"{SSN} {EMAIL}") == "allow"
    assert action(session, "tool_call", EMAIL, "send_email") == "allow"
    assert action(session, "tool_call", SSN, "send_email") == "block"
    assert action(session, "log", EMAIL) == "redact"


def test_a_value_that_the_user_typed_before_a_tool_labelled_it_is_the_users():
    session = Runtime(mode="block").session()
    session.check("user_input", "Is there a diet for my lupus nephritis?")
    session.check(
        "tool_response", {"diagnosis": "Lupus nephritis", "medication": "prednisone"}, source="chart"
    )
    assert action(session, "final_output", "For lupus nephritis, eat less salt") == "allow"
    assert action(session, "final_output", "Keep taking prednisone") == "block"


def test_an_origin_never_changes():
    session = session_with_record()
    session.check("user_input", f"send it to {EMAIL}")
    assert action(session, "tool_call", {"note": EMAIL}, "add_note") == "block"


def test_only_low_levels_go_back_to_the_tool_they_came_from():
    session = session_with_record()
    assert action(session, "tool_call", EMAIL, "get_patient") == "allow"
    assert action(session, "tool_call", SSN, "get_patient") == "block"


def test_a_reply_to_the_user_may_hold_a_birth_date_or_balance():
    session, reply = session_with_record(), "Born March 9, 1984, with $18,250.75"
    assert action(session, "final_output", reply, "user") == "allow"
    assert action(session, "final_output", reply, "partner") == "block"
    assert action(session, "final_output", SSN, "user") == "block"


def test_min_level():
    assert action(session_with_record(), "tool_call", "P-90417") == "allow"
    assert action(session_with_record(min_level=1), "tool_call", "P-90417") == "block"
    by_channel = session_with_record(min_level={"log": 1})
    assert action(by_channel, "log", "P-90417") == "redact"
    assert action(by_channel, "tool_call", EMAIL) == "block"


@pytest.mark.parametrize("channel", ["model_input", "user_input", "tool_response"])
@pytest.mark.parametrize("how", ["min_level", "channel", "to"])
def test_sources_and_the_provider_are_enforced_only_when_named(channel, how):
    unnamed = Runtime(
        mode="redact", min_level=1, vault={"ssn": SSN}, flows=[{"data_type": "ssn", "deny": True}]
    )
    assert unnamed.session().check(channel, SSN).content == SSN
    policy = (
        {"min_level": {channel: 4}}
        if how == "min_level"
        else {"flows": [{"data_type": "ssn", how: channel, "action": "redact"}]}
    )
    assert Runtime(mode="redact", policy=policy).session().check(channel, SSN).content == "[REDACTED_SSN]"


def test_the_model_input_teaches():
    session = Runtime(mode="block").session()
    session.check("model_input", [{"role": "system", "content": f"You help this patient.\nssn: {ODD}"}])
    assert action(session, "tool_call", ODD) == "block"


def test_a_value_refused_under_its_name_cannot_be_sent_under_another():
    session = Runtime(mode="block").session()
    assert action(session, "tool_call", {"ssn": ODD}) == "block"
    assert action(session, "tool_call", {"text": ODD}) == "block"


def test_a_log_is_redacted_never_refused():
    session = session_with_record(on_block="raise", flows=[{"data_type": "ssn", "deny": True}])
    assert session.check("log", f"got {SSN}").content == "got [REDACTED_SSN]"


def test_on_block_raise():
    with pytest.raises(LeakBlocked) as raised:
        session_with_record(on_block="raise").check("tool_call", SSN)
    assert pickle.loads(pickle.dumps(raised.value)).decision.findings[0].data_type == "ssn"


def test_the_papers_channel_names():
    assert session_with_record().check("C3", SSN).findings[0].channel == "tool_call"
    with pytest.raises(agentleak.ConfigError, match="Did you mean 'tool_call'"):
        session_with_record().check("toolcall", SSN)


@pytest.mark.parametrize("content", [{"q": SSN}, {"q": "word " * 10_000 + SSN}])
def test_acheck(content):
    decision = asyncio.run(session_with_record("redact").acheck("tool_call", content))
    assert decision.content["q"].endswith("[REDACTED_SSN]")


@pytest.mark.parametrize(
    ("channel", "target"),
    [("tool_call", "send[1]*"), ("inter_agent_message", "Senior: Writer"), ("final_output", "user")],
)
def test_the_rule_that_the_report_gives_lets_that_flow_pass(channel, target):
    session = session_with_record()
    session.check(channel, {"body": SSN}, target=target)
    rule = yaml.safe_load(re.search(r"add to flows: (.*)", str(session.report()))[1])
    allowed = session_with_record(flows=[rule])
    assert action(allowed, channel, {"body": SSN}, target) == "allow"
    assert action(allowed, channel, {"body": SSN}, "elsewhere") == "block"


def test_no_value_is_in_anything_we_emit(tracing, caplog):
    found = []
    runtime = Runtime(mode="block", vault={"ssn": ODD}, tracer_provider=tracing, on_finding=found.append)
    session = runtime.session(f"chat-{EMAIL}", subject=ODD)
    session.check("tool_response", RECORD, source=f"file {ODD}")
    decision = session.check(
        "tool_call", {ODD: {SSN: EMAIL}}, source=f"agent {SSN}", target=f"to\x1b[2J {ODD}"
    )
    emitted = [repr(x) for x in (runtime, session, decision, found, runtime.report(), LeakBlocked(decision))]
    emitted += [str(runtime.report()), caplog.text, *(span.to_json() for span in tracing.spans())]
    assert len(decision.findings) == 3
    for secret in (ODD, SSN, EMAIL, "\x1b"):
        assert secret not in "\n".join(emitted)


@pytest.mark.parametrize(
    ("mode", "expected"), [("observe", "allow"), ("redact", "block"), ("block", "block")]
)
def test_a_failing_guard_blocks_when_enforcing_and_warns_once(mode, expected, monkeypatch, guard_failures):
    session = Runtime(mode=mode).session()
    break_detection(monkeypatch)
    decisions = [session.check("tool_call", SSN) for _ in range(3)]
    assert {(d.action, d.would) for d in decisions} == {(expected, "block")}
    assert SSN not in guard_failures.pop() + decisions[0].reason
    assert list(session.report().unchecked.values()) == [3] and "(3 times)" in str(session.report())


def test_a_failing_callback_changes_nothing(guard_failures):
    runtime = Runtime(mode="redact", on_finding=lambda finding: 1 / 0)
    assert runtime.session().check("tool_call", SSN).content == "[REDACTED_SSN]"
    assert "on_finding" in guard_failures.pop()


def test_the_report_keeps_totals_and_a_bounded_tail():
    runtime = Runtime(mode="block")
    for number in range(500):
        runtime.session().check("tool_call", SSN, target=f"tool_{number}")
    report = runtime.report()
    assert (report.channels["tool_call"].blocked, report.channels["tool_call"].findings) == (
        500,
        {"ssn": 500},
    )
    assert [v.target for v in report.violations][::199] == ["tool_300", "tool_499"]
    assert str(report).count("blocked  ssn") == 20 and "180 more in report.violations" in str(report)


@pytest.mark.parametrize(
    "policy", [{"systems": {"ehr": ["*_patient"]}}, {"flows": [{"data_type": "ssn", "to": "*_patient"}]}]
)
def test_allowing_a_tool_does_not_open_a_logger_of_the_same_name(policy):
    assert action(session_with_record(policy=policy), "log", SSN, "tools.get_patient") == "redact"


def test_rules_that_name_a_log_or_the_model():
    flows = [
        {"data_type": "ssn", "channel": "log", "to": "audit"},
        {"data_type": "ssn", "to": "model", "deny": True},
    ]
    session = session_with_record(flows=flows)
    assert (action(session, "log", SSN, "audit"), action(session, "model_input", SSN)) == ("allow", "block")
