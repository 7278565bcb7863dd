"""In the scorecard: how many episodes of agent and rule break each requirement."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from ...engine.requirements.evidence import Verification
from ..model.workspace import Workspace
from ..widgets.labels import ElidedLabel, Label, plain_tip

TONES = {"met": "gain", "broken": "loss", "untested": "muted"}
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def show_count(label: Label, found: Verification | None, index: int, unknown: str) -> None:
    """One requirement's count, in the colour of its verdict."""
    if found is None:
        label.say(unknown, "muted")
        label.setToolTip("")
        return
    evidence = found.evidence[index]
    count = f"{evidence.count:,} of {evidence.episodes:,}"
    label.say("untested" if evidence.verdict == "untested" else count, TONES[evidence.verdict])
    label.setToolTip(plain_tip(evidence.summary))


class Tally(QWidget):
    """Rows of a name and two figures, under headings. ``rows`` has the labels of each."""

    def __init__(self) -> None:
        super().__init__()
        self.heading, self.sides = ElidedLabel(), (Label(role="heading"), Label(role="heading"))
        self.rows: list[tuple[ElidedLabel, Label, Label]] = []
        self.setLayout(grid := QGridLayout())
        self._grid = grid
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(0, 1)
        self._place(0, self.heading, *self.sides)

    def name_rows(self, names: tuple[str, ...]) -> None:
        while len(self.rows) > len(names):
            for label in self.rows.pop():
                label.hide()
                label.deleteLater()
        while len(self.rows) < len(names):
            self.rows.append((ElidedLabel(role=""), Label(), Label()))
            self.rows[-1][0].elide_mode = Qt.TextElideMode.ElideMiddle  # Most begin alike.
            self._place(len(self.rows), *self.rows[-1])
        for name, (label, _, _) in zip(names, self.rows, strict=True):
            label.setText(name)

    def _place(self, line: int, name: QWidget, *figures: QWidget) -> None:
        self._grid.addWidget(name, line, 0)
        for side, label in enumerate(figures, 1):
            self._grid.addWidget(label, line, side, _RIGHT)


class RequirementTally(Tally):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        workspace.verifier.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        session, verifier = self._workspace.session, self._workspace.verifier
        self.setVisible(bool(session.requirements))
        self.name_rows(session.requirements)
        kind = "Runs" if session.log else "Trial episodes" if verifier.trial else "Episodes"
        self.heading.setText(f"{kind} that break")
        self.sides[0].setText("Log" if session.log else session.reference.label)
        self.sides[1].setText("Rule")
        for side, found in enumerate(verifier.shown):
            is_coming = verifier.busy and (side == 0 or (session.result and not session.log))
            for index, labels in enumerate(self.rows):
                show_count(labels[1:][side], found, index, "…" if is_coming else "–")
