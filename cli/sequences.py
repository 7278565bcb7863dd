"""``predict`` for a policy with memory, which takes a file's rows in order."""

from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from ..engine.agents.agent import Agent
from ..engine.agents.stacked import trained
from ..engine.core.arrays import Array
from ..engine.core.errors import ShaplineError
from ..engine.logs.log import Columns
from ..engine.tasks.policy import Policy
from .opening import open_states


def acted_along(policy: Policy, states: Array, path: Path, given: Columns, usual: Columns) -> Array:
    """``usual`` are the columns of the log that the policy came from."""
    task, count = policy.task, len(states)
    order, lengths = np.arange(count), np.array([count])
    has_usual = (usual.time or usual.episode) and path.suffix.lower() != ".npy"
    if given.time or given.episode or has_usual:
        from ..engine.logs.sequences import sequences_in  # It imports pyarrow.

        order, lengths = sequences_in(path, count, given, usual)
    # A rule with no declared size may have been given more columns than it reads.
    rows = task.framed(states[order][:, : task.first_earlier], lengths)
    return policy.act_along(rows, lengths)[np.argsort(order)]


def acted_on_frames(agent: Agent, path: Path, given: Columns) -> Array:
    """Each row is one frame, or else a whole stack as the agent's wrapper gave it."""
    with closing(agent), closing(trained(agent)) as inner:
        try:
            frames = open_states(path, agent.task.with_frames(1))
        except ShaplineError:
            with suppress(ShaplineError):
                return inner.act(open_states(path, inner.task))
            raise
        return acted_along(agent, frames, path, given, Columns())
