"""A scatter that takes 20,000 new points at once, and repaints for free while it stands still.

pyqtgraph's own looks each point up in its atlas whenever the data changes, which at that size
holds the window for a tenth of a second.
"""

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import drawSymbol, renderSymbol
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QPainter, QPen, QPixmap, QTransform
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget

from ...engine.core.arrays import Array
from .marks import Mark
from .plot import tinted

_NO_PEN = QPen(Qt.PenStyle.NoPen)
_RING_SIZE, _RING_WIDTH = 7, 1.1  # Pixels.
_RING_ROOM = 12  # At most one ring in a square of this many pixels, so that the dots show through.


class Dots(pg.GraphicsObject):
    """Points in classes, each with one mark. ``size`` is in pixels.

    Hollow marks are rings around other dots. Where they crowd, zooming in shows more of them.
    """

    def __init__(self, size: float, opacity: float) -> None:
        super().__init__()
        self._size, self._opacity = size, opacity
        self._classes: list[tuple[Mark, Array]] = []
        self._cached: tuple[object, QPixmap] | None = None

    def set_points(self, points: Array, classes: dict[Mark, Array]) -> None:
        """``classes`` selects rows of the (m, 2) points for each mark."""
        chosen = [(mark, points[rows]) for mark, rows in classes.items() if rows.any()]
        # Rare classes go on top, where the common ones do not bury them.
        self._classes, self._cached = sorted(chosen, key=lambda entry: -len(entry[1])), None
        self.update()

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        if not self._classes:
            return
        to_pixels = painter.transform()
        painter.resetTransform()
        if widget is None or self._exportOpts is not False:  # It is being saved.
            self._draw_shapes(painter, to_pixels)
            return
        key = (to_pixels, widget.size(), widget.devicePixelRatioF())
        if self._cached is None or self._cached[0] != key:
            self._cached = key, self._stamped(to_pixels, widget)
        painter.drawPixmap(0, 0, self._cached[1])

    def _in_view(self, mark: Mark, points: Array, to_pixels: QTransform) -> Array:
        pixels = points * (to_pixels.m11(), to_pixels.m22()) + (to_pixels.dx(), to_pixels.dy())
        view, (x, y) = to_pixels.mapRect(self.boundingRect()), pixels.T
        inside = (view.left() <= x) & (x <= view.right()) & (view.top() <= y) & (y <= view.bottom())
        pixels = pixels[inside]
        if mark.hollow:  # The squares move with the data, so that panning keeps the same rings.
            squares = (pixels - (to_pixels.dx(), to_pixels.dy())) // _RING_ROOM
            pixels = pixels[np.unique(squares, axis=0, return_index=True)[1]]
        return np.asarray(pixels)

    def _style(self, mark: Mark, ratio: float = 1) -> tuple[str, float, QPen, QBrush]:
        colour = tinted(mark.colour, self._opacity)
        if mark.hollow:
            pen = pg.mkPen(colour, width=_RING_WIDTH * ratio)
            return mark.symbol, _RING_SIZE * ratio, pen, QBrush()
        return mark.symbol, self._size * ratio, _NO_PEN, QBrush(colour)

    def _stamped(self, to_pixels: QTransform, widget: QWidget) -> QPixmap:
        ratio = widget.devicePixelRatioF()
        sheet = QPixmap(widget.size() * ratio)
        sheet.fill(Qt.GlobalColor.transparent)
        fragments = PrimitiveArray(QPainter.PixmapFragment, 10)
        with QPainter(sheet) as painter:
            for mark, points in self._classes:
                pixels = self._in_view(mark, points, to_pixels)
                if not len(pixels):
                    continue
                stamp = renderSymbol(*self._style(mark, ratio))
                fragments.resize(len(pixels))
                # The centre, the source rectangle, both scales, the rotation and the opacity.
                fragments.ndarray()[:, :2] = pixels * ratio
                fragments.ndarray()[:, 2:] = (0, 0, stamp.width(), stamp.height(), 1, 1, 0, 1)
                arguments = (*fragments.drawargs(), QPixmap.fromImage(stamp))
                painter.drawPixmapFragments(*arguments)  # type: ignore[arg-type]
        sheet.setDevicePixelRatio(ratio)
        return sheet

    def _draw_shapes(self, painter: QPainter, to_pixels: QTransform) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for mark, points in self._classes:
            style = self._style(mark)
            for x, y in self._in_view(mark, points, to_pixels).tolist():
                painter.setTransform(QTransform.fromTranslate(x, y))
                drawSymbol(painter, *style)
