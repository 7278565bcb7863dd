"""The preview of a log, in which its columns are given their roles."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from ...engine.core.errors import Cancelled, ShaplineError
from ...engine.environments.spec import EnvSpec
from ...engine.logs.log import Columns
from ...engine.opening.opened import Opened
from ..log_wording import log_summary
from ..model.log_files import LogFiles
from ..model.workspace import Workspace
from ..widgets.containers import row
from ..widgets.controls import button
from ..widgets.deferred import Deferred
from ..widgets.labels import ElidedLabel, Label, plain_tip
from ..wording import counted, features_summary, for_window, outputs_summary
from .environment import EnvironmentDialog
from .files import FileDialogs
from .form import FormDialog

_TASK = "preview"
_ROLES = {
    "Input": "What the controller read. The rule may read these.",
    "Output": "What the controller set. The rule is fitted to these.",
    "Time": "Seconds or timestamps. They give rates their units, and a gap starts a new run.",
    "Episode": "A label, a flag or a count of steps that tells one run from the next",
}
_MOST_LINES, _MOST_WARNINGS = 10, 3


class ColumnsDialog(FormDialog):
    """``boxes`` has a tick box for each title and role. ``then`` gets the `Opened` log.

    The log is put together again at every tick, so that any fault shows before it is opened.
    """

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        dialogs: FileDialogs,
        files: LogFiles,
        columns: Columns,
        environment: EnvSpec | None,
        then: Callable[[Opened], None],
    ) -> None:
        super().__init__(parent, "Open a log", then)
        self._workspace, self._dialogs, self._files = workspace, dialogs, files
        self._environment = environment
        self._opened: Opened | None = None
        self._accepting = False
        self._update = Deferred(self, self._assemble, 150)
        self.boxes: dict[tuple[str, str], QCheckBox] = {}
        self.summary, self.warnings = Label(wrap=True), Label(role="warning", wrap=True)
        self.environment = ElidedLabel(role="")
        choose = button("Choose…", "Also play and score the rule there", self._choose_environment)
        self._remove = button("None", "Do without one", partial(self._set_environment, None))
        first, more = files.recordings[0].name, len(files.paths) - 1
        names = first + f" and {counted(more, 'more file')}, each a run of its own" * bool(more)
        self.arrange(
            f"{names}. Tick what the controller read and what it set. These ticks are a guess.",
            self._table(columns),
            row(Label("Environment", "muted"), self.environment, self._remove, choose),
            self.summary,
            self.warnings,
        )
        self._buttons.buttons()[0].setText("Extract a rule")
        self.setMinimumWidth(92 * self.fontMetrics().horizontalAdvance("0"))
        self.finished.connect(lambda: workspace.tasks.cancel(_TASK))
        self._set_environment(environment)

    @property
    def columns(self) -> Columns:
        inputs, outputs, time, episode = (
            tuple(t for (t, own), box in self.boxes.items() if own == role and box.isChecked())
            for role in _ROLES
        )
        return Columns(inputs, outputs, "".join(time), "".join(episode))

    def answer(self) -> Opened:
        assert self._opened
        return self._opened

    def accept(self) -> None:
        """Now, or else as soon as the ticks are known to be sound."""
        self._accepting = not self.problem.text()
        if self._opened:
            super().accept()

    def _table(self, columns: Columns) -> QTableWidget:
        examples = self._files.examples
        table = QTableWidget(len(examples), 2 + len(_ROLES))
        table.setAccessibleName("Columns")
        table.setHorizontalHeaderLabels(["Column", "Values", *_ROLES])
        table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.setTabKeyNavigation(False)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(line := self.fontMetrics().height() + 10)
        ticked = (columns.inputs, columns.outputs, (columns.time,), (columns.episode,))
        for place, (title, values) in enumerate(examples.items()):
            for index, text in enumerate((title, values)):
                table.setItem(place, index, item := QTableWidgetItem(text))
                item.setToolTip(plain_tip(text))
            for index, (role, titles) in enumerate(zip(_ROLES, ticked, strict=True), 2):
                box = self.boxes[title, role] = QCheckBox()
                box.setAccessibleName(f"{title} as {role.lower()}")
                box.setToolTip(_ROLES[role])
                box.setChecked(title in titles)
                box.toggled.connect(partial(self._tick, title, role))
                (cell := QWidget()).setLayout(row(None, box, None, gap=0))
                table.setCellWidget(place, index, cell)
        header, digit = table.horizontalHeader(), self.fontMetrics().horizontalAdvance("0")
        header.setDefaultSectionSize(9 * digit)
        header.resizeSection(0, min(table.sizeHintForColumn(0) + 2 * digit, 30 * digit))
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        for index in (0, 1):
            if head := table.horizontalHeaderItem(index):
                head.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        lines = min(len(examples), _MOST_LINES + 0.5)
        table.setMinimumHeight(header.sizeHint().height() + int(lines * line) + 6)
        return table

    def _tick(self, title: str, role: str, ticked: bool) -> None:
        """One column is the time, and one the episode. An output is nothing else."""
        for (other, own), box in self.boxes.items() if ticked else ():
            shares_role = own == role and role in ("Time", "Episode")
            if shares_role if other != title else (own != role and "Output" in (own, role)):
                with QSignalBlocker(box):
                    box.setChecked(False)
        self._invalidate()

    def _choose_environment(self) -> None:
        named = self._files.recordings[0].environment
        EnvironmentDialog(
            self,
            self._dialogs,
            "Where should the rule be played? The inputs must be its features, and the outputs "
            "its actions.",
            self._environment,
            self._set_environment,
            [named] if named else (),
        ).open()

    def _set_environment(self, environment: EnvSpec | None) -> None:
        self._environment = environment
        self.environment.setText(
            environment.name if environment else "None, so no return is claimed"
        )
        self._remove.setVisible(environment is not None)
        self._invalidate()

    def _invalidate(self) -> None:
        self._workspace.tasks.cancel(_TASK)
        self._opened, self._accepting = None, False
        self.summary.say("Reading…")
        self.problem.say("")
        self.warnings.setVisible(bool(self.warnings.text()))
        self._update.request()

    def _assemble(self) -> None:
        columns, environment, pool = self.columns, self._environment, self._workspace.pool
        files = self._files
        if not (columns.inputs and columns.outputs):
            self._refuse(ShaplineError("Tick at least one input and one output."))
            return
        self._workspace.tasks.start(
            _TASK,
            lambda job: files.opened(columns, environment, pool),
            self._take,
            on_abort=self._refuse,
        )

    def _take(self, opened: Opened) -> None:
        log, self._opened = opened.log, opened
        assert log
        task = f"{features_summary(log.task)} and {outputs_summary(log.task)}"
        self.summary.say(f"{log_summary(log)}. It has {task}.")
        more = len(log.warnings) - _MOST_WARNINGS
        lines = [*log.warnings[:_MOST_WARNINGS], *[f"And {more} more."] * (more > 0)]
        self.warnings.say("\n".join(lines))
        self._make_room()
        if self._accepting:
            self.accept()

    def _refuse(self, error: Exception) -> None:
        if isinstance(error, Cancelled):
            return
        self._accepting = False
        self.summary.say("")
        self.warnings.say("")
        self.problem.say(for_window(str(error)))
        self._make_room()
        if not isinstance(error, ShaplineError):
            self._workspace.tasks.report(error)

    def _make_room(self) -> None:
        if layout := self.layout():
            layout.activate()
            needed = layout.minimumHeightForWidth(self.width())
            self.resize(self.width(), max(self.height(), needed))
