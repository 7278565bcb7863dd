"""The window's few icons. An icon font would add a fifth to the time that start-up takes."""

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

# Paths in a square of 24 units.
_SOLID = {
    "play": "M8 6v12l10-6z",
    "pause": "M7 6h2v12h-2zM15 6h2v12h-2z",
    "restart": "M4 6v12M13 7v10l-6-5zM21 7v10l-6-5z",
    "step-backward": "M18 6v12M14 6v12l-8-6z",
    "step-forward": "M6 6v12M10 6v12l8-6z",
}
_RING = "M3 12a9 9 0 0 0 18 0a9 9 0 0 0-18 0z"
_OUTLINED = {
    "alert": f"{_RING}M12 7.5v5M12 16.4v.1",
    "question": f"{_RING}M9.5 9.7a2.5 2.5 0 1 1 3.7 2.1q-1.2.7-1.2 1.6M12 16.8v.1",
    "previous": "M11 7l-5 5 5 5M18 7l-5 5 5 5",
    "next": "M6 7l5 5-5 5M13 7l5 5-5 5",
    "chevron-down": "M7 10l5 5 5-5",
    "chevron-up": "M7 14l5-5 5 5",
    "chevron-left": "M14 7l-5 5 5 5",
    "chevron-right": "M10 7l5 5-5 5",
    "undo": "M8 5l-4 4 4 4M4 9h11a5 5 0 0 1 0 10h-4",
    "redo": "M16 5l4 4-4 4M20 9h-11a5 5 0 0 0 0 10h4",
    "lasso": "M7 14.6a9 5.5 0 1 1 3 .8M7 13a2 2 0 1 0 .01 0M7 17q1 3-2 5",
}
_PIXELS = (16, 20, 24, 32, 48, 72)


@cache
def drawn_icon(name: str, colour: str, disabled_colour: str) -> QIcon:
    icon = QIcon()
    for mode, ink in ((QIcon.Mode.Normal, colour), (QIcon.Mode.Disabled, disabled_colour)):
        path, fill = (_SOLID[name], ink) if name in _SOLID else (_OUTLINED[name], "none")
        renderer = QSvgRenderer(
            f'<svg viewBox="0 0 24 24"><path d="{path}" fill="{fill}" stroke="{ink}" '
            'stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>'.encode()
        )
        for size in _PIXELS:
            pixmap = QPixmap(size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                renderer.render(painter)
            icon.addPixmap(pixmap, mode)
    return icon
