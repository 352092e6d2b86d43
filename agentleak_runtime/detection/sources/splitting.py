"""Splits a source into passages. A tool may give its records as data, or as text in one of several forms."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

from agentleak_runtime.content import literals
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats import tables
from agentleak_runtime.detection.formats.standards import fields, mail
from agentleak_runtime.detection.sources import cards, lines, markup
from agentleak_runtime.detection.sources.labels import ENTRY, is_free_text, records_among
from agentleak_runtime.detection.sources.lines import Part
from agentleak_runtime.detection.sources.source import Passage, Source, Voice, in_words

_ESCAPED_SPACE = lazy_regex(r"\\[nrt]")
_BOM_AND_FENCE = lazy_regex(r"\A\ufeff?(?:```\w*+\r?\n)?")
# The start of a repr that is no plain literal, as in `[Customer(name='Mara')]` or `name='Mara' age=31`.
_REPR = lazy_regex(
    r"""\s*+(?:[\[(]*+[\w.]++\((?:\w++=|['"\d{])|[\[({][\s\[({]*+['"]|\w++=['"]|\[\(\d|\[?\{\d)"""
)
# A string that was cut off is a token too. Otherwise each escaped quote in it would start a new search.
_REPR_TOKEN = lazy_regex(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')(?P<is_key>\s*+:)?|['"](?P<cut>.*+)"""
    r"""|(?P<name>\w++)=|(?P<bracket>[\[\](){}])|(?P<other>[^\s,'"\[\](){}=]++)"""
)
_MOST_STEPS = 32
_MOST_LINES_ABOVE_A_TABLE = 5
_TOP_OF_A_TEXT = 2000


def passages_of(source: Source) -> Iterator[Passage]:
    is_data = source.voice in (Voice.RESULT, Voice.HEARSAY)
    parts = [Part(path, text, is_field=False) for path, text in zip(source.paths, source.texts, strict=True)]
    for path, text, is_field in _split(parts) if is_data else parts:
        text = _ESCAPED_SPACE.sub(" ", text) if "\\" in text else text
        if words := in_words(text).strip():
            yield Passage(source, path, text, is_field, f" {words} ")


def _split(leaves: list[Part]) -> Iterator[Part]:
    """Yield the fields of the data, and of each text that is a tool's whole result."""
    records = records_among([leaf.path for leaf in leaves])
    parts: list[Part] = []
    for path, text, _ in leaves:
        if any(path[:depth] in records for depth in range(len(path))):
            parts.append(Part(path, text, is_field=True))
        else:
            envelope = tuple(step if isinstance(step, int) else -1 for step in path)
            parts += [part._replace(path=(*envelope, *part.path)) for part in _parts_of_text(text)]
    return _with_free_text_whole(_by_rows(_with_headers_named(list(_with_mail_decoded(parts)))))


def _with_mail_decoded(parts: list[Part]) -> Iterator[Part]:
    """Give a message that Gmail has encoded in `raw` the fields that it has in Gmail's other formats."""
    messages = {part.path[:-1] for part in parts if part.path[-1:] in (("threadId",), ("thread_id",))}
    for part in parts:
        if part.path[-1:] != ("raw",) or part.path[:-1] not in messages:
            yield part
            continue
        headers, body = mail.headers_and_body(fields.as_text(fields.from_base64(part.text)))
        payload = (*part.path[:-1], "payload")
        for number, (name, value) in enumerate(headers):
            yield Part((*payload, "headers", number, name), value.strip(), is_field=True)
        yield Part((*payload, "body"), body, is_field=False)


def _with_headers_named(parts: list[Part]) -> list[Part]:
    """Label each value in `headers: [{"name": "From", "value": ...}]` with the name beside it."""
    names = {
        (*path[:-1], "value"): text
        for path, text, _ in parts
        if path[-3:-2] == ("headers",) and path[-1] == "name"
    }
    return [
        part._replace(path=(*part.path[:-1], names[part.path])) if part.path in names else part
        for part in parts
    ]


def _by_rows(parts: list[Part]) -> list[Part]:
    """Make a record of each row of columns such as `{"email": [...], "address": [...]}`."""
    lengths: defaultdict[Path, Counter[str | int]] = defaultdict(Counter)
    with_other_fields: set[Path] = set()
    for path, _, _ in parts:
        if _is_in_a_column(path):
            lengths[path[:-2]][path[-2]] += 1
        else:
            with_other_fields.add(path[:-1])
    # One person's record has lists too, but beside other fields, and seldom of the same length.
    tabular = {
        path
        for path, columns in lengths.items()
        if len(columns) > 1
        and max(columns.values()) > 1
        and (path not in with_other_fields or len(set(columns.values())) == 1)
    }
    return [
        part._replace(path=(*part.path[:-2], int(part.path[-1]), part.path[-2]))
        if part.path[:-2] in tabular and _is_in_a_column(part.path)
        else part
        for part in parts
    ]


def _is_in_a_column(path: Path) -> bool:
    """A data frame's JSON has the numbers of its rows as keys."""
    return (
        len(path) > 1 and isinstance(path[-2], str) and str(path[-1]).isdecimal() and len(str(path[-1])) < 20
    )


def _with_free_text_whole(parts: list[Part]) -> Iterator[Part]:
    """Make prose of each field such as `body`, with any JSON or list that its writer has put in it."""
    records = records_among([part.path for part in parts])

    def free_text_around(part: Part) -> Path | None:
        for depth, step in enumerate(part.path):
            if not isinstance(step, str) or not is_free_text(step):
                continue
            if part.path[depth : depth + 2] == ("payload", "headers"):  # a mail, as Gmail gives it
                continue
            # `messages` is a list of records, and a `body` with nothing beside it is an envelope.
            if depth == len(part.path) - 1 or (part.path[:depth] in records and not step.endswith("s")):
                return part.path[: depth + 1]
        return None

    for path, group in groupby(parts, key=free_text_around):
        if path is None:
            yield from group
        else:
            yield Part(path, "\n".join(part.text for part in group), is_field=False)


def _parts_of_text(text: str) -> Iterator[Part]:
    text = _BOM_AND_FENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    if _REPR.match(text):
        return _parts_of_a_repr(text)
    if markup.HTML.match(text):
        return markup.parts_of_html(text)
    if markup.XML.match(text):
        return markup.parts_of_xml(text)
    if cards.START.match(text):
        return cards.parts_of(text)
    return _parts_of_a_table(text) or lines.parts_of(text)


def _parts_of_a_table(text: str) -> Iterator[Part] | None:
    """Return the cells of a text that is a table, under at most a title. What follows it is prose."""
    found = [table for table in tables.in_lines(text) if table.is_understood and table.cells]
    cells = [cell for table in found if table.top < _TOP_OF_A_TEXT for cell in table.cells]
    if not cells or text.count("\n", 0, found[0].top) >= _MOST_LINES_ABOVE_A_TABLE:
        return None
    named = [Part(cell.path, text[cell.start : cell.end].strip(), is_field=True) for cell in cells]
    above = Part((-1,), text[: cells[0].start], is_field=False)
    between = " ".join(text[cell.end : following.start] for cell, following in pairwise(cells))
    below = Part((-2,), text[cells[-1].end :], is_field=False)
    return iter([above, *named, Part((-3,), between, is_field=False), below])


def _parts_of_a_repr(text: str) -> Iterator[Part]:
    outer: list[Path] = [()]
    label: Path = ()
    for token in _REPR_TOKEN.finditer(text):
        if token["name"] or token["is_key"]:
            label = (token["name"] or literals.text_of(token["string"]),)
        elif token["bracket"] and token["bracket"] in "[({":
            outer.append((*outer[-1], *(label or (token.start(),)))[:_MOST_STEPS])
            label = ()
        elif token["bracket"]:
            outer = outer[:-1] or [()] if len(outer) <= _MOST_STEPS else outer[:_MOST_STEPS]
        elif token["string"]:
            yield Part((*outer[-1], *(label or (token.start(),))), literals.text_of(token["string"]), True)
            label = ()
        elif token["cut"] is not None:
            yield Part((*outer[-1], *(label or (token.start(), ENTRY))), token["cut"], is_field=False)
            label = ()
        elif not text.startswith("(", token.end()):  # which would make it the name of a class
            yield Part((*outer[-1], *(label or (token.start(),))), token["other"], is_field=bool(label))
            label = ()
