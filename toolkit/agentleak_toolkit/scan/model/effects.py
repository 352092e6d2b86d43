"""What a call outside the project does with data."""

# The patterns are a table, with one effect a line.
# ruff: noqa: E501

import re
import sys
from functools import lru_cache

from agentleak_toolkit.scan.model.topology import Role
from agentleak_toolkit.scan.model.values import HOLE, Call, text, texts

EFFECTS: dict[str, tuple[tuple[Role, ...], bool]] = {
    "search": (("outbound", "untrusted"), True),
    "fetch": (("outbound", "untrusted"), True),
    "post": (("outbound", "untrusted"), True),
    "service": (("outbound",), False),
    "page": (("untrusted",), False),
    "inbox": (("sensitive", "untrusted"), False),
    "send": (("outbound",), False),
    "execute": (("outbound",), True),
    "read": (("sensitive",), False),
    "database": (("sensitive",), False),
    "write": (("durable",), False),
    "harmless": ((), False),
}
"""The roles that each gives a tool, and whether the tool can then send anything to anybody."""

_HTTP = r"(?:requests|httpx|aiohttp|urllib3|http\.client|cloudscraper|niquests)\b.*\."
_DATABASES = """sqlite3 aiosqlite psycopg psycopg2 asyncpg pymysql mysql sqlalchemy sqlmodel pymongo motor redis duckdb
snowflake elasticsearch supabase chromadb pinecone qdrant_client weaviate neo4j simple_salesforce hubspot gspread
firebase_admin fhirclient pyodbc oracledb mem0""".split()
_SEARCHES = """tavily serpapi duckduckgo_search ddgs googlesearch exa_py wikipedia arxiv yfinance praw newsapi
firecrawl newspaper trafilatura feedparser youtube_transcript_api""".split()
_MESSAGING = """smtplib aiosmtplib yagmail slack_sdk slack twilio sendgrid resend mailchimp discord telegram tweepy
socket ftplib paramiko stripe jira github notion_client kafka pika""".split()
_WRITES = r"(?:a?put\w*|insert\w*|update\w*|upsert\w*|add\w*|h?set|save|create|commit)$"
_CALLS = {
    "inbox": r"(?:imaplib|poplib|imapclient|exchangelib|zenpy)\..*|.*\.(?:messages\(\)\.(?:list|get)|conversations_history)",
    "execute": r"subprocess\.\w+|os\.(?:system|popen)|exec|eval|asyncio\.create_subprocess_\w+|.*PythonREPL\(\)\.run|e2b\w*\..*",
    "search": rf"(?:{'|'.join(_SEARCHES)})\..*|langchain\w*\..*(?:APIWrapper|SearchWrapper)\(\)\.\w+",
    "send": rf"{_HTTP}(?:post|put|patch|delete)|(?:{'|'.join(_MESSAGING)})\..*|.*\.(?:sendmail|send_e?mail|send_mail|chat_postMessage|put_object|upload_file\w*|publish|messages\(\)\.send)",
    "fetch": rf"{_HTTP}(?:get|head|request|stream|ws_connect)|urllib\.request\.url(?:open|retrieve)|(?:playwright|selenium)\..*\.(?:goto|get)|langchain\w*\..*(?:Web|URL|Url|Html|Youtube)\w*Loader(?:\(\)\.\w*load\w*)?",
    "write": rf".*\.(?:write_text|write_bytes|to_csv|to_excel|to_sql)|(?:.*\.)?open(?:\(\))?\.(?:write|writelines)|(?:json|pickle|yaml)\.dump|csv\..*\.writerows?|(?:.*(?:store|memory)|(?:{'|'.join(_DATABASES)})\b.*)\.{_WRITES}",
    "read": rf".*\.(?:read_text|read_bytes|fetch(?:one|all|many|row|val)|find_one|similarity_search\w*|get_object|objects\.(?:get|filter|all))|(?:pandas|polars)\.read_\w+|(?:pypdf|PyPDF2|fitz|pdfplumber|docx|openpyxl)\..*|langchain\w*\..*(?:Loader\(\)\.\w*load\w*|SQLDatabase\b.*\.run)|.*(?:store|memory)\.a?(?:get|search)|(?:{'|'.join(_DATABASES)})\b.*\.(?:h?get\w*|find\w*|search\w*|query\w*|select|fetch\w*|scalars?|aggregate)",
}
_ANY = re.compile("|".join(f"(?P<{effect}>{pattern})" for effect, pattern in _CALLS.items()))
_SQL = re.compile(r"(?i)\s*(?:(insert|update|delete|replace|merge)|select|with)\s")
_ROWS = re.compile(r"\.(?:exec\w*|fetch\w+|find_one|objects\.\w+)$|SQLDatabase")
_FIXED_HOST = re.compile(rf"(?:https?://[^/{HOLE}]+|{HOLE})/[^{HOLE}]|https?://[^/{HOLE}]+(?:/|$)")


@lru_cache(maxsize=65536)
def _by_path(path: str) -> str:
    return (match.lastgroup or "") if (match := _ANY.fullmatch(path)) else ""


def effect_of(call: Call) -> str:
    if call.name == "open" and call.path.partition(".")[0] not in ("webbrowser", "urllib", "PIL"):
        modes = texts(call.get("mode", int(call.path in ("open", "io.open", "aiofiles.open", "gzip.open"))))
        return "" if any(set(mode) & set("wax") for mode in modes) else "read"
    if call.name in ("execute", "executemany", "exec") and "." in call.path:
        statement = next(filter(None, map(_SQL.match, texts(*call.values))), None)
        if statement or call.path.partition(".")[0] in _DATABASES:
            return "write" if statement and statement[1] else "read"
    if call.path == "print" and getattr(call.get("file"), "path", "").endswith("open()"):
        return "write"
    if call.name == "request" and text(call.get("method", 0)).upper() in ("POST", "PUT", "PATCH"):
        return "send"
    return _by_path(call.path)


def lets_out(call: Call) -> bool:
    """Whether it sends or stores an argument of the code that makes it."""
    roles = EFFECTS.get(effect_of(call), ((), False))[0]
    return bool({"outbound", "durable"} & set(roles)) and any(mark.kind == "argument" for mark in call.marks)


def gives_a_library_arguments(call: Call) -> bool:
    package, dot, _ = call.path.partition(".")
    is_foreign = dot and package.isidentifier() and package not in sys.stdlib_module_names
    return bool(is_foreign) and any(mark.kind == "argument" for mark in call.marks)


def reads_rows(call: Call) -> bool:
    """Whether a call that reads data takes it from a database or a table."""
    return call.path.partition(".")[0] in (*_DATABASES, "pandas", "polars") or bool(_ROWS.search(call.path))


def goes_anywhere(call: Call) -> bool:
    """Whether the model chooses the host."""
    url = call.get("url", int(call.name in ("request", "stream")))
    is_chosen = any(mark.kind == "argument" for mark in getattr(url, "marks", ()))
    return is_chosen and not _FIXED_HOST.match(text(url))


def is_http(call: Call) -> bool:
    return bool(re.match(_HTTP, call.path))


def brings_untrusted(path: str) -> bool:
    return _by_path(path) in ("search", "fetch", "inbox")


def named(path: str) -> str:
    return path.replace("()", "").strip(".")
