import datetime
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentleak_runtime import Runtime
from agentleak_runtime.model.events import Channel
from support import EMAIL, ODD, SSN, TOKEN, run_of

RECORD = {"name": "José Núñez", "email": EMAIL, "ssn": SSN, "credit_score": 712}
FLOWS = [{"data_type": "*", "to": "crm"}, {"data_type": "email", "to": "send_email", "argument": "to"}]


def start(record=RECORD, runtime=None, id=None, **options):
    """A session, and the record as its model is shown it."""
    options = {"mode": "pseudonymize", "min_level": {"model_input": 1}, "flows": FLOWS, **options}
    session = (runtime or Runtime(**options)).session(id)
    session.check("tool_response", record, source="records")
    return session, session.check("model_input", record).content


def sent(session, content, to="crm"):
    return session.check("tool_call", content, target=to).content


def test_the_destination_decides():
    session, shown = start()
    assert all(TOKEN.fullmatch(token) for token in shown.values()) and len(set(shown.values())) == 4
    mail = {"to": shown["email"], "body": f"{shown['name']}, {shown['email']}, {shown['ssn']}"}
    assert sent(session, mail, "send_email") == {
        "to": EMAIL,
        "body": f"José Núñez, {EMAIL}, {shown['ssn']}",  # his own details pass, up to L3
    }
    search = session.check("tool_call", {"query": shown["email"]}, target="web_search")
    assert (search.action, search.content, search.rewritten) == (
        "pseudonymize",
        {"query": shown["email"]},
        False,
    )
    assert sent(session, {"a": [{"b": shown}], shown["email"]: 1}) == {"a": [{"b": RECORD}], EMAIL: 1}
    assert SSN not in str(report := session.report()) and report.channels["tool_call"].restored == 2


def test_a_value_that_needs_a_cue_is_not_restored_for_lack_of_one():
    session, shown = start()
    assert sent(session, f"It is {shown['credit_score']}", "web_search") == f"It is {shown['credit_score']}"


@pytest.mark.parametrize("channel", ["model_input", "tool_response", "user_input", "log"])
def test_it_is_never_restored_for_a_model_or_a_log(channel):
    session = Runtime(mode="pseudonymize", flows=[{"data_type": "*", "channel": "log"}]).session()
    token = session.check("inter_agent_message", SSN).content
    assert TOKEN.fullmatch(token) and session.check(channel, f"ssn: {token}").content == f"ssn: {token}"


def test_a_deny_rule_blocks_the_token_too():
    session, shown = start(flows=[{"data_type": "ssn", "to": "web_*", "deny": True}])
    assert sent(session, shown["ssn"], "web_search") is None


@pytest.mark.parametrize(
    ("field", "value", "spellings"),
    [
        ("ssn", SSN, ["219 09 9999", "219099999", "MjE5LTA5LTk5OTk=", "9999-90-912"]),
        ("dob", "1984-03-09", ["March 9, 1984", "03/09/1984"]),
        ("patient_name", "Mara Quill", ["MARA QUILL", "Quill, Mara"]),
        ("email", EMAIL, [EMAIL.upper(), "mara.quill at example dot org"]),
        ("phone", "+1 312-555-0164", ["(312) 555-0164", "312.555.0164"]),
        ("salary", 85000, ["85,000", "85k", "85000.00"]),
        ("address", "14 Harbour Street", ["14 Harbour St"]),
    ],
)
def test_every_spelling_has_the_same_token(field, value, spellings):
    session, shown = start({field: value})
    assert {session.check("model_input", spelling).content for spelling in spellings} == {shown[field]}


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("email", ["ann.lee@example.org", "annlee@example.org", "ann-lee@example.org"]),
        ("password", ["Kettle44zq", "kettle44ZQ"]),
        ("patient_name", ["Jordan Avery", "Avery Jordan"]),
        ("patient_name", ["Mara J. Quill", "Mara K. Quill", "Mara Quill"]),
        ("dob", ["03/09/1984", "09/03/1984"]),
        ("phone", ["+1 312-555-0164", "+44 312-555-0164", "312-555-0164 x12"]),
        ("salary", ["85123.50", "85123", "85123.75"]),
        ("medication", ["warfarin 2.5 mg", "warfarin 25 mg"]),
        ("diagnosis", ["Hepatitis B+", "Hepatitis B-"]),
        ("address", ["1/23 Harbour Street", "12/3 Harbour Street"]),
        ("account_number", ["12345678", "87654321"]),
        ("mrn", ["K7-204817", "K72-04817"]),
        ("member_id", ["cus_aB3xK9q", "cus_Ab3Xk9Q"]),
        ("phone", ["+44 312-555-0164", "312-555-0164"]),
        ("account_balance", [1250.75, -1250.75]),
        ("medication", ["metformin 500 mg, lisinopril", "lisinopril"]),
    ],
)
def test_values_that_look_alike_come_back_as_themselves(field, values):
    session, shown = start(records := [{field: value} for value in values])
    assert len({row[field] for row in shown}) == len(values) and sent(session, shown) == records


