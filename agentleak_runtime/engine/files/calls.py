"""Works out which files a call shows or writes, whether it is to a file tool, a search or a shell."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.engine.files.commands import Use, may_write, plain_command
from agentleak_runtime.engine.files.tools import (
    File,
    FileTool,
    Kind,
    command_in,
    file_tool,
    files_in,
    folder_of,
    is_command,
    is_content,
    plain_path,
)
from agentleak_runtime.model.events import Channel, Event

SOMEWHERE = "(any file)"
"""The place of output that may have come from any file. Its path is the command, or what was searched."""

_LONGEST_COMMAND = 1000
_MATCHED_LINE = re.compile(r"([\w./@+-]++):\d++:(.*)")


class Read(NamedTuple):
    """What a call's result will show."""

    files: dict[File, str]
    """The files that it certainly shows, each with its path as the call wrote it."""
    asked: str = ""
    """The command, or the paths that a search was given."""
    folder: File | None = None
    """For a search, the folder that the paths in its result are relative to."""
    searched: tuple[str, ...] = ()
    """The paths that a search tool was given. A result's path must lie in one of them."""


class Write(NamedTuple):
    file: File | None
    """None if it is not certain which files the call writes."""
    is_content: Callable[[Leaf], bool]


def read_by(tool: FileTool, arguments: list[Leaf], has_moved: bool) -> Read | None:
    """Return what a call will show. A write shows nothing, but an editing tool can also view a file."""
    if tool.kind is Kind.SHELL:
        asked = command_in(arguments)[:_LONGEST_COMMAND]
        use, file = _use_of_a_shell(tool, arguments, has_moved)
        files = {file: file.path} if file and use is Use.SHOWS else {}
        return Read(files, asked, folder=file if use is Use.SEARCHES else None)
    if tool.kind is Kind.SEARCH:
        searched = tuple(file.path for file in files_in(tool, arguments))
        return Read({}, " ".join(searched), folder_of(tool, arguments), searched)
    if tool.kind is Kind.WRITER and any(is_content(leaf) for leaf in arguments if not leaf.is_key):
        return None
    files = files_in(tool, arguments)
    return Read(files) if files else None


def write_by(event: Event, leaves: list[Leaf], has_moved: bool) -> Write | None:
    """Return what an event writes, or None if it shows no sign of writing to a file."""
    if event.channel is Channel.GENERATED_FILE:
        return Write(File("", plain_path(event.path)), is_content) if event.path else None
    tool = file_tool(event.target) if event.channel is Channel.TOOL_CALL else None
    if tool and tool.kind is Kind.SHELL:
        use, file = _use_of_a_shell(tool, leaves, has_moved)
        if use is Use.WRITES:
            return Write(file, is_command)
        return Write(None, is_command) if may_write(command_in(leaves)) else None
    if tool is None or tool.kind is not Kind.WRITER:
        return None
    files = files_in(tool, leaves)
    if len(files) == 1:
        return Write(next(iter(files)), is_content)
    if files or not tool.place:  # several files, or a patch that names them in its text
        return Write(None, is_content)
    return None


def texts_in(tool: FileTool, reads: list[Read], result: list[Leaf]) -> dict[File, str | None]:
    """Return what a result shows of each file. It answers one of `reads`. None stands for an unknown text."""
    read = reads[0] if reads and all(each == reads[0] for each in reads) else None
    if read and read.files:
        return _by_heading(read.files, result)
    texts: dict[File, str | None] = {file: None for each in reads for file in each.files}
    if read and read.folder:
        texts |= _by_prefix(read.folder, read.searched, result)
    if tool.kind in (Kind.SHELL, Kind.SEARCH):
        asked = " ; ".join(each.asked for each in reads)
        texts[File(SOMEWHERE, asked)] = "\n".join(leaf.text for leaf in result)
    return texts


def _use_of_a_shell(tool: FileTool, arguments: list[Leaf], has_moved: bool) -> tuple[Use | None, File | None]:
    if (command := plain_command(command_in(arguments))) is None:
        return None, None
    folder = folder_of(tool, arguments)
    path = plain_path(command.path, folder.path)
    if has_moved and not posixpath.isabs(path):
        return None, None
    return command.use, folder._replace(path=path)


def _by_heading(files: dict[File, str], result: list[Leaf]) -> dict[File, str | None]:
    """Return each file's text. In a result with several files, each follows a line that gives its path."""
    if len(files) == 1:
        return dict.fromkeys(files, "\n".join(leaf.text for leaf in result))
    longest_first = sorted(files, key=lambda file: -len(files[file]))
    lines: dict[File | None, list[str]] = {}
    file = None
    for line in (line for leaf in result for line in leaf.text.splitlines()):
        heading = line.strip("=>-<#: ")
        file = next((each for each in longest_first if heading == files[each]), file)
        lines.setdefault(file, []).append(line)
    return {file: "\n".join(lines[file]) if file in lines else None for file in files}


def _by_prefix(folder: File, searched: tuple[str, ...], result: list[Leaf]) -> dict[File, str]:
    """Return the lines of each file in a search's result, where each is written as `path:number:line`."""
    lines: dict[File, list[str]] = {}
    for line in (line for leaf in result for line in leaf.text.split("\n")):
        if match := _MATCHED_LINE.match(line):
            path = plain_path(match[1], folder.path)
            # A path outside what was searched may be relative to that, or be no path at all.
            if not searched or any(root == "." or f"{path}/".startswith(f"{root}/") for root in searched):
                lines.setdefault(folder._replace(path=path), []).append(match[2])
    return {file: "\n".join(texts) for file, texts in lines.items()}
