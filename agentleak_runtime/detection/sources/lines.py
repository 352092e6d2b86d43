"""Splits a text of labelled lines, such as YAML or a printed record, into its fields and its prose.

Prose can imitate a field. So once prose has begun, it runs on until the next record starts.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.sources.labels import is_free_text, is_long_text

_BULLETS = lazy_regex(r"[ \t]*+((?:[-*•] ++|\d{1,4}[.)] ++)*+)")
_NAME = r"[\w#][\w#@.+/()'-]{0,80}+(?: [\w#/()'-]{1,30}+){0,3}"
_LABEL = lazy_regex(
    rf"""(?:\[[\d :/APMTZ.-]{{4,30}}\] )?[*"']{{0,2}}({_NAME})[*"]{{0,2}}(?::\**(?: +|$)| ?= ?)"""
)
_NEXT_PAIR = lazy_regex(r"(?:[,;] ?| \| )(?=\w[\w -]{0,30}(?:: |=))| (?=\w{1,30}=)")
_RULE = lazy_regex(r"[\s=_*#~-]*+")
_OPENS_A_SCALAR = ("'", '"', "|", ">")
_MOST_WORDS_IN_A_TITLE = 8


class Part(NamedTuple):
    """A field of a text, or a stretch of its prose."""

    path: Path
    text: str
    is_field: bool


class _Line(NamedTuple):
    number: int
    text: str
    indent: int
    column: int
    """Where the line goes on after its bullets."""
    label: str
    value: str

    @property
    def is_item(self) -> bool:
        return self.column > self.indent

    @property
    def is_plain(self) -> bool:
        return not (self.label or self.is_item)


@dataclass(slots=True)
class _Open:
    """The part that is being read, to which further lines may belong."""

    path: Path
    first: _Line
    texts: list[str] = field(default_factory=list)
    is_prose: bool = False

    def goes_on_with(self, line: _Line) -> bool:
        """Whether the line is indented under this value, and is no field of its own."""
        first = self.first
        if not first.value or line.indent <= (first.column if first.label else first.indent):
            return False
        return line.is_plain or first.value.startswith(_OPENS_A_SCALAR) or is_long_text(first.label)

    def parts(self) -> Iterator[Part]:
        label, text = self.first.label, "\n".join(self.texts)
        if "@" in label:  # as in a mapping from addresses to permissions
            yield Part(self.path[:-1], label, is_field=True)
        if self.is_prose or len(self.texts) > 1 or text.startswith(_OPENS_A_SCALAR) or not label:
            yield Part(self.path, text, is_field=not self.is_prose)
        else:
            yield from _pairs_in_a_line(self.path, text)


def parts_of(text: str) -> Iterator[Part]:
    """Yield the fields and the prose of a text, in order."""
    lines = [
        _read(number, line) for number, line in enumerate(text.splitlines()) if not _RULE.fullmatch(line)
    ]
    nesting = _Nesting()
    part: _Open | None = None
    for position, line in enumerate(lines):
        if part and (part.goes_on_with(line) or (part.is_prose and not nesting.starts_a_record(line))):
            part.texts.append(line.text)
            continue
        if part and line.is_plain and is_long_text(part.first.label):
            part.texts.append(line.text)
            part.is_prose = True
            continue
        if part:
            yield from part.parts()
        if line.is_plain:
            is_title = _is_title(line, following=lines[position + 1 : position + 2])
            part = _Open((line.number,), line, [line.text], is_prose=not is_title)
        else:
            part = _Open(nesting.path_of(line), line, [line.value])
    if part:
        yield from part.parts()


class _Nesting:
    """Turns the indentation of lines into paths. A record that is one of several is named by a number."""

    def __init__(self) -> None:
        self._outer: list[tuple[float, str | int]] = []
        self._first: _Line | None = None
        self._record = 0

    def starts_a_record(self, line: _Line) -> bool:
        """Whether the line has the same label, at the same place, as the one that began the first record."""
        first = self._first
        return first is not None and (line.label, line.column) == (first.label, first.column)

    def path_of(self, line: _Line) -> Path:
        if self.starts_a_record(line):
            self._record = line.number
        elif self._first is None and line.label:
            self._first = line
        if line.is_item:  # YAML lets the items of a list stand in the same column as its name
            self._enter(line.indent + 0.5, line.number)
        if line.label:
            self._enter(line.column, line.label)
        return (self._record, *(step for _, step in self._outer[:32]))

    def _enter(self, depth: float, step: str | int) -> None:
        while self._outer and self._outer[-1][0] >= depth:
            self._outer.pop()
        self._outer.append((depth, step))


def _read(number: int, text: str) -> _Line:
    bullets = _BULLETS.match(text)
    indent, column = bullets.span(1) if bullets else (0, 0)
    if label := _LABEL.match(text, column):
        return _Line(number, text, indent, column, label[1].strip("'"), text[label.end() :].strip())
    return _Line(number, text, indent, column, "", text[column:].strip())


def _is_title(line: _Line, following: list[_Line]) -> bool:
    is_short = len(line.value.split()) <= _MOST_WORDS_IN_A_TITLE
    return (
        is_short
        and all(not each.is_plain for each in following)
        and (bool(following) or " " not in line.value)
    )


def _pairs_in_a_line(path: Path, text: str) -> Iterator[Part]:
    """Yield the first value of a line such as "name: Mara, email: mara@example.org", and each later one."""
    start = 0
    while not is_free_text(str(path[-1])) and (gap := _NEXT_PAIR.search(text, start)):
        if (label := _LABEL.match(text, gap.end())) is None:
            break
        yield Part(path, text[start : gap.start()], is_field=True)
        path, start = (*path[:-1], label[1]), label.end()
    yield Part(path, text[start:], is_field=True)
