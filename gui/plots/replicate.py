"""The paper's figures for one agent: its Shapley clusters, and its boundary among the states."""

import numpy as np
import pyqtgraph as pg

from ...engine.insight.slices import Slice
from ...engine.methods.results import Extraction
from ...engine.tasks.features import Feature
from ..theme import theme
from .categories import jittered
from .dots import Dots
from .marks import BOUNDARY_MARK, by_action
from .plot import Plot, Table


class ReplicatePlot(Plot):
    """Two features, in Shapley space or else in state space with the others at their medians."""

    def __init__(self, name: str, shapley: bool) -> None:
        super().__init__(name, interactive=False)  # The wheel scrolls the page.
        self._shapley = shapley
        self._table: Table = ((), ())
        self._states = Dots(size=3.5, opacity=0.7)
        self._boundary = Dots(size=4.5, opacity=1)
        self._lines = pg.PlotCurveItem(connect="pairs", antialias=True)
        for depth, item in enumerate((self._states, self._lines, self._boundary)):
            item.setZValue(depth)
            self.addItem(item, ignoreBounds=True)

    def present(self, extraction: Extraction, axes: tuple[int, int]) -> None:
        analysis, rule = extraction.analysis, extraction.rule
        explanation, task, clustering = analysis.explanation, rule.task, analysis.clusterings[0]
        features = [task.features[axis] for axis in axes]
        if self._shapley:
            points = explanation.values[:, list(axes), task.score_spans[0].stop - 1]
            actions = clustering.cluster_actions[clustering.clusters]
            features = [Feature(f"φ {feature.name}") for feature in features]
        else:
            points, actions = explanation.states[:, list(axes)], analysis.actions[:, 0]
        self.say("")
        self.show_features(*features)
        names, boundary = map(task.outputs[0].text, actions), clustering.boundary
        rows = zip(*points.T.tolist(), names, boundary.astype(int).tolist(), strict=True)
        self._table = ((*(f.name for f in features), "action", "boundary point"), list(rows))
        points = jittered(points, features)
        self._states.set_points(points, by_action(actions))
        self._boundary.set_points(points, {BOUNDARY_MARK: boundary})
        self.frame(points, afresh=True)
        if not self._shapley:
            plane = Slice(task, axes, np.median(explanation.states, axis=0))
            sections = plane.sections(rule, 0, *np.array(self.viewRange()).T)
            ends = np.reshape([section.corners for section in sections], (-1, 2))
            self._lines.setData(*ends.T, pen=pg.mkPen(theme().colours.text, width=1.3))

    def table(self) -> Table:
        return self._table
