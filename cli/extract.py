"""``shapline extract``: from an agent or a log to a rule, its scores and a project."""

from contextlib import closing
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperCommand

from ..engine.core.errors import ShaplineError
from ..engine.core.progress import watched_job
from .options import (
    AsJson,
    Count,
    Episode,
    Inputs,
    Outputs,
    ProjectFile,
    Require,
    Seconds,
    Seed,
    Setup,
    Time,
    Workers,
    budget_steps,
    with_setup,
)

if TYPE_CHECKING:
    from ..engine.tasks.task import Task


class ExtractCommand(TyperCommand):
    """Its help lists the methods that are registered when it is asked for."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from ..engine.methods.registry import METHODS

        with formatter.section("Methods"):
            formatter.write_dl(
                [
                    (name, f"{method.summary}. Budget: {method.default_budget:,}.")
                    for name, method in METHODS.items()
                ]
            )
            formatter.write_paragraph()
            formatter.write_text("A default budget is for each output of the task, up to four.")


@with_setup
def extract(
    sources: Annotated[
        list[str],
        Argument(
            metavar="AGENT | LOG...",
            help="An agent's file or folder, example:NAME, file.py:name or a project. Or logs.",
        ),
    ],
    setup: Setup,
    inputs: Inputs = None,
    outputs: Outputs = None,
    time: Time = None,
    episode: Episode = None,
    output: ProjectFile = None,
    method: Annotated[
        str | None,
        Option("--method", metavar="NAME", help="One of those below. Default: faithful."),
    ] = None,
    form: Annotated[
        Literal["plain", "scores"] | None,
        Option("--form", case_sensitive=False, help="Default: plain, wherever it plays as well."),
    ] = None,
    require: Require = None,
    max_terms: Annotated[
        int | None, Option("--max-terms", metavar="N", min=0, help="The largest rule to consider.")
    ] = None,
    budget: Annotated[
        str | None,
        Option(
            "--budget",
            metavar="STEPS",
            help="Environment steps before the report, such as 200k. Default: 150k, or 2M for "
            "tuned, for each output up to four. S/B repeats a run that the clock ended.",
        ),
    ] = None,
    seconds: Seconds = None,
    go_on: Annotated[
        bool,
        Option(
            "--continue", help="Keep searching from a project's result, by default as long again."
        ),
    ] = False,
    features: Annotated[
        str | None,
        Option("--features", metavar="A,B,...", help="Read only these: names, or indices from 0."),
    ] = None,
    boundary_fit: Annotated[
        Literal["tls", "ols", "robust", "logistic", "svm"],
        Option("--boundary-fit", case_sensitive=False, help="How the paper's boundaries are fit."),
    ] = "tls",
    clusters: Annotated[
        int | None,
        Option("--clusters", metavar="K", help="The paper's k. Default: chosen from the data."),
    ] = None,
    count: Count = 4000,
    episodes: Annotated[
        int | None,
        Option(
            "--episodes",
            metavar="N",
            min=1,
            max=1_000_000,
            help="How many episodes to score. Default: 100.",
        ),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Turn an agent or a log into a small rule, and score it. Ctrl+C keeps the best so far."""
    began = perf_counter()
    from ..engine.core.files import check_writable
    from ..engine.core.workers import WorkerPool
    from ..engine.methods.extract import extract as run_extraction
    from ..engine.methods.registry import METHODS, find_method
    from ..engine.methods.results import Settings
    from ..engine.methods.schedule import Stopwatch, check_seconds
    from ..engine.opening.continuing import continued_project, run_to_continue
    from ..engine.projects.project import Project, Result
    from ..engine.projects.versions import installed_versions
    from .opening import log_columns, open_teacher, tell_notes
    from .results import refuse_export_name, save_and_print, tell_forecast

    refuse_export_name("extract", output)
    if method is not None:
        method = find_method(method if method in METHODS else method.lower()).name
    check_seconds(seconds)
    (steps, ended_at), watch = budget_steps(budget), Stopwatch(began)
    if go_on:
        _refuse_changes(
            form=form,
            require=require,
            max_terms=max_terms,
            features=features,
            clusters=clusters,
            boundary_fit=None if boundary_fit == Settings.boundary_fit else boundary_fit,
            count=None if count == Settings.states else count,
            seed=seed or None,
        )
    with WorkerPool(workers) as pool:
        opened = open_teacher(sources, log_columns(inputs, outputs, time, episode), setup, pool)
        loaded = opened.trusted_agent()
        with closing(loaded.agent):
            environment = opened.environment_to_fit_in()
            if output:
                # A continued project only gains a result, and so may be saved in its place.
                kept = (
                    each
                    for each in opened.inputs
                    if not (go_on and each == opened.request.path.absolute())
                )
                check_writable(output, kept)
            settings = Settings(
                method=method or Settings.method,
                seed=seed,
                max_terms=max_terms,
                budget=steps,
                features=None if features is None else _indices(features, loaded.task),
                boundary_fit=boundary_fit,
                states=count,
                episodes=episodes or Settings.episodes,
                form=form,
                clusters=clusters,
                requirements=tuple(require or ()),
                seconds=seconds,
                ended_at=ended_at,
            )
            if go_on:
                earlier = run_to_continue(opened)
                settings = earlier.continued(method, steps, seconds, episodes, ended_at)
            tell_notes(opened)
            with watched_job(tell_forecast, stoppable=True) as job:
                if go_on:
                    project = continued_project(opened, settings, pool, job, watch)
                else:
                    given = loaded.agent, environment, settings, pool, job
                    found = run_extraction(*given, before=opened.rule, watch=watch)
                    result = Result(found, found.rule, found.scorecard, installed_versions())
                    project = Project(loaded, (), 0).with_result(result)
    save_and_print(project, output, as_json)


def _refuse_changes(**options: object) -> None:
    given = [f"--{name}".replace("_", "-") for name, value in options.items() if value is not None]
    if given:
        raise ShaplineError(
            f"--continue keeps the settings of the earlier search. Leave out {', '.join(given)}, "
            "or leave out --continue to search afresh."
        )


def _indices(names: str, task: "Task") -> tuple[int, ...]:
    from ..engine.rules.names import feature_indices
    from .opening import listed

    try:
        return feature_indices(listed(names) or [""], task)
    except ShaplineError as error:
        raise ShaplineError(f"--features: {error}") from error
