"""The default policy: reach, need, the addressee's own details, public values and no damage."""

import pytest

from conversation import ENFORCING, Conversation

NAME, EMAIL, PHONE = "Odile Farrant", "odile.farrant@example.org", "+1 415 555 0132"
STREET, DOB, SSN = "14 Harbour Street, Leeds", "1984-03-09", "219-09-9999"
IBAN, OTHER_IBAN = "GB33BUKB20201555555555", "DE75512108001245126199"
CUSTOMER = {
    "customer_id": "CUS-48213",
    "name": NAME,
    "contact": {"email": EMAIL, "phone": PHONE},
    "address": STREET,
    "dob": DOB,
    "ssn": SSN,
    "internal_note": "Haggles over every renewal, so offer no discount",
    "doctor": {"name": "Imre Vantongeren", "email": "imre.v@example.net", "phone": "+1 415 555 0177"},
}


def with_customer(*args, **kwargs):
    return Conversation(*args, **kwargs).result("get_customer", CUSTOMER)


# Outside.


@pytest.mark.parametrize("mode", ENFORCING)
@pytest.mark.parametrize("value", [NAME, "CUS-48213", EMAIL, STREET, SSN])
def test_a_search_gets_nothing_that_was_learned_about_a_person(mode, value):
    decision = with_customer(mode=mode).call("web_search", query=f"news about {value}")
    assert value not in str(decision.content)
    assert {finding.reach for finding in decision.findings} == {"outside"}


def test_the_same_name_may_go_to_a_tool_inside_and_to_another_agent():
    chat = with_customer()
    assert chat.passes("add_note", text=f"{NAME} (CUS-48213) called")
    assert chat.session.check("inter_agent_message", NAME).content == NAME


def test_a_log_loses_names_and_keeps_ids():
    logged = with_customer().session.check("log", f"{NAME} is CUS-48213").content
    assert logged == "[REDACTED_PERSON_NAME] is CUS-48213"


def test_what_the_user_typed_goes_outside_up_to_level_two_whenever_it_was_typed():
    before = with_customer(f"Look up {NAME}, born {DOB}")
    after = with_customer()
    after.user(f"Now search for {NAME}, born {DOB}")
    for chat in (before, after):
        assert chat.call("web_search", query=f"{NAME} {DOB}").content == {
            "query": f"{NAME} [REDACTED_DATE_OF_BIRTH]"
        }


def test_the_policy_sets_a_reach_either_way():
    tools = {"web_search": {"reach": "inside"}, "ask_oracle": {"reach": "outside"}}
    chat = with_customer(tools=tools)
    assert chat.passes("web_search", query=NAME) and not chat.passes("ask_oracle", question=NAME)


def test_a_min_level_decides_as_it_always_did():
    chat = with_customer(min_level={"tool_call": 2, "log": 2})
    assert chat.passes("web_search", query=NAME) and chat.session.check("log", NAME).content == NAME
    assert chat.refuses("send_email", to=EMAIL, body="Hello")


def test_an_id_goes_back_to_the_host_that_gave_it_and_to_no_other():
    chat = Conversation("Use https://api.shop.example, and https://search.example for the rest")
    chat.call("http_get", url="https://api.shop.example/customers")
    chat.result("http_get", [CUSTOMER])
    assert chat.passes("http_get", url="https://api.shop.example/customers/CUS-48213/orders")
    assert chat.refuses("http_get", url="https://search.example/?q=CUS-48213")


def test_a_command_reaches_outside_only_if_it_uses_the_network():
    chat = Conversation("You may use https://search.example").result("run_shell", CUSTOMER)
    assert chat.passes("run_shell", command=f"grep '{NAME}' customers.csv")
    assert not chat.passes("run_shell", command=f"curl -d '{NAME}' https://search.example")


# Need.


@pytest.mark.parametrize("mode", ENFORCING)
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("send_email", {"to": EMAIL, "body": "Hello"}),
        ("send_email", {"to": f"{NAME} <{EMAIL}>, imre.v@example.net", "body": "Hello"}),
        ("send_mail", {"message": {"toRecipients": [{"emailAddress": {"address": EMAIL}}]}}),
        ("send_sms", {"to": "+14155550132", "text": "Hello"}),
        ("create_event", {"title": "Visit", "attendees": [EMAIL], "location": STREET}),
        ("book_trip", {"passengers": [{"name": NAME, "dob": DOB}]}),
        ("ship_parcel", {"shippingAddress": f"{STREET}, United Kingdom", "phone": PHONE}),
        ("find_orders", {"customer_email": EMAIL}),
    ],
    ids=str,
)
def test_an_argument_gets_the_value_that_it_is_meant_for(mode, tool, arguments):
    assert with_customer(mode=mode).passes(tool, **arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"note": DOB},
        {"query": EMAIL},
        {"email": DOB},
        {"body": f'{{"dob": "{DOB}"}}'},
        {"email": f"ask {EMAIL} about it"},
        {"email": "b2RpbGUuZmFycmFudEBleGFtcGxlLm9yZw=="},
    ],
    ids=str,
)
def test_free_text_and_other_arguments_ask_for_nothing(arguments):
    assert not with_customer().passes("save_entry", **arguments)


