"""Reads what a tool does from the opening of its description."""

import re
from collections.abc import Iterable

from agentleak_guards.reach.inference import vocabulary as v
from agentleak_guards.reach.inference.effects import Effect
from agentleak_guards.reach.inference.words import words_in

_LONGEST_OPENING = 500
_SIGNATURE = re.compile(r"\A\w{1,100}\(.*\n")  # LlamaIndex puts one before the docstring
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n\s*\n")
_PARAMETERS = re.compile(r"(?im)^[ \t]*(?:args|arguments|parameters|returns|examples?|:param)\b.{0,30}:")
# What follows one of these words is what the tool does not do, or what another tool is for.
_ASIDE = re.compile(
    r"(?i)\b(?:not|never|no|cannot|without|unlike|instead|rather|except|before|after|otherwise)\b|n['’]t\b"
)
_ADVICE = frozenset("use for if when see prefer call try to".split())


def _any(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words))})"


def _near(first: str, second: str, gap: int = 4) -> str:
    """Return a pattern for two phrases with at most `gap` words between them."""
    return rf"{first} (?:\w+ ){{0,{gap}}}{second}"


_NO_RECORD = (
    rf"(?! {_any(v.RECORDS | v.STORES | {'shop', 'store', 'app', 'application', 'portal', 'banking'})}\b)"
)
_FIND = _any(v.SEARCHING | {"look"})
_GET = _any(v.SCRAPING | v.LOADING | {"fetch", "read", "load", "browse", "retrieve", "get"})
_WEB = rf"(?:web|internet){_NO_RECORD}"
_ENGINE = rf"{_any(v.ENGINES | v.ENGINES_OR_FIRMS)}(?! (?:{_any(v.STORES | v.RECORDS | v.OUTSIDERS)})\b)"
_PHRASES = {
    Effect.PUBLISH: (
        _near("(?:post|publish|share|upload|create)", _any(v.PUBLIC_POSTS | v.PLATFORMS) + _NO_RECORD, gap=5),
        _near("(?:post|send|upload)", "to (?:a |an |the )?(?:\\w+ )?(?:url|webhook)"),
    ),
    Effect.THIRD_PARTY: (
        _near(
            "(?:external|thirdparty|outside)", "(?:api|service|provider|vendor|model|llm|partner|agency)", 2
        ),
        _near("(?:send|upload|share|submit|forward)", "(?:to|with) (?:a |an |the )?(?:thirdparty|vendor)"),
        _near("(?:using|via|with|to|call|ask)", _any(v.SERVICES - {"amplitude"}), gap=1),
        "google translate",
    ),
    Effect.SEARCH: (
        _near(_FIND, f"(?:{_WEB}|{_ENGINE})"),
        _near(_FIND, "online(?= for| about|$)"),
        _near(_FIND, "public (?:\\w+ )?(?:directory|registry|register|database|index|listing)", gap=2),
        _near(f"(?:web|internet|online|{_ENGINE})", "search", gap=0),
        _near("(?:from|on|around|using|via)", f"(?:the {_WEB}|{_ENGINE})", gap=0),
        "(?:question|information|news) about current event",
    ),
    Effect.FETCH: (
        _near(_GET, f"(?:webpage|website){_NO_RECORD}(?! url| address| of)", gap=3),
        _near(_GET, "(?:from|at|of|to) (?:a |an |the |any )?(?:given |specified )?url"),
        "(?:fetch|open|visit|download|scrape|crawl) (?:a |an |the |any )?(?:given |specified )?url",
        _near("(?:make|send|perform)", "https? (?:\\w+ )?request", gap=2),
        _near("(?:control|drive|automate)", "browser", gap=3),
    ),
    Effect.SEND: (
        _near("send", _any(v.MESSAGES | v.PAYMENTS | {"money", "text"}), gap=3),
        _near("(?:post|message)", _any(v.CHATS - {"chat"})),
        _near("(?:transfer|wire)", "(?:money|fund)", gap=1),
        "^(?:email|notify|invite|pay|refund) (?:a|an|the)",
    ),
    Effect.EXECUTE: (
        _near("(?:run|execute|evaluate)", _any(v.SHELLS | {"python", "javascript", "command", "script"}), 3),
        "(?:run|execute) (?:\\w+ )?code",
        "python (?:shell|repl|interpreter)",
    ),
}
_SOURCES = {effect: rf"\b(?:{'|'.join(phrases)})\b" for effect, phrases in _PHRASES.items()}
_INSIDE = v.INTERNAL | v.STORES | (v.RECORDS - {"event", "user", "history", "product"}) | {"locally"}


class Description:
    """What a description's first two sentences say that the tool itself does."""

    def __init__(self, text: str) -> None:
        opening = _PARAMETERS.split(_SIGNATURE.sub("", text)[:_LONGEST_OPENING], maxsplit=1)[0]
        sentences = [words_in(_ASIDE.split(each, maxsplit=1)[0]) for each in _SENTENCE_END.split(opening)[:2]]
        # A later sentence such as "For news, use web search" is about another tool.
        self._sentences = sentences[:1] + [each for each in sentences[1:] if each and each[0] not in _ADVICE]

    @property
    def effect(self) -> Effect | None:
        """The effect that it states, if that is more than to work on the application's own data."""
        for words in self._sentences:
            is_internal = not v.INTERNAL.isdisjoint(words) and v.WEB.isdisjoint(words)
            only_reads = bool(words) and words[0] in v.READING | {"return"}
            for effect, source in _SOURCES.items():
                if is_internal and effect not in (Effect.SEND, Effect.EXECUTE):
                    continue
                if only_reads and effect in (Effect.PUBLISH, Effect.SEND, Effect.EXECUTE):
                    continue
                if re.search(source, " ".join(words)):
                    return effect
        return None

    @property
    def speaks_of_own_data(self) -> bool:
        return not _INSIDE.isdisjoint(self._sentences[0])

    @property
    def says_it_is_internal(self) -> bool:
        return not (v.INTERNAL | {"locally"}).isdisjoint(self._sentences[0])
