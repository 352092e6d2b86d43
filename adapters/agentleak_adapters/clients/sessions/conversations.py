"""Finds the session of a request for which none is current, from the request's own history.

A reply can be continued once in its session. Any other continuation, which may be another caller's, gets a
new session. That one inherits what was known at the reply, and nothing that was learned since.
"""

from dataclasses import dataclass
from typing import Any

from agentleak_adapters.clients.apis.replies import CALL_NAMES, ORIGINAL_THINKING
from agentleak_adapters.clients.sessions import reply_index
from agentleak_adapters.clients.sessions.histories import (
    Proof,
    Turn,
    answered_items,
    answered_parts,
    key_of,
    keys_of,
    turns_of,
)
from agentleak_adapters.clients.sessions.reply_index import EarlierReply
from agentleak_adapters.kit.conversations import at_hand
from agentleak_adapters.kit.tools import PendingCalls
from agentleak_runtime.instrument import current
from agentleak_runtime.instrument.runs.conversations import Conversation
from agentleak_runtime.sessions.carrying import inherit, known_in, teach_values
from agentleak_runtime.sessions.opening import open_session
from agentleak_runtime.sessions.runtime import RuntimeCore
from agentleak_runtime.sessions.session import SessionCore


@dataclass(slots=True, repr=False)
class LastRequest:
    key: str = ""
    has_failed: bool = False
    """Whether it got no reply."""


def last_request_of(session: SessionCore) -> LastRequest:
    last: LastRequest = session.kept.setdefault(LastRequest, LastRequest())
    return last


def inherit_from(session: SessionCore, reply: EarlierReply) -> None:
    """Teaches a session that continues another session's reply what was known at that reply."""
    inherit(session, reply.session, reply.note.known)
    for table in (CALL_NAMES, ORIGINAL_THINKING):  # by ids that only a history with that reply has
        entries = reply.session.notes.get(table, {}).copy()
        with session.lock:
            session.notes.setdefault(table, {}).update(entries)


@dataclass(repr=False)
class ByHistory(Conversation):
    """The conversation of a request for a model's reply."""

    history: list[Any]
    previous_reply: str | None = None
    """The id of the reply that it continues, where the provider keeps the history."""
    name: str | None = None
    """The id of a conversation that the provider keeps."""

    def session(self, runtime: RuntimeCore) -> SessionCore:
        if submitter := current.submitters_session(runtime):
            return submitter
        turns = turns_of(self.history)
        request = f"{self.previous_reply} {key_of(turns)}"
        latest = next(iter(at_hand.recent_conversations(runtime)), None)
        repeated = latest if latest and last_request_of(latest).key == request else None
        if self.name:
            session = open_session(runtime, self.name)
        elif repeated and last_request_of(repeated).has_failed:
            session = repeated
        else:
            session = self._continued(runtime, turns)
            if repeated:  # the same request may be another caller's, who shares only what it holds
                teach_values(session, known_in(self.history, [repeated]))
        session.kept[LastRequest] = LastRequest(request)
        if pending := session.kept.get(PendingCalls):  # the calls that were not made never will be
            pending.judged.clear()
        at_hand.teach_fetched(at_hand.with_default_vault(session))
        at_hand.teach_fetched_elsewhere(session, self.history)
        at_hand.set_latest_conversation(session)
        return session

    def _continued(self, runtime: RuntimeCore, turns: list[Turn]) -> SessionCore:
        if self.previous_reply:
            reply = reply_index.latest(runtime, self.previous_reply)
            return _session_after(reply) if reply else open_session(runtime)
        session, alike = _found_by(runtime, turns)
        # A history may quote a value without its label. Sessions with a like history know what it is.
        teach_values(session, known_in(answered_items(self.history), dict.fromkeys(alike)))
        return session


def _found_by(runtime: RuntimeCore, turns: list[Turn]) -> tuple[SessionCore, list[SessionCore]]:
    """The history's session, and the sessions of others that it resembles."""
    alike: list[SessionCore] = []
    for part in answered_parts(turns):
        for key, proof in keys_of(part).items():
            replies = reply_index.find(runtime, key)
            if len(replies) == 1 and (session := _proven(replies[0], proof)):
                return session, alike
            alike += [reply.session for reply in replies]
    session = open_session(runtime)
    if alike and all(map(reply_index.has_lost_values, alike)):
        inherit(session, alike[0])  # none can say what the history quotes, so this one has the loss too
    return session, alike


def _proven(reply: EarlierReply, proof: Proof) -> SessionCore | None:
    if proof is Proof.SAME_CONVERSATION:
        return _session_after(reply)
    is_at_hand = reply.session in at_hand.recent_conversations(reply.session.runtime)
    is_likely = proof is Proof.SAME_HISTORY or (proof is Proof.SAME_WORDS and is_at_hand)
    return reply.session if is_likely and reply.claim() else None


def _session_after(reply: EarlierReply) -> SessionCore:
    if reply.claim():
        return reply.session
    branch = open_session(reply.session.runtime)
    inherit_from(branch, reply)
    return branch