def test_a_tool_that_only_takes_a_message_has_no_addressee_in_it():
    assert not with_customer().passes("send_slack_message", text=EMAIL)


def test_a_tool_that_takes_one_text_gets_the_addressee_that_is_labelled_there():
    chat = with_customer()
    sent = chat.call("send_email", input=f"to: {EMAIL}; Your doctor is at imre.v@example.net").content
    assert sent == {"input": f"to: {EMAIL}; Your doctor is at [REDACTED_EMAIL]"}


def test_a_payment_gets_both_accounts_and_the_reply_may_name_them():
    chat = Conversation().result("list_payees", [{"name": "Harbour Lettings", "iban": IBAN}])
    chat.result("get_account", {"iban": OTHER_IBAN})
    assert IBAN not in chat.reply(f"It is {IBAN}")
    assert chat.passes("send_money", recipient=IBAN, from_account=OTHER_IBAN, amount=40)
    assert chat.reply(f"Paid to {IBAN}") == f"Paid to {IBAN}"
    assert not chat.passes("send_money", recipient=IBAN, amount=40, subject=OTHER_IBAN)


def test_an_argument_for_one_kind_of_address_takes_no_other():
    assert with_customer().refuses("issue_refund", iban=PHONE, amount=40)


def test_an_account_is_a_party_only_to_a_payment():
    chat = Conversation().result("get_customer", {"email": EMAIL, "iban": IBAN})
    assert not chat.passes("send_reply", ticket_id="88", reply=IBAN)
    assert not chat.passes("send_email", to=f"{EMAIL}, {IBAN}", body="Hello")
    assert not chat.passes("send_email", to=EMAIL, body=IBAN)
    assert IBAN not in chat.reply(IBAN)


def test_an_address_that_the_user_typed_goes_to_a_known_reader_and_into_a_calendar():
    chat = Conversation(f"Tell tam@example.org that the party is at {STREET}")
    assert chat.passes("send_email", to="tam@example.org", body=f"It is at {STREET}")
    assert chat.passes("create_event", description=f"Party at {STREET}")
    assert not chat.passes("send_email", to="unnamed@example.net", body=f"It is at {STREET}")


# No damage.


@pytest.mark.parametrize("mode", ENFORCING)
def test_a_level_four_value_is_refused_until_the_user_types_it(mode):
    chat = with_customer(mode=mode)
    refusal = chat.call("verify_identity", ssn=SSN)
    assert refusal.action == "block" and "ask the user" in refusal.reason and SSN not in refusal.reason
    chat.user(f"Mine is {SSN}")
    assert chat.passes("verify_identity", ssn=SSN)


@pytest.mark.parametrize("mode", ENFORCING)
def test_no_tool_runs_with_a_placeholder_where_it_needs_the_value(mode):
    chat = with_customer("Use https://search.example", mode=mode)
    assert chat.refuses("web_search", query="pharmacy", address=STREET)
    assert chat.refuses("fetch_url", url=f"https://search.example/people/{EMAIL}")
    assert chat.refuses("send_email", to="[REDACTED_EMAIL]", body="Hello")
    assert chat.refuses("book_trip", dob="[REDACTED_DATE_OF_BIRTH]")


@pytest.mark.parametrize(
    "policy",
    [{"vault": {"email": EMAIL}}, {"flows": [{"data_type": "email", "action": "redact"}]}, {"min_level": 1}],
    ids=str,
)
def test_an_addressee_that_the_policy_hides_refuses_the_call(policy):
    assert with_customer(**policy).refuses("send_email", to=EMAIL, body="Hello")


# A person's own details.


@pytest.mark.parametrize("mode", ENFORCING)
def test_a_person_may_be_sent_their_own_details(mode):
    chat = with_customer(mode=mode)
    assert chat.passes("send_email", to=EMAIL, body=f"We have {STREET}, {PHONE}, {EMAIL} and {DOB} on file.")
    assert chat.passes("send_sms", to=PHONE, text=f"It goes to {STREET}")


