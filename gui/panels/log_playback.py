"""A log as traces against time, with the rule's actions laid over the logged ones."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from ...engine.logs.holding_out import HELD_OUT
from ...engine.tasks.outputs import Amount
from ..commands import Commands
from ..log_wording import moment
from ..model.log_player import PAGE_SIZES
from ..model.workspace import Workspace
from ..plots.categories import as_feature
from ..plots.log_traces import LogTraces, Overview
from ..plots.marks import action_mark
from ..plots.plot import policy_colours
from ..plots.strips import Strip
from ..theme import theme
from ..widgets.containers import Card, column, row
from ..widgets.controls import Choice, icon_button
from ..widgets.labels import ElidedLabel
from ..widgets.legend import Legend
from ..widgets.timeline import DISAGREEMENT
from ..wording import counted
from .quantities import quantity_strips

_MOST_TRACED = 24


class LogPlayback(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace, self._player = workspace, workspace.player
        player = self._player
        self.traces, self.overview, self._legend = LogTraces(), Overview(), Legend()
        self._legend.setWordWrap(False)
        area = QScrollArea(widgetResizable=True)
        area.setWidget(self.traces)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        area.setAccessibleName("Traces")
        self._card = Card("Log and rule", area)
        self._card.header.insertWidget(1, self._legend)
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
        self.traces.picked.connect(lambda step: self._go_to(player.page.start + step))
        self.overview.picked.connect(self._go_to)
        for signal in (
            player.recording_changed,
            workspace.selection.changed,
            workspace.selection.columns_changed,
            theme().changed,
        ):
            signal.connect(self._show_page)
        for signal in (workspace.session.loaded_changed, workspace.replay.changed):
            signal.connect(self._show_whole)
        player.step_changed.connect(self._show_row)
        self._show_whole()
        self._show_page()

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

    def _show_page(self) -> None:
        agent, recording = self._workspace.session.log, self._player.recording
        if agent is None or recording is None or recording.info.task != agent.task:
            return
        selection, task, tracks = self._workspace.selection, agent.task, recording.tracks
        strips = []
        for index in sorted(range(len(task.outputs)), key=lambda i: i != selection.output):
            output, span = task.outputs[index], task.score_spans[index]
            marks = () if isinstance(output, Amount) else range(span.start, span.stop)
            series = [track.actions[:, index] for track in tracks]
            differ = self._player.differences[0][:, index]
            strips.append(
                Strip(as_feature(output), series, True, tuple(map(action_mark, marks)), differ)
            )
        read = selection.rule.features_used if selection.rule else ()
        features = sorted(selection.ranking, key=lambda index: index not in read)
        inputs = [Strip(task.features[i], [tracks[0].states[:, i]]) for i in features]
        named = quantity_strips(self._workspace, tracks[:1])
        strips += [*inputs[: len(read)], *named, *inputs[len(read) :]]
        self.traces.present_page(strips[:_MOST_TRACED], agent.log, self._player.page)
        logged, predicted = policy_colours()
        keys = [("━", logged, "logged"), ("━", predicted, "rule"), ("■", DISAGREEMENT, "differ")]
        self._legend.set_keys(keys if tracks[1:] else keys[:1])
        self._show_row()

    def _show_row(self) -> None:
        agent, player = self._workspace.session.log, self._player
        if agent and player.recording:
            self.traces.show_step(player.row - player.page.start)
            self.overview.show_row(player.page, player.row)
            held_out = " · held out" * bool(agent.roles[player.row] == HELD_OUT)
            self.position.setText(moment(agent.log, player.row) + held_out)
