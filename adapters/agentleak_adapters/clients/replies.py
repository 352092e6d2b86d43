"""In every API, a reply is text for the user, and calls that the application will make."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from agentleak_adapters.kit import Outlet, Run, ToolUse
from agentleak_adapters.kit.payloads import Payloads, Spec, field_of
from agentleak_adapters.kit.prompts import Dialect, admitted
from agentleak_adapters.kit.provider_messages import said
from agentleak_adapters.kit.tools import DECORATED, PendingCalls, like, parsed
from agentleak_runtime.decisions import Action
from agentleak_runtime.events import Channel

Json = dict[str, Any]
_MOST_PENDING = 64


@dataclass(slots=True, repr=False)
class Reply:
    """Judges the parts of one reply."""

    run: Run
    request: Json

    def text(self, holder: Any, spec: Spec) -> Any:
        decision = Payloads(holder, spec).judged(self.run.check_output)
        formats = (self.request.get(name) for name in ("text", "output_config"))
        is_structured = self.request.get("response_format") or any(field_of(f, "format") for f in formats)
        if decision.action is Action.BLOCK and is_structured:  # the refusal would not parse
            raise self.run.stop(decision)
        return decision.content

    def call(self, name: str, given: Any) -> tuple[Any, str]:
        """The arguments to hand over or, if the call must be left out, the refusal to say in its place."""
        run, arguments = self.run, parsed(given)
        decision = ToolUse(run, name, schema=lambda: self._schema(name)).check_arguments(arguments)
        is_decorated = all(name in DECORATED.get(session._runtime, ()) for session in run.sessions)
        if decision.action is Action.BLOCK and (decision.error or not is_decorated):
            return None, decision.reason
        if decision.action is Action.BLOCK:  # the decorator will refuse it, and the model can try again
            safe = run.redact(Channel.TOOL_CALL, arguments, name, recorded=False).content
            decision = replace(decision, content=safe)
        if is_decorated:
            judged = self._pending().judged
            judged[:] = [*judged[-_MOST_PENDING:], (name, decision.content, decision)]
        return given if decision.content is arguments else like(given, decision.content), ""

    def crosses(self, tool: str) -> bool:
        """Whether the tool's results are first seen in a request."""
        return tool not in self._pending().made

    def _pending(self) -> PendingCalls:
        pending: PendingCalls = self.run.sessions[0]._kept.setdefault(
            PendingCalls, PendingCalls(self.run.sessions)
        )
        return pending

    def _schema(self, name: str) -> Any:
        tools = (field_of(tool, "function") or tool for tool in self.request.get("tools") or ())
        tool: Any = next((tool for tool in tools if field_of(tool, "name") == name), {})
        return field_of(tool, "parameters") or field_of(tool, "input_schema")


@dataclass(frozen=True, slots=True)
class Api:
    history: str
    """The request's key for its messages."""
    whole: Callable[[Reply, Json], Json]
    streamed: Callable[[Reply], Callable[[Outlet, Json], list[Json]]]
    admit: Callable[[Run, list[Any], Dialect, Callable[[str], bool]], list[Any]] = admitted
    said: Spec = said
