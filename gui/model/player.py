"""Playback of the agent and the rule from one seed."""

import time
from bisect import bisect_left, bisect_right

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ...engine.core.arrays import Array
from ...engine.core.errors import Cancelled, ShaplineError
from ...engine.core.workers import WorkerPool
from ...engine.rollouts.playback import Recording, Track, Variation, record, render
from ...engine.rollouts.seeds import FIRST_REPORT_SEED
from .session import Session
from .tasks import Tasks

_TASK = "playback"
_FASTEST_TICK_MS = 16


class Player(QObject):
    """A clock moves ``step``, and frames follow as fast as they render: a slow one is skipped.

    One request at a time goes to the playback process, always for what is wanted now.
    ``problem`` says why there is no recording, and ``no_frames`` why it cannot be drawn.
    For each track, ``differences`` (t, o) says where the other policy would act differently, and
    ``stretches`` has the runs of such steps. Both play under the ``variation``, if there is one.
    """

    recording_changed = Signal()
    step_changed = Signal()
    frames_changed = Signal()
    controls_changed = Signal()
    """``playing``, ``speed``, ``seed`` or ``variation``."""
    watch_requested = Signal()

    def __init__(self, session: Session, tasks: Tasks, pool: WorkerPool) -> None:
        super().__init__()
        self.recording: Recording | None = None
        self.frames: list[Array] = []
        self.differences: list[Array] = []
        self.stretches: list[Array] = []
        self.problem = self.no_frames = ""
        self.step, self.seed, self.speed = 0, FIRST_REPORT_SEED, 1.0
        self.playing = False
        self.variation: Variation | None = None
        self._session, self._tasks, self._pool = session, tasks, pool
        self._stale = False
        self._drawn: tuple[Recording, int] | None = None
        self._position = self._last_tick = 0.0
        self._clock = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        session.agent_changed.connect(self._clear)
        for signal in (session.loaded_changed, session.rule_changed):
            signal.connect(self._record_again)

    def track(self, side: int) -> Track | None:
        """The agent's episode (side 0) or the rule's (side 1)."""
        tracks = self.recording.tracks if self.recording else ()
        return tracks[side] if side < len(tracks) else None

    @property
    def live_state(self) -> Array | None:
        """The state (n,) in which the rule acts at this step of its own episode, until that ends.

        It follows ``step_changed`` and ``recording_changed``.
        """
        track = self.track(1)
        return track.state_at(self.step) if track and self.step < track.length else None

    @property
    def ended(self) -> bool:
        return self.recording is not None and self.step >= self.recording.length

    @property
    def disagreements(self) -> list[int]:
        """The steps at which a disagreement begins, in either episode."""
        return sorted({step for each in self.stretches for step in each[:, 0].tolist()})

    @property
    def differing_steps(self) -> int:
        """At how many steps the two differ, in either episode. A step counts once."""
        each = (np.flatnonzero(differences.any(axis=1)) for differences in self.differences)
        return len({step for steps in each for step in steps.tolist()})

    def differs(self, side: int) -> bool:
        """Whether the other policy would act differently in this one's present state."""
        starts, ends = self.stretches[side].T
        return bool(((starts <= self.step) & (self.step < ends)).any())

    def jump(self, forward: bool) -> None:
        """Pause at the next disagreement or the last one, going round at the ends."""
        if steps := self.disagreements:
            index = bisect_right(steps, self.step) if forward else bisect_left(steps, self.step) - 1
            self.pause()
            self.seek(steps[index % len(steps)])

    def watch(self, seed: int, variation: Variation | None = None) -> None:
        """Play the episodes of a seed from their start."""
        self.set_case(seed, variation)
        self.seek(0)
        self.play()
        self.watch_requested.emit()

    def play(self) -> None:
        """Play on, or from the start if the episodes have ended."""
        if self.ended:
            self.seek(0)
        self._set_playing(True)

    def pause(self) -> None:
        self._set_playing(False)

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        else:
            self.play()

    def step_by(self, steps: int) -> None:
        self.pause()
        self.seek(self.step + steps)

    def seek(self, step: int) -> None:
        self._position = min(max(step, 0), self.recording.length if self.recording else 0)
        self._show(int(self._position))

    def set_speed(self, speed: float) -> None:
        self.speed = speed
        self._set_playing(self.playing)

    def set_seed(self, seed: int) -> None:
        self.set_case(seed, self.variation)

    def set_case(self, seed: int, variation: Variation | None) -> None:
        if (seed, variation) != (self.seed, self.variation):
            if variation != self.variation:  # Rendering may have failed only under the last one.
                self.no_frames = ""
            self.seed, self.variation = seed, variation
            self._record_again()
            self.seek(0)
            self._set_playing(self.playing)

    def close(self) -> None:
        self._clock.stop()
        self._pool.close()

    def _set_playing(self, playing: bool) -> None:
        self.playing = playing
        # After a change of case, the clock waits for that case's episodes.
        track = self.track(0)
        is_current = track and (track.seed, track.variation) == (self.seed, self.variation)
        if playing and self.recording and is_current:
            self._last_tick = time.monotonic()
            interval = 1000 / (self.recording.info.frame_rate * self.speed)
            self._clock.start(max(int(interval), _FASTEST_TICK_MS))
        else:
            self._clock.stop()
        self.controls_changed.emit()

    def _tick(self) -> None:
        assert self.recording
        now = time.monotonic()
        self._position += (now - self._last_tick) * self.recording.info.frame_rate * self.speed
        self._last_tick = now
        if self._position >= self.recording.length:
            self.pause()
            self.seek(self.recording.length)
        else:
            self._show(int(self._position))

    def _show(self, step: int) -> None:
        if step != self.step:
            self.step = step
            self.step_changed.emit()
        self._request()

    def _clear(self) -> None:
        self._tasks.cancel(_TASK)
        self._stale, self.no_frames, self.variation = False, "", None
        self.pause()
        self._set_recording(None)

    def _record_again(self) -> None:
        self._stale = True
        self._request()

    def _request(self) -> None:
        loaded, recording = self._session.loaded, self.recording
        spec = loaded.environment if loaded else None
        if not (loaded and spec and self._session.runnable) or self._tasks.get(_TASK):
            return
        if self._stale:
            self._stale = False
            cast = (loaded.agent, self._session.rule, self.seed, self.variation)
            self._tasks.start(
                _TASK,
                lambda job: self._pool.call(record, spec, *cast, job=job),
                self._set_recording,
                on_abort=self._recording_failed,
            )
        elif recording and not self.no_frames and self._drawn != (recording, self.step):
            self._drawn = (recording, self.step)
            shots = [track.shot(self.step) for track in recording.tracks]
            self._tasks.start(
                _TASK,
                lambda job: self._pool.call(render, spec, shots, job=job),
                self._set_frames,
                on_abort=self._rendering_failed,
            )

    def _set_recording(self, recording: Recording | None, problem: str = "") -> None:
        self.recording, self.problem = recording, problem
        task, tracks = self._session.task, recording.tracks if recording else ()
        self.stretches = [track.stretches(task) for track in tracks] if task else []
        self.differences = [track.disagreements(task) for track in tracks] if task else []
        if recording and not recording.info.can_render:
            self.no_frames = "This environment does not render."
        self.frames = self.frames[: len(recording.tracks)] if recording else []
        self.recording_changed.emit()
        self.frames_changed.emit()
        self._set_playing(self.playing and not problem)
        self.seek(self.step)

    def _set_frames(self, frames: list[Array]) -> None:
        self.frames = frames
        self._request()
        self.frames_changed.emit()

    def _recording_failed(self, error: Exception) -> None:
        if not isinstance(error, Cancelled):
            self._set_recording(None, self._reason(error))

    def _rendering_failed(self, error: Exception) -> None:
        if not isinstance(error, Cancelled):
            self.no_frames, self.frames = self._reason(error), []
            self._set_recording(self.recording)

    def _reason(self, error: Exception) -> str:
        if isinstance(error, ShaplineError):
            return str(error)
        self._tasks.report(error)
        return "Playback failed unexpectedly."
