"""Learns sensitive values and finds them again. Code outside this folder imports only from here.

A runtime has one `Detector`, which holds the settings. A session has its `Knowledge`, which holds the values,
and an `Inspector` and a `MessageCache`, which turn content into a list of `Hit`.

Detection by models is optional and slow to import, so it has a front of its own in `models`.
"""

from agentleak_runtime.detection.detector import DEFAULT_WALKER, Detector
from agentleak_runtime.detection.formats import cells, tables
from agentleak_runtime.detection.formats.naming import borrowed_names
from agentleak_runtime.detection.inspector import Inspector
from agentleak_runtime.detection.knowledge import Knowledge, declare_for_every_session
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.fields import PEOPLE, Strength, is_heading, understand, words_of
from agentleak_runtime.detection.learn.sentences import STOP_WORDS, last_end, sentences, stem
from agentleak_runtime.detection.learn.shapes import AMOUNT_TYPES, IDENTIFIER_TYPES, PROSE_TYPES
from agentleak_runtime.detection.match.overlaps import merged_with_certain
from agentleak_runtime.detection.match.parts.search import parts_in
from agentleak_runtime.detection.match.sameness import is_another_value
from agentleak_runtime.detection.match.vault import Vault
from agentleak_runtime.detection.message_cache import MessageCache
from agentleak_runtime.detection.normalize import dates, decoders
from agentleak_runtime.detection.normalize.folding import fold, squashed
from agentleak_runtime.detection.normalize.layers import Layer, Span, folded_layers
from agentleak_runtime.detection.normalize.sieve import Sieve, compile_pattern, spans
from agentleak_runtime.detection.reading import PATTERNS, OwnPattern, Reader, Reading
from agentleak_runtime.detection.sources.index import Index
from agentleak_runtime.detection.sources.labels import is_free_text
from agentleak_runtime.detection.sources.memory import Sources, mailboxes_and_hosts_in
from agentleak_runtime.detection.sources.source import Passage, Source, Voice, in_words
from agentleak_runtime.detection.streaming.inspection import inspect_window
from agentleak_runtime.detection.streaming.window import Window
from agentleak_runtime.detection.values import PART, VAULT, Candidate, Hit, Origin, Value

__all__ = [
    "AMOUNT_TYPES",
    "DEFAULT_WALKER",
    "IDENTIFIER_TYPES",
    "PART",
    "PATTERNS",
    "PEOPLE",
    "PROSE_TYPES",
    "STOP_WORDS",
    "VAULT",
    "Candidate",
    "Detector",
    "Hit",
    "Index",
    "Inspector",
    "Knowledge",
    "Layer",
    "MessageCache",
    "Origin",
    "OwnPattern",
    "Passage",
    "Reader",
    "Reading",
    "Sieve",
    "Source",
    "Sources",
    "Span",
    "Strength",
    "Value",
    "Vault",
    "Voice",
    "Window",
    "borrowed_names",
    "cells",
    "compile_pattern",
    "dates",
    "declare_for_every_session",
    "decoders",
    "fold",
    "folded_layers",
    "in_words",
    "inspect_window",
    "is_another_value",
    "is_everyday",
    "is_free_text",
    "is_heading",
    "last_end",
    "mailboxes_and_hosts_in",
    "merged_with_certain",
    "parts_in",
    "sentences",
    "spans",
    "squashed",
    "stem",
    "tables",
    "understand",
    "words_of",
]
