"""One episode under stated conditions: some of the environment's numbers, noise and delay."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.episodes import Episodes, play
from ..tasks.policy import Policy
from ..tasks.task import Task
from .parameters import Parameter, all_changed, find_parameters
from .stress import LONGEST_DELAY, Delay, Factor, Noise, feature_spreads, stressed, takes_noise

if TYPE_CHECKING:
    from ..environments.stepper import Stepper

Span = tuple[float, float]
_LISTED = 20


@dataclass(frozen=True)
class Range:
    """With ``low`` equal to ``high`` it is one value."""

    factor: Factor
    low: float
    high: float


@dataclass(frozen=True)
class Conditions:
    """A value for each thing that is not as usual."""

    values: tuple[tuple[Factor, float], ...] = ()

    @property
    def named(self) -> dict[str, float]:
        return {factor.name: value for factor, value in self.values}

    @property
    def text(self) -> str:
        said = (f"{f.name} {_exact(value)}{'%' * isinstance(f, Noise)}" for f, value in self.values)
        return ", ".join(said)

    @property
    def flags(self) -> list[str]:
        """As ``shapline verify`` takes them."""
        flags = []
        for factor, value in self.values:
            if isinstance(factor, Parameter):
                flags += ["--vary", f"{factor.name}={_exact(value)}"]
            else:
                flags += ["--noise" if isinstance(factor, Noise) else "--delay", _exact(value)]
        return flags

    def played(
        self, spec: EnvSpec, policy: Policy, seed: int, spreads: Array, info: bool
    ) -> Episodes:
        """In a worker. The record has the true states, and the actions that took effect."""
        for factor, value in sorted(self.values, key=lambda pair: isinstance(pair[0], Delay)):
            policy = stressed(policy, factor, value, spreads)
        with self._environments(spec) as envs:
            return play(spec, envs, policy, [seed], record=True, info=info)

    def _environments(self, spec: EnvSpec) -> AbstractContextManager[list["Stepper"]]:
        from ..rollouts.warm import steppers

        changes = [(each, value) for each, value in self.values if isinstance(each, Parameter)]
        return all_changed(spec, changes, 1) if changes else steppers(spec, 1)


def _exact(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def noise_spreads(
    spec: EnvSpec, policy: Policy, factors: Iterable[Factor], pool: WorkerPool, job: Job
) -> Array:
    """What noise is a percentage of. It is the same at every call, so a failure repeats."""
    is_noisy = any(isinstance(factor, Noise) for factor in factors)
    return feature_spreads(spec, policy, pool, job) if is_noisy else np.zeros(0)


def named_ranges(
    spec: EnvSpec,
    task: Task,
    vary: Mapping[str, Span],
    noise: Span | None,
    delay: Span | None,
    pool: WorkerPool,
) -> list[Range]:
    """``vary`` goes by the names of the environment's arguments, or of its other numbers."""
    found = pool.call(find_parameters, spec, task.masked) if vary else ()
    ranges = [Range(_parameter(name, found, spec), *span) for name, span in vary.items()]
    return ranges + [Range(f, *span) for f, span in ((Noise(), noise), (Delay(), delay)) if span]


def _parameter(name: str, found: Sequence[Parameter], spec: EnvSpec) -> Parameter:
    known = {parameter.name: parameter for parameter in found}
    if name in known:
        return known[name]
    said = f"{spec.name} has no number called {name[:80]!r} that can be varied."
    if close := get_close_matches(name, known, 1, 0.6):
        raise ShaplineError(f"{said} Did you mean {close[0]}?")
    listed = f" It has {', '.join(list(known)[:_LISTED])}." if known else ""
    raise ShaplineError(
        f"{said}{listed} An argument with no number as its default needs one first."
    )


def check_ranges(ranges: Sequence[Range], task: Task) -> None:
    names = [each.factor.name for each in ranges]
    for each in ranges:
        factor, name, low, high = each.factor, each.factor.name, each.low, each.high
        if not (math.isfinite(high - low) and low <= high):
            raise ShaplineError(f"The range of {name} is {low:g} to {high:g}. Make it rise.")
        if names.count(name) > 1:
            raise ShaplineError(f"{name} has two ranges. Give it one.")
        if low < 0 and not isinstance(factor, Parameter):
            raise ShaplineError(f"The {name} cannot be {low:g}. Start it at 0 or more.")
        if isinstance(factor, Delay) and (low % 1 or high % 1 or high > LONGEST_DELAY):
            raise ShaplineError(
                f"A delay is a whole number of steps, up to {LONGEST_DELAY:,}, "
                f"and this range is {low:g} to {high:g}."
            )
        if isinstance(factor, Noise) and not takes_noise(task):
            raise ShaplineError("The observations are discrete, so noise has no size. Try a delay.")
