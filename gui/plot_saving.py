"""Saving any plot or table as PNG, SVG or CSV, from its context menu or from the File menu."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, QObject, QPoint, QRect, QRectF, QSize, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QTextDocument
from PySide6.QtWidgets import QGraphicsView, QMenu, QWidget

from ..engine.core.files import atomic_write, check_writable
from ..engine.core.job import Job
from ..engine.core.spreadsheet import csv_text
from .dialogs.files import FileDialogs
from .model.workspace import Workspace
from .theme import theme
from .widgets.legend import Legend

KINDS = {".png": "PNG image", ".svg": "SVG drawing", ".csv": "CSV data"}
_PNG_SCALE = 2


class PlotSaving(QObject):
    """A plot is any widget with a ``table`` method. One that shows a ``message`` is empty."""

    saved = Signal(object)

    def __init__(self, window: QWidget, workspace: Workspace, files: FileDialogs) -> None:
        super().__init__(window)
        self._window, self._workspace, self._files = window, workspace, files
        self.menu = QMenu("Save p&lot", window)
        self.menu.aboutToShow.connect(self._list_plots)

    def offer(self, widget: QWidget | None, position: QPoint) -> None:
        """Show the context menu of the plot that the widget is part of, if there is one."""
        while widget is not None and not _is_drawn_plot(widget):
            widget = widget.parentWidget()
        if widget is None:
            return
        menu = QMenu(self._window)
        menu.aboutToHide.connect(menu.deleteLater)
        for suffix, label in KINDS.items():
            action = menu.addAction(f"Save as {label}…")
            action.triggered.connect(partial(self._ask, widget, {suffix: label}))
        menu.popup(position)

    def ask_for_csv(self, plot: QWidget) -> None:
        self._ask(plot, {".csv": KINDS[".csv"]})

    def _list_plots(self) -> None:
        self.menu.clear()
        for plot in filter(_is_drawn_plot, self._window.findChildren(QWidget)):
            action = self.menu.addAction(f"{plot.accessibleName()}…".replace("&", "&&"))
            action.triggered.connect(partial(self._ask, plot, KINDS))
        if self.menu.isEmpty():
            self.menu.addAction("No plot is showing").setEnabled(False)

    def _ask(self, plot: QWidget, kinds: dict[str, str], checked: bool = False) -> None:
        stem = re.sub(r"\W+", "-", plot.accessibleName().lower()).strip("-")
        self._files.save_file("Save plot", stem, kinds, partial(self._save, plot))

    def _save(self, plot: Any, path: Path, chosen: str) -> None:
        """Only the painting happens here. Encoding and writing are done in the background."""
        suffix = path.suffix.lower() if path.suffix.lower() in KINDS else chosen
        content = plot.table() if suffix == ".csv" else (_svg if suffix == ".svg" else _image)(plot)
        inputs, tasks = self._workspace.opener.inputs, self._workspace.tasks

        def work(job: Job) -> Path:
            check_writable(path, inputs)  # The log that is plotted may be a CSV file too.
            with atomic_write(path) as stream:
                stream.write(_encoded(content))
            return path

        label = f"Saving {path.name}"
        tasks.start(f"plot {path}", work, self.saved.emit, label=label, cancellable=False)


def _is_drawn_plot(widget: QWidget) -> bool:
    is_plot = callable(getattr(widget, "table", None))
    return is_plot and widget.isVisible() and not getattr(widget, "message", "")


def _encoded(content: Any) -> bytes:
    if isinstance(content, bytes):
        return content
    if isinstance(content, QImage):
        buffer = QBuffer()
        content.save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())
    return csv_text(*content).encode("utf-8-sig")  # Without the mark, Excel garbles names like φ.


def _image(plot: QWidget) -> QImage:
    key, size = _layout(plot)
    image = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_PNG_SCALE)
    with QPainter(image) as painter:
        _paint(painter, plot, key, size)
    return image


def _svg(plot: QWidget) -> bytes:
    # pyqtgraph 0.14's own SVG exporter raises on Qt 6.12.
    from PySide6.QtSvg import QSvgGenerator

    key, size = _layout(plot)
    buffer, drawing = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # 1.1 can clip.
    drawing.setOutputDevice(buffer)
    drawing.setResolution(plot.logicalDpiX())
    drawing.setSize(size)
    drawing.setViewBox(QRect(QPoint(), size))
    drawing.setTitle(plot.accessibleName())
    drawing.setDescription("Drawn by Shapline")
    with QPainter(drawing) as painter:
        _paint(painter, plot, key, size)
    return bytes(buffer.data().data())


def _layout(plot: QWidget) -> tuple[QTextDocument, QSize]:
    """The legend that stands with a plot, and the size of the two together."""
    key, around = QTextDocument(), plot.parentWidget()
    holders = (around, around.parentWidget()) if around else ()
    legends = [each for holder in holders if holder for each in holder.findChildren(Legend)]
    shown = next((each for each in legends if each.isVisible() and each.text()), None)
    if shown is None or not isinstance(plot, QGraphicsView):
        return key, plot.size()
    key.setDefaultFont(shown.font())
    key.setHtml(f'<div style="color:{theme().colours.muted}">{shown.text()}</div>')
    key.setTextWidth(plot.width())
    return key, plot.size() + QSize(0, round(key.size().height()))


def _paint(painter: QPainter, plot: QWidget, key: QTextDocument, size: QSize) -> None:
    painter.fillRect(QRect(QPoint(), size), QColor(theme().colours.surface))
    painter.save()
    if isinstance(plot, QGraphicsView):
        with _as_vectors(plot):
            plot.render(painter, QRectF(plot.rect()), plot.rect())
    else:
        plot.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
    painter.restore()
    painter.translate(0, plot.height())
    key.drawContents(painter)


@contextmanager
def _as_vectors(plot: QGraphicsView) -> Iterator[None]:
    """On screen, pyqtgraph stamps its markers from a bitmap of the screen's resolution."""
    items: list[Any] = [item for item in plot.items() if hasattr(item, "setExportMode")]
    for item in items:
        item.setExportMode(True, {"antialias": True})
    try:
        yield
    finally:
        for item in items:
            item.setExportMode(False)
