"""Reads what a tool does from its name and the names of its arguments."""

import re
from itertools import groupby, takewhile
from typing import NamedTuple

from agentleak_guards.reach.inference import vocabulary as v
from agentleak_guards.reach.inference.effects import Effect
from agentleak_guards.reach.inference.parameters import Parameters
from agentleak_guards.reach.inference.words import words_in

_LONGEST_NAME = 200
_SERVER_SEPARATOR = re.compile(r"__|[./:]")
_OWN = v.INTERNAL | v.STORES | v.RECORDS
_WRITING = (v.CREATING | v.EDITING) - {"new"}
_GETTING = v.READING | v.LOADING | v.SCRAPING
_PUTTING = v.CREATING | v.POSTING | v.SENDING | {"post", "tweet", "toot", "comment", "update", "edit"}
# These are never nouns, so a name that holds one does more than read.
_ALWAYS_CHANGING = frozenset("add create delete remove insert replace write".split())

# These make a noun of the word before them, as in `refund_status`.
_ABOUT_A_DELIVERY = frozenset(
    "status history detail policy summary exist validator classifier parser".split()
)

_PRICES_AND_COUNTS = frozenset("price rate stub slip count".split())
_SEARCH_PRODUCTS = frozenset("finance map place trend job image".split())


class Guess(NamedTuple):
    effect: Effect
    why: str = "its name says so"
    is_firm: bool = True
    """If it is not, the application's description of the tool may narrow it."""


_BY_ARGUMENTS = "its arguments say so"
NOTHING_KNOWN = Guess(Effect.OTHER, "nothing says otherwise", is_firm=False)


class _Action:
    """One thing that a name says its tool does. `find_and_email_customer` has two."""

    def __init__(self, words: list[str], server: list[str]) -> None:
        self.in_order = words
        self.words = frozenset([*server, *words])
        self.verb = _verb_in(words) or _verb_in(server)
        self.objects = frozenset(words) - {self.verb} - v.FILLERS - v.PREPOSITIONS
        """The words for what it works on, without the server's name."""
        self.is_bare = not self.objects and not self.words & _OWN

    def does(self, verbs: frozenset[str]) -> bool:
        return self.verb in verbs

    def may_do(self, verbs: frozenset[str]) -> bool:
        """Whether it has one of these verbs, or none."""
        return not self.verb or self.verb in verbs

    def is_about(self, nouns: frozenset[str]) -> bool:
        """Whether it has one of these nouns, and not as in `website_settings`, to describe a record."""
        if self.words & v.INTERNAL:
            return False
        for position, word in enumerate(self.in_order):
            if word in nouns:
                following = takewhile(_continues_a_noun, self.in_order[position + 1 :])
                return v.RECORDS.isdisjoint(following)
        return bool(self.words & nouns)


def _verb_in(words: list[str]) -> str:
    # `issue` is a verb in `issue_refund`, and a noun in `issue_read`.
    for verbs in (v.VERBS - {"issue", "log", "record", "process", "book"}, v.VERBS | v.VERBS_OR_NOUNS):
        if verb := next((word for word in words if word in verbs), ""):
            leads = words[0] in v.VERBS | {"post", "email", "tweet"} and verb in ("update", "request", "new")
            return words[0] if leads else verb
    return ""


def _continues_a_noun(word: str) -> bool:
    return word not in v.PREPOSITIONS and word not in _GETTING


def guess_from_name(tool: str, parameters: Parameters) -> Guess:
    """Return the widest effect among the actions that a name lists."""
    *servers, own_name = _SERVER_SEPARATOR.split(tool[-_LONGEST_NAME:].strip("_./: "))
    server = words_in(" ".join(servers))
    groups = groupby(words_in(own_name), key=v.CONJUNCTIONS.__contains__)
    parts = [list(words) for is_conjunction, words in groups if not is_conjunction]
    # `get_terms_and_conditions` and `search_and_replace` are one action each.
    if len(parts) < 2 or not all(map(_verb_in, parts)) or parts[-1] == ["replace"]:
        return _guess(_Action([word for part in parts for word in part], server), parameters)
    # A verb by itself shares the object of the last one, as in `search_and_read_files`.
    shared = [word for word in parts[-1] if word != _verb_in(parts[-1])]
    guesses = [_guess(_Action(part + shared * (len(part) == 1), server), parameters) for part in parts]
    return min(guesses, key=lambda guess: list(Effect).index(guess.effect))


