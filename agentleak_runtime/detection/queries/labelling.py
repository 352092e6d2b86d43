"""Puts the cells of a result under the columns of the queries that it may answer."""

from collections.abc import Iterator

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.learn.fields import PEOPLE, understand
from agentleak_runtime.detection.queries.columns import Column, Stored, fitted
from agentleak_runtime.detection.queries.rows import Row, Table, records_in, tables_in

Record = list[tuple[Column, str]]
"""The cells of one row, each with its column."""


def records_of(
    queries: dict[str, list[Column]], result: list[Leaf], *, may_be_prose: bool
) -> dict[str, list[Record]]:
    """Return the result's rows as each of the statements would have them, if its width fits."""
    if not queries:
        return {}
    headed = [] if may_be_prose else records_in(result)
    found = {statement: list(_by_heading(columns, headed)) for statement, columns in queries.items()}
    if not any(found.values()):
        for tables in tables_in(result, may_be_prose=may_be_prose):
            found = {
                statement: [record for table in tables for record in _by_position(columns, table)]
                for statement, columns in queries.items()
            }
            if any(found.values()):
                break
    return {statement: records for statement, records in found.items() if records}


def fields_of(records: list[Record]) -> list[Leaf]:
    """Return each cell once for each of its column's labels."""
    return [
        Leaf(text, (number, *_steps(label)))
        for number, record in enumerate(records)
        for column, text in record
        for label in column.labels
    ]


def _by_heading(columns: list[Column], records: list[dict[str, str]]) -> Iterator[Record]:
    """Yield the records whose keys are the query's headings, and not those that only wrap the rows."""
    by_heading = {column.heading.lower(): column for column in columns}
    for record in records:
        known = [(by_heading[key], text) for key, text in record.items() if key in by_heading]
        if known and (len(known) == len(record) or ("" in by_heading and len(record) <= len(columns))):
            yield known


def _by_position(columns: list[Column], table: Table) -> Iterator[Record]:
    if table.is_one_list and table.may_be_wider and table.width % len(columns) == 0:
        table = _wrapped(table.rows[0], len(columns))
    width = max(table.width, len(columns)) if table.may_be_wider else table.width
    if (placed := fitted(columns, width)) is None:
        return
    for row in table.rows:
        record = [(placed[at], text) for at, text in row.items()]
        as_headings = [text.lower() == column.heading.lower() for column, text in record if column.heading]
        if not (as_headings and all(as_headings)):
            yield record


def _wrapped(cells: Row, width: int) -> Table:
    """Divide a run of cells into rows. MCP's Python SDK makes a block of each cell in a list of tuples."""
    rows: dict[int, Row] = {}
    for at, text in cells.items():
        rows.setdefault(at // width, {})[at % width] = text
    return Table(width, list(rows.values()))


def _steps(label: Stored) -> tuple[str, ...]:
    """Return a label's path. A table of people explains `name`, but a `title` in it is not a person."""
    is_of_people = not PEOPLE.isdisjoint(understand(label.table).english[-1:])
    if not label.table or (is_of_people and understand(label.name).english != ("name",)):
        return (label.name,)
    return label
