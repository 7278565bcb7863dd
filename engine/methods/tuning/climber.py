"""An evolution strategy on the numbers of one tree, for where return changes smoothly with them.

It is a separable natural evolution strategy (Schaul et al. 2011) with mirrored candidates. The
width of the search follows a schedule. CMA-ES, which learns it, cannot tell a narrow top from
the noise of a few episodes, and wanders.
"""

import numpy as np

from ...core.arrays import Array
from ...rules.model import Node
from ..run import Run
from ..trees import matrix_of, with_matrix
from .racing import SLACK, Heats
from .scales import unit_changes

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


class Climber:
    """Moves the tree's non-zero numbers. ``reach`` scales the width of the search.

    ``progress`` runs from 0, for a wide and fast search, to 1 for a fine one.
    """

    def __init__(
        self, run: Run, root: Node, states: Array, reach: float = 1.0, progress: float = 0.0
    ) -> None:
        self._run, self._shape, self.progress = run, root, progress
        self._heats = Heats(run)
        self._start = matrix_of(root, states.shape[1])
        row, column = np.nonzero(self._start)
        changes = unit_changes(root, run.signature, states)[row, column]
        self._basis = reach * np.where(row[:, None] == row, changes[:, column], 0.0)
        self._scales = np.ones(len(self._basis))
        self._spread = 0.0
        self._centres = [np.zeros(len(self._basis))]

    @property
    def root(self) -> Node:
        """The mean of the latest fifth of the search's centres, which averages out its noise."""
        return self._at(np.mean(self._centres[-(1 + len(self._centres) // 5) :], axis=0))

    def _at(self, point: Array) -> Node:
        matrix = self._start.copy()
        matrix[matrix != 0] += point @ self._basis
        return with_matrix(self._shape, matrix)

    def climb(self, steps: float) -> None:
        """Run generations for about this many steps, or until they cannot tell rules apart."""
        run, flat = self._run, 0
        end = run.steps + steps
        while run.steps < end and flat < 3 and len(self._basis):
            before = run.steps
            flat = 0 if self._generation() else flat + 1
            self.progress += max(1 / _GENERATIONS, (run.steps - before) / (_SHARE * run.budget))
        if not len(self._basis):
            self.progress = 1.0

    def _generation(self) -> bool:
        """Whether the candidates' returns differed."""
        schedules = (_WIDTHS, _RATES, _LOUDEST, _SLACKS)
        width, rate, loudest, slack = (a * (b / a) ** min(self.progress, 1) for a, b in schedules)
        centre, moves = self._centres[-1], self._moves()
        roots = [self._at(centre + width * self._scales * move) for move in moves]
        advantages = self._heats.advantages(roots, loudest, slack)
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
        self._scales *= np.exp(_SCALE_RATE * (growth - growth[free].sum() / max(free.sum(), 1)))
        self._scales = self._scales.clip(*_SCALES)
        return True

    def _moves(self) -> Array:
        """(candidates, p), in mirrored pairs and with a variance near 1.

        Each moves only some of the numbers. A controller is often touchy in a few and far from
        its best in others, and moving all at once hides the gains behind the failures.
        """
        random, shape = self._run.random, (_PAIRS, len(self._basis))
        share = min(1.0, max(_MOVED, 2 / shape[1]))
        moves = random.choice([-1, 1], shape) * random.uniform(0.5, 1.4, shape)
        moves *= (random.random(shape) < share) / np.sqrt(share)
        return np.stack([moves, -moves], axis=1).reshape(-1, shape[1])
