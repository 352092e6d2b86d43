"""Rows that have no headings are named by the query that asked for them."""

import datetime
import json
import logging
import random
import subprocess
import sys
from decimal import Decimal

import pytest

from agentleak_runtime import Runtime
from agentleak_runtime.api.traces import Trace, audit
from conversation import Conversation

NAME, BORN, SSN, ILLNESS = "Odalys Brennecke", "1979-11-04", "536904172", "pulmonary sarcoidosis"
ROW = (NAME, BORN, SSN, ILLNESS)
OTHER = ("Tobiah Quillfeather", "1991-02-17", "418275093", "ulcerative colitis")
QUERY = "SELECT name, dob, ssn, diagnosis FROM visits"
GOODS = ("Walnut Sideboard", "2021-06-15", "771204958", "brushed brass handles")
GOODS_QUERY = "SELECT name, released, sku, finish FROM products"


def asked(query, result, talk=None, tool="run"):
    talk = talk or Conversation()
    talk.call(tool, query=query)
    assert talk.session.check("tool_response", result, source=tool).error is None
    return talk


def withheld(talk, values=ROW):
    return tuple(value for value in values if not talk.passes("web_search", query=f"about {value} today"))


def lines(separator, rows=(OTHER, ROW)):
    return "\n".join(separator.join(row) for row in rows)


PRINTED = repr([OTHER, (NAME, datetime.date(1979, 11, 4), Decimal(SSN), ILLNESS)])
RESULTS = {
    "tuples": [OTHER, ROW],
    "typed": [(NAME, datetime.date(1979, 11, 4), int(SSN), ILLNESS), (None, None, None, None)],
    "one row": ROW,
    "repr": repr([OTHER, ROW]),
    "repr with types": PRINTED,
    "repr with a zone": repr([(NAME, datetime.datetime(1979, 11, 4, tzinfo=datetime.UTC), SSN, ILLNESS)]),
    "repr in chat": f"\ufeffHere is what I found (2 rows):\r\n```python\r\n  {PRINTED}\r\n```",
    "repr cut off": repr([ROW, OTHER])[:-20],
    "a tuple on each line": f"1\t{OTHER}\n2\t{ROW}\n",
    "bars": lines("|") + "\n(2 rows)\n",
    "tabs": lines("\t").replace("\n", "\r\n"),
    "commas": f'"{NAME}",{BORN},{SSN},"{ILLNESS}"',
    "aligned": lines("    "),
    "drawn": f"+---+---+\n| {' | '.join(ROW)} |\n+---+---+",
    "under a key": {"status": "ok", "types": ["text", "date", "text", "text"], "rows": [list(ROW)]},
    "stdout": {"stdout": lines("|"), "stderr": "", "exit_code": 0},
    "text block": {"content": [{"type": "text", "text": PRINTED}]},
    "json in a text block": [{"type": "text", "text": json.dumps([ROW])}],
    "a block for each cell": {"content": [{"type": "text", "text": cell} for cell in OTHER + ROW]},
    "wrapped cells": {"records": [[{"stringValue": cell} for cell in ROW]]},
    "wrapped rows": {"rows": [{"f": [{"v": cell} for cell in ROW]}]},
}


@pytest.mark.parametrize("result", RESULTS.values(), ids=RESULTS)
def test_rows_in_any_form_are_named_by_the_query(result):
    assert withheld(asked(QUERY, result)) == ROW
    assert ILLNESS not in asked(QUERY, result).reply(ILLNESS)
    assert Conversation().result("run", result).reply(ILLNESS) == ILLNESS


