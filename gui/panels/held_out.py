"""A rule on the rows of its log that were held out, beside three baselines."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsOpacityEffect, QGridLayout, QWidget

from ...engine.scores.held_out import LogScores, percent
from ...engine.tasks.task import Task
from ..commands import Commands
from ..model.workspace import Workspace
from ..widgets.containers import column, row
from ..widgets.controls import button, link_button
from ..widgets.labels import ElidedLabel, Label, plain_tip
from ..wording import counted, for_window, mean_and_spread

_TONES = {"explained": "good", "partly explained": "warning", "not explained": "bad"}
_ROWS = {
    "Rule": "It remembers its own actions, and never sees the logged ones.",
    "A constant": "The commonest action, or the mean, of the rows that were fitted",
    "Repeating the last action": "The logged action of the row before. It is high for any "
    "controller that changes slowly, and says nothing of why.",
    "A flexible model": "A black box fitted to the same rows: about as much as the inputs tell",
}


class HeldOutPanel(QWidget):
    """``cells`` has each row's agreement. Stale figures fade."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self.where, self.measure = ElidedLabel(), Label("", "heading")
        self.verdict = Label(role="plain", wrap=True)
        self.cells = {name: Label() for name in _ROWS}
        self.by_output, self.remarks = Label(wrap=True), Label(wrap=True)
        self.returns, self.before = Label(role="muted", wrap=True), ElidedLabel(role="")
        self._go_back = link_button(commands.go_back)
        self.play = button("Play it there", "Score it on fresh episodes", workspace.replay.play)
        self._environment = link_button("Add one…", "Also play and score the rule in a simulator")
        self._environment.clicked.connect(commands.environment.trigger)
        self._figures = QWidget()
        self._fade = QGraphicsOpacityEffect(self._figures, opacity=0.4)
        self._figures.setGraphicsEffect(self._fade)
        grid, right = QGridLayout(), Qt.AlignmentFlag.AlignRight
        grid.setVerticalSpacing(3)
        grid.addWidget(self.measure, 0, 0, 1, 2, right)
        for line, (name, cell) in enumerate(self.cells.items(), 1):
            heading = Label(name, "muted" if line > 1 else "heading")
            for side, label in enumerate((heading, cell)):
                label.setToolTip(plain_tip(_ROWS[name]))
                grid.addWidget(label, line, side, right if side else Qt.AlignmentFlag.AlignLeft)
        returns = row(self.returns, self._environment, self.play)
        returns.setStretch(0, 1)
        before = row(self.before, self._go_back)
        self._figures.setLayout(column(grid, self.by_output, before, returns, gap=4))
        self.setLayout(column(self.where, self.verdict, self._figures, self.remarks, gap=4))
        for signal in (workspace.replay.changed, workspace.editor.changed, workspace.tasks.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        session, replay = self._workspace.session, self._workspace.replay
        result, latest = session.result, replay.latest
        scores = latest.scores if latest and result else None
        for part in (self.where, self._figures):
            part.setVisible(scores is not None)
        # The run's remarks are about the rule that it found.
        found = result.extraction if result and not result.edited else None
        self.remarks.say(for_window("\n".join(found.remarks)) if found else "")
        notice = ""
        if result is None:
            notice = "The rule is scored on rows that had no part in finding it."
        elif self._workspace.editor.fault:
            notice = "Stale: the text does not read as a rule."
        elif scores is None or replay.stale:
            notice = "Scoring this rule…"
        self._fade.setEnabled(bool(notice))
        if notice:
            self.verdict.say(notice, "plain")
        elif scores:
            self.verdict.say(scores.verdict, _TONES[scores.standing])
        if latest and scores:
            self._present(scores, latest.before, latest.rule.task)
            self._show_returns()

    def _present(self, scores: LogScores, before: LogScores | None, task: Task) -> None:
        self.where.setText(f"Held out: {scores.where}")
        measures = " or ".join(dict.fromkeys(output.measure for output in task.outputs))
        self.measure.setText("Agreement" if " or " in measures else measures.capitalize())
        self.measure.setToolTip(f"Agreement is {measures}")
        for cell, agreement in zip(self.cells.values(), scores.table.values(), strict=True):
            cell.setText(percent(agreement).replace("-", "−"))
        shares = zip(task.output_names, scores.rule, strict=True)
        each = ", ".join(f"{name}\N{NO-BREAK SPACE}{percent(share)}" for name, share in shares)
        self.by_output.say(f"By output: {each}" if len(task.outputs) > 1 else "")
        self.before.setText(f"Before this change: {percent(before.agreement)}" if before else "")
        for part in (self.before, self._go_back):
            part.setVisible(before is not None)

    def _show_returns(self) -> None:
        session, played = self._workspace.session, self._workspace.replay.played
        environment = session.loaded.environment if session.loaded else None
        if environment is None:
            self.returns.say("No environment, so no return.", "muted")
        elif played:
            episodes = counted(len(played.seeds), "fresh episode")
            self.returns.say(f"Return {mean_and_spread(played)} on {episodes}.", "")
        else:
            self.returns.say("It has not been played in the environment.", "muted")
        self._environment.setVisible(environment is None)
        self.play.setVisible(bool(environment and not played))
        self.play.setEnabled(session.extractable and not self._workspace.tasks.get("play the rule"))
