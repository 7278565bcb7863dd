"""Categories on an axis: a named tick for each value, and points spread over its band."""

from collections.abc import Sequence
from html import unescape
from math import ceil, floor

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QGraphicsSceneResizeEvent

from ...engine.core.arrays import Array
from ...engine.insight.slices import levels
from ...engine.tasks.features import Feature
from ...engine.tasks.outputs import Amount, Output
from ..wording import significant

_JITTER = 0.32  # To either side, in a band that is 1 wide.
_LONGEST_NAME, _GAP = 90, 8  # Pixels.
_OVERHANG = 10  # Pixels by which a label may be longer than its axis: the plot's margins.


class FeatureAxis(pg.AxisItem):
    """An ordinary axis, unless it shows a feature with `levels`. Ticks keep within ``limits``."""

    def __init__(self, side: str) -> None:
        super().__init__(side)
        self.feature = Feature("")
        self.limits = (-np.inf, np.inf)
        self._room = _LONGEST_NAME

    def show_feature(self, feature: Feature) -> None:
        if feature != self.feature:
            self.feature, self.picture = feature, None
            self.update()

    def resizeEvent(self, event: QGraphicsSceneResizeEvent | None = None) -> None:
        """A label that is too long gets the ticks' small font, and then loses its middle."""
        if self.label is not None and (text := unescape(self.labelText)):
            length = self.size().width() if self.orientation == "bottom" else self.size().height()
            room, font = int(length) + _OVERHANG, self.font()
            if QFontMetrics(font).horizontalAdvance(text) > room:
                font = self.style["tickFont"] or font
            shown = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideMiddle, room)
            self.label.setFont(font)
            self.label.setDefaultTextColor(self.textPen().color())
            self.label.setPlainText(shown)
        super().resizeEvent(event)

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if not (codes := levels(self.feature)):
            (least, most), ticks = self.limits, super().tickValues(low, high, size)
            return [(step, [v for v in each if least <= v <= most]) for step, each in ticks]
        shown = range(max(codes[0], ceil(low)), min(codes[-1], floor(high)) + 1)
        band, metrics = size / max(high - low, 1e-9), self._metrics()
        need = metrics.height()
        if self.orientation == "bottom":
            widths = (metrics.horizontalAdvance(self.feature.text(code)) for code in shown)
            need = min(max(widths, default=0), 4 * metrics.height()) + _GAP
        every = max(1, ceil(need / max(band, 1e-9)))
        self._room = int(every * band) - _GAP + 1 if self.orientation == "bottom" else _LONGEST_NAME
        return [(every, [float(code) for code in shown[::every]])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if not levels(self.feature):
            return list(super().tickStrings(values, scale, spacing))
        fit, middle = self._metrics().elidedText, Qt.TextElideMode.ElideMiddle
        return [fit(self.feature.text(value), middle, self._room) for value in values]

    def _metrics(self) -> QFontMetrics:
        return QFontMetrics(self.style["tickFont"] or self.font())


def value_text(feature: Feature, value: float, digits: int = 3) -> str:
    return feature.text(value) if feature.is_category else significant(value, digits)


def as_feature(output: Output) -> Feature:
    """An output, to go on an axis."""
    if isinstance(output, Amount):
        return Feature(output.name, output.unit, output.low, output.high, whole=output.whole)
    return Feature(output.name, "", 0, len(output.actions) - 1, output.actions)


def jittered(points: Array, features: Sequence[Feature]) -> Array:
    """Points (m, d), spread over their bands. A row keeps its place as more rows arrive."""
    offsets = np.random.default_rng(0).uniform(-_JITTER, _JITTER, points.shape)
    return np.asarray(points + offsets * [bool(levels(feature)) for feature in features])


def with_bands(points: Array, features: Sequence[Feature]) -> Array:
    """Two corners (2, d) that enclose points (m, d), and every band of a category."""
    corners = np.array([points.min(axis=0), points.max(axis=0)], float)
    for axis, feature in enumerate(features):
        if feature.is_category:
            corners[:, axis] = feature.low - _JITTER - 0.05, feature.high + _JITTER + 0.05
    return corners
