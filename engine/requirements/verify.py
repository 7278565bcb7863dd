"""From requirements and episodes, played or recorded, to evidence."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from ..agents.log_agent import LogAgent
from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..rollouts.episodes import BLOCK, Episodes, run_block
from ..rules.model import Rule
from ..tasks.policy import Policy
from .evidence import Evidence, Verification, Violation
from .language import info_spelling, parse_requirements
from .margins import TIE, Record, episode_margins
from .model import Requirement

_LISTED = 12


@dataclass(frozen=True, eq=False)
class Tally:
    """All that is kept of some episodes: `episode_margins` for each requirement, (e, r) twice.

    keys: at how many of the ``observations`` after the first each number was in ``info``.
    capped: how many episodes were ended for want of a time limit.
    """

    margins: Array
    steps: Array
    keys: Counter[str]
    observations: int
    capped: int = 0

    @classmethod
    def of(cls, requirements: Sequence[Requirement], record: Record, capped: int = 0) -> "Tally":
        margins, steps = zip(*(episode_margins(each, record) for each in requirements), strict=True)
        later = record.steps > 0
        keys = Counter({key: int((~np.isnan(x[later])).sum()) for key, x in record.info.items()})
        return cls(np.array(margins).T, np.array(steps).T, keys, int(later.sum()), capped)

    @classmethod
    def of_episodes(cls, requirements: Sequence[Requirement], episodes: Episodes) -> "Tally":
        return cls.of(requirements, Record.of(episodes), int(episodes.capped.sum()))

    @classmethod
    def joined(cls, parts: Sequence["Tally"]) -> "Tally":
        keys: Counter[str] = Counter()
        for part in parts:
            keys.update(part.keys)
        return cls(
            np.vstack([part.margins for part in parts]),
            np.vstack([part.steps for part in parts]),
            keys,
            sum(part.observations for part in parts),
            sum(part.capped for part in parts),
        )

    def evidence(
        self, requirements: Sequence[Requirement], seeds: Sequence[int], on_log: bool = False
    ) -> tuple[Evidence, ...]:
        columns = zip(requirements, self.margins.T, self.steps.T, strict=True)
        return tuple(self._evidence(*column, seeds, on_log) for column in columns)

    def _evidence(
        self, required: Requirement, margins: Array, steps: Array, seeds: Sequence[int], log: bool
    ) -> Evidence:
        count, applied = len(seeds), int((~np.isnan(margins)).sum())
        absent = self.absent(required, log)
        if absent and not required.is_invariant:  # An invariant may break for its other parts.
            return Evidence(required.text, count, 0, (), untested=absent, on_log=log)
        if not applied:
            reason = absent or _why_idle(required)
            return Evidence(required.text, count, 0, (), untested=reason, on_log=log)
        violations = tuple(
            Violation(int(seeds[i]), int(steps[i]), distance(margins[i]))
            for i in np.flatnonzero(margins < 0).tolist()
        )
        worst = int(np.argmin(np.where(np.isfinite(margins), margins, np.inf)))
        margin = distance(margins[worst]) if (margins[worst] < 0) == bool(violations) else None
        notes = [f"It applied in only {applied:,} of them."] * (applied < count)
        notes += (
            f"{info_spelling(key)} was there at only {self.keys[key]:,} of "
            f"{self.observations:,} steps."
            for key in required.info_keys
            if key in self.keys and self.keys[key] < self.observations
        )
        notes += [f"{self.capped:,} were cut short, for want of a time limit."] * bool(self.capped)
        seed = None if margin is None else int(seeds[worst])
        said = " ".join(notes)
        return Evidence(required.text, count, applied, violations, margin, seed, absent, said, log)

    def absent(self, requirement: Requirement, on_log: bool = False) -> str:
        """What to say if it reads a number that ``info`` never had."""
        key = next((key for key in requirement.info_keys if key not in self.keys), None)
        if key is None:
            return ""
        if on_log:
            return f"A log has no {info_spelling(key)}: only its inputs and outputs can be read."
        said = f"The environment never gave a number for {info_spelling(key)}."
        if close := get_close_matches(key, self.keys, 1, 0.6):
            return f"{said} Did you mean {info_spelling(close[0])}?"
        given = ", ".join(map(info_spelling, list(self.keys)[:_LISTED]))
        return f"{said} It gives {given}." if given else f"{said} Its info has no numbers."


def distance(margin: float) -> float | None:
    """A margin as it is reported."""
    return None if not np.isfinite(margin) else 0.0 if abs(margin) <= TIE else float(margin)


def reads_info(requirements: Iterable[Requirement]) -> bool:
    return any(requirement.info_keys for requirement in requirements)


def verify(
    spec: EnvSpec, policy: Policy, texts: Iterable[str], seeds: range, pool: WorkerPool, job: Job
) -> Verification:
    """One episode for each seed. The bound holds only if nothing was fitted or chosen on them."""
    requirements, done = at_least_one(parse_requirements(texts, policy.task)), 0
    rule = policy if isinstance(policy, Rule) else None
    stage = f"Verifying the {'rule' if rule else 'agent'}"

    def count(block: Tally) -> None:
        nonlocal done
        done += len(block.margins)
        job.progress(stage, done, len(seeds))

    job.progress(stage, 0, len(seeds))
    starts = range(0, len(seeds), BLOCK)
    tasks = [(spec, policy, requirements, seeds[start : start + BLOCK]) for start in starts]
    tally = Tally.joined(pool.map(_tally_block, tasks, job, count))
    return Verification(tally.evidence(requirements, seeds), len(seeds), seeds[0], rule)


def verify_log(agent: LogAgent, texts: Iterable[str]) -> Verification:
    """Against the record, with each run as an episode and each row as an observation."""
    log, runs = agent.log, range(len(agent.log.lengths))
    requirements = at_least_one(parse_requirements(texts, log.task, log.period or 1.0))
    record = Record(log.states, log.actions, {}, log.lengths, np.full(len(runs), np.nan))
    evidence = Tally.of(requirements, record).evidence(requirements, runs, on_log=True)
    return Verification(evidence, len(runs), on_log=True)


def info_keys(spec: EnvSpec, policy: Policy, pool: WorkerPool) -> tuple[str, ...]:
    """The numbers in ``info`` during one episode. `info_spelling` gives each as it is typed."""
    (episode,) = pool.map(run_block, [(spec, policy, [0], True, None, True)])
    return tuple(episode.info)


def at_least_one(requirements: tuple[Requirement, ...]) -> tuple[Requirement, ...]:
    if not requirements:
        raise ShaplineError("Give at least one requirement, such as: return >= 100")
    return requirements


def _tally_block(
    spec: EnvSpec, policy: Policy, requirements: Sequence[Requirement], seeds: Sequence[int]
) -> Tally:
    episodes = run_block(spec, policy, seeds, True, info=reads_info(requirements))
    return Tally.of_episodes(requirements, episodes)


def _why_idle(requirement: Requirement) -> str:
    if requirement.kind == "return":
        return "A log has no rewards, and so no return."
    if requirement.gate:
        since = f" from step {requirement.first:,} on" * bool(requirement.first)
        return f"Its 'while' was never true{since}."
    if requirement.first:
        return f"No episode went on past step {requirement.first:,}."
    return "The values that it reads were never all there at one step."
