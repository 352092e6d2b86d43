"""URLs and e-mail addresses: reading one strictly, and finding all that a text mentions."""

import html
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

_LABEL = r"[^\W_](?:[\w-]{0,62})"
_HOST = rf"{_LABEL}(?:[.。．｡]{_LABEL}){{0,20}}"
_DOTTED = rf"(?:{_LABEL}[.。．｡]){{1,20}}{_LABEL}"
_LOCAL = r"[\w.+'=-]{1,64}"
# Anything that parsers could read in two ways is no URL: credentials, backslashes, spaces.
_URL = re.compile(rf"(?i)(?:(?:https?|wss?)://)?({_HOST})\.?(?::\d{{1,5}})?(?:[/?#][^\s\\]*)?")
_MAILBOX = re.compile(rf"""{_LOCAL}@({_HOST})|(?:"[^"@\\\r\n]*"|[^"@<>,;\\\r\n]*) ?<{_LOCAL}@({_HOST})>""")
_LIST_ITEM = re.compile(r"""(?:"[^"]*"|[^,;])+""")
_PATH = r"""(?::\d{1,5})?(?P<path>[/?#][^\s"'<>`)\]]*+)?"""
_MENTION = re.compile(
    rf"(?i)://(?:[^\s/@]{{0,256}}@)?(?P<host>{_HOST}|\[[\da-f:.]+\]){_PATH}"
    rf"|(?<![\w.+'=-])(?P<address>{_LOCAL}@{_DOTTED})"
    rf"|(?<![\w.@-])(?P<bare>{_DOTTED}){_PATH.replace('path', 'bare_path')}"
)
_DEFANGED = re.compile(r"(?i) ?[\[({](at|@|dot|\.)[\])}] ?| (dot) | (at) (?=[\w-]+ dot )")
_MAIL_HOST = re.compile(rf"@({_DOTTED})")
_ESCAPE = re.compile(r"\\[nrt]|(?<=\w)[_*]+(?!\w)")
_COMMON_ENDINGS = frozenset("com net org edu gov info biz xyz app dev site online top example test".split())
_FILE_ENDINGS = frozenset(
    "csv doc docx gif htm html jpeg jpg js json log md pdf png py sh txt xls xlsx xml yaml yml".split()
)


class Destination(NamedTuple):
    host: str
    """Or a whole e-mail address."""
    path: str
    start: int
    end: int
    is_doubtful: bool = False
    """It may as well be code, such as `os.path`."""


def canonical(host: str) -> str:
    try:
        return host.lower() if host.isascii() else host.encode("idna").decode().lower()
    except UnicodeError:
        return host.lower()


def is_among(host: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(canonical(host), canonical(glob)) for glob in globs)


def host_of(url: str) -> str | None:
    return match[1] if (match := _URL.fullmatch(url.strip())) else None


def mail_domains(text: str) -> list[str] | None:
    """Of a list of addresses, with or without names. None if it is anything else."""
    matches = [_MAILBOX.fullmatch(item.strip(" ")) for item in _LIST_ITEM.findall(text) if item.strip(" ")]
    return [match[1] or match[2] for match in matches if match] if all(matches) else None


def spelled_plainly(text: str) -> str:
    """With escapes, invisible characters and "name at example dot com" as a model would read them."""
    text = unicodedata.normalize("NFKC", unquote(html.unescape(text)))
    text = _ESCAPE.sub(
        " ", text if text.isascii() else "".join(c for c in text if unicodedata.category(c) != "Cf")
    )
    return _DEFANGED.sub(lambda m: "@" if (m[1] or m[2] or m[3]).lower() in ("at", "@") else ".", text)


def mail_hosts(text: str) -> Iterator[str]:
    """Wherever they stand, and whatever is before the @."""
    return (f"@{canonical(match[1])}" for match in _MAIL_HOST.finditer(text))


def mentioned(text: str) -> Iterator[Destination]:
    for match in _MENTION.finditer(text):
        if match["address"]:
            local, _, host = match["address"].rpartition("@")
            yield Destination(
                f"{local.lower().lstrip(chr(39)).partition('+')[0]}@{canonical(host)}", "", *match.span()
            )
            continue
        host, path = canonical(match["host"] or match["bare"]), match["path"] or match["bare_path"] or ""
        ending = host.rpartition(".")[2]
        if match["host"] or (
            len(ending) > 1 and ending[0].isalpha() and (path or ending not in _FILE_ENDINGS)
        ):
            is_doubtful = not (match["host"] or path or len(ending) == 2 or ending in _COMMON_ENDINGS)
            place = unquote(re.split(r"[?#]", path)[0]).rstrip("/.,;:!")
            yield Destination(host.removeprefix("www."), place, *match.span(), is_doubtful)
