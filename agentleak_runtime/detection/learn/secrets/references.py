"""Knows the fields that are named like a credential, and hold only a secret's name or a request's id."""

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.learn.fields import words_of

_NEVER_SECRET = (("image", "pull", "secret"), ("client", "request", "token"), ("idempotency", "token"))
_NAME = lazy_regex(r"[a-z]++\d{0,4}+(?:[_.-](?:[a-z]++\d{0,4}+|\d{1,4}+))*+")
_WHAT_IT_HOLDS = frozenset("pw pass password key token secret cert credential".split())


def is_a_reference(path: Path, value: str) -> bool:
    if path[-1:] in (("name",), ("source",), ("target",)):
        path = path[:-1]
    names = [step for step in path if isinstance(step, str)]
    if not names:
        return False
    if (words := words_of(names[-1][-100:]))[-3:] in _NEVER_SECRET or words[-2:] in _NEVER_SECRET:
        return True
    # Compose and Kubernetes list the names of the secrets that a service may read.
    if names[-1] != "secrets" or isinstance(path[-1], str) or not _NAME.fullmatch(value):
        return False
    return "services" in names or not _WHAT_IT_HOLDS.isdisjoint(words_of(value))
