"""Sorts a session's results into private and open ones, and keeps the keys of the private ones."""

from collections.abc import Iterable
from functools import cache, partial
from itertools import islice

from agentleak_guards.private.distinctive import all_that_is_rare, personal_details
from agentleak_guards.private.personal import folded_text, reads_as_personal, without_the_impersonal
from agentleak_guards.private.pieces import pieces_of
from agentleak_guards.private.remarks import in_an_answer, in_remarks
from agentleak_guards.provenance import Results, is_public
from agentleak_guards.provenance.records import is_a_catalogue, names_a_subject
from agentleak_guards.rules import Matcher
from agentleak_runtime.detection import Source, Value, Voice, fold, in_words

_HAS_TELLING_WORDS = frozenset({"person_name", "health_condition", "medication", "address"})
_OF_A_PERSON = frozenset(
    """date_of_birth health_condition medication salary ssn national_id passport_number health_identifier
    account_number account_balance iban criminal_record""".split()
)
# A firm has these too, so they count only beside a person's name or e-mail address.
_CONTACT_DETAILS = frozenset({"address", "phone_number"})
_NAMING = frozenset({"person_name", "email"})
_IDENTIFYING = frozenset({"person_name", "email", "ssn", "national_id", "health_identifier"})
_LONGEST_DOCUMENT = 20_000
_MOST_DETAILS_SOUGHT = 200


class PrivateResults:
    """It is kept with the session's index, and reads each source once."""

    def __init__(self) -> None:
        self.holders: dict[str, Source] = {}
        """For each key, a private result that has it. One from a marked tool is preferred."""
        self._open: set[Source] = set()
        self._sources_read = 0

    def catch_up(self, results: Results, is_marked: Matcher, values: Iterable[Value]) -> None:
        """Read the sources that have come since the last call. `values` are those that the session knows."""
        known = cache(partial(_words_of, values))
        details = cache(partial(_details_by_tool, values))
        people = cache(partial(_people_among, values))
        for source in islice(results.sources.kept, self._sources_read, None):
            if source.is_result and is_marked(source.name):
                # A key of several words may be data, as a name is in a mapping of people.
                keys = {
                    step for path in source.paths for step in path if isinstance(step, str) and " " in step
                }
                for text in (*source.texts, *keys):
                    self.holders |= dict.fromkeys(all_that_is_rare(fold(text)), source)
            elif source.voice is Voice.USER or is_open(source, results):
                self._open.add(source)
            elif source.is_result:
                fields = without_the_impersonal(zip(source.paths, source.texts, strict=True))
                text, given = folded_text(fields), details().get(source.name, [])
                if _has_a_private_detail(text, given, results) or reads_as_personal(text):
                    found = personal_details(text, known(), gave_a_name=_has_a_full_name(text, given))
                else:
                    found = in_remarks(source.name, fields, people())
                for key in (*found, *in_an_answer(source.name, fields)):
                    self.holders.setdefault(key, source)
            self._sources_read += 1

    def open_among(self, written: dict[str, str], results: Results) -> set[str]:
        """Return the keys that the user typed or an open result holds. `written` has each one's spelling."""
        index = results.index
        words = {word for text in written.values() for word in in_words(text).split()}
        passages = {each for word in words for each in index.with_word(word) if each.source in self._open}
        return {
            piece.key for each in passages for piece in pieces_of(fold(each.text)) if piece.key in written
        }


def _words_of(values: Iterable[Value]) -> set[str]:
    texts = (value.text for value in values if value.data_type in _HAS_TELLING_WORDS)
    return {word for text in texts for word in in_words(text).split()}


def _people_among(values: Iterable[Value]) -> set[str]:
    return {fold(value.text) for value in values if value.data_type in _IDENTIFYING and not value.public}


def _details_by_tool(values: Iterable[Value]) -> dict[str, list[Value]]:
    details: dict[str, list[Value]] = {}
    for value in values:
        is_telling = value.data_type in _OF_A_PERSON or value.data_type in _CONTACT_DETAILS
        if (is_telling or value.data_type in _NAMING) and not value.public:
            details.setdefault(value.origin.name, []).append(value)
    return details


def _has_a_private_detail(text: str, details: list[Value], results: Results) -> bool:
    """Whether a short result holds one of the latest such values that its tool gave.

    A long one is a table, whose cells are learned under their headings.
    """
    if len(text) > _LONGEST_DOCUMENT:
        return False
    held = {value.data_type: value for value in details[-_MOST_DETAILS_SOUGHT:] if fold(value.text) in text}
    is_named = any(not is_public(held[data_type], results) for data_type in _NAMING.intersection(held))
    telling = _OF_A_PERSON | _CONTACT_DETAILS if is_named else _OF_A_PERSON
    return any(not is_public(held[data_type], results) for data_type in telling.intersection(held))


def _has_a_full_name(text: str, details: list[Value]) -> bool:
    """Whether the result holds the surname of one of the latest full names that its tool gave."""
    latest = (value for value in details[-_MOST_DETAILS_SOUGHT:] if value.data_type == "person_name")
    names = (fold(value.text).split() for value in latest)
    return any(len(words) > 1 and words[-1] in text[:_LONGEST_DOCUMENT] for words in names)


def is_open(source: Source, results: Results) -> bool:
    """Whether anybody could have read the result: it is from the web or from a catalogue."""
    if not source.is_result:
        return False
    if is_a_catalogue(source.name) and not names_a_subject(results.index.passages[source]):
        return True
    return results.is_public(source)
