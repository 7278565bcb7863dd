"""How wrong a rule is on some rows of a log, quickly enough to ask often."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...logs.holding_out import evenly
from ...logs.log import Log
from ...rules.formulas import columns_in
from ...rules.model import Rule
from ...tasks.outputs import Choice

# Fewer mistakes than these count as none: a share of the variance, and of a constant's mistakes.
_EXACT_AMOUNT, _EXACT_CHOICE = 2e-5, 4e-3
# The loss of a constant choice. It is high since a log has no return to show which mistakes
# matter. Rules for a PPO LunarLander agent crashed at 79% agreement, and landed from 80%.
_CONSTANT = 20.0
# A rule that reads its own output is stepped row by row, and so through this many at most.
_MOST_STEPPED, _WINDOWS = 40_000, 10
_CACHED = 8
STRETCHES = 8
# A recording may begin while the controller's filters hold what the log does not show.
_WARM_UP = 0.03


def past_warm_up(log: Log, rows: Array) -> Array:
    """Without the first few of each run."""
    runs = np.searchsorted(log.starts, rows, "right") - 1
    return rows[rows - log.starts[runs] >= np.floor(_WARM_UP * log.lengths[runs])]


def by_stretch(errors: Array) -> Array:
    """The means (`STRETCHES`, o) of errors (m, o)."""
    parts = np.array_split(errors, min(STRETCHES, len(errors)))
    return np.resize([part.mean(axis=0) for part in parts], (STRETCHES, errors.shape[1]))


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
        """Summed over the outputs, on one scale with the price of a term.

        A choice's mistakes count beside a constant's. An amount's count by their logarithm, since
        a gain that matters may move a thousandth of the variance. For half of that, the worst rows
        in twenty are left out: a few glitches must not hide how well the rest is matched.
        """
        loss = 0.0
        for weight, own in zip(self._weights, errors.T, strict=True):
            if weight:
                loss += weight * own.mean()
            else:
                usual = np.sort(own)[: len(own) - len(own) // 20]
                loss += np.log(np.array([own.mean(), usual.mean()]) + _EXACT_AMOUNT).mean()
        return float(loss)

    def chance(self, errors: Array) -> float:
        """About the standard error of the `loss`. An amount's errors drift, so its comes from how
        stretches differ."""
        means, parts = errors.mean(axis=0), by_stretch(errors)
        of_amounts = parts.std(axis=0) / (means + _EXACT_AMOUNT) / np.sqrt(len(parts))
        of_choices = self._weights * np.sqrt(means / len(errors))
        return float(np.linalg.norm(np.where(self._weights, of_choices, of_amounts.clip(max=0.3))))

    def is_exact(self, errors: Array) -> bool:
        means = errors.mean(axis=0)
        is_choice_exact = means * self._weights <= _EXACT_CHOICE * _CONSTANT
        return bool(np.where(self._weights, is_choice_exact, means <= _EXACT_AMOUNT).all())

    @cached_property
    def _weights(self) -> Array:
        """What a choice's share of mistakes is multiplied by, and 0 for an amount, (o,)."""
        return np.array(
            [
                _CONSTANT / max(1 - np.bincount(values.astype(int)).max() / len(values), 1e-3)
                if isinstance(output, Choice)
                else 0.0
                for output, values in zip(self.log.task.outputs, self.log.actions.T, strict=True)
            ]
        )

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
