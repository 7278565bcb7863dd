"""From a rule that has been opened, and perhaps an agent, to a project with the refitted rule."""

from contextlib import closing
from dataclasses import dataclass, replace

from ..agents.agent import LoadedAgent
from ..agents.opening import with_environment
from ..agents.rule_agent import RuleAgent
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.workers import WorkerPool
from ..environments.make import describe
from ..environments.spec import EnvSpec
from ..methods.refit import refit
from ..methods.results import Extraction, Settings
from ..methods.schedule import Stopwatch
from ..projects.project import Project, Result
from ..projects.versions import installed_versions
from ..rollouts.seeds import report_seeds
from ..rules.formulas import Part, Recall
from ..rules.model import Rule
from ..rules.parse import parse_rule
from ..rules.rewriting import sum_with_parts, with_parts
from ..rules.text import format_rule
from ..scores.held_out import LogScores, score_on_log
from ..scores.reference import RULE_BEFORE
from ..scores.scorecard import Score
from ..scores.scoring import score_policy
from ..tasks.matching import check_fits
from ..tasks.task import Task
from .names import with_names_of
from .opened import Opened
from .request import Request
from .verifying import reverified


@dataclass(frozen=True, eq=False)
class Refitted:
    """The ``project``'s chosen result is the new rule. ``before_score`` is on the same seeds, or
    on the same rows of a log."""

    project: Project
    extraction: Extraction
    before: Rule
    before_score: Score | LogScores


@dataclass(frozen=True, eq=False)
class RefitPlan:
    """A ``project`` whose chosen rule is to be refitted to its agent, or to return."""

    project: Project
    method: str

    @classmethod
    def of(
        cls,
        opened: Opened,
        agent: Opened | None,
        method: str | None,
        pool: WorkerPool,
        repairs: bool = False,
    ) -> "RefitPlan":
        """``agent`` takes the place of a project's own. With neither, the rule stands in.

        If it ``repairs``, the method is by default tuned, wherever the rule can be played.
        """
        rule, project = opened.required_rule(), opened.project
        owner = agent or opened
        has_agent = owner.loaded is not None and not (
            agent is None and isinstance(owner.loaded.agent, RuleAgent)
        )
        repairs = repairs and bool(opened.environment or owner.environment)
        method = method or ("faithful" if has_agent and not repairs else "tuned")
        if owner.log and method == "faithful":
            return cls(_with_log(opened, owner), method)
        has_agent = has_agent and not owner.log  # A log has no return to tune for.
        if method == "faithful" and not has_agent:
            raise ShaplineError(opened.request.wording.no_agent)
        spec = (opened if opened.environment or agent is None else agent).trusted_environment()
        if has_agent:
            loaded = _moved(owner.trusted_agent(), spec, pool)
            rule = _over(rule, loaded.task, loaded.required_environment())
            loaded = loaded.with_task(rule.task)
        else:
            rule = _over(rule, describe(spec, pool).task, spec)
            loaded = LoadedAgent(RULE_BEFORE.name, RuleAgent(rule), spec)
        if project is None:
            return cls(Project(loaded, (Result(None, rule, None),), 0), method)
        results = project.results
        if agent or not has_agent:  # Their analyses and scores were those of another agent.
            rules = (_over(result.rule, loaded.task, spec) for result in results)
            pairs = zip(rules, results, strict=True)
            results = tuple(Result(None, own, None, text=result.text) for own, result in pairs)
            project = replace(project, verifications=())
        return cls(replace(project, loaded=loaded, results=results), method)

    def run(self, settings: Settings, pool: WorkerPool, job: Job, watch: Stopwatch) -> Refitted:
        project, loaded = self.project, self.project.loaded
        before, spec = project.results[project.current].rule, loaded.environment
        # The rule before is scored too, and the project's own requirements are verified.
        verifies = not set(project.requirements) <= set(settings.requirements)
        later = (not isinstance(loaded.agent, RuleAgent)) + 2 * verifies
        watch, settings = (
            replace(watch, later_policies=later),
            replace(settings, method=self.method),
        )
        with closing(loaded.agent) as agent:
            extraction = refit(before, agent, spec, settings, pool, job, watch)
        card = extraction.scorecard
        score: Score | LogScores
        if project.log and extraction.held_out:
            score = score_on_log(before, project.log, extraction.held_out.flexible)
        elif card and card.against_rule:
            score = card.agent
        else:
            assert spec and card
            score = score_policy(spec, before, card.rule.seeds.tolist(), pool, job)
        result = Result(extraction, extraction.rule, card, installed_versions())
        seeds = report_seeds(extraction.settings.episodes)
        project = reverified(project.with_result(result), seeds, pool, job)
        return Refitted(project, extraction, before, score)


def _with_log(opened: Opened, owner: Opened) -> Project:
    """The rules read the log's columns by name, at its period. Earlier analyses and scores go."""
    loaded, project, log = owner.trusted_agent(), opened.project, owner.log
    assert log
    if owner is opened and project:
        return project

    def timed(part: Part) -> Part | None:
        if not (isinstance(part, Recall) and part.is_timed and log.period):
            return None
        return replace(part, arguments=(sum_with_parts(part.argument, timed),), period=log.period)

    def over_log(rule: Rule) -> Rule:
        try:
            moved = parse_rule(format_rule(replace(rule, environment="")), loaded.task)
        except ShaplineError as error:
            columns = ", ".join((*loaded.task.feature_names, *loaded.task.output_names))
            raise ShaplineError(
                f"The rule does not fit the log, which has {columns}. {error}"
            ) from error
        return with_parts(moved, timed)

    if project is None:
        return Project(loaded, (Result(None, over_log(opened.required_rule()), None),), 0)
    results = tuple(Result(None, over_log(result.rule), None) for result in project.results)
    return replace(project, loaded=loaded, results=results, verifications=())


def _moved(loaded: LoadedAgent, wanted: EnvSpec, pool: WorkerPool) -> LoadedAgent:
    """The agent in the rule's environment. In its own, it keeps what the rule does not set."""
    spec = Request("", wanted).environment_for(loaded.environment) or wanted
    return loaded if spec == loaded.environment else with_environment(loaded, spec, pool)


def _over(rule: Rule, task: Task, spec: EnvSpec) -> Rule:
    """The rule under its own names, for a task that may have the time feature or masks too."""
    timed = task.time_feature and not rule.task.time_feature
    ours = rule.task.unmasked.with_time_feature() if timed else rule.task
    check_fits(ours, task, "This rule", spec.name)
    named = with_names_of(rule.task, task)
    if rule.task.masked and not named.masked:
        named = named.with_masks()
    return replace(parse_rule(format_rule(rule), named), environment=spec.name)
