"""Restores the lines of a document that a tool has numbered, indented, quoted or escaped."""

import re

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats import margins

_ESCAPED_LINE_END = lazy_regex(r"(?:\\{1,2}r)?\\{1,2}n|\\{1,2}r")
_PADDED_SOFT_BREAK = lazy_regex(r"=[ \t]++\n")  # RFC 2045 lets a mail server add such spaces
_MARGIN = lazy_regex(r"[ \t>]*+")
_FOLD = lazy_regex(r"\n[ \t]")


def tidied(text: str) -> str:
    """Return the text with a line feed at the end of each line, and without margins."""
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    is_structured = '{"' in text or "{'" in text  # the escapes belong to its strings
    if not is_structured and max(text.count("\\n"), text.count("\\r")) > text.count("\n"):
        text = _ESCAPED_LINE_END.sub("\n", text)
    return _PADDED_SOFT_BREAK.sub("=\n", margins.cut_off(text))


def starting_at(first_line: re.Pattern[str], text: str) -> str:
    """Return the text from the first match on, without the indentation or the `>` that its line has."""
    if not (match := first_line.search(text)):
        return ""
    margin = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
    text = text[match.start() :]
    if margin and _MARGIN.fullmatch(margin):
        return text.replace(f"\n{margin}", "\n").replace(f"\n{margin.rstrip()}\n", "\n\n")
    return text


def unfolded(text: str) -> str:
    """Join each line that starts with a space or a tab to the line before it."""
    return _FOLD.sub("", text)
