"""Training an agent in a process of its own, and saving its best checkpoint."""

import itertools
import tempfile
from pathlib import Path

from ..core.errors import ShaplineError
from ..core.files import check_writable
from ..core.job import Job, current_job
from ..core.user_code import split_reference
from ..core.workers import WorkerPool
from .checkpoint import deliver
from .results import CurvePoint, Run, TrainingResult
from .settings import TrainingSettings, check_settings, command_line

__all__ = ["CurvePoint", "TrainingResult", "train"]

# Importing torch from a cold disk is slow, and is no fault of the environment.
_IMPORT_SECONDS = 600


def train(settings: TrainingSettings, path: Path, job: Job | None = None) -> TrainingResult:
    """Train, and save the checkpoint with the best evaluated return at ``path``.

    Publishes a `CurvePoint` after each evaluation. ``job.stop()`` ends early and still saves;
    ``job.cancel()`` saves nothing. If the run fails, ``path`` is left as it was, and the best
    checkpoint until then is saved beside it.
    """
    job = job or current_job()
    check_settings(settings)
    reference = split_reference(settings.environment.name)
    check_writable(path, [reference[0]] if reference else [])
    command = command_line(settings, path.name)
    with tempfile.TemporaryDirectory(prefix="shapline-") as scratch, WorkerPool(1) as pool:
        checkpoint = Path(scratch, "best.zip")
        job.progress("Starting")
        pool.call(_start, job=job, patience=_IMPORT_SECONDS)
        try:
            run = pool.call(_learn, settings, checkpoint, command, job=job)
        except ShaplineError as error:
            if not checkpoint.exists():
                raise
            raise _after_rescue(error, checkpoint, path) from error
        normalization = deliver(checkpoint, path)
    kept = max(reversed(run.curve), key=lambda point: point.mean)
    steps, remarks = run.curve[-1].steps, _remarks(settings, run)
    return TrainingResult(path, normalization, kept, run.curve, steps, run.ending, command, remarks)


def _start() -> None:
    from .learning import prepare_torch

    prepare_torch()


def _learn(settings: TrainingSettings, checkpoint: Path, command: str) -> Run:
    from .learning import learn

    return learn(settings, checkpoint, command)


def _after_rescue(error: ShaplineError, checkpoint: Path, path: Path) -> ShaplineError:
    """Save the checkpoint of a failed run under a name that is free, and add that to the error."""
    names = (f"{path.stem}-unfinished{f'-{n}' if n > 1 else ''}.zip" for n in itertools.count(1))
    try:
        rescued = next(free for free in map(path.with_name, names) if not free.exists())
        deliver(checkpoint, rescued)
    except (ShaplineError, OSError):
        return ShaplineError(str(error), error.details)
    return ShaplineError(
        f"{str(error).rstrip('.')}. The best agent until then is in {rescued}.", error.details
    )


def _remarks(settings: TrainingSettings, run: Run) -> tuple[str, ...]:
    remarks = []
    if run.capped:
        remarks.append(
            f"{settings.environment.name} has no time limit, so episodes were cut off "
            f"after {run.environment.max_steps:,} steps."
        )
    never_moved = len(run.curve) > 1 and len({point.mean for point in run.curve}) == 1
    if never_moved and run.ending == "finished":
        remarks.append("The return never changed. The agent may need more steps to learn.")
    return tuple(remarks)
