"""A table teaches its cells however it is laid out, and what only resembles a table teaches nothing."""

import json
import os
import random

import pytest

from agentleak_runtime import Runtime
from agentleak_runtime.detection import folded_layers, is_heading, tables
from conversation import Conversation

NAME, BORN, ILLNESS = "Ines Varga", "1979-06-14", "ulcerative colitis"
ROW = [NAME, BORN, ILLNESS]
HEADINGS = ["name", "dob", "diagnosis"]
CSV_ROW = ",".join(ROW)

TEXTS = {
    **{
        f"heading {heading}": f"{heading},name,dob,diagnosis,{heading}\n1,{CSV_ROW},2\n"
        for heading in (
            "#",
            "Fee (€)",
            "% paid",
            "2025",
            "_rev",
            "Unnamed: 0",
            "Insured?",
            "",
            "a/b [c]",
            "09:30",
        )
    },
    "a heading like code": f"name,dob,diagnosis,Score >= 5\n{CSV_ROW},y",
    "words of headings in a row": f"name,dob,diagnosis\nPatient,,diagnosis pending\n{CSV_ROW}",
    "a row like a sentence": f"name,dob,diagnosis\nAl Wu,,\nBo Li, unknown, gout, mild\n{CSV_ROW}",
    "empty lines from a PDF": (
        f"Name         DOB          Diagnosis\n\nBo Li        1950-01-02   gout\n\n{'   '.join(ROW)}"
    ),
    "questions": f"Timestamp,Your name,Could you give us your date of birth?,Diagnosis\n2026/01/05 9:14:02,{CSV_ROW}",
    "trailing separator": f"name;dob;diagnosis;\n{';'.join(ROW)};\n",
    "sep line": f"sep=;\nname;dob;diagnosis\n{';'.join(ROW)}\n",
    "space after commas": f"Name, DOB, Diagnosis\n{', '.join(ROW)}\n",
    "quoted": '"name","dob","diagnosis"\n' + ",".join(f'"{cell}"' for cell in ROW),
    "blank rows": f"name,dob,diagnosis\n\n,,\nBo Li,,\n\n\n{CSV_ROW}\n",
    "short first row": f"name,dob,diagnosis\nBo Li,1950-01-02\n{CSV_ROW}\n",
    "line break in a cell": f'street,name,dob,diagnosis\n"4 Mill Row\n\nYork",{CSV_ROW}\n',
    "title rows": f"Ward list,,\nPrinted,2026-01-05,\n,,\nname,dob,diagnosis\n{CSV_ROW}\n",
    "groups of columns": f"Patient,,Clinical\nname,dob,diagnosis\n{CSV_ROW}\n",
    "second sheet": f"## Stock\nsku,unit,shelf\nA1,box,top\n\n## Ward\nname,dob,diagnosis\n{CSV_ROW}\n",
    "first sheet": f"name,dob,diagnosis\n{CSV_ROW}\n\nSheet 2\nsku,unit,shelf\nA1,box,zinc gauze\n",
    "tabs": "\tname\tdob\tdiagnosis\n0\t" + "\t".join(ROW),
    "tabs, ids and a blank row": f"id\tname\tdob\tdiagnosis\n\n1\tBo Li\t\t\n2\t{NAME}\t{BORN}\t{ILLNESS}",
    "coloured": f"\x1b[1;32mname,dob,diagnosis\x1b[0m\n\x1b[2m{CSV_ROW}\x1b[0m",
    "transposed": f"name,Bo Li,{NAME}\ndob,1950-01-02,{BORN}\ndiagnosis,gout,{ILLNESS}\n",
    "Markdown": f"| # | **Name** | DOB | Diagnosis |\n|--:|:-|-|-|\n| 1 | **{NAME}** | `{BORN}` | {ILLNESS} |",
    "Markdown pairs": f"| Field | Value |\n|---|---|\n| Name | {NAME} |\n| DOB | {BORN} |\n| Dx | {ILLNESS} |",
    "Markdown form": f"| Name | {NAME} | DOB | {BORN} |\n|-|-|-|-|\n| MRN | 7730412 | Diagnosis | {ILLNESS} |",
    "Jira": f"||name||dob||diagnosis||\n|{'|'.join(ROW)}|",
    "mysql": """\
+------------+------------+--------------------+
| name       | dob        | diagnosis          |
+------------+------------+--------------------+
| Ines Varga | 1979-06-14 | ulcerative colitis |
+------------+------------+--------------------+
1 row in set (0.00 sec)""",
    "mysql vertical": f"*********** 1. row ***********\n     name: {NAME}\n      dob: {BORN}\ndiagnosis: {ILLNESS}",
    "psql expanded": """\
-[ RECORD 1 ]-----------------
name      | Bo Li
dob       |
diagnosis | gout
-[ RECORD 2 ]-----------------
name      | Ines Varga
dob       | 1979-06-14
diagnosis | ulcerative colitis""",
    "polars": """\
shape: (1, 3)
┌────────────┬────────────┬────────────────────┐
│ name       ┆ dob        ┆ diagnosis          │
│ ---        ┆ ---        ┆ ---                │
│ str        ┆ date       ┆ str                │
╞════════════╪════════════╪════════════════════╡
│ Ines Varga ┆ 1979-06-14 ┆ ulcerative colitis │
└────────────┴────────────┴────────────────────┘""",
    "pandas": """\
         name date of birth           diagnosis
0       Bo Li                              gout
1  Ines Varga    1979-06-14  ulcerative colitis""",
    "pandas wrapped": """\
         name         dob  \\
0  Ines Varga  1979-06-14

            condition
0  ulcerative colitis""",
    "pandas named index": """\
                   dob           diagnosis
name
Ines Varga  1979-06-14  ulcerative colitis""",
    "pandas Series": """\
ward                       East
name                 Ines Varga
dob                  1979-06-14
diagnosis    ulcerative colitis
Name: 0, dtype: object""",
    "R": """\
        name        dob          diagnosis
1 Ines Varga 1979-06-14 ulcerative colitis""",
    "tibble": """\
# A tibble: 1 x 3
  name       dob        diagnosis
  <chr>      <date>     <chr>
1 Ines Varga 1979-06-14 ulcerative colitis""",
    "kubectl": """\
FULL NAME    WARD   DOB          DIAGNOSIS
Ines Varga          1979-06-14   ulcerative colitis""",
    "PowerShell": """\
Name       DOB        Diagnosis
----       ---        ---------
Ines Varga 1979-06-14 ulcerative colitis""",
    "sqlcmd": """\
id   name       dob        diagnosis
---- ---------- ---------- --------------------
   7 Ines Varga 1979-06-14 ulcerative colitis

(1 rows affected)""",
    "lined up by hand": f"Name    DOB    Diagnosis\n{NAME}   {BORN}  {ILLNESS}",
    "HTML": (
        '<table><caption>Ward</caption><tr><td colspan="3">East wing</td></tr>\n'
        "<tr><th><b>Name</b></th><th>Date&nbsp;of&nbsp;birth<th>Diagnosis</tr>\n"
        f'<tr><td><div><p><span><a href="/p/7">{NAME}</a></span></p></div><td>&nbsp;{BORN}<td>{ILLNESS}</table>'
    ),
    "HTML rowspan": (
        "<table><tr><th>Ward<th>Name<th>DOB<th>Diagnosis<tr><td rowspan=2>East<td>Bo Li<td><td>gout"
        f"<tr><td>{NAME}<td>{BORN}<td>{ILLNESS}</table>"
    ),
    "HTML pairs in a layout": (
        f"<table><tr><td><table><tr><th>Name:</th><td>{NAME}</td></tr><tr><th>Born</th><td>{BORN}</td></tr>"
        f"<tr><th>Diagnosis</th><td>{ILLNESS}</td></tr></table></td></tr></table>"
    ),
}

