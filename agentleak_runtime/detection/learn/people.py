"""Works out which of a source's records are about a person, from what their fields show."""

from collections import Counter

from agentleak_runtime.content.language.common_words import is_common
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.language.names import ROLE_MAILBOXES
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.fields import PEOPLE, THINGS, Field, understand
from agentleak_runtime.detection.normalize.folding import squashed
from agentleak_runtime.model.datatypes import CREDENTIALS

# A commit or an article is not about its author. A post or a form may be.
_OF_A_WORK = frozenset("sha hash commit branch title summary version license repository".split())
_BYSTANDERS = frozenset(
    "author committer maintainer contributor creator publisher editor artist assignee reviewer by".split()
)
_NAME = frozenset({"name"})
_LISTS_OF_DETAILS = _NAME | frozenset("address email phone number telecom identifier".split())
# Beside a name, one of these fields shows that it is a person's.
_TRAITS = frozenset(
    """gender sex age nationality citizenship marital pronoun hire hired occupation manager supervisor
    employer""".split()
)
_TYPES_OF_A_PERSON = frozenset({"salary", "loan_amount", "special_category", "criminal_record"})
_SOLD = frozenset({"sku", "price", "quantity", "qty", "stock"})
_OF_A_BUSINESS = frozenset(
    """rating star review cuisine amenity opening website domain industry founded revenue headquarter ticker
    vat category lat latitude isbn doi publish publisher""".split()
)
_PLACES = frozenset("station venue place shop branch hotel restaurant museum airport".split())
_SIGNS_OF_A_BUSINESS_NEEDED = 2
_LEGAL_FORM = lazy_regex(r"[ ,](?:Inc|Corp|Corporation|Ltd|Limited|LLC|LLP|PLC|plc|GmbH|AG|B\.?V|S\.A)\.?\Z")
_FULL_NAME = lazy_regex(r"[A-Z][\w'.-]*+(?:,? [A-Za-z][\w'.-]*+){1,3}")
_ABOUT_THE_BODY = frozenset({"health_condition", "medication", "special_category"})
# These are the person's wherever they stand in a result, as an account's balance does above its owners.
_MONEY = frozenset({"account_balance", "account_number", "loan_amount", "salary"})


