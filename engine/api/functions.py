"""What a script does with agents and rules. Each also takes whatever `load` does."""

import os
import warnings
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.opening import with_feature_count
from ..agents.stacked import trained
from ..checks.proofs import Verdict, check_rule
from ..core.errors import ShaplineError
from ..core.files import atomic_write, check_writable
from ..environments.make import describe
from ..exports.formats import FORMATS, export_rule, format_of, in_fixed_point
from ..exports.origin import Origin
from ..methods.explain import explain_agent
from ..methods.extract import extract as run_extraction
from ..methods.results import Form, Settings
from ..methods.schedule import Stopwatch
from ..opening.continuing import continued_project, run_to_continue
from ..opening.opened import Opened
from ..opening.refitting import RefitPlan
from ..projects.archive import save_project
from ..projects.project import SUFFIX, Project, Result
from ..projects.versions import installed_versions
from ..rollouts.seeds import FIRST_REPORT_SEED, report_seeds
from ..rules.names import feature_indices
from ..scores.scorecard import Score
from ..scores.scoring import score_agent, score_policy
from ..shapley.explanation import Explanation
from ..tasks.matching import check_fits
from ..tasks.task import Task
from .arguments import effort, job_for, opened_from, texts_of, whole
from .environments import Environment, pool_for
from .loading import Titles, rule_beside
from .observations import as_states, is_stack
from .policies import Rule


def explain(
    agent: Any,
    *,
    states: Any = None,
    count: int = 4000,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = True,
) -> Explanation:
    """Shapley values of ``count`` states that the agent visits, or of the given raw ``states``.

    Given states are as ``predict`` takes them. They are both the background and the states
    explained, in order. For an agent on stacked frames they are one episode's, or whole stacks.
    """
    opened = opened_from(agent)
    loaded = opened.trusted_agent()
    count, seed = whole("count", count, 1), whole("seed", seed, 0)
    with pool_for(loaded.environment, workers, loaded.agent) as pool:
        if states is None:
            opened.trusted_environment()
        else:
            if not loaded.task.features and np.ndim(states) == 2:
                loaded = with_feature_count(loaded, np.shape(states)[1], pool)
            if loaded.task.frames > 1 and is_stack(states, trained(loaded.agent).task):
                loaded = replace(loaded, agent=trained(loaded.agent))
            states, _ = as_states(states, loaded.task.with_frames(1))
            states = loaded.task.framed(states, np.array([len(states)]))
            if not (len(states) and np.isfinite(states).all()):
                raise ShaplineError("states must have at least one row, and only finite numbers.")
        with closing(loaded.agent), job_for(progress) as job:
            return explain_agent(loaded.agent, loaded.environment, pool, job, states, count, seed)


