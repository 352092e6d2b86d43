"""The ways in which a known value can be written, each with the test that a match of its key must pass.

A spelling's key is its letters and digits alone, so one key covers every case, spacing and separator.
"""

import re
from dataclasses import dataclass
from string import ascii_lowercase
from typing import ClassVar

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.match.quantities import is_another_quantity
from agentleak_runtime.detection.normalize.folding import spaced
from agentleak_runtime.detection.normalize.layers import Layer, Span

TITLES = frozenset("dr mr mrs ms miss mx prof professor doctor sir herr frau mme".split())
GROUPED = lazy_regex(r"\d{1,3}(?:([,.' _])\d{3})(?:\1\d{3})*|\d\d?(?:,\d\d)+,\d{3}")
_CURRENCIES = ("USD", "EUR", "GBP", "CAD", "AUD", "CHF", "JPY", "INR", "Rs")
_FRACTION = lazy_regex(r"([.,])(\d+)")
EXTENSION = lazy_regex(r" ?(?:x|ext\.?) ?\d{1,6}", re.IGNORECASE)
_DIALLING_PREFIX = lazy_regex(r"(?<![\d_+])(?:(?:\+ ?|00|011 ?)\d{1,3}[ .-]?|1[ .-]?)?(?:\(0\) ?|\(?0?)\Z")
_LONGEST_GLUED_WORD = 24
_EDGES = lazy_regex(r"[^\w\s\"'(\[{]*")


@dataclass(slots=True, repr=False)
class Words:
    """The key as whole words. Other spellings refine this one."""

    key: str
    text: str
    reversible: ClassVar[bool] = True
    """Whether the key also counts when it is reversed or in ROT13."""
    only_after: ClassVar[tuple[bytes, ...]] = ()
    """The key counts only after one of these. Most matches can then be dropped before they are located."""

    def variety(self) -> object:
        """Return what sets this spelling apart. Two with the same key and variety accept the same matches."""
        return type(self), spaced(self.text).strip() if len(self.key) < 8 else None

    def verify(self, layer: Layer, start: int, end: int) -> Span | None:
        """Return the span of the whole value around a match of the key, or None if the match is by chance."""
        view, text = layer.spaced, layer.text
        before, after = view[start - 1 : start], view[end : end + 1]
        if (before > " " or after > " ") and not self._may_be_glued(layer, start, end):
            return None
        if len(self.key) < 8:  # a short key turns up by chance across words: "46.256", "an na"
            words = view[start:end].split()
            if 1 < len(words) < len(self.key) and words != spaced(self.text).split():
                return None
        if self.key.isdigit() and _in_a_decimal(text, start, end):
            return None
        if not (self.text[0].isalnum() and self.text[-1].isalnum()):  # "****1234", "pa55word!"
            lead, trail = _edge(self.text), _edge(self.text[::-1])[::-1]
            if text.endswith(lead, 0, start):
                start -= len(lead)
            if text.startswith(trail, end):
                end += len(trail)
        return start, end

    def _may_be_glued(self, layer: Layer, start: int, end: int) -> bool:
        """Whether a match inside a longer word is still the value, as in "ssn219099999"."""
        view = layer.spaced
        if len(self.key) < 8 or view[start - 1 : start].isdigit() or view[end : end + 1].isdigit():
            return False
        if layer.spelling in ("base64", "hex"):  # padding is glued to a value to shift its encoding
            return True
        digits = sum(map(str.isdigit, self.key))
        is_a_long_code = digits >= 6 or (digits > 0 and len(self.key) >= 16 and " " not in self.text)
        is_grouped_alike = view[start:end].split() in ([self.key], spaced(self.text).split())
        return is_a_long_code and is_grouped_alike and "@" not in self.text and _among_words(view, start, end)


@dataclass(slots=True, repr=False)
class Capitalised(Words):
    """A name or place that in lower case is ordinary words."""

    reversible: ClassVar[bool] = False

    def verify(self, layer: Layer, start: int, end: int) -> Span | None:
        written = layer.text[start:end]
        return Words.verify(self, layer, start, end) if written.istitle() or written.isupper() else None


@dataclass(slots=True, repr=False)
class Surname(Words):
    """A surname after a title: "Dr. Nguyen"."""

    only_after: ClassVar[tuple[bytes, ...]] = tuple(title.encode() for title in TITLES)
    reversible: ClassVar[bool] = False

    def verify(self, layer: Layer, start: int, end: int) -> Span | None:
        before = layer.spaced[max(0, start - 14) : start].split()
        return Words.verify(self, layer, start, end) if before and before[-1] in TITLES else None


