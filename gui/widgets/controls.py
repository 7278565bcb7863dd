"""Buttons that follow a command, and fields with the window's defaults."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QLocale, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QPushButton,
    QSpinBox,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
)

LARGEST = 2**31 - 1


class CommandButton(QPushButton):
    """A push button that shares an action with the menu and its shortcut."""

    def __init__(self, action: QAction, primary: bool = False) -> None:
        super().__init__()
        self._action = action
        self.setProperty("role", "primary" if primary else "")
        self.clicked.connect(action.trigger)
        action.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.setText(self._action.iconText())
        self.setToolTip(self._action.toolTip())
        self.setEnabled(self._action.isEnabled())


def button(text: str, tip: str, do: Callable[[], object]) -> QPushButton:
    """A push button for something that has no place in the menus."""
    made = QPushButton(text, autoDefault=False)
    made.setToolTip(tip)
    made.clicked.connect(lambda: do())
    return made


def icon_button(action: QAction) -> QToolButton:
    made = QToolButton()
    made.setIconSize(QSize(20, 20))
    made.setDefaultAction(action)
    return made


def link_button(what: QAction | str, tip: str = "") -> QToolButton:
    """A quiet button of text alone."""
    made = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextOnly)
    made.setProperty("role", "link")
    if isinstance(what, str):
        made.setText(what)
        made.setToolTip(tip)
    else:
        made.setDefaultAction(what)
    return made


class Choice(QComboBox):
    """A drop-down that long entries do not widen, and that scrolling past does not change."""

    def __init__(self, name: str = "", characters: int = 8) -> None:
        super().__init__(maxVisibleItems=18, minimumContentsLength=characters)
        self.elide_mode = Qt.TextElideMode.ElideRight
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def offer(self, entries: Iterable[tuple[str, object]], current: object = None) -> None:
        """Replace the (text, value) entries without a signal, and select the value ``current``."""
        entries = list(entries)
        with QSignalBlocker(self):
            if entries != [(self.itemText(i), self.itemData(i)) for i in range(self.count())]:
                self.clear()
                for text, value in entries:
                    self.addItem(text, value)
            self.setCurrentIndex(self.findData(current))

    def paintEvent(self, event: QPaintEvent) -> None:
        """As Qt's own, which would cut a long entry in the middle of a letter."""
        if self.isEditable() or self.currentIndex() < 0:
            super().paintEvent(event)
            return
        self.initStyleOption(option := QStyleOptionComboBox())
        box, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(box, option, field, self).width()
        elide = self.fontMetrics().elidedText
        option.currentText = elide(option.currentText, self.elide_mode, room)
        painter = QStylePainter(self)
        with painter:
            painter.setPen(self.palette().text().color())
            painter.drawComplexControl(box, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 28)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class Count(QSpinBox):
    """A whole number. With ``default``, its lowest value shows that word and means None."""

    def __init__(self, low: int = 0, high: int = LARGEST, step: int = 1, default: str = "") -> None:
        super().__init__(minimum=low, maximum=high, singleStep=step)
        self.setSpecialValueText(default)
        self.setLocale(QLocale(QLocale.Language.English))
        self.setGroupSeparatorShown(step > 1)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * 11))

    def chosen(self) -> int | None:
        return None if self.specialValueText() and self.value() == self.minimum() else self.value()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()
