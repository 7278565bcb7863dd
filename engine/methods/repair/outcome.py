"""The evidence for a run's requirements, from seeds that it never saw, and what to say of it."""

from dataclasses import replace

from ...agents.log_agent import LogAgent
from ...core.job import Job
from ...core.workers import WorkerPool
from ...environments.spec import EnvSpec
from ...requirements.evidence import Evidence
from ...requirements.language import parse_requirement
from ...requirements.verify import verify, verify_log
from ...rollouts.seeds import report_seeds
from ...tasks.policy import Policy
from ...tasks.task import Task
from ..results import Extraction
from .penalty import bounds_outputs


def verified(
    extraction: Extraction, agent: Policy, spec: EnvSpec | None, pool: WorkerPool, job: Job
) -> Extraction:
    """With the verifications, and a remark on each requirement that the rule does not meet."""
    settings = extraction.settings
    if not (texts := settings.requirements):
        return extraction
    seeds, is_log = report_seeds(settings.episodes), isinstance(agent, LogAgent)
    found = [verify_log(agent, texts)] if isinstance(agent, LogAgent) else []
    if spec is None:
        remarks = [
            "The requirements were checked on the log. The rule needs an environment for it."
        ]
    else:
        policies = [extraction.rule] if is_log else [agent, extraction.rule]
        found += (verify(spec, policy, texts, seeds, pool, job) for policy in policies)
        remarks = [
            _shortfall(each, agent.task) for each in found[-1].evidence if each.verdict != "met"
        ]
        if found[-1].violations and not (settings.repairs or is_log):
            remarks.append("Only the tuned method seeks to meet requirements.")
    return replace(extraction, verifications=tuple(found), remarks=(*extraction.remarks, *remarks))


def _shortfall(evidence: Evidence, task: Task) -> str:
    if not evidence.violations:
        return f'"{evidence.requirement}" was not tested. {evidence.untested}'
    depth = f", by up to {-evidence.worst_margin:.4g}" if evidence.worst_margin else ""
    said = (
        f'The rule does not meet "{evidence.requirement}": {evidence.count:,} of '
        f"{evidence.episodes:,} episodes break it{depth}."
    )
    early = sum(violation.step == 0 for violation in evidence.violations)
    advice = f" In {early:,} that is at the first observation, which 'after N' would leave out."
    is_given = early and not bounds_outputs(parse_requirement(evidence.requirement, task))
    return said + advice * bool(is_given)
