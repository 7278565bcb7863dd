"""The scaling that stands between raw states and a network."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..tasks.codec import Part
from ..tasks.task import Task
from .inputs import flat_width


@dataclass(frozen=True, eq=False)
class Normalisation:
    """clip((x − mean) / deviation, ±limit), in float64. Each is (n,), or the limit is a number."""

    mean: Array
    deviation: Array
    limit: float | Array = math.inf

    def __post_init__(self) -> None:
        shape = self.mean.shape
        if (
            len(shape) != 1
            or self.deviation.shape != shape
            or np.shape(self.limit) not in ((), shape)
        ):
            raise ValueError("mean, deviation and limit differ in shape")
        finite = np.isfinite(self.mean).all() and np.isfinite(self.deviation).all()
        if not (finite and (self.deviation > 0).all() and np.all(self.limit > 0)):
            raise ValueError("the statistics are not finite and positive")

    @property
    def size(self) -> int:
        return len(self.mean)

    def __call__(self, states: Array) -> Array:
        scaled = (states - self.mean) / self.deviation
        return np.minimum(np.maximum(scaled, -self.limit), self.limit)  # Quicker than clip.

    def reordered(self, order: Array) -> "Normalisation":
        limit = self.limit[order] if isinstance(self.limit, np.ndarray) else self.limit
        return Normalisation(self.mean[order], self.deviation[order], limit)


Normalisations = dict[str, Normalisation]
"""By the key of a Dict observation, or else one for the `WHOLE` flat input."""

WHOLE = ""


def key_of(part: Part) -> str:
    return ".".join(map(str, part.path))


def misfit(normalisations: Normalisations, task: Task, file: str) -> str:
    """Why the statistics in ``file`` are not for this task. Empty if they fit."""
    sizes = {key_of(p): p.size for p in task.observation.parts if p.kind == "Box"}
    sizes[WHOLE] = flat_width(task)
    for key, normalisation in normalisations.items():
        if key not in sizes:
            problem = f"This agent has no Box at observation[{key!r}], which {file} normalises"
        elif sizes[key] != normalisation.size:
            place = f" at observation[{key!r}]" * (key != WHOLE)
            problem = (
                f"This agent takes {sizes[key]} inputs{place}; "
                f"{file} normalises {normalisation.size}"
            )
        else:
            continue
        return f"{problem}. Give the agent's own statistics, with --normalize."
    return ""


def joined(normalisations: Normalisations, task: Task, file: str) -> Normalisation:
    """One normalisation of ``task.one_hot(states)``. Keys with no statistics pass unchanged."""
    if reason := misfit(normalisations, task, file):
        raise ShaplineError(reason)
    if WHOLE in normalisations:
        return normalisations[WHOLE]
    columns = np.tile([[0.0], [1.0], [math.inf]], flat_width(task))
    start = 0
    for part in task.observation.parts:
        if own := normalisations.get(key_of(part)):
            columns[:, start : start + own.size] = np.broadcast_arrays(
                own.mean, own.deviation, own.limit
            )
        start += part.one_hot_width
    return Normalisation(*columns)
