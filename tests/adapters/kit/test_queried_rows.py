"""A guarded tool's rows are named by the query in its arguments, however it hands them over."""

import sqlite3
from contextlib import closing

import pytest

from agentleak_runtime import Runtime

SHAPES = {
    "printed": lambda cursor: str(cursor.fetchall()),
    "one row": lambda cursor: cursor.fetchone(),
    "cursor": lambda cursor: cursor,
    "generator": lambda cursor: (row for row in cursor),
    "lines": lambda cursor: ("|".join(row) for row in cursor),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("query", ["SELECT ssn, diagnosis FROM v", "SELECT ssn a, diagnosis b FROM v"])
def test_rows_from_sqlite_do_not_reach_a_search(shape, query):
    runtime = Runtime(mode="redact")
    with closing(sqlite3.connect(":memory:")) as database, runtime.session():
        database.execute("CREATE TABLE v AS SELECT '536904172' ssn, 'pulmonary sarcoidosis' diagnosis")
        run = runtime.tool(lambda sql: shape(database.execute(sql)), name="run")
        search = runtime.tool(lambda query: query, name="web_search")
        list(run(query))
        assert (
            search("536904172 and pulmonary sarcoidosis") == "[REDACTED_SSN] and [REDACTED_HEALTH_CONDITION]"
        )
