"""How wrong a rule is on some rows of a log, quickly enough to ask often."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...logs.holding_out import evenly
from ...logs.log import Log
from ...rules.formulas import columns_in
from ...rules.model import Rule
from ...tasks.outputs import Amount, Choice

# Fewer mistakes than these count as none: a share of the variance, and a share of the rows.
_EXACT_AMOUNT, _EXACT_CHOICE = 2e-5, 1e-3
# A rule that reads its own output is stepped row by row, and so through this many at most.
_MOST_STEPPED, _WINDOWS = 40_000, 10
_CACHED = 8
# A recording may begin while the controller's filters hold what the log does not show.
_WARM_UP = 0.03


def past_warm_up(log: Log, rows: Array) -> Array:
    """Without the first few of each run."""
    runs = np.searchsorted(log.starts, rows, "right") - 1
    return rows[rows - log.starts[runs] >= np.floor(_WARM_UP * log.lengths[runs])]


def reads_own_output(rule: Rule) -> bool:
    return any(cell.output is not None for cell in rule.cells)


class Sample:
    """At most ``most`` of these rows. A rule's memory runs through all that come before them."""

    def __init__(self, log: Log, rows: Array, most: int = 20_000) -> None:
        self.log, self._every, self.rows = log, rows, evenly(rows, most)
        self.wanted = log.actions[self.rows]
        # An output may hardly move in these rows.
        self.spreads = np.maximum(self.wanted.std(axis=0), 0.05 * log.actions.std(axis=0) + 1e-12)
        self._states: dict[object, Array] = {}

    def states(self, rule: Rule) -> Array:
        """For its wide rule, with the logged actions as what it remembers of its outputs."""
        n, log = len(rule.task.features), self.log
        last = max((i for cell in rule.cells for i in columns_in(cell)), default=0)
        key = rule.cells, tuple(q.root for q in rule.quantities[: max(last + 1 - n, 0)])
        if key not in self._states:
            if len(self._states) == _CACHED:
                del self._states[next(iter(self._states))]
            self._states[key] = rule.wide.states(log.states, log.lengths, log.actions)[self.rows]
        return self._states[key]

    def errors(self, rule: Rule) -> Array:
        """(rows, o), as `errors_of` gives them. A rule that reads its output reads its own."""
        if not reads_own_output(rule):
            return self.errors_of(rule.wide.rule.act(self.states(rule)), self.wanted)
        part, judged = self._stepped
        return self.errors_of(rule.act_along(part.states, part.lengths), part.actions)[judged]

    def errors_of(self, actions: Array, wanted: Array) -> Array:
        """1 for a wrong choice, and an amount's squared error as a share of its variance."""
        is_choice = np.array([isinstance(output, Choice) for output in self.log.task.outputs])
        with np.errstate(over="ignore", invalid="ignore"):
            squares = np.minimum(
                np.nan_to_num((actions - wanted) / self.spreads, nan=1e3) ** 2, 1e6
            )
        return np.where(is_choice, actions != wanted, squares)

    def loss(self, errors: Array) -> float:
        """The logarithm of the mistakes, summed over the outputs, so that halving them is worth
        the same at any level. For half of an amount's, the worst rows in twenty are left out:
        a few glitches must not hide how well the rest is matched."""
        loss = 0.0
        for output, own in zip(self.log.task.outputs, errors.T, strict=True):
            if isinstance(output, Amount):
                usual = np.sort(own)[: len(own) - len(own) // 20]
                loss += np.log(np.array([own.mean(), usual.mean()]) + _EXACT_AMOUNT).mean()
            else:
                loss += np.log(own.mean() + _EXACT_CHOICE + 1 / len(own))
        return float(loss)

    def is_exact(self, errors: Array) -> bool:
        return self.loss(errors) < self.loss(np.zeros_like(errors)) + 0.3

    @cached_property
    def _stepped(self) -> tuple[Log, Array]:
        """The log, or windows of a long one that start among these rows. And those to judge."""
        log, count = self.log, len(self.log.states)
        if count <= _MOST_STEPPED:
            return log, self.rows
        firsts = self._every[np.arange(_WINDOWS) * len(self._every) // _WINDOWS]
        rows = np.unique(firsts[:, None] + np.arange(_MOST_STEPPED // _WINDOWS))
        rows = rows[rows < count]
        starts = np.flatnonzero((np.diff(rows, prepend=-2) > 1) | np.isin(rows, log.starts))
        lengths = np.diff(starts, append=len(rows))
        part = replace(log, states=log.states[rows], actions=log.actions[rows], lengths=lengths)
        return part, np.flatnonzero(np.isin(rows, self._every))