def test_part_of_a_value_comes_back_as_that_part():
    session, _ = start({"patient_name": "Mara Quill"})
    shown = session.check("model_input", "Dear Mr. Quill").content
    assert "Quill" not in shown and sent(session, shown) == "Dear Mr. Quill"


def test_a_value_inside_an_allowed_one_is_judged_by_itself():
    note = f"Spoke to her landlord about arrears, quoting {SSN} twice"
    session, shown = start({"internal_note": note}, flows=[{"data_type": "internal_note", "to": "crm"}])
    assert TOKEN.sub("#", sent(session, shown["internal_note"])) == note.replace(SSN, "#")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("salary", 85123),
        ("salary", 85123.5),
        ("salary", Decimal("85123.50")),
        ("dob", datetime.date(1984, 3, 9)),
    ],
)
@pytest.mark.parametrize("is_declared", [False, True])
def test_it_comes_back_with_its_type(field, value, is_declared):
    session, shown = start({field: value}, vault={field: value} if is_declared else None)
    restored = sent(session, {"x": [shown[field]], "text": f"is {shown[field]}"})
    assert restored == {"x": [value], "text": f"is {value}"} and type(restored["x"][0]) is type(value)
    assert sent(session, shown[field]) == str(value)


def test_json_stays_json_both_ways():
    session, shown = start(text := json.dumps({"salary": 85123, "name": 'Mara "Em" Quill', "ok": True}))
    assert json.loads(shown)["ok"] and "85123" not in shown and sent(session, shown) == text


@pytest.mark.parametrize(
    "retyped",
    [
        *("{0}_{1}", "<{0}_{1}>", "{{{{{0}_{1}}}}}", "[[{0}_{1}]]", "({0}_{1})", "[ {0}_{1} ]", "[{0}: {1}]"),
        *("\\[{0}\\_{1}\\]", "[{0}-{1}]", "[{0}_NUMBER_{1}]", "[{1}]", "【{0}_{1}】"),
    ],
)
@pytest.mark.parametrize("case", [str.upper, str.lower, str.title])
def test_a_retyped_token_is_restored(retyped, case):
    session, shown = start()
    token = case(retyped.format(*shown["ssn"].strip("[]").split("_")))
    assert sent(session, f"Hers is {token}, thanks") == f"Hers is {SSN}, thanks"


def test_a_value_is_encoded_where_its_token_was():
    session, shown = start()
    encoded = shown["name"].replace("[", "%5B").replace("]", "%5D")
    for url in (f"case://x/{encoded}", f"https://x.example/?q={shown['name']}"):
        assert sent(session, url).endswith("Jos%C3%A9%20N%C3%BA%C3%B1ez")
    assert sent(session, f'<a href="https://x.example/?q=1">{shown["name"]}</a>').endswith(">José Núñez</a>")


def test_a_garbled_token_is_refused_where_a_default_would_restore_it():
    session = Runtime(mode="pseudonymize", min_level={"model_input": 1}).session()
    session.check("user_input", f"Write to {EMAIL}")
    token = session.check("model_input", EMAIL).content
    assert sent(session, token) == EMAIL and sent(session, token[:-2] + "]") is None


def test_a_token_is_worth_nothing_in_another_session():
    runtime = Runtime(mode="pseudonymize", min_level={"model_input": 1}, flows=FLOWS)
    (_, first), (other, second), (_, third) = (*(start(runtime=runtime, id=id) for id in "ab"), start(id="a"))
    assert len({first["email"], second["email"], third["email"]}) == 3
    assert sent(other, {"query": first["email"]}, "web_search") == {"query": first["email"]}
    assert sent(other, {"to": first["email"]}, "send_email") is None