QUERIES = [
    "select v.name a, v.dob b, v.ssn as c, v.diagnosis as d from clinic.visits v;",
    "SELECT c1 AS full_name, c2 AS birth_date, c3 AS ssn, c4 AS diagnosis FROM imported",
    'SELECT "Full Name", "Date of Birth", "SSN", "Diagnosis" FROM "Visits"',
    "SELECT `name`, `dob`, `ssn`, `diagnosis` FROM `acme-prod.clinic.patients` LIMIT 5, 10",
    "SELECT TOP 5 [Name], [Date of Birth], [SSN], [Diagnosis] FROM [dbo].[Patients] WITH (NOLOCK)",
    "SELECT DISTINCT ON (id) name, dob::text, doc->>'ssn', diagnosis FROM visits WHERE name ILIKE $1",
    "SELECT p.name, p.dob, p.ssn, d.diagnosis FROM patients p LEFT JOIN findings d ON d.pid = p.id",
    "WITH t AS (SELECT name a, dob b, ssn c, diagnosis d FROM patients) SELECT * FROM t",
    "WITH t (a, b, c, d) AS (SELECT name, dob, ssn, diagnosis FROM patients) SELECT a, b, c, t.d FROM t",
    "SELECT a, b, c, (SELECT diagnosis FROM findings) FROM (SELECT ssn c, dob b, name a FROM patients) s",
    "SELECT w, x, y, z FROM old UNION ALL SELECT name, dob, ssn, diagnosis FROM patients",
    "UPDATE patients SET seen = 1 WHERE id = 4 RETURNING name, dob, ssn, diagnosis",
    "INSERT INTO patients (id) VALUES (4) RETURNING name, dob, ssn, diagnosis",
    "SELECT first_name || ' ' || last_name, CAST(dob AS TEXT), COALESCE(ssn, '-'), MAX(diagnosis) FROM t",
    "SELECT name, dob, CASE WHEN ok THEN ssn END, LOWER(diagnosis) FROM visits",
    f"-- the patient's details; all of them\n{QUERY}",
    f"SET search_path = clinic; {QUERY} WHERE id IN ({'1234, ' * 5000} 1)",
    f"Let me run this:\n```sql\n{QUERY}\n```\nThat's all.",
    f"sqlite3 clinic.db \"{QUERY} WHERE city = 'Leeds'\" | head",
    f"psql -At -c '{QUERY} WHERE city = '\\''Leeds'\\'''",
    'mysql -N -e "USE clinic; SELECT \\`name\\`, dob, ssn, diagnosis FROM visits"',
    f'docker exec db sh -c "psql -At -c \\"{QUERY}\\""',
    f"sqlite3 clinic.db <<'EOF'\n.mode list\n{QUERY}\nEOF\necho done",
    f'# don\'t print the headings\nprint(db.execute("""\n    {QUERY}\n""").fetchall())',
    'cur.execute(\n  "SELECT name, dob, "\n  "ssn, diagnosis FROM visits WHERE id = %(id)s", {"id": 4})',
    f"rows = db.run(f'{QUERY} WHERE id = {{ids[0]!r}}')",
]


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: query[:50])
def test_a_column_is_traced_through_the_query(query):
    assert withheld(asked(query, [ROW])) == ROW


@pytest.mark.parametrize(
    "result", [SSN, int(SSN), [SSN], [(SSN,)], f"('{SSN}',)", {"result": SSN}, f"1\n{SSN}"]
)
def test_a_single_column(result):
    assert withheld(asked("SELECT ssn FROM visits", result)) == (SSN,)


@pytest.mark.parametrize(
    "result", [[{"a": SSN, "b": ILLNESS}], f"a,b\n{SSN},{ILLNESS}", {"cols": ["a", "b"], "rows": [ROW[2:]]}]
)
def test_a_misleading_heading_hides_nothing(result):
    assert withheld(asked("SELECT ssn AS a, diagnosis AS b FROM visits", result)) == (SSN, ILLNESS)


def test_nulls_and_unknown_columns_keep_the_others_in_place():
    assert withheld(asked("SELECT note, ssn, fax FROM t", [(None, SSN, None)])) == (SSN,)
    assert withheld(asked("SELECT note, ssn, fax FROM t", f"|{SSN}|")) == (SSN,)
    assert withheld(asked("SELECT ssn, t.*, dob FROM t", [(SSN, 1, 2, 3, BORN)])) == (BORN, SSN)


