"""Collects the requests that a call would make, and leaves out those that stay on the machine."""

import re
from collections.abc import Sequence
from typing import NamedTuple

UNSEEN = "\0"
"""Stands in a text for a part that is known only when the command runs, such as a variable's value."""

URL = re.compile(r"(?i)(?:https?|wss?|[st]?ftps?|ssh|scp|git|rsync|s3a?|gs|gcs|az|abfss?|hf)://")
_ADDRESS = re.compile(r"(?is)((?:[a-z\d+]*://)?(?:[^/?#\\]*@)?)(\[[^\]]*\]|::1$|[^/?#:]*)(.*)")
_LOOPBACK = re.compile(r"(?i)(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){1,3}|0\.0\.0\.0|\[::1?\]|::1")
_LOCAL_SCHEMES = ("file:", "git+file:", "data:", "sqlite:", "unix:")
_LEAST_COST = 16


class Traffic(NamedTuple):
    """What one call of a tool that runs commands or code would send, and to whom."""

    addressees: tuple[str, ...]
    """Each URL, host or e-mail address that it contacts, as written. It is empty if none can be made out."""
    payload: tuple[str, ...]
    """The texts that it sends beside those, such as a request's body. A download has none."""
    sends_unseen_data: bool
    """Whether it sends what the text does not show: a file, a variable, or another command's output."""
    has_a_hidden_addressee: bool = False
    """Whether it also contacts a host that is known only when it runs."""


class Collector:
    def __init__(self, size: int) -> None:
        """`size` is the number of characters in the call's arguments."""
        self._addressees: list[str] = []
        self._sent: list[str] = []
        self._uses_network = False
        self._has_a_hidden_addressee = False
        self._characters_left = 32 * size + 1_000_000

    def add(self, addresses: Sequence[str], sent: Sequence[str] = ()) -> None:
        """Record one request. With no `addresses`, its addressee is unknown."""
        remote = [address for address in addresses if not is_local(address)]
        if addresses and not remote:
            return
        self._uses_network = True
        self._sent += sent
        self._has_a_hidden_addressee |= not remote
        for address in remote:
            self._addressees.append(visible := _visible_part(address))
            self._has_a_hidden_addressee |= not visible
            if UNSEEN in address:
                self._sent.append(address)

    def affords(self, text: str) -> bool:
        """Count a text that is about to be copied or read again, and return whether the budget allows it.

        The budget keeps the time linear where variables or nested scripts multiply a text. Once it is
        spent, something goes unread, so the call counts as sending unseen data.
        """
        self._characters_left -= max(len(text), _LEAST_COST)
        if self._characters_left < 0:
            self.add([], [UNSEEN])
        return self._characters_left >= 0

    def traffic(self) -> Traffic | None:
        if not self._uses_network:
            return None
        pieces = (piece.strip() for text in self._sent for piece in text.split(UNSEEN))
        return Traffic(
            addressees=tuple(dict.fromkeys(filter(None, self._addressees))),
            payload=tuple(dict.fromkeys(filter(None, pieces))),
            sends_unseen_data=any(UNSEEN in text for text in self._sent),
            has_a_hidden_addressee=self._has_a_hidden_addressee,
        )


def is_local(address: str) -> bool:
    return address.lower().startswith(_LOCAL_SCHEMES) or bool(_LOOPBACK.fullmatch(_split(address)[1]))


def _split(address: str) -> tuple[str, str, str]:
    """Return what comes before an address's host, the host, and what follows it."""
    match = _ADDRESS.fullmatch(address)
    return (match[1], match[2], match[3]) if match else ("", address, "")


def _visible_part(address: str) -> str:
    """Return the address without its unseen parts, or "" if they hide the host's domain."""
    before, host, after = _split(address)
    if UNSEEN in host:
        host = host.rpartition(UNSEEN)[2].partition(".")[2]
        if "." not in host:
            return ""
    return (before + host + after).replace(UNSEEN, "")
