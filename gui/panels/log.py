"""Which log is open, its size and columns, and anything odd about it."""

from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from ..commands import Commands
from ..log_wording import duration
from ..model.workspace import Workspace
from ..widgets.containers import column, form, row
from ..widgets.controls import CommandButton, link_button
from ..widgets.labels import ElidedLabel, Label
from ..wording import counted, for_window, significant

_LISTED = 24


class LogPanel(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._session = workspace.session
        self.name = ElidedLabel(role="")
        self.fields = {
            title: ElidedLabel(role="") for title in ("Size", "Inputs", "Outputs", "Environment")
        }
        self.warnings = Label(role="warning", wrap=True)
        self.notes = Label(role="muted", wrap=True)
        self._allow = CommandButton(commands.allow_code)
        setup = link_button("Set up…", "The columns, an environment, and names and units")
        setup.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        setup.setMenu(menu := QMenu(setup))
        menu.addActions([commands.log_columns, commands.environment, commands.names])
        self.setLayout(
            column(
                row(Label("Log", "heading"), None, setup),
                row(self.name, CommandButton(commands.open)),
                form(*self.fields.items()),
                self.warnings,
                self._allow,
                self.notes,
            )
        )
        self._session.loaded_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        loaded, agent = self._session.loaded, self._session.log
        if loaded is None or agent is None:
            return
        log, task = agent.log, agent.task
        self.name.setText(loaded.name, "\n".join(log.sources[:_LISTED]))
        size = f"{counted(len(log.states), 'row')}, {counted(len(log.lengths), 'run')}"
        self.fields["Size"].setText(size + (f", {duration(log.period)}" if log.period else ""))
        ranges = [
            f"{feature.label}: {significant(low)} to {significant(high)}"
            if not feature.is_category
            else f"{feature.label}: {', '.join(feature.values[:_LISTED])}"
            for feature, (low, high) in zip(task.features, agent.ranges.T, strict=True)
        ]
        recorded = "\n".join(["As recorded:", *ranges[:_LISTED]])
        self.fields["Inputs"].setText(", ".join(task.feature_names), recorded)
        self.fields["Outputs"].setText(", ".join(task.output_names))
        self.fields["Environment"].setText(
            loaded.environment.name if loaded.environment else "None"
        )
        warnings = list(loaded.warnings)
        if self._session.unconfirmed_code:
            warnings.append("This project names Python code, which has not been allowed to run.")
        self.warnings.say(for_window("\n\n".join(warnings)))
        self.notes.say(for_window("\n".join(loaded.notes)))
        self._allow.setVisible(bool(self._session.unconfirmed_code))
