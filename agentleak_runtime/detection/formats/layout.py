"""Decides which of the labels that only a page's layout sets apart are believed.

Any article has headings such as "Diagnosis". So free text counts under such a label only if the page also
identifies somebody, or if the label is a question that is put to a person.
"""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.labels import FREE_TEXT, Fit, as_label
from agentleak_runtime.detection.formats.lines import Labelled, is_unspaced, labelled_in
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.fields import Strength
from agentleak_runtime.model.datatypes import CREDENTIALS

_ADDRESS = lazy_regex(r"<[\w.+-]++@[\w.-]++>")
_MAILBOX = lazy_regex(
    r"""(?<![\w'-])"?((?:[A-Z][A-Za-z'.-]{0,30}+,? ){1,3}[A-Z][A-Za-z'-]{1,30}+)"? <([\w.+-]++@[\w.-]++)>\Z"""
)
_A_CREDIT = lazy_regex(r"(?i)(?:author|maintainer|copyright|committer|\bby\b)[^\n]*+\Z")
_OF_A_FIRM_TOO = {"tax_id", "account_number", "iban"}
_IDENTIFYING = (shapes.IDENTIFIER_TYPES - _OF_A_FIRM_TOO) | {"date_of_birth", "person_name"}
_LONGEST_ANSWER = 200
_LONGEST_NAME = 140


def values_in(text: str) -> list[Labelled]:
    return list(filter(_is_a_value, labelled_in(text)))


def cells_in(text: str, values: list[Labelled], pairs: list[Cell]) -> list[Cell]:
    """Return the cells of one leaf's text as one record. Those of its `pairs` that have a type join them."""
    paired = {cell.start for cell in pairs}
    found = [each for each in values if each.label.is_question or each.start not in paired]
    if not found:
        return []
    typed = [
        (cell, Labelled(label, cell.start, text[cell.start : cell.end]))
        for cell in pairs
        if isinstance(cell.path[-1], str) and (label := as_label(cell.path[-1])).fit is Fit.WHOLE
    ]
    if not any(map(_identifies, found + [each for _, each in typed])):
        return [_cell(each) for each in found if not _needs_a_person(each)]
    return [*map(_cell, found)] + [
        Cell((0, cell.path[-1]), cell.start, cell.end, cell.exact) for cell, _ in typed if len(cell.path) == 2
    ]


def _is_a_value(found: Labelled) -> bool:
    label, value = found.label, found.value
    kind = label.kinds[0]
    if not label.names(value):
        return False
    if kind.data_type != "person_name" or is_unspaced(value):
        return not found.is_faint or kind.data_type not in FREE_TEXT or bool(shapes.term(value, exact=False))
    # Under "Patient" or "Name", a heading or a menu's next entry would pass for a name.
    words = value.replace(",", " ").split()
    if not (value[0].isupper() and words[-1][0].isupper()) or all(
        is_everyday(word.lower()) for word in words
    ):
        return False
    return kind.strength is Strength.MARKING or len(words) > 1


def _identifies(found: Labelled) -> bool:
    kind = found.label.kinds[0]
    if kind.data_type not in _IDENTIFYING or not shapes.SHAPES[kind.data_type](found.value, False):
        return False
    least = Strength.MARKING if found.is_faint else Strength.PERSONAL
    is_a_name = found.label.name == "Name" and not found.is_faint
    return (kind.strength >= least or is_a_name) and _is_a_value(found)


def _needs_a_person(found: Labelled) -> bool:
    data_type = found.label.kinds[0].data_type
    if found.label.is_question:
        return len(found.value) > _LONGEST_ANSWER
    is_a_word = data_type in CREDENTIALS and not any(map(str.isdigit, found.value))
    return found.is_faint or is_a_word or data_type in FREE_TEXT


def _cell(found: Labelled) -> Cell:
    """Free text is the whole value. Any other value ends where its shape does, if that is sooner."""
    data_type = found.label.kinds[0].data_type
    value = found.value.rstrip(" .") if data_type in FREE_TEXT else found.value
    is_whole = data_type in FREE_TEXT or not shapes.SHAPES[data_type](value, False)
    exact = is_whole or (data_type == "person_name" and shapes.name(value, exact=True) is not None)
    return Cell((0, found.label.name), found.start, found.start + len(value), exact)


def mailboxes(text: str) -> Iterator[Cell]:
    """Yield the parts of `Name <address>`, if the address is made from the name. A credit is public."""
    for address in _ADDRESS.finditer(text):
        mailbox = _MAILBOX.search(text, max(0, address.start() - _LONGEST_NAME), address.end())
        if not mailbox or _A_CREDIT.search(text, max(0, mailbox.start() - 200), mailbox.start()):
            continue
        local_part = mailbox[2].partition("@")[0].lower()
        words = mailbox[1].lower().replace(",", "").split()
        if any(word in local_part and not is_everyday(word) for word in words if len(word) > 2):
            yield Cell((mailbox.end(), "name"), *mailbox.span(1), exact=True)
            yield Cell((mailbox.end(), "email"), *mailbox.span(2), exact=True)
