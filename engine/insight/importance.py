"""Each feature's share of what a policy uses for one output: changing it alone changes the action.

`reasons` gives the shares of what is informative, which a feature is even if it only moves together
with one that is used.
"""

import numpy as np

from ..core.arrays import Array
from ..rules.model import Rule
from ..shapley.estimate import independent
from ..shapley.games import Function
from ..tasks.policy import Oracle
from .pieces import features_read

_USED_STATES, _USED_BACKGROUND = 96, 24


def used_by_agent(agent: Oracle, output: int, visited: Array) -> Array:
    """Shares (n,), with absent features filled in independently from visited states (m, n)."""
    span = agent.task.score_spans[output]
    return _used(lambda states: agent.explained(states)[:, span], visited)


def used_by_rule(rule: Rule, output: int, visited: Array) -> Array:
    """The same among the features that the output reads, so that the others get exactly 0."""
    read, shares = features_read(rule, output), np.zeros(visited.shape[1])

    def scores(values: Array) -> Array:
        states = np.tile(visited[0], (len(values), 1))
        states[:, read] = values
        return _scores(rule, output, states)

    if read:
        shares[read] = _used(scores, visited[:, read])
    return shares


def overlap(first: Array, second: Array) -> float:
    """How much of two sets of shares goes to the same features, from 0 to 1."""
    return float(np.minimum(first, second).sum())


def _used(function: Function, visited: Array) -> Array:
    order = np.random.default_rng(0).permutation(len(visited))
    states, background = visited[order[:_USED_STATES]], visited[order[-_USED_BACKGROUND:]]
    return independent(function, states, background).importance


def _scores(rule: Rule, output: int, states: Array) -> Array:
    return rule.task.outputs[output].scores_of(rule.act(states)[:, output])
