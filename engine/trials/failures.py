"""Searching for an episode that breaks a requirement, guided by the margin (falsification).

It is an evolutionary search on the ranges and the seed together. The closest cases so far have
children nearby, at every scale, and half of those keep their parent's seed. A step past the end of
a range stops on it, since failures gather at the extremes. Its episodes are chosen, so they say
nothing of how often a requirement breaks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import floor, log10

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..requirements.evidence import Evidence
from ..requirements.language import parse_requirements
from ..requirements.margins import Record, steered_margins
from ..requirements.model import Requirement
from ..requirements.verify import Tally, at_least_one, distance, reads_info
from ..rollouts.playback import Track
from ..rollouts.seeds import fitting_seeds
from ..tasks.policy import Policy
from .conditions import Conditions, Range, check_ranges, noise_spreads
from .parameters import Parameter
from .stress import Delay

USUAL_EPISODES = 1000

_BATCH = 16
_FIRST_BATCHES = 2
# So many of the closest have children. They lie this share of a range apart, so that one dip in
# the margin, which may never reach zero, does not take them all.
_PARENTS = 8
_APART = 0.1
_EXPLORING = 0.25
_STEPS = (0.004, 0.3)  # A child's distance from its parent, as shares of the ranges.
_DIGITS = 4  # Of a range's width. The command that repeats a case is then short and exact.


@dataclass(frozen=True)
class Case:
    """One episode, and the requirement that it broke at ``step``, or came closest to there."""

    conditions: Conditions
    seed: int
    requirement: str
    step: int
    margin: float | None
    broken: bool

    @property
    def flags(self) -> list[str]:
        """What repeats it, after ``shapline verify POLICY``."""
        return ["--require", self.requirement, "--replay", str(self.seed), *self.conditions.flags]

    @property
    def summary(self) -> str:
        where = ", with ".join(filter(None, [f"On seed {self.seed}", self.conditions.text]))
        margin = "" if self.margin is None else f", with a margin of {self.margin:.4g}"
        fate = f"breaks at step {self.step}" if self.broken else "holds"
        return f'{where}, "{self.requirement}" {fate}{margin}.'


@dataclass(frozen=True)
class FailureSearch:
    """``closest`` is the failure, if one was found in these ``episodes``.

    ``untested`` says which requirements they did not test. ``note`` says what could not be run.
    """

    episodes: int
    closest: Case
    untested: tuple[str, ...] = ()
    note: str = ""

    @property
    def found(self) -> bool:
        return self.closest.broken

    @property
    def summary(self) -> str:
        count = f"{self.episodes:,} episode{'s' * (self.episodes != 1)}"
        if self.found:
            said = [f"Found a failure in {count}.", self.closest.summary]
        else:
            said = [f"Found no failure in {count}, which does not show that there is none."]
            said += [f"The closest: {self.closest.summary}"] * (self.closest.margin is not None)
        unbounded = "The search chose these episodes, so they give no bound on a rate."
        return " ".join(filter(None, [*said, *self.untested, self.note, unbounded]))

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True, eq=False)
class _Outcome:
    """``nearness`` (r,) guides the search. Where that ties, as with no distance, the return."""

    tally: Tally
    nearness: Array
    total: float


@dataclass(eq=False)
class _Tried:
    """``point`` (d,) is its place in the ranges, each from 0 to 1."""

    point: Array
    seed: int
    conditions: Conditions
    outcome: _Outcome = field(init=False)


def search_failures(
    spec: EnvSpec,
    policy: Policy,
    texts: Iterable[str],
    ranges: Sequence[Range],
    episodes: int,
    seed: int,
    pool: WorkerPool,
    job: Job,
) -> FailureSearch:
    """Up to so many episodes, and none past the first failure. Each closer `Case` is published."""
    requirements = at_least_one(parse_requirements(texts, policy.task))
    check_ranges(ranges, policy.task)
    spreads = noise_spreads(spec, policy, (each.factor for each in ranges), pool, job)
    wholes = [_is_whole(each, spec, policy, requirements, pool, job) for each in ranges]
    population = _Population(ranges, wholes, len(requirements), np.random.default_rng(seed))
    tallies, faults, closest, done = list[Tally](), list[str](), None, 0
    while done < episodes and not (closest and (closest.broken or job.stopping)):
        job.progress("Searching for a failure", done, episodes)
        batch, ran = population.next(min(_BATCH, episodes - done)), list[_Tried]()
        tasks = [(spec, policy, requirements, t.conditions, t.seed, spreads) for t in batch]
        done += len(batch)
        for tried, outcome in zip(batch, pool.map(_try, tasks, job), strict=True):
            if isinstance(outcome, str):
                faults.append(f"With {tried.conditions.text}: {outcome}" if ranges else outcome)
            else:
                tried.outcome = outcome
                ran.append(tried)
        if faults and not (ranges and (ran or tallies or done < min(episodes, 4 * _BATCH))):
            raise ShaplineError(faults[0])
        tallies += (tried.outcome.tally for tried in ran)
        population.add(ran)
        if tallies:
            case = _closest([*ran, *population.leaders], requirements, Tally.joined(tallies))
            if case != closest:
                job.publish(closest := case)
    assert closest
    evidence = Tally.joined(tallies).evidence(requirements, range(len(tallies)))
    note = f"{len(faults):,} could not be run. {faults[0]}" if faults else ""
    return FailureSearch(done, closest, _untested(evidence), note)


def repeat_case(
    spec: EnvSpec,
    policy: Policy,
    texts: Iterable[str],
    ranges: Sequence[Range],
    seed: int,
    pool: WorkerPool,
    job: Job,
) -> tuple[tuple[Case, ...], tuple[str, ...]]:
    """One episode at each range's one value: a case for each requirement that it tests, and what
    to say of the others."""
    requirements = at_least_one(parse_requirements(texts, policy.task))
    check_ranges(ranges, policy.task)
    if wide := next((each for each in ranges if each.low != each.high), None):
        raise ShaplineError(f"One episode takes one value of {wide.factor.name}, and no range.")
    tried = _Tried(np.zeros(0), seed, Conditions(tuple((r.factor, r.low) for r in ranges)))
    spreads = noise_spreads(spec, policy, (each.factor for each in ranges), pool, job)
    task = (spec, policy, requirements, tried.conditions, seed, spreads)
    if isinstance(outcome := pool.map(_try, [task], job)[0], str):
        raise ShaplineError(outcome)
    tried.outcome, evidence = outcome, outcome.tally.evidence(requirements, [seed])
    tested = (i for i, each in enumerate(evidence) if each.verdict != "untested")
    return tuple(_case(tried, requirements, i) for i in tested), _untested(evidence)


def replay(spec: EnvSpec, policy: Policy, case: Case, pool: WorkerPool) -> Track:
    factors = (factor for factor, _ in case.conditions.values)
    spreads = noise_spreads(spec, policy, factors, pool, Job())
    played = pool.call(case.conditions.played, spec, policy, case.seed, spreads, True)
    return Track.of(played, policy.task)


class _Population:
    """Keeps the closest cases for each requirement, whose margins cannot be compared."""

    def __init__(
        self, ranges: Sequence[Range], wholes: list[bool], count: int, random: np.random.Generator
    ) -> None:
        self._ranges, self._wholes, self._random = ranges, wholes, random
        self._parents: list[list[_Tried]] = [[] for _ in range(count)]
        self._widths = np.array([each.high > each.low for each in ranges], float)
        self._batches = 0
        self._seen: set[tuple[Conditions, int]] = set()

    @property
    def leaders(self) -> list[_Tried]:
        return [parents[0] for parents in self._parents if parents]

    def next(self, count: int) -> list[_Tried]:
        random, size = self._random, len(self._ranges)
        self._batches += 1
        is_guided = self._batches > _FIRST_BATCHES and self.leaders and self._widths.any()
        batch = []
        for seed in fitting_seeds(random, count):
            if is_guided and random.random() > _EXPLORING:
                parent = self._parent()
                step = np.exp(random.uniform(*np.log(_STEPS))) * random.standard_normal(size)
                point = parent.point + step * (random.random(size) < max(0.5, 2 / size))
                own = parent.seed if random.random() < 0.5 else seed
            else:
                # From the arcsine distribution, which favours both ends of each range.
                point, own = np.sin(np.pi / 2 * random.random(size)) ** 2, seed
            point = point.clip(0, 1) * self._widths
            conditions = self._conditions(point)
            batch.append(
                _Tried(point, seed if (conditions, own) in self._seen else own, conditions)
            )
            self._seen.add((conditions, batch[-1].seed))
        return batch

    def add(self, ran: list[_Tried]) -> None:
        for i, parents in enumerate(self._parents):
            ranked = sorted(
                [*ran, *parents], key=lambda t: (t.outcome.nearness[i], t.outcome.total)
            )
            parents.clear()
            for tried in ranked:
                gaps = (abs(tried.point - other.point).max(initial=0) for other in parents)
                if len(parents) < _PARENTS and all(gap >= _APART for gap in gaps):
                    parents.append(tried)

    def _parent(self) -> _Tried:
        parents = self._parents[self._random.integers(len(self._parents))]
        odds = 1 / np.arange(1, len(parents) + 1) ** 1.5
        return parents[self._random.choice(len(parents), p=odds / odds.sum())]

    def _conditions(self, point: Array) -> Conditions:
        values = map(_value, self._ranges, self._wholes, point.tolist())
        return Conditions(tuple((r.factor, v) for r, v in zip(self._ranges, values, strict=True)))


def _value(span: Range, is_whole: bool, share: float) -> float:
    width = span.high - span.low
    if is_whole or not width:
        return float(min(span.low + floor(share * (width + 1)), span.high))
    value = round(span.low + share * width, _DIGITS - 1 - floor(log10(width)))
    return float(min(max(value, span.low), span.high)) + 0.0


def _is_whole(
    span: Range,
    spec: EnvSpec,
    policy: Policy,
    requirements: Sequence[Requirement],
    pool: WorkerPool,
    job: Job,
) -> bool:
    """A default of 0 may be a count or a wind speed. Only a count refuses a fraction."""
    factor = span.factor
    is_integer = isinstance(factor.value, int) and not (span.low % 1 or span.high % 1)
    if not (isinstance(factor, Parameter) and is_integer and span.low < span.high):
        return isinstance(factor, Delay)
    fraction = Conditions(((factor, (span.low + span.high) // 2 + 0.5),))
    task = (spec, policy, requirements, fraction, 0, np.zeros(0))
    return isinstance(pool.map(_try, [task], job)[0], str)


def _try(
    spec: EnvSpec,
    policy: Policy,
    requirements: Sequence[Requirement],
    conditions: Conditions,
    seed: int,
    spreads: Array,
) -> _Outcome | str:
    """Or why the environment fails under these conditions."""
    try:
        played = conditions.played(spec, policy, seed, spreads, reads_info(requirements))
    except ShaplineError as error:
        return f"{str(error).rstrip('.')}."
    record = Record.of(played)
    nearness = np.concatenate([steered_margins(each, record) for each in requirements])
    nearness[np.isnan(nearness)] = np.inf
    return _Outcome(Tally.of(requirements, record), nearness, float(played.returns[0]))


def _closest(cases: Sequence[_Tried], requirements: Sequence[Requirement], every: Tally) -> Case:
    """The deepest failure, or else the nearest miss, each beside its own margins' spread."""
    margins = np.vstack([tried.outcome.tally.margins for tried in cases])
    for i, own in enumerate(every.margins.T):
        finite = own[np.isfinite(own)]
        margins[:, i] /= (finite.std() or abs(finite).max() or 1.0) if len(finite) else 1.0
        if every.absent(requirements[i]) and not requirements[i].is_invariant:
            margins[:, i] = np.nan
    row, column = divmod(
        int(np.where(np.isnan(margins), np.inf, margins).argmin()), len(requirements)
    )
    if np.isnan(margins[row, column]):
        return Case(
            cases[row].conditions, cases[row].seed, requirements[column].text, 0, None, False
        )
    return _case(cases[row], requirements, column)


def _case(tried: _Tried, requirements: Sequence[Requirement], index: int) -> Case:
    margin, step = (
        each[0, index] for each in (tried.outcome.tally.margins, tried.outcome.tally.steps)
    )
    text = requirements[index].text
    return Case(tried.conditions, tried.seed, text, int(step), distance(margin), bool(margin < 0))


def _untested(evidence: Iterable[Evidence]) -> tuple[str, ...]:
    untested = (each for each in evidence if each.verdict == "untested")
    return tuple(f'"{each.requirement}" was not tested. {each.untested}' for each in untested)
