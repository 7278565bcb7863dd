"""Where a log's runs begin: at each file, at each episode, and after a gap in time."""

import numpy as np
import pyarrow.compute as pc

from ..core.arrays import Array
from ..core.tables.numbers import read_numbers
from .recording import Recording, as_text, is_blank
from .roles import COUNTERS, ENDS, STARTS, words_of

# A controller runs on through a few lost rows, so its memory must too. This many periods do not.
_GAP = 10
_SHORTEST_RUN = 5  # Shuffled rows fall more often than this.


def episode_numbers(recording: Recording, title: str, is_time: bool) -> Array:
    """A number for each row's episode, (m,), that rises in the order of their first rows.

    The column is a label, a flag of an episode's start or end, or a count of its steps.
    """
    table = recording.table
    if not title:
        return np.zeros(len(table))
    column, words = recording.find(title)[0], words_of(title)

    def flags(column: int) -> Array:
        return read_numbers(as_text(table.columns[column])) == 1

    if STARTS.fullmatch(words):
        return np.cumsum(flags(column), dtype=float)
    if ENDS.fullmatch(words):  # Gymnasium has two: terminated and truncated.
        kindred = [c for c, other in enumerate(table.titles) if ENDS.fullmatch(words_of(other))]
        ends = np.any([flags(c) for c in kindred], axis=0)
        return np.cumsum(ends, dtype=float) - ends
    text = as_text(table.columns[column])
    if is_time or COUNTERS.fullmatch(words):
        counts = read_numbers(text)
        return np.cumsum(np.diff(counts, prepend=counts[0]) < 0, dtype=float)
    coded = text.combine_chunks().dictionary_encode()
    labels = coded.indices.to_numpy().astype(float)
    known = pc.invert(is_blank(coded.dictionary)).to_numpy(zero_copy_only=False)[labels.astype(int)]
    changes = np.diff(labels[known], prepend=-1) != 0
    # Environments that are stepped together write their rows in turn. Else a label may come again.
    if changes.sum() <= len(changes) / 2:
        labels[known] = np.cumsum(changes)
    return np.where(known, labels, np.nan)


def usual_step(steps: Array) -> float | None:
    """The period, from the steps (t,) in time within episodes. None if time stands still."""
    moving = steps[steps > 0]
    if not len(moving):
        return None
    # A coarse clock repeats itself, and a real one jitters. The mean is right for both.
    middle = np.median(moving)
    period = steps[steps < 1.75 * middle].mean()
    # Rounded where the clock's own noise would show in the rule's text.
    short = float(f"{period:.3g}")
    return short if abs(short - period) < 5e-4 * period else float(f"{period:.6g}")


def are_restarts(steps: Array, falls: Array, period: float | None) -> Array:
    """Which of the ``falls`` in time are a clock that was set back, and not rows out of order."""
    has_run = np.diff(falls, prepend=0) >= _SHORTEST_RUN
    return has_run & (steps[falls] < -2.5 * (period or np.inf))  # A swap goes back one or two.


def gaps(steps: Array, within: Array) -> Array:
    """Which steps in time (t,) are gaps. Only those ``within`` an episode show what is usual."""
    moving = steps[within & (steps > 0)]
    if not len(moving):
        return np.zeros(len(steps), bool)
    # A logger that writes only on a change has long steps as a matter of course.
    return steps > 1.001 * max(_GAP * np.median(moving), 3 * np.quantile(moving, 0.9))
