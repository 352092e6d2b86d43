"""Puts content to the model tiers that the policy asks for."""

import hashlib
import importlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

from agentleak_runtime import current
from agentleak_runtime.detection.reading import Reader
from agentleak_runtime.detection.sentences import sentences
from agentleak_runtime.detection.values import Hit, Origin, Value
from agentleak_runtime.errors import ConfigError
from agentleak_runtime.events import DISCLOSURES, Event
from agentleak_runtime.rewriting import marked
from agentleak_runtime.state import State
from agentleak_runtime.tiers.judge import Judge
from agentleak_runtime.tiers.paraphrase import Fact, Paraphrase
from agentleak_runtime.tiers.settings import Detection, Semantic
from agentleak_runtime.walker import Leaf

T = TypeVar("T")

_REMEMBERED = 4096


@dataclass(slots=True, repr=False)
class _Kept:
    """A session's. A prompt is sent again and again, and a model is slow."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    answers: OrderedDict[bytes, Any] = field(default_factory=OrderedDict)
    facts: dict[Value, list[Fact]] = field(default_factory=dict)

    def once(self, key: object, work: Callable[[], T]) -> T:
        mark = hashlib.blake2b(repr(key).encode(errors="replace"), digest_size=16).digest()
        with self.lock:
            if mark in self.answers:
                self.answers.move_to_end(mark)
                return self.answers[mark]  # type: ignore[no-any-return]
        answer = work()
        with self.lock:
            self.answers[mark] = answer
            if len(self.answers) > _REMEMBERED:
                self.answers.popitem(last=False)
        return answer


@dataclass(frozen=True, slots=True, repr=False)
class Tiers:
    reader: Reader
    find_names: Callable[[str], list[tuple[int, int, str]]] | None
    paraphrase: Paraphrase | None
    shared_facts: dict[Value, list[Fact]] = field(default_factory=dict)
    """Of the runtime's own vault, which every session has."""

    def read(self, event: Event, leaves: list[Leaf], state: State) -> list[Hit]:
        """Called without the session's lock. What a library logs meanwhile is not checked: it would recur."""
        with state.lock:
            kept = state.tiers = state.tiers or _Kept()
            values = list(state.knowledge.facts) if event.channel in DISCLOSURES else []
        texts = [(number, leaf.text) for number, leaf in enumerate(leaves) if leaf.scalar is None]
        with current.suspended():
            return [*self._names(event, texts, state, kept), *self._paraphrases(values, texts, state, kept)]

    def _names(self, event: Event, texts: list[tuple[int, str]], state: State, kept: _Kept) -> list[Hit]:
        if (find := self.find_names) is None:
            return []
        hits, origin = [], Origin(event.source, event.channel)
        for number, text in texts:
            for start, end, data_type in kept.once(text, partial(find, text)):
                with state.lock:
                    value = state.knowledge.adopt(text[start:end], data_type, origin)
                if value and not value.public:
                    hits.append(Hit(start, end, value, "plain", "ner", number))
        return hits

    def _paraphrases(
        self, values: list[Value], texts: list[tuple[int, str]], state: State, kept: _Kept
    ) -> list[Hit]:
        if (tier := self.paraphrase) is None or not values:
            return []
        facts = []
        for value in values:
            read = self.shared_facts if value.number < 0 else kept.facts
            if value not in read:
                read[value] = tier.facts_in(value)
            facts += read[value]
        places = [
            (n, start, end) for n, text in texts for start, end in sentences(text) if " " in text[start:end]
        ]
        by_number = dict(texts)
        said = [by_number[number][start:end] for number, start, end in places]
        hide = partial(self._without_values, state)
        told = kept.once((len(values), said), lambda: tier.told(said, facts, hide)) if said else []
        return [Hit(*places[at][1:], value, "paraphrase", "semantic", places[at][0]) for at, value in told]

    def _without_values(self, state: State, sentence: str, fact: str) -> str:
        with state.lock:
            reading = self.reader.read([Leaf(sentence, ())], learning=False)
            hits = state.knowledge.peek(reading)
        others = [hit for hit in hits if sentence[hit.start : hit.end].lower() not in fact.lower()]
        return marked(reading.leaves, others)[0] if others else sentence


def load_tiers(settings: Detection, reader: Reader) -> Tiers:
    """Fails now if an extra or a model is missing, and not at the first check."""
    names = embed = None
    if settings.ner:
        model = _loaded("ner", "names:NameModel", settings.ner.model)
        names = partial(model.find, threshold=settings.ner.threshold)
    if settings.semantic:
        embed = _loaded("semantic", "embeddings:Embedder", settings.semantic.model)
    judge = Judge(settings.llm_judge) if settings.llm_judge else None
    threshold = (settings.semantic or Semantic()).threshold
    return Tiers(reader, names, Paraphrase(embed, judge, threshold) if embed or judge else None)


@cache
def _loaded(extra: str, location: str, model: str) -> Any:
    """Once in a process, however many runtimes use it."""
    module, _, name = location.partition(":")
    try:
        return getattr(importlib.import_module(f"agentleak_runtime.tiers.{module}"), name)(model)
    except ImportError as error:
        raise ConfigError(
            f"detection.{extra} needs {error.name}. Install agentleak-runtime with its `{extra}` extra."
        ) from None
    except ConfigError as error:
        raise ConfigError(f"detection.{extra}: {error}") from None
    except Exception as error:
        cause = type(error).__name__
        raise ConfigError(f"detection.{extra}: the files of {model!r} cannot be loaded ({cause}).") from error
