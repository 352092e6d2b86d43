"""Reads YAML that is nested or has a block of text. Flat `key: value` lines need no parser.

Only the parser's events are used, so no tag is run and no alias of a collection is expanded. Each entry at
the top level is parsed by itself, so an error or a line of prose costs no more than the rest of one entry.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import filterfalse

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection.formats.relevance import may_be_sensitive
from agentleak_runtime.detection.formats.standards import lines

_KEY = r"""(?:[^\W\d][\w./-]*+|"[^"\n]++"|'[^'\n]++')"""
_MAY_NEST = lazy_regex(r":(?: [|>&][\w+-]*+)?[ \xa0]*+(?:[\r\n\x1b]|\\[rn]|#)|kind: Secret")
_NESTS = lazy_regex(
    rf":(?: &\w++)?(?: ++#.{{0,200}}+| *+)\n(?: *+#.*+\n)? *+(?:- |(?<= ){_KEY}:\s)|: [|>]|kind: Secret"
)
_ANY_KEY = lazy_regex(r"(?:^|[\n,{])([^:\n,{]++):")
_HOLDS_A_DOCUMENT = lazy_regex(r": [|>]|: Secret|: Opaque|apiVersion: v1|resourceType:")
_MARGIN = lazy_regex(r"(?m)^[ \t]*+(?=\S++(?<=:)(?: |$)|- )")
# An entry with all the lines under it, or the line that starts the next document.
_ENTRY = lazy_regex(
    rf"(?m)^(?:{_KEY}:(?= |$).*+(?:\n(?:[ #].*+|- .*+|$))*+|- .*+(?:\n(?:[ #].*+|$))*+|---|```)"
)
_UNPRINTABLE = lazy_regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Blocks of a program or a docstring, which parse as YAML.
_PYTHON = ("try:", "else:", "finally:", "Args:", "Arguments:", "Attributes:", "Returns:", "Raises:")
_SPACES = str.maketrans(
    {"\t": "  ", "\xa0": " "}
)  # YAML forbids these in indentation, but editors write them
_ACCOUNT = lazy_regex(r"[a-z][\w-]*+")
_NO_VALUE = frozenset({"", "~", "null", "true", "false"})
_DEEPEST = 32
_LONGEST_REPEATED = 200  # a key is repeated in every path under it, and an anchor at every alias


@dataclass(slots=True, repr=False)
class _Collection:
    path: Path
    is_mapping: bool
    count: int = 0
    """How many nodes it has had. In a mapping, keys and values take turns."""
    key: str = ""


def leaves_in(text: str, under: Path, *, has_own_fields: bool) -> Iterator[Leaf]:
    if not _MAY_NEST.search(text) or not _NESTS.search(text := lines.tidied(text).translate(_SPACES)):
        return
    keys = (key.strip(" -\"'") for key in set(_ANY_KEY.findall(text)))
    if not (has_own_fields or _HOLDS_A_DOCUMENT.search(text) or may_be_sensitive(text, keys)):
        return
    margin = _MARGIN.search(text)
    text = _UNPRINTABLE.sub(" ", f"\n{text}".replace(f"\n{margin[0]}", "\n") if margin else text)
    entries = [entry for entry in _ENTRY.finditer(text) if not entry[0].startswith(_PYTHON)]
    if not any(_NESTS.search(entry[0]) for entry in entries):
        return
    anchors: dict[str, str] = {}
    document = 0
    for entry in entries:
        if entry[0] in ("---", "```"):
            document += 1
        else:
            path = (*under, document, entry.start()) if entry[0][0] == "-" else (*under, document)
            yield from filterfalse(_is_a_setting, _entry_leaves(entry[0], path, anchors))


def _is_a_setting(leaf: Leaf) -> bool:
    """Whether it names an account, and would be taken for a person."""
    is_a_user = not leaf.is_key and str(leaf.path[-1]).lower().endswith("user")
    return is_a_user and _ACCOUNT.fullmatch(leaf.text) is not None


def _entry_leaves(entry: str, path: Path, anchors: dict[str, str]) -> Iterator[Leaf]:
    import yaml

    opened: list[_Collection] = []
    with suppress(yaml.YAMLError):
        for event in yaml.parse(entry, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                opened.pop()
            if not isinstance(event, yaml.NodeEvent):
                continue
            if isinstance(event, yaml.ScalarEvent):
                text = event.value if event.tag is None or event.tag.startswith("tag:") else ""  # !Ref Name
                if event.anchor and len(text) <= _LONGEST_REPEATED:
                    anchors[event.anchor] = text
            else:
                text = anchors.get(event.anchor or "", "") if isinstance(event, yaml.AliasEvent) else ""
            here, is_key = _next_place(opened[-1], text) if opened else (path, False)
            if isinstance(event, yaml.CollectionStartEvent):
                if len(opened) == _DEEPEST:
                    return
                opened.append(_Collection(here, isinstance(event, yaml.MappingStartEvent)))
            elif text not in _NO_VALUE:
                yield Leaf(text.strip(), here, is_key)


def _next_place(collection: _Collection, text: str) -> tuple[Path, bool]:
    """Count a node in its collection. Return its path, and whether it is a key."""
    collection.count += 1
    if not collection.is_mapping:
        return (*collection.path, collection.count - 1), False
    is_key = collection.count % 2 == 1
    if is_key:
        collection.key = text[:_LONGEST_REPEATED]
    return (*collection.path, collection.key), is_key
