"""Infers what a tool does from its name, its profile and the names of a call's arguments."""

from enum import StrEnum
from typing import NamedTuple

from agentleak_runtime.detection import words_of
from agentleak_runtime.model.tools import Reach, ToolProfile


class Effect(StrEnum):
    """What a tool does with its arguments."""

    SEARCH = "search"
    """It asks a public index, so its results are public."""
    FETCH = "fetch"
    """It reads the URL that the call names, or drives a browser."""
    PUBLISH = "publish"
    """It posts or uploads, to the public or to the URL that the call names."""
    SEND = "send"
    """It delivers a message, an invitation, a file or money to whoever the call names."""
    EXECUTE = "execute"
    """It runs a command or a program, whose text decides the reach."""
    READ = "read"
    """It looks something up in the application, and changes nothing."""
    OTHER = "other"


class Nature(NamedTuple):
    reach: Reach
    effect: Effect
    why: str
    """How the reach was found, as in "its name says so". It holds nothing from a name or from the content."""


_REACH_OF = {
    Effect.SEARCH: Reach.OUTSIDE,
    Effect.FETCH: Reach.OUTSIDE,
    Effect.PUBLISH: Reach.OUTSIDE,
    Effect.SEND: Reach.ADDRESSED,
}
_WEB = frozenset("web webpage website internet google bing http url browser browse scrape webhook".split())
_READING = frozenset("get read list find search lookup look fetch query".split())
_POSTING = frozenset("post upload publish tweet".split())
_SENDING = frozenset("send mail email sms message notify share forward invite pay".split())
_RUNNING = frozenset("shell bash exec executor python terminal command".split())
_ADDRESSING = frozenset("to cc bcc recipient participant attendee payee".split())


def inferred(tool: str, arguments: frozenset[str], profile: ToolProfile | None) -> Nature:
    words = set(words_of(tool))
    named = {word for argument in arguments for word in words_of(argument)}
    if words & _RUNNING:
        effect = Effect.EXECUTE
    elif words & _WEB or "url" in named or words in ({"search"}, {"fetch"}):
        effect = Effect.PUBLISH if words & _POSTING else Effect.SEARCH if "search" in words else Effect.FETCH
    elif words & _READING:
        effect = Effect.READ
    elif words & _SENDING or named & _ADDRESSING:
        effect = Effect.SEND
    else:
        effect = Effect.OTHER
    return Nature(_REACH_OF.get(effect, Reach.INSIDE), effect, "its name and arguments say so")
