"""The wordings that mark a person's name: a title, a greeting, a sign-off, an age, a CV, a transcript."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import partial

from agentleak_runtime.content.language.common_words import is_common
from agentleak_runtime.content.language.genres import is_a_cv
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.language.names import (
    BEFORE_A_THING,
    BIRTH_OR_AGE,
    GROUPS,
    NAME_WORD,
    NEXT_NAME_WORD,
    NO_NAMES,
    PARTICLE,
)
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.normalize.layers import Span
from agentleak_runtime.detection.values import Candidate

Finder = Callable[[str, list[Span]], Iterable[Candidate]]
"""Gets one leaf's text and the places where a wording stands in it."""


class Evidence(IntEnum):
    """How much some capitalised words look like a name by themselves."""

    NONE = 0
    ONE_RARE_WORD = 1
    RARE_WORDS = 2
    GIVEN_NAME = 3


TITLE = (
    r"(?:Mr|Mrs|Ms|Mx|Miss|Dr|Dra|Prof|Herrn?|Frau|Mme|Mlle|Monsieur|Madame|Sr|Sra|Srta|[Ss]en(?:h)?ora?"
    r"|Sig|Sig\.ra|[Ss]ignora?|Dott|Dott\.ssa|[Dd]hr|[Mm]evr|[Mm]evrouw|[Mm]eneer|heer)"
)
RELATIVE = (
    r"(?:wife|husband|partner|son|daughter|mother|father|mum|mom|dad|sister|brother|aunt|uncle|niece|nephew"
    r"|grand(?:mother|father|son|daughter))"
)
_END_OF_A_WORD = r"(?!@|\.\w)"
_FULL_NAME = rf"(?:[A-Z]\. ){{0,2}}{NAME_WORD}{_END_OF_A_WORD}(?: {NEXT_NAME_WORD}{_END_OF_A_WORD}){{0,3}}"
_NAME = lazy_regex(rf"(?:{TITLE}\.? ){{0,2}}+((?:{PARTICLE} ){{0,2}}{_FULL_NAME})")
_NAME_AT_THE_END = lazy_regex(rf"(?<![\w'-]){_FULL_NAME}\Z")
_CAPITALISED = lazy_regex(r"[A-Z][\w'-]++")
_END_OF_A_GREETING = lazy_regex(r" ?(?:[,!:;]|\r?$|\.(?!\w)|- )", re.MULTILINE)
_END_OF_A_LINE = lazy_regex(r"[*_]{0,2}[ \t\r]{0,8}+(?:$|[,|(\"']|\.(?!\w)|- |(?<=  ))", re.MULTILINE)
_BIRTH_OR_AGE = lazy_regex(BIRTH_OR_AGE)
_BEFORE_A_DRIVE = lazy_regex(r"\b\d{1,5} [A-Z]\w+(?: [A-Z]\w+)? \Z")
_FIRST_LINES = lazy_regex(
    r"(?m)^[\W\d_]{0,12}+(?i:(?:curriculum vitae|resume|cv|lebenslauf)(?: of|[ :-]++))?+"
)
_SPOKEN = lazy_regex(r"(?i)\b(?:i|you|we|my|me|thanks|yes|yeah|okay|ich|je|yo|eu|io|ik)\b")
_MOST_LINES_ABOVE_A_CV = 6


def is_rare(word: str) -> bool:
    return not (is_everyday(word) or is_common(word) or word in NO_NAMES)


def _judged(text: str, start: int, end: int) -> tuple[Span, Evidence]:
    """Cut a run of capitalised words down to the name at its start."""
    found = list(_CAPITALISED.finditer(text, start, end))
    words = [word[0].lower() for word in found]
    if not words or not GROUPS.isdisjoint(words[:3]):
        return (start, end), Evidence.NONE
    is_given = words[0].partition("-")[0] in GIVEN_NAMES
    count = 0
    # A surname may be an ordinary word, as in "Grace Hill".
    while count < len(words) and (
        is_rare(words[count]) or (is_given and count < 2 and words[count] not in NO_NAMES)
    ):
        count += 1
    if not count or (count == 1 and not is_rare(words[0])):
        return (start, end), Evidence.NONE
    evidence = Evidence.GIVEN_NAME if is_given else Evidence(min(count, 2))
    return (start, found[count - 1].end()), evidence


def name_at(text: str, position: int) -> tuple[Span, Evidence]:
    match = _NAME.match(text, position)
    return _judged(text, *match.span(1)) if match else ((position, position), Evidence.NONE)


def name_before(text: str, position: int) -> tuple[Span, Evidence]:
    """Return the name that ends at a position, without a word such as "Yesterday" before it."""
    if match := _NAME_AT_THE_END.search(text, max(0, position - 80), position):
        for word in _CAPITALISED.finditer(text, *match.span()):
            span, evidence = _judged(text, word.start(), position)
            if evidence and span[1] == position and not re.fullmatch(TITLE, word[0]):
                return span, evidence
    return (position, position), Evidence.NONE


def named(text: str, span: Span) -> Candidate:
    return Candidate("person_name", *span, text[slice(*span)], found_by="pattern", by_shape_alone=True)


def _after(
    text: str, cues: list[Span], *, least: Evidence, ending: re.Pattern[str] | None = None
) -> Iterator[Candidate]:
    for _, end in cues:
        span, evidence = name_at(text, end)
        if evidence >= least and (ending is None or ending.match(text, span[1])):
            yield named(text, span)


