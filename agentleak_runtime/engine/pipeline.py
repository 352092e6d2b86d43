"""One check, from an event to a decision."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from agentleak_runtime.content import media
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, merged_with_certain
from agentleak_runtime.engine import watching
from agentleak_runtime.engine.callbacks import Callbacks
from agentleak_runtime.engine.check import Check
from agentleak_runtime.engine.judging.judge import Judge
from agentleak_runtime.engine.judging.reasons import with_plain_reply
from agentleak_runtime.engine.keeper import StateKeeper
from agentleak_runtime.engine.loss import FORGOTTEN
from agentleak_runtime.engine.names import NameCleaner
from agentleak_runtime.engine.pseudonyms.restoring import Restorer
from agentleak_runtime.engine.state import State
from agentleak_runtime.engine.store import Store
from agentleak_runtime.engine.tiers import load_tiers
from agentleak_runtime.model.decisions import Action, Decision, Mode
from agentleak_runtime.model.errors import CannotCheck
from agentleak_runtime.model.events import DISCLOSURES, SYSTEM_PROMPT, Channel, Event, Handling
from agentleak_runtime.model.unchecked import cause_of, failure
from agentleak_runtime.policy import Watcher
from agentleak_runtime.policy.settings import Settings

_SOURCES = (Channel.USER_INPUT, Channel.TOOL_RESPONSE)
_TOOL_CHANNELS = (Channel.TOOL_CALL, Channel.TOOL_RESPONSE)
_NO_LOCK = nullcontext()


class Pipeline:
    """Checks the events of all a runtime's sessions. What it learns goes into each session's state."""

    def __init__(self, settings: Settings, keeper: StateKeeper, store: Store, callbacks: Callbacks) -> None:
        detector = keeper.detector
        self.walker = detector.walker
        # A recipient can read an iterator or a file that the guard cannot, so a disclosure of one is refused.
        self._strict_walker = replace(self.walker, refuses_iterators=True)
        self.store = store
        self.blocked_reply = settings.blocked_reply
        self.accepts_losses = settings.accepts_losses
        self.restorer = Restorer(detector, keeper.token_keys, recalls_tokens=settings.checkpoints == "seal")
        self.tiers = load_tiers(settings.detection, detector.reader, keeper.guards)
        self.names = NameCleaner(detector.reader)
        self.judge = Judge(self.names, callbacks, redacts_checkpoints=settings.checkpoints == "redact")

    def decide(self, event: Event, state: State | None, mode: Mode, *, is_sending: bool = True) -> Decision:
        """Check an event against all that its session knows, in any process. This never raises.

        `state` is None for a closed session. `is_sending` is false for a second look at content that is
        checked elsewhere.
        """
        decision = self._decide_or_fail(event, state, mode, is_sending)
        return with_plain_reply(decision, event.channel, self.blocked_reply)

    def _decide_or_fail(self, event: Event, state: State | None, mode: Mode, is_sending: bool) -> Decision:
        try:
            if state is None:
                raise CannotCheck("its session was closed; ask the runtime for a new one")
            if state.loss and event.channel not in _SOURCES and self.judge.may_rewrite(event):
                return self._decide_after_a_loss(event, state, mode, is_sending)
            if state.replica is None:
                return self.decide_locally(event, state, mode, is_sending)
            event.retry_answers = {}
            return self.store.run(state, lambda: self.decide_locally(event, state, mode, is_sending), event)
        except Exception as error:
            return self._failed(event, mode, error)

    def decide_locally(self, event: Event, state: State, mode: Mode, is_sending: bool) -> Decision:
        """Run the steps of a check on this process's copy of the session. Raise if one of them fails."""
        check = self._take_apart(event, state, mode, is_sending)
        self._restore(check)
        self._ask_models(check)
        followers = [(watcher, own) for watcher, own in state.watchers if watcher.follows(event)]
        with state.turn if followers else _NO_LOCK:
            self._detect(check)
            if event.handling is Handling.LEARN_ONLY:
                decision = Decision(Action.ALLOW, Action.ALLOW, event.content)
            else:
                decision = self.judge.decide(check)
                self._note_call(check, decision)
            if decision.action is not Action.BLOCK:
                if unread := media.unchecked_in(check.given):
                    decision.unchecked += unread
                    with state.lock:
                        state.knowledge.sources.note_unread()
                self._show_what_was_sent(check, decision, followers)
        return decision

    def redacted_items(self, event: Event, state: State, leaves: list[Leaf], hits: list[Hit]) -> Any:
        """Redact a log's list of attributes whose hits are known already. Only judging is left to do."""
        check = Check(
            event,
            state,
            Mode.REDACT,
            is_sending=False,
            walker=self.walker,
            given=leaves,
            leaves=leaves,
            hits=hits,
        )
        return self.judge.redacted_items(check)

    def _take_apart(self, event: Event, state: State, mode: Mode, is_sending: bool) -> Check:
        is_strict = event.channel in DISCLOSURES and event.handling is Handling.REFUSABLE
        walker = self._strict_walker if is_strict else self.walker
        repeats = self._repeats(event)
        leaves = walker.leaves(event.content, open_literals=not repeats)
        return Check(
            event, state, mode, is_sending, self.walker, given=leaves, leaves=leaves, repeats=repeats
        )

    def _restore(self, check: Check) -> None:
        if check.mode is not Mode.OBSERVE and self.judge.may_rewrite(check.event):
            self.restorer.restore(check)

    def _ask_models(self, check: Check) -> None:
        """This comes before the session is locked, since a model is slow."""
        if self.tiers:
            check.hits += self.tiers.read(check.event, check.leaves, check.state)

    def _detect(self, check: Check) -> None:
        """Find the known values, learn the new ones, and add their hits to the check."""
        event, state = check.event, check.state
        with state.lock:
            self._read_instructions(event, state)
            watchers = watching.watchers_of(state, event, check.leaves)
            if watchers:
                # Watchers read a prompt as it is, and other repeated content with its JSON opened.
                needs_opening = check.repeats and event.channel is not Channel.MODEL_INPUT
                leaves = self.walker.leaves(event.content) if needs_opening else check.leaves
                watching.before_detection(watchers, state, event, leaves)
            if event.channel in DISCLOSURES:
                hits = state.inspector.inspect_disclosure(event, check.leaves, is_sending=check.is_sending)
            elif check.repeats:
                check.given, hits = state.messages.inspect(event, check.given)
                check.leaves = check.given
            else:
                is_new = check.is_sending or event.handling is Handling.LEARN_ONLY
                hits = state.inspector.inspect_source(event, check.leaves, is_new=is_new)
            if event.channel not in DISCLOSURES:
                state.knowledge.sources.note_input(event, check.leaves)
            if watchers:
                check.is_watched = not all(watcher.needs_findings for watcher, _ in watchers)
                watching.after_learning(watchers, state)
                check.hits += watching.extra_hits(watchers, state, event, check.leaves)
            check.hits = merged_with_certain(hits, check.hits)
            if check.is_sending and event.channel in _TOOL_CHANNELS:
                state.files.note(event, check.leaves, self.walker)

    def _read_instructions(self, event: Event, state: State) -> None:
        """Learn from a system prompt before the rest of the prompt, so that its values name it as origin."""
        for text in event.instructions:
            if state.knowledge.sources.note_instructions(SYSTEM_PROMPT, text):
                state.inspector.inspect_source(replace(event, source=SYSTEM_PROMPT), self.walker.leaves(text))

    def _note_call(self, check: Check, decision: Decision) -> None:
        if not check.is_sending or check.event.channel is not Channel.TOOL_CALL:
            return
        tool, sent = check.event.target, None
        if decision.action is not Action.BLOCK:
            sent = self.walker.leaves(decision.content) if decision.rewritten else check.leaves
        with check.state.lock:
            sources = check.state.knowledge.sources
            if check.mode is Mode.OBSERVE:
                sources.note_observed_call(tool, check.leaves, _left_alone_by_enforcing(check, decision))
            else:
                sources.note_call(tool, check.leaves, sent)

    def _show_what_was_sent(
        self, check: Check, decision: Decision, followers: list[tuple[Watcher, Any]]
    ) -> None:
        if not followers or not check.is_sending or check.event.handling is Handling.LEARN_ONLY:
            return
        sent = self.walker.leaves(decision.content) if decision.rewritten else check.given
        with check.state.lock:
            for watcher, own in followers:
                watcher.after_sending(check.event, sent, own)

    def _repeats(self, event: Event) -> bool:
        """Whether the content is a list that comes again and again, such as a prompt or a flow's state.

        The session's `MessageCache` then reads each of its items once.
        """
        if self.tiers or event.channel in DISCLOSURES or type(event.content) is not list:
            return False
        if event.handling is not Handling.REFUSABLE:
            return True
        # Rows under headings have to be read together. Messages can be read one by one.
        return event.channel is Channel.MODEL_INPUT and not any(type(item) is list for item in event.content)

    def _decide_after_a_loss(self, event: Event, state: State, mode: Mode, is_sending: bool) -> Decision:
        """The values that a dropped session has forgotten would pass, so nothing may go out of it."""
        if event.channel is Channel.MODEL_INPUT:  # a prompt's history may teach the session all that it lacks
            self.decide_locally(replace(event, handling=Handling.LEARN_ONLY), state, mode, is_sending=False)
        if state.is_whole():
            return self.decide_locally(event, state, mode, is_sending)
        if mode is Mode.OBSERVE or self.accepts_losses:
            decision = self.decide_locally(event, state, mode, is_sending)
            return replace(decision, unchecked=(*decision.unchecked, FORGOTTEN))
        return replace(self._failed(event, mode, CannotCheck(FORGOTTEN.cause)), unchecked=(FORGOTTEN,))

    def _failed(self, event: Event, mode: Mode, error: Exception) -> Decision:
        """Fail closed. Content that cannot be refused, such as a log line, is replaced by a notice."""
        if event.handling in (Handling.LEARN_ONLY, Handling.REFUSABLE):
            would = Action.BLOCK
        elif self.judge.may_rewrite(event):
            would = Action.REDACT
        else:
            would = Action.ALLOW
        action = Action.ALLOW if mode is Mode.OBSERVE else would
        cause = cause_of(error, "the guard")
        reason = f"The privacy guard could not check this content, because {cause}."
        contents = {Action.ALLOW: event.content, Action.REDACT: f"[{reason}]", Action.BLOCK: None}
        return Decision(
            action,
            would,
            contents[action],
            reason=reason,
            error=cause,
            rewritten=action is Action.REDACT,
            unchecked=(failure(error, "the guard"),),
        )


def _left_alone_by_enforcing(check: Check, decision: Decision) -> list[Leaf]:
    """Return the leaves of an observed crossing that would have gone through as they are."""
    if decision.would is Action.BLOCK:
        return []
    hidden = {finding.value_id for finding in decision.findings if finding.violation}
    changed = {hit.leaf for hit in check.hits if hit.value.number in hidden}
    return [leaf for number, leaf in enumerate(check.leaves) if number not in changed]
