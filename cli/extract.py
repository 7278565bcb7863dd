"""``shapline extract``: from an agent to a rule, its scores and a project."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option
from typer.core import TyperCommand

from ..engine.core.errors import ShaplineError
from ..engine.core.progress import watched_job
from ..engine.core.shell import shell_command
from .options import AgentSource, AsJson, Episodes, Seed, Setup, Workers, with_setup
from .output import print_json, tell

if TYPE_CHECKING:
    from ..engine.agents.agent import LoadedAgent
    from ..engine.methods.results import Extraction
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
    agent: AgentSource,
    setup: Setup,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="R.shapline", help="Save a project. Else only print."),
    ] = None,
    method: Annotated[
        str, Option("--method", metavar="NAME", help="One of the methods below.")
    ] = "faithful",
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
    count: Annotated[
        int, Option("--count", metavar="N", min=1, help="How many states get a Shapley vector.")
    ] = 4000,
    episodes: Episodes = 100,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Turn an agent into a small rule, and score both. Ctrl+C keeps the best so far."""
    from ..engine.core.files import check_writable
    from ..engine.core.workers import WorkerPool
    from ..engine.methods.extract import extract as run_extraction
    from ..engine.methods.registry import METHODS, find_method
    from ..engine.methods.results import Settings
    from ..engine.projects.archive import save_project
    from ..engine.projects.project import Project, Result
    from ..engine.projects.versions import installed_versions
    from .opening import open_source, tell_notes

    if output:
        _refuse_export_name(output)
    chosen = find_method(method if method in METHODS else method.lower())
    steps = None if budget is None else _steps(budget)
    with WorkerPool(workers) as pool:
        opened = open_source(agent, setup, pool, "agent")
        loaded = opened.trusted_agent()
        with closing(loaded.agent):
            environment = opened.trusted_environment()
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
            )
            tell_notes(opened)
            with watched_job(stoppable=True) as job:
                extraction = run_extraction(loaded.agent, environment, settings, pool, job)

    # A full disk must not cost the printed rule, nor a closed pipe the project.
    try:
        if output:
            result = Result(extraction, extraction.rule, extraction.scorecard, installed_versions())
            save_project(Project(loaded, (result,), 0), output)
    finally:
        (_print_as_json if as_json else _print_as_text)(loaded, extraction, chosen.summary)
    if output:
        tell(f"Saved {output}")


def _refuse_export_name(output: Path) -> None:
    from ..engine.exports.formats import format_of

    if format_of(output):
        project, export = (shell_command(str(p)) for p in (output.with_suffix(".shapline"), output))
        raise ShaplineError(
            f"extract saves a project, and not a {output.suffix} file. Give -o {project}, "
            f"then run: shapline export {project} -o {export}"
        )


def _steps(text: str) -> int:
    number = text.strip().lower().replace(",", "")
    scale = {"k": 1e3, "m": 1e6}.get(number[-1:], 1)
    try:
        steps = round(float(number[:-1] if scale > 1 else number) * scale)
    except (ValueError, OverflowError):
        steps = 0
    if steps < 1 or ("," in text and scale > 1):
        raise ShaplineError(
            f"--budget takes a number of steps, such as 500000 or 2M, not {text!r}."
        )
    return steps


def _indices(names: str, task: "Task") -> tuple[int, ...]:
    from ..engine.rules.names import feature_indices
    from .opening import listed

    try:
        return feature_indices(listed(names) or [""], task)
    except ShaplineError as error:
        raise ShaplineError(f"--features: {error}") from error


def _print_as_json(loaded: "LoadedAgent", extraction: "Extraction", summary: str) -> None:
    from ..engine.rules.text import format_rule
    from .scores import scorecard_json, trade_off_json

    method = extraction.settings.method
    print_json(
        {
            "rule": format_rule(extraction.rule),
            "terms": extraction.rule.terms,
            "method": method,
            "description": summary,
            "agent": loaded.name,
            "environment": extraction.rule.environment,
            "seed": extraction.settings.seed,
            "env_steps": extraction.env_steps,
            **scorecard_json(extraction.scorecard),
            "outputs": loaded.task.output_names,
            "remarks": extraction.remarks,
            "reason": extraction.trade_off.reason,
            "trade_off": trade_off_json(extraction.trade_off),
        }
    )


def _print_as_text(loaded: "LoadedAgent", extraction: "Extraction", summary: str) -> None:
    from ..engine.rules.text import format_rule
    from .scores import print_scorecard, print_trade_off

    method, terms = extraction.settings.method, extraction.rule.terms
    print(format_rule(extraction.rule))
    print(f"Method: {method} ({summary}).")
    print(f"{terms} term{'' if terms == 1 else 's'}, {extraction.env_steps:,} environment steps.\n")
    print_trade_off(extraction.trade_off)
    print()
    print_scorecard(extraction.scorecard, loaded.task)
    for remark in extraction.remarks:
        print(remark)