COLUMNS = [{"name": heading, "type": "STRING"} for heading in HEADINGS]
DATA = {
    "Sheets": {
        "range": "A1:D9",
        "values": [["Ward list"], [], ["#", *HEADINGS], [1, "Bo Li"], [], [2, *ROW]],
    },
    "Excel": {"values": [["Ward list", "", ""], ["", "", ""], HEADINGS, ROW]},
    "labels down the side": {"values": [list(pair) for pair in zip(HEADINGS, ROW, strict=True)]},
    "grid data": {"rowData": [{"values": [{"formattedValue": c} for c in row]} for row in (HEADINGS, ROW)]},
    "BigQuery": {"schema": {"fields": COLUMNS}, "rows": [{"f": [{"v": cell} for cell in ROW]}]},
    "Athena": {
        "ResultSet": {
            "Rows": [{"Data": [{"VarCharValue": cell} for cell in row]} for row in (HEADINGS, ROW)],
            "ResultSetMetadata": {"ColumnInfo": [{"Name": heading} for heading in HEADINGS]},
        }
    },
    "Snowflake": {"resultSetMetaData": {"rowType": COLUMNS}, "data": [ROW]},
    "Data API": {"columnMetadata": COLUMNS, "records": [[{"stringValue": cell} for cell in ROW]]},
    "Databricks": {"manifest": {"schema": {"columns": COLUMNS}}, "result": {"data_array": [ROW]}},
    "pandas split": {"columns": HEADINGS, "index": [0], "data": [ROW]},
    "cursor": {"description": [[heading, 25, None] for heading in HEADINGS], "rows": [ROW]},
    "two results": [
        {"columns": ["a", "b", "c"], "rows": [[1, 2, "zinc gauze"]]},
        {"cols": COLUMNS, "rows": [ROW]},
    ],
    "Smartsheet": {
        "columns": [{"id": 900 + n, "title": heading} for n, heading in enumerate(HEADINGS)],
        "rows": [{"id": 1, "cells": [{"columnId": 900 + n, "value": ROW[n]} for n in (2, 0, 1)]}],
    },
    "Coda": {
        "columns": [{"id": f"c-{n}x", "name": heading} for n, heading in enumerate(HEADINGS)],
        "rows": [{"values": {f"c-{n}x": cell for n, cell in enumerate(ROW)}}],
    },
}

