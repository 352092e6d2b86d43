"""The session of a request that is no turn of a conversation, where none is current."""

from dataclasses import dataclass, replace
from typing import Any

from agentleak_adapters.clients.sessions import reply_index
from agentleak_adapters.clients.sessions.histories import answered_parts, keys_of, turns_of
from agentleak_adapters.kit.conversations import at_hand
from agentleak_runtime.instrument import current
from agentleak_runtime.instrument.runs.conversations import Conversation
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.sessions.carrying import loans_for, teach, teach_values
from agentleak_runtime.sessions.opening import open_session, private_session
from agentleak_runtime.sessions.runtime import RuntimeCore
from agentleak_runtime.sessions.session import SessionCore


@dataclass(repr=False)
class SideRequest(Conversation):
    """A request that asks for no reply, such as one for embeddings or a count of tokens.

    Its session lasts for that request. It knows those of its values that this thread or task has met.
    """

    content: Any
    history: list[Any]
    held_as: str | None = None
    """The id of the reply or conversation that it is about, which the provider keeps."""
    is_kept: bool = False
    """It adds to a conversation at the provider, whose next turn must know what it held."""

    def session(self, runtime: RuntimeCore) -> SessionCore:
        if submitter := current.submitters_session(runtime):
            return submitter
        if self.held_as and (reply := reply_index.latest(runtime, self.held_as)):
            return reply.session
        keys = next(map(keys_of, answered_parts(turns_of(self.history))), {})
        alike = [each.session for key in keys for each in reply_index.find(runtime, key)]
        session = open_session(runtime) if self.is_kept else private_session(runtime)
        at_hand.with_default_vault(session)
        session.kept[SideRequest] = True
        loans = loans_for(self.content, [*alike, *at_hand.sessions_at_hand(runtime)])
        if self.is_kept:  # the session lasts, and must not keep what may be another caller's texts
            teach_values(session, loans)
        else:
            teach(session, loans)
        return session

    def apart_from(self, run: Run) -> Run:
        """For one file or one entry of a batch, which shares nothing with the others of its request."""
        sessions = (self.session(each.runtime) if SideRequest in each.kept else each for each in run.sessions)
        return replace(run, sessions=tuple(sessions))
