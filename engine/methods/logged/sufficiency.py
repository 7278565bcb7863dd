"""The fewest columns that explain a log's choices, where a few do.

In a plant, many columns follow the same clock or the same load. A search that may read them all
pieces a rule together from several, and is then slow to find the one that they follow.
"""

import numpy as np

from ...agents.flexible import FlexibleModel
from ...agents.log_agent import LogAgent
from ...core.arrays import Array
from ...core.job import current_job
from ...tasks.outputs import Choice
from .derived import Derived
from .judging import Sample

_MOST_COLUMNS = 5
_LEAVES = 24
_ROWS = 4000


def sufficient(
    agent: LogAgent,
    derived: Derived,
    model: FlexibleModel,
    allowed: Array,
    states: Array,
    actions: Array,
    validation: Sample,
) -> Array:
    """Of the ``allowed`` columns (n,), the first that let a small tree do as well as the model,
    when the most helpful is added each time. If none do, all."""
    from sklearn.tree import DecisionTreeClassifier

    if not all(isinstance(output, Choice) for output in agent.task.outputs):
        return allowed
    others, wanted = derived.states(agent.log, validation.rows), validation.wanted
    step, kept = 1 + len(states) // _ROWS, list[int]()

    def mistakes(columns: list[int]) -> int:
        current_job().check()
        tree = DecisionTreeClassifier(max_leaf_nodes=_LEAVES * actions.shape[1], random_state=0)
        tree.fit(states[::step, columns], actions[::step])
        return int((tree.predict(others[:, columns]).reshape(wanted.shape) != wanted).sum())

    enough = (model.act(others) != wanted).sum() + 0.002 * wanted.size + 1
    # Only where the log is explained can the rest be ruled out. What is remembered has paid.
    if enough > 0.05 * wanted.size + 1:
        return allowed
    kept += range(len(allowed) - len(derived.cells), len(allowed))
    for _ in range(min(_MOST_COLUMNS, int(allowed.sum()) - len(kept))):
        options = ([*kept, i] for i in np.flatnonzero(allowed).tolist() if i not in kept)
        count, kept = min((mistakes(columns), columns) for columns in options)
        if count <= enough:
            return np.isin(np.arange(len(allowed)), kept)
    return allowed
