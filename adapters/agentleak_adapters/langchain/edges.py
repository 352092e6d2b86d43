"""What goes into a chain or graph, and the result or snapshots that come out."""

import json
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk

from agentleak_adapters.kit.payloads import Payloads, field_of
from agentleak_adapters.langchain.messages import SAID, without_logprobs
from agentleak_adapters.langchain.parts import Memo, Part, Parts, content_of
from agentleak_runtime.decisions import Action
from agentleak_runtime.events import USER, Channel
from agentleak_runtime.runs import Run, RunStream

_CALL_BLOCKS = ("tool_use", "tool_call", "tool_call_chunk", "function_call")


def checked_input(run: Run, given: Any, *, is_state: bool = False) -> Any:
    parts = Parts(given, is_state=is_state)
    # What the user did not type must not get the user's allowances.
    history = [part for part in parts.items if part.role not in (None, "human")]
    if run.opened:
        learn_messages(run, history)
    nested = run.kickoff.outside and any(session not in run.opened for session in run.sessions)
    Memo().judge(run, [part for part in parts.items if nested or part not in history], run.check_input)
    return parts.rebuilt()


def learn_messages(run: Run, parts: list[Part]) -> None:
    for part in parts:
        if part.role == "human":
            run.learn(part.said.content, USER, Channel.USER_INPUT)
        elif part.role != "ai":  # a model says nothing new
            name = field_of(part.value, "name") if part.role == "tool" else None
            run.learn(part.said.content if part.role else content_of([part]), name or "history")


class Inlet:
    """An input that comes in chunks."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._text: RunStream | None = None

    def feed(self, item: Any) -> list[Any]:
        if not isinstance(item, str):
            return [checked_input(self._run, item)]
        self._text = self._text or self._run.stream(Channel.USER_INPUT, USER, self._run.agent)
        return [safe] if (safe := self._text.feed(item)) or not item else []

    def close(self) -> list[Any]:
        return [rest] if self._text and (rest := self._text.close()) else []


class Outlet:
    """One run's way out to its caller."""

    def __init__(self, run: Run) -> None:
        self.run, self._memo = run, Memo()
        self._plain_keys: set[tuple[str, ...]] = set()

    def result(self, value: Any, *, is_state: bool = False) -> Any:
        """The answer is a crossing. The history that comes with it is only cleaned."""
        if isinstance(value, AIMessage) and value.tool_calls:
            return self.with_calls_judged(value)
        if not is_state and self._has_data_as_keys(value):
            return self.run.value(self.run.check_output(value), value)
        parts = Parts(value, is_state=is_state)
        last = {part.key: part for part in parts.items if part.role}
        answer = [
            part
            for part in parts.items
            if not part.is_interrupt and (not part.role or (part is last[part.key] and not _asks(part)))
        ]
        self._memo.judge(self.run, answer, self.run.check_output)
        self._clean([part for part in parts.items if part.is_interrupt], recorded=True)
        if self.run.enforcing:
            others = set(answer)
            self._clean(
                [part for part in parts.items if not (part in others or part.is_interrupt)], recorded=False
            )
        return parts.rebuilt()

    def snapshot(self, value: Any) -> Any:
        """One item of a stream. Text can be refused. The rest is redacted, so that the stream goes on."""
        if self._has_data_as_keys(value):
            return self.run.clean_output(value, recorded=True).content
        parts = Parts(value, is_state=True)
        texts = {
            part: None
            for part in parts.items
            if not part.is_interrupt
            and (isinstance(part.value, str) or (part.role == "ai" and not _asks(part)))
        }
        self._memo.judge(self.run, list(texts), self.run.check_output)
        self._clean([part for part in parts.items if part not in texts], recorded=True)
        return parts.rebuilt()

    def with_calls_judged(self, message: AIMessage) -> AIMessage:
        """The caller will make these calls itself, so this is the last sight of them."""
        run, calls, refusals = self.run, [], []
        for call in message.tool_calls:
            decision = run.check(Channel.TOOL_CALL, call["args"], run.agent, call["name"])
            if decision.action is Action.BLOCK:
                refusals.append(decision.reason)
            else:
                calls.append({**call, "args": decision.content} if decision.rewritten else call)
        if calls == message.tool_calls and isinstance(message.content, str):
            checked: AIMessage = Payloads(message, SAID).judged(run.check_output).content
            return checked if checked is message else without_logprobs(checked)
        bare = Payloads(without_calls(message), SAID).judged(run.check_output).content
        if calls == message.tool_calls and bare.content == without_calls(message).content:
            return message
        update: dict[str, Any] = {"tool_calls": calls}
        if refusals:
            said = [bare.content] if isinstance(bare.content, str) else bare.content
            parts = [part for part in (*said, *refusals) if part]
            update["content"] = "\n".join(parts) if isinstance(bare.content, str) else parts
        if isinstance(message, AIMessageChunk):
            update["tool_call_chunks"] = [
                tool_call_chunk(name=c["name"], args=json.dumps(c["args"]), id=c["id"], index=index)
                for index, c in enumerate(calls)
            ]
        rewritten: AIMessage = bare.model_copy(update=update)
        return without_logprobs(rewritten)

    def _has_data_as_keys(self, value: Any) -> bool:
        """Taken apart, a mapping's keys would only be names."""
        if not isinstance(value, dict) or (keys := tuple(map(str, value))) in self._plain_keys:
            return False
        if any(finding.violation for finding in self.run.clean_output(keys).findings):
            return True
        self._plain_keys.add(keys)
        return False

    def _clean(self, parts: list[Part], recorded: bool) -> None:
        self._memo.judge(self.run, parts, partial(self.run.clean_output, recorded=recorded))


def _asks(part: Part) -> bool:
    return bool(field_of(part.value, "tool_calls"))


def without_calls(message: AIMessage) -> AIMessage:
    """Providers keep copies of a call. They make them again from `tool_calls`."""
    content = message.content
    if isinstance(content, list):
        content = [b for b in content if not (isinstance(b, dict) and b.get("type") in _CALL_BLOCKS)]
    extra = {k: v for k, v in message.additional_kwargs.items() if k not in ("tool_calls", "function_call")}
    return message.model_copy(update={"content": content, "additional_kwargs": extra})
