"""Playback that also plays a log, a page at a time."""

from dataclasses import dataclass, field

import numpy as np

from ...engine.core.arrays import Array
from ...engine.core.workers import WorkerPool
from ...engine.environments.spec import EnvInfo
from ...engine.rollouts.playback import Recording, Track
from ...engine.rules.model import Rule
from ...engine.tasks.task import Task
from .player import Player
from .replay import Replay
from .session import Session
from .tasks import Tasks

PAGE_SIZES = (100, 400, 1600, 6400)
_SECONDS_A_PAGE = 20


@dataclass(frozen=True, eq=False)
class LogTrack(Track):
    """Rows from the middle of a run. What depends on the other rows is worked out already."""

    differs: Array = field(kw_only=True)

    def disagreements(self, task: Task) -> Array:
        return self.differs

    def seen_by(self, rule: Rule) -> Array:
        if self.states.shape[1] == len(rule.wide.rule.task.features):
            return self.states
        own = self.states[:, : len(rule.task.features)]
        return Track(self.seed, own, self.actions, self.rewards, None).seen_by(rule)


class LogPlayer(Player):
    """A log's recording is the ``page`` of its rows around ``row``, which lies within one run.

    Its tracks have the same states, with the logged actions and with the rule's.
    """

    def __init__(self, session: Session, replay: Replay, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__(session, tasks, pool)
        self.page, self.page_size = range(0), PAGE_SIZES[1]
        self._replay, self.row = replay, 0
        self._log_times: Array | None = None
        self._shown: object = None
        self._is_announced = False
        replay.changed.connect(self._request)

    @property
    def disagreements(self) -> list[int]:
        """Of a log, only whether there are any matters: `jump` goes from page to page."""
        if not self._session.log:
            return super().disagreements
        return self._replay.latest.starts[:1].tolist() if self._replay.latest else []

    def jump(self, forward: bool) -> None:
        if not self._session.log:
            super().jump(forward)
        elif self._replay.latest and len(starts := self._replay.latest.starts):
            index = np.searchsorted(starts, self.row + forward) - (not forward)
            self.pause()
            self.go_to(int(starts[index % len(starts)]))

    def step_by(self, steps: int) -> None:
        if not self._session.log:
            super().step_by(steps)
        else:
            self.pause()
            self.go_to(self.row + steps)

    def go_to(self, row: int) -> None:
        """Show any row of the log."""
        agent = self._session.log
        assert agent
        log, latest = agent.log, self._replay.latest
        row = min(max(row, 0), len(log.states) - 1)
        run = int(np.searchsorted(log.starts, row, side="right")) - 1
        start, length = int(log.starts[run]), int(log.lengths[run])
        size = -(-length // -(-length // self.page_size))  # Equal pages, with no stub at the end.
        first = row - (row - start) % size
        self.page = page = range(first, min(first + size, start + length))
        self.row = row
        if self._shown != (agent, latest, page) or self.recording is None:
            self._shown, self.step = (agent, latest, page), row - first
            rows = slice(page.start, page.stop)
            states = np.vstack([log.states[rows], log.states[page[-1]]])
            sides = [log.actions[rows], *([latest.actions[rows]] if latest else [])]
            differs = latest.differs[rows] if latest else np.zeros(sides[0].shape, bool)
            tracks = tuple(
                LogTrack(self.seed, states, own, np.zeros(len(own)), other, differs=differs)
                for own, other in zip(sides, sides[::-1], strict=True)
            )
            info = EnvInfo(log.task, len(page), False, False, self.page_size / _SECONDS_A_PAGE)
            self._set_recording(Recording(info, tracks))
        self.seek(row - first)

    def set_page_size(self, rows: int) -> None:
        self.page_size, self._shown = rows, None
        self.go_to(self.row)

    def _clear(self) -> None:
        self._is_announced = False  # Until then, the views still have the last one's features.
        super()._clear()

    def _record_again(self) -> None:
        self._is_announced = True
        super()._record_again()

    def _tick(self) -> None:
        super()._tick()
        if (log := self._session.log) and self.ended and self.page.stop < len(log.log.states):
            self.go_to(self.page.stop)
            self.play()

    def _show(self, step: int) -> None:
        if self._session.log and self.recording:
            self.row = self.page[min(step, len(self.page) - 1)]
        super()._show(step)

    def _request(self) -> None:
        if not (agent := self._session.log):
            self._log_times = None
            super()._request()
        elif self._is_announced and (
            self._shown != (agent, self._replay.latest, self.page) or self.recording is None
        ):
            # Other names or remembered values are the same log, and keep their place in it.
            is_same, self._log_times = agent.log.times is self._log_times, agent.log.times
            self.go_to(self.row * is_same)
