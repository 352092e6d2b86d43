"""Says whether a value is nobody's private data, although it has the form of some."""

from agentleak_guards.provenance.results import SUBJECTS, Results, labels_of, record_of
from agentleak_runtime.detection import Passage, Value, Voice, in_words, understand, words_of
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import Reach

_ROLES = frozenset(
    """info information contact hello enquiries inquiries office team support help helpdesk service care sales
    orders returns refunds billing accounts invoices payments finance bookings reservations reception
    frontdesk appointments referrals admin postmaster webmaster abuse security privacy legal compliance press
    media marketing jobs careers hr recruiting feedback noreply donotreply notifications alerts newsletter
    customerservice customersupport customercare""".split()
)
_BUSINESSES = frozenset(
    """hotel restaurant cafe shop store branch office clinic hospital pharmacy venue museum airport station
    airline company business organization organisation vendor supplier merchant warehouse school library
    attraction place""".split()
)
_ADVERTISEMENTS = frozenset("job vacancy posting listing opening advert advertisement".split())
_SPEAKING_OF_THE_FIRM = (
    _BUSINESSES | _ROLES - {"contact", "information", "info"} | {"our", "us", "we", "hotline"}
)
_CONTACT_DETAILS = frozenset({"email", "phone_number", "address", "postcode", "city"})
_PAY = frozenset({"salary", "income"})
# A page may mention these without being anybody's record. An identifier or a credential is never public.
_IN_A_PAGE = _CONTACT_DETAILS | _PAY | {"health_condition", "medication", "date_of_birth", "ip_address"}
_OF_A_PERSON = frozenset({"person_name", "date_of_birth", "ssn", "health_condition", "medication"})
_WORDS_BEFORE = 12


def is_public(value: Value, results: Results) -> bool:
    """Whether every place that has given the value shows it as public."""
    is_a_role = value.data_type == "email" and _is_a_role_address(value.text)
    if not (is_a_role or _may_be_public(value, results)):
        return False
    places = [
        passage
        for passage in results.index.holding(value.text)
        if results.is_result(passage.source) or passage.source.voice is Voice.INSTRUCTIONS
    ]
    if is_a_role:
        return not any(
            passage.is_field and _is_in_a_persons_own_field(passage, results) for passage in places
        )
    # State and histories repeat what was said elsewhere, without its context.
    places = [passage for passage in places if passage.source.voice is not Voice.HEARSAY] or places
    return bool(places) and all(_is_public_at(passage, value, results) for passage in places)


def _is_a_role_address(address: str) -> bool:
    return in_words(address.partition("@")[0]).replace(" ", "") in _ROLES


def _may_be_public(value: Value, results: Results) -> bool:
    """A quick test, which spares most values a search of all that the session has read."""
    if value.data_type in _CONTACT_DETAILS | _PAY:
        return True
    is_from_a_tool = value.origin.channel is Channel.TOOL_RESPONSE
    if not is_from_a_tool or (value.level > 1 and value.data_type not in _IN_A_PAGE):
        return False
    tool = value.origin.name
    return results.reaches.of_tool(tool, results.sources.profiles.get(tool)).reach is Reach.OUTSIDE


def _is_public_at(passage: Passage, value: Value, results: Results) -> bool:
    source = passage.source
    if results.is_public(source):
        return True
    if source.voice is Voice.INSTRUCTIONS:
        return value.data_type in _CONTACT_DETAILS and _is_said_of_the_firm(passage, value)
    if value.data_type not in _CONTACT_DETAILS | _PAY:
        return False
    kinds = _ADVERTISEMENTS if value.data_type in _PAY else _BUSINESSES
    own_words = set(words_of(passage.label[:100]))
    if own_words & kinds and not own_words & SUBJECTS and value.data_type not in _PAY:  # `hotel_address`
        return True
    record = results.index.under(source, record_of(passage))
    words = {word for name in (source.name, *labels_of(passage)) for word in words_of(name[:100])}
    words |= {each.label.lower() for each in record if record_of(each) == record_of(passage)} - {"company"}
    return (
        bool(words & kinds) and not words & SUBJECTS - {"contact"} and not any(map(_is_of_a_person, record))
    )


def _is_said_of_the_firm(passage: Passage, value: Value) -> bool:
    """Whether instructions give the value as the firm's, as in "our office is at"."""
    line = next(
        (line for line in map(in_words, passage.text.splitlines()) if in_words(value.text) in line), ""
    )
    for word in reversed(line.partition(in_words(value.text))[0].split()[-_WORDS_BEFORE:]):
        if word in _SPEAKING_OF_THE_FIRM:
            return True
        if word in SUBJECTS - {"contact"} or word in ("his", "her", "their", "home"):
            return False
    return False


def _is_of_a_person(passage: Passage) -> bool:
    field = understand(passage.label)
    types = {kind.data_type for kind in field.kinds if field.words != ("name",)}
    return field.is_persons_id or bool(types & _OF_A_PERSON)


def _is_in_a_persons_own_field(passage: Passage, results: Results) -> bool:
    """Whether a role address is a person's own, as a sole trader's may be."""
    if (
        words_of(passage.label[:100])[-1:] not in (("email",), ("mail",))
        or len(words_of(passage.label[:100])) > 1
    ):
        return False
    record = results.index.under(passage.source, record_of(passage))
    return any(map(_is_of_a_person, record)) or not SUBJECTS.isdisjoint(words_of(passage.source.name[:100]))
