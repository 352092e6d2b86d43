"""Labelled values, lists and tables that reach the last line of a text that is still arriving."""

from collections.abc import Iterator
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats import cells, tables
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.fields import understand
from agentleak_runtime.detection.learn.records import OwnFields
from agentleak_runtime.detection.reading import Reading

LONGEST_LINE = 1000
_LONGEST_LABEL = 80
# Whether these are values at all depends on the whole sentence. Other types end with their shape.
_WORDY_TYPES = shapes.HOLDER_TYPES | {"address"}
_LINES_UNDER_A_LABEL = lazy_regex(
    r"[ \t*_]*+(?:(?:\r?\n[ \t]*+){1,2}+[-*] [^\n:=]{1,200}+(?=\n))*+"
    r"(?:\r?\n[ \t]*+){1,2}+([^\n:=]{0,204}+)\Z"
)
_BLOCK_HEADER = lazy_regex(r" ++[|>][+-]?\d?[ \t]*+\r?\n")
_NOTHING_MORE = lazy_regex(r"\s*+\Z")


class OpenRecord(NamedTuple):
    """A record that more text may extend. Its offsets are in the first layer."""

    top: int
    """Where its label or its headings are."""
    hold_from: int
    """Where the text starts that cannot be released yet."""


def open_records(reading: Reading, own_fields: OwnFields) -> Iterator[OpenRecord]:
    text, cued = reading.layers[0].text, reading.cued
    line = text.rfind("\n") + 1
    for at in cued.separators:  # a value on the same line as its label, or in a block under it
        is_in_the_last_line = at >= max(line, len(text) - LONGEST_LINE)
        if (is_in_the_last_line and _is_open(text, at, own_fields)) or _is_an_open_block(text, at):
            yield OpenRecord(max(0, at - _LONGEST_LABEL), at)
    # A value on the line under its label, or a list there.
    at = max((at for at in cued.separators if at < line), default=0)
    if at and (lines := _LINES_UNDER_A_LABEL.match(text, at + 1)):
        is_first = not text[at + 1 : lines.start(1)].strip(" \t\r\n*_")
        if is_first or lines[1][:2] in ("", "-", "*", "- ", "* "):
            hold_from = lines.start(1) if _is_wordy(text, at, own_fields) else len(text)
            yield OpenRecord(max(0, at - _LONGEST_LABEL), hold_from)
    if (cued.may_have_table or cued.separators) and (top := tables.unfinished(text)) is not None:
        yield OpenRecord(top, line if len(text) - line < LONGEST_LINE else len(text))


def _is_open(text: str, separator: int, own_fields: OwnFields) -> bool:
    """Whether more text could still change the value after this separator."""
    if not (values := list(cells.pair_at(text, separator))):
        return text[separator] in ">|"
    if values[-1].exact or values[-1].end < len(text):
        return False
    value = text[values[-1].start :]
    if value.startswith(('"', "'", "`")):
        return True
    return _is_wordy(text, separator, own_fields) and shapes.sentence_end(value) == len(value)


def _is_an_open_block(text: str, separator: int) -> bool:
    """Whether a YAML block scalar follows this separator, and no line has ended it yet."""
    header = _BLOCK_HEADER.match(text, separator + 1)
    if not header or len(text) - header.end() > cells.LONGEST_BLOCK:
        return False
    end = max([header.end(), *(cell.end for cell in cells.pair_at(text, separator))])
    return _NOTHING_MORE.match(text, end) is not None


def _is_wordy(text: str, separator: int, own_fields: OwnFields) -> bool:
    """Whether the label before this separator may stand for a value of several words."""
    labelled = cells.label_at(text, separator)
    kinds = understand(labelled[0]).kinds if labelled else ()
    return any(kind.data_type in _WORDY_TYPES for kind in kinds) or bool(own_fields and not kinds)
