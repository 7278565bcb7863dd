"""Going on with a finished search, without repeating it."""

from dataclasses import replace

from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..tasks.policy import Oracle
from .extract import extract
from .refit import refit
from .results import Extraction, Settings
from .schedule import Stopwatch


def keep_searching(
    earlier: Extraction,
    agent: Oracle,
    spec: EnvSpec | None,
    settings: Settings,
    pool: WorkerPool,
    job: Job,
    watch: Stopwatch | None = None,
) -> Extraction:
    """As `extract` or `refit`, whichever it was. Get the settings from `Extraction.continued`."""
    if reason := earlier.why_final(settings.method):
        raise ShaplineError(reason)
    if earlier.given is None:
        return extract(agent, spec, settings, pool, job, watch=watch, earlier=earlier)
    found = refit(earlier.rule, agent, spec, settings, pool, job, watch, earlier)
    return replace(found, given=earlier.given)
