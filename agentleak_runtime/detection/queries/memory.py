"""What a session remembers in order to name columns: the queries that await a result, and the schemas."""

from collections.abc import Iterable
from typing import Any

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.learn.fields import is_heading
from agentleak_runtime.detection.queries import pages
from agentleak_runtime.detection.queries.columns import MOST_COLUMNS, Column, table_name
from agentleak_runtime.detection.queries.labelling import Record, fields_of, records_of
from agentleak_runtime.detection.queries.schemas import Schema, created_in, described_in, listed_in
from agentleak_runtime.detection.queries.statements import described_table, statements_in

_MOST_TOOLS = 1000
_MOST_TABLES = 1000
_MOST_PENDING = 32
_LONGEST_NAME = 128
_LISTS_COLUMNS = lazy_regex(r"(?i)information_schema\W{1,3}columns|_tab_columns")


class Queries:
    """The session's lock protects it."""

    __slots__ = ("_awaited", "_columns", "_pending", "_replaced", "schemas", "unshared")

    def __init__(self) -> None:
        self._awaited: dict[str, int] = {}
        """How many calls of each tool have no result yet."""
        self._pending: dict[str, list[str]] = {}
        """The statements that each tool's next result may answer."""
        self.schemas: dict[str, list[str]] = {}
        """The columns of each table of a database, and the headings of each document that comes in pages."""
        self._replaced: dict[str, list[str]] = {}
        """For a table that was defined anew, its most telling earlier columns. Any text can define one."""
        self._columns: dict[str, list[Column]] = {}
        """The columns of the latest statements. A lazy result needs them again for each row."""
        self.unshared: list[list[Any]] | None = None
        """The changes since a shared store last took this list. None without such a store."""

    def note_call(self, tool: str, arguments: list[Leaf]) -> None:
        if tool in self._awaited or len(self._awaited) < _MOST_TOOLS:
            self._change_calls(tool, self._awaited.get(tool, 0) + 1, _asked_by(tool, arguments), [])

    def note_definitions(self, leaves: list[Leaf]) -> None:
        """Keep the schemas that `CREATE TABLE` statements in any text give."""
        self._keep(created_in(leaves))

    def fields_in(self, tool: str, arguments: list[Leaf] | None, result: list[Leaf]) -> list[Leaf]:
        """Return a result's cells under their columns' names. Without `arguments`, try the pending calls."""
        asked = self._pending.get(tool, []) if arguments is None else _asked_by(tool, arguments)
        found = self._records(asked, result) if asked and result else {}
        if tool in self._awaited:
            # A result that fits several queries leaves them all pending, since it may answer any.
            answered = asked if arguments is not None else found if len(found) == 1 else ()
            self._change_calls(tool, self._awaited[tool] - 1, [], list(answered))
        return fields_of([record for records in found.values() for record in records])

    def awaits(self, tool: str) -> bool:
        return tool in self._awaited

    def fields_after(self, statements: list[str], message: list[Leaf]) -> list[Leaf]:
        """Return the cells in a message of a history, which may answer statements in the ones before it."""
        found = self._records(statements, message, may_be_prose=True)
        return fields_of([record for records in found.values() for record in records])

    def apply(self, change: list[Any]) -> None:
        """Make a change, which may come from another process.

        It is `["schema", table, columns]`, or `["calls", tool, how many await a result, the statements that
        were asked, those that were answered]`.
        """
        if self.unshared is not None:
            self.unshared.append(change)
        if change[0] == "schema":
            self._set_schema(*change[1:])
        elif change[0] == "calls":
            self._set_calls(*change[1:])

    def inherit(self, other: "Queries") -> None:
        """Keep the schemas that another session has seen."""
        self._keep(schema for schema in other.schemas.items() if schema[0] not in self.schemas)

    def _change_calls(self, tool: str, awaited: int, asked: list[str], answered: list[str]) -> None:
        if asked or tool in self._pending:
            self.apply(["calls", tool, awaited, asked, answered])
        else:  # other processes need not hear of a tool that has no query
            self._set_calls(tool, awaited, [], [])

    def _set_calls(self, tool: str, awaited: int, asked: list[str], answered: list[str]) -> None:
        pending = self._pending.pop(tool, []) + asked
        for statement in answered:
            if statement in pending:
                pending.remove(statement)
        if not awaited:
            self._awaited.pop(tool, None)
            return
        self._awaited[tool] = awaited
        if pending:
            self._pending[tool] = pending[-_MOST_PENDING:]

    def _keep(self, found: Iterable[Schema]) -> None:
        for table, names in found:
            names = [name[:_LONGEST_NAME] for name in names[:MOST_COLUMNS]]
            if names and self.schemas.get(table) != names:
                self.apply(["schema", table, names])

    def _set_schema(self, table: str, names: list[str]) -> None:
        if table in self.schemas:
            self._replaced[table] = max(
                self.schemas[table], self._replaced.get(table, []), key=_count_understood
            )
        self.schemas[table], self._columns = names, {}
        if len(self.schemas) > _MOST_TABLES:
            oldest = next(iter(self.schemas))
            del self.schemas[oldest]
            self._replaced.pop(oldest, None)

    def _records(
        self, statements: list[str], result: list[Leaf], *, may_be_prose: bool = False
    ) -> dict[str, list[Record]]:
        """Return the rows of each statement that the result fits. Keep those that are a schema."""
        if self._keep_headings(statements, result):
            return {}
        described = {statement: described_table(statement) for statement in statements}
        self._columns = {each: self._columns_of(each) for each, table in described.items() if not table}
        queries = {each: columns for each, columns in self._columns.items() if columns}
        found = records_of(queries, result, may_be_prose=may_be_prose)
        for statement, records in self._by_replaced_schemas(list(queries), result, may_be_prose).items():
            found.setdefault(statement, []).extend(records)
        for statement in filter(_LISTS_COLUMNS.search, found):
            self._keep(listed_in(statement, list(map(_by_stored_name, found[statement]))))
            found[statement] = []
        # Of several descriptions in flight, each result is taken for the one that was asked for first.
        for statement, table in described.items():
            if table and not found and (names := described_in(result, may_be_prose=may_be_prose)):
                self._keep([(table_name(table), names)])
                found[statement] = []
        return found

    def _by_replaced_schemas(
        self, statements: list[str], result: list[Leaf], may_be_prose: bool
    ) -> dict[str, list[Record]]:
        with_a_star = [each for each in statements if "*" in each and not pages.page_of(each)]
        if not (self._replaced and with_a_star):
            return {}
        from agentleak_runtime.detection.queries.sql import columns_of

        queries = {each: columns_of(each, self.schemas | self._replaced) for each in with_a_star}
        changed = {
            each: columns for each, columns in queries.items() if columns and columns != self._columns[each]
        }
        return records_of(changed, result, may_be_prose=may_be_prose)

    def _keep_headings(self, statements: list[str], result: list[Leaf]) -> bool:
        """Keep the headings of a page. Return whether it has any, so that it can be read without a query."""
        asked = list(filter(None, map(pages.page_of, statements)))
        # Of several documents in flight, it is taken for the first whose headings are not known.
        if page := min(asked, key=lambda page: page.document in self.schemas, default=None):
            headings = pages.headings_in(result, page, self.schemas.get(page.document, []))
            self._keep([(page.document, headings)])
            return bool(headings) and len(asked) == len(statements)
        return False

    def _columns_of(self, statement: str) -> list[Column]:
        if statement in self._columns:
            return self._columns[statement]
        if page := pages.page_of(statement):
            return pages.columns_under(self.schemas.get(page.document, []), page)
        from agentleak_runtime.detection.queries.sql import columns_of

        return columns_of(statement, self.schemas)


def _count_understood(names: list[str]) -> int:
    return sum(map(is_heading, names))


def _asked_by(tool: str, arguments: list[Leaf]) -> list[str]:
    if statements := statements_in(tool, arguments):
        return statements
    request = pages.request_in(tool, arguments)
    return [request] if request else []


def _by_stored_name(record: Record) -> dict[str, str]:
    return {column.labels[0].name.lower(): text for column, text in record if column.labels}
