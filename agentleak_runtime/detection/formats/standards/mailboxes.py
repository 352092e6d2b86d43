"""Reads the people in a list of mailboxes, such as `"Quill, Mara" <mara@example.org>, ...`."""

import re
from collections.abc import Iterator

from agentleak_runtime.content.language.names import GROUPS
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.fields import Field, Record
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.normalize.folding import fold, spaced, squashed

HEADERS = frozenset({"from", "to", "cc", "bcc", "sender", "reply-to"})

# `email.utils.getaddresses` gives up a whole list for one bad address, and recurses on brackets.
_MAILBOX = lazy_regex(r'(?:"([^"]*+)"\s*+|([^",;:<>]*+))(?:<([^<>\s]*+)>|.?)')
_OUTLOOK = lazy_regex(r"\[mailto:([^\[\]]*+)\]")
_NAME_LAST = lazy_regex(r"(?<![^\s,])([^\s,@<]++@[^\s,@>]++) \(([^()]*+)\)")
_ENCODED_WORD = lazy_regex(r"=\?([\w-]++)[^?\s]{0,12}\?([BbQq])\?([^?\s]*+)\?=(?:\s++(?==\?))?")
_COMMENT = lazy_regex(r"\([^()]*+\)| via .*")


def records(leaves: list[Leaf]) -> Iterator[Record]:
    """Read the headers that an API gives as fields."""
    for leaf in leaves:
        if "@" in leaf.text and ">" in leaf.text:
            key = next((step for step in reversed(leaf.path) if isinstance(step, str)), "")
            if key.lower().strip("_").replace("_", "-") in HEADERS:
                yield people_in(leaf.text)


def people_in(header: str) -> Iterator[Field]:
    header = _NAME_LAST.sub(r" \2 <\1>", _OUTLOOK.sub(r"<\1>", header))
    for quoted, bare, email in _MAILBOX.findall(header):
        if "@" in email:
            yield from mailbox(decoded(quoted or bare), email)


def mailbox(name: str, email: str) -> Iterator[Field]:
    yield "email", email
    name = _COMMENT.sub("", name).strip(" '")
    if _is_a_person(name, email):
        yield "full_name", name


def _is_a_person(name: str, email: str) -> bool:
    """Whether a display name is a person's. That of a firm or a service usually repeats its domain."""
    words = spaced(fold(name)).split()
    local, _, domain = email.lower().rpartition("@")
    if not 1 < len(words) < 8 or "@" in name or not GROUPS.isdisjoint(words):
        return False
    telling = [word for word in words if len(word) > 2]
    if any(word in squashed(fold(local)) and word not in domain for word in telling):
        return True
    is_the_domain = any(part.startswith(tuple(telling)) for part in domain.split(".")[:-1])
    return not is_the_domain and not all(map(is_everyday, words))


def decoded(header: str) -> str:
    """Replace the encoded words of RFC 2047, such as `=?utf-8?Q?Zo=C3=AB?=`."""
    return _ENCODED_WORD.sub(_word, header)


def _word(word: re.Match[str]) -> str:
    charset, encoding, text = word.groups()
    if encoding in "Bb":
        return fields.as_text(fields.from_base64(text), charset)
    return fields.as_text(fields.from_quoted_printable(text.replace("_", " ")), charset)
