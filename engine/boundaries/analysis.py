"""What the paper's steps find out about an agent, before any rule is written."""

from dataclasses import dataclass

from ..core.arrays import Array
from ..shapley.explanation import Explanation

NARROWEST_BAND = 0.01


@dataclass(frozen=True, eq=False)
class Clustering:
    """One output's Shapley vectors of m states, in c clusters.

    clusters: (m,), each state's cluster.
    cluster_actions: (c,), the agent's usual value of the output in each cluster.
    boundary: (m,), true for the boundary points.
    band: the share of two clusters' vectors that were taken as their boundary points.
    """

    clusters: Array
    cluster_actions: Array
    boundary: Array
    band: float = NARROWEST_BAND


@dataclass(frozen=True, eq=False)
class Analysis:
    """Row i of every array is the same state. ``actions`` (m, o) are the agent's.

    Each output has its own clustering, of ``explanation.only(task.score_spans[output])``.
    """

    explanation: Explanation
    actions: Array
    clusterings: tuple[Clustering, ...]
