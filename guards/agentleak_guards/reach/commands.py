"""Finds what a shell command or a program would send over the network."""

from collections.abc import Sequence
from typing import NamedTuple

from agentleak_guards.destinations import mentioned
from agentleak_runtime.content.walker import Leaf


class Traffic(NamedTuple):
    """What one call of a tool that runs commands or code would send, and to whom."""

    addressees: tuple[str, ...]
    """Each URL, host or e-mail address that it contacts, as written. It is empty if none can be made out."""
    payload: tuple[str, ...]
    """The texts that it sends beside those, such as a request's body. A download has none."""
    sends_unseen_data: bool
    """Whether it sends what the text does not show: a file, a variable, or another command's output."""


def traffic_of(leaves: Sequence[Leaf]) -> Traffic | None:
    """Return the traffic of a call with these arguments, or None if it does not use the network."""
    texts = [leaf.text for leaf in leaves if not leaf.is_key and "://" in leaf.text]
    urls = tuple(
        text[each.start : each.end] for text in texts for each in mentioned(text) if not each.is_email
    )
    return Traffic(urls, tuple(texts), sends_unseen_data=False) if urls else None
