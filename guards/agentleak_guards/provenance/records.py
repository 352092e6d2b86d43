"""Says whether a record is about a person or about a business, from the names of its fields."""

import re
from collections.abc import Iterable, Sequence

from agentleak_guards.labels import label_words, path_words
from agentleak_runtime.detection import Passage, cells, understand

SUBJECTS = frozenset(
    """patient customer client employee candidate applicant student member user person people borrower tenant
    guest passenger traveler traveller holder cardholder policyholder insured claimant subscriber requester
    profile contact lead staff""".split()
)
"""Words for the person whom a record is about."""
_NAMED_SUBJECTS = SUBJECTS - {"contact", "person", "people"}  # a book or a film has its people too
BUSINESSES = frozenset(
    """hotel hostel restaurant cafe bar shop store branch office clinic hospital pharmacy venue museum theatre
    theater cinema gym garage dealer dealership rental airport station airline flight company business
    organization organisation vendor supplier merchant warehouse school library attraction place""".split()
)

_CATALOGUES = frozenset(
    """product catalog catalogue book film movie album paper publication repo repository openlibrary pubmed
    arxiv crossref""".split()
)

# After the word for a business, these still leave a tool's name about that business: `get_hotels_address`.
_ABOUT_IT = frozenset(
    """get address location phone number contact info information detail data list search lookup finder by in
    near nearby for name id city hour price rating review and result item""".split()
)
_ONLY_A_BUSINESS_HAS = frozenset("rating star cuisine amenity opening hour".split())
_ONLY_A_PERSON_HAS = frozenset(
    """ssn sin national_insurance_number national_id passport_number drivers_license health_identifier
    credit_card credit_score password""".split()
)
_OF_THE_BODY = frozenset({"date_of_birth", "health_condition", "medication"})
_DETAILS = _OF_THE_BODY | {"salary", "income", "address", "email", "phone_number", "iban", "account_number"}
_A_PERSONS_LABEL = re.compile(
    r"(?i)\b(?:(?:patient|customer|employee|applicant|member)(?: name| id| number)|patient|ssn|mrn|dob)"
    r"[\"'*]*\s{0,3}(?:[:=|]|</)"
)
_LONGEST_PAGE_READ = 50_000


def describes_a_business(names: Sequence[str], fields: list[Passage], kinds: frozenset[str]) -> bool:
    """Whether a record is about one of these kinds of thing. `names` are its tool's, and those above it."""
    if is_about_a_person(fields) or any(
        SUBJECTS.intersection(label_words(name)) - {"contact"} for name in names
    ):
        return False
    labels = {label_words(field.label) for field in fields}
    # The `name` in a flight or a rental is as likely to be the customer's.
    sure = kinds - {"flight", "rental"} if ("name",) in labels else kinds
    if any(_is_named_after(label_words(name), sure) for name in names):
        return True
    if kinds is BUSINESSES and _has_the_fields_of_a_business(labels):
        return True
    if ("name",) in labels:  # it may be a guest's
        return False
    return any((kind, "name") in labels or (kind, "title") in labels for kind in kinds - {"company", "job"})


def is_a_catalogue(tool: str) -> bool:
    """Whether a tool lists things that anybody can look up, such as products or books."""
    words = label_words(tool)
    return _is_named_after(words, _CATALOGUES) and (SUBJECTS | {"address", "phone"}).isdisjoint(words)


def names_a_subject(passages: Iterable[Passage]) -> bool:
    """Whether a field is named after the person whom a record is about, as `borrower` or `customer_id` is."""
    return any(_NAMED_SUBJECTS.intersection(path_words(passage.path)) for passage in passages)


def is_about_a_person(fields: Iterable[Passage]) -> bool:
    """Whether one of these fields can only be a person's."""
    for passage in fields:
        field = understand(passage.label)
        types = {kind.data_type for kind in field.kinds if not field.is_generic}
        if field.is_persons_id or types & (_ONLY_A_PERSON_HAS | _OF_THE_BODY | {"person_name"}):
            return True
    return False


def holds_a_persons_record(passages: list[Passage]) -> bool:
    """Whether a result from the web holds a person's record, as an API's or a portal's may.

    An article may have a line such as "Diagnosis:" too, so one label does not prove it.
    """
    in_fields: set[str] = set()
    in_prose: set[str] = set()
    is_a_business = False
    for passage in passages:
        field = understand(passage.label)
        if (
            field.is_persons_id
            or SUBJECTS.intersection(path_words(passage.path)) - {"contact"}
            or _A_PERSONS_LABEL.search(passage.text)
        ):
            return True
        is_a_business |= not _ONLY_A_BUSINESS_HAS.isdisjoint(field.english)
        if passage.is_field:
            in_fields.update(kind.data_type for kind in field.kinds)
        else:
            in_prose.update(_types_labelled_in(passage.text))
    details = (in_fields | in_prose) & _DETAILS
    has_a_name_and_a_detail = "person_name" in in_fields and bool(in_fields & _DETAILS) and not is_a_business
    is_medical = bool(details & _OF_THE_BODY) and len(details - {"medication"}) > 1
    return bool(in_fields & _ONLY_A_PERSON_HAS) or has_a_name_and_a_detail or is_medical


def _has_the_fields_of_a_business(labels: set[tuple[str, ...]]) -> bool:
    """A rating beside an e-mail address or a comment may be that of a customer's review."""
    words = {word for label in labels for word in label}
    signs = words & _ONLY_A_BUSINESS_HAS
    if ("name",) in labels and "category" in words and not words.isdisjoint({"lat", "latitude"}):
        return True  # a place on a map
    return bool(signs - {"rating", "star"}) or (bool(signs) and words.isdisjoint({"email", "comment"}))


def _is_named_after(words: tuple[str, ...], kinds: frozenset[str]) -> bool:
    """`find_hotels` is, and `get_hotel_booking` is not."""
    last = max((position for position, word in enumerate(words) if word in kinds), default=None)
    return last is not None and (_ABOUT_IT | kinds).issuperset(words[last + 1 :])


def _types_labelled_in(text: str) -> set[str]:
    labels = {str(cell.path[-1]) for cell in cells.pairs(text[:_LONGEST_PAGE_READ])}
    return {kind.data_type for label in labels for kind in understand(label).kinds}
