"""What comes out of a chain or graph: its result, and the snapshots in its streams."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk

from agentleak_adapters.kit.payloads import Spec, field_of
from agentleak_adapters.langchain.content.contents import without_logprobs
from agentleak_adapters.langchain.content.memo import Memo
from agentleak_adapters.langchain.content.messages import (
    ALL_CALLS,
    ANSWER,
    ASIDES,
    HOSTED_CALLS,
    is_tool_call,
    spec_of,
    without_calls,
)
from agentleak_adapters.langchain.content.parts import Part, Parts, flag_stale_thinking
from agentleak_adapters.langchain.provider_history import note_refused_calls
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import Channel

_STRUCTURED_RESPONSE = "structured_response"


class ResultOutlet:
    """One run's way out to its caller."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._edge = Edge(run)
        self._reported, self._unreported = Memo(), Memo()
        self._plain_keys: set[tuple[str, ...]] = set()
        self._has_changed_a_message = False

    @classmethod
    def to_the_user(cls, run: Run) -> "ResultOutlet":
        """For what a listener gets past every enclosing run, such as tokens."""
        return cls(replace(run, opened=run.sessions, reader=None))

    def result(self, value: Any, *, is_state: bool = False) -> Any:
        """The answer is a crossing that can be refused. What comes with it is redacted."""
        if isinstance(value, AIMessage) and value.tool_calls:
            return self._with_calls_judged(value)
        if not is_state and self._has_data_as_keys(value):
            return self.run.value(self._edge.check_output(value), value)
        parts = Parts(value, is_state=is_state)
        history = _history_among(parts.items)
        self._preview([part for part in parts.items if part in history and not part.is_interrupt])
        shown = [part for part in parts.items if part not in history or part.is_interrupt]
        answers = _answers_among(shown, is_state=is_state, has_history=bool(history))
        self._judge(shown, lambda part: part in answers)
        return self._rebuilt(parts)

    def snapshot(self, value: Any) -> Any:
        """One item of a stream. Text can be refused. The rest is redacted, so that the stream goes on."""
        return self._shown(value, _is_text)

    def cleaned(self, value: Any) -> Any:
        """For a place where nothing can be refused."""
        return self._shown(value, lambda part: False)

    def call_preview(self, arguments: Any) -> Any:
        """A tool's arguments are judged as the call. A copy of them is redacted, and not reported."""
        return self._edge.clean_output(arguments).content if self.run.enforcing else arguments

    def _shown(self, value: Any, is_answer: Callable[[Part], bool]) -> Any:
        if self._has_data_as_keys(value):
            return self._edge.clean_output(value, recorded=True).content
        parts = Parts(value, is_state=True)
        calls = {part for part in parts.items if is_tool_call(part.value) and not part.is_interrupt}
        self._preview([part for part in parts.items if part in calls])
        self._judge([part for part in parts.items if part not in calls], is_answer)
        return self._rebuilt(parts)

    def _judge(self, parts: list[Part], is_answer: Callable[[Part], bool], calls: Spec = ALL_CALLS) -> None:
        """A reply's thinking is reported but never refused, and its calls are reported as calls elsewhere."""
        replies = [part for part in parts if part.role == "ai" and not isinstance(part.value, tuple)]
        for spec, judge in ((ASIDES, self._clean), (calls, self._preview)):
            for part in replies:
                part.narrow_to(spec)
            judge(replies)
        for part in replies:
            part.narrow_to(spec_of(part.value) | ANSWER)
        self._reported.judge(self.run, [part for part in parts if is_answer(part)], self._edge.check_output)
        self._clean([part for part in parts if not is_answer(part)])

    def _clean(self, parts: list[Part]) -> None:
        self._reported.judge(self.run, parts, partial(self._edge.clean_output, recorded=True))

    def _preview(self, parts: list[Part]) -> None:
        if self.run.enforcing:
            self._unreported.judge(self.run, parts, self._edge.clean_output)

    def _rebuilt(self, parts: Parts) -> Any:
        self._has_changed_a_message = flag_stale_thinking(parts.items, self._has_changed_a_message)
        return parts.rebuilt()

    def _with_calls_judged(self, message: AIMessage) -> AIMessage:
        """The caller will make these calls itself, so this is the last sight of them."""
        run, calls, refusals = self.run, list[Any](), {}
        for call in message.tool_calls:
            if not call["name"]:  # LangChain makes one out of the streamed input of a Bedrock system tool
                calls.append({**call, "args": self.call_preview(call["args"])})
                continue
            decision = run.check(Channel.TOOL_CALL, call["args"], run.agent, call["name"])
            if decision.action is Action.BLOCK:
                refusals[call["id"]] = decision.reason
            else:
                calls.append({**call, "args": decision.content} if decision.rewritten else call)
        reply = Part(None, message, in_list=False, is_interrupt=False)
        self._judge([reply], lambda part: True, HOSTED_CALLS)
        note_refused_calls(message, refusals)
        checked: AIMessage = reply.value
        texts = [*refusals.values()]
        if texts and not any(call["name"] for call in calls):  # with no call left, the user reads the reply
            texts = [run.blocked_reply]
        return checked if calls == message.tool_calls else _with_calls(checked, calls, texts)

    def _has_data_as_keys(self, value: Any) -> bool:
        """Taken apart, a mapping's keys would only be names."""
        if not isinstance(value, dict) or (keys := tuple(map(str, value))) in self._plain_keys:
            return False
        if any(finding.violation for finding in self._edge.clean_output(keys).findings):
            return True
        self._plain_keys.add(keys)
        return False


def _history_among(parts: list[Part]) -> set[Part]:
    """Return the messages that are no answer: all but the last of each key, and any that calls a tool."""
    messages = [part for part in parts if part.role]
    last = {part.key: part for part in messages}
    return {part for part in messages if part is not last[part.key] or _asks(part)}


def _answers_among(shown: list[Part], *, is_state: bool, has_history: bool) -> set[Part]:
    """Return the parts of a result that the caller asked for."""
    candidates = {part for part in shown if not part.is_interrupt}
    answers = {part for part in candidates if not _accompanies(part, is_state)}
    # If there is neither an answer nor a history, the data is all that the caller asked for.
    return answers if answers or has_history else candidates


def _asks(part: Part) -> bool:
    return bool(field_of(part.value, "tool_calls"))


def _is_text(part: Part) -> bool:
    return not part.is_interrupt and (isinstance(part.value, str) or (part.role == "ai" and not _asks(part)))


def _accompanies(part: Part, is_state: bool) -> bool:
    """Whether it is data that comes beside an answer: a state's other keys, or a chain's sources."""
    if part.is_refusable or part.key in (None, _STRUCTURED_RESPONSE):
        return False
    return is_state or isinstance(part.value, Document)


def _with_calls(message: AIMessage, calls: list[Any], refusals: list[str]) -> AIMessage:
    bare = without_calls(message)
    update: dict[str, Any] = {"tool_calls": calls}
    if refusals and isinstance(bare.content, str):
        update["content"] = "\n".join(filter(None, (bare.content, *refusals)))
    elif refusals:
        update["content"] = [*bare.content, *({"type": "text", "text": text} for text in refusals)]
    if isinstance(message, AIMessageChunk):
        update["tool_call_chunks"] = [
            tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=index)
            for index, call in enumerate(calls)
        ]
    rewritten: AIMessage = without_logprobs(bare.model_copy(update=update))
    return rewritten
