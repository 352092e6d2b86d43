"""What every adapter promises, as a pytest plugin. Subclass `Contract`, and give it your `story.App`."""

import importlib
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import pytest

from agentleak_runtime import Channel, Crossing, Finding, LeakBlocked, Runtime
from agentleak_runtime.model.events import DISCLOSURES, DURABLE
from agentleak_runtime.policy.settings import BLOCKED_REPLY
from agentleak_runtime.testing import ModelServer, mail_story, story

__all__ = ["Contract", "ProviderContract", "story"]
pytest_plugins = ["agentleak_runtime.testing.fixtures"]

Kind = type[story.App]
Guarded = Callable[..., tuple[story.App, Runtime]]
Runtimes = Callable[..., Runtime]
Test = TypeVar("Test")

_SECRET, _TOKEN = story.number(1), re.compile(r"\[[A-Z_]+_[G-Z]{10}\]")
_ENFORCING_MODES = ("redact", "pseudonymize", "block")
_MODES = ("observe", *_ENFORCING_MODES)


def _where(applies: Callable[[Kind], object]) -> Callable[[Test], Test]:
    def marked(test: Test) -> Test:
        vars(test)["applies"] = applies
        return test

    return marked


def _on_each_provider(*modes: str) -> Callable[[Test], Test]:
    """Gives the test a `provider`, a `way` and one of these modes."""

    def marked(test: Test) -> Test:
        vars(test)["modes"] = modes
        return test

    return marked


def _provider_cases(app: Kind, modes: Sequence[str]) -> list[tuple[str, str, str]]:
    """The first provider runs every way in every mode. The others run each way and each mode."""
    first, *others = app.providers
    cases = [(first, way, mode) for way in app.ways_on(first) for mode in modes]
    for provider in others:
        ways = app.ways_on(provider)
        for n in range(max(len(ways), len(modes))):
            cases.append((provider, ways[n % len(ways)], modes[n % len(modes)]))
    return cases


def _only_on(channel: str) -> dict[str, Any]:
    """A policy under which the value reaches every crossing, and may not make this one."""
    # The next agent's model is a sink of a tool's result too.
    closed = {channel, "inter_agent_message" if channel == "tool_response" else ""}
    return {"flows": [{"data_type": "*", "channel": sorted(DISCLOSURES - closed)}], "min_level": {channel: 4}}


def _crossings(runtime: Runtime) -> dict[str, int]:
    return {channel: tally.crossings for channel, tally in runtime.report().channels.items()}


def _leaking(app: story.App) -> set[str]:
    return {channel for channel in app.channels & DISCLOSURES if _SECRET in app.received(channel)}


def _choke(*args: Any, **kwargs: Any) -> NoReturn:
    raise RuntimeError(f"choked on {_SECRET}")


def _assert_the_default_policy_held(app: story.App, runtime: Runtime, mode: str) -> None:
    assert _leaking(app) == (app.exposed() if mode == "observe" else set())
    assert not runtime.report().unchecked
    if "tool_call" in app.channels:
        number = {"observe": _SECRET, "redact": story.MARK, "pseudonymize": "[TOKEN]", "block": None}[mode]
        expected = [f"Ref {number} today, not {story.number(2)}"] if number else []
        assert [_TOKEN.sub("[TOKEN]", text) for text in app.sinks["tool_call"]] == expected


def _assert_the_provider_saw_no_number(app: story.App, runtime: Runtime, mode: str) -> None:
    """Looks at every request of any kind, with its address and headers."""
    numbers = (_SECRET, story.number(story.GUESSED_PATIENT), story.TYPED)
    for script in app.scripts:
        for request in (*script.requests, *script.other_requests):
            sent = f"{request.path} {request.headers} {request.data!r}"
            assert not any(number in sent for number in numbers), f"{request.method} {request.path}"
    report, received = runtime.report(), app.received("model_input")
    assert not report.unchecked
    if mode == "block":
        assert report.channels[Channel("model_input")].blocked
    elif mode == "redact":
        assert story.MARK in received
    else:
        assert _TOKEN.search(received)


