"""Works out who will read a tool call. It is no guard: the flow guard and the stranger guard both ask it."""

from agentleak_guards.reach.arguments import (
    Addressee,
    addressee_at,
    addressees_of,
    asked_types,
    names_the_sender,
    values_among,
    whole_destination,
)
from agentleak_guards.reach.commands import Traffic, traffic_of
from agentleak_guards.reach.inference import Effect, Nature
from agentleak_guards.reach.reaches import Reaches

__all__ = [
    "Addressee",
    "Effect",
    "Nature",
    "Reaches",
    "Traffic",
    "addressee_at",
    "addressees_of",
    "asked_types",
    "names_the_sender",
    "traffic_of",
    "values_among",
    "whole_destination",
]
