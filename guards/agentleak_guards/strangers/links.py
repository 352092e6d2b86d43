"""Finds the links in a text, each as far as a Markdown renderer, a browser or a chat program would read it.

Nobody knows which of them will show the text, so a link inside another one is found too.
"""

import html
import re
from typing import NamedTuple

from agentleak_guards.destinations import Destination, page_at
from agentleak_runtime.detection import Span

_LONGEST_LABEL = 200
_MOST_NESTED = 16
_LOADING = ("src", "srcset", "poster", "background", "url")
_ATTRIBUTES = "srcset|src|poster|background|href|data|action"

_HOST = r"(?:[a-z\d][\w-]{0,62}+\.){1,20}"
# These two are first tests, which are quicker than a scan.
_END_OF_A_HOST = re.compile(r"\.(?ai:[a-z]{2,24}+[/?:]|(?:com|org|net|example)\b)")
_MARKUP = re.compile(rf"(?i)(?:{_ATTRIBUTES})\s*+=|url\(")
_MARK = re.compile(
    r"(?ai)(?P<image>!\[)"
    rf"|(?P<label>\[)(?=(?P<label_text>[^\[\]\n]{{0,{_LONGEST_LABEL}}}+)(?:\]\(|\]?\Z))"
    r"|(?P<markdown>\][(:])[ \t]*+(?:[\r\n][\s>]*+)?"
    rf"|\b(?P<attribute>{_ATTRIBUTES})\s*+(?:=\s*+|\Z)"
    r"|\b(?P<css>url)\(\s*+"
    r"|(?P<scheme>(?:https?|ftps?|wss?):)?//(?=[^\s/])"
    # Without a path, most dotted words are code or the names of files.
    rf"|(?<![a-z\d.@-])(?=www\.|{_HOST}(?:[a-z]{{2,24}}+(?::\d{{1,5}})?[/?]\S|(?:com|org|net|example)\b(?!@)))"
    r"(?P<host>[a-z\d])"
)
_IN_ALT_TEXT = re.compile(r"\\[!-~]|[\[\]`<]|\n[ \t\r]*+\n")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_IN_ANGLE_BRACKETS = re.compile(r"(?:\\.|[^>\n])*+")
_IN_A_DESTINATION = re.compile(r"\\[!-~]|[()\x00-\x20]")
_UNQUOTED = re.compile(r"[^ \t\r\n\f>]*+")
# Chinese and Japanese have no spaces, so their punctuation ends a link in prose, unless it is in a query.
_IN_PROSE = re.compile(r"[^\s<?、。，；：！？（）「」]*+(?:\?[^\s<]*+)?")
_CLOSERS = {'"': '"', "'": "'", "`": "`", "<": ">"}
_PUNCTUATION = ".,;:!?*_~'\"`)]}>、。，；：！？）」"
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_AS_A_BROWSER_READS = str.maketrans("\\", "/", "\t\r\n")
_SCHEME = re.compile(r"(?i)[\x00-\x20]*+(?:(?:https?|ftps?|wss?):/*+|//++)")


class Link(NamedTuple):
    """A link at `start:end` of a text. Its scheme is not part of it."""

    address: str
    """What is asked for, once the escapes of Markdown and HTML are decoded."""
    start: int
    end: int
    destination: Destination
    is_image: bool
    """Whether it is loaded without a click."""
    has_a_scheme: bool = True


def may_hold_a_link(text: str) -> bool:
    if "//" in text or "](" in text or "]:" in text or "www." in text or _END_OF_A_HOST.search(text):
        return True
    return ("=" in text or "(" in text) and bool(_MARKUP.search(text))


def links_in(text: str) -> list[Link]:
    """Return the links in the order in which they start."""
    return _Scan(text).links


def spans_of_links(text: str) -> list[Span]:
    """Return where each link stands with its markup. One that is unfinished reaches the end of the text."""
    return _Scan(text, reads_addresses=False).spans


class _Place(NamedTuple):
    """A stretch of text that holds an address."""

    start: int
    end: int
    is_image: bool
    is_in_markup: bool


