"""What a session has read from files, so that it can go back to the same file whole.

An agent that changes one line writes all the others back. Redacting those would destroy the file, and would
protect nothing, since the file holds them already.
"""

import posixpath
import re
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from agentleak_runtime.content.walker import Leaf, Walker
from agentleak_runtime.detection import Hit, Value
from agentleak_runtime.engine.files.calls import SOMEWHERE, Read, read_by, texts_in, write_by
from agentleak_runtime.engine.files.commands import may_change_folder
from agentleak_runtime.engine.files.tools import File, FileTool, Kind, command_in, file_tool
from agentleak_runtime.engine.pseudonyms.table import NOWHERE
from agentleak_runtime.model.datatypes import CREDENTIALS
from agentleak_runtime.model.events import Channel, Event

_MOST_CHARACTERS = 4_000_000
_MOST_FILES = 10_000
_MOST_PENDING = 64
_PIECE_OF_A_SECRET = re.compile(r"[\w+!%*.-]{6,}")
_MOST_PIECES = 16
# It is remembered like a file, so that a shared store passes it on.
_ANOTHER_FOLDER = File("(a shell has changed its folder)", "")


@dataclass(frozen=True, slots=True, repr=False)
class KnownFile:
    """What the session knows of a file that is about to be written."""

    texts: tuple[str, ...]
    """What the session has read from it."""
    is_certain: bool
    """False if those texts are not all of it, or it may be another file. Redacting might destroy data."""
    is_content: Callable[[Leaf], bool]
    """Says whether a leaf of the call goes into the file."""

    def holds(self, hit: Hit, leaf: Leaf, channel: Channel) -> bool:
        """Whether the file holds the hit's text already."""
        if channel is Channel.TOOL_CALL and not self.is_content(leaf):
            return False
        return _is_in(_text_to_compare(hit, leaf), self.texts)


class _Call(NamedTuple):
    tool: str
    read: Read


