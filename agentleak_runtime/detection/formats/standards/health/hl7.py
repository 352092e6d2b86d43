"""Reads HL7 version 2 messages.

A message is only split at its separators. The `hl7` package does no more than that, but it needs the
header first, and it logs the segments that it cannot place.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.pieces import made_of
from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.fields import Field, Record
from agentleak_runtime.detection.formats.standards.health import clinical

# A segment starts a line. It may also follow other words, or a line end that has become a space.
_SEGMENT = lazy_regex(r"(?<![^\s\"'`>:=])(?:MSH([^\w\s]{5})|[A-Z][A-Z][A-Z\d](?=[^\w\s]))")
_SUBCOMPONENT = "\x1f"
_ESCAPE = lazy_regex(r"\\([FSRET]|X(?:[0-9A-Fa-f]{2})++|\.br|\.sp|[HN])\\")


class _Components(list[str]):
    def at(self, number: int) -> str:
        """Return a component by its number in the standard, which counts from 1."""
        return self[number - 1].replace(_SUBCOMPONENT, "&") if number <= len(self) else ""

    def first(self) -> str:
        """Return the first component's first part. Elsewhere, senders often leave a plain `&` unescaped."""
        return self[0].partition(_SUBCOMPONENT)[0]


@dataclass(frozen=True, slots=True)
class _Separators:
    """In the order in which a message's header gives them."""

    field: str = "|"
    component: str = "^"
    repetition: str = "~"
    escape: str = "\\"
    subcomponent: str = "&"

    def split(self, field: str) -> list[_Components]:
        """Return each repetition of a field. Two quotation marks stand for no value."""
        return [
            _Components(self._unescaped(part) for part in repetition.split(self.component))
            for repetition in field.replace(self.subcomponent, _SUBCOMPONENT).split(self.repetition)
            if repetition not in ("", '""')
        ]

    def _unescaped(self, text: str) -> str:
        return _ESCAPE.sub(self._character, text.replace(self.escape, "\\")) if self.escape in text else text

    def _character(self, escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] == "X":
            return fields.as_text(bytes.fromhex(code[1:]))
        signs = (self.field, self.component, self.repetition, self.escape, self.subcomponent, "", "")
        return dict(zip("FSRETHN", signs, strict=True)).get(code, "\n")


_Reader = Callable[[_Components], Record]


def _name(name: _Components) -> Record:
    return [fields.person(name.at(2), name.at(3), name.first())]


def _doctor(doctor: _Components) -> Record:
    return [("doctor", fields.composed(doctor.at(3), doctor.at(2)))]


def _address(place: _Components) -> Record:
    return fields.address([place.first(), place.at(2)], place.at(3), place.at(4), place.at(5))


def _telecom(point: _Components) -> Record:
    country = f"+{point.at(5).lstrip('+')}" if point.at(5) else ""
    local = point.at(6), point.at(7)
    numbers = (point.at(1), point.at(4), made_of(fields.joined(country, *local), local), point.at(12))
    return map(fields.contact, numbers)


def _identifier(number: _Components) -> Record:
    return [clinical.identifier(number.at(1), number.at(5))]


def _birth(time: _Components) -> Record:
    return [fields.birth(time.at(1))]


def _plain(name: str) -> _Reader:
    return lambda value: [(name, value.at(1))]


def _coded(name: str) -> _Reader:
    """Read a code, its text, and their alternates. Some senders put the text in the code's place."""

    def read(value: _Components) -> Record:
        is_only_text = len(value) == 1 and len(value.at(1)) > 3
        wordings = [value.at(1)] if is_only_text else [value.at(2), value.at(5), value.at(9)]
        return clinical.concept(name, wordings, [value.at(1), value.at(4)])

    return read


