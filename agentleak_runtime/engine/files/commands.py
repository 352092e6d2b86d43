"""Recognises a shell command that does nothing but show, search or write files.

It accepts only a few plain forms, since what it accepts may carry a secret. A command in any other form is
not known to concern any one file.
"""

import posixpath
import re
import shlex
from enum import Enum, auto
from typing import NamedTuple

_LONGEST_LINE = 8192
# A word in which the shell expands nothing, or an operator.
_TOKEN = re.compile(
    r"""[ \t]*+(?:(2>&1|2> ?/dev/null)(?!\S)|(&&|<<|>>?|\|)|"""
    r"""((?:[\w./:=@%+,-]|'[^']*+'|"(?:[^"$`\\]|\\[^\n])*+")++)(?<![ \t]\d(?=[<>])))"""
)
_HERE_DOCUMENT = re.compile(r"""<< ?(['"]?)(\w++)\1(?!\S)""")
_EXPANSION = re.compile(r"[$`\\]")
_NUMBER_OR_RANGE = re.compile(r"[+-]?\d++|\d++(?:,(?:\d++|\$))?p")
_SHOWING = frozenset("cat head tail nl less more sed".split())
_SHOWING_OPTION = re.compile(r"-[nbA]a?\d*+")
_SEARCHING = frozenset("grep egrep fgrep rg".split())
# No option here changes the path before a line. For `rg`, `-r` replaces text and `-I` hides the path.
_GREP_OPTION = re.compile(r"-[rRnHiEFPwIsv]++|-[ABCm]\d++|--(?:include|exclude|exclude-dir|color)=.*")
_RG_OPTION = re.compile(r"-[nHiFwsuv]++|-[ABCm]\d++|--(?:hidden|no-ignore|no-heading)")
_SED_OPTIONS = frozenset({"", "-i", "-i.bak", "--in-place", "-E", "-r", "-e"})
# With other flags, or other commands, `sed` can write to a second file or run a program.
_SUBSTITUTION = re.compile(r"s([/|#,@])(?:(?:(?!\1)[^\\\n\[]|\\.)*+\1){2}[gI\d]*+")
_MAY_WRITE = re.compile(
    r"(?<![-=>])>(?![&=]|>? ?/dev/null)|(?<!\S)(?:-[a-zE]{0,3}i\b|--in-place)|(?:\b|_)write|"
    r"\b(?:tee|sponge|dd|ed|ex|sd|patch|apply|apply_patch|dump|dotenv|set_key|(?:set|add)-content|out-file)\b",
    re.IGNORECASE,
)
_IN_ANGLE_BRACKETS = re.compile(r"<[^\s<>]++>")
_CHANGES_FOLDER = re.compile(r"(?i)\b(?:cd|pushd|popd|chdir|set-location)\b")


class Use(Enum):
    SHOWS = auto()
    SEARCHES = auto()
    """Each line of the output starts with the path of its file and its number."""
    WRITES = auto()


class PlainCommand(NamedTuple):
    use: Use
    path: str
    """The file. For a search, it is the folder that the paths in the output are relative to."""


class _Operator(str):
    """Tells `>` from a word that is written `'>'`."""


def plain_command(command: str) -> PlainCommand | None:
    """Return what a command does, if it has one of the plain forms. It may start with `cd FOLDER &&`."""
    if (words := _words_of(command)) is None:
        return None
    folder = ""
    if words[:1] == ["cd"] and _operators_in(words[:3]) == ["&&"] == words[2:3] and words[1] != "-":
        folder, words = words[1], words[3:]
    if not words or not (plain := _write(words) or _read(words)):
        return None
    return plain._replace(path=posixpath.join(folder, plain.path))


def may_write(command: str) -> bool:
    """Whether a command or a program has any sign of writing to a file."""
    return _MAY_WRITE.search(_IN_ANGLE_BRACKETS.sub("", command)) is not None


def may_change_folder(command: str) -> bool:
    return _CHANGES_FOLDER.search(command) is not None


