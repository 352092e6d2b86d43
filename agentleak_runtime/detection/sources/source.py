"""A source is one text that came into a session. A passage is one field or one stretch of prose in it."""

from dataclasses import dataclass
from enum import StrEnum

from agentleak_runtime.content.walker import Path
from agentleak_runtime.detection.normalize.folding import fold, spaced


class Voice(StrEnum):
    """Who said a text. A shared store keeps these names."""

    USER = "user"
    INSTRUCTIONS = "instructions"
    """The application, as in a system prompt."""
    RESULT = "result"
    """A tool."""
    HEARSAY = "hearsay"
    """State or a history, which may repeat a tool's result or a model's words in another form."""
    CALL = "call"
    """A model, in what a tool really got. Only the arguments that may be addresses are kept."""
    REFUSED_CALL = "refused call"
    """A model, in a call that was refused, or in an argument as it was before it was redacted."""
    UNREAD = "unread"
    """Nobody. It has no text, and stands for content whose values may not have been learned."""


@dataclass(slots=True, repr=False, eq=False)
class Source:
    voice: Voice
    name: str
    """The tool that returned it or was called with it."""
    texts: list[str]
    paths: list[Path]
    """The path of each of `texts`."""
    asked: tuple[str, ...] = ()
    """For a result: the URLs in the call that it answers, if they are known."""
    number: int = 0
    """How many sources its session had been given before it."""

    @property
    def is_result(self) -> bool:
        return self.voice in (Voice.RESULT, Voice.HEARSAY)


@dataclass(slots=True, repr=False, eq=False)
class Passage:
    source: Source
    path: Path
    text: str
    is_field: bool
    """Whether it is one field of a record. If not, it is free text, which anybody may have written."""
    words: str
    """Its text as `in_words` gives it."""

    @property
    def label(self) -> str:
        """The name of its field. It is empty if it has none."""
        return next((step for step in reversed(self.path) if isinstance(step, str)), "")


def in_words(text: str) -> str:
    """Return the words and numbers of a text in lower case, with one space before and after each."""
    return f" {' '.join(spaced(fold(text.replace(chr(0), ' '))).split())} "
