"""Playback as lines against time: features where there is no picture, and continuous actions."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from ...engine.core.arrays import Array
from .plot import Plot, policy_colours

_WINDOW_STEPS = 200


class Traces(Plot):
    """Lines that grow as the episode plays. A long episode scrolls."""

    def __init__(self, name: str) -> None:
        super().__init__(name, interactive=False)
        self._series: list[Array] = []
        self._curves: list[pg.PlotCurveItem] = []
        self._heads = pg.ScatterPlotItem(size=7, pen=None)
        self._brushes: list[object] = []
        self.addItem(self._heads, ignoreBounds=True)

    def set_series(self, series: list[Array], colours: list[str]) -> None:
        while len(self._curves) < len(series):
            self._curves.append(pg.PlotCurveItem(antialias=True))
            self.addItem(self._curves[-1], ignoreBounds=True)
        for index, curve in enumerate(self._curves):
            curve.setVisible(index < len(series))
        for curve, colour in zip(self._curves, colours, strict=False):
            curve.setPen(pg.mkPen(colour, width=1))  # Wider pens are many times slower in Qt.
        self._series, self._brushes = series, [pg.mkBrush(colour) for colour in colours]

    def show_step(self, step: int) -> None:
        if not self._series:
            return
        longest = max(map(len, self._series))
        now = min(step, longest - 1)
        first = max(0, now - _WINDOW_STEPS * 19 // 20)
        heads = []
        for curve, values in zip(self._curves, self._series, strict=False):
            last = min(now, len(values) - 1)
            curve.setData(np.arange(first, last + 1), values[first : last + 1])
            heads.append((last, values[last]))
        self._heads.setData(pos=heads, brush=self._brushes)
        self.setXRange(first, first + min(longest, _WINDOW_STEPS), padding=0.02)


class FeatureTraces(Traces):
    """Each feature in a lane of its own, scaled to its range."""

    def __init__(self, side: int) -> None:
        super().__init__("Feature traces")
        self._side = side
        self.getAxis("left").setStyle(hideOverlappingLabels=False)

    def present(self, states: Array, spans: Array, names: list[str]) -> None:
        """states: (t, f). spans: (2, f), the lowest and the highest value of each."""
        low, high = spans
        shares = np.where(high > low, (states - low) / np.maximum(high - low, 1e-300), 0.5)
        lanes = [0.8 * (shares[:, lane] - 0.5) - lane for lane in range(len(names))]
        self.set_series(lanes, [policy_colours()[self._side]] * len(lanes))
        fit = self.fontMetrics().elidedText
        labels = [fit(name, Qt.TextElideMode.ElideMiddle, 110) for name in names]
        self.getAxis("left").setTicks([[(-lane, label) for lane, label in enumerate(labels)]])
        self.setYRange(0.5 - len(names), 0.5, padding=0)


class ActionTraces(Traces):
    """One continuous output of each policy."""

    def __init__(self) -> None:
        super().__init__("Action traces")

    def present(self, outputs: list[Array], span: tuple[float, float]) -> None:
        self.set_series(outputs, list(policy_colours()[: len(outputs)]))
        self.setYRange(*span, padding=0.06)