def _words_of(command: str) -> list[str] | None:
    """Split one line, which may have a here-document. Return None if the shell would expand anything."""
    line, _, body = command.strip().partition("\n")
    if len(line) > _LONGEST_LINE:
        return None
    opening = _HERE_DOCUMENT.search(line)
    if body and not (opening and _is_one_document(body, *opening.groups())):
        return None
    words: list[str] = []
    position, line = 0, line.rstrip()
    while position < len(line):
        if not (token := _TOKEN.match(line, position)):
            return None
        position = token.end()
        if token[2]:
            words.append(_Operator(token[2]))
        elif token[3]:
            words += shlex.split(token[3])
    if not body:
        return words
    # The opening must be the line's only one, and not a piece of quoted text.
    if line.count("<<") != 1 or "<<" not in _operators_in(words):
        return None
    at = words.index("<<")
    return words[:at] + words[at + 2 :]


def _is_one_document(body: str, quote: str, delimiter: str) -> bool:
    *lines, last = body.split("\n")
    return last == delimiter and delimiter not in lines and bool(quote or not _EXPANSION.search(body))


def _operators_in(words: list[str]) -> list[str]:
    return [word for word in words if isinstance(word, _Operator)]


def _write(words: list[str]) -> PlainCommand | None:
    name, *arguments = words
    operators = _operators_in(words)
    if operators in ([">"], [">>"]):
        is_plain = isinstance(words[-2:][0], _Operator) and (
            name == "echo" or (name == "printf" and arguments[0] != "-v") or words[:-2] == ["cat"]
        )
    elif name == "tee":
        is_plain = not operators and len(arguments) == 1 + (arguments[:1] == ["-a"])
    elif name == "sed" and not operators:
        scripts = [word for word in arguments[:-1] if word not in _SED_OPTIONS]
        is_plain = (
            any(word.startswith(("-i", "--in-place")) for word in arguments[:-1])
            and len(scripts) == max(1, arguments.count("-e"))
            and all(map(_SUBSTITUTION.fullmatch, scripts))
        )
    else:
        is_plain = False
    return PlainCommand(Use.WRITES, words[-1]) if is_plain else None


def _read(words: list[str]) -> PlainCommand | None:
    """A pipe may follow, into programs that only leave lines out."""
    stages: list[list[str]] = [[]]
    for word in words:
        if not isinstance(word, _Operator):
            stages[-1].append(word)
        elif word == "|":
            stages.append([])
        else:
            return None
    first, *filters = stages
    files = _files_read_by(first)
    if files is None or any(_files_read_by(stage) != [] or _is_recursive(stage) for stage in filters):
        return None
    if first[0] in _SEARCHING and (len(files) > 1 or _is_recursive(first)):
        return PlainCommand(Use.SEARCHES, ".") if "n" in _letters_of_options(first) else None
    return PlainCommand(Use.SHOWS, files[0]) if len(files) == 1 and files != ["-"] else None


def _files_read_by(words: list[str]) -> list[str] | None:
    """Return the operands of a program that prints lines of files as they are, or None for any other."""
    name, *arguments = words or [""]
    if name in _SEARCHING:
        option = _RG_OPTION if name == "rg" else _GREP_OPTION
        operands = [word for word in arguments if not option.fullmatch(word)]
        files = operands[1:]
    elif name in _SHOWING and (name != "sed" or any(map(_NUMBER_OR_RANGE.fullmatch, arguments[:2]))):
        operands = [word for word in arguments if not _SHOWING_OPTION.fullmatch(word)]
        if name in ("head", "tail", "sed") and operands and _NUMBER_OR_RANGE.fullmatch(operands[0]):
            del operands[0]
        files = operands
    else:
        return None
    return None if any(word.startswith("-") for word in operands) else files


def _is_recursive(words: list[str]) -> bool:
    return words[0] == "rg" or "r" in _letters_of_options(words).lower()


def _letters_of_options(words: list[str]) -> str:
    return "".join(word for word in words if word.startswith("-") and not word.startswith("--"))
