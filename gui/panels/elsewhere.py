"""Scores that were taken in another environment, and the offer to take them again."""

from PySide6.QtWidgets import QWidget

from ..model.workspace import Workspace
from ..widgets.containers import column
from ..widgets.controls import button
from ..widgets.labels import Label
from ..wording import environment_text, mean_and_spread


class ElsewhereNotice(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._scorer = workspace.session, workspace.scorer
        self.text = Label(role="warning", wrap=True)
        tip = "Score each rule that was scored elsewhere, on the report seeds of this environment"
        self.again = button("Score again here", tip, workspace.scorer.score_again)
        self.setLayout(column(self.text, self.again, gap=4))
        for signal in (workspace.scorer.changed, workspace.tasks.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        session, result = self._session, self._session.result
        earlier = result.scored_elsewhere if result else None
        self.setVisible(earlier is not None)
        if earlier:
            card, count = earlier.scorecard, sum(bool(r.scored_elsewhere) for r in session.results)
            self.text.say(
                f"Scored elsewhere, in {environment_text(earlier.environment)}. There the rule "
                f"earned {mean_and_spread(card.rule)}, and {card.reference.name} "
                f"{mean_and_spread(card.agent)}."
            )
            self.again.setText(f"Score all {count} again here" if count > 1 else "Score again here")
            self.again.setEnabled(session.runnable and not self._scorer.reporting)
