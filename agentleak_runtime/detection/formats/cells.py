"""Finds labelled values in text: `key: value`, `key=value`, reprs and XML elements."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import lru_cache

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.labels import Fit, as_label
from agentleak_runtime.detection.learn.fields import understand
from agentleak_runtime.detection.learn.shapes import LONG_TYPES


@dataclass(slots=True)
class Cell:
    """A value, and the path of names that leads to it. A record's cells differ only in the last step."""

    path: Path
    start: int
    end: int
    exact: bool
    """Whether the span is exactly the value. Otherwise the span starts with the value, and may run on."""


# A separator, a bracket, the end of a leaf, or a blank line. A run of leaves without marks is one match.
_MARK = lazy_regex(r"[:=>|{}\[\]]|\x00(?:[^:=>|{}\[\]\x00]*+\x00)*+|\n[ \t\r]*\n")
# These two are matched against reversed text, to read backwards from the separator.
_KEY_BACKWARDS = lazy_regex(r"[ \t]*[\"'*`]*(\w[\w.-]*+)")
_LABEL_BACKWARDS = lazy_regex(r"[ \t]*[\"'*`]*([\w#).][\w#()./-]*+(?:(?: |(?<=s)')[\w#()/-]++){0,4})")
# A folded Chinese or Japanese character is `q` and four letters, with a space on each side.
_UNSPACED_BACKWARDS = lazy_regex(r" {1,3}\**+((?:[a-z]{4}q\b|[A-Z]{2,4}\b)(?: {1,2}[a-z]{4}q\b){1,12})")
_ALL_LABELS_BACKWARDS = (
    lazy_regex(f"={_KEY_BACKWARDS.pattern}"),
    lazy_regex(f":{_LABEL_BACKWARDS.pattern}"),
    *(lazy_regex(sign + _UNSPACED_BACKWARDS.pattern) for sign in ":="),
)
_OTHER_SEPARATOR = lazy_regex("[>|]")
_TAG = lazy_regex(r"<(?:\w+:)?([A-Za-z][\w.-]*)(?: [^<>]*)?>\Z")
_PLACEHOLDER = lazy_regex(r"(?i)<(?:your|my[_-]|insert|enter[_-])")
_BEFORE_VALUE = lazy_regex(r"(?:>|\*\*(?!\*)|__|[*_](?=\s))?[ \t]*(?:\*\*(?=[^*\s]))?")
_QUOTED = lazy_regex(
    r"""(?:[ub]|(?:\w+\.)?(?:Decimal|UUID|Timestamp|ObjectId)\()?(?:"((?:[^"\\\n]|\\.){0,4000}+)"|'((?:[^'\\\n]|\\.){0,4000}+)'|`([^`\n]{1,200})`)"""
)
_LIST_ITEM = lazy_regex(rf"\s*(?:{_QUOTED.pattern}|(-?\d[\d.]*))\s*(?:,|(?=\]))")
_REST_OF_LINE = lazy_regex(r"[^\r\n]*")
_NEXT_FIELD = lazy_regex(
    r"""; |;$|;[\w-]+[:=]| \| |[,.] +["']?\w[\w -]{0,30}["']?(?:: |=)|[ &,][\w.-]+=(?!=)| [A-Z]\w+: |</"""
)
_NEXT_LABEL = lazy_regex(r"(?<![ \t])(?:[ \t]{2,}+|\t)\**+[A-Z][\w #/.()'-]{0,40}+\**+:(?!//)")
_NEXT_UNSPACED_LABEL = lazy_regex(r"(?:(?<=\d) {1,2}| ?[,.;] {1,2}|   )q[a-z]{4}(?:  q[a-z]{4}){1,12}+ :")
_NEXT_LINE = lazy_regex(
    r"[ \t]*+\r?\n(?:[ \t]*+\r?\n)?[ \t]*+((?:[-*]|\d\d?[.)]) +)?([^\r\n:=\x00]{1,200}+) *+(?=\r?\n|\Z)"
)
_BLOCK_HEADER = lazy_regex(r"(?<= )[|>][+-]?\d?[ \t]*+\r?\n(?=( ++)\S)")
_INDENTED_LINE = lazy_regex(r"( *+)([^\r\n\x00]*+)(?:\r?\n)?")
# What stands before a label that starts its line.
_LINE_START = lazy_regex(r"([ \t]*+)(- ++)?[\"'*]*+")
_LINE_END = lazy_regex(r"[ \t]*+\r?\n")
_NEXT_INDENT = lazy_regex(r"[^\n]{0,1000}+\n( ++)[\w\"']")
_TWO_COLUMNS = lazy_regex(r"\| *\**([^|\n*]{1,60}?)\** *\| *([^|\n]{1,500}?) *\| *(?:\r?\n(?!\| ?:?--)|\Z)")
_SEPARATOR = lazy_regex("[:=]")
_BLOCK_SIGNS = ("|", " >")
_CDATA = "<![CDATA["
_MAX_NESTING = 32
LONGEST_BLOCK = 8000


