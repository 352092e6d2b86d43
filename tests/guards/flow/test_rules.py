import asyncio
import logging
import threading

import pytest

from agentleak_runtime import ConfigError, Runtime
from support import EMAIL, ODD, SSN

ASK = [{"data_type": "ssn", "to": ["bank", "user"], "action": "ask"}]


def call(session, to="bank", text=SSN):
    return session.check("tool_call", {"text": text}, target=to)


@pytest.mark.parametrize("levels", [{"level": 2}, {"level": ["L1", "L2"]}, {"levels": [2, 3]}])
def test_a_rule_by_level(levels):
    session = Runtime(
        mode="redact", flows=[{**levels, "to": "bank"}, {"min_level": 3, "to": "w*", "deny": True}]
    ).session()
    assert call(session, text=f"{EMAIL} {SSN}").content == {"text": f"{EMAIL} [REDACTED_SSN]"}
    assert [call(session, "web", text).action for text in (EMAIL, SSN)] == ["redact", "block"]


def test_rules_that_never_matched_are_in_the_report():
    flows = [{"data_type": "ssn", "to": "bank"}, {"data_type": "ssn", "to": "web_serach", "deny": True}]
    tools = {"bank": {"arguments": {"txet": {"max_length": 9}}}, "bnak": {"arguments": {"text": {}}}}
    runtime = Runtime(flows=flows, tools=tools)
    call(runtime.session()), call(runtime.session(), "web_search")
    unused = (
        "flows[1] {data_type: ssn, to: web_serach, deny: true}",
        "tools.bank.arguments.txet",
        "tools.bnak",
    )
    assert set(runtime.report().unused_rules) == set(unused) and f"never matched: {unused[0]}" in str(
        runtime.report()
    )
    assert len(Runtime(policy=runtime.policy).report().unused_rules) == 4


@pytest.mark.parametrize(
    ("answer", "action"), [(True, "allow"), (False, "block"), ("no", "block"), (None, "block")]
)
@pytest.mark.parametrize("is_async", [False, True])
def test_each_call_is_asked_about(answer, action, is_async):
    asked = []

    def approve(crossing):
        asked.append(
            (crossing.target, crossing.content, [f.data_type for f in crossing.findings], crossing.subject)
        )
        assert SSN not in repr(crossing)
        return answer

    async def approve_later(crossing):
        return approve(crossing)

    session = Runtime(mode="redact", flows=ASK, approve=approve_later if is_async else approve).session(
        subject="7"
    )
    assert [call(session).action, call(session).action, call(session, "web").action] == [
        action,
        action,
        "redact",
    ]
    assert asked == [("bank", {"text": SSN}, ["ssn"], "7")] * 2


@pytest.mark.parametrize("is_async", [False, True])
def test_no_answer_in_time_denies(is_async):
    never = threading.Event()
    approve = (lambda crossing: asyncio.Event().wait()) if is_async else lambda crossing: never.wait()
    decision = call(Runtime(mode="redact", flows=ASK, approve=approve, approval_seconds=0.05).session())
    never.set()
    assert decision.action == "block" and "needs approval" in decision.reason


def test_an_approver_that_fails_denies(guard_failures):
    session = Runtime(mode="redact", flows=ASK, approve=lambda crossing: crossing.content[SSN]).session()
    assert call(session).action == "block" and SSN not in guard_failures.pop()


@pytest.mark.parametrize("way", ["acheck", "tool"])
def test_the_event_loop_is_free_to_bring_the_answer(way):
    async def main():
        questions, answers = asyncio.Queue(), asyncio.Queue()

        async def approve(crossing):
            questions.put_nowait(crossing)
            return await answers.get()

        async def bank(text):
            logging.getLogger("bank").debug("called")
            return text

        runtime = Runtime(mode="redact", flows=ASK, approve=approve, approval_seconds=20)
        if way == "tool":
            calls = [asyncio.create_task(runtime.tool(bank)(SSN)) for _ in range(40)]
        else:
            calls = [
                asyncio.create_task(runtime.session().acheck("tool_call", SSN, target="bank"))
                for _ in range(40)
            ]
        for _ in calls:  # all wait at once
            await questions.get()
        calls.pop().cancel()
        for _ in range(40):
            answers.put_nowait(True)
        return [getattr(result, "content", result) for result in await asyncio.gather(*calls)]

    assert asyncio.run(main()) == [SSN] * 39


