"""Reads clinical documents in HL7's CDA, such as a C-CDA summary of care."""

from collections.abc import Iterator

from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.fields import Field, Record
from agentleak_runtime.detection.formats.standards.health import clinical
from agentleak_runtime.detection.formats.standards.trees import Node

# The roles of the patient and of those close to the patient.
_ROLES = frozenset({"patientrole", "guardian", "associatedentity", "relatedentity"})
_PERSON = "patient guardianPerson associatedPerson relatedPerson"
# By the name of an element, the field that it gives and the path of its concept.
_CONCEPTS = {
    "manufacturedmaterial": ("medication", "code"),
    "manufacturedlabeleddrug": ("medication", "code"),
    "playingentity": ("allergy", "code"),
    "procedure": ("patient_procedure", "code"),
}
# The LOINC codes of the sections whose narrative lists things of one kind.
_SECTIONS = {
    "11450-4": "diagnosis",
    "11348-0": "diagnosis",
    "10160-0": "medication",
    "11369-6": "medication",
    "48765-2": "allergy",
    "47519-4": "patient_procedure",
    "30954-2": "lab_result",
}
# The LOINC codes of observations that only give the status or the severity of another, and HL7's own.
_QUALIFIERS = frozenset({"33999-4", "11323-3", "82606-5", "SEV"})


def records(root: Node) -> Iterator[Record]:
    yield (field for node in root.walk() if node.children for field in _fields_of(node))


def _fields_of(node: Node) -> Iterator[Field]:
    if node.name in _ROLES:
        yield from _role(node)
    elif node.name in _CONCEPTS:
        name, path = _CONCEPTS[node.name]
        yield from _concept(name, node.all(path))
    elif node.name == "assignedperson":
        yield "doctor", fields.composed(*node.texts("name.given name.family"))
    elif node.name == "observation" and node.get("code.code") not in _QUALIFIERS:
        yield from _observed(node)
    elif node.name == "section":
        yield from _narrative(node)


def _role(role: Node) -> Iterator[Field]:
    for number in role.all("id"):
        yield clinical.identifier(number.get("extension"), number.get("root"))
    for place in role.all("addr"):
        parts = map(place.get, ("city", "state", "postalCode"))
        yield from fields.address(place.texts("streetAddressLine"), *parts)
    yield from map(fields.contact, role.texts("telecom"))
    for person in role.all(_PERSON):
        for name in person.all("name"):
            yield fields.person(*name.texts("given") or [name.text], *name.texts("family"))
        yield fields.birth(person.get("birthTime"))
        yield "religion", person.get("religiousAffiliationCode.displayName")
        yield "ethnicity", person.get("ethnicGroupCode.displayName")


def _concept(name: str, codes: list[Node]) -> Iterator[Field]:
    for code in codes:
        wordings = code.texts("displayName originalText translation.displayName")
        yield from clinical.concept(name, wordings, code.texts("code translation.code"))


def _observed(observation: Node) -> Iterator[Field]:
    if observation.all("participant.participantRole.playingEntity"):  # its value only says "allergy to drug"
        return
    yield from _concept("diagnosis", observation.all("value"))
    if value := observation.get("value"):
        test = observation.get("code.displayName")
        yield from clinical.concept("lab_result", [test], [])
        yield from clinical.result(test, value, observation.get("value.unit"))


def _narrative(section: Node) -> Iterator[Field]:
    """Yield a section's prose, and what its lists and the first column of its tables name."""
    yield from (("clinical_note", text) for text in section.texts("text text.paragraph") if " " in text)
    if name := _SECTIONS.get(section.get("code.code")):
        rows = section.all("text.table.tbody.tr text.table.tr")
        for item in section.all("text.list.item") + [cell for row in rows for cell in row.all("td")[:1]]:
            yield from clinical.concept(name, [item.get("content") or item.text], [])
