"""Finds people's names and street addresses in free text, with a token classifier."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.match.spellings import TITLES
from agentleak_runtime.detection.models.bert import Bert
from agentleak_runtime.detection.models.files import ModelFiles
from agentleak_runtime.detection.models.streets import addresses_in
from agentleak_runtime.model.errors import ConfigError

_WINDOW, _OVERLAP = 254, 64
_PLACEHOLDER = lazy_regex(r"\[[A-Z]+_[A-Z_]+\]")
_MAY_HOLD_A_NAME = lazy_regex(r"[^\W\d_a-z][^\W\d_]")
_SHOUTED = lazy_regex(r"\b[A-Z]{2,}(?:,? [A-Z]+){1,3}\b")
_TITLED = lazy_regex(r"\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? (?=[^\W\d_a-z][^\W\d_A-Z])")
# In "Parkinson's disease", the name is not a person's.
_NAMED_AFTER = lazy_regex(
    r"(?:['’]s?)? (?:disease|syndrome|disorder|palsy|lymphoma|sarcoma|theorem|algorithm)\b"
)

Found = tuple[int, int, str]
"""A start, an end and a data type."""


class NameModel:
    def __init__(self, model: str) -> None:
        files = ModelFiles(model)
        self._bert, self._tokenizer = Bert(files), files.tokenizer()
        kinds = [label.upper().rpartition("-")[2] for label in self._bert.labels]
        self._people = [number for number, kind in enumerate(kinds) if kind in ("PER", "PERSON")]
        self._places = [number for number, kind in enumerate(kinds) if kind in ("LOC", "LOCATION")]
        self._nothing = kinds.index("O")
        if not self._people:
            raise ConfigError(f"the model {model!r} has no label PER or PERSON. Name one that finds names.")
        self._first, self._last = self._tokenizer.encode("").ids

    def find(self, text: str, threshold: float) -> list[Found]:
        text = _PLACEHOLDER.sub(lambda mark: " " * len(mark[0]), text.encode(errors="replace").decode())
        if not _MAY_HOLD_A_NAME.search(text):
            return []
        # A cased model takes any word in capitals for a firm.
        words = list(self._words(_SHOUTED.sub(lambda run: run[0].title(), text)))
        streets = list(self._streets(text, words, threshold))
        taken = {at for start, end, _ in streets for at in range(start, end)}
        titled = {title.end() for title in _TITLED.finditer(text)}
        people = [
            (start, end)
            for start, end, chances in words
            if (start in titled or chances[self._people].sum() > threshold) and start not in taken
        ]
        return sorted([*streets, *_names(text, people)])

    def _words(self, text: str) -> Iterator[tuple[int, int, Any]]:
        """Yield each word's span and its first token's probabilities. Long text is read in windows."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        ids, size = encoding.ids, min(_WINDOW, self._bert.window - 2)
        chances: list[Any] = []
        for start in range(0, max(1, len(ids) - _OVERLAP), size - _OVERLAP):
            read = self._bert.chances([self._first, *ids[start : start + size], self._last])[1:-1]
            skipped = _OVERLAP // 2 if start else 0
            chances[start + skipped :] = read[skipped:]
        offsets = encoding.offsets
        for _, tokens in groupby(enumerate(encoding.word_ids), key=lambda token: token[1]):
            positions = [position for position, _ in tokens]
            yield offsets[positions[0]][0], offsets[positions[-1]][1], chances[positions[0]]

    def _streets(self, text: str, words: list[tuple[int, int, Any]], threshold: float) -> Iterator[Found]:
        places = {start for start, _, chances in words if chances[self._places].sum() > threshold}
        names = {start for start, _, chances in words if 1 - chances[self._nothing] > threshold}
        return ((start, end, "address") for start, end in addresses_in(text, places, names))


def _names(text: str, words: list[tuple[int, int]]) -> Iterator[Found]:
    """Join the words that stand together into names."""
    names: list[list[int]] = []
    for start, end in words:
        if not text[start].isalpha() or text[start:end].lower() in TITLES:
            continue
        gap = text[names[-1][1] : start] if names else None
        follows_an_initial = gap == ". " and not text[max(0, start - 4) : start - 3].isalpha()
        if follows_an_initial or gap in ("", " ", "-", "'", "’"):
            names[-1][1] = end
        else:
            names.append([start, end])
    return (
        (start, end, "person_name")
        for start, end in names
        if end - start > 1 and not text[start:end].islower() and not _NAMED_AFTER.match(text, end)
    )
