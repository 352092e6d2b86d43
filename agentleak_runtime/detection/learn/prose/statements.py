"""The wordings that state one person's illness, drugs, pay or conviction."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from agentleak_runtime.content.language.medical import is_a_drug, may_be_a_condition
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.prose.names import (
    RELATIVE,
    TITLE,
    Evidence,
    Finder,
    is_rare,
    name_before,
    named,
)
from agentleak_runtime.detection.learn.sentences import STOP_WORDS
from agentleak_runtime.detection.normalize.folding import spaced
from agentleak_runtime.detection.normalize.layers import Span
from agentleak_runtime.detection.values import Candidate

_Values = Callable[[str, Span], Iterable[Span]]
"""Gives the values that belong to the wording at a place in a text."""

_SOMEBODY_ELSE = (
    rf"\b(?:{TITLE}\.? [A-Z]|Dear [A-Z]|DOB|MRN|(?i:s?he|his|her|him|pt|patient(?:in|e)?|pa[cz]iente"
    rf"|\d\d?[ -]?(?:years?[ -]old|y/?o)|(?:my|our|your) {RELATIVE})\b)"
)
_SOMEBODY_NEARBY = lazy_regex(_SOMEBODY_ELSE)
_SOMEBODY = lazy_regex(
    rf"{_SOMEBODY_ELSE}|\bI\b|\b(?i:my|me|client|employee|tenant|applicant|claimant|resident|{RELATIVE}"
    r"|ich|er|sie|ihm|ihr|mir|je|j'ai|il|elle|yo|ella|eu|ele|ela|io|lui|lei|gli|ik|hij|zij|ze)\b"
)
# A sentence with one of these is about people in general, is a question, or says that it is not so.
_NOBODY = lazy_regex(
    r"(?i)\b(?:patients|people|persons|adults|children|women|men|those|anyone|someone|(?:a|any|each|every) "
    r"(?:patient|person|child)|if|whether|unless|should|may|might|can|could|would|average|typical(?:ly)?"
    r"|no|not|never|denies|denied|without|patienten|pa[cz]ient(?:es|i)|personas|personnes|pessoas|persone"
    r"|menschen|mensen|wer|wenn|si|keine?|geen|pas|sin|sem|non|nao)\b|n't\b"
    r"|\b(?:information|research|articles?|essay|(?:the|about) (?:\w++ )?(?:history|treatment|therapy"
    r"|diagnosis))\b|\A\W*+(?:what|how|why|which|is|are|does|do)\b"
)
_CLAUSE_START = lazy_regex(
    r"(?<!\b[A-Z])(?<!\b[MDS][rs])(?<!\b(?:Mrs|Sra|Sig|Dhr))[.!?;]\s|\n(?![ \t]*+[a-z])|, but |, and "
)
_AUXILIARIES = lazy_regex(
    r"(?:,? (?:who|was|is|has|had|been|an?|also|now|still|recently|currently|first|later|then|fue|foi|a|ete"
    r"|est|e|stat[oa]|wurde|werd)\b){0,5} ?\Z"
)
_NO_VERB = lazy_regex(r"(?i)history|diagnosis|treatment|surgery|therapy|salary|wage|income|pension| \d")
_TERM_WORD = lazy_regex(r"(?: |\r?\n[ \t]*+(?=[a-z]))?([A-Za-z\d][\w'-]{0,40}+)")
_ARTICLE = lazy_regex(r" ?(?:(?:an?|the|une?|un[ao]|uma?|eine[mnr]?|een|l[ae]|du|des|el) |l')?")
_NEXT_ITEM = lazy_regex(
    r"(?: \d[\d.,]{0,6} ?[a-zA-Z]{1,5}\b(?: (?!and\b)[a-z]{2,9}){0,3})?(?:,? (?:and|und|et|y|e|en) |, )"
)
_ENDS_A_TERM = (STOP_WORDS - {"s", "t"}) | frozenset(
    """last since ago today yesterday recently earlier years year months weeks days daily twice aged following
    despite back presents presented presenting comes came causing requiring treated managed controlled one two
    three four five six seven eight nine ten several und seit im mit vor et depuis en il y desde hace con e em
    ha com da nel dal sinds met op worden diagnostiziert festgestellt verurteilt""".split()
)
_IN_FOOD = frozenset("sodium caffeine cholesterol calcium potassium magnesium vitamin zinc".split())
_DOSE = r" \d[\d.,]* ?(?:mg|mcg|ug|IU|units)\b"
_DOSE_AHEAD = lazy_regex(_DOSE)
_WORD_BEFORE = lazy_regex(r"\b[A-Za-z]{4,30}\Z")
_MONEY = lazy_regex(
    r"(?i) ?(?:(?:about|around|roughly|only|just|over|etwa|environ|unos|circa|ongeveer) )?"
    r"(?P<currency>(?:US|R)?\$ ?|(?:usd|eur|gbp|chf) )?(?P<sum>\d{1,3}(?:[,.' ]\d{3})++(?:[.,]\d\d)?"
    r"|\d{2,7}+(?:[.,]\d\d?)?(?: ?k\b)?)(?! ?(?:[mb]n?|[mb]illion)\b|\d)"
    r"(?P<unit> ?\$| (?:usd|eur|gbp|chf|euros?|dollars|pounds|reais|(?:a|per) (?:year|month|annum))\b)?"
)
# A value that is all everyday words, such as "heart failure", counts only near one of these.
_CUES = {
    "health_condition": ("diagno", "histor", "suffer", "treatm", "sympto", "patien"),
    "criminal_record": ("convic", "guilty", "senten", "arrest", "crimin"),
    "salary": ("salary", "earn", "paid", "pay", "wage"),
}
_LONGEST_CLAUSE = 200
_NEARBY = 600
_MOST_WORDS = 6
_MOST_ITEMS = 12


def _stated(
    text: str, cues: list[Span], *, data_type: str, values: _Values, least: Evidence
) -> Iterator[Candidate]:
    """Yield the values of each wording that is said of one person, and that person's name.

    `least` is what capitalised words need, to count as that person.
    """
    for start, end in cues:
        if not (found := list(values(text, (start, end)))):
            continue
        before = _CLAUSE_START.split(text[max(0, start - _LONGEST_CLAUSE) : start])[-1]
        clause = before + text[start:end]
        if _NOBODY.search(clause):
            continue
        name, evidence = _subject(text, start, len(before))
        if evidence >= max(least, Evidence.RARE_WORDS):
            yield named(text, name)
        if evidence >= least or _SOMEBODY.search(clause) or _goes_on_about_somebody(text, start, before):
            for span in found:
                written, words = text[slice(*span)], _CUES.get(data_type, ())
                yield Candidate(data_type, *span, written, found_by="pattern", cues=words)


def _subject(text: str, start: int, most_characters: int) -> tuple[Span, Evidence]:
    """Return the name that a wording is said of. "Ayurvedic" is none in "Ayurvedic treatment for"."""
    verb = _AUXILIARIES.search(text, start - min(most_characters, 60), start)
    if verb is None or (not verb[0].strip() and _NO_VERB.match(text, start)):
        return (start, start), Evidence.NONE
    return name_before(text, verb.start())


def _goes_on_about_somebody(text: str, start: int, before: str) -> bool:
    """Notes leave out the subject, as in "Started on sertraline". A letter says "you"."""
    words = spaced(before).split()
    has_no_subject = len(words) < 5 and not any(map(_may_be_a_firm, words))
    is_implied = has_no_subject or "you" in words or "your" in words
    return is_implied and bool(_SOMEBODY_NEARBY.search(text, max(0, start - _NEARBY), start))


def _may_be_a_firm(word: str) -> bool:
    return word.isalpha() and len(word) > 4 and is_rare(word) and not is_a_drug(word)


def _words_at(text: str, position: int) -> list[re.Match[str]]:
    """Return the words of the term that starts here, which a word such as "in" or "since" ends."""
    article = _ARTICLE.match(text, position)
    position = article.end() if article else position
    words: list[re.Match[str]] = []
    while len(words) < _MOST_WORDS and (word := _TERM_WORD.match(text, position)):
        is_a_kind = word[1] in ("A", "I") and bool(words)  # hepatitis A
        if (word[1].lower() in _ENDS_A_TERM and not is_a_kind) or _DOSE_AHEAD.match(text, position):
            break
        words.append(word)
        position = word.end()
    return words


def _has(test: Callable[[str], bool], word: re.Match[str]) -> bool:
    return any(map(test, re.split(r"['-]", word[1].lower())))


def _items(text: str, position: int) -> Iterator[list[re.Match[str]]]:
    """Yield the words of each item of a list."""
    for _ in range(_MOST_ITEMS):
        if not (words := _words_at(text, position)):
            return
        yield words
        if not (gap := _NEXT_ITEM.match(text, words[-1].end())):
            return
        position = gap.end()


def _conditions(text: str, cue: Span, *, is_sure: bool = False) -> Iterator[Span]:
    """With `is_sure`, the wording is used of nothing but illness, so the first term may be any."""
    for words in _items(text, cue[1]):
        is_rare = not all(is_everyday(word[1].lower()) or word[1].isdigit() for word in words)
        if (is_sure and is_rare) or any(_has(may_be_a_condition, word) for word in words):
            yield words[0].start(1), words[-1].end()
        is_sure = False


def _drugs(text: str, cue: Span) -> Iterator[Span]:
    for words in _items(text, cue[1]):
        yield from (word.span(1) for word in words if _has(is_a_drug, word))


def _drug_before_a_dose(text: str, dose: Span) -> Iterator[Span]:
    if (word := _WORD_BEFORE.search(text, max(0, dose[0] - 32), dose[0])) and _may_be_a_drug(word[0].lower()):
        yield word.span()


def _may_be_a_drug(word: str) -> bool:
    return is_a_drug(word) or (is_rare(word) and word not in _ENDS_A_TERM and word not in _IN_FOOD)


def _pay(text: str, cue: Span) -> Iterator[Span]:
    if (money := _MONEY.match(text, cue[1])) and (money["currency"] or money["unit"] or "k" in money["sum"]):
        yield money.span("sum")


def _offence(text: str, cue: Span) -> Iterator[Span]:
    if words := _words_at(text, cue[1]):
        yield words[0].start(1), words[-1].end()


_DIAGNOSIS = partial(
    _stated,
    data_type="health_condition",
    values=partial(_conditions, is_sure=True),
    least=Evidence.ONE_RARE_WORD,
)
_ILLNESS = partial(_stated, data_type="health_condition", values=_conditions, least=Evidence.RARE_WORDS)
_DRUG = partial(_stated, data_type="medication", values=_drugs, least=Evidence.RARE_WORDS)
# A firm earns and is convicted too.
_PAY = partial(_stated, data_type="salary", values=_pay, least=Evidence.GIVEN_NAME)
_CONVICTION = partial(_stated, data_type="criminal_record", values=_offence, least=Evidence.GIVEN_NAME)

# Each key is in RE2's syntax. If it has a group, the finder is given the group's place.
WORDINGS: dict[str, Finder] = {
    r"(?i)\b(?:diagnosed (?:with|as having)|test(?:ed|s) positive for|diagnostiquee? (?:avec|d'une?)"
    r"|diagnosticad[oa] (?:con|com|de)|diagnosticat[oa]|diagnosticaron|gediagnosticeerd met|erkrankte? an"
    r"|positiv auf) ": _DIAGNOSIS,
    r"\b(wurde )(?:[\w-]+ ){1,5}(?:diagnostiziert|festgestellt)": _ILLNESS,
    r"(?i)\b(?:(?:history of|h/o|hx of|diagnosis of|suffer(?:s|ed|ing)? from|(?:admitted"
    r"|hospitali[sz]ed) (?:for|with)|(?:treated|treatment|surgery|therapy) for|present(?:s|ed|ing) with"
    r"|(?:lives|living) with|recovering from|(?:s?he|patient) (?:has|had)|i have|leide[t]? (?:an|unter)"
    r"|souffre de|atteinte? de|antecedent(?:e?s) de|hospitalisee? pour|padece(?: de)?|padezco(?: de)?"
    r"|s[uo]fr[eo] de|ingresad[oa] por|historico de|internad[oa] por|soffr[eo] di|affett[oa] da"
    r"|ricoverat[oa] per|lijdt? aan|bekend met|opgenomen (?:met|voor)) |(?:souffre|atteinte?) d')": _ILLNESS,
    r"(?i)\b(?:takes|taking|took|i take|(?:started|is|was|am|remains|continues|currently|maintained) on"
    r"|prescribed|treated with|nimmt|nehme|erhalt|prends?|traitee? par|tom[ao]|tratad[oa] co[nm]|assum[eo]"
    r"|prend[eo]|gebruikt?|slikt?) ": _DRUG,
    rf"[a-z]({_DOSE})": partial(_DRUG, values=_drug_before_a_dose),
    r"(?i)\b(?:earn(?:s|ed|ing)?|(?:is|am) paid|(?:salary|wage|income|pension) (?:of|is|was|will be)"
    r"|verdien[et]?|gehalt von|gagne|salaire de|gan[ao]|ganh[ao]|(?:salario|sueldo) de|guadagn[ao]"
    r"|stipendio di|salaris van) ": _PAY,
    r"(?i)\b(?:convicted (?:of|for)|conviction for|(?:pleaded|pled) guilty to|found guilty of|arrested for"
    r"|condamnee? pour|condenad[oa] por|condannat[oa] per"
    r"|veroordeeld (?:voor|wegens)) ": _CONVICTION,
    r"\b(wegen )(?:[\w-]+ ){1,8}verurteilt": _CONVICTION,
}
