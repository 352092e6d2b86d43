"""What each reader of a format gives: rows of cells, as spans of the text."""

from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.normalize.layers import Span

# A line that is drawn between rows. psql numbers each record of its expanded display in one.
RULE = lazy_regex(r"[ \t|:+]*+(?:-\[ RECORD \d++ \]|[-=]{2}|-[:|]|- *+\|)[-=+|: \t]*+(?=\n|\Z)")


class Line(NamedTuple):
    """A row of a table. It may take up several lines of the text."""

    start: int
    end: int
    cells: list[Span]


class Block(NamedTuple):
    """Rows that follow each other in one format. They may hold no table, or several."""

    lines: list[Line]
    is_marked: bool = False
    """Tags or rules show that this is a table."""
    goes_on: bool = False
    """The next block has further columns of the same rows."""


def line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def trimmed(text: str, start: int, end: int) -> Span:
    """Return the span without the white space around it."""
    cell = text[start:end].rstrip()
    end = start + len(cell)
    return end - len(cell.lstrip()), end
