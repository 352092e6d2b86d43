"""The sources of one session. Keeping one costs little: it is only taken apart when a guard asks."""

from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.queries.memory import Queries
from agentleak_runtime.detection.sources.index import Index
from agentleak_runtime.detection.sources.labels import is_free_text
from agentleak_runtime.detection.sources.source import Source, Voice
from agentleak_runtime.model.events import Channel, Event, Handling
from agentleak_runtime.model.tools import ToolProfile

MOST_CHARACTERS = 4_000_000
_CHARACTERS_PER_TEXT = 16  # what a text costs beside its characters
_BYTES_PER_TEXT = 150
_BYTES_PER_INDEXED_CHARACTER = 9
_LONGEST_ADDRESS = 2000
_MAY_BE_AN_ADDRESS = lazy_regex(r"\w[@.]\w|\d[\d ()-]{6}")
_MOST_TOOLS = 1000
_URL = lazy_regex(r"(?i)(?:https?://|www\.)\S++")
_MAILBOX_OR_HOST = lazy_regex(r"(?<![\w.+-])([\w.+-]++@[\w.-]++)|(?:https?://|www\.)(?:www\.)?+([\w.-]{4,}+)")
_MOST_ADDRESSES_SOUGHT = 16
_FRAME = lazy_regex(r"(?s)<<untrusted (\w{10}), .*?(?:<<end untrusted \1>>|\Z)")


