"""Says whether a result is evidently about a person, although no label may mark its values."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby, islice

from agentleak_guards.labels import own_words, path_words
from agentleak_guards.private.names import MEETING, SSN, STREET, introduced_in, names_in
from agentleak_guards.private.pieces import dates_in, is_rare, numbers_in, words_in
from agentleak_guards.private.sensitive import sensitive_terms
from agentleak_runtime.content.language.genres import is_a_cv, is_impersonal
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.language.medical import is_a_condition, is_a_drug
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection import Sieve, fold

_SUBJECT = (
    "patient|customer|client|employee|candidate|applicant|tenant|claimant|student|borrower|policyholder"
)
# Each item is one sign of a kind of document. It is in RE2's syntax, and matches whole words in any case.
_SIGNS = {
    "clinical": (
        r"patient(?:in|e)?|pa[cz]iente|pt",
        r"dob|mrn|nhs n(?:o|umber)|sex:? [mf]|\d\d?[ -]?(?:years?[ -]old|y/?o)[mf]?",
        r"f/u|s/p|h/o|r/o|a/p|nkda|[dhrt]x|meds|pmhx",
        r"specimen|accession|reference (?:range|interval)|ref range|ordering (?:provider|physician)",
        r"chief complaint|hpi|pmh|c/o|anamnese|presents|presented|complains of|denies",
        r"discharged?|admitted|admission|referral|follow-up|on examination|vitals|bp \d+",
        r"diagnos[ei]s|diagnose[dn]|diagnostico?|diagnosi|impression|befund",
        r"medications?|allergies|\d+ ?(?:mg|mcg)",
    ),
    "payslip": (
        r"pay ?(?:slip|stub)|earnings statement|\w*(?:lohn|gehalts)abrechnung|bulletin de (?:paie|salaire)"
        r"|nomina|holerite|busta paga|loonstrook",
        r"net pay|take[ -]home|nett?o|net a payer|liquido",
        r"gross (?:pay|earnings)|basic pay|brut(?:t?o)?",
        r"tax code|ytd|deductions|steuerklasse",
    ),
    "statement": (
        r"(?:bank|account) statement|statement of account|kontoauszug|releve de compte",
        r"(?:opening|closing) balance|balance brought forward",
        r"sort code|account (?:holder|no|number)",
    ),
    "letter": (
        r"dear|sehr geehrte\w?|liebe\w?|chere?|estimad[oa]|prezad[oa]|gentile|geachte|to whom it may concern",
        r"sincerely|faithfully|regards|best wishes|gru(?:ss|ssen|sse)|cordialement|salutations|atentamente"
        r"|atenciosamente|saluti|groet",
    ),
    "case note": (
        r"case ?(?:notes?|worker|manager|file)|social worker|key ?worker|probation officer|(?:session"
        r"|progress) notes?",
        r"home visit|safeguarding|care plan|arrears|eviction|custody|grievance|disciplinary|counsell?ing",
        r"(?:client|tenant|resident|employee|claimant|s?he) (?:reports|reported|states|stated|said"
        r"|disclosed|attended)",
        r"s?he (?:is|was|has|had|lives)",
    ),
    "record": (rf"(?:{_SUBJECT})(?:[ _]?(?:name|id|no|number))?[\"'*]*\s?[:=]\s*\w*|date of birth|dob",),
    "cv": (
        r"curriculum|resume|lebenslauf|education|skills|experien\w+|esperienz\w|\w*erfahrung|werkervaring",
    ),
}
_KINDS = {rf"(?i)\b(?:{sign})\b": kind for kind, signs in _SIGNS.items() for sign in signs}
_CAPITALS = r"[A-Z][A-Za-z]+(?:['\"]?[,;|\t] ?['\"]?|[ ^/]| +\| |  +)[A-Z]"
_AN_INDIVIDUAL = lazy_regex(r"\b(?:(?:Mrs?|Ms|Miss|Frau|Herr|Mme|Sra?)\.? [A-Z]|Dear [A-Z]\w++,)")
_A_PATIENT = lazy_regex(
    r"(?i)\b(?:s?he|pt|dob|mrn|\d\d?[ -]?(?:years?[ -]old|y/?o)|patient[ _]?(?:id)?:|sex:? [mf])"
    r"|\b\d\d ?(?-i:[MF])\b"
)
_TITLE_OF_A_MEETING = lazy_regex(
    rf"(?m)^[\W\d]{{0,16}}?(?:(?:[A-Za-z]{{1,9}}:? ){{0,2}}{MEETING}(?i: notes?| meeting| interview)?"
    rf"(?:(?P<with> with | w/ ?)|[ :,-]{{1,3}})(?P<after>[A-Z][^\n]{{1,60}})"
    rf"|(?P<before>[A-Z][a-z]++ [A-Z][\w'-]++)[ :,/-]{{1,3}}{MEETING})"
)
_END_OF_A_ROW = lazy_regex(r"\n|[)\]], ?[(\[]")
_SEPARATOR = lazy_regex(r"[\t|;,^]|  ")
_OF_A_THING = frozenset(
    """product sku model error exception stack stacktrace traceback skill isbn version created updated
    modified""".split()
)
_LAST_YEAR_OF_BIRTH = "2010"
_SHORTEST_DOCUMENT = 60
_LONGEST_READ = 20_000
_LONGEST_HEAD = 200
_LONGEST_LABEL = 100
_MOST_ROWS = 20
_LONGEST_ROW = 1000


@cache
def _sieve() -> Sieve:
    return Sieve({pattern: pattern for pattern in (*_KINDS, _CAPITALS, MEETING)})


def folded_text(fields: Iterable[tuple[Path, str]]) -> str:
    """Return a result as one text, with a line for each record, and without the fields about products."""
    return "\n".join(
        "\t".join(_labelled(path, text) for path, text in record)
        for _, record in groupby(fields, key=lambda field: field[0][:-1])
    )


def without_the_impersonal(fields: Iterable[tuple[Path, str]]) -> list[tuple[Path, str]]:
    """Leave out code, logs and what was written for the public."""
    return [
        (path, text) for path, text in fields if len(text) < _SHORTEST_DOCUMENT or not is_impersonal(text)
    ]


def reads_as_personal(text: str) -> bool:
    """Whether the text is a kind of document about one person, or has a row of somebody's details."""
    present = _sieve().sift(text.encode())
    signs = Counter(_KINDS[pattern] for pattern in present if pattern in _KINDS)
    start = text[:_LONGEST_READ]
    if signs["clinical"] and _A_PATIENT.search(start) and signs["clinical"] + _has_a_medical_word(start) > 2:
        return True
    is_a_document = (
        signs["record"] or (signs["cv"] and is_a_cv(start)) or any(count > 1 for count in signs.values())
    )
    if is_a_document and (_AN_INDIVIDUAL.search(start) or any(names_in(start))):
        return True
    if MEETING in present and _is_a_note_of_a_meeting(start):
        return True
    if _CAPITALS not in present:
        return False
    return any(map(is_a_persons_row, islice(rows_in(start), _MOST_ROWS))) or any(
        any(sensitive_terms(rest)) for rest in islice(introduced_in(start), _MOST_ROWS)
    )


