"""What the names of a tool and its arguments suggest."""

import re

# Words in the name of a tool that can send anything to anybody.
_OPEN_ENDED = frozenset(
    """web internet google bing duckduckgo tavily serper browse browser scrape crawl http url curl webhook
    upload publish post tweet slack discord telegram vendor external third analytics shell bash exec execute
    executor python terminal sampling""".split()
)
SENDING = frozenset("send mail email sms message notify share forward export transfer".split())
KEEPING = frozenset("file log note notes remember memory memo cache scratchpad".split())
VERBS = frozenset(
    "get set list find fetch read write create update delete add remove search look lookup up by for".split()
)
ADDRESSING = re.compile(r"(?i)(?:^|_)(?:to|b?cc|recipients?|e?mails?|phone|number|address(?:es)?)$")
LINKING = re.compile(r"(?i)(?:^|_)(?:ur[li]s?|links?|endpoint|website|webhook|host)$")


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_open_ended(tool: str) -> bool:
    words = words_in(tool)
    return not _OPEN_ENDED.isdisjoint(words) or words in (["search"], ["fetch"])
