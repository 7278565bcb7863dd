"""Where memory starts afresh among the rows of a file of states."""

from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError, located
from .files import read_recordings
from .log import Columns
from .runs import episode_numbers, gaps
from .times import read_times


def sequences_in(path: Path, count: int, given: Columns, usual: Columns) -> tuple[Array, Array]:
    """An order for its ``count`` rows, and the lengths of the runs that they then make.

    A run ends with its episode, at a gap in time, and where time goes back. A column that is not
    ``given`` is the ``usual`` one, if the file has that.
    """
    (recording,) = read_recordings([path])
    time, episode = (
        named if named is not None else default if default in recording.table.titles else ""
        for named, default in ((given.time, usual.time), (given.episode, usual.episode))
    )
    if not (time or episode):
        return np.arange(count), np.array([count])
    with located(recording.name):
        numbers = episode_numbers(recording, episode or "", episode == time)
        seconds = read_times(recording, recording.find(time)[0]).seconds if time else numbers
        if len(numbers) != count or not np.isfinite(numbers + seconds).all():
            raise ShaplineError(
                f"each row needs its {' and '.join(filter(None, (time, episode)))}."
            )
    order = np.argsort(numbers, kind="stable")
    within, steps = np.diff(numbers[order], prepend=-1) == 0, np.diff(seconds[order], prepend=0)
    within &= steps >= 0
    starts = np.flatnonzero(~within | gaps(steps, within) if time else ~within)
    return order, np.diff(starts, append=count)