def _is_a_note_of_a_meeting(text: str) -> bool:
    """Whether one of the first lines is a title such as "1:1 with Ilka" or "Ilka Brandvold - appraisal"."""
    for title in _TITLE_OF_A_MEETING.finditer(text, 0, _LONGEST_HEAD):
        name = title["after"] or title["before"]
        first = words_in(name)[0].key
        if any(names_in(name)) or (title["with"] and (first in GIVEN_NAMES or is_rare(first))):
            return True
    return False


def rows_in(text: str) -> list[str]:
    """Split a text into lines, and a printed list of tuples or lists into its items."""
    return _END_OF_A_ROW.split(text)


def is_a_persons_row(line: str) -> bool:
    """Whether cells hold a name with a date of birth, an SSN, a street or an illness, and one more detail."""
    if (
        len(line) > _LONGEST_ROW
        or len(_SEPARATOR.findall(line)) < 2
        or not any(names_in(line, is_a_row=True))
    ):
        return False
    days = [day.key for day in dates_in(line)]
    is_born = any(day < _LAST_YEAR_OF_BIRTH for day in days)
    telling = is_born + bool(SSN.search(line)) + bool(STREET.search(line)) + _has_a_medical_word(line)
    has_more = "@" in line or any(numbers_in(line, fewest_digits=6)) or (bool(days) and not is_born)
    return telling > 0 and telling + has_more > 1


def _has_a_medical_word(text: str) -> bool:
    return any(is_a_condition(word) or is_a_drug(word) for word in {word.key for word in words_in(text)})


def _labelled(path: Path, text: str) -> str:
    label = _label_for(tuple(step[:_LONGEST_LABEL] for step in path if isinstance(step, str)))
    return "" if label is None else label + fold(text)


@lru_cache(maxsize=1024)
def _label_for(names: tuple[str, ...]) -> str | None:
    """Return what to write before a field's value, or None if the field is about a thing."""
    words, all_words = own_words(names), path_words(names)
    is_an_items_name = "item" in all_words and words in (("name",), ("title",), ("item",), ("item", "name"))
    if is_an_items_name or not _OF_A_THING.isdisjoint(all_words):
        return None
    if words == ("name",):  # whose name it is
        words = own_words(names[:-1]) + words
    return f"{' '.join(words)}: " if words else ""
