"""Readers of standard formats. Each turns a document into labelled fields."""

from agentleak_runtime.content.walker import Leaf


def fields_in(leaves: list[Leaf]) -> list[Leaf]:
    """Return the fields of the documents in a source, under the names that the vocabulary knows."""
    return []