class _Outline:
    """Follows the indentation of labels, which nests them as it does in YAML."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str | int]] = []
        """Each step of the path, after the least indentation of what stands under it."""

    def path_to(self, text: str, separator: int, label: str, value_start: int) -> Path:
        """Return the steps above this label. If no value follows it, it is a step itself from now on."""
        line = text.rfind("\n", max(0, separator - 200), separator) + 1
        margin = _LINE_START.match(text, line, separator) if separator - line <= 200 else None
        if not margin or not text.startswith(label, margin.end()):
            return self._path()
        indent = len(margin[1])
        while self._open and not self._holds(indent, is_item=bool(margin[2])):
            self._open.pop()
        if margin[2]:
            indent += len(margin[2])
            following = _NEXT_INDENT.match(text, separator)
            if following and len(following[1]) == indent:  # an item with several fields
                self._open.append((indent, separator))
        path = self._path()
        if "(" not in label and _LINE_END.match(text, value_start) and len(path) < _MAX_NESTING:
            self._open.append((indent + 1, label))
        return path

    def _holds(self, indent: int, *, is_item: bool) -> bool:
        least, step = self._open[-1]
        return indent + (is_item and isinstance(step, str)) >= least  # a list need not be indented

    def _path(self) -> Path:
        return tuple(step for _, step in self._open[:_MAX_NESTING])


def pairs(text: str) -> Iterator[Cell]:
    """Yield every labelled value. Brackets, blank lines and the ends of leaves separate the records."""
    record: Path = (-1,)  # a record without a label is named by a number that no other has
    outer_records: list[Path] = []
    last_label, last_value_start = "", -1
    outline = _Outline()
    count = position = 0
    while mark := _MARK.search(text, position):
        at, position, sign = mark.start(), mark.end(), mark[0][0]
        if sign in "{[":
            label = last_label if last_value_start == at else None
            if len(outer_records) < _MAX_NESTING:
                outer_records.append(record)
                record = (*record, label or at)
            if sign == "[" and label:
                position = yield from _list_items(text, position, record)
        elif sign in "}]":
            record = outer_records.pop() if outer_records else record
        elif sign in "\n\0":
            if sign == "\0" or count > 1:
                record, outer_records, count = (-2 - at,), [], 0
            if sign == "\0":
                outline = _Outline()
        elif labelled := label_at(text, at):
            last_label, last_value_start = labelled
            is_outlined = sign == ":" and not outer_records
            above = outline.path_to(text, at, last_label, last_value_start) if is_outlined else ()
            for cell in _values(text, at, last_label, last_value_start):
                count += 1
                cell.path = record + above + cell.path
                yield cell
                if cell.exact and not _SEPARATOR.search(text, cell.start, cell.end):
                    position = max(position, cell.end)  # it holds no further pair, so skip it


def _list_items(text: str, position: int, path: Path) -> Generator[Cell, None, int]:
    """Yield the strings and numbers with which a list begins. Return the offset after them."""
    while item := _LIST_ITEM.match(text, position):
        position = item.end()
        yield Cell((*path, position), *item.span(item.lastindex or 0), exact=True)
    return position


def labels_in(text: str) -> Iterator[str]:
    """Yield every label that `pairs` may find, and some more, at a fraction of its cost."""
    backwards = text[::-1]
    for pattern in _ALL_LABELS_BACKWARDS:
        yield from (label[:80][::-1] for label in set(pattern.findall(backwards)))
    for sign in _OTHER_SEPARATOR.finditer(text) if ">" in text or "|" in text else ():
        if labelled := label_at(text, sign.start()):
            yield labelled[0]


def pair_at(text: str, separator: int) -> Iterator[Cell]:
    """Yield the value or values after the separator at this offset."""
    if labelled := label_at(text, separator):
        yield from _values(text, separator, *labelled)


def label_at(text: str, at: int) -> tuple[str, int] | None:
    """Return the label before the separator at this offset, and where its value starts."""
    sign, before = text[at], text[max(0, at - 80) : at]
    if sign == ">":
        tag = _TAG.search(before + sign) if "<" in before else None
        return (tag[1], at + 1) if tag else None
    if sign == "|":
        line = text.rfind("\n", max(0, at - 80), at) + 1
        row = _TWO_COLUMNS.match(text, line) if at - line <= 80 else None
        return (row[1], row.start(2)) if row and row.end(1) <= at < row.start(2) else None
    if text.startswith(("//", "=", ":"), at + 1):
        return None
    backwards = before[::-1]
    match = _UNSPACED_BACKWARDS.match(backwards) or (
        _KEY_BACKWARDS if sign == "=" else _LABEL_BACKWARDS
    ).match(backwards)
    gap = _BEFORE_VALUE.match(text, at + 1)
    if not match or not gap or match[1].isdigit():
        return None
    return match[1][::-1].removeprefix("- "), gap.end()


def _values(text: str, separator: int, label: str, start: int) -> Iterator[Cell]:
    if text[separator] in ">|":
        if text[separator] == "|":
            closer = "|"
        elif text.startswith(_CDATA, start):
            closer, start = "]]>", start + len(_CDATA)
        else:
            closer = "<"
        end = text.find(closer, start, start + 1000)
        if (
            end > start
            and "\0" not in text[start:end]
            and (closer != "<" or _is_an_element(text, separator, label, end))
        ):
            yield Cell((label,), start, end, exact=True)
    elif quoted := _QUOTED.match(text, start):
        yield Cell((label,), *quoted.span(quoted.lastindex or 0), exact=True)
    elif header := _BLOCK_HEADER.match(text, start):
        yield _block(text, label, header.end(), len(header[1]))
    elif text.startswith(("\n", "\r"), start):  # the value stands on the next line, or in a list below
        while (line := _NEXT_LINE.match(text, start)) and not _is_a_label(line[2], is_item=bool(line[1])):
            start = line.end()
            yield Cell((label, start), *line.span(2), exact=False)
            if not line[1]:
                break
    elif not text.startswith(("{", "["), start) and (
        rest := _REST_OF_LINE.match(text, start, start + _longest_value(label))
    ):
        yield Cell((label,), start, _value_end(text, start, rest.end()), exact=False)


def may_stay_open(text: str, start: int) -> bool:
    """Whether the tag at this offset is an element even if it is never closed, and not a placeholder."""
    before = text[max(0, start - 80) : start].rstrip(" \t")
    return before[-1:] in "\r\n>\0" and not _PLACEHOLDER.match(text, start)


def _is_an_element(text: str, separator: int, tag: str, end: int) -> bool:
    following = text[end : end + 1000]
    is_closed = f"</{tag}" in following or f":{tag}>" in following
    return is_closed or may_stay_open(text, text.rfind("<", 0, separator))


def _is_a_label(line: str, *, is_item: bool) -> bool:
    """Whether the line under an empty field is the next field's label, or a heading."""
    return not is_item and (line.startswith("#") or (line[0].isupper() and as_label(line).fit is Fit.WHOLE))


