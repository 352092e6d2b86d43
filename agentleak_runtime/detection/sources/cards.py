"""Splits a vCard or an iCalendar file into its properties. Each card or event is a record."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.sources.labels import ENTRY
from agentleak_runtime.detection.sources.lines import Part

START = lazy_regex(r"(?i)\s*+BEGIN:V(?:CARD|CALENDAR|EVENT|TODO)\b")
_FOLD = lazy_regex(r"\n[ \t]")
_PROPERTY = lazy_regex(r'(?:\w++\.)?([\w-]++)((?:;(?:"[^"]*+"|[^":])*+)?):(?:tel:)?')
_LABELS = {"fn": "name", "adr": "address", "bday": "birthday"}


def parts_of(text: str) -> Iterator[Part]:
    records: list[int] = []
    for number, line in enumerate(_FOLD.sub("", text.lstrip()).split("\n")):
        found = _PROPERTY.match(line)
        name = found[1].lower() if found else ""
        if name == "begin":
            records.append(number)
        elif name == "end":
            del records[-1:]
        elif found and records:
            yield Part((records[-1], "parameters"), found[2], is_field=False)
            yield Part((records[-1], _LABELS.get(name, name)), line[found.end() :], is_field=True)
        else:
            yield Part((number, ENTRY), line, is_field=False)
