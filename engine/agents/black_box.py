"""Agents known only by what they return: Python functions and ONNX graphs.

Either may hang or crash, so they run in worker processes, unless only this one has them.
"""

import weakref
from abc import abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.arrays import Array
from ..core.child import heartbeat, in_worker
from ..core.errors import ShaplineError
from ..core.limits import check_widths
from ..core.workers import WorkerPool
from ..tasks.codec import Misfit
from ..tasks.naming import unnamed_amounts
from ..tasks.outputs import Choice
from ..tasks.task import Task
from .agent import Agent
from .inputs import flat_width, is_flat
from .normalisation import Normalisations, joined, key_of, misfit

_BLOCK_ROWS = 4096
_FILE = "the normalisation file"


@dataclass(eq=False, kw_only=True)
class BlackBoxAgent(Agent):
    """For each state it returns the task's scores, or else what the environment takes.

    With no environment, a row is taken as it is. The task is empty until `fitted` or `alone`.
    """

    task: Task = field(default_factory=lambda: Task.flat(0, ()))
    normalisations: Normalisations = field(default_factory=dict)

    @property
    @abstractmethod
    def label(self) -> str:
        """What messages call it."""

    @abstractmethod
    def compute(self, states: Array) -> Any:
        """What it returns for states (m, n): an array, or a nest of them. Only if `runs_here`."""

    @property
    def runs_here(self) -> bool:
        """Whether it may run in this process."""
        return in_worker()

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _pool(self) -> WorkerPool:
        pool = WorkerPool(1)
        weakref.finalize(self, pool.close)
        return pool

    def close(self) -> None:
        if pool := self.__dict__.pop("_pool", None):
            pool.close()

    def scores(self, states: Array) -> Array:
        blocks = [
            states[start : start + _BLOCK_ROWS] for start in range(0, len(states), _BLOCK_ROWS)
        ]
        if self.runs_here:
            parts = [self._scores_here(block) for block in blocks]
        else:
            parts = self._pool.map(self._scores_here, [(block,) for block in blocks])
        return np.concatenate(parts) if parts else np.empty((0, self.task.n_scores))

    def flat_inputs(self, states: Array) -> Array:
        """``task.one_hot(states)``, normalised."""
        rows = self.task.one_hot(states)
        return joined(self.normalisations, self.task, _FILE)(rows) if self.normalisations else rows

    def inputs_by_part(self, states: Array) -> list[Array]:
        """A batch (m, *shape) for each part of the observation, normalised."""
        batches = []
        for part, span in self.task.observation.spans():
            if normalise := self.normalisations.get(key_of(part)):
                batches.append(normalise(states[:, span]).reshape(-1, *part.shape))
            elif part.whole:
                batches.append(part.write_batch(states[:, span]))
            else:  # Kept in float64, as flat rows are.
                batches.append(states[:, span].reshape(-1, *part.shape))
        return batches

    def with_task(self, task: Task) -> Self:
        return replace(self, task=task)

    def normalised(self, normalisations: Normalisations, file: str) -> Self:
        """Whether they fit is seen in `check_inputs`, once the observation's space is known."""
        return replace(self, normalisations=normalisations)

    def fitted(self, task: Task, environment: str) -> Self:
        """Nothing is run."""
        agent = self.with_task(task)
        agent.check_inputs(environment)
        return agent

    def check_inputs(self, environment: str) -> None:
        """Refuse a task whose observations it cannot be given."""
        if reason := misfit(self.normalisations, self.task, _FILE):
            raise ShaplineError(reason)

    def alone(self, inputs: Task, pool: WorkerPool) -> Self:
        """This agent with the features of ``inputs``, and as many outputs as a trial gives."""
        count = self.fitted(inputs, "the state")._trial_width(pool)
        check_widths(self.label, len(inputs.features), count)
        outputs = Task.flat(0, unnamed_amounts(count))
        return self.with_task(replace(inputs, outputs=outputs.outputs, action=outputs.action))

    def try_on(self, environment: str, pool: WorkerPool) -> None:
        """Run the fitted agent on a few states, so that a wrong shape is seen at once."""
        try:
            self._check_width(self._trial_width(pool))
        except ShaplineError as error:
            count = flat_width(self.task) if is_flat(self.task) else len(self.task.features)
            context = f"It was tried on states of {environment}, which gives {count} inputs."
            raise ShaplineError(f"{str(error).rstrip('.')}. {context}", error.details) from error

    def _trial_width(self, pool: WorkerPool) -> int:
        """How many numbers it returns per state. The states are made up, so values are ignored."""
        task = self.task
        # A number of rows that cannot be mistaken for the number of columns.
        widths = (flat_width(task), len(task.features), task.n_scores, len(task.outputs))
        count = next(n for n in (3, 5, 7, 9, 11) if n not in widths)
        states = np.random.default_rng(0).uniform(0.01, 0.1, (count, len(task.features)))
        for column, feature in enumerate(task.features):
            states[:, column] = feature.limited(states[:, column])
        if self.runs_here:
            return int(self._rows(states).shape[1])
        try:
            rows = (pool if pool.size else self._pool).call(self._rows, states)
        finally:
            self.close()
        return int(rows.shape[1])

    def _rows(self, states: Array) -> Array:
        """One row of numbers per state, (m, any)."""
        states = np.array(states, dtype=float)  # A copy, which the user's code may write to.
        result = self.compute(states)
        heartbeat()
        if not isinstance(result, np.ndarray):
            result = self._unnested(result)
        if result.dtype.kind not in "biuf":
            raise ShaplineError(f"{self.label} must return an array of numbers, a row per state.")
        if len(states) == 1 and result.shape[:1] != (1,):
            result = result[np.newaxis]  # It squeezed the batch away.
        if result.shape[:1] != (len(states),) or not result.size:
            raise ShaplineError(
                f"{self.label} returned shape {result.shape} for {len(states)} states. "
                "It must take a batch of states and return one row for each."
                + " For an exported rule, give its text or project."
                * self.label.endswith(":act")
            )
        return result.reshape(len(states), -1).astype(float)

    def _unnested(self, actions: Any) -> Array:
        try:
            return self.task.action.read_batch(actions)[0]
        except Misfit as error:
            raise ShaplineError(f"{self.label} returned {error}.") from error
        except (TypeError, ValueError) as error:
            raise ShaplineError(f"{self.label} must return arrays of numbers.") from error

    def _check_width(self, width: int) -> None:
        scores, outputs = self.task.n_scores, len(self.task.outputs)
        if width not in (scores, outputs):
            values = "one action" if outputs == 1 else f"a value for each of {outputs} outputs"
            wanted = scores if scores == outputs else f"{scores} scores, or {values}"
            raise ShaplineError(
                f"{self.label} returned {width} numbers per state, and should return {wanted}."
            )

    def _scores_here(self, states: Array) -> Array:
        task, rows = self.task, self._rows(states)
        self._check_width(rows.shape[1])
        if rows.shape[1] != task.n_scores:
            rows = task.scores_of(self._actions(rows))
        # A score of −∞ is a usual way to rule an action out.
        if not (np.isfinite(rows) | ((rows < 0) & self._of_choices)).all():
            raise ShaplineError(f"{self.label} returned NaN or an infinite value.")
        return rows

    @cached_property
    def _of_choices(self) -> Array:
        """Which scores are those of actions, (k,)."""
        outputs = self.task.outputs
        return np.repeat([isinstance(o, Choice) for o in outputs], [o.n_scores for o in outputs])

    def _actions(self, values: Array) -> Array:
        """The environment's own values (m, o) as actions."""
        task = self.task
        actions = values - task.first_actions
        for column, output in enumerate(task.outputs):
            if not isinstance(output, Choice):
                continue
            known = (actions[:, column, None] == np.arange(output.n_scores)).any(axis=1)
            if not known.all():
                first, value = int(task.first_actions[column]), values[~known, column][0]
                whose = f" of {output.name}" * (len(task.outputs) > 1)
                given = "NaN" if np.isnan(value) else f"{value:g}"
                raise ShaplineError(
                    f"{self.label} returned {given}, but the actions{whose} are the integers "
                    f"from {first} to {first + output.n_scores - 1}."
                )
        return actions
