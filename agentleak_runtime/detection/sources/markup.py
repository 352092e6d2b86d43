"""Splits XML into its elements, and HTML into its blocks and the cells of its tables."""

from collections.abc import Iterator
from html import unescape
from itertools import pairwise

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.sources import entries, rows
from agentleak_runtime.detection.sources.labels import ENTRY
from agentleak_runtime.detection.sources.lines import Part

_PROLOGUE = r"(?:\s*+<(?:\?|!--)[^<>]*+>)*+\s*+"
HTML = lazy_regex(
    rf"(?i){_PROLOGUE}<(?:!doctype html|html|head|body|main|div|section|article|h[1-6]|p|a|span|[ou]l|li"
    r"|table(?=[^<>]*+>\s*+<(?:t[rhb]|caption|colgroup))|tr)[\s>]"
)
XML = lazy_regex(rf"{_PROLOGUE}<[\w!][^<>]*+>\s*+<")
_XML_TOKEN = lazy_regex(
    r"(?s)<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)|<!--(?P<comment>.*?)(?:-->|\Z)"
    r"|<(?P<end>/)?(?:\w++:)?(?P<tag>[\w.-]++)(?P<rest>[^<>]*+)>|(?P<text>[^<]++)"
)
_BLOCK = lazy_regex(r"(?i)<(?:li|div|tr|article|section|hr|h[1-6]|/table|/[ou]l)\b")
_HEADING = lazy_regex(r"(?i)<(title|h[1-6])\b[^<>]*+>([^<]*+)")
_CELL = lazy_regex(r"(?i)<t[dh]\b[^<>]*+>")
_MAIL_LINK = lazy_regex(r"""(?i)<a\s++href=["']mailto:([^"'<>?]++)[^<>]*+>([^<]*+)""")
_TAG = lazy_regex(r"<[^<>]*+>")
_LONG_ENTITY = lazy_regex(r"&#\d{10}")
_MOST_STEPS = 64


def parts_of_xml(text: str) -> Iterator[Part]:
    """Each element with children is a record. Its place in the text tells it from its siblings."""
    outer: list[str | int] = []
    for token in _XML_TOKEN.finditer(text):
        if value := token["data"] or _unescaped(token["text"] or ""):
            yield Part(tuple(outer[-_MOST_STEPS:-1]), value.strip(), is_field=bool(outer))
        elif token["end"]:
            del outer[-2:]
        else:
            yield Part((token.start(),), token["rest"] or token["comment"] or "", is_field=False)
            if token["tag"] and not token["rest"].endswith("/"):
                outer += token["tag"], token.start()


def parts_of_html(text: str) -> Iterator[Part]:
    """Rows are records until prose has begun, since the writer of a mail or a review can add a table."""
    is_a_document = _is_a_document(text)
    headings: list[str] = []
    has_had_prose = False
    for start, end in pairwise([0, *(block.start() for block in _BLOCK.finditer(text)), len(text)]):
        block = text[start:end]
        texts = [_visible(cell) for cell in _CELL.split(block)[1:]]
        cells: rows.Cells = []
        if texts and "<td" not in block.lower():
            headings = texts
        elif not has_had_prose:
            cells = _cells_of(block, texts, headings, is_a_document)
            has_had_prose = not cells and rows.is_a_sentence(_visible(block))
        if cells:
            yield from (Part((start, label), cell, is_field=True) for label, cell in cells)
            block = " ".join(_TAG.findall(_MAIL_LINK.sub("", block)))
        elif not texts:
            headings = []
        yield Part((start,) if is_a_document else (start, ENTRY), block, is_field=False)


def _cells_of(block: str, texts: list[str], headings: list[str], is_a_document: bool) -> rows.Cells:
    if not texts:
        return rows.cells_of(_visible(block))
    # The lines of a bill belong to its text.
    if len(texts) == len(headings) and (not is_a_document or rows.labelled(texts)):
        return [(heading or "column", cell) for heading, cell in zip(headings, texts, strict=True)]
    return rows.labelled(texts)


def _is_a_document(text: str) -> bool:
    """Whether one title stands above all the blocks, and does not announce a list."""
    title, block = _HEADING.search(text), _BLOCK.search(text)
    if title is None or block is None:
        return block is None
    lowered = text.lower()
    is_repeated = title[1].lower() != "title" and lowered.count(f"<{title[1].lower()}") > 1
    is_a_list = is_repeated or lowered.count("<article") > 1 or entries.names_a_list(title[2])
    return title.start() <= block.start() and not is_a_list


def _visible(html: str) -> str:
    """Return the text without its tags. A link to an e-mail address becomes `Name <address>`."""
    html = _MAIL_LINK.sub(
        lambda link: link[2] if link[1] in link[2] else f"{link[2]} &lt;{link[1]}&gt;", html
    )
    return " ".join(_unescaped(_TAG.sub(" ", html)).split())


def _unescaped(text: str) -> str:
    """`unescape` raises on a number with thousands of digits."""
    return text if _LONG_ENTITY.search(text) else unescape(text)