class People:
    """Is shown every field of a source, and after `settle` says which records are a person's."""

    def __init__(self) -> None:
        self._personal: set[Path] = set()
        self._of_people: set[Path] = set()
        """The records that have a sure sign themselves."""
        self._works: set[Path] = set()
        self._with_contact_details: set[Path] = set()
        self._named: set[Path] = set()
        self._with_traits: set[Path] = set()
        self._for_sale: set[Path] = set()
        self._signs_of_a_business = Counter[Path]()
        self._has_an_account = False

    def note_sensitive(self, record: Path, field: Field, value: str, data_type: str) -> None:
        """Note a value that its field's name alone marks."""
        record = _record_of(record, field)
        if data_type in CREDENTIALS:  # a user has a password, and so has a service
            self._with_traits.add(record)
        elif data_type == "email":
            self._note_email(record, field, value)
        elif data_type in ("phone_number", "address") and PEOPLE.isdisjoint(field.english):
            self._with_contact_details.add(record)
        else:
            self._of_people.add(record)

    def note_other(self, record: Path, field: Field, value: str, data_type: str | None) -> None:
        """Note any other value. `data_type` is what it would be in a person's record."""
        if _OF_A_WORK.intersection(field.english):
            self._works.add(record)
        record = _record_of(record, field)
        if field.is_persons_id:
            self._of_people.add(record)
        elif "@" in value and shapes.email(value, exact=False):
            self._note_email(record, field, value)
        elif data_type in _TYPES_OF_A_PERSON or _TRAITS.intersection(field.english):
            self._with_traits.add(record)
        elif data_type == "person_name" or field.english == ("name",):
            if field.english[-1] == "name":
                self._note_name(record, value, is_its_own=field.is_generic)
        elif _SOLD.intersection(field.english):
            self._for_sale.add(record)
        elif _OF_A_BUSINESS.intersection(field.english):
            self._signs_of_a_business[record] += 1
        elif data_type == "internal_note":  # a lead has a rating and an industry too
            self._signs_of_a_business[record] -= _SIGNS_OF_A_BUSINESS_NEEDED
        elif data_type == "account_number":
            self._has_an_account = True

    def settle(self) -> bool:
        """Weigh the weaker signs. Return whether anything in the source is a person's."""
        for record in self._of_people:
            self._mark(record)
        for record in self._with_contact_details:
            if not self._is_a_business(record):
                self._mark(record)
        for record in (self._named & self._with_traits) - self._for_sale:
            if not self._is_a_business(record) and not _is_under(THINGS | _BYSTANDERS, record):
                self._mark(record)
        return bool(self._personal) or self._has_an_account

    def covers(self, record: Path, field: Field) -> bool:
        """Whether the field stands in or under a person's record."""
        record = _record_of(record, field)
        return any(record[:depth] in self._personal for depth in range(len(record), -1, -1))

    def owns(self, record: Path, field: Field, parent: Field, data_type: str) -> bool:
        """Whether a field such as `condition`, `name` or `balance` is a person's, and not an item's."""
        is_under_things = not THINGS.isdisjoint(parent.english) and record not in self._of_people
        is_a_thing = record in self._for_sale or is_under_things
        if data_type == "person_name" and field.is_generic and not _is_under(_NAME, record):
            return not is_a_thing and record in self._personal
        if not self.covers(record, field):
            return data_type in _MONEY and not is_a_thing and not self._is_a_business(record)
        return not (is_a_thing and data_type in _ABOUT_THE_BODY)

    def _note_email(self, record: Path, field: Field, address: str) -> None:
        is_a_role = squashed(address.partition("@")[0]) in ROLE_MAILBOXES
        if not is_a_role or not PEOPLE.isdisjoint(set(field.english) - {"contact"}):
            self._of_people.add(record)
        elif ROLE_MAILBOXES.isdisjoint(field.english):  # a sole trader's `email` may be info@
            self._with_contact_details.add(record)
            self._signs_of_a_business[record] += 1

    def _note_name(self, record: Path, name: str, *, is_its_own: bool) -> None:
        if _LEGAL_FORM.search(name[-16:]):
            self._signs_of_a_business[record] += _SIGNS_OF_A_BUSINESS_NEEDED
        elif _FULL_NAME.fullmatch(name) and not all(map(is_everyday, name.lower().split())):
            self._named.add(record)
            if is_its_own and _is_plainly_a_persons(name):
                self._signs_of_a_business[record] -= _SIGNS_OF_A_BUSINESS_NEEDED
                self._with_traits.add(record)

    def _is_a_business(self, record: Path) -> bool:
        """An address may be a record of its own, inside the business's."""
        if record and isinstance(record[-1], str) and _is_under(PEOPLE, record):
            return False
        if _is_under(_PLACES, record):
            return True
        signs = self._signs_of_a_business[record]
        if record and isinstance(record[-1], str):
            signs += self._signs_of_a_business[record[:-1]]
        return signs >= _SIGNS_OF_A_BUSINESS_NEEDED

    def _mark(self, record: Path) -> None:
        """Mark a record, and those that it is part of. The marking stops at a list of records."""
        self._personal.add(record)
        while record and _is_a_part(record):
            if record[:-1] in self._works and _is_under(_BYSTANDERS, record):
                break
            record = record[:-1]
            self._personal.add(record)


def _is_plainly_a_persons(name: str) -> bool:
    """Whether it is a usual given name and a word that is nothing else, unlike "Victoria Station"."""
    given, *rest = name.lower().split()
    return given in GIVEN_NAMES and len(rest) == 1 and not (is_everyday(rest[0]) or is_common(rest[0]))


def _record_of(record: Path, field: Field) -> Path:
    """`author_name` and `author_email` make a record of their own."""
    if _BYSTANDERS.isdisjoint(field.english):
        return record
    return (*record, next(word for word in field.english if word in _BYSTANDERS))


def _is_a_part(record: Path) -> bool:
    """Whether the record belongs to the one around it, as an address or one of several phones does."""
    if isinstance(record[-1], str):
        return True
    return len(record) > 1 and _is_under(_LISTS_OF_DETAILS, record[:-1]) and isinstance(record[-2], str)


def _is_under(words: frozenset[str], record: Path) -> bool:
    """Whether the nearest name in the record's path ends with one of these words."""
    name = next((step for step in reversed(record) if isinstance(step, str)), "")
    return not words.isdisjoint(understand(name).english[-1:])
