"""What plain code hands to an agent: the result of another's run, or a record that the code has read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentleak_toolkit.scan.topology import Part
from agentleak_toolkit.scan.values import UNKNOWN, Mark, Opaque, Value, marks_of

if TYPE_CHECKING:
    from agentleak_toolkit.scan.reader import Reader


def result_of(reader: Reader, part: Part) -> Value:
    """Within a step or a tool, the edge that runs it says all."""
    if reader.actor:
        return UNKNOWN
    mark = Mark("result", str(len(reader.origins)))
    reader.origins[mark] = part, reader.session
    return Opaque("", frozenset({mark}))


def passed_on(reader: Reader, *values: Value) -> Value:
    """What a bare model makes of them."""
    return Opaque("", frozenset(mark for mark in marks_of(*values) if mark in reader.origins))


def hand_over(reader: Reader, taker: Part, *values: Value) -> None:
    for mark in sorted(mark for mark in marks_of(*values) if mark in reader.origins):
        giver, session = reader.origins[mark]
        if giver.kind == "record":  # only now is it one of the parts that count
            giver.kind = "memory"
        reader.topology.link([giver], "hands_off", [taker])
        if giver is not taker and (session is None or session is not reader.session):
            reader.topology.between_sessions.add((giver, taker))
