"""MetaGPT. `Team.run` swallows exceptions, so a run that was stopped raises only as it ends."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import metagpt.provider  # noqa: F401  # each provider has its own name for the token log
from metagpt.roles import Role
from metagpt.team import Team

from agentleak_adapters.kit.console import CONSOLE
from agentleak_adapters.kit.hooks import Call, Steps, hook, in_current_run, outermost
from agentleak_adapters.kit.memory import checkpointing
from agentleak_adapters.kit.payloads import ALL, Payloads, Spec
from agentleak_adapters.kit.prompts import ONE_PROMPT, checked_prompt, received
from agentleak_adapters.kit.provider_messages import said
from agentleak_adapters.kit.starts import Started, handed_back, only, patches_for, starting
from agentleak_adapters.kit.tools import CODE_EXECUTOR, ToolUse
from agentleak_runtime.events import USER, Channel
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Run, RunStream, current_run

PATCHES = patches_for("metagpt", "0.8.2", "0.9")
check_target = only(Team, Role, fix="Pass the team or role that uses it.")

_MESSAGE = {"content": ALL, "instruct_content": ALL}


def _said(value: Any) -> Spec:
    return _MESSAGE if hasattr(value, "instruct_content") else ALL


def _team(run: Run, call: Call) -> Steps:
    run.learn(call.get(1, "idea") or call.instance.idea, USER, Channel.USER_INPUT)  # it is logged at once
    return handed_back(run, (yield))


def _open_role(call: Call) -> AbstractContextManager[Run] | None:
    started = (run := current_run()) and run.innermost(Started)
    is_a_turn = started and isinstance(started.owner, Team) and started.owner.env is call.instance.rc.env
    return run.acting_as(call.instance.name) if run and is_a_turn else _ROLE(call)


def _role(run: Run, call: Call) -> Steps:
    reply, started = (yield), run.innermost(Started)
    return handed_back(run, reply, _said) if started and started.owner is call.instance else reply


def _push(run: Run, call: Call) -> Steps:
    run.kickoff.senders.setdefault(call.get(0, "msg").id, run.agent)
    return (yield)


def _pop_all(run: Run, call: Call) -> Steps:
    """A message is broadcast, and judged as each role takes it."""

    def heard(message: Any) -> Any:
        author = run.kickoff.senders.get(message.id)
        if message.cause_by.endswith(".UserRequirement") and author in (None, "agent", run.agent):
            return Payloads(message, _MESSAGE).judged(run.check_input).content
        return message if author == run.agent else received(run, author or message.role, message, _MESSAGE)

    return [heard(message) for message in (yield)]


def _action(run: Run, call: Call) -> Steps:
    """An action is the role's own code, and may ask its model. Only what it gives is a crossing."""
    use = ToolUse(run, call.instance.name or type(call.instance).__name__)
    with use.learning_from_errors():
        result = yield
    return Payloads(result, _said).judged(use.check_result).content


def _tool(name: str, argument: str, refused: Callable[[str], Any], run: Run, call: Call) -> Steps:
    def put(arguments: Any) -> None:
        call.set(0, argument, arguments[argument])

    return (yield from ToolUse(run, name).steps({argument: call.get(0, argument)}, put, refused))


@dataclass(slots=True, repr=False, eq=False)
class _Tokens:
    stream: RunStream
    write: Callable[[str], object] | None = None


def _prompt(run: Run, call: Call) -> Steps:
    call.set(0, "messages", checked_prompt(run, call.get(0, "messages"), said))
    with run.within(tokens := _Tokens(run.stream(Channel.LOG, run.agent, CONSOLE, refusable=False))):
        reply = yield
    if tokens.write and (rest := tokens.stream.close()):
        tokens.write(rest)
    return reply


def _token(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not (tokens := (run := current_run()) and run.innermost(_Tokens)):
        return wrapped(*args, **kwargs)
    tokens.write = wrapped
    return wrapped(tokens.stream.feed(str(args[0])))


def _log(run: Run, call: Call) -> Steps:
    """As it is written, since loguru's tracebacks show the values of variables."""
    line = call.get(0, "message")
    if (safe := run.redact(Channel.LOG, str(line), "loguru").content) != line:
        call.set(0, "message", new := type(line)(safe))
        message = run.redact(Channel.LOG, line.record["message"], "loguru", recorded=False).content
        new.record = {**line.record, "message": message, "exception": None}
    return (yield)


def _open_write(call: Call) -> AbstractContextManager[Run] | None:
    started = (run := current_run()) and run.innermost(Started)
    return in_current_run(call) if started and isinstance(started.owner, Team | Role) else None


def _write(run: Run, call: Call) -> Steps:
    check = partial(
        run.check, Channel.GENERATED_FILE, source=run.agent, target=Path(str(call.instance.name)).name
    )
    call.args = Payloads(call.args, {0: ALL}).judged(check).content
    return (yield)


_TEAM = starting(PATCHES, lambda call: [call.instance, *call.instance.env.roles.values()])
_ROLE = starting(PATCHES)
_LLM = "metagpt.provider.base_llm:BaseLLM"
_PROVIDERS = [
    name
    for name, module in sys.modules.items()
    if name.startswith("metagpt.provider.") and hasattr(module, "log_llm_stream")
]

PATCHES.extend(
    [
        Hook("metagpt.team:Team.run", hook(_team, _TEAM)),
        Hook("metagpt.roles:Role.run", hook(_role, _open_role)),
        Hook("metagpt.schema:MessageQueue.push", hook(_push)),
        Hook("metagpt.schema:MessageQueue.pop_all", hook(_pop_all)),
        Hook(
            "metagpt.actions:Action.run", hook(_action, outermost("action"), is_async=True), subclasses=True
        ),
        Hook(
            "metagpt.tools.search_engine:SearchEngine.run", hook(partial(_tool, "web_search", "query", str))
        ),
        Hook(
            "metagpt.actions.di.execute_nb_code:ExecuteNbCode.run",
            hook(partial(_tool, CODE_EXECUTOR, "code", lambda why: (why, False)), is_async=True),
        ),
        *(
            Hook(f"{_LLM}.{name}", hook(_prompt, ONE_PROMPT, is_async=True), subclasses=True)
            for name in ("acompletion_text", "acompletion", "aask_code")
        ),
        *(Hook(f"{module}:log_llm_stream", _token) for module in _PROVIDERS),
        *(
            Hook(f"loguru._simple_sinks:{kind}Sink.write", hook(_log))
            for kind in ("Stream", "Callable", "Async")
        ),
        Hook("loguru._file_sink:FileSink.write", hook(_log)),
        # Its `awrite` is imported by name in many places, and this is where all of them end.
        Hook("aiofiles.threadpool.text:AsyncTextIOWrapper.write", hook(_write, _open_write)),
        Hook("metagpt.team:write_json_file", checkpointing(1, "data", ALL)),
    ]
)