UNTIDY = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "chat": lambda text: f"Sure, here it is:\n```\n{text}\n```\nAsk again, if you need zinc gauze.",
    "indented": lambda text: "".join(f"    {line}" for line in text.splitlines(keepends=True)),
    "quoted in a mail": lambda text: "".join(f"> {line}" for line in text.splitlines(keepends=True)),
    "numbered": lambda text: "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.splitlines(), 1)),
}


def withheld(result, *values):
    chat = Conversation().result("look_up", result)
    return [value for value in values if not chat.passes("web_search", query=f"about {value}")]


def cells_of(text):
    layer = folded_layers(text)[0]
    return [(c.path[-1], text[slice(*layer.original(c.start, c.end))]) for c in tables.cells_in(layer.text)]


@pytest.mark.parametrize("untidy", UNTIDY)
@pytest.mark.parametrize("layout", TEXTS)
def test_a_table_in_text_teaches_its_cells(layout, untidy):
    assert withheld(UNTIDY[untidy](TEXTS[layout]), *ROW, "zinc gauze", "diagnosis") == ROW


@pytest.mark.parametrize("encode", [lambda data: data, json.dumps], ids=["data", "JSON"])
@pytest.mark.parametrize("layout", DATA)
def test_rows_of_data_teach_their_cells(layout, encode):
    assert withheld(encode(DATA[layout]), *ROW, "zinc gauze", "diagnosis") == ROW


@pytest.mark.parametrize(
    "text",
    [
        "diagnosis\n--------------------\n ulcerative colitis\n(1 row)",
        "| diagnosis |\n|---|\n| ulcerative colitis |",
        "            diagnosis\n0  ulcerative colitis",
        "0    ulcerative colitis\n1                  gout\nName: diagnosis, dtype: object",
        [["diagnosis"], [ILLNESS]],
    ],
    ids=str,
)
def test_one_column_is_a_table_where_the_format_says_so(text):
    assert withheld(text, ILLNESS) == [ILLNESS]


@pytest.mark.parametrize(
    "text",
    [
        "   name  dob diagnosis\n0  山田花子          糖尿病\n1  Иван  NaN     астма",
        "name      dob  diagnosis\n--------  ---  ---------\n山田花子       糖尿病\nИван      NaN  астма",
    ],
    ids=["one place each", "two places each"],
)
def test_columns_line_up_in_any_script(text):
    assert [cell for cell in cells_of(text) if cell[0] != "dob"] == [
        ("name", "山田花子"),
        ("diagnosis", "糖尿病"),
        ("name", "Иван"),
        ("diagnosis", "астма"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Thanks for the diagnosis, doctor\nI will rest, as you said",
        "Check the diagnosis.  Then call us\nif the rash spreads.  We open at nine",
        "def add(name, diagnosis,\n        ward, bed):",
        "name, diagnosis = row\nward, bed = place",
        "    name, diagnosis, phone,\n    ward, bed, floor,",
        "SELECT name, diagnosis\nFROM visits, wards",
        "    diagnosis   VARCHAR(200),\n    password    TEXT NOT NULL,\n    ward        INT",
        "\tDiagnosis string\n\tPassword  []byte\n\tWard      Ward",
        "  --password    Prompt before connecting\n  --email       Where reports go",
        "2026-01-05 10:00:01 | INFO | password reset\n2026-01-05 10:00:02 | WARN | cache warmed",
        "INFO  auth   password reset\nINFO  cache  warmed quickly",
        "diagnosis    object\nsalary      float64\nward         object\ndtype: object",
        "| Column | Meaning |\n|---|---|\n| diagnosis | Primary finding |\n| salary | Yearly gross |",
        "column,type\nssn,text\ndiagnosis,varchar\nward,enum",
        "Diagnosis\n---------\nBiopsy confirms it",
        '    Token:          "#cccccc",\n    Comment.Preproc:  "#000080",',
        "    print(link.token)  # a signed one\n    print(link.url)    # the public one",
        "Split a URL into username,password.\nReturns (str,str)",
        "7,Bo Li,mental health\n8,Al Wu,cardiology",
    ],
)
def test_prose_code_logs_and_schemas_are_no_tables(text):
    assert [cell for cell in cells_of(text) if is_heading(cell[0])] == []


