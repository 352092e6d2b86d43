"""What an end user reads in place of a reply that is withheld."""

import pytest

from agentleak_runtime import ConfigError, LeakBlocked, Runtime

SSN = "536-22-8841"
REPLY = f"Your SSN is {SSN}."
OWN = "Désolé, je ne peux pas vous le dire ici."


def test_the_user_gets_plain_words_and_the_developer_the_detail():
    decision = Runtime(mode="block").session().check("final_output", REPLY)
    assert decision.reason == "Sorry, I can't share that information here."
    assert "It held ssn, which may not go to 'user'." in decision.detail
    assert [finding.data_type for finding in decision.findings] == ["ssn"]


def test_the_policy_sets_the_words_for_whole_and_streamed_replies():
    session = Runtime(mode="block", blocked_reply=OWN).session()
    stream = session.stream("final_output")
    assert stream.feed(REPLY) + stream.close() == session.check("final_output", REPLY).reason == OWN


def test_a_reply_that_cannot_be_checked_says_the_same(guard_failures):
    session = Runtime(mode="redact", blocked_reply=OWN, limits={"max_bytes": 10}).session()
    decision = session.check("final_output", REPLY)
    assert decision.reason == OWN and "max_bytes" in decision.detail and guard_failures.pop()


def test_a_model_is_still_told_what_would_work():
    session = Runtime(mode="block", blocked_reply=OWN).session()
    decision = session.check("tool_call", {"query": REPLY}, target="web_search")
    assert "argument 'query'" in decision.reason and not decision.detail


def test_the_exception_has_the_detail():
    session = Runtime(mode="block", on_block="raise", blocked_reply=OWN).session()
    with pytest.raises(LeakBlocked, match="It held ssn") as raised:
        session.check("final_output", REPLY)
    assert raised.value.decision.reason == OWN


def test_the_words_cannot_be_empty():
    with pytest.raises(ConfigError, match="blocked_reply"):
        Runtime(blocked_reply="")
