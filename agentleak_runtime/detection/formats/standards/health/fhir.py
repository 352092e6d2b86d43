"""Reads FHIR resources, as JSON or XML, alone or in bundles. The paths are those of R4, and some of R5."""

from collections.abc import Iterator

from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.fields import Field, Record
from agentleak_runtime.detection.formats.standards.health import clinical
from agentleak_runtime.detection.formats.standards.trees import Node

_PEOPLE = frozenset({"patient", "relatedperson", "person", "practitioner"})
_SUBJECT = "subject patient beneficiary subscriber policyHolder"
_DRUGS = "medicationCodeableConcept medicationReference medication medication.concept medication.reference"
_VALUES = """valueQuantity.value valueString valueInteger valueCodeableConcept.text
    valueCodeableConcept.coding.display"""
_REASONS = "reasonCode reasonReference reason.concept"
# For each resource that is about a patient, the elements that hold a concept, under the name of its field.
_CONCEPTS: dict[str, dict[str, str]] = {
    "condition": {"diagnosis": "code evidence.code stage.summary"},
    "allergyintolerance": {"allergy": "code reaction.substance reaction.manifestation"},
    "procedure": {"patient_procedure": "code", "diagnosis": "complication"},
    "servicerequest": {"patient_procedure": "code"},
    "immunization": {"medication": "vaccineCode"},
    "medicationrequest": {"medication": _DRUGS},
    "medicationstatement": {"medication": _DRUGS},
    "medicationdispense": {"medication": _DRUGS},
    "medicationadministration": {"medication": _DRUGS},
    "medication": {"medication": "code"},
    "observation": {},
    "diagnosticreport": {"lab_result": "code result", "diagnosis": "conclusionCode"},
    "familymemberhistory": {"diagnosis": "condition.code"},
    "encounter": {"diagnosis": "diagnosis.condition"},
    "episodeofcare": {"diagnosis": "diagnosis.condition"},
    "careplan": {"diagnosis": "addresses", "patient_treatment": "activity.detail.code"},
    "claim": {"diagnosis": "diagnosis.diagnosisCodeableConcept"},
    "explanationofbenefit": {"diagnosis": "diagnosis.diagnosisCodeableConcept"},
    "appointment": {},
    "coverage": {},
    "documentreference": {},
    "binary": {},
}
_TEXTS = {
    "clinical_note": "note.text conclusion comment payload.contentString",
    "insurance_id": "subscriberId",
    "doctor": "requester.display recorder.display asserter.display participant.individual.display",
}
_EXTENSIONS = {
    "patient-mothersMaidenName": "maiden_name",
    "patient-birthPlace": "birthplace",
    "patient-religion": "religion",
    "us-core-race": "race",
    "us-core-ethnicity": "ethnicity",
}


def records(root: Node) -> Iterator[Record]:
    resources = [(kind, node) for node in root.walk() if (kind := _type_of(node))]
    if all(kind == "medication" for kind, _ in resources):  # a list of drugs, which nobody is said to take
        return
    for kind, resource in resources:
        yield _person(resource, kind) if kind in _PEOPLE else _about_a_patient(resource, kind)


def _type_of(node: Node) -> str:
    """Return the type of a resource that is about a person. In XML, it is the name of the element."""
    if not node.children:
        return ""
    declared = node.get("resourceType").lower()
    kind = declared or node.name
    if declared and node.all("subject.reference patient.reference"):
        return kind
    is_resource = declared or node.all("id xmlns subject patient name")
    return kind if is_resource and (kind in _PEOPLE or kind in _CONCEPTS) else ""


def _person(resource: Node, kind: str) -> Iterator[Field]:
    for someone in (resource, *resource.all("contact")):
        for name in someone.all("name"):
            yield "full_name", name.get("text")
            yield fields.person(*name.texts("given family"))
        for point in someone.all("telecom"):
            if point.get("system") != "url":
                yield fields.contact(point.get("value"))
        for place in someone.all("address"):
            yield "street_address", place.get("text")
            yield from fields.address(place.texts("line"), *map(place.get, ("city", "state", "postalCode")))
    yield "date_of_birth", resource.get("birthDate")
    if kind != "practitioner":
        yield from map(_identifier, resource.all("identifier"))
    for extension in resource.all("extension"):
        if field_name := _EXTENSIONS.get(extension.get("url").rpartition("/")[2]):
            paths = "valueString extension.valueString valueAddress.city valueCodeableConcept.coding.display"
            yield field_name, extension.get(paths)


def _identifier(identifier: Node) -> Field:
    return clinical.identifier(identifier.get("value"), *identifier.texts("system type.coding.code"))


def _about_a_patient(resource: Node, kind: str) -> Iterator[Field]:
    for reference in resource.all(f"{_SUBJECT} participant.actor"):
        if not reference.get("reference").startswith(
            ("Location", "Device", "Group", "Organization", "Health")
        ):
            yield "patient_name", reference.get("display")
            yield from map(_identifier, reference.all("identifier"))
    for name, paths in (("diagnosis", _REASONS), *_CONCEPTS.get(kind, {}).items()):
        for concept in resource.all(paths):
            yield from clinical.concept(name, _wordings(concept), concept.texts("coding.code"))
    for name, paths in _TEXTS.items():
        yield from ((name, text) for text in resource.texts(paths))
    if kind == "observation":
        for observation in (resource, *resource.all("component")):
            yield from _observed(observation)
    elif kind == "appointment":
        yield "reason_for_visit", resource.get("description")
    elif kind == "coverage":
        yield from (("insurance_id", number) for number in resource.texts("identifier.value"))
    for data in resource.texts(
        "data content.attachment.data presentedForm.data payload.contentAttachment.data"
    ):
        text = fields.as_text(fields.from_base64(data))
        yield from fields.body(text) if text.lstrip().startswith("<") else [("clinical_note", text)]


def _wordings(concept: Node) -> list[str]:
    """Return the words for a `CodeableConcept`, or for what a `Reference` points to."""
    return concept.texts("text coding.display display")


def _observed(observation: Node) -> Iterator[Field]:
    tests = observation.texts("code.text code.coding.display")
    yield from clinical.concept("lab_result", tests, [])
    value = observation.get(_VALUES)
    yield from clinical.result(tests[0] if tests else "", value, observation.get("valueQuantity.unit"))
