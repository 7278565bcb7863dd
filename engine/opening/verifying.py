"""Which policy of something opened is held to requirements, and keeping the evidence."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from ..agents.log_agent import LogAgent
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.make import describe
from ..environments.spec import EnvSpec
from ..projects.project import Project
from ..requirements.evidence import Verification
from ..requirements.language import tidy
from ..requirements.verify import verify, verify_log
from ..tasks.matching import check_fits
from ..tasks.policy import Policy
from .opened import Opened


def requirements_for(opened: Opened, given: Iterable[str]) -> tuple[str, ...]:
    """Those that are given, or else those that its project keeps."""
    if texts := tidy(given) or (opened.project.requirements if opened.project else ()):
        return texts
    raise ShaplineError(
        f"{opened.request.source} has no saved requirements. Give one, such as: return >= 100"
    )


def without_rule(opened: Opened) -> Opened:
    """Its agent or its log."""
    opened.trusted_agent()
    return replace(opened, rule=None)


def is_recorded(opened: Opened) -> bool:
    """Whether the log is what is verified: there is no rule, or nowhere to play it."""
    return bool(opened.log) and not (opened.rule and opened.environment)


@contextmanager
def playable(opened: Opened, pool: WorkerPool) -> Iterator[tuple[EnvSpec, Policy]]:
    """Its rule, or else its agent, and the environment to play that in."""
    if is_recorded(opened):
        raise ShaplineError("A log is a record, which cannot be played under other conditions.")
    spec = opened.trusted_environment()
    if rule := opened.rule:
        check_fits(rule.task, describe(spec, pool).task, "This rule", spec.name)
        yield spec, rule
    else:
        with closing(opened.trusted_agent().agent) as agent:
            yield spec, agent


def verify_opened(
    opened: Opened, texts: Iterable[str], seeds: range, pool: WorkerPool, job: Job
) -> Verification:
    if is_recorded(opened):
        assert opened.loaded and isinstance(opened.loaded.agent, LogAgent)
        return verify_log(opened.loaded.agent, texts)
    with playable(opened, pool) as (spec, policy):
        return verify(spec, policy, texts, seeds, pool, job)


def reverified(project: Project, seeds: range, pool: WorkerPool, job: Job) -> Project:
    """With evidence for its agent and its chosen rule, wherever its requirements lack that.

    Whatever Python the project names must be trusted.
    """
    agent, spec, texts = project.loaded.agent, project.loaded.environment, project.requirements
    if texts and project.verification_of(None) is None:
        if isinstance(agent, LogAgent):
            project = project.with_verification(verify_log(agent, texts))
        elif spec:
            with closing(agent):
                project = project.with_verification(verify(spec, agent, texts, seeds, pool, job))
    rule = project.chosen.rule if project.chosen else None
    if texts and spec and rule and project.verification_of(rule) is None:
        project = project.with_verification(verify(spec, rule, texts, seeds, pool, job))
    return project
