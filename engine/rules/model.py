"""A rule: some named quantities, and then a small tree for each output."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Array
from ..tasks.outputs import Amount
from ..tasks.policy import Memory, Policy
from ..tasks.task import Task
from .fail_safe import FailSafe, Valid, is_outside, outside
from .formulas import Among, Recall, Row, Sum, Test, all_of, any_of, cells_in, columns_in

if TYPE_CHECKING:
    from .memory import Wide

MOST_PLAIN_WIDTH = 4

# Up to this many states, plain Python is faster than numpy.
_SMALL_BATCH = 16


@dataclass(frozen=True)
class Action:
    """A leaf that takes one action of a choice, by its index from 0."""

    action: int


@dataclass(frozen=True)
class Highest:
    """A leaf that takes the action with the highest score.

    The first stands until a later score is strictly greater. Only `within_mask` gives ``flags``:
    a column for each score, which takes part only where that is 1.
    """

    actions: tuple[int, ...]
    scores: tuple[Sum, ...]
    flags: tuple[int, ...] = ()


@dataclass(frozen=True)
class Formulas:
    """A leaf with a formula for each amount that its tree decides, or the one for a quantity."""

    outputs: tuple[Sum, ...]


@dataclass(frozen=True)
class Branch:
    test: Test
    then: "Node"
    otherwise: "Node"


Leaf = Action | Highest | Formulas
Node = Branch | Leaf


def lines(node: Node) -> Iterator[Test | Sum]:
    """Every test, score and formula under a node, in printed order."""
    match node:
        case Branch(test, then, otherwise):
            yield test
            yield from lines(then)
            yield from lines(otherwise)
        case Highest(_, sums, flags):
            yield from sums
            yield from map(Among.raised, flags)
        case Formulas(sums):
            yield from sums


def leaves(node: Node) -> Iterator[Leaf]:
    """In printed order."""
    if isinstance(node, Branch):
        yield from leaves(node.then)
        yield from leaves(node.otherwise)
    else:
        yield node


def terms(node: Node) -> int:
    return sum(line.terms for line in lines(node))


def value_at(node: Node, row: Row) -> list[float]:
    """What a tree gives for one row, before any bounds: an action's index, or each formula."""
    while isinstance(node, Branch):
        node = node.then if node.test.at(row) else node.otherwise
    if isinstance(node, Action):
        return [node.action]
    if isinstance(node, Formulas):
        return [form.at(row) for form in node.outputs]
    scores = [form.at(row) for form in node.scores]
    if node.flags:
        allowed = (i for i, flag in enumerate(node.flags) if row[flag] == 1)
        return [node.actions[max(allowed, key=scores.__getitem__, default=0)]]
    return [node.actions[scores.index(max(scores))]]


def values_over(node: Node, rows: Array, width: int = 1) -> Array:
    """`value_at` for rows (m, columns), as (m, width)."""
    values = np.zeros((len(rows), width))
    with np.errstate(invalid="ignore", over="ignore"):
        _fill(node, rows, np.arange(len(rows)), values)
    return values


def leaf_numbers(node: Node, rows: Array) -> Array:
    """Which of the tree's `leaves` each row reaches, (m,)."""
    numbers = np.zeros(len(rows), int)
    if isinstance(node, Branch):
        with np.errstate(invalid="ignore", over="ignore"):
            holds = node.test.over(rows)
        numbers[holds] = leaf_numbers(node.then, rows[holds])
        skipped = sum(1 for _ in leaves(node.then))
        numbers[~holds] = skipped + leaf_numbers(node.otherwise, rows[~holds])
    return numbers


def _fill(node: Node, rows: Array, places: Array, values: Array) -> None:
    match node:
        case Branch(test, then, otherwise):
            holds = test.over(rows)
            _fill(then, rows[holds], places[holds], values)
            _fill(otherwise, rows[~holds], places[~holds], values)
        case Action(action):
            values[places] = action
        case Formulas(outputs):
            values[places] = np.column_stack([form.over(rows) for form in outputs])
        case Highest(choices, scores, flags) if flags:
            best, found = np.zeros(len(rows)), np.zeros(len(rows), bool)
            values[places] = choices[0]
            for action, form, flag in zip(choices, scores, flags, strict=True):
                score = form.over(rows)
                wins = (rows[:, flag] == 1) & (~found | (score > best))
                values[places[wins]], best[wins], found[wins] = action, score[wins], True
        case Highest(choices, scores):
            best = scores[0].over(rows)
            values[places] = choices[0]
            for action, form in zip(choices[1:], scores[1:], strict=True):
                score = form.over(rows)
                wins = score > best
                values[places[wins]], best[wins] = action, score[wins]


