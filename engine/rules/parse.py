"""Text to a rule.

Every ``if`` has an ``else``, so the words alone fix the shape of a tree. Indentation, which
pasting often spoils, serves only to point at the right ``if`` when an ``else`` is missing.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from math import isclose
from typing import Any

from ..core.errors import ShaplineError
from ..core.limits import MAX_RULE_DEPTH, MAX_RULE_FORMULAS, over_limit
from ..tasks.outputs import Amount
from ..tasks.task import Task
from .comments import divisions, named_environment
from .declarations import declarations_in
from .declared_fail_safe import fail_safe_in
from .expressions import ExpressionReader
from .formulas import Sum
from .model import Action, Branch, Formulas, Highest, Leaf, Node, Quantity, Rule, Tree
from .names import Scope, Values, Vocabulary, action_spellings, spellings
from .places import LeafPlace, Places
from .text import format_number, format_rule
from .timing import Timing, initial_values
from .tokens import Cursor, RuleSyntaxError, Token, defined_names, starts_definition

__all__ = ["MAX_QUANTITIES", "RuleSyntaxError", "parse_rule"]

MAX_QUANTITIES = 256


def parse_rule(text: str, task: Task) -> Rule:
    """The rule in a text, over the features and outputs of a task."""
    return parse_with_places(text, task)[0]


def parse_with_places(text: str, task: Task) -> tuple[Rule, Places]:
    reader = _RuleReader(text, task)
    fail_safe = fail_safe_in(text, task)
    try:
        quantities, trees = reader.whole()
    except RuleSyntaxError as error:
        raise _with_division(error, text, task) from None
    rule = Rule(tuple(trees), task, tuple(quantities), named_environment(text), fail_safe)
    return rule, reader.places(rule)


def printed_places(rule: Rule) -> Places:
    """Those in the text of `format_rule`."""
    return parse_with_places(format_rule(rule), rule.task)[1]


def _with_division(error: RuleSyntaxError, text: str, task: Task) -> RuleSyntaxError:
    """A ``//`` takes away the rest of its line, which is missed only further on."""
    if not (found := list(divisions(text, Scope(task)))):
        return error
    nearest = next((each for each in reversed(found) if each.line <= error.line), found[0])
    reason = f"{error.reason} On line {nearest.line}, {nearest.reason}"
    return RuleSyntaxError(reason, error.line, error.column)


def _timing(text: str, task: Task) -> Timing:
    timing = Timing()
    for key, value, place in declarations_in(text, "period", "initial"):
        try:
            read: Any = initial_values(value, task) if key == "initial" else float(value)
        except ShaplineError as error:
            raise RuleSyntaxError(str(error), *place) from error
        timing = replace(timing, **{key: read})
    return timing


def _depth(tokens: list[Token]) -> int:
    """The most tests on the way to a leaf, from the keywords alone."""
    waiting: list[int] = []  # The depth of each test whose `else` is still to come.
    above = deepest = 0
    for token in tokens:
        if token.means("elif", "else") and waiting:
            above = waiting.pop()
        if token.means("if", "elif"):
            waiting.append(above := above + 1)
            deepest = max(deepest, above)
        elif not token.means("else", ":"):
            above = waiting[-1] if waiting else 0
    return deepest


