"""Tools and retrievers."""

from contextlib import nullcontext
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.retrievers import BaseRetriever

from agentleak_adapters.kit.hooks import Call, Steps, WorkMark, hook
from agentleak_adapters.kit.memory import NOT_SEARCHED
from agentleak_adapters.kit.payloads import ALL, Payloads, field_of
from agentleak_adapters.kit.profiles import profile_of
from agentleak_adapters.kit.tools import ToolUse, note_refusal
from agentleak_adapters.langchain.content.blocks import is_block
from agentleak_adapters.langchain.content.contents import Contents
from agentleak_adapters.langchain.content.memo import Memo
from agentleak_adapters.langchain.content.messages import TEXT, each
from agentleak_adapters.langchain.content.parts import Parts
from agentleak_adapters.langchain.patches import PATCHES
from agentleak_adapters.langchain.runnables import Opened, conversation_of, full_config
from agentleak_runtime.instrument import targets
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.conversations import OUTSIDE_ANY_RUN
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.instrument.runs.starting import guarded_run
from agentleak_runtime.model.decisions import Action, LeakBlocked
from agentleak_runtime.model.tools import ToolProfile


def _open(call: Call) -> Opened:
    run = current_run()
    if run and not targets.is_target(call.instance):
        return nullcontext(run)
    if not (runtimes := targets.runtimes_for(call.instance)) and not run:
        return None
    config = call.get(1, "config") if isinstance(call.instance, BaseRetriever) else call.kwargs.get("config")
    agent = run.agent if run else full_config(config)["metadata"].get("lc_agent_name", "agent")
    return guarded_run(
        runtimes, PATCHES, agent, conversation=conversation_of(config) or OUTSIDE_ANY_RUN, is_part=True
    )


def _profile(tool: Any) -> ToolProfile | None:
    """`langchain.mcp` keeps an MCP tool's hints under `mcp`, and `langchain_mcp_adapters` at the top."""
    listed = field_of(field_of(tool.metadata, "mcp"), "tool")
    hints = field_of(listed, "annotations") or tool.metadata
    return profile_of(tool, made_by=getattr(tool, "coroutine", None), hints=hints)


def _tool(run: Run, call: Call) -> Steps:
    tool, given, call_id = call.instance, call.get(0, "tool_input"), call.kwargs.get("tool_call_id")

    def error_result(text: str) -> Any:
        return ToolMessage(text, tool_call_id=call_id, name=tool.name, status="error") if call_id else text

    # State and stores that LangGraph injects are mixed into the input, and only this method tells which.
    arguments = tool._filter_injected_args(given) if isinstance(given, dict) else given
    use = ToolUse(run, tool.name, schema=lambda: tool.tool_call_schema, profile=_profile(tool))
    decision = use.check_arguments(arguments)
    if decision.action is Action.BLOCK:
        return error_result(decision.reason)
    if decision.content is not arguments:
        injected = {k: v for k, v in given.items() if k not in arguments} if isinstance(given, dict) else None
        call.set(0, "tool_input", decision.content if injected is None else decision.content | injected)
    try:
        with use.running():
            return (yield)
    except LeakBlocked as error:  # something inside the tool was refused, and the model can try again
        run.invocation.raise_if_stopped()
        return error_result(str(error))
    except Exception as error:
        is_control_flow = type(error).__module__.startswith("langgraph.errors")  # an interrupt, a hand-off
        if not is_control_flow and (answer := use.answer(str(error))) != use.with_notices(str(error)):
            return error_result(answer)  # the policy enforces on results, and ToolNode may show this one
        raise


def _output(run: Run, call: Call) -> Steps:
    """`_format_output`: the one place between the tool and `on_tool_end`, which feeds event streams."""
    if (use := run.innermost(ToolUse)) is None:
        return (yield)
    content, artifact = call.get(0, "content"), call.get(1, "artifact")
    if isinstance(content[0] if type(content) is list and content else content, ToolOutputMixin):
        parts = Parts(content)  # a message, or a `Command` that updates the state
        own = [part for part in parts.items if part.role in (None, "tool")]
        Memo().judge(run, own, lambda said, recorded=True: use.check_result(said))
        call.set(0, "content", parts.rebuilt())
        return (yield)
    decision = Contents([content, artifact], {0: _result, 1: _result}).judged(use.check_result)
    is_blocked = decision.action is Action.BLOCK
    content, artifact = (decision.reason, None) if is_blocked else decision.content
    call.set(0, "content", use.with_notices(content))
    call.set(1, "artifact", artifact)
    call.set(4, "status", "error" if is_blocked else call.get(4, "status"))
    return (yield)


def _result(value: Any) -> Any:
    """Rows under headings have to be read together. Documents and content blocks are read one by one."""
    first = value[0] if type(value) is list and value else None
    if is_block(first):
        return TEXT["content"](value)
    return each(value) if isinstance(first, Document) else ALL


def _retriever(run: Run, call: Call) -> Steps:
    use = ToolUse(run, call.instance.get_name())
    decision = use.check_arguments(call.get(0, "input"))
    if decision.action is Action.BLOCK:
        note_refusal(run, decision, NOT_SEARCHED)
        return []
    call.set(0, "input", decision.content)
    # The search that it makes in its vector store is this same crossing.
    with run.within(use, WorkMark(id(getattr(call.instance, "vectorstore", None)), "search")):
        documents = yield
    return Payloads(documents, each).judged(use.check_result).content


HOOKS = [
    Hook("langchain_core.tools.base:BaseTool.run", hook(_tool, _open), subclasses=True),
    Hook("langchain_core.tools.base:BaseTool.arun", hook(_tool, _open, is_async=True), subclasses=True),
    Hook("langchain_core.tools.base:_format_output", hook(_output)),
    Hook("langchain_core.retrievers:BaseRetriever.invoke", hook(_retriever, _open), subclasses=True),
    Hook(
        "langchain_core.retrievers:BaseRetriever.ainvoke",
        hook(_retriever, _open, is_async=True),
        subclasses=True,
    ),
]
