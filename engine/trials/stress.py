"""Agent and rule as one thing gets worse: noisy sensors, late actions or a changed environment."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.episodes import BLOCK, Episodes, play, run_block, run_episodes
from ..rollouts.repeats import in_turn, repeats
from ..rollouts.seeds import trial_seeds
from ..scores.scorecard import DOES_NOT_REPEAT, Score, Scorecard, student_margin
from ..scores.sweeps import SweepPoint, SweepSummary
from ..tasks.policy import Policy
from ..tasks.task import Task
from .impairments import Delayed, Noisy, noisy_features
from .parameters import Parameter, changed, kept

if TYPE_CHECKING:
    from ..environments.stepper import Stepper

LONGEST_DELAY = 10_000


@dataclass(frozen=True)
class Noise:
    """Gaussian, on each measured number, in percent of its spread over the agent's states."""

    name: str = "observation noise"
    value: float = 0.0


@dataclass(frozen=True)
class Delay:
    """Each action takes effect this many steps late. Until then, the first one is held."""

    name: str = "action delay"
    value: float = 0


Factor = Noise | Delay | Parameter
"""What a sweep varies. Its ``value`` is the usual one."""


@dataclass(frozen=True)
class Sweep:
    factor: Factor
    low: float
    high: float
    count: int = 7
    episodes: int = 20

    @classmethod
    def usual(cls, factor: Factor) -> "Sweep":
        """A range that is worth a first look."""
        if isinstance(factor, Parameter):
            low, high = sorted((0.25 * factor.value, 1.75 * factor.value))
            return cls(factor, low, high or 1.0 * (low == 0))
        return cls(factor, 0, 120 if isinstance(factor, Noise) else 6)

    @property
    def levels(self) -> tuple[float, ...]:
        """Evenly spaced. They are whole for a delay, and for a whole parameter if there is room."""
        levels = np.linspace(self.low, self.high, self.count)
        roomy = isinstance(self.factor.value, int) and self.high - self.low >= self.count - 1
        if roomy or isinstance(self.factor, Delay):
            levels = levels.round()
        return tuple(dict.fromkeys(float(f"{level:.9g}") for level in levels))


@dataclass(frozen=True)
class Stressor:
    """A factor at one value, as a `Variation` to play. Noise needs the features' ``spreads``."""

    factor: Factor
    value: float
    spreads: tuple[float, ...] = ()

    @property
    def text(self) -> str:
        unit = {Noise: "%", Delay: " step" + "s" * (self.value != 1)}.get(type(self.factor), "")
        return f"{self.factor.name} = {self.value:.6g}{unit}"

    def policy(self, policy: Policy) -> Policy:
        return stressed(policy, self.factor, self.value, np.array(self.spreads))

    def environment(self, spec: EnvSpec, render: bool = False) -> "Stepper":
        from ..environments.stepper import Stepper

        if not isinstance(self.factor, Parameter):
            return Stepper(spec, render)
        with changed(spec, self.factor, self.value, 1, render) as (env,):
            return env

    def in_force(self, env: "Stepper") -> AbstractContextManager[None]:
        factor = self.factor
        return kept(env, factor, self.value) if isinstance(factor, Parameter) else nullcontext()


@dataclass(frozen=True, eq=False)
class Level:
    """The returns at one value, or else the ``failure`` of the environment there.

    Only returns are measured: the scorecard's agreement and switching are NaN. ``course``
    is a digest of every state and return, which is equal where the episodes were. The
    ``stressor`` plays any of them again.
    """

    value: float
    scorecard: Scorecard | None
    failure: str = ""
    course: bytes = b""
    stressor: Stressor | None = None


def run_sweep(
    spec: EnvSpec, agent: Policy, rule: Policy, sweep: Sweep, pool: WorkerPool, job: Job
) -> tuple[Level, ...]:
    """Publishes each `Level`. Both policies meet the same trial seeds and noise at every one."""
    _check(agent.task, sweep)
    seeds, factor = trial_seeds(sweep.episodes), sweep.factor
    blocks = [seeds[start : start + BLOCK] for start in range(0, len(seeds), BLOCK)]
    spreads = feature_spreads(spec, agent, pool, job) if isinstance(factor, Noise) else np.zeros(0)
    probed = run_episodes(spec, agent, seeds[:2], pool, job, True, "Trying whether seeds repeat")
    repeated = repeats(spec, agent.task, probed, pool, job, probed.steps * len(seeds))
    levels: list[Level] = []
    for value in sweep.levels:
        job.progress(f"Varying {factor.name}", len(levels), len(sweep.levels))
        both = [stressed(policy, factor, value, spreads) for policy in (agent, rule)]
        groups = [both[:1], both[1:]] if repeated else [both]
        tasks = [(spec, group, block, factor, value) for group in groups for block in blocks]
        outcomes = pool.map(_try_block, tasks, job)
        if failure := next((each for each in outcomes if isinstance(each, str)), ""):
            levels.append(Level(value, None, failure))
        else:
            returns = np.hstack([returns for returns, _ in outcomes]).reshape(2, -1)
            theirs, ours = (
                Score(np.array(seeds), each, math.nan, repeats=repeated) for each in returns
            )
            course = b"".join(digest for _, digest in outcomes)
            card = Scorecard(theirs, ours, math.nan, math.nan)
            stressor = Stressor(factor, value, tuple(spreads.tolist()))
            levels.append(Level(value, card, course=course, stressor=stressor))
        job.publish(levels[-1])
    if not any(level.scorecard for level in levels):
        raise ShaplineError(f"No value of {factor.name} could be run. {levels[0].failure}")
    return tuple(levels)


