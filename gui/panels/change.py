"""The rule before and after the last edit or refit, on the same seeds."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout

from ...engine.scores.scorecard import DOES_NOT_REPEAT, Scorecard, student_margin
from ..commands import Commands
from ..model.scorer import TRIAL_EPISODES, Change
from ..model.workspace import Workspace
from ..widgets.controls import link_button
from ..widgets.labels import Label, plain_tip
from ..wording import counted, decimals_for, likeness, number

_COLUMNS = ("Return", "Acts alike", "Terms")
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ChangePanel(QFrame):
    """``cells`` has each column's label for before and for after."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self.setAccessibleName("Before and after")
        self.seeds = Label(role="muted")
        self.cells = {name: (Label(), Label()) for name in _COLUMNS}
        self.setLayout(grid := QGridLayout())
        grid.setContentsMargins(8, 4, 8, 4)
        grid.setHorizontalSpacing(8)
        grid.setVerticalSpacing(0)
        grid.addWidget(self.seeds, 0, 0, 1, 2)
        grid.addWidget(Label("Before", "muted"), 1, 0)
        grid.addWidget(link_button(commands.go_back), 1, 1, _LEFT)
        grid.addWidget(Label("After", "muted"), 2, 0)
        grid.setColumnStretch(1, 1)
        for place, (name, cells) in enumerate(self.cells.items(), 2):
            for line, label in enumerate((Label(name, "muted"), *cells)):
                grid.addWidget(label, line, place, _RIGHT)
        for signal in (workspace.scorer.changed, workspace.tasks.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        scorer = self._workspace.scorer
        change = scorer.change
        self.setVisible(change is not None)
        if change is None:
            return
        known = [card for card in change.cards if card]
        decimals = decimals_for(*(card.rule.mean for card in known))
        unknown = "…" if scorer.busy else "–"
        for side, (rule, card) in enumerate(zip(change.rules, change.cards, strict=True)):
            self.cells["Return"][side].setText(
                number(card.rule.mean, decimals) if card else unknown
            )
            alike = likeness(card.agreement, card.reference, narrow=True) if card else unknown
            self.cells["Acts alike"][side].setText(alike)
            self.cells["Terms"][side].setText(f"{rule.terms:,}")
        count = len(known[0].rule.seeds) if known else TRIAL_EPISODES
        self.seeds.setText(counted(count, "trial seed" if change.trial else "fresh seed"))
        if not all(card.paired for card in known):
            self.seeds.setText("Seeds do not repeat")
        tone, gain = _gain(change, decimals)
        after = self.cells["Return"][1]
        after.say(after.text(), tone)
        self.setToolTip(plain_tip(f"{_seeds(known)} {gain}".strip()))


def _seeds(known: list[Scorecard]) -> str:
    if not known:
        return "Both rules play the same episodes."
    seeds = known[0].rule.seeds
    whose = known[0].reference.possessive
    return f"Both rules play seeds {seeds[0]} to {seeds[-1]}. Agreement is on {whose} states."


def _gain(change: Change, decimals: int) -> tuple[str, str]:
    """The look of the new return, coloured only if it differs beyond noise, and the reason."""
    before, after = change.cards
    if not (before and after and len(gaps := after.rule.returns - before.rule.returns) > 1):
        return "", ""
    if not (before.paired and after.paired):
        return "", f"{DOES_NOT_REPEAT}, and may itself have changed from before to after."
    mean, margin = float(gaps.mean()), student_margin(gaps)
    gap, low, high = (number(x, decimals, True) for x in (mean, mean - margin, mean + margin))
    tone = "gain" if mean > margin else "loss" if mean < -margin else ""
    return tone, f"After minus before: {gap} (95% interval {low} to {high})."
