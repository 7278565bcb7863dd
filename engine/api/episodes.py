"""The memory of a policy between two calls of ``predict``."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..tasks.frames import History
from ..tasks.policy import Memory, Policy


@dataclass(frozen=True, eq=False)
class Progress:
    """What it remembers of each environment's episode. A step leaves this one as it is."""

    histories: list[History]
    memories: list[Memory]


def advanced(policy: Policy, states: Array, before: Any, starts: Any) -> tuple[Array, Progress]:
    """One step in each environment, whose ``states`` (m, n) have no earlier frames."""
    count, task = len(states), policy.task
    if np.size(starts) not in (1, count):
        raise ShaplineError("episode_start takes one boolean, or one for each observation.")
    is_new = np.broadcast_to(np.ravel(starts).astype(bool) | (before is None), count).tolist()
    if not (all(is_new) or (isinstance(before, Progress) and len(before.memories) == count)):
        raise ShaplineError(
            f"This policy remembers, and its memory is not that of {count} environments. Pass the "
            "state that predict returned, or call reset(). For one episode's rows, use replay()."
        )
    after = Progress([], [])
    for i, starts_here in enumerate(is_new):
        fresh = History(task.own_features, task.frames)
        after.histories.append(fresh if starts_here else copy(before.histories[i]))
        after.memories.append(policy.fresh_memory(0) if starts_here else copy(before.memories[i]))
    rows = [history(row) for history, row in zip(after.histories, states.tolist(), strict=True)]
    return np.array(policy.step(rows, after.memories), float), after
