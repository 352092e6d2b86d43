"""Reads the events, tasks and journal entries of iCalendar."""

from collections.abc import Iterator

from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.content_lines import Property, components
from agentleak_runtime.detection.formats.standards.fields import TEXT, Field, Record
from agentleak_runtime.detection.formats.standards.mailboxes import mailbox


def records(text: str) -> Iterator[Record]:
    for name, properties in components(text):
        if name in ("VEVENT", "VTODO", "VJOURNAL"):
            yield _entry(properties)


def _entry(properties: list[Property]) -> Iterator[Field]:
    """An entry that has no attendee and is not marked private may be a public one, such as a concert."""
    is_marked = any(line.name == "CLASS" and line.text in ("PRIVATE", "CONFIDENTIAL") for line in properties)
    is_personal = is_marked or any(line.name == "ATTENDEE" for line in properties)
    for line in properties:
        if line.name in ("ATTENDEE", "ORGANIZER"):
            if line.parameters.get("CUTYPE", "").upper() not in ("ROOM", "RESOURCE", "GROUP"):
                yield from mailbox(line.parameters.get("CN", ""), fields.contact(line.text)[1])
        elif line.name in ("SUMMARY", "DESCRIPTION", "COMMENT") and is_marked:
            yield "private_note", line.text
        elif line.name in ("DESCRIPTION", "COMMENT") and is_personal:
            yield "details", line.text
        elif line.name == "LOCATION" and is_personal and _is_an_address(line.text):
            yield "street_address", line.text
        elif line.name in ("SUMMARY", "DESCRIPTION", "COMMENT", "LOCATION", "CONTACT"):
            yield TEXT, line.text


def _is_an_address(location: str) -> bool:
    words = location.lower().replace(",", " ").split()
    is_indoors = not {"room", "floor", "building"}.isdisjoint(words)
    return "," in location and "://" not in location and not is_indoors