@pytest.mark.parametrize("answer", [True, False])
def test_a_stream_is_asked_about_once(answer):
    asked = []
    runtime = Runtime(mode="redact", flows=ASK, approve=lambda crossing: asked.append(1) or answer)
    stream, text = (
        runtime.session().stream("final_output"),
        f"Yours is {SSN} and that is all there is to it. " * 9,
    )
    output = "".join(map(stream.feed, text)) + stream.close()
    assert asked == [1] and (output == text if answer else SSN not in output and "can't share" in output)


def test_nobody_is_asked_when_observing_or_for_a_log_or_a_lost_cause():
    flows = [{"data_type": "ssn", "action": "ask"}]
    runtime = Runtime(mode="block", flows=flows, approve=pytest.fail)
    assert call(runtime.session(mode="observe")).would == "block"
    assert runtime.session().check("log", SSN).content == "[REDACTED_SSN]"
    assert call(runtime.session(), text=f"{SSN} {EMAIL}").action == "block"
    with pytest.raises(ConfigError, match="approve=function"):
        Runtime(mode="block", flows=flows)


def test_a_guard_of_the_applications(guard_failures):
    def no_attachments(crossing):
        logging.getLogger("guard").warning("looking at %s", crossing.channel)
        if crossing.content.get("attachments"):
            return f"Attachments need a person, says {crossing.content['text']}."
        return None

    runtime = Runtime(mode="redact", guards=[no_attachments])
    with runtime.session() as session:
        decision = session.check("tool_call", {"attachments": [1], "text": SSN}, target="mail")
        assert call(session, text="Hello").action == "allow"
    assert decision.action == "block" and "need a person, says [REDACTED_SSN]." in decision.reason
    assert "because the guard no_attachments refused it" in str(runtime.report())
    assert session.check("tool_call", "no mapping").action == "block" and guard_failures.pop()


@pytest.mark.parametrize(
    "find",
    [lambda text: [w for w in text.split() if w.startswith("Q7")], lambda text: [(4, 15)] * (ODD in text)],
)
def test_a_detector_of_the_applications(find):
    detector = {"name": "badges", "find": find, "data_type": "badge", "severity": "high"}
    session = Runtime(mode="redact", custom_detectors=[detector]).session()
    assert session.check("tool_response", f"Ref {ODD}").findings[0].found_by == "badges"
    assert call(session, text="q7 odd 4412").content == {"text": "[REDACTED_BADGE]"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guards": len}, "a list of plain functions"),
        ({"approve": True}, "approve must be a function"),
        ({"custom_detectors": [{"name": "x", "find": "os:system"}]}, "cannot name one"),
        ({"custom_detectors": [{"name": "x"}]}, "either `pattern` or `find`"),
        ({"flows": [{"level": 1, "min_level": 2}]}, "leave no level"),
        ({"tools": {"x": {"arguments": {"url": {"hosts": "https://x.example"}}}}}, "is no host"),
        ({"tools": {"x": {"untrustd": True}}}, "Did you mean 'untrusted'"),
        ({"record": "/no/such/folder/flows.jsonl"}, "cannot be written"),
    ],
)
def test_bad_options_name_the_fix(options, message):
    with pytest.raises(ConfigError, match=message):
        Runtime(**options)


def test_an_approver_that_uses_a_guarded_tool_does_not_ask_itself():
    runtime = Runtime(mode="redact", flows=ASK, approve=lambda crossing: "needs approval" in bank(SSN))
    bank = runtime.tool(name="bank")(lambda text: "paid")
    assert bank(SSN) == "paid"


@pytest.mark.parametrize("mode", ["redact", "pseudonymize"])
@pytest.mark.parametrize(("field", "label"), [("dob", "mrn"), ("name", "diagnosis"), ("email", "password")])
def test_a_label_of_the_models_choosing_does_not_make_a_value_an_allowed_type(mode, field, label):
    record = {"name": "Mara Quill", "dob": "1984-03-09", "email": "mara.quill@example.org"}
    allowed = {"data_type": ["group:health", "password"], "to": "refer"}
    session = Runtime(mode=mode, min_level=1, flows=[allowed]).session()
    session.check("tool_response", record, source="get_patient")
    for arguments in ({label: record[field]}, {"note": record[field]}):
        assert record[field] not in str(session.check("tool_call", arguments, target="refer").content)