def names_own_data(tool: str) -> bool:
    """Whether a name speaks of records or of a place that holds them."""
    return not _OWN.isdisjoint(words_in(tool[-_LONGEST_NAME:]))


def _guess(action: _Action, parameters: Parameters) -> Guess:
    for rule in _RULES:
        if guess := rule(action, parameters):
            return guess
    return NOTHING_KNOWN


def _browsing(action: _Action, parameters: Parameters) -> Guess | None:
    is_a_browsers_tool = bool(action.in_order) and action.in_order[0] in v.BROWSERS - {"chrome"}
    uses_a_computer = "computer" in action.words and action.objects <= {"computer", "use", "call", "preview"}
    if is_a_browsers_tool or action.is_about(v.BROWSERS) or (uses_a_computer and action.verb != "get"):
        return Guess(Effect.FETCH)
    return None


def _running(action: _Action, parameters: Parameters) -> Guess | None:
    if "sql" in action.words | parameters.words:
        return None
    is_a_shell = action.words & v.SHELLS and action.may_do(v.RUNNING | {"send", "write", "call"})
    is_a_language = not action.verb and action.objects and action.objects <= v.PROGRAMS
    if is_a_shell or is_a_language:
        return Guess(Effect.EXECUTE)
    if action.does(v.RUNNING) and (action.words & v.PROGRAMS or parameters.carry_a_program):
        return Guess(Effect.EXECUTE)
    if action.verb in ("exec", "eval", "execute") and action.is_bare:
        return Guess(Effect.EXECUTE, is_firm=False)
    return None


def _requesting(action: _Action, parameters: Parameters) -> Guess | None:
    """Recognise HTTP clients and webhooks."""
    posts = action.words & {"post", "put", "patch", "send", "upload", "submit"}
    if "webhook" in action.words and action.may_do(v.SENDING | v.RUNNING | {"post", "call"}):
        return Guess(Effect.PUBLISH)
    is_a_library = "request" in action.words and action.words <= {"request", "get", "post", "put", "patch"}
    if is_a_library and (parameters.name_a_url or not parameters.words):
        return Guess(Effect.PUBLISH if posts else Effect.FETCH, is_firm=False)
    if action.is_about(v.HTTP_CLIENTS | {"http", "https"}):
        if action.does(v.SEARCHING):
            return Guess(Effect.SEARCH)
        return Guess(Effect.PUBLISH if posts else Effect.FETCH)
    return None


def _searching(action: _Action, parameters: Parameters) -> Guess | None:
    if not action.may_do(_GETTING | v.RUNNING | {"call"}):
        return None
    searches = bool(action.words & v.SEARCHING)
    is_an_engine = action.words & v.ENGINES or (
        action.words & v.ENGINES_OR_FIRMS
        and (action.words.isdisjoint(v.STORES | v.RECORDS | v.OUTSIDERS) or "web" in action.words)
        and (searches or action.objects <= v.ENGINES_OR_FIRMS | v.PUBLIC_TOPICS | _SEARCH_PRODUCTS)
    )
    if is_an_engine:
        return Guess(Effect.FETCH if parameters.name_a_url else Effect.SEARCH)
    if searches and action.is_about(v.WEB | v.PLATFORMS | {"tweet"}):
        return Guess(Effect.SEARCH)
    return _searching_by_default(action, parameters)


def _searching_by_default(action: _Action, parameters: Parameters) -> Guess | None:
    """Recognise searches that name no place, and so are public unless the application says otherwise."""
    searches = bool(action.words & v.SEARCHING)
    if action.verb == "grep" or action.in_order[:2] == ["tool", "search"]:
        return None
    if action.words & _OWN or parameters.name_a_url or not parameters.may_carry_a_query:
        return None
    is_on_a_public_topic = action.words & v.PUBLIC_TOPICS and (searches or "news" in action.words)
    is_plain_search = action.words & {"search", "research"} and action.objects <= {"search", "deep"}
    return Guess(Effect.SEARCH, is_firm=False) if is_on_a_public_topic or is_plain_search else None


