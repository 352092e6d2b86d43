"""smolagents. A `CodeAgent` calls its tools from the code that it writes, so each tool itself is hooked."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from rich.markdown import Markdown
from smolagents import (
    AgentAudio,
    AgentImage,
    ChatMessageStreamDelta,
    FinalAnswerStep,
    MultiStepAgent,
    RunResult,
)
from smolagents.remote_executors import RemotePythonExecutor

from agentleak_adapters.kit.console import redacted
from agentleak_adapters.kit.hooks import Call, Deliberate, Steps, hook, in_current_run
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, ECHO, SKIP, Spec, field_of
from agentleak_adapters.kit.prompts import ONE_PROMPT, Dialect, checked_prompt, relearn
from agentleak_adapters.kit.provider_messages import said
from agentleak_adapters.kit.starts import Started, admit, cleaned, handed_back, only, patches_for, starting
from agentleak_adapters.kit.streams import StreamSteps, stream_hook
from agentleak_adapters.kit.threads import thread_pool_hook
from agentleak_adapters.kit.tools import ToolUse, agent_use
from agentleak_adapters.kit.turns import conversation_of
from agentleak_runtime.errors import CannotCheck, UnsupportedTarget
from agentleak_runtime.events import USER, Channel
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Conversation, Run

PATCHES = patches_for("smolagents", "1.26", "2")

_REMOTE = "its tools run in a remote executor, out of the guard's sight"
_FINAL = "final_answer"


def check_target(target: Any) -> None:
    only(MultiStepAgent, fix="Pass the agent that uses it.")(target)
    if _is_remote(target):
        raise UnsupportedTarget(f"Cannot instrument this agent, because {_REMOTE}.")


def _is_remote(agent: Any) -> bool:
    return isinstance(getattr(agent, "python_executor", None), RemotePythonExecutor)


def _data(value: Any) -> Spec:
    return SKIP if isinstance(value, AgentImage | AgentAudio) else ALL


def _sources(messages: Sequence[Any]) -> Iterator[str | None]:
    for role in (field_of(message, "role") for message in messages):
        yield USER if role == "user" else "tool" if role == "tool-response" else None


_MESSAGE = {"content": said, "tool_calls": said, "raw": ECHO}
_CHAT = Dialect(_MESSAGE, _sources)
_STEP = {
    **dict.fromkeys(("model_input_messages", "model_output_message"), _MESSAGE),
    **dict.fromkeys(("output", "action_output"), _data),
    **dict.fromkeys(("tool_calls", "tool_call"), said),
    **dict.fromkeys("arguments observation observations model_output code_action plan task".split(), ALL),
}


def _admit(run: Run, call: Call) -> None:
    if _is_remote(call.instance):
        raise CannotCheck(_REMOTE)
    if hasattr(model := call.instance.model, "generate_stream"):  # the base class has none
        PATCHES.cover(type(model), "generate_stream", _STREAMED_PROMPT)
    admit(run, call, 0, "task")
    run.learn(call.get(4, "additional_args"), "additional_args")


def _whole(run: Run, call: Call) -> Steps:
    _admit(run, call)
    if isinstance(result := (yield), RunResult):
        return cleaned(run, handed_back(run, result, {"output": _data}), {"steps": _STEP})
    return handed_back(run, result, _data)


def _streamed(run: Run, call: Call) -> StreamSteps:
    _admit(run, call)
    yield Outlet(run, _read)
    return None


def _read(outlet: Outlet, item: Any) -> list[Any]:
    if isinstance(item, ChatMessageStreamDelta):  # a call is left out until it is whole
        return outlet.token((), item.content, lambda text: ChatMessageStreamDelta(text))
    if isinstance(item, FinalAnswerStep):
        return [*outlet.end(), handed_back(outlet.run, item, {"output": _data})]
    return [*outlet.end(), cleaned(outlet.run, item, _STEP)]


def _conversation(call: Call) -> Conversation:
    """The variables of the model's code outlast even a reset."""
    goes_on = call.get(2, "reset") is False or hasattr(call.instance, "python_executor")
    return conversation_of(call.instance, None if goes_on else Conversation())


