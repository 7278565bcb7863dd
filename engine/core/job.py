"""The one handle for long work, shared by the window and the command line."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Self

from .errors import Cancelled

_entered: ContextVar[tuple["Job", ...]] = ContextVar("jobs", default=())


class Job:
    """Carries progress and partial results out of long work, and interruption into it.

    The callbacks run on the thread that does the work. Inside ``with job:`` it is also that
    thread's current job, so that a policy which waits for a child process can be cancelled.
    """

    def __init__(
        self,
        on_progress: Callable[[str, int, int], None] | None = None,
        on_partial: Callable[[object], None] | None = None,
    ) -> None:
        self._on_progress = on_progress
        self._on_partial = on_partial
        self._cancelled = threading.Event()
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def cancel(self) -> None:
        """Abandon the work: it raises `Cancelled` as soon as it can."""
        self._cancelled.set()

    def stop(self) -> None:
        """Ask a search or a training run to wrap up and return the best that it has."""
        self._stopping.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    def check(self) -> None:
        """Raise `Cancelled` if the job was cancelled."""
        if self.cancelled:
            raise Cancelled

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Say how far a stage has come. A total of 0 means unknown."""
        self.check()
        if self._on_progress:
            self._on_progress(stage, done, total)

    def publish(self, partial: object) -> None:
        """Hand out a partial result, which the work must not change afterwards."""
        self.check()
        if self._on_partial:
            self._on_partial(partial)


class Unshown(Job):
    """A job's progress and its cancelling, without its partial results."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.progress)
        self._job = job

    @property
    def cancelled(self) -> bool:
        return self._job.cancelled


def current_job() -> Job:
    """The job that this thread has entered, or one that nobody watches."""
    return _entered.get()[-1] if _entered.get() else Job()
