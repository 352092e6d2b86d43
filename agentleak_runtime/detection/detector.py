"""Detection for one runtime, and what one session has learned."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import translate
from typing import Any

from agentleak_runtime.detection import shapes
from agentleak_runtime.detection.folding import BLANK, fold
from agentleak_runtime.detection.forms import forms_of
from agentleak_runtime.detection.index import FEW_KEYS
from agentleak_runtime.detection.layers import Layer
from agentleak_runtime.detection.pieces import Sent
from agentleak_runtime.detection.reading import OwnPattern, Reader, Reading
from agentleak_runtime.detection.records import place_of, type_of
from agentleak_runtime.detection.values import VAULT, Candidate, Hit, Origin, Value
from agentleak_runtime.detection.vault import Vault
from agentleak_runtime.errors import CannotCheck, ConfigError
from agentleak_runtime.events import DISCLOSURES, Channel, Event
from agentleak_runtime.walker import Leaf, Walker

_CACHED_CHARACTERS = 2_000_000
_FREE_END = re.compile(r"""[.,;:]?(?:[\s*)"`]|\Z)""")


@dataclass(slots=True, repr=False)
class Sighting:
    """A value at `start:end` of a leaf."""

    leaf: int
    start: int
    end: int
    value: Value
    spelling: str
    found_by: str


class Detector:
    """The settings, and the values declared for every session."""

    def __init__(
        self,
        *,
        levels: Mapping[str, int],
        fields: Mapping[str, str],
        patterns: Sequence[OwnPattern],
        allow_values: Sequence[str],
        walker: Walker,
        max_values: int,
        vault: Mapping[str, Any] | None,
    ) -> None:
        self.levels, self.walker, self.max_values = levels, walker, max_values
        self.reader = Reader(list(levels), fields, patterns)
        globs = "|".join(translate(fold(glob)) for glob in allow_values)
        self.public = re.compile(globs, re.IGNORECASE) if globs else None
        self.shared = Vault()
        if vault is not None:
            declaring = Knowledge(self)
            declaring.declare(vault)
            self.shared = declaring.vault
            self.shared.compile()

    def declared(self, vault: Mapping[str, Any]) -> Iterator[Candidate]:
        if not isinstance(vault, Mapping):
            raise ConfigError("vault must be a mapping of field name to value, such as {'ssn': ...}.")
        try:
            leaves = self.walker.leaves(vault)
        except CannotCheck as error:
            raise ConfigError(f"The vault cannot be read: {error}.") from None
        for leaf in leaves:
            if leaf.is_key or shapes.is_blank(text := fold(leaf.text).replace("\0", " ").strip()):
                continue
            meaning = place_of(leaf.path).meaning
            if typed := type_of(text, True, meaning, self.reader.own_fields):
                data_type, (start, end) = typed.kind.data_type, typed.span
                if data_type in shapes.AMOUNT_TYPES and len(text) - end < 5:  # less its currency
                    text = text[start:end]
            else:
                data_type = self._guess_type(text, meaning.kinds)
            yield Candidate(
                data_type, 0, 0, text, "declared", meaning.cues, "plain", False, typed is not None
            )

    def _guess_type(self, text: str, kinds: Sequence[Any]) -> str:
        """For a declared value that has not the shape its name suggests, or whose name suggests nothing."""
        if text.count(" ") > 3:
            return "private_fact"
        if kinds:
            return str(kinds[0].data_type)
        if len(text) > 6 and not text.replace(" ", "").isalpha():
            for candidate in self.reader.read([Leaf(text, ())], learning=False).candidates:
                if candidate.text == text:
                    return candidate.data_type
        return "sensitive_value"


