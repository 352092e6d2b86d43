"""What a query says about the columns of its result."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

MOST_COLUMNS = 500

Schemas = Mapping[str, Sequence[str]]
"""The names of each table's columns in order, by the `table_name` of the table."""


class Stored(NamedTuple):
    """A column of a table in the database."""

    table: str
    name: str


class Column(NamedTuple):
    """A column of a result."""

    heading: str
    """Its alias, or else its own name. It is empty for an expression with no alias."""
    labels: tuple[Stored, ...]
    """The columns that its values come from, and its aliases. A count or an average has none."""


def unknown_columns(table: str) -> Column:
    """Return what stands for all the columns of a table whose schema has not been seen."""
    return Column("*", (Stored(table, "*"),))


def table_name(written: str) -> str:
    """Return a table's name without its schema and its quotes, in lower case."""
    return written.rpartition(".")[2].strip("\"'`[] ").lower()


def fitted(columns: list[Column], width: int) -> list[Column] | None:
    """Return a column for each cell of a row that is so wide, or None if the query gives no such row."""
    gaps = [at for at, column in enumerate(columns) if column.heading == "*"]
    if not gaps:
        return columns if len(columns) == width else None
    if width < len(columns):
        return None
    before, after = columns[: gaps[0]], columns[gaps[-1] + 1 :]
    return [*before, *[Column("", ())] * (width - len(before) - len(after)), *after]
