"""A log as traces against time, with the rule's actions laid over the logged ones."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ...engine.logs.holding_out import HELD_OUT
from ..commands import Commands
from ..log_wording import moment
from ..model.log_player import PAGE_SIZES
from ..model.workspace import Workspace
from ..plots.overview import Overview
from ..plots.strips import Strip
from ..widgets.containers import column, row
from ..widgets.controls import Choice, icon_button
from ..widgets.labels import ElidedLabel
from ..wording import counted
from .signals import MOST_TRACED, Signals, TracesCard


class _LogCard(TracesCard):
    """The outputs, what the rule reads, its quantities, and then the other features."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Log and rule", workspace, "The log against time", stacked=True)
        self.header.insertWidget(1, self.legend)
        self._prepare()

    def _strips(self, signals: Signals) -> list[Strip]:
        strips = [*signals.outputs, *signals.read, *signals.quantities, *signals.unread]
        return strips[:MOST_TRACED] if self._workspace.session.log else []


class LogPlayback(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace, self._player = workspace, workspace.player
        player = self._player
        self._card, self.overview = _LogCard(workspace), Overview()
        self.traces = self._card.traces
        self.position = ElidedLabel(Qt.AlignmentFlag.AlignRight)
        self.page_size = Choice("Rows on show", 9)
        self.page_size.setToolTip("How many rows the traces show at once")
        self.page_size.offer([(counted(n, "row"), n) for n in PAGE_SIZES], player.page_size)
        self.page_size.activated.connect(lambda index: player.set_page_size(PAGE_SIZES[index]))
        actions = (commands.restart, commands.step_back, commands.play, commands.step)
        jumps = (commands.previous_disagreement, commands.next_disagreement)
        buttons = (row(*map(icon_button, each), gap=0) for each in (actions, jumps))
        controls = row(*buttons, self.position, self.page_size)
        self.setLayout(layout := column(self._card, self.overview, controls, gap=4))
        layout.setStretchFactor(self._card, 1)
        self.overview.picked.connect(self._go_to)
        for signal in (workspace.session.loaded_changed, workspace.replay.changed):
            signal.connect(self._show_whole)
        for signal in (player.recording_changed, player.step_changed):
            signal.connect(self._show_row)
        self._show_whole()
        self._show_row()

    def _go_to(self, row: int) -> None:
        self._player.pause()
        self._workspace.selection.select(())  # So that the inspector follows.
        self._player.go_to(row)

    def _show_whole(self) -> None:
        agent, latest = self._workspace.session.log, self._workspace.replay.latest
        if agent is None:
            return
        differs = latest.differs.max(axis=1) if latest else np.zeros(len(agent.roles), bool)
        self.overview.present(agent.roles == HELD_OUT, differs)
        count = int(differs.sum())
        tally = f"Differ in {count:,} of {len(differs):,} rows" if count else "No disagreement"
        tip = "An amount differs where it is off by more than a tenth of its range."
        self._card.remark.setText(*((tally, f"{tally}. {tip}") if latest else ("",)))

    def _show_row(self) -> None:
        agent, player = self._workspace.session.log, self._player
        if agent and player.recording and player.recording.info.task == agent.task:
            self.overview.show_row(player.page, player.row)
            held_out = " · held out" * bool(agent.roles[player.row] == HELD_OUT)
            self.position.setText(moment(agent.log, player.row) + held_out)
