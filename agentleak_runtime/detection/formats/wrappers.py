"""Sees through the keys that only give a value's type, as in {"ssn": {"S": ...}}."""

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.learn.fields import understand

_TYPES = "string integer int long double float number timestamp date text array map list".split()
# These wrap a value, a list or a whole record, so they are dropped wherever they stand.
_ANYWHERE = frozenset(
    """S N SS NS M L $date $numberDecimal $numberLong $numberInt $numberDouble $oid #text _text __text __cdata
    $t $ _ rich_text plain_text multi_select formula rollup textAnchor textAnswers""".split()
    + [name + suffix for name in _TYPES for suffix in ("Value", "_value")]
)
# These are wrappers only at the end of a path. Elsewhere they name a record.
_AT_THE_END = frozenset(
    """value Value values display_value displayValue data text Text content amount string int long double
    float units selected_date""".split()
    + [f"value{name.title()}" for name in _TYPES]
)
# These hold the fields of a record. They would otherwise say that it describes a thing.
_ENVELOPES = frozenset({"fields", "properties", "Item", "Items"})
WRAPPERS = _ANYWHERE | _AT_THE_END
KEYS = WRAPPERS | {"fields"}
"""A path without any of these is unwrapped already."""


def unwrapped(path: Path) -> Path:
    """Return the path that a value would have in plain data. The first name in a path always stays."""
    first = next((at for at, step in enumerate(path) if isinstance(step, str)), len(path))
    steps = list(path[: first + 1])
    for at in range(first + 1, len(path)):
        if path[at] == "plain_text" or path[at - 1 : at + 1] == ("text", "content"):
            _drop_text_run(steps, first)
        elif path[at] not in _ANYWHERE and path[at - 1 : at + 1] != ("arrayValue", "values"):
            steps.append(path[at])
    while len(steps) > first + 1 and steps[-1] in _AT_THE_END and _is_a_field(steps[:-1]):
        steps.pop()
    envelopes = _ENVELOPES if len(steps) < len(path) else ("fields",)
    return (*(step for step in steps[:-1] if step not in envelopes), *steps[-1:])


def _is_a_field(steps: list[str | int]) -> bool:
    """An item of a list is a record, unless the list holds contact details, as `phone_numbers` does."""
    if isinstance(steps[-1], str):
        return True
    kinds = understand(str(steps[-2])).kinds
    return any(kind.data_type in ("phone_number", "email", "address") for kind in kinds)


def _drop_text_run(steps: list[str | int], first: int) -> None:
    """Drop the steps from a field to a run of its formatted text, such as `title[0].text`."""
    if len(steps) > first + 1 and steps[-1] == "text":
        steps.pop()
    if isinstance(steps[-1], int):
        steps.pop()
        if len(steps) > first + 1 and steps[-1:] == ["title"]:
            steps.pop()
