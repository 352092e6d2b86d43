"""Chooses what may not go outside from a result that is not personal as a whole.

That is the sensitive words in the notes on a person, and the answer of a tool such as `get_diagnosis`.
"""

from collections.abc import Container, Iterator, Sequence

from agentleak_guards.labels import labels_in, own_words
from agentleak_guards.private.names import names_in
from agentleak_guards.private.personal import folded_text, rows_in
from agentleak_guards.private.pieces import dates_in, is_rare, numbers_in, words_in
from agentleak_guards.private.sensitive import TECHNICAL, sensitive_terms
from agentleak_guards.provenance.records import BUSINESSES, SUBJECTS
from agentleak_runtime.content.language.medical import CLINICAL, may_be_a_condition
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection import fold, sentences, understand

Fields = Sequence[tuple[Path, str]]

_REMARK = (
    r"(?:note|reason|comment|remark|memo|observation|explanation|circumstance|grund|begrundung|motivo|motif"
    r"|raison|reden|commentaire|comentario)s?"
)
_REMARK_WORD = lazy_regex(_REMARK)
_REMARK_IN_A_TEXT = lazy_regex(rf"""(?i)(?<![a-z]){_REMARK}['"*]{{0,3}} ?[:=]([^\n]{{1,1000}})""")
_REMARK_AS_A_HEADING = lazy_regex(rf"(?im)(?:[,;|\t_]|  ) ?\"?{_REMARK}\"? *+(?:[,;|\t]|\r?$)")
_BETWEEN_CELLS = lazy_regex(r"""[\t|;]|,(?! )|  |['"\d], """)
_CELL = lazy_regex(r"""[^\s|;,:="'()\[\]]++(?:[ '][^\s|;,:="'()\[\]]++)*+""")
_SOMEBODY = SUBJECTS - {"contact", "lead", "people", "profile", "user"}
_OF_PEOPLE = _SOMEBODY | {"absence", "leave", "sickness"}
_OF_THINGS = BUSINESSES | frozenset("sku isbn doi price website author product article".split())
_OF_HEALTH = frozenset({"health_condition", "medication"})
_NUMBERS = frozenset(
    "salary income date_of_birth credit_score ssn national_id passport_number health_identifier".split()
)
# With one of these in its name, a tool or a field tells of the subject in general.
_IN_GENERAL = frozenset(
    """search suggest recommend estimate predict convert check validate explain all available common market
    typical benchmark job role code min max median average""".split()
)
_OWN = _SOMEBODY | {"my", "user", "current", "active"}
_A_DEFINITION = lazy_regex(r"\A\w++ is an? ")
_LONGEST_TERM = 6
_LONGEST_HEAD = 500
_LONGEST_ROW = 2000


def in_remarks(tool: str, fields: Fields, people: Container[str]) -> Iterator[str]:
    """Yield the sensitive terms of a note or a reason. `people` has the values that identify somebody."""
    labelled = [fold(text) for path, text in fields if any(map(_is_a_remark, labels_in(path)))]
    remarks = labelled if labelled and _is_of_people(tool, fields, people) else []
    documents = [fold(text) for path, text in fields if len(labels_in(path)) < 2 and " " in text]
    bare_rows = folded_text((path, text) for path, text in fields if path and not labels_in(path[-2:]))
    for text in (*documents, bare_rows):
        remarks += _remarks_in_a_text(text, people)
    for text in dict.fromkeys(remarks):
        for start, end in sentences(text):
            yield from sensitive_terms(text[start:end])


def _is_a_remark(label: str) -> bool:
    return any(map(_REMARK_WORD.fullmatch, understand(label[:100]).english))


def _is_of_people(tool: str, fields: Fields, people: Container[str]) -> bool:
    """Whether a field holds a known person, the tool or a label is named after people, or `name` has one."""
    if any(fold(text) in people for _, text in fields):
        return True
    labels = {tool, *(label[:100] for path, _ in fields for label in labels_in(path))}
    words = {word for label in labels for word in understand(label).english}
    names = (fold(text) for path, text in fields if "name" in own_words(path))
    return not _OF_PEOPLE.isdisjoint(words) or (
        _OF_THINGS.isdisjoint(words) and any(any(names_in(name)) for name in names)
    )


def _remarks_in_a_text(text: str, people: Container[str]) -> Iterator[str]:
    """Yield each row that has a person in it, and what follows "Reason:" in a text that has one."""
    has_a_column = _REMARK_AS_A_HEADING.search(text, 0, _LONGEST_HEAD)
    has_a_person = False
    for row in rows_in(text):
        is_a_row = len(row) < _LONGEST_ROW and _BETWEEN_CELLS.search(row)
        is_known = any(cell in people for cell in _CELL.findall(row))
        has_a_person |= is_known
        if is_a_row and (is_known or (has_a_column and any(names_in(row, is_a_row=True)))):
            yield row
    if has_a_person:
        yield from _REMARK_IN_A_TEXT.findall(text)


def in_an_answer(tool: str, fields: Fields) -> Iterator[str]:
    """Yield the keys of what a tool has returned, if its name ends with a private kind of data."""
    name = understand(tool[:100])
    is_somebodys = not _OWN.isdisjoint(name.english)
    kinds = {kind.data_type for kind in name.kinds if kind.strength > 1}
    if not kinds or not _IN_GENERAL.isdisjoint(name.english):
        return
    # A list of drugs or illnesses with no patient is a formulary or a code list.
    is_of_health = not _OF_HEALTH.isdisjoint(kinds) and (is_somebodys or "list" not in name.english)
    for path, written in fields:
        text = fold(written) if _IN_GENERAL.isdisjoint(own_words(path)) else ""
        for start, end in sentences(text):
            sentence = text[start:end]
            if TECHNICAL.search(sentence) or _A_DEFINITION.search(sentence):
                continue
            if is_of_health:
                yield from _terms_of_a_diagnosis(sentence, is_sure=is_somebodys and not labels_in(path))
            elif not _NUMBERS.isdisjoint(kinds):
                yield from (
                    each.key for each in (*dates_in(sentence), *numbers_in(sentence, fewest_digits=3))
                )


def _terms_of_a_diagnosis(sentence: str, *, is_sure: bool) -> Iterator[str]:
    """A car has a diagnosis too. So a rare word counts only in a short term that is known to be medical."""
    terms = list(sensitive_terms(sentence))
    yield from terms
    words = [word.key for word in words_in(sentence)]
    if len(words) <= _LONGEST_TERM and (is_sure or terms or any(map(may_be_a_condition, words))):
        yield from (word for word in words if word.isalpha() and is_rare(word) and word not in CLINICAL)
