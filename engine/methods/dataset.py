"""What a method learns from: states, the actions that were taken in them, and their analysis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..boundaries.analysis import Analysis
from ..core.arrays import Array
from ..rules.model import Rule
from ..shapley.explanation import Explanation
from ..tasks.outputs import Amount, Choice
from ..tasks.task import Task


@dataclass(frozen=True, eq=False)
class Dataset:
    """states (t, n) and actions (t, o) of episodes of these ``lengths``, one after another.

    ``allowed`` (n,) marks the features that a rule may read. If it ``is_log``, these actions are
    the truth, and the oracle is only a model of them. The plain search starts from
    the ``drafts`` too. A search that is continued goes on from the ``earlier`` rules, best first.
    Unless it ``is_guided``, the search takes nothing from the analysis's Shapley vectors.
    Where there are many features, ``uses`` says which of them the agent reads.
    """

    task: Task
    states: Array
    actions: Array
    lengths: Array
    allowed: Array
    analysis: Analysis
    is_log: bool = False
    drafts: tuple[Rule, ...] = ()
    earlier: tuple[Rule, ...] = ()
    is_guided: bool = True
    uses: Explanation | None = None

    @property
    def first_states(self) -> Array:
        return self.states[np.cumsum(self.lengths) - self.lengths]

    @cached_property
    def duplicates(self) -> dict[int, int]:
        """Each allowed feature that is a linear function of an earlier one, with that one."""
        states = self.states[:: 1 + len(self.states) // 5000]
        centred = (states - states.mean(axis=0)) * (self.allowed & (np.ptp(states, axis=0) > 0))
        centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
        same = np.triu(np.abs(centred.T @ centred) > 1 - 1e-9, 1)
        return {j: int(same[:, j].argmax()) for j in np.flatnonzero(same.any(axis=0)).tolist()}

    @cached_property
    def searchable(self) -> Array:
        """The allowed features that are neither constant nor duplicates, (n,)."""
        searchable = self.allowed & (np.ptp(self.states, axis=0) > 0)
        searchable[list(self.duplicates)] = False
        return searchable


def groups_of(task: Task) -> list[tuple[int, ...]]:
    """The outputs of each tree in the scores form: a choice alone, and all amounts together."""
    choices = [(i,) for i, output in enumerate(task.outputs) if isinstance(output, Choice)]
    amounts = tuple(i for i, output in enumerate(task.outputs) if isinstance(output, Amount))
    return sorted([*choices, *[amounts] * bool(amounts)])


def usual_max_terms(task: Task, allowed: Array) -> int:
    """Room for a full linear rule of modest size, or for a tree over many categories."""
    groups = groups_of(task)
    features = [feature for feature, is_in in zip(task.features, allowed, strict=True) if is_in]
    inputs = sum(1 if feature.is_ordered else 2 * len(feature.values) for feature in features)
    has_amounts = any(isinstance(output, Amount) for output in task.outputs)
    full = (inputs + 1) * (task.n_scores - len(groups) + 1)
    most = 120 if all(feature.is_ordered for feature in features) else 160
    return int(np.clip(full, max(32 if has_amounts else 24, min(6 * len(groups), most)), most))
