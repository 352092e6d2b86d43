"""The values that one session knows, and how it learns new ones."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.detector import Detector
from agentleak_runtime.detection.learn import revising
from agentleak_runtime.detection.learn.secrets.compounds import secret_parts
from agentleak_runtime.detection.learn.shapes import PROSE_TYPES
from agentleak_runtime.detection.match.forms import forms_of
from agentleak_runtime.detection.match.index import FEW_KEYS
from agentleak_runtime.detection.match.matcher import Matcher
from agentleak_runtime.detection.match.vault import Vault
from agentleak_runtime.detection.normalize.folding import fold
from agentleak_runtime.detection.reading import Reading
from agentleak_runtime.detection.sources.memory import Sources
from agentleak_runtime.detection.values import PART, VAULT, Candidate, Hit, Origin, Value
from agentleak_runtime.model.errors import CannotCheck, ConfigError
from agentleak_runtime.model.events import Event

_MOST_USER_INPUTS = 32
_LONGEST_USER_INPUT = 8192
# Somebody else's value can happen to equal a known one in these disguises.
_CHANCE_SPELLINGS = ("reversed", "rot13")
# A value of these types is dropped if it has no spelling that is distinctive enough to search for.
_MINOR_TYPES = ("amount", "record_id", "personal_detail")


class Learned(NamedTuple):
    """One step of learning, from which another process can learn the same."""

    candidate: Candidate
    is_declared: bool
    value: Value


class Knowledge:
    """A session's vault, and every way in which a value gets into it. The session's lock protects it."""

    __slots__ = (
        "_detector",
        "_latest_pieces",
        "_user_inputs",
        "facts",
        "held",
        "is_full",
        "matcher",
        "sources",
        "unshared",
        "vault",
    )

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._user_inputs: list[tuple[Reading, Origin]] = []
        self._latest_pieces: tuple[int, list[Hit]] | None = None
        """The hash of the latest source that had values in pieces, and the hits of those pieces."""
        self.vault = Vault()
        self.matcher = Matcher(self.vault, detector.shared)
        self.held = list(detector.shared_held)
        """How many values it holds at each level. The first item counts the declared values."""
        self.facts = list(detector.shared_facts)
        """The values that are statements, and so can be said in other words."""
        self.unshared: list[Learned] | None = None
        """What has been learned since a shared store last took this list. None without such a store."""
        self.is_full = False
        self.sources = Sources()
        """The texts that the values were learned from, and all else that came in."""

    def declare(self, vault: Mapping[str, Any], *, public: bool = False) -> None:
        """Learn the values that the application lists. With `public`, the new ones are never a finding."""
        try:
            for candidate in self._detector.declared(vault):
                for each in (candidate, *secret_parts(candidate)):
                    self._learn(each, VAULT, public=public)
        except CannotCheck as error:
            raise ConfigError(f"The vault cannot be added: {error}.") from None

    def learn_from(self, reading: Reading, known: list[Hit], event: Event) -> list[Hit]:
        """Learn the reading's candidates. Return the `known` hits together with those of the new values."""
        origin = Origin.of(event)
        known_at = {(hit.start, hit.end): hit.value for hit in known if hit.spelling not in _CHANCE_SPELLINGS}
        hits: list[Hit] = []
        new_keys: list[bytes] = []
        wholes = {id(candidate): self._learn(candidate, origin, new_keys) for candidate in reading.unplaced}
        pieces = [
            Hit(*span, whole, PART, candidate.found_by)
            for candidate, span in reading.pieces
            if (whole := wholes[id(candidate)])
        ]
        if pieces:
            self._latest_pieces = _hash_of(reading), [hit.moved(0) for hit in pieces]
        for candidate in revising.distinct_candidates(reading.candidates):
            start, end, level = candidate.start, candidate.end, self._detector.levels[candidate.data_type]
            same = known_at.get((start, end))
            if same and revising.adds_nothing(candidate, level, same, event.channel):
                continue
            if value := self._learn(candidate, origin, new_keys):
                is_new = value.text is candidate.text
                if is_new and candidate.spelling == "plain":  # keep it as written, and not as folded
                    value.text, value.scalar = reading.written(start, end)
                hits.append(Hit(start, end, value, candidate.spelling, candidate.found_by))
        if not new_keys:
            return hits + known + pieces
        self._credit_the_user(origin)
        # A new value may also stand elsewhere in this content, without a label.
        if len(new_keys) > FEW_KEYS:
            hits += [hit for hit in known if hit.spelling == "pieces"] + self.matcher.find(reading)
        else:
            hits += self.matcher.find_keys(reading, new_keys) + known
        return hits + pieces

    def pieces_in_a_copy(self, reading: Reading) -> list[Hit]:
        """Return the pieces of values in a source that is passed on unchanged, as a filter passes it."""
        if self._latest_pieces is None or self._latest_pieces[0] != _hash_of(reading):
            return []
        return [hit.moved(0) for hit in self._latest_pieces[1]]

    def note_user_input(self, reading: Reading, origin: Origin) -> None:
        """Keep what the user typed, since a later label may show that it held a value."""
        if len(reading.layers[0].text) <= _LONGEST_USER_INPUT:
            self._user_inputs = [*self._user_inputs[1 - _MOST_USER_INPUTS :], (reading, origin)]

    def adopt(self, text: str, data_type: str, origin: Origin, *, is_a_guess: bool = False) -> Value | None:
        """Learn a value that a guard or a model has recognised. A guess never retypes a known value."""
        data_type = self._detector.known_type(data_type)
        candidate = Candidate.unplaced(data_type, fold(text), by_shape_alone=is_a_guess, leaf=Leaf(text, ()))
        value = self._learn(candidate, origin)
        if origin is not VAULT:
            self._credit_the_user(origin)
        return value

    def hold(self, text: str, data_type: str, origin: Origin) -> Value:
        """Add a value that counts in the report but is never searched for. Only a guard can recognise it."""
        identity = f"{data_type} {text}"
        if (value := self.vault.values.get(identity)) is None:
            if len(self.vault.values) >= self._detector.max_values:
                raise self.overflow_error()
            level = self._detector.levels[data_type]
            value = Value(data_type, level, origin, text=text, number=len(self.vault.values) + 1)
            self.vault.values[identity] = value
            self.held[level] += 1
        return value

    def relearn(self, candidate: Candidate, origin: Origin, original: Value) -> None:
        """Learn a value that another session or process holds as `original`."""
        count_before = len(self.vault.values)
        candidate.leaf = Leaf(original.text, (), scalar=original.scalar)
        value = self._learn(candidate, origin, public=original.public)
        if value and value.number > count_before:
            value.text, value.origin = original.text, original.origin

    def counterpart_of(self, value: Value) -> Value:
        """Return this session's object for a value from elsewhere, or that value if it has none as grave."""
        forms = forms_of(Candidate.unplaced(value.data_type, fold(value.text)), value.declared)
        for vault in reversed(self.matcher.vaults):
            if (own := vault.get(forms)) and own.level >= value.level:
                return own
        return value

    def values(self) -> Iterator[Value]:
        """Yield the session's own values, and those that all sessions share."""
        for vault in (self.vault, self._detector.shared):
            yield from vault.values.values()

    def overflow_error(self) -> CannotCheck:
        limit = self._detector.max_values
        return CannotCheck(f"the session holds limits.max_values ({limit:,}) and can learn no more")

    def _credit_the_user(self, origin: Origin) -> None:
        """Make the user the origin of any value that was just learned, if the user typed it earlier."""
        for reading, user in self._user_inputs:
            for hit in self.matcher.find(reading):
                # One sentence of a note does not make the rest of that note the user's.
                if hit.value.origin is origin and hit.value.data_type not in PROSE_TYPES:
                    hit.value.origin = user

    def _learn(
        self,
        candidate: Candidate,
        origin: Origin,
        new_keys: list[bytes] | None = None,
        *,
        public: bool = False,
    ) -> Value | None:
        """Return the value that the candidate is, or None if it is not worth keeping.

        The search keys that this adds to the vault are appended to `new_keys`.
        """
        is_declared = origin is VAULT
        forms = forms_of(candidate, is_declared)
        if not forms.spellings and candidate.data_type in _MINOR_TYPES:
            return None
        level, version_before = self._detector.levels[candidate.data_type], self.vault.version
        shared = self._detector.shared.get(forms) if self._detector.shared.values else None
        if (value := self.vault.get(forms)) is not None:
            self._revise(value, candidate, origin, level)
        elif shared and (shared.level >= level or candidate.by_shape_alone):
            return shared
        else:  # the runtime's values cannot be changed, so a graver reading of one is added beside it
            value = self._add(candidate, VAULT if shared else origin, public)
        keys = self.vault.put(forms, value)
        if self.unshared is not None and self.vault.version != version_before:
            self.unshared.append(Learned(candidate, is_declared, value))
        if new_keys is not None:
            new_keys += keys
        return value

    def _add(self, candidate: Candidate, origin: Origin, public: bool) -> Value:
        if len(self.vault.values) >= self._detector.max_values:
            self.is_full = True
            raise self.overflow_error()
        value = self._detector.value_of(candidate, origin)
        value.number = len(self.vault.values) + 1
        value.public = value.public or public
        if not value.public:
            self.held[value.level] += 1
        if value.declared:
            self.held[0] += 1
        if revising.is_a_fact(value):
            self.facts.append(value)
        return value

    def _revise(self, value: Value, candidate: Candidate, origin: Origin, level: int) -> None:
        level_before, was_declared = value.level, value.declared
        if not revising.revise(value, candidate, origin, level):
            return
        self.vault.version += 1
        if not value.public:
            self.held[level_before] -= 1
            self.held[value.level] += 1
        if value.declared and not was_declared:
            self.held[0] += 1
        if revising.is_a_fact(value) and value not in self.facts:
            self.facts.append(value)


def _hash_of(reading: Reading) -> int:
    return hash(tuple(leaf.text for leaf in reading.leaves))


def declare_for_every_session(detector: Detector, vault: Mapping[str, Any]) -> None:
    """Fill the detector's shared vault. This must come before any session is made."""
    declaring = Knowledge(detector)
    declaring.declare(vault)
    declaring.vault.compile()
    for value in declaring.vault.values.values():
        value.number = -abs(value.number)
    detector.shared = declaring.vault
    detector.shared_held = declaring.held
    detector.shared_facts = declaring.facts