class Knowledge:
    """What one session knows. Not thread-safe: the session holds a lock around it."""

    __slots__ = ("_detector", "_messages", "_sent", "_vaults", "is_full", "vault")

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.vault = Vault()
        self.is_full = False
        self._vaults = [detector.shared, self.vault] if detector.shared.values else [self.vault]
        self._sent = Sent()
        self._messages: dict[tuple[object, ...], tuple[Reading, int, list[Hit]]] = {}

    def declare(self, vault: Mapping[str, Any]) -> None:
        try:
            for candidate in self._detector.declared(vault):
                self._learn(candidate, VAULT, declared=True)
        except CannotCheck as error:
            raise ConfigError(f"The vault cannot be added: {error}.") from None

    def inspect(self, event: Event, leaves: list[Leaf], *, sending: bool) -> list[Sighting]:
        """Finds the values in an event's leaves, and learns those that are new."""
        disclosing = event.channel in DISCLOSURES
        if self.is_full and disclosing:
            raise self._full()
        origin = Origin(event.source, event.channel)
        if not disclosing:
            reading = self._detector.reader.read(leaves, learning=True)
            hits = self._with_new(reading, self._look_up(reading), origin)
            return _sightings(reading, hits) if hits else []

        hits, unknown = [], []

        def blank_known(layer: Layer) -> str:
            found = self._find(layer)
            unknown.append(_blanked(layer.spaced, found, " ") if found else layer.spaced)
            if not found:
                return layer.text
            text = _blanked(layer.text, [hit for hit in found if _is_settled(layer.text, hit)], BLANK)
            hits.extend(_in_original(layer, found))
            return text

        reading = self._detector.reader.read(leaves, learning=False, blank_known=blank_known)
        hits += self._find_dates(reading)
        if sending and (self.vault.endings or self._detector.shared.endings):
            hits += self._sent.completed(event.target, reading.layers[0][0], unknown[0], self._vaults)
        if reading.candidates:
            hits = self._with_new(reading, hits, origin)
        return _sightings(reading, hits) if hits else []

    def inspect_conversation(self, event: Event) -> tuple[list[Leaf], list[Sighting]]:
        """The same for a list of messages, most of which were read on an earlier model call."""
        walker, origin = self._detector.walker, Origin(event.source, Channel.MODEL_INPUT)
        messages: list[list[Leaf]] = [[] for _ in event.content]
        for leaf in walker.leaves(event.content, open_json=False):
            messages[int(leaf.path[0])].append(leaf)
        current: dict[tuple[object, ...], tuple[Reading, int, list[Hit]]] = {}
        for number, closed in enumerate(messages):
            key: tuple[object, ...] = tuple((leaf.text, leaf.path) for leaf in closed)
            if (entry := self._messages.get(key)) is None:
                opened = walker.leaves(event.content[number])
                leaves = [Leaf(leaf.text, (number, *leaf.path), leaf.is_key) for leaf in opened]
                reading = self._detector.reader.read(leaves, learning=True)
                hits = self._with_new(reading, self._look_up(reading), origin)
                entry = reading, self.vault.version, hits
            current[key] = entry
        all_leaves: list[Leaf] = []
        sightings: list[Sighting] = []
        for key, (reading, version, hits) in current.items():
            if version != self.vault.version:  # an old message may hold a value that was learned since
                direct = [hit for hit in hits if hit.found_by != "learned"]
                current[key] = reading, self.vault.version, (hits := direct + self._look_up(reading))
            sightings += _sightings(reading, hits, len(all_leaves)) if hits else []
            all_leaves += reading.leaves
        self._messages |= current
        if (
            sum(len(reading.layers[0][0].text) for reading, _, _ in self._messages.values())
            > _CACHED_CHARACTERS
        ):
            self._messages = current
        return all_leaves, sightings

    def peek(self, reading: Reading) -> list[Sighting]:
        """Finds values without learning any."""
        levels, public = self._detector.levels, self._detector.public
        hits = self._look_up(reading) + [
            Hit(c.start, c.end, Value(c.data_type, levels[c.data_type], VAULT), c.spelling)
            for c in reading.candidates
            if not (public and public.match(c.text))
        ]
        return _sightings(reading, hits) if hits else []

    def _find(self, layer: Layer) -> list[Hit]:
        hits = self.vault.find(layer) if self.vault.values else []
        return hits + self._detector.shared.find(layer) if len(self._vaults) > 1 else hits

    def _find_dates(self, reading: Reading) -> list[Hit]:
        hits: list[Hit] = []
        for layer, spans in reading.layers:
            for vault in self._vaults if spans else ():
                hits += _in_original(layer, vault.find_dates(layer, spans)) if vault.days else ()
        return hits

    def _look_up(self, reading: Reading) -> list[Hit]:
        hits = self._find_dates(reading)
        for layer, _ in reading.layers:
            hits += _in_original(layer, self._find(layer))
        return hits

    def _with_new(self, reading: Reading, known: list[Hit], origin: Origin) -> list[Hit]:
        """Learns the reading's candidates. Gives every hit, those of the new values included."""
        levels, new_keys = self._detector.levels, list[str]()
        by_span = {(hit.start, hit.end): hit.value for hit in known}
        hits = []
        for c in sorted(reading.candidates, key=_precedence):
            # A known value, written some other way, is not a new value with a new origin.
            same = by_span.get((c.start, c.end))
            if same and not c.by_policy and (c.by_shape_alone or same.level >= levels[c.data_type]):
                continue
            if value := self._learn(c, origin, False, new_keys):
                hits.append(Hit(c.start, c.end, value, c.spelling, c.found_by))
        if len(new_keys) > FEW_KEYS:
            return hits + [hit for hit in known if hit.spelling == "pieces"] + self._look_up(reading)
        if new_keys:
            for layer, _ in reading.layers:
                known += _in_original(layer, self.vault.find(layer, new_keys))
            known += self._find_dates(reading)
        return hits + known

    def _learn(
        self, candidate: Candidate, origin: Origin, declared: bool, new_keys: list[str] | None = None
    ) -> Value | None:
        detector = self._detector
        forms = forms_of(candidate, declared=declared)
        if not forms.spellings and candidate.data_type in ("amount", "record_id", "personal_detail"):
            return None
        if len(self._vaults) > 1 and (value := detector.shared.get(forms)):
            return value
        level = detector.levels[candidate.data_type]
        value = self.vault.get(forms)
        if value is None:
            if len(self.vault.values) >= detector.max_values:
                self.is_full = True
                raise self._full()
            public = bool(detector.public and detector.public.match(candidate.text))
            value = Value(candidate.data_type, level, origin, declared, candidate.by_policy, public)
        else:
            is_news = level > value.level and (not candidate.by_shape_alone or value.origin is origin)
            if (candidate.by_policy and (is_news or not value.by_policy)) or (
                is_news and not value.by_policy
            ):
                value.data_type, value.level, value.by_policy = (
                    candidate.data_type,
                    level,
                    candidate.by_policy,
                )
            elif value.declared or not declared:
                return value
            value.declared |= declared
        self.vault.put(forms, value)
        if new_keys is not None:
            new_keys += [spelling.key for spelling in forms.spellings]
        return value

    def _full(self) -> CannotCheck:
        return CannotCheck(
            f"the session holds limits.max_values ({self._detector.max_values:,}) and can learn no more"
        )


