"""Reads the people in ASC X12's health transactions: claims, eligibility, enrolment and remittances."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.pieces import made_of
from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.fields import Field, Record

_SEGMENT = lazy_regex(r"(?<![\w*])(NM1|N3|N4|DMG|PER|REF|HI)\*([^~\n]*+)")
_A_PERSON = "1"  # the second element of NM1. An organisation has 2
_DIAGNOSES = ("ABK", "ABF", "ABJ", "BK", "BF")


def records(text: str) -> Iterator[Record]:
    """A name begins a party's segments. A diagnosis comes after them all."""
    is_a_person = False
    for segment, rest in _SEGMENT.findall(text):
        elements = [*rest.strip().split("*"), *[""] * 9]
        if segment == "NM1":
            is_a_person = elements[1] == _A_PERSON
        if segment == "HI":
            codes = (element.split(":") for element in elements)
            yield [
                ("icd_code", _with_its_point(code[1]))
                for code in codes
                if code[0] in _DIAGNOSES and len(code) > 1
            ]
        elif is_a_person:
            yield [fields.PERSONAL, *_fields_of(segment, elements)]


def _fields_of(segment: str, elements: list[str]) -> Iterator[Field]:
    if segment == "NM1":
        yield fields.person(elements[3], elements[4], elements[2])
        yield {"MI": "insurance_id", "34": "ssn"}.get(elements[7], "id"), elements[8]
    elif segment == "N3":
        yield "street_address", elements[0]
    elif segment == "N4":
        yield from (("city", elements[0]), ("postcode", elements[2]))
    elif segment == "DMG":
        yield fields.birth(elements[1])
    elif segment == "PER":
        yield from map(fields.contact, elements[3:8:2])
    elif elements[0] == "SY":
        yield "ssn", elements[1]


def _with_its_point(code: str) -> str:
    """X12 leaves out the point that stands after an ICD code's third character."""
    return made_of(fields.joined(code[:3], code[3:], by="."), [code])
