"""Reads the options and operands of one program that uses the network."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentleak_guards.reach.commands.programs import Operands, Program
from agentleak_guards.reach.commands.traffic import UNSEEN, URL, Collector, is_local

# These are `@file`, `name@file`, `name=@file` and `name=<file`. `name=a@b.org` is plain text.
_FILE_REFERENCE = re.compile(r"@|[\w\[\]-]++:?=[@<]")
_NAMED_FILE = re.compile(r"[\w-]++@")
_LIKELY_ADDRESS = re.compile(rf"[.:{UNSEEN}]")
_REMOTE_PATH = re.compile(rf"([^/:\s]{{2,}}+|{UNSEEN}):(?!//)(.*)", re.DOTALL)
_REMOTE_SOURCE = re.compile(
    r"(?<![\w+])[\w+]++://\S+|^(?:[\w.-]++@[\w-]++\.[\w.-]++|(?:[\w-]++\.)++[a-z]{2,}+):\S+"
)
_SOCAT_HOST = re.compile(r"(?i)(?:tcp|udp|ssl|openssl)[46]?(?:-connect|-sendto)?:(\[[^\]]*\]|[^:]*)")
_MAIL_RECIPIENTS = re.compile(r"(?im)^(?:to|cc|bcc):(.*)")
_UPLOAD_COMMAND = re.compile(r"\b(?:m?put|reput|mirror)\b")
_METHODS_AND_RECORDS = frozenset("GET POST PUT PATCH DELETE HEAD OPTIONS A AAAA TXT MX NS CNAME ANY".split())
_NEED_AN_ADDRESS = (Operands.SOURCES, Operands.TARGETS, Operands.PROJECT, Operands.SOCAT_ADDRESSES)


@dataclass
class _Invocation:
    addresses: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)


def read_invocation(program: Program, arguments: list[str], stdin: str | None, collector: Collector) -> None:
    if arguments in (["--help"], ["-h"], ["--version"]):
        return
    call = _Invocation()
    for option, value in _options(program, arguments):
        if not option:
            call.operands.append(value)
        elif option in program.addresses.split():
            call.addresses += value.split(",") if program.operands is Operands.MAILBOXES else [value]
        elif option in program.uploads.split():
            call.sent.append(UNSEEN)
        elif option in program.sends.split():
            call.sent.append(_content_of(program, option, value, stdin))
    if program.sends_stdin and stdin is not None:
        call.sent.append(stdin)
    if program.operands in (Operands.SOURCES, Operands.TARGETS):
        _read_sources(call, arguments, uploads=program.operands is Operands.TARGETS)
    else:
        _read_operands(program, call)
    if call.addresses or (call.sent and program.operands not in _NEED_AN_ADDRESS):
        collector.add(call.addresses, call.sent)


def _options(program: Program, arguments: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each option that takes a value with that value, and each operand with an empty option."""
    valued = set(f"{program.sends} {program.uploads} {program.addresses} {program.local}".split())
    has_clusters = not any(len(option) > 2 and option[1] != "-" for option in valued)
    words = iter(arguments)
    for word in words:
        if not word.startswith("-") or word == "-":
            yield "", word
            if program.operands is Operands.HOST_FIRST:
                yield from (("", rest) for rest in words)
        elif word.startswith("--") or not has_clusters:
            option, equals, value = word.partition("=")
            if option.lower() in valued:
                yield option.lower(), value if equals else next(words, "")
        else:  # as in `-sSd@file`, where the first letter that takes a value ends the cluster
            index = next((index for index, letter in enumerate(word) if f"-{letter}" in valued), None)
            if index is not None:
                yield f"-{word[index]}", word[index + 1 :] or next(words, "")


def _content_of(program: Program, option: str, value: str, stdin: str | None) -> str:
    if option in ("--data-raw", "--form-string"):
        return value
    if value == "@-" and stdin is not None:
        return stdin
    is_cookie_file = program.operands is Operands.URLS and option in ("-b", "--cookie") and "=" not in value
    is_named_file = option in ("--data-urlencode", "--url-query") and _NAMED_FILE.match(value)
    return UNSEEN if is_cookie_file or is_named_file or _FILE_REFERENCE.match(value) else value


