"""The protocol for watching: for a guard that follows a session's crossings, and not only its findings."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import Hit, Knowledge, Span, Value
from agentleak_runtime.model.events import Event
from agentleak_runtime.model.unchecked import Unchecked
from agentleak_runtime.policy.guard import Guard


class Watcher(Guard):
    """A guard that sees every crossing, also one in which nothing was found. Every method is optional.

    One check calls them in this order: `watches`, `before_detection`, `after_learning`, `extra_hits`,
    `judge`, `invalid_arguments`, `frame` and `after_sending`.
    """

    relearns: ClassVar[bool] = True
    """Whether a conversation's history gives back its state, if the session was dropped for lack of room."""
    needs_findings: ClassVar[bool] = False
    """Whether it rules only on findings, its own included. A crossing with none is then not judged."""

    def watches(self, event: Event, leaves: list[Leaf]) -> bool:
        """Whether it wants to see this crossing. A crossing that nobody watches is checked faster."""
        return True

    def before_detection(self, event: Event, leaves: list[Leaf], state: Any) -> Iterable[tuple[str, str]]:
        """See the content. Return any values that the session should learn, each as its text and type."""
        return ()

    def after_learning(self, known: dict[str, Value], is_declaring: bool, state: Any) -> None:
        """See all the session's values, in the order learned. It is called whenever they may have grown."""

    def extra_hits(self, event: Event, leaves: list[Leaf], knowledge: Knowledge, state: Any) -> list[Hit]:
        """Return what this guard finds and detection does not. These hits are judged like any others.

        A stream is shown to it in parts, which split no word and none of its `unbroken_spans`.
        """
        return []

    def unbroken_spans(self, event: Event, text: str) -> list[Span]:
        """Return the stretches of a stream's text that it must see whole. Each is released whole too.

        One that more text may lengthen must reach the end of `text`, and is then held back.
        """
        return []

    def invalid_arguments(self, event: Event, content: Any) -> set[str]:
        """Return the names of the arguments that it would refuse, now that the call has been rewritten."""
        return set()

    def frame(self, event: Event) -> Callable[[Any], Any] | None:
        """Return a function that makes a last change to the content, if it is let through when enforcing."""
        return None

    def follows(self, event: Event) -> bool:
        """Whether its verdict on this event depends on what was sent before.

        Such events are judged one at a time, and a stream of one is held until its end.
        """
        return False

    def after_sending(self, event: Event, leaves: list[Leaf], state: Any) -> None:
        """See what really crossed, after any rewriting. It is called only for an event that it `follows`."""

    def unchecked(self) -> list[Unchecked]:
        """Return what it can no longer check in any session."""
        return []

    def forget(self, subject: str) -> None:
        """Drop whatever it keeps about a person outside their sessions."""
