"""The codes and fields that HL7's standards share."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards.fields import Field, joined

# By the code of an identifier's type (HL7 table 0203), or by the end of the URI or OID of its system.
_IDENTIFIERS = {
    "ssn": ("SS", "SB", "us-ssn", "2.16.840.1.113883.4.1"),
    "drivers_license": ("DL",),
    "passport_number": ("PPN",),
    "tax_id": ("TAX",),
    "national_id": ("NI", "CZ"),
}
_UUID = lazy_regex(r"(?i)(?:urn:uuid:)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# SNOMED CT ends a concept's full name with its class.
_SEMANTIC_TAG = lazy_regex(
    r" \((?:disorder|finding|procedure|situation|substance|product|organism|regime/therapy)\)$"
)
_ESSENCES = {
    # RxNorm puts a drug between its duration or volume and its strength: "24 HR Metformin 500 MG Tablet".
    "medication": lazy_regex(r"(?:[\d.]++ [A-Z]++ )?([^\d]{4,}) \d"),
    # LOINC starts with what is measured: "Hepatitis B virus surface Ag [Presence] in Serum".
    "lab_result": lazy_regex(r"(?i)(.{3,80}?) (?:\[|(?:in|vir(?:us|al)|a[bg]|anti(?:body|gen)|[rd]na)\b)"),
}
_ABSENT = lazy_regex(r"(?i)no (?:known|current|active)\b|nk[dfe]?a$|not on file")


def identifier(value: str, *kinds: str) -> Field:
    """Return a person's identifier under the name that the code of its type or its system gives it."""
    endings = {kind.rpartition("/")[2].removeprefix("urn:oid:") for kind in kinds}
    for name, codes in _IDENTIFIERS.items():
        if endings.intersection(codes):
            return name, value
    return "patient_id" if _UUID.fullmatch(value) else "medical_record_number", value


def concept(name: str, wordings: list[str], codes: list[str]) -> Iterator[Field]:
    """Yield what a diagnosis, a drug or the like is called, and a code such as ICD's that gives it away."""
    for wording in wordings:
        if not _ABSENT.match(wording):
            yield name, _SEMANTIC_TAG.sub("", wording)
            if name in _ESSENCES and (essence := _ESSENCES[name].match(wording)):
                yield name, essence[1]
    for code in codes:
        if code[:1].isalpha() and code[1:3].isdigit():
            yield name, code


def result(test: str, value: str, unit: str = "") -> Iterator[Field]:
    """Yield a test's result. A value such as "negative" or "12" tells nothing without the test's name."""
    if value and test:
        yield "lab_result", f"{test}: {joined(value, unit)}"
    if unit and sum(map(str.isdigit, value)) > 1:
        yield "lab_result", joined(value, unit)
        yield "result", value
    elif value.count(" ") > 1:
        yield "lab_result", value
