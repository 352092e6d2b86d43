"""The pieces of a value that a reader has joined or converted, such as a given name and a family name.

The source does not have such a value as it is learned. So it is the pieces that are redacted there.
"""

from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.normalize.folding import fold
from agentleak_runtime.detection.normalize.layers import Layer, Span

Piece = str | int
"""A text that the source has, or the number of one of its leaves."""

# A place inside a word or a number. In a bank statement, a code such as `?20` may touch a number.
_INSIDE = lazy_regex(r"(?<=[A-Za-z])(?<!\\[nr])[A-Za-z]|(?<=\d)(?<!\?\d\d)\d")


class Composed(str):
    """A value that remembers what it was made of."""

    pieces: tuple[Piece, ...]


def made_of(value: str, pieces: Iterable[Piece]) -> Composed:
    composed = Composed(value.strip())
    composed.pieces = tuple(
        each for piece in pieces for each in (piece.pieces if isinstance(piece, Composed) else (piece,))
    )
    return composed


def places_of(texts: list[str], layers: list[Layer]) -> Iterator[tuple[str, Span]]:
    """Yield each text with each span at which one of its lines stands as whole words, in the same case."""
    by_line = {line: text for text in texts for line in map(str.strip, fold(text).splitlines())}
    lines = [line for line in by_line if len(line) > 1]
    if not lines:
        return
    automaton = AhoCorasick(lines, MatchKind.LeftmostLongest, implementation=Implementation.ContiguousNFA)
    for layer in layers:
        for number, start, end in automaton.find_matches_as_indexes(layer.text):
            if not (_INSIDE.match(layer.text, start) or _INSIDE.match(layer.text, end)):
                yield by_line[lines[number]], layer.original(start, end)
