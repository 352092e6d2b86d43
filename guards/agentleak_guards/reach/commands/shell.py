"""Follows a shell script through its variables, wrappers and interpreters to the programs that it runs."""

import re
from collections import deque
from itertools import islice

from agentleak_guards.reach.commands.invocations import read_invocation
from agentleak_guards.reach.commands.programs import LEADING_OPTIONS, PROGRAMS, WRAPPERS
from agentleak_guards.reach.commands.python import parsed, read_python
from agentleak_guards.reach.commands.scripts import read_script
from agentleak_guards.reach.commands.splitter import Command, Splitter, TooDeep
from agentleak_guards.reach.commands.traffic import UNSEEN, Collector

_SHELLS = frozenset("sh bash zsh dash ksh su source . powershell pwsh cmd".split())
_INTERPRETERS = _SHELLS | frozenset("python py ipython node nodejs deno bun tsx ruby perl php".split())
_SHELL_CODE_OPTION = re.compile(r"-[a-z]{0,4}c|-[Cc]ommand|/[Cc]")
_CODE_OPTION = re.compile(r"-[a-zA-Z]{0,2}[ce]|-[pr]|--eval|--print|eval")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(\+?)=(.*)", re.DOTALL)
_DECLARING = frozenset("export local readonly declare".split())
_DEVICE = re.compile(r"/dev/(?:tcp|udp)/([^/]+)")
_MAX_DEPTH = 6


def name_of(word: str) -> str:
    """Return a program's name without its folder or version: `/usr/bin/python3.12` gives python."""
    name = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
    return name.rstrip("0123456789.") if name.startswith(("python", "pip")) else name


