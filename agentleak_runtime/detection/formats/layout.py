"""Finds the labels that only a page's layout sets apart: headings, bold type, gaps and questions.

Any article has headings such as "Diagnosis". So free text counts under such a label only if the page also
identifies somebody, or if the label is a question that is put to a person.
"""

from collections.abc import Iterator
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.labels import LONGEST_LABEL, Fit, Label, as_label
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.fields import Strength
from agentleak_runtime.model.datatypes import CREDENTIALS

_LINE = lazy_regex(
    r"(?m)^[ \t]*+(?:(?P<bullet>[-*+] |\d\d?[.)] )|(?P<heading>#++ ))?[ \t]*+(?P<text>[^\r\n]*+)"
)
_RULE = lazy_regex(r"[-=_ ]*+")
# Two spaces also stand between any two folded characters of a script without spaces.
_GAP = lazy_regex(
    r"(?:\t|\*\*|__|\.\.\.|\. \. |[\[\]]| --? |(?<=\?) |(?<!\bq[a-z]{4})  |  (?!q[a-z]{4}\b)|:(?= |$))"
    r"[\s*_.:\]-]*+"
)
_BEFORE_A_NUMBER = lazy_regex(r"([A-Za-z][A-Za-z ./']{1,40}?) (?=[$(+]?\d[^a-z]*+$)")
_SPEAKER = lazy_regex(r"\**+(?:Q|A|Question|Answer|[A-Z][A-Za-z]*+(?: \w++)?)\d*+(?::|(?<=\b[QA])\.)\**+ ++")
_HAS_A_LABEL = lazy_regex(r"[^:]{1,60}:(?:[ *]|$)")
_MAILBOX = lazy_regex(
    r"""(?<![\w'-])"?((?:[A-Z][A-Za-z'.-]{0,30}+,? ){1,3}[A-Z][A-Za-z'-]{1,30}+)"? <([\w.+-]++@[\w.-]++)>"""
)
_IDENTIFYING = (shapes.IDENTIFIER_TYPES - {"tax_id", "account_number", "iban"}) | {
    "date_of_birth",
    "person_name",
}
_FREE_TEXT = shapes.HOLDER_TYPES | {"employment_status"}
_LONGEST_ANSWER = 200
_MOST_LINES = 20


class _Line(NamedTuple):
    start: int
    text: str
    is_item: bool
    is_heading: bool
    follows_a_blank: bool


class _Found(NamedTuple):
    label: Label
    start: int
    value: str


def cells_in(text: str, pairs: list[Cell]) -> list[Cell]:
    """Return the cells of one leaf's text as one record. Those of its `pairs` that have a type join them."""
    found = [each for each in _labelled(list(_lines(text))) if _is_a_value(each)]
    if not found:
        return list(_mailboxes(text))
    typed = [
        _Found(label, cell.start, text[cell.start : cell.end])
        for cell in pairs
        if isinstance(cell.path[-1], str) and (label := as_label(cell.path[-1])).fit is Fit.WHOLE
    ]
    is_about_somebody = any(map(_identifies, found + typed))
    cells = [_cell(each) for each in found if is_about_somebody or not _needs_a_person(each)]
    if cells and is_about_somebody:
        cells += [
            Cell((-3, each.label.name), each.start, each.start + len(each.value), exact=False)
            for each in typed
        ]
    return cells + list(_mailboxes(text))


def _lines(text: str) -> Iterator[_Line]:
    """Yield the lines that are neither blank nor a rule."""
    follows_a_blank = False
    for line in _LINE.finditer(text):
        content = line["text"].rstrip()
        if _RULE.fullmatch(content):
            follows_a_blank = True
            continue
        is_heading = bool(line["heading"]) or (content.startswith("**") and content.endswith("**"))
        yield _Line(line.start("text"), content, bool(line["bullet"]), is_heading, follows_a_blank)
        follows_a_blank = False


def _labelled(lines: list[_Line]) -> Iterator[_Found]:
    stacked = 0  # how many labels stand above this line, with no value between them
    for number, line in enumerate(lines):
        parts = list(_parts(line)) if len(line.text) < 2 * LONGEST_LABEL else []
        if parts and parts[-1][1].endswith("?") and _label(parts[-1][1]):
            parts = parts[-1:]
        if len(parts) == 1 and (label := _label(parts[0][1])):
            if stacked < 2:
                yield from _below(label, line, lines[number + 1 : number + 1 + _MOST_LINES])
            stacked += 1
        else:
            stacked = 0
            yield from _beside(parts) if len(parts) > 1 else ()


