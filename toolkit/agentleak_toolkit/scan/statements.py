"""Follows statements. Where a condition is not known, both ways are taken and their names joined."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from agentleak_toolkit.scan.containers import compared, elements
from agentleak_toolkit.scan.expressions import assign, evaluate, function_of, operate
from agentleak_toolkit.scan.topology import Part
from agentleak_toolkit.scan.values import (
    UNKNOWN,
    Call,
    Class,
    Function,
    Items,
    Opaque,
    Scope,
    Site,
    Value,
    either,
    truth,
)

if TYPE_CHECKING:
    from agentleak_toolkit.scan.reader import Reader

# Loops within loops would multiply. From this depth, one round stands for all.
_DEEPEST_UNROLLED = 2


def follow(reader: Reader, body: list[ast.stmt], scope: Scope) -> bool:
    """Whether it surely returns."""
    return any(_BY_TYPE.get(type(node), _any_other)(reader, node, scope) for node in body)


def _any_other(reader: Reader, node: ast.stmt, scope: Scope) -> None:
    evaluate(reader, node.value if isinstance(node, ast.Expr) else node, scope)


def _branches(reader: Reader, bodies: list[list[ast.stmt]], scope: Scope) -> bool:
    before, outcomes = scope.names, []
    for body in bodies:
        scope.names = dict(before)
        outcomes.append((follow(reader, body, scope), scope.names))
    # The closures of a branch that returned still need its names.
    scope.names = {name: value for _, names in outcomes for name, value in names.items()}
    going_on = [names for has_returned, names in outcomes if not has_returned]
    for name in {name for names in going_on for name, v in names.items() if v is not scope.names[name]}:
        scope.names[name] = either(names[name] for names in going_on if name in names)
    return not going_on


def _if(reader: Reader, node: ast.If, scope: Scope) -> bool:
    if (holds := reader.holds(node.test, scope)) is None:
        return _branches(reader, [node.body, node.orelse], scope)
    return follow(reader, node.body if holds else node.orelse, scope)


def _match(reader: Reader, node: ast.Match, scope: Scope) -> bool:
    subject, bodies = evaluate(reader, node.subject, scope), []
    for case in node.cases:
        wanted = (
            evaluate(reader, case.pattern.value, scope) if isinstance(case.pattern, ast.MatchValue) else None
        )
        holds = truth(compared(subject, ast.Eq(), wanted or UNKNOWN))
        bodies += [case.body] * (holds is not False)
        if holds and not case.guard:
            return _branches(reader, bodies, scope)
    return _branches(reader, [*bodies, []], scope)


def _loop(reader: Reader, node: ast.For | ast.While, scope: Scope) -> None:
    earlier = len(reader.origins)
    if _go_round(reader, node, scope):
        return
    # One agent's result may go to another in the next round.
    results = islice(reversed(reader.origins.items()), len(reader.origins) - earlier)
    if not reader.loops and len({part for mark, (part, _) in results if mark.kind == "result"}) > 1:
        reader.loops += 1
        try:
            _go_round(reader, node, scope)
        finally:
            reader.loops -= 1


def _go_round(reader: Reader, node: ast.For | ast.While, scope: Scope) -> bool:
    """Whether several rounds were followed, each by itself."""
    if isinstance(node, ast.While):
        evaluate(reader, node.test, scope)
        _branches(reader, [node.body, node.orelse], scope)
        return False
    rounds = elements(evaluate(reader, node.iter, scope))
    is_unrolled = rounds and reader.loops < _DEEPEST_UNROLLED
    reader.loops += len(rounds) > 1
    try:
        for each in rounds if is_unrolled else [either(rounds)]:
            assign(reader, node.target, each, scope)
            follow(reader, node.body, scope)
    finally:
        reader.loops -= len(rounds) > 1
    follow(reader, node.orelse, scope)
    return bool(is_unrolled) and len(rounds) > 1


def _try(reader: Reader, node: ast.Try, scope: Scope) -> bool:
    bodies = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
    has_returned = _branches(reader, bodies, scope)
    return follow(reader, node.finalbody, scope) or has_returned


def _with(reader: Reader, node: ast.With, scope: Scope) -> bool:
    outer = reader.session
    for each in node.items:
        value = evaluate(reader, each.context_expr, scope)
        if isinstance(value, Part) and value.kind == "session":
            reader.session = value
        if each.optional_vars:
            assign(reader, each.optional_vars, value, scope)
    try:
        return follow(reader, node.body, scope)
    finally:
        reader.session = outer


def _assign(reader: Reader, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
    if node.value:
        value = evaluate(reader, node.value, scope)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(reader, target, value, scope)


def _update(reader: Reader, node: ast.AugAssign, scope: Scope) -> None:
    earlier, value = evaluate(reader, node.target, scope), operate(reader, node, scope)
    if isinstance(earlier, Items) and isinstance(value, Items):
        earlier.values, earlier.is_exact = value.values, False
        if earlier.on_growth:
            earlier.on_growth(value, Site(scope.file, node.lineno, node.col_offset))
    else:
        assign(reader, node.target, value, scope)


def _return(reader: Reader, node: ast.Return, scope: Scope) -> bool:
    reader.results.append(evaluate(reader, node.value, scope))
    return True


def _define(reader: Reader, node: ast.FunctionDef | ast.ClassDef, scope: Scope) -> None:
    own: Function | Class
    if isinstance(node, ast.ClassDef):
        own = Class(node, Scope(scope.file, scope, is_a_class=True), _evaluated(reader, node.bases, scope))
        follow(reader, node.body, own.scope)
    else:
        own = function_of(reader, node, scope)
    value: Value = own
    for written, decorator in reversed(
        list(zip(node.decorator_list, _evaluated(reader, node.decorator_list, scope), strict=True))
    ):
        made = reader.call(decorator, Call(Site(scope.file, written.lineno, written.col_offset), [value]))
        # Any other decorator is taken to leave what the function does as it is.
        if isinstance(made, Part):
            value = made
        elif isinstance(decorator, Opaque) and value is own:
            value = own = replace(own, decorators=(*own.decorators, decorator))
    scope.names[node.name] = value
    if not (scope.is_a_class and isinstance(own, Function)):
        reader.defined.setdefault(node, own)


def _evaluated(reader: Reader, nodes: list[ast.expr], scope: Scope) -> list[Value]:
    return [evaluate(reader, node, scope) for node in nodes]


def _import(reader: Reader, node: ast.Import, scope: Scope) -> None:
    for alias in node.names:
        name = alias.name if alias.asname else alias.name.partition(".")[0]
        scope.names[alias.asname or name] = reader.imported(name, 0, scope)


def _import_from(reader: Reader, node: ast.ImportFrom, scope: Scope) -> None:
    module = reader.imported(node.module or "", node.level, scope)
    for alias in node.names:
        if alias.name != "*":
            scope.names[alias.asname or alias.name] = reader.attribute(module, alias.name)
        elif isinstance(module, Scope):
            scope.names |= {name: value for name, value in module.names.items() if name[0] != "_"}
            scope.stars += module.stars
        elif isinstance(module, Opaque):
            scope.stars.append(module.path)


_BY_TYPE: dict[type, Callable[[Reader, Any, Scope], bool | None]] = {
    ast.If: _if,
    ast.Match: _match,
    ast.AugAssign: _update,
    ast.Return: _return,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
    **dict.fromkeys((ast.Global, ast.Nonlocal), lambda reader, node, scope: scope.outer.update(node.names)),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), _loop),
    **dict.fromkeys((ast.Try, ast.TryStar), _try),
    **dict.fromkeys((ast.With, ast.AsyncWith), _with),
    **dict.fromkeys((ast.Assign, ast.AnnAssign), _assign),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), _define),
}
