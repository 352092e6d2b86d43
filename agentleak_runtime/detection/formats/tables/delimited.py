"""Reads rows whose cells stand between commas, semicolons, tabs or bars: CSV, Markdown and drawn boxes.

The `csv` module gives no offsets, which redaction needs.
"""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.tables import grid
from agentleak_runtime.detection.formats.tables.blocks import RULE, Block, Line, line_end, trimmed
from agentleak_runtime.detection.normalize.layers import Span

_DELIMITERS = "|\t;,"
_ANY_DELIMITER = lazy_regex(r"[|;,]|\t(?<=[^\t\n]\t)")
# For each delimiter: a quoted cell or a bare one, and then the delimiter if another cell follows.
_CELLS = {
    delimiter: lazy_regex(
        rf' *+(?:=?"((?:[^"\x00]++|"")*+)" *+(?![^{delimiter}\n])|({bare}))([{delimiter}]?)'
    )
    for delimiter in _DELIMITERS
    for bare in [r"(?:[^|\n\\]++|\\\|?)*+" if delimiter == "|" else rf"[^{delimiter}\n]*+"]
}
_QUOTED = lazy_regex(r'"[^"]*+"')
# A comma or a semicolon that no sentence would have.
_TIGHT = {delimiter: lazy_regex(rf"{delimiter}(?! [^q])") for delimiter in ",;"}
# Emphasis, code, a link, single quotes, or the quote of a cell that was cut off.
_DRESSED = lazy_regex(r"""\*\*(.+)\*\*|\*([^*]+)\*|__(.+)__|`(.+)`|\[([^\]]+)\]\([^ ]*\)|'(.*)'|"([^"]*)""")
_END_OF_A_SENTENCE = lazy_regex(r"[a-z]{4}[.!]")
_SPACED_HEADINGS = lazy_regex(r"(?:[^ ,;=]++(?: [^ ,;=]++){0,2}+(?:[,;] ++|(?<![.!:])$))++(?<![,; ])")
_STATEMENT = lazy_regex(r"(?i)(?:select|(?:order|group) by|import|return|yield|var|let|const|for|[#*-]) ")
_MOST_LINES_BETWEEN_ROWS = 4


def blocks(text: str) -> Iterator[Block]:
    position = 0
    while found := _ANY_DELIMITER.search(text, position):
        start = max(position, text.rfind("\n", position, found.start()) + 1)
        position = line_end(text, start) + 1
        line = text[start : position - 1].strip(" ")
        delimiter = _delimiter_of(line)
        if not RULE.match(line) and not _is_punctuated(line, delimiter):
            block = _block(text, start, delimiter)
            position = block.lines[-1].end + 1
            yield block


def _delimiter_of(line: str) -> str:
    line = _QUOTED.sub("x", line).strip() if '"' in line else line.strip()
    return "|" if line.startswith("|") else max(_DELIMITERS, key=line.count)


def _is_spaced(line: str, delimiter: str) -> bool:
    line = line.rstrip(f"{delimiter} ")
    return delimiter in _TIGHT and delimiter in line and not _TIGHT[delimiter].search(line)


def _block(text: str, start: int, delimiter: str) -> Block:
    first = text[start : line_end(text, start)].strip(" ")
    has_border = first.startswith("|") and delimiter == "|"
    top = _row(text, start, delimiter, has_border)
    is_spaced = _is_spaced(first, delimiter)
    lines, is_marked = [top], False
    between: list[Line] = []
    position = top.end + 1
    while position < len(text) and len(between) <= _MOST_LINES_BETWEEN_ROWS:
        end = line_end(text, position)
        line = text[position:end]
        if RULE.match(line):
            is_marked = delimiter == "|"
        elif delimiter in line or line.lstrip().startswith('"'):
            row = _row(text, position, delimiter, has_border)
            is_in_doubt = between or len(row.cells) != len(top.cells)
            may_be_headings = bool(between) or len(lines) == 1
            if not (is_in_doubt and _is_another_text(line, delimiter, is_spaced, may_be_headings)):
                lines += [*between, row]
                between = []
            elif may_be_headings:
                break
            else:
                between.append(row)  # it is a row after all if another follows
            end = row.end
        elif is_marked or has_border or line.startswith(("\0", "```")):
            break
        else:
            between.append(Line(position, end, [trimmed(text, position, end)]))
        position = end + 1
    is_regular = not is_spaced and len(lines) > 1 and len(lines[1].cells) == len(top.cells) > 1
    return Block(lines, is_marked or is_regular)


def _is_another_text(line: str, delimiter: str, is_spaced: bool, may_be_headings: bool) -> bool:
    """Whether a line that has the table's delimiter is a sentence, or starts a table with another one."""
    is_a_sentence = _is_spaced(line, delimiter) and (not is_spaced or line.rstrip()[-1] in ".!?:")
    return is_a_sentence or (may_be_headings and _delimiter_of(line) != delimiter)


def _is_punctuated(line: str, delimiter: str) -> bool:
    """Whether the line is prose or code. Headings that have a space after each comma must be plain ones."""
    if delimiter not in _TIGHT:
        return False
    if not _is_spaced(line, delimiter):
        return line.find(delimiter) == len(line) - 1 or _END_OF_A_SENTENCE.search(line[-5:]) is not None
    if not _SPACED_HEADINGS.fullmatch(line) or _STATEMENT.match(line):
        return True
    return grid.count_understood([cell.strip(' "') for cell in line.split(delimiter)]) < 2


def _row(text: str, start: int, delimiter: str, has_border: bool) -> Line:
    cells, position = [], start
    while cell := _CELLS[delimiter].match(text, position):
        cells.append(trimmed(text, *cell.span(1)) if cell[2] is None else _bare(text, *cell.span(2)))
        position = cell.end()
        if not cell[3]:
            break
    if has_border and text[start:position].lstrip().startswith("||"):  # Jira's headings
        cells = [cell for cell in cells if cell[0] < cell[1]]
    elif has_border:  # the bars at the ends of a row have no cells outside them
        cells = cells[cells[0][0] == cells[0][1] : -1 if cells[-1][0] == cells[-1][1] else None]
    return Line(start, position, cells)


def _bare(text: str, start: int, end: int) -> Span:
    start, end = trimmed(text, start, end)
    if text[start : start + 1] in "*_`['\"" and (dressed := _DRESSED.fullmatch(text, start, end)):
        return trimmed(text, *dressed.span(dressed.lastindex or 0))
    return start, end
