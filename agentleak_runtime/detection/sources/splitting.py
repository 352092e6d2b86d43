"""Splits a source into passages. A tool may give its records as data, or as text in one of several forms."""

from collections.abc import Iterator
from itertools import groupby

from agentleak_runtime.content import literals
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats import tables
from agentleak_runtime.detection.normalize.sieve import spans
from agentleak_runtime.detection.sources import lines
from agentleak_runtime.detection.sources.labels import is_free_text, records_among
from agentleak_runtime.detection.sources.lines import Part
from agentleak_runtime.detection.sources.source import Passage, Source, Voice, in_words

_ESCAPED_SPACE = lazy_regex(r"\\[nrt]")
# The start of a repr that is no plain literal, as in `[Customer(name='Mara')]` or `name='Mara' age=31`.
_REPR = lazy_regex(r"""\s*+(?:[\[(]*+[\w.]++\((?:\w++=|['"\d{])|[\[({]++\s*+['"]|\w++=['"]|\[\(\d|\[?\{\d)""")
_REPR_TOKEN = lazy_regex(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')(?P<is_key>\s*+:)?|(?P<name>\w++)="""
    r"""|(?P<bracket>[\[\](){}])|(?P<other>[^\s,'"\[\](){}=]++)"""
)
_XML = lazy_regex(r"(?i)\s*+<(?!!doctype html|html|body|div|p\b|<)[\w?][^<>]*+>\s*+<")
_XML_TOKEN = lazy_regex(r"<(?P<end>/)?(?:\w++:)?(?P<tag>[\w.-]++)(?P<rest>[^<>]*+)>|(?P<text>[^<]++)")
_MOST_STEPS = 32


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
    return _with_free_text_whole(parts)


def _with_free_text_whole(parts: list[Part]) -> Iterator[Part]:
    """Make prose of each field such as `body`, with any JSON or list that its writer has put in it."""
    records = records_among([part.path for part in parts])

    def free_text_around(part: Part) -> Path | None:
        for depth, step in enumerate(part.path):
            if not isinstance(step, str) or not is_free_text(step):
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
    if _REPR.match(text):
        return _parts_of_a_repr(text)
    if _XML.match(text):
        return _parts_of_xml(text)
    return _parts_of_a_table(text) or lines.parts_of(text)


def _parts_of_a_table(text: str) -> Iterator[Part] | None:
    """Return the cells of a text that is a table, under at most a title. What follows it is prose."""
    starts = (start for start, _ in spans(tables.TABLE, text[:2000].encode("ascii", "replace")))
    cells = list(tables.delimited(text, starts))
    if not cells or text.count("\n", 0, cells[0].start) > 5:
        return None
    fields = [Part(cell.path, text[cell.start : cell.end].strip(), is_field=True) for cell in cells]
    above = Part((-1,), text[: cells[0].start], is_field=False)
    return iter([above, *fields, Part((-2,), text[cells[-1].end :], is_field=False)])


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
        elif not text.startswith("(", token.end()):  # which would make it the name of a class
            yield Part((*outer[-1], *(label or (token.start(),))), token["other"], is_field=bool(label))
            label = ()


def _parts_of_xml(text: str) -> Iterator[Part]:
    """Each element with children is a record. Its place in the text tells it from its siblings."""
    outer: list[str | int] = []
    for token in _XML_TOKEN.finditer(text):
        if token["text"]:
            yield Part(tuple(outer[-2 * _MOST_STEPS : -1]), token["text"].strip(), is_field=True)
        elif token["end"]:
            del outer[-2:]
        else:
            yield Part((token.start(),), token["rest"], is_field=False)
            if not token["rest"].endswith("/"):
                outer += token["tag"], token.start()
