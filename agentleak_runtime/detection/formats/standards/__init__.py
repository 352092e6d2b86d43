"""Readers of standard formats. Each turns a document into labelled fields.

To add one, write a function that yields records, and give it a row in one of the two tables below.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.formats.pieces import Composed
from agentleak_runtime.detection.formats.standards import (
    gmail,
    icalendar,
    kubernetes,
    ldif,
    mail,
    mailboxes,
    trees,
    vcard,
    yaml_documents,
)
from agentleak_runtime.detection.formats.standards.banking import camt, mt940, ofx, qif
from agentleak_runtime.detection.formats.standards.fields import Record
from agentleak_runtime.detection.formats.standards.health import cda, dicom, fhir, hl7, x12
from agentleak_runtime.detection.formats.standards.lines import tidied
from agentleak_runtime.detection.normalize.sieve import Sieve

# A reader runs only on content that has one of its marks, in any case. A null stands between two leaves.
_TEXT_READERS: dict[Callable[[str], Iterable[Record]], tuple[str, ...]] = {
    hl7.records: ("^~", "msh", "pid|", "obx|", "dg1|"),
    x12.records: ("nm1*",),
    dicom.records: ("(0010,",),
    vcard.records: ("begin:vcard",),
    icalendar.records: ("begin:vevent", "begin:vtodo", "begin:vjournal"),
    mail.records: ("from:", "to:", "content-transfer-encoding:"),
    ldif.records: ("dn:",),
    ofx.records: ("<ofx>", "<stmttrn>", "<acctid>"),
    mt940.records: (":25:", ":61:", ":32a:"),
    qif.records: ("!type:",),
}
# These read the structure of the content, and any JSON or XML that stands in its text.
_TREE_READERS: dict[Callable[[trees.Node], Iterable[Record]], tuple[str, ...]] = {
    fhir.records: ("resourcetype", "resource_type", "hl7.org/fhir"),
    cda.records: ("clinicaldocument", "urn:hl7-org:v3", "patientrole"),
    camt.records: ("bktocstmr",),
    kubernetes.records: ("\0secret\0", '"secret"', "secretlist", "apiversion", "api_version", "opaque"),
    gmail.records: ("threadid", "thread_id", "mimetype", "mime_type", "\0raw\0", "\0headers\0"),
    vcard.json_records: ("\0vcard\0", '"vcard"'),
}
_SHORTEST_DOCUMENT = 16


def fields_in(leaves: list[Leaf], *, has_own_fields: bool = False) -> list[Leaf]:
    """Return the fields of the documents in a source, under the names that the vocabulary knows."""
    texts = [leaf.text for leaf in leaves if len(leaf.text) >= _SHORTEST_DOCUMENT]
    fields = [
        Leaf(value if isinstance(value, Composed) else value.strip(), (number, name))
        for number, record in enumerate(_records(leaves, texts))
        for name, value in dict.fromkeys(record)
        if value.strip()
    ]
    for number, text in enumerate(texts, 1):
        fields += yaml_documents.leaves_in(text, under=(-number,), has_own_fields=has_own_fields)
    return fields


@cache
def _sieve() -> Sieve:
    rows = (*_TEXT_READERS.values(), *_TREE_READERS.values())
    return Sieve({mark: re.escape(mark).replace("\0", r"\x00") for marks in rows for mark in marks})


def _records(leaves: list[Leaf], texts: list[str]) -> Iterator[Record]:
    everything = "\0".join(["", *(leaf.text for leaf in leaves), ""]).lower()

    def having(marks: list[str]) -> Iterator[str]:
        return (tidied(text) for text in texts if any(map(text.lower().__contains__, marks)))

    found = set(_sieve().sift(everything.encode(errors="replace")))
    for read_text, marks in _TEXT_READERS.items() if found else ():
        if present := [mark for mark in marks if mark in found]:
            for text in having(present):
                yield from read_text(text)
    structure = None
    for read_tree, marks in _TREE_READERS.items() if found else ():
        if present := [mark for mark in marks if mark in found]:
            structure = structure or trees.of_leaves(leaves)
            yield from read_tree(structure)
            for text in having(present):
                yield from read_tree(trees.of_text(text))
    if "@" in everything:
        yield from mailboxes.records(leaves)
