"""One signal against time, with a requirement's limits and the steps that break it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from ...engine.core.arrays import Array
from ...engine.requirements.margins import broken_steps
from ...engine.requirements.model import Requirement
from ...engine.rollouts.playback import Track
from ...engine.rules.formulas import columns_in
from ...engine.tasks.features import Feature
from ...engine.tasks.task import Task
from ..theme import theme
from .categories import as_feature
from .plot import Plot, policy_colours, tinted

RETURN = "return so far"


def signals_of(task: Task, track: Track) -> dict[str, tuple[Feature, Array]]:
    """All that can be plotted, by name. An output has one value fewer than the others."""
    features = zip(task.features, track.states.T, strict=False)
    outputs = zip(map(as_feature, task.outputs), track.actions.T, strict=True)
    infos = ((Feature(f"info.{key}"), values) for key, values in track.info.items())
    earned = (Feature(RETURN), np.r_[0, track.rewards.cumsum()])
    return {each[0].name: each for each in (*features, *outputs, *infos, earned)}


def signal_for(requirement: Requirement) -> str:
    """The one that shows best why it broke."""
    if requirement.limits:
        return requirement.limits[0].name
    read = requirement.measured if requirement.is_figure else requirement.test
    columns = sorted(columns_in(read)) if read else []
    return requirement.column_names[columns[0]] if columns else RETURN


class LimitPlot(Plot):
    """``limits`` and ``broken`` are what is drawn: levels, and each track's steps."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.limits: list[float] = []
        self.broken: list[Array] = []
        self.cursor_line = pg.InfiniteLine()

    def present(
        self,
        task: Task,
        tracks: Sequence[tuple[int, Track]],
        signal: str,
        requirement: Requirement | None,
        first: int = 0,
    ) -> None:
        """Each track comes with its side: 0 for the agent's. ``first`` numbers their first step."""
        colours, n = theme().colours, len(task.features)
        self.plotItem.clear()
        self.limits = (
            [at for name, at in requirement.limits if name == signal] if requirement else []
        )
        self.broken, heights = [], list(self.limits)
        for side, track in reversed(tracks):
            if not (found := signals_of(task, track).get(signal)):
                continue
            feature, values = found
            self.show_features(Feature("step", whole=True), feature)
            steps = first + np.arange(len(values))
            pen = pg.mkPen(tinted(policy_colours()[side], (1, 0.7)[side]), width=(1.3, 3)[side])
            name = ("agent", "rule")[side]
            self.addItem(
                pg.PlotDataItem(steps, values, pen=pen, connect="finite", name=name, antialias=True)
            )
            heights += values[np.isfinite(values)].tolist()
            if requirement:
                own = replace(track, states=track.states[:, :n])
                rows = np.flatnonzero(broken_steps(requirement, own)).clip(max=len(values) - 1)
                self.broken.insert(0, rows)
                look = {"symbol": "x", "size": 8, "pen": None, "brush": colours.bad}
                self.addItem(pg.ScatterPlotItem(steps[rows], values[rows], name="broken", **look))
        dashed = pg.mkPen(colours.bad, width=1.5, style=Qt.PenStyle.DashLine)
        for level in self.limits:
            self.addItem(pg.InfiniteLine(level, angle=0, pen=dashed), ignoreBounds=True)
        self.cursor_line = pg.InfiniteLine(first, pen=pg.mkPen(colours.muted, width=2))
        self.addItem(self.cursor_line, ignoreBounds=True)
        self.say("" if len(heights) > len(self.limits) else f"This episode has no {signal}.")
        if heights:
            last = first + max(track.length for _, track in tracks)
            self.frame(np.array([(first, min(heights)), (last, max(heights))]), afresh=True)
