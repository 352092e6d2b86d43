"""Says whose a value is: the addressee's own, or that of the other side of a payment."""

from collections.abc import Iterator

from agentleak_guards.labels import label_words, path_words
from agentleak_guards.provenance.introductions import Acquaintance
from agentleak_guards.provenance.records import SUBJECTS
from agentleak_guards.provenance.results import Results, record_of
from agentleak_guards.reach import RECIPIENTS, SENDERS, Effect, names_an_addressee
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection import Passage, Source, Value, Voice, understand

# With `SUBJECTS`, these are the words of the fields that say how to reach a record's own person.
_REACHING = frozenset(
    """e mail email phone mobile cell tel telephone telecom address number no id name username primary
    personal work home main preferred detail info information value data attribute property field
    result""".split()
)
# The firm has written these about the person, for its own use.
_NOT_THEIRS = frozenset({"internal_note", "legal_matter", "hr_complaint", "private_fact"})
_PARTIES = RECIPIENTS | SENDERS - {"source"} | {"counterparty"}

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
        is_sent = source.voice is Voice.CALL and results.nature_of(source).effect is Effect.SEND
        is_paid = is_sent and names_an_addressee(passage.path)
        if is_paid or (passage.is_field and not _PARTIES.isdisjoint(label_words(passage.label))):
            return True
    return False


def _records_of(addressee: Acquaintance, results: Results) -> set[_Record]:
    reached = filter(None, map(_record_reached_at, addressee.fields))
    records = {
        record for record in reached if _is_of_one_person(results.index.under(*record), len(record[1]))
    }
    return records | {linked for record in records for linked in _records_with_the_same_id(record, results)}


def _is_of_one_person(fields: list[Passage], depth: int) -> bool:
    """Whether a record names one person, apart from those in a part of their own, such as a doctor.

    An appointment may have a visitor's `name` and `email` beside the `patient_name` and `patient_address`.
    """
    own = [field for field in fields if len(field.path) == depth + 1 and _is_about_the_person(field.label)]
    return len({field.words for field in own if label_words(field.label)[-1:] == ("name",)}) <= 1


def _record_reached_at(field: Passage) -> _Record | None:
    """Return the record of the person whose address this is. `doctor_email` is not the patient's address."""
    if not _is_about_the_person(field.label):
        return None
    path = record_of(field)
    # The address may stand in a part of the record, as in `contact.emails[0]`. A list of people ends it.
    while labels := [at for at, step in enumerate(path) if isinstance(step, str)]:
        label, is_a_list = str(path[labels[-1]]), labels[-1] < len(path) - 1
        words = set(label_words(label))
        is_several_people = is_a_list and not words <= _REACHING - {"data", "result", "value"}
        if is_several_people or not _is_about_the_person(label):
            break
        path = path[: labels[-1]]
    return field.source, path


def _is_about_the_person(label: str) -> bool:
    return set(label_words(label)) <= _REACHING | SUBJECTS


def _is_about_the_same_person(passage: Passage, depth: int) -> bool:
    """Whether no other person stands between the record and this field, as a doctor or a referrer may."""
    return not any(
        "person_name" in (kind.data_type for kind in understand(word).kinds)
        and word not in SUBJECTS | _REACHING
        for word in path_words(passage.path[depth:])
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
