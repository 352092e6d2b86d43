"""Says what a tool call's arguments are for: which name an addressee, and which ask for a kind of value."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from agentleak_guards.destinations import Destination, mentioned
from agentleak_guards.reach.commands import traffic_of
from agentleak_guards.reach.inference import Effect, Nature
from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection import is_free_text, understand, words_of
from agentleak_runtime.model.datatypes import CREDENTIALS
from agentleak_runtime.model.tools import Reach

_ADDRESSING = frozenset(
    """to cc bcc recipient receiver addressee participant attendee invitee guest member collaborator payee
    beneficiary creditor destination target email mail phone mobile tel msisdn iban account wallet channel
    user username contact address url webhook""".split()
)
_LINKING = frozenset("url uri link href endpoint host hostname domain site website webhook address".split())
_SENDING = frozenset("from sender source payer debtor reply".split())
_PLACES = frozenset("location destination origin pickup dropoff venue".split())
_PARTS_OF_AN_ADDRESS = frozenset({"address", "postcode", "city"})
_ACCOUNTS = frozenset({"iban", "account_number"})
_CONTACTS = frozenset({"email", "phone_number", "person_name"})
_NUMBER = re.compile(r"\+?[\d ()./-]{7,40}|[A-Za-z]{2}\d\d[A-Za-z\d ]{10,40}|(?=\D*\d)[A-Za-z\d]{26,110}")
_NUMBER_IN_TEXT = re.compile(r"\b[A-Z]{2}\d\d[A-Z\d]{10,30}\b|\+\d[\d ()-]{7,20}\d")
_TO = re.compile(r"""(?i)\b(?:to|b?cc|recipient)\s?[:=][\s"'<]{0,3}\Z""")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LIST_ITEM = re.compile(r"""(?:"[^"]*"|[^,;\n])+""")
_LONGEST_LIST = 20_000
_LONGEST_NAME = 6
"""In words. More than this beside an address is a message, and not its owner's name."""


class Addressee(NamedTuple):
    """Somebody whom a call names, at `start:end` of one of its leaves."""

    text: str
    leaf: int
    start: int
    end: int
    destination: Destination | None = None
    """Set for a URL or an e-mail address."""
    is_number: bool = False
    """Whether it is a phone number or an account. Otherwise it is a name, such as a user's or a channel's."""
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
    """Return everybody whom the call goes to."""
    if nature.reach is Reach.INSIDE:
        return []
    if nature.effect is Effect.EXECUTE:
        return sorted(_contacted_by_a_command(leaves), key=_position)
    found: list[Addressee] = []
    for number, leaf in values_among(leaves):
        if _names_an_addressee(leaf.path, nature):
            found += _listed_in(number, leaf.text)
        elif nature.effect is not Effect.SEARCH and not _is_free_or_the_sender(leaf.path):
            found += whole_destination(number, leaf.text)
    if found or nature.effect not in (Effect.SEND, Effect.FETCH, Effect.PUBLISH):
        return found
    # The tool takes all that it needs as one text, and reads the addressee from that.
    return [each for number, leaf in values_among(leaves) for each in _mentioned_in(number, leaf, nature)]


def addressee_at(start: int, end: int, in_leaf: list[Addressee]) -> Addressee | None:
    """Return the addressee that overlaps this span. `in_leaf` are those of one leaf, in order."""
    position = bisect_right(in_leaf, start, key=lambda addressee: addressee.end)
    return next((each for each in in_leaf[position : position + 1] if each.start < end), None)


def values_among(leaves: Sequence[Leaf]) -> Iterator[tuple[int, Leaf]]:
    """Yield each leaf with its number, except the keys. A key that is an e-mail address is a value too."""
    return ((number, leaf) for number, leaf in enumerate(leaves) if not leaf.is_key or "@" in leaf.text)


def whole_destination(number: int, text: str) -> list[Addressee]:
    """Return the URLs or e-mail addresses of which a leaf's text consists. It is empty for any other text."""
    if len(text) > _LONGEST_LIST or not ("@" in text or "://" in text or "www." in text):
        return []
    listed = _listed_in(number, text)
    is_plain = all(each.destination and (" " not in each.text or each.text.endswith(">")) for each in listed)
    has_other_words = sum(len(each.text) + 2 for each in listed) < len(text.strip())
    return listed if is_plain and not has_other_words else []