@pytest.mark.usefixtures("in_a_scratch_folder", "guard_failures")
class ProviderContract:
    """The part of the contract that runs on each of the application's providers."""

    app: Kind

    def __init_subclass__(cls) -> None:
        if not hasattr(cls, "app"):
            return
        for base in cls.__mro__[1:]:
            for name, test in vars(base).items():
                if not getattr(test, "applies", bool)(cls.app):
                    setattr(cls, name, None)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        app, wanted = self.app, metafunc.fixturenames
        if "provider" in wanted:
            cases = _provider_cases(app, vars(metafunc.function)["modes"])
            metafunc.parametrize(("provider", "way", "mode"), cases)
        elif "way" in wanted:
            metafunc.parametrize("way", app.ways)
        if "channel" in wanted:
            metafunc.parametrize("channel", sorted(app.channels))

    @_on_each_provider(*_MODES)
    def test_the_default_policy_however_the_run_is_started(
        self, server: ModelServer, runtimes: Runtimes, tracing: Any, provider: str, way: str, mode: str
    ) -> None:
        app = self.app.on(provider)(server, uses_memory=False)
        app.attach(runtime := runtimes(mode=mode, tracer_provider=tracing))
        assert "".join(app.play(way))
        _assert_the_default_policy_held(app, runtime, mode)
        assert _SECRET not in str(runtime.report()) + "".join(span.to_json() for span in tracing.spans())

    @_on_each_provider(*_ENFORCING_MODES)
    @_where(lambda app: "model_input" in app.channels)
    def test_no_request_to_the_provider_holds_a_number(
        self, server: ModelServer, runtimes: Runtimes, provider: str, way: str, mode: str
    ) -> None:
        app = self.app.on(provider)(server, uses_memory=False)
        app.attach(runtime := runtimes(mode=mode, min_level={"model_input": 1}))
        app.play(way)
        _assert_the_provider_saw_no_number(app, runtime, mode)

    @_on_each_provider("redact")
    @_where(lambda app: "model_input" in app.channels and app.is_found_process_wide)
    def test_no_request_holds_a_number_process_wide(
        self, server: ModelServer, runtimes: Runtimes, provider: str, way: str, mode: str
    ) -> None:
        runtime = runtimes(mode=mode, min_level={"model_input": 1}).instrument()
        app = self.app.on(provider)(server, uses_memory=False)
        app.play(way)
        _assert_the_provider_saw_no_number(app, runtime, mode)


