"""A short table whose last column is a bar."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ..theme import theme
from .labels import plain_tip

_NAME_SHARE, _WORD_SHARE, _GAP = 0.42, 0.3, 6
_MOST_IN_TIP = 24


@dataclass(frozen=True)
class Bar:
    """``length`` is from 0 to 1, or from −1 if the bars are centred."""

    name: str
    figures: tuple[str, ...]
    length: float
    colour: str


class Bars(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.bars: Sequence[Bar] = ()
        self._centred = False
        self._words: Sequence[str] = ()
        self.setAccessibleName(name)

    def set_bars(
        self, bars: Sequence[Bar], centred: bool = False, words: Sequence[str] = ()
    ) -> None:
        """``words`` are whatever may stand in the first column in place of a number."""
        self.bars, self._centred, self._words = bars, centred, words
        lines = [f"{bar.name}: {', '.join(filter(None, bar.figures))}" for bar in bars]
        self.setAccessibleDescription("; ".join(lines))
        self.setToolTip(plain_tip("\n".join(lines[:_MOST_IN_TIP])))
        self.setFixedHeight(len(bars) * self._line)
        self.update()

    @property
    def _line(self) -> int:
        return self.fontMetrics().height() + 4

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        metrics, colours, line = self.fontMetrics(), theme().colours, self._line
        widest = max(metrics.horizontalAdvance(bar.name) for bar in self.bars) + 1
        names = min(widest, int(_NAME_SHARE * self.width()))
        # Columns keep their width as the figures change, so that playback does not shake them.
        cells = [metrics.horizontalAdvance(text) + _GAP for text in ("−0.00000", "−0.00")]
        word = max(map(metrics.horizontalAdvance, self._words), default=0) + _GAP + 1
        cells[0] = max(cells[0], min(word, int(_WORD_SHARE * self.width())))
        cells = cells[: len(self.bars[0].figures)]
        left = names + sum(cells) + _GAP
        reach = (self.width() - left) / (1 + self._centred)
        origin, middle = left + reach * self._centred, Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.fillRect(QRectF(origin, 0, 1, self.height()), QColor(colours.outline))
            for index, bar in enumerate(self.bars):
                top, x = index * line, names
                painter.setPen(QColor(colours.muted))
                name = metrics.elidedText(bar.name, Qt.TextElideMode.ElideMiddle, names)
                painter.drawText(QRectF(0, top, names, line), middle, name)
                painter.setPen(QColor(colours.text))
                for figure, width in zip(bar.figures, cells, strict=True):
                    flags = middle | Qt.AlignmentFlag.AlignRight | Qt.TextFlag.TextDontClip
                    if figure in self._words:
                        figure = metrics.elidedText(
                            figure, Qt.TextElideMode.ElideRight, width - _GAP
                        )
                    painter.drawText(QRectF(x, top, width, line), flags, figure)
                    x += width
                shape = QRectF(origin, top + 4, bar.length * reach, line - 8).normalized()
                painter.fillRect(shape, QColor(bar.colour))