def _block(text: str, label: str, start: int, indent: int) -> Cell:
    """Return the indented lines of a YAML block scalar."""
    position = end = start + indent
    limit = start + LONGEST_BLOCK
    while (line := _INDENTED_LINE.match(text, position, limit)) and line[0]:
        is_outside = line[2] and position > start + indent and len(line[1]) < indent
        if is_outside or line[2].rstrip("+-0123456789 \t").endswith(_BLOCK_SIGNS):  # an inner block
            break
        position, end = line.end(), line.end(2) if line[2] else end
    return Cell((label,), start + indent, end, exact=True)


def _value_end(text: str, start: int, end: int) -> int:
    """Return where a value ends on its line, which is before the next field if there is one."""
    colon = text.find(":", start, end)
    for following in (_NEXT_LABEL, _NEXT_UNSPACED_LABEL, _NEXT_FIELD) if colon >= 0 else (_NEXT_FIELD,):
        if found := following.search(text, start, end):
            end = found.start()
    if colon >= 0:  # only single spaces may stand before a label of several words: "asthma Date of birth:"
        words = text[start:colon].split(" ")
        for count in range(min(5, len(words) - 1), 1, -1):
            label = " ".join(words[-count:])
            if label[:1].isupper() and as_label(label).fit is Fit.WHOLE:
                return min(end, colon - len(label) - 1)
    return end


@lru_cache(maxsize=4096)
def _longest_value(label: str) -> int:
    return 1000 if any(kind.data_type in LONG_TYPES for kind in understand(label).kinds) else 160
