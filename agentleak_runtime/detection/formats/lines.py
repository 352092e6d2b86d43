"""Takes a page's lines apart, and pairs each label with the text beside it or below it."""

from collections.abc import Iterator
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.labels import FREE_TEXT, LONGEST_LABEL, Fit, Label, as_label

_LINE = lazy_regex(r"(?m)^[ \t]*+(?:(?P<bullet>[-*+] |\d\d?[.)] )|(?P<heading>#++ ))?[ \t]*+(?P<text>.*+)")
_CAPITALISED = lazy_regex(r"[*_\[]*+[A-Z]")
# Two spaces also stand between any two folded characters of a script without spaces.
_GAP = lazy_regex(
    r"(?:\t|\*|\[|\]|__|\.\.\.|\. \. |:(?=[ *]|$)| (?:--? |(?<=\? )| (?:(?<!\bq[a-z]{4}  )|(?!q[a-z]{4}\b))))"
    r"[\s*_.:\]-]*+"
)
_GAP_SIGN = lazy_regex(r"[\t*\[\]:?_-]")
# A capital, and up to three more words, before something that may start a value.
_MAY_HOLD_A_LABEL = lazy_regex(r"[A-Z](?<!\S.)[A-Za-z.'/]*+(?: [A-Za-z.'/#]++){0,3}(?= [A-Z\d$(+])")
_AFTER_A_NUMBER = lazy_regex(r"[0-9]\s[A-Z]")
_NUMBER = lazy_regex(r"[A-Z$(+]{0,4}+\d")
_SNAKE_CASE = lazy_regex(r"[a-z]++(?:_[a-z]++)*+")
_REQUEST = lazy_regex(r"(?:List|Please (?:list|describe|state)) [^.]*+")
_SPEAKER = lazy_regex(r"\**+(?:[QA]\d*+\.|[A-Z][A-Za-z]*+(?: ?\w++)?:)\**+ ++")
_HAS_A_LABEL = lazy_regex(r"[^:]{1,60}:(?:[ *]|$)")
_DELIMITED = lazy_regex(r"[,;][A-Za-z\"]|\|.*[A-Za-z]")
_MOST_LINES = 20


class Labelled(NamedTuple):
    """A label, and the text at `start` that may be its value."""

    label: Label
    start: int
    value: str
    is_faint: bool = False
    """Only a space sets the label apart, or it is written as a name in a program is."""


class _Line(NamedTuple):
    start: int
    text: str
    is_item: bool
    is_heading: bool
    follows_a_blank: bool


class _Part(NamedTuple):
    """A piece of a line."""

    start: int
    text: str
    label: Label | None
    is_faint: bool = False


def labelled_in(text: str) -> Iterator[Labelled]:
    lines = list(_lines(text))
    stacked = 0  # how many labels stand above this line, with no value between them
    for number, line in enumerate(lines):
        if not _may_be_labelled(line.text):
            stacked = 0
            continue
        parts = list(_parts(line))
        last = parts[-1] if parts else None
        if last and last.label and (len(parts) == 1 or last.label.is_question):
            if stacked < 2 and not last.is_faint:
                yield from _below(last.label, line, lines[number + 1 : number + 1 + _MOST_LINES])
            stacked += 1
        else:
            stacked = 0
            if any(part.label for part in parts):
                yield from _beside(parts)


def _may_be_labelled(line: str) -> bool:
    if len(line) >= 2 * LONGEST_LABEL:
        return False
    return "?" in line or "\t" in line or "*" in line or "  " in line or bool(_CAPITALISED.match(line))


def is_unspaced(text: str) -> bool:
    """Whether a folded text is wholly in a script such as Chinese."""
    return all(len(word) == 5 and word[0] == "q" for word in text.split())


def _lines(text: str) -> Iterator[_Line]:
    """Yield the lines that are neither blank nor a rule."""
    follows_a_blank = False
    for line in _LINE.finditer(text):
        content = line["text"].partition("\r")[0].rstrip()
        if not content.strip("-=_ "):
            follows_a_blank = True
            continue
        is_heading = bool(line["heading"]) or (content.startswith("*") and content.endswith("*"))
        yield _Line(line.start("text"), content, bool(line["bullet"]), is_heading, follows_a_blank)
        follows_a_blank = False


