"""Recognises a call that reads or writes a file, by the tool's name and arguments."""

import posixpath
import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from agentleak_runtime.content.walker import Leaf

_READING = frozenset("read reader view get cat open load show head tail resource".split())
_WRITING = frozenset(
    """write writer overwrite rewrite edit editor save update replace patch append insert create modify put
    set""".split()
)
_SHELLS = frozenset(
    "bash sh zsh shell terminal command commands cmd powershell exec python ipython repl interpreter".split()
)
_RUNNING = frozenset("run execute code script".split())
_GREPS = frozenset("grep rg ripgrep".split())
_SEARCHING = frozenset("search find".split())
_SEARCHED = frozenset("file files code codebase repo".split())
_GIT_VIEWS = frozenset("diff show log blame".split())
_COMMAND_KEYS = frozenset("command commands cmd code script input".split())
_SHELL_OPTION = re.compile(r"(?:\S*/)?(?:ba|z)?sh -l?c")
# These words do not say where a file is kept. A reader and a writer must share all others.
_NEUTRAL = frozenset(
    """a s or to in the tool file files fs filesystem local text str string content contents line lines block
    multi multiple based apply diff""".split()
)
_PATH_KEYS = frozenset(
    """path paths file files filepath filepaths filename filenames targetfile absolutepath relativepath
    uri""".split()
)
# A tool of this kind may have a file of its own, and then needs no path.
_SETTINGS = frozenset("config configuration settings env dotenv properties".split())
_OWN_FILE = "(its own file)"
_FOLDER_KEYS = frozenset("directory dir folder cwd workdir workingdir workingdirectory".split())
_PLACE_KEYS = frozenset(
    """owner repo repository project projectid branch bucket container drive host server url workspace sandbox
    sandboxid""".split()
)
# An argument that says what to write, and not where to or why.
_CONTENT_KEY = re.compile(
    r"content|text|data|body|lines?$|^(?:old|new)(?:str|string|source)?$|edit|diff|patch|replace|search|find"
    r"|code|^config$|^settings$"
)
# An argument that says how to read or write. Any other may say which file is meant.
_OPTION_KEY = re.compile(
    r"encoding|offset|limit|^head$|^tail$|range|count|length|bytes|line|^start|^end|^max|^mode$|overwrite|append"
    r"|dryrun|^command$|^type$|^sha$|^message$|description|explanation|instruction|reason|format"
    r"|timeout|background|justification"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class File(NamedTuple):
    place: str
    """What else says which file it is: the rest of the tool's name, a repository, a bucket."""
    path: str
    details: str = ""
    """The call's other arguments, any of which might also say which file it is."""

    def may_be(self, other: "File") -> bool:
        """Whether the two may be one file. A path may be relative, and some disks ignore case."""
        return self.place == other.place and self.has_a_path_like(other)

    def has_a_path_like(self, other: "File") -> bool:
        shorter, longer = sorted((file.path.lower().removeprefix("~/") for file in (self, other)), key=len)
        return f"/{longer}".endswith(f"/{shorter}")


class Kind(Enum):
    READER = auto()
    WRITER = auto()
    SEARCH = auto()
    """It shows lines of whichever files match."""
    SHELL = auto()
    """It runs a command or a program."""


class FileTool(NamedTuple):
    place: str
    kind: Kind
    is_of_settings: bool = False


@lru_cache(maxsize=1024)
def file_tool(name: str) -> FileTool | None:
    """Return what a tool's name says about it, or None if it says nothing of files or commands."""
    words = {word.lower() for word in _WORD.findall(name)}
    rest = words - _READING - _WRITING - _NEUTRAL - _SETTINGS
    if words & _WRITING:
        kind = Kind.WRITER
    elif words & _GREPS or (words & _SEARCHING and words & _SEARCHED):
        kind, rest = Kind.SEARCH, rest - _GREPS - _SEARCHING - _SEARCHED
    elif "git" in words and words & _GIT_VIEWS:
        kind = Kind.SEARCH
    elif words & _READING:
        kind = Kind.READER
    elif words & _SHELLS or (words & _RUNNING and rest <= _RUNNING):
        kind, rest = Kind.SHELL, rest - _SHELLS - _RUNNING
    else:
        return None
    return FileTool(" ".join(sorted(rest)), kind, is_of_settings=bool(words & _SETTINGS))


def files_in(tool: FileTool, arguments: list[Leaf]) -> dict[File, str]:
    """Return the files that a call names, each with its path as the call wrote it."""
    named = _named(arguments)
    paths = [text for key, text in named if key in _PATH_KEYS or (not key and tool.kind is Kind.READER)]
    folder = folder_of(tool, arguments)
    if tool.is_of_settings and not paths:
        return {folder._replace(path=_OWN_FILE): _OWN_FILE}
    return {folder._replace(path=plain_path(path, folder.path)): path for path in paths if path.strip()}


def folder_of(tool: FileTool, arguments: list[Leaf]) -> File:
    """Return the folder that a call's paths are relative to. Its path is empty if the call names none."""
    named = _named(arguments)
    folder = next((text for key, text in named if key in _FOLDER_KEYS), "")
    place = " ".join([tool.place, *sorted(f"{key}={text}" for key, text in named if key in _PLACE_KEYS)])
    # A search's other arguments say what to look for.
    details = (
        [] if tool.kind is Kind.SEARCH else [f"{key}={text}" for key, text in named if _is_a_detail(key)]
    )
    return File(place.strip(), folder, " ".join(sorted(details)))


def command_in(arguments: list[Leaf]) -> str:
    """Return the text that a shell tool would run. Several texts are joined as separate commands."""
    texts = [leaf.text for leaf in arguments if is_command(leaf)]
    if len(texts) == 3 and _SHELL_OPTION.fullmatch(" ".join(texts[:2])):
        return texts[2]
    return " ; ".join(texts)


def is_command(leaf: Leaf) -> bool:
    return not leaf.is_key and _key_of(leaf) in ("", *_COMMAND_KEYS)


def _named(arguments: list[Leaf]) -> list[tuple[str, str]]:
    return [(_key_of(leaf), leaf.text) for leaf in arguments if not leaf.is_key]


def _is_a_detail(key: str) -> bool:
    is_known = any(key in keys for keys in (_PATH_KEYS, _FOLDER_KEYS, _PLACE_KEYS, _COMMAND_KEYS))
    return bool(key) and not (is_known or _CONTENT_KEY.search(key) or _OPTION_KEY.search(key))


def plain_path(path: str, folder: str = "") -> str:
    if path.startswith("file://"):
        path = unquote(urlsplit(path).path)
    return posixpath.normpath(posixpath.join(folder, path.strip()).replace("\\", "/"))


def is_content(leaf: Leaf) -> bool:
    """Whether a leaf of a writing call is, or is inside, the text to write."""
    keys = [_plain_key(step) for step in leaf.path if isinstance(step, str)]
    return not keys or any(map(_CONTENT_KEY.search, keys))


def _key_of(leaf: Leaf) -> str:
    """Return the name of the leaf's argument. A key inside the text to write, as in JSON, is only content."""
    keys = [_plain_key(step) for step in leaf.path if isinstance(step, str)]
    if any(map(_CONTENT_KEY.search, keys[:-1])):
        return "content"
    return keys[-1] if keys else ""


def _plain_key(key: str) -> str:
    return key.replace("_", "").replace("-", "").lower()
