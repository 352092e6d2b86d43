"""Works out what an expression may be."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from agentleak_toolkit.scan import containers
from agentleak_toolkit.scan.containers import elements, key_of, made_from
from agentleak_toolkit.scan.topology import Part
from agentleak_toolkit.scan.values import (
    HOLE,
    NONE,
    UNKNOWN,
    Call,
    Constant,
    Function,
    Items,
    Opaque,
    Scope,
    Site,
    Table,
    Value,
    among,
    constant,
    either,
    joined,
    marks_of,
    options,
    text,
    truth,
)

if TYPE_CHECKING:
    from agentleak_toolkit.scan.reader import Reader

_MOST_ROUNDS = 400


def evaluate(reader: Reader, node: ast.AST | None, scope: Scope) -> Value:
    reader.steps += 1
    return _BY_TYPE.get(type(node), _any_other)(reader, node, scope) if node else NONE


def assign(reader: Reader, target: ast.AST, value: Value, scope: Scope) -> None:
    if isinstance(target, ast.Name):
        reader.bind(target.id, value, scope)
    elif isinstance(target, ast.Tuple | ast.List):
        is_starred = any(isinstance(each, ast.Starred) for each in target.elts)
        for number, each in enumerate(target.elts):
            place = UNKNOWN if is_starred else Constant(number)
            part = either(containers.item(option, place) for option in options(value))
            assign(
                reader, getattr(each, "value", each) if isinstance(each, ast.Starred) else each, part, scope
            )
    elif isinstance(target, ast.Attribute | ast.Subscript):
        for owner in options(evaluate(reader, target.value, scope)):
            if isinstance(owner, Opaque):
                _absorb(target.value, owner, [value], scope)
                if getattr(target, "attr", "") == "tools":
                    reader.lose_tools(value, Site(scope.file, target.lineno, target.col_offset))
            elif isinstance(target, ast.Attribute):
                reader.set_attribute(owner, target.attr, value)
            elif isinstance(owner, Table):
                key = key_of(evaluate(reader, target.slice, scope))
                earlier = [owner.entries[key]] if truth(key) is None and key in owner.entries else []
                owner.entries[key] = either([*earlier, value])


def _absorb(node: ast.AST, owner: Opaque, values: list[Value], scope: Scope) -> None:
    """`message.set_content(body)` puts the body into the message."""
    is_a_local = isinstance(node, ast.Name) and node.id in scope.names and owner.call
    if is_a_local and isinstance(node, ast.Name) and (marks := marks_of(*values) - owner.marks):
        scope.names[node.id] = Opaque(owner.path, owner.marks | marks, owner.call)


def _any_other(reader: Reader, node: ast.AST, scope: Scope) -> Value:
    inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    return made_from(*(evaluate(reader, child, scope) for child in inner))


def _inner(reader: Reader, node: ast.Await | ast.Starred | ast.FormattedValue, scope: Scope) -> Value:
    return evaluate(reader, node.value, scope)


def _attribute(reader: Reader, node: ast.Attribute, scope: Scope) -> Value:
    return reader.attribute(evaluate(reader, node.value, scope), node.attr)


def _call(reader: Reader, node: ast.Call, scope: Scope) -> Value:
    owner = evaluate(reader, node.func.value, scope) if isinstance(node.func, ast.Attribute) else None
    call = Call(Site(scope.file, node.lineno, node.col_offset), _listed(reader, node.args, scope))
    for keyword in node.keywords:
        value = evaluate(reader, keyword.value, scope)
        for option in () if keyword.arg else options(value):
            entries = option.entries if isinstance(option, Table) else {UNKNOWN: option}
            call.keywords |= {text(key) or HOLE: each for key, each in entries.items()}
        call.keywords |= {keyword.arg: value} if keyword.arg else {}
    if owner is None or not isinstance(node.func, ast.Attribute):
        return reader.call(evaluate(reader, node.func, scope), call)
    if isinstance(owner, Opaque):
        _absorb(node.func.value, owner, call.values, scope)
    return reader.call(reader.attribute(owner, node.func.attr), call)


def _listed(reader: Reader, nodes: list[ast.expr], scope: Scope) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        value = evaluate(reader, node, scope)
        values += elements(value) if isinstance(node, ast.Starred) else [value]
    return values


def _items(reader: Reader, node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> Value:
    return Items(_listed(reader, node.elts, scope))


def _table(reader: Reader, node: ast.Dict, scope: Scope) -> Value:
    entries: dict[Value, Value] = {}
    for key, each in zip(node.keys, node.values, strict=True):
        value = evaluate(reader, each, scope)
        if key is None and isinstance(value, Table):
            entries |= value.entries
        else:
            entries[key_of(evaluate(reader, key, scope)) if key else UNKNOWN] = value
    return Table(entries)


def _rounds(reader: Reader, loops: list[ast.comprehension], scope: Scope) -> Iterator[None]:
    for each in elements(evaluate(reader, loops[0].iter, scope)):
        assign(reader, loops[0].target, each, scope)
        if all(truth(evaluate(reader, test, scope)) is not False for test in loops[0].ifs):
            yield from _rounds(reader, loops[1:], scope) if loops[1:] else (None,)


def _comprehension(reader: Reader, node: ast.ListComp | ast.DictComp, scope: Scope) -> Value:
    inner = Scope(scope.file, scope)
    rounds = zip(range(_MOST_ROUNDS), _rounds(reader, node.generators, inner), strict=False)
    if isinstance(node, ast.DictComp):
        entries: dict[Value, Value] = {}
        for _ in rounds:
            key, value = key_of(evaluate(reader, node.key, inner)), evaluate(reader, node.value, inner)
            entries[key] = either([entries[key], value]) if key in entries else value
        return Table(entries)
    values = [evaluate(reader, node.elt, inner) for _ in rounds]
    return Items(values, len(values) > 1 and not any(loop.ifs for loop in node.generators))


def _subscript(reader: Reader, node: ast.Subscript, scope: Scope) -> Value:
    owner, key = evaluate(reader, node.value, scope), evaluate(reader, node.slice, scope)
    if isinstance(node.slice, ast.Slice) and isinstance(owner, Items):
        bounds = [evaluate(reader, each, scope) for each in (node.slice.lower, node.slice.upper)]
        ends = [each.value for each in bounds if isinstance(each, Constant) and not text(each)]
        is_known = len(ends) == 2 and all(isinstance(end, int | None) for end in ends) and owner.is_exact
        return Items(owner.values[ends[0] : ends[1]] if is_known else list(owner.values), is_known)
    return either(containers.item(option, key) for option in options(owner))


def operate(reader: Reader, node: ast.BinOp | ast.AugAssign, scope: Scope) -> Value:
    sides = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
    left, right = (evaluate(reader, side, scope) for side in sides)
    if isinstance(node.op, ast.Add):
        return containers.added(left, right)
    if isinstance(node.op, ast.BitOr):
        if isinstance(left, Table) and isinstance(right, Table):
            return Table(left.entries | right.entries)
        return reader.pipe(Call(Site(scope.file, node.lineno, node.col_offset), [left, right]))
    if isinstance(node.op, ast.Mod) and text(left):
        return Constant(text(left).replace("%s", HOLE), marks_of(left, right))
    if isinstance(node.op, ast.Div) and text(right):
        return joined([left, Constant("/"), Constant(text(right))])
    return made_from(left, right)


def _choice(reader: Reader, node: ast.IfExp, scope: Scope) -> Value:
    holds = reader.holds(node.test, scope)
    branches = [node.body] * (holds is not False) + [node.orelse] * (holds is not True)
    return either([evaluate(reader, branch, scope) for branch in branches])


def _logic(reader: Reader, node: ast.BoolOp, scope: Scope) -> Value:
    values, decisive = [], isinstance(node.op, ast.Or)
    for each in node.values:
        value = evaluate(reader, each, scope)
        if truth(value) is not (not decisive) or each is node.values[-1]:
            values.append(value)
        if truth(value) is decisive:
            break
    return either(values)


def _unary(reader: Reader, node: ast.UnaryOp, scope: Scope) -> Value:
    value = evaluate(reader, node.operand, scope)
    if isinstance(node.op, ast.USub) and isinstance(value, Constant) and isinstance(value.value, int):
        return Constant(-value.value)
    return (
        Constant(not truth(value)) if isinstance(node.op, ast.Not) and truth(value) is not None else UNKNOWN
    )


def _comparison(reader: Reader, node: ast.Compare, scope: Scope) -> Value:
    left, *rights = (evaluate(reader, each, scope) for each in (node.left, *node.comparators))
    return containers.compared(left, node.ops[0], rights[0]) if len(rights) == 1 else UNKNOWN


def _walrus(reader: Reader, node: ast.NamedExpr, scope: Scope) -> Value:
    assign(reader, node.target, value := evaluate(reader, node.value, scope), scope)
    return value


def function_of(reader: Reader, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
    """`lambda state, agent=agent:` keeps the agent of its own round of a loop."""
    wanted, kept = node.args, Table({})
    for argument, default in zip(reversed(wanted.args), reversed(wanted.defaults), strict=False):
        if isinstance(default, ast.Name) and among(Part, value := reader.look_up(default.id, scope)):
            kept.entries[Constant(argument.arg)] = value
    return Function(node, scope, named=kept if kept.entries else None)


def _yield(reader: Reader, node: ast.Yield, scope: Scope) -> Value:
    reader.results.append(evaluate(reader, node.value, scope))
    return UNKNOWN


_BY_TYPE: dict[type, Callable[[Reader, Any, Scope], Value]] = {
    ast.Name: lambda reader, node, scope: reader.look_up(node.id, scope),
    ast.Constant: lambda reader, node, scope: constant(node.value),
    ast.JoinedStr: lambda reader, node, scope: joined(_listed(reader, node.values, scope)),
    ast.Lambda: function_of,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.Dict: _table,
    ast.Subscript: _subscript,
    ast.BinOp: operate,
    ast.IfExp: _choice,
    ast.BoolOp: _logic,
    ast.UnaryOp: _unary,
    ast.Compare: _comparison,
    ast.NamedExpr: _walrus,
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
    **dict.fromkeys((ast.Await, ast.Starred, ast.FormattedValue), _inner),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _items),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension),
}
