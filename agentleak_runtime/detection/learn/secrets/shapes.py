"""Tests whether a value under a credential's name is one. `learn/shapes.py` explains the arguments."""

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.blanks import NO_VALUE, count_digits, is_blank
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.normalize.folding import spaced
from agentleak_runtime.detection.normalize.layers import Span
from agentleak_runtime.model.datatypes import CREDENTIALS

_SECRET = lazy_regex(r"(?:(?:Bearer|Basic|Token) )?([^\s\"'`]+)")
# What stands after `password =` in a program: a call, a variable, a type, a path or a flag.
CODE = lazy_regex(
    r"""(?x) (?:[A-Za-z_]{4,}|\w+[._][\w.]+)[(\[][\w.\[\](),=*:;|-]* | [a-z_]+\([\w.]*\)[,;]?
    | [(\[{].*[])}+*]
    | (?:[A-Za-z]+\d?[._]+)+[A-Za-z_]+(?:=\w+)?[,;:)]* | \.?_[a-z_]+ | [a-z]+(?:[A-Z][a-z]+)+[,;)]+
    | [~.]?/[\w./-]* | \w+://.* | \$[({].* | --?[a-z-]+"""
)
_WORDY = lazy_regex(r"[A-Z]?[a-z]{4,}|[A-Z][a-z]{2}")


def password(text: str, exact: bool) -> Span | None:
    """Match nearly anything, except a variable, a piece of code or an ordinary word."""
    if not exact:
        return _password_at_start(text)
    is_reference = any(mark in text for mark in ("${", "$(", "{{"))
    is_message = text.count(" ") > 1 and all(map(is_everyday, spaced(text).split()))  # "is too short"
    if len(text) < 4 or text.lower() in NO_VALUE or is_reference or is_message:
        return None
    return 0, len(text)


def _password_at_start(text: str) -> Span | None:
    match = _SECRET.match(text)
    if not match or CODE.fullmatch(match[1]):
        return None
    secret = match[1].rstrip(".,;:")
    if secret.endswith(")") and "(" not in secret:
        secret = secret[:-1]
    words = spaced(secret).split()
    if len(secret) < 4 or is_blank(secret) or (secret.strip("*_").isalpha() and is_everyday(words[0])):
        return None
    return (match.start(1), match.start(1) + len(secret)) if words else None


def token(text: str, exact: bool) -> Span | None:
    """Match a machine's secret, which is longer than a password and never just words."""
    span = password(text, exact)
    if span is None:
        return None
    value = text[span[0] : span[1]]
    mixed = count_digits(value) > 0 or sum(map(str.isupper, value[1:])) >= 3
    words = [word for word in spaced(value).split() if not is_everyday(word)]
    is_prose = value.count(" ") > 1 and "=" not in value and "\n" not in value
    if not exact and sum(map(len, _WORDY.findall(value))) * 3 > len(value) * 2 and not value[-1].isdigit():
        return None  # the name of a type or a variable
    return span if len(value) >= 8 and (mixed or len(value) >= 16) and words and not is_prose else None


CREDENTIAL_SHAPES = dict.fromkeys(CREDENTIALS, token) | {"password": password}
