"""Values announced by the words before them: "her SSN is ...", "born on ...", "call me at ...".

After such a cue the shape is enough, and no checksum is asked for.
"""

import re
from collections.abc import Iterable, Iterator

from agentleak_runtime.datatypes import CREDENTIALS
from agentleak_runtime.detection import shapes, vocabulary
from agentleak_runtime.detection.everyday import is_everyday
from agentleak_runtime.detection.folding import squashed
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


def _any_of(phrases: Iterable[tuple[str, ...]]) -> str:
    return "|".join("[ _.'/-]?".join(words) for words in sorted(phrases, key=lambda w: -len("".join(w))))


_MARKING = _typed_phrases(vocabulary.MARKING)
_CUES = [(w, t) for w, t in _MARKING + _typed_phrases(vocabulary.PROSE) if t in _DIGITS or t in CREDENTIALS]
_TYPES = {"".join(words): data_type for words, data_type in _CUES}

CUE = rf"(?i)\b(?:{_any_of(words for words, _ in _CUES)})\b"
# A marking word as a label. `cells.pair_at` reads what follows its last character.
_LONG = _any_of(words for words, _ in _MARKING if len("".join(words)) > 4 or words[0] in ("ssn", "dob"))
_SHORT = _any_of(words for words, _ in _MARKING if len("".join(words)) <= 4)
LABEL_END = r"""\w*(?: \w+){0,2}[ #)*"'`]*[:=>|]"""
LABEL = (
    rf"(?i)(?:{_LONG}|(?:\b|_)(?:{_SHORT})(?:\b|_)|(?:{'|'.join(vocabulary.PEOPLE)})[ _-]?name){LABEL_END}"
)

_DIGIT = re.compile(r"\d")
_DECIMAL = re.compile(r"\d+\.\d+|\d{4}-\d{4}")
_PLAIN_WORDS = re.compile(
    r"[(\[*]*[A-Za-z][a-z]*(?:[-/'_][A-Za-z][a-z]*)*[])*!?]*|[A-Z_-]+|[a-z]+(?:[A-Z][a-z]+)+"
)
_GAP = re.compile(r"[ \t*_\"'`:=#|,(\[)-]*+(?:(?<=[:*])\s++[ *-]*+)?")
_WORD = re.compile(r"(?:no|nr|num|dr|mr|mrs|ms)\.|[A-Za-z]++(?:'s|/[a-z]+)?(?![\w.-]*\d)", re.IGNORECASE)
_SECRET_LINK = re.compile(
    r"""[*_]*(?: (?:for|of|to) [^\n:=]{1,60}?(?= is|:))?(?: (?:is|was|as|to|be|will|now|has|been|set|reset|changed|of))*+"""
    r"""[*_]*:?(?:\*\*)?,? +(?:\*\*|[("'`])?"""
)
# After one of these, a number is about something else.
_OTHER_SUBJECT = frozenset(
    """order invoice ticket reference ref case tracking transaction confirmation reservation booking version
    line page error code amount balance limit total fee ending ends expires expiry issued since until
    timestamp""".split()
)
_MOST_WORDS = 7


def cued_values(text: str, cues: Iterator[Span]) -> Iterator[Candidate]:
    found: dict[int, Candidate] = {}  # of two cues for one value, the nearer gives its type
    for cue_start, cue_end in cues:
        cue = text[cue_start:cue_end]
        data_type = _TYPES[squashed(cue)]
        following = text[cue_end : cue_end + 160]
        if data_type in CREDENTIALS:
            span = _secret(following, data_type, is_pin=cue.lower().startswith(("pin", "otp", "passcode")))
        elif cue in ("sin", "tin", "ein", "nie", "vin"):  # in lower case, these are words somewhere
            span = _number(following, data_type, most_words=1) if cue != "sin" else None
        else:
            span = _number(following, data_type, _MOST_WORDS)
        if span:
            start, end = cue_end + span[0], cue_end + span[1]
            found[start] = Candidate(data_type, start, end, text[start:end], "pattern", (cue.lower()[:6],))
    yield from found.values()


def _number(text: str, data_type: str, most_words: int) -> Span | None:
    """The first thing with a digit in it, if only a few plain words lead to it and it has the shape."""
    if not (digit := _DIGIT.search(text)) or "\0" in text[: digit.start()]:
        return None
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