class FileMemory:
    """The files that one session has read. The session's lock protects it."""

    __slots__ = ("_characters", "_has_moved", "_pending", "_texts", "_unknown", "unshared")

    def __init__(self) -> None:
        self._texts: OrderedDict[File, dict[str, None]] = OrderedDict()
        self._characters = 0
        self._unknown: dict[File, None] = {}
        """Files that were read, and whose text is not kept."""
        self._has_moved = False
        """Whether a shell may have left its first folder, so that its relative paths may mean any file."""
        self._pending: list[_Call] = []
        """Calls that have no result yet, for a result that does not say which call it answers."""
        self.unshared: list[tuple[File, str | None]] | None = None
        """What has been read since a shared store last took this list. None without such a store."""

    def note(self, event: Event, leaves: list[Leaf], walker: Walker) -> None:
        """Take note of a tool's call or result, in case the tool reads a file."""
        if event.channel is Channel.TOOL_CALL:
            if (tool := file_tool(event.target)) and (read := read_by(tool, leaves, self._has_moved)):
                self._pending = [*self._pending[-_MOST_PENDING:], _Call(event.target, read)]
            if tool and tool.kind is Kind.SHELL and may_change_folder(command_in(leaves)):
                self.remember(_ANOTHER_FOLDER, None)
        elif tool := file_tool(event.source):
            self._note_result(tool, event, leaves, walker)

    def remember(self, file: File, text: str | None) -> None:
        """Keep what was read from a file. `text` is None if it is not known what the file holds."""
        self._has_moved |= file == _ANOTHER_FOLDER
        if text in self._texts.get(file, ()) and file not in self._unknown:
            return
        if self.unshared is not None:
            self.unshared.append((file, text))
        if text is None:
            self._unknown[file] = None
        else:
            self._unknown.pop(file, None)
            texts = self._texts.setdefault(file, {})
            if text not in texts:
                texts[text] = None
                self._characters += len(text)
            self._texts.move_to_end(file)
        self._drop_the_oldest()

    def forget_texts(self) -> None:
        """Keep only the calls that await a result. A shared store then replays the rest."""
        self._texts, self._unknown, self._characters = OrderedDict(), {}, 0

    def written_by(self, event: Event, leaves: list[Leaf], hits: list[Hit]) -> KnownFile | None:
        """Return the file that the event writes to, if the session may have read it."""
        if (write := write_by(event, leaves, self._has_moved)) is None:
            return None
        texts = tuple(self._texts.get(write.file, ())) if write.file else ()
        written = {_text_to_compare(hit, leaves[hit.leaf]): hit.value for hit in hits}
        new = {text: value for text, value in written.items() if not _is_in(text, texts)}
        is_certain = not self._is_partly_unknown(write.file) and not self._may_hold_any(write.file, new)
        return KnownFile(texts, is_certain, write.is_content) if texts or not is_certain else None

    def _is_partly_unknown(self, file: File | None) -> bool:
        """Whether the file's text is not kept, or it may have been read under another path."""
        if file is None:
            return False
        if file in self._texts:
            return file in self._unknown
        return any(file.may_be(other) for other in (*self._texts, *self._unknown))

    def _may_hold_any(self, file: File | None, new: dict[str, Value]) -> bool:
        """Whether the file may hold one of these values, although no read of it has shown that very text."""
        if not new:
            return False
        candidates = [
            other
            for other in self._texts
            if file is None or other.place == SOMEWHERE or file.has_a_path_like(other)
        ]
        shown = [text for other in candidates for text in self._texts[other]]
        if any(value.origin is NOWHERE for value in new.values()) and _may_have_shown(candidates, file):
            return True  # a placeholder is in no text, but it may stand for a value that was shown
        return any(
            any(_is_in(trace, shown) for trace in _traces_of(text, value))
            or self._is_from_an_unseen_read(value, file)
            for text, value in new.items()
        )

    def _note_result(self, tool: FileTool, event: Event, leaves: list[Leaf], walker: Walker) -> None:
        if event.arguments is not None:
            read = read_by(tool, walker.leaves(event.arguments), self._has_moved)
            event.files_read = [read] if read else []
        elif event.files_read is None:
            event.files_read = [call.read for call in self._pending if call.tool == event.source]
        reads: list[Read] = event.files_read
        self._pending = [
            call for call in self._pending if call.tool != event.source or call.read not in reads
        ]
        for file, text in texts_in(tool, reads, leaves).items():
            self.remember(file, text)

    def _drop_the_oldest(self) -> None:
        """Stay within the limits. A file whose text is dropped is still known to have been read."""
        while len(self._texts) > 1 and (
            self._characters > _MOST_CHARACTERS or len(self._texts) > _MOST_FILES
        ):
            oldest, texts = self._texts.popitem(last=False)
            self._characters -= sum(map(len, texts))
            self._unknown[oldest] = None
        while len(self._unknown) > _MOST_FILES:
            del self._unknown[next(iter(self._unknown))]

    def _is_from_an_unseen_read(self, value: Value, file: File | None) -> bool:
        """After a restart, a history teaches a value that a file tool gave, but not which file it was in."""
        reader = file_tool(value.origin.name) if value.origin.channel is Channel.TOOL_RESPONSE else None
        if reader is None:
            return False
        if reader.kind in (Kind.READER, Kind.WRITER) and reader.place != (file.place if file else ""):
            return False
        return not any(value.text in text for texts in self._texts.values() for text in texts)


def _is_in(written: str, texts: Collection[str]) -> bool:
    """Lines are compared, since tools number them."""
    return all(any(line.strip() in text for text in texts) for line in written.splitlines())


def _text_to_compare(hit: Hit, leaf: Leaf) -> str:
    """Return the hit's text. Of a connection string only the password counts, since its host may be edited.

    Any other value inside that string is a hit of its own.
    """
    written = leaf.text[hit.start : hit.end]
    _, colon, password = written.partition("://")[2].rpartition("@")[0].partition(":")
    return f":{password}@" if colon and hit.value.data_type == "connection_string" else written


def _traces_of(written: str, value: Value) -> set[str]:
    """Return the texts that show a file to hold a value in some form.

    In `s/KEY=a1b2c3/KEY=/`, the label marks all the rest as one key, of which the file holds only a piece.
    """
    pieces = _PIECE_OF_A_SECRET.findall(written)[:_MOST_PIECES] if value.data_type in CREDENTIALS else []
    return {written, value.text or written, *pieces}


def _may_have_shown(reads: list[File], file: File | None) -> bool:
    """Whether a command among the reads has named the file. If that is not known, any read may be of it."""
    if file is None:
        return bool(reads)
    return any(read.place == SOMEWHERE and posixpath.basename(file.path) in read.path for read in reads)
