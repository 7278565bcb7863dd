"""How fast a simulator is, from its first few steps."""

import math
import time
from dataclasses import dataclass

import numpy as np

from ..core.child import heartbeat
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.episodes import BLOCK, Episodes, run_block
from ..rollouts.seeds import fitting_seeds
from ..tasks.policy import Policy

PROBE_STEPS = 50
TIMING = "Timing the simulator"

# Fewer would all go on warming up.
_FEWEST_STEPS = 10
# A guess at the length of an episode that has no time limit, and outlasted the probe.
_OPEN_LENGTH = 100


def now() -> float:
    """The one clock that searches are timed by."""
    return time.perf_counter()


@dataclass(frozen=True)
class Pace:
    """Seconds in one process for a ``step``, for a ``reset``, and to ``make`` an environment.

    The probe took ``steps``, which count in the budget. Episodes take about ``length`` steps and
    no more than ``limit``, and one was ``seen`` to last so long. Unless it is ``whole``, the probe
    gave up because it was too slow.
    """

    limit: int
    length: float
    seen: int = 1
    steps: int = 0
    step: float = 0.0
    reset: float = 0.0
    make: float = 0.0
    whole: bool = True

    @property
    def episode(self) -> float:
        return self.reset + self.length * self.step

    @property
    def per_step(self) -> float:
        """With its share of a reset."""
        return self.episode / self.length


def measure_pace(
    spec: EnvSpec,
    policy: Policy,
    budget: int | None,
    seed: int,
    pool: WorkerPool,
    job: Job,
    patience: float = math.inf,
) -> Pace:
    """No clock sets the number of steps, so the rest of the budget repeats. They leave room for
    two episodes. It gives up if it would take more than ``patience`` seconds."""
    job.progress(TIMING)
    return pool.call(_probe, spec, policy, budget, seed, patience, job=job)


def _probe(spec: EnvSpec, policy: Policy, budget: int | None, seed: int, patience: float) -> Pace:
    from ..rollouts.warm import steppers  # Gymnasium is imported only where environments run.

    with steppers(spec, 1) as (env,):
        limit, is_open = env.info.max_steps, env.info.capped
    guess = min(limit, _OPEN_LENGTH) if is_open else limit
    size = PROBE_STEPS if budget is None else min(PROBE_STEPS, budget - 2 * limit)
    if size < _FEWEST_STEPS:
        return Pace(limit, guess)
    random = np.random.default_rng([seed, 1])

    def timed(cut: int) -> tuple[float, Episodes]:
        began = now()
        played = run_block(spec, policy, fitting_seeds(random, 1), True, cut)
        return now() - began, played

    timed(1)  # The first calls import and compile things.
    began = now()
    with steppers(spec, 2):
        make = now() - began
    short, played = timed(1)
    lengths: list[int] = []
    ended: list[int] = []
    seconds, left, whole = 0.0, size - 2, True
    while left and whole:
        cut = left if lengths else 4
        took, played = timed(cut)
        seconds, left = seconds + took, left - played.steps
        lengths.append(played.steps)
        ended += [played.steps] * (played.steps < cut)
        # A reset and a step took `short`. The rest of each episode is steps alone.
        later = sum(lengths) - len(lengths)
        step = (seconds - len(lengths) * short) / later if later else short
        step = step if step > 0 else seconds / sum(lengths)
        whole = step * left <= patience
    reset = max(0.0, short - step)
    step = max(step - _saved_in_a_block(policy, played), step / 5)
    length = float(np.mean(ended)) if ended else guess
    return Pace(limit, length, max(lengths), size - left, step, reset, make, whole)


def _saved_in_a_block(policy: Policy, played: Episodes) -> float:
    """The probe asks the policy about one state at a time, and a search about a block of them."""
    seconds = []
    for count in (1, BLOCK):
        began = now()
        policy.act(np.repeat(played.states[:1], count, axis=0))
        seconds.append((now() - began) / count)
        heartbeat()
    return max(0.0, seconds[0] - seconds[1])
