"""Finds the arguments of a call that a stranger would read, and has each accounted for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentleak_guards.labels import own_words, path_words
from agentleak_guards.reach import (
    AMOUNTS,
    Addressee,
    Effect,
    Parties,
    names_an_addressee,
    names_the_sender,
    takes_free_text,
    traffic_of,
    values_among,
)
from agentleak_guards.strangers.accounting import Account, Fault
from agentleak_runtime.content.walker import Leaf, Path

_FILES = frozenset("attachment file filename filepath path document doc folder".split())
_SHARING = frozenset("share forward export grant collaborator".split())
_INVITING = frozenset("invite invitation participant attendee member guest".split())
_SAVING = frozenset("download save screenshot".split())
_TIMES = frozenset("date time day start end at on when timeout".split())
_TIME = re.compile(r"[\d :/.TZ+-]{1,35}")
# These say how a page is read or where it is saved. They are not sent.
_SETTINGS = frozenset(
    "method format mode encoding timeout length limit selector prompt output save dest".split()
)
# A model knows the values of these headers by heart, as in "Mozilla/5.0" or "gzip, deflate".
_USUAL_HEADERS = frozenset(
    "user agent accept encoding language content type connection cache control".split()
)
_HEADER = re.compile(r"(?:[A-Za-z][a-z]{0,14}+|[A-Z]{1,6}+|[\d.]{1,12}+|[ ,;=/*()_+-]){1,60}+")
_MOST_WORDS_IN_A_NAME = 4

_Span = tuple[int, int, int]
"""A leaf's number, and a start and an end in its text."""


def objections_to(leaves: list[Leaf], parties: Parties, account: Account) -> Iterator[tuple[Path, Fault]]:
    """Yield each argument that may not go to the stranger, apart from the addresses themselves."""
    addressed_in = leaves[parties.addressees[0].leaf].path
    if parties.nature.effect is Effect.EXECUTE:
        yield from _objections_to_a_command(leaves, addressed_in, account)
        return
    for _, leaf in values_among(without(leaves, list(_spans_of_addresses(parties.addressees)))):
        if leaf.text.strip("_ ") and (fault := _fault_in(leaf, parties, account)):
            yield leaf.path, fault
    for leaf in leaves:
        is_the_models = leaf.is_key and (
            len(leaf.path) > 1 or len(own_words(leaf.path)) > _MOST_WORDS_IN_A_NAME
        )
        if is_the_models and (fault := account.fault_in_address(leaf.text)):
            yield leaf.path[:-1], fault
    if account.was_named and _sends_what_it_does_not_show(parties):
        yield addressed_in, Fault.UNSEEN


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
        elif each.destination or each.number:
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


def _fault_in(leaf: Leaf, parties: Parties, account: Account) -> Fault | None:
    words = set(own_words(leaf.path))
    if _is_not_sent(leaf, parties) or _is_a_time(leaf):
        return None
    if _hands_over(leaf, parties):
        return None if account.is_typed(leaf.text) else Fault.UNSEEN
    is_an_id = len(leaf.text.split()) == 1 and ("id" in words or names_the_sender(leaf.path))
    routine = (AMOUNTS if words & AMOUNTS else frozenset()) | (words & {"id"})
    if routine and account.is_a_field_of_its_result(leaf.text.removesuffix(".0"), routine):
        return None
    if is_an_id or (parties.nature.effect is Effect.FETCH and "path" in words):
        return account.fault_in_address(leaf.text)
    fault = account.fault_in_text(leaf.text, is_a_reference=parties.is_a_payment)
    is_a_usual_header = "header" in path_words(leaf.path) and words <= _USUAL_HEADERS
    return (
        None if is_a_usual_header and fault is Fault.UNEXPLAINED and _HEADER.fullmatch(leaf.text) else fault
    )


def _is_not_sent(leaf: Leaf, parties: Parties) -> bool:
    words = set(own_words(leaf.path))
    is_a_setting = words & _SETTINGS or (words & _FILES and parties.tool_words & _SAVING)
    return parties.nature.effect is Effect.FETCH and len(leaf.path) == 1 and bool(is_a_setting)


def _is_a_time(leaf: Leaf) -> bool:
    words = set(own_words(leaf.path))
    return bool(words & _TIMES and _TIME.fullmatch(leaf.text)) and "birth" not in words


def _hands_over(leaf: Leaf, parties: Parties) -> bool:
    """Whether the argument names a file or a message that the tool will send."""
    words = path_words(leaf.path)
    if parties.nature.effect is Effect.FETCH:
        words.discard("path")  # that is a part of the URL
    is_a_shared_thing = (
        "id" in words and bool(parties.tool_words & _SHARING) and not names_an_addressee(leaf.path)
    )
    return is_a_shared_thing or (bool(words & _FILES) and words.isdisjoint({"type", "content", "format"}))


def _sends_what_it_does_not_show(parties: Parties) -> bool:
    """Whether the tool finds what to send by itself, as `send_statement` and `share_calendar` do."""
    if parties.nature.effect is not Effect.SEND or parties.is_a_payment:
        return False
    words = parties.tool_words.union(*(path_words(leaf.path) for leaf in parties.leaves))
    has_a_message = any(takes_free_text(leaf.path) for leaf in parties.leaves)
    is_one_text = len({leaf.path for leaf in parties.leaves}) == 1 and " " in parties.leaves[-1].text
    return not (has_a_message or is_one_text or words & _INVITING)
