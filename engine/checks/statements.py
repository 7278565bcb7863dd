"""What is claimed of a rule: given this test of the state, then this test of its outputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..rules.comments import refuse_division
from ..rules.expressions import ExpressionReader
from ..rules.formulas import (
    AllOf,
    Among,
    AnyOf,
    Inequality,
    Sum,
    Test,
    all_of,
    any_of,
    columns_in,
    pieces,
)
from ..rules.model import Rule
from ..rules.names import Scope
from ..rules.tokens import Cursor, RuleSyntaxError
from ..tasks.outputs import Choice
from .outcomes import OutcomeReader, OutcomeScope

_ROUNDING = 1e-14  # A share of the size of a sum's terms.


class StatementError(ShaplineError):
    """A statement that cannot be decided. ``part`` is "given" or "then"."""

    def __init__(self, part: str, reason: str, column: int | None = None) -> None:
        place = f", column {column}" if column else ""
        super().__init__(f"In '{part}'{place}: {reason}")
        self.part, self.reason, self.column = part, reason, column


@dataclass(frozen=True)
class Statement:
    """``given`` reads the rule's columns, and is None for every state. ``then`` reads those of
    `columns_of`."""

    rule: Rule
    given: Test | None
    then: Test

    def is_given(self, states: Array, nearly: bool = False) -> Array:
        """(m,). If ``nearly``, a bound that includes its end may be missed by rounding."""
        if self.given is None:
            return np.ones(len(states), bool)
        rows = self.rule.columns(states)
        return _nearly(self.given, rows) if nearly else self.given.over(rows)

    def is_broken(self, states: Array) -> Array:
        """Where the rule is run and ``then`` is false, (m,). An overflow shows nothing."""
        rows = columns_of(self.rule, states)
        actions = rows[:, -len(self.rule.task.outputs) :]
        return np.asarray(np.isfinite(actions).all(axis=1) & ~self.then.over(rows))


def columns_of(rule: Rule, states: Array) -> Array:
    """States (m, n), then the rule's quantities, and then its outputs."""
    return np.hstack([rule.columns(states), rule.act(states)])


def conjuncts(test: Test | None) -> tuple[Test, ...]:
    return () if test is None else test.tests if isinstance(test, AllOf) else (test,)


def parse_statement(given: str, then: str, rule: Rule) -> Statement:
    """An empty ``given`` means every state. A masked choice is taken to allow some action.

    It is about the wide rule, so it may name whatever the rule remembers.
    """
    rule = rule.wide.rule
    with _reading("given", given, rule) as cursor:
        reader = ExpressionReader(cursor, Scope.of(rule), equalities=True)
        condition = None if cursor.peek().kind == "end" else reader.test()
    with _reading("then", then, rule) as cursor:
        start = cursor.peek()
        claim = OutcomeReader(cursor, OutcomeScope.of(rule, outputs=True), equalities=True).test()
        if fault := cursor.peek().kind == "end" and _fault(claim, rule):
            raise start.error(fault)
    if rule.task.masked:
        flags = map(rule.task.mask_columns, range(len(rule.task.outputs)))
        condition = all_of([*conjuncts(condition), *(any_of(map(Among.raised, f)) for f in flags)])
    return Statement(rule, condition, claim)


@contextmanager
def _reading(part: str, text: str, rule: Rule) -> Iterator[Cursor]:
    try:
        cursor = Cursor(text)
        refuse_division(text, Scope.of(rule, outputs=True))
        yield cursor
        if cursor.peek().kind != "end":
            raise cursor.peek().unexpected("'and', 'or' or the end")
    except RuleSyntaxError as error:
        raise StatementError(part, error.reason, error.column) from error


def _fault(claim: Test, rule: Rule) -> str:
    task, scope = rule.task, Scope.of(rule, outputs=True)
    first = len(rule.column_names)
    if max(columns_in(claim), default=-1) < len(task.features):
        name = scope.spellings[first]
        if not isinstance(task.outputs[0], Choice):
            return f"Bound an output, as in {name} <= 0."
        action = scope.value_spelling(first, 0)
        if len(task.outputs) > 1:
            return f"Say what an output does, as in {name} == {action}."
        return f"The actions here are discrete. Write {action}, or not {action}."
    summed = {part for each in pieces(claim) if isinstance(each, Sum) for part, _ in each.parts}
    for column, number in enumerate(task.first_actions, first):
        if number and column in summed:  # Its column counts from 0, and its environment does not.
            return f"{scope.spellings[column]} is a choice. Compare it with ==, != or in."
    return ""


def _nearly(test: Test, rows: Array) -> Array:
    match test:
        case AllOf(tests) | AnyOf(tests):
            join = np.logical_and if isinstance(test, AllOf) else np.logical_or
            return np.asarray(join.reduce([_nearly(each, rows) for each in tests]))
        case Inequality(form, ">=" | "<="):
            size = sum(abs(Sum((term,)).over(rows)) for term in form.parts) + abs(form.constant)
            return np.asarray(test.over(rows) | (abs(form.over(rows)) <= _ROUNDING * size))
    return test.over(rows)
