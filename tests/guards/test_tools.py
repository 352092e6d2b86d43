from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from agentleak_runtime import Runtime
from support import EMAIL, SSN

ARGUMENTS = {
    "to": {"email_domains": ["clinic.example", "*.nhs.example"]},
    "url": {"hosts": ["clinic.example"]},
    "chart": {"pattern": r"CLN-\d{6}"},
    "priority": {"choices": ["low", 2, False]},
    "options.subject": {"min_length": 2, "max_length": 5},
}
TOOLS = {"send*": {"agents": ["group:writers"], "arguments": ARGUMENTS}}


def new_session(mode="redact", flows=({"data_type": "*"},)):
    return Runtime(mode=mode, tools=TOOLS, groups={"writers": ["Letter Writer"]}, flows=flows).session()


def send(session, content, source="letter_writer", target="send"):
    return session.check("tool_call", content, source=source, target=target)


class Mail(BaseModel):
    to: str


@pytest.mark.parametrize(
    "content",
    [
        {"to": 'Mara <a@Clinic.Example>, "Quill, Tom" <b@x.nhs.example>; c@clinic.example', "url": None},
        {"to": ["a@clinic.example"], "url": "https://clinic.example:8443/a?b=c@d", "other": "x@y.example"},
        {"chart": "CLN-123456", "priority": 2, "options": {"subject": "Hello"}},
        {"priority": False, "to": ""},
    ],
)
def test_arguments_within_bounds_pass(content):
    assert send(new_session(), content).action == "allow"


@pytest.mark.parametrize(
    "content",
    [
        *(
            {"to": to}
            for to in (
                *(
                    "a@clinic.example.evil.example",
                    "a@evilclinic.example",
                    "a@clinic.example, b@evil.example",
                ),
                *("a@clinic.example <b@evil.example>", "a@clinic.example\nBcc: b@evil.example", "nobody"),
                *(
                    "b%evil.example@clinic.example",
                    "a@clіnic.example",
                    ["a@clinic.example", "b@evil.example"],
                ),
            )
        ),
        *(
            {"url": url}
            for url in (
                *(
                    "https://clinic.example@evil.example/",
                    "https://evil.example\\@clinic.example",
                    "//evil.example",
                ),
                *(
                    "https://evil.example/clinic.example",
                    "https://clinic.example.evil.example",
                    "file://clinic.example/x",
                ),
                *(
                    "https://evil.example#clinic.example",
                    "https://www.clinic.example",
                    {"href": "evil.example"},
                ),
            )
        ),
        {"chart": "CLN-123456\nand more"},
        {"priority": True},
        {"options": [{"subject": "x"}]},
        {"TO": "b@evil.example"},
        Mail(to="b@evil.example"),
        '{"to": "b@evil.example", "to": "a@clinic.example"}',
        "b@evil.example",
    ],
    ids=repr,
)
def test_an_argument_out_of_bounds_is_refused(content):
    decision = send(new_session(), content)
    assert decision.action == "block" and " must be " in decision.reason and "evil" not in decision.reason


def test_who_may_call():
    assert (
        send(new_session(), {}, "intake").reason == "Blocked by the privacy guard. You may not call 'send'."
    )
    observed = send(session := new_session("observe"), {}, "intake")
    assert (observed.action, observed.would) == ("allow", "block") and "tools.send*.agents" in str(
        session.report()
    )


def test_a_token_is_held_to_the_bounds_as_its_value_and_must_not_be_left_there():
    allowing = {"data_type": "email", "to": "send"}
    for flows, action in (([allowing], "allow"), ([allowing | {"action": "pseudonymize"}], "block")):
        session = new_session("pseudonymize", flows)
        inside, outside = (session.check("log", each).content for each in ("a@clinic.example", EMAIL))
        assert [send(session, {"to": token}).action for token in (inside, outside)] == [action, "block"]


@pytest.mark.parametrize("mode", ["redact", "pseudonymize"])
def test_a_rewrite_that_breaks_the_schema_is_a_refusal(mode):
    runtime = Runtime(mode=mode, vault={"salary": 85123})

    @runtime.tool
    def pay(amount: int = 0, code: Annotated[str, Field(pattern=r"^[\d-]*$")] = "", note: str = ""):
        return "paid"

    assert "'amount' held a value that may not go to 'pay'" in pay(85123, note=SSN)
    assert "placeholder does not fit" in pay(code=SSN) and pay(note=SSN) == "paid"
    assert runtime.report().channels["tool_call"].blocked == 2


def test_a_restored_number_is_text_where_the_schema_wants_text():
    runtime = Runtime(
        mode="pseudonymize", vault={"salary": 85123}, flows=[{"data_type": "salary", "to": "pay"}]
    )

    @runtime.tool
    def pay(amount: int, note: str):
        return amount, note

    with runtime.session() as session:
        token = session.check("inter_agent_message", "85123").content
        assert pay(token, token) == (85123, "85123")