def within_mask(node: Node, flags: range, last_resort: bool = True) -> Node:
    """A choice's tree as it acts in a masked task, with tests of its actions' ``flags`` added.

    A branch with no allowed action is passed over, as if its test had failed. The leaves keep
    their order, and after them comes the ``last_resort``: the first allowed action.
    """
    if isinstance(node, Branch):
        return Branch(
            all_of([node.test, _offers_action(node.then, flags)]),
            within_mask(node.then, flags, last_resort=False),
            within_mask(node.otherwise, flags, last_resort),
        )
    if isinstance(node, Highest):
        node = Highest(node.actions, node.scores, tuple(flags[action] for action in node.actions))
    if not last_resort:
        return node
    first_allowed = Highest(tuple(range(len(flags))), tuple(map(Sum.column, flags)))
    return Branch(_offers_action(node, flags), node, first_allowed)


def _offers_action(node: Node, flags: range) -> Test:
    """Where a tree comes to an allowed action."""
    if isinstance(node, Branch):
        then = all_of([node.test, _offers_action(node.then, flags)])
        return any_of([then, _offers_action(node.otherwise, flags)])
    assert not isinstance(node, Formulas)
    actions = (node.action,) if isinstance(node, Action) else dict.fromkeys(node.actions)
    return any_of(Among.raised(flags[action]) for action in actions)


@dataclass(frozen=True)
class Quantity:
    """``let name``. Its leaves are `Formulas` of one sum, over the columns before its own."""

    name: str
    root: Node


@dataclass(frozen=True)
class Tree:
    """Decides one choice, or one or more amounts that share its tests. ``outputs`` rise."""

    outputs: tuple[int, ...]
    root: Node