@dataclass(slots=True, repr=False)
class Phone(Words):
    """The national number, after any country code or trunk prefix."""

    def verify(self, layer: Layer, start: int, end: int) -> Span | None:
        text = layer.text
        if extension := EXTENSION.match(text, end):
            end = extension.end()
        prefix = _DIALLING_PREFIX.search(text, max(0, start - 14), start)
        if not prefix and text[start - 1 : start] in ("_", "+"):
            return None if text[end : end + 1].isalnum() else (start, end)
        if not prefix or _in_a_decimal(text, prefix.start(), end):
            return None
        start = prefix.start()
        is_glued = (text[start - 1 : start].isalpha() and text[start].isdigit()) or text[
            end : end + 1
        ].isalnum()
        if is_glued and not (len(self.key) >= 8 and _among_words(layer.spaced, start, end)):
            return None
        return start, end


@dataclass(slots=True, repr=False)
class Amount(Words):
    """The whole part is the key. It may be grouped either way, and must be followed by the right cents."""

    cents: str = ""
    reversible: ClassVar[bool] = False

    def variety(self) -> object:
        return Amount, self.cents

    def verify(self, layer: Layer, start: int, end: int) -> Span | None:
        text = layer.text
        written = text[start:end]
        is_spaced_out = len(self.key) > 4 and written[::2] == self.key and written[1] == " "
        if not (written.isdigit() or is_spaced_out or GROUPED.fullmatch(written)):
            return None
        # "234" or "234,591" may be part of "1,234,591,000". "234591" cannot be.
        could_be_a_group = len(written) <= 3 or not written.isdigit()
        if _continues_a_word_or_number(text, start, could_be_a_group):
            return None
        last = self._end_with_cents(text, written, end, could_be_a_group)
        if last is None or (text[last : last + 1].isalnum() and not text.startswith(_CURRENCIES, last)):
            return None
        is_whole = last == end and not self.cents
        return None if is_whole and is_another_quantity(text, start, end, self.key) else (start, last)

    def _end_with_cents(self, text: str, written: str, end: int, could_be_a_group: bool) -> int | None:
        """Return where the amount ends, or None if what follows its whole part makes it another number."""
        if fraction := _FRACTION.match(text, end):
            separator, digits = fraction.groups()
            if len(digits) == 3 and could_be_a_group and separator in (",", written[-4:-3]):
                return None  # a further group of thousands
            if digits.rstrip("0") == self.cents:
                return fraction.end()
            if separator == "." and not self.cents:  # after a comma, the digits may be the next cell
                return None
        # Only a long amount is distinctive without its cents.
        return None if self.cents and len(self.key) < 5 else end


@dataclass(slots=True, repr=False)
class Abbreviated(Words):
    """A round amount such as "85k" or "1.2 million"."""

    reversible: ClassVar[bool] = False

    def verify(self, layer: Layer, start: int, end: int) -> Span | None:
        text = layer.text
        same = text[start:end].lower().replace(" ", "").replace(",", ".") == self.text.replace(" ", "")
        inside = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
        if not same or inside or _in_a_decimal(text, start, end):
            return None
        return (
            None if is_another_quantity(text, start, end, self.key.rstrip(ascii_lowercase)) else (start, end)
        )


@dataclass(slots=True, repr=False)
class NearCue(Words):
    """A value that is common by itself, such as a credit score, near a word of its field's name."""

    inner: Words
    cues: tuple[str, ...]
    reversible: ClassVar[bool] = False

    def variety(self) -> object:
        return self.inner.variety(), self.cues

    def verify(self, layer: Layer, start: int, end: int) -> Span | None:
        span = self.inner.verify(layer, start, end)
        if span is None or span[0] < start:  # it came with its mask: "****1234"
            return span
        nearby = f" {layer.spaced[max(0, start - 80) : start]} {layer.spaced[end : end + 30]}"
        return span if any(f" {cue}" in nearby for cue in self.cues) else None


def _continues_a_word_or_number(text: str, start: int, could_be_a_group: bool) -> bool:
    """Whether the digits at `start` belong to what stands before them. A currency's code does not count."""
    if text.endswith(_CURRENCIES, 0, start):
        return False
    before = text[max(0, start - 2) : start]
    separators = (".", ",") if could_be_a_group else (".",)
    return before[-1:].isalnum() or (before[:1].isdigit() and before[1:] in separators)


def _among_words(view: str, start: int, end: int) -> bool:
    """Whether only words are glued to the span. In a hash or another code, there would be further digits."""
    before = view[max(0, start - _LONGEST_GLUED_WORD) : start].rpartition(" ")[2]
    after = view[end : end + _LONGEST_GLUED_WORD].partition(" ")[0]
    return all(
        not glued or (glued.isalpha() and len(glued) < _LONGEST_GLUED_WORD) for glued in (before, after)
    )


def _edge(text: str) -> str:
    """Return the symbols with which the text begins."""
    match = _EDGES.match(text)
    return match[0] if match else ""


def _in_a_decimal(text: str, start: int, end: int) -> bool:
    follows = start > 1 and text[start - 1] == "." and text[start - 2].isdigit()
    return follows or (
        text[end : end + 1] == "."
        and text[end + 1 : end + 2].isdigit()
        and text[end + 1 : end + 3].rstrip(" ,;\n") != "0"
    )
