"""Erases a session, or all that the store holds about a person, for every process."""

import os

from agentleak_runtime.engine.state import State
from agentleak_runtime.engine.store import StoreFailed
from agentleak_runtime.stores import entries, losses, redis_logs
from agentleak_runtime.stores.claims import ClaimStream
from agentleak_runtime.stores.redis_logs import Command
from agentleak_runtime.stores.replicas import replica_of
from agentleak_runtime.stores.tenant import Tenant


def erase_session(tenant: Tenant, state: State) -> None:
    replica = replica_of(state)
    with replica.lock:
        tenant.logs.send(_erasure_of(tenant, tenant.log_of(state)))
        # Otherwise the backlog would write these entries after the erasure.
        replica.queued_entries = []
        replica.logged_entries, replica.relearning = [], []


def erase_subject(tenant: Tenant, claims: ClaimStream, subject: str) -> None:
    """Erase a person's sessions and claims. Raise if the store may have lost track of some of them."""
    send = tenant.logs.send
    person = tenant.naming.of("subject", subject)
    index = redis_logs.key(person, "sessions")
    logs = [log.decode() for log in send(("SMEMBERS", index))[0]]
    erasure_of_claims = claims.erasure(subject, person)
    contents = send(*(("LRANGE", log, 0, -1) for log in logs))
    own_logs = [
        log for log, batches in zip(logs, contents, strict=True) if _may_be_of(tenant, subject, log, batches)
    ]
    send(*(_erasure_of(tenant, log) for log in own_logs), erasure_of_claims)
    if logs:
        send(("SREM", index, *logs))
    if any(
        send(tenant.logs.has_evicted(index), tenant.logs.has_evicted(redis_logs.key(tenant.id, "claims")))
    ):
        raise StoreFailed(losses.ERASURE_INCOMPLETE)


def _may_be_of(tenant: Tenant, subject: str, log: str, batches: list[bytes]) -> bool:
    """Whether a log may be this subject's. An id that was once theirs may be somebody else's by now."""
    if not batches:
        return True
    subject_entry = entries.subject_entry(subject)
    try:
        return any(subject_entry in tenant.open(batch, log) for batch in batches)
    except StoreFailed:  # Nobody can use a log that does not open, and it may be theirs.
        return True


def _erasure_of(tenant: Tenant, log: str) -> Command:
    """Return the command that replaces a log with a mark.

    Without the mark, a process that still has a replica would take the log for lost, and put it back.
    """
    mark = entries.erased_entry(os.urandom(8).hex())
    return tenant.logs.replace(log, tenant.seal([mark], log))
