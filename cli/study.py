"""``shapline study``: agents × methods × seeds, into a table and plots."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ..engine.core.errors import ShaplineError
from ..engine.core.progress import watched_job
from .options import AsJson, Workers
from .output import print_json, print_table, tell, warn

if TYPE_CHECKING:
    from ..engine.studies.executors import Executor
    from ..engine.studies.grid import Grid

CELLS_FAILED = 1


def study(
    file: Annotated[Path, Argument(metavar="S.toml", help="The agents, methods and seeds.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="For the cells, tables and plots.")
    ],
    workers: Workers = None,
    scheduler: Annotated[
        str | None,
        Option("--scheduler", metavar="ADDRESS", help="Run the cells on this Dask cluster."),
    ] = None,
    table_only: Annotated[
        bool, Option("--table-only", help="Run no cell: write the table from the finished ones.")
    ] = False,
    rerun: Annotated[bool, Option("--rerun", help="Run the finished cells again too.")] = False,
    trust: Annotated[bool, Option("--trust", help="Run the Python that the study names.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run agents × methods × seeds into a table and plots. Run it again to resume."""
    from ..engine.core.files import check_writable
    from ..engine.studies.grid import Grid
    from ..engine.studies.outcome import make_folder
    from ..engine.studies.publishing import list_failures, publish, table_paths
    from ..engine.studies.study_file import read_study
    from ..engine.studies.summary import summarise
    from ..engine.studies.tables import UNPAIRED, any_unpaired, readable, record
    from .opening import check_code

    if table_only and rerun:
        raise ShaplineError("--table-only runs nothing, so leave out --rerun.")
    if scheduler is not None and workers:
        raise ShaplineError("A cluster has its own workers. Give --scheduler or --workers.")
    design = read_study(file)
    check_code(str(file), design.named_code, trust)
    make_folder(output)
    for table in table_paths(design, output):
        check_writable(table, [file])
    with watched_job() as job:
        grid = Grid(design, output, job)
        _tell_start(grid)
        try:
            if rerun or (grid.pending and not table_only):
                with closing(_executor(workers, scheduler)) as executor:
                    _run(grid, executor, rerun)
        finally:  # An interrupted study has its table too.
            rows = summarise(design, grid.outcomes)
            tables = publish(design, rows, output)

    failures = {place: grid.failures[place] for place in grid.places if place in grid.failures}
    if as_json:
        print_json(
            {
                "rows": [record(row) for row in rows],
                "cells": len(grid.places),
                "finished": len(grid.outcomes),
                "failures": [p._asdict() | {"error": why.message} for p, why in failures.items()],
                "tables": [str(table) for table in tables],
            }
        )
    else:
        print_table(readable(design, rows))
    if any_unpaired(rows):
        warn(UNPAIRED)
    tell(f"Saved {' and '.join(map(str, tables))}")
    if not table_only:
        listing = list_failures(design, failures, output)
        if failures:
            count = f"{len(failures)} of {len(grid.places)}"
            tell(f"{count} cells failed: see {listing}. The next run tries them again.")
            raise Exit(CELLS_FAILED)


def _executor(workers: int | None, scheduler: str | None) -> "Executor":
    if scheduler is None:
        from ..engine.studies.executors import LocalExecutor

        return LocalExecutor(workers)
    from ..engine.studies.cluster import DaskExecutor

    return DaskExecutor(scheduler)


def _tell_start(grid: "Grid") -> None:
    failures = (f"{place.agent}: {failure.message}" for place, failure in grid.failures.items())
    for warning in dict.fromkeys([*grid.warnings, *failures]):
        warn(warning)
    if grid.outcomes:
        tell(f"{len(grid.outcomes)} of {len(grid.places)} cells are already finished.")


def _run(grid: "Grid", executor: "Executor", afresh: bool) -> None:
    settled = len(grid.failures) + (0 if afresh else len(grid.outcomes))
    for count, place in enumerate(grid.run(executor, afresh), settled + 1):
        if outcome := grid.outcomes.get(place):
            news = f"return {outcome.mean:.1f} with {outcome.terms} terms"
            news += f" ({outcome.cpu_seconds:.0f} s of CPU)"
        else:
            news = f"failed. {grid.failures[place].message}"
        tell(f"[{count}/{len(grid.places)}] {place}: {news}")
