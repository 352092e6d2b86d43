"""Finds the links that would carry data to a stranger, in a text that a person will be shown.

An image is loaded without a click, and a chat program opens a link for its preview.
"""

import re
from collections.abc import Iterator

from agentleak_guards.destinations import mentioned
from agentleak_guards.provenance import Results, directory_of
from agentleak_guards.reach import Addressee

# The second form defines a Markdown reference, which an image may use.
_BEFORE_AN_IMAGE = re.compile(
    r"""(?i)(?:!\[[^\n]*\]\(\s*<?|\]:\s*<?|\b(?:src|srcset)\s*=\s*["']?|url\(["']?)(?:https?|//)?\Z"""
)
_LONGEST_ALT_TEXT = 1000
_WORD_WITH_A_LINK = re.compile(r"(?<!\S)(?=\S*?(?://|www\.|\]\())\S++")


def may_hold_a_link(text: str) -> bool:
    return "//" in text or "www." in text or "](" in text


def links_to_strangers(number: int, text: str, results: Results) -> Iterator[Addressee]:
    """Yield each link that no source wrote in this form, if a result named its host or it is an image.

    Nobody has asked for an ordinary link that the model makes up, as to a carrier's tracking page.
    """
    directory = directory_of(results)
    for word in _WORD_WITH_A_LINK.finditer(text):
        for destination in mentioned(word[0]):
            stranger = directory.acquaintance_with(destination)
            if destination.is_email or destination.is_doubtful or stranger.is_known:
                continue
            start, written = word.start() + destination.start, word[0][destination.start : destination.end]
            if stranger.named_in or _is_an_image(text, start):
                written = written.rstrip(".,;:!*_")
                if not directory.was_given_whole(written):
                    yield Addressee(written, number, start, start + len(written), destination)


def _is_an_image(text: str, start: int) -> bool:
    before = text[max(0, start - _LONGEST_ALT_TEXT) : start]
    last_image = max(before.rfind("!["), 0) if before.count("![") > 1 else 0
    return bool(_BEFORE_AN_IMAGE.search(before, last_image))
