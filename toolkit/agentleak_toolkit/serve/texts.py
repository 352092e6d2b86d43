"""Every place in OTLP messages where a value could be, gathered so that each text is read once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from agentleak_runtime.spans.scrubber import is_a_count
from agentleak_toolkit.serve.wire import set_value, value_of


@dataclass(slots=True, repr=False)
class Texts:
    attributes: dict[bytes, tuple[dict[str, Any], list[Any]]] = field(default_factory=dict)
    """By its bytes, each distinct key and value, and the messages that hold it."""
    fields: dict[str, list[tuple[Any, str]]] = field(default_factory=dict)
    """By text, the messages and fields that hold it."""

    def add(self, message: Any, *names: str) -> dict[str, Any]:
        """Takes in its attributes and the named fields. Gives the attributes."""
        for name in names:
            if text := getattr(message, name):
                self.fields.setdefault(text, []).append((message, name))
        own: dict[str, Any] = {}
        for pair in getattr(message, "attributes", ()):
            if (known := self.attributes.get(mark := pair.SerializeToString())) is None:
                known = self.attributes[mark] = {pair.key: _read(pair.value)}, []
            known[1].append(pair)
            own |= known[0]
        return own

    @property
    def pairs(self) -> list[dict[str, Any]]:
        return [pair for pair, _ in self._telling()]

    @property
    def content(self) -> list[Any]:
        return [*self.pairs, *self.fields]

    def write(self, cleaned: Iterable[Any]) -> None:
        """Puts what became of `content` in its places."""
        new = iter(cleaned)
        for (pair, holders), safe in zip(self._telling(), new, strict=False):
            for holder in holders if safe != pair or _has_a_list(holders[0].value) else ():
                ((holder.key, value),) = safe.items()
                set_value(holder.value, value)
        for (text, places), safe in zip(self.fields.items(), new, strict=True):
            for message, name in places if safe != text else ():
                setattr(message, name, safe)

    def _telling(self) -> list[tuple[dict[str, Any], list[Any]]]:
        return [each for each in self.attributes.values() if not is_a_count(*next(iter(each[0].items())))]


def _read(typed: Any) -> Any:
    return typed.string_value or value_of(typed)


def _has_a_list(typed: Any) -> bool:
    """It may repeat a key, of which only the last value was read. So it is always written anew."""
    return typed.WhichOneof("value") in ("kvlist_value", "array_value")
