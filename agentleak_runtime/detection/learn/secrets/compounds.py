"""The secret part of a compound credential, such as the password in a connection string.

It is a value of its own, since it gives as much away without the rest.
"""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.blanks import is_blank
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.normalize.folding import fold, spaced
from agentleak_runtime.detection.values import Candidate
from agentleak_runtime.model.datatypes import CREDENTIALS

_NOT_AS_WRITTEN = "escapes"
"""The spelling of a part whose span does not hold exactly its text."""
_SHORTEST = 6
_URL_PASSWORD = lazy_regex(r"[a-z][a-z0-9+]*+://[^\s:/@]*+:([^\s/]+)@")
_VARIABLE = lazy_regex(r"\$[a-z_]+|\$[A-Z_][A-Z_\d]*|\$[({].*|%[A-Za-z_]+%|[A-Z]+(?:_[A-Z]+)+|\{.*\}|<.*>")
_STAND_IN = lazy_regex(r"(?:my|your|db|the)?(?:secret)?(?:pass(?:wd|word)?|secret)|changeme|changeit")


def secret_parts(candidate: Candidate) -> Iterator[Candidate]:
    """Yield the password in a URL, and the decoded form of a password or key that is percent-encoded."""
    if candidate.data_type not in CREDENTIALS:
        return
    secret = candidate
    if url := _URL_PASSWORD.match(candidate.text):
        if not is_distinctive(url[1], beside=candidate.text[: url.start(1)] + candidate.text[url.end(1) :]):
            return
        # It keeps the URL's type, so that a rule which allows the URL allows all of it.
        secret = replace(candidate, text=url[1], cues=(), leaf=None)
        if candidate.end - candidate.start == len(candidate.text):
            secret.start, secret.end = candidate.start + url.start(1), candidate.start + url.end(1)
        else:
            secret.spelling = _NOT_AS_WRITTEN
        yield secret
    elif candidate.data_type == "connection_string":
        return
    decoded = fold(unquote(secret.text))
    if decoded != secret.text and is_distinctive(decoded):
        yield replace(secret, text=decoded, spelling=_NOT_AS_WRITTEN)


def is_distinctive(password: str, beside: str = "") -> bool:
    """Whether a password can be searched for by itself.

    A variable cannot, nor a stand-in, nor an ordinary word, nor the name of the user or the database.
    """
    if len(password) < _SHORTEST or is_blank(password) or _VARIABLE.fullmatch(password):
        return False
    words = spaced(password).split()
    if _STAND_IN.fullmatch("".join(words)) or (len(words) < 3 and all(map(is_everyday, words))):
        return False
    return not set(words) <= set(spaced(beside).split())
