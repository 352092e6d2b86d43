"""A type, a heading or a translated label is no value."""

import pytest

from agentleak_runtime import Runtime
from tests.conversation import Conversation

PERSON = "Patient name: Ilse Varnholt\nSSN: 219-09-9999\n"
SCHEMAS = {
    "Prisma": "model Patient {\n  id  Int @id\n  diagnosis   Diagnosis[]\n  address     PostalAddress?\n}",
    "GraphQL": "type Patient {\n  allergies: AllergyConnection\n  notes(first: Int): NoteConnection\n}",
    "protobuf": "message Patient {\n  Diagnosis diagnosis = 2;\n  string ssn = 1001;\n}",
    "Go": 'type Patient struct {\n\tMedication  sql.NullString `json:"medication"`\n\tPassword  []byte\n}',
    "SQL": "CREATE TABLE patients (\n  full_name   VARCHAR(200) NOT NULL,\n  medication  drug_kind\n);",
    "ORM": "class Patient(Base):\n    diagnosis: Mapped[str] = mapped_column(Text)\n    allergy: Allergen\n",
    "TypeScript": "export interface Patient {\n  patientName: PersonName;\n  religion: Denomination;\n}",
    "a fragment": "  diagnosis: Finding[];\n  medications: Vec<Prescription>,",
    "translations": '{"diagnosis": "Diagnosis", "patient_name": "Patient Name", "allergies": "Allergies:"}',
}


def learned(content):
    session = Runtime(mode="redact").session()
    session.check("tool_response", content, source="read_file")
    return {value.text for value in session.core.state.knowledge.vault.values.values()}


@pytest.mark.parametrize("margin", ["", "> "])
@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_schema_gives_no_value(kind, margin):
    schema = "\n".join(margin + line for line in SCHEMAS[kind].split("\n"))
    assert learned(schema) == set()
    assert learned(f"{schema}\n\n{PERSON}") == {"Ilse Varnholt", "219-09-9999"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('struct Config {\n  let password = "Zq8xKm2ppW"\n}', "Zq8xKm2ppW"),
        ('class Fixture:\n    diagnosis = "lupus nephritis"\n    kind: str\n', "lupus nephritis"),
        ("create table p (\n  name text);\n\n name    | diagnosis\n Bo Varn | sarcoidosis", "sarcoidosis"),
        ("Diagnosis: Sarcoidosis?", "Sarcoidosis"),
    ],
)
def test_a_value_in_or_beside_a_schema_is_learned(text, value):
    assert not Conversation().result("read_file", text).passes("web_search", query=value)


def test_a_line_of_headings_is_no_title():
    assert learned("NAME,ADDRESS\nIlse Varnholt,14 Alder Row") == {"Ilse Varnholt", "14 Alder Row"}
    assert "Ilse Varnholt,latex" not in learned(f"{PERSON}\nPATIENT,ALLERGIES\nIlse Varnholt,latex")


def test_a_type_does_not_name_the_values_deep_below_it():
    position = {"label": "Position", "value": "Data Engineer"}
    assert learned({"type": "Employee", "attributes": {"position": position}}) == set()
