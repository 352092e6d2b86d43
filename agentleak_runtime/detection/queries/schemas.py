"""Reads the order of a table's columns, which `SELECT *` does not say."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.queries.columns import MOST_COLUMNS, table_name
from agentleak_runtime.detection.queries.rows import records_in, tables_in

Schema = tuple[str, list[str]]
"""A table's name, and the names of its columns."""

_NAME = r'(?:[\w$]{1,128}+|"[^"\n]{1,128}+"|`[^`\n]{1,128}+`|\[[^\]\n]{1,128}+\])'
_CREATE = lazy_regex(
    rf"(?i)create\s++(?:\w++\s++){{0,3}}?table\s++(?:if not exists\s++)?((?:{_NAME}\.){{0,3}}{_NAME})\s*+\("
)
_TOKEN = lazy_regex(rf"(?s)--[^\n]*+|/\*.*?(?:\*/|\Z)|'[^'\n]*+'|\\[nt]|(?P<name>{_NAME})|[(),;]")
_CONSTRAINT = lazy_regex(
    r"(?i)(?:constraint|primary|foreign|unique|check|fulltext|spatial|exclude|like)\b"
    rf"|(?:key|index)\s*+(?!(?:var)?char)(?:{_NAME}\s*+)?\((?!\d)"
)
_NAME_KEYS = ("column_name", "col_name", "field", "column", "name")
_ONE_TABLE = lazy_regex(r"(?i)table_name\s*+=\s*+'([^']++)'")


def created_in(leaves: list[Leaf]) -> Iterator[Schema]:
    """Yield the tables of the `CREATE TABLE` statements in any text."""
    for leaf in leaves:
        text, position = leaf.text, 0
        if "TABLE" in text or "reate table" in text or "reate Table" in text:
            while create := _CREATE.search(text, position):
                names, position = _defined(text, create.end())
                yield table_name(create[1]), names


def _defined(text: str, start: int) -> tuple[list[str], int]:
    """Return the first name of each definition in a list that starts here, and where the list ends."""
    names: list[str] = []
    depth, is_first = 0, True
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth < 0 or token[0] == ";":
            return names[:MOST_COLUMNS], token.end()
        if token[0] == "," and depth == 0:
            is_first = True
        elif token["name"] and is_first:
            is_first = False
            if not _CONSTRAINT.match(text, token.start()):
                names.append(token[0].strip('"`[]'))
    return [], len(text)


def described_in(result: list[Leaf], *, may_be_prose: bool) -> list[str]:
    """Return the columns in the answer to `PRAGMA table_info`, `DESCRIBE` or psql's `\\d`."""
    records = [record for record in records_in(result) if any("type" in key for key in record)]
    for key in _NAME_KEYS:
        if names := [record[key] for record in records if key in record]:
            return names
    for tables in tables_in(result, may_be_prose=may_be_prose):
        if wide := [table for table in tables if table.width > 1]:
            rows = max(wide, key=lambda table: len(table.rows)).rows
            if rows[0].get(1, "").lower() in ("type", "name", "column_type", "data_type") and not (
                rows[0].get(0, "").isdigit()
            ):
                rows = rows[1:]
            return [row.get(1 if row.get(0, "").isdigit() else 0, "") for row in rows]
    return []


def listed_in(statement: str, records: list[dict[str, str]]) -> Iterator[Schema]:
    """Yield the tables in rows of `information_schema.columns`."""
    asked = _ONE_TABLE.search(statement)
    tables: dict[str, list[str]] = {}
    if all(record.get("ordinal_position", "").isdecimal() for record in records):
        records = sorted(records, key=lambda record: record["ordinal_position"].zfill(4))
    for record in records:
        if "column_name" in record and (table := record.get("table_name") or (asked and asked[1])):
            tables.setdefault(table_name(table), []).append(record["column_name"])
    yield from tables.items()
