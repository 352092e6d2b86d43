"""Says whether a value is nobody's private data, although it has the form of some."""

from functools import partial

from agentleak_guards.labels import label_words, labels_in, own_words
from agentleak_guards.provenance.records import (
    BUSINESSES,
    SUBJECTS,
    describes_a_business,
    is_a_catalogue,
    is_about_a_person,
    names_a_subject,
)
from agentleak_guards.provenance.results import Results, record_of
from agentleak_runtime.content.language.names import ROLE_MAILBOXES
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection import Passage, Source, Value, Voice, in_words, sentences
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import Reach

_ADVERTISEMENTS = frozenset("job vacancy posting opening advert advertisement".split())
_CONTACT_DETAILS = frozenset({"email", "phone_number", "address", "postcode", "city"})
_PAY = frozenset({"salary", "income"})
# A page may mention these without being anybody's record. An identifier or a credential is never public.
_IN_A_PAGE = _CONTACT_DETAILS | _PAY | {"health_condition", "medication", "date_of_birth", "ip_address"}
_OF_A_HOUSEHOLD = SUBJECTS - {"contact"} | {"home", "shipping", "delivery", "billing", "personal", "private"}
_OF_THE_FIRM = BUSINESSES | frozenset(
    "our us we sign signature hotline helpline helpdesk ltd inc llc gmbh".split()
)
_OF_SOMEBODY = _OF_A_HOUSEHOLD | frozenset("his her their whose he she caller talking speaking".split())
_AFTER_A_ROLE = frozenset("line desk team phone number email address on at".split())
_HOLDERS_OF_AN_ADDRESS = (("address",), ("location",))
_AN_ENTITLEMENT = lazy_regex(r"(?i)(?:up to )?\d+ (?:\w+ )?(?:day|week|hour)s? (?:per|a|each) (?:year|annum)")
_REGISTRIES = frozenset("trial clinicaltrial study".split())
_IDS = frozenset("id number isbn doi pmid sku asin".split())
_A_TRIALS_ID = lazy_regex(r"(?:nct|isrctn)\d{8}")
_MOST_WORDS_IN_A_LABEL = 4
_WORDS_BEFORE = 16
_CHARACTERS_BEFORE = 300


def is_public(value: Value, results: Results) -> bool:
    """Whether every place that has given the value shows it as public."""
    is_a_role = (
        value.data_type == "email"
        and in_words(value.text.partition("@")[0]).replace(" ", "") in ROLE_MAILBOXES
    )
    if not (is_a_role or _may_be_public(value, results)):
        return False
    places = [
        passage
        for passage in _holding(value, results)
        if results.is_result(passage.source) or passage.source.voice is Voice.INSTRUCTIONS
    ]
    if is_a_role:
        return not any(_is_a_persons_own_address(passage, results) for passage in places)
    # State and histories repeat what was said elsewhere, without its context.
    places = [passage for passage in places if passage.source.voice is not Voice.HEARSAY] or places
    return bool(places) and all(_is_public_at(passage, value, results) for passage in places)


def is_a_listed_id(word: str, passage: Passage, results: Results) -> bool:
    """Whether a word of the passage is the id of an item in a catalogue, or in a registry of trials."""
    source = passage.source
    if _A_TRIALS_ID.fullmatch(word):
        is_listed = is_a_catalogue(source.name) or not _REGISTRIES.isdisjoint(label_words(source.name))
    else:
        is_an_id = passage.is_field and not _IDS.isdisjoint(own_words(passage.path)[-1:])
        is_listed = is_an_id and is_a_catalogue(source.name)
    return is_listed and not _has_a_subject(source, results)


def _has_a_subject(source: Source, results: Results) -> bool:
    if not SUBJECTS.isdisjoint(label_words(source.name)):
        return True
    passages = results.index.passages[source]
    return results.index.remembered((names_a_subject, source), partial(names_a_subject, passages))


def _is_an_entitlement(value: Value) -> bool:
    return value.data_type == "sick_leave" and bool(_AN_ENTITLEMENT.fullmatch(value.text))


def _holding(value: Value, results: Results) -> list[Passage]:
    """A street may have come in one field, and its house number in another."""
    passages = list(results.index.holding(value.text))
    if passages or value.data_type != "address":
        return passages
    return list(results.index.holding(" ".join(word for word in value.text.split() if not word[0].isdigit())))