def _parts(line: _Line) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text of each piece of a line between its gaps."""
    position = 0
    for start, end in (*(gap.span() for gap in _GAP.finditer(line.text)), (len(line.text), 0)):
        part = line.text[position:start]
        if (words := _BEFORE_A_NUMBER.match(part)) and _label(words[1]) and not _label(part):
            yield line.start + position, words[1]
            position, part = position + words.end(), part[words.end() :]
        if part.strip():
            yield line.start + position, part.rstrip()
        position = end


def _label(text: str) -> Label | None:
    """Return the label that a text is. A sentence is none, and neither is a name in a program."""
    if text.endswith("?"):
        label = as_label(text)
        return label if label.is_question and label.fit >= Fit.ENDS_WITH else None
    is_unspaced = "  q" in text
    if not text.lstrip()[:1].isupper() and not is_unspaced:
        return None
    if text.count(" ") > (40 if is_unspaced else 5) or "=" in text or text[-1] in ",;({":
        return None
    label = as_label(text)
    return label if label.fit is Fit.WHOLE else None


def _beside(parts: list[tuple[int, str]]) -> Iterator[_Found]:
    labels = [_label(part) for _, part in parts]
    if (
        not any(any(map(str.isdigit, part)) for _, part in parts)
        and len(parts) > 2
        and sum(map(bool, labels)) * 2 > len(parts)
    ):
        return  # a table's headings
    for at, label in enumerate(labels[:-1]):
        if label and not labels[at + 1]:
            start, value = parts[at + 1]
            if (
                _is_unspaced(value)
                and at + 2 < len(parts)
                and not labels[at + 2]
                and _is_unspaced(parts[at + 2][1])
            ):
                value = value.ljust(parts[at + 2][0] - start) + parts[at + 2][1]  # a surname and a given name
            yield _Found(label, start, value)


def _is_unspaced(text: str) -> bool:
    return all(len(word) == 5 and word[0] == "q" for word in text.split())


def _below(label: Label, above: _Line, lines: list[_Line]) -> Iterator[_Found]:
    """Yield the line under a label. A list goes on to its end, and a heading's text to a blank line."""
    has_a_section = (above.is_heading or above.text.isupper()) and label.kinds[0].data_type in _FREE_TEXT
    for number, line in enumerate(lines):
        goes_on = line.is_item if lines[0].is_item else has_a_section and not line.follows_a_blank
        is_a_sibling = above.is_item and line.is_item and not label.is_question and not above.is_heading
        if line.is_heading or is_a_sibling or (number and (not goes_on or line.text.isupper())):
            return
        if label.is_question and (speaker := _SPEAKER.match(line.text)):
            line = line._replace(start=line.start + speaker.end(), text=line.text[speaker.end() :])
        if _starts_a_field(line):
            return
        yield _Found(label, line.start, line.text)


def _starts_a_field(line: _Line) -> bool:
    if line.text.endswith("?") or (_HAS_A_LABEL.match(line.text) and not line.is_item):
        return True
    return any(_label(part) for _, part in _parts(line._replace(text=line.text[:LONGEST_LABEL])))


def _is_a_value(found: _Found) -> bool:
    label, value = found.label, found.value
    if not label.names(value):
        return False
    if label.kinds[0].data_type != "person_name" or _is_unspaced(value):
        return True
    # Under "Patient" or "Name", a heading or a menu's next entry would pass for a name.
    words = value.replace(",", " ").split()
    is_a_part = label.kinds[0].strength is Strength.MARKING
    is_capitalised = value[0].isupper() and words[-1][0].isupper()
    return (
        is_capitalised
        and (is_a_part or len(words) > 1)
        and not all(is_everyday(word.lower()) for word in words)
    )


def _identifies(found: _Found) -> bool:
    return any(
        kind.data_type in _IDENTIFYING
        and (kind.strength >= Strength.PERSONAL or found.label.name.lower() == "name")
        and shapes.SHAPES[kind.data_type](found.value, False)
        for kind in found.label.kinds
    ) and _is_a_value(found)


def _needs_a_person(found: _Found) -> bool:
    data_type = found.label.kinds[0].data_type
    if found.label.is_question:
        return len(found.value) > _LONGEST_ANSWER
    return data_type in _FREE_TEXT or (data_type in CREDENTIALS and not any(map(str.isdigit, found.value)))


def _cell(found: _Found) -> Cell:
    """Free text is the whole value. Any other value ends where its shape does, if that is sooner."""
    data_type = found.label.kinds[0].data_type
    value = found.value.rstrip(" .") if data_type in _FREE_TEXT else found.value
    is_whole = data_type in _FREE_TEXT or not shapes.SHAPES[data_type](value, False)
    exact = is_whole or (data_type == "person_name" and shapes.name(value, exact=True) is not None)
    return Cell((-3, found.label.name), found.start, found.start + len(value), exact)


def _mailboxes(text: str) -> Iterator[Cell]:
    """Yield the name in `Name <address>`, if the address is made from it."""
    for mailbox in _MAILBOX.finditer(text) if "@" in text and ">" in text else ():
        local_part = mailbox[2].partition("@")[0].lower()
        words = mailbox[1].lower().replace(",", "").split()
        if any(word in local_part and not is_everyday(word) for word in words if len(word) > 2):
            yield Cell((mailbox.start(), "name"), *mailbox.span(1), exact=True)
            yield Cell((mailbox.start(), "email"), *mailbox.span(2), exact=True)
