"""The end of a text that is still arriving: how much of it no later text can turn into a finding."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.match.prefixes import HEAD
from agentleak_runtime.detection.match.vault import Vault
from agentleak_runtime.detection.normalize.decoders import SPOKEN_DIGITS
from agentleak_runtime.detection.normalize.folding import squashed
from agentleak_runtime.detection.normalize.layers import Layer, Span
from agentleak_runtime.detection.reading import Reading
from agentleak_runtime.detection.streaming.open_records import LONGEST_LINE, OpenRecord
from agentleak_runtime.detection.values import Hit

# This many characters are always held back. Most patterns fit in them, with what they look at after a match.
HELD = 48
# This many released characters are read again, for the cues and labels in them.
_CONTEXT = 200
_PIECES_APART = 256
# Any other character ends a word, so that a script without spaces is not held back.
_WORD_CHARACTERS = "".join(map(chr, range(ord("!"), ord("~") + 1)))

_WORD = lazy_regex(r"\W*+([A-Za-z][a-z]++|[A-Z]{2,}+)(?:['/-]++[A-Za-z]++)*+\W*+")
_PART_OF_A_NUMBER = lazy_regex(rf"(?i){'|'.join(SPOKEN_DIGITS)}|dash|hyphen|dot|point|[a-f]{{2}}")
_TOKEN = lazy_regex(r"\S+")
_NUMBER_WORD = lazy_regex(r"(?<![^ ])(?=[a-z]*+\d)[a-z0-9]{3,}+")
_JOINT = r"(?: ?[\[({<](?:at|dot)[\])}>] ?| dot )"
# Patterns that can run on for more than `HELD` characters before they match: a private key with or without its
# first line, a seed phrase, a spoken e-mail address and a street address. Each row has a quick first test, the
# unfinished pattern, and how many characters back to search.
_OPENERS = (
    (lazy_regex("-----BEGIN"), lazy_regex(r"-----BEGIN(?:(?!-----END)[\w\s+/=:,.\\\"'>#*|()-]){0,16000}+(?:-----END.{0,40})?\Z"), 16100),
    (lazy_regex(r"[\w+/]{40}\r?\n"), lazy_regex(r"(?<![\w+/])(?:[\w+/]{40,80}+\s++){1,60}+[\w+/=\s-]{0,100}+\Z"), 4000),
    (lazy_regex(r"(?i)mnemonic|seed|phrase| words"), lazy_regex(r"(?i)(?:mnemonic|seed|(?:recovery|backup|secret|wallet)[ _-]?(?:phrase|words))[\w\s,.:=\"'`*>|()\[-]{0,400}+\Z"), 440),
    (lazy_regex(r"(?i)\bdot\b"), lazy_regex(rf"(?i)(?<!\S)[^\s\[({{<]++(?: at \S++)?(?:{_JOINT}[\w.+-]*+(?: at \S*+)?)++ ?\S{{0,5}}\Z"), 300),
    (lazy_regex(r"\d [A-Z]"), lazy_regex(r"\b\d{1,6} [A-Z]\S*+(?:\s[A-Z#\d]\S*+){1,12}+\s?\Z"), 200),
)  # fmt: skip
# A program and its first option. The program says what a later option means.
_COMMAND = lazy_regex(r"(?<!\S)(?:[\w.-]++ ){1,3}--?[A-Za-z]|\b(?:curl|mysql)\b")


@dataclass(slots=True, repr=False)
class Window:
    """The end of a stream: the text that is held back, after some released text that is kept as context."""

    text: str = ""
    released: int = 0
    """How much of `text` has gone out already."""
    before: str = ""
    """The words that have left the window, in which a value may have been begun in pieces."""
    hits: list[Hit] = field(default_factory=list)
    """The values, not yet released, that were put in `text` in place of their pseudonyms, or that a
    model or a guard found."""
    modelled: int = 0
    """How much of `text` the model tiers have read."""
    watched: int = 0
    """How much of `text` the guards have searched. Nothing after that is released."""
    unbroken: list[Span] = field(default_factory=list)
    """The stretches before `watched` that a guard reads as one, such as links."""
    has_begun: bool = False

    def read_again_from(self, start: int) -> None:
        """Forget what a model or a guard found after `start`, because the text has changed from there."""
        stale = [hit for hit in self.hits if hit.end > start and not hit.token]
        self.modelled = min([self.modelled, start, *(max(0, hit.start) for hit in stale)])
        self.hits = [hit for hit in self.hits if hit not in stale]
        self.watched = self.released
        self.unbroken = [span for span in self.unbroken if span[1] <= self.released]

    def next_part(self, spans: list[Span], *, is_last: bool) -> str:
        """Return the text after `watched` that is complete, and move `watched` past it.

        `spans` are the stretches that must not be split. Their offsets count from `watched`.
        """
        start, rest = self.watched, self.text[self.watched :]
        end = len(rest) if is_last else len(rest.rstrip(_WORD_CHARACTERS))
        for first, last in () if is_last else sorted(spans, reverse=True):
            if first < end <= last:
                end = len(rest[:first].rstrip(_WORD_CHARACTERS))
        self.unbroken += [(start + first, start + last) for first, last in spans if first < end]
        self.watched += end
        return rest[:end]

    def add_hits(self, hits: list[Hit]) -> None:
        """Add those that are new."""
        known = {(hit.start, hit.end) for hit in self.hits}
        self.hits += [hit for hit in hits if (hit.start, hit.end) not in known]

    def move_on(self, start: int, released: int) -> None:
        """Drop the text before `start`, and note that the text before `released` has gone out."""
        self.text, self.released = self.text[start:], released - start
        self.modelled = max(0, self.modelled - start)
        self.watched -= start
        if start:
            self.unbroken = [(first - start, end - start) for first, end in self.unbroken if end > start]
        if self.hits:
            self.hits = [hit.moved(-start) for hit in self.hits if hit.end > released]


def settled(
    reading: Reading, records: list[OpenRecord], found: list[Span], vaults: list[Vault], window: Window
) -> int:
    """Return the offset up to which the reading is final. `found` are its hits' and candidates' spans."""
    top = reading.layers[0]
    starts = [_before_plain_words(top.text), *_open_patterns(top.text), *(r.hold_from for r in records)]
    cut = min(len(reading.leaves[0].text) - HELD, _in_original(top, min(starts)))
    cut = min([cut, window.watched, *_open_values(reading, vaults), *_open_pieces(top, found, vaults)])
    return _outside(found + window.unbroken, cut)


def context_start(reading: Reading, records: list[OpenRecord], cut: int, found: list[Span]) -> int:
    """Return where the next window has to begin, to keep the labels and cues that it may need."""
    top, text = reading.layers[0], reading.leaves[0].text
    needed = [record.top for record in records]
    if command := _COMMAND.search(top.text, max(top.text.rfind("\n"), len(top.text) - LONGEST_LINE, 0)):
        needed.append(command.start())
    start = max(0, min([cut - _CONTEXT, *(_in_original(top, offset) for offset in needed)]))
    # Begin at the start of a line if one is near, or else of a word, and never in the middle of a value.
    line, word = (text.rfind(gap, max(0, start - 100), start) for gap in "\n ")
    if line >= 0 or start <= 100:
        start = line + 1
    elif word >= 0:
        start = word + 1
    return _outside(found, start)


def _outside(spans: list[Span], offset: int) -> int:
    """Move an offset back until it splits none of the spans."""
    for start, end in sorted(spans, reverse=True):
        if start < offset < end:
            offset = start
    return offset


def _in_original(layer: Layer, offset: int) -> int:
    if not offset:
        return 0
    if offset >= len(layer.text):
        return layer.original(offset - 1, offset)[1]
    return layer.original(offset, offset + 1)[0]


def _before_plain_words(text: str) -> int:
    """Return where the last few plain words begin.

    Numbers, codes and encoded runs can be of any length, so one is known to be over only once plain words
    follow it.
    """
    letters = 0
    for token in _TOKEN.finditer(text[::-1]):
        word = token.start() and _WORD.fullmatch(token[0][::-1])  # the last may be unfinished
        if word and not _PART_OF_A_NUMBER.fullmatch(word[1]):
            letters += len(word[1])
            if letters >= HEAD:
                return len(text) - token.end()
    return 0


def _open_patterns(text: str) -> Iterator[int]:
    """Yield where each of the `_OPENERS` has begun and not yet ended."""
    for gate, opener, reach in _OPENERS:
        floor = max(0, len(text) - reach)
        if gate.search(text, floor) and (match := opener.search(text, floor)):
            yield match.start()


def _open_values(reading: Reading, vaults: list[Vault]) -> Iterator[int]:
    """Yield where a known value has begun and not yet ended."""
    for layer in reading.layers:
        if layer.spelling not in ("base64", "hex"):
            whole_words = max(layer.text.rfind(" "), layer.text.rfind("\n"), 0)
            letters = layer.haystack[: len(squashed(layer.text[:whole_words]))]
            for vault in vaults:
                if (start := vault.unfinished(letters)) is not None:
                    yield layer.original(*layer.unsquash(start, start + 1))[0]


def _open_pieces(top: Layer, found: list[Span], vaults: list[Vault]) -> Iterator[int]:
    """Yield the offset of each word that begins a known identifier, whose other pieces may follow."""
    for word in _NUMBER_WORD.finditer(top.spaced, max(0, len(top.spaced) - _PIECES_APART)):
        if any(vault.opens_a_code(word[0]) for vault in vaults):
            at = top.original(*word.span())[0]
            if not any(start <= at < end for start, end in found):
                yield at