def extract(
    agent: Any,
    *,
    inputs: Titles = None,
    outputs: Titles = None,
    time: str | None = None,
    episode: str | None = None,
    env: Environment | None = None,
    method: str = "faithful",
    form: Form | None = None,
    require: str | Iterable[str] = (),
    max_terms: int | None = None,
    budget: int | str | None = None,
    seconds: float | None = None,
    features: Iterable[str | int] | None = None,
    clusters: int | None = None,
    count: int = 4000,
    episodes: int = 100,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = True,
) -> Rule:
    """Turn an agent or a log into a small rule, and score it.

    inputs, outputs, time, episode, env: as `load` takes them. A log's rule is scored on held-out
    rows. With an environment, a rule is played for ``episodes`` episodes.
    method: the name of any registered method.
    form: "plain" or "scores". By default plain, wherever that plays as well.
    require: requirements over whole episodes. "tuned" meets them first, and others verify them.
    budget: environment steps before that. features: those that the rule may read, by name or
    index. workers: processes, by default one per core. 0 runs everything in this one.
    clusters: the k of the paper's k-means, by default chosen from the data.
    seconds: a time limit. The budget, the episodes and the ``count`` of states that get a Shapley
    vector are fitted to it, and any that are given are caps. The rule's ``repeat_with`` has them.
    progress: show it on standard error.
    """
    watch = Stopwatch()
    given = {"inputs": inputs, "outputs": outputs, "time": time, "episode": episode, "env": env}
    opened = opened_from(
        agent, **{name: value for name, value in given.items() if value is not None}
    )
    loaded = opened.trusted_agent()
    settings = Settings(
        method=str(method),
        seed=whole("seed", seed, 0),
        max_terms=None if max_terms is None else whole("max_terms", max_terms, 0),
        states=whole("count", count, 1),
        features=None if features is None else _indices(features, loaded.task),
        episodes=whole("episodes", episodes, 1),
        form=form,
        clusters=None if clusters is None else whole("clusters", clusters, 2),
        requirements=texts_of(require),
        **effort(budget, seconds),
    )
    spec = opened.environment_to_fit_in()
    with (
        pool_for(spec, workers, loaded.agent) as pool,
        closing(loaded.agent),
        job_for(progress) as job,
    ):
        extraction = run_extraction(
            loaded.agent, spec, settings, pool, job, before=opened.rule, watch=watch
        )
    if extraction.scorecard:
        _warned(extraction.scorecard.agent)
    elif extraction.held_out and extraction.held_out.standing == "not explained":
        warnings.warn(extraction.held_out.verdict, stacklevel=2)
    result = Result(extraction, extraction.rule, extraction.scorecard, installed_versions())
    project = Project(loaded, (), 0).with_result(result)
    return Rule(replace(opened, rule=result.rule, project=project, origin=Origin.of(project)))


def refit(
    rule: Any,
    agent: Any = None,
    *,
    method: str | None = None,
    require: str | Iterable[str] = (),
    budget: int | str | None = None,
    seconds: float | None = None,
    count: int = 4000,
    episodes: int = 100,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = True,
) -> Rule:
    """Keep a rule's shape and names, and fit its numbers, but for those marked with ``!``.

    agent: an agent or a log, by default the rule's own. With none, the new rule's scorecard
    compares it with the rule before. method: "faithful" fits to the agent, and is the default if
    there is one. "tuned" fits to return, and is the default with ``require``, for which it may add
    guards. The rest are as in `extract`.
    """
    watch = Stopwatch()
    settings = Settings(
        seed=whole("seed", seed, 0),
        states=whole("count", count, 1),
        episodes=whole("episodes", episodes, 1),
        requirements=texts_of(require),
        **effort(budget, seconds),
    )
    teacher = None if agent is None else opened_from(agent)
    is_file = isinstance(rule, str | os.PathLike)
    opened = _with_rule(rule_beside(rule, teacher) if teacher and is_file else rule)
    loaded = teacher.trusted_agent() if teacher else opened.loaded
    spec = opened.environment or (teacher.environment if teacher else None)
    with (
        pool_for(spec, workers, loaded.agent if loaded else None) as pool,
        job_for(progress) as job,
    ):
        plan = RefitPlan.of(opened, teacher, method, pool, repairs=bool(settings.requirements))
        refitted = plan.run(settings, pool, job, watch)
    if refitted.extraction.scorecard:
        _warned(refitted.extraction.scorecard.agent)
    project = refitted.project
    opened = replace(
        opened,
        loaded=project.loaded,
        rule=refitted.extraction.rule,
        project=project,
        environment=project.loaded.environment,
        origin=Origin.of(project),
        inputs=(*opened.inputs, *(teacher.inputs if teacher else ())),
    )
    return Rule(opened, refitted.before_score)


