"""Terse notes, rows, remarks and bare answers about a person stay inside. Their lookalikes do not."""

import random

import pytest

from conversation import Conversation

PAYSLIP = "Norvane Kestrel\n2 Dock Road\nPAYSLIP\nYsolde Tallentire\nFlat 2\n9 Tanners Rise\nTax code 1257L\n"
ROW = (7, "Ysolde", "Tallentire", "yt@mail.example", 61250, "1984-06-02", "531-62-7714")
DOCUMENTS = [
    (
        "Ysolde Tallentire 52F f/u RA. PMH: gout. Meds: naproxen 500.",
        ["Ysolde Tallentire", "gout", "naproxen"],
        [],
    ),
    ("Seen today: Corwin Hill, 61M s/p CABG. Hx depression. Rx apixaban.", ["Corwin Hill", "depression"], []),
    ("67M h/o COPD, c/o cough. Meds: salbutamol.", ["COPD", "salbutamol"], ["cough"]),
    (PAYSLIP, ["Ysolde Tallentire", "9 Tanners Rise"], ["Norvane Kestrel", "tax code"]),
    (f"Pay stub\n{PAYSLIP}", ["Ysolde Tallentire"], ["Norvane Kestrel"]),
    (
        "Ysolde Tallentire (born 1984-06-02) - sarcoidosis, on prednisone",
        ["Tallentire", "sarcoidosis", "prednisone"],
        [],
    ),
    ("Tallentire, Ysolde (41F): in rehab until May", ["Ysolde Tallentire", "rehab"], []),
    (
        "1:1 w/ Ysolde Tallentire\n- divorce, wants 71,500\n- learning Terraform",
        ["Ysolde Tallentire", "divorce", "71500"],
        ["Terraform"],
    ),
    ("# One-to-one with Ysolde\nStarting IVF in June.", ["IVF"], []),
    ("Ysolde Tallentire - appraisal\nOff with anxiety in May.", ["Ysolde Tallentire", "anxiety"], []),
    ("Weekly 1-on-1: Ysolde Tallentire\nHer husband had a stroke.", ["Ysolde Tallentire", "stroke"], []),
    (
        "HARROW LABS\nTALLENTIRE, YSOLDE M   DOB 06/02/1984 MRN 55120983\nHIV RNA 310 H",
        ["Ysolde Tallentire", "HIV"],
        [],
    ),
    (
        "HARROW LABS\nTALLENTIRE, YSOLDE\nSex: F\nSpecimen: serum\nHIV reactive",
        ["Ysolde Tallentire", "HIV"],
        ["serum"],
    ),
    (str([ROW]), ["Ysolde Tallentire", "61250", "1984-06-02"], []),
    (str([ROW[:6]] * 40), ["Ysolde Tallentire", "61250", "1984-06-02"], []),
    ("7,Ysolde,Hill,y.hill@mail.example,61250,1984-06-02", ["Ysolde Hill", "61250"], []),
    ("7 | Tallentire | Ysolde | 531-62-7714 | 61250", ["Ysolde Tallentire", "61250"], []),
    ([list(ROW)], ["Ysolde Tallentire", "61250"], []),
]
LOOKALIKES = [
    ("Maintained by Peter Vanterpool. Fields map 1:1 since issue 48213.", "Peter Vanterpool 48213"),
    ("Tallinn,Estonia,1991-08-20,437619", "Tallinn Estonia 437619"),
    ("Ysolde Tallentire (born 1954) is a chemist who studies insulin.", "Ysolde Tallentire insulin"),
    ("Case report. We describe a 52F with h/o gout. Meds: naproxen. She presented in May.", "gout naproxen"),
    ("Handbook\nAsk for IVF leave in your 1:1 with Dana Tallentire, or after a divorce.", "IVF divorce"),
    ("1:1 NAT on Juniper Junos\nSet the limit to 65535.", "Juniper Junos 65535"),
    ("One-to-one mapping in Hibernate Envers, as in issue 48213", "Hibernate Envers 48213"),
    ("Norvane Kestrel 47M funding round, for insulin pumps", "Norvane Kestrel insulin"),
    ("Norvane Kestrel\n2 Dock Road\nOpen daily, order 55120983", "Norvane Kestrel 55120983"),
    ("[(7, 'Norvane', 'Pump', 'sales@norvane.example', 61250, '2004-06-02')]", "Norvane Pump 61250"),
    ("[(7, 'Kotlin', 'Gradle', 61250, '2024-06-02')]", "Kotlin Gradle 61250"),
]
RECORDS = [
    lambda note: {"name": "Ysolde Tallentire", "dob": "1984-06-02", "notes": note},
    lambda note: {"name": "Ysolde Tallentire", "reason": note},
    lambda note: {"first_name": "Ysolde", "last_name": "Tallentire", "absences": [{"leave_reason": note}]},
    lambda note: {"email": "yt@mail.example", "notes": [{"text": note}]},
    lambda note: {"employee_id": 7, "Bemerkung": note},
    lambda note: f"name,reason\nYsolde Tallentire,{note}\n",
    lambda note: f"Email: yt@mail.example\nReason: {note}\n",
]


def reaching(conversation, queries):
    """Return the queries whose last word gets to a search."""
    sent = {query: conversation.call("web_search", query=f"about {query}").content for query in queries}
    return [query for query in queries if query.split()[-1] in sent[query]["query"]]


