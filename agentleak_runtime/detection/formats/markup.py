"""Reads XML and HTML. XML's elements and attributes become cells, and the rest is laid out as plain text."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.cells import Cell, may_stay_open
from agentleak_runtime.detection.learn.fields import understand

_ATTRIBUTE = lazy_regex(
    r"""\s++(?:[\w.-]++:)?([\w.-]++)(?:\s*+=\s*+(?:"([^"<\0]*+)"|'([^'<\0]*+)'|([^\s<>"'\0]++)))?"""
)
_TAG = lazy_regex(
    r"<(?P<closes>/?)(?:[\w.-]++:)?(?P<name>[A-Za-z][\w.-]*+)"
    rf"(?P<attributes>(?:{_ATTRIBUTE.pattern})*+)\s*+(?P<empty>/?)>"
)
_GATE = lazy_regex(r"</[A-Za-z]|/>|<input\b|<[A-Z.]{2,}+>[^<\n]*+\s*+<[A-Z]")
_CLOSER = lazy_regex(r"</(?:[\w.-]++:)?([\w.-]++)")
_CONTENT = lazy_regex(r"\s*+<!\[CDATA\[([^<\0]{0,4000}?)\]\]>|([^<\0]*+)")
_LONGEST_VALUE = 4000
_MAX_NESTING = 32

# What each HTML tag becomes in plain text. A line with only a full stop keeps a label from what follows it.
_OPENING = {
    **dict.fromkeys("a i em u font small sup sub abbr time mark img".split(), ""),
    **dict.fromkeys(
        """html head body meta link script style main nav section article header footer div p br hr ul ol dl
        dd table thead tbody td form fieldset input select option textarea button pre blockquote""".split(),
        "\n",
    ),
    **dict.fromkeys(("tr", "th", "dt", "label"), "\n.\n"),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "\n# "),
    **dict.fromkeys(("b", "strong"), "**"),
    "li": "\n- ",
    "span": "\t",
}
_INLINE = ("", "**", "\t")


@dataclass(slots=True)
class _Element:
    name: str
    parent: "_Element | None"
    start: int
    children: Counter[str] = field(default_factory=Counter)
    path: Path = ()


def read(text: str) -> tuple[list[Cell], str]:
    """Return the cells of the markup in a leaf's text, and the text with white space for its tags."""
    if "<" not in text or not _GATE.search(text):
        return [], text
    tags = list(_TAG.finditer(text))
    return list(_cells(text, tags)), _laid_out(text, tags)


def _cells(text: str, tags: list[re.Match[str]]) -> Iterator[Cell]:
    """Yield the values. An element is numbered only if it is an item of a list."""
    closed = set(_CLOSER.findall(text))
    for tag, element in _elements(tags, closed):
        parent, name = element.parent, element.name
        if parent is None:  # HTML's names say nothing, and neither do most of its attributes
            is_a_field = name.lower() in ("input", "textarea", "meta")
            for key, start, end in _attributes(tag):
                if (is_a_field and key in ("name", "id", "value")) or _is_telling(key):
                    yield Cell((element.start, key.removeprefix("data-")), start, end, exact=True)
            if name.lower() == "textarea" and (span := _content(text, tag, is_closed=True)):
                yield Cell((element.start, "value"), *span, exact=True)
            continue
        repeats = parent.children[name] > 1 or parent.name in (f"{name}s", f"{name}es", f"{name[:-1]}ies")
        element.path = (*parent.path, name, element.start) if repeats else (*parent.path, name)
        attributes = list(_attributes(tag))
        for key, start, end in attributes:
            yield Cell((*element.path, key), start, end, exact=True)
        if not tag["empty"] and not element.children and (span := _content(text, tag, name in closed)):
            yield Cell((*element.path, "#text") if attributes else element.path, *span, exact=True)


def _is_telling(attribute: str) -> bool:
    """Whether an attribute of an HTML tag is named for a value, as `data-ssn` is."""
    return attribute not in ("id", "name") and bool(understand(attribute).kinds)


