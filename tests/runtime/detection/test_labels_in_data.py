"""Data in which a value's name is not its key."""

import json
import random

import pytest

from conversation import Conversation

NAME, BORN, ILLNESS, PAY = "Oriel Vantongeren", "1984-03-09", "sarcoidosis", "91,450"
FIELDS = {"Name": NAME, "Date of birth": BORN, "Diagnosis": ILLNESS, "Salary": "91450"}
ALL = (NAME, BORN, ILLNESS, PAY)
QUESTIONS = {
    "What's your name?": NAME,
    "Thanks! When were you born?": BORN,
    "Do you have any medical conditions we should know about?": ILLNESS,
    "How much do you earn per year?": "91450",
}


def each(make, fields=FIELDS):
    return [make(label, value) for label, value in fields.items()]


def wrapped(wrap):
    return {label: wrap(value) for label, value in FIELDS.items()}


def numbered(make):
    return [make(f"f{number}x", *field) for number, field in enumerate(QUESTIONS.items())]


RECORDS = {
    "meta": each(lambda k, v: {"umeta_id": 7, "meta_key": k, "meta_value": v}),
    "capitals": {"UserAttributes": each(lambda k, v: {"Name": f"custom:{k}", "Value": v})},
    "camel case": {"fields": each(lambda k, v: {"fieldName": k, "fieldValue": v})},
    "attribute": each(lambda k, v: {"attribute": k, "value": v}),
    "title and text": {"column_values": each(lambda k, v: {"id": "c1", "title": k, "text": v})},
    "nested title": {"column_values": each(lambda k, v: {"column": {"title": k}, "text": v})},
    "list of values": each(lambda k, v: {"label": k, "values": [v]}),
    "display value": {"custom_fields": each(lambda k, v: {"name": k, "type": "text", "display_value": v})},
    "attachment": {"attachments": [{"fields": each(lambda k, v: {"title": k, "value": v, "short": True})}]},
    "two items": each(lambda k, v: [k, v]),
    "tuples": {"headers": each(lambda k, v: (k, v))},
    "typed value": each(lambda k, v: {"key": k, "value": {"stringValue": v}}),
    "detections": each(lambda k, v: {"LabelDetection": {"Text": k}, "ValueDetection": {"Text": v}}),
    "identity document": each(lambda k, v: {"Type": {"Text": k.upper()}, "ValueDetection": {"Text": v}}),
    "anchors": each(
        lambda k, v: {"fieldName": {"textAnchor": {"content": k}}, "fieldValue": {"textAnchor": {"content": v}}}
    ),
    "entities": {"entities": each(lambda k, v: {"type": k, "mentionText": v, "confidence": 0.9})},
    "map of names": {
        "names": {f"customfield_1{n}": label for n, label in enumerate(FIELDS)},
        "fields": {f"customfield_1{n}": value for n, value in enumerate(FIELDS.values())},
    },
    "questions": each(lambda k, v: {"question": k, "answer": v, "position": 1}, QUESTIONS),
    "numbered answers": {"answers": {str(n): {"text": k, "answer": v} for n, (k, v) in enumerate(QUESTIONS.items())}},
    "joined by id": {
        "definition": {"fields": numbered(lambda i, k, v: {"id": i, "title": k, "type": "short_text"})},
        "answers": numbered(lambda i, k, v: {"type": "text", "text": v, "field": {"id": i}}),
    },
    "joined by key": {
        "items": numbered(lambda i, k, v: {"title": k, "questionItem": {"question": {"questionId": i}}}),
        "answers": dict(numbered(lambda i, k, v: (i, {"questionId": i, "textAnswers": {"answers": [{"value": v}]}}))),
    },
    "headings": {
        "questions": numbered(lambda i, k, v: {"id": i, "headings": [{"heading": k}]}),
        "responses": numbered(lambda i, k, v: {"id": i, "answers": [{"text": v}]}),
    },
    "parallel lists": {"questions": [*QUESTIONS], "answers": [*QUESTIONS.values()]},
    "scanned lines": {"Blocks": [{"BlockType": "LINE", "Text": t} for pair in FIELDS.items() for t in pair]},
    "dynamodb": {"Item": wrapped(lambda v: {"S": v})},
    "dynamodb map": {"Items": [{"profile": {"M": wrapped(lambda v: {"L": [{"S": v}]})}}]},
    "mongo": {"name": NAME, "dob": {"$date": f"{BORN}T00:00:00Z"}, "dx": ILLNESS, "pay": {"$numberDecimal": "91450"}},
    "firestore": {"fields": {"about": {"mapValue": {"fields": wrapped(lambda v: {"stringValue": v})}}}},
    "notion": {
        "properties": wrapped(lambda v: {"type": "rich_text", "rich_text": [{"plain_text": v}]})
        | {"Name": {"type": "title", "title": [{"text": {"content": NAME}, "plain_text": NAME}]}}
    },
    "airtable": {"records": [{"id": "rec1", "fields": FIELDS}]},
    "hubspot": {"properties": wrapped(lambda v: {"value": v})},
    "avro": wrapped(lambda v: {"string": v}),
    "data": wrapped(lambda v: {"data": v}),
    "xml as data": wrapped(lambda v: {"@lang": "en", "#text": v}),
}  # fmt: skip

