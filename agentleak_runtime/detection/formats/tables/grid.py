"""Finds the headings in rows of cells, whatever format the rows came in.

The headings run along the top or down the side. There may be titles above them, and further tables below.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.fields import Kind, Strength, understand

Row = Sequence[str]

# A letter of a script without spaces, as folding writes it: Chinese, Japanese, Korean or Thai.
UNSPACED_LETTER = lazy_regex(r"(?:^| )q[a-z]{2}(?:[a-z][bc]|[fgs]a)(?: |$)")
_TYPE_NAME = lazy_regex(
    r"(?i)(?:[iuf]\d{1,3}|u?int(?:eger|\d*)|(?:big|small|tiny)int|float\d*|double|decimal|numeric|number"
    r"|bool(?:ean)?|str(?:ing)?|n?(?:var)?char2?|character varying|text|object|date(?:time\d*)?|timestamp"
    r"|uuid|chr|dbl|fct|lgl|cat|list|null)(?:[(\[].{0,30})?|<\w{3,6}>"
)
_NEVER_A_HEADING = lazy_regex(r"\w@\w|://|\d:\d\d:\d\d|\d[ T]\d\d:\d\d|^(?://|/\*|--)")
# An assignment, a labelled value or a tag.
_LIKE_CODE = lazy_regex(r"""[{}]|=.|(?<!Unnamed)["']?: +\S|^<""")
_NUMBER = lazy_regex(r"[-+$(]*+\d[\d .,/:%)-]*+")
_PERIOD = lazy_regex(r"(?:19|20)\d\d(?:[-/.]\d\d?){0,2}|\d\d?[-/.]\d\d?[-/.]\d{2,4}")
_PARTICULAR = lazy_regex(r"\w@\w|(?<![(\d])\d(?:\d{4}|\d*+[ ,./-]\d\d)|^\d++ [A-Z]")
_MOST_WORDS = 5
_MOST_WORDS_IN_A_QUESTION = 12
_ROWS_ABOVE_HEADINGS = 5
_FEW_HEADINGS = 2  # a survey has its questions in a second row, under their codes
_SAMPLE = 40


class Named(NamedTuple):
    """A cell's place in the rows, and its heading. `record` is the place of its record's first cell."""

    row: int
    column: int
    record: tuple[int, int]
    heading: str


class Section(NamedTuple):
    """One table among the rows. `top` is the row of its headings, or its first if they run down the side."""

    top: int
    last: int
    cells: list[Named]
    is_vertical: bool = False
    is_understood: bool = True


def sections(rows: Sequence[Row], *, is_marked: bool = False) -> Iterator[Section]:
    """Yield the tables in the rows. One is worth reading if any of its headings is understood.

    With `is_marked`, the format shows that this is a table, so it may have one column or unknown headings.
    """
    for numbers in _split(rows, is_marked):
        part = [rows[number] for number in numbers[:_SAMPLE]]
        top = _heading_row(part)
        if _has_labels_down_the_side(part, top):
            yield Section(numbers[0], numbers[-1], list(_down_the_side(rows, numbers)), is_vertical=True)
        elif top is not None or (is_marked and _are_unknown_headings(part[0])):
            cells = list(_along_the_top(rows, numbers[top or 0 :]))
            yield Section(numbers[top or 0], numbers[-1], cells, is_understood=top is not None)


def kinds_of(cell: str) -> tuple[Kind, ...]:
    """Return what a cell would announce as a heading. A sentence announces nothing, but a question may."""
    most = _MOST_WORDS_IN_A_QUESTION if cell.endswith("?") else _MOST_WORDS
    if len(cell) > 120 or (cell.count(" ") >= most and len(UNSPACED_LETTER.sub("x", cell).split()) > most):
        return ()
    return understand(cell).kinds


def count_understood(row: Row) -> int:
    """Return how many headings of the row are understood, or 0 if it is no row of headings."""
    count = sum(bool(kinds_of(cell)) and not _is_like_code(cell) for cell in row if cell)
    if not count or not _may_be_headings(row, odd_ones=count - 1):
        return 0
    has_numbers = any(_NUMBER.fullmatch(cell) and not _PERIOD.fullmatch(cell) for cell in row)
    return 0 if count < 2 and (has_numbers or _NUMBER.fullmatch(row[0])) else count


def _may_be_headings(row: Row, odd_ones: int = 0) -> bool:
    return (
        any(row) and not any(map(_NEVER_A_HEADING.search, row)) and sum(map(_is_like_code, row)) <= odd_ones
    )


def _is_like_code(cell: str) -> bool:
    is_unbalanced = cell.count("(") != cell.count(")") or cell.count("[") != cell.count("]")
    return is_unbalanced or _LIKE_CODE.search(cell) is not None


def _are_unknown_headings(row: Row) -> bool:
    """The policy may name such a column."""
    return _may_be_headings(row) and not any(_NUMBER.fullmatch(cell) or kinds_of(cell) for cell in row)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _split(rows: Sequence[Row], is_marked: bool) -> Iterator[list[int]]:
    """Yield the numbers of the rows of each table, without its titles and its empty rows."""
    has_one_column = is_marked and all(_filled(row) < 2 for row in rows)
    table: list[int] = []
    titles: list[int] = []  # or rows with only their first cell filled, if the table goes on after them
    after_a_blank = False
    for number, row in enumerate(rows):
        filled = _filled(row)
        if not filled:
            after_a_blank = True
        elif filled == 1 and not has_one_column and (row[0] or (not table and len(row) > 2)):
            titles.append(number)
        else:
            above, ahead = [rows[title] for title in titles], rows[number : number + 2]
            if table and not has_one_column and _starts_another(rows[table[0]], ahead, after_a_blank, above):
                yield table
                table = []
            table += [*titles, number] if table else [number]
            titles, after_a_blank = [], False
    if table:
        yield table + [number for number in titles if len(rows[number]) > 1]