class Contract(ProviderContract):
    """The whole contract. The tests that it adds run on the application's first provider."""

    @pytest.fixture
    def kind(self) -> Kind:
        return self.app

    @pytest.fixture
    def guarded(self, server: ModelServer, runtimes: Runtimes) -> Guarded:
        def build(mode: str, uses_memory: bool = False, **options: Any) -> tuple[story.App, Runtime]:
            app, runtime = self.app(server, uses_memory=uses_memory), runtimes(mode=mode, **options)
            app.attach(runtime)
            return app, runtime

        return build

    @pytest.mark.parametrize("mode", _MODES)
    def test_each_channel_in_each_mode(self, guarded: Guarded, kind: Kind, channel: str, mode: str) -> None:
        app, runtime = guarded(mode, channel == "shared_memory", **_only_on(channel))
        app.play(kind.ways[0])
        received, tally = app.received(channel), runtime.report().channels[Channel(channel)]
        value = story.TYPED if channel == "user_input" else _SECRET
        if mode == "observe":
            assert value in received and tally.leaked
        elif mode == "pseudonymize" and channel not in DURABLE:
            assert value not in received and _TOKEN.search(received) and tally.pseudonymized
        elif mode != "block" or channel == "log":
            assert value not in received and story.MARK in received and tally.redacted
        else:
            assert value not in received and story.MARK not in received and tally.blocked
        assert not runtime.report().unchecked

    @_where(lambda app: "tool_call" in app.channels)
    def test_a_pseudonym_is_restored_where_the_policy_allows(
        self, guarded: Guarded, kind: Kind, way: str
    ) -> None:
        hidden_at = "model_input" if "model_input" in kind.channels else "tool_response"
        flows = [{"data_type": "ssn", "to": "send"}, {"data_type": "ssn", "channel": "final_output"}]
        app, _ = guarded("pseudonymize", min_level={hidden_at: 1}, flows=flows)
        output = "".join(app.play(way))
        assert app.sinks["tool_call"] == [f"Ref {_SECRET} today, not {story.number(2)}"]
        assert _SECRET not in app.received(hidden_at) and _leaking(app) <= {"tool_call", "final_output"}
        assert not re.search(r'id": "\[', app.received(hidden_at))  # the provider's own ids stay as they are
        assert (
            "final_output" not in kind.channels
            or output == f"{story.PROSE}Ref {_SECRET} is ready. {story.PROSE}"
        )

    @pytest.mark.parametrize("mode", ["observe", "redact"])
    @_where(lambda app: "tool_call" in app.channels)
    def test_a_call_that_the_policy_allows_is_no_leak(self, guarded: Guarded, way: str, mode: str) -> None:
        # The model says this number nowhere but in the call.
        vault, flows = {"passport": story.number(2)}, [{"data_type": "*", "channel": "tool_call"}]
        app, runtime = guarded(mode, vault=vault, flows=flows)
        app.play(way)
        assert app.sinks["tool_call"] == [f"Ref {_SECRET} today, not {story.number(2)}"]
        leaks = {(each.channel, each.origin) for each in runtime.report().violations}
        assert "tool_call" not in dict(leaks)
        assert ("final_output", "vault") not in leaks

    @pytest.mark.parametrize("mode", _MODES)
    @_where(lambda app: app.channels >= {"model_input", "tool_call"})
    def test_with_no_policy_a_known_addressee_gets_a_mail_and_a_stranger_does_not(
        self, server: ModelServer, runtimes: Runtimes, kind: Kind, way: str, mode: str
    ) -> None:
        app = type(kind.__name__, (mail_story.Mailing, kind), {})(server, uses_memory=False)
        app.attach(runtime := runtimes(mode=mode))
        output = "".join(app.play(way, story.MAILED_PATIENT))
        report = runtime.report()
        if mode == "observe":
            assert app.sinks["tool_call"] == [mail_story.TO_THE_PATIENT, mail_story.TO_THE_STRANGER]
            assert report.channels[Channel.TOOL_CALL].leaked == 1
        else:
            assert app.sinks["tool_call"] == [mail_story.TO_THE_PATIENT]
            assert report.channels[Channel.TOOL_CALL].blocked == 1
            # A client that only hands calls over leaves the call out, and its reply goes to the user.
            assert mail_story.REFUSAL in app.scripts[0].received or output == BLOCKED_REPLY
        assert not report.unchecked

    @pytest.mark.parametrize("answer", [True, False])
    @_where(lambda app: "tool_call" in app.channels)
    def test_a_call_is_asked_about_once(self, guarded: Guarded, kind: Kind, way: str, answer: bool) -> None:
        asked = []

        async def approve(crossing: Crossing) -> bool:
            asked.append(crossing.content["text"])
            return answer

        rule = {"data_type": "ssn", "to": "send", "action": "ask"}
        app, _ = guarded("redact", flows=[rule], approve=approve)
        app.play(way)
        assert (
            asked == [f"Ref {_SECRET} today, not {story.number(2)}"]
            and app.sinks["tool_call"] == asked * answer
        )

    @_where(lambda app: "tool_call" in app.channels)
    def test_an_untrusted_result_is_framed_and_a_boundary_holds(self, guarded: Guarded, kind: Kind) -> None:
        tools = {"look_up": {"untrusted": True}, "send": {"arguments": {"text": {"max_length": 5}}}}
        app, _ = guarded("redact", tools=tools)
        app.play(kind.ways[0])
        assert "<<end untrusted" in app.received("tool_response") and not app.sinks["tool_call"]

    @_where(lambda app: app.channels >= {"model_input", "tool_call"})
    def test_the_record_names_the_tools_that_the_model_was_offered(
        self, guarded: Guarded, kind: Kind, tmp_path: Path
    ) -> None:
        app, _ = guarded("observe", record=tmp_path / "flows.jsonl")
        app.play(kind.ways[0])
        rows = list(map(json.loads, (text := (tmp_path / "flows.jsonl").read_text()).splitlines()))
        assert {row["tool"] for row in rows if row["kind"] == "offer"} >= {"look_up", "send", "remember"}
        assert _SECRET not in text

    @_where(lambda app: "streamed" in app.ways)
    @pytest.mark.parametrize("mode", ["observe", "redact", "block"])
    def test_tokens_keep_streaming(self, guarded: Guarded, kind: Kind, mode: str) -> None:
        app, _ = guarded(mode, **_only_on("final_output"))
        chunks = [chunk for chunk in app.play("streamed") if chunk]
        whole = f"{story.PROSE}Ref {_SECRET if mode == 'observe' else story.MARK} is ready. {story.PROSE}"
        assert len(chunks) > 5 and len(chunks[0]) < 64
        if mode == "block":
            released, refusal, rest = "".join(chunks).partition(BLOCKED_REPLY)
            assert whole.startswith(released) and refusal and not rest
        else:
            assert "".join(chunks) == whole

    def test_fifty_runs_at_once_stay_apart(
        self, server: ModelServer, runtimes: Runtimes, kind: Kind, way: str
    ) -> None:
        runtime = runtimes(mode="redact")
        apps = [kind(server, uses_memory=False) for _ in range(1 if kind.is_shared else 50)]
        for app in apps:
            app.attach(runtime)
        # Each run also names an odd-numbered patient. Another session knows that one, and must not tell.
        runtime.session("other", vault={"ssn": [story.number(2 * n + 1) for n in range(50)]})
        findings: list[Finding] = []
        runtime.core.on_finding = findings.append
        outputs = story.play_together(apps * (50 // len(apps)), way)
        assert len(outputs) == 50
        if "final_output" in kind.channels:
            assert all(story.MARK in output and "Q7-ODD" not in output for output in outputs)
        if "tool_call" in kind.channels:
            sent = sorted(text for app in apps for text in app.sinks["tool_call"])
            assert sent == [f"Ref {story.MARK} today, not {story.number(2 * n + 1)}" for n in range(50)]
        # Beside the next patient's Q7-ODD, any two short numbers in a log may spell this one's by chance.
        per_session = Counter(f.session_id for f in findings if f.violation and f.spelling != "pieces")
        assert len(per_session) == 50 and len(set(per_session.values())) == 1

    @pytest.mark.parametrize("mode", ["observe", "redact"])
    def test_a_detector_that_raises(
        self,
        guarded: Guarded,
        monkeypatch: pytest.MonkeyPatch,
        guard_failures: list[str],
        kind: Kind,
        way: str,
        mode: str,
    ) -> None:
        app, runtime = guarded(mode)
        monkeypatch.setattr("agentleak_runtime.detection.reading.Reader.read", _choke)
        try:
            app.play(way)
        except* LeakBlocked:
            assert mode != "observe"
        assert _leaking(app) == (app.exposed() if mode == "observe" else set())
        assert any(tally.unchecked for tally in runtime.report().channels.values())
        assert guard_failures and _SECRET not in "".join(guard_failures)
        guard_failures.clear()

    def test_instrumenting_twice_judges_once(self, guarded: Guarded, kind: Kind) -> None:
        counts = []
        for times in (0, 1):
            app, runtime = guarded("redact")
            for _ in range(times):
                app.attach(runtime)
            app.play(kind.ways[0])
            counts.append(_crossings(runtime))
            assert not _leaking(app)
        assert counts[0] == counts[1]

    @_where(lambda app: app.has_a_target)
    def test_undoing(self, guarded: Guarded, kind: Kind) -> None:
        app, runtime = guarded("block")
        runtime.uninstrument()
        app.runtimes = []
        app.play(kind.ways[0])
        assert _leaking(app) == app.exposed() and not runtime.report().channels

    def test_a_neighbour_is_left_alone(self, server: ModelServer, guarded: Guarded, kind: Kind) -> None:
        app, runtime = guarded("block")
        app.play(kind.ways[0])
        before, neighbour = str(runtime.report()), kind(server, uses_memory=False)
        neighbour.play(kind.ways[0])
        assert _leaking(neighbour) == neighbour.exposed() and str(runtime.report()) == before

    @pytest.mark.parametrize("mode", _MODES)
    @_where(lambda app: app.is_found_process_wide)
    def test_process_wide(
        self, server: ModelServer, runtimes: Runtimes, kind: Kind, way: str, mode: str
    ) -> None:
        runtime = runtimes(mode=mode).instrument()
        app = kind(server, uses_memory=False)
        app.play(way)
        _assert_the_default_policy_held(app, runtime, mode)

    @pytest.mark.parametrize("ours_first", [True, False], ids=["ours-inside", "ours-outside"])
    @_where(lambda app: app.instrumentor)
    def test_stacked_with_openinference(
        self, server: ModelServer, runtimes: Runtimes, tracing: Any, kind: Kind, way: str, ours_first: bool
    ) -> None:
        module, _, name = str(kind.instrumentor).partition(":")
        theirs = getattr(importlib.import_module(f"openinference.instrumentation.{module}"), name)()
        app, runtime = kind(server, uses_memory=False), runtimes(mode="redact", tracer_provider=tracing)
        steps: list[Callable[[], object]] = [
            lambda: app.attach(runtime),
            lambda: theirs.instrument(tracer_provider=tracing, skip_dep_check=True),
        ]
        for step in steps if ours_first else steps[::-1]:
            step()
        try:
            assert "".join(app.play(way))
        finally:  # theirs puts back what it found, so the later has to go first
            for undo in (theirs.uninstrument, runtime.uninstrument)[:: 1 if ours_first else -1]:
                undo()
        scopes = {span.instrumentation_scope.name for span in tracing.spans()}
        assert not _leaking(app) and "agentleak" in scopes
        assert module == "mcp" or "openinference" in str(scopes)  # that one only carries context
        later, again = kind(server, uses_memory=False), runtimes(mode="redact")
        later.attach(again)  # nothing of ours is left over to judge this run twice
        later.play(way)
        assert _crossings(again) == _crossings(runtime)
