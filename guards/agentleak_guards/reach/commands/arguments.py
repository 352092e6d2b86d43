"""Finds the code among a call's arguments, and decides which language it is in."""

import ast
import re
from collections.abc import Iterator, Sequence

from agentleak_guards.reach.commands.python import parsed
from agentleak_guards.reach.commands.shell import Shell
from agentleak_guards.reach.commands.traffic import Collector, Traffic
from agentleak_runtime.content.walker import Leaf, Path
from agentleak_runtime.detection import words_of

# An argument is not code if its name ends in one of these words.
_NOT_CODE = frozenset(
    "cwd dir directory workdir timeout description explanation justification reason thought title summary "
    "language lang env environment id".split()
)
_ARGUMENT_LISTS = frozenset({"args", "argv", "arguments"})
_COMMAND_LISTS = frozenset({"commands", "cmds", "lines", "script", "steps"})
_PROGRAM_NAMES = frozenset({"command", "cmd", "program", "executable"})
_SCRIPT_START = re.compile(
    r"(?:\s++|#[^\n]*+)*+(?:(?:const|let|var|import|from|async|await|def|class|try)\b|function \w+ ?\("
    r"""|/[/*]|["']use |\((?:async|function|\))|[\w$.]++\(|\w++ = |(?:for|if|while) ?\((?!\())"""
)
_JAVASCRIPT_CLIENTS = ("fetch", "axios", "require", "https")


def traffic_of(leaves: Sequence[Leaf]) -> Traffic | None:
    """Return the traffic of a call with these arguments, or None if it does not use the network."""
    collector = Collector(sum(len(leaf.text) + 1 for leaf in leaves))
    shell = Shell(collector)
    for code in _code_in(leaves):
        for language in ["sh"] if isinstance(code, list) else _languages_of(code):
            shell.read(code, language)
    return collector.traffic()


def _code_in(leaves: Sequence[Leaf]) -> Iterator[str | list[str]]:
    """Yield each text that may be code, and each list of words that is one command."""
    texts, lists = _arguments_in(leaves)
    programs = {path[:-1]: text for path, text in texts if path and path[-1] in _PROGRAM_NAMES}
    for path, words in lists.items():
        if path and path[-1] in _ARGUMENT_LISTS and path[:-1] in programs:
            yield [*programs[path[:-1]].split(), *words]
            continue
        # A list whose first item is one word is a command's words. Under a plural name it may be either.
        is_argv = len(words[0].split()) == 1
        if is_argv:
            yield words
        if not is_argv or (path and path[-1] in _COMMAND_LISTS):
            yield from words
    yield from (text for _, text in texts)


def _arguments_in(leaves: Sequence[Leaf]) -> tuple[list[tuple[Path, str]], dict[Path, list[str]]]:
    """Return the single texts and the lists of texts that may be code, each with its path."""
    texts = []
    items: dict[Path, dict[int, list[str]]] = {}
    for leaf in leaves:
        # An item that holds JSON has been taken apart, and its leaves belong to the list above them.
        for length, step in enumerate(leaf.path):
            if isinstance(step, int) and (leaf.path[:length] in items or length == len(leaf.path) - 1):
                items.setdefault(leaf.path[:length], {}).setdefault(step, []).append(leaf.text)
                break
        else:
            if not leaf.is_key and _may_be_code(leaf.path):
                texts.append((leaf.path, leaf.text))
    return texts, {
        path: [" ".join(parts) for parts in item.values()]
        for path, item in items.items()
        if _may_be_code(path)
    }


def _may_be_code(path: Path) -> bool:
    return _NOT_CODE.isdisjoint(word for step in path for word in words_of(str(step))[-1:])


def _languages_of(code: str) -> list[str]:
    if "(" in code or "!" in code or "%" in code:
        tree = parsed(code)
        nodes = list(ast.walk(tree)) if tree else []
        if any(isinstance(node, ast.Call) for node in nodes):
            # A short piece of JavaScript, such as one call of `fetch`, is valid Python too.
            is_python = any(isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef) for node in nodes)
            has_client = any(isinstance(node, ast.Name) and node.id in _JAVASCRIPT_CLIENTS for node in nodes)
            return ["node"] if has_client and not is_python else ["python"]
    return ["node", "sh"] if _SCRIPT_START.match(code) else ["sh"]
