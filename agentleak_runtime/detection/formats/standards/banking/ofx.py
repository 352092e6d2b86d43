"""Reads statements in OFX. Version 1 is SGML, which leaves out the end tags, so only start tags are used."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards.fields import Record, unescaped

_ELEMENT = lazy_regex(r"<(\w++)>\s*+([^<\n]*+)")
_NAMES = {
    "ACCTID": "account_number",
    "BANKID": "routing_number",
    "BALAMT": "account_balance",
    "AVAILCASH": "account_balance",
    "TRNAMT": "amount",
    "MKTVAL": "amount",
    "NAME": "payee",
    "MEMO": "details",
    "ADDR1": "street_address",
    "PHONE": "phone",
    "USERID": "customer_id",
    "USERPASS": "password",
    "TAXID": "tax_id",
}


def records(text: str) -> Iterator[Record]:
    elements = _ELEMENT.findall(text)
    yield [(name, unescaped(value)) for tag, value in elements if (name := _NAMES.get(tag.upper()))]
