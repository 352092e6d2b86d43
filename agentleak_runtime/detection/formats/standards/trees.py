"""One kind of tree for objects, JSON and XML, so that a standard's reader need not know which it was given.

JSON and XML are split into tokens here. `json` and expat refuse a document that has text around it or a
stray character in it, and `html.parser` takes quadratic time on unclosed tags.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agentleak_runtime.content import literals
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.formats.standards.fields import joined, unescaped

_ITEM = ""  # the name of each item of a list
_DEEPEST = 64
_JSON_START = lazy_regex(r"""[{\[]\s*+["']""")
_JSON_TOKEN = lazy_regex(r"""("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)(\s*+:)?|[\w.+-]++|[{}\[\]]""")
_XML_TOKEN = lazy_regex(r"<(/?)(?:[\w.-]++:)?([\w.-]++)([^<>]*+)>|([^<]++)")
_ATTRIBUTE = lazy_regex(r"""\s(?:[\w.-]++:)?([\w.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")


@dataclass(slots=True, repr=False, eq=False)
class Node:
    """An object, an element or a value. An element's attributes are children too.

    Names are compared without case or inner underscores, since client libraries respell them.
    """

    name: str = _ITEM
    text: str = ""
    children: dict[str, list["Node"]] = field(default_factory=dict)

    def add(self, name: str, text: str = "") -> "Node":
        child = Node(_plain(name), text)
        self.children.setdefault(child.name, []).append(child)
        return child

    def all(self, paths: str) -> list["Node"]:
        """Return the nodes at some paths, such as "code.text code.coding.display". Lists are looked into."""
        found = []
        for path in paths.split():
            nodes = [self]
            for name in _plain(path).split("."):
                named = [child for node in nodes for child in node.children.get(name, ())]
                nodes = [item for child in named for item in child.children.get(_ITEM, [child])]
            found += nodes
        return found

    def texts(self, paths: str) -> list[str]:
        return [node.text for node in self.all(paths) if node.text]

    def get(self, paths: str) -> str:
        """Return the first text at the paths, or an empty one."""
        return next(iter(self.texts(paths)), "")

    def items(self) -> list["Node"]:
        return self.children.get(_ITEM, [])

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all that are under it."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            for children in reversed(node.children.values()):
                waiting += reversed(children)


def _plain(name: str) -> str:
    return (name[:1] + name[1:].replace("_", "")).lower()


def of_leaves(leaves: list[Leaf]) -> Node:
    root = Node()
    opened = [root, root.add(_ITEM)]  # after these two, one node for each step of the last path
    last: tuple[str | int, ...] = ()
    for leaf in leaves:
        path, shared = leaf.path, 0
        most = min(len(last), len(path) - leaf.is_key)
        while shared < most and path[shared] == last[shared]:
            shared += 1
        del opened[shared + 2 :]
        # The lines of JSON Lines all have the same paths, so a key that comes again starts the next object.
        if leaf.is_key and shared == len(path) - 1 and _plain(str(path[-1])) in opened[-1].children:
            opened[-1] = opened[-2].add(opened[-1].name)
        for step in path[shared:]:
            opened.append(opened[-1].add(step if isinstance(step, str) else _ITEM))
        if not leaf.is_key:
            opened[-1].text = leaf.text.strip()
        last = path
    return root


def of_text(text: str) -> Node:
    """Return the JSON and the XML that stand in a text, as far as they go."""
    root, position = Node(), 0
    while start := _JSON_START.search(text, position):
        position = _add_json(root, text, start.start())
    if "<" in text:
        _add_xml(root, text.replace("<![CDATA[", "").replace("]]>", ""))
    return root


def _add_json(root: Node, text: str, start: int) -> int:
    """Add the object or list that starts at this offset, and return the offset of its end."""
    opened, name = [root], _ITEM
    for match in _JSON_TOKEN.finditer(text, start):
        token, string, is_key = match[0], match[1], match[2]
        if string:
            token = _unquoted(string)
        if is_key:
            name = token
            continue
        if not string and token in "{[":
            opened.append(opened[-1].add(name))
        elif not string and token in "}]":
            opened.pop()
        elif string or token not in ("null", "None"):
            opened[-1].add(name, token)
        name = _ITEM
        if not 1 < len(opened) < _DEEPEST:
            return match.end()
    return len(text)


def _unquoted(string: str) -> str:
    is_closed = len(string) > 1 and string[-1] == string[0]
    try:
        return literals.text_of(string if is_closed else string + string[0])
    except ValueError:  # a broken surrogate pair
        return string.strip(string[0])


def _add_xml(root: Node, text: str) -> None:
    """Add the elements. An element's text is its own, or else its `value` attribute, as in FHIR and CDA."""
    opened = [root]
    pieces: dict[Node, list[str]] = {}
    for is_end, name, attributes, content in _XML_TOKEN.findall(text):
        if content:
            if not content.isspace():
                pieces.setdefault(opened[-1], []).append(content)
        elif is_end:
            names = [node.name for node in opened]
            if _plain(name) in names:
                del opened[len(names) - 1 - names[::-1].index(_plain(name)) :]
        else:
            element = opened[-1].add(name)
            for key, double_quoted, single_quoted in _ATTRIBUTE.findall(attributes):
                value = unescaped(double_quoted or single_quoted)
                if key == "value":
                    element.text = value
                else:
                    element.add(key, value)
            if not attributes.endswith("/") and len(opened) < _DEEPEST:
                opened.append(element)
    for element, contents in pieces.items():
        element.text = unescaped(joined(*contents))
