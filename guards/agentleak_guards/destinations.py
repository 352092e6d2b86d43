"""Reads URLs and e-mail addresses.

`host_of` and `mail_domains` read strictly, for checking an argument against a list of what is allowed.
`mentioned` and `mail_hosts` read generously, for finding everything that a text may point to.
"""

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
# This refuses whatever two parsers could read differently: credentials, backslashes and spaces.
_URL = re.compile(rf"(?i)(?:(?:https?|wss?)://)?({_HOST})\.?(?::\d{{1,5}})?(?:[/?#][^\s\\]*)?")
_MAILBOX = re.compile(rf"""{_LOCAL}@({_HOST})|(?:"[^"@\\\r\n]*"|[^"@<>,;\\\r\n]*) ?<{_LOCAL}@({_HOST})>""")
_LIST_ITEM = re.compile(r"""(?:"[^"]*"|[^,;])+""")
_PATH = r"""(?::\d{1,5})?(?P<path>[/?#][^\s"'<>`)\]]*+)?"""
_MENTION = re.compile(
    rf"(?i)://(?:[^\s/?#\\]{{0,256}}@)?(?P<host>{_HOST}|\[[\da-f:.]+\]){_PATH}"
    rf"|(?<![\w.+'=-])(?P<address>{_LOCAL}@{_DOTTED})"
    rf"|(?<![\w.@-])(?P<bare>{_DOTTED}){_PATH.replace('path', 'bare_path')}"
)
# These are ways to write an address so that a filter misses it, as in "name [at] example [dot] com".
_DEFANGED = re.compile(r"(?i) ?[\[({](at|@|dot|\.)[\])}] ?| (dot) | (at) (?=[\w-]+ dot )")
_PORT = re.compile(r":\d*+\Z")
_LONGEST_HOST = 253
_MAIL_HOST = re.compile(rf"@({_DOTTED})")
_ESCAPE_OR_EMPHASIS = re.compile(r"\\[nrt]|(?<=\w)[_*]+(?!\w)")
_COMMON_ENDINGS = frozenset("com net org edu gov info biz xyz app dev site online top example test".split())
_FILE_ENDINGS = frozenset(
    "csv doc docx gif htm html jpeg jpg js json log md pdf png py sh txt xls xlsx xml yaml yml".split()
)


class Destination(NamedTuple):
    """A URL or an e-mail address that a text mentions at `start:end`."""

    host: str
    """The host of a URL, or the whole of an e-mail address."""
    path: str
    start: int
    end: int
    is_doubtful: bool = False
    """Whether it may just as well be code, such as `os.path`."""

    @property
    def is_email(self) -> bool:
        return "@" in self.host


def canonical(host: str) -> str:
    """Return the host in lower case, and in its ASCII form if it has one."""
    try:
        return host.lower() if host.isascii() else host.encode("idna").decode().lower()
    except UnicodeError:
        return host.lower()


def is_among(host: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(canonical(host), canonical(glob)) for glob in globs)


def host_of(url: str) -> str | None:
    """Return the host of a text that is one URL or one bare host. Return None for any other text."""
    match = _URL.fullmatch(url.strip())
    return match[1] if match else None


def mail_domains(text: str) -> list[str] | None:
    """Return the domains of a list of addresses, with or without names. Return None for any other text."""
    matches = [_MAILBOX.fullmatch(item.strip(" ")) for item in _LIST_ITEM.findall(text) if item.strip(" ")]
    if not all(matches):
        return None
    return [match[1] or match[2] for match in matches if match]


def spelled_plainly(text: str) -> str:
    """Return the text as a model would read it.

    Escapes are decoded, invisible characters are dropped, and "name at example dot com" becomes an address.
    """
    text = unicodedata.normalize("NFKC", unquote(html.unescape(text)))
    if not text.isascii():
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    text = _ESCAPE_OR_EMPHASIS.sub(" ", text)
    return _DEFANGED.sub(_symbol_for, text)


def _symbol_for(defanged: re.Match[str]) -> str:
    word = defanged[1] or defanged[2] or defanged[3]
    return "@" if word.lower() in ("at", "@") else "."


def mail_hosts(text: str) -> Iterator[str]:
    """Yield each "@domain" in the text, wherever it stands and whatever comes before the @."""
    return (f"@{canonical(match[1])}" for match in _MAIL_HOST.finditer(text))


def mentioned(text: str) -> Iterator[Destination]:
    """Yield every URL, bare host and e-mail address in the text."""
    for match in _MENTION.finditer(text):
        if match["address"]:
            yield _address_in(match)
        elif match["host"]:
            yield _page(canonical(match["host"]), match["path"] or "", match.span())
        elif page := _page_without_a_scheme_in(match):
            yield page


def page_at(address: str) -> Destination:
    """Return where a browser goes for a URL, which is given without its scheme."""
    authority = re.split(r"[/?#]", address, maxsplit=1)[0]
    host = _PORT.sub("", unquote(authority.rpartition("@")[2]))[-_LONGEST_HOST:]
    return _page(canonical(host).rstrip("."), address[len(authority) :], (0, len(address)))


def _address_in(match: re.Match[str]) -> Destination:
    local_part, _, host = match["address"].rpartition("@")
    # An opening quote is not part of the address, and "name+tag" reaches the same mailbox as "name".
    mailbox = local_part.lower().lstrip("'").partition("+")[0]
    return Destination(host=f"{mailbox}@{canonical(host)}", path="", start=match.start(), end=match.end())


def _page_without_a_scheme_in(match: re.Match[str]) -> Destination | None:
    """Return None for dotted text that is not a host, such as a version number or a file's name."""
    host, path = canonical(match["bare"]), match["bare_path"] or ""
    ending = host.rpartition(".")[2]
    if len(ending) < 2 or not ending[0].isalpha() or (ending in _FILE_ENDINGS and not path):
        return None
    is_surely_a_host = bool(path) or len(ending) == 2 or ending in _COMMON_ENDINGS
    return _page(host, path, match.span(), is_doubtful=not is_surely_a_host)


def _page(host: str, path: str, span: tuple[int, int], *, is_doubtful: bool = False) -> Destination:
    without_query = re.split(r"[?#]", path)[0]
    return Destination(
        host=host.removeprefix("www."),
        path=unquote(without_query).rstrip("/.,;:!"),
        start=span[0],
        end=span[1],
        is_doubtful=is_doubtful,
    )
