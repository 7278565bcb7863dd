"""A Q-table or a policy table as an agent."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..core.arrays import Array
from ..tasks.task import Task
from .agent import Agent, Remarks
from .table_layouts import Layout, Table, ends, lay_out

# Stands for a probability of 0, whose logarithm is not a number to compute with.
_LEAST_PROBABILITY = 1e-12


@dataclass(eq=False)
class TableAgent(Agent):
    """It takes the first of the best actions, as np.argmax does.

    A state that the table lacks has equal scores, as in a defaultdict, and so the first action.
    """

    table: Table
    task: Task
    environment: str = "its task"
    layout: Layout = field(init=False)

    def __post_init__(self) -> None:
        self.layout = lay_out(self.table, self.task, self.environment)
        scores = self.layout.scores
        sums = scores.sum(axis=1)
        # Probabilities leave a row of zeros for a state that ends the episode.
        adds_up = np.isclose(sums, 1, atol=1e-3) | (sums == 0)
        self.stochastic = bool(scores.min() >= 0 and adds_up.all() and (scores % 1).any())

    @property
    def algorithm(self) -> str:
        return "Policy table" if self.layout.is_policy or self.stochastic else "Q-table"

    def with_task(self, task: Task) -> Self:
        return replace(self, task=task)

    def fitted(self, task: Task, environment: str) -> Self:
        return replace(self, task=task, environment=environment)

    def remarks(self, environment: str) -> Remarks:
        layout, (low, high) = self.layout, ends(self.task)
        notes, warnings = list(layout.notes), list(layout.warnings)
        count, scores = math.prod((high - low + 1).tolist()), layout.scores
        if len(scores) < count:
            states = f"{count:,.0f} states" if math.isfinite(count) else "states"
            warnings.append(
                f"the table has {len(scores):,} of the {states} that the space of {environment} "
                f"allows. In any other it takes the first action, {self.task.score_names[0]}, as "
                "np.argmax does for a defaultdict's zeros."
            )
        best = scores == scores.max(axis=1, keepdims=True)
        if ties := int((best.sum(axis=1) > 1).sum()):
            notes.append(f"the best actions tie in {ties:,} of the states. The first is taken.")
        if self.stochastic:
            notes.append("the table holds probabilities. The likeliest action is taken.")
        return Remarks(tuple(notes), tuple(warnings))

    @cached_property
    def _rows(self) -> dict[tuple[float, ...], int]:
        return {tuple(state): row for row, state in enumerate(self.layout.states.tolist())}

    @cached_property
    def _scores(self) -> Array:
        """With a last row for the states that it lacks."""
        scores = self.layout.scores
        scores = np.log(np.maximum(scores, _LEAST_PROBABILITY)) if self.stochastic else scores
        return np.vstack([scores, np.zeros(scores.shape[1])])

    def scores(self, states: Array) -> Array:
        spans = self.task.observation.spans()
        entries = np.hstack([part.entries(states[:, span]) for part, span in spans]).round()
        return self._scores[[self._rows.get(tuple(state), -1) for state in entries.tolist()]]
