"""Carries what one session has learned into another, with each value's origin and token."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from agentleak_runtime.detection import VAULT, Candidate, Source, Value, fold
from agentleak_runtime.engine.state import State
from agentleak_runtime.model.errors import CannotCheck
from agentleak_runtime.sessions.session import SessionCore


class Loan(NamedTuple):
    """Some values of one session, which another may be taught."""

    lender: State
    values: list[Value]


def count_known(session: SessionCore) -> int:
    """Return how many values the session has learned. They are numbered, so this marks a point in time."""
    state = session.state
    return len(state.knowledge.vault.values) if state else 0


def inherit(session: SessionCore, parent: SessionCore, count: int | None = None) -> None:
    """Teach the session all that the parent knows, or the first `count` values that the parent learned."""
    if (state := parent.state) is None:
        return
    with state.lock:
        values = list(state.knowledge.vault.values.values())[:count]
        # Every session knows the runtime's own values, but not the parent's tokens for them.
        values += [each.value for each in state.pseudonyms.by_body.values() if each.value.number < 0]
        sources = list(state.knowledge.sources.kept)
    teach(session, [Loan(state, values)])
    _inherit_sources(session, state, sources)
    if session.state:  # what the parent has forgotten, its heir does not know either
        session.state.loss = session.state.loss or state.loss


def inherit_declared(session: SessionCore, parent: SessionCore) -> None:
    """Teach the session the values that were declared in the parent's vault."""
    if (state := parent.state) is not None and state.knowledge.held[0]:
        with state.lock:
            values = [value for value in state.knowledge.vault.values.values() if value.declared]
        teach(session, [Loan(state, values)])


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


def teach(session: SessionCore, loans: Iterable[Loan]) -> None:
    """Teach the session these values. The first lender that knows a value gives it its origin."""
    for loan in loans:
        if loan.values and (state := session.state) is not None and state is not loan.lender:
            _teach_one(session, state, loan)


def _inherit_sources(session: SessionCore, parent: State, sources: list[Source]) -> None:
    if (state := session.state) is None or state is parent:
        return

    def learn() -> None:
        state.knowledge.sources.inherit(parent.knowledge.sources, sources)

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
