"""Splits the lines that vCard and iCalendar share: `group.NAME;PARAMETER=x:value`.

`vobject` and `icalendar` need a whole document with nothing around it, and quote a bad line in their errors.
"""

from collections.abc import Iterator
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards import fields, lines

_BEGIN = lazy_regex(r"(?i)BEGIN:V")
_LINE = lazy_regex(r'(?:[\w-]++\.)?([\w-]++)((?:;(?:[^:;"\n]|"[^"\n]*+")*+)*+):(.*)')
_PARAMETER = lazy_regex(r';([\w-]++)=(?:"([^"]*+)"|([^;]*+))')
# In vCard 2.1, a quoted-printable value goes on in the next line after an equals sign.
_QUOTED_PRINTABLE = lazy_regex(r"(?im)^[^:\n]{0,200}QUOTED-PRINTABLE(?:.*=\n)++")
_PART = lazy_regex(r"((?:[^;\\]|\\.?)*+);?")
_ESCAPE = lazy_regex(r"\\(.)")


class Property(NamedTuple):
    name: str
    """In upper case, as the names of the parameters are."""
    parameters: dict[str, str]
    parts: list[str]
    """The value, split at its semicolons."""

    @property
    def text(self) -> str:
        return ";".join(self.parts).rstrip(";")

    def part(self, index: int) -> str:
        return self.parts[index] if index < len(self.parts) else ""


def components(text: str) -> Iterator[tuple[str, list[Property]]]:
    """Yield the name and the properties of each component, also of one that is cut off."""
    text = lines.starting_at(_BEGIN, text)
    text = _QUOTED_PRINTABLE.sub(lambda value: value[0].replace("=\n", ""), text)
    opened: list[tuple[str, list[Property]]] = []
    for line in lines.unfolded(text).split("\n"):
        if not (match := _LINE.match(line)):
            continue
        name = match[1].upper()
        if name == "BEGIN":
            opened.append((match[3].strip().upper(), []))
        elif opened and name == "END":
            yield opened.pop()
        elif opened:
            opened[-1][1].append(_property(name, match[2], match[3]))
    yield from opened


def _property(name: str, written_parameters: str, value: str) -> Property:
    parameters = {key.upper(): quoted or bare for key, quoted, bare in _PARAMETER.findall(written_parameters)}
    if "QUOTED-PRINTABLE" in written_parameters.upper():
        value = fields.as_text(fields.from_quoted_printable(value), parameters.get("CHARSET", ""))
    parts = [_ESCAPE.sub(lambda m: "\n" if m[1] in "nN" else m[1], part) for part in _PART.findall(value)]
    return Property(name, parameters, parts)
