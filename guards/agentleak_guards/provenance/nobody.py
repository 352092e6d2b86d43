"""Says whether a value that a model wrote first is about nobody, as in a general answer or in a test."""

from collections.abc import Iterable, Sequence
from functools import partial

from agentleak_guards.labels import label_words, own_words
from agentleak_guards.provenance.public import is_public
from agentleak_guards.provenance.records import SUBJECTS, is_about_a_person, names_a_subject
from agentleak_guards.provenance.results import Results
from agentleak_runtime.content.language.common_words import is_common
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.language.medical import is_a_condition, is_a_drug
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Source, Value, Voice, fold, is_everyday, understand
from agentleak_runtime.model.datatypes import CREDENTIALS
from agentleak_runtime.model.events import DISCLOSURES, Channel, Event

GENERAL_TYPES = frozenset({"health_condition", "medication", "sick_leave", "salary", "income"})
"""A value of these types is private only if it is somebody's."""
EXAMPLE_TYPES = frozenset({"email", "phone_number", "credit_card"})

_CALLS = (Voice.CALL, Voice.REFUSED_CALL)
_OF_NO_PERSON = frozenset({*CREDENTIALS, "date", "amount"})
_CAPITALISED = lazy_regex(r"\b([A-Z][A-Za-z]{1,30}+)(?=(?:[.,]? ([A-Z][A-Za-z]{1,30}+))?)")
_TITLES = frozenset("mr mrs ms miss mx dr herr frau mme".split())
# RFC 2606 reserves these domains, and the North American plan keeps 555-0100 to 555-0199 for fiction.
_RESERVED_DOMAIN = lazy_regex(r"(?i)[@.](?:example(?:\.(?:com|net|org))?|test|invalid)\Z")
_FICTIONAL_PHONE = lazy_regex(r"(?:1?\d{3})?55501\d\d")
_TEST_CARDS = frozenset(
    """4242424242424242 4111111111111111 4012888888881881 4000056655665556 4000000000000002 4000002500003155
    5555555555554444 5105105105105100 5200828282828210 2223003122003222 378282246310005 371449635398431
    6011111111111117 6011000990139424 3056930009020004 3566002020360505""".split()
)
_SOURCE_FILE = lazy_regex(
    r"\.(?:py|[cm]?[jt]sx?|vue|svelte|java|kt|scala|go|rs|rb|php|cs|c|h|cc|cpp|swift|dart|exs?)\Z"
)
_PATHS = frozenset("path file filename filepath".split())


def is_made_up(value: Value, results: Results) -> bool:
    """Whether a model wrote the value first, and nobody but the public web has given it since."""
    if value.origin.channel not in DISCLOSURES or value.by_policy or results.sources.has_lost_some:
        return False
    givers = (passage.source for passage in results.index.holding(value.text))
    return all(each.voice in _CALLS or results.is_public(each) for each in givers)


def is_an_example_in_code(value: Value, event: Event, leaves: Sequence[Leaf]) -> bool:
    """Whether it is a value that is set aside for examples, and the crossing writes a file of source code."""
    if event.channel is Channel.GENERATED_FILE:
        paths = [event.path or ""]
    else:
        named = (leaf for leaf in leaves if len(leaf.path) == 1 and not leaf.is_key)
        paths = [leaf.text for leaf in named if _PATHS.intersection(own_words(leaf.path)[-1:])]
    return _is_an_example(value) and bool(paths) and all(map(_SOURCE_FILE.search, paths))


def content_shows_a_person(values: Iterable[Value], leaves: Sequence[Leaf], results: Results) -> bool:
    """Whether anything in a crossing could say whom it is about."""
    labels = {step for leaf in leaves for step in leaf.path if isinstance(step, str)}
    return (
        any(_tells_of_a_person(value, results) for value in values)
        or any(understand(label).is_persons_id or _is_a_subject(label) for label in labels)
        or any(_has_a_name(leaf.text) for leaf in leaves)
    )


def session_shows_a_person(values: Iterable[Value], results: Results) -> bool:
    """Whether the session has learned or read anything about a person, or anything that it cannot see."""
    return any(_tells_of_a_person(value, results) for value in values if not _is_an_example(value)) or any(
        results.index.remembered((_shows_a_person, source), partial(_shows_a_person, source, results))
        for source in results.sources.kept
    )


def _is_an_example(value: Value) -> bool:
    if value.origin.channel not in (Channel.TOOL_CALL, Channel.GENERATED_FILE):
        return False
    if value.data_type == "email":
        return bool(_RESERVED_DOMAIN.search(value.text))
    digits = "".join(filter(str.isdigit, value.text))
    if value.data_type == "phone_number":
        return bool(_FICTIONAL_PHONE.fullmatch(digits))
    return value.data_type == "credit_card" and digits in _TEST_CARDS


def _tells_of_a_person(value: Value, results: Results) -> bool:
    if value.public or value.data_type in _OF_NO_PERSON:
        return False
    if value.data_type in GENERAL_TYPES and value.origin.channel in DISCLOSURES:
        return False
    return value.declared or not is_public(value, results)


def _shows_a_person(source: Source, results: Results) -> bool:
    if source.voice is Voice.UNREAD or (source.is_result and results.reaches.is_private(source.name)):
        return True
    if source.voice in _CALLS or results.is_public(source):
        return False
    if source.is_result:
        passages = results.index.passages[source]
        is_named_for_one = not SUBJECTS.isdisjoint(label_words(source.name))
        if is_named_for_one or names_a_subject(passages) or is_about_a_person(passages):
            return True
    return any(map(_has_a_name, source.texts))


def _is_a_subject(label: str) -> bool:
    words = set(label_words(label))
    return bool(words & SUBJECTS) and words <= SUBJECTS | {"id", "name", "number"}


def _has_a_name(text: str) -> bool:
    """Whether it has a given name, a title before a name, or two rare words with capitals."""
    for first, second in _CAPITALISED.findall(fold(text)):
        first, second = first.lower(), second.lower()
        if first in GIVEN_NAMES and (second or not is_everyday(first)):
            return True
        if second and (first in _TITLES or (_is_rare(first) and _is_rare(second))):
            return True
    return False


def _is_rare(word: str) -> bool:
    return not (is_everyday(word) or is_common(word) or is_a_condition(word) or is_a_drug(word))
