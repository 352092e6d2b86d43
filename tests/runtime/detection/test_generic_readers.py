"""What the readers of plain pairs and layouts leave alone, and what their shortcuts must not lose."""

import datetime

import pytest

from conversation import Conversation
from standard_samples import SAMPLES

FILLER = "The river floods in spring, and the road is closed.\n\n" * 100
CONDITIONS = "Any medical conditions we should know about?"
MEDICATIONS = "List the medications that you take"
UUID = "3f2b8c1e-77aa-4b1c-9d0e-5a6b7c8d9e0f"


def is_free(content, words, **policy):
    return Conversation(**policy).result("read", content).passes("web_search", query=f"about {words}")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SAMPLES["ldif"].text, "Platform Wranglers"),
        (SAMPLES["vcard"].text, "Trattoria Belvedere"),
        (SAMPLES["icalendar"].text, "Kilimanjaro"),
        (SAMPLES["icalendar"].text, "Reminder"),
        (SAMPLES["cda"].text, "Continuity of Care Document"),
        (SAMPLES["cda"].text, "11450-4"),
        (
            "From: ines@post.example\nTo: jo@post.example\nSubject: Zephyr Rollout Plan\n\nHi",
            "Zephyr Rollout Plan",
        ),
        ("imagePullSecrets:\n  - name: regcred-prod1\n", "regcred-prod1"),
        ({"imagePullSecrets": [{"name": "regcred-prod1"}]}, "regcred-prod1"),
        ("services:\n  db:\n    secrets:\n      - billing_db2\n", "billing_db2"),
        ("secrets:\n  - db_root_pw2\n", "db_root_pw2"),
        ("class Login:\n    token: OAuth2Token\n", "OAuth2Token"),
        (f"ClientRequestToken: {UUID}", UUID),
        ({"ClientRequestToken": UUID}, UUID),
        (
            "info:\n  title: Zephyr Freight API\n  contact:\n    email: zf@zephyr.example\n",
            "Zephyr Freight API",
        ),
        ({"info": {"title": "Zephyr Freight", "contact": {"email": "zf@zephyr.example"}}}, "Zephyr Freight"),
        ("export KEY=<your-api-key>\nthen-run-setup2024 <dir>", "then-run-setup2024"),
        ("<p>Open /v1/<your-api-key>/items2024/list</p>", "/items2024/list"),
        (f"- {MEDICATIONS}\n- Bring a friend\n", "Bring a friend"),
        (f"{MEDICATIONS}\nInclude vitamins and supplements.\n", "Include vitamins and supplements"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_neither_secret_nor_personal_is_free(content, words):
    assert is_free(content, words)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("dn: uid=iv,dc=example\ncn: Ines Valcourt\nmail: iv@post.example\n", "Ines Valcourt"),
        (SAMPLES["vcard"].text + "\n\nCustomer ID: KX-448812\n", "KX-448812"),
        ("From: iv@post.example\nSubject: Hello\n\nCustomer ID: KX-448812\n", "KX-448812"),
        ({"secrets": ["blue-falcon-4217"]}, "blue-falcon-4217"),
        ("services:\n  db:\n    secrets:\n      - Zk8vQ2mX9pLw4TnB\n", "Zk8vQ2mX9pLw4TnB"),
        ("secret: MyS3cretKey9", "MyS3cretKey9"),
        ("<user><id>4</id><password>Vq7!lantern-92", "Vq7!lantern-92"),
        (f"{CONDITIONS}\nSarcoidosis\n", "sarcoidosis"),
        (f"{CONDITIONS} Sarcoidosis\nThanks", "sarcoidosis"),
        (f"{CONDITIONS}: Sarcoidosis", "sarcoidosis"),
        ({CONDITIONS: "Sarcoidosis"}, "sarcoidosis"),
        ([{"question": CONDITIONS, "answer": "Sarcoidosis"}], "sarcoidosis"),
        (f"Time,{CONDITIONS}\n10:04,Sarcoidosis\n10:09,Gout\n", "sarcoidosis"),
        (f"{MEDICATIONS}\nMethotrexate\n", "methotrexate"),
        (f"{MEDICATIONS}: Methotrexate\n", "methotrexate"),
        ({MEDICATIONS: "Methotrexate"}, "methotrexate"),
        ([{"question": MEDICATIONS, "answer": "Methotrexate"}], "methotrexate"),
        ("name: Ines Valcourt\ngender: female\n", "Ines Valcourt"),
        (f'{FILLER}"x\\ndiagnosis:\\tsarcoidosis\\n"\n\n{FILLER}', "sarcoidosis"),
        (f"{FILLER}ssn: 536-22-8147\n\n{FILLER}diagnosis: M=E9ni=E8re syndrome\n", "Ménière syndrome"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_is_private_is_kept_back(content, words):
    assert not is_free(content, words)


def test_the_policys_field_is_read_where_no_other_label_tells():
    assert not is_free("rig:\n  codename: Bluefinch\n", "Bluefinch", fields={"codename": "internal_note"})


@pytest.mark.parametrize(
    "content",
    ["{'dob': datetime.date(1984, 3, 9)}", "Row(dob=date(1984, 3, 9))", {"dob": datetime.date(1984, 3, 9)}],
)
@pytest.mark.parametrize(
    "written",
    ["datetime.date(1984, 3, 9)", "date(1984,3,9)", "datetime.datetime(1984, 3, 9, 0, 0)", "9 March 1984"],
)
def test_a_date_is_found_as_python_prints_it(content, written):
    assert not is_free(content, written)