_SSN, _POLICY, _ACCOUNT = _plain("ssn"), _plain("insurance_id"), _plain("patient_number")
_DIAGNOSIS, _DRUG, _TEST = _coded("diagnosis"), _coded("medication"), _coded("lab_result")
# For each segment, the readers of its fields by their numbers.
_SEGMENTS: dict[str, dict[int, _Reader]] = {
    "PID": {
        **dict.fromkeys((2, 3, 4), _identifier),
        **dict.fromkeys((5, 6, 9), _name),
        **dict.fromkeys((13, 14, 40), _telecom),
        7: _birth,
        11: _address,
        17: _coded("religion"),
        18: _ACCOUNT,
        19: _SSN,
        20: _plain("drivers_license"),
        23: _plain("birthplace"),
    },
    "MRG": {1: _identifier, 7: _name},
    "NK1": {2: _name, 4: _address, 5: _telecom, 6: _telecom, 16: _birth, 30: _name, 31: _telecom, 37: _SSN},
    "GT1": {2: _identifier, 3: _name, 4: _name, 5: _address, 6: _telecom, 7: _telecom, 8: _birth, 12: _SSN},
    "IN1": {16: _name, 18: _birth, 19: _address, 36: _POLICY, 49: _POLICY},
    "IN2": {2: _SSN, 6: _POLICY, 8: _POLICY},
    "PV1": {7: _doctor, 8: _doctor, 9: _doctor, 17: _doctor, 19: _plain("visit_id")},
    "PV2": {3: _DIAGNOSIS},
    "DG1": {3: _DIAGNOSIS, 4: _plain("diagnosis")},
    "PRB": {3: _DIAGNOSIS},
    "PR1": {3: _coded("patient_procedure"), 4: _plain("patient_procedure")},
    "AL1": {3: _coded("allergy"), 5: _coded("allergy")},
    "IAM": {3: _coded("allergy"), 5: _coded("allergy")},
    "OBR": {4: _TEST, 13: _plain("clinical_note"), 16: _doctor, 31: _DIAGNOSIS},
    "OBX": {3: _TEST},
    "NTE": {3: _plain("clinical_note")},
    "SCH": {7: _coded("reason_for_visit")},
    "RXA": {5: _DRUG},
    "RXC": {2: _DRUG},
    "RXD": {2: _DRUG},
    "RXE": {2: _DRUG},
    "RXG": {4: _DRUG},
    "RXO": {1: _DRUG},
}


def records(text: str) -> Iterator[Record]:
    separators = _Separators()
    record: list[Field] = []
    for line in text.split("\n"):
        starts = []
        for match in _SEGMENT.finditer(line):
            if match[1] and len(set(match[1])) == len(match[1]):
                separators = _Separators(*match[1])
            elif line.startswith(separators.field, match.end()) and match[0] in _SEGMENTS:
                starts.append(match.start())
        for start, end in zip(starts, [*starts[1:], len(line)], strict=False):
            record += _segment(line[start:end].rstrip().split(separators.field), separators)
    yield record


def _segment(values: list[str], separators: _Separators) -> Iterator[Field]:
    if len(values) < 3 or (values[0] == "PID" and values[1].isalpha()):  # the heading of a list of processes
        return
    for number, read in _SEGMENTS[values[0]].items():
        if number < len(values):
            for repetition in separators.split(values[number]):
                yield from read(repetition)
    if values[0] == "OBX" and len(values) > 5:
        tests, units = separators.split(values[3]), separators.split("".join(values[6:7]))
        test, unit = tests[0].at(2) if tests else "", units[0].at(1) if units else ""
        for value in separators.split(values[5]):
            yield from _observed(values[2], test[:200], value, unit[:40])


def _observed(value_type: str, test: str, value: _Components, unit: str) -> Record:
    if value_type == "ED":
        return fields.body(fields.as_text(fields.from_base64(value.at(5))))
    if value_type in ("TX", "FT") and value.at(1).count(" ") > 2:
        return [("clinical_note", value.at(1))]
    return clinical.result(test, value.at(2) or value.at(1), unit)