class _RuleReader:
    def __init__(self, text: str, task: Task) -> None:
        self._cursor, self._task, self._scope = Cursor(text), task, Scope(task)
        defined = {name.text for name in defined_names(self._cursor.tokens)}
        self._expressions = ExpressionReader(
            self._cursor, self._scope, defined=defined, timing=_timing(text, task)
        )
        self._outputs = Vocabulary(task.output_names, "a", "output")
        self._names = spellings(task.output_names, "a")
        self._amounts = {i: o for i, o in enumerate(task.outputs) if isinstance(o, Amount)}
        self._decided: dict[int, Token] = {}
        self._formulas = 0
        self._first_over: Token | None = None  # The first formula that is over the limit.
        self._outdented: Token | None = None  # The first `if` whose `else` is to its left.
        self._leaves: list[LeafPlace] = []  # Of the quantity or tree that is being read.
        self._definitions: list[tuple[list[Token], list[LeafPlace]]] = []
        self._output_leaves: dict[int, list[LeafPlace]] = {}

    def whole(self) -> tuple[list[Quantity], list[Tree]]:
        cursor, first = self._cursor, self._cursor.peek()
        quantities: list[Quantity] = []
        trees = []
        if first.kind == "end":
            raise first.error("There is no rule here.")
        while cursor.peek().kind != "end":
            self._leaves = []
            if not self._at_definition():
                trees.append(self._tree())
                self._output_leaves |= dict.fromkeys(trees[-1].outputs, self._leaves)
            elif len(quantities) < MAX_QUANTITIES:
                quantities.append(self._quantity())
            else:
                excess = over_limit(len(defined_names(cursor.tokens)), "quantities", MAX_QUANTITIES)
                raise cursor.peek().error(f"The rule names {excess}.")
        self._expressions.recalls.check_count()
        if self._first_over:
            excess = over_limit(self._formulas, "tests and formulas", MAX_RULE_FORMULAS)
            raise self._first_over.error(f"The rule has {excess}.")
        for index, name in enumerate(self._names):
            if index not in self._decided:
                what = "formula" if index in self._amounts else "tree"
                place = next(iter(self._decided.values()), cursor.peek())
                raise place.error(f"The rule has no {what} for {name}. Each output needs one.")
        return quantities, trees

    def places(self, rule: Rule) -> Places:
        return Places.of(rule, self._definitions, self._output_leaves, self._expressions.mentions)

    def _at_definition(self) -> bool:
        let, name, sign = map(self._cursor.peek, range(3))
        return starts_definition(let, name, sign)

    def _quantity(self) -> Quantity:
        cursor = self._cursor
        _, name, _ = cursor.take(), cursor.take(), cursor.take()
        if not name.text:
            raise name.error("A quantity needs a name.")
        is_alias = name.kind == "word" and re.fullmatch(r"[sS]\d+", name.text)
        if self._scope.is_taken(name.text) or (is_alias and self._scope.matches(name.text)):
            part = self._scope.matches(name.text, name.kind == "quoted")[0]
            is_quantity = isinstance(part, int) and part >= len(self._task.features)
            owner = "an earlier quantity" if is_quantity else "a feature"
            raise name.error(f"{name.text[:40]!r} is the name of {owner}. Choose another.")

        names = [name]
        self._definitions.append((names, self._leaves))

        def leaf() -> Formulas:
            names.extend(self._skip_assignment(name.text))
            form = self._sum()
            cursor.accept(";")
            return Formulas((form,))

        root = self._node(leaf, 0)
        self._scope.define(name.text)
        return Quantity(name.text, root)

    def _tree(self) -> Tree:
        cursor, count = self._cursor, len(self._task.outputs)
        cursor.accept("return")
        start, sign = cursor.peek(), cursor.peek(1)
        if start.says("let") and not cursor.starts_line(1) and sign.kind in ("word", "keyword"):
            raise sign.error("Write: let name = … A keyword as a name goes in quotes.")
        has_one_choice = count == 1 and not self._amounts
        if start.is_name and sign.means("=") and not has_one_choice:
            output = self._claim(self._outputs.index(start), cursor.take())
            cursor.take()
            tree = Tree((output,), self._leaf(self._leaf_reader((output,)), start, None))
            cursor.accept(",")
            return tree
        if start.is_name and sign.means(":", ","):
            outputs = self._heading()
        elif len(self._decided) == count:
            raise start.unexpected("the end of the rule")
        elif self._decided or not (has_one_choice or len(self._amounts) == count):
            name = next(name for i, name in enumerate(self._names) if i not in self._decided)
            raise start.unexpected(f"a heading that names an output, such as '{name}:'")
        else:
            outputs = tuple(self._claim(output, start) for output in range(count))
            return Tree(outputs, self._node(self._leaf_reader(outputs, headed=False), 0))
        return Tree(outputs, self._node(self._leaf_reader(outputs), 0))

    def _heading(self) -> tuple[int, ...]:
        cursor, start = self._cursor, self._cursor.peek()
        outputs = [self._claim(self._outputs.index(start), cursor.take())]
        while cursor.accept(","):
            outputs.append(self._claim(self._outputs.index(cursor.peek()), cursor.take()))
        cursor.expect(":")
        if choices := [self._names[i] for i in outputs if outputs[1:] and i not in self._amounts]:
            raise start.error(f"{choices[0]} is a choice, so it needs a tree of its own.")
        return tuple(sorted(outputs))

    def _claim(self, output: int, token: Token) -> int:
        if earlier := self._decided.get(output):
            what = "formula" if output in self._amounts else "tree"
            raise token.error(
                f"{self._names[output]} already has a {what}, on line {earlier.line}."
            )
        self._decided[output] = token
        return output

    def _leaf_reader(self, outputs: tuple[int, ...], headed: bool = True) -> Callable[[], Leaf]:
        if outputs[0] in self._amounts:
            return lambda: self._formulas_leaf(outputs, headed)
        actions = Values.of_choice(self._task, outputs[0])
        return lambda: self._choice_leaf(outputs[0], actions)

    def _node(self, leaf: Callable[[], Leaf], depth: int, opening: Token | None = None) -> Node:
        if self._cursor.peek().means("if"):
            return self._branch(leaf, depth + 1)
        self._cursor.accept("return")
        return self._leaf(leaf, self._cursor.peek(), opening)

    def _leaf(self, read: Callable[[], Leaf], start: Token, opening: Token | None) -> Leaf:
        leaf = read()
        lines = tuple(range(start.line, self._cursor.peek(-1).line + 1))
        self._leaves.append(LeafPlace(lines, opening.line if opening else None))
        return leaf

    def _branch(self, leaf: Callable[[], Leaf], depth: int) -> Branch:
        cursor = self._cursor
        starts_line, opening = cursor.at_line_start, cursor.take()
        if depth > MAX_RULE_DEPTH:
            excess = over_limit(_depth(cursor.tokens), "tests deep", MAX_RULE_DEPTH)
            raise opening.error(f"The rule is {excess}.")
        self._count_formula()
        test = self._expressions.test()
        marked = [cursor.accept("then"), cursor.accept(":")]
        if not (any(marked) or cursor.at_line_start):
            raise cursor.peek().unexpected("':'")
        then = self._node(leaf, depth, opening)

        closing = cursor.peek()
        is_next_tree = closing.is_name and cursor.peek(1).means(":", "=") and cursor.at_line_start
        if closing.kind == "end" or is_next_tree or self._at_definition():
            raise (self._outdented or opening).error("This test has no 'else'. Each needs one.")
        if starts_line and cursor.at_line_start and closing.column < opening.column:
            self._outdented = self._outdented or opening
        if closing.means("elif"):
            return Branch(test, then, self._branch(leaf, depth + 1))
        if not cursor.accept("else"):
            raise closing.unexpected("'elif' or 'else'")
        cursor.accept(":")
        return Branch(test, then, self._node(leaf, depth, closing))

    def _skip_assignment(self, name: str) -> list[Token]:
        """A leaf may repeat the name in its heading, as in ``burner = low``."""
        token = self._cursor.peek()
        if token.is_name and token.text == name and self._cursor.peek(1).means("="):
            return [self._cursor.take(), self._cursor.take()][:1]
        return []

    def _choice_leaf(self, output: int, actions: Values) -> Leaf:
        cursor = self._cursor
        self._skip_assignment(self._task.outputs[output].name)
        if cursor.peek().is_name and cursor.peek(1).means("="):
            example = action_spellings(self._task, output)[0]
            raise cursor.peek().error(
                f"The actions here are discrete. Name one, such as {example}."
            )
        leaf = self._highest(actions) if cursor.accept("highest") else Action(actions.take(cursor))
        cursor.accept(";")
        return leaf

    def _highest(self, actions: Values) -> Highest:
        cursor = self._cursor
        cursor.accept("of")
        cursor.accept(":")
        choices: list[int] = []
        scores = []
        while not choices or self._at_score(actions):
            choices.append(actions.take(cursor))
            if not cursor.accept(":", "="):
                raise cursor.peek().unexpected("':' and a score")
            scores.append(self._sum())
            cursor.accept(",", ";")
        return Highest(tuple(choices), tuple(scores))

    def _at_score(self, actions: Values) -> bool:
        """Whether another score follows, and not the heading or the formula of an output."""
        cursor, name = self._cursor, self._cursor.peek()
        if not name.is_name or self._at_definition():
            return name.kind == "number"
        if len(self._task.outputs) == 1:
            return True
        is_action = bool(actions.matches(name.text, name.kind == "quoted"))
        if is_action != bool(self._outputs.matches(name.text, name.kind == "quoted")):
            return is_action
        is_heading = cursor.starts_line(2) or cursor.peek(2).kind == "keyword"
        return cursor.peek(1).means(":") and not is_heading

    def _formulas_leaf(self, outputs: tuple[int, ...], headed: bool) -> Formulas:
        cursor, start = self._cursor, self._cursor.peek()
        is_named = start.is_name and cursor.peek(1).means("=")
        if headed and len(outputs) == 1 and not is_named:
            form = self._formula(self._amounts[outputs[0]])
            cursor.accept(";")
            return Formulas((form,))
        if not start.is_name:
            raise start.unexpected(f"a formula, such as {self._names[outputs[0]]} = 0")
        forms: dict[int, Sum] = {}
        while cursor.peek().is_name and (len(forms) < len(outputs) or not headed):
            if forms and not cursor.peek(1).means("="):
                break
            token = cursor.take()
            index = self._outputs.index(token)
            if index in forms:
                raise token.error(f"{self._names[index]} already has a formula in this branch.")
            if index not in outputs:
                raise token.error(f"{self._names[index]} is not in the heading of this tree.")
            cursor.expect("=")
            forms[index] = self._formula(self._amounts[index])
            cursor.accept(",", ";")
        for index in outputs:
            if index not in forms:
                raise start.error(f"This branch has no formula for {self._names[index]}.")
        return Formulas(tuple(forms[index] for index in outputs))

    def _formula(self, output: Amount) -> Sum:
        cursor = self._cursor
        if not cursor.accept("clip"):
            return self._sum()
        cursor.expect("(")
        form = self._sum()
        for bound in (output.low, output.high) if cursor.peek().means(",") else ():
            comma = cursor.take()
            given = self._sum(listed=True) if comma.means(",") else None
            # A space's bounds are float32, and people type them rounded.
            if not given or given.parts or not isclose(given.constant, bound, rel_tol=1e-6):
                raise comma.error(
                    f"clip means the bounds of {output.name}, {format_number(output.low)} to "
                    f"{format_number(output.high)}, and takes no others."
                )
        cursor.expect(")")
        return form

    def _sum(self, listed: bool = False) -> Sum:
        self._count_formula()
        return self._expressions.sum(listed)

    def _count_formula(self) -> None:
        self._formulas += 1
        if self._formulas > MAX_RULE_FORMULAS:
            self._first_over = self._first_over or self._cursor.peek()
