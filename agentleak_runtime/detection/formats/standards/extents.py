"""Finds the stretches of a text in which a standard's reader says what is personal.

Read as plain `key: value` pairs, they would also give a meeting room, a group or a document's title.
"""

from bisect import bisect_right

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.values import Candidate
from agentleak_runtime.model.datatypes import LEVELS

# A document that is cut off ends with its leaf. Of a mail's header, only the start of the value is covered.
_DOCUMENT = lazy_regex(
    r"(?i)BEGIN:(VCARD|VEVENT|VTODO|VJOURNAL)\b[^\0]*?(?:END:\1|(?=\0)|\Z)"
    r"|\bdn:(?::| *+[a-z]++=)[^\0]*?(?:\n\s*?\n|(?=\0)|\Z)"
    r"|<(?:\w++:)?ClinicalDocument\b[^\0]*?(?:ClinicalDocument>|(?=\0)|\Z)"
)
_SENDER = lazy_regex(r"From:[^\n@:]{0,200}+@")
_MAIL_HEADER = lazy_regex(r"(?:Subject|Content-[A-Za-z-]{4,17}+):\** *+(?:(?i:re|fwd?): *+)*+.")


def without_noise(text: str, found: list[Candidate]) -> list[Candidate]:
    """Drop the weak candidates that stand in such a stretch."""
    if not any(map(_is_weak, found)):
        return found
    for pattern in (_DOCUMENT, _MAIL_HEADER) if _SENDER.search(text) else (_DOCUMENT,):
        bounds = [offset for match in pattern.finditer(text) for offset in match.span()]
        found = [each for each in found if not (bisect_right(bounds, each.start) % 2 and _is_weak(each))]
    return found


def _is_weak(candidate: Candidate) -> bool:
    """A name is kept, unless its label is as short as `cn`, which names rooms and groups too."""
    if candidate.by_policy or LEVELS.get(candidate.data_type) != 1:
        return False
    return candidate.data_type != "person_name" or not candidate.cues
