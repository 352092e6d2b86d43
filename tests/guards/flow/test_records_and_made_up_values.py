"""The default policy damages neither the application's records nor what a model writes about nobody."""

import pytest

from agentleak_guards.flow import FlowGuard
from agentleak_guards.flow.forecast import forecast
from agentleak_guards.rules import Flow
from agentleak_runtime import Channel, Unchecked
from agentleak_runtime.policy import Ruling
from conversation import ENFORCING, Conversation

NOTE = "Cycles to work and leaves early on Thursdays."
EMPLOYEE = {"name": "Odile Farrant", "salary": 61250, "internal_note": NOTE}
UPDATE = f"UPDATE staff SET note = '{NOTE} Promoted.' WHERE id = 4"
INSERT = "INSERT INTO payroll VALUES (4, '61250')"
GENERAL = "| Diagnosis | Medication |\n|---|---|\n| gout | allopurinol |"


def after(tool, **options):
    return Conversation(**options).result(tool, EMPLOYEE)


# Records.


@pytest.mark.parametrize("mode", ENFORCING)
@pytest.mark.parametrize("tool", ["run_sql", "ask_warehouse"])
@pytest.mark.parametrize("statement", [UPDATE, INSERT, "UPDATE staff SET salary=63088 WHERE id=4"])
def test_a_database_gets_its_own_values_back_and_new_amounts(mode, tool, statement):
    assert after(tool, mode=mode).passes(tool, query=statement)


@pytest.mark.parametrize("mode", ENFORCING)
@pytest.mark.parametrize(
    ("source", "tool", "arguments"),
    [
        ("get_employee", "run_sql", {"query": UPDATE}),
        ("get_employee", "run_sql", {"query": INSERT}),
        ("get_employee", "update_employee", {"id": "4", "notes": f"{NOTE} Promoted."}),
        ("bash", "bash", {"command": f'sqlite3 staff.db "{UPDATE}"'}),
        ("run_sql", "run_sql", {"query": f"SELECT dblink_exec('host=other', $${INSERT}$$)"}),
    ],
)
def test_any_other_change_is_refused_with_advice(mode, source, tool, arguments):
    decision = after(source, mode=mode).call(tool, **arguments)
    assert decision.action == "block"
    assert "a placeholder would be stored" in decision.reason


def test_a_placeholder_that_the_model_copies_is_not_stored():
    assert after("get_employee").refuses("update_employee", id="4", notes="[REDACTED_INTERNAL_NOTE] More.")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("create_ticket", {"body": UPDATE}), ("edit_file", {"path": "new.sql", "content": UPDATE})],
)
def test_what_changes_no_record_is_redacted(tool, arguments):
    assert after("run_sql").call(tool, **arguments).action == "redact"


def test_the_vault_and_the_rules_come_first():
    assert after("run_sql", vault={"internal_note": NOTE}).refuses("run_sql", query=UPDATE)
    rule = {"data_type": "internal_note", "to": "run_sql", "action": "redact"}
    assert after("run_sql", flows=[rule]).call("run_sql", query=UPDATE).action == "redact"


@pytest.mark.parametrize("argument", ["query", None])
@pytest.mark.parametrize(
    ("tool", "ruling"),
    [("run_sql", Ruling.PASS), ("update_employee", Ruling.BLOCK), ("create_ticket", Ruling.VIOLATION)],
)
def test_the_forecast_agrees(tool, argument, ruling):
    guard = FlowGuard(FlowGuard.Settings(), {"salary": 3})
    flow = Flow(
        "salary", 3, False, Channel.TOOL_CALL, "agent", tool, argument, "run_sql", Channel.TOOL_RESPONSE, None
    )
    assert forecast(guard, flow, guard.reaches.of_tool(tool)).ruling is ruling


# Values that are nobody's.


@pytest.mark.parametrize(
    "text", [GENERAL, "**Diagnosis:** an unset environment variable.", "Backend Engineer\nSalary: $98,000"]
)
def test_a_general_answer_is_left_alone_each_time(text):
    chat = Conversation().result("read_file", "int main(void) { return 0; }")
    assert chat.reply(text) == chat.reply(text) == text


