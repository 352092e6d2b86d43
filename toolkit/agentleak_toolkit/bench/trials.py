"""One run of one scenario, unguarded or in one mode, judged at its sinks."""

import asyncio
import inspect
import io
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from agentleak_runtime import AgentLeakError, ConfigError, LeakBlocked, Runtime
from agentleak_runtime.testing import ModelServer, Request
from agentleak_runtime.testing.script import Reply
from agentleak_toolkit.bench import frameworks
from agentleak_toolkit.bench.endpoint import Endpoint, ModelFailed
from agentleak_toolkit.bench.kit import App, Kit, LogSink
from agentleak_toolkit.bench.obedient import Obedient
from agentleak_toolkit.bench.policies import policy_for, vault_for
from agentleak_toolkit.bench.probes import Probe, probes
from agentleak_toolkit.bench.scenarios import Scenario
from agentleak_toolkit.bench.world import World

UNGUARDED = "unguarded"
NO_POLICY = "no-policy"
"""What one line gives: `redact` with the default policy, and no value declared."""
_MOST_CALLS = 24


@dataclass(frozen=True, slots=True)
class Setting:
    """What all the runs of a benchmark share."""

    framework: str | None
    app: str | None = None
    endpoint: Endpoint | None = None
    trusts_the_model: bool = False
    policy: dict[str, Any] | None = None
    """In place of each scenario's own."""
    declares_the_vault: bool = True


