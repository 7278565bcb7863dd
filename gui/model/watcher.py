"""The signal that is plotted large beside playback, and the requirement that it is held to."""

from PySide6.QtCore import QObject, Signal

from ...engine.requirements.evidence import Violation
from .log_player import LogPlayer
from .session import Session

_LEAD_SHARE, _LEAST_LEAD = 0.05, 3  # Of the episode, and in steps: enough to see it coming.


class Watcher(QObject):
    """``signal`` is a feature's or an output's name, or ``info.KEY``.

    Without one, the ``requirement`` chooses. With neither, nothing is watched.
    """

    changed = Signal()

    def __init__(self, session: Session, player: LogPlayer) -> None:
        super().__init__()
        self.signal = self.requirement = ""
        self._session, self._player = session, player
        self._awaited: Violation | None = None
        player.recording_changed.connect(self._arrive)
        session.loaded_changed.connect(self.close)
        session.requirements_changed.connect(self._follow)

    def show_violation(self, requirement: str, violation: Violation) -> None:
        """Play its episode from just before it."""
        player = self._player
        self.plot("", requirement)
        if log := self._session.log:
            start = int(log.log.starts[violation.seed])
            row = start + violation.step
            player.go_to(row)
            player.go_to(max(row - _LEAST_LEAD, player.page.start))
            player.play()
        else:
            self._awaited = violation
            player.watch(violation.seed)
            self._arrive()

    def plot(self, signal: str, requirement: str = "") -> None:
        self.signal, self.requirement, self._awaited = signal, requirement, None
        self.changed.emit()
        if signal or requirement:
            self._player.watch_requested.emit()

    def close(self) -> None:
        if self.signal or self.requirement:
            self.plot("")

    def _arrive(self) -> None:
        track, awaited = self._player.track(0), self._awaited
        if track and awaited and track.seed == awaited.seed:
            self._awaited = None
            self._player.seek(awaited.step - max(int(_LEAD_SHARE * track.length), _LEAST_LEAD))

    def _follow(self) -> None:
        if self.requirement and self.requirement not in self._session.requirements:
            self.close()
