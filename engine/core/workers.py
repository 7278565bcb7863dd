"""Worker processes, for work that holds the GIL or may hang or crash.

They are plain subprocesses. `multiprocessing` would import the caller's ``__main__`` again,
which breaks unguarded scripts and can pull in Qt, and it leaves a tracker process behind.
"""

import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from .child import STOP, read_frame, write_frame
from .errors import Cancelled, ShaplineError
from .job import Job, current_job

T = TypeVar("T")
Inbox = queue.SimpleQueue[tuple["Worker", bytes | None]]

_POLL_SECONDS = 0.05
_PAUSE_SECONDS = 2
_ENVIRONMENT = {
    # One worker per core leaves no room for threads of their own.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def hang_seconds() -> float:
    """How long a worker may be silent before it counts as hung."""
    try:
        return float(os.environ.get("SHAPLINE_HANG_SECONDS", "30"))
    except ValueError:
        raise ShaplineError("SHAPLINE_HANG_SECONDS must be a number of seconds.") from None


class Worker:
    """One child process, and the thread that carries its replies to an inbox."""

    def __init__(self, niceness: int) -> None:
        serve = f"from {__package__}.child import serve; serve()"
        # -P keeps the working directory off the module path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", serve],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT,
        )
        if niceness and hasattr(os, "setpriority"):  # Windows favours a window by itself.
            with suppress(OSError):
                ours = os.getpriority(os.PRIO_PROCESS, 0)
                os.setpriority(os.PRIO_PROCESS, self._process.pid, ours + niceness)
        self.inbox = Inbox()
        self.last_heard = time.monotonic()
        self._reader = threading.Thread(target=self._read, name="shapline-worker", daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as replies:
            while (frame := read_frame(replies)) is not None:
                self.last_heard = time.monotonic()
                self.inbox.put((self, frame))
        self.inbox.put((self, None))

    def send(self, frame: bytes) -> None:
        assert self._process.stdin
        self.last_heard = time.monotonic()
        try:
            write_frame(self._process.stdin, frame)
        except (OSError, ValueError):
            self.inbox.put((self, None))

    def close(self) -> int:
        """End the process, and return its exit code."""
        self._process.kill()
        code = self._process.wait()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        # A process that the user's code forked may still hold the pipe open.
        self._reader.join(timeout=1)
        return code


class WorkerPool:
    """Warm workers, started on first use. Several threads may use one pool at once.

    A function sent to it must be importable. There, `current_job` reaches the caller's job, and a
    long call shows life through that job or `heartbeat`. A pool of size 1 always uses the same
    process while calls do not overlap or fail, so a function may keep state there. A pool of
    size 0 runs everything in the calling process. ``niceness`` lowers the workers' priority.
    """

    def __init__(self, size: int | None = None, niceness: int = 0) -> None:
        self.size = available_cores() if size is None else size
        self._niceness = niceness
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End every worker. Calls that are under way raise `Cancelled`."""
        with self._lock:
            self._closed = True
            workers, self._idle = [*self._idle, *self._busy], []
        for worker in workers:
            worker.close()

    def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        job: Job | None = None,
        patience: float | None = None,
    ) -> T:
        """``function(*arguments)``, in a worker."""
        return self.map(function, [arguments], job=job, patience=patience)[0]

    def compute(self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> list[T]:
        """As `map`, for Shapline's own arithmetic. A single worker would only add its imports."""
        if self.size > 1:
            return self.map(function, tasks)
        with threadpool_limits(1):
            return WorkerPool(0).map(function, tasks)

    def map(
        self,
        function: Callable[..., T],
        tasks: Iterable[tuple[Any, ...]],
        job: Job | None = None,
        on_result: Callable[[T], None] | None = None,
        patience: float | None = None,
    ) -> list[T]:
        """``function(*task)`` for each task, in order. ``on_result`` sees them as they finish.

        A worker that is silent for ``patience`` seconds (default `hang_seconds`) is ended.
        """
        job = job or current_job()
        waiting = list(enumerate(tasks))[::-1]
        results: dict[int, T] = {}

        def finish(index: int, result: T) -> None:
            results[index] = result
            if on_result:
                on_result(result)

        while self.size == 0 and waiting:
            job.check()
            index, task = waiting.pop()
            with job:
                finish(index, function(*task))

        inbox = Inbox()
        running: dict[Worker, int] = {}
        told_to_stop: set[Worker] = set()
        last_look = time.monotonic()
        try:
            while waiting or running:
                job.check()
                while waiting and len(running) < self.size:
                    index, task = waiting.pop()
                    frame = _pickled((function, task))
                    worker = self._borrow(inbox)
                    running[worker] = index
                    told_to_stop.discard(worker)
                    worker.send(frame)
                for worker in running.keys() - told_to_stop if job.stopping else ():
                    worker.send(STOP)
                    told_to_stop.add(worker)
                last_look = _check_for_hangs(running, patience or hang_seconds(), last_look)
                try:
                    worker, reply = inbox.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    continue
                if worker not in running:
                    continue
                if reply is None:
                    raise Cancelled if self._closed else _crash(worker.close())
                kind, value = pickle.loads(reply)
                if kind in ("result", "refusal"):
                    index = running.pop(worker)
                    self._give_back(worker)
                    if kind == "refusal":
                        raise ShaplineError(*value)
                    finish(index, value)
                elif kind == "progress":
                    job.progress(*value)
                elif kind == "partial":
                    job.publish(value)
                elif kind == "fault":
                    raise RuntimeError(f"A worker process failed:\n{value}")
        finally:
            for worker in running:
                worker.close()
                self._give_back(worker)
        return [results[index] for index in range(len(results))]

    def _borrow(self, inbox: Inbox) -> Worker:
        with self._lock:
            if self._closed:
                raise Cancelled
            while self._idle and not self._idle[-1].alive:
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else Worker(self._niceness)
            worker.inbox = inbox
            self._busy.add(worker)
            return worker

    def _give_back(self, worker: Worker) -> None:
        with self._lock:
            self._busy.discard(worker)
            if worker.alive and not self._closed and len(self._idle) < self.size:
                self._idle.append(worker)
                return
        worker.close()


class _Snapshots(pickle.Pickler):
    """Another thread may fill a cached property of a frozen dataclass while it is being sent."""

    def reducer_override(self, value: Any) -> Any:
        if not hasattr(type(value), "__dataclass_fields__"):
            return NotImplemented
        recipe = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return tuple(part.copy() if isinstance(part, dict) else part for part in recipe)


def _pickled(call: object) -> bytes:
    stream = io.BytesIO()
    _Snapshots(stream, pickle.HIGHEST_PROTOCOL).dump(call)
    return stream.getvalue()


def _check_for_hangs(workers: Collection[Worker], patience: float, last_look: float) -> float:
    """Returns the time of this look."""
    now = time.monotonic()
    if now - last_look > _PAUSE_SECONDS:  # After Ctrl+Z or a laptop's sleep, silence means nothing.
        for worker in workers:
            worker.last_heard = now
    if any(now - worker.last_heard > patience for worker in workers):
        raise ShaplineError(
            f"The environment or agent did not answer for {patience:g} seconds and was stopped. "
            "If it is only slow, set SHAPLINE_HANG_SECONDS to a larger number."
        )
    return now


def _crash(code: int) -> ShaplineError:
    cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
    return ShaplineError(f"The process that ran the environment or agent crashed ({cause}).")
