"""Reads the statements, reports and notifications of ISO 20022: camt.052, camt.053 and camt.054."""

from collections.abc import Iterator

from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.fields import Field, Record
from agentleak_runtime.detection.formats.standards.trees import Node

_PARTIES = {"ownr": "account_holder", "dbtr": "sender", "cdtr": "recipient"}
_ACCOUNT = ("account_number", "Id.IBAN Id.Othr.Id")
# By the name of an element, the field that it gives and the paths of the values.
_VALUES = {
    **dict.fromkeys(("acct", "dbtracct", "cdtracct"), _ACCOUNT),
    "bal": ("account_balance", "Amt"),
    "ntry": ("amount", "Amt"),
    "rmtinf": ("details", "Ustrd"),
}


def records(root: Node) -> Iterator[Record]:
    yield (field for node in root.walk() for field in _fields_of(node))


def _fields_of(node: Node) -> Iterator[Field]:
    if node.name in _VALUES:
        name, paths = _VALUES[node.name]
        yield from ((name, text) for text in node.texts(paths))
    elif node.name in _PARTIES:
        yield _PARTIES[node.name], node.get("Nm Pty.Nm")
        for place in node.all("PstlAdr Pty.PstlAdr"):
            street = [fields.composed(*place.texts("StrtNm BldgNb")), *place.texts("AdrLine")]
            yield from fields.address(street, place.get("TwnNm"), "", place.get("PstCd"))
