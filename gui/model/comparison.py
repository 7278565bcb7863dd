"""The open agent, its rules and any others, on the same episodes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from ...engine.agents.agent import Agent
from ...engine.core.job import Job
from ...engine.core.workers import WorkerPool
from ...engine.environments.spec import EnvSpec
from ...engine.opening.question import Undecided
from ...engine.rollouts.seeds import report_seeds
from ...engine.rules.model import Rule
from ...engine.scores.scorecard import Scorecard
from ...engine.tasks.policy import Policy
from .extractor import Extractor
from .session import Session
from .tasks import Tasks

if TYPE_CHECKING:
    from ...engine.trials.comparison import Compared

# Its scores are not kept by its identity, since new names make a new object.
_OPEN_AGENT = "the open agent"


@dataclass(frozen=True, eq=False)
class Row:
    """The policy is in the scorecard's place for a rule. ``guest`` is set if the user added it."""

    name: str
    policy: Policy
    scorecard: Scorecard | None
    guest: "Compared | None" = None


class Comparison(QObject):
    """Guests stay for as long as the environment does, whichever agent is open."""

    changed = Signal()
    undecided = Signal(str, object)
    """The source, and the `Undecided` with which its file of weights answered."""
    output_needed = Signal(str, object)
    """A source, and the outputs of its ONNX file to choose among."""

    def __init__(self, session: Session, extractor: Extractor, tasks: Tasks, pool: WorkerPool):
        super().__init__()
        self._session, self._extractor, self._tasks, self._pool = session, extractor, tasks, pool
        self._guests: list[Compared] = []
        self._environment: EnvSpec | None = None
        self._scores: dict[Hashable, Scorecard] = {}
        session.agent_changed.connect(self._forget)
        for signal in (session.loaded_changed, session.results_changed):
            signal.connect(self.changed)

    @property
    def seeds(self) -> range:
        return report_seeds(self._extractor.settings.episodes)

    @property
    def rows(self) -> list[Row]:
        """The open agent first."""
        loaded = self._session.loaded
        if loaded is None:
            return []
        rows = [Row(loaded.name, loaded.agent, self._scores.get(_OPEN_AGENT))]
        for number, result in enumerate(self._session.results, 1):
            card = result.scorecard
            if card is None or card.rule.seeds.tolist() != list(self.seeds):
                card = self._scores.get(_key(result.rule))
            rows.append(Row(f"{number}. {result.method}", result.rule, card))
        for guest in self._guests:
            rows.append(Row(guest.name, guest.policy, self._scores.get(_key(guest.policy)), guest))
        return rows

    def add(self, source: str, output: str | None = None, activation: str | None = None) -> None:
        loaded = self._session.loaded
        if loaded is None or not self._session.runnable:
            return

        def work(job: Job) -> "Compared":
            from ...engine.trials.comparison import open_compared

            return open_compared(
                source, loaded.required_environment(), loaded.task, self._pool, output, activation
            )

        def done(guest: "Compared") -> None:
            if loaded.environment != self._environment:
                _close(guest)
                return
            self._guests.append(guest)
            self.score()

        def abort(error: Exception) -> None:
            if isinstance(error, Undecided):
                self.undecided.emit(source, error)
            elif choices := getattr(error, "choices", None):
                self.output_needed.emit(source, tuple(choices))
            else:
                self._tasks.report(error)

        self._tasks.start(f"compare {source}", work, done, label="Opening", on_abort=abort)

    def remove(self, guest: "Compared") -> None:
        running = self._tasks.get("compare")
        self._tasks.cancel("compare")
        self._guests.remove(guest)
        self._scores.pop(_key(guest.policy), None)
        _close(guest)
        if running:
            self.score()
        self.changed.emit()

    def score(self) -> None:
        """Score every row that has no scores yet."""
        loaded, seeds = self._session.loaded, self.seeds
        waiting = [row.policy for row in self.rows if row.scorecard is None]
        if not (loaded and self._session.runnable and waiting):
            self.changed.emit()
            return

        def work(job: Job) -> None:
            from ...engine.trials.comparison import score_compared

            for policy in waiting:
                card = score_compared(
                    loaded.required_environment(), loaded.agent, policy, seeds, self._pool, job
                )
                _ = card.interval  # The first imports SciPy, which would stall the window.
                job.publish((_OPEN_AGENT if policy is loaded.agent else _key(policy), card))

        self._tasks.start(
            "compare", work, lambda _: None, label="Comparing", on_partials=self._take
        )
        self.changed.emit()

    def close(self) -> None:
        while self._guests:
            _close(self._guests.pop())

    def _take(self, scored: list[tuple[Hashable, Scorecard]]) -> None:
        self._scores.update(scored)
        self.changed.emit()

    def _forget(self) -> None:
        self._tasks.cancel("compare")
        self._scores.clear()
        environment = self._session.loaded.environment if self._session.loaded else None
        if environment != self._environment:
            self.close()
        self._environment = environment


def _key(policy: Policy) -> Hashable:
    """A rule keeps its scores when its features are renamed."""
    return policy.shape if isinstance(policy, Rule) else id(policy)


def _close(guest: "Compared") -> None:
    if isinstance(guest.policy, Agent):
        guest.policy.close()
