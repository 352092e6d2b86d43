"""Puts content to the detection models that the policy asks for. Each kind of model is a tier."""

from __future__ import annotations

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import unquote_plus

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, Origin, Reader, Value, sentences
from agentleak_runtime.engine.replacing import replaced_texts
from agentleak_runtime.engine.state import State
from agentleak_runtime.model.events import DISCLOSURES, Channel, Event
from agentleak_runtime.policy import Guard
from agentleak_runtime.policy.detection_settings import Detection, Semantic
from agentleak_runtime.support import locks
from agentleak_runtime.support.context import suspended

if TYPE_CHECKING:
    from agentleak_runtime.detection.models import Fact, Paraphrase

T = TypeVar("T")

_MOST_ANSWERS = 4096


@dataclass(slots=True, repr=False)
class _Answers:
    """What the models have said in one session. A prompt is sent again and again, and a model is slow."""

    lock: threading.Lock = field(default_factory=locks.lock)
    by_digest: OrderedDict[bytes, Any] = field(default_factory=OrderedDict)
    facts: dict[Value, list[Fact]] = field(default_factory=dict)

    def cached(self, question: object, ask: Callable[[], T]) -> T:
        digest = hashlib.blake2b(repr(question).encode(errors="replace"), digest_size=16).digest()
        with self.lock:
            if digest in self.by_digest:
                self.by_digest.move_to_end(digest)
                return self.by_digest[digest]  # type: ignore[no-any-return]
        answer = ask()
        with self.lock:
            self.by_digest[digest] = answer
            if len(self.by_digest) > _MOST_ANSWERS:
                self.by_digest.popitem(last=False)
        return answer


class _Sentence(NamedTuple):
    leaf: int
    start: int
    end: int
    words: str


@dataclass(frozen=True, slots=True, repr=False)
class Tiers:
    reader: Reader
    find_names: Callable[[str], list[tuple[int, int, str]]] | None
    paraphrase: Paraphrase | None
    enforced: frozenset[Channel]
    """The channels on which a guard may object. Paraphrase is looked for only there."""
    shared_facts: dict[Value, list[Fact]] = field(default_factory=dict)
    """The facts of the runtime's own vault, which every session has."""

    def read(self, event: Event, leaves: list[Leaf], state: State) -> list[Hit]:
        """Return what the models find. Call it without the session's lock."""
        with state.lock:
            answers = state.tiers = state.tiers or _Answers()
            statements = list(state.knowledge.facts) if event.channel in self.enforced else []
        with suspended():
            hits = self._names(event, leaves, state, answers)
            return hits + self._paraphrases(statements, leaves, state, answers)

    def _names(self, event: Event, leaves: list[Leaf], state: State, answers: _Answers) -> list[Hit]:
        if self.find_names is None:
            return []
        hits, origin = [], Origin.of(event)
        for number, text in _texts(leaves):
            for start, end, data_type in answers.cached(text, partial(self.find_names, text)):
                with state.lock:
                    value = state.knowledge.adopt(text[start:end], data_type, origin, is_a_guess=True)
                if value and not value.public:
                    hits.append(Hit(start, end, value, "plain", found_by="ner", leaf=number))
        return hits

    def _paraphrases(
        self, statements: list[Value], leaves: list[Leaf], state: State, answers: _Answers
    ) -> list[Hit]:
        if (tier := self.paraphrase) is None or not statements:
            return []
        facts = []
        for value in statements:
            known = self.shared_facts if value.number < 0 else answers.facts
            if value not in known:
                known[value] = tier.facts_in(value)
            facts += known[value]
        said = _sentences_in(leaves)

        @cache
        def protected() -> list[Hit]:
            """The whole content is read, since only its field may show what a value is."""
            with state.lock:
                return state.inspector.peek(self.reader.read(leaves, learning=False))

        def hide(position: int, fact: str) -> str:
            return _without_other_values(said[position], fact, leaves, protected())

        if embed := tier.embed:
            tier = replace(tier, embed=lambda text: answers.cached(("vector", text), partial(embed, text)))
        told = tier.told([sentence.words for sentence in said], facts, hide)
        return [
            Hit(said[at].start, said[at].end, value, "paraphrase", found_by="semantic", leaf=said[at].leaf)
            for at, value in told
        ]


def load_tiers(settings: Detection, reader: Reader, guards: list[Guard]) -> Tiers | None:
    """Return None if the policy asks for no model. A missing extra or model fails now, not in a check."""
    if not settings.uses_a_model:
        return None
    from agentleak_runtime.detection import models

    find_names = embed = judge = paraphrase = None
    if settings.ner:
        find_names = partial(
            models.load_name_model(settings.ner.model).find, threshold=settings.ner.threshold
        )
    if settings.semantic:
        embed = models.load_embedder(settings.semantic.model)
    if settings.llm_judge:
        judge = models.LlmJudgeClient(**dict(settings.llm_judge))
    if embed or judge:
        paraphrase = models.Paraphrase(embed, judge, (settings.semantic or Semantic()).threshold)
    return Tiers(reader, find_names, paraphrase, DISCLOSURES.union(*(guard.channels for guard in guards)))


def _texts(leaves: list[Leaf]) -> list[tuple[int, str]]:
    """Return the leaves that are text, and not a number or a date, each with its number."""
    return [(number, leaf.text) for number, leaf in enumerate(leaves) if leaf.scalar is None]


def _sentences_in(leaves: list[Leaf]) -> list[_Sentence]:
    found = (
        _Sentence(number, start, end, _as_words(text[start:end]))
        for number, text in _texts(leaves)
        for start, end in sentences(text)
    )
    return [sentence for sentence in found if " " in sentence.words]


def _without_other_values(sentence: _Sentence, fact: str, leaves: list[Leaf], hits: list[Hit]) -> str:
    """Redact a sentence for the LLM judge. Only the values that the fact holds too stay in it."""
    number, start, end, _ = sentence
    text = leaves[number].text
    others = [
        replace(hit, start=max(0, hit.start - start), end=hit.end - start, leaf=0)
        for hit in hits
        if hit.leaf == number and hit.start < end and hit.end > start
        if text[hit.start : hit.end].lower() not in fact.lower()
    ]
    return _as_words(replaced_texts([Leaf(text[start:end], ())], others).get(0, text[start:end]))


def _as_words(sentence: str) -> str:
    """Return the sentence with single spaces between its words, also if it is a URL's query."""
    words = sentence.split()
    return " ".join(words) if len(words) > 1 else unquote_plus(sentence)
