"""Runs Structured Text from blark's parse of it.

It is as strict as the standard: names ignore case and must be declared once, and BOOL, the
integers and LREAL never mix. They are Python's bool, int and float.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import blark
import numpy as np
from lark import Token, Tree

from shapline.engine.core.arrays import Array
from shapline.engine.exports.vectors import Vectors

_ZEROS = {"lreal": 0.0, "dint": 0, "int": 0, "bool": False}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "or": operator.or_,
    "and": operator.and_,
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_STANDARD: dict[tuple[Any, ...], Callable[..., Any]] = {
    ("abs", float): abs,
    ("atan", float): math.atan,
    ("sel", bool, float, float): lambda test, no, yes: yes if test else no,
    ("dint_to_lreal", int): float,
    ("lint_to_lreal", int): float,
    ("lreal_to_lint", float): round,
}

Scope = dict[str, Any]


class FunctionBlock:
    """An instance of the one in a source file."""

    def __init__(self, source: str) -> None:
        tree = blark.parse_source_code(source).tree
        self._functions = {_word(each): each for each in tree.find_data("function_declaration")}
        (self._block,) = tree.find_data("function_block_type_declaration")
        self.inputs, self.outputs = (
            [name for name, _ in self._declared(self._block, f"{kind}_declarations")]
            for kind in ("input", "output")
        )
        self.variables = self._scope(self._block)

    def __call__(self, *values: float | bool) -> list[Any]:
        for name, value in zip(self.inputs, values, strict=True):
            _assign(self.variables, name, value)
        self._run(_body(self._block), self.variables)
        return [self.variables[name] for name in self.outputs]

    def actions(self, vectors: Vectors) -> Array:
        """(m, o)"""
        rows = zip(vectors.states.tolist(), vectors.starts.tolist(), strict=True)
        given = [self(*state, *[starts] * ("reset" in self.inputs)) for state, starts in rows]
        return np.array(given, float)[:, : vectors.actions.shape[1]]

    def _declared(self, unit: Tree, section: str = "") -> Iterator[tuple[str, Any]]:
        for part in unit.children:
            if isinstance(part, Tree) and part.data.endswith(section or "_declarations"):
                for line in (x for x in part.iter_subtrees_topdown() if x.data == "var1_init_decl"):
                    zero = _ZEROS[_word(next(line.find_data("simple_specification")))]
                    given = next(line.find_data("expression"), None)
                    value = zero if given is None else self._value(given, {})
                    assert type(value) is type(zero)
                    yield _word(line), value

    def _scope(self, unit: Tree) -> Scope:
        declared = list(self._declared(unit))
        assert len(dict(declared)) == len(declared), "a name is declared twice"
        assert not any("__" in name or name.endswith("_") for name, _ in declared)
        return dict(declared)

    def _run(self, statements: Tree, scope: Scope) -> None:
        for statement in statements.children:
            parts = [part for part in statement.children if part is not None]
            if statement.data == "assignment_statement":
                _assign(scope, _word(parts[0]), self._value(parts[-1], scope))
                continue
            assert statement.data == "if_statement", statement.data
            for *test, body in (parts[:2], *(clause.children for clause in parts[2:])):
                holds = self._value(test[0], scope) if test else True
                assert type(holds) is bool
                if holds:
                    self._run(body, scope)
                    break

    def _value(self, node: Tree, scope: Scope) -> Any:
        parts = [part for part in node.children if part is not None]
        match node.data:
            case "variable_name":
                return scope[_word(node)]
            case "real_literal":
                return float(parts[-1])
            case "integer_literal":
                return int(_word(node))
            case "true" | "false":
                return node.data == "true"
            case "function_call":
                return self._call(_word(node), [self._value(x, scope) for x in parts[1:]])
            case "unary_expression" if parts[1:]:
                value, sign = self._value(parts[1], scope), _word(parts[0])
                assert (type(value) is bool) == (sign == "not")
                return {"not": operator.not_, "-": operator.neg}[sign](value)
        value = self._value(parts[0], scope)
        for sign, operand in zip(parts[1::2], parts[2::2], strict=True):
            other = self._value(operand, scope)
            assert type(other) is type(value), f"{value!r} {sign} {other!r}"
            value = _OPERATORS[_word(sign)](value, other)
        return value

    def _call(self, name: str, values: list[Any]) -> Any:
        if name not in self._functions:
            return _STANDARD[name, *map(type, values)](*values)
        scope = self._scope(self._functions[name])
        for parameter, value in zip(list(scope), values, strict=True):
            _assign(scope, parameter, value)
        scope[name] = 0.0
        self._run(_body(self._functions[name]), scope)
        return scope[name]


def _word(node: Tree | Token) -> str:
    """Its first token."""
    first = next(node.scan_values(lambda x: x is not None)) if isinstance(node, Tree) else node
    return first.lower()


def _body(unit: Tree) -> Tree:
    return next(x for x in unit.iter_subtrees_topdown() if x.data == "statement_list")


def _assign(scope: Scope, name: str, value: Any) -> None:
    assert type(value) is type(scope[name]), f"{name} := {value!r}"
    scope[name] = value
