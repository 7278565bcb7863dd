"""Holding an agent, a rule or a log to requirements over whole episodes."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..opening.opened import Opened
from ..opening.verifying import playable, requirements_for, verify_opened
from ..requirements.bounds import clean_episodes
from ..requirements.evidence import Verification
from ..rollouts.seeds import FIRST_REPORT_SEED, report_seeds
from ..trials import failures
from ..trials.conditions import Span, named_ranges
from .arguments import job_for, opened_from, texts_of, whole
from .environments import pool_for


def verify(
    policy: Any,
    require: str | Iterable[str] = (),
    *,
    episodes: int | None = None,
    bound: float | None = None,
    first_seed: int = FIRST_REPORT_SEED,
    workers: int | None = None,
    progress: bool = True,
) -> Verification:
    """Count the episodes that break each requirement, and bound their rate.

    require: by default those that its project keeps. A log is checked against its record.
    episodes: by default 100, or as many clean ones as the wanted ``bound`` needs.
    """
    if episodes is None:
        episodes = 100 if bound is None else clean_episodes(bound)
    seeds = report_seeds(whole("episodes", episodes, 1), whole("first_seed", first_seed, 0))
    opened = opened_from(policy)
    texts = requirements_for(opened, texts_of(require))
    with _pool(opened, workers) as pool, job_for(progress) as job:
        return verify_opened(opened, texts, seeds, pool, job)


def search_failures(
    policy: Any,
    require: str | Iterable[str] = (),
    *,
    vary: Mapping[str, Span | float] | None = None,
    noise: Span | float | None = None,
    delay: Span | float | None = None,
    episodes: int = failures.USUAL_EPISODES,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = True,
) -> failures.FailureSearch:
    """Look for one episode that breaks a requirement, guided by the margin. It gives no bound.

    vary: (low, high) by the name of an argument of the environment. noise: (low, high), in percent
    of each feature's spread. delay: (low, high), in steps. One number holds a value fixed.
    """
    if not isinstance(vary := {} if vary is None else vary, Mapping):
        raise ShaplineError('vary takes a dict of ranges, such as {"gravity": (8, 12)}.')
    named = {str(name): _span(str(name), span) for name, span in vary.items()}
    noisy = None if noise is None else _span("noise", noise)
    late = None if delay is None else _span("delay", delay)
    episodes, seed = whole("episodes", episodes, 1), whole("seed", seed, 0)
    opened = opened_from(policy)
    texts = requirements_for(opened, texts_of(require))
    with (
        _pool(opened, workers) as pool,
        job_for(progress) as job,
        playable(opened, pool) as (spec, played),
    ):
        ranges = named_ranges(spec, played.task, named, noisy, late, pool)
        return failures.search_failures(spec, played, texts, ranges, episodes, seed, pool, job)


def _pool(opened: Opened, workers: int | None) -> WorkerPool:
    agent = opened.loaded.agent if opened.loaded and not opened.rule else None
    return pool_for(opened.environment, workers, agent)


def _span(name: str, given: Any) -> Span:
    ends = list(given) if isinstance(given, Iterable) else [given, given]
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends):
        raise ShaplineError(f"{name} takes (low, high) or one number, and not {given!r}.")
    return float(ends[0]), float(ends[1])
