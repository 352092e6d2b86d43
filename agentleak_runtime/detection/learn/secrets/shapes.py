"""Tests whether a value under a credential's name is one. `learn/shapes.py` explains the arguments."""

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.blanks import count_digits
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.secrets.lookalikes import (
    is_caption,
    is_code,
    is_statement,
    is_wording,
    looks_random,
    may_be_a_name,
    stands_for_a_secret,
)
from agentleak_runtime.detection.normalize.folding import spaced
from agentleak_runtime.detection.normalize.layers import Span
from agentleak_runtime.model.datatypes import CREDENTIALS

_SECRET = lazy_regex(r"(?:(?:Bearer|Basic|Token) )?([^\s\"'`]+)")
# What stands after `password =` in a program: a call, a variable, a type, a path or a flag.
CODE = lazy_regex(
    r"""(?x) (?:[A-Za-z_]{4,}|\w+[._][\w.]+)[(\[][\w.\[\](),=*:;|-]* | [a-z_]+\([\w.]*\)[,;]?
    | [(\[{].*[])}+*]
    | (?:[A-Za-z]+\d?[._]+)+[A-Za-z_]+(?:=\w+)?[,;:)]* | \.?_[a-z_]+ | [a-z]+(?:[A-Z][a-z]+)+[,;)]+
    | [~.]?/[\w./-]* | \w+://.* | -?(?:[a-z]+[_./:-])*(?:[$\#]\{|\$\(|\{\{|<%=).*
    | --?[a-z-]+"""
)
# AWS adds six characters to a secret's name, and the ARN has it after "secret:".
_END_OF_AN_ARN = lazy_regex(r"[a-z][a-z/_!-]{2,80}-(?=[a-z\d]*[A-Z])[A-Za-z\d]{6}(?::[\w:]*)?")
_BASE64 = lazy_regex(r"[A-Za-z0-9+/]{32,}=*")
_WORDY = lazy_regex(r"[A-Z]?[a-z]{4,}|[A-Z][a-z]{2}")


def password(text: str, exact: bool) -> Span | None:
    """Match any exact value but a reference, a default or a form's wording. Other text may be code too."""
    if not exact:
        return _password_at_start(text)
    if len(text) < 4 or stands_for_a_secret(text) or is_wording(text) or is_statement(text):
        return None
    return 0, len(text)


def _password_at_start(text: str) -> Span | None:
    match = _SECRET.match(text)
    if not match or is_code(match[1]):
        return None
    is_base64 = _BASE64.fullmatch(match[1]) and looks_random(match[1])  # it may begin as a path does
    if CODE.fullmatch(match[1]) and not is_base64:
        return None
    secret = match[1].rstrip(".,;:")
    if secret.endswith(")") and "(" not in secret:
        secret = secret[:-1]
    words = spaced(secret).split()
    if not password(secret, exact=True) or (secret.strip("*_").isalpha() and is_everyday(words[0])):
        return None
    return (match.start(1), match.start(1) + len(secret)) if words else None


def token(text: str, exact: bool) -> Span | None:
    """Match a machine's secret, which is longer than a password and never just words."""
    span = password(text, exact)
    if span is None:
        return None
    value = text[span[0] : span[1]]
    if _END_OF_AN_ARN.fullmatch(value) or may_be_a_name(value) or is_caption(value):
        return None
    mixed = count_digits(value) > 0 or sum(map(str.isupper, value[1:])) >= 3
    words = [word for word in spaced(value).split() if not is_everyday(word)]
    is_prose = value.count(" ") > 1 and "=" not in value and "\n" not in value
    is_wordy = sum(map(len, _WORDY.findall(value))) * 3 > len(value) * 2 and not value[-1].isdigit()
    if not exact and is_wordy and not looks_random(value):
        return None  # the name of a type or a variable
    return span if len(value) >= 8 and (mixed or len(value) >= 16) and words and not is_prose else None


CREDENTIAL_SHAPES = dict.fromkeys(CREDENTIALS, token) | {"password": password}
