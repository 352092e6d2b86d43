"""Reads the patient in a DICOM header, as DCMTK and pydicom print one."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.fields import Field, Record

_ELEMENT = lazy_regex(r"\((\w{4}), ?(\w{4})\)[^\n\[]{0,60}?[A-Z]{2}(?: \[([^\]\n]*+)\]|: ['\"](.*)['\"])")
_NAMES = {
    "00100020": "mrn",
    "00100030": "date_of_birth",
    "00101040": "street_address",
    "00102154": "phone",
    "001021b0": "medical_history",
    "00081080": "diagnosis",
    "00080050": "accession_id",
}
_PATIENT_NAME = "00100010"


def records(text: str) -> Iterator[Record]:
    elements = _ELEMENT.findall(text)
    yield [
        field for group, number, *values in elements for field in _fields_of(group + number, "".join(values))
    ]


def _fields_of(tag: str, value: str) -> Iterator[Field]:
    if tag == _PATIENT_NAME:
        family, *given = value.partition("=")[0].split("^")
        yield fields.person(*given[:2], family)
    elif name := _NAMES.get(tag.lower()):
        yield name, value
