"""Answers questions about where things came from. It is no guard: the flow and stranger guards both ask it.

`results` says what kind of text a source is. On that rest `acquaintance` (is this addressee known?), `public`
(is this value nobody's?) and `owners` (is this value the addressee's own?).
"""

from agentleak_guards.provenance.acquaintance import Acquaintance, acquaintance_with, was_given_whole
from agentleak_guards.provenance.owners import is_a_party_to_a_payment, is_own_detail
from agentleak_guards.provenance.public import is_public
from agentleak_guards.provenance.results import Results

__all__ = [
    "Acquaintance",
    "Results",
    "acquaintance_with",
    "is_a_party_to_a_payment",
    "is_own_detail",
    "is_public",
    "was_given_whole",
]
