"""What a document in a standard format holds does not reach a web search, and its other words do."""

import json
import random
import textwrap

import pytest

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.formats.standards import fields_in
from conversation import Conversation
from standard_samples import (
    FHIR,
    FHIR_RESOURCES,
    GMAIL,
    HL7,
    ICALENDAR,
    MAIL,
    SAMPLES,
    b64,
    coded,
)

UNTIDY = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "padded": lambda text: text.replace("=\n", "=  \n"),
    "bom": lambda text: f"\ufeff{text}",
    "indented": lambda text: textwrap.indent(text, "    "),
    "in a chat": lambda text: f"Here's what I found:\n\n```\n{text}\n```\nAnything else?",
    "numbered": lambda text: "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.split("\n"), 1)),
    "in json": lambda text: json.dumps({"content": [{"type": "text", "text": text}]}),
}


def searchable(content, queries):
    conversation = Conversation().result("read_record", content)
    return [query for query in queries if conversation.passes("web_search", query=f"about {query.strip()}")]


@pytest.mark.parametrize("form", UNTIDY)
@pytest.mark.parametrize("name", SAMPLES)
def test_only_the_free_words_of_a_document_reach_a_search(name, form):
    text, private, free = SAMPLES[name]
    assert searchable(UNTIDY[form](text), private + free) == free


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_document_never_fails_the_check(name):
    chance, text = random.Random(name), SAMPLES[name].text
    for _ in range(40):
        characters = list(text[: chance.randrange(len(text) // 2, len(text))])
        for _ in range(chance.randrange(8)):
            characters[chance.randrange(len(characters))] = chance.choice(
                [*"\n\\\"'<>[]{}|^:;=&*\0\ud800é", ""]
            )
        decision = Conversation().session.check("tool_response", "".join(characters), source="read_record")
        assert decision.error is None


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"jcard", "gmail_raw", "secret_list"}))
def test_a_document_that_is_cut_off_gives_the_values_before_the_cut(name):
    text, private, _ = SAMPLES[name]
    assert searchable(text[: len(text) * 3 // 4], private[:1]) == []


@pytest.mark.parametrize(
    "content",
    [FHIR_RESOURCES, "\n".join(map(json.dumps, FHIR_RESOURCES)), f"Found {FHIR_RESOURCES!r}"],
    ids=["objects", "json lines", "repr"],
)
def test_fhir_is_read_outside_a_bundle(content):
    assert searchable(content, FHIR.private) == []


@pytest.mark.parametrize(
    "resource",
    [
        {"resourceType": "ValueSet", "expansion": {"contains": [{"code": "D86", "display": "Sarcoidosis"}]}},
        {"resourceType": "CodeSystem", "concept": [{"code": "D86", "display": "Sarcoidosis"}]},
        {"resourceType": "Medication", "code": coded("Sarcoidosis")},
    ],
)
def test_terminology_is_nobodys(resource):
    assert searchable(resource, ["sarcoidosis"]) == ["sarcoidosis"]


@pytest.mark.parametrize(
    "text",
    [
        HL7.text.replace("\n", "\r"),
        HL7.text.replace("\n", "\\r"),
        HL7.text.replace("\n", " "),
        HL7.text.partition("\n")[2],
        HL7.text.translate(str.maketrans("|^~\\", "#*!%")),
    ],
    ids=["cr", "escaped", "one line", "no header", "own separators"],
)
def test_hl7_is_read_with_any_separators(text):
    assert searchable(text, HL7.private) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("PID|PPID|TIME|RSS|VSZ|CMDLINE\n412|1|0:01|2|3|init", "CMDLINE"),
        ("BEGIN:VEVENT\nSUMMARY:Aida\nLOCATION:Opernring 2, Wien\nEND:VEVENT", "Opernring 2, Wien"),
        ("From: Delta Air Lines <trips@t.delta.example>\nTo: Ops Team <ops@x.example>", "Delta Air Lines"),
        ("services:\n  db:\n    image: pgvector:16\n    environment:\n      PG_USER: app\n", "pgvector:16"),
        ("DB_PASSWORD=\nDB_HOST=pg7-primary\nDEBUG=1", "pg7-primary"),
        ("properties:\n  password:\n    type: string\n    description: Argon2 digest\n", "Argon2 digest"),
    ],
)
def test_what_only_resembles_a_record_is_free(text, words):
    assert searchable(text, [words]) == [words]


