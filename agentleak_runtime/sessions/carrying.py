"""Carries what one session has learned into another, with each value's origin and token."""

import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

from agentleak_runtime.detection import VAULT, Candidate, Sources, Value, fold, mailboxes_and_hosts_in
from agentleak_runtime.engine.state import State
from agentleak_runtime.model.errors import CannotCheck
from agentleak_runtime.sessions.session import SessionCore

_LATEST_CHARACTERS = 100_000


class Loan(NamedTuple):
    """Some values of one session, which another may be taught."""

    lender: State
    values: list[Value]
    addresses: frozenset[str] = frozenset()
    """The e-mail addresses and hosts in the content that its sources name, whether they are values or not."""


class Known(NamedTuple):
    """How much a session has learned. Values and sources are numbered, so this marks a point in time."""

    values: int
    sources: int


def count_known(session: SessionCore) -> Known:
    state = session.state
    return Known(len(state.knowledge.vault.values), state.knowledge.sources.count) if state else Known(0, 0)


def inherit(session: SessionCore, parent: SessionCore, until: Known | None = None) -> None:
    """Teach the session all that the parent knows, or all that it knew at an earlier point."""
    if (state := parent.state) is None:
        return
    with state.lock:
        until = until or count_known(parent)
        values = list(state.knowledge.vault.values.values())[: until.values]
        # Every session knows the runtime's own values, but not the parent's tokens for them.
        values += [each.value for each in state.pseudonyms.by_body.values() if each.value.number < 0]
        sources = state.knowledge.sources.copy(count=until.sources)
    teach_values(session, [Loan(state, values)])
    _inherit_sources(session, sources)
    if session.state:  # what the parent has forgotten, its heir does not know either
        session.state.loss = session.state.loss or state.loss


def inherit_declared(session: SessionCore, parent: SessionCore) -> None:
    """Teach the session the values that were declared in the parent's vault."""
    if (state := parent.state) is not None and state.knowledge.held[0]:
        with state.lock:
            values = [value for value in state.knowledge.vault.values.values() if value.declared]
        teach_values(session, [Loan(state, values)])


def known_in(content: Any, lenders: Iterable[SessionCore]) -> list[Loan]:
    """Return the values of these sessions that the content holds, as they are or as their tokens."""
    informed = [state for lender in lenders if (state := lender.state) and _knows_anything(state)]
    if not informed:
        return []
    detector = informed[0].inspector.detector
    try:
        leaves = detector.walker.leaves(content)
        reading = detector.reader.read(leaves, learning=False)
    except CannotCheck:  # the check of this content will fail in the same way, and say so
        return []
    reading.candidates = []
    loans = []
    for state in informed:
        with state.lock:
            values = [hit.value for hit in state.inspector.peek(reading)]
            if tokens := state.pseudonyms.by_body:
                for leaf in leaves:
                    marks = detector.reader.marks.tokens(leaf.text, state.pseudonyms.type_of)
                    values += [tokens[mark.body].value for mark in marks if mark.body in tokens]
        if values:
            loans.append(Loan(state, list(dict.fromkeys(values))))
    return loans


def loans_for(content: Any, lenders: Iterable[SessionCore]) -> list[Loan]:
    """Like `known_in`, but a session also lends if its sources name an address in the content."""
    lenders = list(dict.fromkeys(lenders))
    states = [state for lender in lenders if (state := lender.state)]
    if not states:
        return []
    try:
        addresses = mailboxes_and_hosts_in(states[0].inspector.detector.walker.leaves(content))
    except CannotCheck:
        return []
    values = {loan.lender: loan.values for loan in known_in(content, lenders)}
    loans = []
    for state in states:
        with state.lock:
            named = state.knowledge.sources.named_among(addresses)
        if named or state in values:
            loans.append(Loan(state, values.get(state, []), frozenset(named)))
    return loans


def teach(stand_in: SessionCore, loans: Iterable[Loan]) -> None:
    """Teach these values and their lenders' sources to a session that lasts for one call or request.

    A lender that adds no value or address to those of earlier lenders gives no sources. It may be another
    caller's, whose words must not vouch for an address.
    """
    taught: set[str] = set()
    for loan in loans:
        teach_values(stand_in, [loan])
        texts = loan.addresses | {fold(value.text).lower() for value in loan.values}
        if not texts <= taught:
            lend_sources(stand_in, loan.lender)
        taught |= texts


def lend_sources(stand_in: SessionCore, lender: State, *, only_the_latest: bool = False) -> None:
    """Give a lender's sources to a session that lasts for one call or request."""
    with lender.lock:
        sources = lender.knowledge.sources
        lent = sources.copy(most_characters=_LATEST_CHARACTERS) if only_the_latest else sources.copy()
    _inherit_sources(stand_in, lent)
    if stand_in.state is not None:
        weakref.finalize(stand_in, _give_back_sources, stand_in.state)


def teach_values(session: SessionCore, loans: Iterable[Loan]) -> None:
    """Teach the session these values alone. The first lender that knows a value gives it its origin."""
    for loan in loans:
        if loan.values and (state := session.state) is not None and state is not loan.lender:
            _teach_one(session, state, loan)


def _give_back_sources(stand_in: State) -> None:
    """A trace's links keep a state for long. This can run in any thread, so it must not wait for a lock."""
    if stand_in.lock.acquire(blocking=False):
        stand_in.knowledge.sources.clear()
        stand_in.lock.release()


def _inherit_sources(session: SessionCore, sources: Sources) -> None:
    if (state := session.state) is None:
        return

    def learn() -> None:
        state.knowledge.sources.inherit(sources)

    with state.lock:
        learn()
        session.runtime.store.keep(state, again=learn)


def _knows_anything(state: State) -> bool:
    return bool(state.knowledge.vault.values or state.pseudonyms.by_body)


def _teach_one(session: SessionCore, state: State, loan: Loan) -> None:
    lender, chosen = loan.lender, set(loan.values)
    with lender.lock:
        cues = lender.knowledge.vault.cues_by_value()
        tokens = {body: each for body, each in lender.pseudonyms.by_body.items() if each.value in chosen}

    def learn() -> None:
        for value in loan.values:
            if value.number > 0:  # the others are the runtime's, which every session knows
                candidate = Candidate.unplaced(
                    value.data_type, fold(value.text), cues=cues[value], by_policy=value.by_policy
                )
                state.knowledge.relearn(candidate, VAULT if value.declared else value.origin, value)
        for body, pseudonym in tokens.items():
            own = state.knowledge.counterpart_of(pseudonym.value)
            state.pseudonyms.add(body, own, pseudonym.data_type, pseudonym.text, pseudonym.scalar)

    with state.lock:
        learn()
        session.runtime.store.keep(state, again=learn)