def _elements(tags: list[re.Match[str]], closed: set[str]) -> list[tuple[re.Match[str], _Element]]:
    """Return each opening tag with its element. One that is never closed holds no others."""
    found = []
    stack = [_Element("", None, 0, path=(-1,))]
    for tag in tags:
        name = tag["name"]
        if tag["closes"]:
            depth = next((at for at in range(len(stack) - 1, 0, -1) if stack[at].name == name), len(stack))
            del stack[depth:]
        elif name.lower() in _OPENING and (name.lower() != "label" or len(stack) == 1 or tag["attributes"]):
            found.append((tag, _Element(name, None, tag.start())))
        else:
            element = _Element(name, stack[-1], tag.start())
            stack[-1].children[name] += 1
            found.append((tag, element))
            may_hold_others = name in closed or not tag.string[tag.end() : tag.end() + 1].strip(" \r\n<")
            if may_hold_others and not tag["empty"] and len(stack) < _MAX_NESTING:
                stack.append(element)
    return found


def _attributes(tag: re.Match[str]) -> Iterator[tuple[str, int, int]]:
    for attribute in _ATTRIBUTE.finditer(tag.string, *tag.span("attributes")):
        if (group := attribute.lastindex or 1) > 1 and "://" not in attribute[group][:12]:
            yield attribute[1], *attribute.span(group)


def _content(text: str, tag: re.Match[str], is_closed: bool) -> tuple[int, int] | None:
    """Return the span of an element's text. Without a closing tag, it ends with its line."""
    content = _CONTENT.match(text, tag.end(), tag.end() + _LONGEST_VALUE)
    if not content or not content[0].strip():
        return None
    start, end = content.span(content.lastindex or 0)
    if is_closed:
        return start, end
    if not may_stay_open(text, tag.start()):
        return None
    # "--user <name> who to log in as" is help text.
    return None if content[0][0].isspace() else (start, start + len(content[0].splitlines()[0]))


def _laid_out(text: str, tags: list[re.Match[str]]) -> str:
    """Overwrite each run of tags with the line break or the emphasis that it stands for."""
    pieces: list[str] = []
    copied = 0
    for start, end, marks in _runs(text, tags):
        breaks = [mark for mark in marks if mark not in _INLINE]
        if breaks:
            before = "**" if "**" in marks[: marks.index(breaks[0])] else ""
            after = breaks[-1] + ("**" if "**" in marks[marks.index(breaks[0]) :] else "")
            after = "\n." + after if "\n.\n" in breaks[:-1] else after
        else:
            before, after = "**" if "**" in marks else "", "\t" if "\t" in marks else ""
        size = end - start
        pieces += [text[copied:start], (before.ljust(size - len(after)) + after)[-size:] if size else ""]
        copied = end
    return "".join(pieces) + text[copied:]


def _runs(text: str, tags: list[re.Match[str]]) -> Iterator[tuple[int, int, list[str]]]:
    """Yield the spans that hold only tags and white space, with what each of the tags becomes."""
    start = end = 0
    marks: list[str] = []
    is_a_choice = False  # an option that is not selected is not on the page
    for tag in tags:
        if text[end : tag.start()].strip() and not is_a_choice:
            yield start, end, marks
            start, marks = tag.start(), []
        mark = _OPENING.get(tag["name"].lower(), "\n")
        marks.append("\n" if tag["closes"] and mark not in _INLINE else mark)
        for key, value_start, value_end in _shown_attributes(tag):
            yield start, value_start, [*marks, "\n" if key == "value" else "\n.\n"]
            start, marks = value_end, ["\n"]
        end = tag.end()
        is_a_choice = tag[0].startswith("<option") and "selected" not in tag[0]
    yield start, end, marks


def _shown_attributes(tag: re.Match[str]) -> Iterator[tuple[str, int, int]]:
    """Yield the value of an input, and the attributes that hold pairs of their own, as a URL's query does."""
    for attribute in _ATTRIBUTE.finditer(tag.string, *tag.span("attributes")):
        group = attribute.lastindex or 1
        is_input = attribute[1] == "value" and tag["name"].lower() == "input"
        if group > 1 and (is_input or "=" in attribute[group] or ": " in attribute[group]):
            yield attribute[1], *attribute.span(group)
