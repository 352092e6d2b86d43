"""What one recipient has been told, and how much of a fact that adds up to."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from agentleak_guards.facts import Coverage, Fact, Facts

INTENT, ANSWER, FULL = "intent", "answer", "full information"
_QUERIES_KEPT = 8


class Exposure(NamedTuple):
    grade: str
    queries: tuple[int, ...]


@dataclass(slots=True, repr=False)
class Recipient:
    queries: list[frozenset[str]] = field(default_factory=list)
    told: dict[str, list[int]] = field(default_factory=dict)
    """By piece, the latest queries that held it, numbered from 1."""
    own: set[str] = field(default_factory=set)
    """The pieces in its own results."""
    coverage: Coverage = field(default_factory=Coverage)
    tied: int = 0
    """The facts of which one query may have held two pieces."""
    covered: int = 0
    """How many facts `coverage` is about."""

    def tell(self, facts: Facts, keys: Set[str]) -> None:
        self.catch_up(facts)
        facts.cover(self.coverage, keys - self.told.keys())
        self.tied |= facts.cover(Coverage(), keys).pieces[1]
        self.queries.append(frozenset(keys))
        for key in keys:
            self.told[key] = [*self.told.get(key, ())[1 - _QUERIES_KEPT :], len(self.queries)]

    def catch_up(self, facts: Facts) -> None:
        """What it was told before a fact was read counts too."""
        if self.told and (new := facts.all[self.covered :]):
            keys = {key for fact in new for key in fact.keys if key in self.told}
            facts.cover(self.coverage, keys, self.covered)
            self.tied |= self.coverage.pieces[1] >> self.covered << self.covered
        self.covered = len(facts.all)

    def suspects(self, facts: Facts, asked: Set[str]) -> tuple[Iterable[Fact], bool]:
        """Every fact that `exposure` may find complete, and whether the query has any's name and topic."""
        self.catch_up(facts)
        now = facts.cover(Coverage(), asked)
        known = facts.cover(self.coverage.copy(), asked - self.told.keys())
        named, named_twice = known.named()
        named_now, named_twice_now = now.named()
        tied = self.tied | now.pieces[1]
        one_term, two_terms, three_terms = (terms & (tied | now.terms[0]) for terms in known.terms)
        is_specific = now.figure | now.date | named_now
        by_figure = known.figure & (tied | facts.with_rare_figures)
        by_figure &= is_specific & (named | two_terms | (known.date & one_term)) | (now.terms[1] & named)
        by_names = named_twice_now | (named_twice & one_term)
        by_words = now.pieces[1] & named & (three_terms | ((known.date | facts.bare) & one_term))
        by_three = named_twice & (known.date | known.figure) | (named & known.date & known.figure)
        bits = by_figure | is_specific & (by_three | by_names | (by_words & ~facts.with_figures))
        return facts.among(bits), bool(named_now & now.terms[0])

    def exposure(self, fact: Fact, asked: Set[str]) -> Exposure | None:
        """What the recipient would know of the fact after this query. None if that is not yet its point."""
        now = fact.share_in(asked)
        is_specific = not now.isdisjoint(fact.specifics)
        if not is_specific and len(now) < 2:
            return None
        shares = self._shares(fact)
        known = now.union(*shares.values())
        figure, date = not known.isdisjoint(fact.figures), not known.isdisjoint(fact.dates)
        names = fact.names_in(known)
        terms = [weight for key, weight in fact.terms.items() if key in known]
        if not is_specific:
            # Research on the topic, unless it says what a name and a figure were about.
            is_complete = bool(names and figure)
        elif (
            min(names, 2) + figure + date > 2
            or fact.names_in(now) > 1
            or (names > 1 and terms and fact.parts_in(now) > 1)
        ):
            is_complete = True
        elif fact.figures:
            # A round figure and a name can meet by chance, unless one query ties two parts together.
            is_tied = fact.has_a_rare_figure or any(fact.parts_in(s) > 1 for s in (now, *shares.values()))
            is_complete = figure and is_tied and bool(names or sum(terms) >= 1.5 or (date and terms))
        else:
            is_complete = _tells_a_fact_without_figures(fact, now, names, date, terms)
        if not is_complete:
            return None
        is_full = names and terms and (figure or not fact.figures) and (date or not fact.dates)
        queries = sorted(number for number, share in shares.items() if share - now)
        return Exposure(FULL if is_full else ANSWER, (*queries[-_QUERIES_KEPT:], len(self.queries) + 1))

    def telling(self, fact: Fact, asked: Set[str], costly: Set[str]) -> set[str]:
        """What to leave out: figures, then dates, names and terms, until the fact is no longer complete."""
        names = [name.words for name in reversed(fact.names) if name.is_in(asked)]
        terms = [{key} for key in sorted(fact.terms, key=lambda key: -fact.terms[key])]
        # A piece that it has had before still tells, when this query puts it together with the others.
        for droppable in ({key for key in costly if key not in self.told}, costly):
            dropped: set[str] = set()
            for group in (fact.figures, fact.dates, *names, *terms):
                if group := group & droppable & asked:
                    dropped |= group
                    if not self.exposure(fact, asked - dropped):
                        return dropped
        # It would be complete without them, from what the user typed.
        return dropped & fact.specifics

    def _shares(self, fact: Fact) -> dict[int, frozenset[str]]:
        """What earlier queries held of it. One common word ties a query to nothing."""
        numbers = sorted({number for key in fact.keys & self.told.keys() for number in self.told[key]})
        latest = {fact.keys & self.queries[number - 1]: number for number in numbers}
        shares = ((number, fact.share_in(keys)) for keys, number in latest.items())
        return {n: share for n, share in shares if len(share) > 1 or not share.isdisjoint(fact.specifics)}


def _tells_a_fact_without_figures(
    fact: Fact, now: Set[str], names: int, date: bool, terms: list[float]
) -> bool:
    """Who with whom, who and when, or who and nearly all of what."""
    if fact.parts_in(now) < 2 and names < 2:
        return False
    share = sum(terms) / (sum(fact.terms.values()) or 1)
    is_all_but_said = (len(terms) > 2 and share >= 0.7) or (fact.is_bare and 1 in terms and share >= 0.4)
    return bool(terms and (names > 1 or (names and (date or is_all_but_said))))
