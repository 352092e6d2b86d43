"""Finds the SQL in a tool's arguments: bare, in a code fence, in a shell command or in a program."""

from collections.abc import Iterator
from itertools import islice

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf

_LONGEST_STATEMENT = 8000  # the rest is usually a list of values, which says nothing about the columns
_MOST_STATEMENTS = 8

# A script starts at a quote, on a new line, or after a colon. A fence's language may stand before it.
_START = lazy_regex(
    r"""(?im)(?:(?<!\w\w)(?P<quote>\"\"\"|'''|\\?["'])\s{0,80}+|^[ \t]*+|```(?:\w{1,12} )?|[:;] ?|\*/ ?)"""
    r"(?P<verb>\(?(?:select|with|insert|update|delete|pragma|describe|desc|show|set|use|begin)\s"
    r"|\\d\+? |--\s|/\*|\.(?:mode|headers?|separator) )"
)
_END_OF_A_BLOCK = lazy_regex(r"(?m)```|^(?:EO[A-Z]{1,4}|SQL|_*END_\w+)\r?$")
_INSIDE = {
    '"""': lazy_regex(r'(?:[^"]++|"(?!""))*+'),
    "'''": lazy_regex(r"(?:[^']++|'(?!''))*+"),
    '\\"': lazy_regex(r'(?:[^\\]++|\\(?!"))*+'),
    "\\'": lazy_regex(r"(?:[^\\]++|\\(?!'))*+"),
    # Python joins strings that stand side by side, and a shell writes a quote within quotes as '\''.
    '"': lazy_regex(r'(?s)(?:[^"\\]++|\\.|"[ \r\\+]*+\n[\s+]*+f?"|"")*+'),
    "'": lazy_regex(r"""(?s)(?:[^'\\]++|\\.|'\\''|'"'"'|'[ \r\\+]*+\n[\s+]*+f?'|'')*+"""),
}
_SEAM = {'"': lazy_regex(r'"[ \r\\+]*+\n[\s+]*+f?"'), "'": lazy_regex(r"'[ \r\\+]*+\n[\s+]*+f?'")}
_ESCAPED_QUOTE = lazy_regex(r"""'\\'(')|'"'"(')|\\(["'`$])""")
_ESCAPED_SPACE = lazy_regex(r"\\[nt\n]")
_COMMENT_OR_STRING = lazy_regex(r"""(?ms)('[^']*+'|"[^"]*+")|--[^\n]*+|/\*.*?(?:\*/|\Z)|^\.[a-z]++ [^\n]*+""")
_STATEMENT = lazy_regex(r"""(?:[^;'"]++|'[^']*+'|"[^"]*+"|['"])++""")
_VERB = lazy_regex(r"(?i)[(\s]*+(?:(select|with)|(insert|update|delete)|pragma|desc|describe|show|\\d)\b")
_DESCRIPTION = lazy_regex(
    r"""(?i)(?:pragma\s++(?:\w++\.)?table_x?info\s*+[(=]\s*+|select\s++\*\s++from\s++pragma_table_info\(|"""
    r"""desc(?:ribe)?\s++(?:table\s++)?|show\s++(?:full\s++)?(?:columns|fields)\s++(?:from|in)\s++|\\d\+? )"""
    r"""((?:[\w.$]++|"[^"]++"|'[^']++'|`[^`]++`|\[[^\]]++\])++)\s*+\)?"""
)
_ABOUT_A_TABLE = lazy_regex(r"(?i)describe|schema|columns|table_?info")
_TABLE_ARGUMENTS = ("table", "table_name", "tableName")
# SQL that is only written down, sent or searched for gives no rows. What comes back is prose.
_TOOL_THAT_RUNS_NONE = lazy_regex(
    r"(?i)(?!.*(?:sql|query|db|database))"
    r".*(?:write|edit|patch|replace|create|grep|search|send|post|comment|think|todo)|.*checker$"
)
_ARGUMENT_THAT_IS_NOT_RUN = lazy_regex(
    r"content|file_text|(?:old|new)_?\w{1,8}|patch|diff|pattern|description"
)
_COMMAND_THAT_RUNS_NONE = lazy_regex(
    r"\s*+(?:cd \S++ && )?(?:cat ?>|cat <<\S++ ?>|tee |grep |rg |sed |git |gh )"
)
_WORDS = ("select", "returning", "pragma", "desc", "show ", "\\d")


def statements_in(tool: str, arguments: list[Leaf]) -> list[str]:
    """Return the statements in a call that may give rows. A tool that describes a table gives `DESCRIBE`."""
    found: list[str] = []
    for leaf in arguments:
        if leaf.is_key:
            continue
        if leaf.path and leaf.path[-1] in _TABLE_ARGUMENTS and _ABOUT_A_TABLE.search(tool):
            found.append(f"DESCRIBE {leaf.text[:200]}")
        elif any(map(leaf.text.lower().__contains__, _WORDS)) and _may_be_run(tool, leaf):
            found += islice(filter(_gives_rows, _statements(leaf.text)), _MOST_STATEMENTS)
    return found[:_MOST_STATEMENTS]


def _may_be_run(tool: str, leaf: Leaf) -> bool:
    name = str(leaf.path[-1]) if leaf.path else ""
    return not (
        _TOOL_THAT_RUNS_NONE.match(tool[:100])
        or (tool and _ARGUMENT_THAT_IS_NOT_RUN.fullmatch(name))
        or _COMMAND_THAT_RUNS_NONE.match(leaf.text)
    )


def _statements(text: str) -> Iterator[str]:
    for script in _scripts(text):
        for statement in _STATEMENT.finditer(_COMMENT_OR_STRING.sub(lambda kept: kept[1] or " ", script)):
            yield statement[0].strip()[:_LONGEST_STATEMENT]


def _scripts(text: str) -> Iterator[str]:
    position = 0
    while start := _START.search(text, position):
        first, quote = start.start("verb"), start["quote"]
        if quote and (inside := _INSIDE[quote].match(text, first)):
            yield _unquoted(inside[0], quote)
            position = inside.end() + len(quote)
        else:
            end = _END_OF_A_BLOCK.search(text, first)
            position = end.end() if end else len(text)
            yield text[first : end.start() if end else None]


def _unquoted(script: str, quote: str) -> str:
    if quote in _SEAM:
        script = _SEAM[quote].sub("", script)
    return _ESCAPED_SPACE.sub(" ", _ESCAPED_QUOTE.sub(r"\1\2\3", script))


def _gives_rows(statement: str) -> bool:
    if not (verb := _VERB.match(statement)):
        return False
    lowered = statement.lower()
    if verb[1] or verb[2]:
        return "returning" in lowered or bool(verb[1] and "select" in lowered and "from" in lowered)
    return described_table(statement) is not None


def described_table(statement: str) -> str | None:
    """Return the table, as it is written, whose columns the statement lists."""
    described = _DESCRIPTION.fullmatch(statement)
    return described[1] if described else None