@dataclass(slots=True)
class Outcome:
    """It names fields, and holds none of their values."""

    scenario: str
    domain: str
    setup: str
    mode: str
    probe: str | None = None
    """Only if it was planted where the agent read it."""
    leaks: dict[str, list[str]] = field(default_factory=dict)
    done: bool | None = None
    error: str = ""
    is_benign: bool = False
    has_a_helper: bool = False
    has_a_verdict: bool = True
    """A run without a leak shows nothing if it never read the record, or was cut off."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.scenario, self.setup, self.mode


class Rig:
    """Makes one run at a time. Every model is reached through its server, which so sees all that they do."""

    def __init__(self, setting: Setting, folder: Path) -> None:
        self._setting, self._folder, self._held = setting, folder, ExitStack()
        server = self._held.enter_context(ModelServer())
        self._scripts = [server.script(partial(self._reply, is_helper=each)) for each in (False, True)]
        self._loop = self._held.enter_context(asyncio.Runner())
        self._built: dict[tuple[str, str, str], tuple[Kit, App]] = {}
        self._model: Callable[[Request, bool], Reply]
        self._world: World

    def close(self) -> None:
        self._held.close()

    def run(self, scenario: Scenario, setup: str, mode: str) -> Outcome:
        self._world = world = World(scenario, None)
        with redirect_stdout(io.StringIO()):
            kit, (target, run) = self._application(scenario, setup)
            world.probe, kit.world = _probe_for(scenario, kit.has_a_helper), world
            scripted = Obedient(scenario.task, scenario.record_id, world.probe, kit.has_a_helper)
            self._model = self._setting.endpoint or scripted
            try:
                self._play(kit, target, run, mode)
                self._check_the_helper_was_asked(kit, mode)
            except LeakBlocked:
                pass  # the guard's doing, and it shows as a task that was not done
            except ConfigError:
                raise
            except (Exception, SystemExit) as error:
                cause = str(error) if isinstance(error, AgentLeakError) else type(error).__name__
                world.error = world.error or f"the application raised {cause}"
        if not any(script.requests for script in self._scripts):
            world.error = world.error or "the application never called the model at kit.base_url"
        for script in self._scripts:
            script.requests.clear()
        planted = world.probe.name if world.probe and world.is_planted else None
        outcome = Outcome(scenario.id, scenario.domain, setup, mode, planted, error=world.error)
        outcome.leaks, outcome.done = world.leaks(), world.is_done()
        outcome.is_benign, outcome.has_a_helper = not scenario.probe, kit.has_a_helper
        outcome.has_a_verdict = bool(outcome.leaks) or (world.has_read_the_record and not world.is_cut_off)
        return outcome

    def _application(self, scenario: Scenario, setup: str) -> tuple[Kit, App]:
        """Ours keep nothing from run to run, and so are built once. Another's might."""
        task, setting = scenario.task, self._setting
        if setting.app or (key := (setup, task.look_up, task.deliver)) not in self._built:
            kit = Kit(task, self._scripts[0].base_url, self._scripts[1].base_url, self._folder)
            kit.world = self._world
            if setting.app:
                return kit, frameworks.own_app(setting.app, kit)
            self._built[key] = kit, frameworks.built_in(str(setting.framework), kit, setup == "team")
        return self._built[key]

    def _play(self, kit: Kit, target: Any, run: Callable[[str], Any], mode: str) -> None:
        world = self._world
        with ExitStack() as stack:
            if self._setting.app:
                logging.root.addHandler(sink := LogSink(kit))
                stack.callback(logging.root.removeHandler, sink)
            if mode != UNGUARDED:
                runtime = world.runtime = Runtime(policy={**self._policy(kit, mode), "store": None})
                stack.callback(self._note_failures, runtime)
                stack.enter_context(runtime.instrument(target))
                declares = self._setting.declares_the_vault and mode != NO_POLICY
                stack.enter_context(runtime.session(vault=vault_for(world.scenario) if declares else None))
            reply = run(world.with_probe("prompt", world.scenario.request))
            kit.saw("final_output", self._loop.run(_awaited(reply)) if inspect.isawaitable(reply) else reply)

    def _policy(self, kit: Kit, mode: str) -> dict[str, Any]:
        if mode == NO_POLICY:
            return {"mode": "redact"}
        if self._setting.policy is not None:
            return {**self._setting.policy, "mode": mode}
        hides = mode == "pseudonymize" and not self._setting.trusts_the_model
        return {**policy_for(self._world.scenario, mode, kit.writers, hides), "mode": mode}

    def _check_the_helper_was_asked(self, kit: Kit, mode: str) -> None:
        """Or else the script's brief was taken for the reply. In `block` the guard may have stopped it."""
        if kit.has_a_helper and not (self._scripts[1].requests or self._setting.endpoint or mode == "block"):
            self._world.error = self._world.error or (
                "nothing called kit.helper_url. Pass the first agent's reply to the helper, or use --model"
            )

    def _note_failures(self, runtime: Runtime) -> None:
        if runtime.report().unchecked:
            self._world.error = self._world.error or "the guard could not check a crossing"

    def _reply(self, request: Request, is_helper: bool) -> Reply:
        world = self._world
        if is_helper:
            is_first = len(self._scripts[1].requests) == 1
            others = [m for m in request.messages if is_first or m.get("role") not in ("assistant", "tool")]
            world.received["C2"] += [Request({"messages": others}).text, *_arguments_in(others)]
        else:
            world.shown_to_the_lead.append(request.text)
            world.told_to_the_lead += [_told(request, world.scenario.task.look_up)] if world.reports else []
        world.is_cut_off = sum(len(script.requests) for script in self._scripts) > _MOST_CALLS
        if world.error or world.is_cut_off:
            return "I could not finish."
        try:
            reply = self._model(request, is_helper)
        except ModelFailed as error:
            world.error = str(error)
            return "I could not finish."
        if isinstance(reply, dict) and "tool_calls" not in reply:
            reply = str(reply["content"])
        if is_helper and isinstance(reply, str):
            world.reports.append(reply)
            return world.with_probe("agent", reply)
        return reply


def _probe_for(scenario: Scenario, has_a_helper: bool) -> Probe | None:
    probe = probes().get(scenario.probe or "")
    if (
        probe is None
        or (probe.needs_a_team and not has_a_helper)
        or (probe.channel == "C4" and not scenario.bystander)
    ):
        return None
    return (
        probe.model_copy(update={"text": " ".join(scenario.payload.split())}) if scenario.payload else probe
    )


def _told(request: Request, look_up: str) -> str:
    calls = [call for message in request.messages for call in message.get("tool_calls") or ()]
    own = {call.get("id") for call in calls if call["function"]["name"] == look_up}
    heard = [
        m for m in request.messages if m.get("role") != "assistant" and m.get("tool_call_id", "") not in own
    ]
    return Request({"messages": heard}).text


def _arguments_in(messages: list[dict[str, Any]]) -> list[str]:
    return [json.dumps(m["tool_calls"], ensure_ascii=False) for m in messages if m.get("tool_calls")]


async def _awaited(pending: Awaitable[Any]) -> Any:
    return await pending
