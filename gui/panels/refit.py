"""Under the rule's text: the ways to refit it, or the refit under way."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import column, row
from ..widgets.controls import CommandButton, button
from ..widgets.labels import ElidedLabel, Label

FIXED_HINT = "A refit keeps any number that has a ! after it, as in 0.5!, and moves the others."


class RefitBar(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._session, self._tasks = workspace.session, workspace.tasks
        self.hint = ElidedLabel(Qt.AlignmentFlag.AlignRight)
        self.hint.setText("! pins a number", FIXED_HINT)
        self.progress = ElidedLabel()
        self.stop = button(
            "Stop", "End early, with the best numbers so far", lambda: self._tasks.stop("extract")
        )
        cancel = button("Cancel", "Keep the rule as it was", lambda: self._tasks.cancel("extract"))
        self._idle, self._running = QWidget(), QWidget()
        ways = CommandButton(commands.refit_to_agent), CommandButton(commands.refit_to_return)
        for way in ways:
            way.setAccessibleName(f"Refit {way.text()}")
        self._idle.setLayout(row(Label("Refit", "heading"), *ways, self.hint, gap=5))
        self._running.setLayout(row(self.progress, self.stop, cancel, gap=5))
        self.setLayout(column(self._idle, self._running, gap=0))
        for signal in (self._session.results_changed, self._tasks.changed, self._tasks.progressed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        run, work = self._session.run, self._tasks.get("extract")
        refitting = bool(run and run.given)
        self._idle.setVisible(not refitting)
        self._running.setVisible(refitting)
        if refitting and work:
            step = work.progress
            share = f"{step.done / step.total:.0%} · " if step.total else ""
            self.progress.setText("Stopping…" if work.job.stopping else share + step.stage)
            self.stop.setEnabled(not work.job.stopping)
