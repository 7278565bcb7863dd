"""A training run and its learning curve."""

import itertools
import re
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ...engine.core.errors import ShaplineError
from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.environments.spec import EnvSpec
from ...engine.training.results import CurvePoint, TrainingResult
from ...engine.training.settings import ALGORITHMS, TrainingSettings, fitting_algorithms
from .tasks import Tasks


class Trainer(QObject):
    """``settings`` are those of the latest run, and ``result`` is its saved agent once it ends.

    ``algorithms`` are those that fit the environment last given to `consider`, as far as is known.
    """

    changed = Signal()
    saved = Signal()
    algorithms_changed = Signal()

    def __init__(self, tasks: Tasks, pool: WorkerPool, folder: Path) -> None:
        super().__init__()
        self.settings: TrainingSettings | None = None
        self.curve: tuple[CurvePoint, ...] = ()
        self.result: TrainingResult | None = None
        self.algorithms: tuple[str, ...] = ALGORITHMS
        self._tasks, self._pool, self._folder = tasks, pool, folder

    @property
    def running(self) -> bool:
        return self._tasks.get("train") is not None

    def consider(self, environment: EnvSpec | None) -> None:
        """Find the algorithms that fit. This makes the environment. With None, all are offered."""

        def work(job: Job) -> tuple[str, ...]:
            from ...engine.environments.make import describe

            assert environment
            with suppress(ShaplineError):  # Training meets the same fault, and names it.
                return fitting_algorithms(describe(environment, self._pool).task)
            return ALGORITHMS

        if environment:
            self._tasks.start("algorithms", work, self._offer)
        else:
            self._tasks.cancel("algorithms")
            self._offer(ALGORITHMS)

    def train(self, settings: TrainingSettings, path: Path | None = None) -> None:
        """Without a path, the agent gets a new file among the window's own."""

        def work(job: Job) -> TrainingResult:
            from ...engine.training.train import train

            return train(settings, path or self._free_path(settings), job)

        self.settings, self.curve, self.result = settings, (), None
        self._tasks.start(
            "train",
            work,
            self._finish,
            label="Training",
            on_partials=self._extend,
            on_abort=self._abort,
            stoppable=True,
        )
        self.changed.emit()

    def stop(self) -> None:
        """End early, and save the best checkpoint."""
        self._tasks.stop("train")

    def _offer(self, algorithms: tuple[str, ...]) -> None:
        self.algorithms = algorithms
        self.algorithms_changed.emit()

    def _free_path(self, settings: TrainingSettings) -> Path:
        with suppress(OSError):  # Training says so if the folder is missing.
            self._folder.mkdir(parents=True, exist_ok=True)
        task = re.sub(r"[^\w-]", "_", settings.environment.name.rpartition(":")[2])
        names = (f"{settings.algorithm}-{task}_{number}.zip" for number in itertools.count(1))
        return next(path for path in map(self._folder.joinpath, names) if not path.exists())

    def _extend(self, points: list[CurvePoint]) -> None:
        self.curve = (*self.curve, *points)
        self.changed.emit()

    def _finish(self, result: TrainingResult) -> None:
        self.result, self.curve = result, result.curve
        self.changed.emit()
        self.saved.emit()

    def _abort(self, error: Exception) -> None:
        self.changed.emit()
        self._tasks.report(error)
