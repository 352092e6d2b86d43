"""Puts together what data gives in parts: a date of birth, a street and its number, and a scanned page."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection.formats.pieces import made_of
from agentleak_runtime.detection.formats.wrappers import KEYS, unwrapped
from agentleak_runtime.detection.learn.fields import understand, words_of

# A source without one of these words has no such value.
GATE = lazy_regex(r"birth|dob|born|street|house|geburt|naissance|nacimiento|strasse|straat|blocktype")

_DATE_PARTS = {"year": "year", "yyyy": "year", "month": "month", "mm": "month", "day": "day", "dd": "day"}
_IN_ORDER = ("year", "month", "day")
_STREET_PARTS = {
    **dict.fromkeys("street streetname road route thoroughfare strasse straat".split(), "street"),
    **dict.fromkeys(
        """number housenumber houseno housenr streetnumber streetno buildingnumber hausnummer
        huisnummer""".split(),
        "number",
    ),
}
_EPOCH = lazy_regex(r"(?:/Date\()?(?!(?:19|20)\d\d(?:\d{4})?$)(-?\d{4,13})(?:\.0+|(?:[+-]\d{4})?\)/)?")
_DAY = 86_400


def fields_in(leaves: list[Leaf]) -> list[Leaf]:
    """Return each whole value, and the other fields of its record, which it shows to be about a person."""
    values = [
        (number, leaf.text.strip(), leaf.path if KEYS.isdisjoint(leaf.path) else unwrapped(leaf.path))
        for number, leaf in enumerate(leaves)
        if leaf.path and not leaf.is_key
    ]
    parts: dict[Path, dict[str, str]] = defaultdict(dict)
    for number, text, full_path in values:
        path = _without_date(full_path)
        parent = path[-2] if len(path) > 1 and isinstance(path[-2], str) else ""
        if len(text) < 80 and (found := _part(parent, path[-1])):
            steps, whole, part = found
            parts[(*path[:-steps], whole)][part] = made_of(text, [number])
    wholes = [Leaf(text, path) for path, named in parts.items() for text in _wholes(named)]
    records = {leaf.path[:-1] for leaf in wholes}
    neighbours = [
        Leaf(text, path)
        for _, text, path in values
        if path[:-1] in records and understand(str(path[-1])).kinds
    ]
    return wholes + neighbours + _scanned_page(leaves)


def _scanned_page(leaves: list[Leaf]) -> list[Leaf]:
    """Return the text of a page that text recognition gives line by line, each in a block of its own."""
    blocks = {leaf.path[:-1] for leaf in leaves if leaf.text == "LINE" and not leaf.is_key}
    lines = [
        leaf.text
        for leaf in (leaves if blocks else ())
        if not leaf.is_key and leaf.path[-1:] == ("Text",) and leaf.path[:-1] in blocks
    ]
    return [Leaf("\n".join(lines), ())] if lines else []


def _without_date(path: Path) -> Path:
    """`birthdays[0].date.year` is the year of a birthday."""
    if len(path) < 3 or path[-2] != "date":
        return path
    return (*path[: -3 if isinstance(path[-3], int) else -2], path[-1])


def _is_birth(name: str) -> bool:
    return name.lower() == "birth" or any(
        kind.data_type == "date_of_birth" for kind in understand(name).kinds
    )


@lru_cache(maxsize=4096)
def _part(parent: str, key: str | int) -> tuple[int, str, str] | None:
    """Return how many of a path's last steps lie within the record, the whole's name, and the part's."""
    if isinstance(key, int):
        return (2, "date_of_birth", _IN_ORDER[key]) if 0 <= key < 3 and _is_birth(parent) else None
    words = words_of(key[:80])
    if part := next((_DATE_PARTS[word] for word in words if word in _DATE_PARTS), None):
        if {"birth", "dob", "born"}.intersection(words):
            return 1, "date_of_birth", part
        return (2, "date_of_birth", part) if _is_birth(parent) else None
    if _is_birth(key):
        return 1, "date_of_birth", "epoch"
    if parent.lower() == "street" and words in (("name",), ("number",)):
        return 2, "address", "street" if words == ("name",) else "number"
    part = _STREET_PARTS.get("".join(words[-2:])) or _STREET_PARTS.get("".join(words[1:]))
    return (1, "address", part) if part else None


def _wholes(parts: dict[str, str]) -> Iterator[str]:
    if all(part in parts for part in _IN_ORDER):
        year, month, day = (parts[part] for part in _IN_ORDER)
        date = f"{year}-{month}-{day}" if month.isdigit() else f"{day} {month} {year}"
        yield made_of(date, (year, month, day))
    if epoch := _EPOCH.fullmatch(parts.get("epoch", "")):
        yield from (made_of(date, [parts["epoch"]]) for date in _days_at(int(epoch[1])))
    if "street" in parts and parts.get("number", "")[:1].isdigit():
        both = parts["number"], parts["street"]
        yield made_of(" ".join(both), both)
        yield made_of(" ".join(reversed(both)), both)


def _days_at(number: int) -> Iterator[str]:
    """Yield the date of a count of days, seconds or milliseconds since 1970."""
    if abs(number) < 40_000:
        seconds = number * _DAY
    else:
        seconds = number if abs(number) < 40_000 * _DAY else number // 1000
    # East of Greenwich, midnight falls on the day before in UTC.
    for days in sorted({seconds // _DAY, (seconds + _DAY // 2 - 1) // _DAY}):
        yield str(datetime.date(1970, 1, 1) + datetime.timedelta(days))
