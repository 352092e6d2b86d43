"""Judges the lines of JSON-RPC that pass between an MCP host and its server."""

import json
import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from agentleak_adapters.mcp_wire import (
    TOOL_CALL,
    Exchange,
    checked_notification,
    is_known,
    listed_tools,
    trace_from,
)
from agentleak_runtime import Mode, Session
from agentleak_runtime.diagnostics import logger
from agentleak_runtime.events import USER, Channel
from agentleak_runtime.runs import Kickoff, Run

_MOST_PENDING = 10_000
_PARSE_ERROR = {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}}


@dataclass(slots=True, repr=False)
class Relayed:
    onward: list[Any] = field(default_factory=list)
    back: list[Any] = field(default_factory=list)
    """Refusals, for the sender."""


class Relay:
    """Guards the host's side: what the server gives is learned, and what it is given is judged."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._lock = threading.Lock()
        # Both sides number their own requests. For a method that is not judged, only its name is kept.
        self._pending: OrderedDict[tuple[bool, str], Exchange | str] = OrderedDict()
        self._tools: dict[str, Any] = {}
        self._retries: dict[str, tuple[int, Any]] = {}

    def line(self, line: bytes, from_host: bool) -> tuple[bytes, bytes]:
        """What goes on, and what goes back. A line that nothing changes goes on byte for byte."""
        is_enforced = self._session.mode is not Mode.OBSERVE
        try:
            parsed, is_ambiguous = _parse(line)
        except (ValueError, RecursionError):
            if not is_enforced or not line.strip():
                return line, b""
            logger.warning(
                "A line from the %s is not JSON, and was dropped.", "host" if from_host else "server"
            )
            return b"", _line(_PARSE_ERROR) if from_host else b""
        messages = parsed if isinstance(parsed, list) else [parsed]
        relayed = Relayed()
        for message in messages:
            self._message(message, from_host, relayed)
        is_same = len(messages) == len(relayed.onward) and all(
            a is b for a, b in zip(messages, relayed.onward, strict=True)
        )
        if is_same and not (is_ambiguous and is_enforced):
            return line, b""
        return _lines(relayed.onward, isinstance(parsed, list)), _lines(
            relayed.back, isinstance(parsed, list)
        )

    def log_line(self, line: bytes) -> bytes:
        """A line of the server's standard error, which hosts keep in a file."""
        safe = self._run().redact(Channel.LOG, line, "mcp_stderr").content
        return f"{safe}\n".encode() if isinstance(safe, str) else bytes(safe)

    def _run(self) -> Run:
        return Run((self._session,), "host", Kickoff(USER, ()), opened=(self._session,))

    def _message(self, message: Any, from_host: bool, relayed: Relayed) -> None:
        if not isinstance(message, dict):
            relayed.onward.append(message)
        elif "method" not in message:
            relayed.onward.append(self._reply(message, from_host))
        elif is_known(message["method"]):  # with or without an id, for a server may act on either
            self._request(message, from_host, relayed)
        else:
            if "id" in message:
                self._remember(from_host, message["id"], str(message["method"]))
            params = checked_notification(self._run(), str(message["method"]), message.get("params"))
            relayed.onward.append(
                message if params is message.get("params") else message | {"params": params}
            )

    def _request(self, message: dict[str, Any], from_host: bool, relayed: Relayed) -> None:
        given = message.get("params") or {}
        exchange = Exchange(
            self._run(),
            message["method"],
            given,
            is_outgoing=from_host,
            retries=self._retries,
            tools=self._tools,
        )
        with trace_from(given):
            exchange.check_request()
        if exchange.refusal:
            relayed.back += (
                [{"jsonrpc": "2.0", "id": message["id"], **exchange.refusal}] if "id" in message else []
            )
            return
        if "id" in message:
            self._remember(from_host, message["id"], exchange)
        relayed.onward.append(message if exchange.params is given else message | {"params": exchange.params})

    def _remember(self, from_host: bool, request_id: Any, request: Exchange | str) -> None:
        with self._lock:
            self._pending[from_host, str(request_id)] = request  # peers take "1" for 1
            if len(self._pending) > _MOST_PENDING:
                self._pending.popitem(last=False)

    def _reply(self, message: dict[str, Any], from_host: bool) -> Any:
        with self._lock:
            exchange = self._pending.pop((not from_host, str(message.get("id"))), None)
        if exchange == "tools/list":
            self._tools |= listed_tools(self._run(), message.get("result"))
        if isinstance(exchange, str):
            return message
        if exchange is None:  # to no request that is known, so it is read as the commonest kind
            method = "sampling/createMessage" if from_host else TOOL_CALL
            exchange = Exchange(self._run(), method, {"name": "unknown"}, is_outgoing=not from_host)
        reply: dict[str, Any] = {key: message[key] for key in ("result", "error") if key in message}
        with trace_from(exchange.params):
            safe = exchange.checked_reply(reply)
        if exchange.has_changed_structure:
            safe = exchange.fitted(safe, self._tools.get(exchange.use.name, {}).get("outputSchema"))
        return (
            message
            if safe is reply
            else {key: item for key, item in message.items() if key not in reply} | safe
        )


def _parse(line: bytes) -> tuple[Any, bool]:
    """Also whether the other side might read something else: a repeated key, or bytes that are not UTF-8."""
    text = line.decode(errors="replace")
    doubts = [text.encode() != line]

    def as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        doubts.append(len(fields := dict(pairs)) < len(pairs))
        return fields

    return json.loads(text.removeprefix("\ufeff"), object_pairs_hook=as_dict), any(doubts)


def _line(message: Any) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def _lines(messages: list[Any], is_batch: bool) -> bytes:
    return b"".join(map(_line, [messages] if is_batch and messages else messages))