def _starts_another(top: Row, rows: Sequence[Row], after_a_blank: bool, titles: list[Row]) -> bool:
    """Whether the first of these rows begins another table than the one under `top`."""
    row = rows[0]
    if row == top:
        return True
    if not (after_a_blank or titles):
        return _filled(row) > _filled(top) + (not top[0]) and count_understood(row) > 1
    if after_a_blank and any(len(title) == 1 for title in titles):
        return True
    if len(top) != len(row) == len(rows[-1]) and not any(map(_NUMBER.match, row)):
        return True
    is_set_apart = (after_a_blank and titles) or _filled(top) == 2 < _filled(row)
    return count_understood(row) > (0 if is_set_apart else 1)


def _heading_row(rows: list[Row]) -> int | None:
    """Return the first row, or a better one just below it: a date or groups of columns may stand above."""
    best, most = None, 0
    for number, row in enumerate(rows[:_ROWS_ABOVE_HEADINGS]):
        if number and (most > _FEW_HEADINGS or any(map(_NUMBER.fullmatch, row[:1]))):
            break
        count = count_understood(row)
        is_under_words = number > 0 and _may_be_headings(rows[0]) and not any(map(_NUMBER.match, rows[0]))
        if count > max(most, is_under_words and _filled(row) <= _filled(rows[0])):
            best, most = number, count
    if best is None or best + 1 == len(rows):
        return best
    # The lines of a log repeat their words, and a list of fields that is wrapped has names in every line.
    top, below = rows[best], rows[best + 1]
    repeats = most < 2 and any(cell and cell == other for cell, other in zip(top, below, strict=False))
    is_a_list = count_understood(below) == _filled(below) > 1 and all(
        map(str.isidentifier, filter(None, below))
    )
    return None if repeats or is_a_list else best


def _along_the_top(rows: Sequence[Row], numbers: list[int]) -> Iterator[Named]:
    headings, body = list(rows[numbers[0]]), numbers[1:]
    if body and not headings[0] and _filled(rows[body[0]]) == 1 and kinds_of(rows[body[0]][0]):
        headings[0] = rows[body.pop(0)][0]  # pandas gives the name of its index a row of its own
    if body and all(_TYPE_NAME.fullmatch(cell) for cell in rows[body[0]] if cell.strip(".")):
        del body[0]  # polars, DuckDB and tibbles give each column's type
    for number in body:
        for column, (heading, cell) in enumerate(zip(headings, rows[number], strict=False)):
            if heading and cell:
                yield Named(number, column, (number, 0), heading)


def _has_labels_down_the_side(rows: list[Row], top: int | None) -> bool:
    first = rows[top or 0]
    if _is_field_and_value(first):
        return True
    if top is not None and any(map(kinds_of, first[1:])):
        # A form may have two pairs in each row.
        return len(first) == 4 and not kinds_of(first[1]) and _are_labels(rows, 0) and _are_labels(rows, 2)
    return _are_labels(rows, 0)


def _is_field_and_value(row: Row) -> bool:
    return _filled(row) == len(row) == 2 and row[1].lower() in ("value", "answer")


def _are_labels(rows: list[Row], column: int) -> bool:
    labels = {row[column]: kinds_of(row[column]) for row in rows if len(row) > column + 1}
    understood = [kinds for label, kinds in labels.items() if kinds and _may_be_headings([label])]
    return len(understood) > 1 and any(kinds[0].strength > Strength.CONTEXTUAL for kinds in understood)


def _down_the_side(rows: Sequence[Row], numbers: list[int]) -> Iterator[Named]:
    """Each column is a record, until the first label comes again.

    A schema or a glossary has labels down its side too. So a column counts only if it shows a real value.
    """
    sample = [rows[number] for number in numbers[:_SAMPLE]]
    is_a_form = max(map(len, sample)) == 4 and _are_labels(sample, 2)
    is_announced = _is_field_and_value(sample[0])
    cells, start = [], numbers[0]
    for number in numbers[is_announced:]:
        row = rows[number]
        start = number if row[0] == sample[0][0] else start
        for column in range(1, len(row), 1 + is_a_form):
            label = row[column - 1 if is_a_form else 0].rstrip(":")
            if label and row[column] and not _TYPE_NAME.fullmatch(row[column]):
                cells.append(Named(number, column, (start, 1 if is_a_form else column), label))
    shown: set[int] = {1} if is_announced else set()
    for cell in cells:
        if cell.record[1] not in shown and _is_a_real_value(rows[cell.row][cell.column], cell.heading):
            shown.add(cell.record[1])
    return (cell for cell in cells if cell.record[1] in shown)


def _is_a_real_value(value: str, label: str) -> bool:
    """Whether this is a name, a date, a number or an address under a label that is understood."""
    kinds = kinds_of(label)
    if not kinds or len(UNSPACED_LETTER.sub("x", value).split()) > _MOST_WORDS + 2:
        return False
    if kinds[0].data_type != "person_name":
        return _PARTICULAR.search(value) is not None
    words = value.split()
    is_capitalised = words[0][0].isupper() and words[-1][0].isupper() and value.replace(" ", "")[-1].isalpha()
    return (is_capitalised and not kinds_of(value)) or UNSPACED_LETTER.match(value) is not None
