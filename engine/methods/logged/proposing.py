"""What a log's controller may remember, proposed from the data.

A controller's own actions show in how its plant moves, so a rate can tell what the last action was
without being a cause of the next. What is remembered of the inputs must therefore tell more than
the last action does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...agents.flexible import FlexibleModel
from ...agents.log_agent import LogAgent
from ...core.arrays import Array
from ...logs.holding_out import FIT, VALIDATION, evenly
from ...logs.log import Log
from ...rules.formulas import Call, Indicator, Inequality, Recall, Relation, Sum, all_of
from ...rules.model import Formulas, Rule, Tree
from ...scores.held_out import usual_value
from ...tasks.outputs import Amount
from ..cart import category_tests
from .derived import Derived, column, comparable
from .judging import past_warm_up
from .subsets import Column, Subsets, cost

_ROWS = 4000
_MOST_FEATURES = 12
# Where the fit of a factor starts. Each is about a third of the last.
_FACTORS = (0.5, 0.2, 0.07, 0.02, 0.005)
# Memory pays if it leaves at most this share of a flexible model's loss.
_PAYS = 0.7
_SHORTLIST = 4
_STRETCHES = 12
# Losses this small count as none: a share of the variance, and a log loss.
_NO_ERROR, _NO_DOUBT = 1e-5, 0.02


@dataclass(frozen=True)
class Proposal:
    """Columns for a search, and for each amount the weighted sum of them that fits it best."""

    derived: Derived
    sums: dict[int, tuple[tuple[Column, float], ...]]

    @property
    def rule(self) -> Rule | None:
        """Those sums as a wide rule, if there is one for every output."""
        task, parts = self.derived.task, self.derived.parts
        if len(self.sums) < len(task.outputs):
            return None

        def form(pairs: tuple[tuple[Column, float], ...]) -> Sum:
            *weighted, (_, constant) = pairs
            places = (
                len(task.features) + parts.index(c) if c in parts else _only_part(c)
                for c, _ in weighted
            )
            return Sum.of(zip(places, (w for _, w in weighted), strict=True), constant)

        trees = (Tree((output,), Formulas((form(pairs),))) for output, pairs in self.sums.items())
        return Rule(tuple(trees), self.derived.wide)


def proposals(agent: LogAgent, allowed: Array) -> list[Proposal]:
    """One in which no output is remembered, and then any in which some are, that may pay."""
    found = [_Screen(agent, allowed, output).best() for output in range(len(agent.task.outputs))]
    results = []
    for number in range(max(map(len, found))):
        options = [each[min(number, len(each) - 1)] for each in found]
        derived = Derived.of(agent.task, [c for columns, _ in options for c in columns])
        results.append(Proposal(derived, {i: sums for i, (_, sums) in enumerate(options) if sums}))
    return results


def around_switches(log: Log, rows: Array, most: int, outputs: Sequence[int]) -> Array:
    """At most so many of the rows, of which a quarter are where a choice changes, and as many come
    just before. Sampled fast, a controller that switches shows its thresholds in few rows."""
    chosen = log.actions[:, list(outputs)]
    switches = rows[(chosen[rows] != chosen[rows - 1]).any(axis=1) & np.isin(rows - 1, rows)]
    if not 0 < 4 * len(switches) < len(rows):
        return evenly(rows, most)
    usual = evenly(rows, most // 2)
    switches = np.resize(evenly(switches, len(usual) // 2), len(usual) // 2)
    return np.concatenate([usual, switches, switches - 1])


Option = tuple[list[Column], tuple[tuple[Column, float], ...]]


class _Screen:
    """The search for one output."""

    def __init__(self, agent: LogAgent, allowed: Array, output: int) -> None:
        log = self._log = agent.log
        self._output, self._kind = output, log.task.outputs[output]
        values = log.actions[:, output]
        self._last = Recall.of_output(output, _initial(log, output))
        parts = [past_warm_up(log, agent.rows(role)) for role in (FIT, VALIDATION)]
        if isinstance(self._kind, Amount):
            fit, other = (_in_pairs(rows) for rows in parts)
        else:
            fit, other = (around_switches(log, rows, _ROWS, [output]) for rows in parts)
        rows, self._split = np.concatenate([fit, other]), len(fit)
        self._wanted, self._states = values[rows], log.states[rows][:, allowed]
        self._values = cache(partial(column, log=log, rows=rows))
        self._rows, self._allowed = rows, np.flatnonzero(allowed).tolist()
        features = self._leading()
        self._signals = [Sum.column(i) for i in features if np.ptp(log.states[fit, i])]
        self._signals += comparable(log, fit, features)
        self._loss = cache(self._flexible_loss)

    def best(self) -> list[Option]:
        """Without the output's own last value, and then with it if that may pay."""
        if not self._signals or not np.ptp(self._wanted[: self._split]):
            return [([], ())]
        return self._for_amount() if isinstance(self._kind, Amount) else self._for_choice()

    def _for_amount(self) -> list[Option]:
        assert isinstance(self._kind, Amount)
        wanted = self._wanted[: self._split]
        # At a bound, the log does not say what the formula gave.
        is_free = (wanted > self._kind.low) & (wanted < self._kind.high)
        rows = np.flatnonzero(is_free | (is_free.sum() < 30))
        followed = np.flatnonzero(np.diff(self._rows[rows]) == 1)
        bends = list(self._bends())

        def fitted(pool: Sequence[Column], forced: list[Column]) -> tuple[Option, bool]:
            # With the last output known, nothing else needs to be carried along.
            starts = np.zeros(1, int) if forced else self._stretches(self._rows[rows])
            subsets = Subsets(
                [*pool, *bends], lambda c: self._values(c)[rows], wanted[rows], starts, forced
            )
            found = subsets.best(followed)
            chosen = [c for c in found if c not in bends]
            weights = tuple(zip([*chosen, Sum()], subsets.weights(chosen), strict=True))
            return (chosen, weights), subsets.is_complete and chosen == found

        pool: list[Column] = [*self._signals, *self._cells()]
        first, is_complete = fitted(pool, [])
        held = [] if is_free.all() else self._held_at_limits(first[0], rows)
        if is_complete and not held and not any(map(_shows_motion, first[0])):
            return [first]
        second = fitted([*self._signals, *filter(_shows_motion, pool)], [self._last])[0]
        own, with_last = (self._loss(*_derived(columns)) for columns, _ in (first, second))
        bare, only_last = self._loss(), self._loss(self._last)
        tells_more = min(own, with_last) < max(_PAYS * only_last, 10 * _NO_ERROR)
        if not (own < _PAYS * bare and tells_more):
            first, is_complete = fitted(self._signals, [])
        if not tells_more:
            second = fitted(self._signals, [self._last])[0]
        is_sticky = with_last < _PAYS * min(own, bare) and (bool(held) or not is_complete)
        return [first, *[second] * is_sticky, *held]

    def _stretches(self, rows: Array) -> Array:
        """Where among these rows a running sum may jump: at each run and after each saturation,
        unless those are very many, and at a few places between."""
        assert isinstance(self._kind, Amount)
        values, count = self._log.actions[:, self._output], len(rows)
        saturated = np.cumsum((values <= self._kind.low) | (values >= self._kind.high))[rows]
        marks = np.arange(count) * min(_STRETCHES, 1 + count // 100) // count
        for more in (np.searchsorted(self._log.starts, rows, "right"), saturated):
            marks = marks + more * (len(np.unique(more)) <= count // 20)
        return np.flatnonzero(np.diff(marks, prepend=-1))

    def _held_at_limits(self, chosen: list[Column], rows: Array) -> list[Option]:
        """The same, with totals that leave out the steps at which the output was saturated
        (anti-windup). A rule knows that only a step later."""
        assert isinstance(self._kind, Amount)
        limits: list[tuple[float, Relation]] = [(self._kind.low, ">"), (self._kind.high, "<")]
        tests = (Inequality(Sum.of([(self._last, 1)], -x), r) for x, r in limits if np.isfinite(x))
        gate = Sum.of([(Indicator(all_of(tests)), 1)])

        def held(c: Column) -> Column:
            if not (isinstance(c, Recall) and c.function == "total"):
                return c
            before = Sum.of([(Recall.previous(c.argument), 1)])
            return Recall.total(Call("product", (before, gate)), c.period)

        if (columns := list(map(held, chosen))) == chosen:
            return []
        fit = Subsets(
            columns, lambda c: self._values(c)[rows], self._wanted[rows], np.zeros(1, int)
        )
        return [(columns, tuple(zip([*columns, Sum()], fit.weights(columns), strict=True)))]

    def _for_choice(self) -> list[Option]:
        kept: list[Column] = []
        last, pool = self._last, self._by_use([*self._signals, *self._cells()], [self._last])
        for cell in [c for c in pool if isinstance(c, Recall)][:_SHORTLIST]:
            cell = self._with_best_factor(cell, kept)
            if self._loss(last, *kept, cell) < _PAYS * self._loss(last, *kept):
                kept.append(cell)
        for early in kept[:-1]:
            others = [c for c in kept if c != early]
            if self._loss(last, *kept) > _PAYS * self._loss(last, *others):
                kept = others
        # A filter that only quiets a sensor pays a little, and then hides hysteresis.
        if (
            self._loss(last, *kept) > _PAYS**2 * self._loss(last)
            and self._loss(last) < _PAYS * self._loss()
        ):
            kept = []
        is_sticky = self._loss(last, *kept) < 1.1 * _PAYS * self._loss(*kept)
        return [
            ([*_derived(self._by_use(self._signals, given))[:2], *given], ())
            for given in (kept, [*kept, last])[: 1 + is_sticky]
        ]

    def _leading(self) -> list[int]:
        """The numbers that move most with the output, or whose changes do."""
        log, rows = self._log, self._rows[: self._split]
        numbers = [i for i in self._allowed if log.task.features[i].is_ordered]
        both = [
            np.column_stack([log.actions[r, self._output], log.states[r][:, numbers]])
            for r in (rows, rows - 1)
        ]
        with np.errstate(invalid="ignore", divide="ignore"):
            links = [np.atleast_2d(np.corrcoef(x.T))[0, 1:] for x in (both[0], both[0] - both[1])]
        order = np.argsort(-np.nan_to_num(np.abs(links)).max(axis=0), kind="stable")
        return sorted(numbers[i] for i in order[:_MOST_FEATURES])

    def _cells(self) -> Iterator[Recall]:
        period = self._log.period or 1.0
        factors = [f for f in _FACTORS if f * self._log.lengths.max() > 2]
        for signal in self._signals:
            rate, previous = Recall.rate(signal, period), Recall.previous(signal)
            yield from (rate, previous, Recall.previous(previous), Recall.total(signal, period))
            yield from (Recall.smooth(x, factor) for x in (signal, rate) for factor in factors)
            if len(signal.parts) == 1:  # Its set point may be a constant that was not logged.
                level = self._values(signal).mean()
                yield Recall.total(Sum.of([(_only_part(signal), -1)], level), period)

    def _bends(self) -> Iterator[Sum]:
        """Kinks and categories. Without them, memory would be made to mimic a bent function."""
        for signal in self._signals:
            for knot in np.unique(np.quantile(self._values(signal), [0.15, 0.4, 0.6, 0.85])):
                yield Sum.of([(Call("abs", (replace(signal, constant=-float(knot)),)), 1)])
        for i in self._allowed:
            if not (feature := self._log.task.features[i]).is_ordered:
                yield from (Sum.of([(Indicator(t), 1)]) for t in category_tests(feature, i)[:24])

    def _by_use(self, pool: Sequence[Column], given: Sequence[Column]) -> list[Column]:
        """Those that a small tree leans on, most for their cost first."""
        uses = self._tree([*pool, *given]).feature_importances_[len(self._allowed) :][: len(pool)]
        used = [i for i in np.argsort(-uses).tolist() if uses[i] > 0.01]
        return sorted((pool[i] for i in used), key=lambda c: cost(c) / uses[pool.index(c)])

    def _tree(self, columns: Sequence[Column]) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=12, random_state=0)
        return tree.fit(self._table(columns)[: self._split], self._wanted[: self._split])

    def _with_best_factor(self, cell: Recall, kept: list[Column]) -> Recall:
        def impurity(factor: float) -> float:
            tree = self._tree(
                [*self._signals, self._last, *kept, replace(cell, factor=factor)]
            ).tree_
            return float((tree.impurity * tree.n_node_samples)[tree.children_left < 0].sum())

        for ratio in (1.5, 1.2, 1.08, 1.03) if cell.function == "smooth" else ():
            factors = (min(float(f"{cell.factor * ratio**n:.3g}"), 0.95) for n in (0, -1, 1))
            cell = replace(cell, factor=min(factors, key=impurity))
        return cell

    def _table(self, columns: Sequence[Column]) -> Array:
        return np.column_stack([self._states, *map(self._values, columns)])

    def _flexible_loss(self, *columns: Column) -> float:
        """On the validation rows: the unexplained variance, or the log loss. Each has a floor,
        below which there is nothing more to explain."""
        task, split = replace(self._log.task, outputs=(self._kind,)), self._split
        table, wanted = self._table(columns), self._wanted[split:]
        model = FlexibleModel(task, table[:split], self._wanted[:split, None], trees=25)
        scores = model.scores(table[split:])
        if isinstance(self._kind, Amount):
            return float(((scores[:, 0] - wanted) ** 2).mean() / self._wanted.var() + _NO_ERROR)
        return float(_NO_DOUBT - scores[np.arange(len(wanted)), wanted.astype(int)].mean())


def _in_pairs(rows: Array) -> Array:
    """A sample in which each row has a neighbour."""
    firsts = evenly(np.arange(0, len(rows) - 1, 2), _ROWS // 2)
    return rows[np.column_stack([firsts, firsts + 1]).ravel()]


def _derived(columns: Sequence[Column]) -> list[Column]:
    return [c for c in columns if isinstance(c, Recall) or len(c.parts) > 1]


def _shows_motion(column: Column) -> bool:
    """Whether it can tell how a signal is moving, and so what the plant was last told."""
    return isinstance(column, Recall) and column.function != "total"


def _only_part(column: Column) -> int:
    assert isinstance(column, Sum)
    ((part, _),) = column.parts
    assert isinstance(part, int)
    return part


def _initial(log: Log, output: int) -> float:
    """What the runs usually begin with."""
    return float(f"{usual_value(log.task.outputs[output], log.actions[log.starts, output]):.6g}")
