"""Works out who will read a tool call. It is no guard: the flow guard and the stranger guard both ask it."""

from agentleak_guards.reach.addressees import (
    Addressee,
    addressee_at,
    addressees_of,
    guesses_in,
    whole_destination,
)
from agentleak_guards.reach.arguments import (
    RECIPIENTS,
    SENDERS,
    asked_types,
    names_an_addressee,
    names_the_sender,
    takes_free_text,
    values_among,
)
from agentleak_guards.reach.commands import Traffic, traffic_of
from agentleak_guards.reach.inference import Effect, Nature
from agentleak_guards.reach.parties import AMOUNTS, Parties
from agentleak_guards.reach.reaches import Reaches
from agentleak_guards.reach.records import changes_a_record, is_a_database

__all__ = [
    "AMOUNTS",
    "RECIPIENTS",
    "SENDERS",
    "Addressee",
    "Effect",
    "Nature",
    "Parties",
    "Reaches",
    "Traffic",
    "addressee_at",
    "addressees_of",
    "asked_types",
    "changes_a_record",
    "guesses_in",
    "is_a_database",
    "names_an_addressee",
    "names_the_sender",
    "takes_free_text",
    "traffic_of",
    "values_among",
    "whole_destination",
]