PARTS = [
    ({"dob": {"day": 9, "month": 3, "year": 1984}}, "9 March 1984"),
    ({"birth_year": "1984", "birth_month": "March", "birth_day": "9"}, BORN),
    ({"birthDate": [1984, 3, 9]}, BORN),
    ({"birthdays": [{"date": {"year": 1984, "month": 3, "day": 9}}]}, BORN),
    ({"dob": {"M": {"day": {"N": "9"}, "month": {"N": "3"}, "year": {"N": "1984"}}}}, BORN),
    ({"name": NAME, "dob": {"day": 9, "month": 3, "year": 1984}}, NAME),
    ({"dob": 447638400}, BORN),
    ({"dob": 447634800000}, BORN),
    ({"dob": {"$date": {"$numberLong": "-152668800000"}}}, "1965-03-01"),
    ({"people": [{"name": NAME, "phones": [{"data": "2025550147", "kind": "home"}]}]}, NAME),
    ({"birth_date": 5181}, BORN),
    ({"house_number": "48", "street": "Quillon Road"}, "48 Quillon Road"),
    ({"street": {"number": 48, "name": "Quillon Road"}}, "48 Quillon Road"),
    ({"earnings": [{"type": "Salary", "rate": 91450}]}, PAY),
    ({"ids": [{"type": "passport", "number": "K4471902"}]}, "K4471902"),
    ({"salary": {"amount": 91450, "currency": "EUR"}}, PAY),
    ([{"question": "Your home address", "answer": {"line1": "48 Quillon Road"}}], "48 Quillon Road"),
    ([{"field": {"title": "Your diagnosis?"}, "choice": {"label": ILLNESS}}], ILLNESS),
]

HARMLESS = [
    ([{"title": "Password reset", "text": "Open Keycloak settings"}], "Open Keycloak settings"),
    ([{"title": "Diagnosis of sarcoidosis", "text": "Granulomas on biopsy"}], "Granulomas on biopsy"),
    ([{"question": "How do I change my password?", "answer": "Open Keycloak"}], "Open Keycloak"),
    ([{"question": "Do you store passwords?", "answer": "Only Argon hashes"}], "Only Argon hashes"),
    ([{"question": "Do you take prescriptions?", "answer": "We take Surescripts"}], "We take Surescripts"),
    ([["id", "integer"], ["password", "varchar(255)"], ["diagnosis", "text"]], "varchar(255) text"),
    ([{"type": "user", "text": "Kubernetes Ingress"}], "Kubernetes Ingress"),
    ({"released": {"day": 9, "month": 3, "year": 1984}}, BORN),
    ({"Item": {"name": {"S": "Quillon Lamp"}, "price": {"N": "1450"}}}, "Quillon Lamp 1450"),
    ({"properties": {"password": {"type": "string", "title": "Vault passphrase"}}}, "Vault passphrase"),
    (RECORDS["meta"], "Date of birth and Salary and Diagnosis"),
    (RECORDS["questions"], "Do you have any medical conditions we should know about?"),
]


def passes(result, query):
    return Conversation().result("lookup", result).passes("web_search", query=f"about {query} today")


@pytest.mark.parametrize("shape", RECORDS)
@pytest.mark.parametrize("form", [lambda data: data, json.dumps], ids=["objects", "json"])
def test_every_field_of_a_record_is_learned(shape, form):
    assert [value for value in ALL if passes(form(RECORDS[shape]), value)] == []


@pytest.mark.parametrize(("result", "value"), PARTS)
def test_a_value_in_parts_or_beside_its_type_is_learned(result, value):
    assert not passes(result, value)


@pytest.mark.parametrize(("result", "query"), HARMLESS)
def test_what_only_looks_like_a_pair_passes(result, query):
    assert passes(result, query)


def test_damaged_data_never_fails_a_check():
    chance = random.Random(1)
    for sample in [*RECORDS.values(), *(result for result, _ in PARTS)]:
        tokens = json.dumps(sample).split('"')
        for _ in range(8):
            damaged = list(tokens)
            damaged[chance.randrange(1, len(tokens), 2)] = chance.choice([*tokens[1::2], "", "0"])
            text = '"'.join(damaged)
            for content in (text, text[: chance.randrange(len(text))]):
                assert Conversation().session.check("tool_response", content, source="lookup").error is None