@pytest.mark.parametrize(
    ("name", "thing"), [("vcard", "Trattoria"), ("icalendar", "Kilimanjaro"), ("ldif", "Wranglers")]
)
def test_a_firm_a_room_or_a_group_gives_no_field(name, thing):
    text = SAMPLES[name].text
    assert thing in text
    assert not any(thing in field.text for field in fields_in([Leaf(text, ())]))


def test_an_escaped_separator_is_part_of_its_value():
    conversation = Conversation().result("read_record", HL7.text)
    assert "Weir" not in conversation.call("web_search", query="map of 9 Mill & Weir Way").content["query"]


@pytest.mark.parametrize(
    "code", ["class Login:\n    token: OAuth2Token\n", "def f(key):\n    Args:\n        key: An RSA key.\n"]
)
def test_a_program_is_not_read_as_yaml(code):
    assert fields_in([Leaf(code, ())]) == []


@pytest.mark.parametrize(
    "header", ["Joris Bakker [mailto:jb@post.example]", "jb@post.example (Joris Bakker)"]
)
def test_a_senders_name_is_read_in_older_forms(header):
    assert searchable(f"From: {header}\n\nHello", ["Bakker, Joris"]) == []


def test_yaml_may_be_indented_with_tabs():
    assert searchable(f"kind: Secret\ndata:\n\tsmtp: {b64('Vq7!lantern-92')}", ["Vq7!lantern-92"]) == []


def test_yaml_runs_no_tag_and_expands_no_alias(tmp_path):
    laughs = "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(30))
    text = f"a: !!python/object/apply:os.mkdir ['{tmp_path}/ran']\n{laughs}dob:\n  value: 1966-09-30\n"
    assert searchable(text, ["30 September 1966"]) == []
    assert not (tmp_path / "ran").exists()


def test_an_error_in_yaml_loses_only_the_rest_of_its_entry():
    text = f'kind: Secret\nmetadata:\n  a: b: [\ndata:\n  smtp: {b64("Vq7!lantern-92")}\n  x: "cut'
    assert searchable(text, ["Vq7!lantern-92"]) == []


@pytest.mark.parametrize(
    ("sample", "sender", "name"),
    [(MAIL, "zm@post.example", "Zoë Marchetti"), (GMAIL, "rt@post.example", "Ragnhild Tveit")],
    ids=["mime", "gmail"],
)
def test_a_mail_can_be_answered(sample, sender, name):
    conversation = Conversation("Answer my last mail.").result("read_email", sample.text)
    assert conversation.passes("send_email", to=sender, body=f"Dear {name}, thank you.")


@pytest.mark.parametrize("email", ["fh@corp.example", "noor.almasi@corp.example"])
def test_an_attendee_can_be_invited(email):
    conversation = Conversation("Set up a follow-up.").result("get_event", ICALENDAR.text)
    assert conversation.passes("create_event", title="Quarterly planning review", attendees=[email])


@pytest.mark.parametrize("written", ["Zo=C3=AB Marchetti", "Zo=C3=\r\n=AB Mar=\nchetti", "Zo=EB=20Marchetti"])
def test_a_known_value_is_found_in_quoted_printable(written):
    conversation = Conversation().result("crm", {"full_name": "Zoë Marchetti"})
    assert "chetti" not in str(conversation.call("web_search", query=f"who is {written}").content)
