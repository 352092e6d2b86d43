"""Finds all the labelled values in a source's text, in whatever way it is laid out."""

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats import cells, layout, markup
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.margins import without_margins
from agentleak_runtime.detection.formats.relevance import may_be_sensitive
from agentleak_runtime.detection.normalize.folding import BARRIER

# A leaf without any of these has no layout and no markup.
_HAS_LAYOUT = lazy_regex(r"[\r\n\t\x1b<?]|\*|  |\.\.\.|\"[: ]")


def read(text: str, *, has_own_fields: bool) -> tuple[str, list[Cell]]:
    """Return the text with tags and margins blanked out, and its cells. Every offset stays the same."""
    found: list[Cell] = []
    plain_leaves, offset = [], 0
    for leaf in text.split(BARRIER):
        plain = leaf
        if _HAS_LAYOUT.search(leaf):
            plain, of_leaf = _read_page(leaf, has_own_fields)
        elif ":" in leaf or "=" in leaf or "|" in leaf:
            of_leaf = list(cells.pairs(leaf))
        else:
            of_leaf = []
        for cell in of_leaf:
            found.append(Cell((offset, *cell.path), offset + cell.start, offset + cell.end, cell.exact))
        plain_leaves.append(plain)
        offset += len(leaf) + len(BARRIER)
    return BARRIER.join(plain_leaves), found


def _read_page(text: str, has_own_fields: bool) -> tuple[str, list[Cell]]:
    text = without_margins(text)
    elements, plain = markup.read(text)
    laid_out = layout.values_in(plain)
    if not (elements or laid_out or has_own_fields or may_be_sensitive(plain, cells.labels_in(plain))):
        return plain, []
    pairs = list(cells.pairs(plain))
    found = [*pairs, *layout.cells_in(plain, laid_out, pairs), *layout.mailboxes(plain)]
    if not elements:
        return plain, found
    shown = list(plain)
    for cell in elements:  # an attribute's value was blanked out with its tag
        shown[cell.start : cell.end] = text[cell.start : cell.end]
    return "".join(shown), elements + found
