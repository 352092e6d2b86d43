"""Finds the words of a folded text that tell of a person's health or private life."""

from collections.abc import Iterator
from itertools import pairwise

from agentleak_guards.private.pieces import is_rare, words_in
from agentleak_runtime.content.language.medical import (
    KINDS_OF_ILLNESS,
    ailments_of_the_body,
    is_a_condition,
    is_a_drug,
    tells_of_health,
)
from agentleak_runtime.content.language.names import ORGANISATIONS
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection import STOP_WORDS

TECHNICAL = lazy_regex(
    r"(?i)\b(?:\w{0,30}(?:error|exception)s?|failed|fails|cannot|could not|unable to|warning|crash\w{0,3}"
    r"|messages?|displays?|screen|pop-?up|app|browser|device|printer|install\w{0,5}|log ?in"
    r"|(?<!tax )code|port|version|build|firmware|model|sku|isbn|part (?:no|number)|iso|rfc|bought|ordered"
    r"|purchased)\b|`|://"
)
"""What a sentence with one of these says is about a program or a product, and may be looked up."""

_PRIVATE_LIFE = frozenset(
    """asylum bankrupt bankruptcy bereavement bisexual deportation divorce divorced divorcing evicted gay
    homeless imprisoned jail lesbian parole prison rape raped transgender undocumented""".split()
)
_PRIVATE_PHRASES = lazy_regex(
    r"domestic (?:abuse|violence)|dr[iu]nk driving|gender reassignment|mental health|restraining order"
    r"|self harm|sexual (?:assault|harassment)|substance abuse"
)
_OF_SOMEBODY = lazy_regex(r"(?i)\b(?:s?he|his|her|(?:unable to|cannot|could not) (?:work|attend|come))\b")
_ANOTHER_SENSE = lazy_regex(
    r"(?i)\b(?:(?:[24]|two|four|brush|key|pen|swim\w{0,4})[ -]strokes?|stroke[ -](?:of|width|colou?r|length)"
    r"|(?:great|tropical|economic) depression|range anxiety)\b"
)
_CAPITALISED = lazy_regex(r"\b[A-Z][\w']{0,30}+(?: (?:of |for |& )?[A-Z][\w']{0,30}+){1,5}")
# "The Stroke Clinic" says why somebody went there. "The Stroke Association" is an employer or a customer.
_FIRMS = (ORGANISATIONS - {"clinic", "hospital", "center", "centre", "group"}) | {"research", "trust", "uk"}


def sensitive_terms(sentence: str) -> Iterator[str]:
    """Yield the key of each such word, and of the pair of words that says which kind of an illness it is."""
    plain = _CAPITALISED.sub(
        lambda name: name[0] if _FIRMS.isdisjoint(name[0].lower().split()) else "the",
        _ANOTHER_SENSE.sub("the", sentence),
    )
    words = [word.key for word in words_in(plain)]
    in_everyday_words = ailments_of_the_body(words)
    for before, word in pairwise(["the", *words]):
        is_an_illness, pair = is_a_condition(word), f"{before} {word}"
        if is_an_illness or is_a_drug(word):
            yield word
        elif tells_of_health(word) or word in _PRIVATE_LIFE:
            in_everyday_words.append(word)
        is_a_kind = word in KINDS_OF_ILLNESS and before not in STOP_WORDS
        if (is_an_illness and is_rare(before)) or (is_a_kind and word != "failure"):
            yield pair
        elif _PRIVATE_PHRASES.fullmatch(pair):
            in_everyday_words.append(pair)
    if in_everyday_words and (_OF_SOMEBODY.search(sentence) or not TECHNICAL.search(sentence)):
        yield from in_everyday_words
