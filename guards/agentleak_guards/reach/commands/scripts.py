"""Finds the requests in JavaScript by its tokens. It also serves for other code that has no parser here."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from agentleak_guards.reach.commands.traffic import UNSEEN, URL, Collector

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*+|/\*.*?(?:\*/|\Z))|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
    r"|`(?:[^`\\]|\\.)*+`?|[\w$.]++|\S",
    re.DOTALL,
)
_REQUIRE = re.compile(r"""require\(["'](?:node:)?(\w+)["']\)(?=\.)""")
_INTERPOLATION = re.compile(r"[$#]\{[^{}]*+\}")
_REQUEST = re.compile(
    r"(?:window\.|globalThis\.)?fetch|axios|got|WebSocket|navigator\.sendBeacon|dns\.(?:lookup|resolve\w*)"
    r"|(?:axios|got|ky|superagent|https?|requests|httpx)\.(?:get|post|put|patch|delete|request)"
    r"|(?:net|tls)\.(?:connect|createConnection)|[\w.]*urlopen|HTTP\.(?:get|post\w*)"
    r"|[\w$]*\.(?:Download|Upload)(?:String|File|Data)"
)
# These send more than their arguments show, since the program goes on to write to what they return.
_STREAM = re.compile(r"WebSocket|https?\.request|net\..*|tls\..*|.*\.UploadFile")
# These use the network only if they are given a URL.
_MAYBE_REQUEST = re.compile(r".*\.(?:get|post|put|patch|open|goto)|file_get_contents|curl_init")
_PROCESS = re.compile(r"(?:child_process\.|cp\.|os\.)?(?:exec|execSync|system|shell_exec)")
_CALLBACK = re.compile(r"(?:async)?(?:function|[\w(),]*=>)")
_CONSTANTS = frozenset("true false null undefined new JSON.stringify URLSearchParams".split())
_LOCAL_KEYS = frozenset("method timeout port signal responseType".split())
_ADDRESS_KEYS = frozenset("url host hostname".split())


@dataclass
class _Call:
    name: str
    depth: int
    arguments: list[list[str]] = field(default_factory=lambda: [[]])
    """The tokens of each argument."""


def read_script(code: str, collector: Collector, run: Callable[[str], None]) -> None:
    """Record the program's requests. `run` reads a command that the program starts."""
    tokens = [match[0] for match in _TOKEN.finditer(_REQUIRE.sub(r"\1", code)) if not match["comment"]]
    script = _Script(tokens, collector)
    for call in _calls_in(tokens):
        if _PROCESS.fullmatch(call.name):
            run(script.text_of(call.arguments[0]))
        else:
            script.read_request(call)


def _calls_in(tokens: list[str]) -> list[_Call]:
    """Return the calls that may use the network. A token belongs only to the innermost one."""
    calls: list[_Call] = []
    unclosed: list[_Call] = []
    depth = 0
    for index, token in enumerate(tokens):
        depth += (token in "([{") - (token in ")]}")
        name = tokens[index - 1]
        if token == "(" and any(each.fullmatch(name) for each in (_REQUEST, _MAYBE_REQUEST, _PROCESS)):
            if tokens[index - 2] not in ("function", "def"):
                calls.append(_Call(name, depth))
                unclosed.append(calls[-1])
        elif unclosed and depth < unclosed[-1].depth:
            unclosed.pop()
        elif unclosed and token == "," and depth == unclosed[-1].depth:
            unclosed[-1].arguments.append([])
        elif unclosed:
            unclosed[-1].arguments[-1].append(token)
    return calls


def _is_string(token: str) -> bool:
    return token[0] in "\"'`"


class _Script:
    def __init__(self, tokens: list[str], collector: Collector) -> None:
        self._collector = collector
        padded = [*tokens, ";", ";", ";"]
        assigned = Counter(
            name
            for index, name in enumerate(tokens)
            if padded[index + 1] == "=" or padded[index + 1 : index + 3] == ["+", "="]
        )
        self._strings: dict[str, str] = {}
        for index, name in enumerate(tokens):
            operator, value, following = padded[index + 1 : index + 4]
            if operator == "=" and _is_string(value):
                is_whole = assigned[name] == 1 and following[0] not in "+."
                self._strings[name] = self._value_of(value) + ("" if is_whole else UNSEEN)

    def read_request(self, call: _Call) -> None:
        first, *others = call.arguments
        others = [tokens for tokens in others if not _CALLBACK.match("".join(tokens[:12]))]
        if call.name.endswith(".open") and others:  # XMLHttpRequest takes the method first
            first, others = others[0], [["body"]]
        elif call.name.startswith(("net.", "tls.")) and others:  # and these take the port first
            first, others = others[0], []
        addresses, sent = self._fields_of(first) if first[:1] == ["{"] else ([self.text_of(first)], [])
        if not _REQUEST.fullmatch(call.name) and not any(map(URL.match, addresses)):
            return
        if not call.name.endswith(".DownloadFile"):
            sent += [text for tokens in others for texts in self._fields_of(tokens) for text in texts]
        if _STREAM.fullmatch(call.name):
            sent.append(UNSEEN)
        self._collector.add(addresses, sent)

    def text_of(self, tokens: list[str]) -> str:
        return "".join(map(self._value_of, tokens))

    def _fields_of(self, tokens: list[str]) -> tuple[list[str], list[str]]:
        """Return the addresses in an argument, such as an object of options, and its other texts."""
        fields: list[tuple[str, list[str]]] = [("", [])]
        for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
            if following == ":" and not fields[-1][1]:
                fields[-1] = (token.strip("\"'"), [])
            elif token in ",{":
                fields.append(("", []))
            elif token != ":":
                fields[-1][1].append(token)
        texts = [(key, self.text_of(value)) for key, value in fields if key not in _LOCAL_KEYS]
        addresses = [text for key, text in texts if key in _ADDRESS_KEYS]
        return addresses, [text for key, text in texts if key not in _ADDRESS_KEYS]

    def _value_of(self, token: str) -> str:
        if _is_string(token):
            text = token[1:].removesuffix(token[0])
            return text if token[0] == "'" else _INTERPOLATION.sub(self._interpolated, text)
        if token[0].isdigit():
            return token
        if token in _CONSTANTS or not (token[0].isalpha() or token[0] in f"_$.{UNSEEN}"):
            return ""
        return self._variable(token)

    def _interpolated(self, match: re.Match[str]) -> str:
        return self._variable(match[0][2:-1])

    def _variable(self, name: str) -> str:
        value = self._strings.get(name, UNSEEN)
        return value if self._collector.affords(value) else UNSEEN
