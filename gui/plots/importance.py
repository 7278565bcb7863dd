"""Each feature's share of importance, for agent and rule, as pairs of bars."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from ...engine.core.arrays import Array
from .plot import Plot, Table, policy_colours

_LONGEST_NAME = 130  # Pixels.
_THICKNESS = 0.34


class ImportancePlot(Plot):
    """``shares`` are the agent's and the rule's, each (n,) or None while there are none."""

    def __init__(self, name: str) -> None:
        super().__init__(name, interactive=False)
        self.shares: tuple[Array | None, Array | None] = (None, None)
        self._names: Sequence[str] = ()
        self._bars = [pg.BarGraphItem(x0=0, y=[0], height=0, width=[0]) for _ in self.shares]
        for bars in self._bars:
            self.addItem(bars)
        self.getViewBox().invertY()
        self.getAxis("left").setStyle(tickLength=0)
        self.label_axes("share (%)", "")

    def show_shares(
        self, names: Sequence[str], shown: Sequence[int], agent: Array | None, rule: Array | None
    ) -> None:
        """``shown`` lists the features that get bars, from the top."""
        self.shares, self._names = (agent, rule), names
        rows, longest = np.arange(len(shown)), 0.1
        for side, (bars, shares) in enumerate(zip(self._bars, self.shares, strict=True)):
            widths = np.zeros(len(shown)) if shares is None else shares[list(shown)]
            centres, colour = rows + (side - 0.5) * _THICKNESS, policy_colours()[side]
            pen = pg.mkPen(None)
            bars.setOpts(y=centres, height=_THICKNESS, width=100 * widths, brush=colour, pen=pen)
            longest = max(longest, widths.max())
        metrics, axis = self.fontMetrics(), self.getAxis("left")
        labels = [
            metrics.elidedText(names[i], Qt.TextElideMode.ElideRight, _LONGEST_NAME) for i in shown
        ]
        axis.setTicks([list(enumerate(labels))])
        axis.setWidth(max(map(metrics.horizontalAdvance, labels)) + 6)
        spare = max(0, 5 - len(shown)) / 2  # A few features do not get huge bars.
        self.setRange(
            xRange=(0, 108 * longest), yRange=(-0.6 - spare, len(shown) - 0.4 + spare), padding=0
        )
        self.say("")

    def table(self) -> Table:
        columns = [[None] * len(self._names) if s is None else s.tolist() for s in self.shares]
        rows = list(zip(self._names, *columns, strict=True))
        return ("feature", "agent's share", "rule's share"), rows
