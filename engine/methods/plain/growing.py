"""Giving a draft more to work with: a branch, a condition, a term, or a threshold that moves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ...core.arrays import Array
from ...rules.formulas import (
    AllOf,
    AnyOf,
    Call,
    Inequality,
    Part,
    Sum,
    Test,
    all_of,
    any_of,
    columns_in,
)
from ...rules.model import MOST_PLAIN_WIDTH, Action, Branch, Formulas, Node, Rule
from ...rules.rewriting import negated, scaled, sums_of, with_sum
from ..cart import category_tests
from ..imitation.training_set import TrainingSet
from ..numbers import FIXED
from ..smooth import SmoothRule, solve
from ..trees import Place, replaced, walk
from .quantities import slants
from .scanning import SHARPNESS, Find, scan
from .shapes import defined, root_of, with_root, with_target

_SCANNED_STATES = 1200
_FEWEST_STATES = 8
_PAIRED_FEATURES = 5
# Just off zero, which leaves a number free to move.
_NUDGE = 1e-9


@dataclass(frozen=True, eq=False)
class Materials:
    """What new parts are made of: features, best first, and ready definitions over them."""

    features: list[int]
    definitions: list[Sum]


class Grower:
    """Proposes larger drafts, none of them fitted yet, for one output."""

    def __init__(
        self, draft: Rule, training: TrainingSet, materials: Materials, random: np.random.Generator
    ) -> None:
        self._training, self._random, self._features = training, random, materials.features
        have = [quantity.root for quantity in draft.quantities]
        spare = [form for form in materials.definitions if Formulas((form,)) not in have]
        self._draft, self._own = defined(draft, spare)
        self._n = len(draft.task.features)
        self._rows = self._draft.columns(training.states)

    def proposals(self) -> list[Rule]:
        """A few of one kind, which is drawn at random."""
        kinds = (self.branches, self.conditions, self.terms, self.moving_thresholds)
        order = self._random.choice(4, 4, replace=False, p=(0.36, 0.17, 0.38, 0.09))
        found = (list(kinds[kind]()) for kind in order)
        return next((drafts for drafts in found if drafts), [])

    def branches(self) -> Iterator[Rule]:
        """A new leaf for some of the states that reach a node, which is drawn by its mistakes."""
        root = root_of(self._draft)
        if not (drawn := self._drawn(list(walk(root, self._rows)))):
            return
        place, node, reaching = drawn
        earned, leaves = self._credit(node), self._other_leaves(node, reaching)
        gains = np.array([self._credit(leaf) - earned for leaf in leaves])
        for draft, find in self._finds(reaching, gains):
            yield with_root(draft, replaced(root, place, Branch(find.test, leaves[find.row], node)))

    def conditions(self) -> Iterator[Rule]:
        """One more comparison in a test, which sends some states the other way."""
        root = root_of(self._draft)
        tests = [entry for entry in walk(root, self._rows) if isinstance(entry[1], Branch)]
        if not (drawn := self._drawn(tests)):
            return
        place, node, reaching = drawn
        assert isinstance(node, Branch)
        narrows = not isinstance(node.test, AnyOf) and self._random.random() < 0.5
        narrows = narrows or isinstance(node.test, AllOf)
        gains = (self._credit(node.then) - self._credit(node.otherwise)) * (-1 if narrows else 1)
        side = reaching[node.test.over(self._rows[reaching]) == narrows]
        for draft, find in self._finds(side, gains[None]):
            if isinstance(find.test, AllOf):
                continue
            test = (
                all_of([node.test, negated(find.test)])
                if narrows
                else any_of([node.test, find.test])
            )
            yield with_root(draft, replaced(root, place, replace(node, test=test)))

    def terms(self, count: int = 2) -> Iterator[Rule]:
        """The absent terms that the loss is most sensitive to (a score test)."""
        smooth = self._smooth
        (gradients, roots), (gradient, curvature) = smooth.jacobians, smooth.derivatives
        parts = [*self._parts, *self._curved_parts()]
        values = np.array([Sum(((part, 1.0),)).over(self._rows) for part in parts])
        values = np.vstack([values.reshape(-1, len(self._rows)), np.ones(len(self._rows))])
        repeated = np.tile(values, roots.shape[1] // values.shape[1])
        step, old, options = solve(curvature, gradient), roots[smooth.moving], []
        for place, entry, before in self._open_sums():
            new = repeated * roots[entry]
            cross = old @ new.T
            own = np.einsum("am,am->a", new, new)
            novelty = own - (cross * solve(curvature, cross)).sum(axis=0)
            gains = (values @ gradients[entry] - step @ cross) ** 2 / (
                novelty + 1e-4 * own + 1e-300
            )
            gains *= self._random.lognormal(0, 0.3, len(gains))
            form, role = smooth.numbers.sums[place]
            constant = form.constant or _NUDGE * (role != "definition")
            for part, gain, column in zip([*parts, None], gains, values, strict=True):
                more = [] if part is None else [(part, _NUDGE / (np.abs(column).max() + 1e-300))]
                if part not in dict(form.parts) and (more or not form.constant):
                    cost = Sum(tuple(more)).terms + 2 * _is_curved(part)
                    options.append(
                        (
                            gain / max(cost, 1),
                            place,
                            form,
                            more,
                            constant or _NUDGE * (not more),
                            before,
                            role,
                        )
                    )
        for _, place, form, more, constant, before, role in sorted(options, key=lambda o: -o[0]):
            longer = Sum.of([*form.written, *more], constant)
            columns = columns_in(longer)
            is_short = len(longer.parts) <= (3 if role == "test" else MOST_PLAIN_WIDTH)
            if is_short and len(columns) <= MOST_PLAIN_WIDTH and max(columns, default=0) < before:
                yield with_sum(self._draft, place, longer)
                if not (count := count - 1):
                    return

    def moving_thresholds(self) -> Iterator[Rule]:
        """A feature's thresholds become offsets from a target, which a test on another sets."""
        smooth = self._smooth
        pairs = zip(smooth.numbers.sums, smooth.numbers.slots, strict=True)
        uses = [
            (form, slots.constant.entry)
            for (form, role), slots in pairs
            if role in ("test", "formula") and form.parts and form.parts[0][0] in self._features
        ]
        if not uses:
            return
        first = uses[self._random.integers(len(uses))][0]
        feature = first.parts[0][0]
        assert isinstance(feature, int)
        shifts = [(form.parts[0][1], entry) for form, entry in uses if form.parts[0][0] == feature]
        pulls = sum(weight * smooth.jacobians[0][entry] for weight, entry in shifts)
        # Where the pull is up, the feature should count as smaller, and so its target is higher.
        others = [other for other in self._features if other != feature]
        finds = scan(self._rows, np.array([pulls, -pulls]), others, self._category_tests)
        for find in sorted(finds, key=lambda find: -find.merit)[:2]:
            shift = 0.2 * self._rows[:, feature].std() * (1 - 2 * find.row)
            yield with_target(self._draft, first, find.test, shift, -shift)

    @cached_property
    def _smooth(self) -> SmoothRule:
        return SmoothRule.of(self._draft, [self._training])

    @cached_property
    def _parts(self) -> list[Part]:
        """Each column that a sum may read, and the size of those that change sign."""
        columns = [*self._features, *range(self._n, self._rows.shape[1])]
        signed = (
            i
            for i in columns
            if (self._rows[:, i] > 0).mean() > 0.05 and (self._rows[:, i] < 0).mean() > 0.05
        )
        return [*columns, *(Call("abs", (Sum.column(i),)) for i in signed)]

    def _curved_parts(self) -> list[Part]:
        features = [i for i in self._features if not self._draft.task.features[i].is_flag]
        columns = [
            Sum.column(i) for i in (*features[:_PAIRED_FEATURES], *range(self._n, self._own))
        ]
        squares = [Call("square", (column,)) for column in columns]
        return [*squares, *(Call("product", pair) for pair in combinations(columns, 2))]

    @cached_property
    def _category_tests(self) -> list[Test]:
        features, allowed = self._draft.task.features, np.flatnonzero(self._training.allowed)
        return [test for i in allowed.tolist() for test in category_tests(features[i], i)]

    def _open_sums(self) -> Iterator[tuple[int, int, int]]:
        """Each sum that may grow: its place, its constant's entry, and the first column that it
        may not read. A difference, a target and an angle stay as they are."""
        numbers, n, quantities = self._smooth.numbers, self._n, self._draft.quantities
        first = len(numbers.sums) - len(sums_of(replace(self._draft, quantities=())))
        for place, ((_, role), slots) in enumerate(zip(numbers.sums, numbers.slots, strict=True)):
            if role == "definition":
                if any(slot.entry != FIXED for slot in slots.weights):
                    yield place, slots.constant.entry, n
            elif role != "argument" and place >= first:
                yield place, slots.constant.entry, n + len(quantities)

    def _credit(self, node: Node) -> Array:
        """What the node would earn in each state, by the state's weight."""
        return self._training.weights * self._training.credit(self._training.act(node, self._rows))

    def _drawn(
        self, nodes: list[tuple[Place, Node, slice, Array]]
    ) -> tuple[Place, Node, Array] | None:
        wrong = self._training.weights - self._credit(root_of(self._draft))
        odds = np.array([wrong[rows].sum() * (len(rows) >= _FEWEST_STATES) for *_, rows in nodes])
        if odds.sum() <= 1e-9:
            return None
        odds = np.maximum(odds, 0) ** 0.7
        place, node, _, reaching = nodes[self._random.choice(len(nodes), p=odds / odds.sum())]
        return place, node, reaching

    def _finds(self, rows: Array, gains: Array) -> Iterator[tuple[Rule, Find]]:
        """The best two tests on these rows, and one on a new quantity, each with its draft."""
        random = self._random
        rows = random.permutation(rows)[:_SCANNED_STATES]
        gains, seen = gains[:, rows], self._rows[rows]
        if len(rows) < _FEWEST_STATES:
            return
        # A bold test takes in some states that it should not, for a later one to take out.
        gains = np.where(gains > 0, gains * random.choice([1, 1, 2, 4]), gains)
        flags = [i for i in self._features if self._draft.task.features[i].is_flag]
        parts = [part for part in self._parts if part not in flags]
        finds = scan(seen, gains, parts, self._category_tests)
        finds.sort(key=lambda find: -find.merit * random.lognormal(0, 0.2))
        yield from ((self._draft, find) for find in finds[:2])
        hopes = np.maximum(gains, 0).sum(axis=1) ** 2
        if hopes.any() and random.random() < 0.6:
            row = int(random.choice(len(hopes), p=hopes / hopes.sum()))
            if forms := slants(seen, gains[row], self._features):
                form = forms[random.integers(len(forms))]
                form = scaled(form, max(1, 0.5 * SHARPNESS / (form.over(seen).std() or 1.0)))
                yield self._draft, Find(0, row, Inequality(form))

    def _other_leaves(self, node: Node, rows: Array) -> list[Node]:
        """Every action; or a few levels and formulas that suit the node's mistakes."""
        training, random = self._training, self._random
        if training.is_choice:
            return [Action(action) for action in range(len(training.targets))]
        wanted, wrong = training.targets[0], np.maximum(training.weights - self._credit(node), 0)
        odds = wrong[rows] + 1e-12
        anchors = random.choice(rows, 3, p=odds / odds.sum())
        forms = [Sum((), float(wanted[anchor])) for anchor in anchors]
        spreads = self._rows[:, self._features].std(axis=0) + 1e-12
        for anchor in anchors:
            offsets = (self._rows[rows] - self._rows[anchor])[:, self._features[:6]] / spreads[:6]
            near = np.exp(-(offsets**2).sum(axis=1) / random.choice([0.5, 2, 20]))
            forms.append(
                sparse_formula(
                    self._rows[rows],
                    wanted[rows],
                    odds * near,
                    self._parts,
                    int(random.integers(1, 4)),
                )
            )
        forms += [scaled(node.outputs[0], -1.0001)] if isinstance(node, Formulas) else []
        return [Formulas((form,)) for form in forms]


def sparse_formula(
    rows: Array, wanted: Array, weights: Array, parts: list[Part], count: int
) -> Sum:
    """Least squares on the ``count`` parts that forward selection picks, and a constant."""
    root = np.sqrt(weights / weights.sum())
    inputs = np.array([np.ones(len(rows)), *(Sum(((p, 1.0),)).over(rows) for p in parts)]) * root
    rest, target, kept = inputs.copy(), wanted * root, [0]
    for _ in range(min(count, len(parts))):
        rest -= np.outer(rest @ rest[kept[-1]], rest[kept[-1]]) / (rest[kept[-1]] ** 2).sum()
        sizes = (rest**2).sum(axis=1)
        gains = (rest @ target) ** 2 / (sizes + 1e-300) * (sizes > 1e-6 * (inputs**2).sum(axis=1))
        if not gains.any():
            break
        kept.append(int(gains.argmax()))
    constant, *fit = np.linalg.lstsq(inputs[kept].T, target)[0].tolist()
    return Sum.of(zip((parts[i - 1] for i in kept[1:]), fit, strict=True), constant)


def _is_curved(part: Part | None) -> bool:
    return isinstance(part, Call) and part.function != "abs"
