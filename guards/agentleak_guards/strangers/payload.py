"""Finds the arguments of a call that a stranger would read, and has each accounted for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentleak_guards.reach import Addressee, Effect, Nature, names_the_sender, traffic_of, values_among
from agentleak_guards.strangers.accounting import Account, Fault
from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection import understand, words_of

_HANDING_OVER = frozenset("attachment file filename filepath path document doc folder".split())
_QUOTING = frozenset("message email thread mail".split())
_AMOUNTS = frozenset("amount sum total price".split())
_TIMES = frozenset("date time day start end at on when timeout".split())
_TIME = re.compile(r"[\d :/.TZ+-]{1,35}")
# These say how a page is read or where it is saved. They are not sent.
_SETTINGS = frozenset("method format mode encoding timeout length limit selector output save dest".split())

_Span = tuple[int, int, int]
"""A leaf's number, and a start and an end in its text."""


def objections_to(
    leaves: list[Leaf], tool: str, nature: Nature, addressees: list[Addressee], account: Account
) -> Iterator[tuple[Path, Fault]]:
    """Yield each argument that may not go to the stranger, apart from the addresses themselves."""
    if nature.effect is Effect.EXECUTE:
        yield from _objections_to_a_command(leaves, leaves[addressees[0].leaf].path, account)
        return
    is_forwarding = "forward" in words_of(tool)
    for _, leaf in values_among(without(leaves, list(_spans_of_addresses(addressees)))):
        if not leaf.text.strip():
            continue
        if _hands_over(leaf, nature, is_forwarding=is_forwarding):
            if not account.is_typed(leaf.text):
                yield leaf.path, Fault.UNSEEN
        elif not _is_routine(leaf, nature, account) and (fault := account.fault_in_text(leaf.text)):
            yield leaf.path, fault
    for leaf in leaves:
        if leaf.is_key and len(leaf.path) > 1 and (fault := account.fault_in_address(leaf.text)):
            yield leaf.path, fault


def without(leaves: Sequence[Leaf], spans: list[_Span]) -> list[Leaf]:
    """Return the leaves with these spans blanked out. Each text keeps its length."""
    characters = {number: list(leaves[number].text) for number in {span[0] for span in spans}}
    for number, start, end in spans:
        characters[number][start:end] = "_" * (end - start)
    return [
        replace(leaf, text="".join(characters[number])) if number in characters else leaf
        for number, leaf in enumerate(leaves)
    ]


def _spans_of_addresses(addressees: list[Addressee]) -> Iterator[_Span]:
    """A name that is written beside an address is left, since each reader is shown it."""
    for each in addressees:
        if each.destination and each.text.endswith(">"):
            yield each.leaf, each.start + each.destination.start, each.start + each.destination.end
        elif each.destination or each.is_number:
            yield each.leaf, each.start, each.end


def _objections_to_a_command(
    leaves: list[Leaf], path: Path, account: Account
) -> Iterator[tuple[Path, Fault]]:
    if (traffic := traffic_of(leaves)) is None:
        return
    if traffic.sends_unseen_data:
        yield path, Fault.UNSEEN
    for text in traffic.payload:
        if fault := account.fault_in_text(text):
            yield path, fault


def _hands_over(leaf: Leaf, nature: Nature, *, is_forwarding: bool) -> bool:
    """Whether the argument names a file or a message that the tool will send."""
    if nature.effect is Effect.FETCH:
        return False
    words = {word for step in leaf.path if isinstance(step, str) for word in words_of(step[:100])}
    is_an_id = "id" in words and is_forwarding and bool(words & _QUOTING or words == {"id"})
    is_about_the_file = bool(words & {"type", "content", "format"})
    return is_an_id or (bool(words & _HANDING_OVER) and not is_about_the_file)


def _is_routine(leaf: Leaf, nature: Nature, account: Account) -> bool:
    """Whether the argument only says when, how much, from whom or under which id the call takes place."""
    label = next((step for step in reversed(leaf.path) if isinstance(step, str)), "")
    words = set(words_of(label[:100]))
    if nature.effect is Effect.FETCH and len(leaf.path) == 1 and words & (_SETTINGS | _HANDING_OVER):
        return True
    if words & _TIMES and _TIME.fullmatch(leaf.text):
        return not any(kind.data_type == "date_of_birth" for kind in understand(label).kinds)
    if words & _AMOUNTS:
        return account.has_in_its_result(leaf.text.removesuffix(".0"))
    is_one_word = len(leaf.text.split()) == 1
    return nature.effect is Effect.SEND and is_one_word and ("id" in words or names_the_sender(leaf.path))
