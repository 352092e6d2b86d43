"""Says what an argument of a tool call is for, from its name."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from agentleak_guards.labels import labels_in, own_words, path_words
from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection import is_free_text, understand
from agentleak_runtime.model.datatypes import CREDENTIALS

ACCOUNTS = frozenset({"iban", "account_number"})
SENDERS = frozenset("from sender source payer debtor".split())
RECIPIENTS = frozenset("to recipient receiver addressee payee beneficiary creditor".split())

_ADDRESSING = RECIPIENTS | frozenset(
    """cc bcc participant attendee invitee guest member collaborator destination target email mail phone
    mobile tel msisdn iban account routing sort bic swift wallet channel chat user username contact address
    url webhook""".split()
)
_AFTER_AN_ADDRESSEE = frozenset("id name number no code value list".split())
_LINKING = frozenset("url uri link href endpoint host hostname domain site website webhook address".split())
_PLACES = frozenset("location destination origin pickup dropoff venue".split())
_PARTS_OF_AN_ADDRESS = frozenset({"address", "postcode", "city"})
_CONTACTS = frozenset({"email", "phone_number", "person_name"})


def values_among(leaves: Sequence[Leaf]) -> Iterator[tuple[int, Leaf]]:
    """Yield each leaf with its number, except the keys. A key that is an e-mail address is a value too."""
    return ((number, leaf) for number, leaf in enumerate(leaves) if not leaf.is_key or "@" in leaf.text)


def takes_free_text(path: Path) -> bool:
    labels = labels_in(path)
    return bool(labels) and is_free_text(labels[-1])


def names_the_sender(path: Path) -> bool:
    """Whether the argument says whom a message or a payment is from."""
    return not SENDERS.isdisjoint(path_words(path))


def names_an_addressee(path: Path) -> bool:
    """`to_account_number` and `recipients[0].name` do, and `recipient_dob` does not."""
    if takes_free_text(path) or names_the_sender(path):
        return False
    ends_well = set(own_words(path)[-1:]) <= _ADDRESSING | _AFTER_AN_ADDRESSEE
    return ends_well and not _ADDRESSING.isdisjoint(path_words(path))


def names_a_link(path: Path) -> bool:
    return not _LINKING.isdisjoint(own_words(path)[-1:])


def asked_types(path: Path) -> frozenset[str]:
    """Return the data types that the argument at this path is meant for. Free text is meant for none."""
    if not path or not isinstance(path[0], str) or takes_free_text(path):
        return frozenset()
    labels = labels_in(path)
    is_generic = len(labels) > 1 and understand(labels[-1]).is_generic
    return _asked_by(labels[-1]) | (_asked_by(labels[-2]) if is_generic else frozenset())


@lru_cache(maxsize=4096)
def _asked_by(label: str) -> frozenset[str]:
    field = understand(label)
    types = {kind.data_type for kind in field.kinds}
    if types & _PARTS_OF_AN_ADDRESS or _PLACES.intersection(field.words[-1:]):
        types |= _PARTS_OF_AN_ADDRESS
    if types & ACCOUNTS:
        types |= ACCOUNTS
    if types.intersection(CREDENTIALS):
        types.update(CREDENTIALS)
    if "record_id" in types and field.is_persons_id:  # an application may know its users by their e-mail
        types |= {"client_identifier", "email"}
    names_a_party = (_ADDRESSING | SENDERS).intersection(field.words[-1:]) - _LINKING
    if names_a_party and not field.is_metadata and types <= {"person_name"}:
        types |= _CONTACTS
    return frozenset(types)