def keep_searching(
    rule: Any,
    *,
    method: str | None = None,
    budget: int | str | None = None,
    seconds: float | None = None,
    episodes: int | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Rule:
    """Go on with the search that gave a rule, from `extract`, `refit` or a project.

    It keeps that search's analysis and settings, and its rule unless it finds a better one. With no
    ``budget`` and no ``seconds`` it gets as much again. The new rule's project holds both results.
    """
    watch, opened = Stopwatch(), opened_from(rule)
    settings = run_to_continue(opened).continued(
        method=None if method is None else str(method),
        episodes=None if episodes is None else whole("episodes", episodes, 1),
        **effort(budget, seconds),
    )
    loaded = opened.trusted_agent()
    with pool_for(loaded.environment, workers, loaded.agent) as pool, job_for(progress) as job:
        project = continued_project(opened, settings, pool, job, watch)
    result = project.results[project.current]
    if result.scorecard:
        _warned(result.scorecard.agent)
    return Rule(replace(opened, rule=result.rule, project=project, origin=Origin.of(project)))


def evaluate(
    policy: Any,
    *,
    episodes: int = 100,
    first_seed: int = FIRST_REPORT_SEED,
    workers: int | None = None,
    progress: bool = True,
) -> Score:
    """The returns of an agent or a rule in the real environment, on consecutive seeds."""
    seeds = report_seeds(whole("episodes", episodes, 1), whole("first_seed", first_seed, 0))
    opened = opened_from(policy)
    spec = opened.trusted_environment()
    if rule := opened.rule:
        with pool_for(spec, workers) as pool, job_for(progress) as job:
            check_fits(rule.task, describe(spec, pool).task, "This rule", spec.name)
            return _warned(score_policy(spec, rule, seeds, pool, job))
    agent = opened.trusted_agent().agent
    with pool_for(spec, workers, agent) as pool, closing(agent), job_for(progress) as job:
        return _warned(score_agent(spec, agent, seeds, pool, job))


def export(
    rule: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    fixed: bool = False,
) -> str | bytes | None:
    """Write a rule to ``path``, or with none return it: as bytes for ONNX, and else as text.

    format: text, python, c, st, matlab, vectors, runner, json, onnx, latex or html. By default the
        suffix decides, and ``.shapline`` saves a project for the window.
    fixed: C with integers only.
    """
    opened = _with_rule(rule)
    written = opened.required_rule()
    if path is None:
        format = in_fixed_point((format or "c").lower()) if fixed else (format or "text").lower()
        content = export_rule(written, format, opened.origin)
        return content if FORMATS[format].binary else content.decode()
    target = Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises on ~nobody
    check_writable(target, opened.inputs)
    if format is None and not fixed and target.suffix.lower() == SUFFIX:
        if opened.project is None:
            raise ShaplineError("A project holds an agent, and this rule has none. Export text.")
        save_project(opened.project, target)
        return None
    if (format := format or format_of(target)) is None:
        raise ShaplineError(f"Give the format of {target}. Choose from: {', '.join(FORMATS)}.")
    format = in_fixed_point(format.lower()) if fixed else format.lower()
    content = export_rule(written, format, replace(opened.origin, stem=target.stem))
    with atomic_write(target) as stream:
        stream.write(content)
    return None


def check(rule: Any, *, given: str = "", then: str) -> Verdict:
    """Prove a statement about one decision of a rule, or find a state that breaks it.

    given: a test, as in a rule. then: an action, ``not`` an action, or a test of the outputs.
    The verdict is true only if the statement is proved. Its ``status`` may be "unknown".
    """
    return check_rule(_with_rule(rule).required_rule(), given, then)


def _warned(score: Score) -> Score:
    for warning in score.warnings:
        warnings.warn(warning, stacklevel=3)
    return score


def _with_rule(source: Any) -> Opened:
    opened = opened_from(source)
    if opened.rule is None:
        raise ShaplineError("This is an agent, not a rule. Get a rule with extract(agent).")
    return opened


def _indices(features: Iterable[str | int], task: Task) -> tuple[int, ...]:
    listed = [features] if isinstance(features, str) else features
    return feature_indices(listed, task)
