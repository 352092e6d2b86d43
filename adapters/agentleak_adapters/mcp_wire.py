"""Checks MCP messages as they are on the wire. Both SDKs and the proxy share this, and it needs no SDK."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from agentleak_adapters.kit.profiles import profile_of_listed
from agentleak_adapters.kit.schemas import fits, names_of
from agentleak_adapters.kit.tools import ToolUse
from agentleak_adapters.mcp_schema import (
    ELICITATION,
    INTRODUCTIONS,
    LOGS,
    METHODS,
    PROMPT,
    PROTOCOL_VERSION,
    TOOL_CALL,
    shapes_of,
)
from agentleak_adapters.mcp_shapes import Shape, judged, with_documentation
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.instrument.runs.failures import hook_failed
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.instrument.runs.side_crossings import note_offered_tools
from agentleak_runtime.model.decisions import Action, Decision, LeakBlocked
from agentleak_runtime.model.events import USER, Channel

Reply = dict[str, Any]
"""`{"result": ...}` or `{"error": ...}`."""

REFUSED = 403
"""The code of the JSON-RPC error that carries a refusal."""
DROPPED: Any = object()
"""Returned in place of the params of a notification that may not go on."""

_MOST_RETRIES = 1000


def listed_tools(run: Run, result: Any) -> dict[str, Any]:
    """Return the tools in a result of `tools/list` by their names, and note that they are on offer."""
    tools = result.get("tools") if isinstance(result, Mapping) else None
    tools = [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
    note_offered_tools(run, names_of(tools))
    return {str(tool.get("name")): tool for tool in tools}


@contextmanager
def trace_from(params: Any) -> Iterator[None]:
    """Make the sender's span, if `_meta` names one, the parent of ours."""
    meta = params.get("_meta") if isinstance(params, Mapping) else None
    if not isinstance(meta, Mapping) or not isinstance(meta.get("traceparent"), str):
        yield
        return
    carrier = {key: str(meta[key]) for key in ("traceparent", "tracestate") if key in meta}
    token = context.attach(TraceContextTextMapPropagator().extract(carrier, context.get_current()))
    try:
        yield
    finally:
        context.detach(token)


def checked_log(run: Run, method: str, params: Any, *, recorded: bool = True) -> Any:
    """Return the redacted params of one of the notifications in `LOGS`."""
    recipient, shape = LOGS[method]
    redact = partial(run.redact, Channel.LOG, target=recipient, recorded=recorded)
    return judged(params, shape, redact).content


def checked_notification(run: Run, method: str, params: Any, *, is_server: bool, is_outgoing: bool) -> Any:
    """Return the params that may go on, or `DROPPED`. A notification not in `LOGS` is judged as a request."""
    if method in LOGS:
        return checked_log(run, method, params)
    exchange = Exchange(run, method, params, is_server=is_server, is_outgoing=is_outgoing)
    exchange.check_request()
    return DROPPED if exchange.refusal else exchange.params


