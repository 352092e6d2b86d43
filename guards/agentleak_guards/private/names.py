"""Finds the personal names in a folded text that is about a person. A product or a skill has capitals too."""

from collections.abc import Iterator

from agentleak_guards.private.pieces import is_rare
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.language.medical import is_a_condition, is_a_drug
from agentleak_runtime.content.language.names import BEFORE_A_THING, NAME_WORD, NEXT_NAME_WORD, ORGANISATIONS
from agentleak_runtime.content.regexes import lazy_regex

# Records also write the surname first, as in "QUILL, MARA" and "QUILL^MARA".
_RUN = lazy_regex(rf"\b(?:[A-Z]{{3,24}}+(?:, ?|[\^/]){NAME_WORD}|{NAME_WORD}(?:[ ^]{NEXT_NAME_WORD}){{1,5}})")
_WORDS = lazy_regex(NAME_WORD)
_BEFORE_A_PLACE = lazy_regex(r"(?i)\b(?:her|our|at|in|san|santa|saint|st) \Z")
_BEFORE_A_PERSON = lazy_regex(
    r"(?i)\b(?:patient|pt|client|customer|employee|tenant|applicant|candidate|claimant|resident|student"
    r"|holder|full|worker|manager|neighbou?r|friend|landlord|kin|re|signed|(?:met|spoke|spoken"
    r"|speak) (?:with|to)|visited|saw|interviewed)(?:[ _]?name)?[\s:,*\"'=-]{1,30}\Z|\A\W*+(?:name\W++)?\Z"
)
_BEFORE_A_PARTY = lazy_regex(r"(?i)\b(?:to|from|with|for|by|(?:visit|appointment|call|meeting) ?[:-]) \Z")
_AFTER_A_PERSON = lazy_regex(
    r",? (?:said|says|told|called|phoned|attended|lives|lived|reports|reported|stated|visited|who|aged)\b"
)
_CELL_BEFORE = lazy_regex(r"(?:\A|[\n\t|;,\"'>^:]|  |\d) ?\Z")
_CELL_AFTER = lazy_regex(r" ?(?:\Z|[\r\n\t|;,\"'<^]| |\d)")
_OF_A_THING = ORGANISATIONS | frozenset("park street road avenue square award prize act".split())


def names_in(text: str, *, is_a_row: bool = False, with_prepositions: bool = False) -> Iterator[list[str]]:
    """Yield the words of each name, in lower case. In a row, the first cell that could be a name is one.

    `with_prepositions` takes two rare words after "to" or "from" for a name. In a CV they are a product.
    """
    for run in _RUN.finditer(text):
        found = list(_WORDS.finditer(text, *run.span()))
        words = [word[0].lower() for word in found]
        if not _OF_A_THING.isdisjoint(words):
            continue
        # The run may start with a label or a sentence's first word.
        first = next((at for at, word in enumerate(words[:-1]) if word in GIVEN_NAMES or is_rare(word)), None)
        if first is None:
            continue
        name = [words[first], words[first + 1], *filter(is_rare, words[first + 2 : first + 3])]
        start = found[first].start()
        before = text[max(0, start - 60) : start]
        is_a_thing = BEFORE_A_THING.search(before) or _BEFORE_A_PLACE.search(before)
        if is_a_thing or any(is_a_condition(word) or is_a_drug(word) for word in name):
            continue
        is_a_cell = is_a_row and _CELL_BEFORE.search(before) and _CELL_AFTER.match(text, run.end())
        is_placed = is_a_cell or _BEFORE_A_PERSON.search(before) or _AFTER_A_PERSON.match(text, run.end())
        is_loosely_placed = with_prepositions and is_rare(name[0]) and _BEFORE_A_PARTY.search(before)
        is_placed = is_placed or is_loosely_placed
        if name[0] in GIVEN_NAMES or (is_placed and (name[1] in GIVEN_NAMES or is_rare(name[1]))):
            is_a_row = False
            yield name
