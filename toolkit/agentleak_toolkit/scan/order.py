"""Puts functions and classes in an order in which callers come before what they call."""

import re

from agentleak_toolkit.scan.sources import Project
from agentleak_toolkit.scan.values import Class, Function

_CALLED = re.compile(r"(\w+)\(")
# A name that so many share says nothing of which one is meant.
_MOST_NAMESAKES = 8


def callers_first(defined: list[Function | Class], project: Project) -> list[Function | Class]:
    """By the names in each one's text, which is near enough, and much faster than walking its tree."""
    by_name: dict[str, list[int]] = {}
    for number, each in enumerate(defined):
        by_name.setdefault(getattr(each.node, "name", ""), []).append(number)
    finished, seen = [], set()
    stack = [(number, False) for number in range(len(defined))]
    while stack:
        number, is_done = stack.pop()
        if is_done:
            finished.append(defined[number])
        elif number not in seen:
            seen.add(number)
            node, lines = defined[number].node, project.sources[defined[number].scope.file].lines
            names = dict.fromkeys(_CALLED.findall("\n".join(lines[node.lineno - 1 : node.end_lineno])))
            called = (by_name.get(name, ()) for name in names)
            stack.append((number, True))
            stack += [(n, False) for numbers in called if len(numbers) <= _MOST_NAMESAKES for n in numbers]
    return finished[::-1]
