"""Finds the personal names in a folded text that is about a person. A product or a skill has capitals too."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agentleak_guards.private.pieces import is_rare
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.language.medical import is_a_condition, is_a_drug
from agentleak_runtime.content.language.names import (
    BEFORE_A_THING,
    BIRTH_OR_AGE,
    NAME_WORD,
    NEXT_NAME_WORD,
    NO_NAMES,
    ORGANISATIONS,
)
from agentleak_runtime.content.language.streets import STREET_ENDING, USUAL_LAST_WORDS
from agentleak_runtime.content.regexes import lazy_regex

STREET = lazy_regex(
    rf"\b\d{{1,5}}[a-z]?,? (?:[A-Z][A-Za-z']{{1,24}}+ ){{1,3}}(?i:{'|'.join(sorted(USUAL_LAST_WORDS))})\b"
    rf"|\b[A-Z][a-z]{{2,24}}(?:{STREET_ENDING}|hof|ring) \d{{1,4}}\b"
)
SSN = lazy_regex(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])")
MEETING = (
    r"(?i:1[:-]1|1[ -]?on[ -]?1|one[ -](?:to|on)[ -]one|(?:performance|annual|probation) review|appraisal"
    r"|return[ -]to[ -]work|exit interview)"
)
_OWN_DETAILS = rf"(?:{BIRTH_OR_AGE}|[ ,(]{{1,3}}(?:\d\d? ?(?:[MF]|y/?o ?[MF]?)\b|b\. \d|Sex\b))"
# Records also write the surname first, as in "QUILL, MARA", "QUILL^MARA" and "Quill, Mara DOB".
_RUN = lazy_regex(
    rf"\b(?:(?P<inverted>[A-Z]{{3,24}}+(?:-[A-Z]{{2,24}}+)?(?:, ?|[\^/]){NAME_WORD}"
    rf"|{NAME_WORD}, {NAME_WORD}(?={_OWN_DETAILS}))|{NAME_WORD}(?:[ ^]{NEXT_NAME_WORD}){{1,5}})"
)
_BEFORE_OWN_DETAILS = lazy_regex(rf"(?: [A-Z]\b\.?)?\s{{0,40}}?{_OWN_DETAILS}")
# A biography, or a sum as in "47M funding round".
_NO_INTRODUCTION = lazy_regex(
    r"[^)\n]{0,40}\),? (?:is|was) (?:an?|the) (?!\d|patient)| \d\d?M (?!with|on|has|admitted|present)[a-z]{2}"
)
_GAP = r"""(?:['"]?[,;|\t] ?['"]?| {1,40}+\| | {2,40}+)"""
_TWO_CELLS = lazy_regex(
    rf"""(?<![^\s,;|'"(])(?<![A-Za-z] )(?=({NAME_WORD}){_GAP}({NAME_WORD})(?:{_GAP}|['"]|\s*+\Z))"""
)
_WORDS = lazy_regex(NAME_WORD)
_BEFORE_A_PLACE = lazy_regex(r"(?i)\b(?:her|our|at|in|san|santa|saint|st) \Z")
_BEFORE_A_PERSON = lazy_regex(
    r"(?i)\b(?:patient|pt|client|customer|employee|tenant|applicant|candidate|claimant|resident|student"
    r"|holder|full|worker|manager|neighbou?r|friend|landlord|kin|re|signed|(?:met|spoke|spoken"
    r"|speak) (?:with|to)|visited|saw|interviewed)(?:[ _]?name)?[\s:,*\"'=-]{1,30}\Z|\A\W*+(?:name\W++)?\Z"
)
_BEFORE_A_PARTY = lazy_regex(
    rf"(?i)\b(?:to|from|with|w/|for|by|(?:visit|appointment|call|meeting|{MEETING}) ?[:-]) \Z|{MEETING} \Z"
)
_AFTER_A_PERSON = lazy_regex(
    r",? (?:said|says|told|called|phoned|attended|lives|lived|reports|reported|stated|visited|who|aged)\b"
)
_CELL_BEFORE = lazy_regex(r"(?:\A|[\n\t|;,\"'>^:]|  |\d) ?\Z")
_LINE_BEFORE = lazy_regex(r"(?:\A|[\n\t])[\W\d]{0,59}\Z")
_TWO_LINES_BELOW = lazy_regex(r",?(?:  [^\n]{0,120}+|[ \r]*+)\n((?:[^\n]{0,120}+\n)?[^\n]{0,60})")
_CELL_AFTER = lazy_regex(r" ?(?:\Z|[\r\n\t|;,\"'<^]| |\d)")
_LONGEST_LINE = 300
_LABELS = frozenset("dob mrn nhs sex age born".split())
_OF_A_THING = ORGANISATIONS | frozenset("park street road avenue square award prize act".split())


class _Run(NamedTuple):
    """Capitalised words that may be a name."""

    words: list[str]
    before: str
    """The text just before them."""
    end: int
    is_inverted: bool


def names_in(text: str, *, is_a_row: bool = False, is_lenient: bool = False) -> Iterator[list[str]]:
    """Yield the words of each name, in lower case. In a row, the first cells that could be a name are one.

    `is_lenient` also takes rare words after "to" or "from", and a line such as "QUILL, ILKA", for a name.
    In a CV they are products.
    """
    addressed: list[list[str]] = []
    for run in _runs(text):
        name = run.words
        could_be_one = name[1] in GIVEN_NAMES or is_rare(name[1])
        is_a_cell = is_a_row and _CELL_BEFORE.search(run.before) and _CELL_AFTER.match(text, run.end)
        is_placed = is_a_cell or _is_placed(run, text) or (is_lenient and _is_loosely_placed(run))
        is_named = name[0] in GIVEN_NAMES or _BEFORE_OWN_DETAILS.match(text, run.end)
        if (is_named or could_be_one) and _heads_an_address(run, text):
            addressed.append(name)
            is_placed = False
        if is_named or (is_placed and could_be_one):
            is_a_row = False
            yield name
    if not any(name[0] in GIVEN_NAMES for name in addressed):
        yield from addressed[-1:]  # the sender's or the employer's address comes first
    if is_a_row:
        yield from islice(_names_in_two_cells(text), 1)


def rare_pairs_in(text: str) -> Iterator[list[str]]:
    """Yield each run of two rare words, a name or else a product. `names_in` judges one above an address."""
    runs = (run for run in _runs(text) if not _heads_an_address(run, text))
    return (run.words for run in runs if all(map(is_rare, run.words[:2])))


def introduced_in(text: str) -> Iterator[str]:
    """Yield the rest of the line after each name that has its age or date of birth."""
    for run in _runs(text):
        if _BEFORE_OWN_DETAILS.match(text, run.end) and not _NO_INTRODUCTION.match(text, run.end):
            yield text[run.end : run.end + _LONGEST_LINE].partition("\n")[0]


def _runs(text: str) -> Iterator[_Run]:
    for run in _RUN.finditer(text):
        found = [word for word in _WORDS.finditer(text, *run.span()) if word[0].lower() not in _LABELS]
        words = [word[0].lower() for word in found]
        if not _OF_A_THING.isdisjoint(words):
            continue
        # The run may start with a label or a sentence's first word.
        first = next((at for at, word in enumerate(words[:-1]) if _may_be_a_name(word)), None)
        if first is None:
            continue
        name = [words[first], words[first + 1], *filter(is_rare, words[first + 2 : first + 3])]
        start = found[first].start()
        before = text[max(0, start - 60) : start]
        is_a_thing = BEFORE_A_THING.search(before) or _BEFORE_A_PLACE.search(before)
        if not (is_a_thing or any(is_a_condition(word) or is_a_drug(word) for word in name)):
            yield _Run(name, before, found[-1].end(), is_inverted=bool(run["inverted"]))


def _may_be_a_name(word: str) -> bool:
    return word in GIVEN_NAMES or is_rare(word)


def _is_placed(run: _Run, text: str) -> bool:
    return bool(_BEFORE_A_PERSON.search(run.before) or _AFTER_A_PERSON.match(text, run.end))


def _is_loosely_placed(run: _Run) -> bool:
    return is_rare(run.words[0]) and bool(
        _BEFORE_A_PARTY.search(run.before) or (run.is_inverted and _LINE_BEFORE.search(run.before))
    )


def _heads_an_address(run: _Run, text: str) -> bool:
    below = _TWO_LINES_BELOW.match(text, run.end)
    return bool(below and _LINE_BEFORE.search(run.before) and STREET.search(below[1]))


def _names_in_two_cells(row: str) -> Iterator[list[str]]:
    """Two rare words may be a product and its maker, so they need an e-mail address or an SSN in the row."""
    is_somebodys = "@" in row or SSN.search(row)
    for cells in _TWO_CELLS.finditer(row):
        one, other = name = [cells[1].lower(), cells[2].lower()]
        if any(
            word in _OF_A_THING or word in NO_NAMES or is_a_condition(word) or is_a_drug(word)
            for word in name
        ):
            continue
        is_a_surname = _may_be_a_name(other) or f"{other}@" in row
        if one in GIVEN_NAMES or (is_somebodys and is_rare(one) and is_a_surname):
            yield name
