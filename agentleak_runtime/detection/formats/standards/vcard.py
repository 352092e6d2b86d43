"""Reads contacts in vCard 2.1, 3.0 and 4.0, and in jCard, which is its form in JSON."""

from collections.abc import Iterator

from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.content_lines import Property, components
from agentleak_runtime.detection.formats.standards.fields import Field, Record
from agentleak_runtime.detection.formats.standards.trees import Node

_NAMES = {
    "FN": "full_name",
    "NICKNAME": "nickname",
    "BDAY": "date_of_birth",
    "BIRTHPLACE": "birthplace",
    "ANNIVERSARY": "anniversary_date",
    "LABEL": "street_address",
    "NOTE": "note",
    "X-MAIDENNAME": "maiden_name",
    "X-SPOUSE": "spouse",
    "X-ABRELATEDNAMES": "contact_name",
}


def records(text: str) -> Iterator[Record]:
    return (_card(properties) for name, properties in components(text) if name == "VCARD")


def json_records(root: Node) -> Iterator[Record]:
    """Read each ["vcard", [[name, parameters, type, value], ...]]."""
    for node in root.walk():
        if len(card := node.items()) > 1 and card[0].text == "vcard":
            rows = [row for item in card[1].items() if len(row := item.items()) > 2]
            yield _card([Property(row[0].text.upper(), {}, _json_parts(row[-1])) for row in rows])


def _json_parts(value: Node) -> list[str]:
    return [fields.joined(*(node.text for node in part.walk())) for part in value.items() or [value]]


def _card(properties: list[Property]) -> Iterator[Field]:
    texts = {line.name: line.text.strip().lower() for line in properties}
    is_named_as_its_firm = "ORG" in texts and texts["ORG"] == texts.get("FN")
    if (
        texts.get("KIND") in ("org", "location")
        or texts.get("X-ABSHOWAS") == "company"
        or is_named_as_its_firm
    ):
        return
    for line in properties:
        if line.name == "N":
            yield fields.person(*line.part(1).split(","), *line.part(2).split(","), line.part(0))
        elif line.name == "ADR":  # a post box, a flat, the street, the city, the region and the postcode
            street = [*line.part(2).splitlines(), line.part(1), line.part(0)]
            yield from fields.address(street, line.part(3), line.part(4), line.part(5))
            yield "street_address", line.parameters.get("LABEL", "").replace("\\n", "\n")
        elif line.name in ("TEL", "EMAIL"):
            yield fields.contact(line.text)
        elif line.name in _NAMES:
            yield _NAMES[line.name], line.text
