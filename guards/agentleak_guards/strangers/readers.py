"""Lists who may read a tool call: its addressees, and those whom it reaches without naming them."""

from collections.abc import Iterator

from agentleak_guards.labels import label_words, own_words
from agentleak_guards.provenance import Results, record_of
from agentleak_guards.reach import (
    Addressee,
    Effect,
    Nature,
    addressees_of,
    guesses_in,
    names_the_sender,
    takes_free_text,
    values_among,
    whole_destination,
)
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.model.tools import Reach

# Whoever has the link can read such a page.
_DROPS = frozenset({"gist", "paste", "pastebin"})


def readers_of(tool: str, leaves: list[Leaf], nature: Nature, results: Results) -> list[Addressee]:
    if nature.reach is Reach.INSIDE:
        return [each for number, leaf in values_among(leaves) for each in _possible_in(number, leaf)]
    if (addressees := addressees_of(leaves, nature)) or not leaves:
        return addressees
    if nature.effect is Effect.SEND:
        return list(_senders_replied_to(leaves, results))
    is_a_drop = nature.effect is Effect.PUBLISH and not _DROPS.isdisjoint(label_words(tool))
    return [Addressee.hidden()] if is_a_drop and not any(map(results.was_asked_for, _DROPS)) else []


def _possible_in(number: int, leaf: Leaf) -> list[Addressee]:
    """Return the addresses to which a tool might send, though it seems to stay inside."""
    whole = whole_destination(number, leaf.text)
    return whole if whole or takes_free_text(leaf.path) else list(guesses_in(number, leaf.text))


def _senders_replied_to(leaves: list[Leaf], results: Results) -> Iterator[Addressee]:
    """Yield the sender of each untrusted message whose id the call names, as a reply does."""
    ids = [leaf for _, leaf in values_among(leaves) if "id" in own_words(leaf.path)]
    for passage in (passage for leaf in ids for passage in results.index.holding(leaf.text)):
        if "id" in own_words(passage.path) and results.is_untrusted(passage.source):
            for field in results.index.under(passage.source, record_of(passage)):
                senders = guesses_in(0, field.text) if names_the_sender(field.path) else ()
                yield from (sender._replace(start=0, end=0) for sender in senders)
