"""A runtime's settings for detection, and the values that it declares for every session."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import translate
from functools import lru_cache
from typing import Any

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf, Walker
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.blanks import count_digits, is_mask
from agentleak_runtime.detection.learn.fields import Kind, is_heading
from agentleak_runtime.detection.learn.records import place_of, type_of
from agentleak_runtime.detection.match.vault import Vault
from agentleak_runtime.detection.normalize.folding import fold, squashed
from agentleak_runtime.detection.reading import OwnPattern, Reader
from agentleak_runtime.detection.values import VAULT, Candidate, Origin, Value
from agentleak_runtime.model.errors import CannotCheck, ConfigError

DEFAULT_WALKER = Walker(is_heading)
"""A walker with the default limits. A runtime's own has the limits of its policy."""

_CURRENCY = lazy_regex(r"[-+$() ]*(?:[A-Z]{3})?[$() ]*")


class Detector:
    """Everything that a runtime's sessions share for detection."""

    def __init__(
        self,
        *,
        levels: Mapping[str, int],
        fields: Mapping[str, str],
        patterns: Sequence[OwnPattern],
        allow_values: Sequence[str],
        walker: Walker,
        max_values: int,
    ) -> None:
        self.levels, self.walker, self.max_values = levels, walker, max_values
        self.reader = Reader(list(levels), fields, patterns)
        # "*@clinic.example" is meant for an address, not for a sentence that ends in one.
        globs = "|".join(
            ("" if " " in glob else r"(?!.*\s)") + translate(fold(glob)) for glob in allow_values
        )
        self.public = re.compile(globs, re.IGNORECASE | re.DOTALL) if globs else None
        self.shared = Vault()
        """The values that are declared for every session."""
        self.shared_held = [0] * 5
        """What `Knowledge.held` starts as."""
        self.shared_facts: list[Value] = []
        # Every session declares much the same fields.
        self._meaning_at = lru_cache(maxsize=1024)(lambda path: place_of(path).meaning)

    def declared(self, vault: Mapping[str, Any]) -> Iterator[Candidate]:
        """Yield a candidate for each value of a vault that the application gave. Masks are skipped."""
        if not isinstance(vault, Mapping):
            raise ConfigError("vault must be a mapping of field name to value, such as {'ssn': ...}.")
        try:
            leaves = self.walker.leaves(vault)
        except CannotCheck as error:
            raise ConfigError(f"The vault cannot be read: {error}.") from None
        for leaf in leaves:
            if leaf.is_key or is_mask(text := fold(leaf.text).replace("\0", " ").strip()):
                continue
            if not text[0].isalnum() and len(text) > 3 and not squashed(text):
                raise ConfigError(
                    "A value in the vault has no letter or digit, so it cannot be recognised. "
                    "Add a custom detector for it."
                )
            meaning, whole = self._meaning_at(leaf.path), text
            if typed := type_of(text, exact=True, meaning=meaning, own_fields=self.reader.own_fields):
                data_type, (start, end) = typed.kind.data_type, typed.span
                if data_type in shapes.AMOUNT_TYPES and _CURRENCY.fullmatch(text[:start] + text[end:]):
                    text = text[start:end]
            else:
                data_type = self._guess_type(text, meaning.kinds)
            yield Candidate.unplaced(
                data_type,
                text,
                found_by="declared",
                cues=meaning.cues,
                by_policy=typed is not None,
                leaf=leaf if len(text) == len(whole) else None,
            )

    def known_type(self, data_type: str) -> str:
        """Return the type, or a general one if this policy lacks it. Another process's policy may have it."""
        return data_type if data_type in self.levels else "sensitive_value"

    def value_of(self, candidate: Candidate, origin: Origin) -> Value:
        """Make the value that a candidate would be. No vault holds it yet."""
        leaf = candidate.leaf
        return Value(
            candidate.data_type,
            self.levels[candidate.data_type],
            origin,
            declared=origin is VAULT,
            by_policy=candidate.by_policy,
            public=self.public is not None and self.public.match(candidate.text) is not None,
            text=leaf.text.strip() if leaf else candidate.text,
            scalar=leaf.scalar if leaf else None,
        )

    def _guess_type(self, text: str, kinds: Sequence[Kind]) -> str:
        """Choose a type for a declared value whose name suggests none, or one that its shape does not fit."""
        if text.count(" ") > 3:
            return "private_fact"
        if kinds and self.levels[kinds[0].data_type] > 1:
            return kinds[0].data_type
        if "@" in text or count_digits(text) > 6 or (len(text) > 15 and " " not in text):
            for candidate in self.reader.read([Leaf(text, ())], learning=False).candidates:
                if candidate.text == text:
                    return candidate.data_type
        return "sensitive_value"
