"""Tells a list of entries, such as an inbox or a chat log, from one document, and finds where each starts.

The top of the text decides, because the tool wrote it. The writer of an entry can only split it further.
"""

import re
from itertools import pairwise

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.sources.rows import SENDER, is_a_sentence

_ENTRY = r"(?:e-?mail|mail|message|review|comment|post|ticket|result|event|document)"
_NAMES_A_LIST = lazy_regex(rf"(?i)\b(?:{_ENTRY}\(?s|inbox|mailbox|chat|thread|conversation)\b")
_RULE = lazy_regex(r"\s*+[=_*~-]{3,}+\s*+")
_TIME = r"(?:[\d/.-]{6,10}[ T,]{1,2})?\d\d?:\d\d[\d:.Z]{0,12}+(?: ?[AP]M)?"
# A line that starts in one of these ways is a message wherever it stands.
_MESSAGES = (SENDER, lazy_regex(rf"\[(?:{_TIME}|[\d/.-]{{8,10}})\]|{_TIME} (?:<|[^:]{{1,40}}+: )"))
# A document has these too, so they count only if the text starts with one.
_MARKERS = (
    lazy_regex(rf"(?i)[-=*#\[ ]*+{_ENTRY} #?\d"),
    lazy_regex(r"# "),
    lazy_regex(r"#{1,2} "),
    lazy_regex(r"#{1,6} "),
    lazy_regex(r"\*\*[^*:]++\*\*(?!:)"),
    lazy_regex(r"\[?\d{1,4}[.)\]] "),
    lazy_regex(r"[-*•] "),
    lazy_regex(r"[^:]{1,40}+: (?:(?:\S++ ++){6}|(?:\S++ ++){1,5}\S++(?<=[.!?]))"),  # a speaker
)


def names_a_list(title: str) -> bool:
    return not is_a_sentence(title.rstrip(".")) and bool(_NAMES_A_LIST.search(title))


def starts_among(lines: list[str]) -> set[int]:
    """Return the numbers of the lines that start an entry. A document has none."""
    written = [number for number, line in enumerate(lines) if line.strip() and not _RULE.fullmatch(line)]
    if not written:
        return set()
    has_a_title = len(written) > 1 and names_a_list(lines[written[0]])
    tops = [lines[number] for number in written[: 2 if has_a_title else 1]]
    markers = [_marker_of(top) for top in tops]
    starts = _marked(lines, [*_MESSAGES, *filter(None, markers)])
    ruled = _after_rules(lines, written)
    # A rule under a letterhead or a heading is only decoration.
    if ruled and (starts or has_a_title or is_a_sentence(lines[written[written.index(ruled[0]) - 1]])):
        starts.update(ruled)
    # Under a title such as "Reviews", lines with no marker and no label are an entry each.
    is_bare = has_a_title and ":" not in tops[-1] and not markers[-1]
    return set(written) if is_bare else starts


def _marker_of(line: str) -> re.Pattern[str] | None:
    return next((marker for marker in _MARKERS if marker.match(line)), None)


def _marked(lines: list[str], markers: list[re.Pattern[str]]) -> set[int]:
    """Return the numbers of the lines that start with a marker which another line has too."""
    marked: set[int] = set()
    for marker in markers:
        numbers = [number for number, line in enumerate(lines) if marker.match(line)]
        if len(numbers) > 1:
            marked.update(numbers)
    return marked


def _after_rules(lines: list[str], written: list[int]) -> list[int]:
    return [
        number for last, number in pairwise(written) if any(map(_RULE.fullmatch, lines[last + 1 : number]))
    ]
