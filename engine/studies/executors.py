"""Where cells run: the interface, and local processes."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from ..core.workers import WorkerPool
from .cell import Cell, run_cell
from .outcome import Outcome


class Executor(Protocol):
    """Workers that each take a whole cell."""

    def capacity(self) -> int:
        """How many cells it can run at once, now. Raises `ShaplineError` if it is lost."""
        ...

    def submit(self, cell: Cell) -> Future[Outcome]: ...

    def close(self) -> None:
        """Abandon the cells that are running."""
        ...


class LocalExecutor:
    """One process for each cell that is running, and a thread that waits for it.

    With 0 workers, cells run one by one in this process.
    """

    def __init__(self, workers: int | None = None) -> None:
        self._pool = WorkerPool(workers)
        self._waiters = ThreadPoolExecutor(self.capacity(), "shapline-cell")

    def capacity(self) -> int:
        return max(self._pool.size, 1)

    def submit(self, cell: Cell) -> Future[Outcome]:
        return self._waiters.submit(run_cell, cell, self._pool)

    def close(self) -> None:
        self._pool.close()
        self._waiters.shutdown(cancel_futures=True)
