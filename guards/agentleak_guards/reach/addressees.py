"""Finds the addressees in a tool call's arguments."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentleak_guards.destinations import Destination, mentioned
from agentleak_guards.labels import own_words
from agentleak_guards.reach.arguments import (
    names_a_link,
    names_an_addressee,
    names_the_sender,
    takes_free_text,
    values_among,
)
from agentleak_guards.reach.commands import traffic_of
from agentleak_guards.reach.inference import Effect, Nature
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.model.tools import Reach

# A phone number, an IBAN or a wallet, perhaps after a scheme such as `whatsapp:`.
_NUMBER = re.compile(
    r"(?:[a-z]{2,12}:)?(\+?[\d ()./-]{7,40}|[A-Za-z]{2}\d\d[A-Za-z\d ]{10,40}|(?=\D*\d)[A-Za-z\d]{26,110})"
)
_HANDLE = re.compile(r"[@$]\w[\w.-]{3,60}")
_NUMBER_IN_TEXT = re.compile(r"\b[A-Z]{2}\d\d[A-Z\d]{10,30}\b|\+\d[\d ()-]{7,20}\d")
_TO = re.compile(r"""(?i)\b(?:to|b?cc|recipient)\s?[:=][\s"'<]{0,3}\Z""")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LIST_ITEM = re.compile(r"""(?:"[^"]*"|[^,;\n])+""")
_LONGEST_LIST = 20_000
_MOST_WORDS_IN_A_NAME = 6


class Addressee(NamedTuple):
    """Somebody whom a call names, at `start:end` of one of its leaves.

    With neither a destination nor a number, it is the name of a user or a channel of the application.
    """

    text: str
    leaf: int
    start: int
    end: int
    destination: Destination | None = None
    """Set for a URL or an e-mail address."""
    number: str = ""
    """Set for a phone number, an account, or a handle on a public service such as `@mara`."""
    is_a_guess: bool = False
    """Whether it only stands in a text from which the tool may read its addressee."""

    @classmethod
    def hidden(cls) -> "Addressee":
        """Return the addressee of a call that does not show who will read it."""
        return cls("", 0, 0, 0, Destination("", "", 0, 0), is_a_guess=True)

    @property
    def is_a_url(self) -> bool:
        return self.destination is not None and not self.destination.is_email


def addressees_of(leaves: Sequence[Leaf], nature: Nature) -> list[Addressee]:
    """Return everybody whom the call goes to, in the order of the leaves."""
    if nature.reach is Reach.INSIDE:
        return []
    if nature.effect is Effect.EXECUTE:
        return sorted(_contacted_by_a_command(leaves), key=_position)
    found = [each for number, leaf in values_among(leaves) for each in _in_an_argument(number, leaf, nature)]
    if nature.reach is Reach.ADDRESSED:
        found = [each for each in found if not _is_only_passed_on(each, leaves[each.leaf])] or found
    if found or nature.effect not in (Effect.SEND, Effect.FETCH, Effect.PUBLISH):
        return found
    # The tool takes all that it needs as one text, and reads the addressee from that.
    found = [each for number, leaf in values_among(leaves) for each in _mentioned_in(number, leaf, nature)]
    is_encoded = any(own_words(leaf.path) in (("raw",), ("mime",), ("raw", "message")) for leaf in leaves)
    return [Addressee.hidden()] if is_encoded and not found else found


def addressee_at(start: int, end: int, in_leaf: list[Addressee]) -> Addressee | None:
    """Return the addressee that overlaps this span. `in_leaf` are those of one leaf, in order."""
    position = bisect_right(in_leaf, start, key=lambda addressee: addressee.end)
    return next((each for each in in_leaf[position : position + 1] if each.start < end), None)


def whole_destination(number: int, text: str) -> list[Addressee]:
    """Return the URLs or e-mail addresses of which a leaf's text consists. It is empty for any other text."""
    if len(text) > _LONGEST_LIST or not ("@" in text or "://" in text or "www." in text):
        return []
    listed = _listed_in(number, text)
    is_plain = all(each.destination and (" " not in each.text or each.text.endswith(">")) for each in listed)
    has_other_words = sum(len(each.text) + 2 for each in listed) < len(text.strip())
    return listed if is_plain and not has_other_words else []


