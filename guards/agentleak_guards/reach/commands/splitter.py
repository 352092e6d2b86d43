"""Splits shell text into commands and words.

`shlex` does not fit: it drops the quotes that decide whether `$` expands, and knows no here-documents.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from agentleak_guards.reach.commands.traffic import UNSEEN

_VARIABLE = r"\$(?:\{(?P<braced>[^{}\n]*+)\}|(?P<name>[A-Za-z_]\w*|[\d@*]))"
_EXPANSION = rf"(?P<nested>\$\()|`(?P<backticks>[^`]*+)`|{_VARIABLE}"
_UNQUOTED = re.compile(
    r"""\\(?P<escaped>.)|\$?'(?P<plain>[^']*+)'|(?P<quote>")|(?P<group>[<>]?\((?!\)))|"""
    rf"""{_EXPANSION}|(?P<text>[^\s\\'"`$;&|<>()]++|['`$\\])""",
    re.DOTALL,
)
_QUOTED = re.compile(rf"""\\(?P<escaped>["$`\\\n])|{_EXPANSION}|(?P<text>[^\\"`$]++|.)""", re.DOTALL)
# A backtick at the end of a line continues it in PowerShell.
_BLANK = re.compile(r"(?:[^\S\n]|[\\`]\r?\n)*+(?:#[^\n]*+)?")
_OPERATOR = re.compile(r"\d?(?P<redirect><<<|<<-?|<[>&]?(?!\()|&?>[>&|]?(?!\())|\|[|&]?|&&?|\(\)|[;\n)]")
_WHOLE_VARIABLE = re.compile(rf"{_VARIABLE}(?!\S)")
_MAX_NESTING = 40


class TooDeep(Exception):
    """The text nests commands more deeply than any ordinary script does."""


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    stdin: str | None = None
    """What a pipe, a redirection or a here-document feeds it."""
    files: list[str] = field(default_factory=list)
    """The files that its input or output is redirected to."""
    is_piped: bool = False


class Splitter:
    """Hands each command of a text to `run` in order, which returns what the command prints."""

    def __init__(
        self, text: str, run: Callable[[Command], str], value_of: Callable[[str], str], nesting: int = 0
    ) -> None:
        self._text = text
        self._run = run
        self._value_of = value_of
        self._nesting = nesting
        self._position = 0

    def split(self, *, is_nested: bool = False) -> None:
        """Read to the end of the text, or with `is_nested` to the closing parenthesis."""
        line = [Command()]
        awaited: list[tuple[Command, str, bool]] = []
        while self._take(_BLANK) and self._position < len(self._text):
            operator = self._take(_OPERATOR)
            if not operator:
                line[-1].words += self._words()
            elif operator["redirect"]:
                self._redirect(operator["redirect"], line[-1], awaited)
            elif operator[0] == ")" and is_nested:
                break
            elif operator[0] in ("|", "|&"):
                line.append(Command(is_piped=True))
            else:
                if operator[0] == "\n":
                    self._read_here_documents(awaited)
                if awaited:
                    line.append(Command())
                elif line[-1].words or not line[-1].is_piped:
                    self._run_all(line)
                    line = [Command()]
        self._run_all(line)

    def _run_all(self, commands: list[Command]) -> None:
        output = ""
        for command in commands:
            if command.is_piped and command.stdin is None:
                command.stdin = f"{output}\n{UNSEEN}"
            output = self._run(command)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._position)
        if match:
            self._position = match.end()
        return match

    def _redirect(self, operator: str, command: Command, awaited: list[tuple[Command, str, bool]]) -> None:
        self._take(_BLANK)
        start = self._position
        word = self._word()
        if operator == "<<<":
            command.stdin = word
        elif operator.startswith("<<"):
            is_quoted = self._text[start : self._position] != word
            awaited.append((command, word, is_quoted))
        elif word != "/dev/null":
            command.files.append(word)
            if operator == "<":
                command.stdin = UNSEEN

    def _read_here_documents(self, awaited: list[tuple[Command, str, bool]]) -> None:
        for command, delimiter, is_quoted in awaited:
            lines = []
            while self._position < len(self._text):
                end = self._text.find("\n", self._position) + 1 or len(self._text)
                line, self._position = self._text[self._position : end], end
                if line.strip() == delimiter:
                    break
                lines.append(line)
            body = "".join(lines)
            command.stdin = body if is_quoted else self._inner(body).expanded(until=None)
        awaited.clear()

    def _words(self) -> list[str]:
        """Read one word, which gives several if it is a variable without quotes."""
        start = self._position
        word = self._word()
        if self._position == start:  # a stray character, such as the first of `<()`
            self._position += 1
            return []
        return word.split() if _WHOLE_VARIABLE.match(self._text, start) else [word]

    def _word(self) -> str:
        pieces = []
        while match := self._take(_UNQUOTED):
            pieces.append(self._piece(match))
        return "".join(pieces)

    def expanded(self, until: str | None) -> str:
        """Read text in which only `$` and backticks are special, as between double quotes."""
        pieces = []
        while (match := self._take(_QUOTED)) and match[0] != until:
            pieces.append(self._piece(match))
        return "".join(pieces)

    def _piece(self, match: re.Match[str]) -> str:
        kind = match.lastgroup or "text"
        if kind == "quote":
            is_closed = self._text.find('"', self._position) >= 0
            return self.expanded(until='"') if is_closed else ""
        if kind in ("name", "braced"):
            return self._value_of(match[kind])
        if kind == "backticks":
            self._inner(match[kind]).split()
            return UNSEEN
        if kind in ("nested", "group"):
            self._nesting = self._deeper()
            self.split(is_nested=True)
            self._nesting -= 1
            return UNSEEN
        return "" if match[0] == "\\\n" else match[kind]

    def _inner(self, text: str) -> "Splitter":
        return Splitter(text, self._run, self._value_of, self._deeper())

    def _deeper(self) -> int:
        if self._nesting >= _MAX_NESTING:
            raise TooDeep
        return self._nesting + 1