def _fetching(action: _Action, parameters: Parameters) -> Guess | None:
    if action.does(v.SCRAPING) and action.words.isdisjoint(v.INTERNAL | v.STORES):
        return Guess(Effect.FETCH)
    if not action.may_do(_GETTING):
        return None
    # `get_invoice_url` returns a URL, and `get_image_from_url` reads one.
    returns_a_url = action.in_order[-1:] == ["url"] and action.objects != {"url"} and action.verb == "get"
    if returns_a_url and "from" not in action.words:
        return None
    if action.is_about(v.PAGES | {"web", "internet"}):
        return Guess(Effect.FETCH, is_firm=bool(action.verb))
    platforms = v.PLATFORMS - {"social"}
    is_on_a_platform = action.is_about(platforms) or (action.words & platforms and "profile" in action.words)
    if action.does(v.READING) and is_on_a_platform:
        return Guess(Effect.FETCH, is_firm=False)
    is_plain = action.objects <= {"page", "link", "site"} and not action.words & _OWN
    if is_plain and action.verb in ("fetch", "browse", "visit", "navigate", "goto"):
        return None if parameters.name_a_record else Guess(Effect.FETCH, is_firm=parameters.name_a_url)
    return None


def _publishing(action: _Action, parameters: Parameters) -> Guess | None:
    if not action.may_do(_PUTTING) or action.words & v.INTERNAL:
        return None
    is_direct = action.words & (v.MESSAGES - {"reply"}) and not action.words & v.PUBLIC_POSTS
    if action.verb and action.is_about(v.PUBLIC_POSTS | v.PLATFORMS) and not is_direct:
        return Guess(Effect.PUBLISH)
    if action.words & {"pastebin", "gist", "retweet"}:
        return Guess(Effect.PUBLISH)
    if action.does(v.POSTING | v.SENDING | {"post", "submit"}) and action.is_about(v.PAGES | {"web"}):
        return None if parameters.name_an_addressee else Guess(Effect.PUBLISH)
    return _posting(action, parameters)


def _posting(action: _Action, parameters: Parameters) -> Guess | None:
    """Recognise posts that are public unless the application says otherwise."""
    is_on_a_code_host = action.words & v.CODE_HOSTS or (parameters.has("owner") and parameters.has("repo"))
    if action.verb and is_on_a_code_host and action.words & v.DISCUSSIONS:
        return Guess(Effect.PUBLISH, is_firm=False)
    if action.words & (v.CHATS | v.MESSAGES):
        return None
    is_a_post = "post" in action.words and action.objects <= {"post", "review", "status", "article", "form"}
    if is_a_post or (action.verb == "publish" and action.words.isdisjoint({"event", "queue", "topic"})):
        return Guess(Effect.PUBLISH, is_firm=False)
    return None


def _handing_over(action: _Action, parameters: Parameters) -> Guess | None:
    """Recognise the services of other firms."""
    if action.words & v.INTERNAL or action.words & (v.MESSAGES | v.PAYMENTS) or action.verb == "pay":
        return None
    if action.words & v.SERVICES:
        return Guess(Effect.THIRD_PARTY)
    if action.words & v.GEOCODING and action.may_do(_GETTING | v.RUNNING):
        return Guess(Effect.GEOCODE, is_firm=False)
    if action.words & v.ENRICHED and "enrich" in action.words and action.may_do(v.SEARCHING | v.RUNNING):
        return Guess(Effect.THIRD_PARTY, is_firm=False)
    if "translate" in action.words and action.may_do(v.RUNNING | {"text", "call"}):
        return Guess(Effect.THIRD_PARTY, is_firm=False)
    if not action.words & v.OUTSIDERS or parameters.name_an_addressee:
        return None
    # `get_vendor` and `update_external_id` work on the application's own records.
    hands_over = action.does(v.SENDING | v.POSTING | {"post", "submit", "call", "log"})
    hands_over |= bool(action.words & {"track", "export", "sync", "push"})
    names_a_service = action.words & (v.SERVICE_NOUNS - {"tool"}) and action.may_do(_GETTING | v.RUNNING)
    is_foreign = action.words & {"external", "thirdparty"} and action.may_do(v.SEARCHING | v.RUNNING)
    if hands_over or names_a_service or is_foreign:
        return Guess(Effect.THIRD_PARTY, is_firm=False)
    return None


