"""A table of states against the agent's and the rule's action."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap

from ...engine.core.arrays import Array
from ...engine.insight.listing import Listing
from ...engine.tasks.outputs import Amount
from ..plots.marks import DISAGREES, Mark, action_mark
from ..plots.plot import tinted

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_ICON = 14  # Pixels.


class StateRows(QAbstractTableModel):
    """``shown`` (r,) are the listing's rows that the table has. ``cells`` has all, as text."""

    def __init__(self) -> None:
        super().__init__()
        self.header: list[str] = []
        self.cells: list[tuple[str, ...]] = []
        self.shown: Array = np.empty(0, int)
        self._differ: Array = np.empty(0, bool)
        self._marks: dict[int, list[Mark]] = {}
        self._icons: dict[Mark, QPixmap] = {}

    def present(
        self, listing: Listing, output: int, visits: Array, shown: Array, agent: str
    ) -> None:
        """``visits`` (s,) counts each among the explained states. ``agent`` heads a column."""
        self.beginResetModel()
        task, kind = listing.task, listing.task.outputs[output]
        features = task.features[: task.observation.width]
        columns = [
            (feature.name, list(map(feature.text, values)))
            for feature, values in zip(features, listing.states.T, strict=False)
        ]
        numbers = list(map(str, listing.numbers))
        if [texts for _, texts in columns] != [numbers]:
            columns.insert(0, ("no.", numbers))
        self._marks, first = {}, task.score_spans[output].start
        for name, actions in ((agent, listing.agent), ("rule", listing.rule)):
            if actions is not None:
                values = actions[:, output]
                if not isinstance(kind, Amount):
                    self._marks[len(columns)] = [action_mark(first + int(v)) for v in values]
                columns.append((name, list(map(kind.text, values))))
        self._differ, self.shown = listing.differ[:, output], shown
        if listing.agent is not None and listing.rule is not None:
            columns.append(("≠", ["≠" * differs for differs in self._differ.tolist()]))
        columns.append(("visits", [f"{count:,}" if count else "" for count in visits.tolist()]))
        self.header = [name for name, _ in columns]
        self.cells = list(zip(*(texts for _, texts in columns), strict=True))
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.shown)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.header[section]
        return None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row, column = self.shown[index.row()], index.column()
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cells[row][column]
        if role == Qt.ItemDataRole.BackgroundRole and self._differ[row]:
            return tinted(DISAGREES.colour, 0.18)
        if role == Qt.ItemDataRole.DecorationRole and column in self._marks:
            return self._icon(self._marks[column][row])
        return None

    def _icon(self, mark: Mark) -> QPixmap:
        if mark not in self._icons:
            self._icons[mark] = icon = QPixmap(2 * _ICON, 2 * _ICON)
            icon.setDevicePixelRatio(2)
            icon.fill(Qt.GlobalColor.transparent)
            with QPainter(icon) as painter:
                painter.setPen(QColor(mark.colour))
                painter.drawText(0, 0, _ICON, _ICON, Qt.AlignmentFlag.AlignCenter, mark.glyph)
        return self._icons[mark]
