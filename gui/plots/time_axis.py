"""What runs along the bottom of a time plot: an episode's steps, or a log's clock."""

from math import ceil, floor, log10

import numpy as np

from ...engine.logs.log import Log
from ..log_wording import clock

_DAY = 86_400
_CLOCK_STEPS = (1, 2, 5, 10, 15, 30, *(60 * m for m in (1, 2, 5, 10, 15, 30)))
_HOUR_STEPS = tuple(3600 * hours for hours in (1, 2, 3, 6, 12))


class StepAxis:
    """``length`` steps. If it ``snaps``, a click near a disagreement picks that."""

    unit, snaps, tick_pixels = "step", False, 45

    def __init__(self, length: int) -> None:
        self.length = length

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Each one's place in steps, and its label."""
        steps = round_values(0, max(self.length, 1), most)
        return [(step, f"{step:.0f}") for step in steps if step % 1 == 0]

    def column(self) -> tuple[str, list[object]]:
        """A table's first column: its name, and a value for each row."""
        return "step", list(range(self.length + 1))


class LogAxis(StepAxis):
    """A page of a log's rows, by the time at which each was recorded."""

    snaps, tick_pixels = True, 80

    def __init__(self, log: Log, page: range) -> None:
        super().__init__(len(page))
        self._log, self._times = log, log.times[page.start : page.stop]
        self.unit = "step" if log.period is None else "time" if log.dated else "s"

    def ticks(self, most: int) -> list[tuple[float, str]]:
        rows = np.arange(self.length)
        moments = self._moments(most) if self._times[-1] > self._times[0] else []
        return [(float(np.interp(time, self._times, rows)), text) for time, text in moments]

    def column(self) -> tuple[str, list[object]]:
        times, period = self._times.tolist(), self._log.period
        if period and self._log.dated:
            return "time", [clock(time, min(period, 1), with_date=True) for time in times]
        return "seconds" if period else "step", times

    def _moments(self, most: int) -> list[tuple[float, str]]:
        first, last = float(self._times[0]), float(self._times[-1])
        least = (last - first) / most
        if not self._log.dated:
            return [(time, f"{time:.10g}") for time in round_values(first, last, most)]
        if least < 0.5:
            return [(time, clock(time, 0.001, False)) for time in round_values(first, last, most)]
        usual = (step for step in (*_CLOCK_STEPS, *_HOUR_STEPS) if step >= least)
        step = next(usual, _DAY * ceil(least / _DAY))
        times = range(ceil(first / step) * step, int(last) + 1, step)
        # Midnight has the date.
        return [
            (t, clock(t, step, False) if t % _DAY else clock(t, step, True)[:10]) for t in times
        ]


def round_values(low: float, high: float, most: float) -> list[float]:
    """Round values from ``low`` to ``high``, evenly spaced by at least a ``most``-th of that."""
    least = (high - low) / most
    power = 10.0 ** floor(log10(least))
    size = next(power * factor for factor in (1, 2, 2.5, 5, 10, 20) if power * factor >= least)
    return [i * size for i in range(ceil(low / size), floor(high / size) + 1)]
