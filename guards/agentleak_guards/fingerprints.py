"""Who owns which value, across sessions. Only keyed hashes are kept, of the values and of the people."""

import os
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from agentleak_runtime.detection.folding import fold, squashed
from agentleak_runtime.detection.layers import folded_layers

_SHORTEST, _LONGEST, _HEAD = 6, 256, 4
MOST_OWNERS = 16
"""A value that so many people have is nobody's."""
_HEADS = 1 << 16
_WORD = re.compile(r"\S+")


@dataclass(slots=True, repr=False)
class Claim:
    data_type: str
    origin: str | None
    """A hash of who first gave the value. None if a user only typed it."""
    owners: dict[bytes, bool]
    """Each with whether the application declared it to be theirs."""


class Print(NamedTuple):
    """Of a text, the same in every process. It is only ever kept sealed, or hashed again with a key."""

    digest: str
    head: int
    length: int


def digest_of(text: str) -> str:
    return blake2b(text.encode(errors="backslashreplace"), digest_size=16).hexdigest()


def print_of(text: str) -> Print:
    return Print(digest_of(text), _head(text[:_HEAD]), len(text))


def _head(letters: str) -> int:
    return crc32(letters.encode(errors="backslashreplace")) % _HEADS


class Fingerprints:
    def __init__(self, most: int) -> None:
        self._most, self._key, self._lock = most, os.urandom(32), threading.Lock()
        self._claims: dict[bytes, Claim] = {}
        self._by_owner: OrderedDict[bytes, dict[bytes, None]] = OrderedDict()
        self._added_at: dict[bytes, float] = {}
        self._size = 0
        # By a short hash of a value's first letters, the lengths that are worth hashing. It names nobody.
        self._lengths: dict[int, set[int]] = {}

    def of(self, digest: str) -> bytes:
        return blake2b(digest.encode(), key=self._key, digest_size=16).digest()

    def claim_on(self, prints: Iterable[Print]) -> Claim | None:
        return next(filter(None, (self._claims.get(self.of(each.digest)) for each in prints)), None)

    def add(self, owner: bytes, prints: Iterable[Print], claim: Claim, *, exclusive: bool) -> None:
        """With `exclusive`, it stops being theirs who were only seen with it."""
        with self._lock:
            owned = self._by_owner.setdefault(owner, {})
            self._by_owner.move_to_end(owner)
            self._added_at[owner] = time.time()
            for digest, head, length in prints:
                kept = self._claims.setdefault(
                    mark := self.of(digest), Claim(claim.data_type, claim.origin, {})
                )
                if len(kept.owners) >= MOST_OWNERS and owner not in kept.owners and not exclusive:
                    continue
                owners = {who: declared for who, declared in kept.owners.items() if declared or not exclusive}
                kept.owners = owners | {owner: claim.owners[owner] or owners.get(owner, False)}
                self._size += mark not in owned
                owned[mark] = None
                if _SHORTEST <= length <= _LONGEST:
                    self._lengths[head] = self._lengths.get(head, set()) | {length}
            while self._size > self._most:  # the person who was seen longest ago goes first
                oldest, owned = next(iter(self._by_owner.items()))
                self._drop(oldest, list(islice(owned, self._size - self._most)))

    def forget(self, owner: bytes, only: list[Print] | None = None) -> None:
        with self._lock:
            if owned := self._by_owner.get(owner):
                self._drop(
                    owner, list(owned if only is None else owned.keys() & {self.of(p.digest) for p in only})
                )

    def expire(self, seconds: float) -> None:
        """Forgets the people of whom nothing has been added for so long."""
        with self._lock:
            while (owner := next(iter(self._by_owner), None)) and time.time() - self._added_at[
                owner
            ] > seconds:
                self._drop(owner, list(self._by_owner[owner]))

    def found_in(self, text: str) -> Iterator[tuple[str, Claim]]:
        """The runs of whole words that somebody has claimed, whatever their case and punctuation."""
        if not self._claims:
            return
        layer = folded_layers(text)[0]
        words = layer.spaced.split()
        letters, ends, at = "".join(words), {}, 0
        for number, word in enumerate(words):
            ends[at := at + len(word)] = number
        spans: list[tuple[int, int]] = []
        for first, start in enumerate([0, *ends][:-1]):
            for size in self._lengths.get(_head(letters[start : start + _HEAD]), ()):
                if start + size in ends and (
                    claim := self.claim_on([print_of(letters[start : start + size])])
                ):
                    spans = spans or [word.span() for word in _WORD.finditer(layer.spaced)]
                    left, right = layer.original(spans[first][0], spans[ends[start + size]][1])
                    yield text[left:right], claim

    def _drop(self, owner: bytes, marks: list[bytes]) -> None:
        owned = self._by_owner[owner]
        for mark in marks:
            del owned[mark]
            self._size -= 1
            if claim := self._claims.get(mark):
                claim.owners = {who: declared for who, declared in claim.owners.items() if who != owner}
                if not claim.owners:
                    del self._claims[mark]
        if not owned:
            del self._by_owner[owner], self._added_at[owner]


def letters_of(text: str) -> str:
    return squashed(fold(text))
