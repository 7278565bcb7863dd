"""What a Stable-Baselines3 file shows of its training, to be held against an environment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..tasks.codec import Codec, Part
from .normalisation import key_of

HOW_TO_GIVE_STATISTICS = (
    'Give them with --normalize, as JSON or .npz with "mean" and "var": '
    "np.savez('stats.npz', mean=env.obs_rms.mean, var=env.obs_rms.var)."
)


@dataclass(frozen=True, eq=False)
class Doubt:
    """Other ways to set the agent up, among which play may decide.

    rivals: each completes "with …", and has a function from the agent as it is to that one.
    warning: stands until play settles it. It may be empty.
    expects_rival: the file shows that the agent is wrong as it is, so that winning proves nothing.
    """

    rivals: tuple[tuple[str, Callable[[Any], Any]], ...]
    warning: str = ""
    expects_rival: bool = False


@dataclass(frozen=True, eq=False)
class Traces:
    """observation: the space that the agent was trained on.

    last_states: the last raw observations of its training, (e, size) by key.
    gymnasium: the major version that it was trained with. The older gym counts as 0.
    """

    observation: Codec
    last_states: dict[str, Array]
    gymnasium: int | None = None
    doubts: tuple[Doubt, ...] = ()


def differing_bounds(traces: Traces, given: Codec) -> str:
    """The first of the agent's bounds that contradicts the environment's, in words, or "".

    A missing bound contradicts nothing, since old versions had none.
    """
    for own, theirs, ours, others in _boxes(traces.observation, given):
        # Only Gymnasium's larger tasks changed their bounds between versions, or a few by more.
        is_large = theirs.size >= 8
        factor, allowed = (2.5, theirs.size // 4) if is_large else (1.01, 0)
        small, large = np.sort(np.abs([ours, others]), axis=0)
        differs = (np.isfinite(ours) & (large > factor * small + 1e-6)).any(axis=0)
        if differs.sum() > allowed:
            i = int(differs.argmax())
            spans = [f"{ends[0, i]:.4g} to {ends[1, i]:.4g}" for ends in (ours, others)]
            return f"observation{own.place}[{i}] ran from {spans[0]}, and here from {spans[1]}"
    return ""


def sign_of_normalising(traces: Traces, given: Codec, keeps_bounds: bool) -> str:
    """What suggests Gymnasium's NormalizeObservation in training, in words, or "".

    Since Gymnasium 1.0 it gives an unbounded space of float32. Before, it kept the space, and shows
    only in a task that ``keeps_bounds``. Many of people's own do not.
    """
    for own, theirs, ours, others in _boxes(traces.observation, given):
        if traces.gymnasium != 0 and own.dtype == "float32" and np.isinf(ours).all():
            if np.isfinite(others).any():
                return "its stored bounds are infinite where the environment's are not"
            if theirs.dtype == "float64":
                return "it was trained on unbounded float32, where the environment gives float64"
        seen = traces.last_states.get(key_of(own), np.empty((0, 0)))
        if keeps_bounds and seen.shape[1] == own.size and is_far_outside(seen, own):
            return "its last observation in training lies far outside the bounds"
    return ""


def is_far_outside(states: Array, part: Part) -> bool:
    """Whether any of (e, size) is beyond a bound by half the range. Tasks may overstep."""
    low, high = np.array(part.low), np.array(part.high)
    with np.errstate(invalid="ignore"):
        return bool((np.abs(states - (low + high) / 2) > high - low).any())


def _boxes(ours: Codec, theirs: Codec) -> Iterator[tuple[Part, Part, Array, Array]]:
    """The two sides of each Box, and their bounds (2, size). Ours may end in the time feature."""
    given = {part.path: part for part in theirs.parts if part.kind == "Box"}
    for own in ours.parts:
        other = given.get(own.path)
        if other and own.kind == "Box" and own.size - other.size in (0, 1):
            bounds = np.array([own.low, own.high])[:, : other.size]
            yield own, other, bounds, np.array([other.low, other.high])
