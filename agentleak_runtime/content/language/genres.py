"""Tells what kind of text a folded text is, from the phrases that are typical of each kind."""

import re

from agentleak_runtime.content.regexes import lazy_regex

_LONGEST_READ = 20_000
# Each group is one sign. An encyclopaedia, the news, a guideline, a study or a job advertisement has several.
_PUBLISHED = lazy_regex(
    r"(\[\d{1,3}\])|(\(born [^)\n]{0,30}\d{4}\)|\([\w ,]{0,20}\d{4} ?- ?[\w ,]{0,20}\d{4}\) was\b)"
    r"|(\b(?:is|was) an? (?:[A-Z][a-z]+-)?[A-Z][a-z]+(?:an|ish|ch|ese)\b)"
    r"|\b(?i:((?:best|widely|also) known)|(wikipedia|encyclopa?edia)|(nobel|award-winning|century)"
    r"|(reuters|associated press|bbc|cnn|newspaper|magazine)|(spokes(?:man|woman|person)|prosecutors)"
    r"|(in (?:a statement|an interview)|press (?:release|conference)|told reporters)|(announced|revealed)"
    r"|(said (?:on )?[a-z]{3,6}day)|(correspondent|reporting by|subscribe|read more|all rights reserved)"
    r"|(senator|governor|minister|mayor|singer|actor|actress|fans)"
    r"|(patients|pacientes|pazienti|patienten)|((?:people|adults|children|women|men) (?:with|who|aged))"
    r"|(guidelines?|(?:is|are) recommended|first-line|contraindicated)|(randomi[sz]ed|placebo|double-blind)"
    r"|(participants|cohort|prevalence|incidence)|(et al|doi|pmid)"
    r"|(case report)|(we (?:report|present|describe)))\b"
)
_JOB_ADVERTISEMENT = lazy_regex(
    r"(?i)\b(?:(we(?: are|'re) (?:looking for|hiring|seeking))|(apply (?:now|today|by)|to apply)"
    r"|(equal opportunit\w+)|((?:ideal|successful) (?:candidate|applicant))"
    r"|(we offer|about the role|what you'll do))\b"
)
_ONE_PERSONS = lazy_regex(
    r"\b(?:DOB|MRN|Dear (?:Mr|Ms|Mrs|Dr)|(?i:date of birth|nhs n(?:o|umber)|my name is|curriculum vitae))\b"
)
_CODE_LINE = lazy_regex(
    r"(?m)^[ \t\d:|+-]{0,40}+(?:(?:def|class|function|func|fn) \w++ ?[(:{<]|(?:const|let|var) \w++ ?[=:]"
    r"|import [\w{*\"]|from [\w.]++ import |#include|#!/|package [\w.]++;?\r?$|(?:public|private) \w++ \w"
    r"|return\b|assert\b|@@ |diff --git|commit [0-9a-f]{7}|File \"|at [\w.$]++\(|CREATE TABLE"
    r"|[\w.]++ [+:]?= \S|[\w.]++\([^\n]{0,200}\);?\r?$"
    r"|[^\n]{0,40}?\b(?:INFO|DEBUG|WARN|WARNING|ERROR|TRACE)\b)"
)
_CV = lazy_regex(
    r"(?im)\b(curriculum vitae|lebenslauf)\b|^[\W\d_]{0,12}+(?:(resume|cv)"
    r"|((?:work |professional |relevant )?experience|(?:employment|work|career)(?: history)?|berufserfahrung"
    r"|experiences? professionnelles?|experiencia(?: laboral| profe?i?s+ional)?|esperienz[ae] \w++"
    r"|werkervaring)|(education|ausbildung|formation|educacion|formacion|formacao|istruzione|formazione"
    r"|opleiding(?:en)?)|((?:technical |key )?skills|kenntnisse|competences|habilidades|competenze"
    r"|vaardigheden)|(personal (?:details|information|statement)|personliche daten))[*_ ]*+(?::|\r?$)"
)


def _signs(pattern: re.Pattern[str], text: str) -> int:
    """Return how many of the pattern's groups match near the start of the text."""
    return len({match.lastindex for match in pattern.finditer(text, 0, _LONGEST_READ)})


def is_a_cv(text: str) -> bool:
    return _signs(_CV, text) > 1 and not _signs(_JOB_ADVERTISEMENT, text)


def is_impersonal(text: str) -> bool:
    """Whether it is code, a log, or written for the public. Anybody in it is an author or a public figure."""
    start = text[:_LONGEST_READ]
    code_lines = len(_CODE_LINE.findall(start))
    if code_lines > 1 and code_lines * 6 > start.count("\n"):
        return True
    is_published = _signs(_PUBLISHED, start) + _signs(_JOB_ADVERTISEMENT, start) > 1
    return is_published and not _ONE_PERSONS.search(start) and not is_a_cv(start)
