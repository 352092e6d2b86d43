"""MetaGPT. `Team.run` swallows exceptions, so a run that was stopped raises only as it ends."""

from contextlib import AbstractContextManager
from typing import Any

from metagpt.roles import Role
from metagpt.team import Team

from agentleak_adapters.kit.hooks import Call, Steps, hook, outermost
from agentleak_adapters.kit.payloads import ALL, Payloads, Spec
from agentleak_adapters.kit.prompts import received
from agentleak_adapters.kit.starts import RunMark, handed_back, only, starting
from agentleak_adapters.kit.tools import ToolUse
from agentleak_adapters.metagpt.providers import PROVIDER_HOOKS
from agentleak_adapters.metagpt.tools import TOOL_HOOKS
from agentleak_adapters.metagpt.writes import MESSAGE, WRITE_HOOKS
from agentleak_runtime.instrument.adapters import patches_of
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.edge import Edge
from agentleak_runtime.instrument.runs.run import Run, current_run
from agentleak_runtime.model.events import USER, Channel

PATCHES = patches_of("metagpt")
check_target = only(Team, Role, fix="Pass the team or role that uses it.")


def _said(value: Any) -> Spec:
    return MESSAGE if hasattr(value, "instruct_content") else ALL


def _team(run: Run, call: Call) -> Steps:
    run.learn(call.get(1, "idea") or call.instance.idea, USER, Channel.USER_INPUT)  # it is logged at once
    return handed_back(run, (yield))


def _project(run: Run, call: Call) -> Steps:
    """The application may call it before `run`, and it logs the idea too."""
    run.learn(call.get(0, "idea"), USER, Channel.USER_INPUT)
    return (yield)


def _open_role(call: Call) -> AbstractContextManager[Run] | None:
    started = (run := current_run()) and run.innermost(RunMark)
    is_a_turn = started and isinstance(started.owner, Team) and started.owner.env is call.instance.rc.env
    return run.acting_as(call.instance.name) if run and is_a_turn else _ROLE(call)


def _role(run: Run, call: Call) -> Steps:
    run.learn_instructions((call.instance._get_prefix(),))  # each prompt is logged before it is sent
    reply, started = (yield), run.innermost(RunMark)
    return handed_back(run, reply, _said) if started and started.owner is call.instance else reply


def _push(run: Run, call: Call) -> Steps:
    run.invocation.senders.setdefault(call.get(0, "msg").id, run.agent)
    return (yield)


def _pop_all(run: Run, call: Call) -> Steps:
    """A message is broadcast, and judged as each role takes it."""

    def heard(message: Any) -> Any:
        author = run.invocation.senders.get(message.id)
        if message.cause_by.endswith(".UserRequirement") and author in (None, "agent", run.agent):
            return Payloads(message, MESSAGE).judged(Edge(run).check_input).content
        return message if author == run.agent else received(run, author or message.role, message, MESSAGE)

    return [heard(message) for message in (yield)]


def _action(run: Run, call: Call) -> Steps:
    """An action is the role's own code, and may ask its model. Only what it gives is a crossing."""
    use = ToolUse(run, call.instance.name or type(call.instance).__name__)
    with use.learning_from_errors():
        result = yield
    return Payloads(result, _said).judged(use.check_result).content


def _log(run: Run, call: Call) -> Steps:
    """As it is written, since loguru's tracebacks show the values of variables."""
    line = call.get(0, "message")
    if (safe := run.redact(Channel.LOG, str(line), "loguru").content) != line:
        call.set(0, "message", new := type(line)(safe))
        message = run.redact(Channel.LOG, line.record["message"], "loguru", recorded=False).content
        new.record = {**line.record, "message": message, "exception": None}
    return (yield)


_TEAM = starting(PATCHES, lambda call: [call.instance, *call.instance.env.roles.values()])
_ROLE = starting(PATCHES)

PATCHES.extend(
    [
        Hook("metagpt.team:Team.run", hook(_team, _TEAM)),
        Hook(
            "metagpt.team:Team.run_project",
            hook(_project, lambda call: None if current_run() else _TEAM(call)),
        ),
        Hook("metagpt.roles:Role.run", hook(_role, _open_role)),
        Hook("metagpt.schema:MessageQueue.push", hook(_push)),
        Hook("metagpt.schema:MessageQueue.pop_all", hook(_pop_all)),
        Hook(
            "metagpt.actions:Action.run", hook(_action, outermost("action"), is_async=True), subclasses=True
        ),
        *TOOL_HOOKS,
        *PROVIDER_HOOKS,
        *WRITE_HOOKS,
        *(
            Hook(f"loguru._simple_sinks:{kind}Sink.write", hook(_log))
            for kind in ("Stream", "Callable", "Async")
        ),
        Hook("loguru._file_sink:FileSink.write", hook(_log)),
    ]
)
