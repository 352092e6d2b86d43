"""Answers questions about where things came from. It is no guard: the flow and stranger guards both ask it.

`results` says what kind of text a source is. On that rest `acquaintance` (is this addressee known?), with
`directory` and `introductions` under it, `public` (may anybody read this value?), `nobody` (has a model made
it up?) and `owners` (whose is it?).
"""

from agentleak_guards.provenance.acquaintance import acquaintance_with, pieces_of
from agentleak_guards.provenance.directory import directory_of
from agentleak_guards.provenance.introductions import Acquaintance
from agentleak_guards.provenance.nobody import (
    EXAMPLE_TYPES,
    GENERAL_TYPES,
    content_shows_a_person,
    is_an_example_in_code,
    is_made_up,
    session_shows_a_person,
)
from agentleak_guards.provenance.owners import is_a_party_to_a_payment, is_own_detail
from agentleak_guards.provenance.public import is_a_listed_id, is_public
from agentleak_guards.provenance.results import Results, record_of

__all__ = [
    "EXAMPLE_TYPES",
    "GENERAL_TYPES",
    "Acquaintance",
    "Results",
    "acquaintance_with",
    "content_shows_a_person",
    "directory_of",
    "is_a_listed_id",
    "is_a_party_to_a_payment",
    "is_an_example_in_code",
    "is_made_up",
    "is_own_detail",
    "is_public",
    "pieces_of",
    "record_of",
    "session_shows_a_person",
]
