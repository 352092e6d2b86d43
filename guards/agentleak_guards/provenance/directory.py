"""Lists the URLs and e-mail addresses in a session's sources, each with what is known of it."""

import re
from collections.abc import Iterator
from itertools import islice

from agentleak_guards.destinations import Destination, mail_hosts, mentioned, spelled_plainly
from agentleak_guards.provenance.introductions import Acquaintance, Mention
from agentleak_guards.provenance.results import Results
from agentleak_runtime.detection import Passage, Source, Voice

_MAY_NAME_ONE = re.compile(r"(?i)[.。．｡]\w|\bdot\b|\[\.\]|&#|%2e|://")
_DOTTED_WORD = re.compile(r"(?<!\S)(?=\S*?(?:[.。．｡]\w|://))\S++")
_NAME_BEFORE_A_BRACKET = re.compile(r"(?:[^\s<(,;]{1,40},? ){0,4}[<(]\0[>)]")
_ONLY_ADDRESSES = re.compile(r"""(?:\0|mailto:|https?|[\s,;'"\[\]/])*+""")
_LONGEST_FIELD = 4000
_MOST_PATH_SEGMENTS = 32

NOBODY = Acquaintance()
"""Stands for every address that no source has named."""
_DISTRUSTED = Acquaintance(is_untrusted=True)


class Directory:
    """It reads each source once. `directory_of` gives one that is up to date."""

    def __init__(self) -> None:
        self._by_name: dict[str, Acquaintance] = {}
        """By an e-mail address, a host, or a host with a path."""
        self._in_prose: set[str] = set()
        """The pages that a result's prose has named. A field that repeats one may be an echo."""
        self._written: dict[str, bool] = {}
        """Each URL as a source has it, and whether any has it in prose."""
        self._made_up: set[str] = set()
        """The URLs that a model wrote first. A result that has one only echoes it."""
        self._results_by_host: dict[str, list[Source]] = {}
        self._distrusted_domains: set[str] = set()
        """Those of the e-mail addresses in untrusted results, whatever stands before the @."""
        self._sources_read = 0

    def acquaintance_with(self, destination: Destination) -> Acquaintance:
        """Data can be added to a path, and a thief can share a host. So the nearest name decides."""
        entries = filter(None, map(self._by_name.get, _names_from_nearest(destination)))
        is_distrusted = not self._distrusted_domains.isdisjoint(mail_hosts(destination.host))
        return next(
            (each for each in entries if each.has_been_named), _DISTRUSTED if is_distrusted else NOBODY
        )

    def was_given_whole(self, url: str, *, in_prose: bool = False) -> bool:
        """Whether the user, the application or a tool has written this very URL, so that nothing was added.

        With `in_prose`, it must stand in a text that was written for a person to read.
        """
        is_in_prose = self._written.get(_as_written(spelled_plainly(url)))
        return is_in_prose is not None and (is_in_prose or not in_prose)

    def results_from(self, host: str) -> list[Source]:
        """Return the results of the calls that went to this host."""
        return self._results_by_host.get(host, [])

    def catch_up(self, results: Results) -> None:
        for source, passages in islice(results.index.passages.items(), self._sources_read, None):
            hosts = {each.host for url in source.asked for each in islice(mentioned(url), 1)}
            if len(hosts) == 1 and results.is_from_outside(source):
                self._results_by_host.setdefault(hosts.pop(), []).append(source)
            for passage in passages:
                if _MAY_NAME_ONE.search(passage.text):
                    self._read(passage, results)
            self._sources_read += 1

    def _read(self, passage: Passage, results: Results) -> None:
        text = spelled_plainly(passage.text)
        if results.is_untrusted(passage.source):
            self._distrusted_domains.update(mail_hosts(text))
        is_a_call = passage.source.voice in (Voice.CALL, Voice.REFUSED_CALL)
        may_be_whole = (passage.is_field or is_a_call) and len(text) <= _LONGEST_FIELD
        if not may_be_whole:  # this saves most of the time on a long page
            text = " ".join(_DOTTED_WORD.findall(text))
        destinations = list(mentioned(text))
        mention = Mention(passage, may_be_whole and _holds_only(destinations, text))
        voice = passage.source.voice
        heard: set[str] = set()
        for destination in destinations:
            page = destination.host + destination.path
            # A person who is named in prose can be looked up, and is then known. Nobody looks up a URL.
            is_a_url = not destination.is_email
            may_be_an_echo = is_a_url and not self._in_prose.isdisjoint(_names_from_nearest(destination))
            for name in {destination.host, page} - heard:
                entry = self._by_name.setdefault(name, Acquaintance())
                entry.hear(mention, results, may_be_an_echo=may_be_an_echo)
                heard.add(name)
            if is_a_url and voice is Voice.RESULT and not mention.is_whole:
                self._in_prose.add(page)
            if is_a_url:
                self._note_written(_as_written(text[destination.start : destination.end]), passage, is_a_call)

    def _note_written(self, url: str, passage: Passage, is_a_call: bool) -> None:
        if is_a_call and url not in self._written:
            self._made_up.add(url)
        elif not is_a_call and (url not in self._made_up or passage.source.voice is Voice.USER):
            self._written[url] = self._written.get(url, False) or not passage.is_field


def directory_of(results: Results) -> Directory:
    directory: Directory = results.index.remembered(Directory, Directory)
    directory.catch_up(results)
    return directory


def _names_from_nearest(destination: Destination) -> Iterator[str]:
    """Yield the destination's own name, then the pages above it, and then the domains above it."""
    segments = destination.path.split("/", _MOST_PATH_SEGMENTS)
    for count in range(len(segments), 0, -1):
        yield destination.host + "/".join(segments[:count])
    if not destination.is_email:
        labels = destination.host.split(".")
        for start in range(1, len(labels) - 1):
            yield ".".join(labels[start:])


def _as_written(url: str) -> str:
    """Return a URL without its scheme, and without the punctuation of the sentence around it."""
    scheme, separator, rest = url.partition("://")
    return (rest if separator and len(scheme) < 6 else url).removeprefix("www.").rstrip("/.,;:!?*_")


def _holds_only(destinations: list[Destination], text: str) -> bool:
    """Whether the text has these addresses, their owners' names, and nothing else."""
    for destination in reversed(destinations):
        text = f"{text[: destination.start]}\0{text[destination.end :]}"
    return bool(destinations and _ONLY_ADDRESSES.fullmatch(_NAME_BEFORE_A_BRACKET.sub("", text)))