class Shell:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._variables: dict[str, str] = {}
        self._written: dict[str, list[str]] = {}
        self._stdin: str | None = None
        self._depth = 0

    def read(self, code: str | list[str], language: str = "sh", stdin: str | None = None) -> None:
        """Read a program's text, or a command that is already split into words."""
        if self._depth >= _MAX_DEPTH or not self._collector.affords("".join(code)):
            self._collector.add([], [UNSEEN])
            return
        self._depth += 1
        outer_stdin, self._stdin = self._stdin, stdin
        try:
            if isinstance(code, list):
                self._run(Command(code))
            elif language in _SHELLS:
                Splitter(code, self._run, self._value_of).split()
                if "net.webclient" in code.lower():
                    read_script(code, self._collector, self.read)
            elif "py" in language and (tree := parsed(code)):
                read_python(tree, self._collector, self.read)
            else:
                read_script(code, self._collector, self.read)
        except (TooDeep, RecursionError):
            self._collector.add([], [UNSEEN])
        self._depth -= 1
        self._stdin = outer_stdin

    def _value_of(self, name: str) -> str:
        value = self._variables.get(name, UNSEEN)
        return value if self._collector.affords(value) else UNSEEN

    def _run(self, command: Command) -> str:
        """Record a command's traffic, and return what it prints."""
        words = self._unwrapped(command.words)
        name, arguments = (name_of(words[0]), words[1:]) if words else ("", [])
        stdin = command.stdin
        if stdin is None and self._stdin is not None:
            stdin = self._stdin if self._collector.affords(self._stdin) else UNSEEN
        output = UNSEEN
        if name in ("echo", "printf"):
            output = " ".join(word for word in arguments if word not in ("-e", "-n")).replace("\\n", "\n")
        elif name == "tee" or (name == "cat" and not arguments):
            output = stdin if stdin and self._collector.affords(stdin) else UNSEEN
        else:
            self._run_program(words, stdin)
        for file in command.files + (arguments if name == "tee" else []):
            if device := _DEVICE.match(file):
                self._collector.add([device[1]], [output])
            elif output != UNSEEN:
                self._written.setdefault(file.removeprefix("./"), []).append(output)
            if not self._collector.affords(output):
                output = UNSEEN
        return output

    def _run_program(self, words: list[str], stdin: str | None) -> None:
        if not words or words[1:2] == ["="]:
            return
        name, arguments = name_of(words[0]), words[1:]
        if name in ("read", "for", "unset"):
            for variable in arguments:
                self._variables.pop(variable, None)
        elif name in ("eval", "iex", "invoke-expression"):
            self.read(" ".join(arguments), stdin=stdin)
        elif name == "find" and "-exec" in arguments:
            executed = arguments[arguments.index("-exec") + 1 :]
            self.read([word.replace("{}", UNSEEN) for word in executed if word not in (";", "+")])
        elif name in _INTERPRETERS:
            self._interpret(name, arguments, stdin)
        elif "/" in words[0] and (script := self._script_in(words[0])):
            self.read(script, language=_language_of(script), stdin=stdin)
        else:
            self._invoke(name, deque(arguments), stdin)

    def _invoke(self, name: str, arguments: deque[str], stdin: str | None) -> None:
        if name in LEADING_OPTIONS:
            _drop_options(arguments, LEADING_OPTIONS[name])
        for length in range(4):
            if program := PROGRAMS.get((name, *islice(arguments, length))):
                read_invocation(program, list(arguments)[length:], stdin, self._collector)
                return

    def _interpret(self, name: str, arguments: list[str], stdin: str | None) -> None:
        code_option = _SHELL_CODE_OPTION if name in _SHELLS else _CODE_OPTION
        for index, word in enumerate(arguments):
            if code_option.fullmatch(word):
                end = None if name in ("powershell", "pwsh", "cmd") else index + 2
                self.read(" ".join(arguments[index + 1 : end]), name, stdin)
                return
            if word == "-m" and name not in _SHELLS:
                self.read(arguments[index + 1 :], stdin=stdin)
                return
            if script := self._script_in(word):
                self.read(script, name, stdin)
                return
        if stdin:
            self.read(stdin, name)

    def _script_in(self, file: str) -> str:
        """Return what this call has written to a file. It is returned once, since it is read once."""
        return "\n".join(self._written.pop(file.removeprefix("./"), ()))

    def _unwrapped(self, command: list[str]) -> list[str]:
        """Return the command that is left after assignments, keywords and wrappers such as `sudo`."""
        words = deque(command)
        assigned = {}
        has_xargs = False
        while words:
            name = name_of(words[0])
            pair = " ".join(islice(words, 2))
            if assignment := _ASSIGNMENT.match(words[0]):
                assigned[assignment[1]] = UNSEEN if assignment[2] else assignment[3]
                words.popleft()
            elif name in _DECLARING:
                words.popleft()
            elif pair == f"{UNSEEN} =":  # an assignment in PowerShell
                _drop(words, 2)
            elif pair != "command -v" and (wrapper := WRAPPERS.get(pair) or WRAPPERS.get(name)):
                _drop(words, 1 if name in WRAPPERS else 2)
                _drop_options(words, wrapper.options)
                _drop(words, wrapper.operands)
                has_xargs |= name == "xargs"
            else:
                break
        if not words:
            self._variables.update(assigned)
        return _with_input_of_xargs(list(words), command) if has_xargs else list(words)


def _language_of(script: str) -> str:
    first_line = script.partition("\n")[0]
    return name_of(first_line.split()[-1]) if first_line.startswith("#!") else "sh"


def _with_input_of_xargs(words: list[str], command: list[str]) -> list[str]:
    for index, word in enumerate(command[: len(command) - len(words)]):
        if word.startswith(("-I", "-i")):
            placeholder = word[2:] or ("".join(command[index + 1 : index + 2]) if word == "-I" else "{}")
            return [each.replace(placeholder, UNSEEN) for each in words]
    return [*words, UNSEEN]


def _drop(words: deque[str], count: int) -> None:
    for _ in range(min(count, len(words))):
        words.popleft()


def _drop_options(words: deque[str], valued: str) -> None:
    while words and words[0].startswith("-"):
        _drop(words, 2 if words[0] in valued.split() else 1)
