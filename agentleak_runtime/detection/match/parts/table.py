"""The parts of one vault's values, by kind."""

from collections.abc import Iterator
from itertools import chain

from agentleak_runtime.detection.learn.shapes import IDENTIFIER_TYPES
from agentleak_runtime.detection.match.parts import phrases, unspaced
from agentleak_runtime.detection.match.parts.names import Names
from agentleak_runtime.detection.match.parts.numbers import Amounts, Endings
from agentleak_runtime.detection.match.parts.words import Part, Word
from agentleak_runtime.detection.normalize.folding import fold
from agentleak_runtime.detection.normalize.layers import Layer
from agentleak_runtime.detection.values import Value

_WITH_ENDINGS = (IDENTIFIER_TYPES | {"credit_card"}) - {"record_id"}
_ROUNDED = frozenset({"salary", "income", "account_balance", "loan_amount"})
_PHRASES = {
    "health_condition": phrases.of_a_term,
    "medication": phrases.of_a_term,
    "address": phrases.of_an_address,
    "email": phrases.of_an_email,
}
_UNSPACED_PHRASES = {
    "health_condition": unspaced.of_a_term,
    "medication": unspaced.of_a_term,
    "address": unspaced.of_an_address,
    "person_name": unspaced.of_a_name,
}
_WITH_PARTS = _WITH_ENDINGS.union(_ROUNDED, _PHRASES, _UNSPACED_PHRASES)


class Parts:
    """Every look-up is by a word or a number of the text, so its time does not grow with the vault."""

    __slots__ = ("_added_as", "_amounts", "_endings", "_names", "_phrases", "_waiting")

    def __init__(self) -> None:
        self._waiting: list[Value] = []
        self._added_as: dict[Value, str] = {}
        self._names, self._phrases = Names(), phrases.Phrases()
        self._endings, self._amounts = Endings(), Amounts()

    def __bool__(self) -> bool:
        return bool(self._added_as)

    def note(self, value: Value) -> None:
        """Have the next `update` add a value, if it is new or has a new type."""
        if value.data_type in _WITH_PARTS and self._added_as.get(value) != value.data_type:
            self._added_as[value] = value.data_type
            self._waiting.append(value)

    def update(self) -> None:
        if self._waiting:
            for value in self._waiting:
                if not value.public:
                    self._add(value)
            self._waiting = []

    def _add(self, value: Value) -> None:
        data_type, text = value.data_type, value.text
        if data_type in _WITH_ENDINGS:
            self._endings.add(value)
        elif data_type in _ROUNDED:
            self._amounts.add(value)
        elif data_type in _UNSPACED_PHRASES and not text.isascii() and unspaced.SCRIPT.search(text):
            self._phrases.add(value, map(fold, _UNSPACED_PHRASES[data_type](text)))
        elif data_type == "person_name":
            self._names.add(value)
        elif data_type in _PHRASES:
            self._phrases.add(value, _PHRASES[data_type](value))

    def find(self, layer: Layer, words: list[Word], original: str) -> Iterator[Part]:
        """Yield the parts in a layer of the text `original`, with offsets in the layer. They may overlap."""
        return chain(
            self._names.find(layer.text, words),
            self._phrases.find(layer.text, words),
            self._endings.find(layer, original),
            self._amounts.find(layer.text),
        )
