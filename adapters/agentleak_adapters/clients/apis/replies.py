"""In every API, a reply is text for the user, and calls that the application will make."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentleak_adapters.kit.conversations.at_hand import note_handed_over
from agentleak_adapters.kit.conversations.notes import note_latest
from agentleak_adapters.kit.faults import DECORATED_TOOLS
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import Payloads, Spec, field_of
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.prompts import Dialect, checked_input_messages
from agentleak_adapters.kit.providers.hosted import report_hosted_calls
from agentleak_adapters.kit.providers.messages import message_spec, sources
from agentleak_adapters.kit.tools import PendingCalls, ToolUse, in_original_form, parse_if_json
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import Channel

Json = dict[str, Any]
_MOST_PENDING, _MOST_NAMES = 64, 1024
# The keys of two tables in a session's notes.
CALL_NAMES, ORIGINAL_THINKING = "names of calls", "original thinking"


@dataclass(slots=True, repr=False)
class Reply:
    """Judges the parts of one reply."""

    run: Run
    request: Json
    asking: Run
    """`run`, with the sessions of a run around it if one of that run's tools made the request."""
    output: list[Json] = field(default_factory=list)
    """Its items, as the provider has them."""
    refusals: list[Json] = field(default_factory=list)
    """An output for each call that was left out."""
    _hosted_calls: dict[Any, str] = field(default_factory=dict)

    def produced(self, items: list[Json]) -> None:
        """Takes each of the reply's items once. Some are calls that the provider has made by itself."""
        self.output += items
        report_hosted_calls(self.asking, items, self._hosted_calls)

    @property
    def is_structured(self) -> bool:
        formats = [field_of(self.request.get(name), "format") for name in ("text", "output_config")]
        formats.append(self.request.get("response_format"))
        return any(each and field_of(each, "type") != "text" for each in formats)

    def text(self, holder: Any, spec: Spec) -> Any:
        decision = Payloads(holder, spec).judged(Edge(self.run).check_output)
        if decision.action is Action.BLOCK and self.is_structured:  # the refusal would not parse
            raise self.run.stop(decision)
        return decision.content

    def call(self, call_id: Any, name: str, given: Any) -> tuple[Any, str]:
        """The arguments to hand over or, if the call must be left out, the refusal to say in its place."""
        if not self.run.sessions:
            return given, ""
        run, arguments = self.run, parse_if_json(given)
        note_latest(run.sessions[0], CALL_NAMES, call_id, name, _MOST_NAMES)
        definition = self._definition(name)
        schema = field_of(definition, "parameters") or field_of(definition, "input_schema")
        use = ToolUse(run, name, schema=lambda: schema, profile=profile_of(definition))
        decision = use.check_arguments(arguments)
        is_decorated = all(name in DECORATED_TOOLS.get(session.runtime, ()) for session in run.sessions)
        if decision.action is Action.BLOCK and (decision.error or not is_decorated):
            if self.is_structured:  # the refusal would not parse
                raise run.stop(decision)
            return None, decision.reason
        if decision.action is Action.BLOCK:  # the decorator will refuse it, and the model can try again
            safe = run.redact(Channel.TOOL_CALL, arguments, name, recorded=False).content
            decision = replace(decision, content=safe)
        if is_decorated:
            judged = self._pending().judged
            judged[:] = [*judged[-_MOST_PENDING:], (name, decision.content, decision)]
            note_handed_over(run.sessions[0], name, decision.content)
        return given if decision.content is arguments else in_original_form(given, decision.content), ""

    def crosses(self, tool: str) -> bool:
        """Whether the tool's results are first seen in a request."""
        return tool not in self._pending().made

    @property
    def dialect(self) -> Dialect:
        # Where the provider keeps the history, a result comes without the call that names its tool.
        return Dialect(message_spec, partial(sources, self.run.sessions[0].notes.get(CALL_NAMES, {}).copy()))

    def _pending(self) -> PendingCalls:
        pending: PendingCalls = self.run.sessions[0].kept.setdefault(
            PendingCalls, PendingCalls(self.run.sessions, has_profiles=True)
        )
        return pending

    def _definition(self, name: str) -> Any:
        tools = (field_of(tool, "function") or tool for tool in self.request.get("tools") or ())
        return next((tool for tool in tools if field_of(tool, "name") == name), None)


def with_plain_reply(
    given: list[Json], judged: list[Json], is_a_call: Callable[[Json], bool], plain: Callable[[Json], Json]
) -> list[Json]:
    """Return a reply's judged items, with one `blocked_reply` for all its refusals if no call is left.

    A reply without a call ends the application's loop, so the user reads it and the model does not.
    `plain` makes a refusal's item say `blocked_reply`.
    """
    places = [place for place, item in enumerate(given) if is_a_call(item)]
    if not places or any(map(is_a_call, judged)):
        return judged
    first = places[0]
    rest = [judged[place] for place in range(first, len(given)) if not is_a_call(given[place])]
    return [*judged[:first], plain(judged[first]), *rest]


class EventReader(ABC):
    """Judges the events of one streamed reply."""

    is_finished = False
    """Whether it has read all that the model says."""

    @abstractmethod
    def __call__(self, outlet: Outlet, event: Json) -> list[Json]:
        """Return the events to send in place of this one."""

    def close(self) -> list[Json]:
        """Return the events that are still held back when the stream ends."""
        return []


def _admit(reply: Reply, messages: list[Any]) -> list[Any]:
    return checked_input_messages(reply.run, messages, reply.dialect, reply.crosses)


@dataclass(frozen=True, slots=True)
class Api:
    history: str
    """The request's key for its messages, if it has any."""
    whole: Callable[[Reply, Json], Json]
    streamed: Callable[[Reply], EventReader]
    heard: Callable[[Json], Iterable[tuple[int, Json]]] = lambda data: ()
    """What a whole reply or an event adds to the history of each choice, as messages or parts of one."""
    keeps: Callable[[Json], bool] = lambda request: False
    """Whether the provider keeps this request's history."""
    admit: Callable[[Reply, list[Any]], list[Any]] = _admit
    said: Spec = message_spec
