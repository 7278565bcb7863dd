"""From a project that has been opened to one with its search continued."""

from contextlib import closing
from dataclasses import replace

from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..methods.continuing import keep_searching
from ..methods.results import Extraction, Settings
from ..methods.schedule import Stopwatch
from ..projects.project import Project, Result
from ..projects.versions import installed_versions
from ..rollouts.seeds import report_seeds
from .opened import Opened
from .verifying import reverified


def run_to_continue(opened: Opened) -> Extraction:
    """The one that its chosen rule came from."""
    chosen = opened.project.chosen if opened.project else None
    if chosen is None or chosen.extraction is None:
        raise ShaplineError(
            f"{opened.request.source} has no finished search to continue. Extract a rule, and "
            "continue from its project."
        )
    return chosen.extraction


def continued_project(
    opened: Opened, settings: Settings, pool: WorkerPool, job: Job, watch: Stopwatch
) -> Project:
    """With one more result, which is chosen. The earlier ones stay."""
    earlier, loaded, project = run_to_continue(opened), opened.trusted_agent(), opened.project
    assert project
    verifies = not set(project.requirements) <= set(settings.requirements)
    watch, spec = replace(watch, later_policies=2 * verifies), opened.environment_to_fit_in()
    with closing(loaded.agent) as agent:
        found = keep_searching(earlier, agent, spec, settings, pool, job, watch)
    result = Result(found, found.rule, found.scorecard, installed_versions())
    return reverified(project.with_result(result), report_seeds(found.settings.episodes), pool, job)
