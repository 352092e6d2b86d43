"""Splits a text of labelled lines, such as YAML or a printed record, into its fields and its prose.

Prose can imitate a field. So once prose has begun, it runs on until the next record starts. The next entry
of a list starts a new stretch of prose.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.sources import entries, rows
from agentleak_runtime.detection.sources.labels import ENTRY, is_free_text, is_long_text

_BULLETS = lazy_regex(r"[ \t]*+((?:[-*•] ++|\d{1,4}[.)] ++)*+)")
_NAME = r"[\w#][\w#@.+/()'-]{0,80}+(?: [\w#/()'-]{1,30}+){0,3}"
_LABEL = lazy_regex(rf"""[*"']{{0,2}}({_NAME})[*"]{{0,2}}(?::\**(?:[ \t]+|$)| ?= ?)""")
_POSSESSIVE_LABEL = lazy_regex(r"((?:[A-Z][\w.-]{0,30}+ ?){1,4}['’]s (?:e-?mail|phone)(?: \w++)?) is ")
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
    cells: rows.Cells
    """If it looks like a row."""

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
    is_row: bool = False

    def goes_on_with(self, line: _Line) -> bool:
        """Whether the line is indented under this value, and is no field of its own."""
        first = self.first
        if not first.value or line.indent <= (first.column if first.label else first.indent):
            return False
        if first.is_plain and line.cells:
            return False
        return line.is_plain or first.value.startswith(_OPENS_A_SCALAR) or is_long_text(first.label)

    def parts(self) -> Iterator[Part]:
        label, text = self.first.label, "\n".join(self.texts)
        if "@" in label:  # as in a mapping from addresses to permissions
            yield Part(self.path[:-1], label, is_field=True)
        if self.is_row:
            yield from (Part((*self.path, name), cell, is_field=True) for name, cell in self.first.cells)
            yield Part((*self.path, ENTRY), "\n".join(self.texts[1:]), is_field=False)
        elif self.is_prose or len(self.texts) > 1 or text.startswith(_OPENS_A_SCALAR) or not label:
            yield Part(self.path, text, is_field=not self.is_prose)
        else:
            yield from _pairs_in_a_line(self.path, text)


def parts_of(text: str) -> Iterator[Part]:
    """Yield the fields and the prose of a text, in order."""
    texts = text.split("\n")
    lines = [_read(number, line) for number, line in enumerate(texts) if not _RULE.fullmatch(line)]
    reader = _Reader(entries.starts_among(texts))
    for position, line in enumerate(lines):
        reader.read(line, following=lines[position + 1 : position + 2])
    for part in reader.parts:
        if reader.is_a_list and part.is_prose and not part.first.label:
            part.path = (*part.path, ENTRY)
        yield from part.parts()


class _Reader:
    """Gives each line to the part before it, or starts a new part."""

    def __init__(self, entry_starts: set[int]) -> None:
        self.parts: list[_Open] = []
        self.is_a_list = bool(entry_starts)
        self._entry_starts = entry_starts
        self._nesting = _Nesting()
        self._next_number = 0
        self._has_rows = False
        self._has_sentences = False
        """Whether prose came, or was announced, before any row. What then looks like a row is none."""

    def read(self, line: _Line, following: list[_Line]) -> None:
        last = self.parts[-1] if self.parts else None
        follows_a_gap, self._next_number = line.number > self._next_number, line.number + 1
        if last and last.goes_on_with(line):
            last.texts.append(line.text)
        elif not (last and self._is_prose_after(last, line)):
            if follows_a_gap:  # a blank line or a rule
                self._nesting.end_the_record()
            self.parts.append(self._start(line, following))
        elif line.number in self._entry_starts or self._nesting.starts_like_this_record(line):
            self.is_a_list = True
            self.parts.append(_Open((line.number,), line._replace(label=""), [line.text], is_prose=True))
        else:
            last.texts.append(line.text)
            last.is_prose = True

    def _is_prose_after(self, last: _Open, line: _Line) -> bool:
        if not last.is_prose:
            return line.is_plain and is_long_text(last.first.label)
        is_the_next_row = self._has_rows and bool(line.cells) and line.number in self._entry_starts
        return not (is_the_next_row or self._nesting.starts_a_record(line))

    def _start(self, line: _Line, following: list[_Line]) -> _Open:
        is_row = bool(line.cells) and not self._has_sentences
        self._has_rows |= is_row
        self._has_sentences |= not (self._has_rows or line.label) and rows.announces_prose(line.value)
        if not line.is_plain:
            return _Open(self._nesting.path_of(line), line, [line.value], is_row=is_row)
        self._nesting.end_the_record()
        is_prose = not (is_row or _is_title(line, following))
        return _Open((line.number,), line, [line.text], is_prose=is_prose, is_row=is_row)


class _Nesting:
    """Turns the indentation of lines into paths. A record is named by the number of its first line."""

    def __init__(self) -> None:
        self._outer: list[tuple[float, str | int]] = []
        self._first: _Line | None = None
        """The first line that had a label."""
        self._opening: _Line | None = None
        """The first line of the present record."""
        self._paths: set[Path] = set()
        """Those of the present record's lines."""

    def starts_a_record(self, line: _Line) -> bool:
        """Whether the line has the same label, at the same place, as the one that began the first record."""
        return _have_the_same_label(line, self._first)

    def starts_like_this_record(self, line: _Line) -> bool:
        return _have_the_same_label(line, self._opening)

    def end_the_record(self) -> None:
        self._paths.clear()

    def path_of(self, line: _Line) -> Path:
        if line.is_item:  # YAML lets the items of a list stand in the same column as its name
            self._enter(line.indent + 0.5, line.number)
        if line.label:
            self._enter(line.column, line.label)
        path = tuple(step for _, step in self._outer[:32])
        if self._opening is None or not self._paths or path in self._paths or self.starts_a_record(line):
            self._opening = line
            self._paths.clear()
        if self._first is None and line.label:
            self._first = line
        self._paths.add(path)
        return (self._opening.number, *path)

    def _enter(self, depth: float, step: str | int) -> None:
        while self._outer and self._outer[-1][0] >= depth:
            self._outer.pop()
        self._outer.append((depth, step))


def _have_the_same_label(line: _Line, other: _Line | None) -> bool:
    return bool(other and line.label and (line.label, line.column) == (other.label, other.column))


def _read(number: int, text: str) -> _Line:
    bullets = _BULLETS.match(text)
    indent, column = bullets.span(1) if bullets else (0, 0)
    if label := _LABEL.match(text, column) or _POSSESSIVE_LABEL.match(text, column):
        return _Line(number, text, indent, column, label[1].strip("'"), text[label.end() :].strip(), [])
    value = text[column:].strip()
    return _Line(number, text, indent, column, "", value, rows.cells_of(value))


def _is_title(line: _Line, following: list[_Line]) -> bool:
    is_short = len(line.value.split()) <= _MOST_WORDS_IN_A_TITLE
    return (
        is_short
        and all(each.cells or not each.is_plain for each in following)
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
