"""The guard as an item in `create_agent(middleware=[...])`."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware


class AgentLeakMiddleware(AgentMiddleware[Any, Any]):
    """Marks the agent, which is then guarded as an instrumented one is, wherever this stands in the list.

    Middleware's own hooks would miss tokens, stores, logs and the models that other middleware calls.
    """

    def before_agent(self, state: Any, runtime: Any) -> None:
        """Gives the agent a node by which `graphs` finds this object."""
