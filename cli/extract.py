"""``shapline extract``: from an agent or a log to a rule, its scores and a project."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperCommand

from ..engine.core.errors import ShaplineError
from ..engine.core.progress import watched_job
from .options import (
    AsJson,
    Episode,
    Episodes,
    Inputs,
    Outputs,
    ProjectFile,
    Require,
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
        str, Option("--method", metavar="NAME", help="One of the methods below.")
    ] = "faithful",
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
            help="Environment steps before the report, such as 200k. Default: the method's.",
        ),
    ] = None,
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
    count: Annotated[
        int, Option("--count", metavar="N", min=1, help="How many states get a Shapley vector.")
    ] = 4000,
    episodes: Episodes = 100,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Turn an agent or a log into a small rule, and score it. Ctrl+C keeps the best so far."""
    from ..engine.core.files import check_writable
    from ..engine.core.workers import WorkerPool
    from ..engine.methods.extract import extract as run_extraction
    from ..engine.methods.registry import METHODS, find_method
    from ..engine.methods.results import Settings
    from ..engine.projects.project import Project, Result
    from ..engine.projects.versions import installed_versions
    from .opening import log_columns, open_teacher, tell_notes
    from .results import refuse_export_name, save_and_print

    refuse_export_name("extract", output)
    chosen = find_method(method if method in METHODS else method.lower())
    steps = budget_steps(budget)
    with WorkerPool(workers) as pool:
        opened = open_teacher(sources, log_columns(inputs, outputs, time, episode), setup, pool)
        loaded = opened.trusted_agent()
        with closing(loaded.agent):
            environment = opened.environment_to_fit_in()
            if output:
                check_writable(output, opened.inputs)
            settings = Settings(
                method=chosen.name,
                seed=seed,
                max_terms=max_terms,
                budget=steps,
                features=None if features is None else _indices(features, loaded.task),
                boundary_fit=boundary_fit,
                states=count,
                episodes=episodes,
                form=form,
                clusters=clusters,
                requirements=tuple(require or ()),
            )
            tell_notes(opened)
            with watched_job(stoppable=True) as job:
                extraction = run_extraction(
                    loaded.agent, environment, settings, pool, job, before=opened.rule
                )

    result = Result(extraction, extraction.rule, extraction.scorecard, installed_versions())
    save_and_print(Project(loaded, (), 0).with_result(result), output, as_json)


def _indices(names: str, task: "Task") -> tuple[int, ...]:
    from ..engine.rules.names import feature_indices
    from .opening import listed

    try:
        return feature_indices(listed(names) or [""], task)
    except ShaplineError as error:
        raise ShaplineError(f"--features: {error}") from error