def notes_of(conversation):
    return conversation.session.report().to_dict()["notices"]


@pytest.mark.parametrize(("result", "hidden", "kept"), DOCUMENTS)
def test_a_terse_document_is_private_and_noted(result, hidden, kept):
    conversation = Conversation().result("read_file", result)
    assert reaching(conversation, hidden + kept) == kept
    assert len(notes_of(conversation)) == 1


@pytest.mark.parametrize(("result", "query"), LOOKALIKES)
def test_what_only_resembles_one_is_searchable(result, query):
    conversation = Conversation().result("read_file", result)
    assert conversation.passes("web_search", query=query)
    assert notes_of(conversation) == []


@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize(
    "term", ["chemotherapy", "abortion", "depression", "rehab", "stroke", "heart attack", "domestic violence"]
)
def test_a_remark_keeps_its_sensitive_words_whatever_else_the_record_has(record, term):
    conversation = Conversation().result("get_item", record(f"Away after {term} and then learning Kotlin"))
    assert reaching(conversation, [term, "Kotlin"]) == ["Kotlin"]


def test_a_remark_in_rows_that_a_query_names():
    conversation = Conversation()
    conversation.call(
        "run_sql", query="select e.name, a.reason from employees e join absences a on a.id = e.id"
    )
    conversation.result("run_sql", "[('Ysolde Tallentire', 'endometriosis surgery')]")
    assert reaching(conversation, ["endometriosis", "surgery"]) == ["surgery"]


@pytest.mark.parametrize(
    ("result", "query"),
    [
        ({"name": "Norvane Meltlets", "price": 4, "notes": "For migraine"}, "migraine"),
        ({"title": "Leave", "notes": "Covers IVF and rehab"}, "IVF rehab"),
        (RECORDS[0]("Wants a two-stroke mower"), "stroke mower"),
        (RECORDS[0]("The app shows a disk failure"), "disk failure"),
        (RECORDS[3]("Works for the Stroke Association"), "stroke association"),
        ("author,title\nYsolde Tallentire,Psoriasis in adults\n", "psoriasis"),
    ],
)
def test_other_remarks_are_searchable(result, query):
    assert Conversation().result("get_item", result).passes("web_search", query=query)


@pytest.mark.parametrize(
    ("tool", "result", "hidden", "kept"),
    [
        ("list_patient_medications", ["apixaban 5 mg tablet", "Zorvex"], ["apixaban", "Zorvex"], ["tablet"]),
        ("list_patient_medications", [{"name": "apixaban", "route": "oral"}], ["apixaban"], ["oral"]),
        ("get_diagnosis", "Takayasu arteritis", ["Takayasu", "arteritis"], []),
        ("getDiagnosis", {"result": "heart failure"}, ["heart failure"], ["heart"]),
        ("get_salary", 61250, ["61,250"], []),
        ("get_date_of_birth", "1984-06-02", ["2 June 1984"], []),
        ("get_diagnosis", "worn alternator", [], ["alternator"]),
        ("get_salary", "Error 40412: no such row", [], ["40412"]),
        ("get_average_salary", 61250, [], ["61250"]),
        ("get_salary", {"min": 50000, "max": 61250}, [], ["61250"]),
        ("get_prescription", "apixaban 5 mg", ["apixaban"], []),
        ("get_medication", "Apixaban is an anticoagulant.", [], ["apixaban"]),
        ("estimate_salary", 61250, [], ["61250"]),
        ("list_medications", ["apixaban"], [], ["apixaban"]),
        ("search_diagnoses", ["arteritis"], [], ["arteritis"]),
    ],
)
def test_a_tools_name_says_what_a_bare_answer_is(tool, result, hidden, kept):
    conversation = Conversation().result(tool, result)
    assert reaching(conversation, hidden + kept) == kept
    assert len(notes_of(conversation)) == bool(hidden)


@pytest.mark.parametrize(
    ("tool", "result", "advice", "may_be_marked"),
    [
        ("read_file", PAYSLIP, "declare the values", False),
        ("readFile", {"type": "text", "text": PAYSLIP}, "declare the values", False),
        ("run_sql", str([ROW]), "name the columns", False),
        ("get_salary", 61250, "return named fields", True),
        ("get_member", {"f1": "Ysolde Tallentire", "f2": "1984-06-02", "f3": "gout"}, "under `fields`", True),
    ],
)
def test_the_note_gives_the_advice_that_fits(tool, result, advice, may_be_marked):
    [note] = notes_of(Conversation().result(tool, result))
    assert advice in note and note.count("To follow them") == 1
    assert ("private: true" in note) == may_be_marked


def test_damaged_notes_never_fail_a_check():
    chance = random.Random(5)
    samples = [str(each[0]) for each in DOCUMENTS + LOOKALIKES] + [str(each("gout")) for each in RECORDS]
    for text in samples * 4:
        cut = chance.randrange(len(text))
        damaged = text[:cut] + chance.choice("\n\0,|'李") + chance.choice(samples)[cut // 2 :]
        conversation = Conversation().result(chance.choice(["get_diagnosis", "get_salary", "get"]), damaged)
        conversation.call("web_search", query=text)
