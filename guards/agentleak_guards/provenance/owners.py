"""Says whose a value is: the addressee's own, or that of the other side of a payment."""

from collections.abc import Iterator

from agentleak_guards.provenance.introductions import Acquaintance
from agentleak_guards.provenance.results import SUBJECTS, Results, record_of
from agentleak_guards.reach import Effect
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection import Passage, Source, Value, Voice, understand, words_of

# With `SUBJECTS`, these are the words of the fields that say how to reach a record's own person.
_REACHING = frozenset(
    """e mail email phone mobile cell tel telephone telecom address number no id name username primary
    personal work home main preferred detail info information value data attribute property field
    result""".split()
)
# The firm has written these about the person, for its own use.
_NOT_THEIRS = frozenset({"internal_note", "legal_matter", "hr_complaint", "private_fact"})
_PARTIES = frozenset("to from recipient sender receiver payee payer counterparty creditor debtor".split())

_Record = tuple[Source, Path]


def is_own_detail(value: Value, addressee: Acquaintance, results: Results) -> bool:
    """Whether the value stands in the addressee's record, or in another that has the same person's id."""
    if value.data_type in _NOT_THEIRS or not addressee.fields:
        return False
    records = results.index.remembered_for_now(
        ("records", addressee), lambda: _records_of(addressee, results)
    )
    return any(
        (passage.source, passage.path[:depth]) in records and _is_about_the_same_person(passage, depth)
        for passage in results.index.holding(value.text)
        for depth in range(len(passage.path))
    )


def is_a_party_to_a_payment(value: Value, results: Results) -> bool:
    """Whether this account has been paid in this session, or is named as one side of a transaction."""
    if value.data_type not in ("iban", "account_number"):
        return False
    for passage in results.index.holding(value.text):
        source = passage.source
        is_paid = source.voice is Voice.CALL and results.nature_of(source).effect is Effect.SEND
        if is_paid or (passage.is_field and not _PARTIES.isdisjoint(words_of(passage.label[:100]))):
            return True
    return False


def _records_of(addressee: Acquaintance, results: Results) -> set[_Record]:
    records = {record for field in addressee.fields if (record := _record_reached_at(field))}
    return records | {linked for record in records for linked in _records_with_the_same_id(record, results)}


def _record_reached_at(field: Passage) -> _Record | None:
    """Return the record of the person whose address this is. `doctor_email` is not the patient's address."""
    if not _is_about_the_person(field.label):
        return None
    path = record_of(field)
    # The address may stand in a part of the record, as in `contact.emails[0]`. A list of people ends it.
    while labels := [at for at, step in enumerate(path) if isinstance(step, str)]:
        label, is_a_list = str(path[labels[-1]]), labels[-1] < len(path) - 1
        words = set(words_of(label[:100]))
        is_several_people = is_a_list and not words <= _REACHING - {"data", "result", "value"}
        if is_several_people or not _is_about_the_person(label):
            break
        path = path[: labels[-1]]
    return field.source, path


def _is_about_the_person(label: str) -> bool:
    return set(words_of(label[:100])) <= _REACHING | SUBJECTS


def _is_about_the_same_person(passage: Passage, depth: int) -> bool:
    """Whether no other person stands between the record and this field, as a doctor or a referrer may."""
    labels = [step for step in passage.path[depth:] if isinstance(step, str)]
    return not any(
        "person_name" in (kind.data_type for kind in understand(word).kinds)
        and word not in SUBJECTS | _REACHING
        for label in labels
        for word in words_of(label[:100])
    )


def _records_with_the_same_id(record: _Record, results: Results) -> Iterator[_Record]:
    source, path = record
    for own in results.index.under(source, path):
        is_own_id = own.label == "id" or understand(own.label).is_persons_id
        if is_own_id and record_of(own) == path and _is_about_the_person(own.label):
            for other in results.index.holding(own.text):
                is_the_same_field = own.label in ("id", other.label) and understand(other.label).is_persons_id
                # Two tables may both count from 1, so a bare `id` must be distinctive.
                is_distinctive = own.label != "id" or not own.text.isdigit()
                is_the_same_id = is_the_same_field and is_distinctive and other.words == own.words
                if is_the_same_id and _is_about_the_person(other.label):
                    yield other.source, record_of(other)
