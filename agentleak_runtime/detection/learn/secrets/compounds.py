"""The secret parts of a compound credential, such as the password in a connection string.

Each is a value of its own, since it gives as much away without the rest.
"""

from base64 import b64decode
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.secrets.lookalikes import is_distinctive, looks_random
from agentleak_runtime.detection.normalize.folding import fold
from agentleak_runtime.detection.values import Candidate
from agentleak_runtime.model.datatypes import CREDENTIALS

_NOT_AS_WRITTEN = "escapes"
"""The spelling of a part whose span does not hold exactly its text."""
_URL_PASSWORD = lazy_regex(r"[a-z][a-z0-9+]*+://[^\s:/@]*+:([^\s/]+)@")
# A whole line, or the 64 characters that would be one if the body were wrapped.
_LINE_OF_A_KEY = lazy_regex(r"\\[nrt]|([A-Za-z0-9+/]{32,76}+(?![A-Za-z0-9+/])|[A-Za-z0-9+/]{64})")
_LISTED_WORDS = lazy_regex(r"(?:[^A-Za-z]*+[a-z]{3,8}+){12,25}+")
_WORD = lazy_regex(r"[a-z]+")
_BASE64 = lazy_regex(r"(?:Basic )?([A-Za-z0-9+/]{12,400}+)={0,2}")
_USER_AND_PASSWORD = lazy_regex(rb"([\w.@-]+):([!-~]+)")


def secret_parts(candidate: Candidate) -> Iterator[Candidate]:
    """Yield the parts of a credential, and the plain form of one that is encoded or numbered."""
    if candidate.data_type not in CREDENTIALS:
        return
    text = candidate.text
    if candidate.data_type == "private_key":
        yield from _parts_of_a_key(candidate)
    elif url := _URL_PASSWORD.match(text):
        if is_distinctive(url[1], beside=text[: url.start(1)] + text[url.end(1) :]):
            password = _part(candidate, *url.span(1))
            yield password
            yield from _decoded(password)
    elif candidate.data_type != "connection_string":
        yield from _decoded(candidate)


def _part(whole: Candidate, start: int, end: int) -> Candidate:
    """Return a part. It keeps the whole's type, so that a rule which allows the whole allows all of it."""
    part = replace(whole, text=whole.text[start:end], cues=(), leaf=None)
    if whole.end - whole.start == len(whole.text):
        part.start, part.end = whole.start + start, whole.start + end
    else:
        part.spelling = _NOT_AS_WRITTEN
    return part


def _parts_of_a_key(key: Candidate) -> Iterator[Candidate]:
    """Yield a seed phrase without its numbers, or each line of a key's body."""
    if _LISTED_WORDS.fullmatch(key.text):
        if (phrase := " ".join(_WORD.findall(key.text))) != key.text:
            yield replace(key, text=phrase, spelling=_NOT_AS_WRITTEN, leaf=None)
    elif len(key.text) > 100:
        for line in _LINE_OF_A_KEY.finditer(key.text):
            if line[1] and looks_random(line[1]):
                yield _part(key, *line.span(1))


def _decoded(secret: Candidate) -> Iterator[Candidate]:
    """Yield a percent-encoded secret as it reads, or the password in the base64 of `user:password`."""
    plain, user = fold(unquote(secret.text)), ""
    plain = plain.removeprefix("base64:")  # Laravel's keys
    if (encoded := _BASE64.fullmatch(secret.text)) and len(encoded[1]) % 4 != 1:
        login = _USER_AND_PASSWORD.fullmatch(b64decode(encoded[1] + "=="))
        if login:
            user, plain = login[1].decode(), login[2].decode()
    if plain != secret.text and is_distinctive(plain, beside=user):
        yield replace(secret, text=plain, spelling=_NOT_AS_WRITTEN, leaf=None)
