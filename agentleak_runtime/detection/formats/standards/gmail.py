"""Reads a message from Gmail's API: its headers, and the base64url in `raw` and in each `body.data`."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards import fields, mailboxes
from agentleak_runtime.detection.formats.standards.fields import Record
from agentleak_runtime.detection.formats.standards.trees import Node

_BASE64 = lazy_regex(r"[\w+/\r\n-]{16,}+=*+")


def records(root: Node) -> Iterator[Record]:
    for node in root.walk():
        if "value" in node.children and node.get("name").lower() in mailboxes.HEADERS:
            yield mailboxes.people_in(node.get("value"))
        elif "raw" in node.children or "body" in node.children:
            for encoded in filter(_BASE64.fullmatch, node.texts("raw body.data")):
                yield fields.body(fields.as_text(fields.from_base64(encoded)))
