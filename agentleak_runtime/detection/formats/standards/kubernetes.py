"""Reads Kubernetes Secrets. One in YAML comes here as the leaves that `yaml_documents` has made of it."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards import fields
from agentleak_runtime.detection.formats.standards.fields import TEXT, Field, Record
from agentleak_runtime.detection.formats.standards.trees import Node
from agentleak_runtime.detection.learn.secrets.lookalikes import is_strong

# The endings of the keys that hold a plain setting or a certificate. A tree's names have no underscores.
_SETTINGS = tuple(
    """user username login host hostname server port database db name namespace region zone bucket schema env
    environment mode level driver type enabled timeout domain email log clientid .crt .pub""".split()
)
# A key such as `prod.env` holds a whole file of variables.
_NEVER_A_SETTING = lazy_regex(r"pass|pwd|secret|token|cred|key(?!cloak|space)|\.env$")
_PLAIN_VALUE = lazy_regex(r"(?s)[\w.@:/, -]*+|-----BEGIN .*|ssh-.*")
_BARE_URL = lazy_regex(r"[a-z]++://[\w.:-]++/?")
_BASE64 = lazy_regex(r"(?:[A-Za-z0-9+/]{4}|\s)++(?:[A-Za-z0-9+/]{2,3}=*+)?\s*+")


def records(root: Node) -> Iterator[Record]:
    for node in root.walk():
        if node.get("kind").lower() == "secretlist":  # its items do not say what they are
            yield from map(_secret, node.all("items"))
        elif _is_a_secret(node):
            yield _secret(node)


def _is_a_secret(node: Node) -> bool:
    """`kubectl` prints `kind` after `data`, so output that is cut off has none."""
    if "data" not in node.children and "stringdata" not in node.children:
        return False
    if kind := node.get("kind"):
        return kind.lower() == "secret"
    if node.get("type").startswith(("Opaque", "kubernetes.io/")):
        return True
    values = [entry.text for entry in _entries(node, "data")][:-1]
    return node.get("apiVersion") == "v1" and all(map(_BASE64.fullmatch, values)) and "=" in "".join(values)


def _entries(secret: Node, section: str) -> list[Node]:
    return [entry for data in secret.all(section) for entries in data.children.values() for entry in entries]


def _secret(secret: Node) -> Iterator[Field]:
    for entry in _entries(secret, "stringData"):
        yield TEXT if _is_a_setting(entry.name, entry.text) else "password", entry.text
    for entry in _entries(secret, "data"):
        decoded = fields.as_text(fields.from_base64(entry.text)) if _BASE64.fullmatch(entry.text) else ""
        if _is_a_setting(entry.name, decoded):
            yield TEXT, decoded
        else:
            yield "password", entry.text
            yield "password", "" if "\ufffd" in decoded else decoded


def _is_a_setting(key: str, value: str) -> bool:
    value = value.strip()
    if _BARE_URL.fullmatch(value):
        return True
    is_named_as_one = key.endswith(_SETTINGS) and not _NEVER_A_SETTING.search(key)
    return is_named_as_one and _PLAIN_VALUE.fullmatch(value) is not None and not is_strong(value)
