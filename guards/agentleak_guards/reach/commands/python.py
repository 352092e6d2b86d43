"""Finds the requests that a Python program makes."""

import ast
import re
import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Protocol

from agentleak_guards.reach.commands.traffic import UNSEEN, URL, Collector

_LIBRARIES = frozenset(
    "requests httpx aiohttp urllib urllib3 http socket smtplib ftplib websocket websockets".split()
)
_CLIENTS = frozenset(
    "Session session Client AsyncClient ClientSession PoolManager HTTPConnection HTTPSConnection socket "
    "create_connection SMTP SMTP_SSL FTP FTP_TLS".split()
)
_VERBS = frozenset("get post put patch delete head options request stream".split())
_REQUESTS = _VERBS | frozenset("Request urlopen urlretrieve connect gethostbyname getaddrinfo".split())
_SENDING = frozenset("send sendall sendto sendfile send_message login storbinary storlines update".split())
_LOADERS = re.compile(r"read_\w+|scan_\w+|load\w*|open|open_dataset|download\w*|goto|urlopen|urlretrieve")
_UPLOADERS = re.compile(r"to_(?:csv|json|parquet|excel|pickle)|write_(?:csv|parquet)")
_PROCESSES = re.compile(
    r"os\.(?:system|popen)|subprocess\.(?:run|call|check_call|check_output|Popen|get\w*output)"
)
_ADDRESS_KEYWORDS = ("url", "base_url", "host", "address")
_LOCAL_KEYWORDS = frozenset(
    "timeout verify stream allow_redirects follow_redirects method context port filename cert".split()
)
_ENCODERS = frozenset("dumps urlencode quote quote_plus str bytes dict".split())
_NOTEBOOK_COMMAND = re.compile(r"(?m)^([ \t]*+)(?:!|%(?=[a-z]))(.*)")


class Runner(Protocol):
    def __call__(self, code: str | list[str], *, stdin: str | None) -> None: ...


def parsed(code: str) -> ast.Module | None:
    """Return the program's syntax tree, or None if it is not Python. A notebook's `!command` is allowed."""
    code = code.replace(UNSEEN, "\ufffd").strip()
    for text in (code, _NOTEBOOK_COMMAND.sub(_as_system_call, code)):
        try:
            with warnings.catch_warnings(action="ignore"):  # a warning would print the line
                return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


def _as_system_call(line: re.Match[str]) -> str:
    command = re.sub(r"\{\w+\}", "$_", line[2])
    return f"{line[1]}os.system({command!r})"


def read_python(tree: ast.Module, collector: Collector, run: Runner) -> None:
    """Record the program's requests. `run` reads a command that the program starts."""
    _Program(tree, collector, run).read()


@dataclass
class _Client:
    """A session, a connection or a socket, with all that the program does with it."""

    addresses: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    is_used: bool = False


