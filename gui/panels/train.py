"""The Train tab: a preset to adjust, a live learning curve, and the agent at the end."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from ...engine.core.errors import ShaplineError
from ...engine.training.results import TrainingResult
from ..commands import Commands
from ..model.workspace import Workspace
from ..plots.learning_curve import LearningCurve
from ..theme import theme
from ..widgets.containers import MARGIN, Card, column, row
from ..widgets.controls import button
from ..widgets.labels import Label
from ..wording import number
from .training_form import TrainingForm

_ENDINGS = {
    "finished": "Training finished.",
    "stopped": "Training was stopped.",
    "perfect": "Training ended early, at the best possible return.",
}


class TrainPanel(QScrollArea):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__(widgetResizable=True)
        self._workspace, self._trainer, self._commands = workspace, workspace.trainer, commands
        self.form = TrainingForm(workspace.trainer, commands)
        self.setAccessibleName("Train")
        self.train = button("Train", "Train a new agent with these settings", self._start)
        self.stop = button("Stop", "End now, and save the best checkpoint", self._trainer.stop)
        self.explain = button("Explain this agent", "Open it, ready to extract a rule", self._open)
        for primary in (self.train, self.explain):
            primary.setProperty("role", "primary")
        self.curve = LearningCurve()
        self.outcome = Label(role="muted", wrap=True)
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._progress = Card("Learning curve", self.curve, self.outcome)
        buttons = row(self.train, self.stop, None, self.explain)
        page = QWidget()
        layout = column(Card("Train a new agent", self.form, buttons), margin=MARGIN - 2)
        layout.addWidget(self._progress, 1)
        page.setLayout(layout)
        self.setWidget(page)

        for signal in (self._trainer.changed, workspace.tasks.changed, theme().changed):
            signal.connect(self._refresh)
        self._trainer.saved.connect(self.form.forget_path)
        self._refresh()

    def _start(self) -> None:
        try:
            self._trainer.train(self.form.settings(), self.form.path)
        except ShaplineError as error:
            self._workspace.tasks.report(error)

    def _open(self) -> None:
        result, settings = self._trainer.result, self._trainer.settings
        assert result and settings
        self._commands.opening.open(str(result.path), settings.environment)

    def _refresh(self) -> None:
        trainer, task = self._trainer, self._workspace.tasks.get("train")
        self.form.setEnabled(task is None)
        self.train.setEnabled(task is None)
        self.stop.setEnabled(bool(task and not task.job.stopping))
        self.explain.setVisible(trainer.result is not None)
        self.outcome.say(_outcome(trainer.result) if trainer.result else "")
        self._progress.remark.setText(
            f"best {number(trainer.curve[-1].best)}" if trainer.curve else ""
        )
        if trainer.curve:
            self.curve.say("")
            self.curve.present(trainer.curve)
        else:
            idle = "The agent is scored as it learns, and its best checkpoint is kept."
            self.curve.say("Starting…" if task else idle)


def _outcome(result: TrainingResult) -> str:
    kept = f"Kept the checkpoint at {result.kept.steps:,} steps, in {result.path}."
    return " ".join([_ENDINGS[result.ending], *result.remarks, kept])
