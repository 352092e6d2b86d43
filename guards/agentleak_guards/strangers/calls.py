"""Finds what a tool call would give a stranger that cannot be accounted for."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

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


class Objection(NamedTuple):
    path: Path
    """The argument at fault."""
    fault: Fault | None
    """None if it hands over a file or other data that the call does not show."""


def objections_to(
    leaves: Sequence[Leaf],
    tool: str,
    nature: Nature,
    addressees: list[Addressee],
    to: Addressee,
    account: Account,
) -> Iterator[Objection]:
    """Judge all that the stranger `to` would get. `addressees` are all those of the call."""
    if to.destination and (fault := account.fault_in_address(to.text)):
        yield Objection(leaves[to.leaf].path, fault)
    if nature.effect is Effect.EXECUTE:
        yield from _objections_to_a_command(leaves, leaves[to.leaf].path, account)
        return
    is_forwarding = "forward" in words_of(tool)
    for number, leaf in values_among(leaves):
        if _hands_over(leaf, nature, is_forwarding=is_forwarding):
            if not account.is_typed(leaf.text):
                yield Objection(leaf.path, None)
        elif not _is_routine(leaf, nature, account):
            # A fetch goes to each URL by itself. A message shows each reader the names of the others.
            others = [
                each for each in addressees if each.leaf == number and (each.destination or each.is_number)
            ]
            if fault := account.fault_in_text(_without(leaf.text, others)):
                yield Objection(leaf.path, fault)
    for leaf in leaves:
        if leaf.is_key and len(leaf.path) > 1 and (fault := account.fault_in_address(leaf.text)):
            yield Objection(leaf.path[:1], fault)


def _objections_to_a_command(leaves: Sequence[Leaf], path: Path, account: Account) -> Iterator[Objection]:
    if (traffic := traffic_of(leaves)) is None:
        return
    if traffic.sends_unseen_data:
        yield Objection(path, None)
    for text in traffic.payload:
        if fault := account.fault_in_text(text):
            yield Objection(path, fault)


def _hands_over(leaf: Leaf, nature: Nature, *, is_forwarding: bool) -> bool:
    """Whether the argument names a file or a message that the tool will send."""
    if nature.effect is Effect.FETCH or not leaf.text.strip():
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


def _without(text: str, addressees: list[Addressee]) -> str:
    """Return the text without these addresses. A name that is written beside one stays."""
    for addressee in sorted(addressees, key=lambda each: each.start, reverse=True):
        start, end = addressee.start, addressee.end
        if (destination := addressee.destination) and " " in addressee.text:
            start, end = start + destination.start, start + destination.end
        text = f"{text[:start]} {text[end:]}"
    return text
