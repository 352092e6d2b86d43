"""Notices an identifier that reaches one recipient in pieces, over one or several messages."""

from collections.abc import Iterator

from agentleak_runtime.detection.layers import Layer, Span
from agentleak_runtime.detection.values import Hit
from agentleak_runtime.detection.vault import Vault

_REMEMBERED_CHARACTERS = 4096
_REMEMBERED_RECIPIENTS = 64
_SHORTEST_PIECE = 2
# A message is searched for this many last pieces. More than that is a table of numbers.
_MOST_TRIES = 64


class Sent:
    """The end of what each recipient has been sent."""

    __slots__ = ("_by_recipient",)

    def __init__(self) -> None:
        self._by_recipient: dict[str, str] = {}

    def completed(self, recipient: str, layer: Layer, vaults: list[Vault], whole: list[Hit]) -> list[Hit]:
        """The pieces in this message that complete a known value. `whole` are values found in one piece."""
        if not any(vault.endings for vault in vaults):
            return []
        earlier = self._by_recipient.pop(recipient, "")
        text = f"{earlier} {layer.spaced} "
        words = set(layer.spaced.split())
        hits = []
        tries = _MOST_TRIES
        for vault in vaults:
            endings = vault.endings
            for word in sorted([word for word in words if word[-2:] in endings]):
                for key, value in endings[word[-2:]]:
                    if key.endswith(word) and key != word and tries:
                        tries -= 1
                        spans = _in_this_message(_assemble(key, word, text), len(earlier) + 1, layer)
                        if not any(h.start < end and start < h.end for start, end in spans for h in whole):
                            hits += [Hit(start, end, value, "pieces") for start, end in spans]
        self._remember(recipient, text, len(earlier) + 1, layer, whole + hits)
        return hits

    def _remember(self, recipient: str, text: str, offset: int, layer: Layer, found: list[Hit]) -> None:
        # What was found has been dealt with. Left in, any later "9999" would seem to complete it.
        if found and layer.original(0, len(layer.text)) == (0, len(layer.text)):
            for hit in found[-256:]:
                text = text[: offset + hit.start] + " " * (hit.end - hit.start) + text[offset + hit.end :]
        self._by_recipient[recipient] = text[-_REMEMBERED_CHARACTERS:]
        if len(self._by_recipient) > _REMEMBERED_RECIPIENTS:
            del self._by_recipient[next(iter(self._by_recipient))]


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
