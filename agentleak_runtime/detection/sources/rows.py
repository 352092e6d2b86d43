"""Reads a line of cells with no labels, such as `Mara Quill | mara@example.org | Sales`.

A sentence has commas and dashes too. So a line is a row only if one cell is an address and nothing else,
and the cells before it are names, numbers or single words.
"""

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.sources.labels import ENTRY, is_free_text

_EMAIL = r"[\w.+'-]{1,64}+@[\w.-]{3,255}+"
_IS_EMAIL = lazy_regex(_EMAIL)
_IS_PHONE = lazy_regex(r"\+\d[\d ().-]{7,20}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}")
_BORDER = lazy_regex(r"[|\t]")
_BETWEEN_HEADINGS = lazy_regex(r"[|\t,;]")
_SEPARATOR = lazy_regex(rf"( [-–—·•/] |[,;]|[<(\[](?={_EMAIL}[>)\]]))|(?<=\]) ")
_FULL_NAME = lazy_regex(r"(?!No |Not |Unknown |Invalid )[^\W\d]++(?:[ .'-]++[^\W\d]++){1,4}")
_PARTICLES = frozenset("al bin da de del della der di du la le van von".split())
_AROUND_A_CELL = ' *"<>[]'
_MOST_WORDS_IN_A_CELL = 5
_MOST_WORDS_IN_A_TITLE = 8

SENDER = lazy_regex(
    rf"(?i)(\w{{1,20}}+ (?:\w{{1,20}}+ )??|)from ([^<>:@]{{1,60}}+<{_EMAIL}>|{_EMAIL})(?=:| \()"
)
"""The start of a line such as `Email from mara@example.org: Hello`."""

Cells = list[tuple[str, str]]
"""The text of each cell, after a label that says what it seems to be."""


def is_a_sentence(text: str) -> bool:
    words = text.split(maxsplit=_MOST_WORDS_IN_A_TITLE)
    return len(words) > _MOST_WORDS_IN_A_TITLE or (len(words) > 1 and words[-1].endswith((".", "!", "?")))


def announces_prose(line: str) -> bool:
    """Whether the line is a sentence, or headings such as `author,comment`. Rows under it may be forged."""
    headings = _BETWEEN_HEADINGS.split(line)
    return is_a_sentence(line) or (len(headings) > 1 and any(map(is_free_text, headings)))


def cells_of(line: str) -> Cells:
    """Return the cells of a row, or nothing if the line is none."""
    if sender := SENDER.match(line):
        return [("from", sender[2]), (ENTRY, sender[1] + line[sender.end() :])]
    if _BORDER.search(line):
        return labelled(_BORDER.split(line))
    pieces = _SEPARATOR.split(line)
    cells, separators = [_bare(cell) for cell in pieces[::2]], pieces[1::2]
    first = next((at for at, cell in enumerate(cells) if _is_an_address(cell)), None)
    if first is None or not all(map(_is_a_name, cells[:first])):
        return []
    # After a dash a subject or a message may follow. After a comma or a bracket it is the same sentence.
    is_dashed = first < len(separators) and (separators[first] or "").startswith(" ")
    return labelled(cells) if is_dashed or all(map(_is_short, cells)) else []


def labelled(texts: list[str]) -> Cells:
    """Label cells that are already apart. From the first that is free text, the rest of the row is too."""
    cells = [cell for text in texts if (cell := _bare(text))]
    count = next((at for at, cell in enumerate(cells) if not _is_short(cell)), len(cells))
    if len(cells) < 2 or not any(map(_is_an_address, cells[:count])):
        return []
    # In a row with several people, nothing shows whose the other cells are.
    is_one_person = sum("@" in cell for cell in cells[:count]) < 2
    fields = [(_label_of(cell) if is_one_person else "column", cell) for cell in cells[:count]]
    return [*fields, (ENTRY, " ".join(cells[count:]))]


def _bare(cell: str) -> str:
    cell = cell.strip(_AROUND_A_CELL)
    return cell.removesuffix(")") if "(" not in cell else cell


def _label_of(cell: str) -> str:
    if _is_an_address(cell):
        return "email" if "@" in cell else "phone"
    return "name" if _FULL_NAME.fullmatch(cell) and _is_a_name(cell) else "column"


def _is_an_address(cell: str) -> bool:
    return bool(_IS_EMAIL.fullmatch(cell) or _IS_PHONE.fullmatch(cell))


def _is_short(cell: str) -> bool:
    return len(cell.split()) <= _MOST_WORDS_IN_A_CELL and not cell.endswith(("!", "?"))


def _is_a_name(cell: str) -> bool:
    words = cell.split()
    in_lower_case = [word for word in words if word[0].islower() and word not in _PARTICLES]
    return _is_short(cell) and (len(words) < 2 or not in_lower_case)
