"""Random edits of a rule, for return to judge. The agent has no say in them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import AllOf, AnyOf, Call, Inequality, Not, Part, Sum, Test, all_of, any_of
from ...rules.model import Action, Branch, Formulas, Node, Rule
from ...rules.rewriting import negated, scaled, sums_of, with_sum
from ...tasks.outputs import Choice
from ..cart import category_tests
from ..numbers import Numbers
from ..plain.pruning import without_a_part
from ..plain.shapes import tidied, with_root, with_target
from ..sensitivity import unit_changes
from ..trees import Place, replaced, walk

# How often each kind of edit is drawn.
_ODDS = (0.22, 0.15, 0.22, 0.23, 0.04, 0.06, 0.08)


class Mutator:
    """Each edit is meant to change what the rule does in one state, the anchor."""

    def __init__(self, rule: Rule, states: Array, allowed: Array, random: np.random.Generator):
        self._rule, self._states, self._random = rule, states, random
        self._rows, task = rule.columns(states), rule.task
        features = np.flatnonzero(allowed).tolist()
        self._tests = [test for i in features for test in category_tests(task.features[i], i)]
        self._numbers = [i for i in features if not task.features[i].is_category]
        self._columns = [*self._numbers, *range(len(task.features), self._rows.shape[1])]

    def edit(self, anchor: Array) -> Rule:
        growth = (self._branch, self._condition, self._term)
        kinds = (*growth, self._number, self._cut, self._target, self._priority)
        row = self._rule.columns(anchor[None])[0]
        return tidied(kinds[self._random.choice(len(kinds), p=_ODDS)](row), self._states)

    def _branch(self, anchor: Array) -> Rule:
        """An exception for states like the anchor."""
        tree, path = self._path(anchor)
        place, node, reaching = path[
            -1 if self._random.random() < 0.6 else self._random.integers(len(path))
        ]
        leaf, test = self._other_leaf(tree, path[-1][1]), self._marking(anchor, reaching)
        if isinstance(node, Branch) and test and self._random.random() < 0.5:
            inside = reaching[test.over(self._rows[reaching])]
            test = all_of(filter(None, [test, self._marking(anchor, inside)]))
        return self._with(tree, place, Branch(test, leaf, node) if test else leaf)

    def _condition(self, anchor: Array) -> Rule:
        """A test on the anchor's way sends states like it the other way."""
        tree, path = self._path(anchor)
        place, node, reaching = path[self._random.integers(max(len(path) - 1, 1))]
        if not isinstance(node, Branch):
            return self._rule
        holds = node.test.at(anchor.tolist())
        test = self._marking(anchor, reaching[node.test.over(self._rows[reaching]) == holds])
        if test is None or isinstance(node.test, AnyOf if holds else AllOf):
            return self._rule
        both = all_of([node.test, negated(test)]) if holds else any_of([node.test, test])
        return self._with(tree, place, replace(node, test=both))

    def _term(self, anchor: Array) -> Rule:
        """One more term in a sum, centred where the sum is near zero."""
        random = self._random
        sums = sums_of(self._rule)
        first = len(sums) - len(sums_of(replace(self._rule, quantities=())))
        places = [
            i for i, (f, role) in enumerate(sums) if role != "argument" and (f.parts or i >= first)
        ]
        if not (places and self._numbers):
            return self._rule
        form, _ = sums[place := places[random.integers(len(places))]]
        part = self._part(self._columns if place >= first else self._numbers, curved=0.3)
        values, own = Sum(((part, 1.0),)).over(self._rows), form.over(self._rows)
        size = (own.std() or abs(form.constant) or 1.0) / (values.std() or 1.0)
        weight = random.choice([-1, 1]) * size * np.exp(random.uniform(-2.5, 0.3))
        near = values[np.argsort(np.abs(own))[: 1 + len(own) // 10]].mean()
        constant = form.constant - weight * near * bool(
            form.constant or abs(near) > 2 * values.std()
        )
        return with_sum(self._rule, place, Sum.of([*form.written, (part, weight)], constant))

    def _number(self, anchor: Array) -> Rule:
        numbers, changes = self._changes
        if not len(changes):
            return self._rule
        count, random = self._random.choice([1, 1, 2]), self._random
        sizes = random.choice([-1, 1], count) * np.exp(random.uniform(-2.5, 0.3, count))
        return numbers.at(
            numbers.start + sizes @ changes[random.integers(len(changes), size=count)]
        )

    def _cut(self, anchor: Array) -> Rule:
        shorter = list(without_a_part(self._rule, self._states)) or [self._rule]
        return shorter[self._random.integers(len(shorter))]

    def _target(self, anchor: Array) -> Rule:
        """A feature's thresholds are others in states like the anchor."""
        tests = [
            f
            for f, role in sums_of(self._rule)
            if role == "test" and f.parts and f.parts[0][0] in self._numbers
        ]
        test = self._marking(anchor, np.arange(len(self._rows)), self._numbers)
        if not (tests and test):
            return self._rule
        form = tests[self._random.integers(len(tests))]
        shift = self._random.normal() * Sum(((form.parts[0][0], 1.0),)).over(self._rows).std()
        return with_target(self._rule, form, test, shift, 0.0)

    def _priority(self, anchor: Array) -> Rule:
        """Two neighbours in a decision list change places."""
        tree, path = self._path(anchor)
        place, node, _ = path[self._random.integers(max(len(path) - 1, 1))]
        if not (isinstance(node, Branch) and isinstance(second := node.otherwise, Branch)):
            return self._rule
        first = replace(node, otherwise=second.otherwise)
        return self._with(tree, place, replace(second, otherwise=first))

    @cached_property
    def _changes(self) -> tuple[Numbers, Array]:
        numbers = Numbers(self._rule, thresholds=True)
        return numbers, unit_changes(numbers, self._states)

    def _path(self, anchor: Array) -> tuple[int, list[tuple[Place, Node, Array]]]:
        """A tree, and the nodes on the anchor's way through it, with the rows that reach them."""
        tree = int(self._random.integers(len(self._rule.trees)))
        visits = walk(self._rule.trees[tree].root, np.vstack([anchor, self._rows]))
        return tree, [(p, node, r[1:] - 1) for p, node, _, r in visits if len(r) and r[0] == 0]

    def _with(self, tree: int, place: Place, node: Node) -> Rule:
        return with_root(self._rule, replaced(self._rule.trees[tree].root, place, node), tree)

    def _part(self, columns: list[int], curved: float) -> Part:
        first, second = (Sum.column(int(i)) for i in self._random.choice(columns, 2))
        values, draw = first.over(self._rows), self._random.random()
        if draw < curved:
            return Call("square", (first,)) if first == second else Call("product", (first, second))
        is_signed = min((values > 0).mean(), (values < 0).mean()) > 0.05
        return Call("abs", (first,)) if is_signed and draw > 0.7 else first.parts[0][0]

    def _marking(self, anchor: Array, rows: Array, columns: list[int] | None = None) -> Test | None:
        """A test on one part that holds for the anchor, and for a minority of these rows."""
        random, seen, columns = self._random, self._rows[rows], columns or self._columns
        options: list[tuple[float, Test]] = []
        for _ in range(3 if len(rows) >= 10 else 0):
            if random.random() * (len(self._tests) ** 0.5 + len(columns)) < len(self._tests) ** 0.5:
                test = self._tests[random.integers(len(self._tests))]
                test = test if test.at(anchor.tolist()) else Not(test)
            elif columns:
                form = Sum(((self._part(columns, curved=0), 1.0),))
                values, own = form.over(seen), form.at(anchor.tolist())
                sign = 1.0 if (values >= own).mean() < (values <= own).mean() else -1.0
                share = min(
                    ((sign * values >= sign * own).mean() + 0.003) * np.exp(random.random()), 0.7
                )
                edge = np.quantile(sign * values, 1 - share, method="lower")
                lower = sign * values[sign * values < edge]
                # Halfway to the next lower value, so that a test on few values has room each side.
                edge = (edge + lower.max()) / 2 if len(lower) else edge
                test = Inequality(replace(scaled(form, sign), constant=-float(edge)))
            else:
                continue
            options.append((test.over(seen).mean() + 0.2 * random.random(), test))
        return min(options, key=lambda option: option[0])[1] if options else None

    def _other_leaf(self, tree: int, leaf: Node) -> Node:
        outputs, random = self._rule.trees[tree].outputs, self._random
        first = self._rule.task.outputs[outputs[0]]
        if isinstance(first, Choice):
            others = [action for action in range(first.n_scores) if leaf != Action(action)]
            return Action(int(random.choice(others or [0])))
        assert isinstance(leaf, Formulas)
        forms, which = list(leaf.outputs), random.integers(len(outputs))
        level = self._rule.task.outputs[outputs[which]].from_uniform(
            random.integers(3, size=(1, 1)) / 2
        )
        factor = random.choice([-1, -0.3, 0.3, 3]) * random.lognormal(0, 0.2)
        forms[which] = (
            scaled(forms[which], factor) if random.random() < 0.5 else Sum((), float(level[0]))
        )
        return Formulas(tuple(forms))