@dataclass(frozen=True)
class Rule(Policy):
    """A readable policy. Each output is in exactly one tree, and an amount keeps to its bounds.

    The columns that its sums read are the task's features and then ``quantities``.
    ``environment`` is the name on its first comment line, if any. Where an input trips its
    ``fail_safe``, it gives the safe action and forgets what it remembered.
    """

    trees: tuple[Tree, ...]
    task: Task
    quantities: tuple[Quantity, ...] = ()
    environment: str = ""
    fail_safe: FailSafe | None = None

    def __post_init__(self) -> None:
        # One text has one rule: trees go by their first output, and bare formulas are one tree.
        trees: list[Tree] = []
        for tree in sorted(self.trees, key=lambda tree: tree.outputs[0]):
            last = trees[-1] if trees else None
            if last and isinstance(last.root, Formulas) and isinstance(tree.root, Formulas):
                outputs = (*last.outputs, *tree.outputs)
                forms = dict(zip(outputs, (*last.root.outputs, *tree.root.outputs), strict=True))
                joined = Formulas(tuple(forms[output] for output in sorted(forms)))
                trees[-1] = Tree(tuple(sorted(forms)), joined)
            else:
                trees.append(tree)
        object.__setattr__(self, "trees", tuple(trees))

    @classmethod
    def of(cls, root: Node, task: Task, environment: str = "") -> "Rule":
        """The rule of one tree, for a task with one choice or with only amounts."""
        return cls((Tree(tuple(range(len(task.outputs))), root),), task, (), environment)

    @property
    def column_names(self) -> tuple[str, ...]:
        return (*self.task.feature_names, *(quantity.name for quantity in self.quantities))

    @property
    def roots(self) -> tuple[Node, ...]:
        """Of the quantities and then of the trees, as they print."""
        return (*(q.root for q in self.quantities), *(tree.root for tree in self.trees))

    @property
    def shape(self) -> tuple[object, ...]:
        """Equal for rules that differ only in names and in their environment."""
        return self.trees, tuple(quantity.root for quantity in self.quantities), self.fail_safe

    @cached_property
    def terms(self) -> int:
        """Each use of a feature or a quantity, and each non-zero constant but for coefficients."""
        return sum(map(terms, self.roots))

    @property
    def width(self) -> int:
        """The most features and named quantities in any one line."""
        return max((self._width_of(x) for root in self.roots for x in lines(root)), default=0)

    def _width_of(self, line: Test | Sum) -> int:
        """A feature counts once with all that is remembered of it. An output counts like one."""
        task, columns = self.task, columns_in(line)
        if task.frames > 1:
            own, first = len(task.own_features), task.first_earlier
            earlier = range(first, first + own * (task.frames - 1))
            columns = {(i - first) % own if i in earlier else i for i in columns}
        return len(columns) + len({c.output for c in self.cells and cells_in([line])} - {None})

    @cached_property
    def cells(self) -> tuple[Recall, ...]:
        """What it remembers."""
        return cells_in(line for root in self.roots for line in lines(root))

    @property
    def period(self) -> float:
        """Seconds per step, for its rates and totals. 1 makes them per step."""
        return next((cell.period for cell in self.cells if cell.is_timed), 1.0)

    @cached_property
    def wide(self) -> "Wide":
        from .memory import widened

        return widened(self)

    @property
    def form(self) -> str:
        """Either "plain", which has narrow lines and no `Highest`, or "scores"."""
        scored = any(isinstance(leaf, Highest) for t in self.trees for leaf in leaves(t.root))
        return "scores" if scored or self.width > MOST_PLAIN_WIDTH else "plain"

    @property
    def features_used(self) -> tuple[int, ...]:
        used = {i for root in self.roots for line in lines(root) for i in columns_in(line)}
        return tuple(sorted(i for i in used if i < len(self.task.features)))

    def tree_of(self, output: int) -> Tree:
        return next(tree for tree in self.trees if output in tree.outputs)

    @cached_property
    def acting_trees(self) -> tuple[Tree, ...]:
        """What is run, proved and compiled: its trees, each `within_mask` if the task is masked."""
        if not self.task.masked:
            return self.trees
        return tuple(
            Tree(tree.outputs, within_mask(tree.root, self.task.mask_columns(tree.outputs[0])))
            for tree in self.trees
        )

    def acting_root(self, output: int) -> Node:
        return next(tree.root for tree in self.acting_trees if output in tree.outputs)

    @cached_property
    def watched(self) -> tuple[Valid, ...]:
        """The inputs that its fail-safe tests, each with its range."""
        return self.fail_safe.watched(self.task, self.features_used) if self.fail_safe else ()

    def trips(self, states: Array) -> Array:
        """Where the fail-safe acts, for states (m, n): (m,) boolean."""
        return outside(self.watched, states)

    def leaves_reached(self, output: int, rows: Array) -> Array:
        """`leaf_numbers` of an output's tree as it acts. If a mask leaves it nothing, the last.

        Where the fail-safe acts, it is -1.
        """
        last = sum(1 for _ in leaves(self.tree_of(output).root)) - 1
        reached = np.minimum(leaf_numbers(self.acting_root(output), rows), last)
        return np.where(self.trips(rows), -1, reached)

    def columns(self, states: Array) -> Array:
        """States (m, n), and then each quantity's value in them, as on a first step."""
        rows = np.asarray(states, dtype=float)
        for quantity in self.quantities:
            rows = np.hstack([rows, values_over(quantity.root, rows)])
        return rows

    def act(self, states: Array) -> Array:
        if 0 < len(states) <= _SMALL_BATCH:
            return np.array(
                [self.act_on(state) for state in np.asarray(states, float).tolist()], float
            )
        rows, actions = self.columns(states), np.empty((len(states), len(self.task.outputs)))
        for tree in self.acting_trees:
            actions[:, tree.outputs] = values_over(tree.root, rows, len(tree.outputs))
        for index, amount in self._amounts:
            actions[:, index] = amount.limited(actions[:, index])
        if self.fail_safe:
            actions[self.trips(rows)] = self.fail_safe.safe
        return actions

    def act_along(self, states: Array, lengths: Array, actions: Array | None = None) -> Array:
        if own := self._unstacked:
            return own.act_along(states[:, : self.task.first_earlier], lengths, actions)
        if actions is None and any(cell.output is not None for cell in self.cells):
            return self.wide.played(states, lengths)
        return self.wide.rule.act(self.wide.states(states, lengths, actions))

    def step(self, states: list[list[float]], memories: list[Memory]) -> list[list[float]]:
        if own := self._unstacked:
            return own.step([state[: self.task.first_earlier] for state in states], memories)
        if self.cells:
            return list(map(self.wide.step, states, memories))
        return [self.act_on(state) for state in states]

    def act_on(self, row: list[float]) -> list[float]:
        """`act` for one state, in plain Python."""
        for quantity in self.quantities:
            row = row + value_at(quantity.root, row)
        return self.decide(row)

    def decide(self, row: list[float]) -> list[float]:
        """The action for one row of `columns`."""
        if self.fail_safe and is_outside(self.watched, row):
            return list(self.fail_safe.safe)
        if len(self.trees) == 1:
            action = value_at(self.acting_trees[0].root, row)
        else:
            decided = [value for tree in self.acting_trees for value in value_at(tree.root, row)]
            action = [decided[place] for place in self._places]
        for index, amount in self._amounts:
            action[index] = amount.limit(action[index])
        return action

    @cached_property
    def _unstacked(self) -> "Rule | None":
        """A fail-safe must forget earlier frames too, so then the rule keeps them itself."""
        from .memory import unstacked

        return unstacked(self) if self.fail_safe and self.task.frames > 1 else None

    @cached_property
    def _amounts(self) -> list[tuple[int, Amount]]:
        return [(i, o) for i, o in enumerate(self.task.outputs) if isinstance(o, Amount)]

    @cached_property
    def _places(self) -> list[int]:
        """Where each output is among the trees' values."""
        return np.argsort([output for tree in self.trees for output in tree.outputs]).tolist()
