"""Setting the fail-safe of a rule that has been opened."""

from contextlib import closing
from dataclasses import replace

from ..core.job import Job
from ..core.workers import WorkerPool
from ..exports.origin import Origin
from ..projects.project import Result
from ..rules.declared_fail_safe import with_declared
from ..rules.fail_safe import FailSafe
from ..scores.scorecard import Scorecard
from ..scores.scoring import score_rule
from .opened import Opened


def with_fail_safe(
    opened: Opened, fail_safe: FailSafe | None, card: Scorecard | None = None
) -> Opened:
    """In a project it is an edit of the chosen rule, whose scores are then ``card``."""
    old, project = opened.required_rule(), opened.project
    rule = replace(old, fail_safe=fail_safe)
    if rule == old:
        return opened
    if project is None:
        return replace(opened, rule=rule)
    results, chosen = list(project.results), project.results[project.current]
    text = chosen.text and with_declared(chosen.text, fail_safe, rule.task)
    results[project.current] = Result(chosen.extraction, rule, card, chosen.versions, text)
    project = replace(project, results=tuple(results))
    return replace(opened, rule=rule, project=project, origin=Origin.of(project))


def scored_with(
    opened: Opened, fail_safe: FailSafe | None, pool: WorkerPool, job: Job
) -> Scorecard | None:
    """The rule's scorecard with this fail-safe, on the same seeds, if it has one and may be run."""
    card, rule = opened.origin.scorecard, replace(opened.required_rule(), fail_safe=fail_safe)
    if card is None or opened.untrusted:
        return None
    with closing(opened.trusted_agent().agent) as agent:
        seeds = card.rule.seeds.tolist()
        return score_rule(opened.trusted_environment(), agent, rule, seeds, pool, job)