def _after_a_title(text: str, cues: list[Span]) -> Iterator[Candidate]:
    """A title may belong to a thing: "my Dr. Martens" are boots, and "12 Elm Dr. Ely" is an address."""
    of_people = [
        (start, end)
        for start, end in cues
        if not any(each.search(text, max(0, start - 40), start) for each in (BEFORE_A_THING, _BEFORE_A_DRIVE))
    ]
    return _after(text, of_people, least=Evidence.ONE_RARE_WORD)


def _after_a_role(text: str, cues: list[Span]) -> Iterator[Candidate]:
    """Things and firms stand after "Re:" and "the client" too, so the name needs more to show for it."""
    for _, end in cues:
        span, evidence = name_at(text, end)
        is_full = evidence is Evidence.GIVEN_NAME and " " in text[slice(*span)]
        if is_full or (evidence and _BIRTH_OR_AGE.match(text, span[1])):
            yield named(text, span)


def _before_an_age(text: str, cues: list[Span]) -> Iterator[Candidate]:
    for start, _ in cues:
        span, evidence = name_before(text, start)
        if evidence >= Evidence.RARE_WORDS:
            yield named(text, span)


def _heading_a_cv(text: str, cues: list[Span]) -> Iterator[Candidate]:
    lines = (line for line in _FIRST_LINES.finditer(text, 0, cues[0][0]) if line.end() < cues[0][0])
    for _, line in zip(range(_MOST_LINES_ABOVE_A_CV), lines, strict=False):
        span, evidence = name_at(text, line.end())
        if evidence >= Evidence.RARE_WORDS and _END_OF_A_LINE.match(text, span[1]):
            if is_a_cv(text):
                yield named(text, span)
            return


def _speakers(text: str, cues: list[Span]) -> Iterator[Candidate]:
    """A list of terms has such lines too. But in a transcript people take turns, and say "I" and "you"."""
    turns = Counter(text[start:end] for start, end in cues)
    if len(turns) < 2 or max(turns.values()) < 2:
        return
    speaking = {
        text[start:end] for start, end in cues if _SPOKEN.search(text[end : end + 200].split("\n")[0])
    }
    for start, end in cues:
        span, evidence = name_at(text, start)
        if evidence >= Evidence.RARE_WORDS and span[1] == end and text[start:end] in speaking:
            speaking.remove(text[start:end])
            yield named(text, span)


_GREETING = (
    r"Dear|Hi|Hello|Hey|Good (?:morning|afternoon|evening)|Hallo|Liebe[r]?|Guten Tag|Bonjour|Chere?|Salut"
    r"|Hola|Estimad[oa]|Querid[oa]|Ola|Prezad[oa]|Car[oa]|Ciao|Gentile|Buongiorno|Beste|Hoi"
)
_SIGN_OFF = (
    r"(?i:regards|sincerely|faithfully|yours truly|best wishes|best|thanks|thank you|cheers|gru(?:ss|sse"
    r"|ssen)|cordialement|saludos|atentamente|atenciosamente|cumprimentos|saluti|groet(?:en)?)"
)
_INTRODUCTION = (
    r"(?i:my name is|my name's|(?:his|her) name is|mein name ist|ich heisse|je m'appelle|mon nom est|me llamo"
    r"|mi nombre es|meu nome e|me chamo|chamo-me|mi chiamo|il mio nome e|mijn naam is|ik heet)"
)
_AGE = (
    r"(?: is|,) an? (?:[a-z]+ )?\d\d?[ -](?:years?[ -]old|y/?o)\b|,? \(?(?:aged? \d\d?\b|DOB\b|born on )"
    r"| is \d\d? years old| ist \d\d? Jahre alt|,? (?:a|agee? de) \d\d? ans\b|,? (?:tiene|tem"
    r"|de) \d\d? anos\b|,? (?:ha|di) \d\d? anni\b| is \d\d? jaar\b|, geb(?:\.|oren) "
)

# Each key is in RE2's syntax. If it has a group, the finder is given the group's place.
WORDINGS: dict[str, Finder] = {
    rf"\b({TITLE}\.? )(?:[A-Z]|{PARTICLE} )": _after_a_title,
    rf"(?m)(?:^[\W\d]*?|[:\"'>] ?)\b((?:{_GREETING}),? )[A-Z]": partial(
        _after, least=Evidence.ONE_RARE_WORD, ending=_END_OF_A_GREETING
    ),
    rf"\b({_SIGN_OFF}(?:, |[,.!]? *\r?\n[\s>\d-]*))[A-Z]": partial(
        _after, least=Evidence.RARE_WORDS, ending=_END_OF_A_LINE
    ),
    rf"\b({_INTRODUCTION} )[A-Z]": partial(_after, least=Evidence.ONE_RARE_WORD),
    rf"\b((?i:my|his|her|your) {RELATIVE},? )[A-Z]": partial(_after, least=Evidence.ONE_RARE_WORD),
    r"(<v )[A-Z]": partial(_after, least=Evidence.RARE_WORDS),  # a speaker in WebVTT
    r"\b((?:R[Ee]:|Betreff:|Objet ?:|[Pp]atient|[Cc]lient|[Tt]enant|[Cc]laimant"
    r"|[Ee]mployee) )[A-Z]": _after_a_role,
    _AGE: _before_an_age,
    r"(?im)^[^\w\n\x00]*\d*[ \t#*]*(?:(?:work |professional )?experience|education|(?:technical )?skills"
    r"|berufserfahrung|ausbildung|formation|experiencia|esperienz[ae]|istruzione|werkervaring"
    r"|opleiding)": _heading_a_cv,
    r"(?m)^[\d \t:.,*\[\]()>-]*([A-Z][A-Za-z'-]+(?: [A-Z][A-Za-z'-]+){0,2})"
    r"(?: [\[(][\d:]+[\])])?\**:\** ": _speakers,
}