_OPEN = starting(PATCHES, conversation=_conversation)
_WHOLE, _STREAMED = hook(_whole, _OPEN), stream_hook(_streamed, _OPEN, is_async=False)


def _run(wrapped: Any, agent: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    is_streamed = Call(agent, list(args), kwargs).get(1, "stream")
    return (_STREAMED if is_streamed else _WHOLE)(wrapped, agent, args, kwargs)


def _refuse(run: Run, why: str) -> str:
    """In the model's code it is an error, or the code would go on as if all had gone well."""
    if (started := run.innermost(Started)) and hasattr(started.owner, "python_executor"):
        raise Deliberate(PermissionError(why))
    return why


def _tool(run: Run, call: Call) -> Steps:
    tool, named = call.instance, dict(call.kwargs)
    if tool.name == _FINAL:
        return (yield)
    own = {"sanitize_inputs_outputs": named.pop("sanitize_inputs_outputs", False)}
    is_packed = len(call.args) == 1 and isinstance(call.args[0], dict) and not named
    is_packed = is_packed and call.args[0].keys() <= tool.inputs.keys()
    places = [*tool.inputs, *map(str, range(len(call.args)))][: 0 if is_packed else len(call.args)]
    given = call.args[0] if is_packed else dict(zip(places, call.args, strict=True)) | named
    media = {name: value for name, value in given.items() if _data(value) is SKIP}

    def put(arguments: Any) -> None:
        arguments = arguments | media
        call.args, call.kwargs = [arguments.pop(name) for name in places], arguments | own

    use = ToolUse(run, tool.name, schema=lambda: tool.forward)
    return (
        yield from use.steps(
            {n: v for n, v in given.items() if n not in media}, put, partial(_refuse, run), _data
        )
    )


def _managed_agent(run: Run, call: Call) -> Steps:
    given = {"task": call.get(0, "task"), **{k: v for k, v in call.kwargs.items() if k != "task"}}

    def put(arguments: Any) -> None:
        call.args, call.kwargs = [], arguments

    return (
        yield from agent_use(run, call.instance.name, call.instance.name).steps(
            given, put, partial(_refuse, run)
        )
    )


def _prompt(run: Run, call: Call) -> Any:
    relearn(run, given := call.get(0, "messages"), _CHAT)
    tools = [tool for tool in call.get(3, "tools_to_call_from") or () if tool.name != _FINAL]
    call.set(0, "messages", checked_prompt(run, given, _MESSAGE, tools))
    return (yield)


def _log(run: Run, call: Call) -> Steps:
    level = call.kwargs.get("level", 1)
    if isinstance(level, str) or level <= call.instance.level:
        call.args = [redacted(run, shown) for shown in call.args]
    return (yield)


def _live_view(run: Run, call: Call) -> Steps:
    """It is drawn again with each token, and so would show a value before it is whole."""
    started, is_a_reply = run.innermost(Started), isinstance(call.get(0, "renderable"), Markdown)
    is_ours = started and isinstance(started.owner, MultiStepAgent) and is_a_reply
    return None if is_ours and run.enforcing else (yield)


def _error(run: Run, call: Call) -> Steps:
    """Its text repeats the tool's arguments, and goes to the console, the steps and the model."""
    call.set(0, "message", run.redact(Channel.LOG, call.get(0, "message"), "error", recorded=False).content)
    return (yield)


_STREAMED_PROMPT = stream_hook(_prompt, ONE_PROMPT, is_async=False)

PATCHES.extend(
    [
        Hook("smolagents:MultiStepAgent.run", _run),
        Hook(
            "smolagents:MultiStepAgent.__call__",
            hook(_managed_agent, lambda call: in_current_run(call) or _OPEN(call)),
        ),
        Hook("smolagents:Tool.__call__", hook(_tool), subclasses=True),
        Hook("smolagents:Model.generate", hook(_prompt, ONE_PROMPT), subclasses=True),
        Hook("smolagents:AgentLogger.log", hook(_log)),
        Hook("rich.live:Live.update", hook(_live_view)),
        Hook("smolagents:AgentError.__init__", hook(_error)),
        thread_pool_hook(Started),  # where it runs the model's code
    ]
)