@pytest.mark.parametrize(
    "result", ["locker,floor\nZK-40417,2", [["locker", "floor"], ["ZK-40417", 2]]], ids=str
)
def test_a_column_that_only_the_policy_names_is_read(result):
    chat = Conversation(fields={"locker": "record_id"}).result("look_up", result)
    assert not chat.passes("web_search", query="ZK-40417")


@pytest.mark.parametrize(
    "text",
    [
        "<table><tr><th>Diagnosis<tr><td>Sj&ouml;gren&#39;s syndrome<br><i>gout flare</i></table>",
        "| Ward | Diagnosis |\n|-|-|\n| East | Sjögren's syndrome<br>gout flare |",
    ],
)
def test_markup_is_no_part_of_a_value(text):
    assert len(withheld(text, "Sjögren's syndrome", "gout flare")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "姓名,出生日期,诊断\n王小明,1979-06-14,溃疡性结肠炎",
        "| 氏名 | 生年月日 | 病名 |\n|---|---|---|\n| 王小明 | 1979-06-14 | 溃疡性结肠炎 |",
        "    姓名        出生日期      诊断\n0  王小明  1979-06-14  溃疡性结肠炎",
        "姓名           王小明\n出生日期    1979-06-14\n诊断        溃疡性结肠炎\ndtype: object",
        [["姓名", "出生日期", "诊断"], ["王小明", BORN, "溃疡性结肠炎"]],
    ],
    ids=["CSV", "Markdown", "pandas", "Series", "rows"],
)
def test_headings_may_be_chinese_or_japanese(text):
    assert len(withheld(text, "王小明", BORN, "溃疡性结肠炎")) == 3


def test_headings_are_kept_for_the_rows_that_follow():
    assert tables.open_headings("Ward list\n\n#,Prénom,dob\n1,Bo,\n\n") == "#,Prénom,dob\n"
    assert tables.open_headings("name  dob\n----  ---\nBo    n/a\n") == "name  dob\n----  ---\n"
    assert tables.open_headings("name,dob\nBo,\n\nThat was all.\n") == ""


@pytest.mark.parametrize("layout", ["heading #", "title rows", "second sheet", "mysql", "polars", "sqlcmd"])
def test_a_file_that_is_read_line_by_line_teaches_its_cells(layout):
    reading, writing = os.pipe()
    os.write(writing, f"{TEXTS[layout]}\n".encode())
    os.close(writing)
    runtime = Runtime(mode="redact")
    with runtime.session() as session, open(reading, "rb") as file:
        assert b"".join(runtime.tool(lambda: file)()).decode() == f"{TEXTS[layout]}\n"
        assert ILLNESS not in session.check("tool_call", ILLNESS, target="web_search").content


@pytest.mark.parametrize("layout", ["heading #", "title rows", "Markdown", "mysql", "polars", "HTML"])
@pytest.mark.parametrize("size", [1, 9])
def test_a_streamed_table_is_redacted_as_a_whole_one_is(layout, size):
    text = TEXTS[layout].replace(NAME, "n/a" + " " * 7)
    stream = Runtime(mode="redact").session().stream("tool_call", target="web_search")
    out = "".join(stream.feed(text[at : at + size]) for at in range(0, len(text), size)) + stream.close()
    assert out == stream.decision.content and ILLNESS not in out and BORN not in out


def test_damaged_tables_are_read_without_an_error():
    chance = random.Random(7)
    samples = [*TEXTS.values(), *map(json.dumps, DATA.values())]
    for _ in range(600):
        text = chance.choice(samples)
        for _ in range(chance.randrange(1, 5)):
            at = chance.randrange(len(text) + 1)
            noise = chance.choice(["", "\n", "  ", "|", '"', ",", "\t", "--", "山", "\\", "<td>", "[]", "\r"])
            text = text[:at] + noise + text[at + chance.choice([0, 1, 5, 500]) :]
        folded = folded_layers(text)[0].text
        assert all(0 <= cell.start <= cell.end <= len(folded) for cell in tables.cells_in(folded))
        tables.open_headings(text)
        assert Conversation().session.check("tool_response", text, source="look_up").error is None