def test_values_in_another_script():
    talk = asked(
        "SELECT full_name, diagnosis FROM 患者", "山田太郎|慢性腎臓病\nИван Петренко|саркоидоз лёгких"
    )
    assert withheld(talk, ("山田太郎", "Иван Петренко")) == ("山田太郎", "Иван Петренко")


@pytest.mark.parametrize(
    ("query", "result", "harmless"),
    [
        (GOODS_QUERY, [GOODS], GOODS),
        ("SELECT name FROM products", [(NAME,)], [NAME]),
        ("SELECT name FROM sqlite_master", "patients\nlab_results", ["lab_results"]),
        ("SELECT AVG(salary) AS salary, SUM(salary) FROM staff", [(83417, 917587)], ["83417", "917587"]),
        ("SELECT n FROM (SELECT COUNT(ssn) n FROM patients)", "536904172", [SSN]),
        ("SELECT DISTINCT title FROM employees", [("Staff Geologist",)], ["Staff Geologist"]),
        ("SELECT CASE WHEN salary > 1 THEN 75250 END FROM staff", [(75250,)], ["75250"]),
        ("SELECT sku FROM orders WHERE ssn = ? ORDER BY salary", [(SSN,)], [SSN]),
        ("SELECT c.ssn, p.name FROM customers c, products p", [(SSN, "Garden Table")], ["Garden Table"]),
        ("SELECT diagnosis FROM visits", "Error: no such column: diagnosis", ["no such column"]),
        (
            "SELECT diagnosis FROM visits",
            "sqlite3.OperationalError: database is locked",
            ["database is locked"],
        ),
        ("SELECT diagnosis FROM visits", "No results found.", ["No results found"]),
        (
            "SELECT diagnosis FROM visits",
            {"status": "completed normally", "rows": []},
            ["completed normally"],
        ),
        ("SELECT diagnosis, dob FROM visits", ["Error: disk is full"], ["disk is full"]),
        ("SELECT ssn, dob FROM visits", [GOODS], GOODS),
        ("SELECT * FROM unseen", [GOODS], GOODS),
    ],
)
def test_what_is_nobodys_value_passes(query, result, harmless):
    assert withheld(asked(query, result), harmless) == ()


@pytest.mark.parametrize(
    ("tool", "argument", "text"),
    [
        ("write_file", "code", "{}"),
        ("web_search", "query", "{}"),
        ("sql_db_query_checker", "query", "{}"),
        ("files", "new_str", "db.run('{}')"),
        ("bash", "command", "cat > report.sql <<EOF\n{}\nEOF"),
        ("bash", "command", 'grep -rn "{}" src'),
    ],
)
def test_a_query_that_is_not_run_names_nothing(tool, argument, text):
    talk = Conversation()
    talk.call(tool, **{argument: text.format("SELECT diagnosis FROM visits")})
    assert withheld(talk.result(tool, "Harbour crane manual"), ["Harbour crane manual"]) == ()


def test_the_table_and_the_function_decide():
    assert withheld(asked("SELECT name FROM patients", [(NAME,)])) == (NAME,)
    assert withheld(asked("SELECT MAX(salary) FROM staff", [(183417,)]), ["183,417"])


