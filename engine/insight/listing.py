"""Every state of a small Discrete observation, with what agent and rule do in it."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..tasks.policy import Policy
from ..tasks.task import Task

MOST_STATES = 2000


@dataclass(frozen=True, eq=False)
class Listing:
    """Row i is state number ``numbers[i]``, whose features are ``states[i]``.

    agent, rule: their actions (s, o), where known. differ: (s, o), false unless both are.
    """

    task: Task
    numbers: Array
    states: Array
    agent: Array | None
    rule: Array | None
    differ: Array

    def rows_of(self, states: Array) -> Array:
        """The row of each state (m, n), or −1 for one that the space does not have."""
        width = self.task.observation.width
        rows = {tuple(state): row for row, state in enumerate(self.states[:, :width].tolist())}
        return np.array([rows.get(tuple(state), -1) for state in states[:, :width].tolist()], int)


def can_be_listed(task: Task) -> bool:
    return task.state_space is not None and task.state_space.counts[0] <= MOST_STATES


def list_states(task: Task, agent: Policy | None, rule: Policy | None, held: Array) -> Listing:
    """``held`` (n,) gives the value of any time feature."""
    space = task.state_space
    assert space
    numbers = np.arange(space.low[0], space.high[0] + 1)
    states = np.tile(held.astype(float), (len(numbers), 1))
    states[:, : space.width] = space.columns(numbers[:, None])
    ours, theirs = (policy.act(states) if policy else None for policy in (agent, rule))
    differ = np.zeros((len(states), len(task.outputs)), bool)
    if ours is not None and theirs is not None:
        differ = task.disagreements(ours, theirs)
    return Listing(task, numbers.astype(int), states, ours, theirs, differ)
