"""Says which values in a tool call name its parties: whom it goes to, and whom it is from."""

from collections.abc import Sequence
from functools import cached_property

from agentleak_guards.labels import label_words, own_words
from agentleak_guards.reach.addressees import Addressee, addressee_at
from agentleak_guards.reach.arguments import ACCOUNTS, asked_types, names_the_sender
from agentleak_guards.reach.inference import Effect, Nature
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, in_words
from agentleak_runtime.model.tools import Reach

AMOUNTS = frozenset("amount sum total price".split())
_PAYING = frozenset("pay payment money fund refund payout transfer transaction wire remit reimburse".split())
_IN_A_MAILBOX = frozenset({"email", "person_name", "record_id", "client_identifier"})
_IN_ANY_OTHER = _IN_A_MAILBOX | {"phone_number", "address", "postcode", "city", "personal_detail"}
_TAKING_ANY_URL = frozenset("http request requests webhook upload url".split())


class Parties:
    """The parties of one call."""

    def __init__(
        self, tool: str, leaves: Sequence[Leaf], nature: Nature, addressees: list[Addressee]
    ) -> None:
        self.tool_words = frozenset(label_words(tool))
        self.leaves, self.nature, self.addressees = leaves, nature, addressees
        self._by_leaf: dict[int, list[Addressee]] = {}
        for addressee in addressees:
            if not addressee.is_a_guess:
                self._by_leaf.setdefault(addressee.leaf, []).append(addressee)

    @cached_property
    def is_a_payment(self) -> bool:
        has_an_amount = any(AMOUNTS.intersection(own_words(leaf.path)) for leaf in self.leaves)
        return self.nature.reach is Reach.ADDRESSED and (has_an_amount or bool(self.tool_words & _PAYING))

    def addressee_at(self, hit: Hit) -> Addressee | None:
        """Return the addressee in whose text the hit stands, as its address or as data written into that."""
        return addressee_at(hit.start, hit.end, self._by_leaf.get(hit.leaf, []))

    def url_opened_at(self, hit: Hit) -> Addressee | None:
        """Return the URL in which the hit stands, if the tool contacts that URL and does not publish it."""
        addressee = self.addressee_at(hit)
        only_contacts = self.nature.effect in (Effect.FETCH, Effect.EXECUTE, Effect.SEND)
        is_opened = only_contacts or bool(self.tool_words & _TAKING_ANY_URL)
        return addressee if addressee and addressee.is_a_url and is_opened else None

    def names_a_party(self, hit: Hit) -> bool:
        """Whether the hit is an addressee's address or name, or all of the sender's."""
        leaf, data_type = self.leaves[hit.leaf], hit.value.data_type
        if self.nature.reach is not Reach.ADDRESSED or hit.spelling not in ("plain", "pseudonym"):
            return False
        if data_type not in _IN_ANY_OTHER and not (data_type in ACCOUNTS and self.is_a_payment):
            return False
        if (addressee := self.addressee_at(hit)) is None:
            return names_the_sender(leaf.path) and _is_all_of(leaf, hit)
        if addressee.destination:
            return addressee.destination.is_email and data_type in _IN_A_MAILBOX
        asked = asked_types(leaf.path)
        if asked and "person_name" not in asked:  # `iban` takes one kind of address, and `to` takes any
            return data_type in asked
        return data_type not in ACCOUNTS or bool(addressee.number)


def _is_all_of(leaf: Leaf, hit: Hit) -> bool:
    """Whether nothing stands beside the hit, or only a name as in `Mara <mara@example.org>`."""
    return leaf.text[hit.end :] == ">" or not in_words(leaf.text[: hit.start] + leaf.text[hit.end :]).strip()
