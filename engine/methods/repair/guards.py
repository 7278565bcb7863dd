"""Small changes that might keep a rule from breaking a requirement. Episodes judge them.

A guard is a test at the top of a tree, with an action of its own. It is aimed at the states that
came shortly before a violation.
"""

from collections.abc import Iterable
from dataclasses import replace
from math import floor, log10

import numpy as np

from ...core.arrays import Array, some_rows
from ...requirements.margins import Record
from ...requirements.model import Limit, Requirement
from ...rollouts.episodes import Episodes
from ...rules.formulas import (
    AllOf,
    Among,
    Call,
    Inequality,
    Not,
    Recall,
    Sum,
    Test,
    all_of,
    cells_in,
    columns_in,
    pieces,
)
from ...rules.memory import narrowed
from ...rules.model import Action, Branch, Formulas, Leaf, Rule, leaves, lines
from ...rules.rewriting import negated
from ...rules.timing import Timing
from ...tasks.outputs import Amount
from ..cart import category_tests
from ..numbers import Numbers
from ..plain.shapes import with_root
from ..sensitivity import unit_changes
from .penalty import Penalty, bounds_outputs

# How many steps before a violation a guard may act: it takes time to brake, or to heat a room.
_LEADS = (1, 1, 2, 3, 5, 8, 14, 25)
# A number moves by these shares of a bold change.
_NUDGES = (0.03, 0.08, 0.2, 0.5)
_TRIES = 6


class Guards:
    """For a rule and its recorded, penalised episodes. ``allowed`` (n,) may be read."""

    def __init__(
        self,
        rule: Rule,
        episodes: Episodes,
        penalty: Penalty,
        allowed: Array,
        random: np.random.Generator,
    ) -> None:
        self._rule, self._random, self._record = rule, random, Record.of(episodes)
        self._requirements, self._allowed = penalty.requirements, np.flatnonzero(allowed).tolist()
        self._breaches, self._steps = penalty.breaches(self._record)
        self._states = some_rows(self._record.states, 3000, random)

    def rules(self, count: int, most: int) -> list[Rule]:
        """Up to so many different ones, of ``most`` terms or fewer."""
        broken = (self._breaches >= 1).any(axis=0)
        found: dict[Rule, None] = {}
        for _ in range(_TRIES * count if broken.any() else 0):
            rule = self._guarded(int(self._random.choice(np.flatnonzero(broken))))
            if rule and rule.terms <= most:
                found[rule] = None
            if len(found) >= count:
                break
        return list(found)

    def _guarded(self, index: int) -> Rule | None:
        requirement, random = self._requirements[index], self._random
        if requirement.kind == "switches" and random.random() < 0.8:
            return self._holding(requirement)
        rows = self._before(index, 0 if bounds_outputs(requirement) else random.choice(_LEADS))
        tests = self._tests(requirement, self._record.states[rows])
        tree = int(random.integers(len(self._rule.trees)))
        root, leaf = (
            self._rule.trees[tree].root,
            any_leaf(self._rule, tree, requirement.limits, random),
        )
        if not tests or root == leaf:
            return None
        return with_root(self._rule, Branch(all_of(tests), leaf, root), tree)

    def _holding(self, requirement: Requirement) -> Rule | None:
        """A dead band: a choice stays as it was, until one of its tests is well past its edge."""
        assert requirement.measured
        rule, random = self._rule, self._random
        read = sorted(i - requirement.first_output for i in columns_in(requirement.measured))
        choices = [i for i in read if i >= 0 and not isinstance(rule.task.outputs[i], Amount)]
        if not choices:
            return None
        tree = rule.tree_of(output := int(random.choice(choices)))
        tests = (piece for line in lines(tree.root) for piece in pieces(line))
        edges = [test for test in tests if isinstance(test, Inequality) and not cells_in([test])]
        if not edges:
            return None
        form = edges[random.integers(len(edges))].form
        band = form.over(rule.columns(self._states)).std() * np.exp(random.uniform(-2, 1))
        sign, action = (
            random.choice([-1, 1]),
            int(random.integers(rule.task.outputs[output].n_scores)),
        )
        wider = replace(
            form, constant=near(form.constant + sign * band, band / 4), fixed=frozenset()
        )
        before = Recall.of_output(output, Timing.of(rule).initial_of(rule.task, output))
        test = all_of([Among(before, (action,)), Inequality(wider, ">" if sign > 0 else "<")])
        return with_root(rule, Branch(test, Action(action), tree.root), rule.trees.index(tree))

    def _before(self, index: int, lead: int) -> Array:
        """The row so many steps before each violation, or some row of its episode."""
        record, broken = self._record, self._breaches[:, index] >= 1
        steps, starts = self._steps[broken, index], record.starts[broken]
        anywhere = (self._random.random(len(steps)) * (record.lengths[broken] - 1)).astype(int)
        return starts + np.where(steps < 0, anywhere, np.maximum(steps - lead, 0))

    def _tests(self, requirement: Requirement, risky: Array) -> list[Test]:
        """What holds in most ``risky`` states: the requirement's own words where they serve."""
        random, tests = self._random, []
        danger = negated(requirement.test) if not requirement.is_figure else None
        own = [t for t in pieces(danger) if isinstance(t, Inequality)] if danger else []
        own = list(filter(self._can_read, own))
        if bounds_outputs(requirement):
            parts = danger.tests if isinstance(danger, AllOf) else ()
            tests = list(filter(self._can_read, [*parts, *filter(None, [requirement.gate])]))
            if tests and random.random() < 0.7:
                return tests
        elif own and random.random() < 0.75:
            test = own[random.integers(len(own))]
            form = self._foreseen(test.form) if random.random() < 0.3 else test.form
            tests.append(self._covering(form, ">" in test.relation, risky))
            if requirement.gate and self._can_read(requirement.gate) and random.random() < 0.25:
                return [requirement.gate, *tests]
        while len(tests) < 2 and (not tests or random.random() < 0.4):
            if not (narrower := self._narrowing(tests, risky)):
                break
            tests.append(narrower)
        return tests

    def _can_read(self, test: Test) -> bool:
        return can_read(test, self._allowed)

    def _foreseen(self, form: Sum) -> Sum:
        """With the feature that best tells where it is going, as a speed does for a position."""
        record, lead = self._record, int(self._random.choice(_LEADS))
        features = record.states.shape[1]
        rows = np.flatnonzero(record.steps + lead < np.repeat(record.lengths, record.lengths))
        numbers = [i for i in self._allowed if not self._rule.task.features[i].is_category]
        match form.parts:
            case ((Call("abs", (inner,)), weight),):
                return Sum(((Call("abs", (self._foreseen(inner),)), weight),), form.constant)
        others = [i for i in numbers if i not in columns_in(form)]
        if len(rows) < 2 * features or not others:
            return form
        values, centred = form.over(record.states), record.states[rows][:, others]
        centred = centred - centred.mean(axis=0)
        sizes = np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
        along = (values[rows + lead] - values[rows]) @ centred / sizes
        best = int(np.abs(along).argmax())
        weight = along[best] / sizes[best]
        return Sum.of([*form.written, (others[best], near(weight, abs(weight) / 4))], form.constant)

    def _covering(self, form: Sum, above: bool, risky: Array) -> Test:
        """A bound on the sum that takes in most of these states, and a little more."""
        form, sign, random = replace(form, constant=0.0), 1 if above else -1, self._random
        room = form.over(self._states).std() * np.exp(random.uniform(-4, -1))
        edge = np.quantile(sign * form.over(risky), random.choice([0, 0, 0.1, 0.3])) - room
        bound = replace(form, constant=0.0 - sign * near(float(edge), 0.9 * room))
        return Inequality(bound, ">" if above else "<")

    def _narrowing(self, tests: list[Test], risky: Array) -> Test | None:
        """One of the tests on one feature that keep most risky states, and fewest others."""
        others = self._states[all_of(tests).over(self._states)] if tests else self._states
        options: list[Test] = []
        for i in self._random.permutation(self._allowed)[:24].tolist():
            if (feature := self._rule.task.features[i]).is_category:
                options += (t for test in category_tests(feature, i) for t in (test, Not(test)))
            else:
                options += (self._covering(Sum.column(i), side, risky) for side in (True, False))
        if not (len(others) and options):
            return None
        gains = np.array([test.over(risky).mean() - test.over(others).mean() for test in options])
        best = int(np.argmax(gains + 0.1 * self._random.random(len(gains))))
        return options[best] if gains[best] > 0 else None