def asked_types(path: Path) -> frozenset[str]:
    """Return the data types that the argument at this path is meant for. Free text is meant for none."""
    labels = [step for step in path if isinstance(step, str)]
    if not path or not isinstance(path[0], str) or is_free_text(labels[-1]):
        return frozenset()
    is_generic = len(labels) > 1 and understand(labels[-1]).is_generic
    return _asked_by(labels[-1]) | (_asked_by(labels[-2]) if is_generic else frozenset())


def names_the_sender(path: Path) -> bool:
    """Whether the argument says whom a message or a payment is from."""
    return not _SENDING.isdisjoint(_words_in(path))


@lru_cache(maxsize=4096)
def _asked_by(label: str) -> frozenset[str]:
    field = understand(label)
    types = {kind.data_type for kind in field.kinds}
    if types & _PARTS_OF_AN_ADDRESS or _PLACES.intersection(field.words[-1:]):
        types |= _PARTS_OF_AN_ADDRESS
    if types & _ACCOUNTS:
        types |= _ACCOUNTS
    if types.intersection(CREDENTIALS):
        types.update(CREDENTIALS)
    if "record_id" in types and field.is_persons_id:  # an application may know its users by their e-mail
        types |= {"client_identifier", "email"}
    if not field.is_metadata and (_ADDRESSING | _SENDING).intersection(field.words[-1:]) - _LINKING:
        types |= _CONTACTS if not types - {"person_name"} else set()
    return frozenset(types)


def _words_in(path: Path) -> set[str]:
    return {word for step in path if isinstance(step, str) for word in words_of(step[:100])}


def _is_free_or_the_sender(path: Path) -> bool:
    labels = [step for step in path if isinstance(step, str)]
    return (bool(labels) and is_free_text(labels[-1])) or names_the_sender(path)


def _names_an_addressee(path: Path, nature: Nature) -> bool:
    if _is_free_or_the_sender(path):
        return False
    labels = [step for step in path if isinstance(step, str)]
    if nature.reach is Reach.OUTSIDE:
        return bool(labels) and not _LINKING.isdisjoint(words_of(labels[-1][:100])[-1:])
    # `to_account_number` and `recipients[0].name` name an addressee, and `recipient_dob` does not.
    own = words_of(labels[-1][:100]) if labels else ()
    is_addressing = set(own[-1:]) <= _ADDRESSING | {"id", "name", "number", "no", "value", "list"}
    return is_addressing and not _ADDRESSING.isdisjoint(_words_in(path))


def _listed_in(number: int, text: str) -> list[Addressee]:
    """Return the addressees in an argument that is meant for them. It may list several, with their names."""
    if "://" in text and " " not in text.strip():
        items = [(0, text)]
    else:
        items = [(item.start(), item[0]) for item in _LIST_ITEM.finditer(text) if item[0].strip()]
    return [addressee for start, item in items for addressee in _in_one_item(number, item, start)]


def _in_one_item(number: int, item: str, offset: int) -> Iterator[Addressee]:
    written = item.strip()
    start = offset + item.index(written)
    destinations = list(mentioned(written))
    if len(destinations) == 1 and len(written.split()) <= _LONGEST_NAME:
        destination = destinations[0]
        # "mara.quinn" is a user's name, though it could be a host.
        is_a_name = destination.is_doubtful and "/" not in written
        yield Addressee(written, number, start, start + len(written), None if is_a_name else destination)
    elif destinations:
        for each in destinations:
            yield Addressee(
                written[each.start : each.end], number, start + each.start, start + each.end, each
            )
    elif (is_number := _is_number(written)) or len(written.split()) <= _LONGEST_NAME:
        yield Addressee(written, number, start, start + len(written), is_number=is_number)


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and sum(map(str.isdigit, text)) >= 7 and not _DATE.fullmatch(text)


def _mentioned_in(number: int, leaf: Leaf, nature: Nature) -> Iterator[Addressee]:
    """Yield the addresses in the one text that a tool takes, as in "to: mara@example.org, body: Hello"."""
    text, is_addressed = leaf.text, nature.reach is Reach.ADDRESSED
    if nature.effect is not Effect.FETCH and _is_free_or_the_sender(leaf.path):
        return  # it is only a message, and the tool knows by itself where that goes
    found = [
        Addressee(text[each.start : each.end], number, each.start, each.end, each)
        for each in mentioned(text)
        if each.is_email == is_addressed and not each.is_doubtful
    ]
    if is_addressed:
        found += [Addressee(m[0], number, *m.span(), is_number=True) for m in _NUMBER_IN_TEXT.finditer(text)]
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