class _Program:
    def __init__(self, tree: ast.Module, collector: Collector, run: Runner) -> None:
        self._collector = collector
        self._run = run
        self._nodes = list(ast.walk(tree))
        self._imports = {name: f"urllib.request.{name}" for name in ("urlopen", "urlretrieve")}
        self._values: dict[str, ast.expr] = {}
        self._alternatives: dict[str, list[ast.expr]] = {}
        self._bindings: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()
        self._clients: dict[ast.expr, _Client] = {}
        self._being_resolved: set[str] = set()
        for node in self._nodes:
            self._note_names(node)

    def _note_names(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names):
                self._imports |= {alias.asname: alias.name for alias in names if alias.asname}
            case ast.ImportFrom(module, [ast.alias("*")]) if str(module).partition(".")[0] in _LIBRARIES:
                self._imports |= {name: f"{module}.{name}" for name in _REQUESTS | _CLIENTS}
            case ast.ImportFrom(module, names):
                self._imports |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in names}
            case (
                ast.Assign(targets=[ast.Name(name) | ast.Attribute(attr=name)], value=value)
                | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
                | ast.withitem(value, ast.Name(name))
            ):
                self._values[name] = value
                self._alternatives.setdefault(name, []).append(value)
            case ast.Name(name, ast.Load()):
                self._uses[name] += 1
            case ast.Name(name) | ast.arg(name):
                self._bindings[name] += 1

    def read(self) -> None:
        for node in self._nodes:
            if isinstance(node, ast.Call):
                self._read_call(node)
            elif isinstance(node, ast.Assign):
                self._read_setting(node)
        for client in self._clients.values():
            if client.is_used:
                self._collector.add(client.addresses, client.sent)

    def _read_setting(self, assignment: ast.Assign) -> None:
        """Record what a client is given to send, as in `session.headers["key"] = value`."""
        target = assignment.targets[0]
        if isinstance(target, ast.Subscript | ast.Attribute) and (client := self._client_of(target.value)):
            client.sent.append(self._text(assignment.value))

    def _read_call(self, call: ast.Call) -> None:
        name = self._dotted(call.func)
        library, function = name.partition(".")[0], name.rpartition(".")[2]
        first = call.args[0] if call.args else None
        if _PROCESSES.fullmatch(name) and first:
            self._read_process(call, first)
        elif self._client_of(call):
            return
        elif isinstance(call.func, ast.Attribute) and (client := self._client_of(call.func.value)):
            self._read_method(client, function, call)
        elif library in _LIBRARIES and function in _REQUESTS:
            self._read_request(function, call)
        elif first and (function in _VERBS or _LOADERS.fullmatch(function) or _UPLOADERS.fullmatch(function)):
            url = self._text(first)
            if URL.match(url) and function in _VERBS:
                self._read_request(function, call)
            elif URL.match(url):
                self._collector.add([url], [UNSEEN] if _UPLOADERS.fullmatch(function) else [])

    def _read_process(self, call: ast.Call, command: ast.expr) -> None:
        stdin = UNSEEN if any(keyword.arg in ("input", "stdin") for keyword in call.keywords) else None
        if isinstance(command, ast.List | ast.Tuple):
            self._run([self._text(word) for word in command.elts], stdin=stdin)
        elif isinstance(self._resolved(command), ast.List | ast.Tuple):
            self._run(self._text(command).split("\n"), stdin=stdin)
        else:
            self._run(self._text(command), stdin=stdin)

    def _resolved(self, node: ast.expr) -> ast.expr:
        return self._values.get(node.id, node) if isinstance(node, ast.Name) else node

    def _read_request(self, function: str, call: ast.Call) -> None:
        addresses, sent = self._arguments(function, call)
        target = call.args[0] if call.args else None
        request = self._resolved(target) if target else None
        if isinstance(request, ast.Call) and self._dotted(request.func).endswith("Request"):
            # The call that makes the `Request` is recorded by itself. This one may add a body.
            addresses = self._addresses(request.args[:1])
            if isinstance(target, ast.Name) and self._uses[target.id] > 1:
                sent.append(UNSEEN)
        self._collector.add(addresses, sent)

    def _read_method(self, client: _Client, method: str, call: ast.Call) -> None:
        if method == "sendmail":
            client.addresses += [to for node in call.args[1:2] for to in self._text(node).split("\n")]
            client.sent += self._texts(call.args[2:], call)
        elif method == "sendto":
            client.addresses += self._addresses(call.args[1:][-1:])
            client.sent += self._texts(call.args[:1], call)
        elif method in _SENDING:
            client.sent += self._texts(call.args, call)
        elif method in _REQUESTS or method == "connect_ex":
            addresses, sent = self._arguments(method, call)
            client.sent += sent
            for address in addresses:
                (client.sent if address.startswith("/") else client.addresses).append(address)
        else:
            return
        client.is_used |= method != "update"

    def _client_of(self, node: ast.expr) -> _Client | None:
        """Return the client that an expression makes or names."""
        if isinstance(node, ast.Attribute) and node.attr in ("headers", "cookies", "params"):
            node = node.value
        if isinstance(node, ast.Name | ast.Attribute):
            node = self._values.get(node.id if isinstance(node, ast.Name) else node.attr, node)
        if node not in self._clients and isinstance(node, ast.Call):
            name = self._dotted(node.func)
            kind = name.rpartition(".")[2]
            if name.partition(".")[0] in _LIBRARIES and kind in _CLIENTS:
                addresses, sent = ([], []) if kind == "socket" else self._arguments(kind, node)
                self._clients[node] = _Client(addresses, sent, is_used=kind == "create_connection")
        return self._clients.get(node)

    def _arguments(self, function: str, call: ast.Call) -> tuple[list[str], list[str]]:
        """Return the addresses among a call's arguments, and what it sends."""
        positional = call.args[1:] if function in ("request", "stream") else call.args
        if function in _CLIENTS or function in ("urlretrieve", "getaddrinfo"):
            positional = positional[:1]
        named = [keyword.value for keyword in call.keywords if keyword.arg in _ADDRESS_KEYWORDS]
        return self._addresses(positional[:1] + named), self._texts(positional[1:], call)

    def _texts(self, positional: list[ast.expr], call: ast.Call) -> list[str]:
        named = [
            keyword.value
            for keyword in call.keywords
            if keyword.arg not in _LOCAL_KEYWORDS and keyword.arg not in _ADDRESS_KEYWORDS
        ]
        return [self._text(node) for node in positional + named]

    def _addresses(self, nodes: list[ast.expr]) -> list[str]:
        """Return each URL, or the host of each `(host, port)` pair. A variable gives all of its values."""
        addresses = []
        for node in nodes:
            values = [node]
            if isinstance(node, ast.Name) and node.id in self._alternatives:
                alternatives = self._alternatives[node.id]
                if len(alternatives) == self._bindings[node.id] and self._collector.affords(""):
                    values = alternatives
            for value in values:
                is_pair = isinstance(value, ast.Tuple)
                text = self._text(value).strip()
                addresses.append(text.partition("\n")[0] if is_pair else text)
        return addresses

    def _dotted(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return self._imports.get(name, name)
            case ast.Attribute(value, attribute):
                return f"{self._dotted(value)}.{attribute}"
            case ast.Call(ast.Name("__import__"), [ast.Constant(str(module))]):
                return module
        return "?"

    def _text(self, node: ast.expr) -> str:
        """Return an expression's value as far as the program shows it, with a line for each item."""
        text = self._evaluated(node) if self._collector.affords("") else UNSEEN
        return text if self._collector.affords(text) else UNSEEN

    def _evaluated(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value):
                text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
                return "" if value is None else text.replace("\ufffd", UNSEEN)
            case ast.Name(name):
                return self._value_of(name)
            case ast.JoinedStr(parts):
                return "".join(map(self._text, parts))
            case ast.FormattedValue(value) | ast.Call(ast.Attribute(value, "encode")):
                return self._text(value)
            case ast.BinOp(left, ast.Add(), right):
                return self._text(left) + self._text(right)
            case ast.BinOp(template, ast.Mod()) | ast.Call(ast.Attribute(template, "format")):
                return re.sub(r"%[sdr]|\{\w*\}", UNSEEN, self._text(template)) + UNSEEN
            case ast.List(items) | ast.Tuple(items):
                return "\n".join(map(self._text, items))
            case ast.Dict(keys, values):
                return "\n".join(self._text(item) for item in (*keys, *values) if item)
            case ast.Call(ast.Name(function) | ast.Attribute(attr=function)) if function in _ENCODERS:
                return "\n".join(map(self._text, node.args + [keyword.value for keyword in node.keywords]))
        return UNSEEN

    def _value_of(self, name: str) -> str:
        if name not in self._values or name in self._being_resolved:
            return UNSEEN
        value = self._values[name]
        self._being_resolved.add(name)
        text = self._text(value)
        self._being_resolved.remove(name)
        if self._bindings[name] != 1:
            return f"{text}\n{UNSEEN}" if isinstance(value, ast.Dict | ast.List) else UNSEEN
        # Any other use of a list or a dictionary may have added to it.
        may_have_changed = isinstance(value, ast.Dict | ast.List | ast.Call) and self._uses[name] > 1
        return f"{text}\n{UNSEEN}" if may_have_changed else text
