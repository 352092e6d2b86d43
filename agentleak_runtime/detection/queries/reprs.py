"""Reads the rows in printed Python, such as `[('Ann', datetime.date(1984, 3, 9), None)]`.

`ast` cannot be used, since the text may be cut off, or stand among other text.
"""

from collections.abc import Iterator

from agentleak_runtime.content import literals
from agentleak_runtime.content.regexes import lazy_regex

_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
_OPENING = lazy_regex(r"(?:(?<![\w)\]])|(?<=Row))[(\[](?!\s{0,80}+[(\[])")
_CELL = lazy_regex(
    rf"""\s*+(?:[bu]?(?P<string>{_STRING})|(?P<number>-?\d[\d.e+-]*+)"""
    r"|(?P<type>[A-Za-z][\w.]{0,60}+)\((?P<arguments>(?:[^()]|\((?:[^()]|\([^()]{0,80}+\)){0,80}+\)){0,200}+)\)"
    r"|None|NULL|null|[Tt]rue|[Ff]alse|nan|NaT|<[^<>]{0,200}+>|\[[^\[\]]{0,2000}+\]"
    r"|\{(?:[^{}]|\{[^{}]{0,2000}+\}){0,2000}+\})"
    r"\s*+(?P<after>,\s*+[)\]]|[,)\]])"
)
_DAY = lazy_regex(r"(\d{4}), ?(\d\d?), ?(\d\d?)\b")
_WRAPPED = lazy_regex(rf"{_STRING}|-?[\d.]++$")


def printed_rows(text: str) -> Iterator[list[str]]:
    """Yield the cells of each tuple or flat list. A row that is cut off is as wide as the one before it."""
    position = width = 0
    while opening := _OPENING.search(text, position):
        position, row, after = opening.end(), [], ","
        while after == "," and (cell := _CELL.match(text, position)):
            row.append(_value(cell["string"], cell["number"], cell["type"], cell["arguments"]))
            position, after = cell.end(), cell["after"]
        if after == ",":
            if 0 < len(row) < width:
                yield row + [""] * (width - len(row))
        elif len(row) > 1 or after != ")":  # "(555)" is no tuple
            width = len(row)
            yield row


def _value(string: str | None, number: str | None, type_name: str | None, arguments: str) -> str:
    if string:
        return literals.text_of(string)
    if not type_name:
        return number or ""
    if "date" in type_name.lower() and (day := _DAY.match(arguments)):
        return f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}"
    wrapped = _WRAPPED.match(arguments)  # Decimal('1.50'), UUID('...') or np.int64(7)
    return literals.text_of(wrapped[0]) if wrapped else ""
