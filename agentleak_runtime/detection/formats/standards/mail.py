"""Reads mail in RFC 5322 and MIME: the people in its headers, and the text that is encoded in its parts.

Each block of headers is read with the body that follows it, wherever it stands. That covers mailbox files,
forwarded messages and a message whose top is missing, none of which `email.parser` reads. That parser also
recurses on nested parts, and takes quadratic time on a header's parameters.
"""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards import fields, lines, mailboxes
from agentleak_runtime.detection.formats.standards.fields import TEXT, Record

_FIRST_HEADER = lazy_regex(r"(?i)(?<![\w-])(?:from|to|content-[a-z-]{4,17}):")
_HEADERS = lazy_regex(r"(?m)(?:^[\w-]++:.*+\n?(?:[ \t]++\S.*+\n?)*+)++")
_HEADER = lazy_regex(r"(?m)^([\w-]++):(.*+(?:\n[ \t].*+)*+)")
_CHARSET = lazy_regex(r'(?i)charset="?([\w-]++)')
# A boundary, the next message of a mailbox file, or the end of a code fence.
_END_OF_BODY = lazy_regex(r"(?m)^(?:--\S++(?<=--)$|--\S.*+\n(?i:content-)|From \S++ \w{3} \w{3} |```)")
_DECODERS = {"base64": fields.from_base64, "quoted-printable": fields.from_quoted_printable}


def headers_and_body(message: str) -> tuple[list[tuple[str, str]], str]:
    """Return the headers with which a message begins, and all that follows them."""
    message = message.replace("\r\n", "\n")
    block = _HEADERS.match(message)
    end = block.end() if block else 0
    return _HEADER.findall(message, 0, end), message[end:]


def records(text: str) -> Iterator[Record]:
    text, position = lines.starting_at(_FIRST_HEADER, text), 0
    while block := _HEADERS.search(text, position):
        position = block.end()
        headers = [(name.lower(), " ".join(value.split())) for name, value in _HEADER.findall(block[0])]
        for name, value in headers:
            if name in mailboxes.HEADERS:
                yield mailboxes.people_in(value)
            elif name == "subject" and "=?" in value:
                yield [(TEXT, mailboxes.decoded(value))]
        named = dict(headers)
        if decode := _DECODERS.get(named.get("content-transfer-encoding", "").lower()):
            end = _END_OF_BODY.search(text, position)
            position = end.start() if end else len(text)
            content_type = named.get("content-type", "").lower()
            if not content_type.startswith(("image/", "audio/", "video/")):
                charset = _CHARSET.search(content_type)
                data = decode(text[block.end() : position])
                yield fields.body(fields.as_text(data, charset[1] if charset else ""))