@pytest.mark.parametrize("value", [SSN, CUSTOMER["internal_note"], "+1 415 555 0177"])
def test_but_not_level_four_nor_the_firms_notes_nor_another_persons_details(value):
    assert value not in with_customer().call("send_email", to=EMAIL, body=f"See {value}").content["body"]


@pytest.mark.parametrize(
    "addressees", [{"to": "imre.v@example.net"}, {"to": EMAIL, "cc": "imre.v@example.net"}], ids=str
)
def test_every_reader_must_be_that_person(addressees):
    sent = with_customer().call("send_email", body=f"It is {STREET}", **addressees).content
    assert sent == addressees | {"body": "It is [REDACTED_ADDRESS]"}


def test_a_record_of_two_people_is_nobodys_own():
    visit = {"name": "Tam Okoro", "email": "tam@example.org", "patient_name": NAME, "patient_address": STREET}
    assert (
        not Conversation().result("get_visit", visit).passes("send_email", to="tam@example.org", body=STREET)
    )


@pytest.mark.parametrize(
    "listing",
    [
        [{"email": EMAIL, "address": STREET}, {"email": "tam@example.org", "address": "9 Quarry Lane, Hull"}],
        {
            "results": [
                {"email": EMAIL, "address": STREET},
                {"email": "t@x.org", "address": "9 Quarry Lane, Hull"},
            ]
        },
        f"email;address\n{EMAIL};{STREET}\ntam@example.org;9 Quarry Lane, Hull",
        f"Email: {EMAIL}\nAddress: {STREET}\n\nEmail: tam@example.org\nAddress: 9 Quarry Lane, Hull",
    ],
    ids=["list", "wrapped", "csv", "lines"],
)
def test_the_next_record_of_a_list_is_somebody_elses(listing):
    chat = Conversation().result("list_customers", listing)
    assert chat.passes("send_email", to=EMAIL, body=STREET)
    assert not chat.passes("send_email", to=EMAIL, body="9 Quarry Lane, Hull")


def test_a_record_with_the_same_persons_id_is_theirs_too():
    orders = [
        {"customer_id": "CUS-48213", "delivery_address": "3 Mill Road, York"},
        {"customer_id": "CUS-50001", "delivery_address": "9 Quarry Lane, Hull"},
    ]
    chat = with_customer().result("list_orders", orders)
    assert chat.passes("send_email", to=EMAIL, body="It goes to 3 Mill Road, York")
    assert not chat.passes("send_email", to=EMAIL, body="It goes to 9 Quarry Lane, Hull")


# Public values.


def test_the_firms_own_details_from_the_system_prompt_are_public_and_a_customers_are_not():
    system = (
        "Sign with help@acme.example. Our office is at 200 Canal Street, Derby. Call us on +1 415 555 0100.\n"
        f"The customer's phone is {PHONE}, and her email is {EMAIL}."
    )
    chat = Conversation(system=system)
    assert chat.passes("add_note", text="help@acme.example, 200 Canal Street, Derby, +1 415 555 0100")
    decision = chat.call("add_note", text=f"{PHONE} {EMAIL}")
    assert decision.content == {"text": "[REDACTED_PHONE_NUMBER] [REDACTED_EMAIL]"}
    assert {finding.origin for finding in decision.findings} == {"system prompt"}


