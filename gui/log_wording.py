"""A log's size and its moments, in words."""

from datetime import datetime, timedelta

import numpy as np

from ..engine.agents.log_agent import LogAgent
from ..engine.core.arrays import Array
from ..engine.logs.log import Log
from .wording import counted, significant

NEEDS_SIMULATOR = "This needs a simulator and an agent to play in it, and a log has only its rows."


def log_summary(log: Log) -> str:
    size = f"{counted(len(log.states), 'row')} in {counted(len(log.lengths), 'run')}"
    return f"{size}, every {duration(log.period)}" if log.period else size


def outside_note(agent: LogAgent, states: Array) -> str:
    """Which features of these states (m, n) the log never had such values of."""
    parts = [
        f"{agent.task.feature_names[i]} ({' to '.join(map(significant, agent.ranges[:, i]))})"
        for i in np.flatnonzero(agent.outside(states).any(axis=0))
    ]
    return f"Outside the recorded range of {', '.join(parts)}." if parts else ""


def duration(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min")):
        if seconds % size == 0:
            return f"{seconds / size:g} {unit}"
    return f"{seconds:.4g} s" if seconds >= 1 else f"{1000 * seconds:.4g} ms"


def moment(log: Log, row: int) -> str:
    """When a row was recorded, and in which run."""
    seconds, run = float(log.times[row]), int(np.searchsorted(log.starts, row, side="right"))
    if log.period is None:
        when = f"step {seconds:,.0f}"
    else:
        when = clock(seconds, log.period, with_date=True) if log.dated else f"{seconds:.9g} s"
    return f"run {run} · {when}" if len(log.lengths) > 1 else when


def clock(seconds: float, step: float, with_date: bool) -> str:
    """Seconds since 1970, as finely as a ``step`` in them needs."""
    when = datetime(1970, 1, 1) + timedelta(seconds=round(seconds, 3))
    finest = "minutes" if step % 60 == 0 else "seconds" if step % 1 == 0 else "milliseconds"
    return when.isoformat(" ", finest)[0 if with_date else 11 :]
