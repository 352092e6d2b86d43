"""An observing callback handler, for applications that want no method wrapped."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from agentleak_adapters.kit.prompts import prompt_check
from agentleak_adapters.langchain.content.contents import Contents
from agentleak_adapters.langchain.content.messages import each, instructions_in
from agentleak_adapters.langchain.edge.inlet import checked_input
from agentleak_adapters.langchain.edge.outlet import ResultOutlet
from agentleak_adapters.langchain.hosted import report_reply
from agentleak_runtime.instrument import current
from agentleak_runtime.instrument.runs.failures import hook_failed
from agentleak_runtime.instrument.runs.invocation import Invocation
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.model.events import USER, Channel
from agentleak_runtime.sessions.opening import open_session
from agentleak_runtime.sessions.runtime import RuntimeCore


@dataclass(slots=True, repr=False)
class _Step:
    run: Run
    name: str
    is_root: bool


class AgentLeakCallbackHandler(BaseCallbackHandler):
    """Sees input, prompts, tools, retrievers and the result. No callback tells of state, stores or logs."""

    run_inline = True  # so that a result is learned before the next step begins

    def __init__(self, runtime: RuntimeCore) -> None:
        self._runtime = runtime
        self._steps: dict[UUID, _Step] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        with self._starting(serialized, details) as step:
            if step.is_root:
                checked_input(step.run, inputs, is_state=True)

    def on_chain_end(self, outputs: Any, **details: Any) -> None:
        with self._ending(details) as step:
            if step.is_root:
                ResultOutlet(step.run).result(outputs, is_state=True)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        with self._starting(serialized, details) as step:
            check = prompt_check(step.run, hosted=(), instructions=instructions_in(messages))
            check(Contents(messages, each).items)

    def on_llm_start(self, serialized: Any, prompts: Any, **details: Any) -> None:
        self.on_chat_model_start(serialized, prompts, **details)

    def on_llm_end(self, response: Any, **details: Any) -> None:
        with self._ending(details) as step:
            for reply in response.generations[0]:
                if hasattr(reply, "message"):
                    report_reply(step.run, reply.message)
                if step.is_root:
                    ResultOutlet(step.run).result(getattr(reply, "message", reply.text))

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        with self._starting(serialized, details) as step:
            step.run.check(Channel.TOOL_CALL, details.get("inputs") or input_str, step.run.agent, step.name)

    def on_tool_end(self, output: Any, **details: Any) -> None:
        with self._ending(details) as step:
            step.run.check(Channel.TOOL_RESPONSE, Contents(output, each).content, step.name, step.run.agent)

    def on_tool_error(self, error: BaseException, **details: Any) -> None:
        self.on_tool_end(str(error), **details)

    def on_retriever_start(self, serialized: Any, query: str, **details: Any) -> None:
        self.on_tool_start(serialized, query, **details)

    def on_retriever_end(self, documents: Any, **details: Any) -> None:
        self.on_tool_end(documents, **details)

    def on_chain_error(self, error: BaseException, **details: Any) -> None:
        self._steps.pop(details["run_id"], None)

    on_llm_error = on_retriever_error = on_chain_error

    @contextmanager
    def _starting(self, serialized: Any, details: dict[str, Any]) -> Iterator[_Step]:
        parent, metadata = (
            self._steps.get(details.get("parent_run_id") or UUID(int=0)),
            details.get("metadata") or {},
        )
        name = details.get("name") or (serialized or {}).get("name") or "chain"
        run = parent.run if parent else self._new_run(name, metadata)
        agent = metadata.get("lc_agent_name") or metadata.get("langgraph_node") or run.agent
        step = self._steps[details["run_id"]] = _Step(replace(run, agent=agent), name, parent is None)
        with _containing_faults(step.run):
            yield step

    @contextmanager
    def _ending(self, details: dict[str, Any]) -> Iterator[_Step]:
        step = self._steps.pop(details["run_id"], None) or _Step(Run((), "", Invocation(USER, ())), "", False)
        with _containing_faults(step.run):
            yield step

    def _new_run(self, name: str, metadata: dict[str, Any]) -> Run:
        own = [session for session in current.sessions() if session.runtime is self._runtime]
        if own and current_run():  # the run is instrumented too, and judged there
            return Run((), name, Invocation(USER, ()))
        session = own[0] if own else open_session(self._runtime, metadata.get("thread_id"))
        return Run((session,), name, Invocation(USER, ()), opened=(session,))


@contextmanager
def _containing_faults(run: Run) -> Iterator[None]:
    """LangChain would log the error's text, which may quote the content."""
    try:
        yield
    except Exception as error:
        hook_failed(run, error)
