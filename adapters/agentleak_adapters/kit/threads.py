"""Carries a run into thread pools, for frameworks that hand work to one without its context."""

import contextvars
from typing import Any

from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import current_run


def thread_pool_hook(mark: type) -> Hook:
    """Acts only in runs with this mark. `run_in_executor` ends here on every event loop."""

    def submit(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (run := current_run()) and run.innermost(mark):
            args = (contextvars.copy_context().run, *args)
        return wrapped(*args, **kwargs)

    return Hook("concurrent.futures.thread:ThreadPoolExecutor.submit", submit)
