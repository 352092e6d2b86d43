"""Records one session's decisions: in the reports, as spans and metrics, and for the application."""

from collections.abc import Iterable
from contextlib import suppress

from agentleak_runtime.engine.state import State
from agentleak_runtime.model.decisions import Decision, Mode
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.model.unchecked import Unchecked
from agentleak_runtime.reporting.ledger import Counted, Ledger, Step
from agentleak_runtime.reporting.recording import Recorder
from agentleak_runtime.sessions.runtime import RuntimeCore
from agentleak_runtime.support.diagnostics import describe
from agentleak_runtime.telemetry import exporting

_MOST_NAMES = 500


class Bookkeeper:
    """Keeps one session's records. Its methods take the session's state, which is None once it is closed."""

    def __init__(self, runtime: RuntimeCore, session_id: str, *, is_named: bool) -> None:
        self._runtime, self._session_id, self._is_named = runtime, session_id, is_named
        self.ledger = Ledger()
        self.counted = Counted()
        """What its own ledger has counted of the session's values."""
        self.counted_by_runtime = Counted()
        self._names_used: set[str] = set()
        self._names_version = 0

    def record(
        self, event: Event, decision: Decision, state: State | None, mode: Mode, seconds: float
    ) -> None:
        """Record a decision everywhere. A failure to export it is logged, and changes nothing else."""
        runtime = self._runtime
        self._count(event, decision, state)
        if runtime.trace_links is not None:
            runtime.trace_links.link(state)
        self._export(event, decision, state, mode, seconds)
        if runtime.recorder:
            self._write_flows(runtime.recorder, event, decision, state)
        if runtime.on_finding:
            for finding in decision.findings:
                try:
                    runtime.on_finding(finding)
                except Exception as error:
                    runtime.warnings.failure(f"The on_finding callback failed ({describe(error)}).")

    def count_unchecked(self, unchecked: Unchecked, channel: Channel | None = None) -> None:
        self.ledger.count_unchecked(unchecked)
        self._runtime.count_unchecked(unchecked, channel)

    def record_offered_tools(self, tools: Iterable[str], state: State | None) -> None:
        """Note the tools that a model may call, so that a suggested policy can list those it never called."""
        if recorder := self._runtime.recorder:
            with suppress(OSError):  # the next flow will say so
                for tool in self.clean_names(state, *tools):
                    recorder.offer(tool)

    def start_new_report(self, ledger: Ledger) -> None:
        """From now on, count the session's crossings in this ledger. The runtime's totals go on."""
        self.ledger, self.counted = ledger, Counted()

    def clean_names(self, state: State | None, *names: str) -> list[str]:
        """Return the names as they may be shown. Where they cannot be checked, each is empty."""
        if state is not None:
            with state.lock, suppress(Exception):  # detection is failing, which a decision has said already
                return [self._runtime.pipeline.names.clean(name, state) for name in names]
        return [""] * len(names)

    def clean_earlier_names(self, state: State | None) -> None:
        """Clean the names in the ledgers that have turned out to hold a value since they were recorded."""
        if state is None or state.knowledge.vault.version == self._names_version:
            return
        with state.lock:
            self._names_version, names = state.knowledge.vault.version, self._names_used.copy()
            changed = self._runtime.pipeline.names.no_longer_safe(names, state) if names else None
            if len(names) > _MOST_NAMES:
                self._names_used = set()
        if changed:
            self.ledger.rename(changed)
            self._runtime.ledger.rename(changed)

    def _count(self, event: Event, decision: Decision, state: State | None) -> None:
        findings = decision.findings
        if findings:
            source, target = findings[0].source, findings[0].target
        else:
            source, target = self.clean_names(state, event.source, event.target)
        for unchecked in decision.unchecked:
            self.count_unchecked(unchecked, event.channel)
        is_unchecked = not all(map(self._runtime.accepts, decision.unchecked))
        step = Step(event.channel, source, target, decision.action, is_unchecked, findings)
        held = tuple(state.knowledge.held) if state else self.counted.held
        self.ledger.record(step, held, self.counted)
        self._runtime.ledger.record(step, held, self.counted_by_runtime)
        self.clean_earlier_names(state)
        self._names_used.update((source, target))
        for finding in findings:
            self._names_used.update((finding.origin, finding.path))

    def _export(
        self, event: Event, decision: Decision, state: State | None, mode: Mode, seconds: float
    ) -> None:
        telemetry = self._runtime.telemetry
        try:
            telemetry.count(event.channel, decision, seconds)
            if tracer := telemetry.tracer():
                exporting.record_span(
                    tracer, event.channel, decision, mode, self._span_names(event, state), seconds
                )
        except Exception as error:
            self._runtime.warnings.failure(
                f"A decision was not exported, because telemetry failed ({describe(error)})."
            )

    def _span_names(self, event: Event, state: State | None) -> exporting.SpanNames:
        conversation = self._session_id if self._is_named else exporting.openinference_session()
        names = event.source, event.target, conversation or self._session_id
        source, target, session = self.clean_names(state, *names)
        return exporting.SpanNames(source, target, session, is_conversation=conversation is not None)

    def _write_flows(self, recorder: Recorder, event: Event, decision: Decision, state: State | None) -> None:
        try:
            recorder.flows(
                decision.findings, event.purpose and self.clean_names(state, str(event.purpose))[0]
            )
            if event.channel is Channel.TOOL_CALL:
                agent, tool = self.clean_names(state, event.source, event.target)
                recorder.call(agent, tool, decision.findings)
        except OSError as error:
            self._runtime.warnings.failure(f"The record of flows was not written ({error.strerror}).")
