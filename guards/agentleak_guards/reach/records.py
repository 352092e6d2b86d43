"""Says whether a call works on the application's own database, and whether it changes a record there."""

from collections.abc import Iterator, Sequence

from agentleak_guards.labels import label_words, own_words
from agentleak_guards.reach.inference import Effect, Nature
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.model.tools import Reach

_DATABASES = frozenset(
    "sql db database postgre postgres postgresql mysql mariadb sqlite mssql duckdb".split()
)
_CHANGING = frozenset("update set edit modify change amend patch upsert".split())
_FILES = frozenset("file filename filepath path notebook apply diff".split())
_STATEMENTS = frozenset("sql query statement".split())
_NAME = r"""[\w.$"`\[\]\\]{1,200}+"""
_WRITING = lazy_regex(
    rf"(?i)\b(?:update\s++(?:{_NAME}\s++){{1,8}}?set\s++(?:\(|{_NAME}\s*+=)"
    rf"|(?:insert|replace|merge|upsert)\s++(?:\w++\s++){{0,2}}into\s|delete\s++from\s)"
)
_READING = lazy_regex(r"(?is)\s*+(?:select|with)\s.{1,4000}?\bfrom\s")
# With one of these, a statement can pass a value to another server, a file or a program.
_LEAVING = lazy_regex(
    r"(?i)://|\\\\\w|\\[!o]|^\s*+\.[a-z]|\b(?:dblink\w*|outfile|dumpfile|open(?:rowset|query|datasource)"
    r"|xp_\w+|utl_\w+|http\w*\s*+\(|load_file|writefile|pg_notify|attach\s|copy\s*+\(|to\s++program)"
)


def is_a_database(tool: str, nature: Nature, leaves: Sequence[Leaf] = ()) -> bool:
    """Whether the tool is a database of the application's, in which this call's values stay."""
    if nature.reach is not Reach.INSIDE or nature.effect is Effect.EXECUTE:
        return False
    runs_sql = any(_READING.match(text) or _WRITING.match(text) for text in _statements(leaves))
    is_named_so = not _DATABASES.isdisjoint(label_words(tool))
    return (runs_sql or is_named_so) and not any(_LEAVING.search(leaf.text) for leaf in leaves)


def changes_a_record(tool: str, nature: Nature, leaves: Sequence[Leaf] = ()) -> bool:
    """Whether it runs SQL that writes, or its name says that it changes something other than a file."""
    if nature.reach is not Reach.INSIDE:
        return False
    words = set(label_words(tool))
    may_run_any_text = nature.effect is Effect.EXECUTE or words & _DATABASES
    if any(map(_WRITING.search, (leaf.text for leaf in leaves) if may_run_any_text else _statements(leaves))):
        return True
    arguments = {word for leaf in leaves for word in own_words(leaf.path[:1])}
    return nature.effect is Effect.OTHER and bool(words & _CHANGING) and _FILES.isdisjoint(words | arguments)


def _statements(leaves: Sequence[Leaf]) -> Iterator[str]:
    return (leaf.text for leaf in leaves if not _STATEMENTS.isdisjoint(own_words(leaf.path)))
