"""Values announced by the words before them: "her SSN is ...", "born on ...", "call me at ...".

After such a cue the shape is enough, and no checksum is asked for.
"""

import re
from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick, Implementation

from agentleak_runtime.datatypes import CREDENTIALS
from agentleak_runtime.detection import shapes, vocabulary
from agentleak_runtime.detection.everyday import is_everyday
from agentleak_runtime.detection.layers import Span
from agentleak_runtime.detection.values import Candidate

# The fewest and most digits that a value of each type has.
_DIGITS = {
    **dict.fromkeys(shapes.IDENTIFIER_TYPES, (4, 34)),
    "ssn": (8, 15),
    "sin": (9, 9),
    "iban": (8, 34),
    "account_number": (6, 34),
    "credit_card": (12, 19),
    "card_security_code": (3, 4),
    "phone_number": (7, 21),
    "date_of_birth": (3, 8),
    "vehicle_id": (2, 17),
}


def _typed_phrases(table: dict[str, str]) -> list[tuple[tuple[str, ...], str]]:
    return [(words, data_type) for data_type, text in table.items() for words in vocabulary.phrases(text)]


_MARKING = _typed_phrases(vocabulary.MARKING)
_IN_PROSE = {
    " ".join(words): data_type
    for words, data_type in _MARKING + _typed_phrases(vocabulary.PROSE)
    if data_type in _DIGITS or data_type in CREDENTIALS
}
_LABELS = [words for words, _ in _MARKING] + [(person, "name") for person in vocabulary.PEOPLE]
# From a marking word to the separator after it, if something that could be a value follows.
_LABEL_END = re.compile(r"""\w*+(?: \w++){0,2}[ #)*"'`]*+[:=>|](?![ *$"'`]*+~)""")
_NUMBER_AHEAD = re.compile(r"[^\d\0~]{0,90}+\d")
_DECIMAL = re.compile(r"\d+\.\d+|\d{4}-\d{4}")
_PLAIN_WORDS = re.compile(
    r"[(\[*]*[A-Za-z][a-z]*(?:[-/'_][A-Za-z][a-z]*)*[])*!?]*|[A-Z_-]+|[a-z]+(?:[A-Z][a-z]+)+"
)
_GAP = re.compile(r"[ \t*_\"'`:=#|,(\[)-]*+(?:(?<=[:*])\s++[ *-]*+)?")
_WORD = re.compile(r"(?:no|nr|num|dr|mr|mrs|ms)\.|[A-Za-z]++(?:'s|/[a-z]+)?(?![\w.-]*\d)", re.IGNORECASE)
_SECRET_LINK = re.compile(
    r"""[*_]*(?: (?:for|of|to) [^\n:=]{1,60}?(?= is|:))?"""
    r"""(?: (?:is|was|as|to|be|will|now|has|been|set|reset|changed|of))*+"""
    r"""[*_]*:?(?:\*\*)?,? +(?:\*\*|[("'`])?"""
)
# After one of these, a number is about something else.
_OTHER_SUBJECT = frozenset(
    """order invoice ticket reference ref case tracking transaction confirmation reservation booking version
    line page error code amount balance limit total fee ending ends expires expiry issued since until
    timestamp""".split()
)
_MOST_WORDS = 7