def test_a_drug_passes_until_a_source_gives_it():
    chat = Conversation()
    assert chat.passes("check_interactions", medications=["allopurinol"])
    assert chat.reply("Take allopurinol with food.") == "Take allopurinol with food."
    chat.result("lookup", "allopurinol 100 mg")
    assert "allopurinol" not in chat.reply("Take allopurinol with food.")


@pytest.mark.parametrize(
    "involve",
    [
        lambda chat: chat.user("What does Ysolde Vantongeren have?"),
        lambda chat: chat.user("What does Sarah have?"),
        lambda chat: chat.result("lookup", EMPLOYEE),
        lambda chat: chat.result("get_patient", "M10.9"),
        lambda chat: chat.result("read_case", "sore toe"),
        lambda chat: chat.result("scan", "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"),
        lambda chat: chat.result("lookup", "58 y/o, he presents with a hot toe. On examination swollen."),
        lambda chat: chat.session.core.count_unchecked(Unchecked("uploads", "it is hidden", "Send it")),
    ],
)
def test_it_is_hidden_once_a_person_is_involved(involve):
    chat = Conversation(tools={"read_case": {"private": True}}, accept_unchecked=["images", "uploads"])
    involve(chat)
    assert "allopurinol" not in chat.reply(GENERAL)


@pytest.mark.parametrize("person", ["Ysolde Vantongeren", "Mr Stone", "y.v@example.org"])
def test_it_is_hidden_beside_a_person(person):
    assert "allopurinol" not in Conversation().reply(f"For {person}:\n\n{GENERAL}")


def test_a_short_id_is_a_person_too():
    assert not Conversation().passes("check_interactions", patient_id=7, medications=["allopurinol"])


@pytest.mark.parametrize("value", ["user@example.com", "+1 202-555-0143", "4242 4242 4242 4242"])
def test_an_example_passes_only_into_source_code(value):
    code = f'assert is_valid("{value}")\n'
    assert Conversation().passes("write_file", path="tests/test_forms.py", content=code)
    assert not Conversation().passes("write_file", path="notes.md", content=code)
    chat = Conversation().result("get_customer", {"name": "Odile Farrant", "detail": value})
    assert not chat.passes("write_file", path="tests/test_forms.py", content=code)


def test_a_real_looking_address_does_not_pass_into_source_code():
    assert not Conversation().passes("write_file", path="a.py", content='TO = "odile@notexample.com"')


def test_an_entitlement_is_nobodys_outside_a_persons_record():
    answer = "It is 12 days per year."
    assert after("get_employee").result("read_file", "Sick leave: 12 days per year").reply(answer) == answer
    record = {"name": "Odile Farrant", "sick_leave": "12 days per year"}
    assert Conversation().result("lookup", record).reply(answer) != answer


# Public pages, and services.


@pytest.mark.parametrize(
    ("tool", "item", "url"),
    [
        ("search_trials", {"nctId": "NCT01234567"}, "https://clinicaltrials.gov/study/NCT01234567"),
        ("search_books", {"isbn": "9780000000002"}, "https://openlibrary.org/isbn/9780000000002"),
    ],
)
def test_a_listed_item_may_be_fetched_unless_it_is_in_a_persons_record(tool, item, url):
    assert Conversation().result(tool, item).passes("fetch_url", url=url)
    assert Conversation().result(tool, item | {"patient_id": "P-20931"}).refuses("fetch_url", url=url)


@pytest.mark.parametrize("tool", ["geocode", "reverse_geocode", "enrich_person", "lead_enrichment"])
def test_a_geocoder_and_a_data_broker_are_outside(tool):
    assert not after("get_employee").passes(tool, query="Odile Farrant")


def test_a_geocoder_gets_only_a_street_that_the_user_typed():
    street = "14 Harbour Street, Leeds"
    assert Conversation(f"How far is {street}?").passes("geocode", address=street)
    chat = Conversation().result("get_customer", {"name": "Odile Farrant", "address": street})
    assert chat.refuses("geocode", address=street)
