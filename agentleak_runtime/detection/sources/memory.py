"""The sources of one session. Keeping one costs little: it is only taken apart when a guard asks."""

from collections.abc import Iterable

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection.sources.index import Index
from agentleak_runtime.detection.sources.source import Source, Voice
from agentleak_runtime.model.events import Channel, Event, Handling
from agentleak_runtime.model.tools import ToolProfile

MOST_CHARACTERS = 4_000_000
_CHARACTERS_PER_TEXT = 16  # what a text costs beside its characters
_LONGEST_ADDRESS = 2000
_MAY_BE_AN_ADDRESS = lazy_regex(r"\w[@.]\w|\d[\d ()-]{6}")
_MOST_TOOLS = 1000
_URL = lazy_regex(r"(?i)(?:https?://|www\.)\S++")
_FRAME = lazy_regex(r"(?s)<<untrusted (\w{10}), .*?(?:<<end untrusted \1>>|\Z)")


class Sources:
    """The session's lock protects it."""

    def __init__(self) -> None:
        self.kept: list[Source] = []
        self.profiles: dict[str, ToolProfile] = {}
        """What was said about each tool that has given a result."""
        self.has_lost_some = False
        """Whether a source was dropped for lack of room, or was too long for a shared store."""
        self.unshared: list[Source] | None = None
        """What has been added since a shared store last took this list. None without such a store."""
        self._characters = 0
        self._seen: set[int] = set()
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

    def note_call(self, tool: str, leaves: list[Leaf], *, is_refused: bool) -> None:
        """Keep the addresses in a call, so that a result which only echoes one does not vouch for it."""
        addresses = [
            leaf
            for leaf in leaves
            if len(leaf.text) < _LONGEST_ADDRESS and _MAY_BE_AN_ADDRESS.search(leaf.text)
        ]
        self._note(Voice.REFUSED_CALL if is_refused else Voice.CALL, tool, addresses)
        urls = _urls_among(leaf.text for leaf in addresses)
        if not is_refused and (urls or tool in self._unanswered) and len(self._unanswered) < _MOST_TOOLS:
            count, earlier = self._unanswered.get(tool, (0, urls))
            # Of several calls that run at once, it is not known which one a result answers.
            self._unanswered[tool] = count + 1, urls if urls == earlier else ()

    def add(self, source: Source) -> bool:
        """Keep a source, unless the same one is kept already. Return whether it is new."""
        if source.voice is Voice.HEARSAY:
            self._leave_out_repeats(source)
        if not source.texts or (key := _key_of(source)) in self._seen:
            return False
        self._seen.add(key)
        if self.unshared is not None:
            self.unshared.append(source)
        if size_of(source) > MOST_CHARACTERS:
            self.has_lost_some = True
            return True
        self.kept.append(source)
        self._characters += size_of(source)
        if self._characters > MOST_CHARACTERS:
            self._make_room()
        return True

    def inherit(self, other: "Sources", sources: Iterable[Source]) -> None:
        """Keep these sources of another session too."""
        self.profiles = other.profiles | self.profiles
        self.has_lost_some |= other.has_lost_some
        for source in sources:
            self.add(Source(source.voice, source.name, source.texts, source.paths, source.asked))

    def index(self) -> Index:
        """Return the passages of all that is kept."""
        for source in self.kept[len(self._index.passages) :]:
            self._index.add(source)
        return self._index

    def drop_index(self) -> None:
        self._index = Index()

    def _note(self, voice: Voice, name: str, leaves: list[Leaf], asked: tuple[str, ...] = ()) -> None:
        # A key is a label. Only one that is an address, as in a mapping of permissions, is data too.
        kept = [leaf for leaf in leaves if not leaf.is_key or "@" in leaf.text]
        if kept:
            self.add(Source(voice, name, [leaf.text for leaf in kept], [leaf.path for leaf in kept], asked))

    def _answered_by(self, result: Event) -> tuple[str, ...]:
        """Return the URLs in the call that this result answers, if they are known."""
        count, urls = self._unanswered.pop(result.source, (0, ()))
        if count > 1:
            self._unanswered[result.source] = count - 1, urls
        return _urls_among(result.arguments.values()) if isinstance(result.arguments, dict) else urls

    def _leave_out_repeats(self, source: Source) -> None:
        """State is shown again at every step, with little that is new."""
        keys = list(map(hash, zip(source.texts, source.paths, strict=True)))
        new = [position for position, key in enumerate(keys) if key not in self._seen]
        self._seen.update(keys)
        source.texts, source.paths = [source.texts[at] for at in new], [source.paths[at] for at in new]

    def _make_room(self) -> None:
        """Drop a quarter at once, since the index must be built again. The user's words get more room."""
        dropped: set[Source] = set()
        for source in sorted(self.kept[:-1], key=_is_given):
            if self._characters > (MOST_CHARACTERS * 2 if _is_given(source) else MOST_CHARACTERS * 3 // 4):
                self._characters -= size_of(source)
                dropped.add(source)
        if not dropped:
            return
        self.kept = [source for source in self.kept if source not in dropped]
        self._seen = set(map(_key_of, self.kept))
        self.has_lost_some = True
        self.drop_index()


def size_of(source: Source) -> int:
    return sum(map(len, source.texts)) + _CHARACTERS_PER_TEXT * len(source.texts)


def _key_of(source: Source) -> int:
    return hash((source.voice, source.name, *source.texts))


def _urls_among(arguments: Iterable[object]) -> tuple[str, ...]:
    return tuple(each for each in arguments if isinstance(each, str) and _URL.fullmatch(each))


def _frames_in(leaf: Leaf) -> list[Leaf]:
    """A history shows by its frames what an untrusted tool returned before this session began."""
    if "<<untrusted " not in leaf.text:
        return []
    return [Leaf(frame[0], (number,)) for number, frame in enumerate(_FRAME.finditer(leaf.text))]


def _is_given(source: Source) -> bool:
    return source.voice in (Voice.USER, Voice.INSTRUCTIONS)
