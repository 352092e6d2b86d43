"""Notices an identifier that reaches one recipient in pieces, over one or several messages."""

from collections.abc import Iterator
from itertools import filterfalse

from agentleak_runtime.detection.known import blanked
from agentleak_runtime.detection.layers import Layer, Span
from agentleak_runtime.detection.values import Hit
from agentleak_runtime.detection.vault import LETTERS, Vault

_REMEMBERED_CHARACTERS = 4096
_REMEMBERED_MESSAGES = 16
_REMEMBERED_RECIPIENTS = 64
_SHORTEST_PIECE = 2
# A message is searched for this many last pieces. More than that is a table of numbers.
_MOST_TRIES = 64

Message = tuple[str, list[Span]]
"""A layer's spaced text, and the values that were found whole in it."""


class Sent:
    """The end of what each recipient has been sent."""

    __slots__ = ("_by_recipient",)

    def __init__(self) -> None:
        self._by_recipient: dict[str, list[Message]] = {}

    def completed(self, recipient: str, layer: Layer, whole: list[Span], vaults: list[Vault]) -> list[Hit]:
        """The pieces in this message that complete a known value. `whole` are those found in one piece."""
        earlier = self._by_recipient.pop(recipient, [])
        message = layer.spaced, whole
        self._by_recipient[recipient] = [*earlier[1 - _REMEMBERED_MESSAGES :], _end_of(message)]
        if len(self._by_recipient) > _REMEMBERED_RECIPIENTS:
            del self._by_recipient[next(iter(self._by_recipient))]

        unknown = _unknown(message)
        endings = {digits[-2:] for digits in unknown.encode().translate(None, LETTERS).split()}
        if all(vault.endings.keys().isdisjoint(endings) for vault in vaults):
            return []
        tries = [
            (key, word, value)
            for word in sorted(filterfalse(str.isalpha, set(unknown.split())))
            if (digits := word.encode().translate(None, LETTERS))
            for vault in vaults
            for key, value in vault.endings.get(digits[-4:] if len(digits) > 3 else digits[-2:], ())
            if key.endswith(word) and len(word) <= len(key) - _SHORTEST_PIECE
        ]
        before = " " + "".join(map(_unknown, earlier))[-_REMEMBERED_CHARACTERS:] if tries else ""
        text = before + unknown
        return [
            Hit(start, end, value, "pieces")
            for key, last, value in tries[:_MOST_TRIES]
            if f" {key[:_SHORTEST_PIECE]}" in text
            for start, end in _in_this_message(_assemble(key, last, text), len(before), layer)
        ]


def _end_of(message: Message) -> Message:
    if len(message[0]) <= _REMEMBERED_CHARACTERS:
        return message
    return _unknown(message)[-_REMEMBERED_CHARACTERS:], []


def _unknown(message: Message) -> str:
    """What was found whole has been dealt with. Left in, any later "9999" would seem to complete it."""
    spaced, whole = message
    return (blanked(spaced, whole, " ") if whole else spaced) + " "


def _in_this_message(spans: list[Span], offset: int, layer: Layer) -> list[Span]:
    return [layer.original(start - offset, end - offset) for start, end in spans if start >= offset]


def _assemble(key: str, last: str, text: str) -> list[Span]:
    """Where the key stands in `text` as whole words in order, the last of them being `last`."""
    end = text.rfind(f" {last} ") + 1
    most = max(3 if len(key) < 9 else 4, -(-len(key) // 4))
    floor = max(0, end - _REMEMBERED_CHARACTERS)
    # For each prefix of the key that is still to be found: the pieces after it.
    rest = {len(key) - len(last): [(end, end + len(last))]}
    for size in range(len(key) - len(last), 0, -1):
        spans = rest.get(size)
        if spans and len(spans) < most:
            for start, at in _pieces_before(key[:size], text, floor, spans[0][0]):
                if start not in rest or len(rest[start]) > len(spans) + 1:
                    rest[start] = [(at, at + size - start), *spans]
    return rest.get(0, [])


def _pieces_before(prefix: str, text: str, floor: int, before: int) -> Iterator[tuple[int, int]]:
    for start in range(len(prefix) - _SHORTEST_PIECE + 1):
        if (at := text.rfind(f" {prefix[start:]} ", floor, before)) >= 0:
            yield start, at + 1
