"""A study under way: which cells have finished, which have failed, and running the rest."""

import time
import traceback
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ..agents.opening import AmbiguousOutput
from ..core.errors import ShaplineError
from ..core.job import Job
from ..core.log import log_unexpected
from ..core.workers import WorkerPool
from ..opening.doubts import with_doubts_played
from ..opening.policy import open_requested_agent
from ..opening.request import Request
from ..opening.wording import Wording
from .cell import Cell, PortableAgent
from .design import Study, StudyAgent
from .executors import Executor
from .outcome import CellFolder, Outcome

_POLL_SECONDS = 0.2


class Place(NamedTuple):
    """A cell's place in a study: an agent's name, a method's label and a seed."""

    agent: str
    method: str
    seed: int

    def __str__(self) -> str:
        return f"{self.agent}, {self.method}, seed {self.seed}"


@dataclass(frozen=True)
class Failure:
    message: str
    details: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, ShaplineError):
            return cls(str(error), error.details)
        reason = (str(error).strip() or type(error).__name__).splitlines()[-1]
        return cls(
            f"Shapline failed unexpectedly ({reason}). The log is {log_unexpected(error)}",
            "".join(traceback.format_exception(error)),
        )


class Grid:
    """Opens a study's agents, which runs the Python that it names, and finds its finished cells.

    Failures are not kept on disk, so the next run tries those cells again.
    """

    def __init__(self, study: Study, output: Path, job: Job) -> None:
        self.study, self._job = study, job
        self.outcomes: dict[Place, Outcome] = {}
        self.failures: dict[Place, Failure] = {}
        self.warnings: list[str] = []
        self._agents = {agent.name: agent for agent in study.agents}
        self._methods = {method.label: method for method in study.methods}
        self.places = [
            Place(agent, method, seed)
            for seed, agent, method in product(study.seeds, self._agents, self._methods)
        ]
        self._folder = CellFolder(output)
        self._opened: dict[str, PortableAgent] = {}
        self._loaded_keys: list[str] = []
        self._open_agents()
        self._load()

    @property
    def pending(self) -> list[Place]:
        """Seed by seed, so that a study which is cut short covers every agent."""
        return [p for p in self.places if p not in self.outcomes and p not in self.failures]

    def _load(self) -> None:
        """Take the outcome of every cell that has finished before."""
        before = -1
        while before < len(self.outcomes):  # A cell's key may depend on another's outcome.
            before = len(self.outcomes)
            for place, cell in self._ready():
                if outcome := self._folder.load(cell.key):
                    self.outcomes[place] = outcome
                    self._loaded_keys.append(cell.key)

    def run(self, executor: Executor, afresh: bool = False) -> Iterator[Place]:
        """Run the pending cells, and yield each place as it finishes or fails.

        A cell that another study has finished meanwhile is not run. With ``afresh``, all are run.
        """
        self._folder.create()
        if afresh:
            self.outcomes.clear()
            for key in self._loaded_keys:  # Or resuming would mix old outcomes with new.
                self._folder.discard(key)
        running: dict[Future[Outcome], tuple[Place, Cell]] = {}
        finished: dict[str, Outcome] = {}
        reported = {*self.outcomes, *self.failures}
        while self.pending:
            room = executor.capacity()
            for place, cell in self._ready() if len(running) < room else ():
                if any(cell.key == other.key for _, other in running.values()):
                    continue
                if known := finished.get(cell.key) or (not afresh and self._folder.load(cell.key)):
                    self.outcomes[place] = known
                    continue
                running[executor.submit(cell)] = place, cell
                if len(running) >= room:
                    break
            stage = "Running cells" if room else "Waiting for a worker to join the cluster"
            self._job.progress(stage, len(reported), len(self.places))
            if not (room or running):
                time.sleep(_POLL_SECONDS)
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                place, cell = running.pop(future)
                if error := future.exception():
                    self.failures[place] = Failure.of(error)
                else:
                    self.outcomes[place] = finished[cell.key] = future.result()
                    self._folder.save(cell.key, cell.recipe, future.result())
            news = [place for place in (*self.outcomes, *self.failures) if place not in reported]
            reported.update(news)
            yield from news

    def _ready(self) -> Iterator[tuple[Place, Cell]]:
        """The pending cells that wait for no other. Those that can never run are failed."""
        for place in self.pending:
            method = self._methods[place.method]
            settings = self.study.settings_for(self._agents[place.agent], method)
            if method.terms_of is not None:
                source = place._replace(method=method.terms_of)
                if source in self.failures:
                    reason = f"It takes its terms from {method.terms_of}, which failed."
                    self.failures[place] = Failure(reason)
                if source not in self.outcomes:
                    continue
                settings["max_terms"] = self.outcomes[source].terms
            try:
                cell = Cell.of(self._opened[place.agent], method.method, place.seed, settings)
            except ShaplineError as error:
                self.failures[place] = Failure.of(error)
            else:
                yield place, cell

    def _open_agents(self) -> None:
        """An agent that does not open fails its own cells, and the others go on."""
        with WorkerPool(1) as pool:
            for done, agent in enumerate(self.study.agents):
                self._job.progress("Opening agents", done, len(self.study.agents))
                try:
                    portable = self._opened[agent.name] = _open(agent, pool)
                except ShaplineError as error:
                    own = (place for place in self.places if place.agent == agent.name)
                    self.failures |= dict.fromkeys(own, Failure.of(error))
                else:
                    self.warnings += [f"{agent.name}: {text}" for text in portable.loaded.warnings]
        if not self._opened:
            place, failure = next(iter(self.failures.items()))
            reason = f"No agent of the study opens. {place.agent}: {failure.message}"
            raise ShaplineError(reason, failure.details)


def _open(agent: StudyAgent, pool: WorkerPool) -> PortableAgent:
    request = Request(
        agent.source,
        agent.env,
        agent.normalize,
        agent.onnx_output,
        wording=Wording(environment='env = "ID"', activation='activation = "NAME"'),
        activation=agent.activation,
    )
    try:
        loaded = with_doubts_played(open_requested_agent(request, pool), pool)
    except AmbiguousOutput as error:
        choices = ", ".join(error.choices)
        reason = f"It has several outputs ({choices}). Choose one with onnx_output."
        raise ShaplineError(reason) from error
    with closing(loaded.agent):
        if loaded.environment is None:
            choices = ", ".join(loaded.environment_choices)
            raise ShaplineError(
                'It does not name its environment. Add env = "ID" to its table.'
                + (f" These fit: {choices}." if choices else "")
            )
        return PortableAgent.of(loaded)
