"""Plain words on what a log cannot show, and on what may mislead in it."""

from collections.abc import Iterator

import numpy as np

from ...agents.log_agent import LogAgent
from ...core.arrays import Array
from ...logs.holding_out import FIT, HELD_OUT, evenly
from ...logs.log import Log
from ...rules.model import Rule
from ...scores.held_out import LogScores, percent
from ...tasks.outputs import Choice
from ..remarks import listed
from .judging import past_warm_up

_ROWS = 5000
_BINS = 24
# The share of a column's variance that another column, or the output, must explain. A choice
# explains much of whatever it is a threshold on, so there it must be nearly all.
_TWINS, _EFFECT, _LEVELS = 0.95, 0.85, 0.97
# An effect shows within this many rows. A slower one is the plant, which a controller does read.
_LAGS = 3


def remarks_on_log(rule: Rule, agent: LogAgent, scores: LogScores, allowed: Array) -> list[str]:
    log, rows = agent.log, evenly(agent.rows(FIT), _ROWS)
    varies = allowed & (np.ptp(log.states[rows], axis=0) > 0)
    columns, names = np.flatnonzero(varies).tolist(), log.task.feature_names
    remarks = []
    if scores.unexplained and scores.standing != "not explained":
        outputs = listed([log.task.outputs[i].name for i in scores.unexplained])
        remarks.append(f"Not explained by the log's inputs: {outputs}.")
    remarks += [*_on_effects(rule, log, rows, columns), *_on_twins(rule, log, rows, columns)]
    constant = np.flatnonzero(allowed & (agent.ranges[0] == agent.ranges[1]))
    if len(constant):
        idle = listed([names[i] for i in constant])
        remarks.append(f"Constant in the log, which cannot show what a change would do: {idle}.")
    return [*remarks, *_on_starts(rule, agent, scores)]


def _on_twins(rule: Rule, log: Log, rows: Array, columns: list[int]) -> Iterator[str]:
    """Each column that the rule reads, with those that it does not and that tell the same."""
    states, names, read = log.states[rows], log.task.feature_names, rule.features_used
    for i in (i for i in read if i in columns):
        others = (j for j in columns if j not in read)
        if twins := [names[j] for j in others if _told(states[:, i], states[:, j]) > _TWINS]:
            yield (
                f"{listed([names[i], *twins])} could stand in for each other: they move together "
                f"in this log. The rule reads {names[i]}, and the controller may not."
            )


def _on_effects(rule: Rule, log: Log, rows: Array, columns: list[int]) -> Iterator[str]:
    rows = rows[~np.isin(rows[:, None] - np.arange(2 * _LAGS), log.starts).any(axis=1)]
    for place, output in enumerate(log.task.outputs if len(rows) > 2 * _BINS else ()):
        now, *earlier = (log.actions[rows - lag, place] for lag in range(_LAGS + 1))
        for i in columns:
            values, name = log.states[rows, i], log.task.features[i].name
            same, after = _told(values, now), max(_told(values, then) for then in earlier)
            ahead = _told(log.states[rows - 1, i], now)
            slower = _told(values, log.actions[rows - 2 * _LAGS, place])
            follows = after > max(_EFFECT, slower) and 1 - after < 0.8 * (1 - max(same, ahead))
            # A cause moves with its result too. It is in doubt if something else could be one.
            is_read, has_rival = i in rule.features_used, bool(set(columns) - {*rule.features_used})
            least = _LEVELS if isinstance(output, Choice) else _EFFECT
            # An effect changes whenever the output does, and a rule that reads it needs no memory.
            keeps_up = 2 * (values != log.states[rows - 1, i]).sum() >= (now != earlier[0]).sum()
            is_doubtful = has_rival and keeps_up and not (is_read and rule.cells)
            mirrors = same > least and same >= ahead and is_doubtful
            if follows or mirrors:
                how = "follows it within a few rows" if follows else "is nearly a function of it"
                advice = " The rule reads it. If it comes after the controller, leave it out."
                yield f"{name} looks like an effect of {output.name}: it {how}." + advice * is_read


def _on_starts(rule: Rule, agent: LogAgent, scores: LogScores) -> Iterator[str]:
    log, rows = agent.log, agent.rows(HELD_OUT)
    later = past_warm_up(log, rows)
    if rule.cells and 0 < len(later) < len(rows):
        settled = log.task.agreement(log.actions[later], agent.replayed(rule)[later])
        if 1 - settled < 0.5 * (1 - scores.agreement) - 1e-4:
            yield (
                "Most mistakes are at the starts of runs, where the log does not show what the "
                f"controller remembered. After those, the agreement is {percent(settled)}."
            )


def _told(values: Array, by: Array) -> float:
    """The share of their variance that a function of the other column explains: a line, or a line
    within each of a few bins."""
    bins = min(_BINS, max(len(by) // 30, 1))
    levels = np.unique(by)
    edges = levels if len(levels) <= bins else np.unique(np.quantile(by, np.arange(bins) / bins))
    groups = np.searchsorted(edges, by, "right") - 1
    counts = np.maximum(np.bincount(groups), 1)
    x, y = (own - (np.bincount(groups, own) / counts)[groups] for own in (by, values))
    slopes = np.bincount(groups, x * y) / (np.bincount(groups, x * x) + 1e-12 * by.var() + 1e-300)
    rest = y - slopes[groups] * x
    return float(1 - rest.var() / values.var()) if values.var() else 0.0