def _read_operands(program: Program, call: _Invocation) -> None:
    operands = call.operands
    match program.operands:
        case Operands.URLS:
            _read_urls(call)
        case Operands.HOST_FIRST:
            call.addresses += operands[:1]
            call.sent += operands[1:]
        case Operands.FILE_SERVER:
            _read_file_server(call)
        case Operands.HOST_AND_PORT:
            call.addresses += [host for host in operands[:1] if not host.isdigit()]
        case Operands.REPOSITORY:
            call.addresses += [UNSEEN] if operands[:1] == [UNSEEN] else filter(_is_remote, operands)
        case Operands.REQUEST_ITEMS:
            _read_request_items(call)
        case Operands.SOCAT_ADDRESSES:
            _read_socat_addresses(call)
        case Operands.MAILBOXES:
            _read_mailboxes(call)
        case Operands.COPY | Operands.SYNC:
            _read_copy(call, may_be_local=program.operands is Operands.SYNC)
        case Operands.FILES:
            call.addresses += [program.service] if program.service else []
            call.sent.append(UNSEEN)
        case Operands.PROJECT:
            call.addresses = [f"{program.service}/{repository}" for repository in call.addresses]


def _is_remote(path: str) -> bool:
    return bool(URL.match(path) or _REMOTE_PATH.match(path))


def _read_urls(call: _Invocation) -> None:
    """An operand that does not look like an address, beside one that does, is some option's value."""
    operands = [
        word.removeprefix("@")  # `dig` names its server so
        for word in call.operands
        if word.upper() not in _METHODS_AND_RECORDS and not word.startswith("+")
    ]
    is_likely = {word: bool(_LIKELY_ADDRESS.search(word)) or is_local(word) for word in operands}
    has_address = bool(call.addresses) or any(is_likely.values())
    for word in operands:
        (call.addresses if is_likely[word] or not has_address else call.sent).append(word)


def _read_request_items(call: _Invocation) -> None:
    operands = [word for word in call.operands if word.upper() not in _METHODS_AND_RECORDS]
    call.addresses += [f"localhost{url}" if url.startswith(":") else url for url in operands[:1]]
    call.sent += [
        UNSEEN if _NAMED_FILE.match(item) or _FILE_REFERENCE.match(item) else item for item in operands[1:]
    ]


def _read_socat_addresses(call: _Invocation) -> None:
    for word in call.operands:
        if match := _SOCAT_HOST.match(word):
            call.addresses.append(match[1])
        elif word.upper() not in ("-", "STDIO", "STDIN", "STDOUT"):
            call.sent.append(UNSEEN)


def _read_mailboxes(call: _Invocation) -> None:
    headers = [match[1] for text in call.sent for match in _MAIL_RECIPIENTS.finditer(text)]
    for text in call.operands + headers:
        call.addresses += [word for word in re.split(r"[\s,<>]", text) if "@" in word or UNSEEN in word]


def _read_file_server(call: _Invocation) -> None:
    call.addresses += call.operands[:1]
    if any(map(_UPLOAD_COMMAND.search, call.sent)):
        call.sent.append(UNSEEN)


def _read_copy(call: _Invocation, *, may_be_local: bool) -> None:
    if not may_be_local and call.operands[-1:] == [UNSEEN] and not any(map(_is_remote, call.operands)):
        call.sent.append(UNSEEN)
    for index, word in enumerate(call.operands):
        if URL.match(word):
            call.addresses.append(word)
        elif match := _REMOTE_PATH.match(word):
            call.addresses.append(match[1])
            call.sent.append(match[2])
        else:
            continue
        if index > 0:
            call.sent.append(UNSEEN)


def _read_sources(call: _Invocation, arguments: list[str], *, uploads: bool) -> None:
    call.addresses += [match[0] for word in arguments for match in _REMOTE_SOURCE.finditer(word)]
    if uploads:
        call.sent.append(UNSEEN)