def can_read(test: Test, allowed: Iterable[int]) -> bool:
    """Whether a requirement's test is one that a rule without memory may have."""
    return columns_in(test) <= set(allowed) and not cells_in([test])


def any_leaf(rule: Rule, tree: int, limits: Iterable[Limit], random: np.random.Generator) -> Leaf:
    """Any action. An amount is at one end, half way there, at rest, or at one of its limits."""
    outputs = [rule.task.outputs[i] for i in rule.trees[tree].outputs]
    if not isinstance(outputs[0], Amount):
        return Action(int(random.integers(outputs[0].n_scores)))
    usual = list(leaves(rule.trees[tree].root))[-1]
    assert isinstance(usual, Formulas)
    forms, which = list(usual.outputs), int(random.integers(len(outputs)))
    levels = outputs[which].from_uniform(np.linspace(0, 1, 5)[:, None]).tolist()
    levels += (limit.value for limit in limits if limit.name == outputs[which].name)
    forms[which] = Sum((), float(f"{levels[random.integers(len(levels))]:.6g}"))
    return Formulas(tuple(forms))


def nudged(rule: Rule, states: Array, random: np.random.Generator, count: int) -> list[Rule]:
    """Up to so many, each with one free number moved to another round one.

    ``states`` are those of the wide rule.
    """
    numbers = Numbers(rule.wide.rule)
    changes = unit_changes(numbers, states) if numbers.free.any() else np.zeros((0, 0))
    moves = [sign * size * change for change in changes for size in _NUDGES for sign in (-1, 1)]
    rules: dict[Rule, None] = {}
    for place in random.permutation(len(moves))[:count].tolist():
        move = np.where(abs(moves[place]) > 1e-3 * abs(numbers.start), moves[place], 0)
        point = list(map(near, (numbers.start + move).tolist(), (0.4 * abs(move)).tolist()))
        rules[narrowed(numbers.at(np.array(point)), rule.task, rule.cells)] = None
    return list(rules)


def near(number: float, slack: float) -> float:
    """The roundest number within ``slack`` of this one."""
    if not (number and slack > 0):
        return float(number)
    places = range(-floor(log10(abs(number))), 1 - floor(log10(slack)) + 1)
    rounder = (round(float(number), place) for place in places)
    return next((each for each in rounder if abs(each - number) <= slack), float(f"{number:.0e}"))