def summarise_sweep(sweep: Sweep, levels: Sequence[Level]) -> SweepSummary:
    """It is good only if the rule keeps up at every value, and the values made a difference."""
    factor, cards = sweep.factor, _cards(levels)
    points = tuple(
        SweepPoint(value, c.agent.mean, mean_margin(c.agent), c.rule.mean, mean_margin(c.rule))
        for value, c in cards.items()
    )
    effect = len(cards) > 1 and not _has_no_effect(levels)
    keeps_up = all(c.paired and c.standing in ("level", "better") for c in cards.values())
    return SweepSummary(
        "noise" if isinstance(factor, Noise) else "delay" if factor == Delay() else "parameter",
        factor.name,
        factor_label(factor),
        factor.value,
        sweep.episodes,
        points,
        tuple(findings(factor, levels)),
        "good" if effect and keeps_up else "warning",
        effect,
    )


def findings(factor: Factor, levels: Sequence[Level]) -> list[str]:
    """What a finished sweep shows, the verdict first."""
    cards = _cards(levels)

    def where(*standings: str) -> str:
        return _listed([value for value, card in cards.items() if card.standing in standings])

    worse, better, unclear = where("worse", "far worse"), where("better"), where("unclear")
    said = [
        f"The rule is {word} than the agent where {factor.name} is {values}."
        for word, values in (("worse", worse), ("better", better))
        if values
    ]
    if unclear:
        said.append(f"At {unclear}, the returns vary too much to tell. Try more episodes.")
    if not said:
        said.append("The rule is as good as the agent at every value, within noise.")
    if not all(card.paired for card in cards.values()):
        caveat = "so these comparisons are unpaired, and it may have changed between values"
        said[0] = f"{DOES_NOT_REPEAT}, {caveat}. {said[0]}"
    if _has_no_effect(levels):
        said = [
            f"{factor.name} had no effect: every episode was the same from {min(cards):.4g} to "
            f"{max(cards):.4g}, so this sweep tested nothing. The environment may not use it, or "
            "only with another setting."
        ]
    elif len(cards) == 1:
        said.append("Only one value could be run, so nothing was varied.")
    elif len({(*card.agent.returns, *card.rule.returns) for card in cards.values()}) == 1:
        said.append("No return changed over this whole range.")
    if failed := [level for level in levels if level.failure]:
        said.append(f"Left out {_listed([level.value for level in failed])}. {failed[0].failure}")
    return said


def factor_label(factor: Factor) -> str:
    if isinstance(factor, Noise):
        return f"{factor.name} (% of each feature's spread)"
    return f"{factor.name} (steps)" if isinstance(factor, Delay) else factor.name


def _cards(levels: Sequence[Level]) -> dict[float, Scorecard]:
    return {level.value: level.scorecard for level in levels if level.scorecard}


def _has_no_effect(levels: Sequence[Level]) -> bool:
    """Returns alone cannot tell: a pole of any length may stay up for the same 500 steps."""
    courses = [level.course for level in levels if level.scorecard]
    return len(courses) > 1 and len(set(courses)) == 1


def takes_noise(task: Task) -> bool:
    return bool(noisy_features(task).any())


def mean_margin(score: Score) -> float:
    """Half the width of the 95% Student interval of the mean return."""
    return student_margin(score.returns)


def _listed(values: Sequence[float]) -> str:
    texts = [f"{value:.4g}" for value in values]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def _check(task: Task, sweep: Sweep) -> None:
    name, low, high = sweep.factor.name, sweep.low, sweep.high
    if not (math.isfinite(high - low) and low < high):
        raise ShaplineError(f"The range is {low:g} to {high:g}. Make it end above its start.")
    if low < 0 and not isinstance(sweep.factor, Parameter):
        raise ShaplineError(f"The {name} cannot be {low:g}. Start it at 0 or more.")
    if isinstance(sweep.factor, Delay) and high > LONGEST_DELAY:
        raise ShaplineError(f"A delay of {high:g} steps is too long. Keep it to {LONGEST_DELAY:,}.")
    if min(sweep.count, sweep.episodes) < 2:
        raise ShaplineError("A sweep needs at least 2 values and 2 episodes.")
    if isinstance(sweep.factor, Noise) and not takes_noise(task):
        raise ShaplineError("The observations are discrete, so noise has no size. Try a delay.")


def feature_spreads(spec: EnvSpec, agent: Policy, pool: WorkerPool, job: Job) -> Array:
    """Each feature's standard deviation, (n,), or 0 for one that gets no noise."""
    visits = run_episodes(
        spec, agent, trial_seeds(BLOCK), pool, job, True, "Measuring the features"
    )
    return np.asarray(visits.states.std(axis=0) * noisy_features(agent.task))


def stressed(policy: Policy, factor: Factor, value: float, spreads: Array) -> Policy:
    if isinstance(factor, Noise):
        return Noisy(policy, spreads * value / 100)
    return Delayed(policy, int(value)) if isinstance(factor, Delay) else policy


def _try_block(
    spec: EnvSpec, policies: Sequence[Policy], seeds: Sequence[int], factor: Factor, value: float
) -> Any:
    """The returns (p, e) and a digest of the episodes, or why the environment fails at this value.

    Several policies are played in turn.
    """

    def run(policy: Policy, *some: int) -> Episodes:
        if not isinstance(factor, Parameter):
            return run_block(spec, policy, some, record=True)
        with changed(spec, factor, value, len(some)) as envs:
            return play(spec, envs, policy, some, record=True)

    try:
        each = in_turn(policies, seeds, run) if policies[1:] else [run(policies[0], *seeds)]
    except ShaplineError as error:
        return f"{str(error).rstrip('.')}."
    played = Episodes.joined(each)
    digest = hashlib.sha256(played.states.tobytes() + played.returns.tobytes()).digest()
    return played.returns.reshape(len(policies), -1), digest
