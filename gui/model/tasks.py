"""Background work. Every callback runs on the GUI thread, and only for the newest task."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ...engine.core.errors import Cancelled
from ...engine.core.job import Job

T = TypeVar("T")

_UPDATE_MS = 100


@dataclass(frozen=True)
class Progress:
    """A total of 0 means unknown."""

    stage: str
    done: int = 0
    total: int = 0


class Work:
    """One piece of work on its own thread. Without a label it stays out of the status bar."""

    def __init__(
        self,
        name: str,
        label: str,
        on_done: Callable[[Any], None],
        on_partials: Callable[[list[Any]], None] | None,
        on_abort: Callable[[Exception], None] | None,
        stoppable: bool,
        cancellable: bool,
    ) -> None:
        self.name, self.label = name, label
        self.on_done, self.on_partials, self.on_abort = on_done, on_partials, on_abort
        self.stoppable, self.cancellable = stoppable, cancellable
        self.progress = Progress(label)
        self._partials: deque[object] = deque()
        self.job = Job(self._note_progress, self._partials.append)

    def _note_progress(self, stage: str, done: int, total: int) -> None:
        self.progress = Progress(stage, done, total)

    def deliver_partials(self) -> None:
        arrived = [self._partials.popleft() for _ in range(len(self._partials))]
        if arrived and self.on_partials:
            self.on_partials(arrived)


class Tasks(QObject):
    """At most one task per name: starting another cancels the first and drops its results."""

    changed = Signal()
    """A labelled task started, ended or was asked to stop."""
    progressed = Signal()
    failed = Signal(object)
    _ended = Signal(object, object, object)

    def __init__(self) -> None:
        super().__init__()
        self._current: dict[str, Work] = {}
        self._threads: dict[Work, threading.Thread] = {}
        self._closed = False
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)
        self._timer = QTimer(self, interval=_UPDATE_MS)
        self._timer.timeout.connect(self._update)

    @property
    def shown(self) -> Work | None:
        """The task for the status bar: the newest that has a label."""
        return next((task for task in reversed(self._current.values()) if task.label), None)

    @property
    def idle(self) -> bool:
        """Whether every thread has ended, those of cancelled tasks too."""
        return not self._threads

    def get(self, name: str) -> Work | None:
        return self._current.get(name)

    def start(
        self,
        name: str,
        work: Callable[[Job], T],
        on_done: Callable[[T], None],
        *,
        label: str = "",
        on_partials: Callable[[list[Any]], None] | None = None,
        on_abort: Callable[[Exception], None] | None = None,
        stoppable: bool = False,
        cancellable: bool = True,
    ) -> None:
        """Run ``work`` in the background.

        ``on_partials`` gets what the job has published since its last call, ten times a second
        at most. ``on_abort`` gets the error, or `Cancelled` after `cancel`; without it, an error
        goes to `failed`. A task that is not cancellable runs to its end even if replaced.
        """
        if self._closed:
            return
        self._drop(name)
        task = Work(name, label, on_done, on_partials, on_abort, stoppable, cancellable)
        thread = threading.Thread(target=self._run, args=(task, work), name=f"shapline-task-{name}")
        self._current[name], self._threads[task] = task, thread
        thread.start()
        if not self._timer.isActive():
            self._timer.start()
        if label:
            self.changed.emit()

    def stop(self, name: str) -> None:
        """Ask a task to wrap up with the best that it has."""
        if task := self._current.get(name):
            task.job.stop()
            self.changed.emit()

    def cancel(self, *names: str) -> None:
        for task in filter(None, map(self._drop, names)):
            if task.on_abort:
                task.on_abort(Cancelled())
            if task.label:
                self.changed.emit()

    def report(self, error: Exception) -> None:
        """Pass an error on to the user, unless it only says that they cancelled."""
        if not isinstance(error, Cancelled):
            self.failed.emit(error)

    def close(self) -> None:
        """Cancel everything, and wait for the threads."""
        self._closed = True
        self._timer.stop()
        for name in list(self._current):
            self._drop(name)
        while self._threads:
            self._threads.popitem()[1].join()

    def _drop(self, name: str) -> Work | None:
        task = self._current.pop(name, None)
        if task and task.cancellable:
            task.job.cancel()
        return task

    def _run(self, task: Work, work: Callable[[Job], object]) -> None:
        try:
            with task.job:
                result = work(task.job)
        except Exception as error:
            self._ended.emit(task, None, error)
        else:
            # In a tuple, since a signal would turn a bare list or dict into Qt's own types.
            self._ended.emit(task, (result,), None)

    def _update(self) -> None:
        for task in list(self._current.values()):
            if self._current.get(task.name) is task:
                task.deliver_partials()
        if self.shown:
            self.progressed.emit()
        if not self._current:
            self._timer.stop()

    def _finish(self, task: Work, result: tuple[object], error: Exception | None) -> None:
        if thread := self._threads.pop(task, None):
            thread.join()
        if self._current.get(task.name) is not task:
            return
        task.deliver_partials()
        del self._current[task.name]
        try:
            if error is None:
                task.on_done(result[0])
            else:
                (task.on_abort or self.report)(error)
        finally:
            if task.label:
                self.changed.emit()