class Sources:
    """The session's lock protects it."""

    def __init__(self) -> None:
        self.kept: list[Source] = []
        self.profiles: dict[str, ToolProfile] = {}
        """What was said about each tool that has given a result."""
        self.queries = Queries()
        self.has_lost_some = False
        """Whether a source was dropped for lack of room."""
        self.count = 0
        """How many sources it has been given, with those that it has dropped."""
        self.unshared: list[Source | None] | None = None
        """What has been added since a shared store last took this list. None without such a store.

        An item is None where a source was lost.
        """
        self._characters = self._texts = self._indexed_characters = 0
        self._keys: set[int] = set()
        """The hash of each source that is kept, or was too long to keep."""
        self._hearsay: set[int] = set()
        """The hash of each leaf of the hearsay that is kept."""
        self._unanswered: dict[str, tuple[int, tuple[str, ...]]] = {}
        """For a tool that has been given URLs: how many of its calls await a result, and those URLs."""
        self._index = Index()

    def note_input(self, event: Event, leaves: list[Leaf]) -> None:
        """Keep what the user has typed or a tool has returned. Of a prompt, keep only the untrusted parts."""
        if event.channel is Channel.USER_INPUT:
            self._note(Voice.USER, event.source, leaves)
        elif event.channel is Channel.MODEL_INPUT:
            self._note(Voice.HEARSAY, "prompt", [frame for leaf in leaves for frame in _frames_in(leaf)])
        elif event.handling is Handling.LEARN_ONLY:
            self._note(Voice.HEARSAY, event.source, leaves)
        else:
            if event.tool and len(self.profiles) < _MOST_TOOLS:
                self.profiles[event.source] = event.tool
            self._note(Voice.RESULT, event.source, leaves, asked=self._answered_by(event))

    def note_instructions(self, name: str, text: str) -> bool:
        """Keep a system prompt. Return whether it is new to the session."""
        return self.add(Source(Voice.INSTRUCTIONS, name, [text], [()]))

    def note_call(self, tool: str, leaves: list[Leaf], sent: list[Leaf] | None) -> None:
        """Keep the addresses in a call, so that a result which only echoes one does not vouch for it.

        `leaves` are what the model wrote, and `sent` what the tool got. That is None if the call was refused.
        """
        addresses = _addresses_among(sent or [])
        self._note(Voice.REFUSED_CALL, tool, _without(_addresses_among(leaves), addresses))
        self._note(Voice.CALL, tool, addresses)
        if sent is not None:
            self.queries.note_call(tool, sent)
            self._await_a_result(tool, addresses)

    def note_observed_call(self, tool: str, leaves: list[Leaf], allowed: list[Leaf]) -> None:
        """Keep a call that went out whole, although enforcing would have let only `allowed` through.

        The rest counts as refused, so that it allows nothing later. But a result can echo it, which must not
        make a thief known. So it also counts as handed over, to a tool with no name.
        """
        addresses = _addresses_among(leaves)
        refused = _without(addresses, allowed)
        self._note(Voice.REFUSED_CALL, tool, refused)
        self._note(Voice.CALL, "", refused)
        self._note(Voice.CALL, tool, _addresses_among(allowed))
        self.queries.note_call(tool, leaves)
        self._await_a_result(tool, addresses)

    def note_unread(self) -> None:
        """Note that a model may know values that the session does not, as from an image."""
        self.add(Source(Voice.UNREAD, "", [""], [()]))

    def note_loss(self) -> None:
        """Note that the session has read something which is not kept."""
        if self.unshared is not None and not self.has_lost_some:
            self.unshared.append(None)
        self.has_lost_some = True

    def add(self, source: Source) -> bool:
        """Keep a source, unless the same one is kept already. Return whether it is new."""
        if source.voice is Voice.HEARSAY:
            self._leave_out_repeats(source)
        if not source.texts or (key := _key_of(source)) in self._keys:
            return False
        if size_of(source) > MOST_CHARACTERS:
            self._keys.add(key)
            self.note_loss()
            return True
        if self.unshared is not None:
            self.unshared.append(source)
        source.number = self.count
        self.count += 1
        self._keep(source)
        if self._characters > MOST_CHARACTERS:
            self._make_room()
        return True

    def copy(self, *, count: int | None = None, most_characters: int = MOST_CHARACTERS) -> "Sources":
        """Return a copy for `inherit`, with the latest that fit of the first `count` sources."""
        earlier = [source for source in self.kept if count is None or source.number < count]
        copy = Sources()
        copy.kept, copy.profiles = _latest(earlier, most_characters), dict(self.profiles)
        copy.queries.inherit(self.queries)
        copy.has_lost_some = self.has_lost_some or len(copy.kept) < len(earlier)
        return copy

    def inherit(self, other: "Sources") -> None:
        """Keep the sources of another session too."""
        self.profiles = other.profiles | self.profiles
        self.queries.inherit(other.queries)
        if other.has_lost_some:
            self.note_loss()
        for source in other.kept:
            self.add(replace(source))

    def take_out(self) -> list[Source]:
        """Remove all sources and return them. The caller must put them back, or note their loss."""
        taken = self.kept
        self._keep_only([])
        return taken

    def put_back(self, sources: Iterable[Source]) -> None:
        self._keep_only(sorted(sources, key=attrgetter("number")))

    def clear(self) -> None:
        """Drop every text, for good."""
        self.has_lost_some |= bool(self.take_out())
        self.unshared, self._unanswered, self.queries = None, {}, Queries()

    def named_among(self, addresses: list[str]) -> set[str]:
        """Return those of `mailboxes_and_hosts_in` that a source has. This needs no index."""
        if not addresses:
            return set()
        whole = "\n".join(text for source in self.kept for text in source.texts).lower()
        return {address for address in addresses if address in whole}

    def bytes_in_memory(self) -> int:
        """Return an estimate, which includes the index. It can be read without the session's lock."""
        index = _BYTES_PER_INDEXED_CHARACTER * self._indexed_characters
        return self._characters + _BYTES_PER_TEXT * self._texts + index

    def index(self) -> Index:
        """Return the passages of all that is kept."""
        for source in self.kept[len(self._index.passages) :]:
            self._index.add(source)
        self._indexed_characters = self._characters
        return self._index

    def drop_index(self) -> None:
        self._index, self._indexed_characters = Index(), 0

    def _note(self, voice: Voice, name: str, leaves: list[Leaf], asked: tuple[str, ...] = ()) -> None:
        # A key is a label. Only one that is an address, as in a mapping of permissions, is data too.
        kept = [leaf for leaf in leaves if not leaf.is_key or "@" in leaf.text]
        if kept:
            self.add(Source(voice, name, [leaf.text for leaf in kept], [leaf.path for leaf in kept], asked))

    def _await_a_result(self, tool: str, addresses: list[Leaf]) -> None:
        urls = _urls_among((leaf.path[-1] if leaf.path else "", leaf.text) for leaf in addresses)
        if (urls or tool in self._unanswered) and len(self._unanswered) < _MOST_TOOLS:
            count, earlier = self._unanswered.get(tool, (0, urls))
            # Of several calls that run at once, it is not known which one a result answers.
            self._unanswered[tool] = count + 1, urls if urls == earlier else ()

    def _answered_by(self, result: Event) -> tuple[str, ...]:
        """Return the URLs in the call that this result answers, if they are known."""
        count, urls = self._unanswered.pop(result.source, (0, ()))
        if count > 1:
            self._unanswered[result.source] = count - 1, urls
        return _urls_among(result.arguments.items()) if isinstance(result.arguments, dict) else urls

    def _leave_out_repeats(self, source: Source) -> None:
        """State is shown again at every step, with little that is new."""
        new = [position for position, key in enumerate(_leaf_keys_of(source)) if key not in self._hearsay]
        source.texts, source.paths = [source.texts[at] for at in new], [source.paths[at] for at in new]

    def _keep(self, source: Source) -> None:
        self.kept.append(source)
        self._characters += size_of(source)
        self._texts += len(source.texts)
        self._keys.add(_key_of(source))
        if source.voice is Voice.HEARSAY:
            self._hearsay.update(_leaf_keys_of(source))

    def _keep_only(self, sources: list[Source]) -> None:
        self.kept, self._keys, self._hearsay = [], set(), set()
        self._characters = self._texts = 0
        self.drop_index()
        for source in sources:
            self._keep(source)

    def _make_room(self) -> None:
        """Drop a quarter at once, since the index must be built again.

        The oldest go first. The user's and the application's latest words stay, up to half of the room.
        """
        favoured = set(_latest(list(filter(_is_given, self.kept)), MOST_CHARACTERS // 2))
        dropped: set[Source] = set()
        left = self._characters
        for source in self.kept:
            room = MOST_CHARACTERS if source is self.kept[-1] else MOST_CHARACTERS * 3 // 4
            if left > room and source not in favoured:
                left -= size_of(source)
                dropped.add(source)
        self._keep_only([source for source in self.kept if source not in dropped])
        self.note_loss()


def mailboxes_and_hosts_in(leaves: list[Leaf]) -> list[str]:
    """Return the first few e-mail addresses and hosts of URLs. Short leaves, such as `to`, come first."""
    texts = sorted((leaf.text.lower() for leaf in leaves), key=len)
    found = (mailbox or host for text in texts for mailbox, host in _MAILBOX_OR_HOST.findall(text))
    return list(dict.fromkeys(each.rstrip(".") for each in found))[:_MOST_ADDRESSES_SOUGHT]


def size_of(source: Source) -> int:
    return sum(map(len, source.texts)) + _CHARACTERS_PER_TEXT * len(source.texts)


def _key_of(source: Source) -> int:
    return hash((source.voice, source.name, *source.texts))


def _leaf_keys_of(source: Source) -> Iterable[int]:
    return map(hash, zip(source.texts, source.paths, strict=True))


def _latest(sources: list[Source], most_characters: int) -> list[Source]:
    """Return the latest sources that fit in so many characters, in their order."""
    fitting = []
    for source in reversed(sources):
        if (size := size_of(source)) <= most_characters:
            most_characters -= size
            fitting.append(source)
    return fitting[::-1]


def _addresses_among(leaves: list[Leaf]) -> list[Leaf]:
    return [
        leaf for leaf in leaves if len(leaf.text) < _LONGEST_ADDRESS and _MAY_BE_AN_ADDRESS.search(leaf.text)
    ]


def _without(leaves: list[Leaf], others: list[Leaf]) -> list[Leaf]:
    unwanted = {(leaf.text, leaf.path) for leaf in others}
    return [leaf for leaf in leaves if (leaf.text, leaf.path) not in unwanted]


def _urls_among(arguments: Iterable[tuple[object, object]]) -> tuple[str, ...]:
    """Return the URLs that a tool is to open. One in a `query` is only searched for."""
    return tuple(
        value
        for name, value in arguments
        if isinstance(value, str) and _URL.fullmatch(value) and not is_free_text(str(name))
    )


def _frames_in(leaf: Leaf) -> list[Leaf]:
    """A history shows by its frames what an untrusted tool returned before this session began."""
    if "<<untrusted " not in leaf.text:
        return []
    return [Leaf(frame[0], (number,)) for number, frame in enumerate(_FRAME.finditer(leaf.text))]


def _is_given(source: Source) -> bool:
    return source.voice in (Voice.USER, Voice.INSTRUCTIONS)
