"""Rows, columns, forms, cards and foldouts, with the window's spacing."""

from collections.abc import Iterable

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QLayout,
    QScrollArea,
    QToolButton,
    QWidget,
)

from ..theme import theme
from .labels import ElidedLabel, Label

GAP = 8
MARGIN = 14

Part = QWidget | QLayout | None
"""None is a stretch."""


def row(*parts: Part, gap: int = GAP, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, parts, gap, margin)


def column(*parts: Part, gap: int = GAP, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, gap, margin)


def equal_row(*widgets: QWidget) -> QBoxLayout:
    """Widgets of one width, whatever is in them."""
    layout = row()
    for widget in widgets:
        layout.addWidget(widget, 1)
    return layout


def _box(way: QBoxLayout.Direction, parts: tuple[Part, ...], gap: int, margin: int) -> QBoxLayout:
    layout = QBoxLayout(way)
    layout.setSpacing(gap)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def form(*fields: tuple[str, QWidget | QLayout]) -> QFormLayout:
    """Labelled fields. Each label is also its field's accessible name."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setHorizontalSpacing(GAP + 2)
    layout.setVerticalSpacing(GAP - 2)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields:
        if isinstance(field, QWidget):
            field.setAccessibleName(name)
        layout.addRow(Label(name, "muted"), field)
    return layout


def labelled(name: str, field: QWidget) -> QBoxLayout:
    """One field of a row. The label is also its accessible name."""
    field.setAccessibleName(name)
    return row(Label(name, "muted"), field, gap=5)


def tab_through(before: QWidget, parts: Iterable[QWidget]) -> None:
    """Tab goes from ``before`` through the controls of these, which Qt would put last."""
    for control in (each for part in parts for each in part.findChildren(QWidget)):
        if control.focusPolicy() & Qt.FocusPolicy.TabFocus and control.window() is before.window():
            QWidget.setTabOrder(before, control)
            before = control


class Card(QFrame):
    """A titled surface, with a remark at the right of the title."""

    def __init__(self, title: str, *parts: Part) -> None:
        super().__init__()
        self.title = Label(title, "heading")
        self.remark = ElidedLabel(Qt.AlignmentFlag.AlignRight)
        self.header = row(self.title, self.remark)
        self.setLayout(column(self.header, *parts, gap=4, margin=10))
        self.setAccessibleName(title)


class Foldout(QWidget):
    """Expert settings, folded away until asked for."""

    def __init__(self, title: str, layout: QLayout) -> None:
        super().__init__()
        self.button = QToolButton()
        self.button.setText(title)
        self.button.setToolTip("Show or hide these settings")
        self.button.setCheckable(True)
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._content = QWidget()
        self._content.setLayout(layout)
        self.setLayout(column(self.button, self._content, gap=4))
        self.button.toggled.connect(self._refresh)
        theme().changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        unfolded = self.button.isChecked()
        self._content.setVisible(unfolded)
        self.button.setIcon(theme().icon("chevron-down" if unfolded else "chevron-right"))


class Sidebar(QScrollArea):
    """Sections one above another. It scrolls if they do not fit. ``width`` is in characters."""

    def __init__(self, *sections: Part, width: int) -> None:
        super().__init__(widgetResizable=True)
        self._width = width * self.fontMetrics().horizontalAdvance("0")
        page = QWidget()
        page.setObjectName("side")
        page.setLayout(column(*sections, gap=MARGIN + 2, margin=MARGIN - 1))
        self.setWidget(page)
        self.setMinimumWidth(self._width * 9 // 10)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def sizeHint(self) -> QSize:
        return QSize(self._width, 400)
