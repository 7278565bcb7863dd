"""An evolution strategy on the numbers of one rule, for where return changes smoothly with them.

It is a separable natural evolution strategy (Schaul et al. 2011) with mirrored candidates. The
width of the search follows a schedule. CMA-ES, which learns it, cannot tell a narrow top from
the noise of a few episodes, and wanders.
"""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array
from ..rules.model import Rule
from .evaluator import Evaluator
from .racing import SLACK, Race

_PAIRS = 12
# The schedule ends after this many generations, or after this share of the budget.
_GENERATIONS = 360
_SHARE = 0.6
# At the start of the schedule and at its end.
_WIDTHS = (0.2, 0.09)
_RATES = (2.0, 0.5)
_LOUDEST = (1.5, 4.0)
# An early cut puts a price on dawdling, whose own cost is too small to see through the noise.
_SLACKS = (1.05, SLACK)
_SCALE_RATE = 0.15
_SCALES = (0.1, 2.5)
_MOVED = 0.17
_RETREAT = 0.6


class EvolutionStrategy:
    """Moves a point of this ``size`` from 0. A unit along any axis is a bold change to its rule.

    ``progress`` runs from 0, for a wide and fast search, to 1 for a fine one.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        rule_at: Callable[[Array], Rule],
        size: int,
        budget: float,
        progress: float = 0.0,
        scale_rate: float = _SCALE_RATE,
    ) -> None:
        self._evaluator, self._at, self._budget = evaluator, rule_at, budget
        self.progress, self._scale_rate = progress, scale_rate
        self._race = Race(evaluator)
        self._scales = np.ones(size)
        self._spread = 0.0
        self._centres, self._before_run = [np.zeros(size)], 1

    @property
    def rule(self) -> Rule:
        """The mean of the latest fifth of the search's centres, which averages out its noise."""
        return self._at(np.mean(self._centres[-(1 + len(self._centres) // 5) :], axis=0))

    def run(self, steps: float) -> None:
        """Generations for about this many steps, or until they cannot tell rules apart."""
        evaluator, flat = self._evaluator, 0
        end, self._before_run = evaluator.steps + steps, len(self._centres)
        while evaluator.steps < end and flat < 3 and len(self._scales):
            before = evaluator.steps
            flat = 0 if self._generation() else flat + 1
            share = (evaluator.steps - before) / self._budget
            self.progress += max(1 / _GENERATIONS, share / _SHARE)
        if not len(self._scales):
            self.progress = 1.0

    def retreat(self) -> None:
        """Undo the last run, and go on with shorter steps."""
        del self._centres[self._before_run :]
        self._scales *= _RETREAT

    def _generation(self) -> bool:
        """Whether the candidates' returns differed."""
        schedules = (_WIDTHS, _RATES, _LOUDEST, _SLACKS)
        width, rate, loudest, slack = (a * (b / a) ** min(self.progress, 1) for a, b in schedules)
        centre, moves = self._centres[-1], self._moves()
        rules = [self._at(centre + width * self._scales * move) for move in moves]
        advantages = self._race.advantages(rules, loudest, slack)
        if not advantages.any():
            return False
        # Scaled by its own spread alone, a generation with a failure would count no more for it.
        self._spread = 0.85 * (self._spread or advantages.std()) + 0.15 * advantages.std()
        weights = advantages / self._spread / len(moves)
        self._centres.append(centre + rate * width * self._scales * (weights @ moves))
        # Numbers that do harm whichever way they move get smaller steps, and the rest larger.
        growth = weights @ moves**2 / np.sqrt(np.var(moves**2) / 2)
        # Idle numbers would grow for ever, at the cost of all the others.
        free = self._scales < _SCALES[1]
        self._scales *= np.exp(
            self._scale_rate * (growth - growth[free].sum() / max(free.sum(), 1))
        )
        self._scales = self._scales.clip(*_SCALES)
        return True

    def _moves(self) -> Array:
        """(candidates, p), in mirrored pairs and with a variance near 1.

        Each moves only some of the numbers. A controller is often touchy in a few and far from
        its best in others, and moving all at once hides the gains behind the failures.
        """
        random, shape = self._evaluator.random, (_PAIRS, len(self._scales))
        share = min(1.0, max(_MOVED, 2 / shape[1]))
        moves = random.choice([-1, 1], shape) * random.uniform(0.5, 1.4, shape)
        moves *= (random.random(shape) < share) / np.sqrt(share)
        return np.stack([moves, -moves], axis=1).reshape(-1, shape[1])
