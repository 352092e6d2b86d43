"""Blanks out what a tool prints around each line: colours, line numbers, quoting and a snapshot's roles.

Unless a function says otherwise, the text keeps its length, so every offset in it is still the original's.
"""

import re
from itertools import islice, pairwise

from agentleak_runtime.content.regexes import lazy_regex

_COLOUR = lazy_regex(r"\x1b\[[\d;]*+[mK]")
_COLOURED_NUMBER = lazy_regex(rf"(?m)^(?:{_COLOUR.pattern})++(\d++)(?:{_COLOUR.pattern})++:")
# As `cat -n`, `grep -n`, an editor or a compiler numbers a line. Folding turns the arrow into a space.
_NUMBER = r" *+(\d{1,7}+)(?:[\t→]|: ?| ?[|│] ?| |(?=\r?$))"
_LINE_NUMBER = lazy_regex(f"(?m)^{_NUMBER}")
_MAY_BE_NUMBERED = lazy_regex(f"(?m)\n{_NUMBER}")
# Numbered lines under a title or under nothing. Under headings or rows, the numbers are a table's column.
_LISTING = lazy_regex(
    r"(?m)(\A|^(?:(?:(?!--)[^\n\t|,; ]++ ?)++|[^\n]++(?:(?<=:)|(?<=: )))\n)((?: *+\n)*+)"
    rf"((?:(?! *+\d++  ){_NUMBER}[^\n]*+(?:\n|\Z)){{2,}}+)"
)
_QUOTING = lazy_regex(r"(?m)^>(?: ?>)*+ ?")
_IS_A_SNAPSHOT = lazy_regex(r'\[ref=|(?:textbox|combobox|StaticText|heading) ["\']|- definition\b')
# A node of an accessibility tree: its role, its name, its states, and then its value.
_NODE = lazy_regex(
    r"""(?m)^[ \t]*+(?:- |uid=\w++ |\[\w++\] )(?P<role>[A-Za-z]++)"""
    r"""(?: (?P<quote>["'])(?P<name>[^\n]{0,300}?)(?P=quote)(?![^\s:]))?"""
    r"""(?: \[[^\]\n]*+\]| [a-z]++(?![=\w]))*+(?:(?::| value=) ?["']?(?P<value>[^\r\n"]*+))?[^\r\n]*+"""
)


def without_margins(text: str) -> str:
    """Return a page of labels and values without its margins."""
    text = _without_colours(text)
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


def around_tables_blanked(text: str) -> str:
    """Return the text with plain line ends and blank margins. Its columns stay lined up."""
    text = _without_colours(text.replace("\r\n", " \n").replace("\r", "\n"))
    text = _QUOTING.sub(_blank, text) if "\n>" in text else text
    return _LISTING.sub(_without_line_numbers, text) if _MAY_BE_NUMBERED.search(text) else text


def cut_off(text: str) -> str:
    """Return a document without the colours, and the margins that most of its lines have. Offsets change."""
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    for margin in (_QUOTING, _LINE_NUMBER, _QUOTING):
        bare, count = margin.subn("", text)
        if count > 1 and count * 2 > text.count("\n"):
            text = bare
    return text


def _without_colours(text: str) -> str:
    if "\x1b" not in text:
        return text
    return _COLOUR.sub(_blank, _COLOURED_NUMBER.sub(lambda found: f"{found[1]}:".rjust(len(found[0])), text))


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _without_line_numbers(listing: re.Match[str]) -> str:
    return listing[1] + listing[2] + _LINE_NUMBER.sub(_blank, listing[3])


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
