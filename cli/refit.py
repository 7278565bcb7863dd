"""``shapline refit``: new numbers for a rule whose shape is given."""

from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ..engine.core.errors import ShaplineError
from ..engine.core.progress import watched_job
from .options import (
    AsJson,
    Count,
    Episode,
    Episodes,
    Inputs,
    Outputs,
    ProjectFile,
    Require,
    RuleSource,
    Seconds,
    Seed,
    Setup,
    Time,
    Workers,
    budget_steps,
    with_setup,
)

if TYPE_CHECKING:
    from ..engine.core.workers import WorkerPool
    from ..engine.logs.log import Columns
    from ..engine.opening.opened import Opened


@with_setup
def refit(
    rule: RuleSource,
    setup: Setup,
    agent: Annotated[
        str | None,
        Option("--agent", metavar="AGENT", help="The agent to fit to. Default: a project's own."),
    ] = None,
    logs: Annotated[
        list[str] | None,
        Option("--log", metavar="LOG", help="A log to fit to, in place of an agent. Repeatable."),
    ] = None,
    inputs: Inputs = None,
    outputs: Outputs = None,
    time: Time = None,
    episode: Episode = None,
    method: Annotated[
        Literal["faithful", "tuned"] | None,
        Option(
            "--method",
            case_sensitive=False,
            help="Fit to the agent, or to return. Default: faithful if there is an agent and no "
            "--require.",
        ),
    ] = None,
    require: Require = None,
    output: ProjectFile = None,
    budget: Annotated[
        str | None,
        Option(
            "--budget",
            metavar="STEPS",
            help="Environment steps before the report, such as 200k. Default: 150k, or 500k for "
            "tuned, for each output up to four.",
        ),
    ] = None,
    seconds: Seconds = None,
    count: Count = 4000,
    episodes: Episodes = 100,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Keep a rule's shape and names, and fit its numbers, but for those marked with `!`."""
    began = perf_counter()
    from ..engine.core.files import check_writable
    from ..engine.core.workers import WorkerPool
    from ..engine.methods.results import Settings
    from ..engine.methods.schedule import Stopwatch, check_seconds
    from ..engine.opening.refitting import RefitPlan
    from .opening import log_columns, tell_notes
    from .results import refuse_export_name, save_and_print, tell_forecast

    refuse_export_name("refit", output)
    columns = log_columns(inputs, outputs, time, episode)
    if agent and logs:
        raise ShaplineError("A rule is fitted to an agent or to a log. Give --agent or --log.")
    if columns != type(columns)() and not (agent or logs):
        raise ShaplineError("Columns are named for a log. Give it with --log.")
    check_seconds(seconds)
    steps, ended_at = budget_steps(budget)
    settings = Settings(
        seed=seed,
        budget=steps,
        states=count,
        episodes=episodes,
        requirements=tuple(require or ()),
        seconds=seconds,
        ended_at=ended_at,
    )
    with WorkerPool(workers) as pool:
        opened, teacher = _open(rule, logs or ([agent] if agent else []), columns, setup, pool)
        if output:
            check_writable(output, (*opened.inputs, *(teacher.inputs if teacher else ())))
        plan = RefitPlan.of(opened, teacher, method, pool, repairs=bool(require))
        if teacher or opened.loaded:
            tell_notes(teacher or opened)
        with watched_job(tell_forecast, stoppable=True) as job:
            refitted = plan.run(settings, pool, job, Stopwatch(began))
    save_and_print(refitted.project, output, as_json, (refitted.before, refitted.before_score))


def _open(
    rule: str, sources: list[str], columns: "Columns", setup: Setup, pool: "WorkerPool"
) -> tuple["Opened", "Opened | None"]:
    """The rule and the agent or the log, each with the options that are for it."""
    from .opening import open_source, open_teacher

    if not sources:
        return open_source(rule, setup, pool, "rule"), None
    for_rule = Setup(
        env=setup.env,
        env_args=setup.env_args,
        max_steps=setup.max_steps,
        time_feature=setup.time_feature,
        feature_names=setup.feature_names,
        value_names=setup.value_names,
        action_names=setup.action_names,
        output_names=setup.output_names,
        quantity_names=setup.quantity_names,
        trust=setup.trust,
    )
    teacher = open_teacher(sources, columns, replace(setup, quantity_names=None), pool)
    return open_source(rule, for_rule, pool, "rule", beside=teacher), teacher
