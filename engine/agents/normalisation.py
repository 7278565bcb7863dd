"""The scaling that stands between raw states and a network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..tasks.codec import Part
from ..tasks.frames import MAX_FRAMES
from ..tasks.task import Task
from .inputs import flat_width


@dataclass(frozen=True, eq=False)
class Normalisation:
    """clip((x − mean) / deviation, ±limit), in float64. Each is (n,), or the limit is a number.

    With ``per_frame`` they are one frame's, repeated for each frame of a stack.
    """

    mean: Array
    deviation: Array
    limit: float | Array = math.inf
    per_frame: bool = False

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
        return Normalisation(self.mean[order], self.deviation[order], limit, self.per_frame)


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
    per_frame = any(each.per_frame for each in normalisations.values())
    return Normalisation(columns[0], columns[1], columns[2], per_frame)


def for_frames(normalisations: Normalisations, task: Task) -> Normalisations:
    """Statistics of one frame, repeated, if the task's bounds repeat as a stack's do."""
    parts = {key_of(part): part for part in task.observation.parts if part.kind == "Box"}
    repeated = {
        key: _repeated(own, parts[key]) if key in parts and not task.time_feature else own
        for key, own in normalisations.items()
    }
    # A stack has the same number of frames under every key.
    counts = {repeated[key].size / own.size for key, own in normalisations.items()}
    return repeated if len(counts) == 1 else normalisations


def _repeated(own: Normalisation, part: Part) -> Normalisation:
    frames, rest = divmod(part.size, own.size)
    if rest or not 1 < frames <= MAX_FRAMES or np.ndim(own.limit):
        return own
    # Frames lie one after another, or else side by side along the last axis.
    run = (
        own.size if part.shape[0] == frames or part.shape[-1] % frames else part.shape[-1] // frames
    )
    bounds = np.array([part.low, part.high])
    tiles, repeats = bounds.reshape(2, frames, -1), bounds.reshape(2, -1, frames)
    if not ((tiles == tiles[:, :1]).all() or (repeats == repeats[..., :1]).all()):
        return own
    mean, deviation = (
        np.tile(x.reshape(-1, run), frames).ravel() for x in (own.mean, own.deviation)
    )
    return Normalisation(mean, deviation, own.limit, per_frame=True)


def frame_means(steps: Normalisations | Sequence[Normalisation], task: Task) -> Array | None:
    """The inputs that an agent's first normalisation turns into 0, if that is ``per_frame``."""
    if not steps:
        return None
    first = joined(steps, task, "the normalisation file") if isinstance(steps, dict) else steps[0]
    return first.mean if first.per_frame else None