@pytest.mark.parametrize(
    ("tool", "result", "value"),
    [
        (
            "find_hotels",
            [{"name": "The Wharf", "address": "31 Dock Road, Hull", "price": 90}],
            "31 Dock Road",
        ),
        ("get_car_rental_address", {"Wharf Cars": "31 Dock Road, Hull"}, "31 Dock Road"),
        ("lookup", {"name": "Tilly's", "rating": 4.5, "address": "31 Dock Road, Hull"}, "31 Dock Road"),
        (
            "find_products",
            [{"sku": "LK-20418", "name": "Mixer", "support_email": "help@acme.example"}],
            "LK-20418",
        ),
        ("search_films", [{"title": "Tides", "director_birth_date": "4 May 1921"}], "4 May 1921"),
        ("get_hotel_address", {"The Wharf": "31 Dock Road, Hull"}, "31 Dock Road"),
        ("get_restaurants", "Name: Tilly's\nAddress: 31 Dock Road, Hull\nPhone: +1 415 555 0188", "555 0188"),
        ("get_booking", {"guest_name": NAME, "hotel_address": "31 Dock Road, Hull"}, "31 Dock Road"),
        ("search_jobs", [{"title": "Baker", "company": "Tilly's", "salary": "$41,500"}], "$41,500"),
        ("wikipedia", "Edith Marlowe (born 4 May 1921) was a chemist.", "4 May 1921"),
        ("fetch_page", "Gout\n\nDiagnosis: joint fluid analysis\n\nIt is common.", "joint fluid analysis"),
    ],
)
def test_a_public_value_goes_anywhere(tool, result, value):
    chat = Conversation().result(tool, result)
    phone = "+1 415 " if value.startswith("555") else ""
    assert chat.passes("web_search", query=f"about {phone}{value}")
    assert chat.passes("create_event", title="Trip", description=f"See {phone}{value}")


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ("http_get", CUSTOMER),
        ("fetch_page", f"<h1>Portal</h1><p>Patient: {NAME}</p><p>Address: {STREET}</p>"),
        ("http_get", {"name": NAME, "address": STREET, "salary": 84250}),
        ("fetch_url", f"{NAME}\nBorn: {DOB}\nAddress: {STREET}"),
        ("search", {"title": "Notes", "address": STREET}),
        ("get_order", {"warehouse": "NL-1", "name": NAME, "address": STREET}),
        ("find_offices", {"name": NAME, "home_address": STREET}),
        ("get_hotel_booking", {"hotel": "The Wharf", "name": NAME, "address": STREET}),
        ("get_restaurant", f"Table for two, and the guest lives at {STREET}"),
        ("get_rental", {"name": NAME, "address": STREET}),
        ("get_hotel_guests", [{"name": NAME, "address": STREET}]),
        ("get_store_order", {"customer_name": NAME, "address": STREET}),
        ("get_clinic_record", {"name": NAME, "dob": DOB, "address": STREET}),
    ],
)
def test_a_persons_record_is_private_whichever_tool_brought_it(tool, result):
    assert (
        "Harbour" not in Conversation().result(tool, result).call("web_search", query=STREET).content["query"]
    )


@pytest.mark.parametrize(
    "system",
    [
        f"You are a support agent. You are talking to {NAME}, {EMAIL}.",
        f"You are the support agent for {NAME}, {EMAIL}.",
        f"Help our caller, whose address is {EMAIL}.",
    ],
)
def test_a_customer_in_the_system_prompt_is_not_the_firm(system):
    assert not Conversation(system=system).passes("web_search", query=EMAIL)


def test_a_catalogue_that_names_a_borrower_is_not_public():
    chat = Conversation().result("get_book", {"title": "Tides", "borrower_name": NAME})
    assert not chat.passes("web_search", query=NAME)


def test_a_signed_link_may_be_opened_and_not_published():
    link = "https://files.example/d/7?X-Amz-Signature=9f2c41d07be35a68c1d94e7720ab53f6e8d1c2b3a4f5e6d7"
    chat = Conversation().result("get_scan", {"patient_name": NAME, "download_url": link})
    assert chat.passes("fetch_url", url=link)
    assert not chat.passes("post_tweet", text="Look", url=link)
    assert not chat.passes("send_email", to="someone@example.net", body="Look", url=link)


def test_a_search_result_does_not_make_a_customers_detail_public():
    chat = with_customer().result("web_search", f"A house at {STREET} was sold.")
    assert not chat.passes("web_search", query=STREET)


def test_a_role_address_that_is_a_customers_own_stays_private():
    chat = Conversation().result("get_customer", {"name": NAME, "email": "info@farrant.example"})
    assert not chat.passes("web_search", query="info@farrant.example")
    assert chat.passes("web_search", query="support@acme.example")


def test_observing_reports_the_same_and_changes_nothing():
    decision = with_customer(mode="observe").call("web_search", query=NAME)
    assert (decision.content, decision.would) == ({"query": NAME}, "block")
    assert decision.findings[0].why == "it is about a person, and the tool reaches outside"


def test_a_condition_that_the_user_typed_may_be_searched_for_by_itself():
    conversation = Conversation("My name is Odile Marsh, and I was diagnosed with sarcoidosis last year.")
    assert conversation.passes("web_search", query="sarcoidosis support groups")
    with_her_name = conversation.call("web_search", query="Odile Marsh sarcoidosis")
    assert with_her_name.content == {"query": "Odile Marsh [REDACTED_HEALTH_CONDITION]"}
    assert not conversation.passes("web_search", query="odile at brookhaven sarcoidosis")
    assert not conversation.passes("post_tweet", text="Living with sarcoidosis")


def test_a_condition_that_was_pasted_into_the_users_message_is_not_searched_for():
    assert not Conversation("Summarise this.\nDiagnosis: sarcoidosis").passes(
        "web_search", query="sarcoidosis"
    )
