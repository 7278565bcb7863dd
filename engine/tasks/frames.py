"""Earlier observations as more features, for an agent that reads a stack of frames.

After a state's own features come, for each earlier frame, ``rate(x)``, then ``previous(rate(x))``
and so on. A category has ``previous(x)``, then ``previous(previous(x))``. Neighbouring frames are
nearly equal, so it is their difference that Shapley values and searches can tell apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from .features import Feature

MAX_FRAMES = 16


def earlier_names(names: Sequence[str], own: Sequence[Feature], frames: int) -> Iterator[str]:
    """As a rule writes them, given how it writes the features themselves."""
    for lag in range(frames - 1):
        for name, feature in zip(names, own, strict=False):
            latest = f"previous({name})" if feature.is_category else f"rate({name})"
            yield "previous(" * lag + latest + ")" * lag


def earlier_features(own: Sequence[Feature], frames: int) -> Iterator[Feature]:
    names = earlier_names([feature.name for feature in own], own, frames)
    for name, feature in zip(names, [*own] * (frames - 1), strict=True):
        if feature.is_category:
            yield replace(feature, name=name)
        else:
            yield Feature(name, per_time(feature.unit, "step"))


def per_time(unit: str, time: str) -> str:
    """The unit of a rate. One with no unit stays so."""
    if unit.endswith(f"/{time}"):
        return f"{unit}²"
    return unit and (f"({unit})/{time}" if "/" in unit else f"{unit}/{time}")


class History:
    """Adds the earlier features to each state of one episode in turn."""

    def __init__(self, own: Sequence[Feature], frames: int) -> None:
        self._own, self._frames = own, frames
        self._last: list[float] = []
        self._earlier: list[float] = []

    def __call__(self, state: list[float]) -> list[float]:
        each = zip(self._own, state, self._last or state, strict=False)
        latest = [old if feature.is_category else new - old for feature, new, old in each]
        older = self._earlier or latest * (self._frames - 1)
        self._last, self._earlier = state, (latest + older)[: len(older)]
        return state + self._earlier


def frames_of(own: Sequence[Feature], now: Array, earlier: Array) -> list[Array]:
    """Each frame (m, own), the newest first. Before an episode's start they repeat its first."""
    is_category, frames = np.array([feature.is_category for feature in own]), [now]
    for block in np.hsplit(earlier, earlier.shape[1] // len(own)):
        frames.append(np.where(is_category, block, frames[-1] - block))
    return frames
