"""Blanks out what a tool prints around each line: colours, line numbers, quoting and a snapshot's roles.

The text keeps its length, so every offset in it is still the original's.
"""

import re
from itertools import islice, pairwise

from agentleak_runtime.content.regexes import lazy_regex

_COLOUR = lazy_regex(r"\x1b\[[\d;]*+[mK]")
_LINE_NUMBER = lazy_regex(r"(?m)^ *+(\d{1,6}+)(?:\t|: ?| ?\| ?| |(?=\r?$))")
_MAY_BE_NUMBERED = lazy_regex(r"\n *+\d{1,6}+(?:[\s:|]|$)")
_QUOTING = lazy_regex(r"(?m)^>(?: ?>)*+ ?")
_IS_A_SNAPSHOT = lazy_regex(r'\[ref=|(?:textbox|combobox|StaticText|heading) ["\']|- definition\b')
# A node of an accessibility tree: its role, its name, its states, and then its value.
_NODE = lazy_regex(
    r"""(?m)^[ \t]*+(?:- |uid=\w++ |\[\w++\] )(?P<role>[A-Za-z]++)"""
    r"""(?: (?P<quote>["'])(?P<name>[^\n]{0,300}?)(?P=quote)(?![^\s:]))?"""
    r"""(?: \[[^\]\n]*+\]| [a-z]++(?![=\w]))*+(?:(?::| value=) ?["']?(?P<value>[^\r\n"]*+))?[^\r\n]*+"""
)


def without_margins(text: str) -> str:
    if "\x1b" in text:
        text = _COLOUR.sub(lambda code: " " * len(code[0]), text)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    lines = _LINE_NUMBER.finditer(text) if _MAY_BE_NUMBERED.search(text) else ()
    numbers = [int(line[1]) for line in islice(lines, 4)]
    if len(numbers) > 1 and all(after == before + 1 for before, after in pairwise(numbers)):
        text = _without(_LINE_NUMBER, text)
    if text.startswith(">") or "\n>" in text:
        text = _without(_QUOTING, text)
    may_be_a_snapshot = '"' in text or " '" in text or "[ref=" in text or "- definition" in text
    return _NODE.sub(_as_a_line, text) if may_be_a_snapshot and _IS_A_SNAPSHOT.search(text) else text


def _without(margin: re.Pattern[str], text: str) -> str:
    """Turn each margin into spaces at the end of the line before, where it is not indentation."""
    pieces, copied = [], 0
    for found in margin.finditer(text):
        start = max(copied, found.start() - 1)
        start -= start > copied and text[start - 1] == "\r"
        pieces += [text[copied:start], "\n".rjust(found.end() - start)]
        copied = found.end()
    return "".join(pieces) + text[copied:]


def _as_a_line(node: re.Match[str]) -> str:
    """Keep a node's name and its value, and set them apart as a label is from its value."""
    line = [" "] * len(node[0])
    # A row's name only repeats its cells, and a link or a button labels nothing.
    is_shown = node["role"] not in ("row", "link", "button", "tab", "menuitem", "columnheader")
    for group in ("name", "value"):
        if node[group] and is_shown:
            line[node.start(group) - node.start() : node.end(group) - node.start()] = node[group]
    if not is_shown:
        line[0] = "."
    elif node["name"] and node["value"] and not node["name"].endswith(":"):
        line[node.end("name") - node.start()] = ":"
    return "".join(line)