def _precedence(c: Candidate) -> tuple[object, ...]:
    """The first to claim a value names its type, unless a later one has a higher level."""
    return not c.by_policy, c.by_shape_alone, c.found_by != "pattern", c.start, c.data_type


def _in_original(layer: Layer, hits: list[Hit]) -> list[Hit]:
    for hit in hits:
        hit.start, hit.end = layer.original(hit.start, hit.end)
    return hits


def _is_settled(text: str, hit: Hit) -> bool:
    """Whether no pattern can add to a hit: it is long, already serious, and not joined to anything."""
    value = hit.value
    if hit.end - hit.start < 6 or value.public or not (value.declared or value.level > 2):
        return False
    if value.data_type in shapes.PROSE_TYPES and " " in text[hit.start : hit.end]:
        return False
    return text[hit.start - 1 : hit.start] in ' \n*$("`' and _FREE_END.match(text, hit.end) is not None


def _blanked(text: str, hits: list[Hit], filler: str) -> str:
    if len(hits) < 8:
        for hit in hits:
            text = text[: hit.start] + filler * (hit.end - hit.start) + text[hit.end :]
        return text
    data = bytearray(text, "ascii")
    for hit in hits:
        data[hit.start : hit.end] = filler.encode() * (hit.end - hit.start)
    return data.decode()


def _outermost(hits: Iterable[Hit]) -> Iterator[Hit]:
    """Drops a hit inside another that says at least as much: the name in an e-mail address."""
    outer: Hit | None = None
    seen = set()
    for hit in sorted(hits, key=lambda h: (h.start, -h.end, not h.value.declared, -h.value.level)):
        value = hit.value
        if outer and hit.end <= outer.end and (outer.value is value or _covers(outer.value, value)):
            continue
        if not outer or hit.end > outer.end:
            outer = hit
        if not value.public and (mark := (hit.start, hit.end, id(value))) not in seen:
            seen.add(mark)
            yield hit


def _covers(outer: Value, inner: Value) -> bool:
    if outer.public:
        return outer.data_type not in shapes.PROSE_TYPES
    # A note may be allowed where the SSN in it is not, so what is in prose stands by itself.
    is_prose = outer.data_type in shapes.PROSE_TYPES
    return not is_prose and outer.level >= inner.level and (outer.declared or not inner.declared)


def _sightings(reading: Reading, hits: list[Hit], first_leaf: int = 0) -> list[Sighting]:
    found = []
    for hit in _outermost(hits) if len(hits) > 1 or hits[0].value.public else hits:
        start, end, value = hit.start, hit.end, hit.value
        leaf = bisect_right(reading.starts, start) - 1
        offset = reading.starts[leaf]
        end = min(end - offset, len(reading.leaves[leaf].text))
        if start - offset < end:
            how = "declared" if value.declared else hit.found_by
            found.append(Sighting(first_leaf + leaf, start - offset, end, value, hit.spelling, how))
    return found
