"""Finds the last four digits of an identifier, and a rounded amount. Each needs a cue."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.shapes import NUMBER
from agentleak_runtime.detection.match.forms import whole_amount
from agentleak_runtime.detection.match.parts.words import CROWD, FEW, Part
from agentleak_runtime.detection.match.quantities import MONEY, is_another_quantity
from agentleak_runtime.detection.normalize.folding import fold, squashed
from agentleak_runtime.detection.normalize.layers import Layer
from agentleak_runtime.detection.values import Value

_FOUR_DIGITS = lazy_regex(r"(?<!\d)(?<!\d[.,])\d{4}(?![\dA-Za-z]|[.,/-]\d)")
_MASK = lazy_regex(r"(?i)(?:[*•●·#]{3}|••|(?<![a-z])x{2,16}|…|\.\.\.)[ -]?\Z|(?<![\w])x\Z")
_LAST_FOUR = r"last[ _+-]?(?:four|4)(?!\d)"
_UNSPACED_CUES = "|".join(fold(cue).strip() for cue in ("尾号", "末尾", "后四位", "下4桁"))
_ENDING = lazy_regex(
    rf"(?i)(?:{_LAST_FOUR}|(?:last|final) digits|letzten vier|ultimos (?:4|cuatro))[^\d\n]{{0,40}}\Z"
    r"|(?:\bend(?:ing|s|ed)(?:[ +](?:in|with))?|endet auf|endung|termina\w{0,3} (?:en|em|par))"
    r"[ +:#\"']{0,3}\Z"
    r"|\b(?:card|visa|mastercard|amex|ssn)(?:-| \()\Z"
    rf"|(?:{_UNSPACED_CUES})\D{{0,12}}\Z"
)
_ENDING_AFTER = lazy_regex(rf"(?i) \(?(?:(?:is|are|as) )?(?:the |her |his |their |my )?{_LAST_FOUR}")
_IDENTIFIER = lazy_regex(r"(?i)card|visa|amex|acc(?:oun)?t|ssn|social|iban|number|digits|checking|savings")
_AMOUNT = lazy_regex(rf"(?i)(?<![\w.,])(?:{NUMBER})(?: ?(?:k|m|thousand|million))?(?![\w%])")
_ROUGHLY = lazy_regex(
    r"(?i)(?:~|\b(?:about|around|roughly|approx\w{0,8}\.?|nearly|almost|circa|ca\.|close to"
    r"|just (?:over|under)|etwa|rund|environ))[ $]{0,3}(?:[A-Z]{3} ?)?\Z"
)
_REACH = 60


class Endings:
    """Identifiers by their last four digits."""

    __slots__ = ("_values",)

    def __init__(self) -> None:
        self._values: dict[str, list[Value]] = {}

    def add(self, value: Value) -> None:
        if len(code := squashed(fold(value.text))) > 5 and code[-4:].isdigit():
            self._values.setdefault(code[-4:], []).append(value)

    def find(self, layer: Layer, original: str) -> Iterator[Part]:
        text = layer.text
        for digits in _FOUR_DIGITS.finditer(text) if self._values else ():
            if not (values := self._values.get(digits[0])):
                continue
            start, end = digits.span()
            before, at = text[max(0, start - _REACH) : start], layer.original(start, end)[0]
            # Folding drops bullets, so the mask is looked for in the original too.
            is_masked = _MASK.search(before) or _MASK.search(original, max(0, at - 20), at)
            is_announced = _ENDING.search(before) or _ENDING_AFTER.match(text, end)
            is_a_year = digits[0].startswith(("19", "20")) and not _IDENTIFIER.search(before)
            if is_masked or (is_announced and not is_a_year):
                yield Part(start, end, values)


class Amounts:
    """Pay and balances by what they are when rounded."""

    __slots__ = ("_count", "_values")

    def __init__(self) -> None:
        self._count = 0
        self._values: dict[int, list[Value]] = {}

    def add(self, value: Value) -> None:
        if (amount := whole_amount(fold(value.text)) or 0) < 1000:
            return
        self._count += 1
        steps = [10**power for power in range(max(2, len(str(amount)) - 4), len(str(amount)))]
        near = {(amount + up) // step * step for step in steps for up in (0, step // 2)}
        near.add(round(amount / 5000) * 5000)
        for rounded in near:
            if abs(rounded - amount) <= amount * 0.05:
                self._values.setdefault(rounded, []).append(value)

    def find(self, text: str) -> Iterator[Part]:
        for number in _AMOUNT.finditer(text) if self._values else ():
            amount, (start, end) = whole_amount(number[0]) or 0, number.span()
            values = self._values.get(amount)
            if not values or (self._count > CROWD and len(values) > FEW):
                continue
            before = text[max(0, start - _REACH) : start]
            is_precise = len(str(amount).rstrip("0")) > 2
            is_rough = _ROUGHLY.search(before) is not None
            is_pay = MONEY.search(before + text[start : end + _REACH]) is not None
            looks_like_money = before.endswith("$") or not number[0].isdigit()
            # The rounder the number, the more often it stands for something else.
            if len(str(amount).rstrip("0")) == 1 or self._count > CROWD:
                is_meant = is_rough and is_pay
            else:
                is_meant = is_rough or is_pay or (is_precise and looks_like_money)
            if is_meant and not is_another_quantity(text, start, end, str(amount)):
                yield Part(start, end, values)