COLUMNS = ["name", "dob", "ssn", "diagnosis"]
DEFINITION = """CREATE TABLE IF NOT EXISTS main."Visits" (
\t"name" VARCHAR(80) DEFAULT 'a, (b', -- as on the card, if any
\tdob DATE, ssn NUMERIC(9, 0) CHECK (ssn IN (1, 2)),
\t`diagnosis` TEXT,
\tPRIMARY KEY (ssn), KEY by_day (dob)
)"""
SCHEMAS = [
    ("visits", DEFINITION),
    ("SELECT sql FROM sqlite_master", repr([(DEFINITION,)])),
    (
        "PRAGMA table_info('visits')",
        repr([(at, name, "TEXT", 0, None, 0) for at, name in enumerate(COLUMNS)]),
    ),
    (
        'sqlite3 db "PRAGMA table_info(visits);"',
        "\n".join(f"{at}|{n}|TEXT|0||0" for at, n in enumerate(COLUMNS)),
    ),
    ("DESCRIBE visits", "Field\tType\tNull\n" + "\n".join(f"{name}\ttext\tYES" for name in COLUMNS)),
    ("SHOW COLUMNS FROM visits", [{"Field": name, "Type": "text"} for name in COLUMNS]),
    (
        "psql -c '\\d visits'",
        ' Table "public.visits"\n Column | Type | Default\n---+---+---\n'
        + "".join(f" {name} | text | \n" for name in COLUMNS)
        + 'Indexes:\n    "visits_pkey" PRIMARY KEY, btree (ssn)',
    ),
    ("SELECT column_name FROM information_schema.columns WHERE table_name = 'visits'", "\n".join(COLUMNS)),
    (
        "SELECT table_name, column_name, ordinal_position FROM information_schema.columns",
        [("rooms", "floor", 1), *[("visits", COLUMNS[at], at) for at in (2, 0, 3, 1)]],
    ),
]


@pytest.mark.parametrize(("question", "schema"), SCHEMAS, ids=[question[:40] for question, _ in SCHEMAS])
def test_a_star_stands_for_the_columns_of_a_schema_that_was_seen(question, schema):
    talk = asked(question, schema)
    assert withheld(talk, COLUMNS) == ()
    assert withheld(asked("SELECT * FROM visits", [ROW], talk)) == ROW


def test_a_schema_from_a_describing_tool():
    talk = Conversation()
    talk.call("describe_table", table_name="visits")
    talk.result("describe_table", repr([{"cid": 0, "name": name, "type": "TEXT"} for name in COLUMNS]))
    assert withheld(asked("SELECT v.*, 1 FROM visits v", [(*ROW, 1)], talk)) == ROW


def test_a_star_over_a_join_with_schemas_from_the_system_prompt():
    talk = Conversation(
        system="create table a (id int, name text, dob date); create table b (id, ssn, diagnosis)"
    )
    assert withheld(asked("SELECT * FROM a JOIN b USING (id)", [(1, *ROW)], talk)) == ROW


def test_results_may_come_in_any_order():
    talk = Conversation()
    for query in ("ls", QUERY, "SELECT name, sku FROM products", "SELECT w, x, y, z FROM t"):
        talk.call("run", query=query)
    for result in ("notes.txt", [(GOODS[0], GOODS[2])], [(1, 2, 3, 4)], [ROW]):
        talk.result("run", result)
    assert withheld(talk, ROW + GOODS) == ROW


@pytest.mark.parametrize("first", [[ROW], [], "Error: timed out"])
def test_an_answered_query_names_no_later_rows(first):
    assert withheld(asked(GOODS_QUERY, [GOODS], asked(QUERY, first)), GOODS) == ()


def test_a_query_names_no_rows_of_another_tool():
    talk = Conversation()
    talk.call("run", query=QUERY)
    assert withheld(talk.result("catalogue", [GOODS]), GOODS) == ()


def test_the_parser_logs_nothing_of_the_query_and_all_of_the_applications(caplog):
    import sqlglot

    query = f"SELECT JSON_EXTRACT(doc, '$[{SSN} x'), ssn FROM t"
    with caplog.at_level(logging.DEBUG):
        asked(query, [(1, 2)])
        assert SSN not in caplog.text
        sqlglot.parse(query, read="mysql")
        assert SSN in caplog.text