@dataclass(slots=True, repr=False, eq=False)
class Exchange:
    """One request and its reply, as one side of the connection sees them.

    Call `check_request` first. Unless it sets `refusal`, pass `params` on, and the reply to `checked_reply`.

    To a client, all that it sends is a tool call, and all that it receives is a tool's response. To a server,
    all that it receives is user input, and all that it sends is final output.
    """

    run: Run
    method: str
    params: Any
    is_server: bool = False
    """Whether this side is the MCP server."""
    is_outgoing: bool = True
    """Whether this side sends the request. A server sends requests too, such as for sampling."""
    may_raise: bool = False
    """Whether to raise `LeakBlocked`, which only the client's caller can catch. Others get a refusal."""
    retries: dict[str, tuple[int, Any]] = field(default_factory=dict)
    """The connection's calls that will be sent again with more input, by their `requestState`.

    Each has the hash of the arguments as they were given, and the arguments as they were passed on.
    """
    tools: Mapping[str, Any] = field(default_factory=dict)
    """The server's tools by name, as far as it has listed them."""
    refusal: Reply | None = None
    """The reply to give in place of passing the request on."""
    has_changed_structure: bool = False
    """Whether the check has rewritten the `structuredContent` of a tool's result. See `fitted`."""
    use: ToolUse = field(init=False)
    _arguments_hash: int = 0

    def __post_init__(self) -> None:
        self.use = ToolUse(self.run, _recipient(self.method, self._named_params))
        if self.method == TOOL_CALL:
            self.use.schema = lambda: self.tools.get(self.use.name, {}).get("inputSchema")
            self.use.profile = profile_of_listed(self.tools.get(self.use.name, {}))

    @property
    def _named_params(self) -> Mapping[str, Any]:
        """The params by name. There are none if they are a list, which JSON-RPC also allows."""
        return self.params if isinstance(self.params, Mapping) else {}

    def check_request(self) -> None:
        """Set `params` to what may be passed on, or set `refusal`."""
        self.refusal = self._under_failure_rule(self._judge_request)

    def checked_reply(self, reply: Reply) -> Reply:
        """Return what may be passed on: the reply itself, a rewritten copy, or a refusal."""
        return self._under_failure_rule(partial(self._judge_reply, reply)) or reply

    def fitted(self, reply: Reply, schema: Any) -> Reply:
        """Return a redacted reply if it still fits the tool's output schema, or else a refusal.

        A client would reject structured content that has a placeholder where the schema allows none.
        """
        if not schema or fits(schema, reply["result"]["structuredContent"]):
            return reply
        return self._refusal(
            "Blocked by the privacy guard. Redacted, the result would not fit the tool's output schema."
        )

    def _judge_request(self) -> Reply | None:
        """Return a refusal, or else update `params` and return None."""
        params, arguments = self.params, {}
        if self.method in (TOOL_CALL, PROMPT) and isinstance(params, Mapping):
            params = dict(params)
            decision = self._judge_arguments(params.pop("arguments", None) or {})
            if decision.action is Action.BLOCK:
                return self._refusal(_reason_for_a_model(decision))
            arguments = {"arguments": decision.content} if self.params.get("arguments") else {}
        decision = self._judge_message(params, shapes_of(self.method).params, is_leaving=self.is_outgoing)
        if decision.action is Action.BLOCK:
            return self._refusal(_reason_for_a_model(decision))
        if decision.content is not params or any(self.params[key] != arguments[key] for key in arguments):
            self.params = decision.content | arguments if arguments else decision.content
        return None

    def _judge_arguments(self, arguments: Any) -> Decision:
        """Judge the arguments apart from the other params, so that findings name the argument."""
        self._arguments_hash = hash(json.dumps(arguments, sort_keys=True, default=str))
        if earlier := self.retries.pop(self.params.get("requestState", ""), None):
            earlier_hash, passed_on = earlier
            # The server has sealed its state to the arguments that it got, so a retry must repeat those.
            if earlier_hash == self._arguments_hash:
                return Decision(Action.ALLOW, Action.ALLOW, passed_on)
        return self._check_leaving(arguments) if self.is_outgoing else self._check_arriving(arguments)

    def _judge_reply(self, reply: Reply) -> Reply | None:
        """Return a refusal or a rewritten reply, or None if the reply may pass as it is."""
        decision = self._judge_message(reply, shapes_of(self.method).reply, is_leaving=not self.is_outgoing)
        if decision.action is Action.BLOCK:
            return self._refusal(_reason_for_a_model(decision), is_reply=True)
        if isinstance(result := reply.get("result"), dict):
            if isinstance(state := result.get("requestState"), str) and len(self.retries) < _MOST_RETRIES:
                self.retries[state] = self._arguments_hash, self._named_params.get("arguments") or {}
            safe = decision.content["result"].get("structuredContent")
            self.has_changed_structure = self.method == TOOL_CALL and safe != result.get("structuredContent")
        return None if decision.content is reply else dict(decision.content)

    def _judge_message(self, message: Any, shape: Shape, *, is_leaving: bool) -> Decision:
        decision = judged(message, shape, self._check_leaving if is_leaving else self._check_arriving)
        if is_leaving and decision.action is not Action.BLOCK:
            decision.content = self._with_safe_documentation(decision.content, shape)
        return decision

    def _with_safe_documentation(self, message: Any, shape: Shape) -> Any:
        """Return the message with known values redacted from its documentation, such as a tool's description.

        Only a text that holds a known value is checked, so that an example is not reported. It is redacted in
        every enforcing mode, since a client cannot work without the list of tools.
        """
        texts: dict[str, str] = {}
        with_documentation(message, shape, lambda text: texts.setdefault(text, text))
        to_check = _texts_with_known_values(self.run, list(texts))
        if not to_check:
            return message
        if self.is_server:
            channel, target = Channel.FINAL_OUTPUT, USER
        else:
            channel, target = Channel.TOOL_CALL, self.use.name
        redacted = {text: self.run.redact(channel, text, target).content for text in to_check}
        changed = {text: safe for text, safe in redacted.items() if safe != text}
        return with_documentation(message, shape, lambda text: changed.get(text, text))

    def _check_leaving(self, content: Any) -> Decision:
        if self.is_server:
            return self.run.check(Channel.FINAL_OUTPUT, content, self.use.name, USER)
        if self.use.arguments is None:  # the first content that a client sends counts as the arguments
            return self.use.check_arguments(content)
        return self.run.check(
            Channel.TOOL_CALL, content, self.run.agent, self.use.name, tool=self.use.profile
        )

    def _check_arriving(self, content: Any) -> Decision:
        if self.is_server:
            return self.run.check(Channel.USER_INPUT, content, USER, self.use.name)
        return self.use.check_result(content)

    def _under_failure_rule(self, step: Callable[[], Reply | None]) -> Reply | None:
        """Call the step. If that stops the run, return a refusal unless `may_raise` is set."""
        try:
            try:
                return step()
            except LeakBlocked:
                raise
            except Exception as error:
                hook_failed(self.run, error)
                return None
        except LeakBlocked as error:
            if self.may_raise:
                raise
            self.run.invocation.stopped_by = None  # or the run would raise the error again as it ends
            return self._refusal(str(error))

    def _refusal(self, reason: str, *, is_reply: bool = False) -> Reply:
        """Return the reply that says the reason, in the form that this method's caller expects."""
        self.has_changed_structure = False
        params = self._named_params
        if self.method == ELICITATION and is_reply:
            return {"result": {"action": "decline"}}
        if self.method != TOOL_CALL or "task" in params:  # only a tool's result has a flag for errors
            return {"error": {"code": REFUSED, "message": reason}}
        result = {"content": [{"type": "text", "text": reason}], "isError": True}
        # The revisions that put their version in `_meta` also expect a `resultType`.
        if PROTOCOL_VERSION in str(params.get("_meta")):
            result["resultType"] = "complete"
        return {"result": result}


def _reason_for_a_model(decision: Decision) -> str:
    """Return what was refused and why. A server's final output is read by the host's model, not by a user."""
    return decision.detail or decision.reason


def _recipient(method: str, params: Mapping[str, Any]) -> str:
    """Return the name by which rules and reports know the target of a request."""
    if method in (TOOL_CALL, PROMPT):
        return str(params.get("name"))
    if method not in METHODS and method not in INTRODUCTIONS:
        return method
    if "uri" in params:
        return f"resource:{str(params['uri']).partition(':')[0]}"
    return method.partition("/")[0]


def _texts_with_known_values(run: Run, texts: list[str]) -> list[str]:
    """Return the texts that hold a value which a session knows.

    This only looks values up. A check would also learn the examples in the other texts.
    """
    if not texts:
        return []
    leaves = [Leaf(text, ()) for text in texts]
    positions: set[int] = set()
    for session in run.sessions:
        if (state := session.state) and any(state.knowledge.held):
            with state.lock:
                positions.update(hit.leaf for hit in state.inspector.plainly_known_in(leaves))
    return [texts[position] for position in sorted(positions)]
