"""Cells on a Dask cluster. Each carries its agent, so the workers need no shared disk."""

import pickle
import tempfile
import traceback
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from ..agents.function import FunctionAgent
from ..core.errors import Cancelled, ShaplineError, missing_extra
from ..core.log import shapline_version
from ..core.user_code import split_reference
from .cell import Cell, PortableAgent
from .executors import LocalExecutor
from .outcome import Outcome

try:
    import distributed
except ImportError as error:
    raise missing_extra("A study on a cluster", "cluster") from error

CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5


class DaskExecutor:
    """One cell per thread of each worker. Dask gives a lost worker's cells to another."""

    def __init__(self, address: str) -> None:
        self._address = address
        try:
            if not address.strip():  # Dask would start a cluster of its own.
                raise ValueError("the address is empty")
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, OverflowError, RuntimeError) as error:
            raise ShaplineError(
                f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and "
                "give the address that it prints, such as tcp://127.0.0.1:8786.",
                str(error),
            ) from error
        self._executor = self._client.get_executor(pure=False)

    def capacity(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except (OSError, RuntimeError, CancelledError, AttributeError) as error:
            raise ShaplineError(
                f"The scheduler at {self._address} stopped answering. The finished cells are "
                "kept: run the study again to resume.",
                str(error),
            ) from error

    def submit(self, cell: Cell) -> Future[Outcome]:
        outcome: Future[Outcome] = Future()

        def settle(task: Future[Outcome]) -> None:
            try:
                outcome.set_result(task.result())
            except Exception as error:
                outcome.set_exception(_explained(error))

        # As bytes, which Dask neither searches for futures nor opens on the scheduler.
        task = self._executor.submit(_run_on_worker, shapline_version(), pickle.dumps(cell))
        task.add_done_callback(settle)
        return outcome

    def close(self) -> None:
        self._client.close(timeout=CONNECT_SECONDS)


def _explained(error: Exception) -> ShaplineError:
    if isinstance(error, ShaplineError):
        return error
    if isinstance(error, distributed.KilledWorker):
        reason = "Every worker that took it died. Look in the workers' logs."
    elif isinstance(error, CancelledError):
        reason = "The cluster cancelled it."
    else:
        reason = (
            f"The cluster could not run it ({type(error).__name__}). Check that the scheduler "
            "and every worker have the same Shapline and Python as this machine."
        )
    return ShaplineError(reason, "".join(traceback.format_exception(error)))


def _run_on_worker(version: str, pickled: bytes) -> Outcome:
    """The cell runs in a child process, so that its hang or crash spares the Dask worker."""
    if version != shapline_version():
        raise ShaplineError(
            f"A worker has Shapline {shapline_version()}, and this machine has {version}. "
            "Install the same version on both."
        )
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    cell: Cell = pickle.loads(pickled)
    with (
        tempfile.TemporaryDirectory(prefix="shapline-") as folder,
        closing(LocalExecutor(1)) as executor,
    ):
        portable = with_local_code(cell.agent, Path(folder))
        future = executor.submit(replace(cell, agent=portable))
        while not wait([future], _POLL_SECONDS).done:
            if task.state == "cancelled":  # The study has ended, and Dask cannot stop a thread.
                raise Cancelled
    here, there = (each.loaded.required_environment().name for each in (portable, cell.agent))
    outcome = future.result()
    points = tuple(replace(p, rule=p.rule.replace(here, there)) for p in outcome.candidates)
    return replace(outcome, rule=outcome.rule.replace(here, there), candidates=points)


def with_local_code(portable: PortableAgent, folder: Path) -> PortableAgent:
    """Each Python file that this machine lacks, or has another version of, goes in ``folder``."""

    def local(path: Path) -> Path:
        with suppress(OSError):
            if path.read_bytes() == portable.code[path]:
                return path
        copy = folder / str(list(portable.code).index(path)) / path.name
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(portable.code[path])
        return copy

    agent, spec = portable.loaded.agent, portable.loaded.required_environment()
    if isinstance(agent, FunctionAgent):
        agent = replace(agent, path=local(agent.path))
    if factory := split_reference(spec.name):
        spec = replace(spec, name=f"{local(factory[0])}:{factory[1]}")
    return PortableAgent.of(replace(portable.loaded, agent=agent, environment=spec))
