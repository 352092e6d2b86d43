"""Says whether an addressee is known or a stranger, and which text came with a stranger's address."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from agentleak_guards.provenance.directory import NOBODY, directory_of
from agentleak_guards.provenance.introductions import Acquaintance, Mention
from agentleak_guards.provenance.results import Results, record_of
from agentleak_guards.reach import Addressee
from agentleak_runtime.detection import Passage, Source, in_words

# A phone number is compared by its end, since the country's code may or may not be written.
_DIGITS_OF_A_PHONE = 9
_LONGEST_PREFIX = 6
_MOST_FIELDS = 100


def acquaintance_with(addressee: Addressee, results: Results) -> Acquaintance:
    if addressee.destination:
        return directory_of(results).acquaintance_with(addressee.destination)
    if addressee.number:
        acquaintance = Acquaintance()
        for mention in _mentions_of_a_number(addressee.number, results):
            acquaintance.hear(mention, results)
        return acquaintance if acquaintance.has_been_named else NOBODY
    # A name can only reach somebody whom the application already has in its directory.
    words = in_words(addressee.text)
    fields = [
        passage
        for passage in results.index.holding(words)
        if passage.is_field and passage.words == words and results.is_the_applications(passage.source)
    ]
    return Acquaintance(is_known=True, fields=fields)


def pieces_of(stranger: Acquaintance, results: Results) -> set[Passage]:
    """Return the passages that came in the same piece of text as a stranger's address."""
    pieces: set[Passage] = set()
    for mention in stranger.named_in:
        pieces.update(_piece_around(mention, results))
    return pieces


def _piece_around(mention: Mention, results: Results) -> list[Passage]:
    passage, source = mention.passage, mention.passage.source
    is_a_documents = mention.is_whole or not (passage.is_field or passage.label)
    if is_a_documents and results.is_one_document(source):
        return results.index.passages[source]
    record = results.index.under(source, record_of(passage))
    if mention.is_whole:  # it looks like a record's field, but that record cannot vouch for it
        return record
    # Whoever wrote a message's body also wrote its subject.
    headings = (each for each in record[:_MOST_FIELDS] if each.label.lower() in ("subject", "title"))
    return [passage, *(each for each in headings if passage.label and record_of(each) == record_of(passage))]


def _mentions_of_a_number(text: str, results: Results) -> Iterator[Mention]:
    """A number may be written in any groups, so this searches the sources' letters and digits."""
    wanted = in_words(text).replace(" ", "")
    if wanted.isdigit():
        wanted = wanted[-_DIGITS_OF_A_PHONE:]
    for source, passages in results.index.passages.items():
        letters, ends = results.index.remembered((_letters_of, source), partial(_letters_of, source, results))
        position = 0
        while (found := letters.find(wanted, position)) >= 0:
            number = bisect_right(ends, found)
            passage, position = passages[number], ends[number]
            rest = passage.words.replace(" ", "").replace(wanted, "", 1)
            is_whole = passage.is_field and len(rest) <= _LONGEST_PREFIX and (not rest or rest.isdigit())
            yield Mention(passage, is_whole)


def _letters_of(source: Source, results: Results) -> tuple[str, list[int]]:
    """Return the letters and digits of a source's passages in one text, and where each passage ends."""
    texts = [passage.words.replace(" ", "") + " " for passage in results.index.passages[source]]
    return "".join(texts), list(accumulate(map(len, texts)))