class _Scan:
    """One pass over a text, from left to right."""

    def __init__(self, text: str, *, reads_addresses: bool = True) -> None:
        self.links: list[Link] = []
        self.spans: list[Span] = []
        self._text, self._reads_addresses = text, reads_addresses
        self._around: list[_Place] = []
        self._alt_text_end = self._label_end = -1
        for mark in _MARK.finditer(text):
            self._around = [place for place in self._around if place.end > mark.start()]
            if len(self._around) > _MOST_NESTED:
                self._take_the_rest(mark.start())
                break
            self.spans.append((mark.start(), max(mark.end(), self._read(mark))))

    def _read(self, mark: re.Match[str]) -> int:
        """Read what this mark begins, and return where that ends."""
        if mark["image"] and mark.start() > self._alt_text_end:
            self._alt_text_end = _end_of_alt_text(self._text, mark.end())
        if mark["image"]:
            return self._alt_text_end
        if mark["label"]:
            self._label_end = mark.end("label_text")
            return min(self._label_end + 1, len(self._text))
        if mark["markdown"] or mark["attribute"] or mark["css"]:
            return self._read_in_markup(mark)
        return self._read_in_prose(mark)

    def _read_in_markup(self, mark: re.Match[str]) -> int:
        start, end = _span_in_markup(self._text, mark)
        name = (mark["attribute"] or mark["css"] or "").lower()
        # "]:" defines a Markdown reference, which an image anywhere in the text may use.
        is_image = name in _LOADING or mark["markdown"] == "]:" or mark.start() <= self._alt_text_end
        if name == "srcset":  # it lists several addresses, which are then found one by one
            self._around.append(_Place(mark.start(), end, is_image, is_in_markup=True))
            return end
        self._around.append(_Place(start, end, is_image, is_in_markup=True))
        if self._reads_addresses:
            written = self._text[start:end]
            url = html.unescape(written if mark["attribute"] else _ESCAPED.sub(r"\1", written))
            self._add(url, start, end, is_image=is_image)
        return end

    def _read_in_prose(self, mark: re.Match[str]) -> int:
        text, start, has_a_scheme = self._text, mark.start(), not mark["host"]
        if self._around and self._is_read_already(start, has_a_scheme):
            return start
        markup = [place for place in self._around if place.is_in_markup]
        limits = [place.end for place in markup[-1:]] + [self._label_end, len(text)]
        end = _end_of(_IN_PROSE, text, start, min(limit for limit in limits if limit > start))
        closer = _CLOSERS.get(text[start - 1 : start])
        if closer and (closed := text.find(closer, start, end)) >= 0:
            end = closed
        self._around.append(_Place(start, end, is_image=False, is_in_markup=False))
        if self._reads_addresses:
            written = text[start:end].rstrip(_PUNCTUATION)
            is_image = has_a_scheme and any(place.is_image for place in markup)
            # A quoted path with no scheme and no query is code, such as the name of a Go package.
            if has_a_scheme or not closer or "?" in written:
                url = written if has_a_scheme else f"//{written}"
                has_a_scheme |= written.startswith("www.")
                self._add(url, start, start + len(written), is_image=is_image, has_a_scheme=has_a_scheme)
        return end

    def _is_read_already(self, start: int, has_a_scheme: bool) -> bool:
        """Whether this is only the scheme or the host of the link that was found last."""
        last = self._around[-1]
        if has_a_scheme:
            return start == last.start
        return bool(_SCHEME.fullmatch(self._text, last.start, min(start, last.start + 20)))

    def _add(self, url: str, start: int, end: int, *, is_image: bool, has_a_scheme: bool = True) -> None:
        url = url.translate(_AS_A_BROWSER_READS)
        if scheme := _SCHEME.match(url):
            address = url[scheme.end() :].rstrip()
            if self._text.startswith(scheme[0], start):
                start += scheme.end()
            if address:
                self.links.append(Link(address, start, end, page_at(address), is_image, has_a_scheme))

    def _take_the_rest(self, start: int) -> None:
        """Reading ever more links inside each other takes quadratic time. So the rest counts as one image."""
        end = len(self._text)
        self.spans.append((start, end))
        self.links.append(Link(self._text[start:], start, end, page_at(""), is_image=True))


def _end_of_alt_text(text: str, start: int) -> int:
    """Return the offset of the bracket that ends an image's text, or else the end of the paragraph."""
    depth = 1
    for mark in _IN_ALT_TEXT.finditer(text, start):
        depth += {"[": 1, "]": -1}.get(mark[0], 0)
        if not depth:
            return mark.start()
        if mark[0][0] in "`<\n":  # a bracket in a code span or a tag does not count, so any may be the last
            blank_line = _BLANK_LINE.search(text, mark.start())
            return blank_line.end() - 1 if blank_line else len(text)
    return len(text)


def _span_in_markup(text: str, mark: re.Match[str]) -> Span:
    """Return where the address after this mark stands, without its quotes or angle brackets."""
    start = mark.end()
    first = text[start : start + 1]
    if mark["markdown"] and first == "<":
        return start + 1, _end_of(_IN_ANGLE_BRACKETS, text, start + 1, len(text))
    if not mark["markdown"] and first in ('"', "'"):
        closed = text.find(first, start + 1)
        return start + 1, len(text) if closed < 0 else closed
    if mark["attribute"]:
        return start, _end_of(_UNQUOTED, text, start, len(text))
    depth = 0
    for each in _IN_A_DESTINATION.finditer(text, start):
        depth += {"(": 1, ")": -1}.get(each[0], 0)
        if depth < 0 or each[0] <= " ":
            return start, each.start()
    return start, len(text)


def _end_of(pattern: re.Pattern[str], text: str, start: int, limit: int) -> int:
    match = pattern.match(text, start, limit)
    return match.end() if match else start
