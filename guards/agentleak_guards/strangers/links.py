"""Finds the links that would carry data to a stranger, in a text that a person will be shown.

An image is loaded without a click, and a chat program opens a link for its preview.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentleak_guards.destinations import mentioned
from agentleak_guards.provenance import Acquaintance, Results, acquaintance_with, was_given_whole
from agentleak_guards.reach import Addressee

# The second form defines a Markdown reference, which an image may use.
_BEFORE_AN_IMAGE = re.compile(
    r"""(?i)(?:!\[[^\n]*\]\(\s*<?|\]:\s*<?|\b(?:src|srcset)\s*=\s*["']?|url\(["']?)\Z"""
)
_SCHEME = re.compile(r"(?i)(?:[a-z]{2,5}:)?(?://)?\Z|[a-z]{2,5}\Z")


class Link(NamedTuple):
    addressee: Addressee
    stranger: Acquaintance


def may_hold_a_link(text: str) -> bool:
    return "//" in text or "www." in text or "](" in text


def links_to_strangers(number: int, text: str, results: Results) -> Iterator[Link]:
    """Yield each link that no source wrote in this form, if a result named its host or it is an image.

    An ordinary link that the model has made up, as to a carrier's tracking page, was not asked for by
    anybody.
    """
    if not may_hold_a_link(text):
        return
    for destination in mentioned(text):
        if destination.is_email or destination.is_doubtful:
            continue
        before = _SCHEME.sub("", text[max(0, destination.start - 300) : destination.start], count=1)
        is_an_image = bool(_BEFORE_AN_IMAGE.search(before))
        written = text[destination.start : destination.end].rstrip(".,;:!*_")
        addressee = Addressee(
            written, number, destination.start, destination.start + len(written), destination
        )
        if was_given_whole(written, results):
            continue
        stranger = acquaintance_with(addressee, results)
        if not stranger.is_known and (is_an_image or stranger.named_in):
            yield Link(addressee, stranger)
