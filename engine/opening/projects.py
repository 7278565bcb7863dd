"""Opening a project, in another environment and under other names if the request says so."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ..agents.agent import LoadedAgent
from ..agents.opening import with_environment
from ..agents.storage import named_code
from ..checks.renaming import renamed_check
from ..core.errors import ShaplineError
from ..core.workers import WorkerPool
from ..environments.spec import EnvSpec
from ..exports.origin import Origin
from ..methods.results import Candidate
from ..projects.archive import load_project
from ..projects.project import Elsewhere, Project, Result
from ..requirements.evidence import Verification
from ..requirements.language import renamed
from ..rules.comments import rule_warnings
from ..rules.model import Rule
from ..tasks.task import Task
from .inputs import input_files
from .names import Names, reads_alike, renamed_for_rule, with_names_of
from .opened import Opened
from .quantities import rename_quantities
from .request import Request
from .trust import check_trust, untrusted


def open_project(request: Request, pool: WorkerPool) -> Opened:
    wording = request.wording
    if request.normalize or request.output or request.activation:
        given = (
            wording.activation
            if request.activation
            else f"{wording.normalize} and {wording.output}"
        )
        raise ShaplineError(
            f"{request.source} is a project, whose agent is already set up. "
            f"Leave out {given}, or give the agent's own file."
        )
    project = saved = load_project(request.path)
    spec = request.environment_for(project.loaded.environment)
    if spec is None and request.changes_environment:
        Opened(request, project.loaded).trusted_environment()
    if spec and spec != project.loaded.environment:
        # This makes the environment. It does not call an agent's function.
        check_trust(request, [spec.name] * spec.runs_code)
        project = moved_project(project, _agent_in(project.loaded, spec, pool))
    if request.names != Names():
        task = renamed_for_rule(project.loaded.task, request.names, wording)
        project = renamed_project(project, task)

    loaded, chosen = project.loaded, project.chosen
    code = named_code(loaded)
    warnings = () if request.wanted == "rule" else loaded.warnings
    if chosen and chosen.text and request.wanted != "agent":
        warnings += rule_warnings(chosen.text, loaded.task, f"The rule in {request.source}")
    return Opened(
        request,
        loaded,
        chosen.rule if chosen else None,
        project,
        loaded.environment,
        Origin.of(project, request.path if project is saved else None) if chosen else Origin(),
        loaded.notes,
        warnings,
        untrusted(request, code),
        input_files(request, code),
    )


def renamed_project(project: Project, task: Task) -> Project:
    """With the task's names and units in the agent, the rules, the checks and the requirements."""
    results = tuple(renamed_result(result, task) for result in project.results)
    if project.chosen:
        old, new = project.chosen.rule, results[project.current].rule
        checks = tuple(renamed_check(check, old, new) for check in project.checks)
    else:
        checks = tuple(renamed_check(c, project.loaded.task, task) for c in project.checks)
    before = project.loaded.task
    return replace(
        project,
        loaded=project.loaded.with_task(task),
        results=results,
        checks=checks,
        requirements=tuple(renamed(text, before, task) for text in project.requirements),
        verifications=tuple(
            _renamed_evidence(each, before, task) for each in project.verifications
        ),
    )


def _renamed_evidence(found: Verification, old: Task, new: Task) -> Verification:
    evidence = (replace(e, requirement=renamed(e.requirement, old, new)) for e in found.evidence)
    rule = found.rule and replace(found.rule, task=with_names_of(new, found.rule.task))
    return replace(found, evidence=tuple(evidence), rule=rule)


def renamed_result(result: Result, task: Task) -> Result:
    """The text as it was typed goes, since it is in the old names."""
    if run := result.extraction:
        before = result.rule.task
        texts = tuple(renamed(text, before, task) for text in run.settings.requirements)
        evidence = tuple(_renamed_evidence(each, before, task) for each in run.verifications)
        settings = replace(run.settings, requirements=texts)
        result = replace(result, extraction=replace(run, settings=settings, verifications=evidence))
    result = _with_rules(result, lambda old: replace(old, task=with_names_of(task, old.task)))
    return replace(result, text=None)


def with_quantity_name(result: Result, old: str, new: str) -> Result:
    """In the rule and its text, and in each of the run's rules that has a quantity of that name."""
    text = rename_quantities(result.rule, {old: new}, result.text).text

    def changed(rule: Rule) -> Rule:
        with suppress(ShaplineError):
            return rename_quantities(rule, {old: new}).rule
        return rule

    return replace(_with_rules(result, changed), text=text)


def _with_rules(result: Result, rule: Callable[[Rule], Rule]) -> Result:
    """With a change made to its rule, and to each one that its run found."""

    def candidate(old: Candidate) -> Candidate:
        return replace(old, rule=rule(old.rule))

    if extraction := result.extraction:
        old = extraction.trade_off
        candidates = tuple(map(candidate, old.candidates))
        paper = candidate(old.paper) if old.paper else None
        trade_off = replace(old, candidates=candidates, paper=paper)
        given = rule(extraction.given) if extraction.given else None
        extraction = replace(extraction, trade_off=trade_off, given=given)
    return replace(result, extraction=extraction, rule=rule(result.rule))


def moved_project(project: Project, loaded: LoadedAgent) -> Project:
    """With its agent as ``loaded`` in another environment. The rules keep their own bounds.

    Scores are marked as taken elsewhere, and count again if the project returns there.
    """
    before, after = project.loaded.environment, loaded.required_environment()

    def rule(old: Rule) -> Rule:
        task = replace(old.task, action=loaded.task.action)
        return replace(old, task=task, environment=after.name)

    def moved(old: Result) -> Result:
        new, known = _with_rules(old, rule), old.elsewhere
        if run := new.extraction:
            ran_in = run.elsewhere or before
            run = replace(run, elsewhere=None if ran_in == after else ran_in)
        left = Elsewhere(before, old.scorecard, old.sweeps) if before and old.scorecard else None
        new = replace(new, extraction=run, scorecard=None, sweeps=(), elsewhere=left or known)
        if known and known.environment == after:
            return replace(new, scorecard=known.scorecard, sweeps=known.sweeps, elsewhere=left)
        return new

    if before == after:  # Another spelling, such as a retired id.
        return replace(project, loaded=loaded)
    results = tuple(map(moved, project.results))
    return replace(project, loaded=loaded, results=results, verifications=())


def _agent_in(loaded: LoadedAgent, spec: EnvSpec, pool: WorkerPool) -> LoadedAgent:
    moved = with_environment(loaded, spec, pool)
    before, after = loaded.task, moved.task
    keys = [{part.path for part in task.observation.parts} for task in (before, after)]
    if keys[0] == keys[1] and not reads_alike(before, after):
        # Keys in another order, or states that can now be decoded: the rules need their columns.
        after = replace(after, features=before.features, observation=before.observation)
    if loaded.environment and loaded.environment.is_called(spec.name):
        after = with_names_of(before, after)  # The user may have edited them.
    return moved.with_task(after)
