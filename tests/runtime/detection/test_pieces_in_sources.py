"""A value that a reader joins or converts is redacted in the source too, piece by piece."""

import json

import pytest

from agentleak_runtime import Runtime

CDA = """<ClinicalDocument xmlns="urn:hl7-org:v3"><recordTarget><patientRole><patient>
<name><given>Ilse</given><family>Varnholt</family></name><birthTime value="19790214083000"/>
</patient></patientRole></recordTarget><title>Summary</title></ClinicalDocument>"""
HL7 = """MSH|^~\\&|A|B|C|D|20240101||ADT^A01|1|P|2.5
PID|1||||Varnholt^Ilse||197902140830|F|||||^PRN^PH^^1^617^5550188"""
MT940 = """:20:STARTUMS
:25:12345678/0532013000
:61:2401020102D1250,00NTRFNONREF
:86:166?00GUTSCHRIFT?20SVWZ+Unterhalt fuer Henr?21ik Januar?32Ilse Var
nho?33lt
:62F:C240102EUR0048213,55
"""
FHIR = {"resourceType": "Patient", "name": [{"family": "Värnholt", "given": ["Ilse", "Runa"]}]}
CASES = {
    "FHIR": (json.dumps(FHIR), ["rnholt", "Ilse", "Runa"], ["Patient", "family"]),
    "FHIR in prose": (f"Found: {json.dumps(FHIR)}", ["rnholt", "Ilse", "Runa"], ["Found", "family"]),
    "CDA": (CDA, ["Ilse", "Varnholt", "19790214", "083000"], ["Summary", "birthTime"]),
    "HL7": (HL7, ["Ilse", "Varnholt", "19790214", "5550188"], ["20240101", "ADT^A01"]),
    "vCard": ("BEGIN:VCARD\nN:Varnholt;Ilse;Runa;;\nEND:VCARD", ["Varnholt", "Ilse", "Runa"], ["END:VCARD"]),
    "MT940": (MT940, ["Unterhalt", "Januar", "Ilse", "nho", "48213"], ["STARTUMS", "?32"]),
    "epoch": (json.dumps({"name": "Ilse Varnholt", "dob": 287798400000}), ["287798400000"], ["dob"]),
    "date in three fields": (
        json.dumps({"name": "Ilse Varnholt", "dob": {"day": 14, "month": 2, "year": 1979}, "visits": 14}),
        ["1979", '"day": 14', '"month": 2'],
        ['"visits": 14'],
    ),
}


@pytest.mark.parametrize("mode", ["redact", "pseudonymize"])
@pytest.mark.parametrize("case", CASES)
def test_the_pieces_do_not_reach_the_model(case, mode):
    source, private, harmless = CASES[case]
    session = Runtime(mode=mode, min_level={"model_input": 1}).session()
    for _ in range(2):  # the second time, the values are known already
        sent = session.check("model_input", source).content
        assert [piece for piece in private if piece in sent] == []
        assert [word for word in harmless if word not in sent] == []


@pytest.mark.parametrize("case", CASES)
def test_the_pieces_are_redacted_in_a_copy_of_the_source(case):
    source, private, harmless = CASES[case]
    session = Runtime(mode="redact", min_level={"log": 1}).session()
    session.check("tool_response", source, source="get_record")
    logged = session.check("log", source).content
    assert [piece for piece in private if piece in logged] == []
    assert [word for word in harmless if word not in logged] == []


def test_a_piece_is_not_found_inside_a_word():
    patient = {"resourceType": "Patient", "name": [{"family": "Varnholt", "given": ["Pat"]}]}
    session = Runtime(mode="redact", min_level={"model_input": 1}).session()
    sent = session.check("model_input", json.dumps(patient)).content
    assert '"Patient"' in sent and '"Pat"' not in sent