class Cues:
    """Finds the vocabulary in a text. As RE2 alternations, it would multiply the states of every pattern."""

    def __init__(self, own_labels: Iterable[tuple[str, ...]]) -> None:
        # For each key: the type that it announces in prose, if any, and whether it can be a label.
        roles: dict[str, tuple[str | None, bool]] = {}
        for words in (*_LABELS, *own_labels):
            for phrase in {" ".join(words), "".join(words)}:
                # A long phrase is found inside "homeAddress" and "salaries" too.
                is_long = len(phrase) > 5 or phrase in ("ssn", "dob", "phone", "email", "token")
                roles[phrase.removesuffix("y") if is_long else f" {phrase} "] = None, True
        for phrase, data_type in _IN_PROSE.items():
            for key in {f" {phrase} ", f" {phrase.replace(' ', '')} "}:
                roles[key] = data_type, key in roles
        self._roles = list(roles.values())
        self._automaton = AhoCorasick(roles, implementation=Implementation.DFA)

    def find(self, text: str, spaced: str) -> tuple[list[Candidate], list[int]]:
        """The values announced in prose, and the offsets of the separators after marking labels."""
        found: dict[int, Candidate] = {}  # of two cues for one value, the nearer and longer gives its type
        separators: dict[int, None] = {}
        done = -1
        for number, start, end in self._automaton.find_matches_as_indexes(f" {spaced} ", overlapping=True):
            data_type, is_label = self._roles[number]
            end -= 2 if data_type or spaced[end - 2 : end - 1] in " " else 1
            if is_label and (label := _LABEL_END.match(text, end)):
                separators[label.end() - 1] = None
            if data_type and end > done:
                done = end
                if candidate := _announced(text, start, end, data_type):
                    found[candidate.start] = candidate
        return list(found.values()), list(separators)


def _announced(text: str, cue_start: int, cue_end: int, data_type: str) -> Candidate | None:
    if data_type not in _DIGITS:
        is_pin = text[cue_start:cue_end].lower().startswith(("pin", "otp", "passcode"))
        span = _secret(text[cue_end : cue_end + 300], data_type, is_pin)
    elif not _NUMBER_AHEAD.match(text, cue_end) or (cue := text[cue_start:cue_end]) == "sin":
        return None
    else:  # in lower case, these are words somewhere
        most_words = 1 if cue in ("tin", "ein", "nie", "vin") else _MOST_WORDS
        span = _number(text[cue_end : cue_end + 160], data_type, most_words)
    if span is None:
        return None
    start, end = cue_end + span[0], cue_end + span[1]
    return Candidate(
        data_type, start, end, text[start:end], "pattern", (text[cue_start:cue_end].lower()[:6],)
    )


def _number(text: str, data_type: str, most_words: int) -> Span | None:
    """The first thing with a digit in it, if only a few plain words lead to it and it has the shape."""
    shape, position = shapes.SHAPES[data_type], 0
    for _ in range(most_words + 1):
        gap = _GAP.match(text, position)
        position = gap.end() if gap else position
        start = position - text.startswith("(", position - 1) if data_type == "phone_number" else position
        word = _WORD.match(text, position)
        may_start_value = not word or (word[0].isupper() and len(word[0]) < 3) or data_type == "date_of_birth"
        if may_start_value and (span := shape(text[start:], False)):
            value = text[start + span[0] : start + span[1]]
            if _is_plausible(value, data_type):
                return start + span[0], start + span[1]
        if not word or word[0].lower() in _OTHER_SUBJECT:
            return None
        position = word.end()
    return None


def _is_plausible(value: str, data_type: str) -> bool:
    fewest, most = _DIGITS[data_type]
    if not fewest <= shapes.count_digits(value) <= most:
        return False
    if data_type in ("date_of_birth", "card_security_code", "phone_number"):
        return True
    is_prose = sum(map(str.islower, value)) > 3 or shapes.date(value, False) or _DECIMAL.fullmatch(value)
    return len(value) > 5 and not is_prose


def _secret(text: str, data_type: str, is_pin: bool) -> Span | None:
    link = _SECRET_LINK.match(text)
    span = shapes.SHAPES[data_type](text[link.end() :], False) if link else None
    if not link or not span:
        return None
    start, end = link.end() + span[0], link.end() + span[1]
    end -= 2 * text.endswith("**", start, end)
    value = text[start:end]
    if value.isdigit():
        return (start, end) if is_pin or len(value) > 5 else None
    # In prose a password has to stand out from the words around it, or be plainly announced.
    plain = _PLAIN_WORDS.fullmatch(value)
    announced = link[0].endswith(("'", '"', "`")) and data_type == "password"
    if len(value) < 6 or (plain and not (announced and not is_everyday(value.lower()))):
        return None
    return start, end
