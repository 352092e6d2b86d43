"""Tells from a text's labels alone whether its pairs are worth taking apart. In most logs they are not."""

from collections.abc import Iterable
from functools import lru_cache

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.formats.siblings import may_hold_pairs
from agentleak_runtime.detection.learn.fields import PEOPLE, Field, Strength, understand
from agentleak_runtime.detection.learn.people import People

_MAILBOX = lazy_regex(r"@(?<=\S@)\w")


def may_be_sensitive(text: str, labels: Iterable[str]) -> bool:
    """Whether any value under these labels may be sensitive, leaving aside the policy's own fields."""
    distinct = set(labels)
    return bool(_MAILBOX.search(text)) or any(map(_is_telling, distinct)) or may_hold_pairs(distinct)


def may_name_a_value(text: str, paths: list[Path]) -> bool:
    """The same for the paths of data. In a list of lists, the labels may be data too."""
    keys = {step for path in paths for step in path if type(step) is str}
    if may_be_sensitive(text, keys):
        return True
    return any(sum(type(step) is not str for step in path) > 1 for path in paths)


@lru_cache(maxsize=8192)
def _is_telling(label: str) -> bool:
    """Whether the label marks its value, or shows that a record with a name in it is a person's."""
    field = understand(label[:100])
    if label == "columns" or not PEOPLE.isdisjoint(field.english[-1:]):  # these give others their meaning
        return True
    if any(kind.strength >= Strength.PERSONAL for kind in field.kinds):
        return True
    people = People()
    people.note_other((), understand("name"), "Zelda Quarrington", "person_name")
    data_types = [kind.data_type for kind in field.kinds]
    for data_type in (None, *data_types):
        people.note_other((), field, "", data_type)
    return people.settle() or any(people.owns((), field, Field(), data_type) for data_type in data_types)
