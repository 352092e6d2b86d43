"""Checks what a credential's pattern matched. `learn/validators.py` explains the arguments."""

from collections.abc import Iterator

from agentleak_runtime.detection.learn.blanks import count_digits, is_blank
from agentleak_runtime.detection.learn.secrets.compounds import is_distinctive
from agentleak_runtime.detection.normalize.layers import Span


def secret(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept a credential that looks random. Manuals print stand-ins with the same prefixes."""
    written = text[start:end].rstrip(".")
    random_looking = count_digits(written[4:]) or not (written[4:].islower() or written[4:].isupper())
    if random_looking and not is_blank(written):
        yield start, start + len(written)


def url_password(text: str, start: int, end: int) -> Iterator[Span]:
    password = text[start:end].partition("://")[2].rpartition("@")[0].partition(":")[2]
    if not is_blank(password) and password.lower() not in ("password", "pass", "pwd", "secret"):
        yield start, start + len(text[start:end].rstrip(".,;)"))


def driver_password(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept the password in a database driver's own form of connection string."""
    if is_distinctive(text[start:end]):
        yield start, end


def as_matched(text: str, start: int, end: int) -> Iterator[Span]:
    yield start, end