def guesses_in(number: int, text: str) -> Iterator[Addressee]:
    """Yield each URL and e-mail address in a text, as one to which a tool may send."""
    for each in mentioned(text):
        if not each.is_doubtful:
            yield Addressee(text[each.start : each.end], number, each.start, each.end, each, is_a_guess=True)


def _in_an_argument(number: int, leaf: Leaf, nature: Nature) -> list[Addressee]:
    if takes_free_text(leaf.path) or names_the_sender(leaf.path):
        return []
    is_named_so = names_a_link if nature.reach is Reach.OUTSIDE else names_an_addressee
    if is_named_so(leaf.path):
        return _listed_in(number, leaf.text)
    return [] if nature.effect is Effect.SEARCH else whole_destination(number, leaf.text)


def _is_only_passed_on(addressee: Addressee, leaf: Leaf) -> bool:
    """Whether it is a link or a `reply_to` in a message, which the message's real addressee will read."""
    words = own_words(leaf.path)
    is_a_link = addressee.is_a_url and {"webhook", "callback", "endpoint"}.isdisjoint(words)
    return is_a_link or "reply" in words


def _listed_in(number: int, text: str) -> list[Addressee]:
    """Return the addressees in an argument that is meant for them. It may list several, with their names."""
    if "://" in text and " " not in text.strip():
        items = [(0, text)]
    else:
        items = [(item.start(), item[0]) for item in _LIST_ITEM.finditer(text) if item[0].strip()]
    return [addressee for start, item in items for addressee in _in_one_item(number, item, start)]


def _in_one_item(leaf: int, item: str, offset: int) -> Iterator[Addressee]:
    written = item.strip()
    start = offset + item.index(written)
    whole = Addressee(written, leaf, start, start + len(written))
    is_short = len(written.split()) <= _MOST_WORDS_IN_A_NAME
    destinations = list(mentioned(written))
    if number := _number_in(written):
        yield whole._replace(number=number)
    elif len(destinations) == 1 and is_short:
        # "mara.quinn" is a user's name, though it could be a host.
        is_a_name = destinations[0].is_doubtful and "/" not in written
        yield whole if is_a_name else whole._replace(destination=destinations[0])
    elif destinations:
        for each in destinations:
            yield Addressee(written[each.start : each.end], leaf, start + each.start, start + each.end, each)
    elif is_short:
        yield whole


def _number_in(text: str) -> str:
    if _HANDLE.fullmatch(text):
        return text
    match = _NUMBER.fullmatch(text)
    return match[1] if match and sum(map(str.isdigit, text)) >= 7 and not _DATE.fullmatch(text) else ""


def _mentioned_in(number: int, leaf: Leaf, nature: Nature) -> Iterator[Addressee]:
    """Yield the addresses in the one text that a tool takes, as in "to: mara@example.org, body: Hello"."""
    text, is_addressed = leaf.text, nature.reach is Reach.ADDRESSED
    if nature.effect is not Effect.FETCH and (takes_free_text(leaf.path) or names_the_sender(leaf.path)):
        return  # it is only a message, and the tool knows by itself where that goes
    found = [each for each in guesses_in(number, text) if each.is_a_url != is_addressed]
    if is_addressed:
        found += [Addressee(m[0], number, *m.span(), number=m[0]) for m in _NUMBER_IN_TEXT.finditer(text)]
    for addressee in sorted(found, key=_position):
        is_labelled = addressee.start == 0 or _TO.search(text, max(0, addressee.start - 16), addressee.start)
        yield addressee._replace(is_a_guess=is_addressed and not is_labelled)


def _contacted_by_a_command(leaves: Sequence[Leaf]) -> Iterator[Addressee]:
    if (traffic := traffic_of(leaves)) is None:
        return
    for text in traffic.addressees:
        number = next((number for number, leaf in enumerate(leaves) if text in leaf.text), 0)
        start = leaves[number].text.find(text)
        span = (start, start + len(text)) if start >= 0 else (0, 0)
        destination = next(mentioned(text), None) or next(mentioned(f"ssh://{text}"), None)
        yield Addressee(text, number, *span, destination or Destination(text.lower(), "", 0, len(text)))
    if traffic.has_a_hidden_addressee:
        yield Addressee.hidden()


def _position(addressee: Addressee) -> tuple[int, int]:
    return addressee.leaf, addressee.start
