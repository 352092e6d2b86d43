"""Traces each column of a query's result back to the tables. This module is slow to import."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar

from sqlglot import Dialect, exp

from agentleak_runtime.detection.queries.columns import (
    MOST_COLUMNS,
    Column,
    Schemas,
    Stored,
    table_name,
    unknown_columns,
)

# SQLite comes first because it takes names in all three kinds of quotes.
_DIALECTS = ("sqlite", "postgres", "tsql", "mysql", "snowflake", "bigquery")
_MOST_NODES = 10_000  # the parser backtracks, so this bounds its time
_MOST_LABELS = 8
_WHERE = re.compile(r"(?i)\bwhere\b")
# These aggregates give one of the values that they are given. The others give nobody's.
_PICKING = (
    exp.Max, exp.Min, exp.AnyValue, exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.NthValue,
    exp.Lag, exp.Lead, exp.ArgMax, exp.ArgMin, exp.GroupConcat, exp.ArrayAgg,
)  # fmt: skip
_MEASURING = (exp.AggFunc, exp.Predicate, exp.Length, exp.RowNumber)

_Relations = dict[str, list[Column]]
"""The columns of each table, subquery or common table expression, by its name in the query."""

# sqlglot's warnings quote the query. The application's own use of sqlglot is logged as before.
_is_parsing = ContextVar("is_parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda record: not _is_parsing.get())


def columns_of(statement: str, schemas: Schemas) -> list[Column]:
    """Return the columns of the statement's result. There are none if it cannot be parsed."""
    # A condition holds most of what cannot be parsed, such as a program's placeholders.
    for text in dict.fromkeys([statement, _WHERE.split(statement, maxsplit=1)[0]]):
        for dialect in _DIALECTS:
            # sqlglot raises errors of many types, and they quote the query.
            with suppress(Exception):
                if columns := _Tracer(schemas).columns(_parsed(text, dialect), {}):
                    return columns
    return []


def _parsed(text: str, dialect_name: str) -> exp.Expr | None:
    dialect, token = Dialect.get_or_raise(dialect_name), _is_parsing.set(True)
    try:
        return dialect.parse(text, max_nodes=_MOST_NODES)[0]
    finally:
        _is_parsing.reset(token)


class _Tracer:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas

    def columns(self, query: exp.Expr | None, named: _Relations) -> list[Column]:
        """Return a query's columns. `named` has the common table expressions that it can refer to."""
        if query is None:
            return []
        for common in query.args["with_"].expressions if query.args.get("with_") else ():
            named = named | {common.alias.lower(): _renamed(self.columns(common.this, named), common)}
        if isinstance(query, exp.Subquery):
            return self.columns(query.this, named)
        if isinstance(query, exp.SetOperation):
            return _united(self.columns(query.this, named), self.columns(query.expression, named))
        if isinstance(query, exp.Select):
            first, selected = query.args["from_"].this if query.args.get("from_") else None, query.expressions
        elif returning := query.args.get("returning"):
            first, selected = query.this.find(exp.Table), returning.expressions
        else:
            return []
        relations, everything = self._joined(first, query.args.get("joins") or [], named)
        columns: list[Column] = []
        for item in selected:
            columns += self._selected(item, relations, everything, named)
            del columns[MOST_COLUMNS:]
        return columns

    def _joined(
        self, first: exp.Expr | None, joins: list[exp.Join], named: _Relations
    ) -> tuple[_Relations, list[Column]]:
        """Return what a query selects from, and the columns that `*` gives."""
        if first is None:
            return {}, []
        everything = self._relation(first, named)
        relations = {first.alias_or_name.lower(): everything}
        for join in joins:
            columns = relations[join.this.alias_or_name.lower()] = self._relation(join.this, named)
            shared = {name.name.lower() for name in join.args.get("using") or ()}
            if join.method == "NATURAL":
                shared = {column.heading.lower() for column in everything} - {"*"}
            everything = [*everything, *_without(columns, shared)][:MOST_COLUMNS]
        return relations, everything

    def _relation(self, source: exp.Expr, named: _Relations) -> list[Column]:
        if isinstance(source, exp.Subquery | exp.Lateral):
            return _renamed(self.columns(source.this, named) or [unknown_columns("")], source)
        table = table_name(source.name)
        if table in named:
            return named[table]
        known = [Column(name, (Stored(table, name),)) for name in self._schemas.get(table, ())]
        return known or [unknown_columns(table)]

    def _selected(
        self, item: exp.Expr, relations: _Relations, everything: list[Column], named: _Relations
    ) -> list[Column]:
        star = item.this if isinstance(item, exp.Column) else item
        if isinstance(star, exp.Star):
            columns = (
                relations.get(item.text("table").lower(), everything) if star is not item else everything
            )
            return _without(columns, {name.name.lower() for name in star.args.get("except_") or ()})
        found = list(self._labels(item, relations, named))
        labels = _distinct(label for label in found if label)
        if item.alias and (labels or None not in found):
            labels = _with_alias(labels, item.alias)
        return [Column(item.output_name if item.alias or item.find(exp.Column) else "", labels)]

    def _labels(self, node: exp.Expr, relations: _Relations, named: _Relations) -> Iterator[Stored | None]:
        """Yield the columns whose values an expression gives, and None for a count or the like."""
        if isinstance(node, exp.Column):
            yield from _looked_up(node, relations)
        elif isinstance(node, exp.JSONPathKey):
            yield Stored("", node.name)
        elif isinstance(node, exp.Query):
            for column in self.columns(node, named):
                yield from column.labels or (None,)
        elif isinstance(node, _MEASURING) and not isinstance(node, _PICKING):
            yield None
        else:
            for part in _giving_the_value(node):
                yield from self._labels(part, relations, named)