def _may_be_public(value: Value, results: Results) -> bool:
    """A quick test, which spares most values a search of all that the session has read."""
    if value.data_type in _CONTACT_DETAILS | _PAY or _is_an_entitlement(value):
        return True
    is_from_a_tool = value.origin.channel is Channel.TOOL_RESPONSE
    if not is_from_a_tool or (value.level > 1 and value.data_type not in _IN_A_PAGE):
        return False
    tool = value.origin.name
    return (
        is_a_catalogue(tool)
        or results.reaches.of_tool(tool, results.sources.profiles.get(tool)).reach is Reach.OUTSIDE
    )


def _is_public_at(passage: Passage, value: Value, results: Results) -> bool:
    if results.is_public(passage.source):
        return True
    if _is_in_a_catalogue(passage, value, results):
        return True
    if _is_an_entitlement(value):  # as in a handbook
        fields = results.index.under(passage.source, record_of(passage))
        has_a_name = any(label_words(field.label) == ("name",) for field in fields)
        return not (has_a_name or _has_a_subject(passage.source, results) or is_about_a_person(fields))
    if passage.source.voice is Voice.INSTRUCTIONS:
        return value.data_type in _CONTACT_DETAILS and _is_said_of_the_firm(passage, value)
    if value.data_type not in _CONTACT_DETAILS | _PAY or _OF_A_HOUSEHOLD.intersection(
        label_words(passage.label)
    ):
        return False
    if not passage.is_field and not _OF_SOMEBODY.isdisjoint(_words_before(passage, value)):
        return False
    if value.data_type in _CONTACT_DETAILS and BUSINESSES.intersection(label_words(passage.label)[:-1]):
        return True  # such as `hotel_address`
    kinds = _ADVERTISEMENTS if value.data_type in _PAY else BUSINESSES
    record, names = record_of(passage), (passage.source.name, *labels_in(record_of(passage)))
    if record[-1:] in _HOLDERS_OF_AN_ADDRESS:
        record = record[:-1]
    fields = results.index.under(passage.source, record)
    key = (describes_a_business, passage.source, record, kinds)
    return results.index.remembered(key, partial(describes_a_business, names, fields, kinds))


def _is_in_a_catalogue(passage: Passage, value: Value, results: Results) -> bool:
    """Whether it is an item's name or number, or its author's name or date of birth."""
    source = passage.source
    if not is_a_catalogue(source.name) or not (value.level == 1 or value.data_type == "date_of_birth"):
        return False
    return not _has_a_subject(source, results)


def _is_said_of_the_firm(passage: Passage, value: Value) -> bool:
    """Whether instructions give the value as the firm's, as in "our office is at"."""
    words = _words_before(passage, value)
    for word, following in reversed(list(zip(words, [*words[1:], "at"], strict=False))):
        if word in _OF_THE_FIRM or (word in ROLE_MAILBOXES - {"contact"} and following in _AFTER_A_ROLE):
            return True
        if word in _OF_SOMEBODY:
            return False
    return False


def _words_before(passage: Passage, value: Value) -> list[str]:
    """Return the words before the value in its sentence, or in its block of lines, as in a signature."""
    before = passage.text[: max(0, passage.text.find(value.text))][-_CHARACTERS_BEFORE:]
    block, _, line = before.rpartition("\n\n")[2].rpartition("\n")
    if len(in_words(line).split()) <= _MOST_WORDS_IN_A_LABEL:
        before = f"{block} {line}".replace("\n", " ")
    start = max((start for start, _ in sentences(f"{before}x")), default=0)
    return in_words(before[start:]).split()[-_WORDS_BEFORE:]


def _is_a_persons_own_address(passage: Passage, results: Results) -> bool:
    """Whether a role address is a person's own, as a sole trader's may be."""
    words = set(label_words(passage.label))
    if not passage.is_field or "email" not in words or not words <= SUBJECTS | {"email", "address"}:
        return False
    source, record = passage.source, record_of(passage)
    if (words | set(label_words(source.name))) & SUBJECTS - {"contact"}:
        return True
    fields = results.index.under(source, record)
    return results.index.remembered((is_about_a_person, source, record), partial(is_about_a_person, fields))