def _parts(line: _Line) -> Iterator[_Part]:
    position = 0
    may_have_gaps = (
        "  " in line.text or ".." in line.text or ". ." in line.text or _GAP_SIGN.search(line.text)
    )
    gaps = [gap.span() for gap in _GAP.finditer(line.text)] if may_have_gaps else []
    for start, end in (*gaps, (len(line.text), 0)):
        if text := line.text[position:start].rstrip():
            at = line.start + position
            if label := _label(text):
                yield _Part(at, text, label, is_faint=_SNAKE_CASE.fullmatch(text) is not None)
            elif line.is_heading:
                yield _Part(at, text, None)
            else:
                yield from _run_together(at, text)
        position = end


def _run_together(start: int, text: str) -> Iterator[_Part]:
    """Split "Name Ann Lee DOB 3/9/84" at its labels. The first starts the text, or follows a number."""
    done = position = 0
    may_have_one = _MAY_HOLD_A_LABEL.match(text) or _AFTER_A_NUMBER.search(text)
    while may_have_one and (words := _MAY_HOLD_A_LABEL.search(text, position)):
        at = words.start()
        if not done and at and not text[at - 2 : at - 1].isdigit():
            break
        name = words[0]
        while name and (not (label := _label(name)) or text[at + len(name) + 1].islower()):
            name = name.rpartition(" ")[0]
        if not name:
            position = text.index(" ", at)
            continue
        if text[done:at].strip():
            yield _Part(start + done, text[done:at].rstrip(), None)
        done = position = at + len(name) + 1
        yield _Part(start + at, name, label, is_faint=not _NUMBER.match(text, done))
    yield _Part(start + done, text[done:], None)


def _label(text: str) -> Label | None:
    """Return the label that a text is. A sentence is none."""
    if text.endswith("?") or _REQUEST.fullmatch(text):
        label = as_label(text)
        return label if label.is_question and label.fit >= Fit.ENDS_WITH else None
    has_characters = "  q" in text
    if text.count(" ") > (40 if has_characters else 5) or "=" in text or text[-1] in ",;({":
        return None
    if _DELIMITED.search(text):  # a table's headings
        return None
    if not (text[0].isupper() or has_characters or _SNAKE_CASE.fullmatch(text)):
        return None
    label = as_label(text)
    return label if label.fit is Fit.WHOLE and not label.is_question else None


def _beside(parts: list[_Part]) -> Iterator[Labelled]:
    are_mostly_labels = len(parts) > 2 and sum(bool(part.label) for part in parts) * 2 > len(parts)
    if are_mostly_labels and not any(sign.isdigit() for part in parts for sign in part.text):
        return  # a table's headings
    for at, (_, _, label, is_faint) in enumerate(parts[:-1]):
        if label and not parts[at + 1].label:
            first, *others = parts[at + 1 : at + 3]
            value = first.text
            if others and not others[0].label and is_unspaced(value + " " + others[0].text):
                value = value.ljust(others[0].start - first.start) + others[0].text  # a name in two parts
            yield Labelled(label, first.start, value, is_faint)


def _below(label: Label, above: _Line, lines: list[_Line]) -> Iterator[Labelled]:
    """Yield the line under a label. A list goes on to its end, and a heading's text to a blank line."""
    is_a_heading = above.is_heading or above.text.isupper() or above.text.endswith(":")
    has_a_section = is_a_heading and label.kinds[0].data_type in FREE_TEXT
    for number, line in enumerate(lines):
        goes_on = line.is_item if lines[0].is_item else has_a_section and not line.follows_a_blank
        is_a_sibling = above.is_item and line.is_item and not ("?" in above.text or is_a_heading)
        if line.is_heading or is_a_sibling or (number and (not goes_on or line.text.isupper())):
            return
        if label.is_question and (speaker := _SPEAKER.match(line.text)):
            line = line._replace(start=line.start + speaker.end(), text=line.text[speaker.end() :])
        if _starts_a_field(line) or _is_advice(above, line):
            return
        yield Labelled(label, line.start, line.text)


def _is_advice(above: _Line, line: _Line) -> bool:
    """Whether a sentence follows a request such as "List your medications", as it does in a leaflet."""
    return line.text.endswith(".") and _REQUEST.fullmatch(above.text) is not None


def _starts_a_field(line: _Line) -> bool:
    if line.text.endswith("?") or (_HAS_A_LABEL.match(line.text) and not line.is_item):
        return True
    return any(part.label and not part.is_faint for part in _parts(line._replace(text=line.text[:80])))