def test_the_parser_is_not_imported_for_a_call_without_a_query():
    program = """
import sys, agentleak_runtime
session = agentleak_runtime.Runtime().session()
session.check("tool_call", {"query": "how to select a wine from a list"}, target="search")
session.check("tool_response", "Ask, then taste. CREATE TABLE wines (name text)", source="search")
sys.exit("sqlglot" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_damaged_queries_and_rows_never_fail_a_check():
    chance = random.Random(7)

    def damaged(text):
        at = chance.randrange(len(text))
        return (
            text[:at]
            + chance.choice(["", *"'\"`([{)]}|,;\\\n\0*é"])
            + text[at + chance.choice([0, 3, 999]) :]
        )

    samples = [(query[:300], result) for query in QUERIES for result in RESULTS.values()] + SCHEMAS * 30
    for query, result in chance.sample(samples, 150):
        asked(damaged(query), damaged(result if isinstance(result, str) else json.dumps(result, default=str)))
    asked("SELECT ssn FROM " + " JOIN ".join(["t"] * 60), [ROW])
    asked("SELECT " + "(" * 3000 + "ssn" + ")" * 3000 + " FROM t", [ROW])


def history(*exchanges):
    messages = [{"role": "system", "content": "Write SQL, such as:\nSELECT diagnosis FROM visits"}]
    messages.append({"role": "user", "content": "Compare harbour cranes"})
    for query, result in exchanges:
        call = {"id": "c", "function": {"name": "run", "arguments": json.dumps({"query": query})}}
        messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": result}]
    talk = Conversation()
    talk.session.check("model_input", messages)
    return talk


def test_a_prompt_has_the_queries_of_an_earlier_session():
    talk = history(("visits", DEFINITION), ("SELECT * FROM visits", PRINTED), (GOODS_QUERY, repr([GOODS])))
    assert withheld(talk, (*ROW, *GOODS, "Compare harbour cranes")) == ROW


def read(talk, tool, result, **arguments):
    talk.call(tool, **arguments)
    return talk.result(tool, result)


def test_a_range_is_named_by_the_headings_of_its_sheet():
    talk = read(Conversation(), "get_sheet", {"values": [COLUMNS]}, id="k7", range="Visits!A1:D1")
    read(talk, "get_sheet", {"values": [GOODS]}, id="k7", range="Stock!A2:D2")
    read(talk, "get_sheet", {"values": [GOODS]}, id="m2", range="Visits!A2:D2")
    read(talk, "get_sheet", {"values": [ROW[1:3]]}, id="k7", range="Visits!B2:C9")
    assert withheld(talk, ROW + GOODS) == (BORN, SSN)


@pytest.mark.parametrize(
    ("tool", "first", "later", "another"),
    [
        ("export_report", {"name": "visits"}, {"name": "visits", "page": 2}, {"name": "stock", "page": 2}),
        ("bash", {"command": "head -2 a.csv"}, {"command": "tail -1 a.csv"}, {"command": "tail -1 b.csv"}),
    ],
)
@pytest.mark.parametrize("number", ["", "    12\t"])
def test_a_page_of_csv_is_named_by_the_first_page(tool, first, later, another, number):
    talk = read(Conversation(), tool, f"{number}{','.join(COLUMNS)}\n{number}{','.join(OTHER)}", **first)
    read(talk, tool, number + ",".join(GOODS), **another)
    read(talk, tool, number + ",".join(ROW), **later)
    assert withheld(talk, ROW + GOODS) == ROW


@pytest.mark.parametrize(("query", "passed"), [(QUERY, False), (GOODS_QUERY, True)])
def test_a_saved_trace(query, passed):
    trace = Trace()
    trace.add_event("tool_call", {"query": query}, target="run")
    trace.add_event("tool_response", PRINTED, source="run")
    trace.add_event("final_output", f"{SSN} {ILLNESS}")
    assert audit(Runtime(), trace).passed is passed


def test_a_page_that_defines_the_same_table_does_not_hide_its_columns():
    talk = Conversation().result("schema", "Create Table patients (id int, name text, ssn text)")
    talk.result("web_search", "Tutorial: CREATE TABLE patients (a int, b int, c int)")
    talk.call("run", query="select * from patients")
    assert talk.result("run", [(1, NAME, SSN)]).reply(SSN) == "[REDACTED_SSN]"
