"""Recognises text that defines a field and gives it no value: a schema in source code, or a translation."""

from bisect import bisect_right
from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.cells import Cell
from agentleak_runtime.detection.formats.margins import without_margins
from agentleak_runtime.detection.learn.fields import understand

_GATE = lazy_regex(r"\{[ \t\r]*+\n|class |TABLE |table ")
_INDENTED_LINES = r"[ \t\r]*+(?:\n(?:[ \t][^\n\0]*+|\r?(?=\n)))++"
# A type in Prisma, GraphQL, protobuf, Go, Rust or TypeScript, or a table in SQL, with its fields.
_DEFINITION = lazy_regex(
    r"(?m)^[ \t]*+(?:(?:(?:export|pub|extend) )?(?:model|type|input|message|interface|struct) [A-Z]"
    r"[^\n{]{0,120}+\{(?=[ \t\r]*+$)|(?i:create table) [^\n(]{1,120}+\()"
    r"(?:[^\n\0)]|\)(?!;)|\n(?![ \t]*+[})])(?=[ \t\r\n]))*+"
)
# A constant or a default among them: a string, or a number that is too long to be a field's in protobuf.
_LITERAL = lazy_regex(r"""(?<=[ =]["'])|\d[\d./-]{4}""")
# A class holds values too, so only its annotated fields count, and not those that have a literal default.
_CLASS = lazy_regex(rf"(?m)^[ \t]*+(?:\w++ )?class [A-Z][^\n]{{0,200}}+{_INDENTED_LINES}")
_ANNOTATED = lazy_regex(
    r"(?m)^[ \t]++(?:[a-z]++ ){0,2}[a-z_]\w*+[?!]?: (?:[A-Z][A-Za-z]*+|str|int|float|date|datetime)"
    r"""(?=[\[<?,;]| [|=]|[ \t\r]*+$)(?:(?!= ?["']\w|= \d).)*+$"""
)
# These are types wherever they stand.
_TYPE = lazy_regex(
    r"[A-Za-z]++\[\](?![^\s;,])|[A-Za-z]++ \| (?:None|null|undefined)\b"
    r"|(?:Mapped|Optional|Annotated|Union|Sequence|[Ll]ist|[Ss]et|[Dd]ict|[Tt]uple)\[[A-Za-z]"
    r"|(?:Array|List|Set|Map|Vec|Option|Optional|Maybe|Record)<[A-Za-z]"
    r"|(?:z|yup|Joi)\.[a-z]++\(|(?:DataTypes|Sequelize)\.[A-Z]"
)
_LONGEST_LABEL = 60


def without_definitions(text: str, cells: list[Cell]) -> list[Cell]:
    bounds = list(_bounds(without_margins(text))) if _GATE.search(text) else []
    return [
        cell
        for cell in cells
        if not (
            (bisect_right(bounds, cell.start) % 2 and not _LITERAL.match(text, cell.start))
            or _TYPE.match(text, cell.start, cell.end)
            or _is_only_its_label(text, cell)
        )
    ]


def _bounds(text: str) -> Iterator[int]:
    """Yield, in order, the start and the end of each stretch that declares fields."""
    spans = [definition.span() for definition in _DEFINITION.finditer(text)]
    spans += [
        line.span() for body in _CLASS.finditer(text) for line in _ANNOTATED.finditer(text, *body.span())
    ]
    reached = 0
    for start, end in sorted(spans):
        if start >= reached:
            yield from (start, end)
            reached = end


def _is_only_its_label(text: str, cell: Cell) -> bool:
    """As in {"diagnosis": "Diagnosis"}, in any language that the vocabulary has."""
    label = cell.path[-1] if cell.path else None
    if not isinstance(label, str) or cell.end - cell.start > _LONGEST_LABEL:
        return False
    value = text[cell.start : cell.end].strip(" :*;,!?")
    if abs(len(value) - len(label)) > 4 or not value.replace(" ", "").isalpha():
        return False
    field = understand(label[:100])
    is_telling = bool(field.kinds) and not field.is_generic  # name="Name" is the label of another value
    return is_telling and understand(value).english == field.english
