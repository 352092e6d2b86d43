"""What is being guarded in this thread or task."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentleak_runtime.runs import Run
    from agentleak_runtime.session import Session

ENTERED: ContextVar[tuple[Session, ...]] = ContextVar("agentleak_entered", default=())
"""The sessions of the enclosing `with session:` blocks, outermost first."""

RUN: ContextVar[Run | None] = ContextVar("agentleak_run", default=None)

CHECKING: ContextVar[bool] = ContextVar("agentleak_checking", default=False)
"""True while a log record is checked, since checking and exporting may log in turn."""


def sessions() -> list[Session]:
    """The innermost current session of each runtime."""
    run = RUN.get()
    return list({s._runtime: s for s in (*ENTERED.get(), *(run.sessions if run else ()))}.values())
