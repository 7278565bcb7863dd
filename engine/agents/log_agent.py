"""A log in an agent's place."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..logs.holding_out import FIT, evenly, roles_of
from ..logs.log import Log
from ..tasks.matching import action_mismatch, observation_mismatch
from ..tasks.policy import Policy
from ..tasks.task import Task
from .agent import Agent
from .flexible import FlexibleModel

FITTED_ROWS = 12_000
"""The most rows that a model is fitted to. More change little, and cost time."""

MOST_KEPT_NUMBERS = 8_000_000


class LogAgent(Agent):
    """Where the log has no row, a flexible model of it acts.

    roles: (t,), what each row is for, as `roles_of` gives them.
    ranges: (2, n), each input's lowest and highest value, in rows that were not kept too.
    """

    def __init__(self, log: Log, roles: Array | None = None, ranges: Array | None = None) -> None:
        self.log, self.task = log, log.task
        self.roles = roles_of(log.lengths) if roles is None else roles
        self.ranges = log.ranges if ranges is None else ranges

    def with_task(self, task: Task) -> "LogAgent":
        return LogAgent(replace(self.log, task=task), self.roles, self.ranges)

    def fitted(self, task: Task, environment: str) -> "LogAgent":
        """Columns and actions are taken in order, so their names must not say otherwise."""
        ours = self.task
        reason = observation_mismatch(ours, task, environment)
        reason = reason or action_mismatch(ours, task, environment)
        for names in (
            (t.feature_names for t in (ours, task)),
            (t.score_names for t in (ours, task)),
        ):
            logged, given = names
            if not reason and logged != given and set(logged) == set(given):
                reason = f"has {', '.join(logged)}; {environment} has them in another order"
        if reason:
            raise ShaplineError(
                f"This log {reason}. To match columns by name, give the environment with the "
                "log's own files."
            )
        return self.with_task(task)

    def scores(self, states: Array) -> Array:
        return self.model.scores(states)

    def rows(self, role: int) -> Array:
        return np.flatnonzero(self.roles == role)

    def outside(self, states: Array) -> Array:
        """Which values of the states (m, n) lie outside what was recorded, (m, n)."""
        return (states < self.ranges[0]) | (states > self.ranges[1])

    def replayed(self, policy: Policy) -> Array:
        """A policy's actions (t, o) along the log. It remembers its own, not the logged ones."""
        return policy.act_along(self.log.states, self.log.lengths)

    def shortened(self) -> "LogAgent":
        """As a project keeps it: whole, or else its first rows."""
        log = self.log
        count = MOST_KEPT_NUMBERS // (log.states.shape[1] + log.actions.shape[1] + 1)
        if len(log.states) <= count:
            return self
        runs = int(np.searchsorted(log.starts, count))
        lengths = np.diff(np.append(log.starts[:runs], count))
        note = f"The project keeps the first {count:,} of the log's {len(log.states):,} rows."
        first = replace(
            log,
            states=log.states[:count],
            actions=log.actions[:count],
            times=log.times[:count],
            lengths=lengths,
            run_sources=log.run_sources[:runs],
            notes=(*log.notes, note),
        )
        roles = self.roles[:count]
        return LogAgent(first, roles if len(np.unique(roles)) == 3 else None, self.ranges)

    @cached_property
    def model(self) -> FlexibleModel:
        """Of the inputs alone."""
        rows = evenly(self.rows(FIT), FITTED_ROWS)
        return FlexibleModel(self.task, self.log.states[rows], self.log.actions[rows])
