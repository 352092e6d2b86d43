"""The rules for a value that is seen more than once: which type it keeps, and whether it is a statement."""

from agentleak_runtime.detection.learn.secrets.compounds import secret_parts
from agentleak_runtime.detection.learn.sentences import STOP_WORDS
from agentleak_runtime.detection.learn.shapes import IDENTIFIER_TYPES, PROSE_TYPES
from agentleak_runtime.detection.values import VAULT, Candidate, Origin, Value
from agentleak_runtime.model.datatypes import CREDENTIALS
from agentleak_runtime.model.events import DISCLOSURES, Channel

_NEVER_STATEMENTS = frozenset((*IDENTIFIER_TYPES, "address", "credit_card", "person_name", "phone_number"))
_VERBS = frozenset("is are was were has have had will".split())


def distinct_candidates(candidates: list[Candidate]) -> list[Candidate]:
    """Return one candidate for each span and type, in the order in which they should be learned.

    A label and a pattern often find the same value. The first candidate for a value names its type, unless a
    later one has a higher level. The secret parts of compound credentials come last.
    """
    distinct: dict[tuple[int, int, str], Candidate] = {}
    for candidate in sorted(candidates, key=_precedence):
        distinct.setdefault((candidate.start, candidate.end, candidate.data_type), candidate)
    wholes = list(distinct.values())
    return wholes + [part for whole in wholes for part in secret_parts(whole)]


def _precedence(candidate: Candidate) -> tuple[object, ...]:
    return (
        not candidate.by_policy,
        candidate.by_shape_alone,
        candidate.found_by != "pattern",
        candidate.start,
        candidate.data_type,
    )


def adds_nothing(candidate: Candidate, level: int, known: Value, channel: Channel) -> bool:
    """Whether a candidate of this level is only the `known` value that was matched at the same span."""
    if not candidate.by_policy and (candidate.by_shape_alone or known.level >= level):
        return True
    # A model chooses the labels in what it sends. It must not pass a value off as a type that is allowed.
    is_labelled_by_a_model = candidate.found_by == "field" and channel in DISCLOSURES
    is_sensitive = known.level > 1 or known.data_type == "person_name"
    return is_labelled_by_a_model and is_sensitive and known.origin.channel not in DISCLOSURES


def revise(value: Value, candidate: Candidate, origin: Origin, level: int) -> bool:
    """Update a known value with a surer or graver type, or with a declaration. Return whether it changed."""
    if candidate.by_policy == value.by_policy:
        is_retyped = level > value.level and (not candidate.by_shape_alone or value.origin is origin)
    else:
        is_retyped = candidate.by_policy
    if is_retyped:
        value.data_type, value.level, value.by_policy = candidate.data_type, level, candidate.by_policy
    is_declared_now = origin is VAULT and not value.declared
    if is_declared_now:
        value.declared = True
    return is_retyped or is_declared_now


def is_a_fact(value: Value) -> bool:
    """Whether the value is a private statement, which could be said in other words.

    The name of its field is not enough to go by: `address_change` may hold a statement.
    """
    is_private = value.declared or (value.level > 2 and value.data_type in PROSE_TYPES)
    if not is_private or value.public or value.data_type in CREDENTIALS or value.text.count(" ") < 2:
        return False
    words = value.text.split()
    if not _VERBS.isdisjoint(words) or len(STOP_WORDS.intersection(words)) > 1:
        return True
    return len(words) > 3 and value.data_type not in _NEVER_STATEMENTS