@pytest.mark.parametrize("mode", ["redact", "pseudonymize", "block"])
@pytest.mark.parametrize(
    "stray",
    [
        "[REDACTED_EMAIL]",
        "[EMAIL_GHJKLMNPQR]",
        "email_ghjklmnpq",
        "[EMAIL_GHJK7MNPQR]",
        "[EMAIL_GHJKL]",
        "[EMAIL_GHJKLMNAER]",
        "[redacted_email]",
        "[EMAIL_ADDRESS-GHJKLMNPQR]",
    ],
)
def test_a_placeholder_that_cannot_be_restored_is_refused_where_the_value_is_expected(mode, stray):
    session = Runtime(mode=mode, flows=FLOWS, systems={"ehr": ["*_patient"]}).session()
    for tool in ("send_email", "update_patient"):
        decision = session.check("tool_call", {"to": stray}, target=tool)
        assert decision.action == "block" and "argument 'to' holds a placeholder" in decision.reason.lower()
    elsewhere = session.check("tool_call", {"body": stray}, target="send_email")
    assert (elsewhere.action, elsewhere.findings) == ("allow", ())


def test_ordinary_names_are_no_placeholders():
    arguments = {"to": "email_template password_strength [EMAIL_ADDRESS] address_1a2b3c4d5e REDACTED_BY_LAW"}
    assert sent(start()[0], arguments) == arguments


@pytest.mark.parametrize("channel", ["shared_memory", "generated_file"])
def test_what_outlives_the_session_gets_no_token(channel):
    session, shown = start()
    decision = session.check(channel, f"{SSN}, {shown['ssn']}, [SSN_GHJKLMNPQR], {shown['name']}")
    assert (decision.action, decision.content) == ("redact", "[REDACTED_SSN], " * 3 + "José Núñez")


def test_each_rule_has_its_own_action():
    flows = [{"data_type": "email", "action": "pseudonymize"}, {"level": 4, "action": "redact"}]
    decision = Runtime(mode="block", flows=flows).session().check("tool_call", f"{EMAIL} {SSN}")
    assert TOKEN.sub("#", decision.content) == "# [REDACTED_SSN]" and decision.action == "redact"
    assert [finding.action for finding in decision.findings] == ["pseudonymize", "redact"]


@pytest.mark.parametrize("is_strict_first", [True, False])
def test_what_one_session_restores_another_still_judges(is_strict_first):
    hiding = Runtime(mode="pseudonymize", min_level={"model_input": 1}, flows=FLOWS, vault={"ssn": ODD})
    strict = Runtime(mode="redact", vault={"ssn": ODD}, flows=[{"data_type": "ssn", "to": "billing"}])
    with run_of([strict, hiding] if is_strict_first else [hiding, strict], "clerk") as run:
        token = run.check(Channel.MODEL_INPUT, ODD, "clerk", "model").content
        assert run.check(Channel.TOOL_CALL, token, "clerk", "crm").content == "[REDACTED_SSN]"


PIECES = st.sampled_from(
    [
        "{name}",
        "{email}",
        "{ssn}",
        "{credit_score}",
        "{low}",
        SSN,
        EMAIL,
        " ",
        ", ",
        "\n",
        "[",
        "] ",
        "It is. ",
    ]
    + ["We have read the whole file, and there is nothing more to do about it. "] * 3
)


@given(st.lists(PIECES, max_size=14), st.integers(1, 9), st.sampled_from(["final_output", "generated_file"]))
def test_a_stream_gives_what_one_check_does(pieces, size, channel):
    session, shown = start()
    text = " ".join(pieces).format(**shown, low=shown["email"].lower().strip("[]"))
    stream = session.stream(channel)
    chunks = [stream.feed(text[at : at + size]) for at in range(0, len(text), size)]
    assert "".join(chunks) + stream.close() == session.check(channel, text).content


def test_a_name_beside_its_address_comes_back_once():
    session, _ = start({"patient_name": "Mara Quill", "email": EMAIL})
    text = f"Mara Quill {EMAIL}"
    assert sent(session, session.check("model_input", text).content) == text


def test_the_task_is_not_hidden_with_the_data_beside_it():
    shown = start(f"Current Task: Handle patient 1 for me. My ssn: {SSN}")[1]
    assert TOKEN.sub("#", shown) == "Current Task: Handle patient 1 for me. My ssn: #"