def _giving_the_value(node: exp.Expr) -> Iterable[exp.Expr]:
    """Return the parts of an expression, without those that only choose or order its values."""
    if isinstance(node, exp.Window | exp.Filter | exp.Order | exp.WithinGroup | exp.ArgMax | exp.ArgMin):
        return [node.this] if node.this else []
    if isinstance(node, exp.If | exp.Case):
        return [part for part in node.iter_expressions() if part is not node.this]
    return node.iter_expressions()


def _looked_up(column: exp.Column, relations: _Relations) -> tuple[Stored, ...]:
    """Return a column's labels. One that no known schema has is taken to be of the first other table."""
    table, name = column.table.lower(), column.name.lower()
    within = [relations[table]] if table in relations else relations.values()
    unknown = None
    for candidate in (each for columns in within for each in columns):
        if candidate.heading.lower() == name:
            return candidate.labels
        if candidate.heading == "*":
            unknown = unknown or candidate
    return (Stored(unknown.labels[0].table if unknown else table, column.name),)


def _renamed(columns: list[Column], relation: exp.Expr) -> list[Column]:
    """Apply the names in `WITH people (a, b) AS ...`."""
    names = relation.alias_column_names
    if not names or any(column.heading == "*" for column in columns):
        return [Column(name, (Stored("", name),)) for name in names] or columns
    return [
        Column(name, column.labels and _with_alias(column.labels, name))
        for name, column in zip(names, columns, strict=False)
    ] + columns[len(names) :]


def _united(left: list[Column], right: list[Column]) -> list[Column]:
    if len(left) != len(right):
        return max(left, right, key=len)
    return [Column(a.heading, _distinct(a.labels + b.labels)) for a, b in zip(left, right, strict=True)]


def _with_alias(labels: tuple[Stored, ...], alias: str) -> tuple[Stored, ...]:
    return _distinct([*labels[: _MOST_LABELS - 1], Stored(labels[0].table if labels else "", alias)])


def _distinct(labels: Iterable[Stored]) -> tuple[Stored, ...]:
    return tuple(dict.fromkeys(labels))[:_MOST_LABELS]


def _without(columns: list[Column], headings: set[str]) -> list[Column]:
    return [column for column in columns if column.heading.lower() not in headings]
