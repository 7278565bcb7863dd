"""``predict`` for a policy with memory, which takes a file's rows in order."""

from pathlib import Path

import numpy as np

from ..engine.core.arrays import Array
from ..engine.logs.log import Columns
from ..engine.tasks.policy import Policy


def acted_along(policy: Policy, states: Array, path: Path, given: Columns, usual: Columns) -> Array:
    """``usual`` are the columns of the log that the policy came from."""
    task, count = policy.task, len(states)
    order, lengths = np.arange(count), np.array([count])
    has_usual = (usual.time or usual.episode) and path.suffix.lower() != ".npy"
    if given.time or given.episode or has_usual:
        from ..engine.logs.sequences import sequences_in  # It imports pyarrow.

        order, lengths = sequences_in(path, count, given, usual)
    rows = task.framed(states[order][:, : task.first_earlier], lengths)
    return policy.act_along(rows, lengths)[np.argsort(order)]
