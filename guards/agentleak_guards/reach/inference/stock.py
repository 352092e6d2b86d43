"""The frameworks' own tools. `stock.yaml` lists them, for the guards and for the scanner."""

import re
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

from agentleak_guards.reach.inference.effects import Effect

_EFFECTS = {
    "search": Effect.SEARCH,
    "fetch": Effect.FETCH,
    "post": Effect.PUBLISH,
    "page": Effect.FETCH,
    "service": Effect.THIRD_PARTY,
    "inbox": Effect.READ,
    "send": Effect.SEND,
    "execute": Effect.EXECUTE,
    "read": Effect.READ,
    "database": Effect.OTHER,
    "write": Effect.OTHER,
    "harmless": Effect.OTHER,
}
_KINDS_KNOWN_BY_NAME = ("search", "fetch", "post", "service", "execute")


class StockTool(NamedTuple):
    kind: str
    """The heading under which the table lists it."""
    name: str
    """The name under which it is offered to a model."""
    arguments: tuple[str, ...]

    @property
    def effect(self) -> Effect:
        return _EFFECTS[self.kind]


@cache
def _table() -> dict[str, Any]:
    text = files(__package__).joinpath("stock.yaml").read_text("utf-8")
    table: dict[str, Any] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return table


@cache
def stock_tools() -> dict[str, StockTool]:
    """Return the stock tools by the names of their classes."""
    tools: dict[str, StockTool] = {}
    for kind in _EFFECTS:
        for line in _table()[kind]:
            classes, name, arguments = line.split("|")
            tools |= dict.fromkeys(classes.split(), StockTool(kind, name.strip(), tuple(arguments.split())))
    return tools


def stock_toolkits() -> dict[str, list[str]]:
    """Return the classes of the tools that each stock toolkit gives."""
    return {toolkit: classes.split() for toolkit, classes in _table()["toolkits"].items()}


def stock_tool(name: str, classes: tuple[str, ...]) -> StockTool | None:
    """Return the stock tool of the first of these classes that is listed, or else of this offered name."""
    by_class = next((stock_tools()[each] for each in classes if each in stock_tools()), None)
    return _by_name().get(_letters(name)) if by_class is None else by_class


@cache
def _by_name() -> dict[str, StockTool]:
    """Return the tools with distinctive names. Any application may call a tool of its own `read_file`."""
    tools = stock_tools().values()
    return {
        _letters(each.name): each for each in tools if each.kind in _KINDS_KNOWN_BY_NAME or " " in each.name
    }


def _letters(name: str) -> str:
    """Return a name without case and separators, since frameworks respell names."""
    return re.sub(r"[\W_]", "", name.lower())
