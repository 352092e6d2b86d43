"""What the names of a call's arguments say about its tool."""

from collections.abc import Iterable

from agentleak_guards.reach.inference.words import words_in

_LINKS = frozenset("url link href endpoint".split())
# A URL with another word before it, such as `avatar_url`, is a field of a record.
_BEFORE_A_TARGET = frozenset(
    """website webpage web page site target base start source destination remote api request upload download
    feed article video image audio file pdf doc document""".split()
)
_ADDRESSEES = frozenset(
    "cc bcc recipient payee beneficiary participant attendee invitee collaborator".split()
)
_ADDRESSES = frozenset("email address addr phone number iban".split())
_DELIVERING = frozenset("forward send share copy notify notification confirmation".split())
_MESSAGE_PARTS = frozenset("body subject message".split())
_PAYLOADS = frozenset("body data payload json content message text".split())
_QUERIES = frozenset("q query search question keyword term input text topic arg".split())
_PROGRAMS = frozenset("command cmd code script".split())


class Parameters:
    """The names of the arguments that a call fills in. There are none if only the tool's name is known."""

    def __init__(self, arguments: Iterable[str]) -> None:
        self._names = [words for argument in arguments if (words := words_in(argument))]
        self.words = frozenset(word for name in self._names for word in name)

    def has(self, *names: str) -> bool:
        """Whether an argument's whole name is one of these words."""
        return any([name] in self._names for name in names)

    @property
    def name_a_url(self) -> bool:
        return any(name[-1] in _LINKS and _BEFORE_A_TARGET.issuperset(name[:-1]) for name in self._names)

    @property
    def name_a_webhook(self) -> bool:
        return self.has("webhook") or ["webhook", "url"] in self._names

    @property
    def name_an_addressee(self) -> bool:
        """`to` counts only beside a message, since it is also the end of a journey or of a period."""
        if self.has("to") and self.words & _MESSAGE_PARTS:
            return True
        return any(_is_an_addressee(name) for name in self._names)

    @property
    def name_a_record(self) -> bool:
        return any(name[-1] in ("id", "key", "path", "slug") for name in self._names)

    @property
    def carry_a_payload(self) -> bool:
        return bool(self.words & _PAYLOADS)

    @property
    def carry_a_program(self) -> bool:
        return self.has(*_PROGRAMS)

    @property
    def may_carry_a_query(self) -> bool:
        return not self._names or bool(self.words & _QUERIES)

    @property
    def are_only_a_command(self) -> bool:
        """An editor's `command`, which comes with a path, is one of a few fixed words."""
        return self.has("command", "cmd") and self.words <= {"command", "cmd", "cwd", "timeout", "arg"}


def _is_an_addressee(name: list[str]) -> bool:
    if name[0] in _DELIVERING and name[1:] in (["to"], ["email"]):
        return True
    if name[0] == "to":
        return name[-1] in _ADDRESSES | _ADDRESSEES
    return not _ADDRESSEES.isdisjoint(name) and (name[-1] in _ADDRESSEES | _ADDRESSES or name[-1] == "id")