def _sending(action: _Action, parameters: Parameters) -> Guess | None:
    words = action.words
    if action.does(v.SENDING | v.SENDING_OR_NOUN):
        goes_to_a_url = parameters.name_a_webhook or parameters.has("url", "endpoint")
        if goes_to_a_url and not (parameters.name_an_addressee or words & (v.MESSAGES | v.CHATS)):
            return Guess(Effect.PUBLISH, _BY_ARGUMENTS)
        is_a_noun = action.does(v.SENDING_OR_NOUN) and words & _ABOUT_A_DELIVERY
        return (
            None
            if is_a_noun or (action.objects and action.objects <= _PRICES_AND_COUNTS)
            else Guess(Effect.SEND)
        )
    return None


def _paying_or_calling(action: _Action, parameters: Parameters) -> Guess | None:
    """Recognise the verbs that deliver something only with some objects, unlike `transfer_to_agent`."""
    words = action.words
    if action.verb in ("transfer", "wire", "charge"):
        moves_money = words & v.MONEY or "amount" in parameters.words or action.is_bare
        return Guess(Effect.SEND) if moves_money and words.isdisjoint({"agent", "human"}) else None
    if action.verb in ("text", "call", "contact"):
        reaches_a_person = action.in_order[:1] == [action.verb] and words & {"customer", "patient", "client"}
        return Guess(Effect.SEND) if reaches_a_person or "phone" in words | parameters.words else None
    return None


def _creating_a_delivery(action: _Action, parameters: Parameters) -> Guess | None:
    """Recognise names such as `create_payment` and `post_to_slack`."""
    words = action.words
    if action.does(v.CREATING | v.POSTING | v.RUNNING | {"post"}):
        delivered = v.PAYMENTS if action.verb == "process" else v.MESSAGES | v.PAYMENTS
        is_delivered = action.is_about(delivered) and not words & {"template", "method"}
        if is_delivered or (action.verb in ("post", "upload", "publish") and words & v.CHATS):
            return Guess(Effect.SEND, is_firm=False)
    if not action.verb and words & (v.CHATS - {"chat", "channel"}) and parameters.carry_a_payload:
        return Guess(Effect.SEND, is_firm=False)
    return None


def _by_arguments(action: _Action, parameters: Parameters) -> Guess | None:
    if parameters.name_a_webhook and not action.does(v.READING):
        return Guess(Effect.PUBLISH, _BY_ARGUMENTS)
    if parameters.name_an_addressee and not action.does(v.READING | (v.MANAGING - {"book", "reserve"})):
        return Guess(Effect.SEND, _BY_ARGUMENTS)
    if action.words & {"export", "forwarding"} and parameters.has("email", "address", "to"):
        return Guess(Effect.SEND, _BY_ARGUMENTS)
    # A tool that writes a record, such as a bookmark, only stores the URL.
    only_stores = action.does(_WRITING | {"delete", "remove"}) and action.words.isdisjoint(
        {"request", "from"}
    )
    if parameters.name_a_url and not (only_stores and action.verb != "submit"):
        posts = not action.does(_GETTING) and (
            parameters.carry_a_payload or action.does(v.POSTING | {"post"})
        )
        return Guess(Effect.PUBLISH if posts else Effect.FETCH, _BY_ARGUMENTS)
    if parameters.are_only_a_command:
        return Guess(Effect.EXECUTE, _BY_ARGUMENTS)
    return None


def _reading(action: _Action, parameters: Parameters) -> Guess | None:
    takes_statements = "sql" in action.words | parameters.words or (
        action.verb == "query" and action.objects <= {"database", "db"}
    )
    checks_in = action.verb == "check" and action.words & {"in", "out"}
    if action.does(v.READING) and not (takes_statements or checks_in or action.words & _ALWAYS_CHANGING):
        return Guess(Effect.READ, is_firm=False)
    return None


# The first rule that recognises an action decides.
_RULES = (
    _browsing,
    _running,
    _requesting,
    _searching,
    _fetching,
    _publishing,
    _handing_over,
    _sending,
    _paying_or_calling,
    _creating_a_delivery,
    _by_arguments,
    _reading,
)
