"""All that can be plotted against time, in an episode or a log, and a card that plots some."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from ...engine.rollouts.playback import Track
from ...engine.tasks.features import Feature
from ...engine.tasks.naming import unit_of
from ...engine.tasks.outputs import Amount
from ...engine.tasks.task import Task
from ..model.workspace import Workspace
from ..plots.categories import as_feature
from ..plots.marks import action_mark
from ..plots.plot import policy_colours
from ..plots.strips import Strip
from ..plots.time_axis import LogAxis, StepAxis
from ..plots.traces import Traces
from ..theme import theme
from ..widgets.containers import Card
from ..widgets.legend import Legend
from ..widgets.timeline import DISAGREEMENT
from .quantities import quantity_strips

MOST_TRACED = 24
"""Of each kind, in a card that the user did not fill."""


@dataclass(frozen=True)
class Signals:
    """The output on show comes first. Features go by importance, those that the rule ``read``
    before the ``unread``. ``reported`` are the reward, the return and the numbers in ``info``."""

    outputs: list[Strip] = field(default_factory=list)
    quantities: list[Strip] = field(default_factory=list)
    read: list[Strip] = field(default_factory=list)
    unread: list[Strip] = field(default_factory=list)
    reported: list[Strip] = field(default_factory=list)


def signals_of(workspace: Workspace) -> Signals:
    """Of the recording that is playing."""
    session, selection, recording = (
        workspace.session,
        workspace.selection,
        workspace.player.recording,
    )
    task = session.task
    if not (task and recording) or (session.log and recording.info.task != task):
        return Signals()
    # A log has one course of states, whatever the rule would have done.
    courses = recording.tracks[:1] if session.log else recording.tracks
    used = set(selection.rule.features_used if selection.rule else ())
    order = sorted(range(len(task.outputs)), key=lambda index: index != selection.output)
    features = {
        index: Strip(task.features[index], [track.states[:, index] for track in courses])
        for index in selection.ranking
    }
    return Signals(
        [_output_strip(workspace, task, index) for index in order],
        quantity_strips(workspace, courses),
        [strip for index, strip in features.items() if index in used],
        [strip for index, strip in features.items() if index not in used],
        [] if session.log else _reported(courses),
    )


def _output_strip(workspace: Workspace, task: Task, index: int) -> Strip:
    player, output, span = workspace.player, task.outputs[index], task.score_spans[index]
    assert player.recording
    scores = () if isinstance(output, Amount) else range(span.start, span.stop)
    differ = np.zeros(player.recording.length, bool)
    for each in player.differences:
        differ[: len(each)] |= each[:, index]
    series = [track.actions[:, index] for track in player.recording.tracks]
    return Strip(as_feature(output), series, True, tuple(map(action_mark, scores)), differ)


def _reported(tracks: tuple[Track, ...]) -> list[Strip]:
    strips = [
        Strip(Feature("reward"), [track.rewards for track in tracks], held=True),
        Strip(Feature("return"), [np.r_[0, track.rewards.cumsum()] for track in tracks]),
    ]
    for key in dict.fromkeys(key for track in tracks for key in track.info):
        series = [track.info.get(key, np.full(track.length + 1, np.nan)) for track in tracks]
        strips.append(Strip(Feature(f"info.{key}", unit_of(key)), series))
    return strips


class TracesCard(Card):
    """Plots against time. Their cursor follows the transport, and moves it.

    ``legend`` is for a subclass to place. With ``stacked``, no two plots stand side by side.
    """

    def __init__(self, title: str, workspace: Workspace, name: str = "", stacked: bool = False):
        traces, area = Traces(name or title, stacked), QScrollArea(widgetResizable=True)
        area.setWidget(traces)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        area.setAccessibleName(name or title)
        super().__init__(title, area)
        self.traces, self.legend = traces, Legend()
        self._area, self._workspace = area, workspace
        self.legend.setWordWrap(False)
        for signal in (
            workspace.session.loaded_changed,
            workspace.selection.changed,
            workspace.selection.columns_changed,
            workspace.selection.time_view_changed,
            workspace.player.recording_changed,
            theme().changed,
        ):
            signal.connect(self._prepare)
        workspace.player.step_changed.connect(self._show_step)
        traces.picked.connect(self._pick)

    def _strips(self, signals: Signals) -> list[Strip]:
        """What to plot."""
        raise NotImplementedError

    def _prepare(self) -> None:
        """Under the Time view, which has them all, the plots give up their room."""
        is_wanted = not self._workspace.selection.time_view
        strips = self._strips(signals_of(self._workspace)) if is_wanted else []
        self.setVisible(bool(strips))
        self._present(strips)

    def _present(self, strips: list[Strip]) -> None:
        session, player = self._workspace.session, self._workspace.player
        recording, first = player.recording, session.reference.label.lower()
        axis = StepAxis(recording.length if recording else 0)
        if session.log and strips:
            axis, first = LogAxis(session.log.log, player.page), "log"
        self.traces.present(strips, axis, (first, "rule"))
        theirs, ours = policy_colours()
        keys = [("─", theirs, first), ("━", ours, "rule"), ("■", DISAGREEMENT, "differ")]
        self.legend.set_keys(keys[: 3 if player.track(1) else 1] if strips else [])
        self._show_step()

    def _show_step(self) -> None:
        player = self._workspace.player
        is_log = self._workspace.session.log is not None
        self.traces.show_step(player.row - player.page.start if is_log else player.step)

    def _pick(self, step: int) -> None:
        player = self._workspace.player
        player.pause()
        if self._workspace.session.log:
            self._workspace.selection.select(())  # So that the inspector follows.
            player.go_to(min(player.page.start + step, player.page[-1]))
        else:
            player.seek(step)
