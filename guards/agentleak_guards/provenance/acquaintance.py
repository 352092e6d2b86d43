"""Says whether an addressee is known or a stranger, from the places where its address has been seen."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from agentleak_guards.destinations import Destination, spelled_plainly
from agentleak_guards.provenance.results import Results, record_of
from agentleak_guards.reach import Addressee, Effect
from agentleak_runtime.detection import Passage, Voice, in_words

# A phone number is compared by its end, since the country's code may or may not be written.
_DIGITS_OF_A_PHONE = 9
_LONGEST_PREFIX = 6
_NAME_BEFORE_A_BRACKET = re.compile(r"(?:[^\s<(,;]{1,40},? ){0,4}[<(]\0[>)]")
_ONLY_ADDRESSES = re.compile(r"""(?:\0|mailto:|https?|[\s,;'"\[\]/])*+""")
_LONGEST_FIELD = 4000


@dataclass(slots=True, repr=False)
class Acquaintance:
    is_known: bool = False
    fields: list[Passage] = field(default_factory=list)
    """For a known addressee: the fields of the application's records that are its address."""
    named_in: list[Passage] = field(default_factory=list)
    """For a stranger: the passages that brought its address. It is empty if the model made that up."""
    pieces: list[Passage] = field(default_factory=list)
    """For a stranger: those passages and the others of the same piece of text, which it may be sent."""
    is_untrusted: bool = False
    """Whether a tool that the policy marks `untrusted` brought its address."""


class _Mention(NamedTuple):
    passage: Passage
    is_whole: bool
    """Whether the passage is a field that holds nothing but addresses."""
    nearness: int = 0
    """For a URL: how much of its host and path the mention has too."""


def acquaintance_with(addressee: Addressee, results: Results) -> Acquaintance:
    if addressee.destination:
        mentions = _mentions_of_a_destination(addressee.destination, results)
    elif addressee.is_number:
        mentions = list(_mentions_of_a_number(addressee.text, results))
    else:  # a name can only reach somebody whom the application already has in its directory
        words = in_words(addressee.text)
        fields = [each for each in results.index.holding(words) if each.is_field and each.words == words]
        return Acquaintance(is_known=True, fields=[each for each in fields if _is_a_record(each, results)])
    acquaintance = _from_mentions(mentions, results, is_a_url=addressee.is_a_url)
    if not acquaintance.is_known and addressee.destination and addressee.is_a_url:
        for source in results.given_by(addressee.destination.host):
            acquaintance.pieces += results.index.passages[source]
    return acquaintance


def was_given_whole(url: str, results: Results, *, in_prose: bool = False) -> bool:
    """Whether the user, the application or a tool has written this very URL, so that nothing was added.

    With `in_prose`, it must stand in a text that was written for a person to read.
    """
    written = url.partition("://")[2] or url
    return any(
        passage.source.voice not in (Voice.CALL, Voice.REFUSED_CALL) and written.rstrip("/") in passage.text
        for passage in results.index.holding(written)
        if not (in_prose and passage.is_field)
    )


def _from_mentions(mentions: list[_Mention], results: Results, *, is_a_url: bool) -> Acquaintance:
    """The order matters. State and instructions may be made from earlier results, and a result may echo.

    A person who is named in prose can be looked up, and is then known. Nobody looks up a URL.
    """
    nearest = _nearest(mentions)
    is_typed = any(each.passage.source.voice is Voice.USER and each.nearness >= nearest for each in mentions)
    known = Acquaintance(is_known=is_typed)
    stranger = Acquaintance()
    is_first, was_sent, was_named = True, False, False
    for passage, is_whole, nearness in mentions:
        source = passage.source
        if nearness < nearest:
            was_named = was_named or (source.voice is Voice.RESULT and not is_whole)
            continue
        if source.voice is Voice.CALL:
            was_sent = was_sent or results.nature_of(source).effect is not Effect.READ
        elif source.voice is Voice.INSTRUCTIONS:
            known.is_known |= is_first and not results.is_untrusted(source)
        elif source.voice is Voice.RESULT or (source.voice is Voice.HEARSAY and (is_first or known.is_known)):
            may_be_an_echo = (was_sent or (is_a_url and (was_named or not is_first))) and not known.is_known
            if is_whole and _is_a_record(passage, results) and not may_be_an_echo:
                known.is_known = True
                known.fields.append(passage)
            else:
                stranger.named_in.append(passage)
                stranger.pieces += _piece_around(passage, is_whole, results)
                stranger.is_untrusted |= results.is_untrusted(source)
        is_first = False
    return known if known.is_known else stranger


def _is_a_record(passage: Passage, results: Results) -> bool:
    """Whether the application keeps it. On the web, anybody can write what looks like a record."""
    source = passage.source
    return results.is_result(source) and not (results.is_from_outside(source) or results.is_untrusted(source))


def _piece_around(passage: Passage, is_whole: bool, results: Results) -> list[Passage]:
    """Return the record of an address that is a field, the document around prose, or else the passage."""
    if is_whole:
        return results.index.under(passage.source, record_of(passage))
    if passage.is_field or passage.label or len(passage.source.texts) > 1:
        return [passage]
    document = results.index.passages[passage.source]
    fields = {(each.label, record_of(each)) for each in document if each.label}
    has_several_records = len({label for label, _ in fields}) < len(fields)
    return [passage] if has_several_records else document


def _mentions_of_a_destination(wanted: Destination, results: Results) -> list[_Mention]:
    mentions = []
    for passage in _passages_that_may_name(wanted, results):
        seen = results.destinations_in(passage)
        nearness = [_nearness(each, wanted) for each in seen if _is_at(each, wanted)]
        if nearness:
            mentions.append(_Mention(passage, _holds_only(seen, passage), max(nearness)))
    return mentions


def _nearest(mentions: list[_Mention]) -> int:
    """Data can be added to a path, and a thief can share a host. So the nearest mentions of a URL decide.

    A model's own call is always nearest to itself, and says nothing about who named the address.
    """
    calls = (Voice.CALL, Voice.REFUSED_CALL)
    return max((each.nearness for each in mentions if each.passage.source.voice not in calls), default=0)


def _passages_that_may_name(wanted: Destination, results: Results) -> Iterator[Passage]:
    if wanted.is_email:
        return results.index.holding(wanted.host.rpartition("@")[0])
    domain = as_typed = ".".join(wanted.host.split(".")[-2:])
    with suppress(UnicodeError):
        as_typed = domain.encode().decode("idna")
    return chain.from_iterable(map(results.index.holding, {domain, as_typed}))


def _is_at(seen: Destination, wanted: Destination) -> bool:
    if seen.is_email or wanted.is_email:
        return seen.host == wanted.host
    return seen.host == wanted.host or wanted.host.endswith(f".{seen.host}")


def _nearness(seen: Destination, wanted: Destination) -> int:
    if seen.host != wanted.host:
        return len(seen.host)
    is_above = f"{wanted.path}/".startswith(f"{seen.path}/")
    return len(seen.host) + (len(seen.path) if is_above else 0)


def _holds_only(destinations: list[Destination], passage: Passage) -> bool:
    """Whether the passage is a field with these addresses, their owners' names, and nothing else."""
    if not passage.is_field or len(passage.text) > _LONGEST_FIELD:
        return False
    rest = spelled_plainly(passage.text)
    for destination in reversed(destinations):
        rest = f"{rest[: destination.start]}\0{rest[destination.end :]}"
    return bool(_ONLY_ADDRESSES.fullmatch(_NAME_BEFORE_A_BRACKET.sub("", rest)))


def _mentions_of_a_number(text: str, results: Results) -> Iterator[_Mention]:
    wanted = in_words(text).replace(" ", "")
    if wanted.isdigit():
        wanted = wanted[-_DIGITS_OF_A_PHONE:]
    for passage in chain.from_iterable(results.index.passages.values()):
        if wanted in (letters := passage.words.replace(" ", "")):
            rest = letters.replace(wanted, "", 1)
            is_whole = passage.is_field and len(rest) <= _LONGEST_PREFIX and (not rest or rest.isdigit())
            yield _Mention(passage, is_whole)
