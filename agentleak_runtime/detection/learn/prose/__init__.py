"""What a source's sentences say about a person.

`names` and `statements` each have a table of wordings. One RE2 pass says which of them a text has.
"""

from bisect import bisect_right
from collections import defaultdict
from functools import cache
from itertools import accumulate

from agentleak_runtime.content.language.genres import is_impersonal
from agentleak_runtime.detection.learn.prose import names, statements
from agentleak_runtime.detection.normalize.folding import BARRIER
from agentleak_runtime.detection.normalize.sieve import Sieve, spans
from agentleak_runtime.detection.values import Candidate

_WORDINGS = names.WORDINGS | statements.WORDINGS


@cache
def _sieve() -> Sieve:
    return Sieve({wording: wording for wording in _WORDINGS})


def told_about_a_person(text: str) -> list[Candidate]:
    """Return the values in a folded text that only its wording marks, as "was diagnosed with" does."""
    data = text.encode()
    if not (present := _sieve().sift(data)):
        return []
    leaves = text.split(BARRIER)
    starts = [0, *accumulate(len(leaf) + len(BARRIER) for leaf in leaves)]
    cues: defaultdict[tuple[int, str], list[tuple[int, int]]] = defaultdict(list)
    for wording in present:
        for start, end in spans(wording, data):
            number = bisect_right(starts, start) - 1
            cues[number, wording].append((start - starts[number], end - starts[number]))
    by_leaf: defaultdict[int, list[Candidate]] = defaultdict(list)
    for (number, wording), places in cues.items():
        for candidate in _WORDINGS[wording](leaves[number], places):
            candidate.start += starts[number]
            candidate.end += starts[number]
            by_leaf[number].append(candidate)
    return [each for number, found in by_leaf.items() if not is_impersonal(leaves[number]) for each in found]
